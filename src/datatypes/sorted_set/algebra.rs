//! Unions, intersections and differences of sorted sets, with sets as operands too.

use std::cmp::Ordering;

use crate::datatypes::collection::{cardinality_limit, difference_favours_lookups};
use crate::datatypes::members::{Layout, Member, Members};
use crate::datatypes::prelude::*;
use crate::text::element::Element;
use crate::text::float::parse_double;
use crate::types::blob::Blob;
use crate::types::limits::{Limits, exceeds};
use crate::types::set::Set;
use crate::types::sorted_set::{Scored, SortedSet};
use crate::types::table::Table;
use crate::types::value::{Value, ValueRef};
use crate::work;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    List,
    Store,
    Count,
}

#[derive(Clone, Copy)]
enum Aggregate {
    Sum,
    Min,
    Max,
    Count,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// Each member has the score 1.
    Plain(&'a Set),
    Sorted(&'a SortedSet),
}

struct Operand<'a> {
    source: Source<'a>,
    weight: f64,
}

struct Combination<'a> {
    operands: Vec<Operand<'a>>,
    aggregate: Aggregate,
    with_scores: bool,
    limit: usize,
}

fn nan_as_zero(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

impl Aggregate {
    fn weigh(self, score: f64, weight: f64) -> f64 {
        if let Self::Count = self { weight } else { score * weight }
    }

    fn combine(self, total: f64, score: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => nan_as_zero(total + score),
            Self::Min if score < total => score,
            Self::Max if score > total => score,
            Self::Min | Self::Max => total,
        }
    }
}

impl<'a> Operand<'a> {
    fn members(&self) -> &'a dyn Members {
        match self.source {
            Source::Plain(set) => set,
            Source::Sorted(set) => set,
        }
    }

    fn len(&self) -> usize {
        self.members().count()
    }

    fn iter(&self) -> impl Iterator<Item = (Element<'a>, f64)> {
        let score_of = |member| if let Member::Scored(scored) = member { scored.score() } else { 1.0 };
        self.members().all().map(move |member| {
            work::count(2 * work::PER_ENTRY);
            (member.name(), score_of(member))
        })
    }

    fn score(&self, member: Element) -> Option<f64> {
        work::count(work::PER_ENTRY);
        match self.source {
            Source::Plain(set) => set.contains(member).then_some(1.0),
            Source::Sorted(set) => set.score(&member.text()),
        }
    }
}

impl<'a> Combination<'a> {
    fn parse(
        operands: Vec<Operand<'a>>,
        options: Args,
        operation: Operation,
        output: Output,
    ) -> Outcome<Self> {
        let mut this = Self { operands, aggregate: Aggregate::Sum, with_scores: false, limit: usize::MAX };
        let scored = operation != Operation::Difference && output != Output::Count;
        let mut options = Options(options);
        while let Some(option) = options.keyword() {
            match &*option {
                b"weights" if scored && options.0.len() >= this.operands.len() => {
                    for operand in &mut this.operands {
                        operand.weight =
                            parse_double(options.value()?).ok_or("ERR weight value is not a float")?;
                    }
                }
                b"aggregate" if scored => {
                    this.aggregate = match &*keyword(options.value()?) {
                        b"sum" => Aggregate::Sum,
                        b"min" => Aggregate::Min,
                        b"max" => Aggregate::Max,
                        b"count" => Aggregate::Count,
                        _ => return Err(Error::SYNTAX),
                    }
                }
                b"withscores" if output == Output::List => this.with_scores = true,
                b"limit" if output == Output::Count => this.limit = cardinality_limit(options.value()?)?,
                _ => return Err(Error::SYNTAX),
            }
        }
        // Smallest first, as in Redis: the order of a sum decides how it rounds.
        if operation != Operation::Difference {
            this.operands.sort_by_key(Operand::len);
        }
        Ok(this)
    }

    /// Each blob's tail is the member's score.
    fn union(&self) -> Table<Blob> {
        let mut totals = Table::<Blob>::default();
        for operand in &self.operands {
            for (member, score) in operand.iter() {
                let (name, score) = (member.text(), nan_as_zero(self.aggregate.weigh(score, operand.weight)));
                match totals.get_mut(&name) {
                    Some(blob) => {
                        blob.set_tail(
                            &self.aggregate.combine(Scored::of_blob(blob).score(), score).to_le_bytes(),
                        );
                    }
                    None => _ = totals.insert(Blob::new(&name, &score.to_le_bytes())),
                }
            }
        }
        totals
    }

