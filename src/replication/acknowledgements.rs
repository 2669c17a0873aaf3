//! WAIT and WAITAOF: waiting until the writes so far have reached replicas, or disks.

use super::Replication;
use crate::data::Data;
use crate::resp::{Outcome, Reply};
use crate::server::{Acknowledgements, Block, Mark, Server};

/// How many local disks, and how many replicas, have some writes.
struct Count {
    local: i64,
    replicas: i64,
    /// For WAITAOF.
    shows_local: bool,
}

impl Count {
    fn meets(&self, wanted: &Acknowledgements) -> bool {
        self.local >= wanted.local.unwrap_or(0) && self.replicas >= wanted.replicas
    }

    fn write(&self, out: &mut Reply) {
        if self.shows_local {
            out.array(2);
            out.integer(self.local);
        }
        out.integer(self.replicas);
    }
}

impl Replication {
    fn count(&self, s: &Server, wanted: &Acknowledgements) -> Count {
        let replicas = self.replicas.iter().filter(|replica| {
            let reached = if wanted.local.is_some() { replica.flushed } else { Some(replica.acknowledged) };
            replica.is_online() && reached >= Some(wanted.mark.offset)
        });
        let is_on_disk = s.saving.enabled && s.saving.flushed.changes >= wanted.mark.changes;
        Count {
            local: is_on_disk.into(),
            replicas: replicas.count() as i64,
            shows_local: wanted.local.is_some(),
        }
    }

    /// It waits for every connection's writes, which is never less than the caller's own.
    pub(super) fn await_acknowledgements(
        &mut self,
        s: &mut Server,
        local: Option<i64>,
        replicas: i64,
        deadline: Option<i64>,
        out: &mut Reply,
    ) -> Outcome {
        let mark = Mark { changes: s.changes, offset: s.replication.history.last_write };
        let wanted = Acknowledgements { mark, replicas, local, deadline };
        let count = self.count(s, &wanted);
        if count.meets(&wanted) || !s.may_block() {
            count.write(out);
            return Ok(());
        }
        s.set_block(s.current, Block::Acknowledgements(wanted));
        self.wake_at(deadline.unwrap_or(i64::MAX));
        // The host must come, as storage may have to say that nothing is left to flush.
        s.protocols.has_output = true;
        if replicas > 0 && !self.replicas.is_empty() && self.replicas.asked_up_to <= mark.offset {
            self.replicas.ask_for_acknowledgements(s);
        }
        Ok(())
    }

    pub(super) fn answer_waiters(&mut self, s: &mut Server) {
        for handle in std::mem::take(&mut s.replication.waiters) {
            let Some(Block::Acknowledgements(wanted)) = s.clients[handle].block.as_deref() else { continue };
            let deadline = wanted.deadline.unwrap_or(i64::MAX);
            let count = self.count(s, wanted);
            if deadline <= s.keys.now() || count.meets(wanted) {
                s.unblock(handle, |out| count.write(out));
            } else {
                s.replication.waiters.push(handle);
                self.wake_at(deadline);
            }
        }
    }
}
