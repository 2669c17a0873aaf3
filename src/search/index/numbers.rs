//! The values of a NUMERIC field.
//!
//! There is no tree. Each document has its value and a one-byte code, which says between which two of 254 bounds the
//! value lies. The bounds are chosen so that the codes are about equally common. A range or an order is then decided on
//! the codes, sixteen at a time, and only documents at its very ends have their values read. That counts all matches
//! in about the time that a tree takes to list a few hundred, and a write is two appends. When one code has become too
//! common, the bounds are chosen again.

use std::hint::black_box;

use wide::u8x16;

use crate::datatypes::json::sort::heap_sort;
use crate::search::bits::{Bits, GONE, for_each_in, renumber_column};

const MISSING: u8 = 255;
const QUANTILES: usize = 222;
/// Bounds above the highest value, for a field that only grows, as times do.
const SPARE_BOUNDS: usize = 32;
const SAMPLES: usize = 2048;
/// A code may gain this many documents, and one in 32 of all, before the bounds are chosen again.
const MIN_ROOM: u32 = 256;
const RECODED_PER_STEP: usize = 2048;

pub struct Numbers {
    /// The first value of each document, or NaN.
    values: Vec<f64>,
    codes: Vec<[u8; 64]>,
    /// The other values of those that have several, in the order of the documents.
    further: Vec<(u32, f64)>,
    bounds: Vec<f64>,
    /// How many more documents each code may gain.
    room: Vec<u32>,
    is_skewed: bool,
    /// While the codes are being renewed: the next document.
    recoding: Option<usize>,
}

impl Default for Numbers {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            codes: Vec::new(),
            further: Vec::new(),
            bounds: Vec::new(),
            room: vec![MIN_ROOM; 256],
            is_skewed: false,
            recoding: None,
        }
    }
}

/// The compiler would move a plain splat into the loop that uses it.
#[inline(always)]
fn splat(code: u8) -> u8x16 {
    black_box(u8x16::splat(code))
}

/// One bit for each code from `low` to `low + span`.
#[inline(always)]
fn between(codes: &[u8; 64], low: u8x16, span: u8x16) -> u64 {
    let quarter = |place: usize| {
        let above = u8x16::from_array(codes.as_chunks().0[place]) - low;
        u64::from(above.min(span).simd_eq(above).to_bitmask()) << (16 * place)
    };
    quarter(0) | quarter(1) | quarter(2) | quarter(3)
}

impl Numbers {
    #[inline]
    pub fn get(&self, doc: u32) -> Option<f64> {
        self.values.get(doc as usize).copied().filter(|value| !value.is_nan())
    }

    #[inline]
    fn code_of(&self, value: f64) -> u8 {
        if value.is_nan() { MISSING } else { self.bounds.partition_point(|bound| *bound <= value) as u8 }
    }

    /// `doc` is the last one or a later one.
    pub fn add(&mut self, doc: u32, value: f64) {
        if self.values.len() > doc as usize {
            return self.further.push((doc, value));
        }
        self.values.resize(doc as usize, f64::NAN);
        self.values.push(value);
        self.codes.resize(self.values.len().div_ceil(64), [MISSING; 64]);
        let code = self.code_of(value);
        self.codes.as_flattened_mut()[doc as usize] = code;
        let room = &mut self.room[usize::from(code)];
        *room = room.saturating_sub(1);
        self.is_skewed |= *room == 0;
    }

    /// Does a step towards better codes, if they are needed, and returns its work. Searches must wait for the last.
    pub fn recode(&mut self) -> Option<usize> {
        let Some(start) = self.recoding else {
            return std::mem::take(&mut self.is_skewed).then(|| self.choose_bounds());
        };
        let end = self.values.len().min(start + RECODED_PER_STEP);
        for doc in start..end {
            self.codes.as_flattened_mut()[doc] = self.code_of(self.values[doc]);
        }
        self.recoding = (end < self.values.len()).then_some(end);
        Some(2 * RECODED_PER_STEP)
    }

    fn choose_bounds(&mut self) -> usize {
        let spread = self.values.iter().rev().step_by(self.values.len() / SAMPLES + 1);
        let mut sample: Vec<f64> = spread.copied().filter(|value| !value.is_nan()).collect();
        heap_sort(&mut sample, &|left, right| left < right);
        self.bounds.clear();
        if let Some(highest) = sample.last() {
            self.bounds.extend((1..=QUANTILES).map(|rank| sample[rank * (sample.len() - 1) / QUANTILES]));
            let step = (highest - sample[sample.len() / 2]) / (QUANTILES / 2) as f64;
            if step.is_finite() {
                self.bounds.extend((1..=SPARE_BOUNDS).map(|rank| highest + step * rank as f64));
            }
        }
        self.room.fill(MIN_ROOM + self.values.len() as u32 / 32);
        self.recoding = Some(0);
        10 * SAMPLES
    }

