//! The HNSW graph of a vector set.
//!
//! Unlike a search index, it is linked at once, and every link goes both ways. Redis's stored format demands that, and
//! it lets a node be taken out, or renumbered, by visiting only its neighbours. So the nodes are always numbered from 0
//! without gaps. Lists are sorted, the entry is the first node of the highest level, and nothing is random. The graph
//! therefore has no state beyond what is stored, and the same commands give the same graph on every replica.

use std::cell::RefCell;

use super::codes::{Code, Codes, Probe};
use crate::vector::Space;
use crate::vector::choice::Choice;
use crate::vector::links::{Links, MAX_LEVEL};
use crate::vector::scored::Scored;
use crate::vector::walk::{Beam, Verdict, Walk};
use crate::work;

/// A greater M is reported and stored, but acts as this.
const MAX_M: usize = 128;
/// A node with no more than a full list divided by this keeps its links, where a neighbour can drop another.
const SPARSE_SHARE: usize = 4;
/// The beam on the upper levels is this many times narrower.
const UPPER_SHARE: usize = 8;
/// Up to this many vectors are always scanned, which is exact and hardly slower.
const ALWAYS_SCANNED: u32 = 512;
/// An estimate in a walk costs as much as this many in a scan, which reads memory in order.
const WALK_COST: usize = 2;
const SCAN_BATCH: u32 = 64;

pub struct Search<'a> {
    pub probe: &'a Probe,
    pub count: usize,
    /// The width of the beam. `None` asks for a scan.
    pub ef: Option<usize>,
    pub filter: Option<&'a dyn Fn(u32) -> bool>,
    /// The most nodes whose links a walk follows.
    pub effort: usize,
}

pub struct Graph {
    pub codes: Codes,
    pub links: Links,
    pub len: u32,
    /// Kept between searches, for its marks.
    walk: RefCell<Walk>,
}

impl Clone for Graph {
    fn clone(&self) -> Self {
        Self { codes: self.codes.clone(), links: self.links.clone(), len: self.len, walk: RefCell::default() }
    }
}

impl Graph {
    pub fn new(codes: Codes, m: usize) -> Self {
        Self { codes, links: Links::new(m.min(MAX_M)), len: 0, walk: RefCell::default() }
    }

    fn m(&self) -> usize {
        self.links.capacity(1)
    }

    /// One hash in M gives a level above each level.
    pub fn level_for(&self, mut hash: u64) -> u8 {
        let mut level = 0;
        while level < MAX_LEVEL && hash.is_multiple_of(self.m() as u64) {
            hash /= self.m() as u64;
            level += 1;
        }
        level
    }

    pub fn top_level(&self) -> u8 {
        self.links.entry.map_or(0, |entry| self.links.level(entry))
    }

    /// A node's links, from level 0 up.
    pub fn lists(&self, node: u32) -> impl DoubleEndedIterator<Item = &[u32]> + ExactSizeIterator {
        (0..self.links.level(node) + 1).map(move |level| self.links.of(node, level))
    }

    /// Adds a node, with a beam of `ef` to find its neighbours.
    pub fn add(&mut self, code: &Code, top: u8, ef: usize) {
        let node = self.len;
        self.len += 1;
        self.codes.store(node, code);
        self.links.set_level(node, top);
        if let Some(entry) = self.links.entry {
            let (mut probe, mut choice, mut walk) = (Probe::default(), Choice::default(), self.walk.take());
            self.codes.aim(&mut probe, node);
            walk.start(&self.codes, &probe, entry, self.len);
            for level in (0..=self.links.level(entry)).rev() {
                walk.enter(level, if level > top { 1 } else { ef.max(self.m()) });
                while walk.step(&self.codes, &self.links, &probe, &mut |_| Verdict::Take) {}
                if level <= top {
                    self.choose_links(&mut choice, node, level, walk.beam.nodes());
                }
            }
            self.put_away(walk);
        }
        self.links.offer_entry(node);
    }

    fn put_away(&self, walk: Walk) {
        work::count(walk.estimated().len() * self.codes.cost());
        if self.len > ALWAYS_SCANNED {
            self.walk.replace(walk);
        }
    }

    fn choose_links(&mut self, choice: &mut Choice<Probe>, node: u32, level: u8, candidates: &[Scored]) {
        choice.chosen.clear();
        choice.open(&self.codes, (node, level), self.m(), candidates, &[]);
        while choice.is_open() {
            work::count(choice.step(&self.codes, &mut self.links) * self.codes.cost());
        }
        // The choice has linked one way only.
        self.links.set(node, level, &[]);
        for &chosen in &choice.chosen {
            self.join(node, chosen, level);
        }
    }

