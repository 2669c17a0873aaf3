//! A container whose children are held one by one: a large one, or a small one while it is being changed.

use super::flat::{self, Container};
use super::index::{Index, name_at};
use super::node::Node;
use super::number::Number;
use super::sequence::Sequence;
use super::view::{Child, View};

/// An object with more members gets an index.
const MAX_SCANNED: usize = 32;

#[derive(Clone)]
pub struct Tree {
    container: Container,
    /// What it would take in the flat encoding.
    size: usize,
    /// Empty in an array.
    names: Sequence,
    values: Sequence,
    /// Empty, or with every member.
    index: Index,
}

impl Tree {
    pub fn new(container: Container) -> Self {
        let (names, values, index) = Default::default();
        Self { container, size: flat::HEADER, names, values, index }
    }

    /// `contents` is what follows the header of a flat container.
    pub fn of_flat(container: Container, mut contents: &[u8]) -> Self {
        let mut tree = Self::new(container);
        while !contents.is_empty() {
            if container == Container::Object {
                tree.push_name(Node::of_flat(flat::take(&mut contents)));
            }
            tree.push(Node::of_flat(flat::take(&mut contents)));
        }
        tree
    }

    #[inline]
    pub fn container(&self) -> Container {
        self.container
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn child(&self, position: usize) -> Child<'_> {
        let flat_name = match self.container {
            Container::Object => self.names.get(position).flat().unwrap_or_default(),
            Container::Array(_) => &[],
        };
        Child { flat_name, value: self.values.get(position).view() }
    }

    pub fn node(&self, position: usize) -> &Node {
        self.values.get(position)
    }

    #[inline]
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.values.iter()
    }

    /// How many children from a position on lie in a chunk that a copy of this container has at `other_position`.
    pub fn shared_with(&self, position: usize, other: &Self, other_position: usize) -> usize {
        let shared = |own: &Sequence, others: &Sequence| {
            let run = own.run_at(position);
            if std::ptr::eq(run, others.run_at(other_position)) { run.len() } else { 0 }
        };
        let values = shared(&self.values, &other.values);
        if self.container == Container::Object {
            values.min(shared(&self.names, &other.names))
        } else {
            values
        }
    }

    pub fn name(&self, position: usize) -> &[u8] {
        name_at(&self.names, position)
    }

    pub fn position_of(&self, name: &[u8]) -> Option<usize> {
        if self.index.len() == 0 {
            return (0..self.names.len()).find(|position| self.name(*position) == name);
        }
        self.index.find(&self.names, name)
    }

    fn push_name(&mut self, name: Node) {
        self.size += name.size();
        self.names.insert(self.names.len(), name);
    }

    /// A small object that is opened for one change is not worth an index.
    fn update_index(&mut self) {
        if self.index.len() > 0 || self.names.len() > MAX_SCANNED && self.size > flat::MAX_CONTAINER {
            (self.index.len()..self.names.len()).for_each(|_| self.index.grow(&self.names));
        }
    }

    /// An array keeps its precision for as long as all its elements have it.
    fn widen_for(&mut self, position: usize) {
        if let Some(precision) = self.container.narrow_precision()
            && !matches!(self.child(position).value.number(), Some(Number::Float(it)) if precision.holds(it))
        {
            self.container = Container::ARRAY;
        }
    }

    pub fn edit(&mut self, position: usize, change: &mut dyn FnMut(&mut Node)) {
        let node = self.values.get_mut(position);
        let before = node.size();
        change(node);
        self.size = self.size - before + node.size();
        self.widen_for(position);
        self.update_index();
    }

    /// For an array.
    pub fn insert(&mut self, position: usize, value: Node) {
        self.size += value.size();
        self.values.insert(position, value);
        self.widen_for(position);
    }

    /// For an array.
    pub fn push(&mut self, value: Node) {
        self.insert(self.count(), value);
    }

    /// For an object. Returns the value that the member had.
    pub fn set(&mut self, name: &[u8], mut value: Node) -> Option<Node> {
        if let Some(position) = self.position_of(name) {
            self.edit(position, &mut |node| std::mem::swap(node, &mut value));
            return Some(value);
        }
        self.push_name(Node::string(name));
        self.push(value);
        self.update_index();
        None
    }

    /// In an object, the last member takes its place.
    pub fn remove(&mut self, position: usize) -> Node {
        let value = if self.container == Container::Object {
            self.size -= self.index.swap_remove(&mut self.names, position).size();
            self.values.swap_remove(position)
        } else {
            self.values.remove(position)
        };
        self.size -= value.size();
        if self.count() == 0 && self.container != Container::Object {
            self.container = Container::ARRAY;
        }
        value
    }

    /// It must be small enough for that.
    pub fn write_flat(&self, out: &mut Vec<u8>) {
        out.extend(self.container.header(self.size - flat::HEADER));
        for child in View::Tree(self).children() {
            out.extend_from_slice(child.flat_name);
            match child.value {
                View::Flat(bytes) => out.extend_from_slice(bytes),
                View::Tree(tree) => tree.write_flat(out),
            }
        }
    }

    pub fn unshare(&mut self) {
        self.names.unshare();
        self.values.unshare();
        self.index.0.unshare();
    }

    pub fn memory(&self, samples: usize) -> usize {
        self.names.memory(samples) + self.values.memory(samples) + self.index.0.memory(samples)
    }

    pub(super) fn into_parts(self) -> [Sequence; 3] {
        [self.names, self.values, self.index.0]
    }
}
