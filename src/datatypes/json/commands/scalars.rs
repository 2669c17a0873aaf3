//! The commands that change numbers, strings and booleans.

use super::replies::Format;
use super::writing::{Matches, write_results};
use super::{NOT_STRING, ROOT, parse_operand};
use crate::datatypes::json::path::is_legacy;
use crate::datatypes::json::print::{Layout, Printer};
use crate::datatypes::json::value::{Node, Number, Shape, flat};
use crate::datatypes::prelude::*;

struct Arithmetic {
    event: &'static str,
    of_integers: fn(i64, i64) -> Option<i64>,
    of_floats: fn(f64, f64) -> f64,
}

impl Arithmetic {
    fn result(&self, left: Number, right: Number) -> Outcome<Number> {
        if let (Number::Integer(left), Number::Integer(right)) = (left, right) {
            return Ok(Number::Integer((self.of_integers)(left, right).ok_or("ERR numeric overflow")?));
        }
        let result = (self.of_floats)(left.to_f64(), right.to_f64());
        if result.is_finite() { Ok(Number::Float(result)) } else { Err("ERR result is not a number".into()) }
    }

    fn run(&self, s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
        let (key, path, mut numbers) = (args[1], args[2], Vec::new());
        let matches = Matches::find(s, key, path, &mut |value| {
            numbers.push(value.number());
            Ok(value.number().is_some())
        })?;
        let mut results = matches.results();
        if !matches.targets.is_empty() {
            let operand = parse_operand(s, args[3])?.view().number().ok_or("bad input number")?;
            // All results come before the first change, since any may be an error.
            for repeats in matches.targets.chunk_by(|left, right| left.place == right.place) {
                let Some(mut number) = numbers[repeats[0].number] else { continue };
                for target in repeats {
                    number = self.result(number, operand)?;
                    results[target.number] = Some(Node::number(number));
                }
            }
        }
        matches.check_growth(s, flat::MAX_NUMBER, 0)?;
        matches.change(s, key, self.event, &mut |node, repeats, _| {
            *node = results[repeats[repeats.len() - 1].number].clone().unwrap_or_default();
        })?;
        if out.is_resp3() {
            write_results(out, &results, Format::Expanded);
        } else if is_legacy(path) {
            let no_match = Error::new("ERR Path does not exist or does not contains a number");
            matches.reply(out, path, &results, Format::Text, no_match)?;
        } else {
            let mut printer = Printer::new(out, Layout::default());
            printer.open(b'[');
            for result in results {
                printer.separate();
                printer.value(result.unwrap_or_default().view());
            }
            printer.close(b']');
            printer.finish();
        }
        Ok(())
    }
}

pub fn json_numincrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    Arithmetic { event: "json.numincrby", of_integers: i64::checked_add, of_floats: |a, b| a + b }
        .run(s, args, out)
}

pub fn json_nummultby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    Arithmetic { event: "json.nummultby", of_integers: i64::checked_mul, of_floats: |a, b| a * b }
        .run(s, args, out)
}

pub fn json_numpowby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let of_integers = |base: i64, exponent: i64| base.checked_pow(exponent.try_into().ok()?);
    Arithmetic { event: "json.numpowby", of_integers, of_floats: f64::powf }.run(s, args, out)
}

pub fn json_toggle(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, path) = (args[1], args[2]);
    let matches = Matches::find(s, key, path, &mut |value| Ok(matches!(value.shape(), Shape::Boolean(_))))?;
    let mut results = matches.results();
    matches.change(s, key, "json.toggle", &mut |node, repeats, _| {
        for target in repeats {
            let value = node.view().shape() == Shape::Boolean(false);
            *node = Node::boolean(value);
            results[target.number] = Some(if is_legacy(path) {
                node.clone()
            } else {
                Node::number(Number::Integer(value.into()))
            });
        }
    })?;
    let format = if is_legacy(path) { Format::Text } else { Format::Expanded };
    matches.reply(out, path, &results, format, Error::new("ERR Path does not exist or not a bool"))
}

pub fn json_strappend(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, path, text) =
        if let [_, key, text] = *args { (key, ROOT, text) } else { (args[1], args[2], args[3]) };
    let matches = Matches::find(s, key, path, &mut |value| Ok(value.string().is_some()))?;
    let mut results = matches.results();
    if !matches.targets.is_empty() {
        let operand = parse_operand(s, text)?;
        let suffix = operand.view().string().ok_or(NOT_STRING)?;
        matches.check_growth(s, flat::string_size(suffix.len()), suffix.len())?;
        matches.change(s, key, "json.strappend", &mut |node, repeats, _| {
            let old = node.view().string().unwrap_or_default();
            let mut joined = Vec::with_capacity(old.len() + repeats.len() * suffix.len());
            joined.extend_from_slice(old);
            for target in repeats {
                joined.extend_from_slice(suffix);
                results[target.number] = Some(Node::count(joined.len()));
            }
            *node = Node::string(&joined);
        })?;
    }
    matches.reply(
        out,
        path,
        &results,
        Format::Expanded,
        Error::new("ERR Path does not exist or not a string"),
    )
}
