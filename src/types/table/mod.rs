//! A hash table that never rehashes all at once.
//!
//! It uses linear hashing: an insert splits at most one bucket and a removal merges at most one, so
//! there is no second table and no pause. A bucket holds the keys that share the low bits of their
//! hash. Read those bits backwards and each bucket is one interval, which a split or merge only cuts or
//! joins. A scan walks the intervals in order, so it meets every key that is present throughout.

mod frozen;
mod paging;
#[cfg(test)]
mod tests;
mod warming;

use frozen::Frozen;
pub use warming::WARM_BATCH;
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
    frozen: Frozen<T>,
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
        Self {
            segments: Vec::new(),
            buckets: 0,
            len: 0,
            longest_chain: 1,
            longest_new_chain: 1,
            frozen: Frozen::default(),
        }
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
        self.before_changing(index);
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

    /// Moves a segment down in the heap, if it lies below the address `line` and may split a hole. Returns the next
    /// one's number, if there is one.
    pub fn move_segment(&mut self, number: usize, line: usize) -> Option<usize> {
        let segment = self.segments.get_mut(number)?;
        let start = segment.as_ptr().addr();
        let end = start + segment.capacity() * size_of::<CacheLine<T>>();
        if start < line && !memory::slab::is_between_pages(start..end) {
            memory::move_down(segment);
        }
        Some(number + 1)
    }

    /// Rebuilds the chain at `cursor` if it has a link below the address `line`. After deletes it may need no link at
    /// all. Returns the next cursor, as [`Table::scan`] does.
    pub fn move_links(&mut self, cursor: u64, line: usize) -> u64 {
        if self.len == 0 {
            return 0;
        }
        let (index, next) = self.scan_step(cursor);
        if self.bucket(index).chain().skip(1).any(|link| std::ptr::from_ref(link).addr() < line) {
            let chain = std::mem::take(self.bucket_mut(index));
            self.spread_into(chain, index);
        }
        next
    }

    /// `visit` must leave keys alone.
    pub fn for_each_mut(&mut self, mut visit: impl FnMut(&mut T)) {
        let mut cursor = self.scan_mut(0, &mut visit);
        while cursor != 0 {
            cursor = self.scan_mut(cursor, &mut visit);
        }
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

    fn spread_into(&mut self, chain: Bucket<T>, index: usize) {
        self.spread(chain, |_, _| index);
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
        self.before_changing(self.buckets - 1);
        self.buckets -= 1;
        self.longest_new_chain = self.longest_chain;
        let segment = &mut self.segments[self.buckets / SEGMENT];
        let last = segment.pop().expect("a segment is never empty");
        if segment.is_empty() {
            self.segments.pop();
        } else if self.buckets < SEGMENT && segment.len() * 4 <= segment.capacity() {
            segment.shrink_to(segment.len() * 2);
        }
        self.spread_into(last.0, Self::parent_of(self.buckets));
    }

    /// Among the blocks of the table and of its first few entries.
    pub fn lowest_address(&self, of_entry: fn(&T) -> usize) -> usize {
        let buckets = self.segments.first().map_or(usize::MAX, |segment| segment.as_ptr().addr());
        let own = std::ptr::from_ref(self).addr().min(buckets);
        self.iter().take(2 * SLOTS).map(of_entry).fold(own, usize::min)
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
            parent.warm();
            self.spread(parent, |table, entry| table.index_of(hash(entry.key())));
        }
        if self.buckets.is_power_of_two() {
            self.longest_chain = std::mem::replace(&mut self.longest_new_chain, 1);
        }
    }
}
