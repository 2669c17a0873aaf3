//! Finding series by their labels, at the cost of those that have one of the labels.
//!
//! A database of many keys gets an index at its first query, by one walk over its keys. From then on each series that
//! arrives or gets new labels is added. Nothing is taken out: a query checks each series that the index names, and an
//! index that has doubled is dropped, to be built again by the next query.

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use foldhash::fast::FixedState;

use super::filter::{Filter, sorted};
use super::rules::Shelf;
use super::series::{Series, Settings};
use crate::keyspace::{Change, Entry, Keyspace, Observer};
use crate::types::rank_tree::RankTree;
use crate::types::value::Kind;
use crate::work;

/// A table with no more keys than this is walked as quickly.
const FEW_KEYS: usize = 128;

/// The hash of a label with its value, and a key that has had them.
type Posting = (u64, Rc<[u8]>);

struct Index {
    database: usize,
    postings: RankTree<Posting>,
    max_len: usize,
}

fn hash_of(label: &[u8], value: &[u8]) -> u64 {
    FixedState::default().hash_one((label, value))
}

fn settings_of(entry: &Entry) -> Option<&Settings> {
    entry.object().and_then(Series::of).map(|series| &*series.settings)
}

impl Index {
    fn build(keys: &Keyspace) -> Self {
        let table = keys.database().table();
        work::count(work::PER_ENTRY * table.len());
        let mut index = Self { database: keys.selected, postings: RankTree::default(), max_len: 0 };
        for entry in table.iter() {
            if let Some(settings) = settings_of(entry) {
                index.add(entry.key(), settings);
            }
        }
        // The additions that outdate it pay for the next walk.
        index.max_len = 2 * index.postings.len() + table.len() / 4 + FEW_KEYS;
        index
    }

    fn add(&mut self, key: &[u8], settings: &Settings) {
        let key = Rc::<[u8]>::from(key);
        for (label, value) in &settings.labels {
            let posting = (hash_of(label, value), key.clone());
            if self.postings.get(self.postings.partition_point(|it| *it < posting)) != Some(&posting) {
                self.postings.insert(posting.clone(), |it| *it < posting);
            }
        }
    }

    fn ranks(&self, label: &[u8], value: &[u8]) -> Range<usize> {
        let hash = hash_of(label, value);
        self.postings.partition_point(|it| it.0 < hash)..self.postings.partition_point(|it| it.0 <= hash)
    }

    /// The keys under the filter that has the fewest.
    fn candidates(&self, filters: &[Filter]) -> Vec<Rc<[u8]>> {
        let ranks_of = |filter: &Filter| -> Option<Vec<_>> {
            Some(filter.required_values()?.iter().map(|value| self.ranks(filter.label, value)).collect())
        };
        let total = |ranks: &Vec<Range<usize>>| ranks.iter().map(Range::len).sum::<usize>();
        let fewest = filters.iter().filter_map(ranks_of).min_by_key(total).unwrap_or_default();
        fewest.into_iter().flat_map(|ranks| self.postings.range(ranks)).map(|it| it.1.clone()).collect()
    }
}

#[derive(Default)]
struct Indexes(Vec<Index>);

impl Indexes {
    fn add(&mut self, database: usize, key: &[u8], settings: &Settings) {
        if let Some(index) = self.0.iter_mut().find(|index| index.database == database) {
            index.add(key, settings);
        }
        self.0.retain(|index| index.postings.len() <= index.max_len);
    }
}

impl Observer for Indexes {
    fn before(&mut self, change: Change) {
        match change {
            Change::Arrival { database, entry } if let Some(settings) = settings_of(entry) => {
                self.add(database, entry.key(), settings);
            }
            Change::Flush { database, .. } | Change::Fill { database, .. } => {
                self.0.retain(|index| index.database != database);
            }
            Change::Swap(..) => self.0.clear(),
            _ => {}
        }
    }
}

/// For a series that a command has made, or given these settings.
pub fn note(keys: &mut Keyspace, key: &[u8], settings: &Settings) {
    let database = keys.selected;
    if let Some(indexes) = keys.observer::<Indexes>() {
        indexes.add(database, key, settings);
    }
}

fn candidates(keys: &mut Keyspace, filters: &[Filter]) -> Vec<Rc<[u8]>> {
    let (database, table) = (keys.selected, keys.database().table());
    if table.len() <= FEW_KEYS {
        return table.iter().filter(|it| settings_of(it).is_some()).map(|it| it.key().into()).collect();
    }
    let mut indexes = keys.observer::<Indexes>().map(std::mem::take).unwrap_or_default();
    let place = indexes.0.iter().position(|index| index.database == database).unwrap_or_else(|| {
        indexes.0.push(Index::build(keys));
        indexes.0.len() - 1
    });
    let found = indexes.0[place].candidates(filters);
    keys.add_observer(indexes);
    found
}

/// The keys of the series that pass all the filters, in order.
pub fn find(keys: &mut Keyspace, filters: &[Filter]) -> Vec<Rc<[u8]>> {
    let mut found = candidates(keys, filters);
    work::count(work::PER_ENTRY * found.len());
    let shelf = Shelf::of(keys);
    found.retain(|key| {
        shelf.get(key).is_some_and(|it| filters.iter().all(|filter| filter.passes(&it.settings)))
    });
    sorted(found)
}
