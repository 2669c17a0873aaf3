//! What the commands on lists, hashes, sets and sorted sets share.

use std::cmp::Ordering;
use std::ops::Range;

use super::prelude::*;
use crate::types::list::End;
use crate::work;

/// The indexes from `start` to `stop` inclusive, where negative ones count from the end.
pub fn index_range(start: i64, stop: i64, len: usize) -> Range<usize> {
    let len = len as i64;
    let from_front = |index: i64| if index < 0 { index + len } else { index };
    let (start, last) = (from_front(start).max(0), from_front(stop).min(len - 1));
    if start > last { 0..0 } else { start as usize..last as usize + 1 }
}

/// The indexes of up to `count` elements at one end.
pub fn end_range(end: End, count: usize, len: usize) -> Range<usize> {
    if end == End::Front { 0..count.min(len) } else { len.saturating_sub(count)..len }
}

/// An integer whose sign gives a direction, so that it must have a negation.
pub fn signed_count(word: &[u8]) -> Outcome<i64> {
    integer_in(word, -i64::MAX..=i64::MAX)
}

/// The count that may follow the key of a pop.
pub fn pop_count(args: Args) -> Outcome<Option<usize>> {
    match args[2..] {
        [] => Ok(None),
        [count] => Ok(Some(saturated(at_least(count, 0, "ERR value is out of range, must be positive")?))),
        _ => Err(Error::SYNTAX),
    }
}

/// Splits `numkeys key… rest…`. `None` if there are fewer keys than it says.
pub fn counted_keys<'a>(words: Args<'a>) -> Outcome<Option<(Args<'a>, Args<'a>)>> {
    let count = at_least(words[0], 1, "ERR numkeys should be greater than 0")?;
    Ok(words[1..].split_at_checked(saturated(count)))
}

/// The value of a LIMIT on the size of an intersection, where 0 means none.
pub fn cardinality_limit(word: &[u8]) -> Outcome<usize> {
    at_least(word, 0, "ERR LIMIT can't be negative").map(zero_as_all)
}

pub fn zero_as_all(count: i64) -> usize {
    if count == 0 { usize::MAX } else { saturated(count) }
}

/// `names` are the keywords for the front and the back.
pub fn parse_end(word: &[u8], names: [&str; 2]) -> Outcome<End> {
    let index = names.iter().position(|name| is(word, name)).ok_or(Error::SYNTAX)?;
    Ok([End::Front, End::Back][index])
}

/// The arguments of LMPOP and ZMPOP.
pub struct MultiPop<'a> {
    pub keys: Args<'a>,
    pub end: End,
    pub count: usize,
}

impl<'a> MultiPop<'a> {
    /// `words` start at the number of keys.
    pub fn parse(words: Args<'a>, end_names: [&str; 2]) -> Outcome<Self> {
        let Some((keys, [end, options @ ..])) = counted_keys(words)? else { return Err(Error::SYNTAX) };
        let end = parse_end(end, end_names)?;
        let count = match options {
            [] => 1,
            [option, count, ..] if is(option, "count") => {
                at_least(count, 1, "ERR count should be greater than 0")?
            }
            _ => return Err(Error::SYNTAX),
        };
        if options.len() > 2 { Err(Error::SYNTAX) } else { Ok(Self { keys, end, count: saturated(count) }) }
    }
}

/// Whether a difference is cheaper by looking each member of the first operand up in the others
/// than by going through them all. Most lookups end early, so they count half.
pub fn difference_favours_lookups(sizes: impl Iterator<Item = usize> + Clone) -> bool {
    let mut sizes = sizes.map(|size| size as u64);
    let present = sizes.clone().filter(|size| *size > 0).count() as u64;
    let total: u64 = sizes.clone().sum();
    sizes.next().unwrap_or(0) * present / 2 <= total
}

/// Reports that elements were removed, and deletes the key if they were the last.
pub fn shrunk(s: &mut impl Data, key: &[u8], event: Event, removed: usize, emptied: bool) {
    s.weigh(removed);
    s.changed(key, event);
    if emptied {
        s.delete(key);
    }
}

/// The indexes `0..len` in order. Equal ones stay as they are, whichever the direction.
pub fn stable_order(len: usize, descending: bool, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    work::count_sorting(len);
    let mut order: Vec<_> = (0..len).collect();
    order.sort_by(|a, b| if descending { compare(*b, *a) } else { compare(*a, *b) });
    order
}
