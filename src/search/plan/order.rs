//! Picks the first few matches in some order, without sorting them all.

use std::cmp::Ordering;
use std::hint::black_box;

use super::{Hit, Hits, Search};
use crate::datatypes::json::sort::heap_sort;
use crate::search::definition::FieldOptions;
use crate::search::index::column::Contents;
use crate::search::index::numbers::Numbers;
use crate::search::index::strings::Strings;

/// What a document sorts by. One that has no value comes last, in either direction.
#[derive(Clone, Copy)]
pub enum SortValue<'a> {
    Number(f64),
    Text(&'a [u8]),
    Missing,
}

pub enum SortBy<'a> {
    /// Whatever the hits have as their scores, which may be distances. NaN is none.
    Score,
    Numbers(&'a Numbers),
    Stored(&'a Strings),
    /// Of a field that is not SORTABLE, read from the keys for this search.
    Loaded(Strings),
    Key,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    OldestFirst,
    NewestFirst,
    ByKey,
}

pub struct Order<'a> {
    pub search: &'a Search<'a>,
    pub by: SortBy<'a>,
    pub is_descending: bool,
    pub ties: Ties,
}

/// The start of a value, which settles most comparisons, with its hit.
type Candidate = (u64, Hit);

impl<'a> Search<'a> {
    pub fn sort_by(&self, field: usize, hits: &Hits) -> SortBy<'a> {
        let (definition, column) = (&self.index.definition.fields[field], &self.index.columns[field]);
        if let Contents::Numbers(numbers) = &column.contents {
            return SortBy::Numbers(numbers);
        } else if definition.has(FieldOptions::SORTABLE) {
            return SortBy::Stored(&column.sorted);
        }
        let mut loaded = Strings::default();
        for doc in hits.documents() {
            if let Some(text) =
                self.index.source(self.database, doc).and_then(|it| definition.locator.first_text(it))
            {
                loaded.add(doc, &text);
            }
        }
        SortBy::Loaded(loaded)
    }
}

