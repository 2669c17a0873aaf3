//! The leader's work: promote the best replica, and have the others follow it.

use super::election::{JITTER_MS, Tally};
use super::probing::INFO_MS;
use super::{Context, Group, Kind, Member};
use crate::address::Address;

const MAX_ELECTION_MS: i64 = 10_000;
/// How long the choice waits for the replicas' offsets as they are since the failure.
const FRESH_INFO_MS: i64 = 1000;
/// A replica that has not answered for this long is no candidate.
const MAX_SILENCE_MS: i64 = 5000;
/// A replica that has not begun to follow after this long is left to the usual correction.
const RECONFIGURE_MS: i64 = 10_000;

enum Stage {
    Electing,
    Choosing,
    Promoting(Address),
    /// Clients have been told of the new primary already.
    Reconfiguring,
}

pub(super) struct Failover {
    epoch: u64,
    stage: Stage,
    /// When the stage began.
    since: i64,
}

impl Group {
    /// The epoch in which this sentinel is asking for votes.
    pub(super) fn candidacy(&self) -> Option<u64> {
        self.failover.as_ref().filter(|it| matches!(it.stage, Stage::Electing)).map(|it| it.epoch)
    }

    fn begin(&mut self, context: &mut Context, stage: Stage) {
        context.raise_epoch(context.own.epoch + 1);
        let (epoch, id) = (context.own.epoch, context.own.id);
        self.warn_of(context, "+try-failover", 0);
        self.vote(context, id, epoch);
        self.failover = Some(Failover { epoch, stage, since: context.now });
        for member in &mut self.members {
            member.seen.asked_at = 0;
            member.seen.info_asked_at = 0;
        }
        self.probe(context);
    }