    fn intersection(&self) -> impl Iterator<Item = Scored<'a>> {
        let (first, aggregate) = (&self.operands[0], self.aggregate);
        first.iter().filter_map(move |(member, score)| {
            let mut total = nan_as_zero(aggregate.weigh(score, first.weight));
            for other in &self.operands[1..] {
                total = aggregate.combine(total, aggregate.weigh(other.score(member)?, other.weight));
            }
            Some(Scored::new(member, total))
        })
    }

    fn difference(&self, limits: &Limits) -> Vec<Scored<'a>> {
        let (mut others, mut excluded) = (&self.operands[1..], Set::default());
        if !difference_favours_lookups(self.operands.iter().map(Operand::len)) {
            let members = std::mem::take(&mut others).iter().flat_map(Operand::iter);
            members.for_each(|(member, _)| _ = excluded.insert(member, limits));
        }
        let is_kept =
            |member| !excluded.contains(member) && others.iter().all(|other| other.score(member).is_none());
        self.operands[0]
            .iter()
            .filter_map(|(member, score)| is_kept(member).then_some(Scored::new(member, score)))
            .collect()
    }
}

fn by_score_then_name(left: &Scored, right: &Scored) -> Ordering {
    let by_score = left.score().partial_cmp(&right.score()).unwrap_or(Ordering::Equal);
    by_score.then_with(|| left.member.text().cmp(&right.member.text()))
}

fn sorted_set_of(members: &[Scored], limits: &Limits) -> SortedSet {
    let mut set = SortedSet::default();
    set.expect(members.len(), limits);
    if members.iter().any(|scored| exceeds(scored.member.text().len(), limits.zset_max_listpack_value)) {
        set.unpack();
    }
    members.iter().for_each(|scored| _ = set.insert(&scored.member.text(), scored.score(), limits));
    set
}

fn run(
    s: &mut impl Data,
    args: Args,
    name: &'static str,
    operation: Operation,
    output: Output,
    out: &mut Reply,
) -> Outcome {
    let words = &args[if output == Output::Store { 2 } else { 1 }..];
    let count = saturated(integer(words[0])?);
    if count == 0 {
        return Err(Error::quoting("ERR at least 1 input key is needed for '", name.as_bytes(), "' command"));
    }
    let (keys, options) = words[1..].split_at_checked(count).ok_or(Error::SYNTAX)?;
    let empty = Set::default();
    let operand_of = |value| {
        let source = match value {
            None => Source::Plain(&empty),
            Some(ValueRef::Object(Value::Set(set))) => Source::Plain(set),
            Some(ValueRef::Object(Value::SortedSet(set))) => Source::Sorted(set),
            Some(_) => return Err(Error::WRONG_TYPE),
        };
        Ok(Operand { source, weight: 1.0 })
    };
    let (keyspace, limits) = s.keys_and_limits();
    let values = keyspace
        .read_all(keys, |value| matches!(value, ValueRef::Object(Value::Set(_) | Value::SortedSet(_))));
    let operands = values.into_iter().map(operand_of).collect::<Outcome<_>>()?;
    let combination = Combination::parse(operands, options, operation, output)?;
    if output == Output::Count {
        out.count(combination.intersection().take(combination.limit).count());
        return Ok(());
    }

    let totals;
    let mut members: Vec<Scored> = match operation {
        Operation::Union => {
            totals = combination.union();
            totals.iter().map(Scored::of_blob).collect()
        }
        Operation::Intersection => combination.intersection().collect(),
        Operation::Difference => combination.difference(limits),
    };
    work::count_sorting(members.len());
    members.sort_unstable_by(by_score_then_name);
    if output == Output::Store {
        out.count(members.len());
        let result = sorted_set_of(&members, limits);
        s.store(args[1], result.into(), Event::SortedSet(name));
    } else {
        let layout = Layout::new(combination.with_scores, out);
        layout.begin(members.len(), out);
        members.into_iter().for_each(|scored| layout.write(Member::Scored(scored), out));
    }
    Ok(())
}

pub fn zunion(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, "zunion", Operation::Union, Output::List, out)
}

pub fn zunionstore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, "zunionstore", Operation::Union, Output::Store, out)
}

pub fn zinter(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, "zinter", Operation::Intersection, Output::List, out)
}

pub fn zinterstore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, "zinterstore", Operation::Intersection, Output::Store, out)
}

pub fn zintercard(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, "zintercard", Operation::Intersection, Output::Count, out)
}

pub fn zdiff(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, "zdiff", Operation::Difference, Output::List, out)
}

pub fn zdiffstore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, "zdiffstore", Operation::Difference, Output::Store, out)
}
