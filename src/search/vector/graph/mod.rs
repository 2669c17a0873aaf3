//! A set of vectors, each a numbered *node*, and the HNSW graph that links them.
//!
//! Equal vectors share a node. A new node only waits, and `work` links it later; searches scan the waiting nodes
//! meanwhile. One `Task` at a time changes the links, in steps, and the graph can be searched between any two.

mod linking;
mod nodes;
mod saving;
mod search;
mod sweep;

use xxhash_rust::xxh3::xxh3_64;

use super::codes::{Codes, Probe};
use super::options::{Hnsw, Options, Tuning};
use crate::vector::choice::Choice;
use crate::vector::links::Links;
use linking::{Linker, Stage};
use nodes::{NodeSet, Nodes, State};
pub use search::{Filter, Goal};
use sweep::Pass;

/// One call of `work` goes through about this many blocks of codes, which takes some 0.1 ms.
const BLOCKS_PER_CALL: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
enum Task {
    None,
    /// The nodes below `end` came from pieces.
    Loading {
        end: u32,
        has_claims: bool,
    },
    Linking {
        node: u32,
        level: u8,
        stage: Stage,
    },
    Passing {
        pass: Pass,
        node: u32,
    },
}

pub struct Graph {
    options: Options,
    /// FLAT links nothing, and has no use for these.
    settings: Hnsw,
    pub codes: Codes,
    nodes: Nodes,
    links: Links,
    /// The nodes that are yet to be linked, or to be linked afresh.
    waiting: NodeSet,
    /// The nodes whose vectors have no code, and so are never linked.
    strays: NodeSet,
    /// Whether links may lead to loaded nodes that were never claimed, or to none at all.
    lacks_codes: bool,
    task: Task,
    /// While this is open, the task waits for it.
    choice: Choice<Probe>,
    linker: Linker,
    random: fastrand::Rng,
}

impl Graph {
    pub fn new(options: &Options) -> Self {
        let settings = options.hnsw.unwrap_or(Hnsw { m: 2, ef_construction: 1, tuning: Tuning::default() });
        Self {
            options: options.clone(),
            settings,
            codes: Codes::new(options.element, options.dimensions, options.metric),
            nodes: Nodes::default(),
            links: Links::new(settings.m),
            waiting: NodeSet::default(),
            strays: NodeSet::default(),
            lacks_codes: false,
            task: Task::None,
            choice: Choice::default(),
            linker: Linker::default(),
            random: fastrand::Rng::with_seed(1),
        }
    }

    /// The number of nodes that are held.
    pub fn len(&self) -> usize {
        self.nodes.count(State::Held)
    }

    /// Every node is below this.
    pub fn end(&self) -> u32 {
        self.nodes.end()
    }

    #[inline]
    pub fn is_held(&self, node: u32) -> bool {
        self.nodes[node].state == State::Held
    }

    /// The nodes that a walk may not find. Some of them may not be held.
    pub fn unreached(&self) -> [&[u32]; 2] {
        [self.waiting.members(), self.strays.members()]
    }

    pub fn backlog(&self) -> usize {
        self.waiting.members().len()
    }

    /// About how many nodes are held and have good links.
    fn linked_count(&self) -> usize {
        self.len().saturating_sub(self.waiting.members().len() + self.strays.members().len())
    }

    /// Returns the vector's node, which is held from now on.
    pub fn claim(&mut self, vector: &[u8]) -> u32 {
        if let Task::Loading { has_claims, .. } = &mut self.task {
            *has_claims = true;
        }
        let has_code = self.codes.stage(vector);
        let hash = xxh3_64(vector);
        if let Some(node) = self.nodes.find(hash) {
            let is_loaded = self.nodes[node].state == State::Loaded;
            // Collisions of this hash can be made on purpose, so the codes have to agree too.
            let is_same = if is_loaded { has_code } else { self.codes.matches(node) };
            if is_same {
                if is_loaded {
                    self.codes.store(node);
                }
                self.nodes.set_state(node, State::Held);
                return node;
            }
        }
        let node = self.nodes.add(hash);
        self.codes.store(node);
        if !has_code {
            self.strays.insert(node);
        } else if !self.options.is_flat() {
            self.waiting.insert(node);
        }
        node
    }

    /// Ends the hold on a node, however often it was claimed.
    pub fn release(&mut self, node: u32) {
        if self.nodes[node].in_graph {
            return self.nodes.set_state(node, State::Released);
        }
        self.free(node);
        self.reset_if_empty();
    }

    fn free(&mut self, node: u32) {
        self.waiting.remove(node);
        self.strays.remove(node);
        self.codes.forget(node);
        self.nodes.vacate(node);
    }

    /// Gives the memory back, and lets the next vectors choose their own centre.
    fn reset_if_empty(&mut self) {
        if self.nodes.is_empty() && self.task == Task::None {
            *self = Self::new(&self.options);
        }
    }

    /// Returns whether more is left.
    pub fn work(&mut self) -> bool {
        let mut spent = 0;
        while spent * self.codes.cost() < BLOCKS_PER_CALL {
            spent += match self.task {
                _ if self.choice.is_open() => self.choice.step(&self.codes, &mut self.links),
                Task::Linking { node, level, stage } => self.link(node, level, stage),
                Task::Passing { pass, node } => self.visit(pass, node),
                Task::None if self.needs_sweep() => {
                    self.start_sweep();
                    1
                }
                Task::None if self.backlog() > 0 => {
                    self.start_linking();
                    4
                }
                Task::None | Task::Loading { .. } => return false,
            };
        }
        true
    }

    pub fn memory(&self) -> usize {
        let sets = self.waiting.memory() + self.strays.memory();
        self.codes.memory() + self.nodes.memory() + self.links.memory() + sets + self.linker.walk.memory()
    }
}
