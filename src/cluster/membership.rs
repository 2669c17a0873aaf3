//! Nodes joining and leaving, and where this one says it is.

use super::bus::open_link;
use super::message::{Body, Message};
use super::{Cluster, Endpoint, ME, Node};
use crate::address::Address;
use crate::data::Data;
use crate::replication::Replication;
use crate::resp::Answer;
use crate::server::Id;
use crate::server::{CommandLink, Server, close_link};

/// The time to tell every node to forget one, before gossip brings it back.
const BAN_MS: i64 = 60_000;
const MIN_HANDSHAKE_MS: i64 = 1000;
/// Ten times what Redis suggests. A message that names more is not let fill the memory.
const MAX_NODES: usize = 10_000;

/// A CLUSTER MEET whose node has yet to say who it is.
pub(super) struct Handshake {
    address: Address,
    link: Option<CommandLink<()>>,
    until: i64,
}

impl Cluster {
    pub fn meet(&mut self, s: &mut Server, address: Address) {
        if !self.run.handshakes.iter().any(|handshake| handshake.address == address) {
            let until = s.keys.now() + s.config.node_timeout().max(MIN_HANDSHAKE_MS);
            self.run.handshakes.push(Handshake { address, link: None, until });
            self.check_handshakes(s);
        }
    }

    pub(super) fn check_handshakes(&mut self, s: &mut Server) {
        for mut handshake in std::mem::take(&mut self.run.handshakes) {
            if handshake.until <= s.keys.now() {
                close_link(&mut handshake.link, s);
                continue;
            }
            if !handshake.link.as_ref().is_some_and(|link| link.is_open(s)) {
                let (mut link, bytes) =
                    (open_link(s, &handshake.address), self.write(s, Body::Meet(None), true));
                link.send(s, Some(()), &[b"MINIUM", b"BUS", &bytes]);
                handshake.link = Some(link);
            }
            self.run.handshakes.push(handshake);
        }
    }

    pub(super) fn read_handshakes(&mut self, s: &mut Server) {
        let mut handshakes = std::mem::take(&mut self.run.handshakes);
        for handshake in &mut handshakes {
            while let Some((_, answer)) = handshake.link.as_mut().and_then(|link| link.take(s)) {
                let Answer::Text(bytes) = answer else { continue };
                let Some(Message::Report(mut report)) = Message::decode(&bytes) else { continue };
                if report.endpoint.address.host.is_empty() {
                    report.endpoint.address = handshake.address.clone();
                }
                if self.find(report.sender).is_none() {
                    self.add_node(s, report.sender, report.endpoint.clone());
                }
                if let Some(index) = self.find(report.sender).filter(|it| *it != ME) {
                    self.take_reply(s, index, &report);
                }
                handshake.until = i64::MIN;
            }
        }
        self.run.handshakes = handshakes;
    }

    pub(super) fn add_node(&mut self, s: &mut Server, id: Id, endpoint: Endpoint) {
        if self.nodes.len() < MAX_NODES && !endpoint.for_nodes().host.is_empty() {
            self.nodes.push(Node::new(id, endpoint));
            self.run.is_changed = true;
            self.dial(s, self.nodes.len() - 1);
        }
    }

    pub(super) fn is_banned(&mut self, s: &mut Server, id: Id) -> bool {
        self.run.banned.retain(|(_, until)| *until > s.keys.now());
        self.run.banned.iter().any(|(banned, _)| *banned == id)
    }

    pub fn forget(&mut self, s: &mut Server, index: usize) {
        let mut node = self.nodes.remove(index);
        close_link(&mut node.contact.link, s);
        self.run.banned.push((node.id, s.keys.now() + BAN_MS));
        for moves in [&mut self.migrating, &mut self.importing] {
            moves.retain(|_, other| *other != node.id);
        }
        self.index_slots();
        self.run.is_changed = true;
    }

    /// Leaves the cluster. With `is_hard`, it comes back as a node that nobody has seen.
    pub fn reset(&mut self, s: &mut Server, is_hard: bool) {
        (1..self.nodes.len()).rev().for_each(|index| self.forget(s, index));
        self.assign(&self.slots_of(ME), None);
        self.run.banned.clear();
        self.run.election = None;
        self.run.manual = None;
        let me = &mut self.nodes[ME];
        me.shard = Id::random(&mut s.random);
        self.run.is_changed = true;
        if is_hard {
            me.id = Id::random(&mut s.random);
            me.epoch = 0;
            self.epoch = 0;
            self.last_vote = 0;
        }
        if me.primary.take().is_some() {
            Replication::run(s, |replication, s| replication.follow(s, None));
            s.flush(0..s.keys.databases().len(), true);
            s.propagate(&[b"FLUSHALL", b"ASYNC"]);
        }
    }

    /// This node must have no slots.
    pub fn replicate(&mut self, primary: usize) {
        self.nodes[ME].primary = Some(self.nodes[primary].id);
        self.nodes[ME].shard = self.nodes[primary].shard;
        self.migrating.clear();
        self.importing.clear();
        self.run.election = None;
        self.run.manual = None;
        self.run.is_changed = true;
    }

    pub(super) fn learn_own_host(&mut self, host: String) {
        let own = &mut self.nodes[ME].endpoint.address.host;
        if own.is_empty() && Address::new(host.as_bytes(), 0).is_ok() {
            *own = host;
            self.run.is_changed = true;
        }
    }

    pub(super) fn announce_endpoint(&mut self, s: &mut Server) {
        let (config, own) = (&s.config, &mut self.nodes[ME].endpoint);
        let port = if config.cluster_announce_port > 0 { config.cluster_announce_port } else { config.port };
        let host = config.cluster_announce_ip.as_ref().unwrap_or(&own.address).host.clone();
        let endpoint = Endpoint {
            address: Address { host, port: port as u16 },
            url: config.cluster_announce_url.clone(),
        };
        self.run.is_changed |= *own != endpoint;
        *own = endpoint;
    }
}
