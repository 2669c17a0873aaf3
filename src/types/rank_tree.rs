//! A sorted multiset that finds an item by order or by rank in O(log n).
//!
//! It is a B+tree whose branches record how many items each child holds. Callers supply the order
//! as an `is_before` predicate, so they can search with a borrowed key.
//!
//! A clone shares all nodes but the root, and a change copies the shared nodes on its path.

use std::ops::Range;
use std::rc::Rc;

use crate::memory;

/// The most entries in a node.
const CAPACITY: usize = 64;
/// A node with fewer entries after a removal takes some or all of a neighbour's.
const UNDERFULL: usize = CAPACITY / 4;

#[derive(Clone)]
pub struct RankTree<T> {
    root: Node<T>,
    len: usize,
}

enum Node<T> {
    Leaf(Vec<T>),
    Branch(Vec<Child<T>>),
}

/// A copy keeps the capacity, or its next insert would double it past what a node can hold.
impl<T: Clone> Clone for Node<T> {
    fn clone(&self) -> Self {
        fn copy<E: Clone>(entries: &Vec<E>) -> Vec<E> {
            let mut copy = Vec::with_capacity(entries.capacity());
            copy.extend_from_slice(entries);
            copy
        }
        match self {
            Self::Leaf(items) => Self::Leaf(copy(items)),
            Self::Branch(children) => Self::Branch(copy(children)),
        }
    }
}

#[derive(Clone)]
struct Child<T> {
    /// Always the current last item, so that no clone outlives the removal of its original.
    last: T,
    len: usize,
    node: Rc<Node<T>>,
}

/// Whether a node lies on the tree's left or right edge, where sorted input arrives.
#[derive(Clone, Copy)]
struct Edges {
    left: bool,
    right: bool,
}

impl<T> Default for RankTree<T> {
    fn default() -> Self {
        Self { root: Node::Leaf(Vec::new()), len: 0 }
    }
}

impl<T: Clone> RankTree<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The rank of the first item for which `is_before` is false.
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let (mut node, mut rank) = (&self.root, 0);
        loop {
            match node {
                Node::Leaf(items) => return rank + items.partition_point(&is_before),
                Node::Branch(children) => {
                    let index = child_by_order(children, &is_before);
                    rank += total_len(&children[..index]);
                    node = &children[index].node;
                }
            }
        }
    }

    /// Puts `item` at the partition point of `is_before`.
    pub fn insert(&mut self, item: T, is_before: impl Fn(&T) -> bool) {
        self.len += 1;
        if let Some(right) = self.root.insert(item, &is_before, Edges { left: true, right: true }) {
            let left = std::mem::replace(&mut self.root, Node::Leaf(Vec::new()));
            self.root = Node::Branch(vec![Child::new(left), Child::new(right)]);
        }
    }

    /// Panics unless `rank < len`.
    pub fn remove_at(&mut self, rank: usize) -> T {
        let item = self.root.remove_at(rank);
        self.len -= 1;
        while let Node::Branch(children) = &mut self.root
            && children.len() == 1
        {
            self.root = Rc::unwrap_or_clone(children.remove(0).node);
        }
        item
    }

    pub fn get(&self, rank: usize) -> Option<&T> {
        (rank < self.len).then(|| {
            let (items, index) = self.leaf_at(rank);
            &items[index]
        })
    }

    /// The items with these ranks, from either end. Ranks past the end are left out.
    pub fn range(&self, ranks: Range<usize>) -> Iter<'_, T> {
        Iter { tree: self, ranks: ranks.start..ranks.end.min(self.len), front: &[], back: &[] }
    }

    fn leaf_at(&self, mut rank: usize) -> (&[T], usize) {
        let mut node = &self.root;
        loop {
            match node {
                Node::Leaf(items) => return (items, rank),
                Node::Branch(children) => node = &children[child_by_rank(children, &mut rank)].node,
            }
        }
    }

    /// The bytes of the nodes, going by `samples` children of each branch.
    pub fn memory(&self, samples: usize) -> usize {
        fn of_node<T>(node: &Node<T>, samples: usize) -> usize {
            match node {
                Node::Leaf(items) => memory::of_buffer::<T>(items.capacity()),
                Node::Branch(children) => {
                    let mut sizes = children
                        .iter()
                        .map(|child| memory::of_shared::<Node<T>>() + of_node(&child.node, samples));
                    memory::of_buffer::<Child<T>>(children.capacity())
                        + memory::estimate(children.len(), samples, &mut sizes)
                }
            }
        }
        of_node(&self.root, samples)
    }

    /// Copies the nodes on the way to `rank` that lie below the address `line`. Returns the first rank of
    /// the next leaf, unless `rank` is past the end.
    pub fn move_nodes(&mut self, rank: usize, line: usize) -> Option<usize> {
        let (mut node, mut index) = (&mut self.root, Some(rank).filter(|rank| *rank < self.len)?);
        while let Node::Branch(children) = node {
            let at = child_by_rank(children, &mut index);
            let child = &mut children[at].node;
            let buffer = match &**child {
                Node::Leaf(items) => items.as_ptr().addr(),
                Node::Branch(children) => children.as_ptr().addr(),
            };
            if buffer.min(Rc::as_ptr(child).addr()) < line {
                *child = Rc::new(Node::clone(child));
            }
            node = Rc::make_mut(child);
        }
        Some(rank - index + node.width())
    }

    /// Takes a copy of each node that a clone shares.
    pub fn unshare(&mut self) {
        self.root.unshare();
    }

    /// The items from the last to the first, letting go of each node as it is reached.
    pub fn into_reversed(self) -> impl Iterator<Item = T> {
        let mut nodes = vec![Rc::new(self.root)];
        let leaves = std::iter::from_fn(move || {
            loop {
                match Rc::unwrap_or_clone(nodes.pop()?) {
                    Node::Leaf(items) => return Some(items),
                    Node::Branch(children) => nodes.extend(children.into_iter().map(|child| child.node)),
                }
            }
        });
        leaves.flat_map(|items| items.into_iter().rev())
    }

    /// Frees a leaf every few steps, as its items may each own something.
    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        let mut nodes = vec![self.root];
        let widths = std::iter::from_fn(move || {
            let node = nodes.pop()?;
            let width = node.width();
            if let Node::Branch(children) = node {
                nodes.extend(children.into_iter().filter_map(|child| Rc::into_inner(child.node)));
            }
            Some(width)
        });
        widths.flat_map(|width| std::iter::repeat_n((), 1 + width / 4))
    }
}

