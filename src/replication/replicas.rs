//! The replicas of this store: taking them on, hearing from them, and dropping them.

use std::rc::Rc;

use super::{LinkState, Replication, roles};
use crate::address::Address;
use crate::resp::{Outcome, Reply, write_command};
use crate::server::config::OutputLimit;
use crate::server::{Handle, Id, Mode, ReplicaOptions, Server, SnapshotReader};

pub enum SyncRequest {
    /// SYNC, which knows no ids and sends no acknowledgements.
    Old,
    Full,
    From(Id, u64),
}

pub(super) enum Stage {
    /// For another snapshot to end.
    Waiting,
    /// A snapshot whose length must come first.
    Measuring(SnapshotReader, Vec<Rc<Vec<u8>>>),
    /// Its pieces, last first.
    Measured(Vec<Rc<Vec<u8>>>),
    Marked(SnapshotReader, Id),
    /// Nothing may follow the end mark until the replica has seen it.
    Loading,
    Online,
}

pub struct Replica {
    pub handle: Handle,
    pub options: ReplicaOptions,
    pub(super) stage: Stage,
    pub(super) is_old: bool,
    /// This store hibernates.
    pub(super) may_idle: bool,
    /// How far into the stream it has been served.
    pub(super) offset: u64,
    pub acknowledged: u64,
    /// How much of the stream it has flushed to disk.
    pub(super) flushed: Option<u64>,
    /// When it last acknowledged, sent an empty line, or took a piece of a snapshot.
    pub(super) heard_at: i64,
    pub(super) behind_since: Option<i64>,
}

impl Replica {
    pub fn is_online(&self) -> bool {
        matches!(self.stage, Stage::Online)
    }

    /// Whether all of its snapshot has been sent.
    pub fn has_snapshot(&self) -> bool {
        matches!(self.stage, Stage::Loading | Stage::Online)
    }

    pub fn state_name(&self) -> &'static str {
        match self.stage {
            Stage::Waiting | Stage::Measuring(..) => "wait_bgsave",
            Stage::Measured(_) | Stage::Marked(..) => "send_bulk",
            Stage::Loading | Stage::Online => "online",
        }
    }

    /// In seconds.
    pub fn lag(&self, now: i64) -> i64 {
        if self.is_idle() { 0 } else { (now - self.heard_at).max(0) / 1000 }
    }

    /// From where it needs the backlog.
    pub(super) fn next_offset(&self) -> Option<u64> {
        (!matches!(self.stage, Stage::Waiting) && !self.options.wants_snapshot_only).then_some(self.offset)
    }

    /// The bytes of snapshot that are kept for it.
    pub(super) fn snapshot_waiting(&self) -> usize {
        match &self.stage {
            Stage::Measuring(_, pieces) | Stage::Measured(pieces) => pieces.iter().map(|it| it.len()).sum(),
            Stage::Marked(reader, _) => reader.waiting(),
            _ => 0,
        }
    }
}

#[derive(Default)]
pub struct Replicas {
    pub(super) all: Vec<Replica>,
    /// The offset that they were last asked to acknowledge.
    pub asked_up_to: u64,
    last_ping: i64,
    /// Since when there has been none.
    pub alone_since: i64,
}

impl Replicas {
    pub fn iter(&self) -> std::slice::Iter<'_, Replica> {
        self.all.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn at(&mut self, handle: Handle) -> Option<&mut Replica> {
        self.all.iter_mut().find(|replica| replica.handle == handle)
    }

    pub fn add(&mut self, s: &mut Server, replica: Replica) {
        if self.is_empty() {
            self.last_ping = replica.heard_at;
        }
        s.clients[replica.handle].mode.insert(Mode::REPLICA);
        self.all.push(replica);
        s.replication.has_replicas = true;
        s.feed_replicas_soon();
    }

    /// Forgets those replicas, and returns their connections.
    fn remove_where(&mut self, s: &mut Server, is_removed: &dyn Fn(&Replica) -> bool) -> Vec<Handle> {
        let removed: Vec<_> = self.all.extract_if(.., |it| is_removed(it)).map(|it| it.handle).collect();
        if !removed.is_empty() {
            self.alone_since = s.keys.clock.read();
            s.replication.has_replicas = !self.is_empty();
            self.trim_backlog(s);
        }
        removed
    }

    /// For a connection that has ended, or is a replica's no more.
    pub fn forget(&mut self, s: &mut Server, handle: Handle) {
        self.remove_where(s, &|replica| replica.handle == handle);
    }

    /// Returns how many connections it has closed.
    pub fn drop_where(&mut self, s: &mut Server, is_dropped: &dyn Fn(&Replica) -> bool) -> usize {
        let dropped = self.remove_where(s, is_dropped);
        for handle in &dropped {
            s.close(*handle);
        }
        dropped.len()
    }

    pub fn drop_all(&mut self, s: &mut Server) {
        self.drop_where(s, &|_| true);
    }

    fn trim_backlog(&self, s: &mut Server) {
        let backlog = &mut s.replication.history.backlog;
        let window = backlog.end.saturating_sub(s.config.repl_backlog_size as u64);
        let needed = self.iter().filter_map(Replica::next_offset).fold(window, u64::min);
        backlog.drop_before(needed);
        let snapshot = self.iter().map(Replica::snapshot_waiting).max().unwrap_or(0);
        s.replication.backed_up = (window - needed) as usize + snapshot;
    }

