//! Choosing one node's links on one level, a candidate at a time.
//!
//! Candidates are taken nearest first. One is passed over if it is nearer to a node already chosen than to the
//! owner, since a walk gets to it through that node. So the links point in different directions, and a few long
//! ones survive between clusters.

use super::Space;
use super::links::Links;
use super::scored::Scored;

#[derive(Default)]
pub struct Choice<Probe> {
    /// While a choice is open.
    owner: Option<u32>,
    level: u8,
    most: usize,
    /// Sorted.
    candidates: Vec<Scored>,
    next: usize,
    pub chosen: Vec<u32>,
    probe: Probe,
    estimates: Vec<Scored>,
}

impl<Probe> Choice<Probe> {
    pub fn is_open(&self) -> bool {
        self.owner.is_some()
    }

    /// It adds to `chosen`, until there are `most`. Of the candidates, `known` come with their estimates.
    /// Returns the number of estimates that it made.
    pub fn open(
        &mut self,
        codes: &impl Space<Probe = Probe>,
        (owner, level): (u32, u8),
        most: usize,
        known: &[Scored],
        unknown: &[u32],
    ) -> usize {
        self.owner = Some(owner);
        self.level = level;
        self.most = most;
        self.next = 0;
        self.candidates.clear();
        self.candidates.extend_from_slice(known);
        codes.aim(&mut self.probe, owner);
        codes.estimate(&self.probe, unknown, &mut self.candidates);
        self.candidates.sort_unstable();
        self.candidates.dedup_by_key(|it| it.node());
        self.candidates.len()
    }

    /// Decides on one candidate, or sets the links and closes. Returns the number of estimates that it made.
    pub fn step(&mut self, codes: &impl Space<Probe = Probe>, links: &mut Links) -> usize {
        let Some(&candidate) = self.candidates.get(self.next).filter(|_| self.chosen.len() < self.most)
        else {
            self.close(links);
            return self.chosen.len();
        };
        self.next += 1;
        codes.aim(&mut self.probe, candidate.node());
        let mut spent = 1;
        for chosen in self.chosen.chunks(4) {
            self.estimates.clear();
            codes.estimate(&self.probe, chosen, &mut self.estimates);
            spent += chosen.len();
            if self.estimates.iter().any(|it| it.is_nearer_than(candidate)) {
                return spent;
            }
        }
        self.chosen.push(candidate.node());
        spent
    }

    fn close(&mut self, links: &mut Links) {
        let Some(owner) = self.owner.take() else { return };
        links.set(owner, self.level, &self.chosen);
        if self.level > 0 {
            return;
        }
        // Some redundant links are kept all the same: to a candidate that nothing else leads to, and enough that
        // the owner does not hang on one hub, which is nearer to everything than anything else is.
        let capacity = links.capacity(0);
        for candidate in self.candidates.iter().map(|it| it.node()) {
            let own = links.of(owner, 0);
            let is_needed = own.len() < capacity / 4 || links.inbound(candidate) == 0;
            if is_needed && own.len() < capacity && !own.contains(&candidate) {
                links.push(owner, 0, candidate);
                self.chosen.push(candidate);
            }
        }
    }
}
