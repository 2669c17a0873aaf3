//! Keeping the store within `maxmemory`, and within what its runtime can give.

use super::{Error, Event, Outcome, Server};
use crate::memory;

const MB: i64 = 1 << 20;
/// A quarter of wasm32's address space is left for fragmentation, replies and snapshots.
const ADDRESSABLE: i64 = 3072 * MB;
/// Keys evicted in one go. If that is not enough, the command runs and eviction goes on in slices.
const EVICTION_SLICE: usize = 512;

/// The default `maxmemory`. Wasm memory never shrinks, and a runtime ends a program that outgrows it.
pub fn default_limit(runtime: &str) -> i64 {
    MB * match runtime {
        "edge" => 64,
        "mobile" => 256,
        "browser" => 1024,
        _ => 2048,
    }
}

impl Server {
    /// Memory in use, less buffers that are on their way to storage: evicting would only grow those.
    #[inline]
    pub fn counted_memory(&self) -> i64 {
        memory::used()
            - (self.effects.pending_capacity() + self.keys.snapshot_capacity() + self.replication.backed_up)
                as i64
    }

    /// `maxmemory`, which 0 lifts only as far as wasm32 goes.
    #[inline]
    pub(super) fn configured_limit(&self) -> i64 {
        if (1..ADDRESSABLE).contains(&self.config.maxmemory) { self.config.maxmemory } else { ADDRESSABLE }
    }

    #[inline]
    pub(super) fn memory_limit(&self) -> i64 {
        self.configured_limit().min(self.memory_share.limit)
    }

    #[inline]
    pub(super) fn may_be_over_limit(&self) -> bool {
        memory::used() > self.memory_limit()
    }

    /// After evicting what the policy allows.
    pub fn is_over_limit(&mut self) -> bool {
        self.may_be_over_limit() && !self.make_room()
    }

    /// How much one command may take at the most: it may pass `maxmemory`, as in Redis, but not by so
    /// much as to end the store.
    pub(crate) fn command_allowance(&self) -> i64 {
        self.configured_limit().max(default_limit(&self.host.runtime)) / 4
    }

    /// All that the store can safely take.
    pub(super) fn memory_ceiling(&self) -> i64 {
        self.command_allowance() * 5 - self.memory_share.withheld
    }

    pub(crate) fn room(&self) -> i64 {
        self.memory_ceiling() - self.counted_memory()
    }

    /// For a command that is about to take `bytes` at once, far more than its arguments.
    pub fn ensure_room(&self, bytes: u64) -> Outcome {
        if bytes <= self.room().max(MB) as u64 || self.keys.replaying {
            Ok(())
        } else {
            Err(Error::OUT_OF_MEMORY)
        }
    }

    /// Evicts by the policy. Returns whether there is room, or there is going to be.
    #[cold]
    pub(super) fn make_room(&mut self) -> bool {
        self.monitored("eviction-cycle", Self::evict_slice)
    }

    fn evict_slice(&mut self) -> bool {
        self.evicting = false;
        for _ in 0..EVICTION_SLICE {
            if self.counted_memory() <= self.memory_limit() || self.keys.replaying {
                return true;
            }
            if !self.keys.garbage.is_empty() {
                self.keys.garbage.free(64);
                continue;
            }
            let (policy, samples) = (self.config.eviction_policy(), self.config.maxmemory_samples as usize);
            let policy = policy
                .filter(|_| self.pause.is_none() && !self.keys.passive && !self.scripts.is_unfinished());
            let Some((database, key)) = policy.and_then(|it| self.keys.evict(it, samples, &mut self.random))
            else {
                return false;
            };
            self.report_notices();
            self.report_loss(database, &key, Event::Evicted);
            self.stats.evicted_keys += 1;
        }
        self.evicting = true;
        true
    }
}
