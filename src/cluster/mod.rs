//! One node of a cluster: who serves which slot, and the gossip and elections that keep that true.
//! `docs/cluster.md` describes it.

mod bus;
mod claims;
pub mod commands;
mod election;
mod gossip;
mod health;
mod membership;
mod message;
mod node;
mod routing;

use std::cell::{Cell, Ref};
use std::collections::{BTreeMap, BTreeSet};

pub use election::FailoverMode;
use node::slots_in;
pub use node::{Endpoint, Health, Node, Ranges};
use serde::{Deserialize, Serialize};

use crate::keyspace::SLOTS;
use crate::replication::Replication;
use crate::resp::{Args, Outcome};
use crate::server::constructors::Constructor;
use crate::server::{Caller, Handle, Hooks, Id, KeyRefusal, Protocol, ProtocolKind, Server, Status, Topic};
use crate::table::Command;

pub const CONSTRUCTOR: Constructor = Constructor::Protocol(KIND, start);
/// This node's index among the nodes.
pub const ME: usize = 0;

const KIND: ProtocolKind = ProtocolKind::Cluster;
const STATE: &[u8] = b"cluster";
const CRON_MS: i64 = 100;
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
    starts: u32,
    /// For each slot on the move, the other node.
    pub migrating: BTreeMap<u16, Id>,
    pub importing: BTreeMap<u16, Id>,
    #[serde(skip)]
    run: Run,
}

/// The state of one run of the node, which a restart forgets.
#[derive(Default)]
struct Run {
    /// For each slot, its node's index.
    owners: Vec<u16>,
    /// Slots that their node has stopped claiming, and that any other may therefore claim.
    disowned: BTreeSet<u16>,
    is_up: bool,
    is_changed: bool,
    next_cron: i64,
    crons: u64,
    handshakes: Vec<membership::Handshake>,
    /// Nodes that gossip may not bring back, and until when.
    banned: Vec<(Id, i64)>,
    election: Option<election::Election>,
    manual: Option<election::ManualFailover>,
    /// Until when this primary holds its writes for a replica that is to take over.
    pauses_until: Option<i64>,
    /// The slot of the running command, for a script's checks.
    slot: Cell<Option<u16>>,
    traffic: Traffic,
}

impl Cluster {
    fn new(random: &mut fastrand::Rng) -> Self {
        Self {
            nodes: vec![Node::new(Id::random(random), Endpoint::default())],
            epoch: 0,
            last_vote: 0,
            starts: 0,
            migrating: BTreeMap::new(),
            importing: BTreeMap::new(),
            run: Run::default(),
        }
    }

    /// `None` unless the store is a cluster's node.
    pub fn of(s: &Server) -> Option<Ref<'_, Self>> {
        s.protocols.get_as(KIND)
    }

    /// Makes a change, and then draws its consequences. `None` unless the store is a cluster's node.
    fn change<R>(s: &mut Server, action: impl FnOnce(&mut Self, &mut Server) -> R) -> Option<R> {
        s.run_protocol_as(KIND, |cluster: &mut Self, s| {
            let result = action(cluster, s);
            cluster.conclude(s);
            result
        })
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
    pub fn primary_of(&self, index: usize) -> usize {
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
            self.redirect_waiting_clients(s);
        }
        if has_changed {
            self.take_role(s);
            s.write_vital_record(STATE, self);
        }
    }

    /// Has replication do what the cluster has decided.
    fn take_role(&mut self, s: &mut Server) {
        let primary = Some(self.primary_of(ME)).filter(|head| *head != ME);
        let address = primary.map(|index| self.nodes[index].endpoint.for_nodes().clone());
        if address != s.config.replicaof {
            Replication::run(s, |replication, s| replication.follow(s, address));
        }
    }

    fn cron(&mut self, s: &mut Server) {
        let now = s.keys.now();
        if !(1..=CRON_MS).contains(&(self.run.next_cron - now)) {
            self.run.next_cron = now + CRON_MS;
            self.run.crons += 1;
            self.announce_endpoint(s);
            self.check_handshakes(s);
            self.tend_links(s);
            self.check_timeouts(s);
            self.check_manual_failover(s);
        }
    }

    /// Reads the replies on one link, or with `None` on all, and then does what is due.
    fn advance(&mut self, s: &mut Server, link: Option<Handle>) {
        if !s.shutting_down {
            self.read_handshakes(s);
            self.read_links(s, link);
            self.cron(s);
            self.conclude(s);
        }
    }
}

/// Follows the loading of the data.
fn start(s: &mut Server) {
    let mut cluster = s.notes.record(STATE).unwrap_or_else(|| Cluster::new(&mut s.random));
    cluster.starts += 1;
    cluster.run.is_changed = true;
    cluster.index_slots();
    s.install_protocol(KIND, cluster);
    Cluster::change(s, Cluster::cron);
}

impl Protocol for Cluster {
    fn status(&self, s: &Server) -> Status {
        Status { due: if s.shutting_down { i64::MAX } else { self.run.next_cron }, restricts: true }
    }

    fn tick(&mut self, s: &mut Server) {
        self.advance(s, None);
    }

    fn read_link(&mut self, s: &mut Server, link: Handle) {
        self.advance(s, Some(link));
    }
}

impl Hooks for Cluster {
    fn check_keys(
        &self,
        s: &mut Server,
        command: &Command,
        args: Args,
        caller: Caller,
    ) -> Result<(), KeyRefusal> {
        match caller {
            Caller::Connection(flags) => {
                self.check_slot(s, command, args, flags).map_err(KeyRefusal::Redirection)
            }
            Caller::Script { may_cross_slots } => {
                self.check_slot_in_script(s, command, args, may_cross_slots).map_err(KeyRefusal::Error)
            }
        }
    }

    fn publish(
        &mut self,
        s: &mut Server,
        topic: Topic,
        channel: &[u8],
        text: &[u8],
    ) -> Option<Outcome<usize>> {
        self.forward(s, topic, channel, text);
        Some(Ok(s.publish(topic, channel, text)))
    }
}
