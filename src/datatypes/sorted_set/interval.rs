//! The part of a sorted set that two arguments mark out, by rank, score or name.

use std::cmp::Ordering;
use std::ops::Range;

use crate::datatypes::collection::index_range;
use crate::datatypes::prelude::*;
use crate::text::float::parse_double_leniently;
use crate::types::sorted_set::{Scored, SortedSet};

#[derive(Clone, Copy, PartialEq)]
pub enum By {
    Rank,
    Score,
    Name,
}

pub enum Interval<'a> {
    Ranks(i64, i64),
    Between(Bound<'a>, Bound<'a>),
}

pub struct Bound<'a> {
    at: Point<'a>,
    exclusive: bool,
}

enum Point<'a> {
    Score(f64),
    Name(&'a [u8]),
    BeforeAll,
    AfterAll,
}

impl<'a> Bound<'a> {
    fn score(word: &[u8]) -> Outcome<Self> {
        let number = word.strip_prefix(b"(");
        let score = parse_double_leniently(number.unwrap_or(word)).ok_or("ERR min or max is not a float")?;
        Ok(Self { at: Point::Score(score), exclusive: number.is_some() })
    }

    fn name(word: &'a [u8]) -> Outcome<Self> {
        let at = match word {
            [b'(' | b'[', name @ ..] => Point::Name(name),
            [b'-'] | [b'-', 0, ..] => Point::BeforeAll,
            [b'+'] | [b'+', 0, ..] => Point::AfterAll,
            _ => return Err("ERR min or max not valid string range item".into()),
        };
        Ok(Self { at, exclusive: word[0] == b'(' })
    }

    /// Whether `scored` lies on the `outer` side of this bound.
    fn excludes(&self, scored: Scored, outer: Ordering) -> bool {
        let side = match self.at {
            Point::Score(score) => scored.score().partial_cmp(&score).unwrap_or(outer),
            Point::Name(name) => (*scored.member.text()).cmp(name),
            Point::BeforeAll => Ordering::Greater,
            Point::AfterAll => Ordering::Less,
        };
        side == outer || (side.is_eq() && self.exclusive)
    }
}

impl<'a> Interval<'a> {
    pub fn parse(by: By, low: &'a [u8], high: &'a [u8]) -> Outcome<Self> {
        Ok(match by {
            By::Rank => Self::Ranks(integer(low)?, integer(high)?),
            By::Score => Self::Between(Bound::score(low)?, Bound::score(high)?),
            By::Name => Self::Between(Bound::name(low)?, Bound::name(high)?),
        })
    }

    /// The result counts from the lowest member, even when the given ranks are in `reverse`.
    pub fn ranks(&self, set: &SortedSet, reverse: bool) -> Range<usize> {
        match self {
            Self::Ranks(start, stop) => {
                let ranks = index_range(*start, *stop, set.len());
                if reverse { set.len() - ranks.end..set.len() - ranks.start } else { ranks }
            }
            Self::Between(low, high) => set.ranks_between(
                &|scored| low.excludes(scored, Ordering::Less),
                &|scored| high.excludes(scored, Ordering::Greater),
                reverse,
            ),
        }
    }
}
