//! Writing an open store: commits to the log, and the compaction that replaces the log with a snapshot.
//!
//! One write is under way at a time, and what happens meanwhile goes into the next: that is the group
//! commit. A compaction closes the log, starts the next one, and writes a snapshot of that moment
//! alongside later commits. The manifest names the snapshot only when it is flushed, so at every step
//! the streams that it names hold all the data.
//!
//! After a full sync the data no longer follows from the log. The next compaction then counts as a commit, and
//! no other is made until it ends, so storage has either the old data or the new.

use super::chunk::{Appender, MAX_PAYLOAD};
use super::manifest::{Manifest, log_name, snapshot_name};
use super::recovery::Recovered;
use super::storage::Step;
use crate::server::config::Durability;
use crate::server::{Mark, Purpose, Server, SnapshotReader};

/// How long a commit may stay unflushed where durability is not strict.
const FLUSH_MS: i64 = 1000;
/// How long deferred writes gather, and how many bytes of them may.
const DEFER_MS: i64 = 200;
const DEFER_BYTES: usize = 4 * MAX_PAYLOAD;
/// Past either of these, replies wait even for deferred writes: storage is slow, or the caller never
/// yields to it.
const OVERDUE_MS: i64 = 500;
const OVERDUE_BYTES: usize = 16 * DEFER_BYTES;
/// Bytes of snapshot written for each byte of log, so that no rate of writes can outrun a compaction.
const SNAPSHOT_PACE: usize = 2;
const MIN_SNAPSHOT_SLICE: usize = MAX_PAYLOAD / 4;

struct Compaction {
    stream: Appender,
    file: SnapshotReader,
    /// Bytes of snapshot that ticks and commits have paid for.
    credit: usize,
    /// The data that it holds, if the log does not lead there.
    replaces: Option<Mark>,
}

/// What the write under way contains.
#[derive(Default)]
struct InFlight {
    commits: bool,
    is_vital: bool,
    /// When its oldest deferred write was noticed.
    since: Option<i64>,
    ends_compaction: bool,
    flushes: Option<Mark>,
}

pub struct Journal {
    manifest: Manifest,
    log: Appender,
    in_flight: Option<InFlight>,
    compaction: Option<Compaction>,
    /// When the oldest deferred write that is not in flight was noticed.
    deferred_since: Option<i64>,
    unflushed_since: Option<i64>,
    commit_due: bool,
    flush_due: bool,
    /// How many keys there were when the snapshot on disk was taken or loaded.
    keys_at_snapshot: usize,
    /// What the last commit reached.
    committed: Mark,
    /// How many commits have finished.
    pub commits: u64,
}

impl Journal {
    pub fn new(Recovered { manifest, log, .. }: Recovered, server: &Server) -> Self {
        Self {
            manifest,
            log,
            in_flight: None,
            compaction: None,
            deferred_since: None,
            unflushed_since: None,
            commit_due: false,
            flush_due: false,
            keys_at_snapshot: server.keys.total_len(),
            committed: server.mark(),
            commits: 0,
        }
    }

    fn log_bytes(&self) -> u64 {
        self.manifest.closed_logs.iter().sum::<u64>() + self.log.len
    }

    pub fn report_sizes(&self, server: &mut Server) {
        (server.saving.snapshot_bytes, server.saving.log_bytes) =
            (self.manifest.snapshot_len, self.log_bytes());
    }

    fn is_replacing(&self) -> bool {
        self.compaction.as_ref().is_some_and(|it| it.replaces.is_some())
    }

    /// Whether commits must wait for a snapshot.
    fn is_void(&self, server: &Server) -> bool {
        server.saving.is_log_void || self.is_replacing()
    }

    pub fn holds_replies(&self, server: &Server) -> bool {
        if self.is_void(server)
            || server.saving.is_vital
            || self.in_flight.as_ref().is_some_and(|it| it.is_vital)
        {
            return true;
        }
        let pending = server.effects.pending_len();
        if server.config.durability() != Durability::Deferred {
            return pending > 0 || self.in_flight.as_ref().is_some_and(|write| write.commits);
        }
        let oldest = self.in_flight.as_ref().and_then(|write| write.since).or(self.deferred_since);
        pending >= OVERDUE_BYTES || oldest.is_some_and(|since| server.keys.clock.read() - since >= OVERDUE_MS)
    }

