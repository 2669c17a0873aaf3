//! Writing an open store: commits to the log, and the compaction that replaces the log with a snapshot.
//!
//! One request is under way at a time, and what happens meanwhile goes into the next commit: that is the group
//! commit. A compaction closes the log, starts the next one, and writes a snapshot of that moment
//! alongside later commits. The manifest names the snapshot only when it is flushed, so at every step
//! the streams that it names hold all the data.
//!
//! After a full sync the data no longer follows from the log. The next compaction then counts as a commit, and
//! no other is made until it ends, so storage has either the old data or the new.

mod full;
mod triggers;

use triggers::Triggers;

use super::chunk::{Appender, MAX_PAYLOAD};
use super::manifest::{Part, snapshot_name};
use super::recovery::Recovered;
use super::reserve::Reserve;
use super::room::Room;
use super::storage::{Request, Response, Step, StoreError};
use super::streams::Streams;
use crate::server::config::Durability;
use crate::server::{Mark, Purpose, Server, SnapshotReader, StorageState};

/// How long a commit may stay unflushed where durability is not strict.
const FLUSH_MS: i64 = 1000;
/// How long deferred writes gather, and how many bytes of them may.
const DEFER_MS: i64 = 200;
const DEFER_BYTES: usize = 4 * MAX_PAYLOAD;
/// Past either of these, replies wait even for deferred writes: storage is slow, or the caller never
/// yields to it.
const OVERDUE_MS: i64 = 500;
const OVERDUE_BYTES: usize = 16 * DEFER_BYTES;
/// In a small store, so many bytes are one part in this many of `maxmemory`.
const OVERDUE_SHARE: usize = 64;
/// Bytes of snapshot written for each byte of log, so that no rate of writes can outrun a compaction.
const SNAPSHOT_PACE: usize = 2;
const MIN_SNAPSHOT_SLICE: usize = MAX_PAYLOAD / 4;
/// The most of a snapshot in one write, which bounds the buffers. While more is owed, commits wait.
const MAX_SNAPSHOT_SLICE: usize = 2 * MAX_PAYLOAD;
/// After this many writes in a row, the [`Room`] has a turn if it wants one.
const MAX_WRITES_IN_A_ROW: u32 = 4;

struct Compaction {
    stream: Appender,
    file: SnapshotReader,
    /// Bytes of snapshot that ticks and commits have paid for.
    credit: usize,
    /// The data that it holds, if the log does not lead there.
    replaces: Option<Mark>,
}

/// Effects on their way to the log. They are kept until they are there, in case a write finds no room.
struct Commit {
    effects: Vec<u8>,
    reaches: Mark,
    has_data: bool,
    is_vital: bool,
    /// When its oldest deferred write was noticed.
    since: Option<i64>,
    /// Whether the [`Room`] has been set to work for it.
    has_sought_room: bool,
}

/// What a write does, besides any [`Commit`].
#[derive(Default)]
struct Write {
    /// It is the last of a snapshot that replaces the data, which it thereby commits.
    replaces: Option<Mark>,
    commits: bool,
    erases: bool,
    ends_compaction: bool,
    flushes: Option<Mark>,
    /// A copy of its steps, if only they can follow a failure.
    steps: Vec<Step>,
}

/// Whose request is under way.
enum Requester {
    Journal(Write),
    Room,
    Leftovers,
}

pub struct Journal {
    streams: Streams,
    room: Room,
    triggers: Triggers,
    requester: Option<Requester>,
    writes_in_a_row: u32,
    /// A write that goes before any other.
    repeat: Option<Write>,
    commit: Option<Commit>,
    /// Effects that found no room and that no reply depends on. They open the next commit.
    unlogged: Vec<u8>,
    compaction: Option<Compaction>,
    /// Whether a snapshot that replaces the data has been started and is not stored.
    is_replacing: bool,
    /// When the oldest deferred write that is in no commit was noticed.
    deferred_since: Option<i64>,
    unflushed_since: Option<i64>,
    commit_due: bool,
    flush_due: bool,
    /// What the last commit reached.
    committed: Mark,
    /// How many commits have finished.
    pub commits: u64,
}

impl Journal {
    pub fn new(recovered: Recovered, unlogged: Vec<u8>, server: &mut Server) -> Self {
        let Recovered { manifest, log, leftovers, reserve_len, .. } = recovered;
        let mut journal = Self {
            streams: Streams::new(manifest, log, leftovers),
            room: Room::new(Reserve::new(reserve_len, server)),
            triggers: Triggers::new(server),
            requester: None,
            writes_in_a_row: 0,
            repeat: None,
            commit: None,
            unlogged,
            compaction: None,
            is_replacing: false,
            deferred_since: None,
            unflushed_since: None,
            commit_due: false,
            flush_due: false,
            committed: server.mark(),
            commits: 0,
        };
        if std::mem::take(&mut server.saving.has_refused_commit) {
            journal.room.tighten(server, &mut journal.streams);
            journal.room.seek(server);
        }
        journal.report(server);
        journal
    }

