//! Reading a field's values from a hash or a JSON document.

use super::vector;
use crate::datatypes::json::document::Document;
use crate::datatypes::json::limits::Budget;
use crate::datatypes::json::path::Path;
use crate::datatypes::json::value::{Shape, View};
use crate::keyspace::Database;
use crate::resp::{Error, Outcome};
use crate::text::float::parse_double;
use crate::types::hash::Hash;
use crate::types::value::Kind;

/// The value of a key that an index may hold.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Hash(&'a Hash),
    Json(View<'a>),
}

/// One value of a field.
#[derive(Clone, Copy)]
pub enum Item<'a, 'json> {
    /// A hash's, which may stand for anything.
    Bytes(&'a [u8]),
    Json(View<'json>),
}

/// A hash's field, or a path in a JSON document.
pub struct Locator {
    pub text: Vec<u8>,
    path: Option<Path>,
}

pub const WRONG_TYPE: Error = Error::new("SEARCH_VALUE_BAD Invalid JSON type for this field");
const WRONG_VECTOR: Error = Error::new("SEARCH_VALUE_BAD The vector does not have the field's size and type");

impl<'a> Source<'a> {
    /// It looks at no deadline, and is no use of the key.
    #[inline]
    pub fn of(database: &'a Database, key: &[u8], is_json: bool) -> Option<Self> {
        let value = database.table().get(key)?.object()?;
        if is_json { Some(Self::Json(Document::of(value)?.root())) } else { Hash::of(value).map(Self::Hash) }
    }
}

impl<'a, 'json: 'a> Item<'a, 'json> {
    pub fn text(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Json(view) => view.string(),
        }
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Self::Bytes(bytes) => parse_double(bytes),
            Self::Json(view) => view.number().map(|number| number.to_f64()),
        }
    }
}

/// If it is an array of as many numbers as the field has dimensions.
pub fn numbers_of(view: View, options: &vector::Options) -> Option<Vec<f64>> {
    let mut numbers = vec![0.0; options.dimensions()];
    view.read_numbers(&mut numbers).then_some(numbers)
}

impl Locator {
    pub fn new(text: &[u8], is_json: bool) -> Outcome<Self> {
        let invalid = |_| Error::quoting("SEARCH_PARSE_ARGS Invalid JSONPath '", text, "'");
        Ok(Self { text: text.into(), path: is_json.then(|| Path::parse(text).map_err(invalid)).transpose()? })
    }

    /// Gives each match as it is.
    pub fn visit<'a>(&self, source: Source<'a>, visit: &mut dyn FnMut(Item<'_, 'a>) -> Outcome) -> Outcome {
        match (source, &self.path) {
            (Source::Hash(hash), _) => {
                hash.get(&self.text).map_or(Ok(()), |it| visit(Item::Bytes(&it.text())))
            }
            (Source::Json(root), Some(path)) => {
                path.visit(root, &mut Budget::new(root.size()), &mut |value, _| visit(Item::Json(value)))
            }
            (Source::Json(_), None) => Ok(()),
        }
    }

    /// Gives an array's elements in its place, and leaves out nulls.
    pub fn visit_scalars(&self, source: Source, visit: &mut dyn FnMut(Item) -> Outcome) -> Outcome {
        let mut unless_null = |item: Item| match item {
            Item::Json(view) if matches!(view.shape(), Shape::Null) => Ok(()),
            _ => visit(item),
        };
        self.visit(source, &mut |item| match item {
            Item::Json(view) if view.is_array() => {
                view.children().try_for_each(|child| unless_null(Item::Json(child.value)))
            }
            _ => unless_null(item),
        })
    }

    pub fn first_text(&self, source: Source) -> Option<Vec<u8>> {
        let mut first = None;
        _ = self.visit_scalars(source, &mut |item| {
            first = first.take().or_else(|| item.text().map(Vec::from));
            Ok(())
        });
        first
    }

    pub fn first_number(&self, source: Source) -> Option<f64> {
        let mut first = None;
        _ = self.visit_scalars(source, &mut |item| {
            first = first.or_else(|| item.number());
            Ok(())
        });
        first
    }

    /// Appends each of its vectors, in the field's type.
    pub fn read_vectors(&self, source: Source, options: &vector::Options, out: &mut Vec<u8>) -> Outcome {
        let is_single = options.element() == vector::Element::Float32;
        self.visit(source, &mut |item| {
            let start = out.len();
            match item {
                Item::Bytes(bytes) => out.extend_from_slice(bytes),
                Item::Json(view) if matches!(view.shape(), Shape::Null) => return Ok(()),
                Item::Json(view) if is_single && view.copy_singles(options.dimensions(), out) => {}
                Item::Json(view) => {
                    options.element().push(&numbers_of(view, options).ok_or(WRONG_VECTOR)?, out)
                }
            }
            if options.accepts(&out[start..]) { Ok(()) } else { Err(WRONG_VECTOR) }
        })
    }
}
