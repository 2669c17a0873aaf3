//! AROP: one result for a range. Elements that are no numbers are passed over.

use super::indexes::index;
use super::value::Array;
use crate::datatypes::prelude::*;
use crate::text::element::parse_integer;
use crate::text::long_double::LongDouble;

#[derive(Clone, Copy)]
enum Operation<'a> {
    Sum,
    Least,
    Greatest,
    Bitwise(fn(i64, i64) -> i64),
    Count(Option<&'a [u8]>),
}

fn operation<'a>(words: Args<'a>) -> Outcome<Operation<'a>> {
    let operation = match (&*keyword(words[0]), &words[1..]) {
        (b"match", [value]) => return Ok(Operation::Count(Some(value))),
        (b"match", _) => return Err("ERR MATCH requires a value argument".into()),
        (b"sum", _) => Operation::Sum,
        (b"min", _) => Operation::Least,
        (b"max", _) => Operation::Greatest,
        (b"and", _) => Operation::Bitwise(|left, right| left & right),
        (b"or", _) => Operation::Bitwise(|left, right| left | right),
        (b"xor", _) => Operation::Bitwise(|left, right| left ^ right),
        (b"used", _) => Operation::Count(None),
        _ => return Err("ERR unknown operation".into()),
    };
    if words.len() == 1 { Ok(operation) } else { Err(Error::arity("arop")) }
}

fn number(value: &[u8]) -> Option<LongDouble> {
    parse_integer(value).map(LongDouble::of_integer).or_else(|| LongDouble::parse(value))
}

pub fn arop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (first, last, operation) = (index(args[2])?, index(args[3])?, operation(&args[4..])?);
    let array = s.keys().get::<Array>(args[1])?;
    let each = |visit: &mut dyn FnMut(&[u8])| {
        array.into_iter().for_each(|array| {
            array.visit(first, last, &mut |_, value| {
                visit(value);
                true
            })
        })
    };
    match operation {
        Operation::Count(wanted) => {
            let mut count = 0;
            each(&mut |value| count += usize::from(wanted.is_none_or(|wanted| wanted == value)));
            out.count(count);
        }
        Operation::Bitwise(combine) => {
            let mut result = None;
            each(&mut |value| {
                if let Some(integer) = parse_integer(value).or_else(|| LongDouble::parse(value)?.truncated())
                {
                    result = Some(result.map_or(integer, |result| combine(result, integer)));
                }
            });
            match result {
                Some(integer) => out.integer(integer),
                None => out.null(),
            }
        }
        _ => {
            // The inner `None` is what infinity and its negation add up to.
            let mut result: Option<Option<LongDouble>> = None;
            each(&mut |value| {
                let Some(next) = number(value) else { return };
                let combine = |so_far: LongDouble| match operation {
                    Operation::Least => Some(if next.is_below(so_far) { next } else { so_far }),
                    Operation::Greatest => Some(if so_far.is_below(next) { next } else { so_far }),
                    _ => so_far.plus(next),
                };
                result = Some(result.map_or(Some(next), |so_far| so_far.and_then(combine)));
            });
            match result {
                Some(number) => out.bulk(&number.map_or(b"nan".into(), LongDouble::to_general)),
                None => out.null(),
            }
        }
    }
    Ok(())
}
