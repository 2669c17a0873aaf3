//! Fetching the memory of several keys at once. A lookup in a large table waits for memory two or three times,
//! which takes longer than the rest of a command. Loads that do not depend on each other share that wait.

use super::{Database, Entry, Keyspace};
use crate::types::hashing::hash;
use crate::types::table::WARM_BATCH;

/// More than these would push each other out of the processor's cache.
const MAX_WARM_KEYS: usize = 1024;

impl Database {
    /// For keys that are about to be looked up. It changes nothing.
    pub fn warm(&self, keys: &mut dyn Iterator<Item = &[u8]>) {
        let (table, mut keys) = (&self.table, keys.take(MAX_WARM_KEYS));
        loop {
            let mut hashes = [0; WARM_BATCH];
            let len = hashes.iter_mut().zip(&mut keys).map(|(slot, key)| *slot = hash(key)).count();
            table.warm(&hashes[..len], Entry::last_byte);
            if len < WARM_BATCH {
                return;
            }
        }
    }
}

impl Keyspace {
    /// Whether a database is too large for the processor's cache.
    #[inline]
    pub fn is_cold(&self, database: usize) -> bool {
        self.databases[database].table.is_cold()
    }

    pub fn warm(&self, database: usize, keys: &mut dyn Iterator<Item = &[u8]>) {
        self.databases[database].warm(keys);
    }

    /// As [`Keyspace::warm`], for every `step`th of a command's words.
    #[inline]
    pub fn warm_words(&self, words: &[&[u8]], step: usize) {
        if words.len() > 2 * step && self.is_cold(self.selected) {
            self.warm(self.selected, &mut words.iter().copied().step_by(step));
        }
    }
}
