//! What a key holds.

use super::element::Element;

#[derive(Clone)]
pub enum Value {
    String(Vec<u8>),
}

/// A stored value. Integers and short strings lie beside their key and have no [`Value`].
#[derive(Clone, Copy)]
pub enum ValueRef<'a> {
    Inline(Element<'a>),
    Object(&'a Value),
}

/// A variant of [`Value`], so that commands can ask the keyspace for one type.
pub trait Kind: Default + Into<Value> {
    fn of(value: &Value) -> Option<&Self>;
    fn of_mut(value: &mut Value) -> Option<&mut Self>;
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

kinds!(String(Vec<u8>));

impl Value {
    /// Whether this is a collection that has lost its last element, and so must lose its key.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::String(_) => false,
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
        }
    }

    pub fn encoding(self) -> &'static str {
        match self {
            Self::Inline(Element::Integer(_)) => "int",
            Self::Inline(Element::Bytes(_)) => "embstr",
            Self::Object(Value::String(_)) => "raw",
        }
    }
}
