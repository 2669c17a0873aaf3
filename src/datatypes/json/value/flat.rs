//! The encoding of a value in one buffer.
//!
//! A value starts with a tag. A container then has the size of its contents in two bytes, so it can be skipped at
//! once, and an object holds a string before each value. A string's tag tells whether it prints without escapes.
//! Only this module writes such buffers, so reading trusts them.

use wide::u8x16;

use super::number::{Number, Precision};
use super::view::Shape;

/// The most bytes that a change has to copy, and that a lookup has to walk.
pub const MAX_CONTAINER: usize = 4096;
pub const HEADER: usize = 3;
pub const MAX_NUMBER: usize = 9;
const LONG_HEADER: usize = 5;

pub const NULL: u8 = 0;
pub const FALSE: u8 = 1;
pub const TRUE: u8 = 2;
const UNSIGNED: u8 = 3;
/// And the next three, for 1, 2, 4 and 8 bytes.
const INTEGER: u8 = 4;
/// And the next three, for each [`Precision`].
const FLOAT: u8 = 8;
const OBJECT: u8 = 12;
/// And the next three, for each [`Precision`].
const ARRAY: u8 = 13;
const LONG_STRING: u8 = 17;
const ESCAPED_STRING: u8 = 18;
/// With the value added.
const SMALL_INTEGER: u8 = 19;
/// With the length added.
const SHORT_STRING: u8 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Object,
    Array(Precision),
}

impl Container {
    pub const ARRAY: Self = Self::Array(Precision::F64);

    pub fn header(self, contents: usize) -> [u8; HEADER] {
        let tag = if let Self::Array(precision) = self { ARRAY + precision as u8 } else { OBJECT };
        [tag, contents as u8, (contents >> 8) as u8]
    }

    #[inline]
    pub fn of(value: &[u8]) -> Option<Self> {
        match value[0] {
            OBJECT => Some(Self::Object),
            tag @ ARRAY..LONG_STRING => Some(Self::Array(Precision::ALL[usize::from(tag - ARRAY)])),
            _ => None,
        }
    }

    /// For an array whose numbers have all been rounded to less than a double.
    pub fn narrow_precision(self) -> Option<Precision> {
        if let Self::Array(precision) = self {
            Some(precision).filter(|it| *it != Precision::F64)
        } else {
            None
        }
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte))
}

pub fn signed_little_endian(bytes: &[u8]) -> i64 {
    let unused = 64 - 8 * bytes.len();
    (little_endian(bytes) << unused) as i64 >> unused
}

/// Takes the first value.
#[inline(never)]
pub fn take<'a>(values: &mut &'a [u8]) -> &'a [u8] {
    let size = match values[0] {
        tag @ SHORT_STRING.. => 1 + usize::from(tag - SHORT_STRING),
        tag @ ..OBJECT => [1, 1, 1, 9, 2, 3, 5, 9, 3, 3, 5, 9u8][usize::from(tag)].into(),
        OBJECT..LONG_STRING => HEADER + usize::from(u16::from_le_bytes([values[1], values[2]])),
        LONG_STRING | ESCAPED_STRING => LONG_HEADER + little_endian(&values[1..LONG_HEADER]) as usize,
        SMALL_INTEGER.. => 1,
    };
    let (first, rest) = values.split_at(size);
    *values = rest;
    first
}

#[inline(never)]
pub fn shape(value: &[u8]) -> Shape<'_> {
    let rest = &value[1..];
    Shape::Number(match value[0] {
        NULL => return Shape::Null,
        tag @ (FALSE | TRUE) => return Shape::Boolean(tag == TRUE),
        OBJECT => return Shape::Object,
        ARRAY..LONG_STRING => return Shape::Array,
        LONG_STRING | ESCAPED_STRING | SHORT_STRING.. => return Shape::String(text(value)),
        UNSIGNED => Number::Unsigned(little_endian(rest)),
        INTEGER..FLOAT => Number::Integer(signed_little_endian(rest)),
        tag @ FLOAT..OBJECT => {
            Number::Float(Precision::ALL[usize::from(tag - FLOAT)].decode(little_endian(rest)))
        }
        tag @ SMALL_INTEGER.. => Number::Integer((tag - SMALL_INTEGER).into()),
    })
}

const SINGLE: u8 = FLOAT + Precision::F32 as u8;
const DOUBLE: u8 = FLOAT + Precision::F64 as u8;

/// Takes the first values that are all singles or all doubles, as those of a vector are. Each is a tag followed by
/// little-endian bytes, and this also gives their size. If the first is neither, it takes nothing.
pub fn take_floats<'a>(values: &mut &'a [u8]) -> Option<(&'a [u8], usize)> {
    let (tag, size) = match *values.first()? {
        SINGLE => (SINGLE, 5),
        DOUBLE => (DOUBLE, 9),
        _ => return None,
    };
    let mut end = size;
    while values.get(end) == Some(&tag) {
        end += size;
    }
    Some((values.split_off(..end)?, size))
}

/// Of an array's contents.
pub fn count(mut values: &[u8]) -> usize {
    let mut count = 0;
    while !values.is_empty() {
        count += match take_floats(&mut values) {
            Some((floats, size)) => floats.len() / size,
            None => {
                take(&mut values);
                1
            }
        };
    }
    count
}

