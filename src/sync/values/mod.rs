//! What syncing needs of a value of any type: to compare it, to send it whole or as a patch, and to undo a write to it.
//!
//! What these functions write are RESP commands that name one key only, and that must run with `Keyspace::replaying`.

mod digest;
mod patch;
mod undo;
mod whole;

pub use digest::{digest, digest_entry, hash};
pub use patch::{is_worth_patching, patch, signature, write_patched};
pub use undo::{Step, capture, minium_edit};
pub use whole::{write_readable, write_whole};

use crate::resp::write_command;
use crate::text::element::Text;
use crate::types::expiring_hash::Field;
use crate::types::hash::Hash;

/// With the fields that have expired and are only hidden.
fn stored_fields(hash: &Hash, visit: &mut dyn FnMut(Field)) {
    match hash.expiring() {
        Some(hash) => hash.stored().for_each(visit),
        None => hash.iter().for_each(|(name, value)| visit(Field { name, value, deadline: None })),
    }
}

fn write_deadline(out: &mut Vec<u8>, key: &[u8], deadline: Option<i64>) {
    if let Some(deadline) = deadline {
        write_command(out, &[b"PEXPIREAT", key, &Text::from(deadline)]);
    }
}

/// The words of a command that are not all at hand at once.
#[derive(Default)]
struct Tail {
    encoded: Vec<u8>,
    count: usize,
}

impl Tail {
    fn push(&mut self, word: &[u8]) {
        write_word(&mut self.encoded, word);
        self.count += 1;
    }

    /// Writes a command of `lead` and these words, and forgets them.
    fn write(&mut self, out: &mut Vec<u8>, lead: &[&[u8]]) {
        write_header(out, b'*', lead.len() + std::mem::take(&mut self.count));
        lead.iter().for_each(|word| write_word(out, word));
        out.append(&mut self.encoded);
    }

    fn write_if_any(&mut self, out: &mut Vec<u8>, lead: &[&[u8]]) {
        if self.count > 0 {
            self.write(out, lead);
        }
    }
}

fn write_header(out: &mut Vec<u8>, kind: u8, len: usize) {
    out.push(kind);
    crate::bytes::append(out, &Text::from(len as i64));
    out.extend(*b"\r\n");
}

fn write_word(out: &mut Vec<u8>, word: &[u8]) {
    out.reserve(word.len() + 16);
    write_header(out, b'$', word.len());
    crate::bytes::append(out, word);
    out.extend(*b"\r\n");
}
