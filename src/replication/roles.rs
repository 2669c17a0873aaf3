//! Becoming a replica or a primary, and what each refuses.

use super::{Address, Id, LinkState, Upstream};
use crate::resp::{Error, Outcome};
use crate::server::{Block, Server};
use crate::table::Flags;

/// Holds what `replicaof` said at the start, and what REPLICAOF has said since.
const ROLE: &[u8] = b"replication:role";

const NOW_A_REPLICA: &[u8] =
    b"UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)";

impl Server {
    /// Follows the loading of the data. The last REPLICAOF holds, unless the configuration has changed since.
    pub(crate) fn start_replication(&mut self) {
        self.restore_position();
        let configured = self.config.replicaof.clone();
        let stored: Option<[Option<Address>; 2]> = self.notes.record(ROLE);
        self.replication.configured.clone_from(&configured);
        match stored {
            Some([then, commanded]) if then == configured => self.set_primary(commanded),
            Some(_) => self.follow(configured),
            None => self.set_primary(configured),
        }
    }

    /// REPLICAOF: `None` makes the store a primary.
    pub fn follow(&mut self, primary: Option<Address>) {
        self.feed_backlog();
        self.write_vital_record(ROLE, &[&self.replication.configured.clone(), &primary]);
        self.set_primary(primary);
        self.note_position();
        self.announce_link();
    }

    fn set_primary(&mut self, primary: Option<Address>) {
        self.hang_up_on_primary();
        self.keys.passive = primary.is_some();
        self.config.replicaof.clone_from(&primary);
        self.replication.upstream = primary.map(|address| Box::new(Upstream::new(address)));
        self.effects.set_feeding(false);
        if self.replication.is_replica() {
            self.unblock_writers();
        } else if self.replication.history.is_kept {
            // Others may have more of the old stream. Replicas learn the new name when they come back.
            self.replication.history.branch(Id::random(&mut self.random));
            self.drop_replicas();
            self.keep_history();
            self.replication.alone_since = self.keys.clock.read();
        }
        if self.replication.is_replica() || self.replication.history.is_kept {
            self.replication.wake_at(i64::MIN);
        }
        self.apply_replication_config();
    }

    fn unblock_writers(&mut self) {
        let would_write = |block: &Block| match block {
            Block::Keys(block) => block.retry.command.flags.contains(Flags::WRITE),
            other => matches!(other, Block::Acknowledgements(_)),
        };
        for handle in self.clients.matching(|client| client.block.as_deref().is_some_and(would_write)) {
            self.unblock(handle, |out| out.error(NOW_A_REPLICA));
        }
    }

    pub(crate) fn apply_replication_config(&mut self) {
        self.replication.restricts = self.replication.is_replica()
            || self.config.min_replicas_to_write > 0
            || self.cluster.is_some()
            || self.sentinel.is_some();
    }

    /// `None` if `min-replicas-to-write` is off.
    pub fn good_replicas(&mut self) -> Option<i64> {
        let max_lag = self.config.min_replicas_max_lag;
        (self.config.min_replicas_to_write > 0 && max_lag > 0).then(|| {
            let now = self.keys.clock.coarse();
            self.replication.replicas.iter().filter(|it| it.is_online() && it.lag(now) <= max_lag).count()
                as i64
        })
    }

    /// Refuses a command with these flags if the store's role rules it out.
    pub(crate) fn check_role(&mut self, flags: Flags) -> Outcome {
        if !self.replication.restricts || self.keys.replaying {
            return Ok(());
        }
        let (writes, needed) = (flags.contains(Flags::WRITE), self.config.min_replicas_to_write);
        let is_stale = |it: &Upstream| it.state() != LinkState::Connected && !flags.contains(Flags::STALE);
        Err(Error::new(match self.replication.upstream.as_deref().map(is_stale) {
            None if writes && self.good_replicas().is_some_and(|good| good < needed) => {
                "NOREPLICAS Not enough good replicas to write."
            }
            Some(_) if writes && self.config.replica_read_only => {
                "READONLY You can't write against a read only replica."
            }
            Some(true) if !self.config.replica_serve_stale_data => {
                "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."
            }
            _ => return Ok(()),
        }))
    }
}
