//! The links to the other nodes, and writing messages to them.

use super::message::{Body, Claim, Gossip, Message, Report};
use super::{Cluster, Health, KIND, ME, Node};
use crate::address::Address;
use crate::resp::Answer;
use crate::server::{CommandLink, Handle, Server, Topic, close_link};

const RECONNECT_MS: i64 = 250;
/// Beside those that are due, one node is pinged in so many runs of the cron.
const CRONS_PER_PING: u64 = 10;
const MIN_GOSSIP_ENTRIES: usize = 3;

/// Nodes log in as replicas do. Where only `requirepass` is set, they all have the same.
pub(super) fn open_link(s: &mut Server, address: &Address) -> CommandLink<()> {
    let config = &s.config;
    let password = if config.masterauth.is_empty() { &config.requirepass } else { &config.masterauth };
    let (user, password) = (config.masteruser.clone(), password.clone());
    CommandLink::open(s, KIND, address.url(), [&user, &password])
}

impl Node {
    pub(super) fn claim(&self) -> Claim {
        Claim { owner: self.id, epoch: self.epoch, slots: self.slots.clone() }
    }

    fn gossip(&self) -> Gossip {
        Gossip { id: self.id, endpoint: self.endpoint.clone(), is_silent: self.contact.health != Health::Ok }
    }
}

impl Cluster {
    /// A tenth of the nodes, and all that are under suspicion or that the body names.
    fn gossip_entries(&self, s: &mut Server, body: &Body, tells_all: bool) -> Vec<Gossip> {
        let others = &self.nodes[1..];
        let wanted = if tells_all { others.len() } else { (self.nodes.len() / 10).max(MIN_GOSSIP_ENTRIES) };
        let first = s.random.usize(..others.len().max(1));
        let is_named =
            |node: &Node| matches!(body, Body::Pong(claims) if claims.iter().any(|it| it.owner == node.id));
        let is_told = |(index, node): &(usize, &Node)| {
            (index + first) % others.len() < wanted
                || node.contact.health == Health::Suspected
                || is_named(node)
        };
        others.iter().enumerate().filter(is_told).map(|(_, node)| node.gossip()).collect()
    }

    pub(super) fn write(&mut self, s: &mut Server, body: Body, tells_all: bool) -> Vec<u8> {
        let me = self.me();
        let bytes = Message::Report(Box::new(Report {
            sender: me.id,
            serial: (self.starts, self.run.traffic.messages_sent),
            endpoint: me.endpoint.clone(),
            shard: me.shard,
            cluster_epoch: self.epoch,
            own_epoch: me.epoch,
            offset: s.replication.history.offset(),
            claim: self.nodes[self.primary_of(ME)].claim(),
            gossip_entries: self.gossip_entries(s, &body, tells_all),
            body,
        }))
        .encode();
        self.count_sent(&bytes);
        bytes
    }

    fn count_sent(&mut self, bytes: &[u8]) {
        self.run.traffic.messages_sent += 1;
        self.run.traffic.bytes_sent += bytes.len() as u64;
    }

    /// With no link, the message is dropped.
    pub(super) fn send(&mut self, s: &mut Server, index: usize, body: Body) {
        if self.nodes[index].contact.link.is_some() {
            let bytes = self.write(s, body, false);
            self.post(s, index, &bytes);
        }
    }

    fn post(&mut self, s: &mut Server, index: usize, bytes: &[u8]) {
        if let Some(link) = &mut self.nodes[index].contact.link {
            link.send(s, Some(()), &[b"MINIUM", b"BUS", bytes]);
        }
    }

    pub(super) fn broadcast(&mut self, s: &mut Server, body: impl Fn() -> Body) {
        (1..self.nodes.len()).for_each(|index| self.send(s, index, body()));
    }

    pub(super) fn ping(&mut self, s: &mut Server, index: usize) {
        let node = &mut self.nodes[index];
        node.contact.ping_sent.get_or_insert(s.keys.now());
        let body = if node.is_met { Body::Ping } else { Body::Meet(Some(node.id)) };
        self.send(s, index, body);
    }

    /// Has every node hear of a change now.
    pub fn ping_all(&mut self, s: &mut Server) {
        (1..self.nodes.len()).for_each(|index| self.ping(s, index));
    }

    pub(super) fn dial(&mut self, s: &mut Server, index: usize) {
        let node = &mut self.nodes[index];
        close_link(&mut node.contact.link, s);
        node.contact.link = Some(open_link(s, node.endpoint.for_nodes()));
        node.contact.reconnect_at = s.keys.now() + RECONNECT_MS;
        self.ping(s, index);
    }

    pub(super) fn tend_links(&mut self, s: &mut Server) {
        let (now, timeout) = (s.keys.now(), s.config.node_timeout());
        for index in 1..self.nodes.len() {
            let contact = &self.nodes[index].contact;
            let link = contact.link.as_ref().filter(|link| link.is_open(s));
            // The fault may lie with the connection, and another has time to prove that.
            let is_stuck = |link: &CommandLink<()>| {
                now - link.opened > timeout && contact.ping_sent.is_some_and(|sent| now - sent > timeout / 2)
            };
            if link.is_none_or(is_stuck) {
                if !(1..=RECONNECT_MS).contains(&(contact.reconnect_at - now)) {
                    self.dial(s, index);
                }
            } else if contact.ping_sent.is_none()
                && contact.pong_at.is_none_or(|at| (now - at).abs() > timeout / 2)
            {
                self.ping(s, index);
            }
        }
        let idle = (1..self.nodes.len()).filter(|index| self.nodes[*index].contact.ping_sent.is_none());
        let stalest = idle.min_by_key(|index| self.nodes[*index].contact.pong_at);
        if let Some(index) = stalest.filter(|_| self.run.crons.is_multiple_of(CRONS_PER_PING)) {
            self.ping(s, index);
        }
    }

    pub(super) fn read_links(&mut self, s: &mut Server, only: Option<Handle>) {
        for index in 1..self.nodes.len() {
            while let Some(link) = &mut self.nodes[index].contact.link
                && only.is_none_or(|handle| link.is(handle))
                && let Some((_, answer)) = link.take(s)
            {
                let Answer::Text(bytes) = answer else { continue };
                match Message::decode(&bytes) {
                    Some(Message::Report(report)) if report.sender == self.nodes[index].id => {
                        self.take_reply(s, index, &report);
                    }
                    // Another node has its address now, and its silence will tell.
                    _ => {}
                }
            }
        }
    }

    /// Passes a message on to the subscribers of the other nodes.
    pub(super) fn forward(&mut self, s: &mut Server, topic: Topic, channel: &[u8], text: &[u8]) {
        let is_for_shard = topic == Topic::Shard;
        let (bytes, shard) = (Message::Publish { is_for_shard, channel, text }.encode(), self.primary_of(ME));
        for index in 1..self.nodes.len() {
            if !is_for_shard || self.primary_of(index) == shard {
                self.count_sent(&bytes);
                self.post(s, index, &bytes);
            }
        }
    }
}
