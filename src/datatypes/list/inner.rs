//! Reading and editing a list by index or by value.

use crate::datatypes::collection::{end_range, index_range, parse_end, shrunk, signed_count, zero_as_all};
use crate::datatypes::prelude::*;
use crate::types::list::{End, List};
use crate::types::listpack::Needle;
use crate::work;

/// `None` if the index, which counts from the end if it is negative, is outside the list.
fn resolve_index(index: i64, list: &List) -> Option<usize> {
    index_range(index, index, list.len()).next()
}

fn start_of(direction: i64) -> End {
    if direction < 0 { End::Back } else { End::Front }
}

pub fn llen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get(args[1])?.map_or(0, List::len));
    Ok(())
}

pub fn lindex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let list = s.keys().get::<List>(args[1])?;
    let index = list.map(|list| integer(args[2]).map(|index| resolve_index(index, list))).transpose()?;
    match list.zip(index.flatten()) {
        Some((list, index)) => list.for_each(index..index + 1, End::Front, |element| out.element(element)),
        None => out.null(),
    }
    Ok(())
}

pub fn lrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (start, stop) = (integer(args[2])?, integer(args[3])?);
    let list = s.keys().get::<List>(args[1])?;
    let indexes = index_range(start, stop, list.map_or(0, List::len));
    out.array(indexes.len());
    if let Some(list) = list {
        list.for_each(indexes, End::Front, |element| out.element(element));
    }
    Ok(())
}

pub fn lpos(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    const ZERO_RANK: &str = "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
        or use negative to start from the end of the list";
    let (mut rank, mut count, mut max_len) = (1, None, 0);
    let mut options = Options(&args[3..]);
    while let Some(option) = options.keyword() {
        match &*option {
            b"rank" => {
                rank = Some(signed_count(options.value()?)?).filter(|rank| *rank != 0).ok_or(ZERO_RANK)?
            }
            b"count" => count = Some(at_least(options.value()?, 0, "ERR COUNT can't be negative")?),
            b"maxlen" => max_len = at_least(options.value()?, 0, "ERR MAXLEN can't be negative")?,
            _ => return Err(Error::SYNTAX),
        }
    }
    let (items, mut found) = (out.defer(), 0);
    if let Some(list) = s.keys().get::<List>(args[1])? {
        let (needle, end) = (Needle::new(args[2]), start_of(rank));
        let (mut step, mut to_skip) = (0, rank.abs() - 1);
        list.find_map(end_range(end, zero_as_all(max_len), list.len()), end, |element| {
            let matches = needle.matches(element);
            if matches && to_skip <= 0 {
                out.count(if end == End::Front { step } else { list.len() - 1 - step });
                found += 1;
            }
            (step, to_skip) = (step + 1, to_skip - i64::from(matches));
            (found == count.map_or(1, zero_as_all)).then_some(())
        });
        work::count(step);
    }
    if count.is_some() {
        out.resolve(items, |out| out.array(found));
    } else if found == 0 {
        out.null();
    }
    Ok(())
}

pub fn lset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (keys, limits) = s.keys_and_limits();
    let list = keys.get_mut::<List>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    // Redis keeps only the low 32 bits of this index.
    let index = resolve_index((integer(args[2])? as i32).into(), list);
    list.expect(1, args[3].len(), limits);
    list.replace(index.ok_or("ERR index out of range")?, args[3], limits);
    s.changed(args[1], Event::List("lset"));
    out.ok();
    Ok(())
}

pub fn linsert(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (side, pivot) = (parse_end(args[2], ["before", "after"])?, Needle::new(args[3]));
    let (keys, limits) = s.keys_and_limits();
    let Some(list) = keys.get_mut::<List>(args[1])? else {
        out.count(0);
        return Ok(());
    };
    list.expect(1, args[4].len(), limits);
    let mut indexes = 0..list.len();
    let found = list.find_map(indexes.clone(), End::Front, |it| indexes.next().filter(|_| pivot.matches(it)));
    work::count(indexes.start);
    let Some(index) = found else {
        out.integer(-1);
        return Ok(());
    };
    list.insert(index, side, args[4], limits);
    out.count(list.len());
    s.changed(args[1], Event::List("linsert"));
    Ok(())
}

pub fn lrem(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (count, mut removed) = (signed_count(args[2])?, 0);
    let (keys, limits) = s.keys_and_limits();
    if let Some(list) = keys.get_mut::<List>(args[1])? {
        removed = list.remove_equal(args[3], start_of(count), zero_as_all(count.abs()), limits);
        let emptied = list.is_empty();
        if removed > 0 {
            shrunk(s, args[1], Event::List("lrem"), removed, emptied);
        }
    }
    out.count(removed);
    Ok(())
}

pub fn ltrim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (start, stop) = (integer(args[2])?, integer(args[3])?);
    let (keys, limits) = s.keys_and_limits();
    if let Some(list) = keys.get_mut::<List>(args[1])? {
        let kept = index_range(start, stop, list.len());
        let removed = list.len() - kept.len();
        list.remove(kept.end..list.len(), limits);
        list.remove(0..kept.start, limits);
        shrunk(s, args[1], Event::List("ltrim"), removed, kept.is_empty());
    }
    out.ok();
    Ok(())
}