    /// The value of `commits` from which output written now may be seen.
    pub fn barrier(&self, server: &Server) -> u64 {
        let in_flight = self.in_flight.as_ref().is_some_and(|write| write.commits);
        let is_pending = server.effects.pending_len() > 0 || server.saving.is_log_void;
        let to_come = u64::from(in_flight) + u64::from(self.is_replacing()) + u64::from(is_pending);
        self.commits + if self.holds_replies(server) { to_come } else { 0 }
    }

    fn should_commit(&self, server: &Server) -> bool {
        let pending = server.effects.pending_len();
        pending > 0
            && !self.is_void(server)
            && (self.commit_due
                || pending >= DEFER_BYTES
                || server.shutting_down
                || self.holds_replies(server))
    }

    /// When the log has outgrown the snapshot, or most of the snapshot's keys have gone.
    fn should_compact(&self, server: &Server) -> bool {
        let (config, snapshot, log) = (&server.config, self.manifest.snapshot_len, self.log_bytes());
        let (floor, growth) =
            (config.auto_aof_rewrite_min_size as u64, config.auto_aof_rewrite_percentage as u64);
        let outgrown = log > floor
            && log / growth.max(1) >= snapshot / 100
            && server.keys.clock.read() >= server.saving.put_off_until;
        let emptied = log > 0 && snapshot > floor && server.keys.total_len() < self.keys_at_snapshot / 3;
        let automatic = growth > 0 && !server.shutting_down && (outgrown || emptied);
        self.compaction.is_none() && (server.saving.requested || automatic)
    }

    pub fn needs_host(&self, server: &Server) -> bool {
        let unnoticed = server.effects.pending_len() > 0
            && self.deferred_since.is_none()
            && server.config.durability() == Durability::Deferred;
        unnoticed || self.in_flight.is_none() && (self.should_commit(server) || server.saving.requested)
    }

    pub fn has_work(&self, server: &Server) -> bool {
        self.in_flight.is_some()
            || self.compaction.is_some()
            || server.saving.requested
            || server.effects.pending_len() > 0
    }

    pub fn is_settled(&self, server: &Server) -> bool {
        !self.has_work(server) && self.unflushed_since.is_none()
    }

    pub fn next_due(&self) -> i64 {
        match (&self.in_flight, &self.compaction) {
            (Some(_), _) => i64::MAX,
            (None, Some(_)) => i64::MIN,
            (None, None) => {
                let after = |since: Option<i64>, delay: i64| since.map_or(i64::MAX, |since| since + delay);
                after(self.deferred_since, DEFER_MS).min(after(self.unflushed_since, FLUSH_MS))
            }
        }
    }

    /// Any tick will do for a commit or a flush: early does no harm, and a test's clock may stand still.
    pub fn tick(&mut self) {
        self.commit_due = self.deferred_since.is_some();
        self.flush_due = self.unflushed_since.is_some() && !self.commit_due;
        if let Some(compaction) = &mut self.compaction {
            compaction.credit = compaction.credit.max(MAX_PAYLOAD);
        }
    }

    pub fn next_write(&mut self, server: &mut Server) -> Option<Vec<Step>> {
        if server.effects.pending_len() > 0 && server.config.durability() == Durability::Deferred {
            self.deferred_since.get_or_insert_with(|| server.keys.clock.read());
        }
        if self.in_flight.is_some() {
            return None;
        }
        let (mut steps, mut write) = (Vec::new(), InFlight::default());
        let compacts = self.should_compact(server) && server.make_way_for_snapshot();
        if compacts && server.saving.is_log_void {
            server.note_position();
            server.effects.take();
            (self.deferred_since, self.commit_due, server.saving.is_vital) = (None, false, false);
        } else if compacts || self.should_commit(server) {
            self.commit(server, &mut steps, &mut write);
        }
        if compacts
            || write.is_vital
            || self.unflushed_since.is_some_and(|since| self.should_flush(server, since))
        {
            (self.unflushed_since, self.flush_due) = (None, false);
            steps.push(self.log.flush());
            write.flushes = Some(self.committed).filter(|_| !self.is_void(server));
        }
        if compacts {
            self.start_compaction(server, &mut steps);
        }
        self.continue_compaction(server, &mut steps, &mut write);
        let is_flushed = self.unflushed_since.is_none() && server.effects.pending_len() == 0;
        if steps.is_empty() && is_flushed && !self.is_void(server) {
            server.flushed_up_to(server.mark());
        }
        self.in_flight = (!steps.is_empty()).then_some(write);
        self.in_flight.is_some().then_some(steps)
    }