impl<T: Clone> Child<T> {
    fn new(node: Node<T>) -> Self {
        Self { last: node.last().clone(), len: node.item_count(), node: Rc::new(node) }
    }

    fn refresh(&mut self) {
        self.last = self.node.last().clone();
        self.len = self.node.item_count();
    }
}

impl<T: Clone> Node<T> {
    fn width(&self) -> usize {
        match self {
            Self::Leaf(items) => items.len(),
            Self::Branch(children) => children.len(),
        }
    }

    fn item_count(&self) -> usize {
        match self {
            Self::Leaf(items) => items.len(),
            Self::Branch(children) => total_len(children),
        }
    }

    fn last(&self) -> &T {
        match self {
            Self::Leaf(items) => &items[items.len() - 1],
            Self::Branch(children) => &children[children.len() - 1].last,
        }
    }

    fn unshare(&mut self) {
        if let Self::Branch(children) = self {
            children.iter_mut().for_each(|child| Rc::make_mut(&mut child.node).unshare());
        }
    }

    /// Returns the new right sibling if the node split.
    fn insert(&mut self, item: T, is_before: &impl Fn(&T) -> bool, edges: Edges) -> Option<Self> {
        let children = match self {
            Self::Leaf(items) => {
                let index = items.partition_point(is_before);
                return insert_or_split(items, index, item, edges).map(Self::Leaf);
            }
            Self::Branch(children) => children,
        };
        let index = child_by_order(children, is_before);
        let inner =
            Edges { left: edges.left && index == 0, right: edges.right && index == children.len() - 1 };
        let child = &mut children[index];
        let Some(sibling) = Rc::make_mut(&mut child.node).insert(item, is_before, inner) else {
            child.len += 1;
            if inner.right {
                child.last = child.node.last().clone();
            }
            return None;
        };
        child.refresh();
        insert_or_split(children, index + 1, Child::new(sibling), edges).map(Self::Branch)
    }

    fn remove_at(&mut self, mut rank: usize) -> T {
        let children = match self {
            Self::Leaf(items) => return items.remove(rank),
            Self::Branch(children) => children,
        };
        let index = child_by_rank(children, &mut rank);
        let child = &mut children[index];
        let item = Rc::make_mut(&mut child.node).remove_at(rank);
        child.len -= 1;
        if child.len == 0 {
            children.remove(index);
            return item;
        }
        if rank == child.len {
            child.last = child.node.last().clone();
        }
        if child.node.width() < UNDERFULL && children.len() > 1 {
            rebalance(children, index.saturating_sub(1));
        }
        item
    }
}

fn total_len<T>(children: &[Child<T>]) -> usize {
    children.iter().map(|child| child.len).sum()
}

fn child_by_order<T>(children: &[Child<T>], is_before: &impl Fn(&T) -> bool) -> usize {
    children[..children.len() - 1].partition_point(|child| is_before(&child.last))
}

/// Also makes `rank` relative to the child.
fn child_by_rank<T>(children: &[Child<T>], rank: &mut usize) -> usize {
    let mut index = 0;
    while *rank >= children[index].len {
        *rank -= children[index].len;
        index += 1;
    }
    index
}

/// A full node splits in half, except at an edge of the tree, where the split leaves a full node
/// behind: sorted input would never come back to fill it.
fn insert_or_split<E>(entries: &mut Vec<E>, index: usize, entry: E, edges: Edges) -> Option<Vec<E>> {
    if entries.len() < CAPACITY {
        entries.insert(index, entry);
        return None;
    }
    let kept = match index {
        CAPACITY if edges.right => CAPACITY,
        0 | 1 if edges.left => index,
        _ => CAPACITY / 2,
    };
    let mut right = Vec::with_capacity(CAPACITY);
    right.extend(entries.drain(kept..));
    if index <= kept && kept < CAPACITY {
        entries.insert(index, entry);
    } else {
        right.insert(index - kept, entry);
    }
    Some(right)
}

