//! What passes between the `redis` library and the host.

use std::rc::Rc;

use super::{Functions, Host, Request, Script};
use crate::resp::{Protocol, Reply, Words};

/// Between scripts, a buffer keeps room for this many items.
const IDLE_CAPACITY: usize = 1 << 12;

/// Words, one after another in a buffer that is used again.
#[derive(Default)]
pub struct WordList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl WordList {
    pub fn clear(&mut self) {
        empty(&mut self.bytes);
        empty(&mut self.ends);
    }

    #[inline]
    pub fn push(&mut self, word: &[u8]) {
        crate::bytes::append(&mut self.bytes, word);
        self.ends.push(self.bytes.len());
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn words(&self) -> Words<'_> {
        let mut start = 0;
        self.ends.iter().map(|end| &self.bytes[std::mem::replace(&mut start, *end)..*end]).collect()
    }
}

/// What the `redis` library shares with the VM.
#[derive(Default)]
pub struct Exchange {
    /// On its way to the host, with its words.
    pub request: Option<Request>,
    pub words: WordList,
    pub answer: Reply,
    /// What `redis.setresp` has chosen.
    pub protocol: Protocol,
    /// Set while a library is being loaded.
    pub registered: Option<Registered>,
}

/// The functions that a library has registered so far.
#[derive(Default)]
pub struct Registered {
    pub in_order: Vec<Rc<Script>>,
    pub by_name: Functions,
    /// Of their names and descriptions.
    pub bytes: usize,
}

impl Exchange {
    /// Has the host answer the pending request, if any. Returns its work, or why the script must end. `None` if the
    /// host is not ready.
    pub fn serve(&mut self, host: &mut dyn Host) -> Option<Result<u64, &'static str>> {
        let Some(request) = self.request else { return Some(Ok(0)) };
        let words = self.words.words();
        if !host.is_ready(request, &words) {
            return None;
        }
        self.request = None;
        self.answer.bytes.clear();
        Some(host.serve(request, &words, &mut self.answer))
    }

    /// At the end of a script.
    pub fn clear(&mut self) {
        self.request = None;
        self.protocol = Protocol::Resp2;
        self.words.clear();
        empty(&mut self.answer.bytes);
    }
}

#[inline]
fn empty<T>(buffer: &mut Vec<T>) {
    buffer.clear();
    buffer.shrink_to(IDLE_CAPACITY);
}
