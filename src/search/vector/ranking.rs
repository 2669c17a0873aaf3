//! Turning nodes and their estimates into documents and their exact distances.
//!
//! Nodes are taken in order of the least that their distance can be, and their documents' vectors are read from the
//! keys. That ends at the first node that cannot beat the k-th result, so it reads hardly more than k.

use std::collections::{BTreeMap, BinaryHeap};

use super::codes::{Codes, Confidence, Probe};
use super::exact::Numbers;
use super::options::{Options, Stored};
use super::owners::Owners;
use crate::vector::Space;
use crate::vector::scored::{Scored, from_ordered_bits, ordered_bits};

/// A scan ranks what it has after this many nodes, and again whenever it has seen `BATCH_GROWTH` times as many.
/// That gives it a cutoff early, and so it need not keep a bound for every node.
const FIRST_BATCH: usize = 1024;
const BATCH_GROWTH: usize = 16;
/// More documents than these would push each other out of the processor's cache.
const MAX_WARMED: usize = 32;

/// What a search asks for.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub query: &'a Numbers,
    pub k: usize,
    pub radius: Option<f64>,
    pub among: Option<&'a [u32]>,
}

impl Question<'_> {
    #[inline]
    pub fn admits(&self, doc: u32) -> bool {
        self.among.is_none_or(|among| among.binary_search(&doc).is_ok())
    }
}

/// What ranking needs of an index.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub options: &'a Options,
    pub codes: &'a Codes,
    pub owners: &'a Owners,
}

pub struct Ranking<'a, 's> {
    sources: Sources<'a>,
    question: Question<'a>,
    probe: &'a Probe,
    /// The squared length of the query.
    square: f64,
    stored: &'a mut Stored<'s>,
    /// The ordered bits of each result's distance, and its document.
    best: BinaryHeap<(u64, u32)>,
    /// A node whose bound is beyond this cannot be a result.
    cutoff: Scored,
    /// Lower bounds.
    pending: Vec<Scored>,
    offered: usize,
    next_batch: usize,
    /// The documents with several vectors that have been read. It is the map that the graph has too, to save code.
    seen: BTreeMap<u64, u32>,
    estimates: Vec<Scored>,
    bytes: Vec<u8>,
    vector: Numbers,
}

impl<'a, 's> Ranking<'a, 's> {
    pub fn new(
        sources: Sources<'a>,
        question: Question<'a>,
        probe: &'a Probe,
        stored: &'a mut Stored<'s>,
    ) -> Self {
        Self {
            sources,
            question,
            probe,
            square: question.query.dot(question.query),
            stored,
            best: BinaryHeap::new(),
            cutoff: question.radius.map_or(Scored::FARTHEST, |it| Scored::limit(probe.as_estimate(it))),
            pending: Vec::new(),
            offered: 0,
            next_batch: FIRST_BATCH,
            seen: BTreeMap::new(),
            estimates: Vec::new(),
            bytes: Vec::new(),
            vector: Numbers::zeros(sources.options.dimensions),
        }
    }

    /// Misses none of these nodes that belongs in the result. No node may be given twice.
    pub fn scan(&mut self, nodes: &[u32]) {
        let mut estimates = std::mem::take(&mut self.estimates);
        crate::work::count(nodes.len() * self.sources.codes.cost() / 8);
        for nodes in nodes.chunks(64) {
            estimates.clear();
            self.sources.codes.estimate(self.probe, nodes, &mut estimates);
            self.offer(&estimates, Confidence::Certain);
        }
        self.estimates = estimates;
    }

    pub fn offer(&mut self, estimates: &[Scored], confidence: Confidence) {
        for &estimate in estimates {
            let bound = self.sources.codes.lower_bound(self.probe, estimate, confidence);
            if bound <= self.cutoff {
                self.pending.push(bound);
            }
        }
        self.offered += estimates.len();
        if self.offered >= self.next_batch {
            self.next_batch = self.offered.saturating_mul(BATCH_GROWTH);
            self.rank_pending();
        }
    }

    fn rank_pending(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.sort_unstable();
        let sure = pending.iter().take((self.question.k - self.best.len()).min(MAX_WARMED));
        let docs: Vec<u32> = sure.filter_map(|bound| self.sources.owners.docs(bound.node()).next()).collect();
        self.stored.warm(&docs);
        for bound in pending {
            if bound > self.cutoff {
                break;
            }
            // A node's documents tie, so after one that is no result, the rest are none either.
            for doc in self.sources.owners.docs(bound.node()) {
                if self.question.admits(doc) && !self.rank(doc) {
                    break;
                }
            }
        }
    }

    /// Returns false if the document was read, and is too far.
    pub fn rank(&mut self, doc: u32) -> bool {
        if self.sources.owners.has_several(doc) && self.seen.insert(doc.into(), 0).is_some() {
            return true;
        }
        let Some(bits) = self.read_distance(doc) else { return true };
        if self.question.radius.is_some_and(|radius| bits > ordered_bits(radius)) {
            return false;
        }
        if self.is_full() {
            if self.best.peek().is_some_and(|worst| *worst < (bits, doc)) {
                return false;
            }
            self.best.pop();
        }
        self.best.push((bits, doc));
        if let Some((worst, _)) = self.best.peek().filter(|_| self.is_full()) {
            self.cutoff = Scored::limit(self.probe.as_estimate(from_ordered_bits(*worst)));
        }
        true
    }

    /// As ordered bits.
    fn read_distance(&mut self, doc: u32) -> Option<u64> {
        let options = self.sources.options;
        self.bytes.clear();
        self.stored.read(doc, &mut self.bytes);
        crate::work::count(self.bytes.len() / 8);
        let distances = self.bytes.chunks_exact(options.byte_len()).map(|bytes| {
            self.vector.read(options.element, bytes);
            ordered_bits(self.question.query.distance(self.square, &self.vector, options.metric))
        });
        distances.min()
    }

    pub fn is_full(&self) -> bool {
        self.best.len() == self.question.k
    }

    pub fn finish(mut self) -> Vec<(u32, f64)> {
        self.rank_pending();
        self.best.into_sorted_vec().into_iter().map(|(bits, doc)| (doc, from_ordered_bits(bits))).collect()
    }
}
