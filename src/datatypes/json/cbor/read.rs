//! Reads a stored document as its bytes arrive, and trusts none of it.

use super::*;
use crate::datatypes::json::value::{Builder, Container, Node, Number, Precision, flat};
use crate::rdb::{Input, RdbError, Stop};

pub const MALFORMED: RdbError = RdbError::Damaged("a JSON document that is malformed or too large");

/// What a container holds.
#[derive(Clone, Copy, PartialEq)]
enum Items {
    Values,
    /// Each name counts as an item too.
    Members,
    Packed(Packed),
}

#[derive(Clone, Copy, PartialEq)]
enum Packed {
    /// With the width in bytes.
    Unsigned(usize),
    Signed(usize),
    Float(Precision),
}

impl Packed {
    fn of_tag(tag: u64) -> Option<Self> {
        let find = |tags: [u64; 4]| tags.iter().position(|it| *it == tag);
        (find(FLOAT_ARRAYS).map(|index| Self::Float(Precision::ALL[index])))
            .or(find(UNSIGNED_ARRAYS).map(|index| Self::Unsigned(1 << index)))
            .or(find(SIGNED_ARRAYS).map(|index| Self::Signed(1 << index)))
    }

    fn width(self) -> usize {
        match self {
            Self::Unsigned(width) | Self::Signed(width) => width,
            Self::Float(precision) => precision.width(),
        }
    }

    fn read(self, input: &mut Input) -> Result<Number, Stop> {
        let bytes = input.take(self.width())?;
        match self {
            Self::Unsigned(_) => Ok(Number::of_unsigned(flat::little_endian(bytes))),
            Self::Signed(_) => Ok(Number::Integer(flat::signed_little_endian(bytes))),
            Self::Float(precision) => float(precision, flat::little_endian(bytes)),
        }
    }
}

fn float(precision: Precision, bits: u64) -> Result<Number, Stop> {
    Ok(Number::Float(Some(precision.decode(bits)).filter(|value| value.is_finite()).ok_or(MALFORMED)?))
}

/// The major type, the five bits beside it, and the argument.
fn head(input: &mut Input) -> Result<(u8, u8, u64), Stop> {
    let first = input.byte()?;
    let argument = match first & 31 {
        small @ ..FOLLOWS => small.into(),
        code @ FOLLOWS..28 => {
            input.take(1 << (code - FOLLOWS))?.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
        }
        _ => return Err(MALFORMED.into()),
    };
    Ok((first >> 5, first & 31, argument))
}

pub struct Decoder {
    built: Builder,
    /// The containers that it is in, each with the number of items still to come.
    open: Vec<(Items, u64)>,
    has_ended: bool,
}

/// `None` unless the bytes are one whole value.
pub fn decode(bytes: &[u8]) -> Option<Node> {
    let mut decoder = Decoder::new();
    (decoder.feed(bytes).ok()? == bytes.len() && decoder.has_ended()).then(|| decoder.finish())
}

impl Decoder {
    pub fn new() -> Self {
        Self { built: Builder::new(0), open: Vec::new(), has_ended: false }
    }

    /// Reads the items that are whole, and returns how many bytes those took.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<usize, RdbError> {
        let (mut input, mut used) = (Input(bytes), 0);
        while !self.has_ended {
            match self.item(&mut input) {
                Ok(()) if self.built.is_too_large() => return Err(MALFORMED),
                Ok(()) => used = bytes.len() - input.0.len(),
                Err(Stop::Incomplete) => break,
                Err(Stop::Failed(error)) => return Err(error),
            }
        }
        Ok(used)
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// If it has not ended, this gives what there is to free.
    pub fn finish(self) -> Node {
        if self.has_ended { self.built.finish() } else { self.built.abandon() }
    }

    /// Reads a name, a scalar or the start of a container. Changes nothing if the input ends within it.
    fn item(&mut self, input: &mut Input) -> Result<(), Stop> {
        match self.open.last_mut() {
            Some((Items::Packed(packed), _)) => self.built.number(packed.read(input)?),
            Some((Items::Members, left)) if left.is_multiple_of(2) => {
                let (TEXT, _, len) = head(input)? else { return Err(MALFORMED.into()) };
                self.built.string(text(input, len)?);
                *left -= 1;
                return Ok(());
            }
            _ => {
                if let Some((container, items, count)) = self.value(input)? {
                    self.built.begin(container).then_some(()).ok_or(MALFORMED)?;
                    if count > 0 {
                        self.open.push((items, count));
                        return Ok(());
                    }
                    self.built.end();
                }
            }
        }
        // A value has ended, and so may the containers around it.
        while let Some((_, left)) = self.open.last_mut() {
            self.built.end_child();
            *left -= 1;
            if *left > 0 {
                return Ok(());
            }
            self.open.pop();
            self.built.end();
        }
        self.has_ended = true;
        Ok(())
    }

    /// Adds a scalar, or returns the container that starts here.
    fn value(&mut self, input: &mut Input) -> Result<Option<(Container, Items, u64)>, Stop> {
        match head(input)? {
            (UNSIGNED, _, value) => self.built.number(Number::of_unsigned(value)),
            (NEGATIVE, _, value @ ..0x8000_0000_0000_0000) => {
                self.built.number(Number::Integer(!value as i64))
            }
            (TEXT, _, len) => self.built.string(text(input, len)?),
            (ARRAY, _, count) => return Ok(Some((Container::ARRAY, Items::Values, count))),
            (MAP, _, count) => {
                return Ok(Some((Container::Object, Items::Members, count.checked_mul(2).ok_or(MALFORMED)?)));
            }
            (TAG, _, tag) => {
                let (packed, (major, _, len)) = (Packed::of_tag(tag).ok_or(MALFORMED)?, head(input)?);
                if major != BYTES || !len.is_multiple_of(packed.width() as u64) {
                    return Err(MALFORMED.into());
                }
                let container = match packed {
                    Packed::Float(precision) if len > 0 => Container::Array(precision),
                    _ => Container::ARRAY,
                };
                return Ok(Some((container, Items::Packed(packed), len / packed.width() as u64)));
            }
            (SIMPLE, NULL, _) => self.built.null(),
            (SIMPLE, code @ (FALSE | TRUE), _) => self.built.boolean(code == TRUE),
            (SIMPLE, code @ 25.., bits) => {
                let precision = [Precision::F16, Precision::F32, Precision::F64][usize::from(code - 25)];
                self.built.number(float(precision, bits)?);
            }
            _ => return Err(MALFORMED.into()),
        }
        Ok(None)
    }
}

fn text<'a>(input: &mut Input<'a>, len: u64) -> Result<&'a [u8], Stop> {
    let bytes = input.take(len.try_into().map_err(|_| MALFORMED)?)?;
    Ok(str::from_utf8(bytes).map_err(|_| MALFORMED)?.as_bytes())
}
