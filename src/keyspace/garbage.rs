//! Data that nothing can reach any more, freed in slices.

use super::{Database, Deadlines, Entry};
use crate::types::value::{Pieces, Value};

/// Which values that the store lets go of by itself are freed in slices.
#[derive(Clone, Copy, Default)]
pub struct Laziness {
    pub evicted: bool,
    pub expired: bool,
    /// Overwritten, or deleted as a side effect of a command.
    pub replaced: bool,
}

#[derive(Default)]
pub struct Garbage {
    pub lazy: Laziness,
    /// Each with the number of values that it holds.
    heaps: Vec<(usize, Pieces)>,
    /// How many values have been freed in slices.
    pub freed: u64,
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

    /// Takes an entry's value if that may be freed `lazily`. A small one is freed at once all the same.
    #[inline]
    pub fn take_from(&mut self, entry: &mut Entry, lazily: bool) {
        if lazily {
            self.add_value(entry.take_object());
        }
    }

    pub(super) fn add_value(&mut self, value: Option<Value>) {
        self.heaps.extend(value.and_then(Value::into_pieces).map(|pieces| (1, pieces)));
    }

    pub(super) fn add_database(
        &mut self,
        Database { table, deadlines, field_deadlines, slots, .. }: Database,
    ) {
        if !table.is_empty() {
            let values = table.len();
            let entries = table.into_entries().flat_map(|mut entry| {
                entry.take_object().and_then(Value::into_pieces).into_iter().flatten().chain([()])
            });
            let indexes = [deadlines, field_deadlines, slots].into_iter().flat_map(Deadlines::into_pieces);
            self.heaps.push((values, Box::new(entries.chain(indexes))));
        }
    }

    pub fn free(&mut self, pieces: usize) {
        for _ in 0..pieces {
            let Some((values, heap)) = self.heaps.last_mut() else { return };
            if heap.next().is_none() {
                self.freed += *values as u64;
                self.heaps.pop();
            }
        }
    }
}
