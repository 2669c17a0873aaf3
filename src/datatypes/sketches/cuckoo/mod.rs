//! A cuckoo filter (Fan and others, 2014) that grows in layers.
//!
//! An item is one byte, its fingerprint, in one of two buckets. Either bucket follows from the other and the
//! fingerprint, so a fingerprint can be moved to make room. Where that fails, a layer is added. A layer has a power of
//! two of buckets, and at least as many as the one before. So two items that look alike in one layer look alike in all
//! older ones, and deleting from the newest layer that has a match never loses another item.

pub mod commands;

use super::hashing::{draw, hash};
use super::pages::Pages;
use super::stored::{Part, Sketch, pieces_of};
use super::support::{MAX_EXPANSION, add_counts, is_count};
use crate::rdb::module::ModuleName;
use crate::types::value::Pieces;
use crate::{memory, work};

const EMPTY: u8 = 0;
const MAX_BUCKET_SIZE: i64 = 255;
const MAX_ITERATIONS: i64 = 65535;
const MAX_LAYERS: u64 = 65536;

#[derive(Clone, Default)]
pub struct Cuckoo {
    items: u64,
    deleted: u64,
    bucket_size: usize,
    /// How many fingerprints an insertion may move.
    iterations: u64,
    /// 0 or a power of two.
    expansion: u64,
    layers: Vec<Pages>,
}

/// A fingerprint, and a number whose low bits give one of its buckets in any layer.
#[derive(Clone, Copy)]
pub struct Mark {
    fingerprint: u8,
    bucket: u32,
}

impl Mark {
    pub fn of(item: &[u8]) -> Self {
        let hash = hash(item);
        Self { fingerprint: ((hash >> 32) as u32 % 255 + 1) as u8, bucket: hash as u32 }
    }

    /// The distance is odd, so the two buckets differ in every layer.
    fn moved(self) -> Self {
        Self { bucket: self.bucket ^ (draw(0, self.fingerprint.into()) as u32 | 1), ..self }
    }

    fn first_slot(self, layer: &Pages, bucket_size: usize) -> usize {
        (self.bucket as usize & (layer.len() / bucket_size - 1)) * bucket_size
    }

    /// The first slot of its bucket that holds this byte.
    fn find_in_bucket(self, layer: &Pages, bucket_size: usize, wanted: u8) -> Option<usize> {
        work::count(bucket_size);
        let first = self.first_slot(layer, bucket_size);
        (first..first + bucket_size).find(|slot| layer.get(*slot) == wanted)
    }

    fn find(self, layer: &Pages, bucket_size: usize, wanted: u8) -> Option<usize> {
        let in_bucket = |mark: Self| mark.find_in_bucket(layer, bucket_size, wanted);
        in_bucket(self).or_else(|| in_bucket(self.moved()))
    }

    /// Takes a free slot, in the first of these layers that has one.
    fn settle(self, layers: &mut [Pages], bucket_size: usize) -> bool {
        for layer in layers {
            if let Some(slot) = self.find(layer, bucket_size, EMPTY) {
                *layer.get_mut(slot) = self.fingerprint;
                return true;
            }
        }
        false
    }
}

impl Cuckoo {
    /// Of the first layer.
    pub fn buckets(&self) -> u64 {
        (self.layers[0].len() / self.bucket_size) as u64
    }

    /// `None` if it does not grow.
    pub fn next_layer_bytes(&self) -> Option<u64> {
        Some(self.layers.last()?.len() as u64 * self.expansion).filter(|bytes| *bytes > 0)
    }

    pub fn contains(&self, mark: Mark) -> bool {
        self.layers.iter().any(|layer| mark.find(layer, self.bucket_size, mark.fingerprint).is_some())
    }

    pub fn count(&self, mark: Mark) -> usize {
        work::count(2 * self.bucket_size * self.layers.len());
        let in_bucket = |layer: &Pages, mark: Mark| {
            let first = mark.first_slot(layer, self.bucket_size);
            (first..first + self.bucket_size).filter(|slot| layer.get(*slot) == mark.fingerprint).count()
        };
        self.layers.iter().map(|layer| in_bucket(layer, mark) + in_bucket(layer, mark.moved())).sum()
    }

