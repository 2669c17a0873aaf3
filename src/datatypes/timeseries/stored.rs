//! A series as a key's value, and in RDB.
//!
//! Each field is a string in postcard's encoding. The first has the settings, the links and the newest samples, and each
//! of the others is a closed chunk.

use std::any::Any;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::chunk::{Chunk, Encoder, MAX_SAMPLES, Sample};
use super::commands::edits::{EDIT, RENAMED};
use super::rules::{Links, Rule};
use super::samples::{Samples, Span};
use super::series::{Series, Settings};
use crate::memory;
use crate::rdb::module::{self, Field, ModuleLoader, ModuleName};
use crate::rdb::{RdbError, ValueType};
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::{Pieces, Value};

/// Redis's layout is not documented. Under a name of its own, neither side can misread the other's.
pub const NAME: ModuleName = ModuleName::new(b"Minium-TS");
pub static TYPE: ValueType = ValueType::of_module::<Loader>();

const VERSION: u16 = 1;
const MAX_SMALL_CHUNKS: usize = 4;
const MALFORMED: RdbError = RdbError::Damaged("a malformed time series");

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("a vector has room")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// What a write usually changes.
#[derive(Serialize, Deserialize)]
struct Tail {
    links: Links,
    open: Chunk,
    newest: Option<Sample>,
}

impl Tail {
    fn of(Series { links, samples, .. }: &Series) -> Self {
        Self { links: links.clone(), open: samples.open.chunk.clone(), newest: samples.newest }
    }

    /// `None` unless it is sound, and can follow the closed chunks.
    fn attach_to(self, series: &mut Series) -> Option<()> {
        let closed = &series.samples.closed;
        let mut last = closed.range(0..closed.len()).next_back().map_or(-1, |chunk| chunk.last);
        let mut open = Encoder::default();
        if self.open.len > 0 {
            (self.open.is_valid() && self.open.len < MAX_SAMPLES && self.open.first > last).then_some(())?;
            self.open.iter().for_each(|sample| open.push(sample));
            last = self.open.last;
        }
        (self.newest.map_or(last < 0, |newest| newest.time > last) && self.links.are_valid()).then_some(())?;
        series.samples.open = open;
        series.samples.newest = self.newest;
        series.links = self.links;
        Some(())
    }
}

/// `None` unless the chunk is sound, and overlaps no other.
fn add_checked(samples: &mut Samples, chunk: Chunk) -> Option<()> {
    let fits = chunk.is_valid() && samples.ranks(Span { from: chunk.first, to: chunk.last }).is_empty();
    fits.then(|| samples.add_chunk(chunk))
}

/// What turns a series into an earlier copy of itself.
#[derive(Serialize, Deserialize)]
struct WayBack {
    /// Its open chunk lacks the first bytes, which the later one has too.
    tail: Tail,
    shared_bytes: usize,
    /// The first times of the closed chunks that go.
    added: Vec<i64>,
    removed: Vec<Chunk>,
}

impl WayBack {
    fn between(new: &Series, old: &Series) -> Self {
        let mut tail = Tail::of(old);
        let pairs = tail.open.bytes.iter().zip(&new.samples.open.chunk.bytes);
        let shared_bytes = pairs.take_while(|(old, new)| old == new).count();
        tail.open.bytes.drain(..shared_bytes);

        let (mut added, mut removed) = (Vec::new(), Vec::new());
        let [old, new] = [old, new].map(|series| &series.samples.closed);
        let mut new = new.range(0..new.len()).peekable();
        for chunk in old.range(0..old.len()) {
            while let Some(other) = new.next_if(|it| !Rc::ptr_eq(it, chunk) && it.first <= chunk.first) {
                added.push(other.first);
            }
            if new.next_if(|it| Rc::ptr_eq(it, chunk)).is_none() {
                removed.push(Chunk::clone(chunk));
            }
        }
        added.extend(new.map(|chunk| chunk.first));
        Self { tail, shared_bytes, added, removed }
    }

    fn follow(mut self, mut series: Series) -> Option<Series> {
        let shared = series.samples.open.chunk.bytes.get(..self.shared_bytes)?;
        self.tail.open.bytes = [shared, &self.tail.open.bytes].concat();
        for first in self.added {
            let rank = series.samples.ranks(Span::at(first)).next()?;
            series.samples.take_chunk(rank);
        }
        self.removed.into_iter().try_for_each(|chunk| add_checked(&mut series.samples, chunk))?;
        self.tail.attach_to(&mut series)?;
        Some(series)
    }
}