/// Merges the children at `index` and `index + 1`, or evens them out if they do not fit in one.
fn rebalance<T: Clone>(children: &mut Vec<Child<T>>, index: usize) {
    let (before, after) = children.split_at_mut(index + 1);
    let (left, right) = (&mut before[index], &mut after[0]);
    match (Rc::make_mut(&mut left.node), Rc::make_mut(&mut right.node)) {
        (Node::Leaf(left), Node::Leaf(right)) => share(left, right),
        (Node::Branch(left), Node::Branch(right)) => share(left, right),
        _ => unreachable!("siblings have the same height"),
    }
    left.refresh();
    if right.node.width() == 0 {
        children.remove(index + 1);
    } else {
        right.refresh();
    }
}

fn share<E>(left: &mut Vec<E>, right: &mut Vec<E>) {
    let total = left.len() + right.len();
    let kept = if total <= CAPACITY { total } else { total / 2 };
    if kept >= left.len() {
        left.reserve_exact(CAPACITY - left.len());
        left.extend(right.drain(..kept - left.len()));
    } else {
        let moved = left.len() - kept;
        right.extend(left.drain(kept..));
        right.rotate_right(moved);
    }
}

/// Descends from the root once for each leaf, which spares it a stack.
pub struct Iter<'a, T> {
    tree: &'a RankTree<T>,
    ranks: Range<usize>,
    front: &'a [T],
    back: &'a [T],
}

impl<'a, T: Clone> Iterator for Iter<'a, T> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        let rank = self.ranks.next()?;
        if self.front.is_empty() {
            let (items, index) = self.tree.leaf_at(rank);
            self.front = &items[index..];
        }
        self.front.split_off_first()
    }
}

impl<'a, T: Clone> DoubleEndedIterator for Iter<'a, T> {
    #[inline]
    fn next_back(&mut self) -> Option<&'a T> {
        let rank = self.ranks.next_back()?;
        if self.back.is_empty() {
            let (items, index) = self.tree.leaf_at(rank);
            self.back = &items[..=index];
        }
        self.back.split_off_last()
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    fn leaves<T>(node: &Node<T>) -> usize {
        match node {
            Node::Leaf(_) => 1,
            Node::Branch(children) => children.iter().map(|child| leaves(&child.node)).sum(),
        }
    }

    #[test]
    fn behaves_as_a_sorted_vector_and_keeps_no_removed_item() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut tree, mut model) = (RankTree::<Rc<i32>>::default(), Vec::new());
        for step in 0..60_000 {
            let growing = step % 30_000 < 14_000;
            if model.is_empty() || rng.u8(..10) < if growing { 9 } else { 1 } {
                let value = [step, -step, rng.i32(-500..500)][rng.usize(..3)];
                let rank = model.partition_point(|other| *other < value);
                assert_eq!(tree.partition_point(|other| **other < value), rank);
                tree.insert(Rc::new(value), |other| **other < value);
                model.insert(rank, value);
            } else {
                let rank = [0, model.len() - 1, rng.usize(..model.len())][rng.usize(..3)];
                assert_eq!(Rc::try_unwrap(tree.remove_at(rank)), Ok(model.remove(rank)));
            }
            let rank = rng.usize(..=model.len());
            assert_eq!(tree.get(rank).map(|item| **item), model.get(rank).copied());
            if step % 500 == 0 {
                assert_eq!(tree.len(), model.len());
                assert!(tree.range(rank..usize::MAX).map(|item| &**item).eq(&model[rank..]));
                assert!(tree.range(0..rank).rev().map(|item| &**item).eq(model[..rank].iter().rev()));
                assert!(leaves(&tree.root) <= model.len() / UNDERFULL + 2);
            }
        }
    }

    #[test]
    fn a_clone_keeps_its_items_while_the_tree_changes() {
        let (mut rng, mut tree) = (fastrand::Rng::with_seed(2), RankTree::<i32>::default());
        for round in 0..20 {
            let (clone, expected) = (tree.clone(), tree.range(0..tree.len()).copied().collect::<Vec<_>>());
            for _ in 0..2000 {
                let value = rng.i32(..);
                match rng.u8(..10) < if round < 12 { 8 } else { 2 } || tree.is_empty() {
                    true => tree.insert(value, |other| *other < value),
                    false => _ = tree.remove_at(rng.usize(..tree.len())),
                }
            }
            assert!(clone.into_reversed().eq(expected.into_iter().rev()));
        }
    }

    #[test]
    fn sorted_input_fills_the_leaves() {
        for step in [1, -1] {
            let mut tree = RankTree::default();
            for value in (0..CAPACITY as i32 * 200).map(|index| index * step) {
                tree.insert(value, |other| *other < value);
            }
            assert_eq!(leaves(&tree.root), 200);
            assert!(tree.range(0..tree.len()).is_sorted());
        }
    }
}
