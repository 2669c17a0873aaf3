//! The stream of deterministic commands that repeats every write.

use crate::resp::write_command;
use crate::types::element::Text;

#[derive(Default)]
pub struct Effects {
    /// Whether anything consumes the stream. If not, nothing is written.
    pub enabled: bool,
    /// Whether the running command has given its own effects, to stand in for its words.
    pub(super) replaced: bool,
    pending: Vec<u8>,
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
        if self.database.replace(database) != Some(database) {
            write_command(&mut self.pending, &[b"SELECT", &Text::from(database as i64)]);
        }
        write_command(&mut self.pending, words);
    }

    #[inline]
    pub fn pending_len(&self) -> usize {
        self.pending.len()
    }

    #[inline]
    pub(super) fn pending_capacity(&self) -> usize {
        self.pending.capacity()
    }

    pub fn take(&mut self) -> Vec<u8> {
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
