//! Who serves each slot: by the greatest epoch, or by an operator's word.

use super::message::Claim;
use super::{Cluster, ME, UNSERVED, slots_in};
use crate::data::Data;
use crate::server::Server;

impl Cluster {
    /// Gives slots to a node, or to none.
    pub fn assign(&mut self, slots: &[u16], owner: Option<usize>) {
        if slots.is_empty() {
            return;
        }
        for slot in slots {
            self.run.owners[usize::from(*slot)] = owner.map_or(UNSERVED, |index| index as u16);
            self.run.disowned.remove(slot);
        }
        for node in &mut self.nodes {
            node.slots.clear();
        }
        let mut first = 0;
        for run in self.run.owners.chunk_by(|one, next| one == next) {
            let last = first + run.len() as u16 - 1;
            if let Some(node) = self.nodes.get_mut(usize::from(run[0])) {
                node.slots.push([first, last]);
            }
            first = last + 1;
        }
        self.run.is_changed = true;
    }

    pub fn slots_of(&self, index: usize) -> Vec<u16> {
        slots_in(&self.nodes[index].slots).collect()
    }

    /// The other nodes that have some of a claim's slots under a greater epoch.
    pub(super) fn claims_that_beat(&self, claim: &Claim) -> Vec<Claim> {
        let overlaps = |[first, last]: &[u16; 2]| {
            let mut shared = claim.slots.iter().flat_map(|[from, to]| *first.max(from)..=*last.min(to));
            shared.any(|slot| !self.run.disowned.contains(&slot))
        };
        let rivals = self.voters().filter(|node| node.id != claim.owner && node.epoch > claim.epoch);
        let firm = |mut claim: Claim| {
            claim.slots.retain(|[first, last]| self.run.disowned.range(first..=last).next().is_none());
            claim
        };
        rivals.filter(|node| node.slots.iter().any(overlaps)).map(|node| firm(node.claim())).collect()
    }

    /// `is_own` says that the owner makes the claim itself. Hearsay counts only if its epoch is news.
    pub(super) fn take_claim(&mut self, s: &mut Server, claim: &Claim, is_own: bool) {
        let Some(index) = self.find(claim.owner).filter(|index| *index != ME) else { return };
        let node = &mut self.nodes[index];
        if !is_own && claim.epoch > node.epoch {
            node.epoch = claim.epoch;
            node.primary = None;
            self.run.is_changed = true;
        } else if !is_own {
            return;
        }
        if is_own {
            self.run.disowned.retain(|slot| usize::from(self.run.owners[usize::from(*slot)]) != index);
        }
        if node.slots == claim.slots {
            return;
        }
        let is_claimed = |slot: &u16| claim.slots.iter().any(|[first, last]| (first..=last).contains(&slot));
        self.run.disowned.extend(slots_in(&node.slots).filter(|slot| is_own && !is_claimed(slot)));
        let is_won = |slot: &u16| {
            let yields =
                |owner: usize| self.nodes[owner].epoch < claim.epoch || self.run.disowned.contains(slot);
            !self.importing.contains_key(slot) && self.owner(*slot).is_none_or(|it| it != index && yields(it))
        };
        let won: Vec<_> = slots_in(&claim.slots).filter(is_won).collect();
        self.reassign(s, &won, index);
    }

    /// Gives slots to another node, and follows that one if this shard is left with none.
    pub fn reassign(&mut self, s: &mut Server, slots: &[u16], target: usize) {
        let head = self.primary_of(ME);
        let lost: Vec<_> =
            slots.iter().copied().filter(|slot| head != target && self.owner(*slot) == Some(head)).collect();
        let is_successor = lost.len() == slots.len() && self.nodes[target].slots.is_empty();
        self.assign(slots, Some(target));
        if lost.is_empty() {
            return;
        }
        if self.nodes[head].slots.is_empty() && (is_successor || s.config.cluster_allow_replica_migration) {
            self.replicate(target);
        } else if head == ME {
            for slot in lost {
                self.migrating.remove(&slot);
                s.keys
                    .keys_in_slot(slot, usize::MAX)
                    .iter()
                    .for_each(|key| s.within(0, |s| s.remove_key(key)));
            }
        }
    }

    /// A node says that it is a replica.
    pub(super) fn take_demotion(&mut self, index: usize) {
        self.assign(&self.slots_of(index), None);
        let head = self.primary_of(index);
        if self.primary_of(ME) == index && head != ME && head != index {
            self.replicate(head);
        }
    }

    /// No two primaries keep the same epoch.
    pub(super) fn break_epoch_tie(&mut self, other: usize) {
        let (me, other) = (self.me(), &self.nodes[other]);
        if me.primary.is_none() && me.epoch == other.epoch && me.id < other.id {
            self.set_own_epoch(self.epoch + 1);
        }
    }

    pub fn set_own_epoch(&mut self, epoch: u64) {
        self.nodes[ME].epoch = epoch;
        self.epoch = self.epoch.max(epoch);
        self.run.is_changed = true;
    }

    pub(super) fn greatest_epoch(&self) -> u64 {
        self.nodes.iter().map(|node| node.epoch).fold(self.epoch, u64::max)
    }

    /// Takes the greatest epoch with nobody's consent. Returns `false` if it had that already.
    pub fn bump_epoch(&mut self) -> bool {
        let greatest = self.greatest_epoch();
        let is_behind = self.me().epoch == 0 || self.me().epoch != greatest;
        if is_behind {
            self.set_own_epoch(greatest + 1);
        }
        is_behind
    }

    /// Has the state stored again.
    pub fn touch(&mut self) {
        self.run.is_changed = true;
    }
}
