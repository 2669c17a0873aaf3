//! The framing in which Redis stores the value of a module's type.
//!
//! A value is a 64-bit ID, then tagged fields, then an end mark. The ID holds the type's name, in nine letters of six
//! bits, and then ten bits for the version of its encoding. What the fields mean is the type's own matter.

use std::borrow::Cow;
use std::fmt::{self, Write};

use super::codes::MODULE;
use super::error::{RdbError, Stop};
use super::file::MODULE_DATA;
use super::primitives::{Input, write_bytes, write_length, write_number};
use super::registry::{Format, ValueLoader, ValueType};
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::Value;

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const NAME_LEN: usize = 9;
const VERSION_BITS: u32 = 10;

const END: u8 = 0;
/// Redis defines this tag, and writes signed integers under the next one.
const SIGNED: u8 = 1;
const UNSIGNED: u8 = 2;
const FLOAT: u8 = 3;
const DOUBLE: u8 = 4;
const STRING: u8 = 5;

/// The name of a module's type, such as `ReJSON-RL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModuleName(u64);

impl ModuleName {
    /// For a constant: a letter outside the alphabet stops the build.
    pub const fn new(name: &[u8; NAME_LEN]) -> Self {
        let (mut bits, mut index) = (0, 0);
        while index < NAME_LEN {
            let mut letter = 0;
            while ALPHABET[letter] != name[index] {
                letter += 1;
            }
            bits = bits << 6 | letter as u64;
            index += 1;
        }
        Self(bits)
    }

    pub(super) fn of_id(id: u64) -> Self {
        Self(id >> VERSION_BITS)
    }
}

impl fmt::Display for ModuleName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        (0..NAME_LEN)
            .rev()
            .try_for_each(|place| out.write_char(ALPHABET[(self.0 >> (6 * place) & 63) as usize].into()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Field<'a> {
    /// A signed integer is stored as its bits.
    Integer(u64),
    Float(f32),
    Double(f64),
    String(Cow<'a, [u8]>),
}

impl Field<'_> {
    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Integer(value) => {
                out.push(UNSIGNED);
                write_number(out, *value);
            }
            Self::Float(value) => {
                out.push(FLOAT);
                out.extend(value.to_le_bytes());
            }
            Self::Double(value) => {
                out.push(DOUBLE);
                out.extend(value.to_le_bytes());
            }
            Self::String(bytes) => {
                out.push(STRING);
                write_bytes(out, bytes);
            }
        }
    }
}

/// A record with no content. Redis refuses a file that has one, unless it has a module of this name.
pub fn write_requirement(out: &mut Vec<u8>, name: ModuleName) {
    const BEFORE_KEYS: u64 = 1;
    out.push(MODULE_DATA);
    write_number(out, name.0 << VERSION_BITS);
    Field::Integer(BEFORE_KEYS).write(out);
    out.push(END);
}

/// Starts a [`Field::String`] whose bytes the caller writes.
pub fn start_string(out: &mut Vec<u8>, len: usize) {
    out.push(STRING);
    write_length(out, len);
}

/// If the next field is a string that is stored as it is, reads up to its bytes and returns their number.
pub fn read_start_of_string(input: &mut Input) -> Result<Option<usize>, Stop> {
    let mut rest = Input(input.0);
    if rest.byte()? == STRING
        && let Some((len, None)) = rest.string_lengths()?
    {
        *input = rest;
        return Ok(Some(len));
    }
    Ok(None)
}

/// If the next field is a string that is not stored as an integer, reads up to its bytes. Returns its length, and how
/// long it is compressed, if it is.
pub fn read_lengths_of_string(input: &mut Input) -> Result<Option<(usize, Option<usize>)>, Stop> {
    let mut rest = Input(input.0);
    let lengths = if rest.byte()? == STRING { rest.string_lengths()? } else { None };
    if lengths.is_some() {
        *input = rest;
    }
    Ok(lengths)
}

/// Reads a value's ID.
pub fn read_version(input: &mut Input) -> Result<u16, Stop> {
    Ok((input.number()? % (1 << VERSION_BITS)) as u16)
}

/// `None` at the end mark.
pub fn read_field<'a>(input: &mut Input<'a>) -> Result<Option<Field<'a>>, Stop> {
    Ok(Some(match u8::try_from(input.number()?) {
        Ok(END) => return Ok(None),
        Ok(SIGNED | UNSIGNED) => Field::Integer(input.number()?),
        Ok(FLOAT) => Field::Float(f32::from_le_bytes(input.array()?)),
        Ok(DOUBLE) => Field::Double(f64::from_le_bytes(input.array()?)),
        Ok(STRING) => Field::String(input.string()?.expand()?),
        _ => return Err(RdbError::Damaged("malformed data of a module").into()),
    }))
}

/// Frames the [`Field`]s that `write_fields` writes, and returns the type code. `version` is below 1024.
pub fn write(out: &mut Output, name: ModuleName, version: u16, write_fields: impl FnOnce(&mut Output)) -> u8 {
    write_number(out.bytes, name.0 << VERSION_BITS | u64::from(version));
    write_fields(out);
    out.bytes.push(END);
    MODULE
}

/// Builds a value from its fields, which arrive one at a time and cannot be trusted.
pub trait ModuleLoader: Sized + 'static {
    const NAME: ModuleName;

    /// It refuses a version that it cannot read.
    fn new(version: u16) -> Result<Self, RdbError>;

    fn add(&mut self, field: Field, limits: &Limits) -> Result<(), RdbError>;

    /// It refuses fields that end too soon.
    fn finish(self) -> Result<Value, RdbError>;

    /// What has been read so far, if it may be too large to free at once.
    fn abandon(self) -> Option<Value> {
        None
    }
}

impl ValueType {
    pub const fn of_module<L: ModuleLoader>() -> Self {
        Self::new(Format::Module(L::NAME), start::<L>)
    }
}

/// `None` after the end mark.
struct Framed<L>(Option<L>);

fn start<L: ModuleLoader>(_: u8, input: &mut Input, _: &Limits) -> Result<Box<dyn ValueLoader>, Stop> {
    Ok(Box::new(Framed(Some(L::new(read_version(input)?)?))))
}

impl<L: ModuleLoader> ValueLoader for Framed<L> {
    fn read_part(&mut self, input: &mut Input, limits: &Limits) -> Result<Option<Value>, Stop> {
        if let (Some(field), Some(loader)) = (read_field(input)?, &mut self.0) {
            loader.add(field, limits)?;
            return Ok(None);
        }
        Ok(Some(self.0.take().ok_or(RdbError::CUT_SHORT)?.finish()?))
    }

    fn abandon(self: Box<Self>) -> Option<Value> {
        self.0?.abandon()
    }
}
