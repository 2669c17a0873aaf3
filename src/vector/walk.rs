//! A best-first walk towards a probe, which can stop after any step.
//!
//! Each step takes the nearest node of the *frontier* and estimates those of its neighbours that are new. The
//! *beam* is the `width` nearest nodes so far. A level is done when the nearest of the frontier is beyond both the
//! beam and the `reach`. The next level starts from every node that has been estimated, so none is estimated twice.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Space;
use super::links::Links;
use super::scored::Scored;

/// A set of nodes that is cheap to empty.
#[derive(Default)]
pub struct Marks {
    rounds: Vec<u8>,
    round: u8,
}

impl Marks {
    /// Empties it, and makes room for the nodes below `end`.
    pub fn reset(&mut self, end: u32) {
        if self.round == u8::MAX {
            self.rounds.fill(0);
            self.round = 0;
        }
        self.round += 1;
        self.rounds.resize(end as usize, 0);
    }

    /// Returns whether it was new.
    #[inline(always)]
    pub fn insert(&mut self, node: u32) -> bool {
        std::mem::replace(&mut self.rounds[node as usize], self.round) != self.round
    }
}

/// The nearest nodes of those that it was offered.
#[derive(Default)]
pub struct Beam {
    width: usize,
    nodes: BinaryHeap<Scored>,
}

impl Beam {
    pub fn reset(&mut self, width: usize) {
        self.width = width;
        self.nodes.clear();
    }

    /// The farthest, once it is full.
    #[inline]
    pub fn edge(&self) -> Option<Scored> {
        self.nodes.peek().copied().filter(|_| self.nodes.len() == self.width)
    }

    /// Returns whether it was taken.
    #[inline]
    pub fn offer(&mut self, scored: Scored) -> bool {
        if self.nodes.len() < self.width {
            self.nodes.push(scored);
            return true;
        }
        let Some(mut farthest) = self.nodes.peek_mut().filter(|farthest| scored < **farthest) else {
            return false;
        };
        *farthest = scored;
        true
    }

    pub fn nodes(&self) -> &[Scored] {
        self.nodes.as_slice()
    }
}

/// What a walk makes of a node that is within its limit.
pub enum Verdict {
    /// The walk only passes through it.
    Skip,
    Take,
    /// It is taken, and the walk now has this reach.
    Reach(Scored),
}

#[derive(Default)]
pub struct Walk {
    pub marks: Marks,
    pub beam: Beam,
    level: u8,
    reach: Option<Scored>,
    frontier: BinaryHeap<Reverse<Scored>>,
    estimated: Vec<Scored>,
    /// How many of those have been judged on this level.
    judged: usize,
    fresh: Vec<u32>,
}

impl Walk {
    /// `end` is above every node of the graph. `enter` must follow.
    pub fn start<S: Space>(&mut self, codes: &S, probe: &S::Probe, entry: u32, end: u32) {
        self.marks.reset(end);
        self.marks.insert(entry);
        self.estimated.clear();
        codes.estimate(probe, &[entry], &mut self.estimated);
    }

    pub fn enter(&mut self, level: u8, width: usize) {
        self.level = level;
        self.beam.reset(width);
        self.reach = None;
        self.frontier.clear();
        self.judged = 0;
    }

    pub fn estimated(&self) -> &[Scored] {
        &self.estimated
    }

    #[inline]
    pub fn limit(&self) -> Scored {
        self.beam.edge().map_or(Scored::FARTHEST, |edge| edge.max(self.reach.unwrap_or(edge)))
    }

    /// Returns false once the level is done.
    pub fn step<S: Space>(
        &mut self,
        codes: &S,
        links: &Links,
        probe: &S::Probe,
        judge: &mut dyn FnMut(Scored) -> Verdict,
    ) -> bool {
        let mut limit = self.limit();
        // The latest are the nearest, and so they make the limit tight soonest.
        for at in (self.judged..self.estimated.len()).rev() {
            let scored = self.estimated[at];
            if scored > limit {
                continue;
            }
            self.frontier.push(Reverse(scored));
            match judge(scored) {
                Verdict::Skip => continue,
                Verdict::Take => {}
                Verdict::Reach(reach) => self.reach = Some(reach),
            }
            self.beam.offer(scored);
            limit = self.limit();
        }
        self.judged = self.estimated.len();

        let Some(Reverse(nearest)) = self.frontier.pop().filter(|nearest| nearest.0 <= limit) else {
            return false;
        };
        let neighbours = links.of(nearest.node(), self.level);
        if self.fresh.len() < neighbours.len() {
            self.fresh.resize(neighbours.len(), 0);
        }
        // Whether a neighbour is new cannot be predicted, so this has no branch on it.
        let mut count = 0;
        for &neighbour in neighbours {
            self.fresh[count] = neighbour;
            count += usize::from(self.marks.insert(neighbour));
        }
        // The next step will probably want these links.
        if let Some(Reverse(next)) = self.frontier.peek() {
            std::hint::black_box(links.of(next.node(), self.level).last().copied());
        }
        codes.warm(&self.fresh[..count]);
        codes.estimate(probe, &self.fresh[..count], &mut self.estimated);
        true
    }

    pub fn memory(&self) -> usize {
        self.marks.rounds.capacity()
            + (self.estimated.capacity() + self.frontier.capacity()) * size_of::<Scored>()
    }
}
