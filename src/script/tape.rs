//! The host's answers to a script, kept so that it can start again without asking twice.
//!
//! Plain code is given up at the first opcode that fails. By then it may have written to the store. A
//! script depends on nothing but its arguments and these answers, so exact code that is fed the same ones
//! comes to the same point.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use super::{Exchange, Host};
use crate::resp::Words;

/// Past this, a script starts again while it still can.
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Tape {
    answers: Vec<u8>,
    /// The hash of each request, and the place of its answer.
    entries: Vec<(u64, Range<usize>)>,
    /// How many of them the present attempt has had.
    played: usize,
}

fn fingerprint(value: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(value)
}

impl Tape {
    pub fn clear(&mut self) {
        self.answers.clear();
        self.answers.shrink_to(1 << 16);
        self.entries.clear();
        self.entries.shrink_to(1 << 10);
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

    /// Answers the pending request, if any. Returns `false` if it is not what the first attempt asked.
    pub fn answer(&mut self, exchange: &mut Exchange, host: &mut dyn Host, is_recording: bool) -> bool {
        let Some(request) = exchange.request.take() else { return true };
        let Exchange { bytes, ends, answer, .. } = exchange;
        let asked = fingerprint((request, &*bytes, &*ends));
        answer.bytes.clear();
        if let Some((recorded, place)) = self.entries.get(self.played) {
            self.played += 1;
            answer.bytes.extend_from_slice(&self.answers[place.clone()]);
            return *recorded == asked;
        }
        let mut start = 0;
        let words: Words = ends.iter().map(|end| &bytes[std::mem::replace(&mut start, *end)..*end]).collect();
        host.serve(request, &words, answer);
        if is_recording {
            self.entries.push((asked, self.answers.len()..self.answers.len() + answer.bytes.len()));
            self.answers.extend_from_slice(&answer.bytes);
            self.played += 1;
        }
        true
    }
}