impl Extension for Series {
    fn type_name(&self) -> &'static str {
        "TSDB-TYPE"
    }

    fn is_large(&self) -> bool {
        self.samples.closed.len() > MAX_SMALL_CHUNKS
    }

    fn memory(&self, samples: usize) -> usize {
        let of_bytes = |len| memory::of_buffer::<u8>(len);
        let (closed, labels) = (&self.samples.closed, &self.settings.labels);
        let chunks = closed.range(0..closed.len());
        let mut sizes = chunks.map(|chunk| memory::of_shared::<Chunk>() + of_bytes(chunk.bytes.capacity()));
        let words = labels.iter().flat_map(|(name, value)| [&name[..], &value[..]]).chain(self.links.names());
        closed.memory(samples)
            + memory::estimate(closed.len(), samples, &mut sizes)
            + of_bytes(self.samples.open.chunk.bytes.capacity())
            + memory::of_shared::<Settings>()
            + memory::of_buffer::<[Vec<u8>; 2]>(labels.capacity())
            + memory::of_buffer::<Rule>(self.links.rules.capacity())
            + words.map(|word| of_bytes(word.len())).sum::<usize>()
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn unshare(&mut self) {
        Rc::make_mut(&mut self.settings);
        for chunk in std::mem::take(&mut self.samples.closed).into_reversed() {
            self.samples.closed.insert(Rc::new(Chunk::clone(&chunk)), |_| false);
        }
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        self.is_large().then(|| Pieces::of(self.samples.closed.into_pieces()))
    }

    fn write(&self, out: &mut Output) -> u8 {
        module::write(out, NAME, VERSION, |out| {
            Field::String(encode(&(&*self.settings, Tail::of(self))).into()).write(out.bytes);
            let closed = self.samples.closed.clone();
            let chunks = (0..closed.len()).filter_map(move |rank| closed.get(rank).cloned());
            out.each(chunks, |out, chunk| Field::String(encode(&*chunk).into()).write(out));
        })
    }

    /// New settings have none, since the index of labels must hear of their return.
    fn write_way_back(&self, old: &dyn Extension) -> Option<Vec<u8>> {
        let old =
            (old as &dyn Any).downcast_ref::<Self>().filter(|it| Rc::ptr_eq(&it.settings, &self.settings))?;
        let way = WayBack::between(self, old);
        let is_same = way.added.is_empty()
            && way.removed.is_empty()
            && encode(&Tail::of(self)) == encode(&Tail::of(old));
        Some(if is_same { Vec::new() } else { encode(&way) })
    }

    fn go_back(&mut self, way: &[u8]) -> Option<()> {
        *self = decode::<WayBack>(way)?.follow(self.clone())?;
        Some(())
    }

    fn linked_keys(&self) -> Vec<&[u8]> {
        self.links.names().collect()
    }

    fn follow_rename(&mut self, from: &[u8], to: &[u8]) -> [&'static [u8]; 2] {
        self.links.rename(from, to);
        [EDIT, RENAMED]
    }
}

#[derive(Default)]
struct Loader {
    series: Series,
    tail: Option<Tail>,
}

impl ModuleLoader for Loader {
    const NAME: ModuleName = NAME;

    fn new(version: u16) -> Result<Self, RdbError> {
        (version == VERSION).then(Self::default).ok_or(MALFORMED)
    }

    fn add(&mut self, field: Field, _: &Limits) -> Result<(), RdbError> {
        let Field::String(bytes) = field else { return Err(MALFORMED) };
        if self.tail.is_some() {
            return decode(&bytes).and_then(|it| add_checked(&mut self.series.samples, it)).ok_or(MALFORMED);
        }
        let (settings, tail) =
            decode::<(Settings, Tail)>(&bytes).filter(|it| it.0.are_valid()).ok_or(MALFORMED)?;
        self.series.settings = Rc::new(settings);
        self.tail = Some(tail);
        Ok(())
    }

    fn finish(mut self) -> Result<Value, RdbError> {
        self.tail.and_then(|tail| tail.attach_to(&mut self.series)).ok_or(MALFORMED)?;
        Ok(self.series.into())
    }

    fn abandon(self) -> Option<Value> {
        Some(self.series.into())
    }
}
