//! CLIENT PAUSE: putting commands off for a while.

use super::{Reason, Server, ServerEvent};
use crate::table::{Command, Flags, Traits};

pub struct Pause {
    /// Unix milliseconds.
    pub until: i64,
    /// Reads wait too.
    pub all: bool,
    /// How many failovers, migrations, imports and suspended scripts hold writes, for as long as they take.
    holders: u32,
}

impl Pause {
    pub(super) fn end(&self) -> i64 {
        if self.holders > 0 && !self.all { i64::MAX } else { self.until }
    }

    pub(super) fn holds(&self, command: &Command, flags: Flags) -> bool {
        self.all || flags.intersects(Flags::WRITE | Flags::MAY_WRITE) || command.has(Traits::MAY_REPLICATE)
    }
}

impl Server {
    /// A pause that is under way only gets longer and stricter.
    pub fn pause_until(&mut self, until: i64, all: bool) {
        let pause = self.pause.get_or_insert(Pause { until, all, holders: 0 });
        pause.until = pause.until.max(until);
        pause.all |= all;
        self.keys.paused |= until > 0;
    }

    pub fn hold_writes(&mut self, holds: bool) {
        self.pause_until(0, false);
        if let Some(pause) = &mut self.pause {
            if holds { pause.holders += 1 } else { pause.holders -= 1 }
        }
    }

    pub(crate) fn end_pause_if_due(&mut self) {
        let now = self.keys.now();
        if let Some(pause) = self.pause.take_if(|pause| pause.end() <= now) {
            self.keys.paused = false;
            // Reads go on again, even if writes are still held.
            self.pause = (pause.holders > 0).then_some(Pause { all: false, ..pause });
            self.resume(Reason::Pause);
            self.notify_protocols(ServerEvent::Resumed);
        }
    }
}
