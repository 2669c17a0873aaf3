//! One index: what it holds, and how a document gets in and out. `open_index` decides when.

pub mod column;
pub mod dictionary;
pub mod documents;
pub mod numbers;
mod pages;
pub mod postings;
pub mod strings;
pub mod tags;
pub mod terms;

use std::rc::Rc;

use column::{Column, Contents, Failures};
use documents::Documents;
use terms::{Adding, Terms};

use super::definition::{Definition, FieldOptions, Kind};
use super::language::Language;
use super::records::Synonyms;
use super::source::Source;
use super::vector::Vectors;
use crate::keyspace::{Database, Keyspace};
use crate::resp::Outcome;
use crate::types::value::Pieces;

pub struct Index {
    pub definition: Rc<Definition>,
    pub documents: Documents,
    pub terms: Terms,
    /// In the order of the schema.
    pub columns: Vec<Column>,
    pub failures: Failures,
}

impl Index {
    pub fn new(definition: Rc<Definition>) -> Self {
        Self {
            documents: Documents::default(),
            terms: Terms::new(&definition),
            columns: definition.fields.iter().map(Column::new).collect(),
            failures: Failures::default(),
            definition,
        }
    }

    /// The value of a live document's key. `database` is number 0.
    #[inline]
    pub fn source<'a>(&self, database: &'a Database, doc: u32) -> Option<Source<'a>> {
        Source::of(database, self.documents.key(doc), self.definition.is_on_json)
    }

    /// What a document's score is multiplied by.
    #[inline]
    pub fn score_of(&self, doc: u32) -> f64 {
        self.documents.scores.get(doc as usize).map_or(self.definition.score, |score| f64::from(*score))
    }

    pub fn vectors(&mut self) -> impl Iterator<Item = (usize, &mut dyn Vectors)> {
        self.columns.iter_mut().enumerate().filter_map(|(field, column)| match &mut column.contents {
            Contents::Vectors(vectors) => Some((field, &mut **vectors as &mut dyn Vectors)),
            _ => None,
        })
    }

    pub fn remove(&mut self, key: &[u8]) {
        if let Some(doc) = self.documents.find(key) {
            self.documents.remove(doc);
            self.vectors().for_each(|(_, vectors)| vectors.remove(doc));
        }
    }

    /// The key must have no document. Returns how many bytes it has read.
    pub fn add(&mut self, key: &[u8], source: Source, synonyms: Option<&Synonyms>) -> usize {
        let definition = self.definition.clone();
        let doc = self.documents.add(key);
        let named = definition.language_field.as_ref().and_then(|field| field.first_text(source));
        let language = named.and_then(|name| Language::named(&name)).unwrap_or(definition.language);
        if let Some(field) = &definition.score_field {
            self.documents.scores.resize(doc as usize, 0.0);
            self.documents.scores.push(field.first_number(source).unwrap_or(definition.score) as f32);
        }
        let mut adding = Adding { doc, language, synonyms, position: 0, length: 0, peak: 0 };
        let mut bytes = 0;
        for field in 0..self.columns.len() {
            adding.position = 0;
            if let Err(error) = self.add_field(field, source, &mut adding, &mut bytes) {
                self.failures.add(&error, key);
                self.columns[field].failures.add(&error, key);
                if !definition.is_collection {
                    self.remove(key);
                    return bytes;
                }
            }
        }
        self.documents.set_length(doc, adding.length, adding.peak);
        bytes
    }

    fn add_field(&mut self, place: usize, source: Source, adding: &mut Adding, bytes: &mut usize) -> Outcome {
        let (definition, column) = (&*self.definition, &mut self.columns[place]);
        let field = &definition.fields[place];
        if let (Kind::Vector(options), Contents::Vectors(vectors)) = (&field.kind, &mut column.contents) {
            let mut all = Vec::new();
            field.locator.read_vectors(source, options, &mut all)?;
            if !all.is_empty() {
                vectors.insert(adding.doc, &all);
                column.present.insert(adding.doc);
            }
            *bytes += all.len();
            return Ok(());
        }
        let mut outcome = Ok(());
        field.locator.visit_scalars(source, &mut |item| {
            let text = item.text().unwrap_or_default();
            *bytes += 8 + text.len();
            match column.add(field, adding.doc, item, definition.is_collection) {
                Err(error) => outcome = Err(error),
                Ok(()) if matches!(field.kind, Kind::Text { .. }) && !field.has(FieldOptions::NO_INDEX) => {
                    self.terms.add(definition, place, text, adding)
                }
                Ok(()) => {}
            }
            Ok(())
        })?;
        outcome
    }

    pub fn memory(&self) -> usize {
        let columns: usize = self.columns.iter().map(|column| column.memory() + column.sorted.memory()).sum();
        self.documents.memory() + self.terms.memory() + columns
    }

    /// Has it freed in slices.
    pub fn discard(self, keys: &mut Keyspace) {
        keys.garbage.add(0, Pieces::of(self.documents.into_pieces()));
        keys.garbage.add(0, Pieces::of(self.terms.into_pieces()));
        for column in self.columns {
            if let Contents::Tags(tags) = column.contents {
                keys.garbage.add(0, Pieces::of(tags.into_pieces()));
            }
        }
    }
}
