//! One budget for the stores of a runtime that limits their memory together, as an isolate does for its objects.
//!
//! Together they may hold what one may hold alone: its `maxmemory`, or the runtime's default if that is more. Wasm
//! memory never shrinks, so a store is never asked to give back what it has had. It is only kept from growing.

use super::Server;
use super::memory_limit::default_limit;

/// What a store may hold however large its neighbours are.
const MIN_DATA: i64 = 1 << 20;

pub(super) struct Share {
    /// It takes the place of `maxmemory` where it is lower.
    pub limit: i64,
    /// The part of the budget that the neighbours have.
    pub withheld: i64,
    /// The most that the store has used within its limit.
    granted: i64,
}

impl Default for Share {
    fn default() -> Self {
        Self { limit: i64::MAX, withheld: 0, granted: 0 }
    }
}

impl Server {
    /// `neighbours` is the linear memory of the other stores.
    pub fn share_memory(&mut self, neighbours: i64) {
        let used = self.counted_memory().min(self.memory_limit());
        let granted = self.memory.share.granted.max(used).max(self.startup_memory + MIN_DATA);
        let budget = self.configured_limit().max(default_limit(&self.host.runtime));
        // The budget counts data, and data takes up to a third more of linear memory.
        let withheld = (neighbours / 4 * 3).min(budget - granted).max(0);
        let limit = if neighbours == 0 { i64::MAX } else { budget - withheld };
        self.memory.share = Share { limit, withheld, granted };
        self.clients.limits.ceiling = self.memory_ceiling();
    }
}
