//! Distinct members: sorted integers or a listpack in insertion order while small, then a table.

use either::Either::{Left, Right};

use super::blob::Blob;
use super::intset::Intset;
use super::limits::{Limits, exceeds};
use super::listpack::Listpack;
use super::table::Table;
use super::value::Pieces;
use crate::memory;
use crate::text::element::{Element, Text};

/// Keeps an intset's size in bytes far below what 32 bits can count, whatever the limit says.
const MAX_INTSET_ENTRIES: i64 = 1 << 27;

#[derive(Clone)]
pub enum Set {
    Integers(Intset),
    Packed(Listpack),
    /// A blob's key is the member.
    Table(Box<Table<Blob>>),
}

impl Default for Set {
    fn default() -> Self {
        Self::Integers(Intset::default())
    }
}

fn fits_intset(len: usize, limits: &Limits) -> bool {
    !exceeds(len, limits.set_max_intset_entries.min(MAX_INTSET_ENTRIES))
}

impl Set {
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(integers) => integers.len(),
            Self::Packed(pack) => pack.len(),
            Self::Table(table) => table.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn encoding(&self) -> &'static str {
        match self {
            Self::Integers(_) => "intset",
            Self::Packed(_) => "listpack",
            Self::Table(_) => "hashtable",
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Element<'_>> {
        match self {
            Self::Integers(integers) => Left(integers.iter().map(Element::Integer)),
            Self::Packed(pack) => Right(Left(pack.iter())),
            Self::Table(table) => Right(Right(table.iter().map(|blob| Element::Bytes(blob.key())))),
        }
    }

    pub fn contains(&self, member: Element) -> bool {
        match self {
            Self::Integers(integers) => member.integer().is_some_and(|value| integers.contains(value)),
            Self::Packed(pack) => pack.find(&member.text(), 1).is_some(),
            Self::Table(table) => table.get(&member.text()).is_some(),
        }
    }

    pub fn random(&self, random: &mut fastrand::Rng) -> Option<Element<'_>> {
        match self {
            Self::Table(table) => table.random(random).map(|blob| Element::Bytes(blob.key())),
            _ if self.is_empty() => None,
            Self::Integers(integers) => Some(Element::Integer(integers.get(random.usize(..integers.len())))),
            Self::Packed(pack) => pack.iter_from(pack.position_of(random.usize(..pack.len()))).next(),
        }
    }

    /// An empty set that suits `count` members, of which the first is `first`.
    pub fn suiting(first: Element, count: usize, limits: &Limits) -> Self {
        let integers = first.integer().is_some() && fits_intset(count, limits);
        let mut set = if integers { Self::default() } else { Self::Packed(Listpack::default()) };
        set.expect(count, limits);
        set
    }

    /// An empty set in the compact encoding that suits a part of this one.
    pub fn empty_alike(&self) -> Self {
        if let Self::Integers(_) = self { Self::default() } else { Self::Packed(Listpack::default()) }
    }

    /// Converts ahead of a write of more members than the encoding may hold, even if some repeat.
    pub fn expect(&mut self, count: usize, limits: &Limits) {
        let fits = match self {
            Self::Integers(_) => fits_intset(count, limits),
            _ => !exceeds(count, limits.set_max_listpack_entries),
        };
        if !fits {
            self.unpack();
        }
    }

    /// Returns whether the member is new.
    pub fn insert(&mut self, member: Element, limits: &Limits) -> bool {
        if let Self::Integers(integers) = self
            && let Some(value) = member.integer()
        {
            let added = integers.insert(value);
            if added && !fits_intset(integers.len(), limits) {
                self.unpack();
            }
            return added;
        }
        if self.contains(member) {
            return false;
        }
        let text = member.text();
        let fits = |len: usize, longest: usize| {
            !exceeds(len + 1, limits.set_max_listpack_entries)
                && !exceeds(longest, limits.set_max_listpack_value)
        };
        if let Self::Integers(integers) = self {
            let ends = [integers.iter().next(), integers.iter().next_back()];
            let longest =
                ends.into_iter().flatten().map(|end| Text::from(end).len()).fold(text.len(), usize::max);
            if fits(integers.len(), longest) {
                *self = Self::Packed(self.iter().collect());
            }
        }
        match self {
            Self::Packed(pack) if fits(pack.len(), text.len()) && pack.has_room_for(text.len()) => {
                pack.push(member)
            }
            _ => _ = self.unpack().insert(Blob::new(&text, &[])),
        }
        true
    }

    /// Returns whether the member was there.
    pub fn remove(&mut self, member: Element) -> bool {
        match self {
            Self::Integers(integers) => member.integer().is_some_and(|value| integers.remove(value)),
            Self::Packed(pack) => {
                pack.find(&member.text(), 1).map(|found| pack.splice(found.position, 1, &[])).is_some()
            }
            Self::Table(table) => table.remove(&member.text()).is_some(),
        }
    }

    /// Becomes an intset if every member is an integer and they are few enough.
    pub fn prefer_integers(&mut self, limits: &Limits) {
        if matches!(self, Self::Integers(_)) || !fits_intset(self.len(), limits) {
            return;
        }
        let mut integers = Intset::default();
        if self.iter().all(|member| member.integer().is_some_and(|value| integers.insert(value))) {
            *self = Self::Integers(integers);
        }
    }

    pub fn unpack(&mut self) -> &mut Table<Blob> {
        if !matches!(self, Self::Table(_)) {
            let mut table = Box::<Table<Blob>>::default();
            for member in self.iter() {
                table.insert(Blob::new(&member.text(), &[]));
            }
            *self = Self::Table(table);
        }
        let Self::Table(table) = self else { unreachable!() };
        table
    }

    pub(super) fn unshare(&mut self) {
        if let Self::Table(table) = self {
            table.for_each_mut(Blob::unshare);
        }
    }

    pub(super) fn memory(&self, samples: usize) -> usize {
        match self {
            Self::Integers(integers) => memory::footprint(integers.as_bytes().len()),
            Self::Packed(pack) => pack.memory(),
            Self::Table(table) => memory::of_buffer::<Table<Blob>>(1) + table.memory(samples, &Blob::memory),
        }
    }

    pub(super) fn into_pieces(self) -> Option<Pieces> {
        let Self::Table(table) = self else { return None };
        Some(Pieces::of(table.into_entries()))
    }
}
