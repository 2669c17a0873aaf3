//! A merging t-digest (Dunning and Ertl, 2019).
//!
//! It keeps centroids, each the mean and the number of some neighbouring observations, in order. A new observation is a
//! centroid of its own. When enough have come, one pass joins neighbours up to a weight that falls towards both ends, so
//! that the extreme quantiles are the most exact. Until the first pass every answer is exact.

pub mod commands;
mod curve;

use std::f64::consts::{LN_2, TAU};
use std::rc::Rc;

use curve::Curve;

use super::pages::Pages;
use super::stored::{Part, Sketch};
use super::support::{add_counts, is_count};
use crate::rdb::module::ModuleName;
use crate::types::value::Pieces;
use crate::{memory, work};

const MAX_COMPRESSION: u64 = 100_000;
/// Up to here a double counts exactly.
const MAX_WEIGHT: u64 = 1 << 53;
const CENTROIDS_PER_RECORD: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Centroid {
    mean: f64,
    weight: u64,
}

#[derive(Clone, Default)]
pub struct Digest {
    compression: u64,
    /// How many of the centroids are single observations that have come since the last pass.
    unmerged: usize,
    passes: u64,
    /// Both are 0 while it is empty.
    min: f64,
    max: f64,
    total: u64,
    centroids: Rc<Vec<Centroid>>,
}

/// The number that lies this share of the way from `low` to `high`. Their distance may be more than a double holds.
fn between(low: f64, high: f64, share: f64) -> f64 {
    let distance = high - low;
    let point =
        if distance.is_finite() { low + distance * share } else { low * (1.0 - share) + high * share };
    point.max(low).min(high)
}

fn sort(centroids: &mut [Centroid]) {
    work::count_sorting(centroids.len());
    centroids.sort_unstable_by(|a, b| a.mean.total_cmp(&b.mean).then(a.weight.cmp(&b.weight)));
}

/// One pass over sorted centroids. A joined centroid must be within both of the paper's bounds on its weight: the
/// arcsine scale, which is the tighter in the middle, and the logarithmic one, which is the tighter in the tails.
fn joined(centroids: &[Centroid], total: u64, compression: u64) -> Vec<Centroid> {
    work::count(4 * centroids.len());
    let normalizer = 4.0 * LN_2 * f64::from((total / compression).max(1).ilog2()) + 24.0;
    let (total, compression) = (total as f64, compression as f64);
    let fits = |before: u64, weight: u64| {
        let nearer_end = (before as f64).min(total - (before + weight) as f64) / total;
        let (spread, scaled) = (nearer_end * (1.0 - nearer_end), weight as f64 / total * compression);
        scaled <= spread * normalizer && scaled * scaled <= spread * TAU * TAU
    };
    let (mut result, mut before) = (Vec::<Centroid>::new(), 0);
    for next in centroids {
        match result.last_mut() {
            Some(last) if fits(before, last.weight + next.weight) => {
                last.weight += next.weight;
                last.mean = between(last.mean, next.mean, next.weight as f64 / last.weight as f64);
            }
            last => {
                before += last.map_or(0, |last| last.weight);
                result.push(*next);
            }
        }
    }
    result
}

impl Digest {
    pub fn new(compression: u64) -> Self {
        Self { compression, ..Self::default() }
    }

    /// How many centroids it holds before a pass, as in Redis.
    pub fn capacity(&self) -> usize {
        6 * self.compression as usize + 10
    }

    /// `None`, with no change, if there would be too many observations.
    pub fn add(&mut self, mut values: &[f64]) -> Option<()> {
        (self.total + values.len() as u64 <= MAX_WEIGHT).then_some(())?;
        while !values.is_empty() {
            // A pass may leave a tiny compression with more than its capacity.
            if self.centroids.len() >= self.capacity() && self.unmerged >= self.capacity() / 2 {
                self.join();
            }
            let room = self.capacity().saturating_sub(self.centroids.len());
            let room = room.max((self.capacity() / 2).saturating_sub(self.unmerged));
            let batch = values.split_off(..room.min(values.len()))?;
            // Adding zero drops the sign of -0.
            let mut batch: Vec<_> =
                batch.iter().map(|value| Centroid { mean: value + 0.0, weight: 1 }).collect();
            sort(&mut batch);
            self.take_in(&batch, batch[0].mean, batch[batch.len() - 1].mean);
            self.unmerged = self.capacity().min(self.unmerged + batch.len());
        }
        Some(())
    }

