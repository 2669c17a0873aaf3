//! The index of a field: a graph, the documents of its nodes, and the choice between a walk and a scan.

use std::cell::RefCell;

use super::codes::{Confidence, Probe};
use super::exact::Numbers;
use super::graph::{Filter, Goal, Graph};
use super::options::{Metric, Options, Stored, Tuning, Vectors};
use super::owners::Owners;
use super::ranking::{Question, Ranking, Sources};
use crate::vector::scored::Scored;
use crate::vector::walk::Walk;

/// A scan gathers this many nodes at a time.
const SCAN_BATCH: usize = 256;

pub struct Index {
    options: Options,
    graph: Graph,
    owners: Owners,
    /// It is kept between searches, as its marks are as long as the graph.
    walk: RefCell<Walk>,
}

impl Index {
    pub fn new(options: &Options) -> Self {
        let graph = Graph::new(options);
        Self { options: options.clone(), graph, owners: Owners::default(), walk: RefCell::default() }
    }

    fn numbers_of(&self, query: &[u8]) -> Option<Numbers> {
        let mut numbers = self.options.accepts(query).then(|| Numbers::zeros(self.options.dimensions))?;
        numbers.read(self.options.element, query);
        Some(numbers)
    }

    fn answer(&self, question: Question, tuning: &Tuning, stored: &mut Stored) -> Vec<(u32, f64)> {
        let probe = self.graph.codes.probe_of_query(question.query);
        if self.ties_with_all(question.query) {
            return self.take_first(question, &probe, stored);
        }
        let mut walk = self.walk.take();
        let results = self
            .walk_graph(&mut walk, question, &probe, tuning, stored)
            .unwrap_or_else(|| self.scan(&mut walk, question, &probe, stored));
        self.walk.replace(walk);
        results
    }

    fn sources(&self) -> Sources<'_> {
        Sources { options: &self.options, codes: &self.graph.codes, owners: &self.owners }
    }

    /// Whether the query tells no vectors apart, so that a search would have to read every one.
    fn ties_with_all(&self, query: &Numbers) -> bool {
        let is_zero = || query.0.iter().all(|it| *it == 0.0);
        query.0.iter().any(|it| !it.is_finite()) || self.options.metric != Metric::L2 && is_zero()
    }

    fn take_first(&self, question: Question, probe: &Probe, stored: &mut Stored) -> Vec<(u32, f64)> {
        let mut ranking = Ranking::new(self.sources(), question, probe, stored);
        for doc in
            (0..self.owners.doc_end()).filter(|doc| self.owners.contains(*doc) && question.admits(*doc))
        {
            if ranking.is_full() || !ranking.rank(doc) {
                break;
            }
        }
        ranking.finish()
    }

    /// Returns `None` if a scan is better.
    fn walk_graph(
        &self,
        walk: &mut Walk,
        question: Question,
        probe: &Probe,
        tuning: &Tuning,
        stored: &mut Stored,
    ) -> Option<Vec<(u32, f64)>> {
        let per_doc = self.owners.vectors_per_doc();
        let len = question.among.map_or(usize::MAX, |among| among.len().saturating_mul(per_doc));
        let accepts =
            |node| question.among.is_none() || self.owners.docs(node).any(|doc| question.admits(doc));
        let filter = Filter { len: len.min(self.graph.len()), accepts: &accepts };
        let mut node_count = question.k.saturating_mul(per_doc);
        loop {
            let goal =
                question.radius.map_or(Goal::Nearest(node_count), |it| Goal::Within(probe.as_estimate(it)));
            let found = self.graph.search(walk, probe, goal, &filter, tuning)?;
            if question.radius.is_none() && !self.covers(&found, question) {
                node_count = node_count.saturating_mul(4);
                continue;
            }
            let mut ranking = Ranking::new(self.sources(), question, probe, stored);
            ranking.offer(&found, Confidence::Likely);
            for nodes in self.graph.unreached() {
                ranking.scan(nodes);
            }
            return Some(ranking.finish());
        }
    }

    /// Whether the nodes are those of k documents. They may be fewer if one document has many like vectors.
    fn covers(&self, found: &[Scored], question: Question) -> bool {
        let docs =
            found.iter().flat_map(|it| self.owners.docs(it.node())).filter(|doc| question.admits(*doc));
        let mut distinct = std::collections::BTreeMap::<u64, u32>::new();
        let is_new =
            |doc: &u32| !self.owners.has_several(*doc) || distinct.insert((*doc).into(), 0).is_none();
        docs.filter(is_new).nth(question.k - 1).is_some()
    }

    fn scan(
        &self,
        walk: &mut Walk,
        question: Question,
        probe: &Probe,
        stored: &mut Stored,
    ) -> Vec<(u32, f64)> {
        let mut ranking = Ranking::new(self.sources(), question, probe, stored);
        let mut batch = Vec::with_capacity(SCAN_BATCH);
        let mut add = |node| {
            batch.push(node);
            if batch.len() == SCAN_BATCH {
                ranking.scan(&batch);
                batch.clear();
            }
        };
        if let Some(among) = question.among {
            walk.marks.reset(self.graph.end());
            for node in among.iter().flat_map(|doc| self.owners.nodes(*doc)) {
                if walk.marks.insert(node) {
                    add(node);
                }
            }
        } else {
            for node in (0..self.graph.end()).filter(|node| self.graph.is_held(*node)) {
                add(node);
            }
        }
        ranking.scan(&batch);
        ranking.finish()
    }
}

impl Vectors for Index {
    fn insert(&mut self, doc: u32, bytes: &[u8]) {
        self.remove(doc);
        for vector in bytes.chunks_exact(self.options.byte_len()) {
            self.owners.add(doc, self.graph.claim(vector));
        }
    }

    fn remove(&mut self, doc: u32) {
        self.owners.remove(doc, |node| self.graph.release(node));
    }

    fn renumber(&mut self, numbers: &[u32]) {
        for doc in 0..self.owners.doc_end() {
            if numbers.get(doc as usize).is_none_or(|number| *number == u32::MAX) {
                self.remove(doc);
            }
        }
        self.owners.renumber(numbers);
    }

    fn work(&mut self) -> bool {
        self.graph.work()
    }

    fn backlog(&self) -> usize {
        self.graph.backlog()
    }

    fn nearest(
        &self,
        query: &[u8],
        k: usize,
        among: Option<&[u32]>,
        tuning: &Tuning,
        stored: &mut Stored,
    ) -> Vec<(u32, f64)> {
        let Some(query) = self.numbers_of(query).filter(|_| k > 0) else { return Vec::new() };
        self.answer(Question { query: &query, k, radius: None, among }, tuning, stored)
    }

    fn within(
        &self,
        query: &[u8],
        radius: f64,
        among: Option<&[u32]>,
        tuning: &Tuning,
        stored: &mut Stored,
    ) -> Vec<(u32, f64)> {
        let Some(query) = self.numbers_of(query).filter(|_| !radius.is_nan()) else { return Vec::new() };
        self.answer(Question { query: &query, k: usize::MAX, radius: Some(radius), among }, tuning, stored)
    }

    fn save(&self, cursor: usize, out: &mut Vec<u8>) -> Option<usize> {
        self.graph.save(cursor.try_into().ok()?, out).map(|next| next as usize)
    }

    fn load(&mut self, piece: &[u8]) {
        self.graph.load(piece);
    }

    fn finish_loading(&mut self) {
        self.graph.finish_loading();
    }

    fn memory(&self) -> usize {
        self.graph.memory() + self.owners.memory() + self.walk.try_borrow().map_or(0, |walk| walk.memory())
    }
}
