//! The most frequent items, by HeavyKeeper (Gong and others, 2018).
//!
//! An item has one bucket in each row, which holds a fingerprint and a count. Where the bucket is another item's, each
//! occurrence takes one from its count with the chance `decay` to the power of that count, and the bucket changes
//! hands at zero. So rare items wear each other out, and frequent ones stay. The list has those with the highest counts.

pub mod commands;
mod list;

use list::{Entry, List};

use super::hashing::{cell, draw, hash};
use super::pages::Pages;
use super::stored::{Part, Sketch, pieces_of};
use super::support::MAX_DEPTH;
use crate::rdb::module::ModuleName;
use crate::types::value::Pieces;
use crate::work;

#[derive(Clone, Default)]
pub struct TopK {
    k: u32,
    width: usize,
    depth: usize,
    decay: f64,
    /// How many random numbers it has used, which decides the next one.
    draws: u64,
    /// A fingerprint and a count for each bucket.
    buckets: Pages,
    list: List,
}

/// By squaring, which gives the same bits everywhere.
fn power(mut base: f64, mut exponent: u32) -> f64 {
    let mut product = 1.0;
    while exponent > 0 {
        product *= if exponent % 2 == 1 { base } else { 1.0 };
        (base, exponent) = (base * base, exponent / 2);
    }
    product
}

impl TopK {
    /// `None` for dimensions that no sketch can have.
    pub fn bytes_for(width: u64, depth: u64) -> Option<u64> {
        width.checked_mul(depth)?.checked_mul(8).filter(|bytes| *bytes > 0 && depth <= MAX_DEPTH)
    }

    pub fn estimate(&self, item: &[u8]) -> u32 {
        work::count(self.depth);
        let hash = hash(item);
        let own = (0..self.depth).map(|row| 2 * cell(hash, row, self.width));
        own.filter(|at| self.buckets.counter(*at) == hash as u32)
            .map(|at| self.buckets.counter(at + 1))
            .max()
            .unwrap_or(0)
    }

    /// Returns the entry that the item has pushed out of the list.
    pub fn add(&mut self, item: &[u8], increment: u32) -> Option<Entry> {
        if increment == 0 {
            return None;
        }
        work::count(self.depth);
        let (hash, mut highest) = (hash(item), 0);
        for row in 0..self.depth {
            let at = 2 * cell(hash, row, self.width);
            let (mut owner, mut count) = (self.buckets.counter(at), self.buckets.counter(at + 1));
            if owner == hash as u32 || count == 0 {
                (owner, count) = (hash as u32, count.saturating_add(increment));
            } else if let Some(left) = self.wear_down(&mut count, increment) {
                (owner, count) = (hash as u32, left);
            }
            self.buckets.set_counter(at, owner);
            self.buckets.set_counter(at + 1, count);
            if owner == hash as u32 {
                highest = highest.max(count);
            }
        }
        self.list.offer(item, highest, self.k as usize)
    }

    /// Lets so many occurrences of another item decay a count. If it reaches zero, gives the count that they are left with.
    fn wear_down(&mut self, count: &mut u32, mut occurrences: u32) -> Option<u32> {
        while occurrences > 0 {
            work::count(work::PER_ENTRY);
            occurrences = occurrences.checked_sub(self.trials(power(self.decay, *count), occurrences)?)?;
            *count -= 1;
            if *count == 0 {
                return Some(occurrences + 1);
            }
        }
        None
    }

    /// How many trials it takes until one succeeds, if `most` are enough. One draw stands for them all.
    fn trials(&mut self, chance: f64, most: u32) -> Option<u32> {
        let uniform = (draw(0, self.draws) >> 11) as f64 / (1u64 << 53) as f64;
        self.draws = self.draws.wrapping_add(1);
        if uniform < chance {
            return Some(1);
        }
        // No number of trials has a better chance than the sum of theirs.
        if uniform >= chance * f64::from(most) {
            return None;
        }
        let failures = (-uniform).ln_1p() / (-chance).ln_1p();
        (failures < f64::from(most)).then(|| failures as u32 + 1)
    }
}

impl Sketch for TopK {
    const TYPE: &'static str = "TopK-TYPE";
    const NAME: ModuleName = ModuleName::new(b"MiniumTop");
    const ARRAYS: usize = 1;

    /// A record is an entry of the list: its count, and then its item.
    fn parts(&self) -> Vec<Part<'_>> {
        use Part::*;
        let records = self.list.frozen().map(|entry| [&entry.count.to_le_bytes(), &*entry.item].concat());
        let mut parts =
            Vec::from([self.k.into(), self.width as u64, self.depth as u64, self.draws].map(Integer));
        parts.extend([Double(self.decay), Array(&self.buckets), Records(Box::new(records))]);
        parts
    }

    fn from_parts(numbers: &[u64], arrays: Vec<Pages>) -> Option<Self> {
        let (&[k, width, depth, draws, decay], Ok([buckets])) = (numbers, <[_; 1]>::try_from(arrays)) else {
            return None;
        };
        let (k, decay) = (u32::try_from(k).ok()?, f64::from_bits(decay));
        let is_sound =
            k > 0 && decay > 0.0 && decay <= 1.0 && Self::bytes_for(width, depth)? == buckets.len() as u64;
        let (width, depth) = (width as usize, depth as usize);
        is_sound.then(|| Self { k, width, depth, decay, draws, buckets, list: List::default() })
    }

    fn add_record(&mut self, record: &[u8]) -> Option<()> {
        let (count, item) = record.split_first_chunk()?;
        let len = self.list.len();
        self.list.offer(item, u32::from_le_bytes(*count), self.k as usize);
        (self.list.len() > len).then_some(())
    }

    fn allocated(&self, samples: usize) -> usize {
        self.buckets.memory().saturating_add(self.list.memory(samples))
    }

    fn pieces(self) -> Pieces {
        Pieces::of(pieces_of(vec![self.buckets]).chain(self.list.into_pieces()))
    }
}
