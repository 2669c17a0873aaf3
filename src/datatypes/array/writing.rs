//! The commands that set and delete elements.

use smallvec::SmallVec;

use super::indexes::{MAX_INDEX, index, position, reply_index};
use super::reading::next_index;
use super::value::Array;
use crate::datatypes::prelude::*;
use crate::text::element::parse_integer;

/// Of `count` values that start at `first`.
fn last_index(first: u64, count: usize) -> Option<u64> {
    first.checked_add(count as u64 - 1).filter(|last| *last <= MAX_INDEX)
}

fn indexes<'a>(words: impl Iterator<Item = &'a &'a [u8]>) -> Outcome<SmallVec<[u64; 8]>> {
    words.map(|word| index(word)).collect()
}

fn wrote(s: &mut impl Data, key: &[u8], event: &'static str, elements: usize) -> Outcome {
    s.weigh(elements);
    s.changed_without_waking(key, Event::Array(event));
    Ok(())
}

pub fn arset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (first, values) = (index(args[2])?, &args[3..]);
    let last = last_index(first, values.len()).ok_or("ERR array index overflow")?;
    let array = s.keys().get_or_create::<Array>(args[1])?;
    out.count((first..=last).zip(values).filter(|(index, value)| array.set(*index, value)).count());
    wrote(s, args[1], "arset", values.len())
}

pub fn armset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (pairs, []) = args[2..].as_chunks() else { return Err(Error::arity("armset")) };
    let indexes = indexes(pairs.iter().map(|[index, _]| index))?;
    let array = s.keys().get_or_create::<Array>(args[1])?;
    out.count(indexes.iter().zip(pairs).filter(|(index, [_, value])| array.set(**index, value)).count());
    wrote(s, args[1], "armset", pairs.len())
}

pub fn arinsert(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let values = &args[2..];
    let first = next_index(s.keys().check::<Array>(args[1])?);
    let (first, last) =
        first.and_then(|it| Some((it, last_index(it, values.len())?))).ok_or("ERR insert index overflow")?;
    let array = s.keys().get_or_create::<Array>(args[1])?;
    (first..=last).zip(values).for_each(|(index, value)| _ = array.set(index, value));
    array.last_inserted = Some(last);
    reply_index(out, last);
    wrote(s, args[1], "arinsert", values.len())
}

/// The latest elements in their order from index 0, up to `size` of them and only back to the first gap.
fn resized(ring: &Array, size: u64) -> Array {
    let end = ring.end();
    let newest = ring.last_inserted.map_or(end - 1, |last| last % end);
    let backwards = (0..=newest).rev().chain((newest + 1..end).rev());
    let kept: Vec<_> = backwards.take(saturated(size as i64)).map_while(|index| ring.get(index)).collect();
    let mut resized = Array::default();
    (0..).zip(kept.iter().rev()).for_each(|(index, value)| _ = resized.set(index, value));
    resized.last_inserted = (kept.len() as u64).checked_sub(1);
    resized
}

pub fn arring(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let size = parse_integer(args[2]).ok_or("ERR invalid size")?;
    let size = u64::try_from(size).ok().filter(|size| *size > 0).ok_or("ERR size must be positive")?;
    let ring = s.keys().get_or_create::<Array>(args[1])?;
    let end = ring.end();
    let has_wrapped = ring.last_inserted.is_some_and(|last| last + 1 < end);
    let old = (size < end || size > end && has_wrapped).then(|| std::mem::replace(ring, resized(ring, size)));
    let mut index = 0;
    for value in &args[3..] {
        index = ring.last_inserted.map_or(0, |last| (last + 1) % size);
        ring.set(index, value);
        ring.last_inserted = Some(index);
    }
    s.keys().garbage.add_value(old.map(Into::into));
    reply_index(out, index);
    wrote(s, args[1], "arring", args.len() - 3)
}

pub fn arseek(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let next = position(args[2])?;
    let array = s.keys().get_mut::<Array>(args[1])?;
    out.flag(array.is_some());
    let Some(array) = array else { return Ok(()) };
    array.last_inserted = next.checked_sub(1);
    wrote(s, args[1], "arseek", 1)
}

fn remove(
    s: &mut impl Data,
    key: &[u8],
    event: &'static str,
    ranges: &mut dyn Iterator<Item = [u64; 2]>,
) -> Outcome<usize> {
    let Some(array) = s.keys().get_mut::<Array>(key)? else { return Ok(0) };
    let removed = ranges.map(|[first, last]| array.remove(first.min(last), first.max(last))).sum();
    let is_emptied = array.count() == 0;
    if removed > 0 {
        wrote(s, key, event, removed)?;
    }
    if is_emptied {
        s.delete(key);
    }
    Ok(removed)
}

pub fn ardel(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let indexes = indexes(args[2..].iter())?;
    out.count(remove(s, args[1], "ardel", &mut indexes.into_iter().map(|index| [index; 2]))?);
    Ok(())
}

pub fn ardelrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if !args.len().is_multiple_of(2) {
        return Err(Error::arity("ardelrange"));
    }
    let bounds = indexes(args[2..].iter())?;
    out.count(remove(s, args[1], "ardelrange", &mut bounds.as_chunks().0.iter().copied())?);
    Ok(())
}
