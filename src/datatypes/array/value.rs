//! An array's elements, in slices of 64 indexes. Only slices that have an element exist.

use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::{memory, work};

pub const SLICE_LEN: u64 = 64;

pub type Item = SmallVec<[u8; 8]>;

/// Bit n of `present` says whether the slice has its n-th index. `items` are in the order of those bits.
#[derive(Clone, Default)]
struct Slice {
    present: u64,
    items: Vec<Item>,
}

impl Slice {
    /// Where the item with this bit is, or would be.
    #[inline]
    fn place(&self, bit: u64) -> usize {
        (self.present & (bit - 1)).count_ones() as usize
    }

    fn memory(&self) -> usize {
        let spilled = self.items.iter().filter(|item| item.spilled());
        memory::of_shared::<Self>()
            + memory::of_buffer::<Item>(self.items.capacity())
            + spilled.map(|item| memory::of_buffer::<u8>(item.capacity())).sum::<usize>()
    }
}

/// A clone shares the slices, and a write to it then copies one of them.
#[derive(Clone, Default)]
pub struct Array {
    slices: BTreeMap<u64, Rc<Slice>>,
    count: usize,
    bytes: usize,
    /// Where ARINSERT or ARRING last wrote.
    pub last_inserted: Option<u64>,
}

pub struct Element {
    pub index: u64,
    slice: Rc<Slice>,
    place: usize,
}

impl Element {
    pub fn value(&self) -> &[u8] {
        &self.slice.items[self.place]
    }
}

#[inline]
fn split(index: u64) -> (u64, u64) {
    (index / SLICE_LEN, 1 << (index % SLICE_LEN))
}

/// The bits of a slice that lie from `low` to `high`, which overlap it.
fn bits_within(number: u64, low: u64, high: u64) -> u64 {
    let start = number * SLICE_LEN;
    (!0 << low.saturating_sub(start)) & (!0 >> (start + (SLICE_LEN - 1)).saturating_sub(high))
}

impl Array {
    pub fn count(&self) -> usize {
        self.count
    }

    /// The highest index and one.
    pub fn end(&self) -> u64 {
        let end_of = |(number, slice): (&u64, &Rc<Slice>)| {
            number * SLICE_LEN + (SLICE_LEN - u64::from(slice.present.leading_zeros()))
        };
        self.slices.last_key_value().map_or(0, end_of)
    }

    pub fn slice_count(&self) -> usize {
        self.slices.len()
    }

    pub fn is_large(&self) -> bool {
        self.bytes + 16 * self.count > 8192
    }

    #[inline]
    pub fn get(&self, index: u64) -> Option<&[u8]> {
        let (number, bit) = split(index);
        let slice = self.slices.get(&number).filter(|slice| slice.present & bit != 0)?;
        Some(&slice.items[slice.place(bit)])
    }

    /// Returns whether the index was empty.
    pub fn set(&mut self, index: u64, value: &[u8]) -> bool {
        let (number, bit) = split(index);
        let slice = Rc::make_mut(self.slices.entry(number).or_default());
        let (place, is_new) = (slice.place(bit), slice.present & bit == 0);
        if is_new {
            slice.items.insert(place, Item::from_slice(value));
            slice.present |= bit;
            self.count += 1;
        } else if slice.items[place].len() == value.len() {
            crate::bytes::copy(value, &mut slice.items[place]);
            return false;
        } else {
            self.bytes -= std::mem::replace(&mut slice.items[place], Item::from_slice(value)).len();
        }
        self.bytes += value.len();
        is_new
    }

    /// Returns how many elements there were from `low` to `high`.
    pub fn remove(&mut self, low: u64, high: u64) -> usize {
        let (before, mut emptied) = (self.count, Vec::new());
        for (number, slice) in self.slices.range_mut(low / SLICE_LEN..=high / SLICE_LEN) {
            let removed = slice.present & bits_within(*number, low, high);
            if removed == 0 {
                continue;
            }
            let start = slice.place(1 << removed.trailing_zeros());
            let places = start..start + removed.count_ones() as usize;
            self.count -= places.len();
            self.bytes -= slice.items[places.clone()].iter().map(Item::len).sum::<usize>();
            if removed == slice.present {
                emptied.push(*number);
                continue;
            }
            let slice = Rc::make_mut(slice);
            slice.present &= !removed;
            slice.items.drain(places);
            if slice.items.len() < slice.items.capacity() / 4 {
                slice.items.shrink_to_fit();
            }
        }
        emptied.iter().for_each(|number| _ = self.slices.remove(number));
        work::count(before - self.count);
        before - self.count
    }

