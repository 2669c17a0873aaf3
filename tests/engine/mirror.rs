//! A copy of the data that learns of changes only as an observer, in the way of an index.

use std::collections::{BTreeMap, BTreeSet};

use minium::keyspace::{Change, Database, Entry, Keyspace, Observer};
use minium::rdb::payload;

/// A value's bytes and its deadline.
type Content = (Vec<u8>, Option<i64>);

#[derive(Default)]
struct Copy {
    known: BTreeMap<Vec<u8>, Content>,
    /// The keys to look up again.
    stale: BTreeSet<Vec<u8>>,
}

pub struct Mirror(Vec<Copy>);

fn content(entry: &Entry) -> Content {
    (entry.value().string().map_or_else(|| payload::dump(entry.value()), |it| it.to_vec()), entry.deadline())
}

fn contents(database: &Database) -> BTreeMap<Vec<u8>, Content> {
    database.table().iter().map(|entry| (entry.key().to_vec(), content(entry))).collect()
}

impl Copy {
    fn catch_up(&mut self, database: &Database) {
        for key in std::mem::take(&mut self.stale) {
            match database.table().get(&key) {
                Some(entry) => self.known.insert(key, content(entry)),
                None => self.known.remove(&key),
            };
        }
        assert!(self.known == contents(database), "a change was not told");
    }
}

impl Observer for Mirror {
    fn before(&mut self, change: Change) {
        match change {
            Change::Key { database, key, old } => {
                let copy = &mut self.0[database];
                if copy.stale.insert(key.into()) {
                    assert!(old.map(content).as_ref() == copy.known.get(key), "a change was told too late");
                }
            }
            Change::Flush { database, old } => std::mem::take(&mut self.0[database]).catch_up(old),
            Change::Fill { database, new } => {
                let copy = &mut self.0[database];
                assert!(copy.known.is_empty() && copy.stale.is_empty(), "a database with keys was filled");
                copy.known = contents(new);
            }
            Change::Swap(first, second) => self.0.swap(first, second),
            Change::Arrival { .. } | Change::Rename { .. } => {}
        }
    }
}

impl Mirror {
    /// The keyspace must be empty.
    pub fn attach(keys: &mut Keyspace) {
        keys.add_observer(Self(keys.databases().iter().map(|_| Copy::default()).collect()));
    }

    /// Fails unless what it has been told is enough to have the same data.
    pub fn check(keys: &mut Keyspace) {
        let mut copies = std::mem::take(&mut keys.observer::<Self>().unwrap().0);
        for (copy, database) in copies.iter_mut().zip(keys.databases()) {
            copy.catch_up(database);
        }
        keys.observer::<Self>().unwrap().0 = copies;
    }
}
