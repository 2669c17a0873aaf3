//! A hash table that never rehashes all at once.
//!
//! It uses linear hashing: an insert splits at most one bucket and a removal merges at most one, so
//! there is no second table and no pause. A bucket holds the keys that share the low bits of their
//! hash. Read those bits backwards and each bucket is one interval, which a split or merge only cuts or
//! joins. A scan walks the intervals in order, so it meets every key that is present throughout.

use std::hint::black_box;

use wide::u8x16;

use super::hashing::hash;
use crate::memory;

/// Twelve tags, twelve pointers and a link fill one cache line on wasm32.
const SLOTS: usize = 12;
/// Buckets are allocated in runs of this many, so that growth never copies the table.
const SEGMENT: usize = 1024;
/// Mean entries per bucket above which one splits, and below which two merge.
const SPLIT_LOAD: usize = 10;
const MERGE_LOAD: usize = 3;
const EMPTY: u8 = 0;
/// About as many loads as a processor can wait for at once.
pub const WARM_BATCH: usize = 16;
/// A table with fewer entries stays in the processor's cache.
const MIN_COLD: usize = 4096;
/// How many times larger than it needs to be a table may grow on a snapshot's word.
const MAX_HEAD_START: usize = 16;

pub trait Keyed {
    fn key(&self) -> &[u8];

    /// Any byte of what holds the key, at the least cost.
    fn first_byte(&self) -> u8 {
        self.key().first().copied().unwrap_or(0)
    }
}

#[derive(Clone)]
#[repr(C)]
struct Bucket<T> {
    /// The top byte of each hash, which spares following a pointer for most mismatches.
    tags: [u8; SLOTS],
    overflow: Option<Box<Bucket<T>>>,
    slots: [Option<T>; SLOTS],
}

#[derive(Clone)]
#[repr(align(64))]
struct CacheLine<T>(Bucket<T>);

/// Where an entry is. It holds until the next insert or removal.
#[derive(Clone, Copy)]
pub struct Position {
    bucket: usize,
    link: usize,
    slot: usize,
}

#[derive(Clone)]
pub struct Table<T> {
    segments: Vec<Vec<CacheLine<T>>>,
    buckets: usize,
    len: usize,
    /// No chain has more links; sampling needs the bound to be fair.
    longest_chain: usize,
    /// The same since the buckets last doubled, which rebuilt every chain.
    longest_new_chain: usize,
}

fn tag_of(hash: u32) -> u8 {
    ((hash >> 24) as u8).max(EMPTY + 1)
}

impl<T> Default for Bucket<T> {
    fn default() -> Self {
        Self { tags: [EMPTY; SLOTS], overflow: None, slots: Default::default() }
    }
}

impl<T> Bucket<T> {
    /// One bit for each slot that has `tag`.
    #[inline(always)]
    fn matching(&self, tag: u8) -> u32 {
        let mut tags = [EMPTY; 16];
        tags[..SLOTS].copy_from_slice(&self.tags);
        u8x16::from_array(tags).simd_eq(u8x16::splat(tag)).to_bitmask() & ((1 << SLOTS) - 1)
    }

    /// Reads a byte of each entry of the chain.
    #[inline(always)]
    fn fold(&self, byte_of: impl Fn(&T) -> u8) -> u8 {
        let of_link =
            |link: &Self| link.slots.iter().fold(0, |sum, slot| sum ^ slot.as_ref().map_or(0, &byte_of));
        self.chain().fold(0, |sum, link| sum ^ of_link(link))
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |bucket| bucket.overflow.as_deref())
    }

    fn entries(&self) -> impl Iterator<Item = &T> {
        self.chain().flat_map(|bucket| bucket.slots.iter().flatten())
    }

    #[inline]
    fn link_mut(&mut self, link: usize) -> &mut Self {
        (0..link).fold(self, |bucket, _| bucket.overflow.as_deref_mut().expect("stale position"))
    }

    /// Returns the link and slot that took the entry.
    #[inline]
    fn place(&mut self, tag: u8, entry: T) -> (usize, usize) {
        let (mut bucket, mut link) = (self, 0);
        loop {
            let slot = bucket.matching(EMPTY).trailing_zeros() as usize;
            if slot < SLOTS {
                bucket.tags[slot] = tag;
                bucket.slots[slot] = Some(entry);
                return (link, slot);
            }
            bucket = bucket.overflow.get_or_insert_default();
            link += 1;
        }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { segments: Vec::new(), buckets: 0, len: 0, longest_chain: 1, longest_new_chain: 1 }
    }
}

