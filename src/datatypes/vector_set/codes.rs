//! The vectors of a set, brought to length 1 and quantized, and the cosine distances between them.
//!
//! Encoding rounds in single precision at the same steps as Redis, so that VEMB and a stored set show the same bytes.

use wide::bytemuck::{cast, cast_slice, cast_slice_mut};
use wide::f32x4;

use crate::vector::Space;
use crate::vector::rows::Rows;
use crate::vector::scored::Scored;
use crate::vector::simd::{BLOCK_LEN, Block, Factor, pack, unpack, warm};

pub const MAX_DIMENSIONS: usize = 65_536;
const MAX_BYTE: f32 = 127.0;

/// The numbers are those of the stored format.
#[derive(Clone, Copy, PartialEq)]
pub enum Quantization {
    None = 0,
    Bytes = 1,
    Bits = 2,
}

impl Quantization {
    pub fn name(self) -> &'static str {
        ["f32", "int8", "bin"][self as usize]
    }

    pub fn stored_len(self, dimensions: usize) -> usize {
        match self {
            Self::None => 4 * dimensions,
            Self::Bytes => dimensions,
            Self::Bits => 8 * dimensions.div_ceil(64),
        }
    }
}

/// A vector as Redis stores it.
#[derive(Clone, serde::Deserialize, serde::Serialize)]
pub struct Code {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// Of the vector that was given.
    pub length: f32,
    /// What a byte of 127 stands for. It is 0 for the other quantizations.
    pub range: f32,
}

/// The first block of a row.
#[derive(Clone, Copy, Default)]
struct Header {
    length: f32,
    range: f32,
    /// What a byte of 1 stands for.
    step: f32,
    /// Half the squared length of what the row stands for.
    half_square: f32,
}

impl Header {
    #[inline(always)]
    fn of(row: &[Block]) -> Self {
        let [length, range, step, half_square] = cast(row[0]);
        Self { length, range, step, half_square }
    }

    fn block(self) -> Block {
        cast([self.length, self.range, self.step, self.half_square])
    }
}

#[derive(Default)]
pub struct Probe {
    header: Header,
    /// For bytes.
    factor: Factor,
    /// For the other quantizations.
    blocks: Vec<Block>,
    /// `None` for a query.
    jitter: Option<f64>,
}

/// A tiny extra coordinate, without which equal vectors would all link to the same few of their kind.
#[inline(always)]
fn jitter(node: u32) -> f64 {
    f64::from(node.wrapping_mul(0x9e37_79b9)) * (1e-4 / f64::from(u32::MAX))
}

impl Probe {
    /// A link goes by half the squared distance. For true unit vectors that is the cosine distance, and for rounded
    /// ones it still has each vector nearest to itself.
    #[inline(always)]
    fn score(&self, node: u32, other: Header, cosine: f64) -> Scored {
        let Some(own_jitter) = self.jitter else { return Scored::new(1.0 - cosine, node) };
        let squares = f64::from(self.header.half_square) + f64::from(other.half_square);
        let apart = own_jitter - jitter(node);
        Scored::new((squares - cosine).abs() + apart * apart, node)
    }

    #[inline(always)]
    fn scale(&self, other: Header, dot: i32) -> f64 {
        f64::from(self.header.step) * f64::from(other.step) * f64::from(dot)
    }

    #[inline(always)]
    fn score_bytes(&self, node: u32, row: &[Block], dot: i32) -> Scored {
        let other = Header::of(row);
        self.score(node, other, self.scale(other, dot))
    }
}

#[derive(Clone)]
pub struct Codes {
    pub quantization: Quantization,
    pub dimensions: usize,
    pub rows: Rows<Block>,
}

impl Codes {
    pub fn new(quantization: Quantization, dimensions: usize) -> Self {
        let width = 1 + quantization.stored_len(dimensions).div_ceil(size_of::<Block>());
        Self { quantization, dimensions, rows: Rows::new(width) }
    }

