//! Vectors at one byte an element, and what can be said of distances from those alone.
//!
//! A vector's *code* is its difference from the *centre*, scaled so that its largest element is ±127, and rounded.
//! The centre is the median of the first few vectors. It takes away an offset that all vectors share, which would
//! otherwise use up the eight bits. For COSINE, a vector is first brought to length 1.
//!
//! Each code records how far it is from its vector. So an *estimate*, which is a distance between codes, comes with
//! a bound on its error, and data that quantizes badly costs more exact distances but no results.

use wide::bytemuck::{cast, cast_slice, cast_slice_mut};
use wide::f64x4;

use super::exact::Numbers;
use super::options::{Element, Metric};
use crate::vector::Space;
use crate::vector::rows::Rows;
use crate::vector::scored::Scored;
use crate::vector::simd::{BLOCK_LEN, Block, Factor, pack, warm};

/// The centre is the median of this many vectors.
const SAMPLE_LEN: usize = 15;
/// Between the inverse of this and this, products of three squared lengths stay in range.
const MAX_SQUARE: f64 = 1e100;
/// As a share of a length, this covers what floating point loses when it subtracts two squares.
const ROUNDING: f64 = 1e-6;
/// A code's elements are each up to half a step off, at random. So along any one direction it is this many steps
/// off at most, but for one time in 200. The sum of two codes' shares fails one time in 10,000.
const LIKELY_STEPS: f64 = 0.8;

/// A row starts with these.
const HEADER_BLOCKS: usize = 2;

#[derive(Clone, Copy, Default)]
struct Header {
    /// The value of a 1 in the code.
    step: f64,
    /// The squared length of what the code stands for.
    square: f64,
    /// How far that is from the vector, at most. It is infinite if the vector has no code.
    error: f64,
    /// One over the squared length of the vector itself.
    inverse: f64,
}

impl Header {
    #[inline(always)]
    fn of(row: &[Block]) -> Self {
        let [step, square, error, inverse] = cast([row[0], row[1]]);
        Self { step, square, error, inverse }
    }

    fn write(self, row: &mut [Block]) {
        [row[0], row[1]] = cast([self.step, self.square, self.error, self.inverse]);
    }

    /// Of the vector itself.
    fn length(self) -> f64 {
        self.inverse.sqrt().recip()
    }

    #[inline]
    fn likely_error(self) -> f64 {
        self.error.min(LIKELY_STEPS * self.step)
    }

    /// A tiny extra coordinate. Nodes whose codes are equal would otherwise all tie, link to the same few of
    /// their kind, and leave the rest unreachable. With it they lie on a line, and link along it.
    #[inline(always)]
    fn jitter(self, node: u32) -> f64 {
        f64::from(node.wrapping_mul(0x9e37_79b9) as i32) * (0.125 / f64::from(i32::MAX)) * self.step
    }
}

/// What a probe's estimates are.
#[derive(Clone, Copy, Default, PartialEq)]
enum Form {
    /// From a query: the squared distance, which for vectors of length 1 is twice the COSINE distance.
    #[default]
    Squared,
    /// From a query: the IP distance, less the probe's `offset`.
    Product,
    /// Between nodes: the squared distance.
    Link,
    /// Between nodes, for IP. That is no metric, and a graph built on it leaves short vectors unreachable. So this
    /// is the squared distance after each vector is divided by its squared length. That brings the long vectors,
    /// which are the usual answers, together in the middle. It changes nothing for vectors of length 1.
    InvertedLink,
}

/// A query or a node, ready to be compared with many nodes.
#[derive(Default)]
pub struct Probe {
    factor: Factor,
    header: Header,
    form: Form,
    jitter: f64,
    /// An exact distance, less `offset`, times `stretch`, is in the units of an estimate.
    offset: f64,
    stretch: f64,
    /// What floating point may lose of the offset.
    slack: f64,
}

impl Probe {
    /// Whether its estimates say anything. They do not for a vector that has no code.
    pub fn is_usable(&self) -> bool {
        self.header.error.is_finite()
    }

