//! The later slices of a script. `src/server/gate.rs` keeps the rest of the store waiting between them.

use super::Scripting;
use crate::server::{Job, Mode, Pace, Reason, Server};
use crate::work;

/// The store is closing, and will not wait. The script's writes never reach storage, and nobody sees them.
fn abandon(s: &mut Server) {
    s.undo_script();
    s.stop_saving();
    for handle in s.clients.matching(|_| true) {
        s.close(handle);
    }
}

impl Job for Scripting {
    fn advance(&self, s: &mut Server, pace: Pace) {
        let Some(suspension) = &mut s.gate.suspension else { return };
        if suspension.is_busy && s.shutting_down && pace == Pace::InSlices {
            return abandon(s);
        }
        let mut reply = std::mem::take(&mut suspension.reply);
        let owner = &s.clients[suspension.owner];
        s.current = suspension.owner;
        s.keys.selected = owner.database;
        s.keys.access.frozen = owner.mode.contains(Mode::NO_TOUCH);
        let time_before = s.keys.clock.microseconds();
        let work_before = self.work();
        self.resume(s, pace, &mut reply);
        let (Some(_), Some(suspension)) = (&s.gate.script, &mut s.gate.suspension) else {
            return s.end_suspension(reply);
        };
        suspension.reply = reply;
        let now = s.keys.clock.microseconds();
        if now == time_before {
            suspension.untimed_work += self.work().saturating_sub(work_before);
        }
        let measured = now.saturating_sub(suspension.started);
        let elapsed = measured.max(suspension.untimed_work / work::PER_MICROSECOND) / 1000;
        suspension.is_busy |= (1..=elapsed).contains(&(s.config.busy_reply_threshold as u64));
        if suspension.is_busy {
            s.resume(Reason::Script);
        }
    }
}
