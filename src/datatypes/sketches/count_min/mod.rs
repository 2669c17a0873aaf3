//! A count-min sketch (Cormode and Muthukrishnan, 2005).
//!
//! An item adds to one counter in each row. Other items add to those too, so the least of them is the best estimate,
//! and is never too low.

pub mod commands;

use super::hashing::{cell, hash};
use super::pages::Pages;
use super::stored::{Part, Sketch, pieces_of};
use super::support::{MAX_DEPTH, add_counts, is_count};
use crate::rdb::module::ModuleName;
use crate::types::value::Pieces;
use crate::work;

#[derive(Clone, Default)]
pub struct CountMin {
    width: usize,
    depth: usize,
    total: u64,
    counters: Pages,
}

impl CountMin {
    /// `None` for dimensions that no sketch can have.
    pub fn bytes_for(width: u64, depth: u64) -> Option<u64> {
        width.checked_mul(depth)?.checked_mul(4).filter(|bytes| *bytes > 0 && depth <= MAX_DEPTH)
    }

    pub fn estimate(&self, item: &[u8]) -> u32 {
        work::count(self.depth);
        let hash = hash(item);
        (0..self.depth)
            .fold(u32::MAX, |least, row| least.min(self.counters.counter(cell(hash, row, self.width))))
    }

    /// Returns the new estimate. Counters stop at their largest value.
    pub fn add(&mut self, item: &[u8], increment: u64) -> u32 {
        work::count(self.depth);
        self.total = add_counts(self.total, increment);
        let (hash, increment) = (hash(item), u32::try_from(increment).unwrap_or(u32::MAX));
        let mut least = u32::MAX;
        for row in 0..self.depth {
            let cell = cell(hash, row, self.width);
            let count = self.counters.counter(cell).saturating_add(increment);
            self.counters.set_counter(cell, count);
            least = least.min(count);
        }
        least
    }

    /// The weighted sum of some sketches of one shape, or `None` if it leaves the range of a counter.
    pub fn sum(sources: &[(&Self, i64)]) -> Option<Self> {
        let &(first, _) = sources.first()?;
        let mut total = 0i128;
        for (source, weight) in sources {
            total = total.checked_add(i128::from(source.total) * i128::from(*weight))?;
        }
        let total = u64::try_from(total).ok().filter(|total| is_count(*total))?;
        let mut counters = Pages::default();
        for (number, page) in first.counters.pages().iter().enumerate() {
            work::count(sources.len().saturating_mul(page.len() / 4));
            let mut sums = vec![0i128; page.len() / 4];
            for (source, weight) in sources {
                for (sum, count) in sums.iter_mut().zip(source.counters.pages()[number].as_chunks().0) {
                    *sum += i128::from(u32::from_le_bytes(*count)) * i128::from(*weight);
                }
            }
            let bytes: Option<Vec<_>> =
                sums.iter().map(|sum| u32::try_from(*sum).ok().map(u32::to_le_bytes)).collect();
            counters.extend(bytes?.as_flattened());
        }
        Some(Self { width: first.width, depth: first.depth, total, counters })
    }
}

impl Sketch for CountMin {
    const TYPE: &'static str = "CMSk-TYPE";
    const NAME: ModuleName = ModuleName::new(b"MiniumCms");

    fn parts(&self) -> Vec<Part<'_>> {
        use Part::*;
        vec![
            Integer(self.width as u64),
            Integer(self.depth as u64),
            Integer(self.total),
            Array(&self.counters),
        ]
    }

    fn from_parts(numbers: &[u64], arrays: Vec<Pages>) -> Option<Self> {
        let (&[width, depth, total], Ok([counters])) = (numbers, <[_; 1]>::try_from(arrays)) else {
            return None;
        };
        let is_sound = Self::bytes_for(width, depth)? == counters.len() as u64 && is_count(total);
        is_sound.then_some(Self { width: width as usize, depth: depth as usize, total, counters })
    }

    fn allocated(&self, _: usize) -> usize {
        self.counters.memory()
    }

    fn pieces(self) -> Pieces {
        pieces_of(vec![self.counters])
    }
}
