//! A document's properties as RETURN, LOAD and an index's FILTER see them.

use crate::datatypes::json::print;
use crate::datatypes::json::value::{Shape, View};
use crate::resp::Outcome;
use crate::search::definition::{Definition, FieldOptions, Kind};
use crate::search::expression::{Expression, Value};
use crate::search::open_index::Filter;
use crate::search::source::{Item, Locator, Source};

/// Where a named property lies: in a field of the schema, or else in the hash field or at the path of that name.
pub enum Property {
    Field(usize),
    Other(Locator),
    /// Of JSON, a name that is no path.
    Absent,
}

fn array_text(views: &[View]) -> Value {
    let text = print::text(&|printer| {
        printer.open(b'[');
        for view in views {
            printer.separate();
            printer.value(*view);
        }
        printer.close(b']');
    });
    Value::Text(text.into())
}

impl Property {
    pub fn named(definition: &Definition, name: &[u8]) -> Self {
        match definition.field_named(name) {
            Some(place) => Self::Field(place),
            None if definition.is_on_json && !name.starts_with(b"$") => Self::Absent,
            None => Locator::new(name, definition.is_on_json).map_or(Self::Absent, Self::Other),
        }
    }

    /// On JSON, dialects 1 and 2 give the first match, and the later ones an array of all unless the field is SORTABLE.
    pub fn load(&self, definition: &Definition, source: Source, dialect: usize) -> Value {
        let (locator, field) = match self {
            Self::Field(place) => (&definition.fields[*place].locator, Some(&definition.fields[*place])),
            Self::Other(locator) => (locator, None),
            Self::Absent => return Value::Missing,
        };
        let (mut value, mut views) = (Value::Missing, Vec::new());
        _ = locator.visit(source, &mut |item| {
            match item {
                Item::Json(view) => views.push(view),
                Item::Bytes(bytes) => {
                    let number =
                        item.number().filter(|_| field.is_some_and(|it| matches!(it.kind, Kind::Numeric)));
                    value = number.map_or_else(|| Value::Text(bytes.into()), Value::Number);
                }
            }
            Ok(())
        });
        match views.first().map(|first| first.shape()) {
            None => value,
            Some(_) if dialect >= 3 && !field.is_some_and(|it| it.has(FieldOptions::SORTABLE)) => {
                array_text(&views)
            }
            Some(Shape::Null) => Value::Null,
            Some(Shape::Boolean(truth)) => truth.into(),
            Some(Shape::Number(number)) => Value::Number(number.to_f64()),
            Some(Shape::String(text)) => Value::Text(text.into()),
            Some(Shape::Array | Shape::Object) => {
                Value::Text(print::text(&|printer| printer.value(views[0])).into())
            }
        }
    }
}

/// One that cannot be evaluated for a key, as when that lacks a property, leaves the key out.
pub fn new_filter(definition: &Definition, text: &[u8]) -> Outcome<Filter> {
    let expression = Expression::parse(text)?;
    let property = |name: &[u8]| (name != b"__key").then(|| Property::named(definition, name));
    let properties: Vec<_> = expression.properties().iter().map(|name| property(name)).collect();
    Ok(Box::new(move |definition, key, source| {
        let load = |property: &Option<Property>| match property {
            Some(property) => property.load(definition, source, 1),
            None => Value::Text(key.into()),
        };
        let values: Vec<_> = properties.iter().map(load).collect();
        expression.evaluate(&values).is_ok_and(|value| value.is_true())
    }))
}
