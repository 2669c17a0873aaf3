//! Lookups that expect one type of collection.

use super::{Entry, Fate, Keyspace, Payload};
use crate::resp::Error;
use crate::types::value::{Kind, Value, ValueRef};

/// The key holds another type.
pub struct WrongType;

impl From<WrongType> for Error {
    fn from(_: WrongType) -> Self {
        Self::WRONG_TYPE
    }
}

fn downcast<T: Kind>(entry: &Entry) -> Result<&T, WrongType> {
    entry.object().and_then(T::of).ok_or(WrongType)
}

impl Keyspace {
    /// For reading; see [`Keyspace::read`].
    #[inline]
    pub fn get<T: Kind>(&mut self, key: &[u8]) -> Result<Option<&T>, WrongType> {
        self.read(key).map(downcast).transpose()
    }

    /// For looking before a write; see [`Keyspace::find`].
    pub fn check<T: Kind>(&mut self, key: &[u8]) -> Result<Option<&T>, WrongType> {
        self.find(key).map(downcast).transpose()
    }

    /// Reads several keys at once. The caller must fail at the first value that `suits` refuses, since the
    /// keys after that one are not looked up.
    pub fn read_all(&mut self, keys: &[&[u8]], suits: fn(ValueRef) -> bool) -> Vec<Option<ValueRef<'_>>> {
        for key in keys {
            if self.read(key).is_some_and(|entry| !suits(entry.value())) {
                break;
            }
        }
        let table = &self.database().table;
        keys.iter().map(|key| table.get(key).map(Entry::value)).collect()
    }

    /// The keys whose values name this key, and that its own value names. It leaves no trace, and finds what is hidden.
    pub fn linked_to(&self, key: &[u8]) -> Vec<Vec<u8>> {
        let named_by = |key: &[u8]| match self.database().table.get(key).and_then(Entry::object) {
            Some(Value::Extension(value)) => value.linked_keys(),
            _ => Vec::new(),
        };
        named_by(key).into_iter().filter(|other| named_by(other).contains(&key)).map(Vec::from).collect()
    }

    #[inline(never)]
    fn object_mut(
        &mut self,
        key: &[u8],
        create: Option<fn() -> Value>,
    ) -> Result<Option<&mut Value>, WrongType> {
        let lookup = self.look_up(key);
        let position = match (lookup.position, create) {
            (Some(position), _) => position,
            (None, Some(create)) => self.create(lookup.hash, key, Payload::Object(create()), None),
            (None, None) => return Ok(None),
        };
        self.change_at(position, Fate::Edit).object_mut().ok_or(WrongType).map(Some)
    }

    /// For changing. A caller that empties the collection must delete its key, and one that replaces it must use
    /// [`Keyspace::set`], as a snapshot may be reading it. Hashes have [`Keyspace::edit_hash`] instead.
    #[inline]
    pub fn get_mut<T: Kind>(&mut self, key: &[u8]) -> Result<Option<&mut T>, WrongType> {
        self.object_mut(key, None)?.map(|value| T::of_mut(value).ok_or(WrongType)).transpose()
    }

    /// The caller must not leave a new collection empty, so it checks its arguments first.
    #[inline]
    pub fn get_or_create<T: Kind + Default>(&mut self, key: &[u8]) -> Result<&mut T, WrongType> {
        self.object_mut(key, Some(|| T::default().into()))?.and_then(T::of_mut).ok_or(WrongType)
    }
}