    /// Visits the elements from `first` to `last`, which may be the lower, until `visit` returns `false`.
    pub fn visit(&self, first: u64, last: u64, visit: &mut dyn FnMut(u64, &[u8]) -> bool) {
        let (low, high, is_reversed) = (first.min(last), first.max(last), first > last);
        let mut slices = self.slices.range(low / SLICE_LEN..=high / SLICE_LEN);
        while let Some((number, slice)) = if is_reversed { slices.next_back() } else { slices.next() } {
            let mut left = slice.present & bits_within(*number, low, high);
            work::count(left.count_ones() as usize);
            while left != 0 {
                let offset = if is_reversed { left.ilog2() } else { left.trailing_zeros() };
                left ^= 1 << offset;
                if !visit(number * SLICE_LEN + u64::from(offset), &slice.items[slice.place(1 << offset)]) {
                    return;
                }
            }
        }
    }

    /// The elements from `low` to `high`, a slice at a time.
    pub fn runs(&self, low: u64, high: u64) -> impl Iterator<Item = &[Item]> {
        self.slices.range(low / SLICE_LEN..=high / SLICE_LEN).map(move |(number, slice)| {
            let within = bits_within(*number, low, high);
            let len = (slice.present & within).count_ones() as usize;
            work::count(len);
            &slice.items[slice.place(1 << within.trailing_zeros())..][..len]
        })
    }

    /// The indexes at which it differs from a clone, either of which may have changed since.
    pub fn differences<'a>(&'a self, clone: &'a Self) -> impl Iterator<Item = u64> + 'a {
        let changed = self
            .slices
            .iter()
            .filter(|(number, slice)| clone.slices.get(number).is_none_or(|other| !Rc::ptr_eq(slice, other)));
        let gone = clone.slices.iter().filter(|(number, _)| !self.slices.contains_key(number));
        changed
            .chain(gone)
            .flat_map(|(number, _)| (0..SLICE_LEN).map(move |offset| number * SLICE_LEN + offset))
            .filter(|index| self.get(*index) != clone.get(*index))
    }

    /// It frees each slice in its turn, unless another array has that too.
    pub fn into_elements(self) -> impl Iterator<Item = Element> {
        self.slices.into_iter().flat_map(|(number, slice)| {
            let mut left = slice.present;
            (0..slice.items.len()).map(move |place| {
                let index = number * SLICE_LEN + u64::from(left.trailing_zeros());
                left &= left - 1;
                Element { index, slice: slice.clone(), place }
            })
        })
    }

    pub fn unshare(&mut self) {
        self.slices.values_mut().for_each(|slice| *slice = Rc::new(Slice::clone(slice)));
    }

    pub fn memory(&self, samples: usize) -> usize {
        // A node of the tree is about two thirds full.
        let in_tree = self.slices.len() * size_of::<(u64, usize)>() * 3 / 2;
        in_tree
            + memory::estimate(self.slices.len(), samples, &mut self.slices.values().map(|it| it.memory()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_a_map_from_indexes() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let start = [0, 1 << 40, u64::MAX - 300][seed as usize % 3];
            let (mut array, mut model) = (Array::default(), BTreeMap::new());
            let mut frozen = (array.clone(), model.clone());
            for step in 0..600 {
                let [first, last] = [(); 2].map(|()| start + random.u64(..300));
                let (low, high) = (first.min(last), first.max(last));
                if random.u8(..30) == 0 {
                    let before = model.len();
                    model.retain(|index, _| !(low..=high).contains(index));
                    assert_eq!(array.remove(low, high), before - model.len());
                } else {
                    let value = vec![random.u8(..); random.usize(..20)];
                    assert_eq!(array.set(first, &value), model.insert(first, value).is_none());
                }
                let mut expected: Vec<_> = model.range(low..=high).map(|(i, it)| (*i, it.clone())).collect();
                let in_runs = array.runs(low, high).flatten().map(|it| &it[..]);
                assert!(in_runs.eq(expected.iter().map(|it| &it.1[..])), "seed {seed}");
                if first > last {
                    expected.reverse();
                }
                let mut found = Vec::new();
                array.visit(first, last, &mut |index, value| {
                    found.push((index, value.to_vec()));
                    true
                });
                assert_eq!(found, expected, "seed {seed}");
                assert_eq!(array.get(last), model.get(&last).map(Vec::as_slice));
                assert_eq!(
                    (array.count(), array.end()),
                    (model.len(), model.keys().last().map_or(0, |it| it + 1))
                );
                assert_eq!(array.bytes, model.values().map(Vec::len).sum::<usize>());
                if step == 300 {
                    frozen = (array.clone(), model.clone());
                }
            }
            let mut found = BTreeMap::new();
            for element in frozen.0.into_elements() {
                found.insert(element.index, element.value().to_vec());
            }
            assert_eq!(found, frozen.1);
        }
    }
}
