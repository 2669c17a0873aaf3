//! Linking a node into the graph, in steps that are short whatever the settings are.
//!
//! A walk descends to the node's level with a beam of one. On that level and each below it, a walk with a beam of
//! EF_CONSTRUCTION finds the candidates, the node chooses up to M of them, and each of those links back. One whose
//! list is full chooses again among all its links. A node that has links already keeps those as candidates.

use super::{Graph, Task};
use crate::search::vector::codes::Probe;
use crate::vector::Space;
use crate::vector::links::MAX_LEVEL;
use crate::vector::scored::Scored;
use crate::vector::walk::{Verdict, Walk};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Walking,
    Choosing,
    LinkingBack,
}

#[derive(Default)]
pub struct Linker {
    pub walk: Walk,
    probe: Probe,
    /// The chosen nodes that have yet to link back.
    owed: Vec<u32>,
}

impl Graph {
    /// Takes a waiting node at random. In the order of insertion, sorted data would make a graph whose early
    /// clusters have no links to the late ones.
    pub(super) fn start_linking(&mut self) {
        let waiting = self.waiting.members();
        let node = waiting[self.random.u32(..waiting.len() as u32) as usize];
        if !self.nodes[node].in_graph {
            let level = (0..MAX_LEVEL).take_while(|_| self.random.u32(..self.settings.m as u32) == 0).count();
            self.links.set_level(node, level as u8);
            self.nodes.set_in_graph(node, true);
        }
        let Some(entry) = self.links.entry else { return self.finish_linking(node) };
        self.codes.aim(&mut self.linker.probe, node);
        self.linker.walk.start(&self.codes, &self.linker.probe, entry, self.nodes.end());
        self.enter_level(node, self.links.level(entry));
    }

    fn enter_level(&mut self, node: u32, level: u8) {
        let is_above = level > self.links.level(node);
        let width = if is_above { 1 } else { self.settings.ef_construction.max(self.settings.m) };
        self.linker.walk.enter(level, width);
        self.task = Task::Linking { node, level, stage: Stage::Walking };
    }

    fn finish_linking(&mut self, node: u32) {
        self.links.offer_entry(node);
        self.waiting.remove(node);
        self.task = Task::None;
    }

    /// Returns the number of estimates that it made.
    pub(super) fn link(&mut self, node: u32, level: u8, stage: Stage) -> usize {
        let Linker { walk, probe, owed } = &mut self.linker;
        match stage {
            Stage::Walking => {
                let before = walk.estimated().len();
                let judge = &mut |it: Scored| if it.node() == node { Verdict::Skip } else { Verdict::Take };
                if walk.step(&self.codes, &self.links, probe, judge) {
                    return walk.estimated().len() - before + 2;
                }
                if level > self.links.level(node) {
                    self.enter_level(node, level - 1);
                    return 1;
                }
                self.task = Task::Linking { node, level, stage: Stage::Choosing };
                let old = self.links.of(node, level);
                self.choice.chosen.clear();
                self.choice.open(&self.codes, (node, level), self.settings.m, walk.beam.nodes(), old)
            }
            Stage::Choosing => {
                owed.clone_from(&self.choice.chosen);
                self.task = Task::Linking { node, level, stage: Stage::LinkingBack };
                1
            }
            Stage::LinkingBack => {
                match owed.pop() {
                    Some(neighbour) => return self.link_back(neighbour, level, node),
                    None if level > 0 => self.enter_level(node, level - 1),
                    None => self.finish_linking(node),
                }
                1
            }
        }
    }

    fn link_back(&mut self, neighbour: u32, level: u8, node: u32) -> usize {
        let (old, capacity) = (self.links.of(neighbour, level), self.links.capacity(level));
        if old.contains(&node) {
            return 1;
        }
        if old.len() < capacity {
            self.links.push(neighbour, level, node);
            return 2;
        }
        self.choice.chosen.clear();
        self.choice.open(&self.codes, (neighbour, level), capacity, &[], &[old, &[node]].concat())
    }
}
