//! The functions that an expression can call. Most give a missing value for a missing first argument.

use super::calendar::{DAY, Date};
use super::{Value, strings, time_format};
use crate::datatypes::geo::Point;
use crate::resp::Outcome;
use crate::text::float::parse_double_leniently;

/// It is given a number of arguments that it allows.
pub type Function = fn(&[Value]) -> Outcome<Value>;

const DEFAULT_MATCHED_TERMS: f64 = 100.0;

/// A function, with the least and the most arguments that it takes.
pub fn named(lowercase: &[u8]) -> Option<(Function, [u8; 2])> {
    let of_one = |function: Function| (function, [1, 1]);
    Some(match lowercase {
        b"exists" => of_one(|args| Ok(args[0].exists().into())),
        b"abs" => of_one(|args| numeric(args, f64::abs)),
        b"ceil" => of_one(|args| numeric(args, f64::ceil)),
        b"floor" => of_one(|args| numeric(args, f64::floor)),
        b"exp" => of_one(|args| numeric(args, f64::exp)),
        b"log" => of_one(|args| numeric(args, f64::ln)),
        b"log2" => of_one(|args| numeric(args, f64::log2)),
        b"sqrt" => of_one(|args| numeric(args, f64::sqrt)),
        b"to_number" => of_one(to_number),
        b"to_str" => of_one(strings::to_str),
        b"upper" => of_one(strings::upper),
        b"lower" => of_one(strings::lower),
        b"strlen" => of_one(strings::strlen),
        b"startswith" => (strings::startswith, [2, 2]),
        b"contains" => (strings::contains, [2, 2]),
        b"substr" => (strings::substr, [3, 3]),
        b"format" => (strings::format, [1, u8::MAX]),
        b"split" => (strings::split, [1, 3]),
        b"matched_terms" => (matched_terms, [0, 1]),
        b"timefmt" => (time_format::timefmt, [1, 2]),
        b"parsetime" => (time_format::parsetime, [2, 2]),
        b"minute" => of_one(|args| of_date(args, |date| date.time - date.time.rem_euclid(60))),
        b"hour" => of_one(|args| of_date(args, |date| date.time - date.time.rem_euclid(3600))),
        b"day" => of_one(|args| of_date(args, |date| date.days() * DAY)),
        b"month" => of_one(|args| of_date(args, |date| (date.days() - date.day + 1) * DAY)),
        b"year" => of_one(|args| of_date(args, |date| date.year)),
        b"monthofyear" => of_one(|args| of_date(args, |date| date.month - 1)),
        b"dayofmonth" => of_one(|args| of_date(args, |date| date.day)),
        b"dayofweek" => of_one(|args| of_date(args, Date::day_of_week)),
        b"dayofyear" => of_one(|args| of_date(args, Date::day_of_year)),
        b"geodistance" => (geodistance, [2, 4]),
        _ => return None,
    })
}

fn numeric(args: &[Value], function: fn(f64) -> f64) -> Outcome<Value> {
    if !args[0].exists() {
        return Ok(Value::Missing);
    }
    Ok(Value::Number(args[0].number().map_or(f64::NAN, function)))
}

fn to_number(args: &[Value]) -> Outcome<Value> {
    match args[0].number() {
        Some(number) => Ok(Value::Number(number)),
        None if args[0].exists() => Err("SEARCH_EXPR to_number: the value is no number".into()),
        None => Ok(Value::Missing),
    }
}

fn of_date(args: &[Value], part: fn(&Date) -> i64) -> Outcome<Value> {
    if !args[0].exists() {
        return Ok(Value::Missing);
    }
    Ok(args[0].number().and_then(Date::at).map_or(Value::Null, |date| Value::Number(part(&date) as f64)))
}

/// The first argument is the list of terms, which the parser adds.
fn matched_terms(args: &[Value]) -> Outcome<Value> {
    let most = args.get(1).and_then(Value::number).unwrap_or(DEFAULT_MATCHED_TERMS) as usize;
    Ok(match &args[0] {
        Value::List(terms) if !terms.is_empty() => Value::List(terms.iter().take(most).cloned().collect()),
        _ => Value::Null,
    })
}

/// Each place is one text, `"longitude,latitude"`, or two numbers.
fn geodistance(mut args: &[Value]) -> Outcome<Value> {
    if !args.iter().all(Value::exists) {
        return Ok(Value::Missing);
    }
    Ok(Value::Number(match (take_place(&mut args), take_place(&mut args), args) {
        (Some(from), Some(to), []) => (from.meters_to(to) * 100.0).round() / 100.0,
        _ => f64::NAN,
    }))
}

fn take_place(args: &mut &[Value]) -> Option<Point> {
    let first = args.split_off_first()?;
    if let Some(longitude) = first.number() {
        return Some(Point { longitude, latitude: args.split_off_first()?.number()? });
    }
    let text = first.text()?;
    let gap = text.iter().position(|byte| matches!(byte, b',' | b' '))?;
    let degrees = |text: &[u8]| parse_double_leniently(text).filter(|_| !text.is_empty());
    Some(Point { longitude: degrees(&text[..gap])?, latitude: degrees(&text[gap + 1..])? })
}
