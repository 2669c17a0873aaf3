//! The definition of a vector field, and the interface of its index. Only this file is in the part `search`.

use std::ops::RangeInclusive;

use half::{bf16, f16};

use crate::resp::args::keyword;
use crate::resp::{Error, Outcome, is};
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

/// The sum of this many products of two bytes still fits in 32 bits.
pub const MAX_DIMENSIONS: usize = 32_768;
pub const MAX_M: usize = 512;
pub const MAX_EF_CONSTRUCTION: usize = 4096;
pub const MAX_EF_RUNTIME: usize = 1_000_000;

/// The type of a vector's elements, which are little-endian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Float32,
    Float64,
    Float16,
    BFloat16,
    Int8,
    Uint8,
}

impl Element {
    pub const ALL: [Self; 6] =
        [Self::Float32, Self::Float64, Self::Float16, Self::BFloat16, Self::Int8, Self::Uint8];

    pub fn name(self) -> &'static str {
        ["FLOAT32", "FLOAT64", "FLOAT16", "BFLOAT16", "INT8", "UINT8"][self as usize]
    }

    /// In bytes.
    pub fn width(self) -> usize {
        [4, 8, 2, 2, 1, 1][self as usize]
    }

    /// Appends the numbers. An integer type takes the whole part of each, or the nearest that fits.
    pub fn push(self, numbers: &[f64], out: &mut Vec<u8>) {
        #[inline(always)]
        fn fill<const WIDTH: usize>(room: &mut [u8], numbers: &[f64], write: impl Fn(f64) -> [u8; WIDTH]) {
            for (element, number) in room.as_chunks_mut().0.iter_mut().zip(numbers) {
                *element = write(*number);
            }
        }

        let start = out.len();
        out.resize(start + numbers.len() * self.width(), 0);
        let room = &mut out[start..];
        match self {
            Self::Float32 => fill(room, numbers, |it| (it as f32).to_le_bytes()),
            Self::Float64 => fill(room, numbers, f64::to_le_bytes),
            Self::Float16 => fill(room, numbers, |it| f16::from_f64(it).to_le_bytes()),
            Self::BFloat16 => fill(room, numbers, |it| bf16::from_f64(it).to_le_bytes()),
            Self::Int8 => fill(room, numbers, |it| (it as i8).to_le_bytes()),
            Self::Uint8 => fill(room, numbers, |it| [it as u8]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    /// The square of the Euclidean distance.
    L2,
    /// One minus the dot product.
    InnerProduct,
    /// One minus the cosine.
    Cosine,
}

impl Metric {
    pub const ALL: [Self; 3] = [Self::L2, Self::InnerProduct, Self::Cosine];

    pub fn name(self) -> &'static str {
        ["L2", "IP", "COSINE"][self as usize]
    }
}

/// The settings of an HNSW graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hnsw {
    /// The most links that a node has on an upper level. On the lowest it has twice as many.
    pub m: usize,
    pub ef_construction: usize,
    /// For searches that have no tuning of their own.
    pub tuning: Tuning,
}

/// How far a search of a graph looks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tuning {
    /// EF_RUNTIME: how many candidates it keeps. Without this, the distances that it meets decide.
    pub ef: Option<usize>,
    /// EPSILON: how far it looks beyond a radius, as a share of that radius.
    pub epsilon: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub(super) element: Element,
    pub(super) dimensions: usize,
    pub(super) metric: Metric,
    /// FLAT has none.
    pub(super) hnsw: Option<Hnsw>,
}

/// A value in FT.INFO.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    Text(&'static str),
    Integer(i64),
}

const UNKNOWN: &str = "Unknown argument";
const MISSING: &str = "Expected an argument, but none provided";
const NOT_A_NUMBER: &str = "Could not convert argument to expected type";
const OUT_OF_BOUNDS: &str = "Value is outside acceptable bounds";

fn bad_arguments(subject: &[&[u8]], cause: &str) -> Error {
    let lead = b"SEARCH_PARSE_ARGS Bad arguments for vector similarity ";
    Error::join(&[lead, &subject.concat(), b": ", cause.as_bytes()])
}