/// Appends the values' bytes, if they are `count` numbers that are all held in single precision.
pub fn copy_singles(values: &[u8], count: usize, out: &mut Vec<u8>) -> bool {
    // Four take 20 bytes. The first 16 have all four tags and three of the numbers, and the last 16 end with the fourth.
    const SINGLES: u8x16 = u8x16::splat(SINGLE);
    const TAGS: u8x16 = u8x16::from_array([255, 0, 0, 0, 0, 255, 0, 0, 0, 0, 255, 0, 0, 0, 0, 255]);
    const FIRST_THREE: u8x16 =
        u8x16::from_array([1, 2, 3, 4, 6, 7, 8, 9, 11, 12, 13, 14, 255, 255, 255, 255]);
    const LAST: u8x16 = u8x16::from_array([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 255, 255]);

    if values.len() != 5 * count {
        return false;
    }
    let start = out.len();
    out.resize(start + 4 * count, 0);
    let ((fours, rest), (room, rest_room)) = (values.as_chunks::<20>(), out[start..].as_chunks_mut::<16>());
    let mut other_tags = u8x16::ZERO;
    for (four, room) in fours.iter().zip(room) {
        let (Some(head), Some(tail)) = (four.first_chunk(), four.last_chunk()) else { break };
        let (head, tail) = (u8x16::from(*head), u8x16::from(*tail));
        other_tags |= head ^ SINGLES;
        *room = (head.shuffle_zeroing(FIRST_THREE) | (tail & LAST)).to_array();
    }
    let mut are_singles = other_tags & TAGS == u8x16::ZERO;
    for ([tag, bytes @ ..], room) in rest.as_chunks::<5>().0.iter().zip(rest_room.as_chunks_mut().0) {
        are_singles &= *tag == SINGLE;
        *room = *bytes;
    }
    if !are_singles {
        out.truncate(start);
    }
    are_singles
}

/// Returns whether the values are numbers, and exactly fill `out`.
#[inline]
pub fn read_numbers(mut values: &[u8], out: &mut [f64]) -> bool {
    for number in out {
        *number = match values {
            [] => return false,
            &[SINGLE, a, b, c, d, ref rest @ ..] => {
                values = rest;
                f32::from_le_bytes([a, b, c, d]).into()
            }
            &[DOUBLE, a, b, c, d, e, f, g, h, ref rest @ ..] => {
                values = rest;
                f64::from_le_bytes([a, b, c, d, e, f, g, h])
            }
            _ => match shape(take(&mut values)) {
                Shape::Number(number) => number.to_f64(),
                _ => return false,
            },
        };
    }
    values.is_empty()
}

/// Of a string.
#[inline]
pub fn text(string: &[u8]) -> &[u8] {
    &string[if string[0] >= SHORT_STRING { 1 } else { LONG_HEADER }..]
}

#[inline]
pub fn has_escapes(string: &[u8]) -> bool {
    string[0] == ESCAPED_STRING
}

#[inline]
pub fn needs_escape(byte: u8) -> bool {
    byte < b' ' || byte == b'"' || byte == b'\\'
}

pub fn write_string(out: &mut Vec<u8>, text: &[u8]) {
    if text.iter().any(|byte| needs_escape(*byte)) {
        write_long(out, ESCAPED_STRING, text);
    } else {
        write_plain_string(out, text);
    }
}

/// For text in which no byte [`needs_escape`].
pub fn write_plain_string(out: &mut Vec<u8>, text: &[u8]) {
    if text.len() > usize::from(u8::MAX - SHORT_STRING) {
        return write_long(out, LONG_STRING, text);
    }
    out.push(SHORT_STRING + text.len() as u8);
    out.extend_from_slice(text);
}

fn write_long(out: &mut Vec<u8>, tag: u8, text: &[u8]) {
    write_bits(out, tag, text.len() as u64, LONG_HEADER - 1);
    out.extend_from_slice(text);
}

/// The most that a string with this much text takes.
pub fn string_size(len: usize) -> usize {
    LONG_HEADER + len
}

pub fn write_number(out: &mut Vec<u8>, number: Number) {
    match number {
        Number::Integer(value) if (0..(SHORT_STRING - SMALL_INTEGER).into()).contains(&value) => {
            out.push(SMALL_INTEGER + value as u8);
        }
        Number::Integer(value) => {
            let bits = 65 - (value ^ (value >> 63)).leading_zeros();
            let width = bits.div_ceil(8).next_power_of_two();
            write_bits(out, INTEGER + width.ilog2() as u8, value as u64, width as usize);
        }
        Number::Unsigned(value) => write_bits(out, UNSIGNED, value, 8),
        Number::Float(value) => {
            let precision = Precision::narrowest(value);
            write_bits(out, FLOAT + precision as u8, precision.encode(value), precision.width());
        }
    }
}

fn write_bits(out: &mut Vec<u8>, tag: u8, bits: u64, width: usize) {
    out.push(tag);
    out.extend_from_slice(&bits.to_le_bytes()[..width]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singles_are_copied_only_if_every_value_is_one() {
        for count in 0..11 {
            let numbers: Vec<f32> = (0..count).map(|at| 0.1 + at as f32).collect();
            // An integer of four bytes is as long as a single.
            for integer_at in 0..=count {
                let mut values = Vec::new();
                for (at, number) in numbers.iter().enumerate() {
                    let number = if at == integer_at {
                        Number::Integer(70_000)
                    } else {
                        Number::Float((*number).into())
                    };
                    write_number(&mut values, number);
                }
                let mut out = vec![9];
                assert_eq!(copy_singles(&values, count, &mut out), integer_at == count);
                let copied = numbers.iter().flat_map(|it| it.to_le_bytes()).filter(|_| integer_at == count);
                assert_eq!(out, [9].into_iter().chain(copied).collect::<Vec<u8>>());
            }
        }
    }
}
