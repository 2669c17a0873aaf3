//! Removing keys whose time has passed.

use super::deadlines::Deadline;
use super::{Database, Entry, Happening, Keyspace, Notice};
use crate::types::hashing::hash;
use crate::types::table::Position;

const PASSIVE_TRIES: usize = 100;

impl Keyspace {
    #[inline]
    pub(super) fn only_hides_expired(&self) -> bool {
        self.passive | self.paused
    }

    #[cold]
    pub(super) fn expire_at(&mut self, hash: u32, position: Position) {
        let mut entry = self.remove_at(hash, position);
        self.garbage.take_from(&mut entry, self.garbage.lazy.expired);
        self.notices.push(Notice {
            database: self.selected,
            key: entry.key().into(),
            happening: Happening::Expired,
        });
        self.counters.expired += 1;
    }

    /// A writable replica's own write takes the place of a key that is only hidden.
    #[cold]
    pub(super) fn expire_hidden(&mut self, hash: u32, key: &[u8]) {
        if let Some((position, _)) = self.databases[self.selected].table.locate(hash, |it| it.key() == key) {
            self.expire_at(hash, position);
        }
    }

    /// Whether a deadline that a command gives has come already, so that the key should go at once.
    pub fn has_come(&mut self, deadline: i64) -> bool {
        !self.replaying && deadline <= self.now()
    }

    /// It may also hold for a while after the last has gone.
    #[inline]
    pub fn has_deadlines(&self) -> bool {
        self.earliest_deadline != i64::MAX
    }

    /// The first moment at which [`Keyspace::expire_due`] may have something to do.
    #[inline]
    pub fn next_expiry(&self) -> i64 {
        if self.passive { i64::MAX } else { self.earliest_deadline.saturating_add(1) }
    }

    /// Removes up to `budget` expired keys and fields, from any database.
    pub fn expire_due(&mut self, budget: usize) {
        if !self.replaying && self.next_expiry() != i64::MAX {
            let now = self.now();
            self.expire_before(now, budget);
        }
    }

    /// As [`Keyspace::expire_due`], for deadlines before a moment that has passed, and in a passive store too.
    pub fn expire_before(&mut self, moment: i64, mut budget: usize) {
        if self.earliest_deadline >= moment {
            return;
        }
        let mut earliest = i64::MAX;
        for number in 0..self.databases.len() {
            while let Some(first) = self.databases[number].deadlines.get(0) {
                if first.at >= moment || budget == 0 {
                    earliest = earliest.min(first.at);
                    break;
                }
                let position = self.databases[number].holder_of(first).0;
                self.within(number, |keys| keys.expire_at(first.hash, position));
                budget -= 1;
            }
            while let Some(first) = self.databases[number].field_deadlines.get(0) {
                if first.at >= moment || budget == 0 {
                    earliest = earliest.min(first.at);
                    break;
                }
                budget -= self.within(number, |keys| keys.expire_fields_due(first, budget));
            }
        }
        self.earliest_deadline = earliest;
    }

    /// The number of keys in the selected database that have not expired.
    pub fn live_len(&mut self) -> usize {
        let now = self.now();
        self.database().table.len() - self.database().deadlines.passed(now)
    }

    pub fn random_key(&mut self, random: &mut fastrand::Rng) -> Option<Vec<u8>> {
        // Each miss removes a key, except in a passive store, where all may be hidden.
        for _ in 0..if self.only_hides_expired() { PASSIVE_TRIES } else { usize::MAX } {
            let key = self.database().table.random(random)?.key().to_vec();
            if self.contains(&key) {
                return Some(key);
            }
        }
        let now = self.now();
        let is_live = |it: &&Entry| it.deadline().is_none_or(|at| at >= now) && !it.has_lost_all_fields(now);
        self.database().table.iter().find(is_live).map(|entry| entry.key().to_vec())
    }
}

impl Database {
    /// Gives each key that has expired, or lost a field, from `since` until before `now`, and is still there.
    pub fn visit_expired(&self, since: i64, now: i64, visit: &mut dyn FnMut(&[u8])) {
        let expired = self.deadlines.passed(since)..self.deadlines.passed(now);
        for deadline in expired.filter_map(|rank| self.deadlines.get(rank)) {
            visit(self.holder_of(deadline).1.key());
        }
        for first in (0..self.field_deadlines.passed(now)).filter_map(|rank| self.field_deadlines.get(rank)) {
            let entry = self.holder_of_field(first).1;
            if entry.expiring_hash().is_some_and(|it| it.count_before(since) != it.count_before(now)) {
                visit(entry.key());
            }
        }
    }

    pub(super) fn holder_of_field(&self, first: Deadline) -> (Position, &Entry) {
        let is_it =
            |entry: &Entry| entry.field_deadline() == Some(first.at) && hash(entry.key()) == first.hash;
        self.table.locate(first.hash, is_it).expect("every deadline has its hash")
    }

    pub(super) fn holder_of(&self, deadline: Deadline) -> (Position, &Entry) {
        let is_it =
            |entry: &Entry| entry.deadline() == Some(deadline.at) && hash(entry.key()) == deadline.hash;
        self.table.locate(deadline.hash, is_it).expect("every deadline has its key")
    }
}
