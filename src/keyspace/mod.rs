//! The databases of a store: lookup, expiry and point-in-time iteration.
//!
//! Every path to an entry goes through here, so an expired key is never seen and an observer, such as
//! a running snapshot, never misses a change. Methods act on the selected database.

mod access;
mod clock;
mod deadlines;
mod entry;
mod eviction;
mod expiry;
mod fields;
mod garbage;
mod large_values;
mod observers;
mod packing;
mod slots;
mod snapshot;
mod snapshot_loader;
mod strings;
#[cfg(test)]
mod tests;
mod typed;
mod undo;
mod warming;

pub use access::{Access, Frequency};
pub use clock::Clock;
pub use deadlines::Deadlines;
pub use entry::{Entry, Payload};
pub use eviction::{Order, Policy};
pub use fields::Fields;
use garbage::Garbage;
pub use garbage::Laziness;
pub use observers::{Change, Observer};
use observers::{Fate, Observers};
pub use slots::{SLOTS, hash_tag, slot_of};
use snapshot::Progress;
pub use snapshot_loader::SnapshotLoader;
pub use strings::Expiry;
pub use typed::WrongType;
pub use undo::Undo;

use crate::bytes;
use crate::types::hashing::hash;
use crate::types::table::{Position, Table};

#[derive(Default)]
pub struct Database {
    table: Table<Entry>,
    deadlines: Deadlines,
    field_deadlines: Deadlines,
    /// Each key under its slot, in the place of a deadline.
    slots: Deadlines,
    epoch: bool,
    progress: Option<Progress>,
}

impl Database {
    /// Expired keys that have yet to be removed are included.
    pub fn table(&self) -> &Table<Entry> {
        &self.table
    }

    pub fn deadlines(&self) -> &Deadlines {
        &self.deadlines
    }

    /// For each hash that has fields with deadlines, the soonest.
    pub fn field_deadlines(&self) -> &Deadlines {
        &self.field_deadlines
    }
}

pub enum Happening {
    Expired,
    FieldsExpired { names: Vec<Vec<u8>>, emptied: bool },
    Missed,
    Created,
    Overwritten,
    TypeChanged,
}

/// Something that happened to a key, of which the rest of the server has yet to learn.
pub struct Notice {
    pub happening: Happening,
    pub database: usize,
    pub key: Box<[u8]>,
}

#[derive(Default)]
pub struct Counters {
    pub hits: u64,
    pub misses: u64,
    pub expired: u64,
    pub expired_fields: u64,
}

pub struct Keyspace {
    databases: Vec<Database>,
    pub selected: usize,
    pub clock: Clock,
    /// While the log is replayed nothing expires: the log says when each key went.
    pub replaying: bool,
    /// In a replica or a copy of another store, what has expired is hidden, and stays until that store removes it.
    pub passive: bool,
    /// During CLIENT PAUSE the data must not change, so what has expired is hidden as in a passive store.
    pub paused: bool,
    /// When the running write was made, if that was earlier, on a device. Its deadlines count from then.
    pub made_at: Option<i64>,
    /// Must be set before there are keys.
    pub indexes_slots: bool,
    pub notices: Vec<Notice>,
    /// Otherwise only expiry is noticed.
    pub notices_everything: bool,
    pub access: Access,
    candidates: Vec<eviction::Candidate>,
    pub counters: Counters,
    pub garbage: Garbage,
    /// No key or field expires before this.
    earliest_deadline: i64,
    observers: Observers,
    packing: packing::Packing,
}

/// A key's hash, and its place if it is there.
#[derive(Clone, Copy)]
struct Lookup {
    hash: u32,
    position: Option<Position>,
}

impl Keyspace {
    pub fn new(databases: usize, clock: Clock) -> Self {
        Self {
            databases: std::iter::repeat_with(Database::default).take(databases).collect(),
            selected: 0,
            clock,
            replaying: false,
            passive: false,
            paused: false,
            made_at: None,
            indexes_slots: false,
            notices: Vec::new(),
            notices_everything: false,
            access: Access::default(),
            candidates: Vec::new(),
            counters: Counters::default(),
            garbage: Garbage::default(),
            earliest_deadline: i64::MAX,
            observers: Observers::default(),
            packing: Default::default(),
        }
    }

    /// A place for data that is not the store's yet. Nothing in it expires.
    pub fn staging(databases: usize) -> Self {
        Self { replaying: true, ..Self::new(databases, Clock::new(|| 0, || 0)) }
    }

    /// As [`Keyspace::staging`], for data that is to replace this keyspace's. Its keys count as used now.
    pub fn staging_beside(&self) -> Self {
        let (mut staged, now) = (Self::staging(self.databases.len()), self.clock.read());
        (staged.clock, staged.access.frequency) = (Clock::new(move || now, || 0), self.access.frequency);
        staged.indexes_slots = self.indexes_slots;
        staged
    }

    /// Frees staged data in slices.
    pub fn discard(&mut self, staged: Self) {
        staged.databases.into_iter().for_each(|database| self.garbage.add_database(database));
    }

