//! The index against a plain scan.

use std::collections::BTreeMap;

use fastrand::Rng;
use half::{bf16, f16};
use xxhash_rust::xxh3::xxh3_64;

use super::{Detail, Element, Metric, Options, Tuning, Vectors};
use crate::vector::simd::{BLOCK_LEN, Factor, pack};

/// Enough vectors that searches walk the graph, if their beam is narrow.
const WALKED: usize = 1800;
const SMALL_GRAPH: &str = "M 8 EF_CONSTRUCTION 32";

fn parse(text: &str) -> Result<(Options, usize), String> {
    let words: Vec<_> = text.split_whitespace().map(str::as_bytes).collect();
    Options::parse(&words).map_err(|error| error.cause())
}

fn options(algorithm: &str, element: Element, dimensions: usize, metric: Metric, more: &str) -> Options {
    let attributes =
        format!("TYPE {} DIM {dimensions} DISTANCE_METRIC {} {more}", element.name(), metric.name());
    parse(&format!("{algorithm} {} {attributes}", attributes.split_whitespace().count())).unwrap().0
}

fn numbers(element: Element, bytes: &[u8]) -> Vec<f64> {
    let read = |it: &[u8]| match element {
        Element::Float32 => f32::from_le_bytes(it.try_into().unwrap()).into(),
        Element::Float64 => f64::from_le_bytes(it.try_into().unwrap()),
        Element::Float16 => f16::from_le_bytes([it[0], it[1]]).to_f64(),
        Element::BFloat16 => bf16::from_le_bytes([it[0], it[1]]).to_f64(),
        Element::Int8 => (it[0] as i8).into(),
        Element::Uint8 => it[0].into(),
    };
    bytes.chunks(element.width()).map(read).collect()
}

fn plain_distance(metric: Metric, left: &[f64], right: &[f64]) -> f64 {
    let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(a, b)| a * b).sum::<f64>();
    match metric {
        Metric::L2 => left.iter().zip(right).map(|(a, b)| (a - b) * (a - b)).sum(),
        Metric::InnerProduct => 1.0 - dot(left, right),
        Metric::Cosine if dot(left, left) == 0.0 || dot(right, right) == 0.0 => 1.0,
        Metric::Cosine => 1.0 - dot(left, right) / (dot(left, left) * dot(right, right)).sqrt(),
    }
}

fn is_close(left: f64, right: f64) -> bool {
    left == right || (left - right).abs() <= 1e-12 * (1.0 + left.abs()) || left.is_nan() && right.is_nan()
}

/// An index, and the documents that it stands for.
struct Model {
    options: Options,
    index: Box<dyn Vectors>,
    docs: BTreeMap<u32, Vec<u8>>,
    next_doc: u32,
    random: Rng,
    /// How often the index has read a document.
    reads: usize,
}

impl Model {
    fn new(options: Options, seed: u64) -> Self {
        let index = super::new(&options);
        Self { options, index, docs: BTreeMap::new(), next_doc: 0, random: Rng::with_seed(seed), reads: 0 }
    }

    fn graph(dimensions: usize, metric: Metric) -> Self {
        Self::new(options("HNSW", Element::Float32, dimensions, metric, SMALL_GRAPH), 7)
    }

    /// A graph of plain data that is all linked.
    fn linked() -> Self {
        let mut model = Self::graph(8, Metric::L2);
        model.add_many(WALKED, Shape::Plain);
        model.settle();
        model
    }

