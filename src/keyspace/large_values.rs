//! The large values that a snapshot or an undo log has frozen and has yet to write, first come first.
//!
//! It follows each from key to key, and takes it over when the keyspace lets go of it. Strings and hash tables are
//! read in place, and the others share their memory with the frozen copy, so none is freed until it is written.

use std::collections::VecDeque;
use std::ops::Range;

use super::snapshot::Heading;
use super::{Database, Entry, Garbage};
use crate::rdb::{self, SlicedValue, Style};
use crate::types::blob::Blob;
use crate::types::hashing::hash;
use crate::types::table::Table;
use crate::types::value::Value;

struct Frozen {
    heading: Heading,
    /// What precedes the value in the file.
    key: Vec<u8>,
    sliced: SlicedValue,
    place: Place,
}

enum Place {
    /// Between two keys.
    Moving,
    /// Under the [`address`] that is this blob's key.
    InKeyspace(Blob),
    /// With the memory that it takes.
    Here(Value, usize),
}

#[derive(Default)]
pub(super) struct LargeValues {
    queue: VecDeque<Frozen>,
    /// How many have left the queue. A value's number is this and its index.
    finished: usize,
    /// Those that are in the keyspace. A blob's key is the address, and its tail the number.
    numbers: Table<Blob>,
    /// The memory of those that it has taken over.
    pub held: usize,
}

/// Elements that are looked at to tell a value's memory.
pub(super) const SAMPLES: usize = 64;

fn address(database: usize, key: &[u8]) -> Vec<u8> {
    [&database.to_le_bytes(), key].concat()
}

fn database_and_key(address: &[u8]) -> (usize, &[u8]) {
    let (database, key) = address.split_first_chunk().expect("an address");
    (usize::from_le_bytes(*database), key)
}

fn number_of(blob: &Blob) -> usize {
    usize::from_le_bytes(blob.tail().try_into().expect("a number"))
}

impl LargeValues {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// `home` is the entry's database, unless that has been flushed. Returns the value's type code.
    pub fn add(&mut self, heading: Heading, home: Option<usize>, entry: &mut Entry, style: Style) -> u8 {
        let sliced = SlicedValue::new(entry.object_mut().expect("a large value"), style);
        let (code, number, mut key) = (sliced.code, self.finished + self.queue.len(), Vec::new());
        rdb::write_key(&mut key, entry.key(), entry.deadline(), code);
        self.queue.push_back(Frozen { heading, key, sliced, place: Place::Moving });
        match home {
            Some(home) => self.put_at(number, home, entry.key()),
            None => self.hold(number, entry.take_object().expect("a large value")),
        }
        code
    }

    /// Stops following the value of this key, and returns its number, if it is frozen.
    pub fn pick_up(&mut self, database: usize, key: &[u8]) -> Option<usize> {
        if self.numbers.is_empty() {
            None
        } else {
            self.numbers.remove(&address(database, key)).as_ref().map(number_of)
        }
    }

    pub fn put_at(&mut self, number: usize, database: usize, key: &[u8]) {
        let address = Blob::new(&address(database, key), &number.to_le_bytes());
        self.numbers.insert(address.clone());
        self.queue[number - self.finished].place = Place::InKeyspace(address);
    }

    /// The entry is about to lose its value.
    pub fn take_over(&mut self, database: usize, entry: &mut Entry) {
        if entry.object().is_some()
            && let Some(number) = self.pick_up(database, entry.key())
            && let Some(value) = entry.object_mut()
        {
            self.hold(number, value.take());
        }
    }

    fn hold(&mut self, number: usize, value: Value) {
        let bytes = value.memory(SAMPLES);
        self.held += bytes;
        self.queue[number - self.finished].place = Place::Here(value, bytes);
    }

    pub fn before_editing(&mut self, database: usize, key: &[u8], string: &[u8], edited: Range<usize>) {
        if let Some(number) = self.numbers.get(&address(database, key)).map(number_of) {
            self.queue[number - self.finished].sliced.before_editing(string, edited);
        }
    }

    pub fn before_flush(&mut self, number: usize, database: &mut Database) {
        for address in self.numbers.iter().cloned().collect::<Vec<_>>() {
            let (home, key) = database_and_key(address.key());
            if home == number {
                let entry = database.table.get_mut(key).expect("a frozen value has its key");
                // An undo log may put the database back.
                database.field_deadlines.replace(hash(key), entry.field_deadline(), None);
                self.take_over(home, entry);
            }
        }
    }

    pub fn swap(&mut self, first: usize, second: usize) {
        for address in std::mem::take(&mut self.numbers).iter() {
            let (old, key) = database_and_key(address.key());
            let new = [(first, second), (second, first)].into_iter().find(|(from, _)| *from == old);
            self.put_at(number_of(address), new.map_or(old, |(_, to)| to), key);
        }
    }

    /// The first value's database, and what precedes it in the file.
    pub fn start_first(&mut self) -> (Heading, Vec<u8>) {
        (self.queue[0].heading, std::mem::take(&mut self.queue[0].key))
    }

    pub fn first<'a>(
        &'a mut self,
        databases: &'a mut [Database],
    ) -> (&'a mut SlicedValue, Option<&'a mut Value>) {
        let Frozen { sliced, place, .. } = &mut self.queue[0];
        let value = match place {
            Place::Moving => None,
            Place::Here(value, _) => Some(value),
            Place::InKeyspace(address) => {
                let (database, key) = database_and_key(address.key());
                databases[database].table.get_mut(key).and_then(Entry::object_mut)
            }
        };
        (sliced, value)
    }

    /// It has been written, or is no longer wanted.
    pub fn drop_first(&mut self, databases: &mut [Database], garbage: &mut Garbage) {
        let (sliced, value) = self.first(databases);
        if let Some(pieces) = sliced.abandon(value) {
            garbage.add(0, pieces);
        }
        self.finished += 1;
        match self.queue.pop_front().map(|frozen| frozen.place) {
            Some(Place::Here(value, bytes)) => {
                self.held -= bytes;
                garbage.free_value(value, false);
            }
            Some(Place::InKeyspace(address)) => _ = self.numbers.remove(address.key()),
            _ => {}
        }
        if self.is_empty() {
            *self = Self::default();
        }
    }
}
