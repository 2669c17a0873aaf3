//! Taking released nodes out of the graph.
//!
//! Nothing records which nodes link to a node, so released ones are left as waypoints until there are enough to
//! pay for a sweep over all. Its first pass dooms them. The second replaces each link to a doomed node with the best
//! of that node's own links. The third frees them. A node that lost most of its links, or all that led to it, is
//! linked afresh. If most of the graph has gone, it is cheaper to drop it and link what is left.

use super::nodes::State;
use super::{Graph, Task};
use crate::vector::links::Links;

/// A sweep starts when one node in this many is released.
const RELEASED_SHARE: usize = 10;
/// A repair looks at no more than this many times a full list.
const MAX_CANDIDATE_LISTS: usize = 4;

/// A visit to every node, in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Of loaded links, for the nodes below `end`.
    Check {
        end: u32,
    },
    Doom,
    /// `entry` is the highest node so far that stays.
    Repair {
        entry: Option<u32>,
        level: u8,
    },
    Free,
    /// After the links have been dropped.
    Requeue,
}

impl Graph {
    fn dead_count(&self) -> usize {
        self.nodes.count(State::Released) + self.nodes.count(State::Loaded)
    }

    pub(super) fn needs_sweep(&self) -> bool {
        let dead = self.dead_count();
        self.nodes.count(State::Loaded) > 0 || dead > 0 && dead * RELEASED_SHARE >= dead + self.linked_count()
    }

    pub(super) fn start_sweep(&mut self) {
        if self.dead_count() > self.linked_count() {
            return self.drop_links();
        }
        self.task = Task::Passing { pass: Pass::Doom, node: 0 };
    }

    pub(super) fn drop_links(&mut self) {
        self.links = Links::new(self.settings.m);
        self.task = Task::Passing { pass: Pass::Requeue, node: 0 };
    }

    /// Returns what it cost, in estimates.
    pub(super) fn visit(&mut self, pass: Pass, node: u32) -> usize {
        let end = if let Pass::Check { end } = pass { end } else { self.nodes.end() };
        if node >= end {
            self.finish_pass(pass);
            return 1;
        }
        self.task = Task::Passing { pass, node: node + 1 };
        let state = self.nodes[node].state;
        match (pass, state) {
            (Pass::Check { .. }, _) => return self.check(node),
            (Pass::Doom, State::Released | State::Loaded) => {
                self.nodes.unlist(node);
                self.nodes.set_state(node, State::Doomed);
                self.waiting.remove(node);
            }
            (Pass::Repair { entry, level }, State::Held | State::Released) if self.nodes[node].in_graph => {
                let entry = self.links.higher(entry, node);
                self.task = match level < self.links.level(node) {
                    true => Task::Passing { pass: Pass::Repair { entry, level: level + 1 }, node },
                    false => Task::Passing { pass: Pass::Repair { entry, level: 0 }, node: node + 1 },
                };
                return self.repair(node, level);
            }
            (Pass::Free, State::Doomed) => self.unlink(node),
            (Pass::Requeue, State::Held) if self.nodes[node].in_graph => {
                self.nodes.set_in_graph(node, false);
                self.waiting.insert(node);
            }
            (Pass::Requeue, State::Released | State::Loaded) => self.free(node),
            _ => return 1,
        }
        16
    }

    fn finish_pass(&mut self, pass: Pass) {
        self.task = Task::None;
        match pass {
            Pass::Check { .. } => self.finish_checking(),
            Pass::Doom => self.task = Task::Passing { pass: Pass::Repair { entry: None, level: 0 }, node: 0 },
            Pass::Repair { entry, .. } => {
                self.links.entry = entry;
                self.lacks_codes = false;
                self.task = Task::Passing { pass: Pass::Free, node: 0 };
            }
            Pass::Free | Pass::Requeue => {
                self.lacks_codes = false;
                self.reset_if_empty();
            }
        }
    }

    fn repair(&mut self, node: u32, level: u8) -> usize {
        let stays = |node: &u32| self.nodes[*node].state != State::Doomed;
        let old = self.links.of(node, level);
        if old.iter().all(stays) {
            return 1 + old.len() / 4;
        }
        let kept = &mut self.choice.chosen;
        kept.clear();
        kept.extend(old.iter().copied().filter(stays));
        if level == 0 && 2 * kept.len() < old.len() {
            self.waiting.insert(node);
        }
        let second_hand = old.iter().filter(|it| !stays(it)).flat_map(|lost| self.links.of(*lost, level));
        let candidates: Vec<u32> = second_hand
            .copied()
            .filter(|it| *it != node && stays(it) && !kept.contains(it))
            .take(MAX_CANDIDATE_LISTS * self.links.capacity(level))
            .collect();
        old.len() + 2 * self.choice.open(&self.codes, (node, level), old.len(), &[], &candidates)
    }

    fn unlink(&mut self, node: u32) {
        let targets = self.links.of(node, 0).to_vec();
        self.links.set(node, 0, &[]);
        self.links.set_level(node, 0);
        self.free(node);
        for target in targets {
            let stays = matches!(self.nodes[target].state, State::Held | State::Released);
            if stays && self.nodes[target].in_graph && self.links.inbound(target) == 0 {
                self.waiting.insert(target);
            }
        }
    }
}
