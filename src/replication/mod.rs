//! Redis's replication protocol, as a primary and as a replica. `docs/replication.md` describes it.
//!
//! The server itself keeps the stream's id, offset and backlog, so that a write makes no call into this module.

mod acknowledgements;
mod applying;
pub mod commands;
mod failover;
mod handshake;
mod hibernation;
mod replicas;
mod reports;
mod roles;
mod sending;
mod upstream;

use std::cell::Ref;

use failover::Failover;
use replicas::{Replica, Replicas};
pub use upstream::{LinkState, Upstream};

use crate::address::Address;
use crate::parts::Parts;
use crate::resp::{Outcome, Reply};
use crate::server::constructors::Constructor;
use crate::server::{
    Handle, HibernatedReplica, Hooks, Info, LinkEvent, Protocol, ProtocolKind, Server, ServerEvent, Status,
};
use crate::table::Flags;

pub const CONSTRUCTOR: Constructor = Constructor::Protocol(KIND, roles::start);

const KIND: ProtocolKind = ProtocolKind::Replication;
const HEARTBEAT_MS: i64 = 1000;

pub struct Replication {
    replicas: Replicas,
    /// `Some` in a replica.
    pub upstream: Option<Upstream>,
    failover: Option<Failover>,
    /// When a tick is needed.
    due: i64,
    next_heartbeat: i64,
    /// What `replicaof` said when the store was opened.
    configured: Option<Address>,
}

impl Replication {
    /// `None` in a store that has not needed it yet.
    pub fn of(s: &Server) -> Option<Ref<'_, Self>> {
        s.protocols.get_as(KIND)
    }

    /// Installs it if need be. `None` if it is running already, as it is while it applies a primary's stream.
    pub fn run<R>(s: &mut Server, action: impl FnOnce(&mut Self, &mut Server) -> R) -> Option<R> {
        Self::install(s);
        s.run_protocol_as(KIND, action)
    }

    fn install(s: &mut Server) {
        if !s.protocols.has(KIND) {
            let replication = Self {
                replicas: Replicas::default(),
                upstream: None,
                failover: None,
                due: i64::MAX,
                next_heartbeat: 0,
                configured: None,
            };
            s.install_protocol(KIND, replication);
        }
    }

    /// Whether it is a replica, and has its primary's stream.
    pub fn is_linked(&self) -> bool {
        self.upstream.as_ref().is_some_and(|it| it.state() == LinkState::Connected)
    }

    fn is_replica(&self) -> bool {
        self.upstream.is_some()
    }

    fn wake_at(&mut self, time: i64) {
        self.due = self.due.min(time);
    }

    fn end_history_if_unwanted(&mut self, s: &mut Server, now: i64) {
        let lifetime = s.config.repl_backlog_ttl.saturating_mul(1000);
        if s.replication.history.is_kept && lifetime > 0 {
            match self.replicas.alone_since.saturating_add(lifetime) {
                end if end <= now => s.end_history(),
                end => self.wake_at(end),
            }
        }
    }
}

impl Protocol for Replication {
    fn status(&self, _: &Server) -> Status {
        Status { due: self.due, restricts: self.is_replica() }
    }

    fn tick(&mut self, s: &mut Server) {
        self.due = i64::MAX;
        if s.shutting_down {
            return;
        }
        let now = s.keys.now();
        // The second test is for a clock that has been set back.
        if !(1..=HEARTBEAT_MS).contains(&(self.next_heartbeat - now)) {
            self.next_heartbeat = now + HEARTBEAT_MS;
            self.check_primary(s, now);
            self.replicas.check(s, now);
        }
        self.keep_link(s, now);
        self.advance_failover(s);
        self.answer_waiters(s);
        s.feed_replicas_soon();
        if self.is_replica() || !self.replicas.iter().all(Replica::is_idle) {
            self.wake_at(self.next_heartbeat);
        } else if !s.host.hibernates {
            self.end_history_if_unwanted(s, now);
        }
    }

    fn on_link(&mut self, s: &mut Server, handle: Handle, event: LinkEvent) {
        let Some(link) = self.link().filter(|link| link.handle == handle) else { return };
        match event {
            LinkEvent::Bytes(bytes) => self.receive(s, bytes),
            LinkEvent::Failed(cause) => self.end_link(s, upstream::Failure::Transient(cause.into())),
            LinkEvent::Watched => link.is_watched = true,
        }
    }

    fn read_link(&mut self, s: &mut Server, _: Handle) {
        self.advance_link(s);
    }

    fn write_output(&mut self, s: &mut Server) {
        let due = self.replicas.feed(s);
        self.wake_at(due);
    }

    fn keeps_alive(&self, s: &Server) -> bool {
        !s.replication.waiters.is_empty()
            || self.upstream.as_ref().is_some_and(|it| it.state() != LinkState::Stopped)
    }
}

impl Hooks for Replication {
    fn on_event(&mut self, s: &mut Server, event: ServerEvent) {
        match event {
            ServerEvent::Closed(handle) => {
                self.replicas.forget(s, handle);
                self.on_link(s, handle, LinkEvent::Failed("the connection was closed"));
            }
            ServerEvent::EmptyLine(handle) => {
                // Redis sends these while it loads a snapshot, which may take longer than `repl-timeout`.
                if let Some(replica) = self.replicas.at(handle) {
                    replica.heard_at = s.keys.clock.coarse();
                }
            }
            ServerEvent::BacklogGrew => self.replicas.enforce_limits(s),
            ServerEvent::HistoryEnds => {
                self.replicas.drop_all(s);
                self.close_link(s);
                self.wake_at(i64::MIN);
            }
            ServerEvent::Flushed => {
                self.answer_waiters(s);
                if let Some(link) = self.link() {
                    link.report_flush(s);
                }
            }
            ServerEvent::WaitEnded => self.answer_waiters(s),
            ServerEvent::Resumed => self.wake_at(i64::MIN),
            ServerEvent::PartsSettled if Parts::all().failure().is_none() => self.wake_at(i64::MIN),
            ServerEvent::ShuttingDown => self.close_link(s),
            _ => {}
        }
    }

    fn check_role(&self, s: &mut Server, flags: Flags) -> Outcome {
        self.admit(s, flags)
    }

    fn write_info(&self, s: &mut Server, info: &mut Info) {
        reports::write_info(self, s, info);
    }

    fn write_role(&self, s: &Server, out: &mut Reply) {
        reports::write_role(self, s, out);
    }

    fn hibernate_replica(&self, s: &Server, handle: Handle) -> Option<HibernatedReplica> {
        self.replicas.hibernate(s, handle)
    }

    fn wake_replica(&mut self, s: &mut Server, handle: Handle, replica: HibernatedReplica) {
        self.replicas.wake(s, handle, replica);
    }
}
