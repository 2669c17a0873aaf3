//! One point in time, written out in slices while writes go on.
//!
//! Starting a snapshot flips each database's epoch, which marks all of its entries as still wanted. A
//! scan then writes them out and clears the marks. An entry that is about to change is written out
//! first, and new entries are born unmarked, so the result is the data as it stood at the start.

use super::{Database, Entry, Keyspace};
use crate::types::table::WARM_BATCH;

/// Appends an entry, after a switch to its database if one is given, and returns the code of its type.
pub type Encode = fn(out: &mut Vec<u8>, switch_to: Option<Heading>, entry: &Entry) -> u8;

/// A database as it was at the start of a snapshot. SWAPDB does not change its number.
#[derive(Clone, Copy)]
pub struct Heading {
    pub number: usize,
    pub keys: usize,
    pub with_deadlines: usize,
}

/// How far a snapshot has come in one database.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    heading: Heading,
    cursor: u64,
}

pub(super) struct Snapshot {
    encode: Encode,
    out: Vec<u8>,
    last_number: Option<usize>,
    highest_code: u8,
    /// Databases that were flushed before the scan was through with them.
    pub(super) flushed: Vec<Database>,
}

impl Snapshot {
    #[inline(never)]
    fn write(&mut self, progress: Progress, entry: &mut Entry) {
        let switch_to = Some(progress.heading).filter(|it| self.last_number != Some(it.number));
        self.highest_code = self.highest_code.max((self.encode)(&mut self.out, switch_to, entry));
        self.last_number = Some(progress.heading.number);
        entry.set_epoch(!entry.epoch());
    }

    /// Returns whether the database is done.
    fn scan(&mut self, database: &mut Database, until_len: usize) -> bool {
        for step in 0.. {
            let Some(progress) = database.progress else { break };
            if self.out.len() >= until_len {
                return false;
            } else if step % WARM_BATCH == 0 {
                database.table.warm_scan(progress.cursor, Entry::last_byte);
            }
            let cursor = database.table.scan_mut(progress.cursor, |entry| {
                if entry.epoch() != database.epoch {
                    self.write(progress, entry);
                }
            });
            database.progress = (cursor != 0).then_some(Progress { cursor, ..progress });
        }
        true
    }
}

impl Keyspace {
    /// Only one snapshot can run at a time, and it must be taken to its end.
    pub fn start_snapshot(&mut self, encode: Encode) {
        debug_assert!(self.snapshot.is_none());
        for (number, database) in self.databases.iter_mut().enumerate() {
            database.epoch = !database.epoch;
            let heading =
                Heading { number, keys: database.table.len(), with_deadlines: database.deadlines.len() };
            database.progress = Some(Progress { heading, cursor: 0 });
        }
        self.snapshot = Some(Snapshot {
            encode,
            out: Vec::new(),
            last_number: None,
            highest_code: 0,
            flushed: Vec::new(),
        });
    }

    /// The memory that entries take which were written out early.
    #[inline]
    pub fn snapshot_capacity(&self) -> usize {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.out.capacity())
    }

    /// Returns what writes have forced out since the last call and about `bytes` more. At the end it also
    /// returns the highest code of any entry.
    pub fn continue_snapshot(&mut self, bytes: usize) -> (Vec<u8>, Option<u8>) {
        let Some(mut snapshot) = self.snapshot.take() else { return (Vec::new(), Some(0)) };
        let until_len = snapshot.out.len() + bytes;
        let mut flushed = std::mem::take(&mut snapshot.flushed);
        let done = flushed.iter_mut().chain(&mut self.databases).all(|it| snapshot.scan(it, until_len));
        for database in flushed {
            match database.progress {
                Some(_) => snapshot.flushed.push(database),
                None => self.garbage.add_database(database),
            }
        }
        let result = (std::mem::take(&mut snapshot.out), done.then_some(snapshot.highest_code));
        self.snapshot = (!done).then_some(snapshot);
        result
    }
}

/// Must be called before an entry changes or goes.
#[inline]
pub(super) fn preserve(
    snapshot: &mut Option<Snapshot>,
    progress: &Option<Progress>,
    epoch: bool,
    entry: &mut Entry,
) {
    if entry.epoch() != epoch
        && let (Some(snapshot), Some(progress)) = (snapshot, progress)
    {
        snapshot.write(*progress, entry);
    }
}