    /// What one estimate costs, in units of work.
    pub fn cost(&self) -> usize {
        self.rows.row(0).len() / 8 + 2
    }

    pub fn encode(&self, vector: &[f32]) -> Code {
        let length = length_of(vector);
        let unit = || vector.iter().map(move |it| it / length);
        let mut range = 0.0;
        let bytes = match self.quantization {
            Quantization::None => unit().flat_map(f32::to_le_bytes).collect(),
            Quantization::Bytes => {
                let unit: Vec<f32> = unit().collect();
                range = unit.iter().fold(0.0, |most, it| if it.abs() > most { it.abs() } else { most });
                let scale = if range == 0.0 { 0.0 } else { MAX_BYTE / range };
                unit.iter().map(|it| round(it * scale) as u8).collect()
            }
            Quantization::Bits => {
                let mut bytes = vec![0; self.quantization.stored_len(self.dimensions)];
                for (at, number) in unit().enumerate() {
                    bytes[at / 8] |= u8::from(number > 0.0) << (at % 8);
                }
                bytes
            }
        };
        Code { bytes, length, range }
    }

    /// As near to the vector that was given as its code allows.
    pub fn decode(&self, node: u32) -> Vec<f32> {
        let Code { bytes, length, range } = self.code(node);
        match self.quantization {
            Quantization::None => floats(&bytes).map(|it| it * length).collect(),
            Quantization::Bytes => {
                bytes.iter().map(|it| f32::from(*it as i8) * range / MAX_BYTE * length).collect()
            }
            Quantization::Bits => (0..self.dimensions)
                .map(|at| if bytes[at / 8] >> (at % 8) & 1 == 1 { 1.0 } else { -1.0 })
                .collect(),
        }
    }

    pub fn code(&self, node: u32) -> Code {
        let row = self.rows.row(node);
        let mut bytes = cast_slice::<_, u8>(&row[1..]).to_vec();
        if self.quantization == Quantization::Bytes {
            for (bytes, block) in bytes.as_chunks_mut::<BLOCK_LEN>().0.iter_mut().zip(&row[1..]) {
                for (byte, element) in bytes.iter_mut().zip(unpack(*block)) {
                    *byte = element as u8;
                }
            }
        }
        bytes.truncate(self.quantization.stored_len(self.dimensions));
        let Header { length, range, .. } = Header::of(row);
        Code { bytes, length, range }
    }

    pub fn fits(&self, code: &Code) -> bool {
        code.bytes.len() == self.quantization.stored_len(self.dimensions)
    }

    /// The code must fit. It leaves the header's `half_square` at a half.
    fn row_of(&self, code: &Code) -> Vec<Block> {
        let mut row = vec![Block::ZERO; self.rows.row(0).len()];
        if self.quantization == Quantization::Bytes {
            for (block, bytes) in row[1..].iter_mut().zip(code.bytes.chunks(BLOCK_LEN)) {
                let mut elements = [0; BLOCK_LEN];
                for (element, byte) in elements.iter_mut().zip(bytes) {
                    *element = i16::from(*byte as i8).max(-127);
                }
                *block = pack(&elements);
            }
        } else {
            cast_slice_mut(&mut row[1..])[..code.bytes.len()].copy_from_slice(&code.bytes);
        }
        let Code { length, range, .. } = *code;
        row[0] = Header { length, range, step: range / MAX_BYTE, half_square: 0.5 }.block();
        row
    }

    pub fn matches(&self, node: u32, code: &Code) -> bool {
        let own = self.code(node);
        own.bytes == code.bytes && own.length == code.length && own.range == code.range
    }

    pub fn store(&mut self, node: u32, code: &Code) {
        let mut row = self.row_of(code);
        let mut probe = Probe::default();
        self.fill(&mut probe, &row);
        // A zero vector would be nearer to everything than anything else is.
        let square = self.cosine(&probe, &row) as f32;
        if square > 0.0 {
            row[0] = Header { half_square: square / 2.0, ..probe.header }.block();
        }
        self.rows.row_mut(node).copy_from_slice(&row);
    }

