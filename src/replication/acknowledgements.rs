//! WAIT and WAITAOF: waiting until the writes so far have reached replicas, or disks.

use crate::data::Data;
use crate::resp::Reply;
use crate::server::{Block, Mark, Server};

pub struct Acknowledgements {
    /// The writes in question.
    mark: Mark,
    replicas: i64,
    /// For WAITAOF, how many local disks.
    local: Option<i64>,
    deadline: Option<i64>,
}

impl Acknowledgements {
    /// How many local disks, and how many replicas, have the writes.
    fn count(&self, server: &Server) -> (i64, i64) {
        let replicas = server.replication.replicas.iter().filter(|replica| {
            let reached = if self.local.is_some() { replica.flushed } else { Some(replica.acknowledged) };
            replica.is_online() && reached >= Some(self.mark.offset)
        });
        let is_on_disk = server.saving.enabled && server.saving.flushed.changes >= self.mark.changes;
        (is_on_disk.into(), replicas.count() as i64)
    }

    fn are_met(&self, server: &Server) -> bool {
        let (local, replicas) = self.count(server);
        local >= self.local.unwrap_or(0) && replicas >= self.replicas
    }

    pub fn reply(&self, server: &Server) -> Vec<u8> {
        let ((local, replicas), mut out) = (self.count(server), Reply::default());
        if self.local.is_some() {
            out.array(2);
            out.integer(local);
        }
        out.integer(replicas);
        out.bytes
    }
}

impl Server {
    /// It waits for every connection's writes, which is never less than the caller's own.
    pub fn await_acknowledgements(
        &mut self,
        local: Option<i64>,
        replicas: i64,
        deadline: Option<i64>,
        out: &mut Reply,
    ) {
        let mark = Mark { changes: self.changes, offset: self.replication.history.last_write };
        let wanted = Acknowledgements { mark, replicas, local, deadline };
        if wanted.are_met(self) || !self.may_block() {
            return out.bytes.extend(wanted.reply(self));
        }
        self.set_block(self.current, Block::Acknowledgements(wanted));
        let replication = &mut self.replication;
        replication.wake_at(deadline.unwrap_or(i64::MAX));
        replication.has_news = true;
        if replicas > 0 && !replication.replicas.is_empty() && replication.asked_up_to <= mark.offset {
            self.ask_for_acknowledgements();
        }
    }

    pub(super) fn ask_for_acknowledgements(&mut self) {
        self.tell_replicas(&[b"REPLCONF", b"GETACK", b"*"]);
        self.replication.asked_up_to = self.replication.history.offset();
    }

    pub(super) fn answer_waiters(&mut self) {
        for handle in std::mem::take(&mut self.replication.waiters) {
            let Some(Block::Acknowledgements(wanted)) = self.clients[handle].block.as_deref() else {
                continue;
            };
            let deadline = wanted.deadline.unwrap_or(i64::MAX);
            if deadline <= self.keys.now() || wanted.are_met(self) {
                let reply = wanted.reply(self);
                self.unblock(handle, |out| out.bytes.extend(reply));
            } else {
                self.replication.waiters.push(handle);
                self.replication.wake_at(deadline);
            }
        }
    }

    /// The writes up to the mark are on disk.
    pub fn flushed_up_to(&mut self, mark: Mark) {
        if std::mem::replace(&mut self.saving.flushed, mark) == mark {
            return;
        }
        self.answer_waiters();
        let Some(upstream) = &mut self.replication.upstream else { return };
        if upstream.owed_flush.take_if(|owed| *owed <= mark.offset).is_some() {
            self.acknowledge_on_link();
        }
    }
}