    pub fn as_estimate(&self, exact: f64) -> f64 {
        (exact - self.offset) * self.stretch
    }

    #[inline(always)]
    fn score(&self, node: u32, row: &[Block], dot: i32) -> Scored {
        let (own, other) = (&self.header, Header::of(row));
        let product = own.step * other.step * f64::from(dot);
        let squared = own.square + other.square - 2.0 * product;
        let apart = self.jitter - other.jitter(node);
        let estimate = match self.form {
            Form::Squared => squared.abs(),
            Form::Product => -product,
            Form::Link => squared.abs() + apart * apart,
            Form::InvertedLink => (squared.abs() + apart * apart) * own.inverse * other.inverse,
        };
        Scored::new(estimate, node)
    }
}

/// How sure a bound has to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Confidence {
    Certain,
    /// In many dimensions, this is far tighter.
    Likely,
}

pub struct Codes {
    element: Element,
    metric: Metric,
    rows: Rows<Block>,
    centre: Numbers,
    /// The nodes and their vectors, until there are enough to choose the centre.
    sample: Option<Vec<(u32, Numbers)>>,
    /// The least and the greatest length of a vector so far.
    lengths: (f64, f64),
    /// The vector that `stage` was last given, and its row.
    staged: (Numbers, Vec<Block>),
}

impl Codes {
    pub fn new(element: Element, dimensions: usize, metric: Metric) -> Self {
        let width = HEADER_BLOCKS + dimensions.div_ceil(BLOCK_LEN);
        Self {
            element,
            metric,
            rows: Rows::new(width),
            centre: Numbers::zeros(dimensions),
            sample: Some(Vec::new()),
            lengths: (f64::INFINITY, 0.0),
            staged: (Numbers::zeros(dimensions), vec![Block::ZERO; width]),
        }
    }

    /// What one estimate costs, in blocks.
    pub fn cost(&self) -> usize {
        self.staged.1.len() + 8
    }

    /// Encodes a vector, for `matches` and `store`. Returns whether it has a code, which it lacks if it has
    /// elements that are not finite, is absurdly long, or is zero where only its direction counts.
    pub fn stage(&mut self, bytes: &[u8]) -> bool {
        let (vector, row) = &mut self.staged;
        vector.read(self.element, bytes);
        encode(vector, self.metric, &self.centre, row);
        Header::of(row).error.is_finite()
    }

    pub fn matches(&self, node: u32) -> bool {
        cast_slice::<_, u8>(self.rows.row(node)) == cast_slice::<_, u8>(&self.staged.1)
    }

    pub fn store(&mut self, node: u32) {
        let (vector, row) = &self.staged;
        self.rows.row_mut(node).copy_from_slice(row);
        let header = Header::of(row);
        if !header.error.is_finite() {
            return;
        }
        self.lengths = (self.lengths.0.min(header.length()), self.lengths.1.max(header.length()));
        let Some(sample) = &mut self.sample else { return };
        sample.push((node, vector.clone()));
        if sample.len() == SAMPLE_LEN {
            self.choose_centre();
        }
    }

    pub fn forget(&mut self, node: u32) {
        if let Some(sample) = &mut self.sample {
            sample.retain(|(sampled, _)| *sampled != node);
        }
    }

    /// Every node that has a code is in the sample, and is encoded again.
    fn choose_centre(&mut self) {
        let sample = self.sample.take().unwrap_or_default();
        let gains: Vec<f64> =
            sample.iter().map(|(_, vector)| gain(vector.dot(vector), self.metric)).collect();
        for (at, centre) in self.centre.0.iter_mut().enumerate() {
            let column: [f64; SAMPLE_LEN] = std::array::from_fn(|it| sample[it].1.0[at] * gains[it]);
            *centre = median(column);
        }
        for (node, vector) in &sample {
            encode(vector, self.metric, &self.centre, self.rows.row_mut(*node));
        }
    }

