//! A sequence with O(1) ends: one listpack while small, then a deque of listpacks.
//!
//! Nodes fill, split and merge by Redis's rules, because those decide when a list that shrinks is
//! a single listpack again.

use std::collections::VecDeque;
use std::ops::Range;

use super::element::Element;
use super::limits::Limits;
use super::listpack::{Listpack, Needle};
use super::value::Pieces;
use crate::memory;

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
    nodes: VecDeque<Listpack>,
    len: usize,
}

/// How large one listpack may be.
#[derive(Clone, Copy)]
struct NodeLimit {
    size: usize,
    count: Option<usize>,
}

impl NodeLimit {
    fn new(limits: &Limits) -> Self {
        match limits.list_max_listpack_size {
            count @ 0.. => Self { size: SAFE_SIZE, count: Some(count.clamp(1, 1 << 15) as usize) },
            level => Self { size: 2048 << -level.max(-5), count: None },
        }
    }

    fn allows(self, size: usize, count: usize) -> bool {
        size <= self.size && self.count.is_none_or(|limit| count <= limit)
    }

    fn admits(self, node: &Listpack, text: &[u8]) -> bool {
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

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &Listpack> + Clone {
        let (front, back) = match self {
            Self::Packed(pack) => (std::slice::from_ref(pack), &[][..]),
            Self::Chunked(chunks) => chunks.nodes.as_slices(),
        };
        front.iter().chain(back)
    }

    pub fn iter(&self) -> impl Iterator<Item = Element<'_>> {
        self.iter_from_end(End::Front)
    }

    pub fn iter_from_end(&self, end: End) -> impl Iterator<Item = Element<'_>> {
        let mut elements = self.nodes().flat_map(Listpack::iter);
        std::iter::from_fn(move || if end == End::Front { elements.next() } else { elements.next_back() })
    }

    /// The elements from `index` on, which must be less than `len`.
    pub fn iter_from(&self, index: usize) -> impl Iterator<Item = Element<'_>> {
        let (node, index) = match self {
            Self::Packed(_) => (0, index),
            Self::Chunked(chunks) => chunks.locate(index),
        };
        let mut nodes = self.nodes();
        let first = nodes.nth(node).expect("an index within the list");
        first.iter_from(first.position_of(index)).chain(nodes.flat_map(Listpack::iter))
    }

    /// Converts ahead of a write of `count` elements with `size` bytes of text in all.
    pub fn expect(&mut self, count: usize, size: usize, limits: &Limits) {
        if let Self::Packed(pack) = self
            && !NodeLimit::new(limits).allows(pack.size() + size, pack.len() + count)
        {
            let mut chunks = Box::<Chunks>::default();
            chunks.push_node(std::mem::take(pack));
            *self = Self::Chunked(chunks);
        }
    }

    /// Call [`List::expect`] first.
    pub fn push(&mut self, end: End, text: &[u8], limits: &Limits) {
        match self {
            Self::Packed(pack) => insert_into(pack, if end == End::Front { 0 } else { pack.len() }, text),
            Self::Chunked(chunks) => {
                let gap = if end == End::Front { 0 } else { chunks.nodes.len() };
                chunks.insert_between_nodes(gap, text, NodeLimit::new(limits));
                chunks.len += 1;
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
                let node = &mut chunks.nodes[node];
                if text.len() <= limit.size && !limit.is_oversized(node) {
                    replace_in(node, inner);
                } else {
                    chunks.insert(index, End::Back, text, limit);
                    chunks.remove(index..index + 1);
                }
            }
        }
        self.repack(2, limits);
    }

    /// `indexes` must lie within `0..len`.
    pub fn remove(&mut self, indexes: Range<usize>, limits: &Limits) {
        self.cut(indexes);
        self.repack(2, limits);
    }

    /// Takes out the element at `index`, which is `text`, and pushes it on `end`.
    pub fn move_to_end(&mut self, index: usize, text: &[u8], end: End, limits: &Limits) {
        self.cut(index..index + 1);
        self.expect(1, text.len(), limits);
        self.push(end, text, limits);
        self.repack(2, limits);
    }

    fn cut(&mut self, indexes: Range<usize>) {
        match self {
            Self::Packed(pack) => pack.splice(pack.position_of(indexes.start), indexes.len(), &[]),
            Self::Chunked(chunks) => chunks.remove(indexes),
        }
    }

    /// Removes up to `most` elements equal to `text`, starting at `end`. Returns how many.
    pub fn remove_equal(&mut self, text: &[u8], end: End, most: usize, limits: &Limits) -> usize {
        let needle = Needle::new(text);
        let chunks = match self {
            Self::Packed(pack) => return remove_equal_in(pack, needle, end, most),
            Self::Chunked(chunks) => chunks,
        };
        let (mut removed, mut emptied, count) = (0, false, chunks.nodes.len());
        for step in 0..count {
            let node = &mut chunks.nodes[if end == End::Front { step } else { count - 1 - step }];
            removed += remove_equal_in(node, needle, end, most - removed);
            emptied |= node.is_empty();
            if removed == most {
                break;
            }
        }
        if emptied {
            chunks.nodes.retain(|node| !node.is_empty());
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
            let (limit, node) = (NodeLimit::new(limits), &mut chunks.nodes[0]);
            let fits = match limit.count {
                Some(count) => node.len() <= count / margin && !limit.is_oversized(node),
                None => node.size() <= limit.size / margin,
            };
            if fits {
                *self = Self::Packed(std::mem::take(node));
            }
        }
    }

    pub(super) fn memory(&self, samples: usize) -> usize {
        match self {
            Self::Packed(pack) => pack.memory(),
            Self::Chunked(chunks) => {
                memory::of_buffer::<Chunks>(1)
                    + memory::of_buffer::<Listpack>(chunks.nodes.capacity())
                    + memory::estimate(
                        chunks.nodes.len(),
                        samples,
                        &mut chunks.nodes.iter().map(Listpack::memory),
                    )
            }
        }
    }

    pub(super) fn into_pieces(self) -> Option<Pieces> {
        let Self::Chunked(chunks) = self else { return None };
        Some(Box::new(chunks.nodes.into_iter().map(drop)))
    }
}

