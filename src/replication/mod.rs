//! Redis's replication protocol, as a primary and as a replica. `docs/replication.md` describes it.

mod acknowledgements;
mod address;
mod applying;
mod backlog;
mod failover;
mod handshake;
mod history;
mod replicas;
mod resting;
mod roles;
mod sending;
mod upstream;

pub use acknowledgements::Acknowledgements;
pub use address::Address;
pub use failover::Failover;
pub use history::{History, Id};
pub use replicas::{Greeting, Replica, SyncRequest};
pub use resting::CarriedReplica;
pub use upstream::{LinkState, Upstream};

use crate::server::{Handle, Server};

const HEARTBEAT_MS: i64 = 1000;

#[derive(Default)]
pub struct Counters {
    pub full_syncs: u64,
    pub partial_syncs: u64,
    pub refused_partial_syncs: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

pub struct Replication {
    pub history: History,
    pub replicas: Vec<Replica>,
    /// `Some` in a replica.
    pub upstream: Option<Box<Upstream>>,
    pub failover: Option<Failover>,
    pub counters: Counters,
    /// Whether some commands may be refused because of the store's role.
    pub restricts: bool,
    /// There may be more to send to a replica.
    pub has_news: bool,
    /// When a tick is needed.
    pub due: i64,
    /// The memory that only waits for slow replicas. No key is evicted for it.
    pub backed_up: usize,
    /// How many times a full sync has replaced the data.
    pub replacements: u64,
    /// The connections in WAIT or WAITAOF.
    pub(crate) waiters: Vec<Handle>,
    /// The offset that replicas were last asked to acknowledge.
    asked_up_to: u64,
    next_heartbeat: i64,
    last_ping: i64,
    /// Since when a primary has had no replica.
    alone_since: i64,
    /// What `replicaof` said when the store was opened.
    configured: Option<Address>,
}

impl Replication {
    pub fn new(random: &mut fastrand::Rng) -> Self {
        Self {
            history: History::new(random),
            replicas: Vec::new(),
            upstream: None,
            failover: None,
            counters: Counters::default(),
            restricts: false,
            has_news: false,
            due: i64::MAX,
            backed_up: 0,
            replacements: 0,
            waiters: Vec::new(),
            asked_up_to: 0,
            next_heartbeat: 0,
            last_ping: 0,
            alone_since: 0,
            configured: None,
        }
    }

    pub fn is_replica(&self) -> bool {
        self.upstream.is_some()
    }

    /// Whether the process should stay for it.
    pub fn is_waiting(&self) -> bool {
        !self.waiters.is_empty() || self.upstream.as_ref().is_some_and(|it| it.state() != LinkState::Stopped)
    }

    fn wake_at(&mut self, time: i64) {
        self.due = self.due.min(time);
    }
}

impl Server {
    /// Does what is due. No command or script is under way.
    pub(crate) fn tick_replication(&mut self) {
        if self.replication.due == i64::MAX || self.replication.due > self.keys.now() {
            return;
        }
        let now = self.keys.now();
        self.replication.due = i64::MAX;
        if self.shutting_down {
            return;
        }
        // The second test is for a clock that has been set back.
        if !(1..=HEARTBEAT_MS).contains(&(self.replication.next_heartbeat - now)) {
            self.replication.next_heartbeat = now + HEARTBEAT_MS;
            self.watch_upstream(now);
            self.watch_replicas(now);
        }
        self.tend_upstream(now);
        self.advance_failover();
        self.answer_waiters();
        let replication = &mut self.replication;
        replication.has_news = !replication.replicas.is_empty();
        if replication.is_replica() || !replication.replicas.iter().all(Replica::is_resting) {
            replication.wake_at(replication.next_heartbeat);
        } else if !self.host.hibernates {
            self.end_history_if_unwanted(now);
        }
    }

    /// The store is closing. Its stream ends here, and replicas that have all of it can resume after a restart.
    pub(crate) fn stop_replication(&mut self) {
        self.hang_up_on_primary();
        if !self.scripts.is_unfinished() {
            self.feed_backlog();
            self.note_position();
        }
    }

    /// Has the next tick take up what was held back.
    pub(crate) fn resume_replication(&mut self) {
        self.replication.wake_at(i64::MIN);
    }

    /// A connection that may be a replica's, or the link to the primary, is ending.
    pub(crate) fn leave_replication(&mut self, handle: Handle) {
        self.replication.waiters.retain(|waiter| *waiter != handle);
        self.forget_replica(handle);
        self.lose_link(handle, "the connection was closed");
    }
}