impl<T> Table<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    fn bucket(&self, index: usize) -> &Bucket<T> {
        &self.segments[index / SEGMENT][index % SEGMENT].0
    }

    #[inline]
    fn bucket_mut(&mut self, index: usize) -> &mut Bucket<T> {
        &mut self.segments[index / SEGMENT][index % SEGMENT].0
    }

    /// The bits of `hash` that choose its bucket: one fewer where that bucket has yet to split.
    #[inline]
    fn mask_for(&self, hash: u32) -> u32 {
        let mask = (self.buckets.next_power_of_two() - 1) as u32;
        mask >> u32::from((hash & mask) as usize >= self.buckets)
    }

    #[inline]
    fn index_of(&self, hash: u32) -> usize {
        (hash & self.mask_for(hash)) as usize
    }

    /// Finds an entry whose key has this hash and that `accept` agrees to.
    #[inline]
    pub fn locate(&self, hash: u32, accept: impl Fn(&T) -> bool) -> Option<(Position, &T)> {
        if self.len == 0 {
            return None;
        }
        let index = self.index_of(hash);
        for (link, bucket) in self.bucket(index).chain().enumerate() {
            let mut candidates = bucket.matching(tag_of(hash));
            while candidates != 0 {
                let slot = candidates.trailing_zeros() as usize;
                if let Some(Some(entry)) = bucket.slots.get(slot)
                    && accept(entry)
                {
                    return Some((Position { bucket: index, link, slot }, entry));
                }
                candidates &= candidates - 1;
            }
        }
        None
    }

    #[inline]
    pub fn is_cold(&self) -> bool {
        self.len >= MIN_COLD
    }

    /// Brings the entries that may have these hashes into the processor's cache. Wasm has no prefetch, so
    /// each pass reads a byte of each, in a loop so short that the loads overlap.
    #[inline]
    pub fn warm(&self, hashes: &[u32], last_byte: impl Fn(&T) -> u8)
    where
        T: Keyed,
    {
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
    pub fn warm_scan(&self, mut cursor: u64, last_byte: impl Fn(&T) -> u8)
    where
        T: Keyed,
    {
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

    #[inline]
    pub fn at_mut(&mut self, at: Position) -> &mut T {
        self.bucket_mut(at.bucket).link_mut(at.link).slots[at.slot].as_mut().expect("stale position")
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.segments.iter().flatten().flat_map(|line| line.0.entries())
    }

    /// Hands over the entries, freeing the table as it goes.
    pub fn into_entries(self) -> impl Iterator<Item = T> {
        let chain = |line: CacheLine<T>| {
            let mut next = Some(line.0);
            std::iter::from_fn(move || {
                let bucket = next.take()?;
                next = bucket.overflow.map(|boxed| *boxed);
                Some(bucket.slots)
            })
        };
        self.segments.into_iter().flatten().flat_map(chain).flatten().flatten()
    }

    /// Every entry is equally likely: this draws slots until it meets a full one.
    pub fn random(&self, random: &mut fastrand::Rng) -> Option<&T> {
        let draw = || {
            let slot = random.u32(..(self.longest_chain * SLOTS) as u32) as usize;
            let first = self.bucket(random.u32(..self.buckets as u32) as usize);
            first.chain().nth(slot / SLOTS)?.slots[slot % SLOTS].as_ref()
        };
        if self.is_empty() { None } else { std::iter::repeat_with(draw).flatten().next() }
    }

    /// The bucket that `cursor` falls in, and the cursor of the next one (0 after the last).
    fn scan_step(&self, cursor: u64) -> (usize, u64) {
        let index = self.index_of(cursor as u32);
        let top_bit = (self.buckets.next_power_of_two() / 2) as u32;
        let mask = self.mask_for(index as u32 | top_bit);
        let next = (cursor as u32 | !mask).reverse_bits().wrapping_add(1).reverse_bits();
        (index, next.into())
    }

    /// Visits one bucket. Start at 0, and go on with the result until that is 0.
    pub fn scan<'a>(&'a self, cursor: u64, visit: impl FnMut(&'a T)) -> u64 {
        if self.len == 0 {
            return 0;
        }
        let (index, next) = self.scan_step(cursor);
        self.bucket(index).entries().for_each(visit);
        next
    }

    /// As [`Table::scan`]. `visit` must leave keys alone.
    pub fn scan_mut(&mut self, cursor: u64, mut visit: impl FnMut(&mut T)) -> u64 {
        if self.len == 0 {
            return 0;
        }
        let (index, next) = self.scan_step(cursor);
        let mut link = Some(self.bucket_mut(index));
        while let Some(bucket) = link {
            bucket.slots.iter_mut().flatten().for_each(&mut visit);
            link = bucket.overflow.as_deref_mut();
        }
        next
    }

    #[inline]
    fn place(&mut self, index: usize, tag: u8, entry: T) -> Position {
        let (link, slot) = self.bucket_mut(index).place(tag, entry);
        if link >= self.longest_new_chain {
            (self.longest_chain, self.longest_new_chain) = (self.longest_chain.max(link + 1), link + 1);
        }
        Position { bucket: index, link, slot }
    }

    /// Puts each entry of a detached chain into the bucket that `target` names.
    fn spread(&mut self, mut bucket: Bucket<T>, target: impl Fn(&Self, &T) -> usize) {
        loop {
            for (tag, entry) in bucket.tags.into_iter().zip(bucket.slots) {
                if let Some(entry) = entry {
                    self.place(target(self, &entry), tag, entry);
                }
            }
            let Some(next) = bucket.overflow else { return };
            bucket = *next;
        }
    }

    /// The bucket that `index` was split from.
    fn parent_of(index: usize) -> usize {
        index - (1 << index.ilog2())
    }

    pub fn remove_at(&mut self, at: Position) -> T {
        let bucket = self.bucket_mut(at.bucket).link_mut(at.link);
        bucket.tags[at.slot] = EMPTY;
        let entry = bucket.slots[at.slot].take().expect("stale position");
        if bucket.tags == [EMPTY; SLOTS]
            && let Some(next) = bucket.overflow.take()
        {
            *bucket = *next;
        } else if bucket.tags == [EMPTY; SLOTS] && at.link > 0 {
            self.bucket_mut(at.bucket).link_mut(at.link - 1).overflow = None;
        }
        self.len -= 1;
        if self.buckets > 1 && self.len < self.buckets * MERGE_LOAD {
            self.merge_last();
        }
        entry
    }

    #[cold]
    fn merge_last(&mut self) {
        self.buckets -= 1;
        self.longest_new_chain = self.longest_chain;
        let segment = &mut self.segments[self.buckets / SEGMENT];
        let last = segment.pop().expect("a segment is never empty");
        if segment.is_empty() {
            self.segments.pop();
        } else if self.buckets < SEGMENT && segment.len() * 4 <= segment.capacity() {
            segment.shrink_to(segment.len() * 2);
        }
        let parent = Self::parent_of(self.buckets);
        self.spread(last.0, |_, _| parent);
    }

    /// The bytes of the buckets and of what the entries own, going by `samples` of each.
    pub fn memory(&self, samples: usize, of_entry: &dyn Fn(&T) -> usize) -> usize {
        let link = memory::of_buffer::<Bucket<T>>(1);
        let mut links = self.segments.iter().flatten().map(|line| (line.0.chain().count() - 1) * link);
        memory::of_buffer::<Vec<CacheLine<T>>>(self.segments.capacity())
            + self.segments.iter().map(|it| memory::of_buffer::<CacheLine<T>>(it.capacity())).sum::<usize>()
            + memory::estimate(self.buckets, samples, &mut links)
            + memory::estimate(self.len, samples, &mut self.iter().map(of_entry))
    }
}

impl<T: Keyed> Table<T> {
    #[inline]
    fn find(&self, key: &[u8]) -> Option<(Position, &T)> {
        self.locate(hash(key), |entry| entry.key() == key)
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&T> {
        Some(self.find(key)?.1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut T> {
        Some(self.at_mut(self.find(key)?.0))
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<T> {
        Some(self.remove_at(self.find(key)?.0))
    }

    /// The key must be absent.
    pub fn insert(&mut self, entry: T) -> Position {
        self.insert_hashed(hash(entry.key()), entry)
    }

    pub fn insert_hashed(&mut self, hash: u32, entry: T) -> Position {
        if self.len >= self.buckets * SPLIT_LOAD {
            self.split_next();
        }
        self.len += 1;
        self.place(self.index_of(hash), tag_of(hash), entry)
    }

    /// Splits buckets while they are nearly empty, which costs far less, ahead of `added` inserts on the way
    /// to `expected` entries. That number is not trusted.
    pub fn grow_ahead(&mut self, expected: usize, added: usize) {
        let wanted = expected.min((self.len + added).saturating_mul(MAX_HEAD_START)) / SPLIT_LOAD;
        (self.buckets..wanted)
            .take((added * MAX_HEAD_START).div_ceil(SPLIT_LOAD))
            .for_each(|_| self.split_next());
    }

    #[cold]
    fn split_next(&mut self) {
        let index = self.buckets;
        if index.is_multiple_of(SEGMENT) {
            self.segments.reserve_exact(usize::from(index == 0));
            self.segments.push(Vec::with_capacity(if index == 0 { 1 } else { SEGMENT }));
        }
        self.segments[index / SEGMENT].push(CacheLine(Bucket::default()));
        self.buckets += 1;
        if index > 0 {
            let parent = std::mem::take(self.bucket_mut(Self::parent_of(index)));
            black_box(parent.fold(Keyed::first_byte));
            self.spread(parent, |table, entry| table.index_of(hash(entry.key())));
        }
        if self.buckets.is_power_of_two() {
            self.longest_chain = std::mem::replace(&mut self.longest_new_chain, 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    impl Keyed for [u8; 4] {
        fn key(&self) -> &[u8] {
            self
        }
    }

    fn toggle(table: &mut Table<[u8; 4]>, model: &mut BTreeSet<[u8; 4]>, key: [u8; 4], present: bool) {
        assert_eq!(table.get(&key).is_some(), model.contains(&key));
        if !present {
            assert_eq!(table.remove(&key).is_some(), model.remove(&key));
        } else if model.insert(key) {
            table.insert(key);
        }
    }

    #[test]
    fn matches_a_plain_set_while_it_grows_and_shrinks() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut table, mut model) = (Table::default(), BTreeSet::new());
        for share_present in [90, 5, 60, 0] {
            for _ in 0..100_000 {
                let key = random.u32(..20_000).to_le_bytes();
                toggle(&mut table, &mut model, key, random.u32(..100) < share_present);
            }
            assert_eq!(table.len(), model.len());
            assert_eq!(table.iter().copied().collect::<BTreeSet<_>>(), model);
            assert_eq!(table.clone().into_entries().count(), model.len());
            assert!(
                (0..table.buckets).all(|index| table.bucket(index).chain().count() <= table.longest_chain)
            );
            assert!(table.buckets <= model.len() / MERGE_LOAD + 1);
        }
    }

    #[test]
    fn a_scan_meets_every_lasting_key_whatever_the_table_does() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut table, mut model) = (Table::default(), BTreeSet::new());
            let lasting: BTreeSet<_> = (0..random.u32(1..200)).map(|n| (n + 5000).to_le_bytes()).collect();
            lasting.iter().for_each(|key| toggle(&mut table, &mut model, *key, true));
            let (mut seen, mut cursor) = (BTreeSet::new(), 0);
            loop {
                cursor = table.scan(cursor, |key| _ = seen.insert(*key));
                if cursor == 0 {
                    break;
                }
                let present = random.bool();
                for n in 0..random.u32(..600) {
                    toggle(&mut table, &mut model, n.to_le_bytes(), present);
                }
            }
            assert!(seen.is_superset(&lasting), "seed {seed}");
        }
    }

    #[test]
    fn a_scan_of_a_still_table_meets_each_key_once() {
        let mut table = Table::default();
        for n in 0..300u32 {
            table.insert(n.to_le_bytes());
            let mut count = 0;
            let mut cursor = table.scan(0, |_| count += 1);
            while cursor != 0 {
                cursor = table.scan(cursor, |_| count += 1);
            }
            assert_eq!(count, n + 1);
        }
    }

    #[test]
    fn entries_in_the_order_of_a_scan_leave_sampling_quick() {
        let (mut original, mut copy, mut cursor) = (Table::default(), Table::default(), 0);
        (0..100_000u32).for_each(|n| _ = original.insert(n.to_le_bytes()));
        while copy.len() < original.len() {
            cursor = original.scan(cursor, |key| _ = copy.insert(*key));
        }
        let longest = (0..copy.buckets).map(|index| copy.bucket(index).chain().count()).max().unwrap();
        assert!((longest..8).contains(&copy.longest_chain), "{}", copy.longest_chain);
    }

    #[test]
    fn a_false_promise_of_entries_costs_a_bounded_share() {
        let mut table = Table::default();
        for n in 0..1000u32 {
            table.grow_ahead(usize::MAX, 1);
            table.insert(n.to_le_bytes());
        }
        assert_eq!(table.buckets, 1000 * MAX_HEAD_START / SPLIT_LOAD);
        assert!((0..1000u32).all(|n| table.get(&n.to_le_bytes()).is_some()));
    }

    #[test]
    fn sampling_is_fair() {
        let mut table = Table::default();
        (0..200u32).for_each(|n| _ = table.insert(n.to_le_bytes()));
        let (mut random, mut hits) = (fastrand::Rng::with_seed(2), [0; 200]);
        for _ in 0..200_000 {
            hits[u32::from_le_bytes(*table.random(&mut random).unwrap()) as usize] += 1;
        }
        assert!(hits.iter().all(|count| (850..1150).contains(count)));
    }
}
