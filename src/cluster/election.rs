//! A replica takes its primary's place: by the votes of most primaries, each given once in an epoch.

use super::message::{Body, Report};
use super::{Cluster, Health, ME, Node};
use crate::migration;
use crate::replication::{LinkState, Replication};
use crate::server::{Id, Server};

/// For the news of the failure to reach the voters. As much again is added at random.
const DELAY_MS: i64 = 250;
/// For each replica that ranks higher, by how much of the stream it has.
const RANK_DELAY_MS: i64 = 1000;
const MIN_ELECTION_MS: i64 = 2000;
const MANUAL_MS: i64 = 5000;

pub(super) struct Election {
    starts_at: i64,
    rank: i64,
    /// `None` until the votes are asked for.
    epoch: Option<u64>,
    votes: Vec<Id>,
}

/// The kinds of CLUSTER FAILOVER.
#[derive(Clone, Copy, PartialEq)]
pub enum FailoverMode {
    /// The primary holds its writes until the replica has them all.
    Agreed,
    Forced,
    /// With no votes.
    Takeover,
}

pub(super) struct ManualFailover {
    until: i64,
    /// The offset to reach first, once it is known.
    offset: Option<u64>,
}

impl Cluster {
    /// Whether the link was up so lately that the data is worth promoting.
    fn has_fresh_data(s: &mut Server) -> bool {
        let (now, config) = (s.keys.now(), &s.config);
        let (factor, timeout) = (config.cluster_replica_validity_factor, config.node_timeout());
        let limit = config.repl_ping_replica_period * 1000 + timeout.saturating_mul(factor + 1);
        let last_contact = Replication::of(s).and_then(|replication| {
            let upstream = replication.upstream.as_ref()?;
            if upstream.state() == LinkState::Connected {
                Some(upstream.heard_at)
            } else {
                upstream.down_since
            }
        });
        factor == 0 || last_contact.is_some_and(|time| now - time <= limit)
    }

    pub(super) fn stand_for_election(&mut self, s: &mut Server) {
        let (head, offset) = (self.primary_of(ME), s.replication.history.offset());
        let is_manual = self.run.manual.as_ref().is_some_and(|it| it.offset.is_some_and(|end| offset >= end));
        let primary = &self.nodes[head];
        let is_needed = primary.has_failed() && !s.config.cluster_replica_no_failover;
        if head == ME || primary.slots.is_empty() || !(is_manual || is_needed && Self::has_fresh_data(s)) {
            return;
        }
        let (now, timeout) = (s.keys.now(), (2 * s.config.node_timeout()).max(MIN_ELECTION_MS));
        // Equals go by their ids, or they would stand together and split the vote.
        let is_ahead = |node: &&Node| {
            (node.contact.offset, node.id) > (offset, self.me().id)
                && node.contact.health == Health::Ok
                && !is_manual
        };
        let rank = self.replicas_of(head).filter(is_ahead).count() as i64;
        let mut election =
            self.run.election.take().filter(|it| now - it.starts_at <= 2 * timeout).unwrap_or_else(|| {
                // So that each knows its rank.
                for index in 1..self.nodes.len() {
                    if index != head && self.primary_of(index) == head {
                        self.ping(s, index);
                    }
                }
                let delay = if is_manual { 0 } else { DELAY_MS + s.random.i64(0..DELAY_MS) };
                Election { starts_at: now + delay, rank: 0, epoch: None, votes: Vec::new() }
            });
        if election.epoch.is_none() && rank > election.rank {
            election.starts_at += (rank - std::mem::replace(&mut election.rank, rank)) * RANK_DELAY_MS;
        }
        match election.epoch {
            _ if !(0..=timeout).contains(&(now - election.starts_at)) => {}
            None => {
                self.epoch += 1;
                self.run.is_changed = true;
                election.epoch = Some(self.epoch);
                self.broadcast(s, || Body::AskVote { is_manual });
            }
            Some(epoch) if election.votes.len() >= self.majority() => {
                self.set_own_epoch(epoch.max(self.me().epoch));
                return self.take_over(s);
            }
            Some(_) => {}
        }
        self.run.election = Some(election);
    }

    fn take_over(&mut self, s: &mut Server) {
        let slots = self.slots_of(self.primary_of(ME));
        self.nodes[ME].primary = None;
        self.run.election = None;
        self.run.manual = None;
        self.assign(&slots, Some(ME));
        self.run.is_changed = true;
        self.ping_all(s);
    }

    pub(super) fn vote(&mut self, s: &mut Server, request: &Report, is_manual: bool) -> Option<Body> {
        let (now, index) = (s.keys.now(), self.find(request.claim.owner)?);
        let primary = &self.nodes[index];
        let is_granted = !self.me().slots.is_empty()
            && request.cluster_epoch == self.epoch
            && self.last_vote < self.epoch
            && primary.id != request.sender
            && (is_manual || primary.has_failed())
            && (is_manual
                || primary.contact.voted_at.is_none_or(|at| now - at >= 2 * s.config.node_timeout()))
            && request.claim.epoch >= primary.epoch
            && self.claims_that_beat(&request.claim).is_empty();
        is_granted.then(|| {
            self.last_vote = self.epoch;
            self.nodes[index].contact.voted_at = Some(now);
            self.run.is_changed = true;
            Body::Vote(self.epoch)
        })
    }

    pub(super) fn count_vote(&mut self, voter: usize, epoch: u64) {
        let voter = &self.nodes[voter];
        if let Some(election) = &mut self.run.election
            && election.epoch == Some(epoch)
            && !voter.slots.is_empty()
            && !election.votes.contains(&voter.id)
        {
            election.votes.push(voter.id);
        }
    }

    /// This node must be a replica.
    pub fn start_manual_failover(&mut self, s: &mut Server, kind: FailoverMode) {
        if kind == FailoverMode::Takeover {
            self.set_own_epoch(self.greatest_epoch() + 1);
            return self.take_over(s);
        }
        let offset = (kind == FailoverMode::Forced).then_some(0);
        self.run.manual = Some(ManualFailover { until: s.keys.now() + MANUAL_MS, offset });
        self.run.election = None;
        self.check_manual_failover(s);
    }

    pub(super) fn check_manual_failover(&mut self, s: &mut Server) {
        let now = s.keys.now();
        if self.run.manual.take_if(|manual| manual.until <= now).is_some() {
            self.run.election = None;
        }
        // Until the link is up, this node's offset may be that of another primary's stream.
        let is_linked = Replication::of(s).is_some_and(|it| it.is_linked());
        if is_linked && self.run.manual.as_ref().is_some_and(|manual| manual.offset.is_none()) {
            self.send(s, self.primary_of(ME), Body::AskPause);
        }
        let is_replica = self.me().primary.is_some();
        if self.run.pauses_until.take_if(|until| *until <= now || is_replica).is_some() {
            s.hold_writes(false);
        }
    }

    /// It holds writes for longer than the replica tries. A MIGRATE under way has writes still to make.
    pub(super) fn pause_for(&mut self, s: &mut Server, replica: usize) -> Option<Body> {
        (self.primary_of(replica) == ME && !migration::is_underway(s)).then(|| {
            if self.run.pauses_until.replace(s.keys.now() + 2 * MANUAL_MS).is_none() {
                s.hold_writes(true);
            }
            Body::Paused
        })
    }

    pub(super) fn primary_has_paused(&mut self, index: usize, offset: u64) {
        let is_primary = self.primary_of(ME) == index;
        if is_primary && let Some(manual) = &mut self.run.manual {
            manual.offset.get_or_insert(offset);
        }
    }
}