    fn report(&self, server: &mut Server) {
        server.saving.snapshot_bytes = self.streams.snapshot_bytes();
        server.saving.log_bytes = self.streams.log_bytes();
        server.saving.is_committing = self.commit.is_some();
        server.saving.is_replacing = self.is_replacing;
    }

    /// Whether commits must wait for a snapshot.
    fn is_void(&self, server: &Server) -> bool {
        server.saving.is_log_void || self.is_replacing
    }

    pub fn holds_replies(&self, server: &Server) -> bool {
        if self.is_void(server)
            || server.saving.is_vital
            || self.commit.as_ref().is_some_and(|it| it.is_vital)
        {
            return true;
        }
        let pending = server.effects.pending_len();
        if server.config.durability() != Durability::Deferred {
            return pending > 0 || self.commit.is_some();
        }
        let oldest = self.commit.as_ref().and_then(|commit| commit.since).or(self.deferred_since);
        let most = (server.memory_limit() as usize / OVERDUE_SHARE).clamp(2 * MAX_PAYLOAD, OVERDUE_BYTES);
        let unstored = pending + self.commit.as_ref().map_or(0, |commit| commit.effects.len());
        unstored > 0 && unstored + server.keys.snapshot_backlog() >= most
            || oldest.is_some_and(|since| server.keys.clock.read() - since >= OVERDUE_MS)
    }

    /// The value of `commits` from which output written now may be seen.
    pub fn barrier(&self, server: &Server) -> u64 {
        let is_pending = server.effects.pending_len() > 0 || server.saving.is_log_void;
        let to_come = u64::from(self.commit.is_some()) + u64::from(self.is_replacing) + u64::from(is_pending);
        self.commits + if self.holds_replies(server) { to_come } else { 0 }
    }

    fn should_commit(&self, server: &Server) -> bool {
        let pending = server.effects.pending_len();
        pending > 0
            && !self.is_void(server)
            && (self.commit_due
                || pending >= DEFER_BYTES
                || server.shutting_down
                || self.room.is_tight()
                || self.room.is_busy()
                || self.holds_replies(server))
    }

    fn should_compact(&self, server: &Server) -> bool {
        let is_wanted =
            || server.saving.requested || self.triggers.call_for_compaction(server, &self.streams);
        let may_start = server.saving.enabled && self.compaction.is_none() && self.commit.is_none();
        may_start
            && (server.saving.is_log_void
                || self.room.wants_compaction()
                || !self.room.is_busy() && is_wanted())
    }

    pub fn needs_host(&self, server: &Server) -> bool {
        let unnoticed = server.effects.pending_len() > 0
            && self.deferred_since.is_none()
            && server.config.durability() == Durability::Deferred;
        let is_asked = server.saving.requested || server.awaits_room() || self.triggers.has_news(server);
        unnoticed || self.requester.is_none() && (self.should_commit(server) || is_asked)
    }

    pub fn has_work(&self, server: &Server) -> bool {
        self.requester.is_some()
            || self.commit.is_some()
            || self.compaction.is_some()
            || self.streams.has_leftovers()
            || self.room.is_busy()
            || server.saving.requested
            || server.effects.pending_len() > 0
    }

    pub fn is_settled(&self, server: &Server) -> bool {
        let is_stranded = server.saving.is_log_void && !server.saving.enabled && self.requester.is_none();
        is_stranded
            || !self.has_work(server) && self.unflushed_since.is_none() && !self.triggers.owes_purge(server)
    }

    pub fn next_due(&self, server: &Server) -> i64 {
        let after = |since: Option<i64>, delay: i64| since.map_or(i64::MAX, |since| since + delay);
        match (&self.requester, &self.compaction) {
            _ if matches!(server.saving.storage, StorageState::Full { .. }) => i64::MIN,
            (Some(_), _) => i64::MAX,
            (None, Some(_)) => i64::MIN,
            (None, None) => (after(self.deferred_since, DEFER_MS).min(after(self.unflushed_since, FLUSH_MS)))
                .min(self.room.next_due().min(self.triggers.next_due())),
        }
    }

