//! Fields with values: a listpack in insertion order while small, then a table.

use either::Either::{Left, Right};

use super::blob::Blob;
use super::expiring_hash::ExpiringHash;
use super::limits::{Limits, exceeds};
use super::listpack::Listpack;
use super::table::Table;
use super::value::Pieces;
use crate::memory;
use crate::text::element::Element;

#[derive(Clone)]
pub enum Hash {
    /// Field, value, field, value…
    Packed(Listpack),
    /// A blob's key is the field and its tail the value.
    Table(Box<Table<Blob>>),
    Expiring(Box<ExpiringHash>),
}

/// Returns whether the field is new.
#[inline]
pub(super) fn store_in(table: &mut Table<Blob>, field: &[u8], value: &[u8]) -> bool {
    let Some(blob) = table.get_mut(field) else {
        table.insert(Blob::new(field, value));
        return true;
    };
    blob.set_tail(value);
    false
}

impl Default for Hash {
    fn default() -> Self {
        Self::Packed(Listpack::default())
    }
}

impl Hash {
    pub fn len(&self) -> usize {
        match self {
            Self::Packed(pack) => pack.len() / 2,
            Self::Table(table) => table.len(),
            Self::Expiring(hash) => hash.stored_len() - hash.hidden_len(),
        }
    }

    /// A hash that has only hidden fields left is not empty until they expire in their turn.
    pub fn is_empty(&self) -> bool {
        self.expiring().map_or_else(|| self.len(), ExpiringHash::stored_len) == 0
    }

    pub fn encoding(&self) -> &'static str {
        match self {
            Self::Packed(_) => "listpack",
            Self::Expiring(hash) if hash.listpack().is_some() => "listpackex",
            _ => "hashtable",
        }
    }

    #[inline]
    pub fn expiring(&self) -> Option<&ExpiringHash> {
        if let Self::Expiring(hash) = self { Some(hash) } else { None }
    }

    pub fn make_expiring(&mut self) -> &mut ExpiringHash {
        let converted = match self {
            Self::Expiring(hash) => return hash,
            Self::Packed(pack) => ExpiringHash::of_pairs(pack),
            Self::Table(table) => ExpiringHash::of_table(std::mem::take(table)),
        };
        *self = Self::Expiring(Box::new(converted));
        self.make_expiring()
    }

    #[inline]
    pub fn next_deadline(&self) -> Option<i64> {
        self.expiring()?.next_deadline()
    }

    /// `None` if there is no such field.
    pub fn deadline(&self, field: &[u8]) -> Option<Option<i64>> {
        match self {
            Self::Expiring(hash) => hash.get(field).map(|field| field.deadline),
            _ => self.get(field).map(|_| None),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Element<'_>, Element<'_>)> {
        match self {
            Self::Packed(pack) => Left(pack.iter().pairs()),
            Self::Table(table) => Right(Left(
                table.iter().map(|blob| (Element::Bytes(blob.key()), Element::Bytes(blob.tail()))),
            )),
            Self::Expiring(hash) => Right(Right(hash.visible().map(|field| (field.name, field.value)))),
        }
    }

    pub fn get(&self, field: &[u8]) -> Option<Element<'_>> {
        match self {
            Self::Packed(pack) => pack.iter_from(pack.find(field, 2)?.next).next(),
            Self::Table(table) => table.get(field).map(|blob| Element::Bytes(blob.tail())),
            Self::Expiring(hash) => hash.get(field).map(|field| field.value),
        }
    }

    /// Converts ahead of a write of more fields than a listpack may hold, even if some repeat.
    pub fn expect(&mut self, fields: usize, limits: &Limits) {
        if exceeds(fields, limits.hash_max_listpack_entries) {
            self.unpack();
        }
    }

    /// As [`Hash::expect`] for these fields and values, and also if one of them is too long.
    pub fn expect_words(&mut self, words: &[&[u8]], limits: &Limits) {
        if words.iter().any(|word| exceeds(word.len(), limits.hash_max_listpack_value)) {
            self.unpack();
        }
        self.expect(words.len() / 2, limits);
    }

    /// Takes away any deadline that the field had. Returns whether the field is new.
    #[inline]
    pub fn insert(&mut self, field: &[u8], value: &[u8], limits: &Limits) -> bool {
        let is_new = self.update(field, value, limits);
        if let Self::Expiring(hash) = self {
            hash.set_deadline(field, None);
        }
        is_new
    }

    /// As [`Hash::insert`], but the field keeps its deadline.
    pub fn update(&mut self, field: &[u8], value: &[u8], limits: &Limits) -> bool {
        if let Self::Expiring(hash) = self {
            return hash.update(field, value, limits);
        }
        if let Self::Packed(pack) = self
            && limits.packs_field(pack, field, value)
        {
            let found = pack.find(field, 2);
            match &found {
                Some(found) => pack.splice(found.next, 1, &[Element::Bytes(value)]),
                None => pack.splice(pack.end(), 0, &[Element::Bytes(field), Element::Bytes(value)]),
            }
            self.expect(self.len(), limits);
            return found.is_none();
        }
        store_in(self.unpack(), field, value)
    }

    /// Returns whether the field was there.
    pub fn remove(&mut self, field: &[u8]) -> bool {
        match self {
            Self::Packed(pack) => {
                pack.find(field, 2).map(|found| pack.splice(found.position, 2, &[])).is_some()
            }
            Self::Table(table) => table.remove(field).is_some(),
            Self::Expiring(hash) => hash.remove(field),
        }
    }

    pub fn unpack(&mut self) -> &mut Table<Blob> {
        if let Self::Packed(pack) = self {
            let mut table = Box::<Table<Blob>>::default();
            for (field, value) in pack.iter().pairs() {
                table.insert(Blob::new(&field.text(), &value.text()));
            }
            *self = Self::Table(table);
        }
        match self {
            Self::Packed(_) => unreachable!(),
            Self::Table(table) => table,
            Self::Expiring(hash) => hash.unpack(),
        }
    }

    /// The fields, unless they are in a listpack.
    pub fn table(&self) -> Option<&Table<Blob>> {
        match self {
            Self::Packed(_) => None,
            Self::Table(table) => Some(table),
            Self::Expiring(hash) => hash.table(),
        }
    }

    pub(super) fn unshare(&mut self) {
        if self.table().is_some() {
            self.unpack().for_each_mut(Blob::unshare);
        }
        if let Self::Expiring(hash) = self {
            hash.unshare_deadlines();
        }
    }

    pub(super) fn memory(&self, samples: usize) -> usize {
        match self {
            Self::Packed(pack) => pack.memory(),
            Self::Table(table) => memory::of_buffer::<Table<Blob>>(1) + table.memory(samples, &Blob::memory),
            Self::Expiring(hash) => memory::of_buffer::<ExpiringHash>(1) + hash.memory(samples),
        }
    }

    pub(super) fn into_pieces(self) -> Option<Pieces> {
        match self {
            Self::Packed(_) => None,
            Self::Table(table) => Some(Pieces::of(table.into_entries())),
            Self::Expiring(hash) => hash.into_pieces(),
        }
    }
}
