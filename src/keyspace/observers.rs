//! The one place where a change of the data is told to those who must know of it.
//!
//! Commands, expiry, eviction, loads and a replica's stream all change the databases through the keyspace, which calls
//! [`Observers`] each time. The registered observers hear first and only look. Then a running snapshot or an undo log,
//! never both, may take what is about to be lost.

use std::any::Any;

use super::large_values::LargeValues;
use super::snapshot::{Progress, Snapshot};
use super::{Database, Entry, Keyspace};

/// What happens to the data. Each names a database by its number.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// A key is about to be created, written or removed. `old` is its entry until now.
    ///
    /// A command may cause several for one key, and only the first has the entry as the command found it. One also comes
    /// when a command opens a key for writing and then leaves it as it was. An observer that needs the new value looks
    /// it up after the command.
    Key { database: usize, key: &'a [u8], old: Option<&'a Entry> },
    /// A whole entry is about to be put in, as by RESTORE, COPY or RENAME. A [`Change::Key`] follows.
    Arrival { database: usize, entry: &'a Entry },
    /// A key is about to get another name in its database. A [`Change::Key`] follows for each of the two names.
    Rename { database: usize, from: &'a [u8], to: &'a [u8] },
    /// A database is about to lose all these keys.
    Flush { database: usize, old: &'a Database },
    /// An empty database is about to get all these keys, as in a replica's full sync.
    Fill { database: usize, new: &'a Database },
    /// Two databases are about to trade their keys.
    Swap(usize, usize),
}

/// Something that follows the data, such as an index.
pub trait Observer: Any {
    fn before(&mut self, change: Change);
}

/// What becomes of the value of an entry that changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// The value stays, and may change in place.
    Edit,
    /// The value goes. A snapshot or an undo log may take it, and leave an empty one of its type.
    Loss,
}

/// An observer that may take what is lost. It is a trait so that a store with no import needs none of the undo log.
pub(super) trait Recorder: Any {
    fn before_adding(&mut self, database: usize, key: &[u8]);

    fn before_change(&mut self, large: &mut LargeValues, database: usize, entry: &mut Entry, fate: Fate);

    /// Gives the database back if it is not needed.
    fn keep_flushed(&mut self, number: usize, database: Database) -> Option<Database>;

    fn swap(&mut self, first: usize, second: usize);
}

#[derive(Default)]
pub(super) struct Observers {
    pub snapshot: Option<Box<Snapshot>>,
    pub large: LargeValues,
    undo: Option<Box<dyn Recorder>>,
    registered: Vec<Box<dyn Observer>>,
    /// There is an undo log or a registered observer. One test of this keeps both off the path of a write.
    has_others: bool,
}

impl Observers {
    #[inline(always)]
    pub fn any(&self) -> bool {
        self.snapshot.is_some() | self.has_others
    }

    /// Whether a snapshot or an undo log is running.
    pub fn any_keeps_values(&self) -> bool {
        self.snapshot.is_some() | self.undo.is_some()
    }

    pub fn replace_undo(&mut self, undo: Option<Box<dyn Recorder>>) -> Option<Box<dyn Recorder>> {
        self.has_others = undo.is_some() || !self.registered.is_empty();
        std::mem::replace(&mut self.undo, undo)
    }

    #[inline(never)]
    pub fn tell(&mut self, change: Change) {
        for observer in &mut self.registered {
            observer.before(change);
        }
    }

    #[inline(always)]
    pub fn before_adding(&mut self, database: usize, key: &[u8]) {
        if self.has_others {
            self.tell(Change::Key { database, key, old: None });
            if let Some(undo) = &mut self.undo {
                undo.before_adding(database, key);
            }
        }
    }

    /// `epoch` and `progress` are those of the entry's database.
    #[inline(always)]
    pub fn before_change(
        &mut self,
        database: usize,
        epoch: bool,
        progress: &Option<Progress>,
        entry: &mut Entry,
        fate: Fate,
    ) {
        if self.any() {
            self.show(database, epoch, progress, entry, fate);
        }
    }

    #[inline(never)]
    fn show(
        &mut self,
        database: usize,
        epoch: bool,
        progress: &Option<Progress>,
        entry: &mut Entry,
        fate: Fate,
    ) {
        if self.has_others {
            self.tell(Change::Key { database, key: entry.key(), old: Some(entry) });
        }
        if let Some((snapshot, progress)) = self.snapshot.as_mut().zip(*progress)
            && entry.epoch() != epoch
        {
            snapshot.write(&mut self.large, progress, Some(database), entry);
        } else if let Some(undo) = &mut self.undo {
            undo.before_change(&mut self.large, database, entry, fate);
        }
        if fate == Fate::Loss {
            self.large.take_over(database, entry);
        }
    }

    /// Gives the database back unless a snapshot or an undo log keeps it.
    pub fn before_flush(&mut self, number: usize, mut database: Database) -> Option<Database> {
        self.tell(Change::Flush { database: number, old: &database });
        self.large.before_flush(number, &mut database);
        match (&mut self.snapshot, &mut self.undo) {
            (Some(snapshot), _) if database.progress.is_some() => {
                snapshot.keep_flushed(database);
                None
            }
            (_, Some(undo)) => undo.keep_flushed(number, database),
            _ => Some(database),
        }
    }

    pub fn before_swap(&mut self, first: usize, second: usize) {
        self.tell(Change::Swap(first, second));
        self.large.swap(first, second);
        if let Some(undo) = &mut self.undo {
            undo.swap(first, second);
        }
    }
}

impl Keyspace {
    /// It hears of every change from now on. A keyspace has at most one observer of a type.
    pub fn add_observer<T: Observer>(&mut self, observer: T) {
        self.remove_observer::<T>();
        self.observers.registered.push(Box::new(observer));
        self.observers.has_others = true;
    }

    pub fn observer<T: Observer>(&mut self) -> Option<&mut T> {
        self.observers.registered.iter_mut().find_map(|it| (&mut **it as &mut dyn Any).downcast_mut())
    }

    pub fn remove_observer<T: Observer>(&mut self) {
        let observers = &mut self.observers;
        observers.registered.retain(|it| !(&**it as &dyn Any).is::<T>());
        observers.has_others = observers.undo.is_some() || !observers.registered.is_empty();
    }
}
