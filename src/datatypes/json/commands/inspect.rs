//! The commands that tell something about each match.

use super::replies::{self, Format};
use super::{NO_ARRAY, NO_KEY, NO_PATH, NOT_STRING, index, parse_operand, parse_path, path_at, read};
use crate::datatypes::json::limits::Budget;
use crate::datatypes::json::path::is_legacy;
use crate::datatypes::json::print::Layout;
use crate::datatypes::json::value::{Node, Number, Numbers, Shape, View, equal};
use crate::datatypes::prelude::*;

const NO_OBJECT: Error = Error::new("ERR Path does not exist or not an object");

/// What a command replies where it has nothing to tell. `None` stands for null.
struct Gaps {
    no_key: Option<Error>,
    /// The rest are for a legacy path.
    legacy_no_key: Option<Error>,
    /// A command that gives null for this does so for a malformed path too.
    no_match: Option<Error>,
    wrong_type: Error,
}

/// Replies for one match. It returns `false`, and writes nothing, for a value of the wrong type.
type Describe<'a> = &'a dyn Fn(View, &mut Reply, &mut Budget) -> Outcome<bool>;

fn inspect(
    s: &mut impl Data,
    key: &[u8],
    text: &[u8],
    out: &mut Reply,
    gaps: Gaps,
    describe: Describe,
) -> Outcome {
    let gap = |error: Option<Error>, out: &mut Reply| error.map_or(Ok(()), Err).map(|()| out.null());
    let Some(document) = read(s, key)? else {
        return gap(if is_legacy(text) { gaps.legacy_no_key } else { gaps.no_key }, out);
    };
    let (root, budget) = (document.root(), &mut Budget::new(document.root().size()));
    let matches = match parse_path(text) {
        Err(_) if is_legacy(text) && gaps.no_match.is_none() => Vec::new(),
        path => path?.select(root, budget)?,
    };
    if is_legacy(text) {
        let Some(first) = matches.first() else { return gap(gaps.no_match, out) };
        return if describe(*first, out, budget)? { Ok(()) } else { Err(gaps.wrong_type) };
    }
    out.array(matches.len());
    for value in matches {
        if !replies::is_full(out) && !describe(value, out, budget)? {
            out.null();
        }
    }
    Ok(())
}

fn count(out: &mut Reply, count: Option<usize>) -> Outcome<bool> {
    Ok(count.map(|count| out.count(count)).is_some())
}

pub fn json_type(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if out.is_resp3() {
        out.array(1);
    }
    let gaps = Gaps { no_key: None, legacy_no_key: None, no_match: None, wrong_type: NO_PATH };
    inspect(s, args[1], path_at(args, 2), out, gaps, &|value, out, _| {
        out.text(match value.shape() {
            Shape::Null => "null",
            Shape::Boolean(_) => "boolean",
            Shape::Number(Number::Float(_)) => "number",
            Shape::Number(_) => "integer",
            Shape::String(_) => "string",
            Shape::Array => "array",
            Shape::Object => "object",
        });
        Ok(true)
    })
}

pub fn json_resp(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let gaps = Gaps { no_key: None, legacy_no_key: None, no_match: Some(NO_PATH), wrong_type: NO_PATH };
    inspect(s, args[1], path_at(args, 2), out, gaps, &|value, out, _| {
        replies::write(out, value, Format::Bracketed, Layout::default());
        Ok(true)
    })
}

pub fn json_strlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let gaps =
        Gaps { no_key: Some(NO_KEY), legacy_no_key: None, no_match: Some(NO_PATH), wrong_type: NOT_STRING };
    inspect(s, args[1], path_at(args, 2), out, gaps, &|value, out, _| {
        count(out, value.string().map(<[u8]>::len))
    })
}

pub fn json_arrlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let gaps =
        Gaps { no_key: Some(NO_KEY), legacy_no_key: None, no_match: Some(NO_PATH), wrong_type: NO_ARRAY };
    inspect(s, args[1], path_at(args, 2), out, gaps, &|value, out, _| {
        count(out, value.is_array().then(|| value.count()))
    })
}

pub fn json_objlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let wrong_type = Error::new("WRONGTYPE wrong type of path value - expected object");
    let gaps = Gaps { no_key: Some(NO_OBJECT), legacy_no_key: None, no_match: None, wrong_type };
    inspect(s, args[1], path_at(args, 2), out, gaps, &|value, out, _| {
        count(out, value.is_object().then(|| value.count()))
    })
}

pub fn json_objkeys(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let gaps = Gaps { no_key: Some(NO_KEY), legacy_no_key: None, no_match: None, wrong_type: NO_OBJECT };
    inspect(s, args[1], path_at(args, 2), out, gaps, &|value, out, _| {
        if value.is_object() {
            out.array(value.count());
            value.children().for_each(|child| out.bulk(child.name()));
        }
        Ok(value.is_object())
    })
}

pub fn json_arrindex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let wanted = parse_operand(s, args[3])?;
    let bound = |at: usize| args.get(at).map_or(Ok(0), |word| index(word));
    let (start, stop) = (bound(4)?, bound(5)?);
    if args.len() > 6 {
        return Err(Error::arity("json.arrindex"));
    }
    let wrong_type = Error::new("WRONGTYPE wrong type of path value - expected array");
    let gaps =
        Gaps { no_key: Some(NO_PATH), legacy_no_key: Some(NO_PATH), no_match: Some(NO_PATH), wrong_type };
    inspect(s, args[1], args[2], out, gaps, &|array, out, budget| {
        if !array.is_array() {
            return Ok(false);
        }
        let len = array.count() as i64;
        let start = if start < 0 { start + len } else { start.min(len - 1) }.max(0);
        let stop = if stop <= 0 { stop + len } else { stop };
        for (position, child) in (start..stop).zip(array.children().skip(start as usize)) {
            if equal(child.value, wanted.view(), Numbers::ByTypeAndValue, budget)? {
                out.integer(position);
                return Ok(true);
            }
        }
        out.integer(-1);
        Ok(true)
    })
}

pub fn json_debug(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    const SAMPLES: usize = 1024;
    if is(args[1], "help") {
        out.array(2);
        out.text("MEMORY <key> [path] - reports memory usage");
        out.text("HELP                - this message");
        return Ok(());
    }
    if !is(args[1], "memory") {
        return Err("ERR unknown subcommand - try `JSON.DEBUG HELP`".into());
    }
    let (key, path) = (*args.get(2).ok_or_else(|| Error::arity("json.debug"))?, path_at(args, 3));
    if !s.keys().contains(key) {
        if is_legacy(path) {
            out.integer(0)
        } else {
            out.array(0)
        }
        return Ok(());
    }
    let gaps = Gaps { no_key: None, legacy_no_key: None, no_match: Some(NO_PATH), wrong_type: NO_PATH };
    inspect(s, key, path, out, gaps, &|value, out, budget| {
        out.count(match value {
            View::Flat(bytes) => bytes.len(),
            View::Tree(tree) => budget.spend(SAMPLES).map(|()| size_of::<Node>() + tree.memory(SAMPLES))?,
        });
        Ok(true)
    })
}
