//! One series: its samples, and the settings that decide which it keeps.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::chunk::Sample;
use super::numbers::canonical;
use super::rules::{Links, Update};
use super::samples::{Iter, Samples, Span};
use crate::resp::{Error, Outcome, is};

/// Each filter of a query looks through all the labels of a series.
pub const MAX_LABELS: usize = 1024;

const BLOCKED: Error = Error::new(
    "ERR TSDB: Error at upsert, update is not supported when DUPLICATE_POLICY is set to BLOCK mode, or either \
     current or new value is NaN and DUPLICATE_POLICY is MAX/MIN/SUM",
);

/// What becomes of a second value for one time.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Policy {
    #[default]
    Block,
    First,
    Last,
    Min,
    Max,
    Sum,
}

impl Policy {
    pub fn parse(word: &[u8]) -> Option<Self> {
        let all = [Self::Block, Self::First, Self::Last, Self::Min, Self::Max, Self::Sum];
        all.into_iter().find(|policy| is(word, policy.name()))
    }

    pub fn name(self) -> &'static str {
        ["block", "first", "last", "min", "max", "sum"][self as usize]
    }

    fn merge(self, old: f64, new: f64) -> Outcome<f64> {
        Ok(match self {
            Self::Block => return Err(BLOCKED),
            Self::First if old.is_nan() => new,
            Self::First => old,
            Self::Last if new.is_nan() => old,
            Self::Last => new,
            _ if old.is_nan() != new.is_nan() => return Err(BLOCKED),
            Self::Min if new < old => new,
            Self::Max if new > old => new,
            Self::Min | Self::Max => old,
            Self::Sum => old + new,
        })
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// 0 keeps everything.
    pub retention: i64,
    pub chunk_size: usize,
    /// It is only reported: every chunk is compressed.
    pub is_uncompressed: bool,
    pub policy: Policy,
    pub ignored_time: i64,
    pub ignored_difference: f64,
    pub labels: Vec<(ByteBuf, ByteBuf)>,
}

pub fn is_chunk_size(size: i64) -> bool {
    (48..=1 << 20).contains(&size) && size % 8 == 0
}

pub fn is_label(name: &[u8], value: &[u8]) -> bool {
    !name.is_empty() && !value.is_empty() && !value.iter().any(|byte| b",()".contains(byte))
}

impl Settings {
    pub fn label(&self, name: &[u8]) -> Option<&[u8]> {
        self.labels.iter().find(|(known, _)| known[..] == *name).map(|(_, value)| &value[..])
    }

    pub fn encoding(&self) -> &'static str {
        if self.is_uncompressed { "uncompressed" } else { "compressed" }
    }

    /// For those that have been loaded.
    pub fn are_valid(&self) -> bool {
        self.retention >= 0
            && is_chunk_size(self.chunk_size as i64)
            && self.ignored_time >= 0
            && self.ignored_difference >= 0.0
            && self.labels.len() <= MAX_LABELS
            && self.labels.iter().all(|(name, value)| is_label(name, value))
    }
}

#[derive(Clone, Default)]
pub struct Series {
    pub settings: Rc<Settings>,
    pub links: Links,
    /// Its first chunk may have some that retention has passed.
    pub samples: Samples,
}

impl Series {
    /// The times that retention keeps.
    pub fn retained(&self) -> Span {
        match (self.settings.retention, self.samples.newest) {
            (period @ 1.., Some(newest)) => Span { from: (newest.time - period).max(0), to: i64::MAX },
            _ => Span::ALL,
        }
    }

    pub fn iter(&self, span: Span, is_reversed: bool) -> Iter<'_> {
        self.samples.iter(span.within(self.retained()), is_reversed)
    }

    pub fn len(&self) -> u64 {
        self.samples.len() - self.samples.iter(Span::before(self.retained().from), false).count() as u64
    }

    /// What to store for a sample that a command brings. `None` if it is too close to the newest.
    pub fn admit(&self, sample: Sample, policy: Policy) -> Outcome<Option<Sample>> {
        let Some(newest) = self.samples.newest else { return Ok(Some(sample)) };
        let is_close = (0..=self.settings.ignored_time).contains(&(sample.time - newest.time))
            && (sample.value - newest.value).abs() <= self.settings.ignored_difference;
        if is_close && policy == Policy::Last {
            return Ok(None);
        } else if sample.time > newest.time {
            return Ok(Some(sample));
        } else if !self.retained().contains(sample.time) {
            return Err("ERR TSDB: Timestamp is older than retention".into());
        }
        let old = self.iter(Span::at(sample.time), false).next();
        let value = old.map_or(Ok(sample.value), |old| policy.merge(old.value, sample.value))?;
        Ok(Some(Sample { value, ..sample }))
    }

    /// Returns what its rules want written.
    pub fn put(&mut self, sample: Sample) -> Vec<Update> {
        let sample = Sample { value: canonical(sample.value), ..sample };
        let is_newest = self.samples.newest.is_none_or(|newest| newest.time < sample.time);
        self.samples.put(sample, self.settings.chunk_size);
        if self.settings.retention > 0 {
            self.samples.drop_chunks_before(self.retained().from);
        }
        self.update_rules(Span::at(sample.time), is_newest.then_some(sample))
    }

    /// Returns how many samples went, and what its rules want written.
    pub fn remove(&mut self, span: Span) -> (u64, Vec<Update>) {
        self.purge();
        let removed = self.samples.remove(span, self.settings.chunk_size);
        (removed, self.update_rules(span, None))
    }

    pub fn change_settings(&mut self, settings: Settings) {
        self.purge();
        self.settings = Rc::new(settings);
        self.purge();
    }

    /// Removes what retention hides, before a change that could show it again.
    fn purge(&mut self) {
        self.samples.remove(Span::before(self.retained().from), self.settings.chunk_size);
    }
}