    /// Links two nodes, unless one of them is full of links that it needs more. It ignores a link that cannot be.
    pub fn join(&mut self, a: u32, b: u32, level: u8) {
        let is_there = |node| node < self.len && self.links.level(node) >= level;
        if a == b || !is_there(a) || !is_there(b) || self.are_joined(a, b, level) {
            return;
        }
        let (dropped_by_a, dropped_by_b) = (self.least_needed(a, b, level), self.least_needed(b, a, level));
        if dropped_by_a == Some(b) || dropped_by_b == Some(a) {
            return;
        }
        for (owner, dropped, other) in [(a, dropped_by_a, b), (b, dropped_by_b, a)] {
            if let Some(dropped) = dropped {
                self.links.remove(owner, level, dropped);
                self.links.remove(dropped, level, owner);
            }
            self.links.insert(owner, level, other);
        }
        for (owner, dropped, other) in [(a, dropped_by_a, b), (b, dropped_by_b, a)] {
            if let Some(dropped) = dropped {
                self.keep_in_reach(owner, dropped, other, level);
            }
        }
    }

    /// A dropped link may have been the only one between two clusters. So unless its ends still share a neighbour, it
    /// goes to the node that took its place.
    fn keep_in_reach(&mut self, owner: u32, dropped: u32, newcomer: u32, level: u8) {
        let has_room = |node| self.links.of(node, level).len() < self.links.capacity(level);
        let is_near = self.links.of(dropped, level).iter().any(|it| self.are_joined(owner, *it, level));
        if !is_near && has_room(dropped) && has_room(newcomer) {
            self.join(dropped, newcomer, level);
        }
    }

    fn are_joined(&self, a: u32, b: u32, level: u8) -> bool {
        self.links.of(a, level).binary_search(&b).is_ok()
    }

    /// Whom a full list does without: the farthest that a walk also reaches through a nearer neighbour, or else the
    /// farthest. Those that have few other links are spared.
    fn least_needed(&self, owner: u32, newcomer: u32, level: u8) -> Option<u32> {
        let (old, capacity) = (self.links.of(owner, level), self.links.capacity(level));
        if old.len() < capacity {
            return None;
        }
        let (mut probe, mut ranked, mut estimates) = (Probe::default(), Vec::new(), Vec::new());
        self.codes.aim(&mut probe, owner);
        self.codes.warm(old);
        self.codes.estimate(&probe, old, &mut ranked);
        self.codes.estimate(&probe, &[newcomer], &mut ranked);
        ranked.sort_unstable();
        work::count(2 * capacity * self.codes.cost());
        let nodes: Vec<u32> = ranked.iter().map(|it| it.node()).collect();
        let other_links = |node: u32| self.links.of(node, level).len() - usize::from(node != newcomer);

        let mut farthest = None;
        for at in (0..nodes.len()).rev().filter(|at| other_links(nodes[*at]) >= capacity / SPARSE_SHARE) {
            farthest.get_or_insert(nodes[at]);
            self.codes.aim(&mut probe, nodes[at]);
            for nearer in nodes[..at].chunks(4) {
                estimates.clear();
                self.codes.estimate(&probe, nearer, &mut estimates);
                if estimates.iter().any(|it| it.is_nearer_than(ranked[at])) {
                    return Some(nodes[at]);
                }
            }
        }
        farthest.or_else(|| nodes.iter().copied().max_by_key(|it| other_links(*it)))
    }

    /// Takes away all links of a node, and returns them.
    pub fn detach(&mut self, node: u32) -> Vec<Vec<u32>> {
        let lists: Vec<Vec<u32>> = self.lists(node).map(<[u32]>::to_vec).collect();
        for (level, list) in (0..).zip(&lists) {
            for &neighbour in list {
                self.links.remove(neighbour, level, node);
            }
        }
        self.links.set(node, 0, &[]);
        self.links.set_level(node, 0);
        lists
    }

    /// Gives a node that has no links its vector and its number of levels, which is 1 to `MAX_LEVEL + 1`.
    pub fn place(&mut self, node: u32, code: &Code, levels: usize) {
        self.codes.store(node, code);
        self.links.set_level(node, (levels - 1) as u8);
    }

    pub fn attach(&mut self, node: u32, lists: &[Vec<u32>]) {
        for (level, list) in (0..).zip(lists) {
            for &neighbour in list {
                self.join(node, neighbour, level);
            }
        }
    }

    /// The last node takes over its number.
    pub fn remove(&mut self, node: u32) {
        let (last, top) = (self.len - 1, self.top_level());
        let may_change_entry = self.links.level(node) == top || self.links.level(last) == top;
        for (level, neighbours) in (0..).zip(self.detach(node)) {
            self.mend(&neighbours, level);
        }
        if node != last {
            let lists = self.detach(last);
            self.place(node, &self.codes.code(last), lists.len());
            self.attach(node, &lists);
        }
        self.resize(last);
        if may_change_entry {
            self.find_entry();
        }
    }

