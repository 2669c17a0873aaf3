//! Undoing writes to some bytes of a string.

use std::ops::Range;

use super::Saved;
use super::edit::{MISFIT, text, up_to};
use crate::keyspace::Keyspace;
use crate::resp::args::saturated;
use crate::resp::{Args, Outcome, until_nul, write_command};
use crate::sync::values::Tail;
use crate::table::Inverse;
use crate::text::element::parse_integer;

/// A string of this length takes no more to save whole.
const SHORT: usize = 64;
/// The most bytes that a bit field of 64 bits lies in.
const FIELD_BYTES: usize = 9;
/// Two strings are compared in blocks of so many bytes.
const BLOCK: usize = 32;

pub fn save(key: &[u8], string: &[u8], inverse: Inverse, args: Args) -> Option<Saved> {
    (string.len() > SHORT).then_some(())?;
    let mut out = Vec::new();
    let mut keep = |start: usize, len| write_range(&mut out, key, string, start..start.saturating_add(len));
    match inverse {
        Inverse::Bytes => keep(saturated(parse_integer(args[2])?), args[3].len()),
        // Every number is taken for an offset, which `#` counts in the width of the type before it.
        Inverse::Bits => {
            for pair in args[1..].windows(2) {
                let width = || parse_integer(until_nul(pair[0]).get(1..)?);
                let offset = match pair[1] {
                    [b'#', index @ ..] => {
                        parse_integer(index).zip(width()).map(|(it, by)| it.wrapping_mul(by))
                    }
                    offset => parse_integer(offset),
                };
                if let Some(offset) = offset {
                    keep(saturated(offset / 8), FIELD_BYTES);
                }
            }
        }
        _ => {}
    }
    Some(Saved::Bytes(out, string.len()))
}

fn write_range(out: &mut Vec<u8>, key: &[u8], string: &[u8], range: Range<usize>) {
    if let Some(bytes @ [_, ..]) = string.get(range.start..range.end.min(string.len())) {
        write_command(out, &[b"SETRANGE", key, &text(range.start), bytes]);
    }
}

pub fn write_length(out: &mut Vec<u8>, key: &[u8], old_len: usize, new_len: usize) {
    if new_len > old_len {
        Tail::of(&[&text(old_len)]).write_edit(out, key, "LENGTH");
    }
}

pub fn write_difference(out: &mut Vec<u8>, key: &[u8], old: &[u8], new: &[u8]) {
    let differs = |start: usize| {
        let block = start..old.len().min(start + BLOCK);
        start < old.len() && old.get(block.clone()) != new.get(block)
    };
    let mut start = 0;
    while start < old.len() {
        let mut end = start;
        while differs(end) {
            end += BLOCK;
        }
        write_range(out, key, old, start..end);
        start = end + BLOCK;
    }
    write_length(out, key, old.len(), new.len());
}

/// `LENGTH len` shortens a string.
pub fn edit(keys: &mut Keyspace, key: &[u8], words: Args) -> Outcome {
    let old_len = keys.check_string(key)?.ok_or(MISFIT)?.text().len();
    let [len] = words else { return Err(MISFIT) };
    let len = up_to(len, old_len)?;
    let string = keys.string_mut(key, &mut std::iter::once(len..old_len))?;
    string.truncate(len);
    if len < string.capacity() / 4 {
        string.shrink_to_fit();
    }
    Ok(())
}
