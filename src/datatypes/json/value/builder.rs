//! Makes a value from its pieces, in the order in which a parser meets them.
//!
//! It writes the flat encoding, and turns a container into a tree once that has outgrown it.

use super::flat::{self, Container};
use super::node::Node;
use super::number::{Number, Precision};
use super::tree::Tree;
use super::view::View;
use crate::datatypes::json::limits::{MAX_DEPTH, MAX_SIZE};

/// A container that has not ended.
struct Open {
    container: Container,
    /// Where its header is in the buffer, and where its current child starts.
    start: usize,
    child: usize,
    /// A bit for each name so far, which spares most searches for a repeated one.
    names: [u64; 4],
    /// Once it has one, only the current child is in the buffer.
    tree: Option<Tree>,
}

pub struct Builder {
    bytes: Vec<u8>,
    open: Vec<Open>,
    /// The value that has just ended, if it is not in the buffer.
    large: Option<Node>,
    /// The bytes that have left the buffer.
    moved: usize,
}

impl Builder {
    pub fn new(input_len: usize) -> Self {
        let bytes = Vec::with_capacity(input_len.min(flat::MAX_CONTAINER) + flat::MAX_NUMBER);
        Self { bytes, open: Vec::new(), large: None, moved: 0 }
    }

    pub fn null(&mut self) {
        self.bytes.push(flat::NULL);
    }

    pub fn boolean(&mut self, value: bool) {
        self.bytes.push(if value { flat::TRUE } else { flat::FALSE });
    }

    pub fn number(&mut self, number: Number) {
        flat::write_number(&mut self.bytes, number);
    }

    /// A value or a member's name.
    pub fn string(&mut self, text: &[u8]) {
        flat::write_string(&mut self.bytes, text);
    }

    /// As [`Builder::string`], for text that needs no escapes.
    pub fn plain_string(&mut self, text: &[u8]) {
        flat::write_plain_string(&mut self.bytes, text);
    }

    /// Returns `false` if it would lie too deep.
    #[must_use]
    pub fn begin(&mut self, container: Container) -> bool {
        let start = self.bytes.len();
        self.bytes.extend(container.header(0));
        self.open.push(Open { container, start, child: self.bytes.len(), names: [0; 4], tree: None });
        self.open.len() <= MAX_DEPTH
    }

    pub fn is_too_large(&self) -> bool {
        self.moved + self.bytes.len() > MAX_SIZE
    }

    /// Follows each element, and each member's value.
    pub fn end_child(&mut self) {
        let Some(open) = self.open.last_mut() else { return };
        let contents = open.start + flat::HEADER;
        let (earlier, mut value) = self.bytes[contents..].split_at(open.child - contents);
        let name = (open.container == Container::Object).then(|| flat::text(flat::take(&mut value)));
        let stays_flat = open.tree.is_none()
            && self.large.is_none()
            && self.bytes.len() - open.start <= flat::MAX_CONTAINER
            && !name.is_some_and(|name| is_repeated(name, earlier, &mut open.names));
        if !stays_flat {
            let tree = open.tree.get_or_insert_with(|| Tree::of_flat(open.container, earlier));
            let value = self.large.take().unwrap_or_else(|| Node::of_flat(value));
            match name {
                Some(name) => _ = tree.set(name, value),
                None => tree.push(value),
            }
            self.moved += self.bytes.len() - contents;
            self.bytes.truncate(contents);
        }
        open.child = self.bytes.len();
    }

    /// Ends the innermost container.
    pub fn end(&mut self) {
        let Some(Open { container, start, tree, .. }) = self.open.pop() else { return };
        let contents = start + flat::HEADER;
        let header = container.header(self.bytes.len() - contents);
        self.bytes[start..contents].copy_from_slice(&header);
        if let Some(tree) = tree {
            self.bytes.truncate(start);
            self.moved += flat::HEADER;
            self.large = Some(tree.into());
        }
    }

    /// As [`Builder::end`], and rounds an array that has only numbers. Returns `false` if one is out of range.
    #[must_use]
    pub fn end_rounded(&mut self, precision: Precision) -> bool {
        let start = self.open.last().map_or(0, |open| open.start);
        self.end();
        let view = self.large.as_ref().map_or(View::Flat(&self.bytes[start..]), Node::view);
        if !view.has_children() || view.children().any(|child| child.value.number().is_none()) {
            return true;
        }
        let array = self.large.take().unwrap_or_else(|| Node::of_flat(&self.bytes[start..]));
        self.moved = (self.moved + self.bytes.len() - start).saturating_sub(array.size());
        self.bytes.truncate(start);
        _ = self.begin(Container::Array(precision));
        for number in array.view().children().filter_map(|child| child.value.number()) {
            let rounded = precision.round(number.to_f64());
            if !rounded.is_finite() {
                return false;
            }
            self.number(Number::Float(rounded));
            self.end_child();
        }
        self.end();
        true
    }

    /// The large parts of an unfinished value, in one array.
    pub fn abandon(self) -> Node {
        let mut parts = Tree::new(Container::ARRAY);
        self.open.into_iter().filter_map(|open| open.tree).for_each(|tree| parts.push(tree.into()));
        parts.into()
    }

    pub fn finish(self) -> Node {
        self.large.unwrap_or_else(|| Node::of_flat(&self.bytes))
    }
}

fn is_repeated(name: &[u8], mut earlier: &[u8], seen: &mut [u64; 4]) -> bool {
    let code = name.iter().fold(0u8, |code, byte| code.wrapping_mul(31).wrapping_add(*byte));
    let (word, bit) = (&mut seen[usize::from(code / 64)], 1 << (code % 64));
    let may_be = *word & bit != 0;
    *word |= bit;
    while may_be && !earlier.is_empty() {
        if flat::text(flat::take(&mut earlier)) == name {
            return true;
        }
        flat::take(&mut earlier);
    }
    false
}
