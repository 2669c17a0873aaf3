//! A list of nodes in chunks, which copies of the list share.

use std::rc::Rc;

use super::node::Node;
use crate::memory;

/// The most nodes in a chunk.
const CAPACITY: usize = 256;

#[derive(Clone)]
struct Chunk {
    /// The position of its first node.
    start: usize,
    /// Never empty.
    nodes: Rc<Vec<Node>>,
}

#[derive(Clone, Default)]
pub struct Sequence(Vec<Chunk>);

impl Sequence {
    #[inline(never)]
    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |chunk| chunk.start + chunk.nodes.len())
    }

    /// A chunk's index, and the offset in it.
    fn locate(&self, position: usize) -> (usize, usize) {
        // All chunks but the last are full, unless nodes have been put in or taken out before the end.
        let guess = position / CAPACITY;
        let index = match self.0.get(guess + 1) {
            Some(next) if next.start <= position => {
                self.0.partition_point(|chunk| chunk.start <= position) - 1
            }
            _ => guess.min(self.0.len() - 1),
        };
        (index, position - self.0[index].start)
    }

    #[inline(never)]
    pub fn get(&self, position: usize) -> &Node {
        let (index, offset) = self.locate(position);
        &self.0[index].nodes[offset]
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.0.iter().flat_map(|chunk| chunk.nodes.iter())
    }

    /// The nodes from a position to the end of its chunk.
    pub fn run_at(&self, position: usize) -> &[Node] {
        let (index, offset) = self.locate(position);
        &self.0[index].nodes[offset..]
    }

    pub fn get_mut(&mut self, position: usize) -> &mut Node {
        let (index, offset) = self.locate(position);
        &mut Rc::make_mut(&mut self.0[index].nodes)[offset]
    }

    pub fn insert(&mut self, position: usize, node: Node) {
        if position == self.len() && self.0.last().is_none_or(|last| last.nodes.len() == CAPACITY) {
            // Most sequences have one chunk.
            self.0.reserve_exact(usize::from(self.0.is_empty()));
            return self.0.push(Chunk { start: position, nodes: Rc::new(vec![node]) });
        }
        let (index, offset) = self.locate(position);
        let Chunk { start, nodes } = &mut self.0[index];
        let nodes = Rc::make_mut(nodes);
        if nodes.len() == CAPACITY {
            let upper = Chunk { start: *start + CAPACITY / 2, nodes: Rc::new(nodes.split_off(CAPACITY / 2)) };
            self.0.insert(index + 1, upper);
            return self.insert(position, node);
        }
        nodes.insert(offset, node);
        self.0[index + 1..].iter_mut().for_each(|chunk| chunk.start += 1);
    }

    pub fn remove(&mut self, position: usize) -> Node {
        let (index, offset) = self.locate(position);
        self.0[index + 1..].iter_mut().for_each(|chunk| chunk.start -= 1);
        let nodes = Rc::make_mut(&mut self.0[index].nodes);
        let node = nodes.remove(offset);
        if nodes.is_empty() {
            self.0.remove(index);
        } else if nodes.len() < nodes.capacity() / 4 {
            nodes.shrink_to_fit();
        }
        node
    }

    /// Moves the last node into the place of the removed one.
    pub fn swap_remove(&mut self, position: usize) -> Node {
        let last = self.remove(self.len() - 1);
        if position == self.len() { last } else { std::mem::replace(self.get_mut(position), last) }
    }

    pub fn unshare(&mut self) {
        for chunk in &mut self.0 {
            Rc::make_mut(&mut chunk.nodes).iter_mut().for_each(Node::unshare);
        }
    }

    pub fn memory(&self, samples: usize) -> usize {
        let of_chunk = |chunk: &Chunk| {
            memory::of_shared::<Vec<Node>>() + memory::of_buffer::<Node>(chunk.nodes.capacity())
        };
        // The samples are shared out, or their number would be multiplied at each level.
        let each = (samples / self.len().max(1)).max(1);
        let mut nodes = (0..self.len()).map(|position| self.get(position).memory(each));
        memory::of_buffer::<Chunk>(self.0.capacity())
            + memory::estimate(self.0.len(), samples, &mut self.0.iter().map(of_chunk))
            + memory::estimate(self.len(), samples, &mut nodes)
    }

    /// Takes the last chunk. One that another sequence shares gives no nodes.
    pub fn pop_chunk(&mut self) -> Option<Vec<Node>> {
        self.0.pop().map(|chunk| Rc::into_inner(chunk.nodes).unwrap_or_default())
    }
}
