//! Finding the candidates for a query by a walk.
//!
//! A fixed beam suits some data and not other. So a search that is given no EF also follows every node within a
//! margin of its k-th best. Where few are that near it ends soon. Where distances hardly differ it would meet most
//! of the graph, and then it gives up, since a scan is faster. Any search also reaches as far as the codes' errors do.

use super::nodes::State;
use super::{Graph, Task};
use crate::search::vector::codes::Probe;
use crate::search::vector::options::Tuning;
use crate::vector::scored::Scored;
use crate::vector::walk::{Beam, Verdict, Walk};

/// Without an EF: the width of the beam, and the margin as a share of the k-th distance.
const DEFAULT_WIDTH: usize = 24;
const DEFAULT_MARGIN: f64 = 0.2;
/// The beam on the upper levels is this many times narrower.
const UPPER_SHARE: usize = 6;
const DEFAULT_EPSILON: f64 = 0.01;
/// Up to this many vectors are always scanned, which is exact and hardly slower.
const ALWAYS_SCANNED: usize = 1024;
/// An estimate in a walk costs as much as this many in a scan, which reads memory in order.
const WALK_COST: usize = 3;
/// The same, once the codes are larger than `CACHE_BYTES`.
const UNCACHED_WALK_COST: usize = 8;
const CACHE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Goal {
    /// This many nodes.
    Nearest(usize),
    /// A radius, in the units of an estimate.
    Within(f64),
}

/// The nodes that may be results.
pub struct Filter<'a> {
    /// About how many they are.
    pub len: usize,
    /// It is asked only of nodes that are held.
    pub accepts: &'a dyn Fn(u32) -> bool,
}

impl Graph {
    fn can_walk(&self) -> bool {
        !self.lacks_codes && !matches!(self.task, Task::Loading { .. })
    }

    /// The estimates of the best candidates, apart from those that `unreached` gives. Returns `None` if it is
    /// better to scan all that the filter accepts.
    pub fn search(
        &self,
        walk: &mut Walk,
        probe: &Probe,
        goal: Goal,
        filter: &Filter,
        tuning: &Tuning,
    ) -> Option<Vec<Scored>> {
        let entry = self.links.entry.filter(|_| self.can_walk() && probe.is_usable())?;
        let ef = tuning.ef.or(self.settings.tuning.ef);
        let least_margin = if ef.is_some() { 0.0 } else { DEFAULT_MARGIN };
        let (k, margin) = match goal {
            Goal::Nearest(k) => (k, least_margin),
            Goal::Within(_) => {
                let epsilon = tuning.epsilon.or(self.settings.tuning.epsilon);
                (1, epsilon.unwrap_or(least_margin.max(DEFAULT_EPSILON)))
            }
        };
        let width = ef.unwrap_or(DEFAULT_WIDTH).max(k);

        let unreached = self.waiting.members().len() + self.strays.members().len();
        let cost = if self.codes.memory() > CACHE_BYTES { UNCACHED_WALK_COST } else { WALK_COST };
        let budget = filter.len.saturating_sub(unreached) / cost;
        // A node's neighbours cost about M estimates, and the filter leaves only its share of them.
        let expected = width as f64 * self.settings.m as f64 * self.len() as f64 / filter.len as f64;
        if filter.len <= ALWAYS_SCANNED || expected > budget as f64 {
            return None;
        }

        walk.start(&self.codes, probe, entry, self.nodes.end());
        for level in (1..=self.links.level(entry)).rev() {
            // With a beam of one, it would often come down in the wrong cluster.
            walk.enter(level, width.div_ceil(UPPER_SHARE));
            while walk.step(&self.codes, &self.links, probe, &mut |_| Verdict::Take) {}
        }

        // This saves looking each node up, which mostly waits for memory.
        let is_all_settled =
            self.backlog() + self.nodes.count(State::Released) + self.nodes.count(State::Doomed) == 0;
        let (mut found, mut best) = (Vec::with_capacity(8 * width), Beam::default());
        best.reset(k);
        let mut judge = |scored: Scored| {
            let node = scored.node();
            let is_settled = is_all_settled || self.is_held(node) && !self.waiting.contains(node);
            if !is_settled || !(filter.accepts)(node) {
                return Verdict::Skip;
            }
            found.push(scored);
            let is_among_best = best.offer(scored);
            let Some(kth) = best.edge().filter(|_| is_among_best) else { return Verdict::Take };
            let distance = if let Goal::Within(radius) = goal { radius } else { kth.distance() };
            Verdict::Reach(self.codes.reach(probe, distance, margin, kth.node()))
        };
        walk.enter(0, width);
        while walk.step(&self.codes, &self.links, probe, &mut judge) {
            if walk.estimated().len() > budget {
                return None;
            }
        }
        crate::work::count(walk.estimated().len() * self.codes.cost() / 8);
        // A walk that ran out of nodes before it filled its beam was shut in, or filtered out.
        walk.beam.edge()?;
        let limit = walk.limit();
        found.retain(|it| *it <= limit);
        Some(found)
    }
}
