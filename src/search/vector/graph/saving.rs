//! Writing the graph in pieces, and reading it back.
//!
//! Only the links and the vectors' hashes are saved. After loading, each vector that is inserted claims the node
//! that has its hash. The graph may change between two pieces, and pieces may be lost or be of an older save. So
//! each node also has the sum of its neighbours' hashes, and is linked afresh if that no longer holds.
//!
//! A piece is the XXH3 of its rest (8 bytes), the `signature` (8), the number of its first node (4), and a record for
//! each node from there. A record is a `Kind` (1), and unless that is `VACANT` the hash (8). For a node in the
//! graph, there follow the sum (4), the level (1), and from level 0 up a count (2) and that many links (4 each).
//! All numbers are little-endian.

use xxhash_rust::xxh3::xxh3_64;

use super::nodes::{Node, State};
use super::sweep::Pass;
use super::{Graph, Task};
use crate::vector::links::MAX_LEVEL;

const VERSION: u8 = 1;
const PIECE_BYTES: usize = 64 * 1024;
const PIECE_NODES: u32 = 4096;
/// A piece that starts further than this beyond those before it is ignored, so that it cannot ask for much memory.
const MAX_GAP: u32 = 4 * PIECE_NODES;

/// What a record is of.
mod kind {
    pub const VACANT: u8 = 0;
    /// It may be linked, and linked to, by the time of a later piece.
    pub const UNLINKED: u8 = 1;
    pub const LINKED: u8 = 2;
    /// It is in the graph, and waits for better links.
    pub const WAITING: u8 = 3;
    /// It must not be claimed, as its vector may have a newer node.
    pub const DOOMED: u8 = 4;
}

fn take<const LEN: usize>(input: &mut &[u8]) -> Option<[u8; LEN]> {
    let (bytes, rest) = input.split_first_chunk()?;
    *input = rest;
    Some(*bytes)
}

impl Graph {
    /// What a graph must have in common with this one to be of use.
    fn signature(&self) -> [u8; 8] {
        let options = &self.options;
        let [a, b] = (options.dimensions as u16).to_le_bytes();
        let [c, d] = (self.settings.m as u16).to_le_bytes();
        [VERSION, 0, options.element as u8, options.metric as u8, a, b, c, d]
    }

    fn sum_of_neighbours(&self, node: u32) -> u32 {
        let targets = (0..=self.links.level(node)).flat_map(|level| self.links.of(node, level));
        targets.fold(0, |sum, target| sum.wrapping_add(self.nodes[*target].hash as u32))
    }

    pub fn save(&self, first: u32, out: &mut Vec<u8>) -> Option<u32> {
        let is_loading =
            matches!(self.task, Task::Loading { .. } | Task::Passing { pass: Pass::Check { .. }, .. });
        if first >= self.nodes.end() || self.links.entry.is_none() && !is_loading {
            return None;
        }
        let start = out.len();
        out.extend_from_slice(&[0; 8]);
        out.extend_from_slice(&self.signature());
        out.extend_from_slice(&first.to_le_bytes());
        let mut next = first;
        while next < self.nodes.end() && next - first < PIECE_NODES && out.len() - start < PIECE_BYTES {
            self.save_node(next, out);
            next += 1;
        }
        let checksum = xxh3_64(&out[start + 8..]);
        out[start..start + 8].copy_from_slice(&checksum.to_le_bytes());
        (next < self.nodes.end()).then_some(next)
    }

    fn save_node(&self, number: u32, out: &mut Vec<u8>) {
        let node = self.nodes[number];
        out.push(match node.state {
            State::Vacant => return out.push(kind::VACANT),
            _ if !node.in_graph => kind::UNLINKED,
            State::Doomed => kind::DOOMED,
            _ if self.waiting.contains(number) => kind::WAITING,
            _ => kind::LINKED,
        });
        out.extend_from_slice(&node.hash.to_le_bytes());
        if !node.in_graph {
            return;
        }
        out.extend_from_slice(
            &node.unchecked.unwrap_or_else(|| self.sum_of_neighbours(number)).to_le_bytes(),
        );
        out.push(self.links.level(number));
        for level in 0..=self.links.level(number) {
            let targets = self.links.of(number, level);
            out.extend_from_slice(&(targets.len() as u16).to_le_bytes());
            for target in targets {
                out.extend_from_slice(&target.to_le_bytes());
            }
        }
    }

