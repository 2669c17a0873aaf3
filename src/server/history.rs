//! The name and length of the stream of writes that made the data, which decide on a partial resync.

use serde::{Deserialize, Serialize};

use super::backlog::Backlog;
use super::{Id, ProtocolKind, Server, ServerEvent};

/// Holds a [`Position`], or nothing.
pub(super) const POSITION_NOTE: &[u8] = b"replication:position";

/// Stored in the same commit as the writes that lead to it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Position {
    id: Id,
    offset: u64,
    database: usize,
}

pub struct History {
    pub id: Id,
    /// The stream that this one branched from, and where.
    pub previous: Option<(Id, u64)>,
    pub backlog: Backlog,
    /// If not, writes go uncounted, and the id and the offset say nothing of the data.
    pub is_kept: bool,
    /// What the stream has selected at its end.
    pub database: usize,
    /// Where the last write ends. Pings and messages may follow it.
    pub last_write: u64,
    noted: Option<Position>,
}

impl History {
    pub(super) fn new(random: &mut fastrand::Rng) -> Self {
        Self { is_kept: false, ..Self::starting(Id::random(random), 0, 0) }
    }

    fn starting(id: Id, offset: u64, database: usize) -> Self {
        let backlog = Backlog::empty_at(offset);
        Self { id, previous: None, backlog, is_kept: true, database, last_write: offset, noted: None }
    }

    pub fn restart(&mut self, id: Id, offset: u64, database: usize) {
        *self = Self { noted: self.noted, ..Self::starting(id, offset, database) };
    }

    #[inline]
    pub fn offset(&self) -> u64 {
        self.backlog.end
    }

    pub fn branch(&mut self, id: Id) {
        self.previous = Some((self.id, self.offset()));
        self.id = id;
    }

    /// Whether the backlog can bring a replica up to date from there.
    pub fn continues(&self, id: Id, offset: u64) -> bool {
        let is_ours = id == self.id || self.previous.is_some_and(|(old, end)| id == old && offset <= end);
        self.is_kept && is_ours && (self.backlog.start..=self.backlog.end).contains(&offset)
    }
}

impl Server {
    /// Passes the writes of a whole command, script or transaction on to the replicas.
    #[inline(never)]
    pub fn feed_backlog(&mut self) {
        let history = &mut self.replication.history;
        let Some(feed) = &mut self.effects.feed else { return };
        let mut has_grown = false;
        let has_written = feed.drain(|bytes| has_grown |= history.backlog.append(bytes));
        history.database = feed.database().unwrap_or(0);
        self.backlog_has_grown(has_written, has_grown);
    }

    /// For bytes that are not the store's own effects.
    pub fn append_to_backlog(&mut self, bytes: &[u8], has_written: bool) {
        let has_grown = self.replication.history.backlog.append(bytes);
        self.backlog_has_grown(has_written, has_grown);
    }

    fn backlog_has_grown(&mut self, has_written: bool, by_a_block: bool) {
        self.feed_replicas_soon();
        if has_written {
            self.replication.history.last_write = self.replication.history.offset();
        }
        if by_a_block {
            self.notify_protocols(ServerEvent::BacklogGrew);
        }
    }

    /// Nothing may resume from the data as it is. No replica may be reading the backlog.
    pub fn end_history(&mut self) {
        let history = &mut self.replication.history;
        history.restart(Id::random(&mut self.random), history.offset(), 0);
        history.is_kept = false;
        self.effects.set_feeding(false);
        self.note_position();
    }

    /// The data is not what the stream has made it, so neither a primary nor a replica can go on from it.
    pub(super) fn leave_stream(&mut self) {
        self.notify_protocols(ServerEvent::HistoryEnds);
        self.end_history();
    }

    /// The data has changed in ways that the effect stream does not tell. Storage, replicas and the tabs' copies
    /// all need a snapshot.
    pub fn start_over_from_data(&mut self) {
        self.saving.void_log();
        self.replication.replacements += 1;
        self.protocols.has_output |= self.protocols.has(ProtocolKind::Hub);
        if self.effects.feed.is_some() {
            self.leave_stream();
        }
    }

    /// Must come between the last write of a commit and the commit.
    pub fn note_position(&mut self) {
        let history = &mut self.replication.history;
        let position = Position { id: history.id, offset: history.offset(), database: history.database };
        let position = history.is_kept.then_some(position);
        if std::mem::replace(&mut history.noted, position) != position {
            self.write_record(POSITION_NOTE, &position);
        }
    }

    /// Takes up the stream where the stored data ends.
    pub fn restore_position(&mut self) {
        let history = &mut self.replication.history;
        history.noted = self.notes.record(POSITION_NOTE).flatten();
        if let Some(Position { id, offset, database }) = history.noted {
            history.restart(id, offset, database);
        }
    }
}
