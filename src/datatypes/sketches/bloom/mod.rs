//! A scalable Bloom filter, bit for bit as in Redis.
//!
//! An item sets a few bits of the newest layer, and is taken as present if some layer has all of its bits. When that
//! layer has its capacity of items, a larger one with half the error rate follows, so that the rates add up to no more
//! than the one asked for.

pub mod commands;
mod header;

use std::f64::consts::LN_2;
use std::num::NonZeroU64;

use super::hashing::{MULTIPLIER, murmur};
use super::pages::Pages;
use super::stored::{Part, Sketch, pieces_of};
use super::support::{MAX_EXPANSION, add_counts, is_count};
use crate::memory;
use crate::rdb::module::ModuleName;
use crate::types::value::Pieces;

/// To 15 places, which gives the very bits per item that Redis stores.
const LN_2_SQUARED: f64 = 0.480_453_013_918_201;
const MAX_ERROR: f64 = 0.25;
/// The smallest error rate needs about half as many, both of hashes and of halvings.
const MAX_HASHES: u64 = 2048;
const MAX_LAYERS: usize = 2048;

/// The flags of a filter with 64-bit hashes, whose size is not rounded to a power of two. Only early versions of
/// RedisBloom made others.
const SCALING: u64 = 5;
const NOT_SCALING: u64 = 13;

#[derive(Clone, Default)]
pub struct Bloom {
    items: u64,
    scales: bool,
    expansion: u64,
    layers: Vec<Layer>,
}

/// What a layer is made for.
#[derive(Clone, Copy)]
pub struct Plan {
    capacity: u64,
    error: f64,
}

impl Plan {
    pub fn first(capacity: u64, error: f64, scales: bool) -> Self {
        let error = error.min(MAX_ERROR) / if scales { 2.0 } else { 1.0 };
        Self { capacity, error: error.max(f64::from_bits(1)) }
    }

    fn bits_per_item(self) -> f64 {
        -self.error.ln() / LN_2_SQUARED
    }

    pub fn bytes(self) -> u64 {
        ((self.capacity as f64 * self.bits_per_item()) as u64).div_ceil(64).max(1) * 8
    }
}

#[derive(Clone)]
struct Layer {
    plan: Plan,
    bits_per_item: f64,
    hashes: u32,
    items: u64,
    bytes: Pages,
    bits: NonZeroU64,
}

/// The two hashes of an item.
#[derive(Clone, Copy)]
pub struct Hashes(u64, u64);

impl Hashes {
    #[inline(always)]
    pub fn of(item: &[u8]) -> Self {
        let first = murmur(item, MULTIPLIER);
        Self(first, murmur(item, first))
    }

    /// The byte and the mask of the item's next bit among so many.
    #[inline(always)]
    fn next_bit(&mut self, bits: NonZeroU64) -> (usize, u8) {
        let bit = self.0 % bits;
        self.0 = self.0.wrapping_add(self.1);
        ((bit / 8) as usize, 1 << (bit % 8))
    }
}

impl Layer {
    fn new(plan: Plan, bytes: Pages) -> Self {
        let bits_per_item = plan.bits_per_item();
        let bits = NonZeroU64::new(bytes.len() as u64 * 8).expect("a layer has bits");
        let hashes = (bits_per_item * LN_2).ceil() as u32;
        Self { plan, bits_per_item, hashes, items: 0, bytes, bits }
    }

    /// Takes the numbers in the order of RDB.
    fn checked(numbers: [u64; 7], bytes: Pages) -> Option<Self> {
        let [capacity, error, hashes, bits_per_item, bits, power_of_two, items] = numbers;
        let (error, bits_per_item) = (f64::from_bits(error), f64::from_bits(bits_per_item));
        let is_sound = (capacity > 0 && is_count(capacity) && is_count(items))
            && (error > 0.0 && error < 1.0)
            && (1..=MAX_HASHES).contains(&hashes)
            && (bits > 0 && bits == bytes.len() as u64 * 8 && power_of_two == 0);
        is_sound.then(|| Self {
            bits_per_item,
            hashes: hashes as u32,
            items,
            ..Self::new(Plan { capacity, error }, bytes)
        })
    }

    #[inline(always)]
    fn contains(&self, mut hashes: Hashes) -> bool {
        // Each bit is as likely set as not. A branch for every four is easier to predict, and their loads overlap.
        const GROUP: u32 = 4;
        let (bits, mut missing) = (self.bits, 0);
        for done in 1..self.hashes + 1 {
            let (at, mask) = hashes.next_bit(bits);
            missing |= mask & !self.bytes.get(at);
            if done.is_multiple_of(GROUP) && missing != 0 {
                break;
            }
        }
        missing == 0
    }

