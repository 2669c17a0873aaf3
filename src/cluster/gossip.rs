//! Taking in what another node says.

use super::message::{Body, Message, Report};
use super::{Cluster, ME};
use crate::address::Address;
use crate::resp::Outcome;
use crate::server::{Mode, Server, Topic};

impl Cluster {
    /// Takes a message that came as a command. Returns the reply, which is empty for none.
    pub fn receive(&mut self, s: &mut Server, bytes: &[u8]) -> Outcome<Vec<u8>> {
        let message =
            Message::decode(bytes).ok_or("ERR the message is damaged, or from another version of Minium")?;
        s.client().mode.insert(Mode::BUS);
        let mut report = match message {
            Message::Report(report) => report,
            Message::Publish { is_for_shard, channel, text } => {
                self.run.traffic.messages_received += 1;
                s.publish(if is_for_shard { Topic::Shard } else { Topic::Channel }, channel, text);
                return Ok(Vec::new());
            }
        };
        let origin = &s.client().origin;
        let [peer, local] = [origin.peer(), origin.local()].map(|end| Address::host_of(end).to_string());
        if report.endpoint.address.host.is_empty() {
            report.endpoint.address.host = peer;
        }
        let is_meet = matches!(report.body, Body::Meet(wanted) if wanted.is_none_or(|id| id == self.me().id));
        let is_new = is_meet && self.find(report.sender).is_none();
        if is_new {
            self.add_node(s, report.sender, report.endpoint.clone());
        }
        let sender = self.find(report.sender).filter(|index| *index != ME);
        if let Some(sender) = sender {
            self.learn_own_host(local);
            self.take_report(s, sender, &report);
        }
        let reply = match (&report.body, sender) {
            (Body::Ping | Body::Meet(_), _) => Some(Body::Pong(self.claims_that_beat(&report.claim))),
            (Body::Failed(id), Some(_)) => {
                if let Some(index) = self.find(*id).filter(|index| *index != ME) {
                    self.mark_failed(s, index);
                }
                None
            }
            (Body::AskVote { is_manual }, Some(_)) => self.vote(s, &report, *is_manual),
            (Body::AskPause, Some(sender)) => self.pause_for(s, sender),
            _ => None,
        };
        Ok(reply.map(|body| self.write(s, body, is_new)).unwrap_or_default())
    }

    /// Takes a reply on the link to a node.
    pub(super) fn take_reply(&mut self, s: &mut Server, index: usize, report: &Report) {
        self.take_report(s, index, report);
        match &report.body {
            Body::Pong(claims) => {
                for claim in claims {
                    self.take_claim(s, claim, false);
                }
                self.run.is_changed |= !std::mem::replace(&mut self.nodes[index].is_met, true);
                self.mark_answering(s, index);
            }
            Body::Vote(epoch) => self.count_vote(index, *epoch),
            Body::Paused => self.primary_has_paused(index, report.offset),
            _ => {}
        }
    }

    fn take_report(&mut self, s: &mut Server, index: usize, report: &Report) {
        self.run.traffic.messages_received += 1;
        self.run.is_changed |= report.cluster_epoch > self.epoch;
        self.epoch = self.epoch.max(report.cluster_epoch);
        let node = &mut self.nodes[index];
        node.contact.heard_at = s.keys.now();
        if report.serial < node.contact.serial {
            return;
        }
        node.contact.serial = report.serial;
        node.contact.offset = report.offset;
        let primary = Some(report.claim.owner).filter(|owner| *owner != node.id);
        let profile = (primary, report.shard, node.epoch.max(report.own_epoch));
        self.run.is_changed |= (node.primary, node.shard, node.epoch) != profile;
        (node.primary, node.shard, node.epoch) = profile;
        if !report.endpoint.address.host.is_empty() && report.endpoint != node.endpoint {
            node.endpoint = report.endpoint.clone();
            self.run.is_changed = true;
            self.dial(s, index);
        }
        for gossip in &report.gossip_entries {
            match self.find(gossip.id) {
                Some(ME) => {}
                Some(subject) => self.take_failure_report(s, index, subject, gossip.is_silent),
                None if self.is_banned(s, gossip.id) => {}
                None => self.add_node(s, gossip.id, gossip.endpoint.clone()),
            }
        }
        self.take_claim(s, &report.claim, primary.is_none());
        match primary {
            Some(_) => self.take_demotion(index),
            None => self.break_epoch_tie(index),
        }
    }
}