    pub fn databases(&self) -> &[Database] {
        &self.databases
    }

    /// The number of keys in all databases.
    pub fn total_len(&self) -> usize {
        self.databases.iter().map(|database| database.table.len()).sum()
    }

    #[inline]
    pub fn database(&self) -> &Database {
        &self.databases[self.selected]
    }

    #[inline]
    pub fn now(&mut self) -> i64 {
        self.clock.now()
    }

    /// The moment from which a write's time to live counts.
    pub fn time_of_write(&mut self) -> i64 {
        self.made_at.unwrap_or_else(|| self.clock.now())
    }

    /// Runs `action` with another database selected.
    pub fn within<R>(&mut self, database: usize, action: impl FnOnce(&mut Self) -> R) -> R {
        let selected = std::mem::replace(&mut self.selected, database);
        let result = action(self);
        self.selected = selected;
        result
    }

    /// Finds a key, and removes it if it has expired.
    #[inline]
    fn look_up(&mut self, key: &[u8]) -> Lookup {
        let hash = hash(key);
        let found = self.databases[self.selected].table.locate(hash, |entry| bytes::equal(entry.key(), key));
        let Some((position, entry)) = found else { return Lookup { hash, position: None } };
        if entry.deadline().is_some_and(|deadline| deadline < self.clock.now()) && !self.replaying {
            if !self.only_hides_expired() {
                self.expire_at(hash, position);
            }
            return Lookup { hash, position: None };
        }
        let Some(value) = entry.object() else { return Lookup { hash, position: Some(position) } };
        self.clock.meet(value);
        let is_left = entry.expiring_hash().is_none() || self.expire_fields_on_lookup(hash, position);
        Lookup { hash, position: is_left.then_some(position) }
    }

    #[inline]
    fn notice(&mut self, key: &[u8], happening: Happening) {
        if self.notices_everything {
            self.notices.push(Notice { database: self.selected, key: key.into(), happening });
        }
    }

    #[inline(always)]
    fn touch_at(&mut self, position: Position) -> &mut Entry {
        let entry = self.databases[self.selected].table.at_mut(position);
        if !self.access.writes_only {
            entry.set_access(self.access.touched(entry.access(), self.clock.coarse()));
        }
        entry
    }

    #[inline]
    fn change_at(&mut self, position: Position, fate: Fate) -> &mut Entry {
        let database = &mut self.databases[self.selected];
        let entry = database.table.at_mut(position);
        self.observers.before_change(self.selected, database.epoch, &database.progress, entry, fate);
        entry.set_access(self.access.touched(entry.access(), self.clock.coarse()));
        entry
    }

    fn remove_at(&mut self, hash: u32, position: Position) -> Entry {
        self.take_out(hash, position, Fate::Loss)
    }

    fn take_out(&mut self, hash: u32, position: Position, fate: Fate) -> Entry {
        let database = &mut self.databases[self.selected];
        let mut entry = database.table.remove_at(position);
        database.deadlines.replace(hash, entry.deadline(), None);
        database.field_deadlines.replace(hash, entry.field_deadline(), None);
        self.observers.before_change(self.selected, database.epoch, &database.progress, &mut entry, fate);
        if self.indexes_slots {
            self.index_slot(hash, entry.key(), false);
        }
        entry
    }

    #[inline]
    fn index_deadline(&mut self, hash: u32, old: Option<i64>, new: Option<i64>) {
        if old != new {
            self.databases[self.selected].deadlines.replace(hash, old, new);
            self.earliest_deadline = self.earliest_deadline.min(new.unwrap_or(i64::MAX));
        }
    }

    /// The key must be absent.
    fn add(&mut self, hash: u32, mut entry: Entry) -> Position {
        if self.only_hides_expired() && !self.replaying {
            self.expire_hidden(hash, entry.key());
        }
        self.observers.before_adding(self.selected, entry.key());
        self.index_deadline(hash, None, entry.deadline());
        self.index_field_deadline(hash, None, entry.field_deadline());
        self.notice(entry.key(), Happening::Created);
        if self.indexes_slots {
            self.index_slot(hash, entry.key(), true);
        }
        let database = &mut self.databases[self.selected];
        entry.set_epoch(database.epoch);
        database.table.insert_hashed(hash, entry)
    }

    #[inline]
    fn create(&mut self, hash: u32, key: &[u8], payload: Payload, deadline: Option<i64>) -> Position {
        let mut entry = Entry::new(key, payload, deadline);
        entry.set_access(self.access.initial(self.clock.coarse()));
        self.add(hash, entry)
    }

    #[inline(always)]
    fn look_up_counted(&mut self, key: &[u8]) -> Option<Position> {
        let position = self.look_up(key).position;
        if position.is_some() {
            self.counters.hits += 1;
        } else {
            self.counters.misses += 1;
            self.notice(key, Happening::Missed);
        }
        position
    }

    /// A lookup for a reply: it counts as a hit or a miss, and as a use of the key.
    #[inline(never)]
    pub fn read(&mut self, key: &[u8]) -> Option<&Entry> {
        let position = self.look_up_counted(key)?;
        Some(self.touch_at(position))
    }