    /// Returns whether a bit changed.
    #[inline(always)]
    fn set(&mut self, mut hashes: Hashes) -> bool {
        let (bits, mut missing) = (self.bits, 0);
        for _ in 0..self.hashes {
            let (at, mask) = hashes.next_bit(bits);
            let byte = self.bytes.get_mut(at);
            missing |= mask & !*byte;
            *byte |= mask;
        }
        missing != 0
    }
}

impl Bloom {
    /// It needs a layer before it is used.
    pub fn new(scales: bool, expansion: u64) -> Self {
        Self { items: 0, scales, expansion, layers: Vec::new() }
    }

    pub fn add_layer(&mut self, plan: Plan, bytes: Pages) {
        self.layers.reserve_exact(1);
        self.layers.push(Layer::new(plan, bytes));
    }

    /// `None` once the error rate cannot be halved again.
    pub fn next_plan(&self) -> Option<Plan> {
        let Plan { capacity, error } = self.layers.last()?.plan;
        let plan = Plan { capacity: capacity.checked_mul(self.expansion)?, error: error / 2.0 };
        (plan.error > 0.0 && is_count(plan.capacity) && self.layers.len() < MAX_LAYERS).then_some(plan)
    }

    #[inline(always)]
    pub fn contains(&self, hashes: Hashes) -> bool {
        for layer in self.layers.iter().rev() {
            if layer.contains(hashes) {
                return true;
            }
        }
        false
    }

    /// Gives whether the item is new, or `None` if it needs another layer.
    #[inline(always)]
    pub fn add(&mut self, hashes: Hashes) -> Option<bool> {
        let newest = self.layers.last()?;
        let is_full = newest.items >= newest.plan.capacity;
        let closed = self.layers.len() - usize::from(!is_full);
        for layer in &self.layers[..closed] {
            if layer.contains(hashes) {
                return Some(false);
            }
        }
        let open = self.layers.get_mut(closed)?;
        let is_new = open.set(hashes);
        open.items += u64::from(is_new);
        self.items = add_counts(self.items, is_new.into());
        Some(is_new)
    }

    pub fn capacity(&self) -> u64 {
        self.layers.iter().fold(0, |sum, layer| add_counts(sum, layer.plan.capacity))
    }

    /// The work of looking for so many items.
    pub fn count_work(&self, items: usize) {
        let bits = self.layers.last().map_or(0, |newest| newest.hashes as usize + 4 * self.layers.len());
        crate::work::count(items.saturating_mul(bits));
    }

    fn flags(&self) -> u64 {
        if self.scales { SCALING } else { NOT_SCALING }
    }
}

impl Sketch for Bloom {
    const TYPE: &'static str = "MBbloom--";
    const NAME: ModuleName = ModuleName::new(b"MBbloom--");
    const VERSION: u16 = 4;

    fn parts(&self) -> Vec<Part<'_>> {
        use Part::*;
        let mut parts =
            Vec::from([self.items, self.layers.len() as u64, self.flags(), self.expansion].map(Integer));
        for layer in &self.layers {
            parts.extend([
                Integer(layer.plan.capacity),
                Double(layer.plan.error),
                Integer(layer.hashes.into()),
                Double(layer.bits_per_item),
                Integer(layer.bits.get()),
                Integer(0),
                Array(&layer.bytes),
                Integer(layer.items),
            ]);
        }
        parts
    }

    fn from_parts(numbers: &[u64], arrays: Vec<Pages>) -> Option<Self> {
        let (&[items, count, flags, expansion], rest) = numbers.split_first_chunk()?;
        let (of_layers, []) = rest.as_chunks() else { return None };
        let is_sound = is_count(items)
            && (1..=MAX_LAYERS).contains(&arrays.len())
            && (count == arrays.len() as u64 && of_layers.len() == arrays.len())
            && (flags == NOT_SCALING || flags == SCALING && expansion > 0)
            && expansion <= MAX_EXPANSION as u64;
        let mut layers = is_sound.then(|| Vec::with_capacity(arrays.len()))?;
        for (numbers, bytes) in of_layers.iter().zip(arrays) {
            layers.push(Layer::checked(*numbers, bytes)?);
        }
        Some(Self { items, scales: flags == SCALING, expansion, layers })
    }

    fn allocated(&self, _: usize) -> usize {
        let bytes: usize = self.layers.iter().map(|layer| layer.bytes.memory()).sum();
        bytes + memory::of_buffer::<Layer>(self.layers.capacity())
    }

    fn pieces(self) -> Pieces {
        pieces_of(self.layers.into_iter().map(|layer| layer.bytes).collect())
    }
}