    fn bytes(&self, vector: &[f64]) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.options.element().push(vector, &mut bytes);
        bytes
    }

    fn vector(&mut self, shape: Shape) -> Vec<u8> {
        let vector = shape.vector(self.options.dimensions(), &mut self.random);
        self.bytes(&vector)
    }

    fn add(&mut self, bytes: Vec<u8>) {
        self.index.insert(self.next_doc, &bytes);
        self.docs.insert(self.next_doc, bytes);
        self.next_doc += 1;
    }

    fn add_many(&mut self, count: usize, shape: Shape) {
        for _ in 0..count {
            let bytes = self.vector(shape);
            self.add(bytes);
        }
    }

    fn remove(&mut self, doc: u32) -> Vec<u8> {
        self.index.remove(doc);
        self.docs.remove(&doc).unwrap()
    }

    fn remove_any(&mut self) -> Option<Vec<u8>> {
        let from = self.random.u32(..=self.next_doc);
        let doc = *self.docs.range(from..).chain(&self.docs).next()?.0;
        Some(self.remove(doc))
    }

    fn renumber(&mut self) {
        let mut numbers = vec![u32::MAX; self.next_doc as usize];
        for (number, doc) in (0..).zip(self.docs.keys()) {
            numbers[*doc as usize] = number;
        }
        self.index.renumber(&numbers);
        self.docs = (0..).zip(std::mem::take(&mut self.docs).into_values()).collect();
        self.next_doc = self.docs.len() as u32;
    }

    /// Returns the longest that the backlog was, and the number of calls.
    fn settle(&mut self) -> (usize, usize) {
        let (mut longest, mut calls) = (self.index.backlog(), 1);
        while self.index.work() {
            longest = longest.max(self.index.backlog());
            calls += 1;
        }
        assert_eq!(self.index.backlog(), 0);
        (longest, calls)
    }

    /// `between` runs after each piece.
    fn save(&mut self, mut between: impl FnMut(&mut Self)) -> Vec<Vec<u8>> {
        let (mut pieces, mut cursor) = (Vec::new(), Some(0));
        while let Some(at) = cursor {
            let mut piece = Vec::new();
            cursor = self.index.save(at, &mut piece);
            pieces.push(piece);
            between(self);
        }
        pieces
    }

    fn reopen(&mut self, pieces: &[Vec<u8>]) {
        self.index = super::new(&self.options);
        for piece in pieces {
            self.index.load(piece);
        }
        for (doc, bytes) in &self.docs {
            self.index.insert(*doc, bytes);
        }
        self.index.finish_loading();
    }

    fn distance(&self, query: &[f64], doc: u32) -> f64 {
        let all = numbers(self.options.element(), &self.docs[&doc]);
        let distances = all.chunks(query.len()).map(|it| plain_distance(self.options.metric(), query, it));
        distances.fold(f64::NAN, f64::min)
    }

    /// Every distance, in order.
    fn truth(&self, query: &[u8], among: Option<&[u32]>) -> Vec<f64> {
        let query = numbers(self.options.element(), query);
        let docs = self.docs.keys().filter(|doc| among.is_none_or(|it| it.binary_search(doc).is_ok()));
        let mut distances: Vec<f64> = docs.map(|doc| self.distance(&query, *doc)).collect();
        distances.sort_by(|a, b| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())));
        distances
    }

    /// Whatever is found must be admitted, in order, and have its exact distance.
    fn ask(&mut self, query: &[u8], goal: Ask, among: Option<&[u32]>, tuning: Tuning) -> Vec<(u32, f64)> {
        let stored = &mut |doc: u32, out: &mut Vec<u8>| {
            self.reads += 1;
            out.extend_from_slice(&self.docs[&doc]);
        };
        let found = match goal {
            Ask::Nearest(k) => self.index.nearest(query, k, among, &tuning, stored),
            Ask::Within(radius) => self.index.within(query, radius, among, &tuning, stored),
        };
        let query = numbers(self.options.element(), query);
        for &(doc, distance) in &found {
            assert!(among.is_none_or(|among| among.contains(&doc)));
            assert!(is_close(distance, self.distance(&query, doc)), "{distance} in {:?}", self.options);
        }
        assert!(found.is_sorted_by(|a, b| (a.1, a.0) < (b.1, b.0) || b.1.is_nan()), "{found:?}");
        found
    }

    fn assert_exact(&mut self, query: &[u8], k: usize, among: Option<&[u32]>) {
        let truth = self.truth(query, among);
        let found = self.ask(query, Ask::Nearest(k), among, Tuning::default());
        assert_eq!(found.len(), k.min(truth.len()));
        assert!(found.iter().zip(&truth).all(|(it, truth)| is_close(it.1, *truth)), "{:?}", self.options);

        let Some(&(_, radius)) = found.last().filter(|it| it.1.is_finite()) else { return };
        let within = self.ask(query, Ask::Within(radius), among, Tuning::default());
        assert_eq!(within[..found.len()], found);
        assert!(within.iter().all(|it| it.1 <= radius));
        assert!(
            truth
                .get(within.len())
                .is_none_or(|next| next.is_nan() || *next > radius || is_close(*next, radius))
        );
    }

    /// The share of the true nearest 10 that searches find.
    fn recall(&mut self, shape: Shape, among: Option<&[u32]>, tuning: Tuning) -> f64 {
        const QUERIES: usize = 12;
        let mut hits = 0;
        for _ in 0..QUERIES {
            let query = self.vector(shape);
            let tenth = self.truth(&query, among)[9];
            let found = self.ask(&query, Ask::Nearest(10), among, tuning);
            assert_eq!(found.len(), 10);
            hits += found.iter().filter(|it| it.1 <= tenth || is_close(it.1, tenth)).count();
        }
        hits as f64 / (10 * QUERIES) as f64
    }

    #[track_caller]
    fn assert_recall(&mut self, shape: Shape) {
        let recall = self.recall(shape, None, Tuning::default());
        assert!(recall >= 0.95, "{recall} for {shape:?} in {:?}", self.options);
    }

    /// What a search counts as its work, which tells a walk from a scan.
    fn cost(&mut self, among: Option<&[u32]>) -> u64 {
        let (query, before) = (self.vector(Shape::Plain), crate::work::done());
        self.ask(&query, Ask::Nearest(10), among, Tuning::default());
        crate::work::done() - before
    }

    #[track_caller]
    fn assert_walks(&mut self) {
        let cost: u64 = (0..5).map(|_| self.cost(None)).sum();
        assert!(cost / 5 < self.docs.len() as u64 / 2, "{cost}");
    }
}

