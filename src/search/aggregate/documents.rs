//! Where the columns of a row come from.

use std::rc::Rc;

use crate::keyspace::Database;
use crate::search::bits::Bits;
use crate::search::definition::{FieldOptions, Kind};
use crate::search::expression::Value;
use crate::search::index::Index;
use crate::search::index::column::Contents;
use crate::search::index::terms::{STEM, SYNONYMS};
use crate::search::plan::Node;
use crate::search::query::highlight::gather_terms;
use crate::search::query::values::Property;
use crate::search::source::Source;
use crate::server::Server;
use crate::work;

pub const KEY: &[u8] = b"__key";
pub const SCORE: &[u8] = b"__score";

/// Finding a key, and a field in its value.
const WORK_PER_LOAD: usize = 4 * work::PER_ENTRY;

/// How many of a document's matched words each stem is compared with.
const MAX_COMPARED: usize = 256;

pub enum Origin {
    Key,
    /// The index's own copy of a field, by its place in the schema.
    Indexed(usize),
    Loaded(Property),
    /// The names and values of the whole document.
    All,
    /// Those of these terms that the document has. They are texts, since a cursor outlives their numbers.
    MatchedTerms(Vec<Box<[u8]>>),
}

pub struct Documents<'a> {
    pub index: &'a Index,
    database: &'a Database,
    pub dialect: usize,
    /// Only a plan that is being made needs it.
    query: Option<&'a Node>,
}

impl<'a> Documents<'a> {
    pub fn new(s: &'a Server, index: &'a Index, dialect: usize, query: Option<&'a Node>) -> Self {
        Self { index, database: &s.keys.databases()[0], dialect, query }
    }

    pub fn has_field(&self, name: &[u8]) -> bool {
        name == KEY || self.index.definition.field_named(name).is_some()
    }

    pub fn sortable_origin(&self, name: &[u8]) -> Option<Origin> {
        let definition = &self.index.definition;
        let is_sortable = |place: &usize| definition.fields[*place].has(FieldOptions::SORTABLE);
        definition.field_named(name).filter(is_sortable).map(Origin::Indexed)
    }

    /// What LOAD gives.
    pub fn origin_of(&self, name: &[u8]) -> Origin {
        let definition = &self.index.definition;
        match Property::named(definition, name) {
            _ if name == KEY => Origin::Key,
            // A hash's number is the same in the index, where it is quicker to read.
            Property::Field(place)
                if !definition.is_on_json && matches!(definition.fields[place].kind, Kind::Numeric) =>
            {
                Origin::Indexed(place)
            }
            property => Origin::Loaded(property),
        }
    }

    pub fn matched_terms(&self) -> Origin {
        let mut numbers = Bits::default();
        if let Some(query) = self.query {
            gather_terms(query, &mut numbers);
        }
        let mut terms = Vec::new();
        numbers.for_each(|number| {
            let text = self.index.terms.dictionary.text(number);
            terms.extend(text.filter(|text| !text.starts_with(&[SYNONYMS])).map(Box::from));
        });
        Origin::MatchedTerms(terms)
    }

    pub fn read(&self, document: u32, origin: &Origin) -> Value {
        let source = || self.index.source(self.database, document);
        let value = match origin {
            Origin::Key => Some(self.index.documents.key(document).into()),
            Origin::Indexed(place) => match &self.index.columns[*place].contents {
                Contents::Numbers(numbers) => numbers.get(document).map(Value::Number),
                _ => self.index.columns[*place].sorted.get(document).map(Value::from),
            },
            Origin::Loaded(property) => {
                work::count(WORK_PER_LOAD);
                source().map(|source| property.load(&self.index.definition, source, self.dialect))
            }
            Origin::All => source().map(|source| self.read_all(source)),
            Origin::MatchedTerms(terms) => Some(self.terms_in(document, terms)),
        };
        value.unwrap_or_default()
    }

    fn read_all(&self, source: Source) -> Value {
        let definition = &self.index.definition;
        let mut pairs = Vec::new();
        match source {
            Source::Hash(hash) => {
                for (name, value) in hash.iter() {
                    pairs.extend([Value::from(&*name.text()), Value::from(&*value.text())]);
                }
            }
            Source::Json(_) => {
                let whole = Property::named(definition, b"$").load(definition, source, self.dialect);
                pairs.extend([Value::from(&b"$"[..]), whole]);
            }
        }
        Value::List(pairs.into())
    }

    /// A stem is given only if no word has matched that starts with it.
    fn terms_in(&self, document: u32, terms: &[Box<[u8]>]) -> Value {
        let has = |term: &&[u8]| {
            self.index.terms.dictionary.find(term).is_some_and(|number| {
                let postings = &self.index.terms.get(number).postings;
                work::count(WORK_PER_LOAD + postings.documents as usize / 128);
                let mut reader = postings.reader();
                reader.seek(document);
                reader.doc == document
            })
        };
        let found: Vec<&[u8]> = terms.iter().map(|term| &**term).filter(has).collect();
        let shown = found.iter().filter_map(|term| match term.strip_prefix(&[STEM]) {
            Some(stem) => {
                (!found.iter().take(MAX_COMPARED).any(|word| word.starts_with(stem))).then_some(stem)
            }
            None => Some(term),
        });
        Value::List(shown.map(Value::from).collect::<Rc<[Value]>>())
    }
}
