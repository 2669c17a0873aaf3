//! A sequence with O(1) ends: one listpack while small, then a deque of listpacks.
//!
//! Nodes fill, split and merge by Redis's rules, because those decide when a list that shrinks is
//! a single listpack again.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use either::Either::{Left, Right};

use super::limits::Limits;
use super::list_node::Node;
use super::listpack::{Listpack, Needle};
use super::value::Pieces;
use crate::memory;
use crate::text::element::Element;

/// The size limit of a node when the configured limit is a count.
const SAFE_SIZE: usize = 8192;
/// What Redis assumes that an entry takes beyond its text.
const ENTRY_OVERHEAD: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Front,
    Back,
}

#[derive(Clone)]
pub enum List {
    Packed(Listpack),
    Chunked(Box<Chunks>),
}

/// No node is empty.
#[derive(Clone, Default)]
pub struct Chunks {
    nodes: VecDeque<Node>,
    len: usize,
}

/// How large one listpack may be.
#[derive(Clone, Copy)]
struct NodeLimit {
    size: usize,
    count: Option<usize>,
    /// How many nodes at each end stay uncompressed; 0 for all.
    depth: usize,
}

impl NodeLimit {
    fn new(limits: &Limits) -> Self {
        let depth = limits.list_compress_depth as usize;
        match limits.list_max_listpack_size {
            count @ 0.. => Self { size: SAFE_SIZE, count: Some(count.clamp(1, 1 << 15) as usize), depth },
            level => Self { size: 2048 << -level.max(-5), count: None, depth },
        }
    }

    fn allows(self, size: usize, count: usize) -> bool {
        size <= self.size && self.count.is_none_or(|limit| count <= limit)
    }

    fn admits(self, node: &Node, text: &[u8]) -> bool {
        self.allows(node.size() + text.len() + ENTRY_OVERHEAD, node.len() + 1)
    }

    /// Whether the node exists for one element that is too large to share it.
    fn is_oversized(self, node: &Listpack) -> bool {
        node.len() == 1 && node.iter().any(|element| element.text().len() > self.size)
    }
}

fn insert_into(node: &mut Listpack, index: usize, text: &[u8]) {
    node.splice(node.position_of(index), 0, &[Element::Bytes(text)]);
}

impl Default for List {
    fn default() -> Self {
        Self::Packed(Listpack::default())
    }
}