    pub fn renumber(&mut self, numbers: &[u32]) {
        renumber_column(&mut self.values, numbers);
        self.codes = vec![[MISSING; 64]; self.values.len().div_ceil(64)];
        self.further.retain_mut(|(doc, _)| {
            *doc = numbers[*doc as usize];
            *doc != GONE
        });
        self.choose_bounds();
    }

    #[inline]
    pub fn has_in(&self, doc: u32, min: f64, max: f64) -> bool {
        let is_in = |value: f64| min <= value && value <= max;
        self.values.get(doc as usize).is_some_and(|value| is_in(*value))
            || !self.further.is_empty() && {
                let further = &self.further[self.further.partition_point(|(other, _)| *other < doc)..];
                further.iter().take_while(|(other, _)| *other == doc).any(|(_, value)| is_in(*value))
            }
    }

    /// Those of `among` with a value from `min` to `max`.
    pub fn range(&self, among: &Bits, min: f64, max: f64) -> Bits {
        let (low, high) = (self.code_of(min), self.code_of(max));
        if min > max || high == MISSING || low > high {
            return Bits::default();
        }
        // The codes at the ends need a look at the values, unless the range is open there.
        let first_sure = i32::from(low) + i32::from(min > f64::NEG_INFINITY);
        let last_sure = i32::from(high) - i32::from(max < f64::INFINITY);
        let (sure_low, sure_span) = (splat(first_sure as u8), splat((last_sure - first_sure) as u8));
        let has_sure = if first_sure <= last_sure { u64::MAX } else { 0 };
        let (low, span) = (splat(low), splat(high - low));
        let mut found = among.clone();
        found.0.truncate(self.codes.len());
        // This loop has no branch that depends on the data, since those would take most of its time.
        let (mut unsure, mut count) = (vec![(0, 0); found.0.len() + 1], 0);
        for (place, (word, codes)) in found.0.iter_mut().zip(&self.codes).enumerate() {
            *word &= between(codes, low, span);
            unsure[count] = (place, *word & !(between(codes, sure_low, sure_span) & has_sure));
            count += usize::from(unsure[count].1 != 0);
        }
        for (place, word) in &unsure[..count] {
            for_each_in(*place, *word, |doc| {
                let value = self.values[doc as usize];
                found.0[*place] ^= u64::from((value < min) | (value > max)) << (doc % 64);
            });
        }
        for (doc, value) in &self.further {
            if min <= *value && *value <= max && among.has(*doc) {
                found.insert(*doc);
            }
        }
        found
    }

    /// Some of `among`, which include the first `wanted` in the order of their values, and all that tie with those. With
    /// `after`, only values beyond it count, but those that equal it are included too.
    pub fn shortlist(
        &self,
        among: &Bits,
        wanted: usize,
        is_descending: bool,
        after: Option<f64>,
    ) -> Vec<u32> {
        // In the order of the search, codes have ranks, and only those up to `last` can still be among the first.
        let rank_of = |code: u8| if is_descending { MISSING - 1 - code } else { code };
        let uncounted = after.map(|value| rank_of(self.code_of(value)));
        let (first, mut last) = (uncounted.unwrap_or(0), MISSING - 1);
        let (mut counts, mut counted, mut found) = ([0; 256], 0, Vec::new());
        let (codes, words) = (self.codes.as_flattened(), among.0.len().min(self.codes.len()));
        let window_to = |last: u8| {
            let low = rank_of(if is_descending { last } else { first });
            (splat(low), splat(last - first))
        };
        let mut window = window_to(last);
        for step in 0..words {
            // Values tend to grow with the documents' numbers.
            let place = if is_descending { words - 1 - step } else { step };
            let word = among.0[place] & between(&self.codes[place], window.0, window.1);
            for_each_in(place, word, |doc| {
                let rank = rank_of(codes[doc as usize]);
                if rank <= last {
                    found.push(doc);
                    if Some(rank) != uncounted {
                        counts[usize::from(rank)] += 1;
                        counted += 1;
                    }
                    while last > first && counted - counts[usize::from(last)] >= wanted {
                        counted -= counts[usize::from(last)];
                        last -= 1;
                    }
                }
            });
            if word != 0 {
                window = window_to(last);
            }
        }
        found.retain(|doc| rank_of(codes[*doc as usize]) <= last);
        if counted < wanted {
            let missing = splat(MISSING);
            for (place, word) in among.0.iter().enumerate() {
                let without =
                    self.codes.get(place).map_or(u64::MAX, |codes| between(codes, missing, splat(0)));
                for_each_in(place, word & without, |doc| found.push(doc));
            }
        }
        found
    }

    pub fn memory(&self) -> usize {
        9 * self.values.capacity() + 16 * self.further.capacity()
    }
}
