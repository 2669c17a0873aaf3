//! Keeping the store within `maxmemory`, and within what its runtime can give.

use super::Server;
use super::shared_memory::Share;
use crate::data::Event;
use crate::memory;

const MB: i64 = 1 << 20;
/// A quarter of wasm32's address space is left for fragmentation, replies and snapshots.
const ADDRESSABLE: i64 = 3072 * MB;
/// Keys evicted in one go. If that is not enough, the command runs and eviction goes on in slices.
const EVICTION_SLICE: usize = 512;
/// Once the data is over the limit by one part in this many, commands pay for all that they add.
const OVERSHOOT_SHARE: i64 = 32;
/// An idle buffer may keep one part in so many of the limit, or else so many bytes.
const IDLE_BUFFER_SHARE: i64 = 16;
const ALWAYS_SPARED: usize = 64 * 1024;

/// The default `maxmemory`. Wasm memory never shrinks, and a runtime ends a program that outgrows it.
pub fn default_limit(runtime: &str) -> i64 {
    MB * match runtime {
        "edge" => 64,
        "mobile" => 256,
        "browser" => 1024,
        _ => 2048,
    }
}

/// How far eviction has come, and how much the store may hold beside its neighbours.
#[derive(Default)]
pub(super) struct MemoryLimit {
    /// Eviction has more to do.
    pub is_evicting: bool,
    /// The memory that eviction has come down to so far, while it has more to do.
    level: i64,
    pub share: Share,
}

impl Server {
    /// Memory in use, less buffers that are on their way to storage, as evicting would only grow those, and
    /// less files that are being imported and what indexes are about to free.
    #[inline]
    pub fn counted_memory(&self) -> i64 {
        memory::used()
            - self.imports.set_aside
            - self.indexing.progress.reclaimable.get() as i64
            - (self.effects.pending_capacity() + self.snapshot_backlog() + self.replication.backed_up) as i64
    }

    /// `maxmemory`, which 0 lifts only as far as wasm32 goes.
    #[inline]
    pub(super) fn configured_limit(&self) -> i64 {
        if (1..ADDRESSABLE).contains(&self.config.maxmemory) { self.config.maxmemory } else { ADDRESSABLE }
    }

    #[inline]
    pub(crate) fn memory_limit(&self) -> i64 {
        self.configured_limit().min(self.memory.share.limit)
    }

    /// Whether an idle buffer of this size takes so much of the limit that it should be given back.
    #[inline]
    pub fn cannot_spare(&self, bytes: usize) -> bool {
        bytes > ALWAYS_SPARED && bytes as i64 > self.memory_limit() / IDLE_BUFFER_SHARE
    }

    #[inline]
    pub(super) fn may_be_over_limit(&self) -> bool {
        memory::used() > self.memory_limit().min(self.keys.garbage.high_water())
    }

    /// After evicting what the policy allows.
    pub fn is_over_limit(&mut self) -> bool {
        self.keys.garbage.keep_pace();
        self.may_be_over_limit() && !self.make_room()
    }

    /// How much one command may take at the most: it may pass `maxmemory`, as in Redis, but not by so
    /// much as to end the store.
    pub(crate) fn command_allowance(&self) -> i64 {
        self.configured_limit().max(default_limit(&self.host.runtime)) / 4
    }

    /// All that the store can safely take.
    pub(super) fn memory_ceiling(&self) -> i64 {
        self.command_allowance() * 5 - self.memory.share.withheld
    }

    pub(crate) fn room(&self) -> i64 {
        self.memory_ceiling() - self.counted_memory() - self.imports.set_aside
    }

    /// For when the limit or the data has changed by more than the next command should pay for.
    pub(crate) fn evict_if_over_limit(&mut self) {
        self.memory.is_evicting = self.may_be_over_limit();
        self.memory.level = self.counted_memory();
    }

    /// Evicts by the policy. Returns whether there is room, or there is going to be.
    #[cold]
    pub(super) fn make_room(&mut self) -> bool {
        // What a snapshot or the log has kept of the evicted keys lies elsewhere, and their holes are there all the same.
        let before = self.counted_memory();
        let has_room = self.monitored("eviction-cycle", Self::evict_slice);
        if let freed @ 1.. = before - self.counted_memory() {
            self.keys.pack_after_evicting(freed as usize, &mut self.random);
        }
        has_room
    }

    fn evict_slice(&mut self) -> bool {
        let limit = self.memory_limit();
        let reached = if std::mem::take(&mut self.memory.is_evicting) { self.memory.level } else { 0 };
        let tolerated = reached.max(limit + limit / OVERSHOOT_SHARE);
        for step in 0.. {
            self.memory.level = self.counted_memory();
            if self.memory.level <= limit || self.keys.replaying {
                return true;
            } else if step >= EVICTION_SLICE && self.memory.level <= tolerated {
                break;
            }
            if !self.keys.garbage.is_empty() {
                self.keys.garbage.free(64);
                continue;
            }
            let (policy, samples) = (self.config.eviction_policy(), self.config.maxmemory_samples as usize);
            let policy = policy.filter(|_| self.pause.is_none() && !self.keys.passive);
            let Some((database, key)) = policy.and_then(|it| self.keys.evict(it, samples, &mut self.random))
            else {
                return false;
            };
            self.report_notices();
            self.report_loss(database, &key, Event::Evicted);
            self.stats.evicted_keys += 1;
        }
        self.memory.is_evicting = true;
        true
    }
}
