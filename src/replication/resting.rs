//! Replication with a primary that hibernates, and that any heartbeat would wake.
//!
//! A replica whose host watches the link acknowledges only what is new. The primary counts a replica that has
//! acknowledged everything as resting, and keeps no timer for it.

use serde::{Deserialize, Serialize};

use super::replicas::Stage;
use super::{Greeting, Id, Replica};
use crate::server::{Handle, Mode, Server};

#[derive(Serialize, Deserialize)]
pub struct CarriedReplica {
    greeting: Greeting,
    id: Id,
    offset: u64,
    flushed: Option<u64>,
}

impl Replica {
    pub(super) fn is_resting(&self) -> bool {
        self.may_rest && self.is_online() && self.acknowledged >= self.offset
    }
}

impl Server {
    /// Does nothing unless the connection is the link to the primary.
    pub fn watch_link(&mut self, handle: Handle) {
        let link = self.replication.upstream.as_mut().and_then(|it| it.link.as_mut());
        link.into_iter().for_each(|link| link.is_watched |= link.handle == handle);
    }

    pub(crate) fn carry_replica(&self, handle: Handle) -> Option<CarriedReplica> {
        let (replicas, history) = (&self.replication.replicas, &self.replication.history);
        let replica = replicas.iter().find(|it| it.handle == handle && it.is_resting())?;
        let (greeting, flushed) = (replica.greeting.clone(), replica.flushed);
        (replica.offset == history.offset()).then_some(CarriedReplica {
            greeting,
            id: history.id,
            offset: replica.offset,
            flushed,
        })
    }

    pub(crate) fn restore_replica(&mut self, handle: Handle, carried: CarriedReplica) {
        let CarriedReplica { greeting, id, offset, flushed } = carried;
        let (now, history) = (self.keys.clock.read(), &mut self.replication.history);
        if !history.continues(id, offset) {
            return self.close(handle);
        }
        // The socket has outlived the last engine, so that one did not crash with more sent than stored.
        if history.previous == Some((id, offset)) {
            (history.id, history.previous) = (id, None);
        }
        self.replication.replicas.push(Replica {
            handle,
            greeting,
            stage: Stage::Online,
            is_old: false,
            may_rest: true,
            offset,
            acknowledged: offset,
            flushed,
            heard_at: now,
            behind_since: None,
        });
        (self.replication.last_ping, self.replication.has_news) = (now, true);
        self.clients[handle].mode.insert(Mode::REPLICA);
    }
}