impl List {
    pub fn len(&self) -> usize {
        match self {
            Self::Packed(pack) => pack.len(),
            Self::Chunked(chunks) => chunks.len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn encoding(&self) -> &'static str {
        match self {
            Self::Packed(_) => "listpack",
            Self::Chunked(_) => "quicklist",
        }
    }

    pub fn of(elements: &[&[u8]], limits: &Limits) -> Self {
        let mut list = Self::Chunked(Box::default());
        elements.iter().for_each(|text| list.push(End::Back, text, limits));
        list.repack(1, limits);
        list
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Cow<'_, Listpack>> {
        match self {
            Self::Packed(pack) => Left(std::iter::once(Cow::Borrowed(pack))),
            Self::Chunked(chunks) => Right(chunks.nodes.iter().map(Node::read)),
        }
    }

    /// Shows `visit` the elements at `indexes`, which must lie within `0..len`, starting at one `end`
    /// of them, until it returns something. A compressed node is expanded only while it is visited.
    #[inline]
    pub fn find_map<R>(
        &self,
        indexes: Range<usize>,
        end: End,
        mut visit: impl FnMut(Element) -> Option<R>,
    ) -> Option<R> {
        let (mut left, forwards) = (indexes.len(), end == End::Front);
        let first = if forwards { indexes.clone().next()? } else { indexes.last()? };
        let (mut node, index) =
            if let Self::Chunked(chunks) = self { chunks.locate(first) } else { (0, first) };
        let mut index = Some(index);
        loop {
            let pack = match self {
                Self::Packed(pack) => Cow::Borrowed(pack),
                Self::Chunked(chunks) => chunks.nodes[node].read(),
            };
            let mut elements = match index.take() {
                Some(index) if forwards => pack.iter_from(pack.position_of(index)),
                Some(index) => pack.between(pack.position_of(0), pack.position_of(index + 1)),
                None => pack.iter(),
            };
            while let Some(element) = if forwards { elements.step() } else { elements.next_back() } {
                let result = visit(element);
                left -= 1;
                if result.is_some() || left == 0 {
                    return result;
                }
            }
            node = if forwards { node + 1 } else { node - 1 };
        }
    }

    /// As [`List::find_map`], for all of the elements at `indexes`.
    #[inline]
    pub fn for_each(&self, indexes: Range<usize>, end: End, mut visit: impl FnMut(Element)) {
        self.find_map(indexes, end, |element| {
            visit(element);
            None::<()>
        });
    }

    /// Converts ahead of a write of `count` elements with `size` bytes of text in all.
    pub fn expect(&mut self, count: usize, size: usize, limits: &Limits) {
        if let Self::Packed(pack) = self
            && !NodeLimit::new(limits).allows(pack.size() + size, pack.len() + count)
        {
            let mut chunks = Box::<Chunks>::default();
            chunks.push_node(std::mem::take(pack), limits);
            *self = Self::Chunked(chunks);
        }
    }

    /// Call [`List::expect`] first.
    pub fn push(&mut self, end: End, text: &[u8], limits: &Limits) {
        match self {
            Self::Packed(pack) => insert_into(pack, if end == End::Front { 0 } else { pack.len() }, text),
            Self::Chunked(chunks) => {
                let gap = if end == End::Front { 0 } else { chunks.nodes.len() };
                let (limit, count) = (NodeLimit::new(limits), chunks.nodes.len());
                chunks.insert_between_nodes(gap, text, limit);
                chunks.len += 1;
                if chunks.nodes.len() > count {
                    chunks.compress(0..0, limit);
                }
            }
        }
    }

    /// Inserts on one `side` of the element at `index`. Call [`List::expect`] first.
    pub fn insert(&mut self, index: usize, side: End, text: &[u8], limits: &Limits) {
        match self {
            Self::Packed(pack) => insert_into(pack, index + usize::from(side == End::Back), text),
            Self::Chunked(chunks) => chunks.insert(index, side, text, NodeLimit::new(limits)),
        }
    }

    /// `index` must be less than `len`. Call [`List::expect`] first.
    pub fn replace(&mut self, index: usize, text: &[u8], limits: &Limits) {
        let replace_in =
            |node: &mut Listpack, index| node.splice(node.position_of(index), 1, &[Element::Bytes(text)]);
        match self {
            Self::Packed(pack) => replace_in(pack, index),
            Self::Chunked(chunks) => {
                let (limit, (node, inner)) = (NodeLimit::new(limits), chunks.locate(index));
                let pack = chunks.nodes[node].open();
                if text.len() <= limit.size && !limit.is_oversized(pack) {
                    replace_in(pack, inner);
                    chunks.compress(node..node + 1, limit);
                } else {
                    chunks.insert(index, End::Back, text, limit);
                    chunks.remove(index..index + 1, limit);
                }
            }
        }
        self.repack(2, limits);
    }

    /// `indexes` must lie within `0..len`.
    pub fn remove(&mut self, indexes: Range<usize>, limits: &Limits) {
        self.cut(indexes, limits);
        self.repack(2, limits);
    }

    /// Takes out the element at `index`, which is `text`, and pushes it on `end`.
    pub fn move_to_end(&mut self, index: usize, text: &[u8], end: End, limits: &Limits) {
        self.cut(index..index + 1, limits);
        self.expect(1, text.len(), limits);
        self.push(end, text, limits);
        self.repack(2, limits);
    }

    fn cut(&mut self, indexes: Range<usize>, limits: &Limits) {
        match self {
            Self::Packed(pack) => pack.splice(pack.position_of(indexes.start), indexes.len(), &[]),
            Self::Chunked(chunks) => chunks.remove(indexes, NodeLimit::new(limits)),
        }
    }

    /// Removes up to `most` elements equal to `text`, starting at `end`. Returns how many.
    pub fn remove_equal(&mut self, text: &[u8], end: End, most: usize, limits: &Limits) -> usize {
        let needle = Needle::new(text);
        let chunks = match self {
            Self::Packed(pack) => {
                let Some((rest, removed)) = without_equal(pack, needle, end, most) else { return 0 };
                *pack = rest;
                return removed;
            }
            Self::Chunked(chunks) => chunks,
        };
        let (mut removed, mut emptied, count, limit) = (0, false, chunks.nodes.len(), NodeLimit::new(limits));
        for step in 0..count {
            let node = if end == End::Front { step } else { count - 1 - step };
            let Some((rest, gone)) = without_equal(&chunks.nodes[node].read(), needle, end, most - removed)
            else {
                continue;
            };
            emptied |= rest.is_empty();
            chunks.nodes[node] = Node::new(rest);
            chunks.compress_inner(node, limit);
            removed += gone;
            if removed == most {
                break;
            }
        }
        if emptied {
            chunks.nodes.retain(|node| node.len() > 0);
            chunks.compress(0..0, limit);
        }
        chunks.len -= removed;
        if removed > 0 {
            self.repack(2, limits);
        }
        removed
    }

    /// Takes over the nodes of a stored list.
    pub fn from_chunks(chunks: Chunks, limits: &Limits) -> Self {
        let mut list = Self::Chunked(Box::new(chunks));
        list.repack(1, limits);
        list
    }

    /// Becomes one listpack if it is one node within the limit divided by `margin`. A list that
    /// shrinks waits for half the limit, so that it does not convert back and forth.
    fn repack(&mut self, margin: usize, limits: &Limits) {
        if let Self::Chunked(chunks) = self
            && chunks.nodes.len() == 1
        {
            let (limit, node) = (NodeLimit::new(limits), chunks.nodes[0].open());
            let fits = match limit.count {
                Some(count) => node.len() <= count / margin && !limit.is_oversized(node),
                None => node.size() <= limit.size / margin,
            };
            if fits {
                *self = Self::Packed(std::mem::take(node));
            }
        }
    }

    pub(super) fn unshare(&mut self) {
        if let Self::Chunked(chunks) = self {
            chunks.nodes.iter_mut().for_each(Node::unshare);
        }
    }

    pub(super) fn memory(&self, samples: usize) -> usize {
        match self {
            Self::Packed(pack) => pack.memory(),
            Self::Chunked(chunks) => {
                // From all along the list, since its ends are never compressed.
                let stride = (chunks.nodes.len() / samples).max(1);
                memory::of_buffer::<Chunks>(1)
                    + memory::of_buffer::<Node>(chunks.nodes.capacity())
                    + memory::estimate(
                        chunks.nodes.len(),
                        samples,
                        &mut chunks.nodes.iter().skip(stride / 2).step_by(stride).map(Node::memory),
                    )
            }
        }
    }

    pub(super) fn into_pieces(self) -> Option<Pieces> {
        let Self::Chunked(chunks) = self else { return None };
        Some(Pieces::of(chunks.nodes.into_iter()))
    }
}

/// What is left without up to `most` matches, and how many that is. `None` if there is none.
fn without_equal(node: &Listpack, needle: Needle, end: End, most: usize) -> Option<(Listpack, usize)> {
    crate::work::count(node.len());
    let found = node.iter().filter(|element| needle.matches(*element)).count();
    let (removed, mut seen) = (found.min(most), 0);
    let doomed = if end == End::Front { 0..removed } else { found - removed..found };
    let is_kept = |element: &Element| {
        let matches = needle.matches(*element);
        seen += usize::from(matches);
        !(matches && doomed.contains(&(seen - 1)))
    };
    (removed > 0).then(|| (node.iter().filter(is_kept).collect(), removed))
}

impl Chunks {
    /// The present nodes, whatever happens to the list later.
    pub fn frozen(&self) -> impl ExactSizeIterator<Item = Node> + use<> {
        self.nodes.clone().into_iter()
    }

