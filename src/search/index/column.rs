//! What an index holds of one field. The words of TEXT fields are not here, as all of those share their terms.

use std::cell::Cell;

use super::numbers::Numbers;
use super::strings::Strings;
use super::tags::Tags;
use crate::datatypes::geo::Point;
use crate::datatypes::json::value::Shape;
use crate::parts::register_in;
use crate::resp::{Error, Outcome};
use crate::search::bits::{Bits, GONE};
use crate::search::definition::{Field, FieldOptions, Kind};
use crate::search::source::{Item, WRONG_TYPE};
use crate::search::vector::{Options, Vectors};
use crate::search::words::fold;
use crate::text::float::{format_double, parse_double};

type NewVectors = fn(&Options) -> Box<dyn Vectors>;

thread_local! {
    static NEW_VECTORS: Cell<Option<NewVectors>> = const { Cell::new(None) };
}

pub fn register_vectors() {
    register_in(&NEW_VECTORS, crate::search::vector::new);
}

pub struct Column {
    /// The documents that have a value, with those that have gone.
    pub present: Bits,
    pub sorted: Strings,
    pub contents: Contents,
    pub failures: Failures,
}

pub enum Contents {
    Text,
    Tags(Box<Tags>),
    Numbers(Numbers),
    /// In the order of the documents.
    Points(Vec<(u32, Point)>),
    Vectors(Box<dyn Vectors>),
}

/// The values that could not be indexed.
#[derive(Default)]
pub struct Failures {
    pub count: usize,
    /// Its cause, and its key.
    pub last: Option<(Error, Vec<u8>)>,
}

impl Failures {
    pub fn add(&mut self, error: &Error, key: &[u8]) {
        self.count += 1;
        self.last = Some((Error::join(&[&error.0]), key.into()));
    }
}

/// Longitude and latitude, with a comma or a space between them.
pub fn parse_point(text: &[u8]) -> Option<Point> {
    let (longitude, latitude) = text.split_at(text.iter().position(|byte| matches!(byte, b',' | b' '))?);
    let point =
        Point { longitude: parse_double(longitude)?, latitude: parse_double(latitude[1..].trim_ascii())? };
    point.is_on_map().then_some(point)
}

/// The error for a value, of which it shows only the start.
fn invalid(lead: &str, item: Item) -> Error {
    item.text().map_or(WRONG_TYPE, |text| Error::quoting(lead, &text[..text.len().min(64)], "'"))
}

impl Column {
    /// The parts that the field needs must be there.
    pub fn new(field: &Field) -> Self {
        let contents = match &field.kind {
            Kind::Text { .. } => Contents::Text,
            Kind::Tag { .. } => Contents::Tags(Box::default()),
            Kind::Numeric => Contents::Numbers(Numbers::default()),
            Kind::Geo => Contents::Points(Vec::new()),
            Kind::Vector(options) => {
                Contents::Vectors(NEW_VECTORS.get().expect("the part has arrived")(options))
            }
        };
        Self { present: Bits::default(), sorted: Strings::default(), contents, failures: Failures::default() }
    }

    /// Adds one value of any field but a vector's.
    pub fn add(&mut self, field: &Field, doc: u32, item: Item, is_collection: bool) -> Outcome {
        let number;
        let mut text = item.text();
        match &mut self.contents {
            Contents::Text | Contents::Vectors(_) => _ = text.ok_or(WRONG_TYPE)?,
            Contents::Tags(tags) => {
                if let Item::Json(view) = item {
                    match view.shape() {
                        Shape::Boolean(value) => text = Some(if value { b"true" } else { b"false" }),
                        Shape::Number(value) if is_collection => {
                            number = format_double(value.to_f64());
                            text = Some(&number);
                        }
                        _ => {}
                    }
                }
                add_tags(tags, field, doc, text.ok_or(WRONG_TYPE)?);
            }
            Contents::Numbers(numbers) => {
                let error = || invalid("SEARCH_NUMERIC_VALUE_INVALID Invalid numeric value: '", item);
                numbers.add(doc, item.number().ok_or_else(error)?);
                text = None;
            }
            Contents::Points(points) => {
                let error = || invalid("SEARCH_GEO_COORDINATES_INVALID Invalid geo coordinates: '", item);
                points.push((doc, text.and_then(parse_point).ok_or_else(error)?));
            }
        }
        match text.filter(|_| field.has(FieldOptions::SORTABLE)) {
            Some(text) if field.has(FieldOptions::UNFOLDED) => self.sorted.add(doc, text),
            Some(text) => self.sorted.add(doc, &fold(text)),
            None => {}
        }
        self.present.insert(doc);
        Ok(())
    }

    /// Step 0 renumbers all but the tags, and each later step one tag. Returns its work, or `None` past the last.
    pub fn renumber(&mut self, step: usize, numbers: &[u32]) -> Option<usize> {
        match &mut self.contents {
            Contents::Tags(tags) if step > 0 => return tags.renumber(step - 1, numbers),
            _ if step > 0 => return None,
            Contents::Text | Contents::Tags(_) => {}
            Contents::Numbers(values) => values.renumber(numbers),
            Contents::Points(points) => points.retain_mut(|(doc, _)| {
                *doc = numbers[*doc as usize];
                *doc != GONE
            }),
            Contents::Vectors(vectors) => vectors.renumber(numbers),
        }
        self.present.renumber(numbers);
        self.sorted.renumber(numbers);
        Some(numbers.len())
    }

    pub fn memory(&self) -> usize {
        match &self.contents {
            Contents::Text => 0,
            Contents::Tags(tags) => tags.memory(),
            Contents::Numbers(numbers) => numbers.memory(),
            Contents::Points(points) => size_of::<(u32, Point)>() * points.capacity(),
            Contents::Vectors(vectors) => vectors.memory(),
        }
    }
}

fn add_tags(tags: &mut Tags, field: &Field, doc: u32, text: &[u8]) {
    let Kind::Tag { separator } = field.kind else { return };
    for tag in text.split(|byte| Some(*byte) == separator) {
        let tag = if separator.is_some() { tag.trim_ascii() } else { tag };
        if field.has(FieldOptions::NO_INDEX) || tag.is_empty() && !field.has(FieldOptions::INDEX_EMPTY) {
            continue;
        }
        if field.has(FieldOptions::CASE_SENSITIVE) { tags.add(doc, tag) } else { tags.add(doc, &fold(tag)) }
    }
}
