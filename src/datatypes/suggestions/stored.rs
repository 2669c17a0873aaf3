//! A dictionary as a key's value, and in RDB: a text, a score and a payload for each suggestion.

use super::dictionary::{Dictionary, MAX_TEXT, Suggestion};
use crate::memory;
use crate::rdb::module::{self, Field, ModuleLoader, ModuleName};
use crate::rdb::{RdbError, ValueType};
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::{Pieces, Value};

/// Redis's layout is not documented. Under a name of its own, neither side can misread the other's.
pub const NAME: ModuleName = ModuleName::new(b"MiniumSug");
pub static TYPE: ValueType = ValueType::of_module::<Loader>();

const VERSION: u16 = 1;
const MAX_SMALL: usize = 64;
const MALFORMED: RdbError = RdbError::Damaged("a malformed dictionary of suggestions");

impl Extension for Dictionary {
    fn type_name(&self) -> &'static str {
        "trietype0"
    }

    fn is_large(&self) -> bool {
        self.len() > MAX_SMALL
    }

    fn memory(&self, samples: usize) -> usize {
        let mut sizes = self.0.range(0..self.len()).map(|suggestion| suggestion.blob.memory());
        self.0.memory(samples) + memory::estimate(self.len(), samples, &mut sizes)
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn unshare(&mut self) {
        for mut suggestion in std::mem::take(&mut self.0).into_reversed() {
            suggestion.blob.unshare();
            self.0.insert(suggestion, |_| false);
        }
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        self.is_large().then(|| Pieces::of(self.0.into_pieces()))
    }

    fn write(&self, out: &mut Output) -> u8 {
        module::write(out, NAME, VERSION, |out| {
            out.each(self.0.clone().into_reversed(), |out, suggestion| {
                Field::String(suggestion.text().into()).write(out);
                Field::Float(suggestion.score).write(out);
                Field::String(suggestion.payload().into()).write(out);
            });
        })
    }
}

#[derive(Default)]
struct Loader {
    dictionary: Dictionary,
    /// Of the suggestion that is being read.
    text: Option<Vec<u8>>,
    score: Option<f32>,
}

impl ModuleLoader for Loader {
    const NAME: ModuleName = NAME;

    fn new(version: u16) -> Result<Self, RdbError> {
        (version == VERSION).then(Self::default).ok_or(MALFORMED)
    }

    fn add(&mut self, field: Field, _: &Limits) -> Result<(), RdbError> {
        match (field, &self.text, self.score) {
            (Field::String(text), None, _) if (1..=MAX_TEXT).contains(&text.len()) => {
                self.text = Some(text.into())
            }
            (Field::Float(score), Some(_), None) if !score.is_nan() => self.score = Some(score),
            (Field::String(payload), Some(text), Some(score)) => {
                self.dictionary.put(Suggestion::new(text, score, &payload));
                (self.text, self.score) = (None, None);
            }
            _ => return Err(MALFORMED),
        }
        Ok(())
    }

    fn finish(self) -> Result<Value, RdbError> {
        (self.text.is_none() && self.dictionary.len() > 0).then(|| self.dictionary.into()).ok_or(MALFORMED)
    }

    fn abandon(self) -> Option<Value> {
        Some(self.dictionary.into())
    }
}
