//! FAILOVER: a primary holds writes until a replica has them all, and then swaps roles with it.

use super::{Address, Replica};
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
        self.greeting.host.as_ref().is_some_and(|host| host.eq_ignore_ascii_case(&address.host))
            && self.greeting.port == i64::from(address.port)
    }

    /// `None` for one that listens nowhere, such as a browser tab.
    fn address(&self) -> Option<Address> {
        let port = u16::try_from(self.greeting.port).ok()?;
        Address::new(self.greeting.host.as_ref()?.as_bytes(), port).ok().filter(Address::is_dialable)
    }
}

impl Server {
    pub fn failover_state(&self) -> &'static str {
        match (&self.replication.failover, self.replication.is_replica()) {
            (None, _) => "no-failover",
            (Some(_), false) => "waiting-for-sync",
            (Some(_), true) => "failover-in-progress",
        }
    }

    pub fn start_failover(&mut self, failover: Failover) -> Outcome {
        if let Some(target) = &failover.target {
            let replica = self.replication.replicas.iter().find(|replica| replica.is_at(target));
            if !replica.ok_or("ERR FAILOVER target HOST and PORT is not a replica.")?.is_online() {
                return Err("ERR FAILOVER target replica is not online.".into());
            }
        }
        self.feed_backlog();
        self.ask_for_acknowledgements();
        self.replication.failover = Some(failover);
        self.replication.wake_at(i64::MIN);
        self.hold_writes(true);
        Ok(())
    }

    pub(super) fn advance_failover(&mut self) {
        let replication = &mut self.replication;
        let Some(Failover { target, deadline, is_forced }) = &replication.failover else { return };
        if replication.is_replica() {
            return;
        }
        let mut current = replication.replicas.iter().filter(|it| {
            it.is_online()
                && it.acknowledged >= replication.history.offset()
                && target.as_ref().is_none_or(|target| it.is_at(target))
        });
        let deadline = deadline.unwrap_or(i64::MAX);
        let is_late = deadline <= self.keys.now();
        match current.find_map(Replica::address).or(target.clone().filter(|_| is_late && *is_forced)) {
            Some(successor) => self.follow(Some(successor)),
            None if is_late => self.end_failover(),
            None => replication.wake_at(deadline),
        }
    }

    pub(super) fn end_failover(&mut self) {
        if self.replication.failover.take().is_some() {
            self.hold_writes(false);
        }
    }

    /// The store stays a primary, or is one again.
    pub fn abort_failover(&mut self) {
        if self.replication.failover.is_some() && self.replication.is_replica() {
            self.follow(None);
        }
        self.end_failover();
    }
}
