//! The numbers of nodes, what state each is in, and the way from a vector's hash to its node.

use std::collections::BTreeMap;

use crate::vector::rows::Rows;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Vacant,
    /// It is in use, and so can be a result.
    Held,
    /// It is no longer in use, but walks still pass through it and it can be claimed again.
    Released,
    /// It was loaded, and has links but no code until it is claimed.
    Loaded,
    /// A sweep is taking it out of the graph.
    Doomed,
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub hash: u64,
    pub state: State,
    /// Whether it has a level, and others may link to it.
    pub in_graph: bool,
    /// For links that were loaded and are yet to be checked: the sum of their targets' hashes when they were saved.
    pub unchecked: Option<u32>,
}

#[derive(Default)]
pub struct Nodes {
    all: Rows<Node>,
    /// One more than the highest number that has been used.
    end: u32,
    vacant: Vec<u32>,
    /// A tree, since a hash table would stall when it grows.
    by_hash: BTreeMap<u64, u32>,
    /// By state, but for `Vacant`.
    counts: [usize; 5],
}

impl std::ops::Index<u32> for Nodes {
    type Output = Node;

    #[inline(always)]
    fn index(&self, node: u32) -> &Node {
        &self.all[node]
    }
}

impl Nodes {
    pub fn end(&self) -> u32 {
        self.end
    }

    pub fn count(&self, state: State) -> usize {
        self.counts[state as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.counts == [0; 5]
    }

    pub fn find(&self, hash: u64) -> Option<u32> {
        self.by_hash.get(&hash).copied()
    }

    pub fn add(&mut self, hash: u64) -> u32 {
        let node = self.vacant.pop().unwrap_or(self.end);
        self.put(node, Node { hash, state: State::Held, ..Node::default() });
        node
    }

    /// The number must be vacant.
    pub fn put(&mut self, number: u32, node: Node) {
        self.end = self.end.max(number + 1);
        self.all[number] = Node { state: State::Vacant, ..node };
        self.set_state(number, node.state);
        if node.state != State::Vacant {
            self.by_hash.insert(node.hash, number);
        }
    }

    pub fn set_state(&mut self, node: u32, state: State) {
        let old = std::mem::replace(&mut self.all[node].state, state);
        self.counts[old as usize] -= usize::from(old != State::Vacant);
        self.counts[state as usize] += usize::from(state != State::Vacant);
    }

    pub fn set_in_graph(&mut self, node: u32, in_graph: bool) {
        self.all[node].in_graph = in_graph;
    }

    pub fn take_unchecked(&mut self, node: u32) -> Option<u32> {
        self.all[node].unchecked.take()
    }

    /// From now on it cannot be claimed.
    pub fn unlist(&mut self, node: u32) {
        let hash = self.all[node].hash;
        if self.find(hash) == Some(node) {
            self.by_hash.remove(&hash);
        }
    }

    /// Lets its number be used again.
    pub fn vacate(&mut self, node: u32) {
        self.unlist(node);
        self.set_state(node, State::Vacant);
        self.all[node] = Node { hash: self.all[node].hash, ..Node::default() };
        self.vacant.push(node);
    }

    pub fn memory(&self) -> usize {
        // The tree's own nodes are about two thirds full.
        self.all.memory() + self.vacant.capacity() * size_of::<u32>() + self.by_hash.len() * 20
    }
}

/// Nodes in no order.
#[derive(Default)]
pub struct NodeSet {
    members: Vec<u32>,
    /// One more than a member's index.
    places: Rows<u32>,
}

impl NodeSet {
    pub fn members(&self) -> &[u32] {
        &self.members
    }

    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        self.places[node] != 0
    }

    pub fn insert(&mut self, node: u32) {
        if !self.contains(node) {
            self.members.push(node);
            self.places[node] = self.members.len() as u32;
        }
    }

    pub fn remove(&mut self, node: u32) {
        let Some(index) = self.places[node].checked_sub(1) else { return };
        self.members.swap_remove(index as usize);
        self.places[node] = 0;
        if let Some(&moved) = self.members.get(index as usize) {
            self.places[moved] = index + 1;
        }
    }

    pub fn memory(&self) -> usize {
        self.members.capacity() * size_of::<u32>() + self.places.memory()
    }
}
