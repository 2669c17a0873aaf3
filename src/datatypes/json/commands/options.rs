//! The options of JSON.GET and JSON.SET that few calls have.

use super::get::{print_matches, reply_with_matches};
use super::replies::{self, Format, NEEDS_RESP3};
use super::set::{Mode, check_format};
use super::{ROOT, parse_path};
use crate::datatypes::json::limits::Budget;
use crate::datatypes::json::parse::Rounding;
use crate::datatypes::json::path::is_legacy;
use crate::datatypes::json::print::{Layout, Printer};
use crate::datatypes::json::value::{Builder, Container, Node, Precision, Tree, View};
use crate::datatypes::prelude::*;

/// `root` is what the lookup of the key gave, whose error comes after those of the options.
pub fn get(root: Outcome<Option<View>>, words: Args, out: &mut Reply) -> Outcome {
    let (mut words, mut paths) = (words.iter().copied(), Vec::new());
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
    let Some(root) = root? else {
        out.null();
        return Ok(());
    };
    let paths = if paths.is_empty() { &[ROOT] } else { &paths[..] };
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
    if let [path] = paths {
        return reply_with_matches(out, root, path, layout, budget);
    }
    let (mut printer, as_lists) = (Printer::new(out, layout), !paths.iter().all(|path| is_legacy(path)));
    let mut seen = Tree::new(Container::Object);
    printer.open(b'{');
    for path in paths.iter().filter(|path| seen.set(path, Node::default()).is_none()) {
        printer.separate();
        printer.name(path);
        print_matches(&mut printer, &parse_path(path)?, root, as_lists, budget)?;
    }
    printer.close(b'}');
    printer.finish();
    Ok(())
}

pub fn of_set(words: Args) -> Outcome<(Mode, Option<Rounding>)> {
    let (mut options, mut mode, mut rounding) = (Options(words), Mode::Set, None);
    while let Some(option) = options.keyword() {
        let mut value = || options.value().map_err(|_| Error::arity("json.set"));
        match &*option {
            b"nx" if mode == Mode::Set => mode = Mode::IfAbsent,
            b"xx" if mode == Mode::Set => mode = Mode::IfPresent,
            b"format" => check_format(value()?)?,
            b"fpha" => {
                let word = value()?;
                let index = ["fp16", "bf16", "fp32", "fp64"].iter().position(|name| is(word, name));
                rounding = Some(ROUNDINGS[index.ok_or("ERR invalid FPHA type")?]);
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok((mode, rounding))
}

const ROUNDINGS: [Rounding; 4] = [
    |built| round(built, Precision::F16, "value out of range for F16"),
    |built| round(built, Precision::BF16, "value out of range for BF16"),
    |built| round(built, Precision::F32, "value out of range for F32"),
    |built| round(built, Precision::F64, "value out of range for F64"),
];

fn round(built: &mut Builder, precision: Precision, error: &'static str) -> Result<(), &'static str> {
    built.end_rounded(precision).then_some(()).ok_or(error)
}