    /// Returns false, and changes nothing, if there is no room.
    pub fn add(&mut self, mark: Mark) -> bool {
        let fits = mark.settle(&mut self.layers, self.bucket_size) || self.push_in(mark);
        self.items = add_counts(self.items, fits.into());
        fits
    }

    /// Takes another's slot in the newest layer. That one goes to its other bucket, and so on.
    fn push_in(&mut self, mut mark: Mark) -> bool {
        let (Some(layer), size) = (self.layers.last_mut(), self.bucket_size) else { return false };
        let seed = u64::from(mark.bucket) << 32 ^ self.items;
        let mut taken = Vec::new();
        for turn in 0..self.iterations {
            let slot = mark.first_slot(layer, size) + draw(seed, turn) as u32 as usize % size;
            std::mem::swap(layer.get_mut(slot), &mut mark.fingerprint);
            taken.push(slot);
            mark = mark.moved();
            if let Some(slot) = mark.find_in_bucket(layer, size, EMPTY) {
                *layer.get_mut(slot) = mark.fingerprint;
                return true;
            }
        }
        for slot in taken.into_iter().rev() {
            std::mem::swap(layer.get_mut(slot), &mut mark.fingerprint);
        }
        false
    }

    pub fn remove(&mut self, mark: Mark) -> bool {
        for layer in self.layers.iter_mut().rev() {
            if let Some(slot) = mark.find(layer, self.bucket_size, mark.fingerprint) {
                *layer.get_mut(slot) = EMPTY;
                self.items = self.items.saturating_sub(1);
                self.deleted = add_counts(self.deleted, 1);
                return true;
            }
        }
        false
    }

    /// Moves the newest layer's fingerprints to free slots of older ones, and goes on for as long as that empties it.
    pub fn compact(&mut self) {
        self.deleted = 0;
        while let [older @ .., newest] = &mut self.layers[..]
            && !older.is_empty()
        {
            work::count(newest.len());
            let mut is_empty = true;
            for slot in 0..newest.len() {
                let mark = Mark { fingerprint: newest.get(slot), bucket: (slot / self.bucket_size) as u32 };
                match mark.fingerprint {
                    EMPTY => {}
                    _ if mark.settle(older, self.bucket_size) => *newest.get_mut(slot) = EMPTY,
                    _ => is_empty = false,
                }
            }
            if !is_empty {
                return;
            }
            self.layers.pop();
        }
    }

    fn numbers(&self) -> [u64; 5] {
        [self.items, self.deleted, self.bucket_size as u64, self.iterations, self.expansion]
    }
}

impl Sketch for Cuckoo {
    const TYPE: &'static str = "MBbloomCF";
    const NAME: ModuleName = ModuleName::new(b"MiniumCkf");

    fn parts(&self) -> Vec<Part<'_>> {
        self.numbers().into_iter().map(Part::Integer).chain(self.layers.iter().map(Part::Array)).collect()
    }

    fn from_parts(numbers: &[u64], layers: Vec<Pages>) -> Option<Self> {
        let &[items, deleted, bucket_size, iterations, expansion] = numbers else { return None };
        let first = layers.first()?.len() as u64;
        let is_sound = (is_count(items) && is_count(deleted))
            && (1..=MAX_BUCKET_SIZE as u64).contains(&bucket_size)
            && (1..=MAX_ITERATIONS as u64).contains(&iterations)
            && (expansion.count_ones() <= 1 && expansion <= MAX_EXPANSION as u64)
            && (first.is_multiple_of(2 * bucket_size) && (first / bucket_size).is_power_of_two())
            && layers.len() as u64 <= MAX_LAYERS
            && layers.windows(2).all(|pair| pair[1].len() as u64 == pair[0].len() as u64 * expansion.max(1));
        is_sound.then_some(Self {
            items,
            deleted,
            bucket_size: bucket_size as usize,
            iterations,
            expansion,
            layers,
        })
    }

    fn allocated(&self, _: usize) -> usize {
        self.layers.iter().map(Pages::memory).sum::<usize>()
            + memory::of_buffer::<Pages>(self.layers.capacity())
    }

    fn pieces(self) -> Pieces {
        pieces_of(self.layers)
    }
}
