//! Agreeing that a primary is down, and on the one sentinel that may replace it in an epoch.

use super::member::Request;
use super::probing::is_due;
use super::{Context, Group, Kind, MAX_EPOCH};
use crate::resp::Answer;
use crate::server::Id;

const ASK_MS: i64 = 200;
/// How long a peer's word that the primary is down counts.
const PEER_REPLY_VALIDITY_MS: i64 = 5000;
/// Sentinels that agree at the same moment wait for different parts of this, so as not to split the vote.
pub(super) const JITTER_MS: i64 = 300;

pub(super) enum Tally {
    Won,
    Open,
    /// Nobody can win with the sentinels that are up.
    Split,
}

impl Group {
    pub(super) fn check_odown(&mut self, context: &mut Context) {
        self.check_sdown(context);
        let (now, is_down) = (context.now, self.primary().is_down());
        if is_down {
            self.ask_peers(context);
        }
        let agreeing = self
            .of_kind(Kind::Peer)
            .filter(|it| it.seen.agrees_at.is_some_and(|at| now - at < PEER_REPLY_VALIDITY_MS));
        let count = 1 + agreeing.count() as i64;
        match (is_down && count >= self.options.quorum, self.down_since) {
            (true, None) => {
                self.down_since = Some(now);
                self.next_failover_at = self.next_failover_at.max(now + context.s.random.i64(0..JITTER_MS));
                self.warn(
                    context,
                    "+odown",
                    &format!("{} #quorum {count}/{}", self.describe(0), self.options.quorum),
                );
            }
            (false, Some(_)) => {
                self.down_since = None;
                self.warn_of(context, "-odown", 0);
            }
            _ => {}
        }
    }

    /// A candidate asks for their votes in the same words.
    pub(super) fn ask_peers(&mut self, Context { s, own, now }: &mut Context) {
        let (address, candidacy) = (self.primary().address.clone(), self.candidacy());
        let (port, epoch) = (address.port.to_string(), candidacy.unwrap_or(own.epoch).to_string());
        let candidate: &[u8] = if candidacy.is_some() { &own.id.0 } else { b"*" };
        let words = [
            b"SENTINEL",
            &b"is-master-down-by-addr"[..],
            address.host.as_bytes(),
            port.as_bytes(),
            epoch.as_bytes(),
            candidate,
        ];
        for peer in self.members.iter_mut().filter(|member| member.kind == Kind::Peer) {
            if let Some(link) = peer.seen.link.as_mut().filter(|link| link.unanswered() < 10)
                && is_due(&mut peer.seen.asked_at, ASK_MS, *now)
            {
                link.send(s, Some(Request::IsPrimaryDown), &words);
            }
        }
    }

    pub(super) fn take_peer_reply(&mut self, context: &mut Context, index: usize, items: &[Answer]) {
        let [Answer::Integer(is_down), Answer::Text(leader), Answer::Integer(epoch)] = items else { return };
        let seen = &mut self.members[index].seen;
        seen.agrees_at = (*is_down == 1).then_some(context.now);
        seen.vote = Id::parse(leader).map(|leader| (leader, *epoch as u64)).or(seen.vote);
    }

    /// Gives the vote of an epoch to the first who asks. Returns the last vote.
    pub fn vote(&mut self, context: &mut Context, candidate: Id, epoch: u64) -> Option<Id> {
        context.raise_epoch(epoch.min(MAX_EPOCH));
        if self.vote_epoch < epoch && context.own.epoch == epoch {
            self.vote = Some(candidate);
            self.vote_epoch = epoch;
            context.own.is_changed = true;
            self.next_failover_at =
                context.now + 2 * self.options.failover_timeout + context.s.random.i64(0..JITTER_MS);
            self.warn(context, "+vote-for-leader", &format!("{candidate} {epoch}"));
        }
        self.vote
    }

    /// Of all the sentinels that have ever been seen, this one included.
    pub fn majority(&self) -> usize {
        self.of_kind(Kind::Peer).count().div_ceil(2) + 1
    }

    fn votes_needed(&self) -> usize {
        self.majority().max(self.options.quorum as usize)
    }

    /// This sentinel has voted for itself.
    pub(super) fn tally(&self, own: Id, epoch: u64) -> Tally {
        let vote_of =
            |peer: &super::Member| peer.seen.vote.filter(|(_, at)| *at == epoch).map(|(leader, _)| leader);
        let votes: Vec<_> = self.of_kind(Kind::Peer).filter_map(vote_of).chain([own]).collect();
        let count = |candidate: &Id| votes.iter().filter(|vote| *vote == candidate).count();
        let undecided =
            self.of_kind(Kind::Peer).filter(|peer| vote_of(peer).is_none() && !peer.is_down()).count();
        let is_out_of_reach =
            votes.iter().all(|candidate| count(candidate) + undecided < self.votes_needed());
        match count(&own) {
            own if own >= self.votes_needed() => Tally::Won,
            own if own < votes.len() && is_out_of_reach => Tally::Split,
            _ => Tally::Open,
        }
    }
}
