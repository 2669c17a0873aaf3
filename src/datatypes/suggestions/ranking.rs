//! Picks the best suggestions for a prefix.
//!
//! A suggestion ranks by its score over the root of one more than the letters left to type. Each match is looked at,
//! but a score is a bound of that rank, so most are passed over by their score alone. A fuzzy search makes each prefix
//! that is one edit away, trying only the letters that the dictionary has at that place.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::dictionary::{Dictionary, Suggestion};
use crate::text::case::lowercase;
use crate::work;

/// The rank of the suggestion that is the prefix itself, as Redis reports it.
const EXACT: f32 = 2_147_483_648.0;
/// What is left of the rank of a match that needs an edit.
const AFTER_EDIT: f32 = 0.125;

/// The better of two is the lesser, so a heap has the worst on top.
pub struct Ranked<'a> {
    pub rank: f32,
    pub suggestion: &'a Suggestion,
    position: usize,
}

impl Ord for Ranked<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.total_cmp(&self.rank).then(self.position.cmp(&other.position))
    }
}

impl PartialOrd for Ranked<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.position == other.position
    }
}

impl Eq for Ranked<'_> {}

fn letters(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|_, next| next & 0xc0 == 0x80)
}

pub fn best<'a>(dictionary: &'a Dictionary, prefix: &[u8], fuzzy: bool, most: usize) -> Vec<Ranked<'a>> {
    let prefix = lowercase(prefix);
    let typed = letters(&prefix).count();
    let mut ranges = BinaryHeap::new();
    let mut add =
        |range: Range<usize>| ranges.extend((!range.is_empty()).then_some((range.start, range.end)));
    let plain = dictionary.starting_with(&prefix);
    let exact = plain.start..dictionary.0.partition_point(|other| other.folded() <= &prefix[..]);
    add(plain);
    if fuzzy {
        each_edit(dictionary, &prefix, &mut |edited| add(dictionary.starting_with(edited)));
    }
    let mut kept = BinaryHeap::<Ranked>::new();
    let mut seen = 0;
    for (start, end) in ranges.into_sorted_vec() {
        let range = start.max(seen)..end;
        seen = seen.max(end);
        work::count(range.len());
        for (position, suggestion) in range.clone().zip(dictionary.0.range(range)) {
            let is_full = kept.len() >= most;
            let is_low = is_full && kept.peek().is_none_or(|worst| suggestion.score.max(0.0) < worst.rank);
            if is_low && !exact.contains(&position) {
                continue;
            }
            kept.push(Ranked { rank: rank_of(suggestion, &prefix, typed), suggestion, position });
            if is_full {
                kept.pop();
            }
        }
    }
    kept.into_sorted_vec()
}

fn rank_of(suggestion: &Suggestion, prefix: &[u8], typed: usize) -> f32 {
    let folded = suggestion.folded();
    if folded == prefix {
        return EXACT;
    }
    let untyped = letters(folded).count().abs_diff(typed);
    let rank = (f64::from(suggestion.score) / (1.0 + untyped as f64).sqrt()) as f32;
    if folded.starts_with(prefix) { rank } else { rank * AFTER_EDIT }
}

/// Gives the prefix with a letter dropped, changed or added.
fn each_edit(dictionary: &Dictionary, prefix: &[u8], found: &mut dyn FnMut(&[u8])) {
    let mut at = 0;
    for letter in letters(prefix) {
        let (before, from, after) = (&prefix[..at], &prefix[at..], &prefix[at + letter.len()..]);
        let mut rest = dictionary.starting_with(before);
        if rest.is_empty() {
            return;
        }
        found(&[before, after].concat());
        while let Some(next) = dictionary.0.range(rest.clone()).next() {
            work::count(8 * work::PER_ENTRY);
            let Some(other) = letters(&next.folded()[at..]).next() else {
                rest.start += 1;
                continue;
            };
            found(&[before, other, after].concat());
            found(&[before, other, from].concat());
            rest.start = dictionary.starting_with(&next.folded()[..at + other.len()]).end;
        }
        at += letter.len();
    }
}
