//! When a compaction starts with no command asking for it.

use crate::persist::streams::Streams;
use crate::server::Server;

/// How long after a flush or a large deletion its compaction starts, so that a run of them shares one.
const SETTLING_MS: i64 = 1000;
/// How long a long log is no reason for a compaction after one has found no room. It doubles with each in a row.
const FIRST_REST_MS: i64 = 60_000;
const MAX_REST_MS: i64 = 64 * FIRST_REST_MS;

pub struct Triggers {
    /// How many keys there were when the snapshot on disk was taken or loaded.
    keys_at_snapshot: usize,
    /// The most memory that was in use at any write since then.
    peak_memory: i64,
    /// When the data that has been flushed or deleted is to leave storage.
    purge_at: Option<i64>,
    is_purge_due: bool,
    rest: i64,
    rests_until: i64,
}

impl Triggers {
    pub fn new(server: &Server) -> Self {
        Self {
            keys_at_snapshot: server.keys.total_len(),
            peak_memory: data_memory(server),
            purge_at: None,
            is_purge_due: false,
            rest: FIRST_REST_MS,
            rests_until: i64::MIN,
        }
    }

    pub fn has_news(&self, server: &Server) -> bool {
        server.saving.has_flushed && self.purge_at.is_none() && !self.is_purge_due
    }

    /// Memory stands in for the size of the data, which nothing counts.
    fn has_shrunk(&self, server: &Server, streams: &Streams) -> bool {
        let (memory, stored) = (data_memory(server), streams.bytes() as i64);
        server.config.auto_aof_rewrite_percentage > 0
            && stored > server.config.auto_aof_rewrite_min_size
            && memory < stored
            && self.peak_memory - memory > self.peak_memory.min(stored) / 4
    }

    pub fn observe(&mut self, server: &mut Server, streams: &Streams) {
        self.peak_memory = self.peak_memory.max(data_memory(server));
        server.saving.has_flushed &= streams.bytes() > 0;
        if !server.saving.has_flushed && !self.has_shrunk(server, streams) {
            (self.purge_at, self.is_purge_due) = (None, false);
        } else if !self.is_purge_due {
            self.purge_at.get_or_insert_with(|| server.keys.clock.read() + SETTLING_MS);
        }
    }

    pub fn next_due(&self) -> i64 {
        self.purge_at.unwrap_or(i64::MAX)
    }

    pub fn tick(&mut self, server: &Server) {
        self.is_purge_due |= self.purge_at.take_if(|at| *at <= server.keys.clock.read()).is_some();
    }

    /// A store that closes leaves nothing behind that was flushed.
    pub fn owes_purge(&self, server: &Server) -> bool {
        server.saving.has_flushed && server.saving.enabled
    }

    /// When data has been flushed or much of it deleted, or the log has outgrown the snapshot.
    pub fn call_for_compaction(&self, server: &Server, streams: &Streams) -> bool {
        if server.shutting_down {
            return self.owes_purge(server);
        }
        let (config, snapshot, log) = (&server.config, streams.snapshot_bytes(), streams.log_bytes());
        let (floor, growth) =
            (config.auto_aof_rewrite_min_size as u64, config.auto_aof_rewrite_percentage as u64);
        let outgrown = log > floor
            && log / growth.max(1) >= snapshot / 100
            && server.keys.clock.read() >= self.rests_until;
        let emptied = log > 0 && snapshot > floor && server.keys.total_len() < self.keys_at_snapshot / 3;
        let needs_room = server.awaits_room() && self.owes_purge(server);
        self.is_purge_due || needs_room || growth > 0 && (outgrown || emptied)
    }

    pub fn compaction_started(&mut self, server: &mut Server) {
        server.saving.has_flushed = false;
        *self = Self { rest: self.rest, ..Self::new(server) };
    }

    pub fn compaction_succeeded(&mut self) {
        self.rest = FIRST_REST_MS;
    }

    pub fn compaction_failed(&mut self, server: &Server) {
        self.rests_until = server.keys.clock.read() + self.rest;
        self.rest = (2 * self.rest).min(MAX_REST_MS);
    }
}

fn data_memory(server: &Server) -> i64 {
    server.counted_memory() - server.startup_memory
}