fn count_in(word: &[u8], range: RangeInclusive<usize>) -> Result<usize, &'static str> {
    let count = usize::try_from(parse_integer(word).ok_or(NOT_A_NUMBER)?);
    count.ok().filter(|count| range.contains(count)).ok_or(OUT_OF_BOUNDS)
}

/// The attributes that have been read so far.
struct Draft {
    element: Option<Element>,
    dimensions: Option<usize>,
    metric: Option<Metric>,
    hnsw: Option<Hnsw>,
}

impl Draft {
    fn set(&mut self, name: &[u8], value: &[u8]) -> Result<(), &'static str> {
        match (&*keyword(name), &mut self.hnsw) {
            (b"type", _) => {
                self.element = Some(Element::ALL.into_iter().find(|it| is(value, it.name())).ok_or(UNKNOWN)?)
            }
            (b"distance_metric", _) => {
                self.metric = Some(Metric::ALL.into_iter().find(|it| is(value, it.name())).ok_or(UNKNOWN)?)
            }
            (b"dim", _) => self.dimensions = Some(count_in(value, 1..=MAX_DIMENSIONS)?),
            // The index grows by pages of its own size.
            (b"initial_cap" | b"block_size", _) => _ = count_in(value, 0..=usize::MAX)?,
            (b"m", Some(hnsw)) => hnsw.m = count_in(value, 2..=MAX_M)?,
            (b"ef_construction", Some(hnsw)) => {
                hnsw.ef_construction = count_in(value, 1..=MAX_EF_CONSTRUCTION)?
            }
            (b"ef_runtime", Some(hnsw)) => hnsw.tuning.ef = Some(count_in(value, 1..=MAX_EF_RUNTIME)?),
            (b"epsilon", Some(hnsw)) => {
                let epsilon = parse_double(value).ok_or(NOT_A_NUMBER)?;
                if epsilon <= 0.0 || !epsilon.is_finite() {
                    return Err(OUT_OF_BOUNDS);
                }
                hnsw.tuning.epsilon = Some(epsilon);
            }
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }
}

impl Options {
    /// Reads what follows VECTOR in FT.CREATE. Also returns how many words that was.
    pub fn parse(words: &[&[u8]]) -> Outcome<(Self, usize)> {
        let algorithm = words.first().ok_or_else(|| bad_arguments(&[b"algorithm"], MISSING))?;
        let (algorithm, hnsw): (&[u8], _) = match &*keyword(algorithm) {
            b"flat" => (b"FLAT", None),
            b"hnsw" => (b"HNSW", Some(Hnsw { m: 16, ef_construction: 200, tuning: Tuning::default() })),
            b"svs-vamana" => {
                return Err(bad_arguments(&[b"algorithm"], "SVS-VAMANA is not supported, use HNSW or FLAT"));
            }
            _ => return Err(bad_arguments(&[b"algorithm"], UNKNOWN)),
        };
        let bad_count = |cause| bad_arguments(&[b"number of parameters"], cause);
        let count =
            words.get(1).ok_or(MISSING).and_then(|it| count_in(it, 0..=usize::MAX)).map_err(bad_count)?;
        if count % 2 != 0 {
            return Err(bad_count("Each attribute needs a name and a value"));
        }
        let attributes = words[2..].get(..count).ok_or_else(|| bad_count(MISSING))?;

        let mut draft = Draft { element: None, dimensions: None, metric: None, hnsw };
        for [name, value] in attributes.as_chunks().0 {
            draft.set(name, value).map_err(|cause| {
                bad_arguments(&[algorithm, b" index `", &name.to_ascii_uppercase(), b"`"], cause)
            })?;
        }
        let missing = |name: &str| {
            let lead = b"SEARCH_PARSE_ARGS Missing mandatory parameter: cannot create ";
            Error::join(&[lead, algorithm, b" index without specifying ", name.as_bytes(), b" argument"])
        };
        let options = Self {
            element: draft.element.ok_or_else(|| missing("TYPE"))?,
            dimensions: draft.dimensions.ok_or_else(|| missing("DIM"))?,
            metric: draft.metric.ok_or_else(|| missing("DISTANCE_METRIC"))?,
            hnsw: draft.hnsw,
        };
        Ok((options, 2 + count))
    }

