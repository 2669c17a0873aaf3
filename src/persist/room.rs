//! Keeping a store usable when its storage is full.
//!
//! While there is room, the [`Reserve`] is kept at its length. When a write finds none, the reserve is dropped and the
//! store is *tight*: commands that add data wait, and the others are logged in the reserve's place. A [`Reclaim`] then
//! gives back the room of what has been deleted, and the reserve is written again. If that succeeds the waiting
//! commands run, and if not they are refused. Each later one brings another try.

use super::reclaim::Reclaim;
use super::reserve::{self, Reserve};
use super::storage::{Request, Response};
use super::streams::Streams;
use crate::server::{Server, StorageState};

/// How long deletes gather before their room is reclaimed with no command waiting for it.
const GATHERING_MS: i64 = 500;
/// A reclaim reads all that is stored, so those that nobody waits for take at most one part in this many of the time.
const IDLE_SHARE: i64 = 4;
/// How often a refusal is put off because more has been deleted meanwhile.
const MAX_EXTRA_ROUNDS: u32 = 2;

enum Task {
    None,
    Reclaiming(Box<Reclaim>),
    /// The journal tries a compaction in the reserve's room.
    Compacting,
    Refilling,
}

pub struct Room {
    pub reserve: Reserve,
    /// The reserve's length once the write under way is done.
    growing_to: u64,
    task: Task,
    /// While the store is tight: how long the reserve was.
    dropped: Option<u64>,
    /// Whether a reclaim might free something.
    may_reclaim: bool,
    /// Whether the data has changed since the last reclaim began.
    has_news: bool,
    /// The memory in use after the last reclaim, until a compaction shows that there is room again.
    memory_when_full: Option<i64>,
    extra_rounds: u32,
    has_tried_compaction: bool,
    started: i64,
    rests_until: i64,
    reclaim_due: i64,
}

impl Room {
    pub fn new(reserve: Reserve) -> Self {
        Self {
            reserve,
            growing_to: 0,
            task: Task::None,
            dropped: None,
            may_reclaim: true,
            has_news: false,
            memory_when_full: None,
            extra_rounds: 0,
            has_tried_compaction: false,
            started: 0,
            rests_until: i64::MIN,
            reclaim_due: i64::MAX,
        }
    }

    pub fn is_tight(&self) -> bool {
        self.dropped.is_some()
    }

    pub fn is_busy(&self) -> bool {
        !matches!(self.task, Task::None)
    }

    pub fn wants_compaction(&self) -> bool {
        matches!(self.task, Task::Compacting)
    }

    /// The longest commit that may add data in the reserve's room. The rest is for deletes.
    pub fn allowance(&self) -> u64 {
        self.dropped.unwrap_or(self.reserve.len) / 4
    }

    pub fn next_due(&self) -> i64 {
        self.reclaim_due
    }

    /// Drops the reserve. Returns whether that frees anything.
    pub fn tighten(&mut self, server: &mut Server, streams: &mut Streams) -> bool {
        let len = std::mem::take(&mut self.reserve.len);
        self.dropped = Some(self.dropped.unwrap_or(0).max(len));
        if server.saving.storage == StorageState::Ample {
            server.saving.storage = StorageState::Uncertain;
        }
        if len > 0 {
            streams.discard(reserve::NAME.into());
        }
        len > 0
    }

    /// Starts to make room, unless that is under way.
    pub fn seek(&mut self, server: &Server) {
        if !self.is_busy() {
            self.started = server.keys.clock.read();
            self.extra_rounds = 0;
            self.has_tried_compaction = false;
            self.start_round();
        }
    }

    fn start_round(&mut self) {
        self.reclaim_due = i64::MAX;
        self.has_news = false;
        self.task = match std::mem::take(&mut self.may_reclaim) {
            true => Task::Reclaiming(Box::new(Reclaim::new(self.dropped.unwrap_or(0)))),
            false => Task::Refilling,
        };
    }

    pub fn data_committed(&mut self, server: &Server) {
        self.may_reclaim = true;
        self.has_news = true;
        let has_shrunk = self.memory_when_full.is_some_and(|then| server.counted_memory() < then - then / 32);
        if self.is_tight() || has_shrunk {
            let due = self.rests_until.max(server.keys.clock.read() + GATHERING_MS);
            self.reclaim_due = self.reclaim_due.min(due);
        }
    }

    pub fn tick(&mut self, server: &Server) {
        if self.reclaim_due != i64::MAX && self.reclaim_due <= server.keys.clock.read() {
            self.reclaim_due = i64::MAX;
            self.seek(server);
        }
    }