    fn should_flush(&self, server: &Server, since: i64) -> bool {
        server.config.durability() == Durability::Strict
            || self.flush_due
            || server.shutting_down
            || server.keys.clock.read() - since >= FLUSH_MS
    }

    fn commit(&mut self, server: &mut Server, steps: &mut Vec<Step>, write: &mut InFlight) {
        server.note_position();
        (self.committed, write.is_vital) = (server.mark(), std::mem::take(&mut server.saving.is_vital));
        let has_data = server.effects.has_data();
        let effects = server.effects.take();
        if effects.is_empty() {
            return;
        }
        self.log.append(&effects, steps);
        if has_data {
            self.unflushed_since.get_or_insert_with(|| server.keys.clock.read());
        }
        (write.commits, write.since, self.commit_due) = (true, self.deferred_since.take(), false);
        server.clients.seal_output();
        if let Some(compaction) = &mut self.compaction {
            compaction.credit += effects.len() * SNAPSHOT_PACE;
        }
    }

    fn start_compaction(&mut self, server: &mut Server, steps: &mut Vec<Step>) {
        self.manifest.closed_logs.push(self.log.len);
        let generation = self.manifest.last_generation();
        self.log = Appender::new(log_name(generation));
        steps.extend([self.log.create(), self.log.flush(), self.manifest.write()]);
        server.effects.restart();
        let file = server.start_snapshot(Purpose::Compaction);
        server.snapshot_started();
        self.keys_at_snapshot = server.keys.total_len();
        let stream = Appender::new(snapshot_name(generation));
        let replaces = std::mem::take(&mut server.saving.is_log_void).then(|| server.mark());
        self.compaction = Some(Compaction { stream, file, credit: MIN_SNAPSHOT_SLICE, replaces });
    }

    fn continue_compaction(&mut self, server: &mut Server, steps: &mut Vec<Step>, write: &mut InFlight) {
        let Some(compaction) = self.compaction.as_mut().filter(|it| it.credit >= MIN_SNAPSHOT_SLICE) else {
            return;
        };
        // The slice overshoots by up to a bucket, which should not spill into a chunk of its own.
        let bytes = std::mem::take(&mut compaction.credit) / 16 * 15;
        compaction.stream.append(&server.read_snapshot(&compaction.file, bytes), steps);
        write.ends_compaction = compaction.file.is_done();
        if write.ends_compaction {
            if let Some(mark) = compaction.replaces {
                (write.commits, write.is_vital, write.flushes, self.committed) =
                    (true, true, Some(mark), mark);
            }
            let (base, snapshot_len) = (self.manifest.last_generation(), compaction.stream.len);
            let old = std::mem::replace(
                &mut self.manifest,
                Manifest { base, snapshot_len, closed_logs: Vec::new() },
            );
            steps.extend([compaction.stream.flush(), self.manifest.write()]);
            let obsolete = old.streams().into_iter().filter(|(name, _)| *name != self.log.name);
            steps.extend(obsolete.map(|(name, _)| Step::Remove { name }));
            self.compaction = None;
        }
    }

    pub fn written(&mut self, server: &mut Server) {
        let Some(write) = self.in_flight.take() else { return };
        self.commits += u64::from(write.commits);
        server.clients.release_output();
        server.replication.has_news |= !server.replication.replicas.is_empty();
        if let Some(mark) = write.flushes.filter(|_| !server.saving.is_log_void) {
            server.flushed_up_to(mark);
        }
        self.report_sizes(server);
        if write.ends_compaction {
            server.snapshot_finished();
        }
    }
}
