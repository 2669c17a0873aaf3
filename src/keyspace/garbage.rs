//! Data that nothing can reach any more, freed in slices.

use super::{Database, Deadlines, Entry};
use crate::memory;
use crate::types::value::{Pieces, Value};

/// The pieces that commands may free themselves between two slices.
const CREDIT: usize = 4096;
/// Bytes of a database freed for each byte allocated. A slab is of no use until all its entries have gone.
const DATABASE_PACE: i64 = 6;
/// And a piece for so many bytes. That takes no longer, and frees larger values so fast that their holes join.
const BYTES_PER_PIECE: i64 = 8;

/// Which values are left whole for the slices.
#[derive(Clone, Copy, Default)]
pub struct Laziness {
    pub evicted: bool,
    pub expired: bool,
    /// Overwritten, or deleted as a side effect of a command.
    pub replaced: bool,
    /// By DEL.
    pub deleted: bool,
}

pub struct Garbage {
    pub lazy: Laziness,
    /// Each with the number of values that it holds.
    heaps: Vec<(usize, Pieces)>,
    /// What is left of [`CREDIT`].
    credit: usize,
    /// The memory that was in use when some was last freed.
    high_water: i64,
    has_database: bool,
    /// How many values have been freed in slices.
    pub freed: u64,
}

impl Default for Garbage {
    fn default() -> Self {
        Self {
            lazy: Laziness::default(),
            heaps: Vec::new(),
            credit: CREDIT,
            high_water: i64::MAX,
            has_database: false,
            freed: 0,
        }
    }
}

impl Entry {
    /// At least one.
    pub fn into_pieces(mut self) -> impl Iterator<Item = ()> {
        self.take_object().and_then(Value::into_pieces).into_iter().flatten().chain([()])
    }
}

impl Database {
    pub(super) fn into_pieces(self) -> Pieces {
        let entries = self.table.into_entries().flat_map(Entry::into_pieces);
        let indexes = [self.deadlines, self.field_deadlines, self.slots];
        Pieces::of(entries.chain(indexes.into_iter().flat_map(Deadlines::into_pieces)))
    }
}

impl Garbage {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.heaps.is_empty()
    }

    /// How many values wait to be freed.
    pub fn pending(&self) -> usize {
        self.heaps.iter().map(|(values, _)| values).sum()
    }

    /// Frees an entry's value. Unless it goes `lazily`, as much as takes no noticeable time goes at once.
    #[inline]
    pub fn take_from(&mut self, entry: &mut Entry, lazily: bool) {
        if let Some(value) = entry.take_object() {
            self.free_value(value, lazily);
        }
    }

    pub(super) fn free_value(&mut self, value: Value, lazily: bool) {
        match value.into_pieces() {
            Some(pieces) if lazily => self.add(1, pieces),
            Some(pieces) => self.start_freeing(1, pieces),
            None => {}
        }
    }

    pub fn add_value(&mut self, value: Option<Value>) {
        if let Some(value) = value {
            self.free_value(value, true);
        }
    }

    pub(super) fn free_database(&mut self, database: Database, lazily: bool) {
        match database.table.len() {
            0 => {}
            values if lazily => self.add(values, database.into_pieces()),
            values => self.start_freeing(values, database.into_pieces()),
        }
        self.has_database = !self.is_empty();
    }

    pub(super) fn add_database(&mut self, database: Database) {
        self.free_database(database, true);
    }

    /// Frees as much at once as takes no noticeable time, and leaves the rest for the slices.
    pub fn start_freeing(&mut self, values: usize, mut pieces: Pieces) {
        while self.credit > 0 {
            self.credit -= 1;
            if pieces.next().is_none() {
                return;
            }
        }
        self.add(values, pieces);
    }

    pub fn add(&mut self, values: usize, pieces: Pieces) {
        self.keep_pace();
        self.high_water = self.high_water.min(memory::used());
        self.heaps.push((values, pieces));
    }

    /// The memory in use past which [`Garbage::keep_pace`] has something to do.
    #[inline]
    pub fn high_water(&self) -> i64 {
        self.high_water
    }

    /// Frees in proportion to what has been allocated since the last time, so that garbage adds little to the peak.
    pub fn keep_pace(&mut self) {
        let allocated = memory::used().saturating_sub(self.high_water).max(0);
        let target = memory::used() - if self.has_database { DATABASE_PACE } else { 1 } * allocated;
        if self.has_database {
            self.free((allocated / BYTES_PER_PIECE) as usize);
        }
        while memory::used() > target && !self.is_empty() {
            self.free(64);
        }
    }

    pub fn free_slice(&mut self, pieces: usize) {
        self.credit = CREDIT;
        self.free(pieces);
    }

    pub fn free(&mut self, pieces: usize) {
        for _ in 0..pieces {
            let Some((values, heap)) = self.heaps.last_mut() else { break };
            if heap.next().is_none() {
                self.freed += *values as u64;
                self.heaps.pop();
            }
        }
        if self.heaps.is_empty() {
            self.heaps = Vec::new();
            self.high_water = i64::MAX;
            if std::mem::take(&mut self.has_database) {
                memory::slab::release_idle();
            }
        } else {
            self.high_water = memory::used();
        }
    }
}
