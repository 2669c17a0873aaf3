//! The plain data that the server shares with replication. A store that never replicates has only this.

use serde::{Deserialize, Serialize};

use super::{Handle, History, Id, Mark, Server, ServerEvent};

#[derive(Default)]
pub struct Counters {
    pub full_syncs: u64,
    pub partial_syncs: u64,
    pub refused_partial_syncs: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

/// What a connection says with REPLCONF before it asks for the stream. It is part of the stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReplicaOptions {
    pub host: Option<String>,
    pub port: i64,
    /// It can take a snapshot whose length is not known beforehand.
    pub takes_end_mark: bool,
    pub takes_new_id: bool,
    pub wants_snapshot_only: bool,
}

/// A replica that has the whole stream, while its primary hibernates. It is part of the stored format.
#[derive(Serialize, Deserialize)]
pub struct HibernatedReplica {
    pub options: ReplicaOptions,
    pub id: Id,
    pub offset: u64,
    pub flushed: Option<u64>,
}

/// What WAIT or WAITAOF waits for.
pub struct Acknowledgements {
    /// The writes in question.
    pub mark: Mark,
    pub replicas: i64,
    /// For WAITAOF, how many local disks.
    pub local: Option<i64>,
    pub deadline: Option<i64>,
}

pub struct ReplicationState {
    pub history: History,
    pub counters: Counters,
    pub is_replica: bool,
    pub has_replicas: bool,
    /// The memory that only waits for slow replicas. No key is evicted for it.
    pub backed_up: usize,
    /// How many times the data has been replaced in a way that the effect stream does not tell.
    pub replacements: u64,
    /// A search index that the primary's snapshot had, in Redis's format, which cannot be read.
    pub foreign_index: Option<String>,
    /// The connections in WAIT or WAITAOF.
    pub waiters: Vec<Handle>,
}

impl ReplicationState {
    pub(super) fn new(random: &mut fastrand::Rng) -> Self {
        Self {
            history: History::new(random),
            counters: Counters::default(),
            is_replica: false,
            has_replicas: false,
            backed_up: 0,
            replacements: 0,
            foreign_index: None,
            waiters: Vec::new(),
        }
    }
}

impl Server {
    /// Whether `min-replicas-to-write` is on.
    pub fn needs_good_replicas(&self) -> bool {
        self.config.min_replicas_to_write > 0 && self.config.min_replicas_max_lag > 0
    }

    /// There may be more to send to replicas.
    #[inline]
    pub fn feed_replicas_soon(&mut self) {
        self.protocols.has_output |= self.replication.has_replicas;
    }

    /// The writes up to the mark are on disk.
    pub fn flushed_up_to(&mut self, mark: Mark) {
        if std::mem::replace(&mut self.saving.flushed, mark) != mark {
            self.notify_protocols(ServerEvent::Flushed);
        }
    }

    /// Has a connection in WAIT or WAITAOF answered with the counts so far.
    pub fn end_wait(&mut self, handle: Handle) {
        if let Some(super::Block::Acknowledgements(wanted)) = self.clients[handle].block.as_deref_mut() {
            wanted.deadline = Some(i64::MIN);
            self.notify_protocols(ServerEvent::WaitEnded);
        }
    }

    #[cold]
    pub fn take_empty_line(&mut self, handle: Handle) {
        self.notify_protocols(ServerEvent::EmptyLine(handle));
    }
}
