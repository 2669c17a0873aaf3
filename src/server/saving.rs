//! What commands ask of persistence, and what they can learn about it.

use super::{Block, Server, StorageState, Upgrade};
use crate::keyspace::Clock;
use crate::resp::Reply;

/// A moment in the writes, by the store's own count and in the stream that replicas get.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Mark {
    pub changes: u64,
    pub offset: u64,
}

#[derive(Default)]
pub struct Saving {
    /// Whether the store has storage at all.
    pub enabled: bool,
    /// A command has asked for a snapshot that has not started yet.
    pub requested: bool,
    pub running: bool,
    /// The data no longer follows from the log, and nothing counts as stored until the requested snapshot is.
    pub is_log_void: bool,
    /// What is pending must be committed as under strict durability.
    pub is_vital: bool,
    pub flushed: Mark,
    pub finished: u64,
    /// Unix seconds.
    pub last_save: i64,
    /// The changes that no finished snapshot has, as Redis counts them, and how many of those the running one has.
    pub unsaved: u64,
    unsaved_in_running: u64,
    /// A database has been flushed, and storage still has what it held.
    pub has_flushed: bool,
    pub flushes: u64,
    /// The data has been loaded again because a commit found no room.
    pub has_refused_commit: bool,
    pub storage: StorageState,
    pub upgrade: Upgrade,
    /// A commit is under way, or a snapshot that replaces the data.
    pub is_committing: bool,
    pub is_replacing: bool,
    /// Whether replies wait in the connections' outboxes, where they can be put right if a commit is refused.
    pub can_reload: bool,
    /// Whether storage can free the middle of a stream.
    pub can_discard: bool,
    /// What stopped a salvage from reading further.
    pub damage: Option<String>,
    pub snapshot_bytes: u64,
    pub log_bytes: u64,
}

impl Saving {
    /// Returns the value of `finished` at which the data as it is now will have been saved.
    pub fn request(&mut self) -> u64 {
        self.requested = true;
        self.finished + 1 + u64::from(self.running)
    }

    /// When the `save` parameter calls for the next snapshot, going by the changes so far.
    #[inline]
    pub(super) fn next_due(&self, save_points: &[[i64; 2]]) -> i64 {
        let Saving { enabled, requested, running, last_save, unsaved, .. } = *self;
        if save_points.is_empty() || !enabled || requested || running {
            return i64::MAX;
        }
        let reached = save_points.iter().filter(|[_, needed]| unsaved as i64 >= (*needed).max(1));
        reached
            .map(|[seconds, _]| last_save.saturating_add(*seconds).saturating_mul(1000))
            .min()
            .unwrap_or(i64::MAX)
    }

    pub(super) fn request_if_due(&mut self, save_points: &[[i64; 2]], clock: &mut Clock) {
        let due = self.next_due(save_points);
        self.requested |= due != i64::MAX && due <= clock.now();
    }

    pub fn snapshot_started(&mut self) {
        self.requested = false;
        self.running = true;
        self.unsaved_in_running = self.unsaved;
    }

    pub(crate) fn void_log(&mut self) {
        self.requested = self.enabled;
        self.is_log_void = self.enabled;
        self.flushed.offset = 0;
    }
}

impl Server {
    pub fn mark(&self) -> Mark {
        Mark { changes: self.changes, offset: self.replication.history.offset() }
    }

    /// Memory has writes that must never be stored. What is pending still is.
    pub fn stop_saving(&mut self) {
        self.effects.set_logging(false);
        (self.saving.enabled, self.saving.requested) = (false, false);
    }

    pub fn snapshot_finished(&mut self) {
        self.saving.running = false;
        self.saving.finished += 1;
        self.saving.unsaved -= std::mem::take(&mut self.saving.unsaved_in_running);
        self.saving.last_save = self.keys.clock.read() / 1000;
        let finished = self.saving.finished;
        let is_done = |block: &Block| matches!(block, Block::Save(awaited) if *awaited == finished);
        for handle in self.clients.matching(|client| client.block.as_deref().is_some_and(is_done)) {
            self.unblock(handle, Reply::ok);
        }
    }
}
