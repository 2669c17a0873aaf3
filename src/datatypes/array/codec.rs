//! An array as a value of the keyspace, and in Redis's format.
//!
//! That is the number of elements, 1 and the index of the last insertion or else 0, and then each element in order: its
//! index, a tag and its value.

use std::any::Any;

use serde_bytes::Bytes;

use super::indexes::MAX_INDEX;
use super::value::Array;
use crate::rdb::{Format, Input, RdbError, Stop, ValueLoader, ValueType, codes};
use crate::rdb::{write_bytes, write_length, write_number};
use crate::text::element::parse_integer;
use crate::text::float::format_double;
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::{Pieces, Value};

pub static TYPE: ValueType = ValueType::new(Format::Array, start);

const STRING: u8 = 0;
/// These two have eight bytes, little-endian.
const INTEGER: u8 = 1;
const FLOAT: u8 = 2;
const SHORT_STRING: u8 = 3;

const MAX_SHORT_LEN: usize = 7;
const INTEGERS: std::ops::Range<i64> = -(1 << 61)..1 << 61;

const MALFORMED: RdbError = RdbError::Damaged("a malformed array");

fn write_value(out: &mut Vec<u8>, value: &[u8]) {
    if let Some(integer) = parse_integer(value).filter(|it| INTEGERS.contains(it)) {
        out.push(INTEGER);
        out.extend(integer.to_le_bytes());
    } else {
        out.push(if value.len() <= MAX_SHORT_LEN { SHORT_STRING } else { STRING });
        write_bytes(out, value);
    }
}

/// An earlier `last_inserted`, and what was at each index that has changed.
type WayBack<'a> = (Option<u64>, Vec<(u64, Option<&'a Bytes>)>);

impl Extension for Array {
    fn type_name(&self) -> &'static str {
        "array"
    }

    fn encoding(&self) -> &'static str {
        "sliced-array"
    }

    fn is_large(&self) -> bool {
        Array::is_large(self)
    }

    fn memory(&self, samples: usize) -> usize {
        Array::memory(self, samples)
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn unshare(&mut self) {
        Array::unshare(self);
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        Array::is_large(&self).then(|| Pieces::of(self.into_elements()))
    }

    fn write_way_back(&self, old: &dyn Extension) -> Option<Vec<u8>> {
        let old: &Self = (old as &dyn Any).downcast_ref()?;
        let elements = self.differences(old).map(|index| (index, old.get(index).map(Bytes::new)));
        let way: WayBack = (old.last_inserted, elements.collect());
        let is_same = way.1.is_empty() && way.0 == self.last_inserted;
        if is_same { Some(Vec::new()) } else { postcard::to_allocvec(&way).ok() }
    }

    fn go_back(&mut self, way: &[u8]) -> Option<()> {
        let (last_inserted, elements): WayBack = postcard::from_bytes(way).ok()?;
        let mut old = self.clone();
        old.last_inserted = last_inserted;
        for (index, value) in elements {
            match value {
                _ if index > MAX_INDEX => return None,
                Some(value) => _ = old.set(index, value),
                None => _ = old.remove(index, index),
            }
        }
        (old.count() > 0 && last_inserted <= Some(MAX_INDEX)).then(|| *self = old)
    }

    fn write(&self, out: &mut Output) -> u8 {
        write_length(out.bytes, self.count());
        out.bytes.push(self.last_inserted.is_some().into());
        self.last_inserted.into_iter().for_each(|index| write_number(out.bytes, index));
        out.each(self.clone().into_elements(), |out, element| {
            write_number(out, element.index);
            write_value(out, element.value());
        });
        codes::ARRAY
    }
}

struct Loader {
    array: Array,
    left: u64,
}

fn start(_: u8, input: &mut Input, _: &Limits) -> Result<Box<dyn ValueLoader>, Stop> {
    let (left, mut array) = (input.number()?, Array::default());
    array.last_inserted = match input.number()? {
        0 => None,
        1 => Some(Some(input.number()?).filter(|index| *index < u64::MAX).ok_or(MALFORMED)?),
        _ => return Err(MALFORMED.into()),
    };
    if left == 0 { Err(RdbError::EMPTY.into()) } else { Ok(Box::new(Loader { array, left })) }
}

/// Redis keeps a number as a float only if this is the text that it had.
fn text_of_float(value: f64) -> Vec<u8> {
    let text = format_double(value);
    let is_whole = text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
    [&text[..], if is_whole { b".0" } else { b"" }].concat()
}

impl ValueLoader for Loader {
    fn read_part(&mut self, input: &mut Input, _: &Limits) -> Result<Option<Value>, Stop> {
        let index = input.number()?;
        let value = match u8::try_from(input.number()?) {
            Ok(STRING | SHORT_STRING) => input.string()?.expand()?,
            Ok(INTEGER) => i64::from_le_bytes(input.array()?).to_string().into_bytes().into(),
            Ok(FLOAT) => text_of_float(f64::from_le_bytes(input.array()?)).into(),
            _ => return Err(MALFORMED.into()),
        };
        if index == u64::MAX || !self.array.set(index, &value) {
            return Err(MALFORMED.into());
        }
        self.left -= 1;
        Ok((self.left == 0).then(|| std::mem::take(&mut self.array).into()))
    }

    fn abandon(self: Box<Self>) -> Option<Value> {
        Some(self.array.into())
    }
}
