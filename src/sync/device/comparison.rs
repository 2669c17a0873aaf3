//! The digests of the server's data as a device has it, which lies beneath its pending writes.

use super::queue::Queue;
use crate::keyspace::{Entry, Payload};
use crate::server::{Origin, Server};
use crate::sync::buckets::{self, Term};
use crate::sync::message::{Bytes, Up, bytes};
use crate::sync::reading::Reader;
use crate::sync::scope::Patterns;
use crate::sync::trace::repeat;
use crate::sync::values;
use crate::types::table::{Keyed, Table};

const KEYS_PER_SLICE: usize = 4096;
/// A key with pending writes counts for so many.
const WEIGHT_OF_COVERED: usize = 8;

struct Known {
    key: Box<[u8]>,
    /// `None` if the server has no such key.
    term: Option<Term>,
}

impl Keyed for Known {
    fn key(&self) -> &[u8] {
        &self.key
    }
}

/// A server in which one key at a time is put back as it was before its pending writes.
pub struct Scratch(Box<Server>);

impl Scratch {
    pub fn new(s: &Server) -> Self {
        let mut scratch = Box::new(s.empty_twin());
        scratch.current = scratch.connect(Origin::Local);
        scratch.keys.replaying = true;
        Self(scratch)
    }

    pub fn base_of(&mut self, s: &Server, queue: &Queue, key: &[u8]) -> Option<Entry> {
        let (scratch, mut reader) = (&mut *self.0, Reader::default());
        if let Some(entry) = s.keys.databases()[0].table().get(key) {
            let payload = match entry.object() {
                Some(value) => Payload::Object(value.clone()),
                None => Payload::copy_of(key, entry),
            };
            scratch.keys.put(Entry::new(key, payload, entry.deadline()));
        }
        for pending in queue.users_of(key).rev().filter_map(|number| queue.get(number)) {
            for step in pending.trace.steps.iter().rev().filter(|step| step.key == key) {
                _ = reader.each(&step.commands, &mut |command, args| repeat(scratch, command, args));
            }
        }
        scratch.keys.garbage.free_slice(usize::MAX);
        scratch.keys.remove(key)
    }
}

/// The server sends no change while it is made, so it can be made in slices.
#[derive(Default)]
pub struct Comparison {
    known: Table<Known>,
    cursor: u64,
    has_scanned: bool,
    /// Keys with pending writes, which the scan passes over.
    covered: Vec<Box<[u8]>>,
    scratch: Option<Scratch>,
    pub is_done: bool,
}

impl Comparison {
    fn terms(&self) -> impl Iterator<Item = Term> {
        self.known.iter().filter_map(|it| it.term)
    }

    /// Does one slice.
    pub fn advance(&mut self, s: &Server, queue: &Queue, local: &Patterns) {
        let mut budget = KEYS_PER_SLICE;
        let term_of = |entry: &Entry| Term::new(entry.key(), values::digest_entry(entry));
        while !self.has_scanned && budget > 0 {
            self.cursor = s.keys.databases()[0].table().scan(self.cursor, |entry| {
                let key = entry.key();
                let is_large = entry.object().is_some_and(|value| value.is_large());
                budget = budget.saturating_sub(if is_large { KEYS_PER_SLICE / 16 } else { 1 });
                if !local.matches(key)
                    && queue.users_of(key).next().is_none()
                    && self.known.get(key).is_none()
                {
                    self.known.insert(Known { key: key.into(), term: Some(term_of(entry)) });
                }
            });
            self.has_scanned = self.cursor == 0;
        }
        while budget > 0 {
            if self.covered.is_empty() {
                self.covered
                    .extend(queue.used_keys().filter(|key| self.known.get(key).is_none()).map(Box::from));
            }
            let Some(key) = self.covered.pop() else {
                (self.is_done, self.scratch) = (true, None);
                return;
            };
            let base = self.scratch.get_or_insert_with(|| Scratch::new(s)).base_of(s, queue, &key);
            self.known.insert(Known { key, term: base.as_ref().map(term_of) });
            budget = budget.saturating_sub(WEIGHT_OF_COVERED);
        }
    }

    pub fn summary(&self, round: u32) -> Up<'_> {
        Up::Summary { round, count: self.terms().count() as u64, sum: buckets::sums(&mut self.terms(), 1)[0] }
    }

    /// `None` if the server's sums are malformed.
    pub fn listing(&self, round: u32, theirs: &[u8]) -> Option<Up<'_>> {
        let (theirs, []) = theirs.as_chunks() else { return None };
        let count = Some(theirs.len()).filter(|count| count.is_power_of_two())?;
        let ours = buckets::sums(&mut self.terms(), count);
        let differs = |bucket: usize| ours[bucket] != u64::from_le_bytes(theirs[bucket]);
        let mut keys: Vec<(Bytes, u64)> = Vec::new();
        for Known { key, term } in self.known.iter() {
            keys.extend(term.filter(|it| differs(it.bucket(count))).map(|it| (bytes(key), it.digest)));
        }
        let buckets = (0..count).filter(|it| differs(*it)).map(|it| it as u32).collect();
        Some(Up::Listing { round, buckets, keys })
    }
}
