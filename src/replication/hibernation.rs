//! Replication with a primary that hibernates, and that any heartbeat would wake.
//!
//! A replica whose host watches the link acknowledges only what is new. The primary counts a replica that has
//! acknowledged everything as idle, and keeps no timer for it.

use super::replicas::Stage;
use super::{Replica, Replicas};
use crate::server::{Handle, HibernatedReplica, Server};

impl Replica {
    pub(super) fn is_idle(&self) -> bool {
        self.may_idle && self.is_online() && self.acknowledged >= self.offset
    }
}

impl Replicas {
    pub(super) fn hibernate(&self, s: &Server, handle: Handle) -> Option<HibernatedReplica> {
        let history = &s.replication.history;
        let replica = self.iter().find(|it| it.handle == handle && it.is_idle())?;
        (replica.offset == history.offset()).then(|| HibernatedReplica {
            options: replica.options.clone(),
            id: history.id,
            offset: replica.offset,
            flushed: replica.flushed,
        })
    }

    pub(super) fn wake(&mut self, s: &mut Server, handle: Handle, replica: HibernatedReplica) {
        let HibernatedReplica { options, id, offset, flushed } = replica;
        let history = &mut s.replication.history;
        if !history.continues(id, offset) {
            return s.close(handle);
        }
        // The socket has outlived the last engine, so that one did not crash with more sent than stored.
        if history.previous == Some((id, offset)) {
            history.id = id;
            history.previous = None;
        }
        let replica = Replica {
            handle,
            options,
            stage: Stage::Online,
            is_old: false,
            may_idle: true,
            offset,
            acknowledged: offset,
            flushed,
            heard_at: s.keys.clock.read(),
            behind_since: None,
        };
        self.add(s, replica);
    }
}
