//! JSON.GET and JSON.MGET.

use super::replies::NEEDS_RESP3;
use super::{NO_PATH, ROOT, extras, parse_path, path_at, read};
use crate::datatypes::json::document::Document;
use crate::datatypes::json::limits::Budget;
use crate::datatypes::json::path::{Path, is_legacy, is_root};
use crate::datatypes::json::print::{self, Layout, Printer};
use crate::datatypes::json::value::View;
use crate::datatypes::prelude::*;

/// Prints the first match, or with `as_list` all of them.
pub(super) fn print_matches(
    printer: &mut Printer,
    path: &Path,
    root: View,
    as_list: bool,
    budget: &mut Budget,
) -> Outcome {
    if !as_list {
        printer.value(*path.select(root, budget)?.first().ok_or(NO_PATH)?);
        return Ok(());
    }
    printer.open(b'[');
    path.visit(root, budget, &mut |value, _| {
        printer.separate();
        printer.value(value);
        Ok(())
    })?;
    printer.close(b']');
    Ok(())
}

pub fn json_get(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let root = read(s, args[1]).map(|document| document.map(Document::root));
    if args.len() > 3 {
        return (extras::registered()?.get)(root, &args[2..], out);
    }
    let word = path_at(args, 2);
    let path = match &*keyword(word) {
        b"noescape" => ROOT,
        b"format" if !out.is_resp3() => return Err(NEEDS_RESP3),
        b"indent" | b"newline" | b"space" | b"format" => return Err(Error::arity("json.get")),
        _ => word,
    };
    match root? {
        Some(root) => reply_with_matches(out, root, path, Layout::default(), &mut Budget::new(root.size()))?,
        None => out.null(),
    }
    Ok(())
}

pub(super) fn reply_with_matches(
    out: &mut Reply,
    root: View,
    path: &[u8],
    layout: Layout,
    budget: &mut Budget,
) -> Outcome {
    let mut printer = Printer::new(out, layout);
    if path == ROOT {
        printer.value(root);
    } else {
        print_matches(&mut printer, &parse_path(path)?, root, !is_legacy(path), budget)?;
    }
    printer.finish();
    Ok(())
}

pub fn json_mget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (keys, text) = (&args[1..args.len() - 1], args[args.len() - 1]);
    let (path, budget) = (parse_path(text).ok(), &mut Budget::new(0));
    out.array(keys.len());
    for key in keys {
        let (Ok(Some(document)), Some(path)) = (read(s, key), &path) else {
            out.null();
            continue;
        };
        let root = document.root();
        budget.extend(root.size());
        if !is_legacy(text) {
            let mut printer = Printer::new(out, Layout::default());
            print_matches(&mut printer, path, root, true, budget)?;
            printer.finish();
        } else if let Some(value) =
            if is_root(text) { Some(root) } else { path.select(root, budget)?.first().copied() }
        {
            print::reply(out, value, Layout::default());
        } else {
            out.null();
        }
    }
    Ok(())
}
