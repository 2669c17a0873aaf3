//! One node of a cluster: who serves which slot, and the gossip and elections that keep that true.
//! `docs/cluster.md` describes it.

mod bus;
mod claims;
mod election;
mod gossip;
mod health;
mod membership;
mod message;
mod node;
mod routing;

use std::collections::{BTreeMap, BTreeSet};

pub use election::Handover;
use node::slots_in;
pub use node::{Health, Node, Place, Ranges};
use serde::{Deserialize, Serialize};

use crate::keyspace::SLOTS;
use crate::replication::Id;
use crate::server::{Handle, Server};

/// Whether this build has it. Code behind a test of this is left out of one that does not.
pub const IS_BUILT: bool = cfg!(feature = "cluster");
/// This node's place among the nodes.
pub const ME: usize = 0;

const STATE: &[u8] = b"cluster";
const BEAT_MS: i64 = 100;
const UNSERVED: u16 = u16::MAX;

#[derive(Default)]
pub struct Traffic {
    pub messages_sent: u64,
    pub messages_received: u64,
    pub bytes_sent: u64,
}

/// What is not skipped is stored, before any other node hears of it.
#[derive(Serialize, Deserialize)]
pub struct Cluster {
    pub nodes: Vec<Node>,
    pub epoch: u64,
    last_vote: u64,
    /// How many times the node has started.
    life: u32,
    /// For each slot on the move, the other node.
    pub migrating: BTreeMap<u16, Id>,
    pub importing: BTreeMap<u16, Id>,
    #[serde(skip)]
    run: Run,
}

/// The state of one run of the node, which a restart forgets.
#[derive(Default)]
struct Run {
    /// For each slot, its node's place.
    owners: Vec<u16>,
    /// Slots that their node has stopped claiming, and that any other may therefore claim.
    disowned: BTreeSet<u16>,
    is_up: bool,
    is_changed: bool,
    next_beat: i64,
    beats: u64,
    meetings: Vec<membership::Meeting>,
    /// Nodes that gossip may not bring back, and until when.
    banned: Vec<(Id, i64)>,
    election: Option<election::Election>,
    manual: Option<election::Manual>,
    /// Until when this primary holds its writes for a replica that is to take over.
    yields_until: Option<i64>,
    /// The slot of the running command, for a script's checks.
    slot: Option<u16>,
    traffic: Traffic,
}

impl Cluster {
    fn new(random: &mut fastrand::Rng) -> Self {
        let (nodes, (migrating, importing)) =
            (vec![Node::stranger(Id::random(random), Place::default())], Default::default());
        Self { nodes, epoch: 0, last_vote: 0, life: 0, migrating, importing, run: Run::default() }
    }

    pub fn me(&self) -> &Node {
        &self.nodes[ME]
    }

    pub fn is_up(&self) -> bool {
        self.run.is_up
    }

    pub fn traffic(&self) -> &Traffic {
        &self.run.traffic
    }

    pub fn find(&self, id: Id) -> Option<usize> {
        self.nodes.iter().position(|node| node.id == id)
    }

    #[inline]
    pub fn owner(&self, slot: u16) -> Option<usize> {
        Some(self.run.owners[usize::from(slot)]).filter(|owner| *owner != UNSERVED).map(usize::from)
    }

    /// The node itself if it is a primary, or its primary is unknown.
    pub fn head_of(&self, index: usize) -> usize {
        self.nodes[index].primary.and_then(|id| self.find(id)).unwrap_or(index)
    }

    pub fn replicas_of(&self, index: usize) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(move |node| node.primary == Some(self.nodes[index].id))
    }

    /// The primaries that have slots. Only they vote.
    pub fn voters(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| !node.slots.is_empty())
    }

    fn majority(&self) -> usize {
        self.voters().count() / 2 + 1
    }

    fn index_slots(&mut self) {
        self.run.owners = vec![UNSERVED; SLOTS];
        for (index, node) in self.nodes.iter().enumerate() {
            slots_in(&node.slots).for_each(|slot| self.run.owners[usize::from(slot)] = index as u16);
        }
    }

    /// Follows every event.
    fn conclude(&mut self, s: &mut Server) {
        self.stand_for_election(s);
        let is_up = self.is_healthy(s);
        let has_changed = std::mem::take(&mut self.run.is_changed);
        if std::mem::replace(&mut self.run.is_up, is_up) != is_up || has_changed {
            self.turn_away_strays(s);
        }
        if has_changed {
            self.take_role(s);
            s.write_vital_record(STATE, self);
        }
    }

    /// Has replication do what the cluster has decided.
    fn take_role(&mut self, s: &mut Server) {
        let primary = Some(self.head_of(ME)).filter(|head| *head != ME);
        let address = primary.map(|index| self.nodes[index].place.for_nodes().clone());
        if address != s.config.replicaof {
            s.follow(address);
        }
    }

    fn beat(&mut self, s: &mut Server) {
        let now = s.keys.now();
        if !(1..=BEAT_MS).contains(&(self.run.next_beat - now)) {
            (self.run.next_beat, self.run.beats) = (now + BEAT_MS, self.run.beats + 1);
            self.announce_place(s);
            self.tend_meetings(s);
            self.tend_lines(s);
            self.suspect_the_silent(s);
            self.tend_handover(s);
        }
        s.attend_lines_at(self.run.next_beat);
    }
}

impl Server {
    /// Follows the loading of the data.
    pub(crate) fn start_cluster(&mut self) {
        if IS_BUILT && self.config.cluster_enabled {
            let mut cluster = self.notes.record(STATE).unwrap_or_else(|| Cluster::new(&mut self.random));
            (cluster.life, cluster.run.is_changed) = (cluster.life + 1, true);
            cluster.index_slots();
            self.cluster = Some(Box::new(cluster));
            self.apply_replication_config();
            self.with_cluster(Cluster::beat);
        }
    }

    /// `None` unless the store is a cluster's node. The cluster is out of the server meanwhile.
    #[inline]
    pub fn with_cluster<R>(&mut self, action: impl FnOnce(&mut Cluster, &mut Server) -> R) -> Option<R> {
        let mut cluster = if IS_BUILT { self.cluster.take()? } else { return None };
        let result = action(&mut cluster, self);
        cluster.conclude(self);
        self.cluster = Some(cluster);
        Some(result)
    }

    /// Reads the replies on one link, or with `None` on all, and then does what is due.
    pub(crate) fn attend_cluster(&mut self, link: Option<Handle>) {
        self.with_cluster(|cluster, s| {
            cluster.read_meetings(s);
            cluster.read_lines(s, link);
            cluster.beat(s);
        });
    }
}