    pub fn push_node(&mut self, node: Listpack, limits: &Limits) {
        if !node.is_empty() {
            self.len += node.len();
            self.nodes.push_back(Node::new(node));
            self.compress(0..0, NodeLimit::new(limits));
        }
    }

    fn compress_inner(&mut self, node: usize, limit: NodeLimit) {
        if limit.depth > 0 && (limit.depth..self.nodes.len().saturating_sub(limit.depth)).contains(&node) {
            self.nodes[node].compress();
        }
    }

    /// Follows a change to the nodes `touched`, or to their number, which grows by two at the most.
    #[inline]
    fn compress(&mut self, touched: Range<usize>, limit: NodeLimit) {
        if limit.depth == 0 {
            return;
        }
        let count = self.nodes.len();
        for distance in 0..count.min(limit.depth + 2) {
            for node in [distance, count - 1 - distance] {
                if distance < limit.depth {
                    self.nodes[node].open();
                }
                self.compress_inner(node, limit);
            }
        }
        touched.for_each(|node| self.compress_inner(node, limit));
    }

    /// The node that holds element `index`, and the element's index there.
    fn locate(&self, index: usize) -> (usize, usize) {
        if index < self.len / 2 {
            let (mut node, mut start) = (0, 0);
            while start + self.nodes[node].len() <= index {
                start += self.nodes[node].len();
                node += 1;
            }
            return (node, index - start);
        }
        let (mut node, mut start) = (self.nodes.len(), self.len);
        while start > index {
            node -= 1;
            start -= self.nodes[node].len();
        }
        (node, index - start)
    }