    /// Any tick will do for a commit or a flush: early does no harm, and a test's clock may stand still.
    pub fn tick(&mut self, server: &mut Server) {
        self.commit_due = self.deferred_since.is_some();
        self.flush_due = self.unflushed_since.is_some() && !self.commit_due;
        // Others may free room at any time, so a refusal holds only for the commands of one turn.
        if let StorageState::Full { .. } = server.saving.storage {
            server.saving.storage = StorageState::Uncertain;
        }
        self.triggers.tick(server);
        match &mut self.compaction {
            Some(compaction) => compaction.credit = compaction.credit.max(MAX_PAYLOAD),
            None if self.is_replacing => {}
            None => self.room.tick(server),
        }
    }

    pub fn next_request(&mut self, server: &mut Server) -> Option<Request> {
        if server.effects.pending_len() > 0 && server.config.durability() == Durability::Deferred {
            self.deferred_since.get_or_insert_with(|| server.keys.clock.read());
        }
        if self.requester.is_some() {
            return None;
        }
        self.triggers.observe(server, &self.streams);
        let (requester, request) = self.choose_request(server)?;
        self.writes_in_a_row =
            if matches!(requester, Requester::Journal(_)) { self.writes_in_a_row + 1 } else { 0 };
        self.requester = Some(requester);
        self.report(server);
        Some(request)
    }

    fn choose_request(&mut self, server: &mut Server) -> Option<(Requester, Request)> {
        // With saving off, memory has writes of an abandoned script.
        if server.saving.is_log_void && self.commit.is_none() || !server.saving.enabled {
            self.room.stop(&mut self.streams);
        }
        if self.streams.has_leftovers() {
            return Some((Requester::Leftovers, Request::Write { steps: self.streams.take_leftovers() }));
        }
        if let Some(mut write) = self.repeat.take() {
            let steps = std::mem::take(&mut write.steps);
            return Some((Requester::Journal(write), Request::Write { steps }));
        }
        let waits_for_room = self.commit.as_ref().is_some_and(|it| it.has_sought_room) && self.room.is_busy();
        let has_turn = waits_for_room || self.writes_in_a_row >= MAX_WRITES_IN_A_ROW;
        if !(has_turn && self.room_has_request(server))
            && let Some((write, steps)) = self.next_write(server)
        {
            return Some((Requester::Journal(write), Request::Write { steps }));
        }
        let is_current = self.commit.is_none()
            && server.effects.pending_len() == 0
            && self.unlogged.is_empty()
            && !server.gate.is_importing();
        self.room_has_request(server)
            .then(|| (Requester::Room, self.room.request(server, &mut self.streams, is_current)))
    }

    fn room_has_request(&self, server: &Server) -> bool {
        let may_ask = match self.compaction {
            Some(_) => !self.room.is_tight() && !self.is_void(server),
            None => !self.is_void(server) || self.commit.is_some(),
        };
        may_ask && server.saving.enabled && self.room.has_request(server, &self.streams)
    }

    fn next_write(&mut self, server: &mut Server) -> Option<(Write, Vec<Step>)> {
        let (mut steps, mut write) = (self.streams.begin_write(), Write::default());
        let opening = steps.len();
        let compacts = self.should_compact(server) && server.make_way_for_compaction();
        let is_behind = self.compaction.as_ref().is_some_and(|it| it.credit > MAX_SNAPSHOT_SLICE);
        if compacts && server.saving.is_log_void {
            server.note_position();
            server.effects.take();
            server.clients.seal_output();
            self.unlogged.clear();
            (self.deferred_since, self.commit_due, server.saving.is_vital) = (None, false, false);
        } else if self.commit.is_none() && (compacts || self.should_commit(server) && !is_behind) {
            self.begin_commit(server);
            if self.must_seek_room(server) {
                return None;
            }
        }
        if let Some(commit) = &self.commit {
            self.streams.log.append(&commit.effects, &mut steps);
            write.commits = true;
            if commit.has_data {
                self.unflushed_since.get_or_insert_with(|| server.keys.clock.read());
            }
        }
        if compacts
            || self.commit.as_ref().is_some_and(|commit| commit.is_vital)
            || self.unflushed_since.is_some_and(|since| self.should_flush(server, since))
        {
            steps.push(self.streams.log.flush());
            write.flushes = Some(self.commit.as_ref().map_or(self.committed, |commit| commit.reaches));
        }
        if compacts {
            self.start_compaction(server, &mut steps);
        } else {
            self.continue_compaction(server, &mut steps, &mut write);
        }
        if self.is_replacing && self.room.reserve.len > 0 {
            write.steps = steps.clone();
        }
        if steps.len() > opening {
            return Some((write, steps));
        }
        if self.unflushed_since.is_none() && server.effects.pending_len() == 0 && !self.is_void(server) {
            server.flushed_up_to(server.mark());
        }
        None
    }

