//! Large values that are no longer wanted, and the steps of freeing them.

use std::rc::Rc;

use super::node::Node;
use super::sequence::Sequence;
use super::tree::Tree;
use crate::types::value::Pieces;

const NODES_PER_PIECE: usize = 4;

#[derive(Default)]
pub struct Discarded {
    trees: Vec<Rc<Tree>>,
    sequences: Vec<Sequence>,
}

impl Discarded {
    /// A flat value is freed at once.
    #[inline(never)]
    pub fn add(&mut self, node: Node) {
        if let Node::Tree(tree) = node {
            self.trees.push(tree);
        }
    }

    pub fn replace(&mut self, place: &mut Node, new: Node) {
        self.add(std::mem::replace(place, new));
    }

    /// Returns about how many nodes it has freed, or `None` once all is gone.
    fn free_some(&mut self) -> Option<usize> {
        if let Some(tree) = self.trees.pop() {
            if let Some(tree) = Rc::into_inner(tree) {
                for sequence in tree.into_parts() {
                    self.sequences.push(sequence);
                }
            }
            return Some(0);
        }
        let Some(nodes) = self.sequences.last_mut()?.pop_chunk() else {
            return self.sequences.pop().map(|_| 0);
        };
        let count = nodes.len();
        nodes.into_iter().for_each(|node| self.add(node));
        Some(count)
    }

    pub fn into_pieces(mut self) -> Option<Pieces> {
        self.trees.first()?;
        let mut owed = 0;
        Some(Pieces::of(std::iter::from_fn(move || {
            owed = if owed == 0 { self.free_some()? / NODES_PER_PIECE } else { owed - 1 };
            Some(())
        })))
    }
}