impl Order<'_> {
    #[inline]
    pub fn value_of(&self, hit: Hit) -> SortValue<'_> {
        match &self.by {
            SortBy::Score if hit.score.is_nan() => SortValue::Missing,
            SortBy::Score => SortValue::Number(hit.score),
            SortBy::Numbers(numbers) => numbers.get(hit.doc).map_or(SortValue::Missing, SortValue::Number),
            &SortBy::Stored(strings) | SortBy::Loaded(strings) => {
                strings.get(hit.doc).map_or(SortValue::Missing, SortValue::Text)
            }
            SortBy::Key => SortValue::Text(self.search.index.documents.key(hit.doc)),
        }
    }

    /// A number that is lower for values that come earlier. Different texts can have the same one.
    #[inline]
    pub fn rank(&self, value: SortValue) -> u64 {
        let ascending = match value {
            SortValue::Missing => return u64::MAX,
            SortValue::Number(number) => {
                // Adding 0 makes the two zeros one.
                let bits = (number + 0.0).to_bits();
                if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
            }
            SortValue::Text(text) => match text.first_chunk() {
                Some(start) => u64::from_be_bytes(*start),
                None => text.iter().rev().fold(0, |start, byte| start >> 8 | u64::from(*byte) << 56),
            },
        };
        (if self.is_descending { !ascending } else { ascending }).min(u64::MAX - 1)
    }

    /// For values of the same rank.
    fn compare_rest(&self, left: SortValue, right: SortValue) -> Ordering {
        match (left, right) {
            (SortValue::Text(left), SortValue::Text(right)) if self.is_descending => right.cmp(left),
            (SortValue::Text(left), SortValue::Text(right)) => left.cmp(right),
            _ => Ordering::Equal,
        }
    }

    #[inline(always)]
    fn is_before(&self, (left_rank, left): &Candidate, (right_rank, right): &Candidate) -> bool {
        if left_rank != right_rank { left_rank < right_rank } else { self.wins_tie(left, right) }
    }

    fn wins_tie(&self, left: &Hit, right: &Hit) -> bool {
        let documents = &self.search.index.documents;
        let by_value = self.compare_rest(self.value_of(*left), self.value_of(*right));
        let order = by_value.then_with(|| match self.ties {
            Ties::OldestFirst => left.doc.cmp(&right.doc),
            Ties::NewestFirst => right.doc.cmp(&left.doc),
            Ties::ByKey => documents.key(left.doc).cmp(documents.key(right.doc)),
        });
        order.is_lt()
    }

    /// Restores a heap whose top is the last in order, after its top has been replaced.
    fn sift_down(&self, heap: &mut [Candidate], mut parent: usize) {
        while let Some(children @ [first, ..]) = heap.get(2 * parent + 1..) {
            let later =
                2 * parent + 1 + usize::from(children.get(1).is_some_and(|it| self.is_before(first, it)));
            if !self.is_before(&heap[parent], &heap[later]) {
                return;
            }
            heap.swap(parent, later);
            parent = later;
        }
    }

    /// The first `count`, in order. With `after`, which needs [`Ties::ByKey`], only those beyond that value and key.
    pub fn first(&self, hits: Hits, count: usize, after: Option<(SortValue, &[u8])>) -> Vec<Hit> {
        let list = match (&self.by, hits) {
            _ if count == 0 => return Vec::new(),
            (SortBy::Numbers(numbers), Hits::Set(set)) if !matches!(after, Some((SortValue::Missing, _))) => {
                let after =
                    if let Some((SortValue::Number(number), _)) = after { Some(number) } else { None };
                let shortlist = numbers.shortlist(&set, count, self.is_descending, after);
                // In a loop of their own, the waits for these values overlap.
                black_box(shortlist.iter().filter_map(|doc| numbers.get(*doc)).sum::<f64>());
                shortlist.into_iter().map(|doc| Hit { doc, score: 0.0 }).collect()
            }
            (_, hits) => hits.into_list(),
        };
        let after = after.map(|(value, key)| (self.rank(value), value, key));
        let mut heap: Vec<Candidate> = Vec::with_capacity(count.min(list.len()));
        let mut last_rank = u64::MAX;
        for hit in list {
            let value = self.value_of(hit);
            let candidate = (self.rank(value), hit);
            let is_shown = |(rank, shown, key): (u64, SortValue, &[u8])| {
                let by_value = candidate.0.cmp(&rank).then_with(|| self.compare_rest(value, shown));
                by_value.then_with(|| self.search.index.documents.key(hit.doc).cmp(key)).is_le()
            };
            if candidate.0 > last_rank || after.is_some_and(is_shown) {
                continue;
            } else if heap.len() < count {
                heap.push(candidate);
                if heap.len() < count {
                    continue;
                }
                self.make_heap(&mut heap);
            } else if self.is_before(&candidate, &heap[0]) {
                heap[0] = candidate;
                self.sift_down(&mut heap, 0);
            }
            last_rank = heap[0].0;
        }
        if heap.len() < count {
            self.make_heap(&mut heap);
        }
        for end in (1..heap.len()).rev() {
            heap.swap(0, end);
            self.sift_down(&mut heap[..end], 0);
        }
        heap.into_iter().map(|(_, hit)| hit).collect()
    }

    fn make_heap(&self, heap: &mut [Candidate]) {
        (0..heap.len() / 2).rev().for_each(|parent| self.sift_down(heap, parent));
    }
}

/// Puts documents with their distances in ascending order of the documents, as hits are.
pub fn by_document(found: &[(u32, f64)]) -> Vec<Hit> {
    let mut hits: Vec<_> = found.iter().map(|(doc, distance)| Hit { doc: *doc, score: *distance }).collect();
    heap_sort(&mut hits, &|left, right| left.doc < right.doc);
    hits
}