    /// The streams are about to be replaced, or the store is closing.
    pub fn stop(&mut self, streams: &mut Streams) {
        if let Task::Reclaiming(mut reclaim) = std::mem::replace(&mut self.task, Task::None) {
            reclaim.abandon_step(streams);
            self.may_reclaim = true;
        }
    }

    /// Gives up a step of its own that holds room. Returns whether there was one.
    pub fn make_way(&mut self, streams: &mut Streams) -> bool {
        let Task::Reclaiming(reclaim) = &mut self.task else { return false };
        reclaim.abandon_step(streams)
    }

    pub fn compaction_ended(&mut self, server: &Server, streams: &mut Streams, has_succeeded: bool) {
        self.may_reclaim = true;
        if has_succeeded {
            self.memory_when_full = None;
            self.reserve.sample_keys(server);
            if self.reserve.len > 2 * self.reserve.target(server, streams.bytes()) {
                self.reserve.len = 0;
                streams.discard(reserve::NAME.into());
            }
        }
        match self.task {
            Task::Compacting if has_succeeded => self.task = Task::Refilling,
            Task::Compacting => self.start_round(),
            _ if !has_succeeded || self.is_tight() => self.seek(server),
            _ => {}
        }
    }

    pub fn has_request(&self, server: &Server, streams: &Streams) -> bool {
        match self.task {
            Task::Compacting => false,
            Task::None if self.is_tight() => server.awaits_room(),
            Task::None => self.reserve.len < self.reserve.target(server, streams.bytes()),
            _ => true,
        }
    }

    /// `is_current` says that the logs have all that has happened in memory.
    pub fn request(&mut self, server: &mut Server, streams: &mut Streams, is_current: bool) -> Request {
        if self.is_tight() {
            self.seek(server);
        }
        if let Task::Reclaiming(reclaim) = &mut self.task {
            return reclaim.request(server, streams, is_current);
        }
        let target = self.reserve.target(server, streams.bytes());
        let steps;
        (steps, self.growing_to) = self.reserve.steps_towards(target, &mut server.random);
        if steps.is_empty() { Request::Yield } else { Request::Write { steps } }
    }

    /// Takes the answer to [`Room::request`]. A compaction would store a commit that is waiting for room, so it
    /// `may_compact` only if none is.
    pub fn accept(
        &mut self,
        server: &mut Server,
        streams: &mut Streams,
        response: Response,
        may_compact: bool,
    ) {
        self.has_tried_compaction |= !may_compact;
        let is_full = matches!(response, Response::Full { .. });
        match std::mem::replace(&mut self.task, Task::None) {
            Task::Reclaiming(mut reclaim) => {
                if !is_full {
                    reclaim.accept(server, streams, response);
                } else if self.tighten(server, streams) {
                    reclaim.gains_room(streams, self.dropped.unwrap_or(0));
                } else {
                    reclaim.lacks_room(server, streams);
                }
                self.go_on_with(reclaim, server, streams);
            }
            task if is_full => {
                if !self.tighten(server, streams) {
                    // A part of it may have been written.
                    streams.discard(reserve::NAME.into());
                }
                match task {
                    Task::Refilling => self.refill_failed(server),
                    _ => self.seek(server),
                }
            }
            task => {
                self.reserve.len = self.growing_to;
                if self.reserve.len < self.reserve.target(server, streams.bytes()) {
                    self.task = task;
                } else if matches!(task, Task::Refilling) {
                    self.dropped = None;
                    self.end(server, StorageState::Ample);
                }
            }
        }
    }

    fn go_on_with(&mut self, reclaim: Box<Reclaim>, server: &mut Server, streams: &mut Streams) {
        if reclaim.prefers_compaction() && !std::mem::replace(&mut self.has_tried_compaction, true) {
            self.tighten(server, streams);
            self.task = Task::Compacting;
        } else if reclaim.is_done() {
            self.may_reclaim |= reclaim.was_fruitful || !reclaim.has_surveyed;
            self.has_news |= reclaim.was_fruitful;
            self.task = Task::Refilling;
        } else {
            self.task = Task::Reclaiming(reclaim);
        }
    }

    fn refill_failed(&mut self, server: &mut Server) {
        if self.has_news && self.extra_rounds < MAX_EXTRA_ROUNDS {
            self.extra_rounds += 1;
            self.start_round();
        } else {
            self.end(server, StorageState::Full { changes: server.changes });
        }
    }

    fn end(&mut self, server: &mut Server, state: StorageState) {
        let now = server.keys.clock.read();
        self.rests_until = now + (now - self.started).max(0) * (IDLE_SHARE - 1);
        self.reclaim_due = if self.is_tight() && self.has_news { self.rests_until } else { i64::MAX };
        self.memory_when_full = Some(server.counted_memory());
        server.set_storage_state(state);
    }
}