#[derive(Clone, Copy)]
enum Ask {
    Nearest(usize),
    Within(f64),
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Plain,
    /// Few values, so that many vectors are equal and many distances tie.
    Grid,
    /// Far from the origin.
    Offset,
    /// Of very different lengths.
    Lengths,
    /// With elements of very different sizes.
    Scales,
    /// In clusters that are smaller than a step of a code.
    Specks,
    /// On a few lines through the origin.
    Rays,
}

impl Shape {
    const ALL: [Self; 7] =
        [Self::Plain, Self::Grid, Self::Offset, Self::Lengths, Self::Scales, Self::Specks, Self::Rays];

    fn vector(self, dimensions: usize, random: &mut Rng) -> Vec<f64> {
        let bell = |random: &mut Rng| random.f64() + random.f64() + random.f64() - 1.5;
        let (mut cluster, length) = (Rng::with_seed(random.u64(..20)), (3.0 * bell(random)).exp());
        let element = |at: usize| match self {
            Self::Plain => 40.0 * bell(random),
            Self::Grid => f64::from(random.u8(..3)),
            Self::Offset => 5000.0 + 10.0 * bell(random),
            Self::Lengths => length * bell(random),
            Self::Scales => 10f64.powi(at as i32 * 3 % 7 - 3) * bell(random),
            Self::Specks => 40.0 * bell(&mut cluster) + 0.01 * bell(random),
            Self::Rays => length * bell(&mut cluster),
        };
        (0..dimensions).map(element).collect()
    }
}