    /// As [`Keyspace::read`], but not a use of the key.
    pub fn peek(&mut self, key: &[u8]) -> Option<&Entry> {
        let position = self.look_up_counted(key)?;
        Some(self.databases[self.selected].table.at_mut(position))
    }

    /// As [`Keyspace::peek`], with no notification of a miss.
    pub fn inspect(&mut self, key: &[u8]) -> Option<&Entry> {
        if !self.contains(key) {
            self.counters.misses += 1;
            return None;
        }
        self.peek(key)
    }

    /// A lookup on the way to a write: a use of the key, but neither a hit nor a miss.
    pub fn find(&mut self, key: &[u8]) -> Option<&Entry> {
        let position = self.look_up(key).position?;
        Some(self.touch_at(position))
    }

    /// Whether a key is there. It leaves no trace but the removal of an expired key.
    pub fn contains(&mut self, key: &[u8]) -> bool {
        self.look_up(key).position.is_some()
    }

    /// As [`Keyspace::contains`].
    pub fn type_of(&mut self, key: &[u8]) -> Option<&'static str> {
        let position = self.look_up(key).position?;
        Some(self.databases[self.selected].table.at_mut(position).value().type_name())
    }

    /// The value may have been taken from the entry, for a snapshot or an undo log. Its type is still there.
    pub fn remove(&mut self, key: &[u8]) -> Option<Entry> {
        let Lookup { hash, position } = self.look_up(key);
        Some(self.remove_at(hash, position?))
    }

    /// Puts an entry in as it is, and returns the one that had its key.
    pub fn put(&mut self, entry: Entry) -> Option<Entry> {
        let Lookup { hash, position } = self.look_up(entry.key());
        let old = position.map(|position| self.remove_at(hash, position));
        if self.observers.any() {
            self.observers.tell(Change::Arrival { database: self.selected, entry: &entry });
        }
        self.add(hash, entry);
        old
    }

    /// Puts in entries of a snapshot, which says that the database will have `expected` keys.
    pub fn load(&mut self, entries: &mut Vec<Entry>, expected: usize) {
        self.databases[self.selected].table.grow_ahead(expected, entries.len());
        self.warm(self.selected, &mut entries.iter().map(Entry::key));
        for mut entry in entries.drain(..) {
            entry.set_access(self.access.initial(self.clock.coarse()));
            self.put(entry);
        }
    }

    /// As [`Keyspace::put`], for an entry that was found under another name or in another database.
    pub fn put_moved(&mut self, mut entry: Entry) -> Option<Entry> {
        if self.access.writes_only {
            entry.set_access(self.access.initial(self.clock.coarse()));
        }
        self.put(entry)
    }

    /// Moves a key to a name in a database, and returns the entry that was there. An absent key stays so.
    pub fn rename(&mut self, from: &[u8], database: usize, to: &[u8]) -> Option<Entry> {
        let Lookup { hash, position } = self.look_up(from);
        let position = position?;
        if database == self.selected && from != to {
            self.observers.tell(Change::Rename { database, from, to });
        }
        let mut entry = self.take_out(hash, position, Fate::Edit);
        let frozen = self.observers.large.pick_up(self.selected, from);
        if from != to {
            entry.rename(to);
        }
        let old = self.within(database, |keys| keys.put_moved(entry));
        if let Some(number) = frozen {
            self.observers.large.put_at(number, database, to);
        }
        old
    }

    /// Does nothing if the key is absent.
    pub fn set_deadline(&mut self, key: &[u8], deadline: Option<i64>) {
        let Lookup { hash, position: Some(position) } = self.look_up(key) else { return };
        let entry = self.change_at(position, Fate::Edit);
        let old = entry.deadline();
        entry.set_deadline(deadline);
        self.index_deadline(hash, old, deadline);
    }

    /// Empties a database, and returns how many keys it had.
    pub fn flush(&mut self, number: usize, lazily: bool) -> usize {
        let database = std::mem::take(&mut self.databases[number]);
        let len = database.table.len();
        if let Some(database) = self.observers.before_flush(number, database) {
            self.garbage.free_database(database, lazily);
        }
        len
    }

    /// Each entry with the number of its database.
    pub fn into_entries(self) -> impl Iterator<Item = (usize, Entry)> {
        let entries =
            |(number, database): (usize, Database)| database.table.into_entries().map(move |it| (number, it));
        self.databases.into_iter().enumerate().flat_map(entries)
    }

    /// Takes over the keys of a keyspace with as many databases. Its own are freed in slices.
    pub fn replace_contents(&mut self, new: Self) {
        for (number, database) in new.databases.into_iter().enumerate() {
            self.replace_database(number, database);
        }
        self.earliest_deadline = new.earliest_deadline;
    }

    fn replace_database(&mut self, number: usize, new: Database) {
        self.flush(number, true);
        self.observers.tell(Change::Fill { database: number, new: &new });
        self.databases[number] = new;
    }

    pub fn swap(&mut self, first: usize, second: usize) {
        self.observers.before_swap(first, second);
        self.databases.swap(first, second);
    }
}
