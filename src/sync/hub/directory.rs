//! The keys of database 0 in order, each with its digest once that has been needed. So a device's scope is found
//! without looking at anybody else's keys.
//!
//! Each key also has a *stamp*: the least count that a device can have if it has the key's latest change. So a device that
//! was whole at a count needs just the keys with higher stamps, the deleted ones among them.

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
const MIN_DELETED_KEPT: usize = 16 * 1024;

/// Even if it has expired, as a device keeps such a key until the server removes it.
pub fn entry_of<'a>(s: &'a Server, key: &[u8]) -> Option<&'a Entry> {
    s.keys.databases()[0].table().get(key)
}

#[derive(Clone, Copy, Default)]
pub struct Listed {
    digest: u64,
    pub stamp: u64,
    pub is_deleted: bool,
}

pub struct Directory {
    keys: BTreeMap<Key, Listed>,
    deleted: usize,
    /// Changes with lower stamps than this are not known.
    since: u64,
    /// How far it has come with the keys that were there at its start.
    cursor: Option<u64>,
}

impl Directory {
    pub fn new(stamp: u64) -> Self {
        Self { keys: BTreeMap::new(), deleted: 0, since: stamp, cursor: Some(0) }
    }

    pub fn knows_changes_after(&self, count: u64) -> bool {
        count >= self.since
    }

    /// Returns whether it is whole.
    pub fn fill(&mut self, s: &Server, budget: &mut usize) -> bool {
        while let Some(cursor) = self.cursor.filter(|_| *budget > 0) {
            let next = s.keys.databases()[0].table().scan(cursor, |entry| {
                self.keys.entry(entry.key().into()).or_default();
                *budget = budget.saturating_sub(1);
            });
            self.cursor = Some(next).filter(|next| *next != 0);
        }
        self.cursor.is_none()
    }

    pub fn note_change(&mut self, s: &Server, key: &[u8], stamp: u64) {
        let listed = Listed { digest: UNKNOWN, stamp, is_deleted: entry_of(s, key).is_none() };
        let old = match self.keys.get_mut(key) {
            Some(old) => Some(std::mem::replace(old, listed)),
            None => self.keys.insert(key.into(), listed),
        };
        self.deleted += usize::from(listed.is_deleted);
        self.deleted -= usize::from(old.is_some_and(|old| old.is_deleted));
        if self.deleted > MIN_DELETED_KEPT.max(self.keys.len() / 2) {
            self.keys.retain(|_, listed| !listed.is_deleted);
            (self.deleted, self.since) = (0, stamp);
        }
    }

    /// Visits the keys with a prefix that come after `last`, which it moves on. Returns whether there are no more.
    pub fn visit(
        &mut self,
        prefix: &[u8],
        last: &mut Option<Key>,
        budget: &mut usize,
        visit: &mut dyn FnMut(&Key, &mut Listed, &mut usize),
    ) -> bool {
        let after = last.take();
        let start = after.as_deref().map_or(Bound::Included(prefix), Bound::Excluded);
        for (key, listed) in self.keys.range_mut::<[u8], _>((start, Bound::Unbounded)) {
            if !key.starts_with(prefix) {
                break;
            }
            visit(key, listed, budget);
            *budget = budget.saturating_sub(1);
            if *budget == 0 {
                *last = Some(key.clone());
                return false;
            }
        }
        true
    }
}

impl Listed {
    pub fn digest(&mut self, s: &Server, key: &[u8], budget: &mut usize) -> u64 {
        if self.digest == UNKNOWN
            && let Some(entry) = entry_of(s, key)
        {
            self.digest = values::digest_entry(entry);
            if entry.object().is_some_and(|value| value.is_large()) {
                *budget = budget.saturating_sub(WEIGHT_OF_LARGE);
            }
        }
        self.digest
    }
}