#[test]
fn options_are_parsed_and_described() {
    let (options, used) =
        parse("hnsw 10 type float64 dim 3 distance_metric cosine m 8 initial_cap 9 AS").unwrap();
    assert_eq!((used, options.byte_len()), (12, 24));
    let details: Vec<_> = options.describe().into_iter().map(|it| it.1).collect();
    let (text, integer) = (Detail::Text, Detail::Integer);
    assert_eq!(
        details,
        [text("HNSW"), text("FLOAT64"), integer(3), text("COSINE"), integer(8), integer(200)]
    );

    for (definition, ending) in [
        ("", "algorithm: Expected an argument, but none provided"),
        ("TREE 0", "algorithm: Unknown argument"),
        ("SVS-VAMANA 0", "SVS-VAMANA is not supported, use HNSW or FLAT"),
        ("FLAT 4 TYPE FLOAT32", "parameters: Expected an argument, but none provided"),
        ("FLAT 1 TYPE", "parameters: Each attribute needs a name and a value"),
        ("FLAT -2", "parameters: Value is outside acceptable bounds"),
        ("FLAT 4 TYPE FLOAT32 DIM 2", "cannot create FLAT index without specifying DISTANCE_METRIC argument"),
        ("FLAT 2 TYPE FLOAT8", "FLAT index `TYPE`: Unknown argument"),
        ("FLAT 2 M 8", "FLAT index `M`: Unknown argument"),
        ("HNSW 2 dim 32769", "HNSW index `DIM`: Value is outside acceptable bounds"),
        ("HNSW 2 M 1", "`M`: Value is outside acceptable bounds"),
        ("HNSW 2 EPSILON 0", "`EPSILON`: Value is outside acceptable bounds"),
        ("HNSW 2 EF_RUNTIME x", "`EF_RUNTIME`: Could not convert argument to expected type"),
    ] {
        let error = parse(definition).unwrap_err();
        assert!(error.starts_with("SEARCH_PARSE_ARGS ") && error.ends_with(ending), "{error}");
    }
}

#[test]
fn products_of_bytes_are_exact() {
    let mut random = Rng::with_seed(1);
    let longest = super::options::MAX_DIMENSIONS / BLOCK_LEN;
    for (len, values) in [(1, -127..=127), (7, -127..=127), (longest, 127..=127), (longest, -127..=-127)] {
        let [left, right] = [(); 2].map(|()| -> Vec<[i16; BLOCK_LEN]> {
            (0..len).map(|_| std::array::from_fn(|_| random.i16(values.clone()))).collect()
        });
        let pairs = left.as_flattened().iter().zip(right.as_flattened());
        let expected: i32 = pairs.map(|(a, b)| i32::from(a * b)).sum();
        let mut factor = Factor::default();
        factor.set(&left.iter().map(pack).collect::<Vec<_>>());
        let right: Vec<_> = right.iter().map(pack).collect();
        assert_eq!((factor.dot(&right), factor.dots([&right; 4])), (expected, [expected; 4]));
    }
}

#[test]
fn small_indexes_are_exact_under_random_writes() {
    let kinds = Element::ALL.into_iter().flat_map(|element| Metric::ALL.map(|metric| (element, metric)));
    for (seed, ((element, metric), shape)) in
        (0..).zip(kinds.flat_map(|it| Shape::ALL.map(|shape| (it, shape))))
    {
        let (algorithm, more) = if seed % 2 == 0 { ("FLAT", "") } else { ("HNSW", "M 2 EF_CONSTRUCTION 4") };
        let dimensions = [1, 2, 5, 17, 33][seed as usize % 5];
        let mut model = Model::new(options(algorithm, element, dimensions, metric, more), seed);
        for _ in 0..120 {
            match model.random.u8(..20) {
                0..10 => model.add_many(1, shape),
                10 => {
                    let several = [model.vector(shape), model.vector(shape), model.vector(shape)];
                    model.add(several.concat());
                }
                11..15 => _ = model.remove_any(),
                15 => _ = model.index.work(),
                16 => model.renumber(),
                17 => {
                    let pieces = model.save(|_| {});
                    model.remove_any();
                    model.reopen(&pieces);
                }
                _ => {
                    let among: Vec<u32> = (0..model.next_doc + 2).filter(|_| model.random.bool()).collect();
                    let (query, k) = (model.vector(shape), model.random.usize(..8));
                    let is_filtered = model.random.bool();
                    model.assert_exact(&query, k, is_filtered.then_some(&among));
                }
            }
        }
    }
}