    pub fn probe_of_query(&self, vector: &[f32]) -> Probe {
        let mut probe = Probe::default();
        self.fill(&mut probe, &self.row_of(&self.encode(vector)));
        probe
    }

    fn fill(&self, probe: &mut Probe, row: &[Block]) {
        probe.header = Header::of(row);
        if self.quantization == Quantization::Bytes {
            probe.factor.set(&row[1..]);
        } else {
            probe.blocks.clear();
            probe.blocks.extend_from_slice(&row[1..]);
        }
    }

    #[inline]
    fn cosine(&self, probe: &Probe, row: &[Block]) -> f64 {
        match self.quantization {
            Quantization::None => float_dot(cast_slice(&probe.blocks), cast_slice(&row[1..])).into(),
            Quantization::Bytes => probe.scale(Header::of(row), probe.factor.dot(&row[1..])),
            Quantization::Bits => {
                let words = cast_slice::<_, u64>(&probe.blocks).iter().zip(cast_slice::<_, u64>(&row[1..]));
                let differing: u32 = words.map(|(a, b)| (a ^ b).count_ones()).sum();
                1.0 - f64::from(2 * differing) / self.dimensions as f64
            }
        }
    }

    /// From 0 for the opposite direction to 1 for the same.
    pub fn similarity(&self, probe: &Probe, node: u32) -> f64 {
        let distance = 1.0 - self.cosine(probe, self.rows.row(node)) as f32;
        1.0 - f64::from(distance.clamp(0.0, 2.0)) / 2.0
    }
}

impl Space for Codes {
    type Probe = Probe;

    fn aim(&self, probe: &mut Probe, node: u32) {
        self.fill(probe, self.rows.row(node));
        probe.jitter = Some(jitter(node));
    }

    fn warm(&self, nodes: &[u32]) {
        warm(&self.rows, nodes);
    }

    fn estimate(&self, probe: &Probe, mut nodes: &[u32], out: &mut Vec<Scored>) {
        while self.quantization == Quantization::Bytes
            && let [a, b, c, d, ref rest @ ..] = *nodes
        {
            let rows = [self.rows.row(a), self.rows.row(b), self.rows.row(c), self.rows.row(d)];
            let dots = probe.factor.dots([&rows[0][1..], &rows[1][1..], &rows[2][1..], &rows[3][1..]]);
            out.push(probe.score_bytes(a, rows[0], dots[0]));
            out.push(probe.score_bytes(b, rows[1], dots[1]));
            out.push(probe.score_bytes(c, rows[2], dots[2]));
            out.push(probe.score_bytes(d, rows[3], dots[3]));
            nodes = rest;
        }
        for &node in nodes {
            let row = self.rows.row(node);
            out.push(probe.score(node, Header::of(row), self.cosine(probe, row)));
        }
    }
}

pub fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes))
}

/// A vector of zeros counts as having length 1.
pub fn length_of(vector: &[f32]) -> f32 {
    let (fours, rest) = vector.as_chunks();
    let sum = fours.iter().fold(0.0, |sum, [a, b, c, d]| sum + (a * a + b * b + c * c + d * d));
    let sum = rest.iter().fold(sum, |sum: f32, it| sum + it * it);
    if sum == 0.0 { 1.0 } else { sum.sqrt() }
}

/// Halves go away from zero. Wasm has no instruction for that.
#[inline(always)]
fn round(number: f32) -> i8 {
    (f64::from(number) + 0.5f64.copysign(number.into())) as i8
}

#[inline]
fn float_dot(a: &[f32x4], b: &[f32x4]) -> f32 {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [f32x4::ZERO; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        sums[0] += a[0] * b[0];
        sums[1] += a[1] * b[1];
        sums[2] += a[2] * b[2];
        sums[3] += a[3] * b[3];
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        sums[0] += *a * *b;
    }
    let [a, b, c, d] = ((sums[0] + sums[1]) + (sums[2] + sums[3])).to_array();
    (a + b) + (c + d)
}