    /// Applies `client-output-buffer-limit`, which is never below the backlog's size, and then that size.
    pub fn enforce_limits(&mut self, s: &mut Server) {
        let limit = s.config.output_limits[OutputLimit::REPLICA];
        let floor = s.config.repl_backlog_size;
        // Whatever the limit says, a replica may not end the store.
        let hard = if limit.hard == 0 { i64::MAX } else { limit.hard }.min(s.command_allowance());
        let end = s.replication.history.offset();
        let now = s.keys.clock.coarse();
        let behind = |replica: &Replica| replica.next_offset().map_or(0, |offset| end - offset) as i64;
        for replica in &mut self.all {
            let is_behind = limit.soft > 0 && behind(replica) > limit.soft.max(floor);
            replica.behind_since = is_behind.then(|| replica.behind_since.unwrap_or(now));
        }
        let dropped = self.drop_where(s, &|replica| {
            behind(replica) > hard.max(floor)
                || replica.behind_since.is_some_and(|since| (now - since) / 1000 > limit.soft_seconds)
        });
        s.clients.limits.overruns += dropped as u64;
        self.trim_backlog(s);
    }

    /// Once a second: timeouts and heartbeats.
    pub fn check(&mut self, s: &mut Server, now: i64) {
        let timeout = s.config.repl_timeout;
        self.drop_where(s, &|replica| match replica.stage {
            Stage::Waiting | Stage::Measuring(..) => false,
            Stage::Online if replica.is_old => false,
            _ => replica.lag(now) > timeout,
        });
        self.enforce_limits(s);
        for replica in self.iter().filter(|it| matches!(it.stage, Stage::Waiting | Stage::Measuring(..))) {
            s.clients.push(replica.handle, &mut s.keys.clock, |out| out.bytes.push(b'\n'));
        }
        let is_due = (now - self.last_ping).abs() >= s.config.repl_ping_replica_period * 1000;
        // A pause is for letting replicas reach the very end.
        if is_due && !self.is_empty() && !s.replication.is_replica && s.pause.is_none() {
            self.last_ping = now;
            send_to_all(s, &[b"PING"]);
        }
    }

    pub fn ask_for_acknowledgements(&mut self, s: &mut Server) {
        send_to_all(s, &[b"REPLCONF", b"GETACK", b"*"]);
        self.asked_up_to = s.replication.history.offset();
    }
}

/// For a primary's own words to its replicas, which are no part of a command.
fn send_to_all(s: &mut Server, words: &[&[u8]]) {
    let mut bytes = Vec::new();
    write_command(&mut bytes, words);
    s.append_to_backlog(&bytes, false);
}

impl Replication {
    /// Makes the current connection a replica's.
    pub(super) fn accept_replica(
        &mut self,
        s: &mut Server,
        request: SyncRequest,
        out: &mut Reply,
    ) -> Outcome {
        if s.client().origin.is_local() {
            return Err("ERR a replica needs a connection of its own: use db.expose() or minium serve".into());
        }
        if self.failover.is_some() {
            return Err("NOMASTERLINK Can't SYNC while failing over".into());
        }
        if self.upstream.as_ref().is_some_and(|it| it.state() != LinkState::Connected) {
            return Err("NOMASTERLINK Can't SYNC while not connected with my master".into());
        }
        let mut options = s.client().replica_options.take().map(|it| *it).unwrap_or_default();
        options.host.get_or_insert_with(|| Address::host_of(s.client().origin.peer()).into());
        let history = &s.replication.history;
        let resumed = match request {
            // No backlog is kept for such a one.
            _ if options.wants_snapshot_only => None,
            SyncRequest::From(id, offset) if history.continues(id, offset) => Some(offset),
            _ => None,
        };
        let counters = &mut s.replication.counters;
        counters.partial_syncs += u64::from(resumed.is_some());
        counters.full_syncs += u64::from(resumed.is_none());
        counters.refused_partial_syncs +=
            u64::from(resumed.is_none() && matches!(request, SyncRequest::From(..)));
        match resumed {
            Some(_) if options.takes_new_id => out.status(&format!("CONTINUE {}", history.id)),
            Some(_) => out.status("CONTINUE"),
            None => {}
        }
        let replica = Replica {
            handle: s.current,
            options,
            stage: if resumed.is_some() { Stage::Online } else { Stage::Waiting },
            is_old: matches!(request, SyncRequest::Old),
            may_idle: s.host.hibernates,
            offset: resumed.unwrap_or(0),
            acknowledged: 0,
            flushed: None,
            heard_at: s.keys.now(),
            behind_since: None,
        };
        self.replicas.add(s, replica);
        self.wake_at(i64::MIN);
        roles::keep_history(s);
        Ok(())
    }

    /// REPLCONF ACK.
    pub(super) fn replica_has_applied(&mut self, s: &mut Server, offset: u64, flushed: Option<u64>) {
        let Some(replica) = self.replicas.at(s.current) else { return };
        // One that repeats itself keeps time, and expects pings.
        let expects_pings = replica.is_idle() && replica.flushed >= flushed;
        replica.acknowledged = replica.acknowledged.max(offset);
        replica.flushed = replica.flushed.max(flushed);
        replica.heard_at = s.keys.now();
        if matches!(replica.stage, Stage::Loading) {
            replica.stage = Stage::Online;
            s.feed_replicas_soon();
        }
        self.answer_waiters(s);
        if self.failover.is_some() || expects_pings {
            self.wake_at(i64::MIN);
        }
    }
}
