//! The replicas of this store: taking them on, hearing from them, and dropping them.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Address, Id, LinkState};
use crate::resp::{Outcome, Reply, write_command};
use crate::server::config::OutputLimit;
use crate::server::{Handle, Mode, Server, SnapshotReader};

/// What a connection says with REPLCONF before it asks for the stream.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Greeting {
    pub host: Option<String>,
    pub port: i64,
    /// It can take a snapshot whose length is not known beforehand.
    pub takes_end_mark: bool,
    pub takes_new_id: bool,
    pub wants_snapshot_only: bool,
}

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
    pub greeting: Greeting,
    pub(super) stage: Stage,
    pub(super) is_old: bool,
    /// This store hibernates.
    pub(super) may_rest: bool,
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

    pub fn state_name(&self) -> &'static str {
        match self.stage {
            Stage::Waiting | Stage::Measuring(..) => "wait_bgsave",
            Stage::Measured(_) | Stage::Marked(..) => "send_bulk",
            Stage::Loading | Stage::Online => "online",
        }
    }

    /// In seconds.
    pub fn lag(&self, now: i64) -> i64 {
        if self.is_resting() { 0 } else { (now - self.heard_at).max(0) / 1000 }
    }

    /// From where it needs the backlog.
    pub(super) fn next_offset(&self) -> Option<u64> {
        (!matches!(self.stage, Stage::Waiting) && !self.greeting.wants_snapshot_only).then_some(self.offset)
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

impl Server {
    /// Makes the current connection a replica's.
    pub fn take_on_replica(&mut self, request: SyncRequest, out: &mut Reply) -> Outcome {
        if self.client().origin.is_local() {
            return Err("ERR a replica needs a connection of its own: use db.expose() or minium serve".into());
        }
        if self.replication.failover.is_some() {
            return Err("NOMASTERLINK Can't SYNC while failing over".into());
        }
        if self.replication.upstream.as_ref().is_some_and(|it| it.state() != LinkState::Connected) {
            return Err("NOMASTERLINK Can't SYNC while not connected with my master".into());
        }
        let mut greeting = self.client().greeting.take().map(|it| *it).unwrap_or_default();
        greeting
            .host
            .get_or_insert_with(|| Address::host_of(self.clients[self.current].origin.peer()).into());
        let now = self.keys.now();
        let replication = &mut self.replication;
        let resumed = match request {
            SyncRequest::From(id, offset) if replication.history.continues(id, offset) => Some(offset),
            _ => None,
        };
        // No backlog is kept for such a one.
        let resumed = resumed.filter(|_| !greeting.wants_snapshot_only);
        let counters = &mut replication.counters;
        counters.partial_syncs += u64::from(resumed.is_some());
        counters.full_syncs += u64::from(resumed.is_none());
        counters.refused_partial_syncs +=
            u64::from(resumed.is_none() && matches!(request, SyncRequest::From(..)));
        match resumed {
            Some(_) if greeting.takes_new_id => out.status(&format!("CONTINUE {}", replication.history.id)),
            Some(_) => out.status("CONTINUE"),
            None => {}
        }
        replication.replicas.push(Replica {
            handle: self.current,
            greeting,
            stage: if resumed.is_some() { Stage::Online } else { Stage::Waiting },
            is_old: matches!(request, SyncRequest::Old),
            may_rest: self.host.hibernates,
            offset: resumed.unwrap_or(0),
            acknowledged: 0,
            flushed: None,
            heard_at: now,
            behind_since: None,
        });
        if replication.replicas.len() == 1 {
            replication.last_ping = now;
        }
        replication.has_news = true;
        replication.wake_at(i64::MIN);
        self.keep_history();
        self.client().mode.insert(Mode::REPLICA);
        Ok(())
    }

    /// REPLCONF ACK.
    pub fn replica_has_applied(&mut self, offset: u64, flushed: Option<u64>) {
        let now = self.keys.now();
        let mut replicas = self.replication.replicas.iter_mut();
        let Some(replica) = replicas.find(|replica| replica.handle == self.current) else { return };
        // One that repeats itself keeps time, and expects pings.
        let expects_pings = replica.is_resting() && replica.flushed >= flushed;
        (replica.acknowledged, replica.flushed) =
            (replica.acknowledged.max(offset), replica.flushed.max(flushed));
        replica.heard_at = now;
        if matches!(replica.stage, Stage::Loading) {
            (replica.stage, self.replication.has_news) = (Stage::Online, true);
        }
        self.answer_waiters();
        if self.replication.failover.is_some() || expects_pings {
            self.replication.wake_at(i64::MIN);
        }
    }

    /// Redis sends these while it loads a snapshot, which may take longer than `repl-timeout`.
    #[cold]
    pub(crate) fn hear_empty_line(&mut self, handle: Handle) {
        if let Some(replica) = self.replication.replicas.iter_mut().find(|it| it.handle == handle) {
            replica.heard_at = self.keys.clock.coarse();
        }
    }

    pub(super) fn forget_replica(&mut self, handle: Handle) {
        let replication = &mut self.replication;
        if let Some(index) = replication.replicas.iter().position(|replica| replica.handle == handle) {
            replication.replicas.remove(index);
            replication.alone_since = self.keys.clock.read();
            self.trim_backlog();
        }
    }

    fn drop_replicas_that(&mut self, mut is_dropped: impl FnMut(&mut Replica) -> bool) -> usize {
        let replicas = self.replication.replicas.iter_mut();
        let dropped: Vec<_> = replicas.filter_map(|it| is_dropped(it).then_some(it.handle)).collect();
        dropped.iter().for_each(|handle| self.close(*handle));
        dropped.len()
    }

    pub(super) fn drop_replicas(&mut self) {
        self.drop_replicas_that(|_| true);
    }

    /// Applies `client-output-buffer-limit`, which is never below the backlog's size.
    pub(super) fn drop_laggards(&mut self) {
        let (limit, floor) = (self.config.output_limits[OutputLimit::REPLICA], self.config.repl_backlog_size);
        // Whatever the limit says, a replica may not end the store.
        let hard = if limit.hard == 0 { i64::MAX } else { limit.hard }.min(self.command_allowance());
        let (end, now) = (self.replication.history.offset(), self.keys.clock.coarse());
        self.clients.limits.overruns += self.drop_replicas_that(|replica| {
            let behind = replica.next_offset().map_or(0, |offset| end - offset) as i64;
            let is_behind = limit.soft > 0 && behind > limit.soft.max(floor);
            replica.behind_since = is_behind.then(|| replica.behind_since.unwrap_or(now));
            behind > hard.max(floor)
                || replica.behind_since.is_some_and(|since| (now - since) / 1000 > limit.soft_seconds)
        }) as u64;
    }

    /// Once a second.
    pub(super) fn watch_replicas(&mut self, now: i64) {
        let timeout = self.config.repl_timeout;
        self.drop_replicas_that(|replica| match replica.stage {
            Stage::Waiting | Stage::Measuring(..) => false,
            Stage::Online if replica.is_old => false,
            _ => replica.lag(now) > timeout,
        });
        self.drop_laggards();
        self.trim_backlog();
        let replication = &mut self.replication;
        for replica in replication.replicas.iter().filter(|it| it.state_name() == "wait_bgsave") {
            self.clients.push(replica.handle, &mut self.keys.clock, |out| out.bytes.push(b'\n'));
        }
        let is_due = (now - replication.last_ping).abs() >= self.config.repl_ping_replica_period * 1000;
        // A pause is for letting replicas reach the very end.
        if is_due && !replication.replicas.is_empty() && !replication.is_replica() && self.pause.is_none() {
            replication.last_ping = now;
            self.tell_replicas(&[b"PING"]);
        }
    }

    /// For a primary's own words to its replicas, which are no part of a command.
    pub(super) fn tell_replicas(&mut self, words: &[&[u8]]) {
        let mut bytes = Vec::new();
        write_command(&mut bytes, words);
        self.append_to_backlog(&bytes, false);
    }
}
