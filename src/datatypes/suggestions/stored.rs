//! A dictionary as a key's value, and in RDB: a text, a score and a payload for each suggestion.

use std::any::Any;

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

/// A way back is a run of texts, each with a score and a payload. This score means that the text goes.
const REMOVED: f32 = f32::NAN;

fn take_counted<'a>(way: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (len, rest) = way.split_first_chunk()?;
    let taken;
    (taken, *way) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    Some(taken)
}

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

    fn write_way_back(&self, old: &dyn Extension) -> Option<Vec<u8>> {
        let old: &Self = (old as &dyn Any).downcast_ref()?;
        let mut way = Vec::new();
        for (own, other, is_old) in [(self, old, false), (old, self, true)] {
            for it in own.not_in(other) {
                let (score, payload) = if is_old { (it.score, it.payload()) } else { (REMOVED, &[][..]) };
                for field in [it.text(), &score.to_le_bytes(), payload] {
                    way.extend_from_slice(&(field.len() as u32).to_le_bytes());
                    way.extend_from_slice(field);
                }
            }
        }
        Some(way)
    }

    fn go_back(&mut self, mut way: &[u8]) -> Option<()> {
        let mut old = self.clone();
        while !way.is_empty() {
            let text = take_counted(&mut way).filter(|text| (1..=MAX_TEXT).contains(&text.len()))?;
            let score = f32::from_le_bytes(take_counted(&mut way)?.try_into().ok()?);
            let payload = take_counted(&mut way)?;
            if score.is_nan() { old.remove(text) } else { old.put(Suggestion::new(text, score, payload)) }
        }
        (old.len() > 0).then(|| *self = old)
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