fn remove_equal_in(node: &mut Listpack, needle: Needle, end: End, most: usize) -> usize {
    let found = node.iter().filter(|element| needle.matches(*element)).count();
    let removed = found.min(most);
    if removed > 0 {
        let doomed = if end == End::Front { 0..removed } else { found - removed..found };
        let mut seen = 0;
        let is_kept = |element: &Element| {
            let matches = needle.matches(*element);
            seen += usize::from(matches);
            !(matches && doomed.contains(&(seen - 1)))
        };
        *node = node.iter().filter(is_kept).collect();
    }
    removed
}

impl Chunks {
    pub fn push_node(&mut self, node: Listpack) {
        if !node.is_empty() {
            self.len += node.len();
            self.nodes.push_back(node);
        }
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

    fn remove(&mut self, indexes: Range<usize>) {
        if indexes.is_empty() {
            return;
        }
        let (mut node, mut index) = self.locate(indexes.start);
        let (mut left, mut whole_nodes) = (indexes.len(), None::<Range<usize>>);
        while left > 0 {
            let pack = &mut self.nodes[node];
            let count = left.min(pack.len() - index);
            if count == pack.len() {
                whole_nodes.get_or_insert(node..node).end += 1;
            } else {
                pack.splice(pack.position_of(index), count, &[]);
            }
            (node, index, left) = (node + 1, 0, left - count);
        }
        if let Some(nodes) = whole_nodes {
            self.nodes.drain(nodes);
        }
        self.len -= indexes.len();
    }

    /// Puts `text` just before node `gap`: in a neighbour that has room, or else in a new node.
    fn insert_between_nodes(&mut self, gap: usize, text: &[u8], limit: NodeLimit) {
        if let Some(before) = self.nodes.get_mut(gap.wrapping_sub(1)).filter(|node| limit.admits(node, text))
        {
            before.push(Element::Bytes(text));
        } else if let Some(after) = self.nodes.get_mut(gap).filter(|node| limit.admits(node, text)) {
            insert_into(after, 0, text);
        } else {
            self.nodes.insert(gap, Listpack::of(text));
        }
    }

    fn insert(&mut self, index: usize, side: End, text: &[u8], limit: NodeLimit) {
        let (node, index) = self.locate(index);
        let (pack, index) = (&mut self.nodes[node], index + usize::from(side == End::Back));
        self.len += 1;
        if limit.admits(pack, text) {
            return insert_into(pack, index, text);
        }
        if index == 0 || index == pack.len() {
            return self.insert_between_nodes(node + usize::from(index > 0), text, limit);
        }
        let position = pack.position_of(index);
        let rest: Listpack = pack.iter_from(position).collect();
        pack.splice(position, rest.len(), &[]);
        self.nodes.insert(node + 1, rest);
        if text.len() > limit.size {
            self.nodes.insert(node + 1, Listpack::of(text));
        } else if side == End::Back {
            insert_into(&mut self.nodes[node + 1], 0, text);
            self.merge_around(node, limit);
        } else {
            self.nodes[node].push(Element::Bytes(text));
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
            self.nodes[node] = left.iter().chain(right.iter()).collect();
            self.nodes.remove(node + 1);
        }
        fits
    }
}
