//! Becoming a replica or a primary, and what each refuses.

use super::{LinkState, Replication, Upstream};
use crate::address::Address;
use crate::resp::{Error, Outcome};
use crate::server::constructors::ROLE_NOTE;
use crate::server::{Block, Id, Server};
use crate::table::Flags;

const NOW_A_REPLICA: &[u8] =
    b"UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)";

/// Follows the loading of the data. The last REPLICAOF holds, unless the configuration has changed since.
pub(super) fn start(s: &mut Server) {
    s.restore_position();
    Replication::run(s, |replication, s| {
        let configured = s.config.replicaof.clone();
        replication.configured.clone_from(&configured);
        match s.notes.record::<[Option<Address>; 2]>(ROLE_NOTE) {
            Some([then, commanded]) if then == configured => replication.set_primary(s, commanded),
            Some(_) => replication.follow(s, configured),
            None => replication.set_primary(s, configured),
        }
    });
}

fn unblock_writers(s: &mut Server) {
    let would_write = |block: &Block| match block {
        Block::Keys(block) => block.retry.command.flags.contains(Flags::WRITE),
        other => matches!(other, Block::Acknowledgements(_)),
    };
    for handle in s.clients.matching(|client| client.block.as_deref().is_some_and(would_write)) {
        s.unblock(handle, |out| out.error(NOW_A_REPLICA));
    }
}

/// A primary counts its writes from when its first replica comes.
pub(super) fn keep_history(s: &mut Server) {
    let history = &mut s.replication.history;
    if !history.is_kept {
        history.restart(Id::random(&mut s.random), history.offset(), 0);
    }
    s.effects.set_feeding(!s.replication.is_replica);
}

impl Replication {
    /// REPLICAOF: `None` makes the store a primary.
    pub fn follow(&mut self, s: &mut Server, primary: Option<Address>) {
        s.feed_backlog();
        s.write_vital_record(ROLE_NOTE, &[&self.configured, &primary]);
        self.set_primary(s, primary);
        s.note_position();
        self.announce_link(s);
    }

    fn set_primary(&mut self, s: &mut Server, primary: Option<Address>) {
        self.close_link(s);
        s.keys.passive = primary.is_some();
        s.replication.is_replica = primary.is_some();
        s.config.replicaof.clone_from(&primary);
        self.upstream = primary.map(Upstream::new);
        s.effects.set_feeding(false);
        if self.is_replica() {
            unblock_writers(s);
        } else if s.replication.history.is_kept {
            // Others may have more of the old stream. Replicas learn the new name when they come back.
            s.replication.history.branch(Id::random(&mut s.random));
            self.replicas.drop_all(s);
            keep_history(s);
            self.replicas.alone_since = s.keys.clock.read();
        }
        if self.is_replica() || s.replication.history.is_kept {
            self.wake_at(i64::MIN);
        }
    }

    /// `None` if `min-replicas-to-write` is off.
    pub(super) fn good_replicas(&self, s: &mut Server) -> Option<i64> {
        s.needs_good_replicas().then(|| {
            let now = s.keys.clock.coarse();
            let is_good =
                |it: &&super::Replica| it.is_online() && it.lag(now) <= s.config.min_replicas_max_lag;
            self.replicas.iter().filter(is_good).count() as i64
        })
    }

    pub(super) fn admit(&self, s: &mut Server, flags: Flags) -> Outcome {
        let writes = flags.contains(Flags::WRITE);
        let is_stale = |it: &Upstream| it.state() != LinkState::Connected && !flags.contains(Flags::STALE);
        match self.upstream.as_ref().map(is_stale) {
            None if writes && self.good_replicas(s).is_some_and(|it| it < s.config.min_replicas_to_write) => {
                Err(Error::NO_REPLICAS)
            }
            Some(_) if writes && s.config.replica_read_only => {
                Err("READONLY You can't write against a read only replica.".into())
            }
            Some(true) if !s.config.replica_serve_stale_data => {
                Err("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.".into())
            }
            _ => Ok(()),
        }
    }
}
