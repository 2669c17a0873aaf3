//! The keys of database 0 in order, each with its digest once that has been needed. So a device's scope is found
//! without looking at anybody else's keys.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::rc::Rc;

use crate::keyspace::Entry;
use crate::server::Server;
use crate::sync::values;

pub type Key = Rc<[u8]>;

/// A large value counts for so many keys.
const WEIGHT_OF_LARGE: usize = 256;
const UNKNOWN: u64 = 0;

/// Even if it has expired, as a device keeps such a key until the server removes it.
pub fn entry_of<'a>(s: &'a Server, key: &[u8]) -> Option<&'a Entry> {
    s.keys.databases()[0].table().get(key)
}

pub struct Directory {
    keys: BTreeMap<Key, u64>,
    /// How far it has come with the keys that were there at its start.
    cursor: Option<u64>,
}

impl Default for Directory {
    fn default() -> Self {
        Self { keys: BTreeMap::new(), cursor: Some(0) }
    }
}

impl Directory {
    /// Returns whether it is whole.
    pub fn fill(&mut self, s: &Server, budget: &mut usize) -> bool {
        while let Some(cursor) = self.cursor.filter(|_| *budget > 0) {
            let next = s.keys.databases()[0].table().scan(cursor, |entry| {
                self.keys.insert(entry.key().into(), UNKNOWN);
                *budget = budget.saturating_sub(1);
            });
            self.cursor = Some(next).filter(|next| *next != 0);
        }
        self.cursor.is_none()
    }

    pub fn note_change(&mut self, s: &Server, key: &[u8]) {
        match (entry_of(s, key).is_some(), self.keys.get_mut(key)) {
            (true, Some(digest)) => *digest = UNKNOWN,
            (true, None) => _ = self.keys.insert(key.into(), UNKNOWN),
            (false, Some(_)) => _ = self.keys.remove(key),
            (false, None) => {}
        }
    }

    /// Visits the keys with a prefix that come after `last`, which it moves on. Returns whether there are no more.
    pub fn visit(
        &mut self,
        prefix: &[u8],
        last: &mut Option<Key>,
        budget: &mut usize,
        visit: &mut dyn FnMut(Listed, &mut usize),
    ) -> bool {
        let after = last.take();
        let start = after.as_deref().map_or(Bound::Included(prefix), Bound::Excluded);
        for (key, digest) in self.keys.range_mut::<[u8], _>((start, Bound::Unbounded)) {
            if !key.starts_with(prefix) {
                break;
            }
            visit(Listed { key, digest }, budget);
            *budget = budget.saturating_sub(1);
            if *budget == 0 {
                *last = Some(key.clone());
                return false;
            }
        }
        true
    }
}

pub struct Listed<'a> {
    pub key: &'a Key,
    digest: &'a mut u64,
}

impl Listed<'_> {
    pub fn digest(&mut self, s: &Server, budget: &mut usize) -> u64 {
        if let Some(entry) = entry_of(s, self.key).filter(|_| *self.digest == UNKNOWN) {
            *self.digest = values::digest_entry(entry);
            if entry.object().is_some_and(|value| value.is_large()) {
                *budget = budget.saturating_sub(WEIGHT_OF_LARGE);
            }
        }
        *self.digest
    }
}
