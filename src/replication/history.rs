//! The name and length of the stream of writes that made the data, which decide on a partial resync.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::backlog::Backlog;
use crate::server::Server;

/// Holds a [`Position`], or nothing.
const POSITION: &[u8] = b"replication:position";

/// Forty hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id(#[serde(with = "serde_bytes")] pub [u8; 40]);

impl Id {
    pub const NONE: Self = Self([b'0'; 40]);

    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self([(); 40].map(|()| random.digit(16) as u8))
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        text.try_into().ok().filter(|_| text.iter().all(u8::is_ascii_alphanumeric)).map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(str::from_utf8(&self.0).unwrap_or_default())
    }
}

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
    pub(super) database: usize,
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

    pub(super) fn restart(&mut self, id: Id, offset: u64, database: usize) {
        *self = Self { noted: self.noted, ..Self::starting(id, offset, database) };
    }

    #[inline]
    pub fn offset(&self) -> u64 {
        self.backlog.end
    }

    pub(super) fn branch(&mut self, id: Id) {
        self.previous = Some((std::mem::replace(&mut self.id, id), self.offset()));
    }

    /// Whether the backlog can bring a replica up to date from there.
    pub(super) fn continues(&self, id: Id, offset: u64) -> bool {
        let is_ours = id == self.id || self.previous.is_some_and(|(old, end)| id == old && offset <= end);
        self.is_kept && is_ours && (self.backlog.start..=self.backlog.end).contains(&offset)
    }
}

impl Server {
    /// Passes the writes of a whole command, script or transaction on to the replicas.
    #[inline(never)]
    pub(crate) fn feed_backlog(&mut self) {
        let history = &mut self.replication.history;
        let Some(feed) = &mut self.effects.feed else { return };
        let mut has_grown = false;
        let has_written = feed.drain(|bytes| has_grown |= history.backlog.append(bytes));
        history.database = feed.database().unwrap_or(0);
        self.backlog_has_grown(has_written, has_grown);
    }

    /// For bytes that are not the store's own effects.
    pub(super) fn append_to_backlog(&mut self, bytes: &[u8], has_written: bool) {
        let has_grown = self.replication.history.backlog.append(bytes);
        self.backlog_has_grown(has_written, has_grown);
    }

    fn backlog_has_grown(&mut self, has_written: bool, by_a_block: bool) {
        let replication = &mut self.replication;
        replication.has_news = !replication.replicas.is_empty();
        if has_written {
            replication.history.last_write = replication.history.offset();
        }
        if by_a_block {
            self.drop_laggards();
            self.trim_backlog();
        }
    }

    pub(super) fn trim_backlog(&mut self) {
        let replication = &mut self.replication;
        let backlog = &mut replication.history.backlog;
        let window = backlog.end.saturating_sub(self.config.repl_backlog_size as u64);
        let needed = replication.replicas.iter().filter_map(|it| it.next_offset()).fold(window, u64::min);
        backlog.drop_before(needed);
        let snapshot = replication.replicas.iter().map(|it| it.snapshot_waiting()).max().unwrap_or(0);
        replication.backed_up = (window - needed) as usize + snapshot;
    }

    /// A primary counts its writes from when its first replica comes.
    pub(super) fn keep_history(&mut self) {
        let history = &mut self.replication.history;
        if !history.is_kept {
            history.restart(Id::random(&mut self.random), history.offset(), 0);
        }
        self.effects.set_feeding(!self.replication.is_replica());
    }

    /// Nothing may resume from the data as it is.
    pub(super) fn end_history(&mut self) {
        let history = &mut self.replication.history;
        history.restart(Id::random(&mut self.random), history.offset(), 0);
        history.is_kept = false;
        self.effects.set_feeding(false);
        self.note_position();
    }

    /// The data has changed in ways that the effect stream does not tell. Storage, replicas and the tabs' copies
    /// all need a snapshot.
    pub(crate) fn start_over_from_data(&mut self) {
        self.saving.void_log();
        self.replication.replacements += 1;
        if self.effects.feed.is_some() {
            self.drop_replicas();
            self.end_history();
        }
    }

    pub(super) fn end_history_if_unwanted(&mut self, now: i64) {
        let lifetime = self.config.repl_backlog_ttl.saturating_mul(1000);
        if self.replication.history.is_kept && lifetime > 0 {
            match self.replication.alone_since.saturating_add(lifetime) {
                end if end <= now => self.end_history(),
                end => self.replication.wake_at(end),
            }
        }
    }

    /// Must come between the last write of a commit and the commit.
    pub fn note_position(&mut self) {
        let history = &mut self.replication.history;
        let position = Position { id: history.id, offset: history.offset(), database: history.database };
        let position = history.is_kept.then_some(position);
        if std::mem::replace(&mut history.noted, position) != position {
            self.write_record(POSITION, &position);
        }
    }

    /// Takes up the stream where the stored data ends.
    pub(super) fn restore_position(&mut self) {
        let history = &mut self.replication.history;
        history.noted = self.notes.record(POSITION).flatten();
        if let Some(Position { id, offset, database }) = history.noted {
            history.restart(id, offset, database);
        }
    }

    /// The data has gone back to an earlier state, so neither a primary nor a replica can go on from it.
    pub(crate) fn leave_stream(&mut self) {
        self.drop_replicas();
        self.hang_up_on_primary();
        self.end_history();
        self.replication.wake_at(i64::MIN);
    }
}
