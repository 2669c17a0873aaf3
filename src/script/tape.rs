//! The host's answers to a script, kept so that it can start again without asking twice.
//!
//! Plain code is given up at the first opcode that fails. By then it may have written to the store. A
//! script depends on nothing but its arguments and these answers, so exact code that is fed the same ones
//! comes to the same point.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::rc::Rc;

use super::{Host, Request, Script};
use crate::resp::{Protocol, Reply, Words};

/// Past this, a script starts again while it still can.
const MAX_BYTES: usize = 8 << 20;
/// Between scripts, a buffer keeps room for this many items.
const IDLE_CAPACITY: usize = 1 << 12;

pub const ANOTHER_COURSE: &str = "the script's commands depend on an address or on the clock, so it could not go on after a failed operation";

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
    /// The functions of the library that is being loaded.
    pub registered: Option<Vec<Rc<Script>>>,
}

#[derive(Default)]
pub struct Tape {
    answers: Vec<u8>,
    /// The hash of each request, and the place of its answer.
    entries: Vec<(u64, Range<usize>)>,
    /// How many of them the present attempt has had.
    played: usize,
}

#[inline]
pub fn empty<T>(buffer: &mut Vec<T>) {
    buffer.clear();
    buffer.shrink_to(IDLE_CAPACITY);
}

fn fingerprint(value: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(value)
}

impl Tape {
    pub fn clear(&mut self) {
        empty(&mut self.answers);
        empty(&mut self.entries);
        self.rewind();
    }

    pub fn rewind(&mut self) {
        self.played = 0;
    }

    pub fn is_full(&self) -> bool {
        self.answers.len() + size_of_val(&self.entries[..]) > MAX_BYTES
    }

    /// Whether the first attempt asked more than this one has.
    pub fn has_more(&self) -> bool {
        self.played < self.entries.len()
    }

    /// Answers the pending request, if any. Returns the host's work, or why the script must end.
    pub fn answer(
        &mut self,
        exchange: &mut Exchange,
        host: &mut dyn Host,
        is_recording: bool,
    ) -> Result<u64, &'static str> {
        let Some(request) = exchange.request.take() else { return Ok(0) };
        let Exchange { words, answer, .. } = exchange;
        let asked = || fingerprint((request, &words.bytes, &words.ends));
        answer.bytes.clear();
        if let Some((recorded, place)) = self.entries.get(self.played) {
            self.played += 1;
            answer.bytes.extend_from_slice(&self.answers[place.clone()]);
            return if *recorded == asked() { Ok(0) } else { Err(ANOTHER_COURSE) };
        }
        let work = host.serve(request, &words.words(), answer)?;
        if is_recording {
            self.entries.push((asked(), self.answers.len()..self.answers.len() + answer.bytes.len()));
            crate::bytes::append(&mut self.answers, &answer.bytes);
            self.played += 1;
        }
        Ok(work)
    }
}