#[test]
fn flat_is_exact_and_reads_few_documents() {
    for metric in Metric::ALL {
        let mut model = Model::new(options("FLAT", Element::Float32, 24, metric, ""), 3);
        model.add_many(1500, Shape::Offset);
        assert!(!model.index.work());
        for _ in 0..5 {
            let query = model.vector(Shape::Offset);
            model.assert_exact(&query, 10, None);
        }
        assert!(model.reads < 5 * 2 * 40, "{} for {metric:?}", model.reads);
    }
}

#[test]
fn ties_go_to_the_lower_number_and_equal_vectors_are_read_once() {
    let mut model = Model::graph(2, Metric::L2);
    for doc in 0..3000 {
        model.add(model.bytes(&[[1.0, 0.0], [0.0, 1.0], [5.0, 5.0]][doc % 3]));
    }
    assert_eq!(model.index.backlog(), 3);
    model.remove(1);
    let found = model.ask(&model.bytes(&[0.0, 0.0]), Ask::Nearest(4), None, Tuning::default());
    assert_eq!(found, [(0, 1.0), (3, 1.0), (4, 1.0), (6, 1.0)]);
    assert!(model.reads <= 10);
}

#[test]
fn documents_may_come_in_any_order() {
    let mut model = Model::graph(1, Metric::L2);
    for doc in [5, 9, 2, 7, 0, 9] {
        model.next_doc = doc;
        model.add(model.bytes(&[1.0]));
    }
    let found = model.ask(&model.bytes(&[1.0]), Ask::Nearest(4), None, Tuning::default());
    assert_eq!(found, [0, 2, 5, 7].map(|doc| (doc, 0.0)));
}

#[test]
fn a_document_that_cannot_be_read_is_passed_over() {
    let mut model = Model::graph(1, Metric::L2);
    for value in [1.0, 1.0, 2.0, 3.0] {
        model.add(model.bytes(&[value]));
    }
    let stored = &mut |doc: u32, out: &mut Vec<u8>| out.extend(model.docs[&doc].iter().filter(|_| doc != 0));
    let found = model.index.nearest(&model.bytes(&[0.0]), 2, None, &Tuning::default(), stored);
    assert_eq!(found, [(1, 1.0), (2, 4.0)]);
}

#[test]
fn numbers_that_are_not_finite_or_are_extreme_do_no_harm() {
    let odd = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 1e-60, 1e60, -1e140, 5e-324, 1.0];
    for metric in Metric::ALL {
        let mut model = Model::new(options("HNSW", Element::Float64, 2, metric, SMALL_GRAPH), 5);
        let vectors: Vec<_> = odd.iter().flat_map(|a| odd.map(|b| model.bytes(&[*a, b]))).collect();
        model.add_many(1100, Shape::Plain);
        for vector in &vectors {
            model.add(vector.clone());
        }
        model.settle();
        for query in &vectors {
            let stored = &mut |doc: u32, out: &mut Vec<u8>| out.extend(&model.docs[&doc]);
            assert_eq!(model.index.nearest(query, 3, None, &Tuning::default(), stored).len(), 3);
            let within = model.index.within(query, -1.0, None, &Tuning::default(), stored);
            assert!(within.iter().all(|it| it.1 <= -1.0));
        }
        let query = model.vector(Shape::Plain);
        model.assert_exact(&query, usize::MAX, None);
        model.assert_recall(Shape::Plain);
    }
}

