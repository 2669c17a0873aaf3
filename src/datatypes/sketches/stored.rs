//! What every sketch shares as a key's value: its form in RDB, its loading in slices and its freeing.
//!
//! A sketch lists its [`Part`]s, and is built again from them. In RDB each part is one or more fields of a module's value.

use std::any::Any;

use super::pages::{PAGE, Pages};
use super::way_back;
use crate::rdb::module::{self, Field, ModuleName};
use crate::rdb::{Format, Input, RdbError, Stop, ValueLoader, ValueType};
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::lzf;
use crate::types::output::Output;
use crate::types::value::{Pieces, Value};

const MALFORMED: RdbError = RdbError::Damaged("a malformed filter or sketch, or one in an unknown encoding");
/// How much of a compressed array one step expands. It can become 88 times as much.
const COMPRESSED_STEP: usize = 1024;

pub enum Part<'a> {
    Integer(u64),
    Double(f64),
    Array(&'a Pages),
    /// Short strings, from a frozen copy. They come last.
    Records(Box<dyn Iterator<Item = Vec<u8>>>),
}

pub trait Sketch: Clone + Default + 'static {
    /// What TYPE replies.
    const TYPE: &'static str;
    /// Where Redis's layout is not documented, a name of Minium's own keeps each side from misreading the other's.
    const NAME: ModuleName;
    const VERSION: u16 = 1;
    /// The strings after so many are records.
    const ARRAYS: usize = usize::MAX;

    fn parts(&self) -> Vec<Part<'_>>;

    /// Trusts nothing. A double comes as its bits.
    fn from_parts(numbers: &[u64], arrays: Vec<Pages>) -> Option<Self>;

    fn add_record(&mut self, _record: &[u8]) -> Option<()> {
        None
    }

    /// What it has allocated, going by `samples` of its records.
    fn allocated(&self, samples: usize) -> usize;

    /// The steps of freeing a large one.
    fn pieces(self) -> Pieces;
}

pub fn pieces_of(arrays: Vec<Pages>) -> Pieces {
    Pieces::of(arrays.into_iter().flat_map(Pages::into_pages))
}

impl<T: Sketch> Extension for T {
    fn type_name(&self) -> &'static str {
        T::TYPE
    }

    fn is_large(&self) -> bool {
        self.allocated(1) > PAGE
    }

    fn memory(&self, samples: usize) -> usize {
        self.allocated(samples)
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn allows_copy(&self) -> bool {
        false
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        self.is_large().then(|| self.pieces())
    }

    fn write(&self, out: &mut Output) -> u8 {
        write_parts(out, T::NAME, T::VERSION, self.parts())
    }

    fn write_way_back(&self, old: &dyn Extension) -> Option<Vec<u8>> {
        let old: &Self = (old as &dyn Any).downcast_ref()?;
        let way = way_back::write(old.parts(), self.parts())?;
        Some(if way == way_back::write(self.parts(), self.parts())? { Vec::new() } else { way })
    }

    fn go_back(&mut self, way: &[u8]) -> Option<()> {
        let old = way_back::read(way, self.parts())?;
        let mut sketch = Self::from_parts(&old.numbers, old.arrays)?;
        old.records.into_iter().try_for_each(|record| sketch.add_record(record))?;
        *self = sketch;
        Some(())
    }
}

#[inline(never)]
fn write_parts(out: &mut Output, name: ModuleName, version: u16, parts: Vec<Part>) -> u8 {
    module::write(out, name, version, |out| {
        for part in parts {
            match part {
                Part::Integer(number) => Field::Integer(number).write(out.bytes),
                Part::Double(number) => Field::Double(number).write(out.bytes),
                Part::Array(array) => {
                    module::start_string(out.bytes, array.len());
                    out.each(array.clone().into_pages(), |out, page| out.extend_from_slice(&page));
                }
                Part::Records(records) => out.each(records, |out, it| Field::String(it.into()).write(out)),
            }
        }
    })
}

pub const fn type_of<T: Sketch>() -> ValueType {
    ValueType::new(Format::Module(T::NAME), start::<T>)
}

fn start<T: Sketch>(_: u8, input: &mut Input, _: &Limits) -> Result<Box<dyn ValueLoader>, Stop> {
    if module::read_version(input)? != T::VERSION {
        return Err(MALFORMED.into());
    }
    Ok(Box::new(Loader::<T> { head: Head::default(), sketch: None }))
}

struct Loader<T> {
    head: Head,
    /// From the first record on.
    sketch: Option<T>,
}

