//! Finding the keys that differ between two stores, without listing all of them.
//!
//! Each key falls in a bucket by its hash, and a bucket is summed up by one number. Only the keys of buckets whose sums
//! differ are listed.

use super::values::hash;

const KEYS_PER_BUCKET: usize = 16;

/// A key's part in the sums.
#[derive(Clone, Copy)]
pub struct Term {
    key_hash: u64,
    pub digest: u64,
}

impl Term {
    pub fn new(key: &[u8], digest: u64) -> Self {
        Self { key_hash: hash(key), digest }
    }

    /// `buckets` is a power of two.
    pub fn bucket(self, buckets: usize) -> usize {
        self.key_hash as usize & (buckets - 1)
    }
}

pub fn count_for(keys: usize) -> usize {
    (keys / KEYS_PER_BUCKET).next_power_of_two()
}

pub fn sums(terms: &mut dyn Iterator<Item = Term>, buckets: usize) -> Vec<u64> {
    let mut sums = vec![0u64; buckets];
    for term in terms {
        let sum = &mut sums[term.bucket(buckets)];
        *sum = sum.wrapping_add(hash([term.key_hash, term.digest].map(u64::to_le_bytes).as_flattened()));
    }
    sums
}
