//! A primary's effects in the form that replicas take: the writes of one command are one transaction.

use super::catalog;
use super::effects::write_in;

/// A buffer that grew past this gives its memory back.
const MAX_IDLE_BUFFER: usize = 64 * 1024;

#[derive(Default)]
pub struct Feed {
    /// What the running command has given so far.
    bytes: Vec<u8>,
    commands: usize,
    has_written: bool,
    /// What the stream has selected, if that can be relied on.
    database: Option<usize>,
}

impl Feed {
    pub(super) fn push(&mut self, database: usize, words: &[&[u8]], is_write: bool) {
        if words.starts_with(&catalog::COMMAND) {
            // A replica may be Redis, which drops a whole transaction for a command that it does not know.
            write_in(&mut self.bytes, &mut self.database, database, &[&[&b"REPLCONF"[..]], words].concat());
        } else {
            write_in(&mut self.bytes, &mut self.database, database, words);
        }
        self.commands += 1;
        self.has_written |= is_write;
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.commands == 0
    }

    /// Returns whether any of it was a write.
    pub fn drain(&mut self, mut take: impl FnMut(&[u8])) -> bool {
        match std::mem::take(&mut self.commands) {
            0 | 1 => take(&self.bytes),
            _ => [b"*1\r\n$5\r\nMULTI\r\n", &self.bytes[..], b"*1\r\n$4\r\nEXEC\r\n"]
                .into_iter()
                .for_each(take),
        }
        self.bytes.clear();
        self.bytes.shrink_to(MAX_IDLE_BUFFER);
        std::mem::take(&mut self.has_written)
    }

    pub fn database(&self) -> Option<usize> {
        self.database
    }

    /// Makes what follows readable without what came before.
    pub fn restart(&mut self) {
        self.database = None;
    }
}
