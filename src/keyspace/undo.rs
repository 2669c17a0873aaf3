//! Taking back all changes since a moment, such as those of an import that fails halfway.
//!
//! The first change to a key puts its old entry in a log, which is then run backwards. A database that was
//! empty, or has been flushed since, needs no records: it is put back whole.

use super::{Change, Database, Entry, Keyspace, Payload};
use crate::types::blob::Blob;
use crate::types::table::Table;
use crate::types::value::Pieces;

enum Record {
    Added(usize, Blob),
    Changed(usize, Entry),
    Flushed(usize, Box<Database>),
    Swapped(usize, usize),
}

pub struct Undo {
    log: Vec<Record>,
    /// For each database, the keys that have a record. `None` where none is needed.
    recorded: Vec<Option<Table<Blob>>>,
}

impl Undo {
    /// Returns the key if this is its first change.
    fn first_change(&mut self, database: usize, key: &[u8]) -> Option<Blob> {
        let recorded = self.recorded[database].as_mut().filter(|it| it.get(key).is_none())?;
        let key = Blob::new(key, &[]);
        recorded.insert(key.clone());
        Some(key)
    }

    pub(super) fn before_adding(&mut self, database: usize, key: &[u8]) {
        if let Some(key) = self.first_change(database, key) {
            self.log.push(Record::Added(database, key));
        }
    }

    pub(super) fn before_change(&mut self, database: usize, entry: &mut Entry, change: Change) {
        let Some(key) = self.first_change(database, entry.key()) else { return };
        let payload = match (entry.object_mut(), change) {
            (Some(value), Change::Loss) => Payload::Object(value.take()),
            (Some(value), Change::Edit) => Payload::Object(value.clone()),
            (None, _) => Payload::copy_of(key.key(), entry.value()),
        };
        let mut old = Entry::new(key.key(), payload, entry.deadline());
        old.set_access(entry.access());
        self.log.push(Record::Changed(database, old));
    }

    /// Gives the database back if it is not needed.
    pub(super) fn keep_flushed(&mut self, number: usize, database: Database) -> Option<Database> {
        if self.recorded[number].take().is_none() {
            return Some(database);
        }
        self.log.push(Record::Flushed(number, Box::new(database)));
        None
    }

    pub(super) fn swap(&mut self, first: usize, second: usize) {
        self.recorded.swap(first, second);
        self.log.push(Record::Swapped(first, second));
    }

    fn into_pieces(self) -> Pieces {
        let of_record = |record| match record {
            Record::Changed(_, entry) => Some(Box::new(Entry::into_pieces(entry)) as Pieces),
            Record::Flushed(_, database) => Some(Database::into_pieces(*database)),
            _ => None,
        };
        let keys = self.recorded.into_iter().flatten().flat_map(Table::into_entries).map(drop);
        let records =
            self.log.into_iter().flat_map(move |it| of_record(it).into_iter().flatten().chain([()]));
        Box::new(records.chain(keys))
    }
}

impl Keyspace {
    /// No snapshot may run until the log has been dropped or rolled back.
    pub fn start_undo(&mut self) {
        debug_assert!(!self.keepers.any());
        let mut undo = Undo { log: Vec::new(), recorded: Vec::new() };
        for (number, database) in self.databases.iter().enumerate() {
            let is_empty = database.table.is_empty();
            undo.recorded.push((!is_empty).then(Table::default));
            if is_empty {
                undo.log.push(Record::Flushed(number, Box::default()));
            }
        }
        self.keepers.undo = Some(Box::new(undo));
    }

    /// Stops recording. The log goes to [`Keyspace::roll_back`] or [`Keyspace::discard_undo`].
    pub fn end_undo(&mut self) -> Option<Undo> {
        self.keepers.undo.take().map(|undo| *undo)
    }

    pub fn discard_undo(&mut self, undo: Undo) {
        self.garbage.add(0, undo.into_pieces());
    }

    /// Takes back up to `records` changes, of which nobody is told. Returns whether all have been.
    pub fn roll_back(&mut self, undo: &mut Undo, records: usize) -> bool {
        // Nothing may expire on the way, or be noticed.
        let (was_replaying, notices) = (std::mem::replace(&mut self.replaying, true), self.notices.len());
        for record in undo.log.drain(undo.log.len().saturating_sub(records)..).rev() {
            let replaced = match record {
                Record::Added(database, key) => self.within(database, |keys| keys.remove(key.key())),
                Record::Changed(database, old) => self.within(database, |keys| keys.put(old)),
                Record::Flushed(number, old) => {
                    self.garbage.add_database(std::mem::replace(&mut self.databases[number], *old));
                    None
                }
                Record::Swapped(first, second) => {
                    self.swap(first, second);
                    None
                }
            };
            self.garbage.add_value(replaced.and_then(|mut entry| entry.take_object()));
        }
        self.replaying = was_replaying;
        self.notices.truncate(notices);
        undo.log.is_empty()
    }
}
