//! What a key holds.

use super::blob::Blob;
use super::extension::Extension;
use super::hash::Hash;
use super::list::List;
use super::set::Set;
use super::sorted_set::SortedSet;
use crate::memory;
use crate::text::element::Element;

/// Each step frees a small part of something.
// A `dyn Iterator` would bring three more methods of each chain of adaptors into the wasm.
pub struct Pieces(Box<dyn FnMut() -> bool>);

impl Pieces {
    pub fn of(mut pieces: impl Iterator + 'static) -> Self {
        Self(Box::new(move || pieces.next().is_some()))
    }
}

impl Iterator for Pieces {
    type Item = ();

    fn next(&mut self) -> Option<()> {
        (self.0)().then_some(())
    }
}

/// A clone shares what it can with the original, until either changes. See [`Value::duplicate`].
#[derive(Clone)]
pub enum Value {
    String(Vec<u8>),
    List(List),
    Hash(Hash),
    Set(Set),
    SortedSet(SortedSet),
    Extension(Box<dyn Extension>),
}

/// A stored value. Integers and short strings lie beside their key and have no [`Value`].
#[derive(Clone, Copy)]
pub enum ValueRef<'a> {
    Inline(Element<'a>),
    Object(&'a Value),
}

/// A type of [`Value`], so that commands can ask the keyspace for one type.
pub trait Kind: Into<Value> {
    fn of(value: &Value) -> Option<&Self>;
    fn of_mut(value: &mut Value) -> Option<&mut Self>;
}

/// For a caller that takes any type.
impl Kind for Value {
    fn of(value: &Value) -> Option<&Self> {
        Some(value)
    }

    fn of_mut(value: &mut Value) -> Option<&mut Self> {
        Some(value)
    }
}

macro_rules! kinds {
    ($($variant:ident($kind:ty)),*) => {$(
        impl From<$kind> for Value {
            fn from(inner: $kind) -> Self {
                Self::$variant(inner)
            }
        }

        impl Kind for $kind {
            fn of(value: &Value) -> Option<&Self> {
                if let Value::$variant(inner) = value { Some(inner) } else { None }
            }

            fn of_mut(value: &mut Value) -> Option<&mut Self> {
                if let Value::$variant(inner) = value { Some(inner) } else { None }
            }
        }
    )*};
}

kinds!(String(Vec<u8>), List(List), Hash(Hash), Set(Set), SortedSet(SortedSet));

impl Value {
    /// Whether this is a collection that has lost its last element, and so must lose its key.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::String(_) | Self::Extension(_) => false,
            Self::List(list) => list.is_empty(),
            Self::Hash(hash) => hash.is_empty(),
            Self::Set(set) => set.is_empty(),
            Self::SortedSet(set) => set.is_empty(),
        }
    }

    /// A copy that shares nothing, so that it takes the memory that it will take once it is saved and loaded.
    pub fn duplicate(&self) -> Self {
        if let Self::SortedSet(set) = self {
            return set.duplicate().into();
        }
        let mut copy = self.clone();
        match &mut copy {
            Self::String(_) | Self::SortedSet(_) => {}
            Self::List(list) => list.unshare(),
            Self::Hash(hash) => hash.unshare(),
            Self::Set(set) => set.unshare(),
            Self::Extension(value) => value.unshare(),
        }
        copy
    }

    /// Where its memory lies. Of several blocks, it is the lowest in a small table, and otherwise the first.
    pub fn address(&self) -> usize {
        use std::ptr::from_ref;
        match self {
            Self::String(bytes) => bytes.as_ptr().addr(),
            Self::Set(Set::Integers(integers)) => integers.as_bytes().as_ptr().addr(),
            Self::List(List::Packed(pack))
            | Self::Hash(Hash::Packed(pack))
            | Self::Set(Set::Packed(pack))
            | Self::SortedSet(SortedSet::Packed(pack)) => pack.as_bytes().as_ptr().addr(),
            Self::Hash(Hash::Table(table)) | Self::Set(Set::Table(table)) => {
                table.lowest_address(Blob::address)
            }
            Self::Hash(Hash::Expiring(hash)) => from_ref(&**hash).addr(),
            Self::List(List::Chunked(chunks)) => from_ref(&**chunks).addr(),
            Self::SortedSet(SortedSet::Indexed(indexed)) => from_ref(&**indexed).addr(),
            Self::Extension(value) => from_ref(&**value).addr(),
        }
    }

    /// Leaves an empty value of the same type in its place.
    pub fn take(&mut self) -> Self {
        let empty = match self {
            Self::String(_) => Vec::new().into(),
            Self::List(_) => List::default().into(),
            Self::Hash(_) => Hash::default().into(),
            Self::Set(_) => Set::default().into(),
            Self::SortedSet(_) => SortedSet::default().into(),
            Self::Extension(value) => Self::Extension(value.empty()),
        };
        std::mem::replace(self, empty)
    }

    /// Whether going through all of it may take more than some microseconds.
    pub fn is_large(&self) -> bool {
        let size = match self {
            Self::String(bytes) => bytes.len(),
            Self::Set(Set::Integers(integers)) => integers.as_bytes().len(),
            Self::List(List::Packed(pack))
            | Self::Hash(Hash::Packed(pack))
            | Self::Set(Set::Packed(pack))
            | Self::SortedSet(SortedSet::Packed(pack)) => pack.size(),
            Self::Extension(value) => return value.is_large(),
            _ => usize::MAX,
        };
        size > 8192
    }

    /// The bytes that it has allocated. A large collection is judged by `samples` of its elements.
    pub fn memory(&self, samples: usize) -> usize {
        match self {
            Self::String(bytes) => memory::of_buffer::<u8>(bytes.capacity()),
            Self::List(list) => list.memory(samples),
            Self::Hash(hash) => hash.memory(samples),
            Self::Set(set) => set.memory(samples),
            Self::SortedSet(set) => set.memory(samples),
            Self::Extension(value) => memory::of_buffer::<u8>(size_of_val(&**value)) + value.memory(samples),
        }
    }

    /// `None` for a value in a compact encoding, which this frees at once.
    pub fn into_pieces(self) -> Option<Pieces> {
        match self {
            Self::String(_) => None,
            Self::List(list) => list.into_pieces(),
            Self::Hash(hash) => hash.into_pieces(),
            Self::Set(set) => set.into_pieces(),
            Self::SortedSet(set) => set.into_pieces(),
            Self::Extension(value) => value.into_pieces(),
        }
    }
}

impl<'a> ValueRef<'a> {
    #[inline]
    pub fn string(self) -> Option<Element<'a>> {
        match self {
            Self::Inline(element) => Some(element),
            Self::Object(value) => Vec::of(value).map(|bytes| Element::Bytes(bytes)),
        }
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Self::Inline(_) | Self::Object(Value::String(_)) => "string",
            Self::Object(Value::List(_)) => "list",
            Self::Object(Value::Hash(_)) => "hash",
            Self::Object(Value::Set(_)) => "set",
            Self::Object(Value::SortedSet(_)) => "zset",
            Self::Object(Value::Extension(value)) => value.type_name(),
        }
    }

    /// Whether a string is `embstr` depends on its key, so the key's entry tells that.
    pub fn encoding(self) -> &'static str {
        match self {
            Self::Inline(Element::Integer(_)) => "int",
            Self::Inline(_) | Self::Object(Value::String(_)) => "raw",
            Self::Object(Value::List(list)) => list.encoding(),
            Self::Object(Value::Hash(hash)) => hash.encoding(),
            Self::Object(Value::Set(set)) => set.encoding(),
            Self::Object(Value::SortedSet(set)) => set.encoding(),
            Self::Object(Value::Extension(value)) => value.encoding(),
        }
    }
}
