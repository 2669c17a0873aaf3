//! Setting, counting, finding and combining bits.

use std::ops::Range;

use super::operations::{self, Operation};
use crate::datatypes::prelude::*;
use crate::datatypes::string::open_string;
use crate::text::element::{Element, parse_integer};
use crate::types::value::Value;
use crate::work;

/// An offset that is given in units of `unit` bits.
pub(super) fn bit_offset(s: &impl Data, word: &[u8], unit: u32) -> Outcome<u64> {
    // Redis checks for overflow upwards only.
    let scale = |count: i64| {
        if count < 0 { Some(count.wrapping_mul(unit.into())) } else { count.checked_mul(unit.into()) }
    };
    let offset = parse_integer(word).and_then(scale).and_then(|offset| u64::try_from(offset).ok());
    let fits = |offset: &u64| offset / 8 < s.max_string_len() || s.is_replaying();
    offset.filter(fits).ok_or("ERR bit offset is not an integer or out of range".into())
}

/// The bytes that hold `width` bits from `offset` on.
pub(super) fn bytes_of(offset: u64, width: u32) -> Range<u64> {
    offset / 8..(offset + u64::from(width)).div_ceil(8)
}

/// As [`open_string`], and tells whether the string had to grow.
pub(super) fn open_bits<'a>(
    s: &'a mut impl Data,
    key: &[u8],
    edited: &[Range<u64>],
) -> Outcome<(&'a mut Vec<u8>, bool)> {
    let old_len = s.keys().check_string(key)?.map_or(0, |old| old.text().len());
    let bytes = open_string(s, key, edited)?;
    let grew = bytes.len() > old_len;
    Ok((bytes, grew))
}

pub fn setbit(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let offset = bit_offset(s, args[2], 1)?;
    let [new @ (b'0' | b'1')] = args[3] else {
        return Err("ERR bit is not an integer or out of range".into());
    };
    let (bytes, grew) = open_bits(s, args[1], &[bytes_of(offset, 1)])?;
    let (byte, mask) = (&mut bytes[(offset / 8) as usize], 0x80 >> (offset % 8));
    let (old, new) = (*byte & mask != 0, *new == b'1');
    *byte ^= if old == new { 0 } else { mask };
    if grew || old != new {
        s.changed(args[1], Event::String("setbit"));
    }
    out.flag(old);
    Ok(())
}

pub fn getbit(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let offset = bit_offset(s, args[2], 1)?;
    out.flag(s.keys().string(args[1])?.is_some_and(|value| operations::read(&value.text(), offset, 1) == 1));
    Ok(())
}

/// The number of bits in the unit of a range.
fn range_unit(word: Option<&&[u8]>) -> Outcome<i64> {
    match word {
        Some(word) if is(word, "bit") => Ok(1),
        Some(word) if !is(word, "byte") => Err(Error::SYNTAX),
        _ => Ok(8),
    }
}

/// The bits from `start` to `end` inclusive. An end before the string stands for its first unit.
fn bit_range(start: i64, end: i64, unit: i64, bytes: &[u8]) -> Range<u64> {
    let len = bytes.len() as i64 * 8 / unit;
    let from_front = |index: i64| if index < 0 { (index + len).max(0) } else { index };
    let (start, last) = (from_front(start), from_front(end).min(len - 1));
    if start > last { 0..0 } else { (start * unit) as u64..((last + 1) * unit) as u64 }
}

pub fn bitcount(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (start, end, unit) = match args.len() {
        2 => (0, -1, 8),
        4 | 5 => (integer(args[2])?, integer(args[3])?, range_unit(args.get(4))?),
        _ => return Err(Error::SYNTAX),
    };
    let value = s.keys().string(args[1])?.map(Element::text).filter(|_| !(end < start && start < 0));
    let bytes = value.as_deref().unwrap_or_default();
    let bits = bit_range(start, end, unit, bytes);
    work::count_bytes(((bits.end - bits.start) / 8) as usize);
    out.integer(operations::count_ones(bytes, bits) as i64);
    Ok(())
}

pub fn bitpos(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let wanted = match integer(args[2])? {
        bit @ (0 | 1) => bit == 1,
        _ => return Err("ERR The bit argument must be 1 or 0.".into()),
    };
    if args.len() > 6 {
        return Err(Error::SYNTAX);
    }
    let given = |index: usize| args.get(index).map(|word| integer(word)).transpose();
    let (start, unit, end) = (given(3)?, range_unit(args.get(5))?, given(4)?);
    let found = match s.keys().string(args[1])?.map(Element::text) {
        None => (!wanted).then_some(0),
        Some(bytes) => {
            let bits = bit_range(start.unwrap_or(0), end.unwrap_or(-1), unit, &bytes);
            let padding = (!wanted && end.is_none() && !bits.is_empty()).then_some(bits.end);
            let found = operations::find(&bytes, bits.clone(), wanted);
            work::count_bytes(((found.unwrap_or(bits.end) - bits.start) / 8) as usize);
            found.or(padding)
        }
    };
    out.integer(found.map_or(-1, |place| place as i64));
    Ok(())
}

fn parse_operation(word: &[u8], sources: usize) -> Outcome<Operation> {
    match &*keyword(word) {
        b"and" => Ok(Operation::And),
        b"or" => Ok(Operation::Or),
        b"xor" => Ok(Operation::Xor),
        b"one" => Ok(Operation::One),
        b"not" if sources > 1 => Err("ERR BITOP NOT must be called with a single source key.".into()),
        b"not" => Ok(Operation::Not),
        b"diff" | b"diff1" | b"andor" if sources == 1 => {
            let name = word.to_ascii_uppercase();
            Err(Error::quoting("ERR BITOP ", &name, " must be called with at least two source keys."))
        }
        b"diff" => Ok(Operation::Diff),
        b"diff1" => Ok(Operation::Diff1),
        b"andor" => Ok(Operation::AndOr),
        _ => Err(Error::SYNTAX),
    }
}

pub fn bitop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (destination, keys) = (args[2], &args[3..]);
    let (operation, mut len) = (parse_operation(args[1], keys.len())?, 0);
    for key in keys {
        len = len.max(s.keys().string(key)?.map_or(0, |value| value.text().len()));
    }
    out.count(len);
    if len == 0 {
        s.delete(destination);
        return Ok(());
    }
    s.ensure_room(len as u64)?;
    let mut result = Vec::new();
    result.try_reserve_exact(len)?;
    result.resize(len, 0);
    let table = s.keys().database().table();
    let texts: Vec<_> = keys.iter().map(|key| Some(table.get(key)?.value().string()?.text())).collect();
    let sources: Vec<_> = texts.iter().map(|text| text.as_deref().unwrap_or_default()).collect();
    work::count_bytes(len.saturating_mul(sources.len()));
    operations::combine(operation, &sources, &mut result);
    s.keys().set_value(destination, Value::String(result));
    // The result is `raw` however short it is.
    s.keys().string_mut(destination, &mut std::iter::empty())?;
    s.changed(destination, Event::String("set"));
    Ok(())
}