#[test]
fn a_query_of_zeros_reads_only_its_results() {
    let mut model = Model::graph(4, Metric::Cosine);
    model.add_many(100, Shape::Plain);
    let found = model.ask(&model.bytes(&[0.0; 4]), Ask::Nearest(2), None, Tuning::default());
    assert_eq!((found, model.reads), (vec![(0, 1.0), (1, 1.0)], 2));
}

fn assert_recall_of_every_shape(metric: Metric) {
    for shape in Shape::ALL {
        let mut model = Model::graph(8, metric);
        model.add_many(WALKED, shape);
        model.settle();
        // Queries with a large offset all point one way, which for IP would make them one query.
        let is_one_query = metric == Metric::InnerProduct && matches!(shape, Shape::Offset);
        model.assert_recall(if is_one_query { Shape::Plain } else { shape });
    }
}

#[test]
fn recall_holds_for_l2() {
    assert_recall_of_every_shape(Metric::L2);
}

#[test]
fn recall_holds_for_inner_products() {
    assert_recall_of_every_shape(Metric::InnerProduct);
}

#[test]
fn recall_holds_for_cosines() {
    assert_recall_of_every_shape(Metric::Cosine);
}

#[test]
fn searches_are_right_at_any_point_of_linking() {
    let mut model = Model::graph(8, Metric::L2);
    model.add_many(WALKED + 600, Shape::Plain);
    let mut calls = 0;
    while model.index.work() {
        calls += 1;
        if calls % 20 == 0 {
            model.assert_recall(Shape::Plain);
        }
        let own = model.docs[&model.random.u32(..model.next_doc)].clone();
        assert_eq!(model.ask(&own, Ask::Nearest(1), None, Tuning::default())[0].1, 0.0);
    }
    assert!(calls > 50);
    model.assert_walks();
}

#[test]
fn filters_and_radii_keep_recall() {
    let mut model = Model::linked();
    model.add_many(WALKED, Shape::Plain);
    model.settle();
    let every = |step: usize| -> Vec<u32> { (0..2 * WALKED as u32).step_by(step).collect() };
    assert!(model.recall(Shape::Plain, Some(&every(2)), Tuning::default()) >= 0.95);
    assert!(model.cost(Some(&every(2))) < WALKED as u64);
    // A selective filter is scanned, and so is exact even with the narrowest beam.
    assert_eq!(model.recall(Shape::Plain, Some(&every(40)), Tuning { ef: Some(1), epsilon: None }), 1.0);

    // What passes this one lies far from the query.
    let is_far = |bytes: &[u8]| numbers(Element::Float32, bytes)[0] > 0.0;
    let far: Vec<u32> = model.docs.iter().filter(|it| is_far(it.1)).map(|it| *it.0).collect();
    assert!(model.recall(Shape::Plain, Some(&far), Tuning::default()) >= 0.95);

    let mut found = 0;
    for _ in 0..10 {
        let query = model.vector(Shape::Plain);
        let radius = model.truth(&query, None)[49] * 1.000_001;
        found += model.ask(&query, Ask::Within(radius), None, Tuning::default()).len();
    }
    assert!((490..=500).contains(&found), "{found}");
}

#[test]
fn one_document_with_many_like_vectors_is_one_result() {
    let mut model = Model::linked();
    let like: Vec<f64> = (0..8 * 60).map(|_| model.random.f64()).collect();
    model.add(model.bytes(&like));
    model.settle();
    model.assert_exact(&model.bytes(&[0.5; 8]), 3, None);
}

#[test]
fn recall_and_memory_hold_under_churn() {
    let mut model = Model::linked();
    let memory = model.index.memory();
    for round in 1..=3 * WALKED {
        model.remove_any();
        model.add_many(1, Shape::Plain);
        if round % 8 == 0 {
            model.index.work();
        }
        if round % (WALKED / 2) == 0 {
            model.assert_recall(Shape::Plain);
            model.renumber();
        }
    }
    model.settle();
    model.assert_recall(Shape::Plain);
    model.assert_walks();
    assert!(model.index.memory() < 2 * memory);
}

