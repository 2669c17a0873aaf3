//! The options that XADD and XTRIM share.

use super::ids::id;
use crate::datatypes::collection::zero_as_all;
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{References, Stream, Threshold, Trim};
use crate::text::element::Text;

const REFERENCES: [(&str, References); 3] =
    [("KEEPREF", References::Keep), ("DELREF", References::Delete), ("ACKED", References::Respect)];

/// Takes a word that says what becomes of references, unless one has been given already.
pub fn take_references(word: &[u8], references: &mut Option<References>) -> bool {
    let found = REFERENCES.iter().find(|(name, _)| references.is_none() && is(word, name));
    found.map(|(_, found)| *references = Some(*found)).is_some()
}

#[derive(Default)]
pub struct TrimOptions {
    threshold: Option<Threshold>,
    approximate: bool,
    limit: Option<i64>,
    references: Option<References>,
}

fn not_negative(word: &[u8], message: &'static str) -> Outcome<i64> {
    Some(integer(word)?).filter(|value| *value >= 0).ok_or(Error::new(message))
}

impl TrimOptions {
    /// Returns whether `word` starts one of these options, and then takes the rest of it.
    pub fn take(&mut self, word: &[u8], rest: &mut Options) -> Outcome<bool> {
        match &*keyword(word) {
            name @ (b"maxlen" | b"minid") if !rest.0.is_empty() => {
                if self.threshold.is_some() {
                    return Err(
                        "ERR syntax error, MAXLEN and MINID options at the same time are not compatible"
                            .into(),
                    );
                }
                if let [b"~" | b"=", _, ..] = rest.0 {
                    self.approximate = rest.value()? == b"~";
                }
                let value = rest.value()?;
                self.threshold = Some(match name {
                    b"minid" => Threshold::MinId(id(value)?),
                    _ => Threshold::MaxLen(saturated(not_negative(
                        value,
                        "ERR The MAXLEN argument must be >= 0.",
                    )?)),
                });
            }
            b"limit" if !rest.0.is_empty() => {
                self.limit = Some(not_negative(rest.value()?, "ERR The LIMIT argument must be >= 0.")?);
            }
            _ => return Ok(take_references(word, &mut self.references)),
        }
        Ok(true)
    }

    pub fn finish(self, s: &impl Data, required: bool) -> Outcome<Option<Trimming>> {
        let Self { threshold, approximate, limit, references } = self;
        if threshold.is_none() && limit.is_some_and(|limit| limit > 0) {
            return Err(
                "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy".into()
            );
        }
        if threshold.is_none() && required {
            return Err("ERR syntax error, XTRIM must be called with a trimming strategy".into());
        }
        let limit = match (limit, s.limits().stream_node_max_entries.wrapping_mul(100)) {
            // Redis leaves LIMIT in its log when it turns `~` into `=`.
            _ if s.is_replaying() => 0,
            (Some(_), _) if !approximate => {
                return Err("ERR syntax error, LIMIT cannot be used without the special ~ option".into());
            }
            (Some(limit), _) => limit,
            _ if !approximate => 0,
            (None, ..=0) => 10_000,
            (None, hundred_nodes) => hundred_nodes.min(1_000_000),
        };
        let trim = threshold.map(|threshold| Trim { threshold, approximate, limit: zero_as_all(limit) });
        Ok(trim.map(|trim| Trimming { trim, references: references.unwrap_or_default() }))
    }
}

pub struct Trimming {
    trim: Trim,
    references: References,
}

/// Options that repeat a trim exactly.
pub struct ExactTrim {
    references: References,
    threshold: Threshold,
}

impl Trimming {
    /// Returns how many entries went.
    pub fn apply(&self, stream: &mut Stream) -> (usize, ExactTrim) {
        let trimmed = stream.trim(self.trim, self.references);
        (trimmed.count, ExactTrim { references: self.references, threshold: trimmed.exactly })
    }
}

impl ExactTrim {
    /// Gives the effect that has these options between `before` and `after`.
    pub fn propagate(&self, s: &mut impl Data, before: Args, after: Args) {
        let (name, value): (&[u8], &[u8]) = match self.threshold {
            Threshold::MaxLen(len) => (b"MAXLEN", &Text::from(len as i64)),
            Threshold::MinId(id) => (b"MINID", &id.text()),
        };
        let options = [name, value, REFERENCES[self.references as usize].0.as_bytes()];
        let len = if self.references == References::Keep { 2 } else { 3 };
        s.propagate(&[before, &options[..len], after].concat());
    }
}
