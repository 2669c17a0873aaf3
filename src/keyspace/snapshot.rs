//! One point in time, written out in slices while writes go on.
//!
//! Starting a snapshot flips each database's epoch, which marks all of its entries as still wanted. A
//! scan then writes them out and clears the marks. An entry that is about to change is written out
//! first, and new entries are born unmarked, so the result is the data as it stood at the start.
//!
//! A large value is not written at that moment. It is frozen, which costs little, and joins the [`LargeValues`]
//! that later slices write. In the file a value cannot be interrupted, so while one is half written the small
//! entries wait behind it.

use super::large_values::{LargeValues, SAMPLES};
use super::{Database, Entry, Keyspace};
use crate::rdb::{self, Style};
use crate::types::table::WARM_BATCH;
use crate::types::value::Value;

/// A step counts for so many bytes at least, which bounds a slice of tiny elements, or of none.
const MIN_STEP_BYTES: usize = 24;

/// A database as it was at the start of a snapshot. SWAPDB does not change its number.
#[derive(Clone, Copy, Default)]
pub(super) struct Heading {
    number: usize,
    keys: usize,
    with_deadlines: usize,
}

/// How far a snapshot has come in one database.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    heading: Heading,
    cursor: u64,
}

pub(super) struct Snapshot {
    style: Style,
    out: Vec<u8>,
    /// While a large value is half written: the entries that will follow it.
    waiting: Option<Vec<u8>>,
    last_number: Option<usize>,
    highest_code: u8,
    /// Databases that were flushed before the scan was through with them, each with about the memory that it takes.
    flushed: Vec<(Database, usize)>,
}

impl Snapshot {
    /// Where the next entry of that database goes.
    #[inline]
    fn output_for(&mut self, Heading { number, keys, with_deadlines }: Heading) -> &mut Vec<u8> {
        let out = self.waiting.as_mut().unwrap_or(&mut self.out);
        if self.last_number.replace(number) != Some(number) {
            rdb::write_select(out, number);
            if self.style == Style::Compact {
                rdb::write_sizes(out, keys, with_deadlines);
            }
        }
        out
    }

    /// `home` is the database that the entry is in now, unless that has been flushed.
    #[inline(never)]
    pub fn write(
        &mut self,
        large: &mut LargeValues,
        Progress { heading, .. }: Progress,
        home: Option<usize>,
        entry: &mut Entry,
    ) {
        let style = self.style;
        let code = if entry.object().is_some_and(Value::is_large) {
            large.add(heading, home, entry, style)
        } else {
            rdb::write_entry(self.output_for(heading), entry.key(), entry.value(), entry.deadline(), style)
        };
        self.highest_code = self.highest_code.max(code);
        entry.set_epoch(!entry.epoch());
    }

    pub fn keep_flushed(&mut self, database: Database) {
        let bytes = database.table.memory(SAMPLES, &|entry| entry.memory(SAMPLES));
        self.flushed.push((database, bytes));
    }

    /// Stops at the end of the database, at a large value, or once `out` is so long.
    fn scan(
        &mut self,
        large: &mut LargeValues,
        database: &mut Database,
        home: Option<usize>,
        until_len: usize,
    ) {
        for step in 0.. {
            let Some(progress) = database.progress else { break };
            if self.out.len() >= until_len || !large.is_empty() {
                break;
            } else if step % WARM_BATCH == 0 {
                database.table.warm_scan(progress.cursor, Entry::last_byte);
            }
            let cursor = database.table.scan_mut(progress.cursor, |entry| {
                if entry.epoch() != database.epoch {
                    self.write(large, progress, home, entry);
                }
            });
            database.progress = (cursor != 0).then_some(Progress { cursor, ..progress });
        }
    }
}

impl Keyspace {
    /// Only one snapshot can run at a time, and it must be taken to its end.
    pub fn start_snapshot(&mut self, style: Style) {
        debug_assert!(!self.observers.any_keeps_values());
        for (number, database) in self.databases.iter_mut().enumerate() {
            database.epoch = !database.epoch;
            let heading =
                Heading { number, keys: database.table.len(), with_deadlines: database.deadlines.len() };
            database.progress = Some(Progress { heading, cursor: 0 });
        }
        self.observers.snapshot = Some(Box::new(Snapshot {
            style,
            out: Vec::new(),
            waiting: None,
            last_number: None,
            highest_code: 0,
            flushed: Vec::new(),
        }));
    }

    /// The memory that is in use only because the running snapshot has yet to hand something over.
    #[inline]
    pub fn snapshot_backlog(&self) -> usize {
        let Some(snapshot) = &self.observers.snapshot else { return 0 };
        let flushed: usize = snapshot.flushed.iter().map(|(_, bytes)| bytes).sum();
        let written = snapshot.out.capacity() + snapshot.waiting.as_ref().map_or(0, Vec::capacity);
        written + flushed + self.observers.large.held
    }

    /// Returns what writes have forced out since the last call and some more, about `bytes` at least. At the end it also
    /// returns the highest code of any entry.
    pub fn continue_snapshot(&mut self, bytes: usize) -> (Vec<u8>, Option<u8>) {
        let Some(mut snapshot) = self.observers.snapshot.take() else { return (Vec::new(), Some(0)) };
        let mut until_len = bytes.max(snapshot.out.len() + bytes / 4);
        // Past the first slice the store is not tiny, and a buffer that doubles would leave holes behind.
        if snapshot.last_number.is_some() {
            snapshot.out.reserve_exact(until_len - snapshot.out.len() + bytes / 16);
        }
        let mut is_done = false;
        while !is_done && snapshot.out.len() < until_len {
            if !self.observers.large.is_empty() {
                self.write_large_value(&mut snapshot, &mut until_len);
            } else if let Some((mut database, bytes)) = snapshot.flushed.pop() {
                snapshot.scan(&mut self.observers.large, &mut database, None, until_len);
                match database.progress {
                    Some(_) => snapshot.flushed.push((database, bytes)),
                    None => self.garbage.add_database(database),
                }
            } else {
                for (number, database) in self.databases.iter_mut().enumerate() {
                    snapshot.scan(&mut self.observers.large, database, Some(number), until_len);
                }
                is_done =
                    self.observers.large.is_empty() && self.databases.iter().all(|it| it.progress.is_none());
            }
        }
        let result = (std::mem::take(&mut snapshot.out), is_done.then_some(snapshot.highest_code));
        self.observers.snapshot = (!is_done).then_some(snapshot);
        result
    }

    /// Goes on with the first large value. Steps that write little bring `until_len` nearer.
    fn write_large_value(&mut self, snapshot: &mut Snapshot, until_len: &mut usize) {
        if snapshot.waiting.is_none() {
            let (heading, key) = self.observers.large.start_first();
            snapshot.output_for(heading).extend(key);
            snapshot.waiting = Some(Vec::new());
        }
        let (sliced, mut value) = self.observers.large.first(&mut self.databases);
        while snapshot.out.len() < *until_len {
            let len = snapshot.out.len();
            if !sliced.step(value.as_deref_mut(), &mut snapshot.out) {
                snapshot.out.extend(snapshot.waiting.take().unwrap_or_default());
                return self.observers.large.drop_first(&mut self.databases, &mut self.garbage);
            }
            *until_len = until_len.saturating_sub(MIN_STEP_BYTES.saturating_sub(snapshot.out.len() - len));
        }
    }
}
