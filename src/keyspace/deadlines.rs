//! The keys of one database that expire, soonest first.

use crate::types::rank_tree::RankTree;

/// Names a key by its hash and not by a pointer, so that entries are free to move.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Deadline {
    pub at: i64,
    pub hash: u32,
}

impl Deadline {
    fn precedes(self, other: Self) -> bool {
        (self.at, self.hash) < (other.at, other.hash)
    }
}

#[derive(Default)]
pub struct Deadlines {
    tree: RankTree<Deadline>,
    sum: i128,
}

impl Deadlines {
    pub fn len(&self) -> usize {
        self.tree.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, rank: usize) -> Option<Deadline> {
        self.tree.get(rank).copied()
    }

    /// How many lie before `now`.
    pub fn passed(&self, now: i64) -> usize {
        self.tree.partition_point(|deadline| deadline.at < now)
    }

    pub fn mean(&self) -> Option<i64> {
        self.sum.checked_div(self.len() as i128).map(|mean| mean as i64)
    }

    #[inline]
    pub fn replace(&mut self, hash: u32, old: Option<i64>, new: Option<i64>) {
        if old == new {
            return;
        }
        if let Some(at) = old {
            self.tree.remove_at(self.tree.partition_point(|it| it.precedes(Deadline { at, hash })));
            self.sum -= i128::from(at);
        }
        if let Some(at) = new {
            self.tree.insert(Deadline { at, hash }, |it| it.precedes(Deadline { at, hash }));
            self.sum += i128::from(at);
        }
    }

    /// See [`RankTree::move_nodes`].
    pub(super) fn move_nodes(&mut self, rank: usize, line: usize) -> Option<usize> {
        self.tree.move_nodes(rank, line)
    }

    pub fn memory(&self, samples: usize) -> usize {
        self.tree.memory(samples)
    }

    pub(super) fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.tree.into_pieces()
    }
}
