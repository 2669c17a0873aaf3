//! The entries that a group has delivered and that nobody has acknowledged: Redis's PEL.

use std::ops::Range;

use super::{Id, Name};
use crate::types::rank_tree::{Iter, RankTree};

#[derive(Clone)]
pub struct Pending {
    pub id: Id,
    /// `None` once XNACK has released the entry.
    pub owner: Option<Name>,
    /// Unix milliseconds; 0 without an owner.
    pub delivered: i64,
    pub deliveries: i64,
    /// Orders the deliveries of one millisecond, and releases.
    turn: u64,
}

impl Pending {
    pub fn idle(&self, now: i64) -> i64 {
        now.saturating_sub(self.delivered).max(0)
    }

    /// An entry without an owner is as idle as anyone asks.
    pub fn is_idle_for(&self, milliseconds: i64, now: i64) -> bool {
        self.owner.is_none() || self.idle(now) >= milliseconds
    }
}

const BY_ID: usize = 0;
const BY_OWNER: usize = 1;
const BY_AGE: usize = 2;

fn precedes(order: usize, a: &Pending, b: &Pending) -> bool {
    let age = |it: &Pending| (it.owner.is_some(), it.delivered, it.turn);
    match order {
        BY_ID => a.id < b.id,
        BY_OWNER => (&a.owner, a.id) < (&b.owner, b.id),
        _ => age(a) < age(b),
    }
}

/// Holds every entry in each of three orders.
#[derive(Clone, Default)]
pub struct PendingList {
    trees: [RankTree<Pending>; 3],
    turns: u64,
}

impl PendingList {
    pub fn len(&self) -> usize {
        self.trees[BY_ID].len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn rank(&self, order: usize, is_before: &dyn Fn(&Pending) -> bool) -> usize {
        self.trees[order].partition_point(is_before)
    }

    pub fn first_from(&self, id: Id) -> Option<&Pending> {
        self.trees[BY_ID].get(self.rank(BY_ID, &|it| it.id < id))
    }

    pub fn get(&self, id: Id) -> Option<&Pending> {
        self.first_from(id).filter(|it| it.id == id)
    }

    /// In order of ID. Both bounds are inclusive.
    pub fn range(&self, start: Id, end: Id) -> Iter<'_, Pending> {
        let first = self.rank(BY_ID, &|it| it.id < start);
        self.trees[BY_ID].range(first..self.rank(BY_ID, &|it| it.id <= end).max(first))
    }

    fn ranks_of(&self, owner: Option<&[u8]>, start: Id, end: Id) -> Range<usize> {
        let first = self.rank(BY_OWNER, &|it| (it.owner.as_deref(), it.id) < (owner, start));
        first..self.rank(BY_OWNER, &|it| (it.owner.as_deref(), it.id) <= (owner, end)).max(first)
    }

    /// As [`PendingList::range`], for one consumer.
    pub fn range_of(&self, owner: &[u8], start: Id, end: Id) -> Iter<'_, Pending> {
        self.trees[BY_OWNER].range(self.ranks_of(Some(owner), start, end))
    }

    pub fn count_of(&self, owner: Option<&[u8]>) -> usize {
        self.ranks_of(owner, Id::MIN, Id::MAX).len()
    }

    /// Released entries in the order of their release, then the others from the longest idle.
    pub fn oldest_first(&self) -> Iter<'_, Pending> {
        self.trees[BY_AGE].range(0..self.len())
    }

    /// Adds an entry, or replaces the one with this ID.
    pub fn set(&mut self, id: Id, owner: Option<Name>, delivered: i64, deliveries: i64) {
        self.remove(id);
        self.turns += 1;
        self.insert(Pending { id, owner, delivered, deliveries, turn: self.turns });
    }

    /// Gives an owner to an entry of `source`, and moves it here. It keeps its place among entries of its age.
    pub fn adopt(&mut self, source: &mut Self, id: Id, owner: Name) -> Option<()> {
        self.turns = self.turns.max(source.turns);
        self.insert(Pending { owner: Some(owner), ..source.remove(id)? });
        Some(())
    }

    fn insert(&mut self, pending: Pending) {
        for (order, tree) in self.trees.iter_mut().enumerate() {
            tree.insert(pending.clone(), |it| precedes(order, it, &pending));
        }
    }

    pub fn remove(&mut self, id: Id) -> Option<Pending> {
        let pending = self.get(id)?.clone();
        for order in [BY_ID, BY_OWNER, BY_AGE] {
            let rank = self.rank(order, &|it| precedes(order, it, &pending));
            self.trees[order].remove_at(rank);
        }
        Some(pending)
    }

    /// The present entries in order of ID, whatever happens to the list later.
    pub fn frozen(&self) -> impl Iterator<Item = Pending> + use<> {
        self.frozen_ranks(BY_ID, 0..self.len())
    }

    /// As [`PendingList::frozen`], for one consumer.
    pub fn frozen_of(&self, owner: &[u8]) -> impl Iterator<Item = Pending> + use<> {
        self.frozen_ranks(BY_OWNER, self.ranks_of(Some(owner), Id::MIN, Id::MAX))
    }

    /// As [`PendingList::frozen`], for the released entries in the order of their release.
    pub fn frozen_released(&self) -> impl Iterator<Item = Pending> + use<> {
        self.frozen_ranks(BY_AGE, 0..self.count_of(None))
    }

    fn frozen_ranks(&self, order: usize, ranks: Range<usize>) -> impl Iterator<Item = Pending> + use<> {
        let tree = if ranks.is_empty() { RankTree::default() } else { self.trees[order].clone() };
        ranks.map_while(move |rank| tree.get(rank).cloned())
    }

    pub fn unshare(&mut self) {
        self.trees.iter_mut().for_each(RankTree::unshare);
    }

    pub fn memory(&self, samples: usize) -> usize {
        self.trees.iter().map(|tree| tree.memory(samples)).sum()
    }

    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.trees.into_iter().flat_map(RankTree::into_pieces)
    }
}
