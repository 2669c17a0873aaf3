//! AROP: one result for a range. Elements that are no numbers are passed over.

use super::indexes::index;
use super::value::Array;
use crate::datatypes::prelude::*;
use crate::text::element::{Text, parse_integer};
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

/// The sum, least or greatest of a range that has nothing but integers, which need no long doubles.
fn of_integers(array: &Array, low: u64, high: u64, operation: Operation) -> Option<i64> {
    let (mut sum, mut least, mut greatest, mut overflows) = (0i64, i64::MAX, i64::MIN, false);
    for run in array.runs(low, high) {
        for item in run {
            let integer = parse_integer(item)?;
            let (next, wraps) = sum.overflowing_add(integer);
            (sum, overflows) = (next, overflows | wraps);
            least = if integer < least { integer } else { least };
            greatest = if integer > greatest { integer } else { greatest };
        }
    }
    match operation {
        _ if least > greatest => None,
        Operation::Least => Some(least),
        Operation::Greatest => Some(greatest),
        _ => (!overflows).then_some(sum),
    }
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
            let (low, high) = (first.min(last), first.max(last));
            if let Some(integer) = array.and_then(|it| of_integers(it, low, high, operation)) {
                // Longer ones are printed with an exponent.
                match integer.unsigned_abs() < 10u64.pow(17) {
                    true => out.bulk(&Text::from(integer)),
                    false => out.bulk(&LongDouble::of_integer(integer).to_general()),
                }
                return Ok(());
            }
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
