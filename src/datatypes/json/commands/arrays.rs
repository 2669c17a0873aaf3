//! The commands that change arrays.

use super::replies::{Format, NEEDS_RESP3};
use super::writing::{Copies, Matches, free};
use super::{NO_ARRAY, index, parse_value, path_at};
use crate::datatypes::json::edit;
use crate::datatypes::json::limits::TOO_DEEP;
use crate::datatypes::json::path::is_legacy;
use crate::datatypes::json::value::{Discarded, Node};
use crate::datatypes::prelude::*;

pub fn json_arrappend(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if args.len() < 4 {
        return Err(Error::arity("json.arrappend"));
    }
    insert(s, args, out, None, &args[3..])
}

pub fn json_arrinsert(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    insert(s, args, out, Some(index(args[3])?), &args[4..])
}

/// Without an index, it appends.
fn insert(s: &mut impl Data, args: Args, out: &mut Reply, index: Option<i64>, texts: Args) -> Outcome {
    let (key, path) = (args[1], args[2]);
    let values = texts.iter().map(|text| parse_value(s, text, None)).collect::<Outcome<Vec<_>>>()?;
    let matches = match index {
        None => Matches::find(s, key, path, &mut |value| Ok(value.is_array()))?,
        Some(index) => Matches::find_arrays(s, key, path, &mut |array| {
            if index.unsigned_abs() > array.count() as u64 {
                Err("ERR index out of bounds".into())
            } else {
                Ok(true)
            }
        })?,
    };
    let (mut depth, mut size, mut memory, mut copies) = (0, 0, 0, Vec::new());
    for value in values {
        depth = depth.max(value.view().depth());
        size += value.size();
        memory += matches.memory_of(&value);
        copies.push(Copies::new(value, matches.targets.len()));
    }
    if !matches.has_depth_for(1 + depth) {
        return Err(TOO_DEEP);
    }
    matches.check_growth(s, size, memory)?;
    let mut results = matches.results();
    let event = if index.is_some() { "json.arrinsert" } else { "json.arrappend" };
    matches.change(s, key, event, &mut |node, repeats, _| {
        let array = node.open();
        for target in repeats {
            let len = array.count() as i64;
            let start = index.map_or(len, |index| if index < 0 { index + len } else { index }) as usize;
            (start..).zip(&mut copies).for_each(|(position, value)| array.insert(position, value.take()));
            results[target.number] = Some(Node::count(array.count()));
        }
    })?;
    matches.reply(out, path, &results, Format::Expanded, NO_ARRAY)
}

/// A negative index counts from the end, and one outside the array means its nearest element.
fn nearest(index: i64, len: usize) -> usize {
    if index < 0 { index + len as i64 } else { index.min(len as i64 - 1) }.max(0) as usize
}

pub fn json_arrpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, format, rest) = match *args {
        [_, key, option, name, ref rest @ ..] if is(option, "format") => {
            let format = Format::named(name, b"STRINGS")?;
            (key, out.is_resp3().then_some(format).ok_or(NEEDS_RESP3)?, rest)
        }
        _ => (args[1], Format::Text, &args[2..]),
    };
    let (path, index) = (path_at(rest, 0), rest.get(1).and_then(|word| index(word).ok()).unwrap_or(-1));
    if format != Format::Text && is_legacy(path) {
        return Err("Legacy paths are supported only with FORMAT STRINGS".into());
    }
    let mut has_elements = false;
    let matches = Matches::find_arrays(s, key, path, &mut |value| {
        has_elements |= value.has_children();
        Ok(true)
    })?;
    let mut results = matches.results();
    if has_elements {
        matches.change(s, key, "json.arrpop", &mut |node, repeats, _| {
            let array = node.open();
            for target in repeats.iter().take(array.count()) {
                results[target.number] = Some(array.remove(nearest(index, array.count())));
            }
        })?;
    }
    matches.reply(out, path, &results, format, NO_ARRAY)?;
    let mut discarded = Discarded::default();
    results.into_iter().flatten().for_each(|node| discarded.add(node));
    free(s, discarded);
    Ok(())
}

pub fn json_arrtrim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, path, start, stop) = (args[1], args[2], index(args[3])?, index(args[4])?);
    let matches = Matches::find_arrays(s, key, path, &mut |_| Ok(true))?;
    let mut results = matches.results();
    matches.change(s, key, "json.arrtrim", &mut |node, repeats, discarded| {
        for target in repeats {
            let len = node.open().count();
            let (first, last) = (nearest(start, len), nearest(stop, len));
            let kept = if len == 0 || start >= len as i64 || first > last { 0..0 } else { first..last + 1 };
            edit::remove_elements(
                node,
                len - kept.len(),
                &mut (0..kept.start).chain(kept.end..len),
                discarded,
            );
            results[target.number] = Some(Node::count(kept.len()));
        }
    })?;
    matches.reply(out, path, &results, Format::Expanded, NO_ARRAY)
}
