//! Compaction rules, which write a value for each bucket of a source to a destination.
//!
//! The source holds each rule with its open bucket, and the destination holds the source's name. A rule counts only while
//! both name each other. So nothing has to follow a key that is deleted, replaced, copied or out of a device's scope.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::chunk::Sample;
use super::samples::Span;
use super::series::Series;
use super::summary::{Aggregator, Grid, Neighbours, Summary};
use crate::keyspace::{Entry, Keyspace};
use crate::types::value::Kind;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Links {
    pub source: Option<ByteBuf>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Rule {
    pub destination: ByteBuf,
    pub aggregator: Aggregator,
    pub grid: Grid,
    pub open: Option<Bucket>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bucket {
    /// Its start, or zero if that is earlier.
    time: i64,
    summary: Summary,
    /// The last number before it.
    before: Option<Sample>,
}

/// A change to the destination of the rule at this index.
pub enum Update {
    Put(usize, Sample),
    Remove(usize, Span),
}

impl Links {
    /// For those that have been loaded.
    pub fn are_valid(&self) -> bool {
        let is_valid = |rule: &Rule| {
            rule.grid.duration > 0 && rule.grid.alignment >= 0 && rule.open.iter().all(|it| it.time >= 0)
        };
        self.rules.iter().all(is_valid) && (self.source.is_none() || self.rules.is_empty())
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.source.iter().chain(self.rules.iter().map(|rule| &rule.destination)).map(|name| &name[..])
    }

    pub fn rule_for(&self, destination: &[u8]) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.destination[..] == *destination)
    }

    pub fn rename(&mut self, from: &[u8], to: &[u8]) {
        if from != to && self.rule_for(from).is_some() {
            self.rules.retain(|rule| rule.destination[..] != *to);
        }
        let destinations = self.rules.iter_mut().map(|rule| &mut rule.destination);
        for name in self.source.iter_mut().chain(destinations).filter(|name| name[..] == *from) {
            *name = ByteBuf::from(to);
        }
    }
}

/// A look at the series of one database that leaves no trace.
#[derive(Clone, Copy)]
pub struct Shelf<'a> {
    keys: &'a Keyspace,
    now: i64,
}

impl<'a> Shelf<'a> {
    pub fn of(keys: &'a mut Keyspace) -> Self {
        let now = if keys.replaying { i64::MIN } else { keys.now() };
        Self { keys, now }
    }

    pub fn get(self, key: &[u8]) -> Option<&'a Series> {
        let is_live = |entry: &&Entry| entry.deadline().is_none_or(|deadline| deadline >= self.now);
        self.keys.database().table().get(key).filter(is_live)?.object().and_then(Series::of)
    }

    pub fn feeds(self, source: &[u8], rule: &Rule) -> bool {
        self.get(&rule.destination)
            .and_then(|it| it.links.source.as_ref())
            .is_some_and(|it| it[..] == *source)
    }

    /// The rules of a source that count.
    pub fn rules_of(self, key: &'a [u8]) -> impl Iterator<Item = &'a Rule> {
        self.get(key).into_iter().flat_map(|it| &it.links.rules).filter(move |rule| self.feeds(key, rule))
    }

    /// The source of a destination, with its rule.
    pub fn source_of(self, key: &[u8]) -> Option<(&'a [u8], &'a Rule)> {
        let source = self.get(key)?.links.source.as_ref()?;
        Some((source, self.get(source)?.links.rule_for(key)?))
    }

    /// What the option LATEST adds to a destination.
    pub fn open_bucket(self, key: &[u8]) -> Option<Sample> {
        let (_, rule) = self.source_of(key)?;
        let newest = self.get(key)?.samples.newest;
        rule.result(rule.open.as_ref()?, None).filter(|it| newest.is_none_or(|newest| newest.time < it.time))
    }
}

impl Rule {
    fn time_of_bucket(&self, time: i64) -> i64 {
        self.grid.bucket_of(time).from.max(0)
    }