    fn should_flush(&self, server: &Server, since: i64) -> bool {
        server.config.durability() == Durability::Strict
            || self.flush_due
            || server.shutting_down
            || server.keys.clock.read() - since >= FLUSH_MS
    }

    fn begin_commit(&mut self, server: &mut Server) {
        server.note_position();
        let (has_data, is_vital) = (server.effects.has_data(), std::mem::take(&mut server.saving.is_vital));
        let mut effects = server.effects.take();
        if effects.is_empty() {
            self.committed = server.mark();
            return;
        }
        self.room.reserve.sample_commit(server, &effects);
        if !self.unlogged.is_empty() {
            effects.splice(..0, std::mem::take(&mut self.unlogged));
        }
        server.clients.seal_output();
        if let Some(compaction) = &mut self.compaction {
            compaction.credit += effects.len() * SNAPSHOT_PACE;
        }
        self.commit_due = false;
        let (reaches, since) = (server.mark(), self.deferred_since.take());
        self.commit = Some(Commit { effects, reaches, has_data, is_vital, since, has_sought_room: false });
    }

    fn start_compaction(&mut self, server: &mut Server, steps: &mut Vec<Step>) {
        self.streams.close_log(steps);
        self.streams.write_manifest(steps);
        server.effects.restart();
        let file = server.start_snapshot(Purpose::Compaction);
        // One that found no room has left its SAVE waiting for the reclaim.
        if server.saving.running {
            server.snapshot_finished();
        }
        server.saving.snapshot_started();
        self.triggers.compaction_started(server);
        let stream = Appender::new(snapshot_name(self.streams.manifest.generation));
        let replaces = std::mem::take(&mut server.saving.is_log_void).then(|| server.mark());
        self.is_replacing = replaces.is_some();
        self.compaction = Some(Compaction { stream, file, credit: MIN_SNAPSHOT_SLICE, replaces });
    }

    fn continue_compaction(&mut self, server: &mut Server, steps: &mut Vec<Step>, write: &mut Write) {
        let Some(compaction) = self.compaction.as_mut().filter(|it| it.credit >= MIN_SNAPSHOT_SLICE) else {
            return;
        };
        let slice = compaction.credit.min(MAX_SNAPSHOT_SLICE);
        compaction.credit -= slice;
        // The slice overshoots by up to a bucket, which should not spill into a chunk of its own.
        compaction.stream.append(&server.read_snapshot(&compaction.file, slice / 16 * 15), steps);
        write.ends_compaction = compaction.file.is_done();
        if write.ends_compaction {
            write.replaces = compaction.replaces;
            let Appender { name, len, .. } = compaction.stream.clone();
            steps.push(compaction.stream.flush());
            self.streams.change_manifest().parts = vec![Part::whole(name, true, len)];
            self.streams.write_manifest(steps);
        }
    }

    /// Takes the answer to the request under way. An error means that memory has writes that cannot be stored.
    pub fn complete(&mut self, server: &mut Server, response: Response) -> Result<(), StoreError> {
        match (self.requester.take(), response) {
            (None | Some(Requester::Leftovers), _) => {}
            (Some(Requester::Journal(write)), Response::Full { is_partial }) => {
                self.write_failed(server, write, is_partial)?;
            }
            (Some(Requester::Journal(write)), _) => self.written(server, &write),
            (Some(Requester::Room), response) => self.room_answered(server, response)?,
        }
        self.report(server);
        Ok(())
    }

    fn written(&mut self, server: &mut Server, write: &Write) {
        self.streams.confirm();
        if write.commits {
            self.end_commit(server);
        }
        if let Some(mark) = write.replaces {
            self.is_replacing = false;
            self.committed = mark;
            self.commits += 1;
            server.clients.release_output();
        }
        server.feed_replicas_soon();
        if write.flushes.is_some() {
            (self.unflushed_since, self.flush_due) = (None, false);
        }
        if let Some(mark) = write.replaces.or(write.flushes).filter(|_| !self.is_void(server)) {
            server.flushed_up_to(mark);
        }
        if write.ends_compaction {
            self.compaction = None;
            self.triggers.compaction_succeeded();
            self.room.compaction_ended(server, &mut self.streams, true);
            self.report(server);
            server.snapshot_finished();
        }
    }

    fn end_commit(&mut self, server: &mut Server) {
        let Some(commit) = self.commit.take() else { return };
        self.committed = commit.reaches;
        self.commits += 1;
        server.clients.release_output();
        if commit.has_data {
            self.room.data_committed(server);
        }
    }
}
