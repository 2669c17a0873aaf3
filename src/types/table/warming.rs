//! Bringing entries into the processor's cache ahead of their use. Wasm has no prefetch, so each pass reads a
//! byte of each, in a loop so short that the loads overlap.

use std::hint::black_box;

use super::{Bucket, Keyed, Table};

/// About as many loads as a processor can wait for at once.
pub const WARM_BATCH: usize = 16;
/// A table with fewer entries stays in the processor's cache.
const MIN_COLD: usize = 4096;

impl<T: Keyed> Bucket<T> {
    /// Reads a byte of each entry of the chain.
    #[inline(always)]
    fn fold(&self, byte_of: impl Fn(&T) -> u8) -> u8 {
        let of_link =
            |link: &Self| link.slots.iter().fold(0, |sum, slot| sum ^ slot.as_ref().map_or(0, &byte_of));
        self.chain().fold(0, |sum, link| sum ^ of_link(link))
    }

    pub(super) fn warm(&self) {
        black_box(self.fold(T::first_byte));
    }
}

impl<T: Keyed> Table<T> {
    #[inline]
    pub fn is_cold(&self) -> bool {
        self.len >= MIN_COLD
    }

    /// For the entries that may have these hashes, of which there are [`WARM_BATCH`] at the most.
    #[inline]
    pub fn warm(&self, hashes: &[u32], last_byte: impl Fn(&T) -> u8) {
        if self.len == 0 {
            return;
        }
        let mut buckets = [self.bucket(0); WARM_BATCH];
        buckets.iter_mut().zip(hashes).for_each(|(bucket, hash)| *bucket = self.bucket(self.index_of(*hash)));
        black_box(buckets.iter().fold(0, |sum, bucket| sum ^ bucket.tags[0]));
        black_box(
            buckets.iter().fold(0, |sum, it| sum ^ it.overflow.as_ref().map_or(0, |next| next.tags[0])),
        );
        let mut entries = [None; WARM_BATCH];
        for (entry, hash) in entries.iter_mut().zip(hashes) {
            *entry = self.locate(*hash, |_| true).map(|(_, entry)| entry);
        }
        black_box(entries.iter().fold(0, |sum, entry| sum ^ entry.map_or(0, T::first_byte)));
        black_box(entries.iter().fold(0, |sum, entry| sum ^ entry.map_or(0, &last_byte)));
    }

    /// As [`Table::warm`], for the next [`WARM_BATCH`] steps of a scan.
    #[inline]
    pub fn warm_scan(&self, mut cursor: u64, last_byte: impl Fn(&T) -> u8) {
        if !self.is_cold() {
            return;
        }
        let buckets: [_; WARM_BATCH] = std::array::from_fn(|_| {
            let index;
            (index, cursor) = self.scan_step(cursor);
            self.bucket(index)
        });
        black_box(buckets.iter().fold(0, |sum, bucket| sum ^ bucket.tags[0]));
        black_box(buckets.iter().fold(0, |sum, bucket| sum ^ bucket.fold(T::first_byte)));
        black_box(buckets.iter().fold(0, |sum, bucket| sum ^ bucket.fold(&last_byte)));
    }
}
