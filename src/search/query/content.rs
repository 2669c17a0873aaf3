//! The properties that FT.SEARCH gives of each document.

use super::highlight::Marker;
use super::nearest::Distances;
use super::request::Request;
use super::values::Property;
use crate::datatypes::json::print::{Layout, Printer};
use crate::resp::{Args, Reply};
use crate::search::definition::{Definition, Kind};
use crate::search::expression::Value;
use crate::search::source::Source;

enum Origin<'a> {
    Distances(&'a Distances),
    Property(Property),
}

pub struct Content<'a> {
    definition: &'a Definition,
    request: &'a Request<'a>,
    marker: Option<Marker<'a>>,
    /// Each with its name in the reply. Without RETURN, the rest of the document follows them.
    first: Vec<(&'a [u8], Origin<'a>)>,
}

impl<'a> Content<'a> {
    /// Distances come first, then the property that sorts, then those that are named for marking.
    pub fn new(
        definition: &'a Definition,
        request: &'a Request<'a>,
        distances: &'a [Distances],
        marker: Option<Marker<'a>>,
    ) -> Self {
        let marked =
            [request.summary.as_ref().map(|it| it.fields), request.highlight.as_ref().map(|it| it.fields)];
        let leading = distances.iter().map(|it| &it.name[..]).chain(request.sort.map(|(name, _)| name));
        let leading = leading.chain(marked.into_iter().flatten().flatten().copied()).map(|name| (name, name));
        let returned = request.returned.as_deref();
        let wanted = leading.filter(|pair| returned.is_none_or(|returned| returned.contains(pair)));
        let mut first: Vec<(&[u8], Origin)> = Vec::new();
        for (property, name) in wanted.take(2048).chain(returned.unwrap_or_default().iter().copied()) {
            if !first.iter().any(|(other, _)| *other == name) {
                let origin = match distances.iter().find(|it| it.name == property) {
                    Some(distances) => Origin::Distances(distances),
                    None => Origin::Property(Property::named(definition, property)),
                };
                first.push((name, origin));
            }
        }
        Self { definition, request, marker, first }
    }

    /// `field` is its place in the schema, if it has one.
    fn write_text(&self, field: Option<usize>, text: &[u8], out: &mut Reply) {
        let field = field.map(|place| &self.definition.fields[place]);
        let Some((marker, field)) =
            self.marker.as_ref().zip(field.filter(|it| matches!(it.kind, Kind::Text { .. })))
        else {
            return out.bulk(text);
        };
        let covers = |names: Args| names.is_empty() || names.contains(&&field.name[..]);
        let highlight = self.request.highlight.as_ref().filter(|it| covers(it.fields));
        out.bulk(&marker.rewrite(
            text,
            highlight,
            self.request.summary.as_ref().filter(|it| covers(it.fields)),
        ));
    }

    pub fn write(&self, doc: u32, source: Source, out: &mut Reply) {
        let (pending, mut count) = (out.defer(), 0);
        let whole = Some(source).filter(|_| self.request.returned.is_none());
        for (name, origin) in &self.first {
            let own = if let Some(Source::Hash(hash)) = whole { hash.get(name) } else { None };
            let (value, field) = match origin {
                Origin::Distances(distances) => {
                    (distances.of(doc).map_or(Value::Missing, Value::Number), None)
                }
                Origin::Property(property) => (
                    // A whole hash keeps its text, also of numbers.
                    own.map_or_else(
                        || property.load(self.definition, source, self.request.query.dialect),
                        |own| Value::Text(own.to_vec().into()),
                    ),
                    if let Property::Field(place) = property { Some(*place) } else { None },
                ),
            };
            if value != Value::Missing {
                count += 1;
                out.bulk(name);
                match value.text() {
                    Some(text) => self.write_text(field, &text, out),
                    None => out.null(),
                }
            }
        }
        match whole {
            Some(Source::Hash(hash)) => {
                for (name, value) in
                    hash.iter().filter(|(name, _)| !self.first.iter().any(|it| *it.0 == *name.text()))
                {
                    count += 1;
                    out.element(name);
                    let is_it = |place: &usize| self.definition.fields[*place].locator.text == *name.text();
                    let field =
                        self.marker.as_ref().and_then(|_| (0..self.definition.fields.len()).find(is_it));
                    self.write_text(field, &value.text(), out);
                }
            }
            Some(Source::Json(root)) => {
                count += 1;
                out.bulk(b"$");
                let mut printer = Printer::new(out, Layout::default());
                if self.request.query.dialect >= 3 {
                    printer.open(b'[');
                    printer.value(root);
                    printer.close(b']');
                } else {
                    printer.value(root);
                }
                printer.finish();
            }
            None => {}
        }
        out.resolve(pending, |out| out.map(count));
    }
}
