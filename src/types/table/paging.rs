//! Scanning less than a bucket at a time, for a caller that asks for a page of some size.
//!
//! An entry's *place* is its hash read backwards, and a cursor is a place in the same sense. A bucket is an interval of
//! places, and a page may end anywhere within it. Places never change, so the guarantee of [`Table::scan`] holds.

use smallvec::SmallVec;

use super::{Keyed, SLOTS, Table};
use crate::types::hashing::hash;

/// A page ends only where the other bits of a place are zero. This keeps a cursor below 2^22 in all but the largest
/// tables, so that it is a safe integer in JavaScript even once a client of many stores has added its own bits.
const END_BITS: u32 = !0 << 10;

impl<T: Keyed> Table<T> {
    /// Visits the rest of the bucket at `cursor`, or its next `wanted` entries and any that no cursor can tell from
    /// the last of them. `wanted` is not 0. Returns the next cursor, as [`Table::scan`] does.
    pub fn scan_some<'a>(&'a self, cursor: u64, wanted: usize, visit: &mut dyn FnMut(&'a T)) -> u64 {
        if self.len == 0 {
            return 0;
        }
        let (index, next) = self.scan_step(cursor);
        let bucket = self.bucket(index);
        if cursor == index as u64 && bucket.entries().count() <= wanted {
            bucket.entries().for_each(visit);
            return next;
        }
        let start = (cursor as u32).reverse_bits();
        let mut rest = SmallVec::<[(u32, &T); 2 * SLOTS]>::new();
        for entry in bucket.entries() {
            let place = hash(entry.key()).reverse_bits();
            if place >= start {
                rest.push((place, entry));
            }
        }
        let fills_page = |end: &u32| rest.iter().filter(|(place, _)| place < end).count() >= wanted;
        let end = rest.iter().map(|(place, _)| place & END_BITS).filter(fills_page).min();
        for (place, entry) in rest {
            if end.is_none_or(|end| place < end) {
                visit(entry);
            }
        }
        end.map_or(next, |end| end.reverse_bits().into())
    }
}