impl<T: Sketch> ValueLoader for Loader<T> {
    fn read_part(&mut self, input: &mut Input, _: &Limits) -> Result<Option<Value>, Stop> {
        if self.sketch.is_none() && self.head.read_part(input, T::ARRAYS)? {
            return Ok(None);
        }
        let field = module::read_field(input)?;
        let build = || T::from_parts(&self.head.numbers, std::mem::take(&mut self.head.arrays));
        let mut sketch = self.sketch.take().or_else(build).ok_or(MALFORMED)?;
        let added = match field {
            None => return Ok(Some(sketch.into())),
            Some(Field::String(record)) => sketch.add_record(&record),
            Some(_) => None,
        };
        self.sketch = Some(sketch);
        Ok(added.map(|()| None).ok_or(MALFORMED)?)
    }

    fn abandon(self: Box<Self>) -> Option<Value> {
        let Self { head, sketch } = *self;
        Some(sketch.map_or_else(|| head.into_remains().into(), Value::from))
    }
}

/// The numbers and the arrays, as far as they have been read. Memory is taken only for bytes that have arrived.
#[derive(Default)]
struct Head {
    numbers: Vec<u64>,
    arrays: Vec<Pages>,
    open: Option<OpenArray>,
}

impl Head {
    /// Returns false, and reads nothing, at a record or the end.
    #[inline(never)]
    fn read_part(&mut self, input: &mut Input, most_arrays: usize) -> Result<bool, Stop> {
        if let Some(open) = &mut self.open {
            if open.read_part(input)? {
                self.arrays.extend(self.open.take().map(|open| open.pages));
            }
            return Ok(true);
        }
        let takes_array = self.arrays.len() < most_arrays;
        if takes_array && let Some((len, compressed_len)) = module::read_lengths_of_string(input)? {
            self.open = Some(OpenArray::new(len, compressed_len));
            return Ok(true);
        }
        let mut rest = Input(input.0);
        match module::read_field(&mut rest)? {
            Some(Field::Integer(number)) => self.numbers.push(number),
            Some(Field::Double(number)) => self.numbers.push(number.to_bits()),
            // Bytes that happen to be digits are stored as an integer.
            Some(Field::String(bytes)) if takes_array => {
                self.arrays.push_mut(Pages::default()).extend(&bytes)
            }
            _ => return Ok(false),
        }
        *input = rest;
        Ok(true)
    }

    fn into_remains(mut self) -> Remains {
        self.arrays.extend(self.open.map(|open| open.pages));
        Remains(self.arrays)
    }
}

struct OpenArray {
    pages: Pages,
    /// The latest bytes. Compressed data may refer to them.
    recent: Vec<u8>,
    len: usize,
    /// How many bytes of the input are still to come.
    stored_left: usize,
    is_compressed: bool,
}

impl OpenArray {
    fn new(len: usize, compressed_len: Option<usize>) -> Self {
        let (stored_left, is_compressed) = (compressed_len.unwrap_or(len), compressed_len.is_some());
        Self { pages: Pages::default(), recent: Vec::new(), len, stored_left, is_compressed }
    }

    /// Returns whether it is whole.
    fn read_part(&mut self, input: &mut Input) -> Result<bool, Stop> {
        let step = if self.is_compressed { COMPRESSED_STEP } else { PAGE };
        let arrived = &input.0[..input.0.len().min(self.stored_left).min(step)];
        let used = if self.is_compressed {
            let (is_last, wanted) = (arrived.len() == self.stored_left, self.len - self.pages.len());
            lzf::expand_part(arrived, is_last, wanted, &mut self.recent).map_err(RdbError::from)?
        } else {
            self.recent.extend_from_slice(arrived);
            arrived.len()
        };
        if used == 0 && self.stored_left > 0 {
            return Err(Stop::Incomplete);
        }
        self.stored_left -= input.take(used)?.len();
        let settled = match self.stored_left {
            0 => self.recent.len(),
            _ => self.recent.len().saturating_sub(lzf::MAX_DISTANCE) / PAGE * PAGE,
        };
        self.pages.extend(&self.recent[..settled]);
        self.recent.drain(..settled);
        Ok(self.stored_left == 0)
    }
}

/// The arrays of a load that was given up. They are a value only so that they can be freed in slices.
#[derive(Clone, Default)]
struct Remains(Vec<Pages>);

impl Extension for Remains {
    fn type_name(&self) -> &'static str {
        "none"
    }

    fn is_large(&self) -> bool {
        true
    }

    fn memory(&self, _: usize) -> usize {
        self.0.iter().map(Pages::memory).sum()
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        Some(pieces_of(self.0))
    }

    fn write(&self, _: &mut Output) -> u8 {
        unreachable!("it is never a key's value")
    }
}
