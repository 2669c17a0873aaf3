//! The names of database 0's keys in order, so that listing a user's keys costs what that user has.
//!
//! A store has none until a user lists keys among many. They are then gathered in slices, and until that is done a
//! listing walks the whole table. New keys are added as they come. The names of removed keys stay until a listing meets
//! them, or until they are the greater part and all are gathered again.

use std::collections::BTreeSet;
use std::ops::Bound;

use crate::keyspace::{Change, Observer};
use crate::server::Server;
use crate::work;

/// A table with no more keys than this is walked as quickly.
const FEW_KEYS: usize = 2048;
const BUCKETS_PER_SLICE: usize = 256;

struct KeyNames {
    names: BTreeSet<Box<[u8]>>,
    /// Where the walk that gathers them goes on.
    cursor: Option<u64>,
}

impl KeyNames {
    fn new() -> Self {
        Self { names: BTreeSet::new(), cursor: Some(0) }
    }
}

impl Observer for KeyNames {
    fn before(&mut self, change: Change) {
        match change {
            Change::Key { database: 0, key, old: None } => _ = self.names.insert(key.into()),
            Change::Flush { database: 0, .. } | Change::Fill { database: 0, .. } | Change::Swap(..) => {
                *self = Self::new();
            }
            _ => {}
        }
    }
}

pub fn has_work(s: &mut Server) -> bool {
    s.keys.observer::<KeyNames>().is_some_and(|it| it.cursor.is_some())
}

/// Does one slice of the gathering.
pub fn advance(s: &mut Server) {
    let len = s.keys.databases()[0].table().len();
    let Some(known) = s.keys.observer::<KeyNames>() else { return };
    if known.names.len() > 2 * len + FEW_KEYS {
        *known = KeyNames::new();
    }
    let Some(mut cursor) = known.cursor else { return };
    let mut found = Vec::new();
    for _ in 0..BUCKETS_PER_SLICE {
        cursor = s.keys.databases()[0].table().scan(cursor, |entry| found.push(Box::from(entry.key())));
        if cursor == 0 {
            break;
        }
    }
    if let Some(known) = s.keys.observer::<KeyNames>() {
        known.names.extend(found);
        known.cursor = Some(cursor).filter(|cursor| *cursor != 0);
    }
}

/// The keys that start with one of the prefixes and that `accept` takes, in order. Expired ones are included.
pub fn find(s: &mut Server, mut prefixes: Vec<&[u8]>, accept: &dyn Fn(&[u8]) -> bool) -> Vec<Box<[u8]>> {
    prefixes.sort_unstable();
    prefixes.dedup_by(|later, earlier| later.starts_with(earlier));
    let has_many = s.keys.databases()[0].table().len() > FEW_KEYS;
    if has_many && s.keys.observer::<KeyNames>().is_none() {
        s.keys.add_observer(KeyNames::new());
    }
    let Some(known) = s.keys.observer::<KeyNames>().filter(|it| it.cursor.is_none()) else {
        work::count(work::PER_ENTRY * s.keys.databases()[0].table().len());
        let keys = s.keys.databases()[0].table().iter().map(|entry| entry.key());
        let mut found: Vec<Box<[u8]>> = keys.filter(|key| accept(key)).map(Box::from).collect();
        found.sort_unstable();
        return found;
    };
    let mut found = Vec::new();
    for prefix in prefixes {
        let from = known.names.range::<[u8], _>((Bound::Included(prefix), Bound::Unbounded));
        found.extend(from.take_while(|name| name.starts_with(prefix)).filter(|name| accept(name)).cloned());
    }
    let table = s.keys.databases()[0].table();
    let gone: Vec<_> = found.extract_if(.., |name| table.get(name).is_none()).collect();
    if let Some(known) = s.keys.observer::<KeyNames>() {
        gone.iter().for_each(|name| _ = known.names.remove(name));
    }
    found
}