    /// The nodes that go must be detached, and those that come must be placed.
    pub fn resize(&mut self, len: u32) {
        self.len = len;
        self.codes.rows.shrink(len);
        self.links.shrink(len);
    }

    pub fn find_entry(&mut self) {
        work::count(self.len as usize / 4);
        self.links.entry = (0..self.len).fold(None, |highest, node| self.links.higher(highest, node));
    }

    /// Joins the neighbours of a node that has gone. The shortest tree that spans them keeps the graph in one piece.
    /// Then each that is left with few links gets one more, so that the graph does not thin out.
    fn mend(&mut self, nodes: &[u32], level: u8) {
        let (mut probe, mut estimates) = (Probe::default(), Vec::new());
        for &node in nodes {
            self.codes.aim(&mut probe, node);
            self.codes.estimate(&probe, nodes, &mut estimates);
        }
        work::count(estimates.len() * self.codes.cost());
        let from = |at: usize| &estimates[at * nodes.len()..][..nodes.len()];

        // For each node outside the tree: its index, and the best way in. A link that exists costs nothing.
        let mut outside: Vec<(usize, Scored)> = (1..nodes.len()).map(|at| (at, Scored::FARTHEST)).collect();
        let mut latest = 0;
        while !outside.is_empty() {
            for (at, best) in &mut outside {
                let is_free = self.are_joined(nodes[latest], nodes[*at], level);
                *best =
                    (*best).min(if is_free { Scored::new(-1.0, nodes[latest]) } else { from(*at)[latest] });
            }
            let next = (0..outside.len()).min_by_key(|at| outside[*at].1).unwrap_or_default();
            let (at, best) = outside.swap_remove(next);
            self.join(nodes[at], best.node(), level);
            latest = at;
        }

        for (at, &node) in nodes.iter().enumerate() {
            let is_new = |it: &&Scored| it.node() != node && !self.are_joined(node, it.node(), level);
            if 2 * self.links.of(node, level).len() < self.links.capacity(level)
                && let Some(nearest) = from(at).iter().filter(is_new).min()
            {
                self.join(node, nearest.node(), level);
            }
        }
    }

    /// The nearest nodes, in no order.
    pub fn nearest(&self, search: &Search) -> Vec<u32> {
        let mut found = self.walk(search).unwrap_or_else(|| self.scan(search));
        if found.len() > search.count {
            found.sort_unstable();
            found.truncate(search.count);
        }
        found.iter().map(|it| it.node()).collect()
    }

    /// `None` if it is better to scan.
    fn walk(&self, search: &Search) -> Option<Vec<Scored>> {
        let (entry, width) = (self.links.entry?, search.ef?.max(search.count));
        let budget = self.len as usize / WALK_COST;
        if self.len <= ALWAYS_SCANNED || width.saturating_mul(4) > budget {
            return None;
        }
        let mut walk = self.walk.take();
        walk.start(&self.codes, search.probe, entry, self.len);
        for level in (1..=self.links.level(entry)).rev() {
            walk.enter(level, width.div_ceil(UPPER_SHARE));
            while walk.step(&self.codes, &self.links, search.probe, &mut |_| Verdict::Take) {}
        }
        let mut judge = |it: Scored| match search.filter {
            Some(accepts) if !accepts(it.node()) => Verdict::Skip,
            _ => Verdict::Take,
        };
        walk.enter(0, width);
        let mut steps = 0;
        while steps <= search.effort
            && walk.estimated().len() <= budget
            && walk.step(&self.codes, &self.links, search.probe, &mut judge)
        {
            steps += 1;
        }
        // A walk that ran out of nodes before it filled its beam was shut in.
        let is_done = steps > search.effort || walk.beam.edge().is_some() && walk.estimated().len() <= budget;
        let found = is_done.then(|| walk.beam.nodes().to_vec());
        self.put_away(walk);
        found
    }

    fn scan(&self, search: &Search) -> Vec<Scored> {
        work::count(self.len as usize * self.codes.cost());
        let (mut best, mut nodes, mut estimates) = (Beam::default(), Vec::new(), Vec::new());
        best.reset(search.count);
        for first in (0..self.len).step_by(SCAN_BATCH as usize) {
            nodes.clear();
            nodes.extend(first..self.len.min(first + SCAN_BATCH));
            self.codes.estimate(search.probe, &nodes, &mut estimates);
            for estimate in estimates.drain(..) {
                let is_near = best.edge().is_none_or(|edge| estimate < edge);
                if is_near && search.filter.is_none_or(|accepts| accepts(estimate.node())) {
                    best.offer(estimate);
                }
            }
        }
        best.nodes().to_vec()
    }

    pub fn memory(&self) -> usize {
        self.codes.rows.memory() + self.links.memory() + self.walk.borrow().memory()
    }
}
