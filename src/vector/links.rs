//! The edges of the graph. Every node is on level 0, and one in M of those on each level is also on the next.

use super::rows::Rows;

pub const MAX_LEVEL: u8 = 15;

/// A list is a count, followed by room for the most links that it may have.
#[derive(Clone)]
pub struct Links {
    m: usize,
    lowest: Rows<u32>,
    /// A node's lists for the levels from 1 up.
    upper: Rows<Box<[u32]>>,
    upper_len: usize,
    /// How many links on level 0 lead to a node. No walk finds one that has none.
    inbound: Rows<u32>,
    /// Where walks start: a node of the highest level.
    pub entry: Option<u32>,
}

impl Links {
    pub fn new(m: usize) -> Self {
        let lowest = Rows::new(1 + 2 * m);
        Self { m, lowest, upper: Rows::default(), upper_len: 0, inbound: Rows::default(), entry: None }
    }

    /// The most links that a node has on the level.
    #[inline]
    pub fn capacity(&self, level: u8) -> usize {
        if level == 0 { 2 * self.m } else { self.m }
    }

    /// The highest level that the node is on.
    pub fn level(&self, node: u32) -> u8 {
        (self.upper[node].len() / (1 + self.m)) as u8
    }

    /// Empties the lists of the upper levels.
    pub fn set_level(&mut self, node: u32, level: u8) {
        let lists = vec![0; usize::from(level) * (1 + self.m)].into_boxed_slice();
        self.upper_len = self.upper_len + lists.len() - self.upper[node].len();
        self.upper[node] = lists;
    }

    /// Makes the node the entry if it is higher.
    pub fn offer_entry(&mut self, node: u32) {
        self.entry = self.higher(self.entry, node);
    }

    pub fn higher(&self, highest: Option<u32>, node: u32) -> Option<u32> {
        highest.filter(|highest| self.level(*highest) >= self.level(node)).or(Some(node))
    }

    #[inline(always)]
    pub fn of(&self, node: u32, level: u8) -> &[u32] {
        let list = match level {
            0 => self.lowest.row(node),
            _ => self.upper[node].get(usize::from(level - 1) * (1 + self.m)..).unwrap_or_default(),
        };
        list.split_first().map_or(&[], |(count, links)| &links[..*count as usize])
    }

    fn list_mut(&mut self, node: u32, level: u8) -> &mut [u32] {
        match level {
            0 => self.lowest.row_mut(node),
            _ => &mut self.upper[node][usize::from(level - 1) * (1 + self.m)..][..1 + self.m],
        }
    }

    #[inline]
    pub fn inbound(&self, node: u32) -> u32 {
        self.inbound[node]
    }

    /// The list must have room.
    pub fn push(&mut self, node: u32, level: u8, target: u32) {
        let list = self.list_mut(node, level);
        list[0] += 1;
        list[list[0] as usize] = target;
        if level == 0 {
            self.inbound[target] += 1;
        }
    }

    /// As `push`, for a list that is kept sorted.
    pub fn insert(&mut self, node: u32, level: u8, target: u32) {
        let at = self.of(node, level).partition_point(|it| *it < target);
        self.push(node, level, target);
        let list = self.list_mut(node, level);
        let count = list[0] as usize;
        list.copy_within(1 + at..count, 2 + at);
        list[1 + at] = target;
    }

    /// It keeps the order of the others.
    pub fn remove(&mut self, node: u32, level: u8, target: u32) {
        let Some(at) = self.of(node, level).iter().position(|it| *it == target) else { return };
        let list = self.list_mut(node, level);
        let count = list[0] as usize;
        list.copy_within(2 + at..=count, 1 + at);
        list[0] -= 1;
        if level == 0 {
            self.inbound[target] -= 1;
        }
    }

    pub fn set(&mut self, node: u32, level: u8, targets: &[u32]) {
        if let (0, [count, old @ ..]) = (level, self.lowest.row(node)) {
            for &target in &old[..*count as usize] {
                self.inbound[target] -= 1;
            }
        }
        self.set_uncounted(node, level, &[]);
        for &target in targets {
            self.push(node, level, target);
        }
    }

    /// For links that were loaded, whose targets may not exist. They must be taken away in the same way.
    pub fn set_uncounted(&mut self, node: u32, level: u8, targets: &[u32]) {
        let list = self.list_mut(node, level);
        list[0] = targets.len() as u32;
        list[1..=targets.len()].copy_from_slice(targets);
    }

    /// The nodes from `end` on must have no links, and be on level 0 only.
    pub fn shrink(&mut self, end: u32) {
        self.lowest.shrink(end);
        self.upper.shrink(end);
        self.inbound.shrink(end);
    }

    pub fn unshare(&mut self) {
        self.lowest.unshare();
        self.upper.unshare();
        self.inbound.unshare();
    }

    /// Adds the nodes below `end` whose lists may differ from those of a clone.
    pub fn find_changes(&self, clone: &Self, end: u32, out: &mut Vec<u32>) {
        self.lowest.find_changes(&clone.lowest, end, &|a, b| a == b, out);
        self.upper.find_changes(&clone.upper, end, &|a, b| a == b, out);
    }

    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.lowest.into_pieces().chain(self.upper.into_pieces()).chain(self.inbound.into_pieces())
    }

    pub fn memory(&self) -> usize {
        self.lowest.memory() + self.upper.memory() + self.upper_len * size_of::<u32>() + self.inbound.memory()
    }
}