#[test]
fn recall_holds_after_a_region_or_most_of_the_graph_is_deleted() {
    let mut model = Model::linked();
    model.add_many(3 * WALKED, Shape::Plain);
    model.settle();
    let in_slab = |bytes: &[u8]| numbers(Element::Float32, bytes)[0].abs() < 12.0;
    let slab: Vec<u32> = model.docs.iter().filter(|it| in_slab(it.1)).map(|it| *it.0).collect();
    for doc in slab {
        model.remove(doc);
    }
    model.settle();
    model.assert_recall(Shape::Plain);
    while model.docs.len() > WALKED {
        model.remove_any();
    }
    model.settle();
    model.assert_recall(Shape::Plain);
    model.assert_walks();

    while model.remove_any().is_some() {}
    model.settle();
    assert!(model.index.memory() < 50_000);
}

#[test]
fn rewriting_and_reopening_link_nothing() {
    let mut model = Model::linked();
    for _ in 0..WALKED {
        let bytes = model.remove_any().unwrap();
        model.add(bytes);
    }
    assert_eq!(model.settle(), (0, 1));

    let pieces = model.save(|_| {});
    assert!(pieces.len() > 1 && pieces.iter().all(|piece| piece.len() < 66_000));
    model.reopen(&pieces);
    assert_eq!(model.save(|_| {}), pieces);
    model.assert_recall(Shape::Plain);
    assert_eq!(model.settle().0, 0);
    assert_eq!(model.save(|_| {}), pieces);
    model.assert_recall(Shape::Plain);
    model.assert_walks();
}

#[test]
fn writes_between_and_after_the_pieces_cost_little() {
    let mut model = Model::linked();
    model.add_many(WALKED, Shape::Plain);
    model.settle();
    model.add_many(20, Shape::Plain);
    let pieces = model.save(|model| {
        for _ in 0..20 {
            model.remove_any();
            model.add_many(1, Shape::Plain);
            model.index.work();
        }
    });
    model.reopen(&pieces);
    model.assert_recall(Shape::Plain);
    let (relinked, _) = model.settle();
    assert!(relinked < WALKED / 5, "{relinked}");
    model.assert_recall(Shape::Plain);
    model.assert_walks();
}

#[test]
fn damaged_missing_and_stale_pieces_only_cost_linking() {
    let mut model = Model::linked();
    let sound = model.save(|_| {});
    let mut other = Model::new(model.options.clone(), 8);
    for bytes in model.docs.values().rev() {
        other.add(bytes.clone());
    }
    other.settle();
    let stale = other.save(|_| {});

    let mut flipped = sound[1].clone();
    flipped[100] ^= 1;
    let (first, second) = (sound[0].clone(), sound[1].clone());
    for pieces in [
        vec![first.clone(), flipped],
        vec![second.clone(), first.clone(), vec![], second[..50].to_vec()],
        vec![first, stale[1].clone()],
    ] {
        model.reopen(&pieces);
        model.assert_recall(Shape::Plain);
        assert!(model.settle().0 > 0);
        model.assert_recall(Shape::Plain);
        model.assert_walks();
    }
}

#[test]
fn pieces_that_are_wrong_under_a_right_checksum_do_not_trap() {
    let mut model = Model::graph(2, Metric::L2);
    model.add_many(60, Shape::Plain);
    model.settle();
    let sound = model.save(|_| {}).remove(0);
    for _ in 0..150 {
        let mut piece = sound.clone();
        for _ in 0..model.random.usize(1..6) {
            let at = model.random.usize(8..piece.len());
            piece[at] = if model.random.bool() { model.random.u8(..5) } else { model.random.u8(..) };
        }
        let checksum = xxh3_64(&piece[8..]);
        piece[..8].copy_from_slice(&checksum.to_le_bytes());
        model.reopen(&[piece]);
        model.settle();
        let query = model.vector(Shape::Plain);
        model.assert_exact(&query, 3, None);
    }
}