    pub fn load(&mut self, piece: &[u8]) {
        let is_in_time = match self.task {
            Task::Loading { has_claims, .. } => !has_claims,
            _ => self.nodes.end() == 0 && !self.options.is_flat(),
        };
        if is_in_time {
            self.load_piece(piece);
        }
    }

    /// Stops at the first thing that is wrong.
    fn load_piece(&mut self, mut input: &[u8]) -> Option<()> {
        let input = &mut input;
        if u64::from_le_bytes(take(input)?) != xxh3_64(input) || take(input)? != self.signature() {
            return None;
        }
        let first = u32::from_le_bytes(take(input)?);
        if !(self.nodes.end()..=self.nodes.end().saturating_add(MAX_GAP)).contains(&first) {
            return None;
        }
        for node in first..first.checked_add(PIECE_NODES)? {
            self.load_node(node, input)?;
            self.task = Task::Loading { end: self.nodes.end(), has_claims: false };
        }
        Some(())
    }

    fn load_node(&mut self, number: u32, input: &mut &[u8]) -> Option<()> {
        let [kind] = take(input)?;
        let hash = if kind == kind::VACANT { 0 } else { u64::from_le_bytes(take(input)?) };
        if kind == kind::VACANT || kind == kind::UNLINKED {
            self.nodes.put(number, Node { hash, ..Node::default() });
            return Some(());
        }
        let sum = u32::from_le_bytes(take(input)?);
        let [top] = take(input).filter(|[level]| *level <= MAX_LEVEL && kind <= kind::DOOMED)?;
        let mut lists: Vec<Vec<u32>> = Vec::new();
        for level in 0..=top {
            let count = usize::from(u16::from_le_bytes(take(input)?));
            let bytes = input.split_off(..4 * count).filter(|_| count <= self.links.capacity(level))?;
            lists.push(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect());
        }

        self.links.set_level(number, top);
        for (level, targets) in (0..).zip(&lists) {
            self.links.set_uncounted(number, level, targets);
        }
        let node = Node { hash, state: State::Loaded, in_graph: true, unchecked: Some(sum) };
        self.nodes.put(number, node);
        match kind {
            kind::WAITING => self.waiting.insert(number),
            kind::DOOMED => self.nodes.unlist(number),
            _ => {}
        }
        Some(())
    }

    /// What has not been claimed by now is taken out by the next sweep.
    pub fn finish_loading(&mut self) {
        if let Task::Loading { end, .. } = self.task {
            self.lacks_codes = true;
            self.task = Task::Passing { pass: Pass::Check { end }, node: 0 };
        }
    }

    /// Drops those of a loaded node's links that lead nowhere. Returns what it cost, in estimates.
    pub(super) fn check(&mut self, node: u32) -> usize {
        let Some(sum) = self.nodes.take_unchecked(node) else {
            self.nodes.vacate(node);
            return 1;
        };
        if sum != self.sum_of_neighbours(node) {
            self.waiting.insert(node);
        }
        self.links.offer_entry(node);
        let mut spent = 4;
        for level in 0..=self.links.level(node) {
            let mut targets = self.links.of(node, level).to_vec();
            spent += targets.len();
            targets.retain(|&it| it != node && self.nodes[it].in_graph && self.links.level(it) >= level);
            if level == 0 && 2 * targets.len() < self.links.of(node, 0).len() {
                self.waiting.insert(node);
            }
            self.links.set_uncounted(node, level, &[]);
            self.links.set(node, level, &targets);
        }
        spent
    }

    pub(super) fn finish_checking(&mut self) {
        self.lacks_codes = self.nodes.count(State::Loaded) > 0;
        let stale = self.waiting.members().iter().filter(|it| self.nodes[**it].in_graph).count();
        if stale > self.linked_count() {
            self.drop_links();
        }
    }
}