    pub fn probe_of_query(&self, query: &Numbers) -> Probe {
        let mut row = vec![Block::ZERO; self.staged.1.len()];
        let stretch = if self.metric == Metric::Cosine { 2.0 } else { 1.0 };
        let mut probe = Probe { stretch, ..Probe::default() };
        if self.metric == Metric::InnerProduct {
            // Moving the query would change the order of the answers, so it keeps its offset.
            encode(query, self.metric, &Numbers::zeros(query.0.len()), &mut row);
            probe.form = Form::Product;
            probe.offset = 1.0 - query.dot(&self.centre);
            probe.slack = 1e-15 + 1e-11 * query.dot(query).sqrt() * self.centre.dot(&self.centre).sqrt();
        } else {
            encode(query, self.metric, &self.centre, &mut row);
        }
        probe.header = Header::of(&row);
        probe.factor.set(&row[HEADER_BLOCKS..]);
        probe
    }

    /// How far an estimate from a query may be off. For a squared distance, it is how far its root may be.
    #[inline]
    fn doubt(probe: &Probe, other: Header, root: f64, confidence: Confidence) -> f64 {
        let own = probe.header;
        if probe.form == Form::Product {
            let (own_error, other_error) = match confidence {
                Confidence::Certain => (own.error, other.error),
                Confidence::Likely => (own.likely_error(), other.likely_error()),
            };
            let lengths = own_error * other.square.sqrt() + other_error * own.square.sqrt();
            return lengths + own.error * other.error + probe.slack;
        }
        let certain = own.error + other.error;
        match confidence {
            Confidence::Certain => certain,
            // Once two vectors are about as near as their errors are long, those no longer point at random.
            Confidence::Likely => {
                certain.min(own.likely_error() + other.likely_error() + 2.0 * certain * certain / root)
            }
        }
    }

    /// The least that the node's exact distance can be, in the units of an estimate.
    #[inline]
    pub fn lower_bound(&self, probe: &Probe, estimate: Scored, confidence: Confidence) -> Scored {
        let other = Header::of(self.rows.row(estimate.node()));
        let distance = estimate.distance();
        let bound = if !(probe.header.error + other.error).is_finite() {
            f64::NEG_INFINITY
        } else if probe.form == Form::Product {
            distance - Self::doubt(probe, other, 0.0, confidence)
        } else {
            let root = distance.sqrt();
            (root - Self::doubt(probe, other, root, confidence)).max(0.0).powi(2)
        };
        Scored::new(bound, estimate.node())
    }

    /// How far a walk must look to meet what is `margin` farther than `distance`, as a share of it. The errors of
    /// the codes out there are taken to be like that of the node `like`.
    pub fn reach(&self, probe: &Probe, distance: f64, margin: f64, like: u32) -> Scored {
        let other = Header::of(self.rows.row(like));
        Scored::limit(if probe.form == Form::Product {
            // An IP distance has no natural zero. So the margin is a share of what the node could gain, by pointing
            // as the query does and by being longer.
            let length = probe.header.length();
            let by_turning = length * other.length() + (distance + probe.offset - 1.0);
            let by_growing = length * other.square.sqrt().min(self.lengths.1 - self.lengths.0);
            let doubt = Self::doubt(probe, other, 0.0, Confidence::Likely);
            distance + margin * (by_turning.max(0.0) + by_growing) + 2.0 * doubt
        } else {
            let root = (distance.max(0.0) * (1.0 + margin)).sqrt();
            (root + 2.0 * Self::doubt(probe, other, root, Confidence::Likely)).powi(2)
        })
    }

    pub fn memory(&self) -> usize {
        let vectors = 2 + self.sample.as_ref().map_or(0, Vec::len);
        self.rows.memory() + vectors * size_of_val(&*self.centre.0)
    }
}

impl Space for Codes {
    type Probe = Probe;

    fn aim(&self, probe: &mut Probe, node: u32) {
        let row = self.rows.row(node);
        probe.header = Header::of(row);
        probe.jitter = probe.header.jitter(node);
        probe.form = if self.metric == Metric::InnerProduct { Form::InvertedLink } else { Form::Link };
        probe.factor.set(&row[HEADER_BLOCKS..]);
    }

