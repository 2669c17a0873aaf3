//! Listing, storing, counting and removing a range of a sorted set.

use std::ops::Range;

use super::interval::{By, Interval};
use crate::datatypes::collection::shrunk;
use crate::datatypes::members::{Layout, Member};
use crate::datatypes::prelude::*;
use crate::text::element::Text;
use crate::types::sorted_set::{Scored, SortedSet};

struct Query<'a> {
    by: By,
    interval: Interval<'a>,
    reverse: bool,
    with_scores: bool,
    offset: i64,
    /// Negative for no limit.
    count: i64,
}

/// What a command's name has settled, and so is not an option.
#[derive(Clone, Copy)]
enum Form {
    Range,
    Store,
    Forward(By),
    Reverse(By),
}

impl<'a> Query<'a> {
    /// `words` start with the two ends of the range.
    fn parse(words: Args<'a>, form: Form) -> Outcome<Self> {
        let (mut by, mut reverse) = match form {
            Form::Range | Form::Store => (None, None),
            Form::Forward(by) => (Some(by), Some(false)),
            Form::Reverse(by) => (Some(by), Some(true)),
        };
        let (mut with_scores, mut offset, mut count) = (false, 0, -1);
        let mut options = Options(&words[2..]);
        while let Some(option) = options.keyword() {
            match &*option {
                b"withscores" if !matches!(form, Form::Store) => with_scores = true,
                b"limit" if options.0.len() >= 2 => {
                    (offset, count) = (integer(options.value()?)?, integer(options.value()?)?);
                }
                b"rev" if reverse.is_none() => reverse = Some(true),
                b"byscore" if by.is_none() => by = Some(By::Score),
                b"bylex" if by.is_none() => by = Some(By::Name),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, reverse) = (by.unwrap_or(By::Rank), reverse == Some(true));
        if by == By::Rank && count != -1 {
            return Err(
                "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"
                    .into(),
            );
        }
        if by == By::Name && with_scores {
            return Err("ERR syntax error, WITHSCORES not supported in combination with BYLEX".into());
        }
        let (low, high) = if reverse && by != By::Rank { (words[1], words[0]) } else { (words[0], words[1]) };
        Ok(Self { by, interval: Interval::parse(by, low, high)?, reverse, with_scores, offset, count })
    }

    fn ranks(&self, set: &SortedSet) -> Range<usize> {
        let ranks = self.interval.ranks(set, self.reverse);
        if self.by == By::Rank {
            return ranks;
        }
        let negative_as_all = |number| usize::try_from(number).unwrap_or(usize::MAX);
        let skipped = negative_as_all(self.offset).min(ranks.len());
        let taken = negative_as_all(self.count).min(ranks.len() - skipped);
        let start = if self.reverse { ranks.end - skipped - taken } else { ranks.start + skipped };
        start..start + taken
    }
}

fn walk(set: &SortedSet, ranks: Range<usize>, reverse: bool) -> impl Iterator<Item = Scored<'_>> {
    let mut members = set.range(ranks);
    std::iter::from_fn(move || if reverse { members.next_back() } else { members.next() })
}

/// Writes an array of the members with these ranks.
pub(super) fn write_range(
    set: &SortedSet,
    ranks: Range<usize>,
    reverse: bool,
    layout: Layout,
    out: &mut Reply,
) {
    layout.begin(ranks.len(), out);
    walk(set, ranks, reverse).for_each(|scored| layout.write(Member::Scored(scored), out));
}

fn list(s: &mut impl Data, args: Args, form: Form, out: &mut Reply) -> Outcome {
    let query = Query::parse(&args[2..], form)?;
    match s.keys().get(args[1])? {
        Some(set) => {
            write_range(set, query.ranks(set), query.reverse, Layout::new(query.with_scores, out), out)
        }
        None => out.array(0),
    }
    Ok(())
}

pub fn zrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, Form::Range, out)
}

pub fn zrevrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, Form::Reverse(By::Rank), out)
}

pub fn zrangebyscore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, Form::Forward(By::Score), out)
}

pub fn zrevrangebyscore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, Form::Reverse(By::Score), out)
}

pub fn zrangebylex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, Form::Forward(By::Name), out)
}

pub fn zrevrangebylex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, Form::Reverse(By::Name), out)
}

/// When scores differ, what a range of names holds depends on the shape of the tree, which a replay
/// may not share. So its effect gives the ranks.
fn propagate_by_rank(s: &mut impl Data, head: Args, ranks: Range<usize>) {
    let (first, last) = if ranks.is_empty() { (1, 0) } else { (ranks.start, ranks.end - 1) };
    s.propagate(&[head, &[&Text::from(first as i64), &Text::from(last as i64)]].concat());
}

pub fn zrangestore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let query = Query::parse(&args[3..], Form::Store)?;
    let (mut result, mut ranks) = (SortedSet::default(), 0..0);
    let (keys, limits) = s.keys_and_limits();
    if let Some(set) = keys.get(args[2])? {
        ranks = query.ranks(set);
        // Redis knows the size ahead only by rank. It shows, because a listpack stores -0 as 0.
        if query.by == By::Rank {
            result.expect(ranks.len(), limits);
        }
        crate::work::count_sorting(ranks.len());
        for scored in walk(set, ranks.clone(), query.reverse) {
            result.insert(&scored.member.text(), scored.score(), limits);
        }
    }
    out.count(result.len());
    s.store(args[1], result.into(), Event::SortedSet("zrangestore"));
    if query.by == By::Name {
        propagate_by_rank(s, &args[..3], ranks);
    }
    Ok(())
}

fn count(s: &mut impl Data, args: Args, by: By, out: &mut Reply) -> Outcome {
    let interval = Interval::parse(by, args[2], args[3])?;
    out.count(s.keys().get(args[1])?.map_or(0, |set| interval.ranks(set, false).len()));
    Ok(())
}

pub fn zcount(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    count(s, args, By::Score, out)
}

pub fn zlexcount(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    count(s, args, By::Name, out)
}

fn remove(s: &mut impl Data, args: Args, by: By, event: &'static str, out: &mut Reply) -> Outcome {
    let (interval, mut removed) = (Interval::parse(by, args[2], args[3])?, 0);
    if let Some(set) = s.keys().get_mut::<SortedSet>(args[1])?
        && let ranks = interval.ranks(set, false)
        && !ranks.is_empty()
    {
        removed = ranks.len();
        set.remove_range(ranks.clone());
        let emptied = set.is_empty();
        shrunk(s, args[1], Event::SortedSet(event), removed, emptied);
        if by == By::Name {
            propagate_by_rank(s, &[b"ZREMRANGEBYRANK", args[1]], ranks);
        }
    }
    out.count(removed);
    Ok(())
}

pub fn zremrangebyrank(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    remove(s, args, By::Rank, "zremrangebyrank", out)
}

pub fn zremrangebyscore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    remove(s, args, By::Score, "zremrangebyscore", out)
}

pub fn zremrangebylex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    remove(s, args, By::Name, "zremrangebylex", out)
}
