//! Nodes joining and leaving, and where this one says it is.

use super::bus::open_link;
use super::message::{Body, Message};
use super::{Cluster, ME, Node, Place};
use crate::address::Address;
use crate::data::Data;
use crate::replication::Replication;
use crate::resp::Answer;
use crate::server::Id;
use crate::server::{CommandLink, Server, close_link};

/// The time to tell every node to forget one, before gossip brings it back.
const BAN_MS: i64 = 60_000;
const MIN_MEETING_MS: i64 = 1000;
/// Ten times what Redis suggests. A message that names more is not let fill the memory.
const MAX_NODES: usize = 10_000;

/// A CLUSTER MEET whose node has yet to say who it is.
pub(super) struct Meeting {
    address: Address,
    link: Option<CommandLink<()>>,
    until: i64,
}

impl Cluster {
    pub fn meet(&mut self, s: &mut Server, address: Address) {
        if !self.run.meetings.iter().any(|meeting| meeting.address == address) {
            let until = s.keys.now() + s.config.cluster_node_timeout.max(MIN_MEETING_MS);
            self.run.meetings.push(Meeting { address, link: None, until });
            self.tend_meetings(s);
        }
    }

    pub(super) fn tend_meetings(&mut self, s: &mut Server) {
        for mut meeting in std::mem::take(&mut self.run.meetings) {
            if meeting.until <= s.keys.now() {
                close_link(&mut meeting.link, s);
                continue;
            }
            if !meeting.link.as_ref().is_some_and(|link| link.is_open(s)) {
                let (mut link, bytes) =
                    (open_link(s, &meeting.address), self.write(s, Body::Meet(None), true));
                link.ask(s, Some(()), &[b"MINIUM", b"BUS", &bytes]);
                meeting.link = Some(link);
            }
            self.run.meetings.push(meeting);
        }
    }

    pub(super) fn read_meetings(&mut self, s: &mut Server) {
        let mut meetings = std::mem::take(&mut self.run.meetings);
        for meeting in &mut meetings {
            while let Some((_, answer)) = meeting.link.as_mut().and_then(|link| link.take(s)) {
                let Answer::Text(bytes) = answer else { continue };
                let Some(Message::Report(mut report)) = Message::decode(&bytes) else { continue };
                if report.place.address.host.is_empty() {
                    report.place.address = meeting.address.clone();
                }
                if self.find(report.sender).is_none() {
                    self.add_node(s, report.sender, report.place.clone());
                }
                self.find(report.sender)
                    .filter(|it| *it != ME)
                    .inspect(|it| self.hear_answer(s, *it, &report));
                meeting.until = i64::MIN;
            }
        }
        self.run.meetings = meetings;
    }

    pub(super) fn add_node(&mut self, s: &mut Server, id: Id, place: Place) {
        if self.nodes.len() < MAX_NODES && !place.for_nodes().host.is_empty() {
            self.nodes.push(Node::stranger(id, place));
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
        (self.run.banned, self.run.election, self.run.manual) = Default::default();
        let me = &mut self.nodes[ME];
        (me.shard, self.run.is_changed) = (Id::random(&mut s.random), true);
        if is_hard {
            (me.id, me.epoch, self.epoch, self.last_vote) = (Id::random(&mut s.random), 0, 0, 0);
        }
        if me.primary.take().is_some() {
            Replication::run(s, |replication, s| replication.follow(s, None));
            s.flush(0..s.keys.databases().len(), true);
            s.propagate(&[b"FLUSHALL", b"ASYNC"]);
        }
    }

    /// This node must have no slots.
    pub fn replicate(&mut self, primary: usize) {
        (self.nodes[ME].primary, self.nodes[ME].shard) =
            (Some(self.nodes[primary].id), self.nodes[primary].shard);
        (self.migrating, self.importing, self.run.election, self.run.manual) = Default::default();
        self.run.is_changed = true;
    }

    pub(super) fn learn_own_host(&mut self, host: String) {
        let own = &mut self.nodes[ME].place.address.host;
        if own.is_empty() && Address::new(host.as_bytes(), 0).is_ok() {
            (*own, self.run.is_changed) = (host, true);
        }
    }

    pub(super) fn announce_place(&mut self, s: &mut Server) {
        let (config, own) = (&s.config, &mut self.nodes[ME].place);
        let port = if config.cluster_announce_port > 0 { config.cluster_announce_port } else { config.port };
        let host = config.cluster_announce_ip.as_ref().unwrap_or(&own.address).host.clone();
        let place =
            Place { address: Address { host, port: port as u16 }, url: config.cluster_announce_url.clone() };
        self.run.is_changed |= *own != place;
        *own = place;
    }
}
