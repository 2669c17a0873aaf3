//! What the commands of several sketches need.

use std::ops::RangeInclusive;

use super::pages::Pages;
use crate::datatypes::prelude::*;
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

pub const NOT_FOUND: Error = Error::new("ERR not found");
pub const EXISTS: Error = Error::new("ERR item exists");
pub const UNKNOWN_ARGUMENT: Error = Error::new("Unknown argument received");
const TOO_LARGE: Error =
    Error::new("ERR the filter or sketch would be larger than proto-max-bulk-len allows");

pub const MAX_CAPACITY: i64 = 1 << 30;
pub const MAX_EXPANSION: i64 = 32768;
/// Each update visits every row. No probability that a double can hold needs a third as many.
pub const MAX_DEPTH: u64 = 4096;
/// The most that SCANDUMP gives at once.
const CHUNK: usize = 1 << 20;
/// Above this, an allocation is tried first.
const SURE_ALLOCATION: u64 = 1 << 20;

/// For a command that makes `bytes` from a few words.
pub fn ensure_room(s: &impl Data, bytes: u64) -> Outcome {
    if bytes > s.max_string_len() && !s.is_replaying() {
        return Err(TOO_LARGE);
    }
    s.ensure_room(bytes)?;
    // A replay passes both checks, and must still not trap.
    if bytes > SURE_ALLOCATION {
        let bytes = i32::try_from(bytes).map_err(|_| Error::OUT_OF_MEMORY)?;
        std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes as usize)?;
    }
    crate::work::count_bytes(bytes as usize);
    Ok(())
}

pub fn allocate(s: &impl Data, bytes: u64) -> Outcome<Pages> {
    ensure_room(s, bytes).map(|()| Pages::zeroed(bytes as usize))
}

pub fn integer_or(word: &[u8], message: &'static str) -> Outcome<i64> {
    parse_integer(word).ok_or(Error::new(message))
}

pub fn double_or(word: &[u8], message: &'static str) -> Outcome<f64> {
    parse_double(word).ok_or(Error::new(message))
}

pub fn within(number: i64, range: RangeInclusive<i64>, message: &'static str) -> Outcome<u64> {
    range.contains(&number).then_some(number as u64).ok_or(Error::new(message))
}

/// With one message for any fault.
pub fn integer_within(word: &[u8], range: RangeInclusive<i64>, message: &'static str) -> Outcome<u64> {
    within(integer_or(word, message)?, range, message)
}

/// Between 0 and 1, and neither.
pub fn fraction(number: f64, message: &'static str) -> Outcome<f64> {
    (number > 0.0 && number < 1.0).then_some(number).ok_or(Error::new(message))
}

pub fn setting(s: &impl Data, name: &str, default: u64) -> u64 {
    s.setting(name).and_then(parse_integer).map_or(default, |number| number as u64)
}

/// Redis names the fields of these replies with simple strings.
pub fn write_figure(out: &mut Reply, name: &str, figure: u64) {
    out.status(name);
    out.integer(figure as i64);
}

pub fn write_figures(out: &mut Reply, figures: &[(&str, u64)]) {
    out.map(figures.len());
    figures.iter().for_each(|(name, figure)| write_figure(out, name, *figure));
}

/// Gives an array that was promised `promised` items a header for the `written` ones. It began at `start`.
pub fn shorten_array(out: &mut Reply, start: usize, promised: usize, written: usize) {
    let header_len = "*\r\n".len() + promised.ilog10() as usize + 1;
    let items = out.bytes.split_off(start + header_len);
    out.bytes.truncate(start);
    out.array(written);
    out.bytes.extend(items);
}

/// The layer that has this offset among the bytes of all, and the offset within it.
fn locate(lengths: &mut dyn Iterator<Item = usize>, mut offset: u64) -> Option<(usize, usize)> {
    for (layer, len) in lengths.enumerate() {
        match offset.checked_sub(len as u64) {
            Some(rest) => offset = rest,
            None => return Some((layer, offset as usize)),
        }
    }
    None
}

/// The bytes that SCANDUMP gives for an iterator, which is 1 more than the bytes sent before, and the next iterator.
pub fn next_chunk(layers: &[&Pages], iterator: i64) -> Option<(i64, Vec<u8>)> {
    let sent = u64::try_from(iterator.checked_sub(1)?).ok()?;
    let (layer, start) = locate(&mut layers.iter().map(|it| it.len()), sent)?;
    let chunk = layers[layer].read(start, CHUNK);
    Some((iterator + chunk.len() as i64, chunk))
}

pub enum Misfit {
    BeforeStart,
    AfterEnd,
    TooLong,
}

/// Puts back what [`next_chunk`] gave.
pub fn load_chunk(layers: &mut [&mut Pages], iterator: i64, chunk: &[u8]) -> Result<(), Misfit> {
    let sent =
        u64::try_from(iterator.saturating_sub(chunk.len() as i64 + 1)).map_err(|_| Misfit::BeforeStart)?;
    let (layer, start) = locate(&mut layers.iter().map(|it| it.len()), sent).ok_or(Misfit::AfterEnd)?;
    layers[layer].write(start, chunk).ok_or(Misfit::TooLong)
}

/// Takes a little-endian number of `len` bytes from the start of a header.
pub fn take_number(bytes: &mut &[u8], len: usize) -> Option<u64> {
    Some(bytes.split_off(..len)?.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)))
}

/// Whether a stored count can be given as an integer.
pub fn is_count(number: u64) -> bool {
    number <= i64::MAX as u64
}

/// A count stops at the largest integer of a reply.
#[inline]
pub fn add_counts(count: u64, more: u64) -> u64 {
    (count + more).min(i64::MAX as u64)
}
