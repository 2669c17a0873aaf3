//! The work that no command asks for, in bounded slices.

use super::snapshots::PIECE;
use super::{Pace, Pause, Reason, Server};
use crate::data::Classes;
use crate::memory;

/// Expired keys removed, and pieces of garbage freed, in one slice.
const SLICE: usize = 2048;

impl Server {
    /// What the host's timer runs.
    pub fn tick(&mut self) {
        if self.advance_jobs() {
            self.work_in_background();
            self.settle();
            if std::mem::take(&mut self.indexing.may_resume) {
                self.resume(Reason::Index);
            }
            if let Some(guard) = self.acl.guard.clone().filter(|_| !self.gate.is_suspended()) {
                guard.tick(self);
            }
        }
    }

    #[cold]
    pub(super) fn work_in_background(&mut self) {
        self.commands_since_slice = 0;

        if self.pause.is_none() {
            self.monitored("expire-cycle", |s| s.keys.expire_due(SLICE));
            self.report_notices();
        }
        self.keys.garbage.free_slice(SLICE);
        self.keys.pack(SLICE / 8, memory::reserved() > self.memory_limit(), &mut self.random);
        self.settle();
        if self.memory.is_evicting {
            self.make_room();
        }
        self.advance_indexes(Pace::InSlices);
        self.cut_off_slow_exports();
        self.bound_upgrade();
        if self.snapshot_due() <= self.keys.now() {
            self.advance_snapshot(PIECE);
        }
        self.time_out_blocked();
        self.sweep_clients_if_due();
        self.saving.request_if_due(&self.config.save_points, &mut self.keys.clock);
        self.stats.sample(self.keys.now());
        self.keys.clock.forget();
    }

    /// When a tick is next due: `i64::MIN` for at once, `i64::MAX` for never.
    #[inline(always)]
    pub fn next_due(&self) -> i64 {
        if self.gate.is_suspended() {
            return if self.gate.script_awaits_part { i64::MAX } else { i64::MIN };
        }
        if self.memory.is_evicting
            || self.gate.is_importing()
            || !self.keys.garbage.is_empty()
            || self.keys.is_packing()
            || self.indexing.progress.has_work.get()
            || self.indexing.may_resume
        {
            return i64::MIN;
        }
        let expiry =
            self.pause.as_ref().map_or(self.keys.next_expiry(), Pause::end).min(self.protocols.due());
        let timeout = self.blocking.earliest_timeout.map_or(i64::MAX, |deadline| deadline.saturating_add(1));
        let timeout = timeout.min(self.clients.limits.next_sweep.unwrap_or(i64::MAX));
        let timeout = timeout.min(self.indexing.cursor_deadline.unwrap_or(i64::MAX));
        let timeout = timeout.min(self.acl.guard_due.unwrap_or(i64::MAX));
        let saving = self.saving.next_due(&self.config.save_points).min(self.snapshot_due());
        expiry.min(timeout).min(saving).min(self.keys.clock.stale_at().unwrap_or(i64::MAX))
    }

    /// Whether a caller is waiting for something that only a tick brings.
    pub fn owes_reply(&self) -> bool {
        let awaits_expiry = self.config.notify_keyspace_events.intersects(Classes::EXPIRED | Classes::HASH)
            && self.pubsub.subscribers.iter().any(|registry| !registry.is_empty())
            && self.keys.next_expiry() != i64::MAX;
        awaits_expiry
            || self.gate.has_job()
            || self.blocking.earliest_timeout.is_some()
            || self.gate.has_waiting(Reason::Pause)
            || self.gate.has_waiting(Reason::Index)
            || self.indexing.owes_invalidation && self.indexing.progress.has_work.get()
    }
}
