//! Taking back all changes since a moment, such as those of an import that fails halfway.
//!
//! The first change to a key puts its old entry in a log, which is then run backwards. A database that was
//! empty, or has been flushed since, needs no records: it is put back whole.
//!
//! A large value that is edited is not copied. It is frozen as for a snapshot, and only if the changes are taken
//! back is it written out and read again, in slices.

use std::any::Any;

use super::large_values::LargeValues;
use super::observers::Recorder;
use super::{Database, Entry, Fate, Keyspace, Payload};
use crate::rdb::{self, Reader, Style};
use crate::types::blob::Blob;
use crate::types::limits::Limits;
use crate::types::table::Table;
use crate::types::value::Pieces;

/// A value that takes more memory is frozen.
const MAX_COPIED: usize = 16 * 1024;
/// What one slice of a rollback writes and reads again.
const REBUILT_BYTES: usize = 64 * 1024;

enum Record {
    Added(usize, Blob),
    Changed(usize, Entry),
    /// With the key's record of use. The entry is the last of `rebuilt`.
    Frozen(usize, u32),
    Flushed(usize, Box<Database>),
    Swapped(usize, usize),
}

pub struct Undo {
    log: Vec<Record>,
    /// For each database, the keys that have a record. `None` where none is needed.
    recorded: Vec<Option<Table<Blob>>>,
    /// In a rollback, the frozen values are read again before anything changes.
    reader: Option<Reader>,
    rebuilt: Vec<Entry>,
}

impl Undo {
    /// Returns the key if this is its first change.
    fn first_change(&mut self, database: usize, key: &[u8]) -> Option<Blob> {
        let recorded = self.recorded[database].as_mut().filter(|it| it.get(key).is_none())?;
        let key = Blob::new(key, &[]);
        recorded.insert(key.clone());
        Some(key)
    }

    fn into_pieces(self) -> Pieces {
        let of_record = |record| match record {
            Record::Changed(_, entry) => Some(Pieces::of(Entry::into_pieces(entry))),
            Record::Flushed(_, database) => Some(Database::into_pieces(*database)),
            _ => None,
        };
        let keys = self.recorded.into_iter().flatten().flat_map(Table::into_entries).map(drop);
        let records =
            self.log.into_iter().flat_map(move |it| of_record(it).into_iter().flatten().chain([()]));
        Pieces::of(records.chain(keys))
    }
}

impl Recorder for Undo {
    fn before_adding(&mut self, database: usize, key: &[u8]) {
        if let Some(key) = self.first_change(database, key) {
            self.log.push(Record::Added(database, key));
        }
    }

    fn before_change(&mut self, large: &mut LargeValues, database: usize, entry: &mut Entry, fate: Fate) {
        let Some(key) = self.first_change(database, entry.key()) else { return };
        if fate == Fate::Edit
            && entry.object().is_some_and(|it| it.is_large() && it.memory(1024) > MAX_COPIED)
        {
            large.add(Default::default(), Some(database), entry, Style::Compact);
            return self.log.push(Record::Frozen(database, entry.access()));
        }
        let payload = match (entry.object_mut(), fate) {
            (Some(value), Fate::Loss) => Payload::Object(value.take()),
            (Some(value), Fate::Edit) => Payload::Object(value.clone()),
            (None, _) => Payload::copy_of(key.key(), entry),
        };
        let mut old = Entry::new(key.key(), payload, entry.deadline());
        old.set_access(entry.access());
        self.log.push(Record::Changed(database, old));
    }

    fn keep_flushed(&mut self, number: usize, database: Database) -> Option<Database> {
        if self.recorded[number].take().is_none() {
            return Some(database);
        }
        self.log.push(Record::Flushed(number, Box::new(database)));
        None
    }

    fn swap(&mut self, first: usize, second: usize) {
        self.recorded.swap(first, second);
        self.log.push(Record::Swapped(first, second));
    }
}

impl Keyspace {
    /// No snapshot may run until the log has been dropped or rolled back.
    pub fn start_undo(&mut self) {
        debug_assert!(!self.observers.any_keeps_values());
        let mut undo = Undo { log: Vec::new(), recorded: Vec::new(), reader: None, rebuilt: Vec::new() };
        for (number, database) in self.databases.iter().enumerate() {
            let is_empty = database.table.is_empty();
            undo.recorded.push((!is_empty).then(Table::default));
            if is_empty {
                undo.log.push(Record::Flushed(number, Box::default()));
            }
        }
        self.observers.replace_undo(Some(Box::new(undo)));
    }

    /// Stops recording. The log goes to [`Keyspace::roll_back`] or [`Keyspace::discard_undo`].
    pub fn end_undo(&mut self) -> Option<Undo> {
        let undo: Box<dyn Any> = self.observers.replace_undo(None)?;
        undo.downcast().ok().map(|undo| *undo)
    }

    pub fn discard_undo(&mut self, undo: Undo) {
        while !self.observers.large.is_empty() {
            self.observers.large.drop_first(&mut self.databases, &mut self.garbage);
        }
        self.garbage.add(0, undo.into_pieces());
    }

    /// Goes on with making an entry of the first frozen value.
    fn rebuild_slice(&mut self, undo: &mut Undo, limits: &Limits) {
        let mut bytes = Vec::new();
        let reader = undo.reader.get_or_insert_with(|| {
            bytes = [rdb::header(rdb::NEWEST_VERSION), self.observers.large.start_first().1].concat();
            Reader::default()
        });
        let (sliced, mut value) = self.observers.large.first(&mut self.databases);
        for _ in 0..REBUILT_BYTES / 16 {
            if bytes.len() >= REBUILT_BYTES || !sliced.step(value.as_deref_mut(), &mut bytes) {
                break;
            }
        }
        reader.feed(&bytes);
        undo.rebuilt.push(match reader.next(limits).expect("it reads what was written") {
            Some(rdb::Record::Entry { key, value, deadline, .. }) => Entry::of_value(&key, value, deadline),
            Some(rdb::Record::Text { key, text, deadline, .. }) => {
                Entry::of_value(&key, text.to_vec().into(), deadline)
            }
            _ => return,
        });
        undo.reader = None;
        self.observers.large.drop_first(&mut self.databases, &mut self.garbage);
    }

    /// Takes back up to `records` changes, of which only observers are told. Returns whether all have been.
    pub fn roll_back(&mut self, undo: &mut Undo, records: usize, limits: &Limits) -> bool {
        if !self.observers.large.is_empty() {
            self.rebuild_slice(undo, limits);
            return false;
        }
        // Nothing may expire on the way, or be noticed.
        let (was_replaying, notices) = (std::mem::replace(&mut self.replaying, true), self.notices.len());
        for record in undo.log.drain(undo.log.len().saturating_sub(records)..).rev() {
            let replaced = match record {
                Record::Added(database, key) => self.within(database, |keys| keys.remove(key.key())),
                Record::Changed(database, old) => self.within(database, |keys| keys.put(old)),
                Record::Frozen(database, access) => {
                    let mut old = undo.rebuilt.pop().expect("each frozen value has been read");
                    old.set_access(access);
                    self.within(database, |keys| keys.put(old))
                }
                Record::Flushed(number, old) => {
                    self.replace_database(number, *old);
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
