//! JSON.GET and JSON.MGET.

use super::replies::{self, Format, NEEDS_RESP3};
use super::{NO_PATH, ROOT, parse_path, read};
use crate::datatypes::json::limits::Budget;
use crate::datatypes::json::path::{Path, is_legacy, is_root};
use crate::datatypes::json::print::{self, Layout, Printer};
use crate::datatypes::json::value::{Container, Node, Tree, View};
use crate::datatypes::prelude::*;

/// Prints the first match, or with `as_list` all of them.
fn print_matches(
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
    let (mut words, mut paths) = (args[2..].iter().copied(), Vec::new());
    let (mut layout, mut format) = (Layout::default(), Format::Text);
    while let Some(word) = words.next() {
        let mut value = || words.next().ok_or_else(|| Error::arity("json.get"));
        match &*keyword(word) {
            b"indent" => layout.indent = value()?,
            b"newline" => layout.newline = value()?,
            b"space" => layout.space = value()?,
            b"noescape" => {}
            b"format" if !out.is_resp3() => return Err(NEEDS_RESP3),
            b"format" => format = Format::named(value()?, b"STRING")?,
            _ => paths.push(word),
        }
    }
    let Some(document) = read(s, args[1])? else {
        out.null();
        return Ok(());
    };
    let (root, paths) = (document.root(), if paths.is_empty() { &[ROOT] } else { &paths[..] });
    let budget = &mut Budget::new(root.size());
    if format != Format::Text {
        out.array(paths.len());
        for path in paths {
            // In these formats, a malformed path has no matches.
            let matches = parse_path(path).map_or(Ok(Vec::new()), |path| path.select(root, budget))?;
            out.array(matches.len());
            matches.into_iter().for_each(|value| replies::write(out, value, format, layout));
        }
        return Ok(());
    }
    let (mut printer, as_lists) = (Printer::new(out, layout), !paths.iter().all(|path| is_legacy(path)));
    match paths {
        [ROOT] => printer.value(root),
        [path] => print_matches(&mut printer, &parse_path(path)?, root, as_lists, budget)?,
        _ => {
            let mut seen = Tree::new(Container::Object);
            printer.open(b'{');
            for path in paths.iter().filter(|path| seen.set(path, Node::default()).is_none()) {
                printer.separate();
                printer.name(path);
                print_matches(&mut printer, &parse_path(path)?, root, as_lists, budget)?;
            }
            printer.close(b'}');
        }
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
