//! A connection's output, from when it is written until the log lets it go.

use std::ops::Range;

use super::StoredCommand;
use crate::resp::{Protocol, Reply};

/// Three runs of whole replies, in order: free to go, waiting for the commit under way, and waiting for
/// the next one.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    released: usize,
    sealed: usize,
    /// The replies that would be wrong if a commit were refused.
    pub(super) unstored: Vec<Unstored>,
}

pub(super) struct Unstored {
    /// Where it lies in the outbox.
    pub range: Range<usize>,
    /// The database and the command, if it may run again.
    pub retry: Option<Box<(usize, StoredCommand)>>,
}

impl Outbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, replies: &[u8]) {
        self.bytes.extend_from_slice(replies);
    }

    pub fn write(&mut self, protocol: Protocol, write: impl FnOnce(&mut Reply)) {
        let mut reply = Reply::new(protocol);
        reply.bytes = std::mem::take(&mut self.bytes);
        write(&mut reply);
        self.bytes = reply.bytes;
    }

    /// Hands over what was written since the length was `len`.
    pub fn move_tail(&mut self, len: usize, out: &mut Vec<u8>) {
        out.extend(self.bytes.drain(len..));
    }

    pub fn seal(&mut self) {
        self.sealed = self.bytes.len();
    }

    pub fn release_sealed(&mut self) {
        self.released = self.sealed;
        self.unstored.retain(|reply| reply.range.start >= self.released);
    }

    pub fn take_all(&mut self) -> Vec<u8> {
        std::mem::take(self).bytes
    }

    /// Takes back all that is not free to go.
    pub(super) fn take_held(&mut self) -> Vec<u8> {
        self.sealed = self.released;
        self.bytes.split_off(self.released)
    }

    pub fn take_released(&mut self) -> Vec<u8> {
        let len = std::mem::take(&mut self.released);
        if len == 0 {
            return Vec::new();
        }
        self.sealed -= len;
        for Unstored { range, .. } in &mut self.unstored {
            *range = range.start - len..range.end - len;
        }
        let rest = self.bytes.split_off(len);
        std::mem::replace(&mut self.bytes, rest)
    }
}
