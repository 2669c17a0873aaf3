//! Picks the best suggestions for a prefix.
//!
//! A suggestion ranks by its score over the root of one more than the letters left to type. Each match is ranked,
//! and a heap keeps the best. A fuzzy search makes each prefix that is one edit away, trying only the letters that the
//! dictionary has at that place.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::dictionary::{Dictionary, Suggestion, letters};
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

pub fn best<'a>(dictionary: &'a Dictionary, prefix: &[u8], fuzzy: bool, most: usize) -> Vec<Ranked<'a>> {
    let prefix = lowercase(prefix);
    let typed = letters(&prefix).count();
    let mut ranges = BinaryHeap::new();
    let mut add =
        |range: Range<usize>| ranges.extend((!range.is_empty()).then_some((range.start, range.end)));
    let plain = dictionary.starting_with(&prefix);
    let exact = plain.start..dictionary.0.partition_point(|other| other.folded() <= &prefix[..]);
    add(plain.clone());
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
            let untyped = usize::from(suggestion.letters).abs_diff(typed);
            let rank = match (f64::from(suggestion.score) / (1.0 + untyped as f64).sqrt()) as f32 {
                _ if exact.contains(&position) => EXACT,
                rank if plain.contains(&position) => rank,
                rank => rank * AFTER_EDIT,
            };
            let ranked = Ranked { rank, suggestion, position };
            if kept.len() < most {
                kept.push(ranked);
            } else if let Some(mut worst) = kept.peek_mut()
                && ranked < *worst
            {
                *worst = ranked;
            }
        }
    }
    kept.into_sorted_vec()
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