    /// What FT.INFO says of the field after its type.
    pub fn describe(&self) -> Vec<(&'static str, Detail)> {
        let mut details = vec![
            ("algorithm", Detail::Text(if self.is_flat() { "FLAT" } else { "HNSW" })),
            ("data_type", Detail::Text(self.element.name())),
            ("dim", Detail::Integer(self.dimensions as i64)),
            ("distance_metric", Detail::Text(self.metric.name())),
        ];
        if let Some(hnsw) = self.hnsw {
            details.push(("M", Detail::Integer(hnsw.m as i64)));
            details.push(("ef_construction", Detail::Integer(hnsw.ef_construction as i64)));
        }
        details
    }

    pub fn is_flat(&self) -> bool {
        self.hnsw.is_none()
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The size of one vector.
    pub fn byte_len(&self) -> usize {
        self.dimensions * self.element.width()
    }

    /// Whether the bytes are one vector.
    pub fn accepts(&self, bytes: &[u8]) -> bool {
        bytes.len() == self.byte_len()
    }
}

/// The documents' exact vectors. They are read from the keys, so that the index needs no copy.
pub trait Exact {
    /// Appends the bytes that were inserted. If it appends nothing, the search passes over that document.
    fn read(&mut self, doc: u32, out: &mut Vec<u8>);

    /// These are about to be read, so their waits for memory may be made to overlap.
    fn warm(&self, _docs: &[u32]) {}
}

impl<F: FnMut(u32, &mut Vec<u8>)> Exact for F {
    fn read(&mut self, doc: u32, out: &mut Vec<u8>) {
        self(doc, out);
    }
}

pub type Stored<'a> = dyn Exact + 'a;

/// The index of one vector field. Documents are numbers, which should be small, since they index an array.
///
/// A search gives documents with their exact distances, nearest first, and the lower number first among equals.
/// A document is as near as the nearest of its vectors. `among`, which is sorted, limits it to those documents.
pub trait Vectors {
    /// `bytes` are one vector or several. Searches find them at once.
    fn insert(&mut self, doc: u32, bytes: &[u8]);

    fn remove(&mut self, doc: u32);

    /// Gives each document the number at its index in `numbers`, in the same order. `u32::MAX` removes it.
    fn renumber(&mut self, numbers: &[u32]);

    /// Does about a tenth of a millisecond of work on the graph. Returns whether more is left.
    fn work(&mut self) -> bool;

    /// How many vectors wait for their links, and so are scanned by every search. This can be 0 while `work`
    /// still has deleted vectors to take out.
    fn backlog(&self) -> usize;

    fn nearest(
        &self,
        query: &[u8],
        k: usize,
        among: Option<&[u32]>,
        tuning: &Tuning,
        stored: &mut Stored,
    ) -> Vec<(u32, f64)>;

    /// The documents whose distance is at most `radius`.
    fn within(
        &self,
        query: &[u8],
        radius: f64,
        among: Option<&[u32]>,
        tuning: &Tuning,
        stored: &mut Stored,
    ) -> Vec<(u32, f64)>;

    /// Appends a piece of the graph of about 64 KB, or nothing if there is no graph. The first cursor is 0, and
    /// each call returns the next, or `None` with the last piece. The index may change between calls.
    fn save(&self, cursor: usize, out: &mut Vec<u8>) -> Option<usize>;

    /// Takes a piece that `save` wrote, before any insert. One that is damaged or does not fit is ignored.
    fn load(&mut self, piece: &[u8]);

    /// Follows `load`, once all documents have been inserted. Until then `work` does nothing.
    fn finish_loading(&mut self);

    /// In bytes.
    fn memory(&self) -> usize;
}