    fn warm(&self, nodes: &[u32]) {
        warm(&self.rows, nodes);
    }

    fn estimate(&self, probe: &Probe, nodes: &[u32], out: &mut Vec<Scored>) {
        let (fours, rest) = nodes.as_chunks();
        for &[a, b, c, d] in fours {
            let rows = [self.rows.row(a), self.rows.row(b), self.rows.row(c), self.rows.row(d)];
            let code = |at: usize| &rows[at][HEADER_BLOCKS..];
            let dots = probe.factor.dots([code(0), code(1), code(2), code(3)]);
            out.push(probe.score(a, rows[0], dots[0]));
            out.push(probe.score(b, rows[1], dots[1]));
            out.push(probe.score(c, rows[2], dots[2]));
            out.push(probe.score(d, rows[3], dots[3]));
        }
        for &node in rest {
            let row = self.rows.row(node);
            out.push(probe.score(node, row, probe.factor.dot(&row[HEADER_BLOCKS..])));
        }
    }
}

/// What a vector is multiplied by before it is encoded.
fn gain(square: f64, metric: Metric) -> f64 {
    if metric == Metric::Cosine { square.sqrt().recip() } else { 1.0 }
}

fn median(column: [f64; SAMPLE_LEN]) -> f64 {
    let is_median = |value: &f64| {
        let count = |order: fn(&f64, &f64) -> bool| column.iter().filter(|it| order(it, value)).count();
        count(f64::lt) <= SAMPLE_LEN / 2 && count(f64::gt) <= SAMPLE_LEN / 2
    };
    column.into_iter().find(is_median).unwrap_or_default()
}

fn encode(vector: &Numbers, metric: Metric, centre: &Numbers, row: &mut [Block]) {
    /// Adding this rounds a number, and leaves the integer in the low bits.
    const ROUNDER: f64x4 = f64x4::splat((3u64 << 51) as f64);

    let square = vector.dot(vector);
    let min_square = if metric == Metric::Cosine { MAX_SQUARE.recip() } else { 0.0 };
    if !(min_square..=MAX_SQUARE).contains(&square) {
        cast_slice_mut::<_, u8>(row).fill(0);
        return Header { error: f64::INFINITY, ..Header::default() }.write(row);
    }
    let gain = f64x4::splat(gain(square, metric));
    let (elements, centres) = (vector.0.as_chunks().0, centre.0.as_chunks().0);
    let centred = |at: usize| f64x4::from(elements[at]) * gain - f64x4::from(centres[at]);

    let peaks = (0..elements.len()).fold(f64x4::ZERO, |peaks, at| peaks.fast_max(centred(at).abs()));
    let step = peaks.to_array().into_iter().fold(1e-150, f64::max) / 127.0;
    let per_step = f64x4::splat(step.recip());
    let (mut squares, mut errors) = (f64x4::ZERO, f64x4::ZERO);
    for (index, block) in row[HEADER_BLOCKS..].iter_mut().enumerate() {
        let mut code = [[0; 4]; BLOCK_LEN / 4];
        for (quarter, code) in code.iter_mut().enumerate() {
            let steps = centred(4 * index + quarter) * per_step;
            let shifted = steps + ROUNDER;
            let rounded = shifted - ROUNDER;
            squares += rounded * rounded;
            errors += (steps - rounded) * (steps - rounded);
            let [a, b, c, d]: [u64; 4] = cast(shifted);
            *code = [a as i16, b as i16, c as i16, d as i16];
        }
        *block = pack(&cast(code));
    }
    let coded_square = squares.reduce_add() * step * step;
    let floor = if metric == Metric::Cosine { ROUNDING } else { 1e-150 };
    Header {
        step,
        square: coded_square,
        error: errors.reduce_add().sqrt() * step + ROUNDING * coded_square.sqrt() + floor,
        inverse: square.max(MAX_SQUARE.recip()).recip(),
    }
    .write(row);
}
