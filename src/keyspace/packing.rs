//! Moving entries together after many have gone, so that their memory can serve values of any size.

use super::{Entry, Keyspace};
use crate::memory::slab;

/// Less than this is not worth a walk over the keys.
const MIN_GAIN: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Packing {
    /// The database and the cursor of the walk that is under way.
    walk: Option<(usize, u64)>,
    /// The fewest unused bytes since the last walk, which could not free those.
    floor: usize,
}

impl Keyspace {
    #[inline]
    pub fn is_packing(&self) -> bool {
        self.packing.walk.is_some()
    }

    /// Goes on for `buckets` buckets, if there is enough to gain.
    pub fn pack(&mut self, buckets: usize) {
        let (Packing { walk, floor }, (used, unused)) = (&mut self.packing, slab::usage());
        *floor = unused.min(*floor);
        // Garbage empties its pages by itself.
        if unused - *floor > MIN_GAIN.max(used / 4) && self.garbage.is_empty() {
            walk.get_or_insert_default();
        }
        for _ in 0..buckets {
            let Some((number, cursor)) = *walk else { return };
            *walk = match self.databases[number].table.scan_mut(cursor, Entry::leave_sparse_page) {
                0 => (number + 1 < self.databases.len()).then_some((number + 1, 0)),
                next => Some((number, next)),
            };
            if walk.is_none() {
                *floor = slab::usage().1;
            }
        }
    }
}