    /// As [`Digest::add`], for all that another has observed.
    pub fn absorb(&mut self, other: &Self) -> Option<()> {
        (self.total + other.total <= MAX_WEIGHT).then_some(())?;
        if other.total > 0 {
            self.take_in(&other.centroids, other.min, other.max);
            self.unmerged += other.centroids.len();
            if !self.is_exact() || self.centroids.len() > self.capacity() {
                self.join();
            }
        }
        Some(())
    }

    /// Merges sorted centroids in, from the last, so that each old one moves once.
    fn take_in(&mut self, new: &[Centroid], min: f64, max: f64) {
        (self.min, self.max) =
            if self.total == 0 { (min, max) } else { (self.min.min(min), self.max.max(max)) };
        self.total += new.iter().map(|it| it.weight).sum::<u64>();
        let centroids = Rc::make_mut(&mut self.centroids);
        work::count(centroids.len() / 4 + work::PER_ENTRY * new.len());
        let mut end = centroids.len();
        centroids.resize(end + new.len(), Centroid::default());
        for (earlier, centroid) in new.iter().enumerate().rev() {
            let place = centroids[..end].partition_point(|old| old.mean <= centroid.mean);
            centroids.copy_within(place..end, place + earlier + 1);
            centroids[place + earlier] = *centroid;
            end = place;
        }
    }

    fn join(&mut self) {
        self.centroids = Rc::new(joined(&self.centroids, self.total, self.compression));
        (self.unmerged, self.passes) = (0, add_counts(self.passes, 1));
    }

    fn is_exact(&self) -> bool {
        self.total == self.centroids.len() as u64
    }

    /// `None` if it is empty. Single observations among heavy centroids would bend the curve, so a copy is joined first.
    pub fn curve(&self) -> Option<Curve> {
        let centroids = match self.total {
            0 => return None,
            _ if self.is_exact() || self.unmerged == 0 => self.centroids.clone(),
            total => Rc::new(joined(&self.centroids, total, self.compression)),
        };
        Some(Curve::new(centroids, self.min, self.max))
    }
}

impl Sketch for Digest {
    const TYPE: &'static str = "TDIS-TYPE";
    const NAME: ModuleName = ModuleName::new(b"MiniumTdg");
    const ARRAYS: usize = 0;

    /// A record has the mean and the weight of each of some centroids.
    fn parts(&self) -> Vec<Part<'_>> {
        use Part::*;
        let centroids = self.centroids.clone();
        let records = (0..centroids.len()).step_by(CENTROIDS_PER_RECORD).map(move |first| {
            let some = centroids[first..].iter().take(CENTROIDS_PER_RECORD);
            some.map(|it| [it.mean.to_le_bytes(), it.weight.to_le_bytes()])
                .collect::<Vec<_>>()
                .into_flattened()
                .into_flattened()
        });
        let mut parts = Vec::from([self.compression, self.unmerged as u64, self.passes].map(Integer));
        parts.extend([Double(self.min), Double(self.max), Records(Box::new(records))]);
        parts
    }

    fn from_parts(numbers: &[u64], _: Vec<Pages>) -> Option<Self> {
        let &[compression @ 1..=MAX_COMPRESSION, unmerged, passes, min, max] = numbers else { return None };
        let (min, max, empty) = (f64::from_bits(min), f64::from_bits(max), Self::new(compression));
        let is_sound = (min.is_finite() && max.is_finite() && min <= max)
            && (is_count(passes) && unmerged <= empty.capacity() as u64);
        is_sound.then_some(Self { unmerged: unmerged as usize, passes, min, max, ..empty })
    }

    fn add_record(&mut self, record: &[u8]) -> Option<()> {
        let (words, []) = record.as_chunks() else { return None };
        let (pairs, []) = words.as_chunks() else { return None };
        let centroids = Rc::make_mut(&mut self.centroids);
        for [mean, weight] in pairs {
            let (mean, weight) = (f64::from_le_bytes(*mean), u64::from_le_bytes(*weight));
            let lowest = centroids.last().map_or(self.min, |last| last.mean);
            ((lowest..=self.max).contains(&mean) && (1..=MAX_WEIGHT - self.total).contains(&weight))
                .then_some(())?;
            centroids.push(Centroid { mean, weight });
            self.total += weight;
        }
        Some(())
    }

    fn allocated(&self, _: usize) -> usize {
        memory::of_shared::<Vec<Centroid>>() + memory::of_buffer::<Centroid>(self.centroids.capacity())
    }

    fn pieces(self) -> Pieces {
        Pieces::of(std::iter::once(self))
    }
}
