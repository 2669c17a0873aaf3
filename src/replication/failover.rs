//! FAILOVER: a primary holds writes until a replica has them all, and then swaps roles with it.

use super::{Replica, Replication};
use crate::address::Address;
use crate::resp::Outcome;
use crate::server::Server;

pub struct Failover {
    /// `None` for whichever replica is first.
    pub target: Option<Address>,
    pub deadline: Option<i64>,
    /// At the deadline it goes ahead rather than give up.
    pub is_forced: bool,
}

impl Replica {
    fn is_at(&self, address: &Address) -> bool {
        self.options.host.as_ref().is_some_and(|host| host.eq_ignore_ascii_case(&address.host))
            && self.options.port == i64::from(address.port)
    }

    /// `None` for one that listens nowhere, such as a browser tab.
    fn address(&self) -> Option<Address> {
        let port = u16::try_from(self.options.port).ok()?;
        Address::new(self.options.host.as_ref()?.as_bytes(), port).ok().filter(Address::is_dialable)
    }
}

/// Ends the failover, if there is one.
pub(super) fn end(failover: &mut Option<Failover>, s: &mut Server) {
    if failover.take().is_some() {
        s.hold_writes(false);
    }
}

impl Replication {
    pub(super) fn start_failover(&mut self, s: &mut Server, failover: Failover) -> Outcome {
        if let Some(target) = &failover.target {
            let replica = self.replicas.iter().find(|replica| replica.is_at(target));
            if !replica.ok_or("ERR FAILOVER target HOST and PORT is not a replica.")?.is_online() {
                return Err("ERR FAILOVER target replica is not online.".into());
            }
        }
        s.feed_backlog();
        self.replicas.ask_for_acknowledgements(s);
        self.failover = Some(failover);
        self.wake_at(i64::MIN);
        s.hold_writes(true);
        Ok(())
    }

    pub(super) fn advance_failover(&mut self, s: &mut Server) {
        let Some(Failover { target, deadline, is_forced }) = &self.failover else { return };
        if self.is_replica() {
            return;
        }
        let deadline = deadline.unwrap_or(i64::MAX);
        let is_late = deadline <= s.keys.now();
        let is_current = |it: &&Replica| {
            it.is_online()
                && it.acknowledged >= s.replication.history.offset()
                && target.as_ref().is_none_or(|target| it.is_at(target))
        };
        let successor = self.replicas.iter().filter(is_current).find_map(Replica::address);
        match successor.or(target.clone().filter(|_| is_late && *is_forced)) {
            Some(successor) => self.follow(s, Some(successor)),
            None if is_late => end(&mut self.failover, s),
            None => self.wake_at(deadline),
        }
    }

    /// The store stays a primary, or is one again.
    pub(super) fn abort_failover(&mut self, s: &mut Server) {
        if self.failover.is_some() && self.is_replica() {
            self.follow(s, None);
        }
        end(&mut self.failover, s);
    }
}
