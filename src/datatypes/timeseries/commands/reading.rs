//! TS.GET, TS.RANGE and TS.REVRANGE.

use super::super::numbers::write_value;
use super::super::query::{Query, Sink, View};
use super::super::rules::Shelf;
use super::{MISSING, existing};
use crate::datatypes::prelude::*;

/// The fewest and the most bytes that one number of a row takes in a reply.
const MIN_NUMBER_LEN: usize = 6;
const MAX_NUMBER_LEN: usize = 32;

fn write_row(out: &mut Reply, time: i64, values: &[f64]) -> Outcome {
    if !out.reserve(MAX_NUMBER_LEN * (values.len() + 1)) {
        return Err(Error::REPLY_TOO_LARGE);
    }
    out.array(values.len() + 1);
    out.integer(time);
    values.iter().for_each(|value| write_value(out, *value));
    Ok(())
}

/// Writes the rows that `produce` gives as an array.
pub fn write_rows(out: &mut Reply, produce: &mut dyn FnMut(Sink) -> Outcome) -> Outcome {
    let (rows, mut len) = (out.defer(), 0);
    produce(&mut |time, values| {
        len += 1;
        write_row(out, time, values)
    })?;
    out.resolve(rows, |out| out.array(len));
    Ok(())
}

pub fn view_of<'a>(shelf: Shelf<'a>, key: &[u8], query: &'a Query<'a>) -> Outcome<View<'a>> {
    let latest = if query.wants_latest { shelf.open_bucket(key) } else { None };
    Ok(View { query, series: shelf.get(key).ok_or(MISSING)?, latest })
}

pub fn write_range(out: &mut Reply, view: View) -> Outcome {
    let max_rows = out.limit / (MIN_NUMBER_LEN * (view.query.aggregators().len() + 1));
    write_rows(out, &mut |sink| view.rows(max_rows, sink))
}

pub fn write_newest(out: &mut Reply, shelf: Shelf, key: &[u8], wants_latest: bool) -> Outcome {
    let latest = if wants_latest { shelf.open_bucket(key) } else { None };
    match latest.or_else(|| shelf.get(key)?.samples.newest) {
        Some(sample) => write_row(out, sample.time, &[sample.value])?,
        None => out.array(0),
    }
    Ok(())
}

pub fn ts_get(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if args.len() > 3 {
        return Err(Error::arity("ts.get"));
    }
    existing(s.keys().get(args[1]))?;
    if args.get(2).is_some_and(|word| !is(word, "latest")) {
        return Err("ERR TSDB: wrong 3rd argument".into());
    }
    write_newest(out, Shelf::of(s.keys()), args[1], args.len() == 3)
}

fn range(s: &mut impl Data, args: Args, out: &mut Reply, is_reversed: bool) -> Outcome {
    existing(s.keys().get(args[1]))?;
    let query = Query::parse(args, 2, is_reversed, &mut |_, _| Err(Error::SYNTAX))?;
    write_range(out, view_of(Shelf::of(s.keys()), args[1], &query)?)
}

pub fn ts_range(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    range(s, args, out, false)
}

pub fn ts_revrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    range(s, args, out, true)
}