    fn result(&self, bucket: &Bucket, after: Option<Sample>) -> Option<Sample> {
        let ends = Span { from: bucket.time, to: self.grid.bucket_of(bucket.time).to.saturating_add(1) };
        let value = bucket.summary.value(self.aggregator, ends, Neighbours { before: bucket.before, after });
        bucket.summary.has_input_for(self.aggregator).then_some(Sample { time: bucket.time, value })
    }

    /// Takes a sample that is not before the open bucket. Returns the result of a bucket that this closes.
    fn advance(&mut self, sample: Sample) -> Option<Sample> {
        let time = self.time_of_bucket(sample.time);
        let closed = self.open.take_if(|open| open.time != time);
        let before = closed.as_ref().and_then(|it| it.summary.last().or(it.before));
        let open = self.open.get_or_insert_with(|| Bucket { time, summary: Summary::default(), before });
        open.summary.add(sample);
        open.summary.canonicalize();
        self.result(&closed?, Some(sample).filter(|it| !it.value.is_nan()))
    }

    /// Whether the last bucket that it wrote still lacks the number after it.
    fn awaits_neighbour(&self) -> bool {
        self.aggregator == Aggregator::Twa && self.open.as_ref().is_some_and(|it| it.summary.last().is_none())
    }

    /// Only `twa` looks beyond its bucket.
    fn neighbours(&self, source: &Series, span: Span) -> Neighbours {
        if self.aggregator != Aggregator::Twa {
            return Neighbours::default();
        }
        let nearest = |span, is_reversed| source.iter(span, is_reversed).find(|it| !it.value.is_nan());
        Neighbours {
            before: nearest(Span::before(span.from), true),
            after: nearest(Span::after(span.to), false),
        }
    }

    /// Works out again the buckets that a change of the source within `changed` has touched.
    fn revise(&mut self, index: usize, source: &Series, changed: Span, updates: &mut Vec<Update>) {
        let newest = source.samples.newest.map(|newest| self.time_of_bucket(newest.time));
        let Some(open) = self.open.as_ref().map(|open| open.time).or(newest) else { return };
        let [first, last] = [changed.from, changed.to].map(|time| self.time_of_bucket(time).min(open));
        if self.grid.bucket_of(first).to < last - 1 {
            updates.push(Update::Remove(index, Span { from: first + 1, to: last - 1 }));
        }
        let Neighbours { before, after } = self.neighbours(source, changed);
        let [before, after] = [before, after].map(|it| it.map(|it| self.time_of_bucket(it.time)));
        // A neighbour's bucket is left as it is once retention has taken a part of it.
        let before = before.filter(|time| source.retained().contains(*time));
        // With no number after the change, the one before the open bucket may be another.
        let after = after.or((self.aggregator == Aggregator::Twa).then_some(open));
        let mut times: Vec<_> = before.into_iter().chain([first, last]).chain(after).collect();
        times.dedup();
        for time in times {
            let span = self.grid.bucket_of(time);
            let Neighbours { before, after } = self.neighbours(source, span);
            let mut bucket = Bucket { time, summary: Summary::default(), before };
            source.iter(span, false).for_each(|sample| bucket.summary.add(sample));
            bucket.summary.canonicalize();
            if time >= open {
                self.open = Some(bucket);
            } else if let Some(result) = self.result(&bucket, after) {
                updates.push(Update::Put(index, result));
            } else {
                updates.push(Update::Remove(index, Span::at(time)));
            }
        }
    }
}

impl Series {
    /// Follows a change of the samples within `changed`. `appended` is the sample, if it has become the newest.
    pub fn update_rules(&mut self, changed: Span, appended: Option<Sample>) -> Vec<Update> {
        let mut rules = std::mem::take(&mut self.links.rules);
        let mut updates = Vec::new();
        for (index, rule) in rules.iter_mut().enumerate() {
            let advancing = appended.filter(|it| rule.open.as_ref().is_none_or(|open| open.time <= it.time));
            let revises = advancing.is_none_or(|it| !it.value.is_nan() && rule.awaits_neighbour());
            let closed = advancing.and_then(|sample| rule.advance(sample));
            updates.extend(closed.map(|result| Update::Put(index, result)));
            if revises {
                rule.revise(index, self, changed, &mut updates);
            }
        }
        self.links.rules = rules;
        updates
    }
}