    /// SENTINEL FAILOVER, which asks nobody.
    pub fn force_failover(&mut self, context: &mut Context) -> Result<(), &'static str> {
        if self.is_failing_over() {
            return Err("INPROG Failover already in progress");
        }
        self.candidates(context).next().ok_or("NOGOODSLAVE No suitable replica to promote")?;
        self.begin(context, Stage::Choosing);
        Ok(())
    }

    fn candidates<'a>(&'a self, context: &'a Context) -> impl Iterator<Item = &'a Member> {
        let (now, down_since) = (context.now, self.primary().seen.down_since);
        let max_unlinked = down_since.map_or(0, |since| now - since) + 10 * self.options.down_after;
        let max_age = if down_since.is_some() { MAX_SILENCE_MS } else { 3 * INFO_MS };
        self.of_kind(Kind::Replica).filter(move |member| {
            let (seen, report) = (&member.seen, &member.seen.report);
            !member.is_down()
                && member.is_connected(context.s)
                && now - seen.available_at <= MAX_SILENCE_MS
                && now - report.at <= max_age
                && report.priority != 0
                && report.unlinked_ms <= max_unlinked
        })
    }

    fn abort(&mut self, context: &mut Context, cause: &str) -> Option<Stage> {
        self.warn_of(context, &format!("-failover-abort-{cause}"), 0);
        None
    }

    fn choose(&mut self, context: &mut Context, since: i64) -> Option<Stage> {
        let failed_at = self.primary().seen.down_since.unwrap_or(since);
        let is_stale = |member: &Member| member.is_connected(context.s) && member.seen.report.at <= failed_at;
        if context.now - since < FRESH_INFO_MS && self.of_kind(Kind::Replica).any(is_stale) {
            return Some(Stage::Choosing);
        }
        let merit = |it: &&Member| (it.seen.report.priority, std::cmp::Reverse(it.seen.report.offset), it.id);
        let best = self.candidates(context).min_by_key(merit).map(|member| member.address.clone());
        let Some((index, best)) = best.and_then(|best| Some((self.server_at(&best)?, best))) else {
            return self.abort(context, "no-good-slave");
        };
        self.warn_of(context, "+selected-slave", index);
        self.members[index].send_replicaof(context.s, None);
        self.note(context, "+failover-state-wait-promotion", index);
        Some(Stage::Promoting(best))
    }

    /// Returns whether all replicas that are up follow the primary. When time is up, all are told at once.
    fn reconfigure_replicas(&mut self, context: &mut Context, is_late: bool) -> bool {
        let (primary, now) = (self.primary().address.clone(), context.now);
        let is_busy = |it: &&Member| !it.is_down() && matches!(it.seen.reconfigured, Some((_, false)));
        for index in 1..self.members.len() {
            let has_room =
                is_late || (self.members.iter().filter(is_busy).count() as i64) < self.options.parallel_syncs;
            let member = &mut self.members[index];
            let follows = member.seen.report.follows.as_ref() == Some(&primary);
            match member.seen.reconfigured {
                None if member.kind == Kind::Replica && member.is_connected(context.s) && has_room => {
                    member.send_replicaof(context.s, Some(&primary));
                    member.seen.reconfigured = Some((now, false));
                    self.note(context, "+slave-reconf-sent", index);
                }
                Some((at, false))
                    if follows && member.seen.report.is_linked || !follows && now - at > RECONFIGURE_MS =>
                {
                    member.seen.reconfigured = Some((at, true));
                    self.note(context, "+slave-reconf-done", index);
                }
                _ => {}
            }
        }
        self.of_kind(Kind::Replica).all(|it| it.is_down() || matches!(it.seen.reconfigured, Some((_, true))))
    }

    fn next_stage(
        &mut self,
        context: &mut Context,
        Failover { epoch, stage, since }: Failover,
    ) -> Option<Stage> {
        let (spent, timeout) = (context.now - since, self.options.failover_timeout);
        match stage {
            Stage::Electing => match self.tally(context.own.id, epoch) {
                Tally::Won if self.primary().is_down() => {
                    self.warn_of(context, "+elected-leader", 0);
                    Some(Stage::Choosing)
                }
                Tally::Open if spent <= timeout.min(MAX_ELECTION_MS) => Some(stage),
                tally => {
                    if matches!(tally, Tally::Split) {
                        self.next_failover_at = context.now + context.s.random.i64(0..3 * JITTER_MS);
                    }
                    self.abort(context, "not-elected")
                }
            },
            Stage::Choosing => self.choose(context, since),
            // A later epoch has settled the matter meanwhile.
            Stage::Promoting(_) if self.config_epoch > epoch => self.abort(context, "superseded"),
            Stage::Promoting(address) => {
                let index = self.server_at(&address)?;
                let report = &self.members[index].seen.report;
                if report.follows.is_some() || report.at < since {
                    return if spent > timeout {
                        self.abort(context, "slave-timeout")
                    } else {
                        Some(Stage::Promoting(address))
                    };
                }
                self.config_epoch = epoch;
                self.warn_of(context, "+promoted-slave", index);
                self.switch_to(context, address, "leader");
                self.probe(context);
                Some(Stage::Reconfiguring)
            }
            Stage::Reconfiguring
                if self.reconfigure_replicas(context, spent > timeout)
                    || spent > timeout
                    || self.down_since.is_some() =>
            {
                self.warn_of(context, "+failover-end", 0);
                None
            }
            Stage::Reconfiguring => Some(stage),
        }
    }

    pub(super) fn advance_failover(&mut self, context: &mut Context) {
        if self.failover.is_none() && self.down_since.is_some() && context.now >= self.next_failover_at {
            self.begin(context, Stage::Electing);
            self.ask_peers(context);
        }
        while let Some(failover) = self.failover.take() {
            let (epoch, since, was) =
                (failover.epoch, failover.since, std::mem::discriminant(&failover.stage));
            let Some(stage) = self.next_stage(context, failover) else { return };
            let has_moved = was != std::mem::discriminant(&stage);
            self.failover =
                Some(Failover { epoch, stage, since: if has_moved { context.now } else { since } });
            if !has_moved {
                return;
            }
        }
    }
}
