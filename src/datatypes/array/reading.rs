//! The commands that read elements, and an array's sizes.

use super::indexes::{MAX_INDEX, index, limit, reply_index};
use super::value::{Array, SLICE_LEN};
use crate::datatypes::prelude::*;
use crate::text::element::parse_integer;

const MAX_RANGE: u64 = 1_000_000;

#[inline]
fn reply_value(out: &mut Reply, value: Option<&[u8]>) {
    match value {
        Some(value) => out.bulk(value),
        None => out.null(),
    }
}

/// Each index from `first` to `last`, whether it has an element or not.
fn reply_range(out: &mut Reply, array: Option<&Array>, first: u64, last: u64) {
    let mut replied = 0;
    if let Some(array) = array {
        array.visit(first, last, &mut |index, value| {
            (replied..index.abs_diff(first)).for_each(|_| out.null());
            out.bulk(value);
            replied = index.abs_diff(first) + 1;
            true
        });
    }
    (replied..=last.abs_diff(first)).for_each(|_| out.null());
}

pub fn arget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let array = s.keys().get::<Array>(args[1])?;
    let index = index(args[2])?;
    reply_value(out, array.and_then(|array| array.get(index)));
    Ok(())
}

pub fn armget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let array = s.keys().get::<Array>(args[1])?;
    out.array(args.len() - 2);
    for word in &args[2..] {
        let index = index(word)?;
        reply_value(out, array.and_then(|array| array.get(index)));
    }
    Ok(())
}

pub fn argetrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (first, last) = (index(args[2])?, index(args[3])?);
    let array = s.keys().get::<Array>(args[1])?;
    if first.abs_diff(last) >= MAX_RANGE {
        return Err("ERR range exceeds maximum of 1000000 items".into());
    }
    out.array(first.abs_diff(last) as usize + 1);
    crate::work::count(first.abs_diff(last) as usize);
    reply_range(out, array, first, last);
    Ok(())
}

pub fn arscan(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (first, last) = (index(args[2])?, index(args[3])?);
    let limit = match args[4..] {
        [] => usize::MAX,
        [option, count] if is(option, "limit") => limit(count)?,
        [_, _] => return Err(Error::SYNTAX),
        _ => return Err(Error::arity("arscan")),
    };
    let (pending, mut count) = (out.defer(), 0);
    if let Some(array) = s.keys().get::<Array>(args[1])? {
        array.visit(first, last, &mut |index, value| {
            out.array(2);
            reply_index(out, index);
            out.bulk(value);
            count += 1;
            count < limit
        });
    }
    out.resolve(pending, |out| out.array(count));
    Ok(())
}

/// It goes back from the last insertion, and from index 0 on to the array's end, as in a ring.
pub fn arlastitems(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let count = saturated(parse_integer(args[2]).ok_or("ERR invalid COUNT")?);
    if count == 0 {
        out.array(0);
        return Ok(());
    }
    let is_newest_first = match args[3..] {
        [] => false,
        [option] if is(option, "rev") => true,
        [_] => return Err(Error::SYNTAX),
        _ => return Err(Error::arity("arlastitems")),
    };
    let array = s.keys().get::<Array>(args[1])?;
    let count = count.min(array.map_or(0, Array::count)) as u64;
    out.array(count as usize);
    let Some(top) = array.map(|array| array.end() - 1) else { return Ok(()) };
    let newest = array.and_then(|array| array.last_inserted).unwrap_or(top);
    let recent = Some([newest, newest.saturating_sub(count - 1)]);
    let wrapped = (count - 1).checked_sub(newest + 1).map(|more| [top, top - more]);
    let runs = if is_newest_first { [recent, wrapped] } else { [wrapped, recent] };
    for [high, low] in runs.into_iter().flatten() {
        let [first, last] = if is_newest_first { [high, low] } else { [low, high] };
        reply_range(out, array, first, last);
    }
    Ok(())
}

pub fn arcount(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get::<Array>(args[1])?.map_or(0, Array::count));
    Ok(())
}

pub fn arlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    reply_index(out, s.keys().get::<Array>(args[1])?.map_or(0, Array::end));
    Ok(())
}

/// `None` if there is no index left.
pub(super) fn next_index(array: Option<&Array>) -> Option<u64> {
    Some(array.and_then(|array| array.last_inserted).map_or(0, |last| last + 1)).filter(|it| *it <= MAX_INDEX)
}

pub fn arnext(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    match next_index(s.keys().get::<Array>(args[1])?) {
        Some(index) => reply_index(out, index),
        None => out.null(),
    }
    Ok(())
}

/// The figures of slices are Minium's own. It has one kind, which holds no gaps and so counts as sparse.
pub fn arinfo(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let is_full = has_option(args, "full")?;
    let array = s.keys().get::<Array>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    out.map(if is_full { 12 } else { 7 });
    out.field("count").count(array.count());
    reply_index(out.field("len"), array.end());
    reply_index(out.field("next-insert-index"), next_index(Some(array)).unwrap_or(0));
    out.field("slices").count(array.slice_count());
    out.field("directory-size").count(array.slice_count());
    out.field("super-dir-entries").count(0);
    out.field("slice-size").count(SLICE_LEN as usize);
    if is_full {
        out.field("dense-slices").count(0);
        out.field("sparse-slices").count(array.slice_count());
        out.field("avg-dense-size").double(0.0);
        out.field("avg-dense-fill").double(0.0);
        out.field("avg-sparse-size").double(array.count() as f64 / array.slice_count() as f64);
    }
    Ok(())
}
