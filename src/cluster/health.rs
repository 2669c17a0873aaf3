//! Which nodes have failed, and whether the cluster can serve.

use super::message::Body;
use super::{Cluster, Health, ME, Node};
use crate::keyspace::SLOTS;
use crate::server::Server;

/// In node timeouts: how long a report counts, and how long a failed primary's replicas get to replace it.
const VALIDITY: i64 = 2;

impl Cluster {
    /// After a start, no node counts until it has answered, with any news of slots that this one has lost.
    pub(super) fn is_healthy(&self, s: &Server) -> bool {
        let served: usize = self.voters().filter(|node| !node.has_failed()).map(Node::slot_count).sum();
        let is_in_reach = |node: &&Node| {
            node.id == self.me().id || node.contact.health == Health::Ok && node.contact.pong_at.is_some()
        };
        (served == SLOTS || !s.config.cluster_require_full_coverage)
            && self.voters().filter(is_in_reach).count() >= self.majority()
    }

    pub(super) fn check_timeouts(&mut self, s: &mut Server) {
        let (now, timeout, mut has_news) = (s.keys.now(), s.config.node_timeout(), false);
        for index in 1..self.nodes.len() {
            let contact = &mut self.nodes[index].contact;
            contact.reports.retain(|(_, at)| now - at <= VALIDITY * timeout);
            let is_silent = contact.ping_sent.is_some_and(|sent| now - sent.max(contact.heard_at) > timeout);
            if is_silent && contact.health == Health::Ok {
                contact.health = Health::Suspected;
                has_news = true;
                self.fail_if_agreed(s, index);
            }
        }
        // The other voters would otherwise hear only with the next ping.
        for index in 1..self.nodes.len() {
            if has_news && !self.me().slots.is_empty() && !self.nodes[index].slots.is_empty() {
                self.ping(s, index);
            }
        }
    }

    pub(super) fn take_failure_report(
        &mut self,
        s: &mut Server,
        reporter: usize,
        subject: usize,
        is_silent: bool,
    ) {
        let (id, votes) = (self.nodes[reporter].id, !self.nodes[reporter].slots.is_empty());
        let reports = &mut self.nodes[subject].contact.reports;
        reports.retain(|(earlier, _)| *earlier != id);
        if is_silent && votes {
            reports.push((id, s.keys.now()));
            self.fail_if_agreed(s, subject);
        }
    }

    fn fail_if_agreed(&mut self, s: &mut Server, index: usize) {
        let (node, own) = (&self.nodes[index], usize::from(!self.nodes[ME].slots.is_empty()));
        if node.contact.health == Health::Suspected && node.contact.reports.len() + own >= self.majority() {
            let id = node.id;
            self.mark_failed(s, index);
            self.broadcast(s, || Body::Failed(id));
        }
    }

    pub(super) fn mark_failed(&mut self, s: &mut Server, index: usize) {
        if !self.nodes[index].has_failed() {
            self.nodes[index].contact.health = Health::Failed(s.keys.now());
        }
    }

    pub(super) fn mark_answering(&mut self, s: &mut Server, index: usize) {
        let (now, node) = (s.keys.now(), &mut self.nodes[index]);
        node.contact.ping_sent = None;
        node.contact.pong_at = Some(now);
        let is_being_replaced = |since: i64| now - since <= VALIDITY * s.config.node_timeout();
        if !matches!(node.contact.health, Health::Failed(since) if !node.slots.is_empty() && is_being_replaced(since))
        {
            node.contact.health = Health::Ok;
        }
    }
}