    fn remove(&mut self, indexes: Range<usize>, limit: NodeLimit) {
        if indexes.is_empty() {
            return;
        }
        let (mut node, mut index) = self.locate(indexes.start);
        let (mut left, mut whole_nodes) = (indexes.len(), None::<Range<usize>>);
        while left > 0 {
            let len = self.nodes[node].len();
            let count = left.min(len - index);
            if count == len {
                whole_nodes.get_or_insert(node..node).end += 1;
            } else {
                let pack = self.nodes[node].open();
                pack.splice(pack.position_of(index), count, &[]);
                self.compress_inner(node, limit);
            }
            (node, index, left) = (node + 1, 0, left - count);
        }
        if let Some(nodes) = whole_nodes {
            self.nodes.drain(nodes);
            self.compress(0..0, limit);
        }
        self.len -= indexes.len();
    }

    /// Puts `text` just before node `gap`: in a neighbour that has room, or else in a new node.
    fn insert_between_nodes(&mut self, gap: usize, text: &[u8], limit: NodeLimit) {
        if let Some(before) = self.nodes.get_mut(gap.wrapping_sub(1)).filter(|node| limit.admits(node, text))
        {
            before.open().push(Element::Bytes(text));
        } else if let Some(after) = self.nodes.get_mut(gap).filter(|node| limit.admits(node, text)) {
            insert_into(after.open(), 0, text);
        } else {
            self.nodes.insert(gap, Node::new(Listpack::of(text)));
        }
    }

    fn insert(&mut self, index: usize, side: End, text: &[u8], limit: NodeLimit) {
        let (node, index) = self.locate(index);
        self.insert_in(node, index + usize::from(side == End::Back), side, text, limit);
        self.len += 1;
        // Splitting and merging reach this far.
        self.compress(node.saturating_sub(2)..node + 4, limit);
    }

    fn insert_in(&mut self, node: usize, index: usize, side: End, text: &[u8], limit: NodeLimit) {
        let (has_room, pack) = (limit.admits(&self.nodes[node], text), self.nodes[node].open());
        if has_room {
            return insert_into(pack, index, text);
        }
        if index == 0 || index == pack.len() {
            return self.insert_between_nodes(node + usize::from(index > 0), text, limit);
        }
        let position = pack.position_of(index);
        let rest: Listpack = pack.iter_from(position).collect();
        pack.splice(position, rest.len(), &[]);
        self.nodes.insert(node + 1, Node::new(rest));
        if text.len() > limit.size {
            self.nodes.insert(node + 1, Node::new(Listpack::of(text)));
        } else if side == End::Back {
            insert_into(self.nodes[node + 1].open(), 0, text);
            self.merge_around(node, limit);
        } else {
            self.nodes[node].open().push(Element::Bytes(text));
            self.merge_around(node + 1, limit);
        }
    }

    /// Joins what fits among the two nodes on each side of `centre`, so that splits leave no crumbs.
    fn merge_around(&mut self, mut centre: usize, limit: NodeLimit) {
        centre -= usize::from(centre >= 2 && self.merge_with_next(centre - 2, limit));
        self.merge_with_next(centre + 1, limit);
        centre -= usize::from(centre >= 1 && self.merge_with_next(centre - 1, limit));
        self.merge_with_next(centre, limit);
    }

    fn merge_with_next(&mut self, node: usize, limit: NodeLimit) -> bool {
        let (Some(left), Some(right)) = (self.nodes.get(node), self.nodes.get(node + 1)) else {
            return false;
        };
        let fits = limit.allows(left.size() + right.size() - Listpack::EMPTY_SIZE, left.len() + right.len());
        if fits {
            self.nodes[node] = Node::new(left.read().iter().chain(right.read().iter()).collect());
            self.nodes.remove(node + 1);
        }
        fits
    }
}
