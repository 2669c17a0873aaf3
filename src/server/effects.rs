//! The stream of deterministic commands that repeats every write.

use crate::resp::write_command;
use crate::types::element::Text;

#[derive(Default)]
pub struct Effects {
    /// Whether anything consumes the stream. If not, nothing is written.
    pub enabled: bool,
    /// Whether the running command has given its own effects, to stand in for its words.
    pub(super) replaced: bool,
    /// What the log has yet to take.
    pending: Vec<u8>,
    /// How much of that is notes.
    noted: usize,
    /// The same without notes, while some tab keeps a copy of the data.
    pub tap: Option<Vec<u8>>,
    /// What the stream has selected, if that can be relied on.
    database: Option<usize>,
}

impl Effects {
    #[inline]
    pub(super) fn push(&mut self, database: usize, words: &[&[u8]]) {
        if self.enabled {
            self.write(database, words);
        }
    }

    fn write(&mut self, database: usize, words: &[&[u8]]) {
        let start = self.pending.len();
        if self.database.replace(database) != Some(database) {
            write_command(&mut self.pending, &[b"SELECT", &Text::from(database as i64)]);
        }
        write_command(&mut self.pending, words);
        if let Some(tap) = &mut self.tap {
            tap.extend_from_slice(&self.pending[start..]);
        }
    }

    pub(super) fn push_note(&mut self, words: &[&[u8]]) {
        if self.enabled {
            let start = self.pending.len();
            write_command(&mut self.pending, words);
            self.noted += self.pending.len() - start;
        }
    }

    #[inline]
    pub fn pending_len(&self) -> usize {
        self.pending.len()
    }

    /// Whether what is pending changes the data, and not only notes.
    pub fn has_data(&self) -> bool {
        self.pending.len() > self.noted
    }

    pub fn has_notes(&self) -> bool {
        self.noted > 0
    }

    #[inline]
    pub(super) fn pending_capacity(&self) -> usize {
        self.pending.capacity()
    }

    pub fn take(&mut self) -> Vec<u8> {
        self.noted = 0;
        std::mem::take(&mut self.pending)
    }

    /// Drops all but the first `len` pending bytes, and all that is yet to come.
    pub(super) fn end_at(&mut self, len: usize) {
        self.pending.truncate(len);
        self.enabled = false;
    }

    /// Makes what follows readable without what came before.
    pub fn restart(&mut self) {
        self.database = None;
    }
}
