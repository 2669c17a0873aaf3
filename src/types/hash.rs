//! Fields with values: a listpack in insertion order while small, then a table.

use either::Either::{Left, Right};

use super::blob::Blob;
use super::element::Element;
use super::limits::{Limits, exceeds};
use super::listpack::Listpack;
use super::table::Table;

#[derive(Clone)]
pub enum Hash {
    /// Field, value, field, value…
    Packed(Listpack),
    /// A blob's key is the field and its tail the value.
    Table(Box<Table<Blob>>),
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
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn encoding(&self) -> &'static str {
        match self {
            Self::Packed(_) => "listpack",
            Self::Table(_) => "hashtable",
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Element<'_>, Element<'_>)> {
        match self {
            Self::Packed(pack) => Left(pack.iter().pairs()),
            Self::Table(table) => {
                Right(table.iter().map(|blob| (Element::Bytes(blob.key()), Element::Bytes(blob.tail()))))
            }
        }
    }

    pub fn get(&self, field: &[u8]) -> Option<Element<'_>> {
        match self {
            Self::Packed(pack) => pack.iter_from(pack.find(field, 2)?.next).next(),
            Self::Table(table) => table.get(field).map(|blob| Element::Bytes(blob.tail())),
        }
    }

    /// Converts ahead of a write of more fields than a listpack may hold, even if some repeat.
    pub fn expect(&mut self, fields: usize, limits: &Limits) {
        if exceeds(fields, limits.hash_max_listpack_entries) {
            self.unpack();
        }
    }

    /// Returns whether the field is new.
    pub fn insert(&mut self, field: &[u8], value: &[u8], limits: &Limits) -> bool {
        if let Self::Packed(pack) = self
            && !exceeds(field.len().max(value.len()), limits.hash_max_listpack_value)
            && pack.has_room_for(field.len() + value.len())
        {
            let found = pack.find(field, 2);
            match &found {
                Some(found) => pack.splice(found.next, 1, &[Element::Bytes(value)]),
                None => pack.splice(pack.end(), 0, &[Element::Bytes(field), Element::Bytes(value)]),
            }
            self.expect(self.len(), limits);
            return found.is_none();
        }
        let table = self.unpack();
        let Some(blob) = table.get_mut(field) else {
            table.insert(Blob::new(field, value));
            return true;
        };
        blob.set_tail(value);
        false
    }

    /// Returns whether the field was there.
    pub fn remove(&mut self, field: &[u8]) -> bool {
        match self {
            Self::Packed(pack) => {
                pack.find(field, 2).map(|found| pack.splice(found.position, 2, &[])).is_some()
            }
            Self::Table(table) => table.remove(field).is_some(),
        }
    }

    fn unpack(&mut self) -> &mut Table<Blob> {
        if let Self::Packed(pack) = self {
            let mut table = Box::<Table<Blob>>::default();
            for (field, value) in pack.iter().pairs() {
                table.insert(Blob::new(&field.text(), &value.text()));
            }
            *self = Self::Table(table);
        }
        let Self::Table(table) = self else { unreachable!() };
        table
    }
}
