//! Data that nothing can reach any more, freed in slices.

use super::Database;

/// Each step of a heap frees one piece of it.
type Heap = Box<dyn Iterator<Item = ()>>;

#[derive(Default)]
pub struct Garbage {
    heaps: Vec<Heap>,
}

impl Garbage {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.heaps.is_empty()
    }

    pub(super) fn add_database(&mut self, database: Database) {
        if !database.table.is_empty() {
            self.heaps.push(Box::new(database.table.into_entries().map(drop)));
        }
    }

    pub fn free(&mut self, pieces: usize) {
        for _ in 0..pieces {
            let Some(heap) = self.heaps.last_mut() else { return };
            if heap.next().is_none() {
                self.heaps.pop();
            }
        }
    }
}
