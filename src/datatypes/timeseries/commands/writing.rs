//! TS.ADD, TS.MADD, TS.INCRBY, TS.DECRBY and TS.DEL.

use super::super::chunk::Sample;
use super::super::numbers::parse_value;
use super::super::query::parse_span;
use super::super::rules::Shelf;
use super::super::series::{Policy, Series, Settings};
use super::edits::{self, Destinations};
use super::{WRONG_TYPE, existing, settings};
use crate::datatypes::prelude::*;
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

const NOT_A_SERIES: Error = Error::new("ERR TSDB: the key is not a TSDB key");
const BAD_TIME: Error = Error::new("ERR TSDB: invalid timestamp");

/// A sample that a device took while it was offline keeps that moment.
fn parse_timestamp(s: &mut impl Data, word: &[u8]) -> Outcome<i64> {
    match if word == b"*" { s.keys().time_of_write() } else { parse_integer(word).ok_or(BAD_TIME)? } {
        ..0 => Err("ERR TSDB: invalid timestamp, must be a nonnegative integer".into()),
        time => Ok(time),
    }
}

fn parse_sample(s: &mut impl Data, time: &[u8], value: &[u8]) -> Outcome<Sample> {
    let value = parse_value(value).ok_or("ERR TSDB: invalid value")?;
    Ok(Sample { time: parse_timestamp(s, time)?, value })
}

/// Returns the time of the sample, or that of the newest if it was ignored.
fn add(
    s: &mut impl Data,
    key: &[u8],
    sample: Sample,
    policy: Option<Policy>,
    event: &'static str,
) -> Outcome<i64> {
    let series = s.keys().check::<Series>(key).ok().flatten().ok_or(NOT_A_SERIES)?;
    let Some(admitted) = series.admit(sample, policy.unwrap_or(series.settings.policy))? else {
        return Ok(series.samples.newest.map_or(0, |newest| newest.time));
    };
    if admitted.value.is_infinite() {
        return Err(Error::NOT_FINITE);
    }
    edits::put(s, key, admitted, event, Destinations::Written)?;
    Ok(sample.time)
}

/// What a command's options change. For a series that exists they are only checked.
fn base_settings(s: &mut impl Data, is_new: bool) -> Settings {
    if is_new { settings::defaults(s) } else { Settings::default() }
}

pub fn ts_add(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, sample) = (args[1], parse_sample(s, args[2], args[3])?);
    let is_new = s.keys().find(key).is_none();
    let mut policy = None;
    let settings = settings::parse(args, 4, base_settings(s, is_new), &mut |option, options| match option {
        b"on_duplicate" => {
            policy = Some(settings::parse_policy(options)?);
            Ok(())
        }
        _ => Err(Error::SYNTAX),
    })?;
    if is_new {
        settings::create(s, key, settings);
    }
    out.integer(add(s, key, sample, policy, "ts.add")?);
    Ok(())
}

pub fn ts_madd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (triples, []) = args[1..].as_chunks() else { return Err(Error::arity("ts.madd")) };
    out.array(triples.len());
    for [key, time, value] in triples {
        match parse_sample(s, time, value).and_then(|sample| add(s, key, sample, None, "ts.add")) {
            Ok(time) => out.integer(time),
            Err(error) => out.error(&error.0),
        }
    }
    Ok(())
}

fn increment(s: &mut impl Data, args: Args, sign: f64, event: &'static str) -> Outcome<i64> {
    let key = args[1];
    let series = s.keys().check::<Series>(key).map_err(|_| WRONG_TYPE)?;
    let (is_new, newest) = (series.is_none(), series.and_then(|it| it.samples.newest).unwrap_or_default());
    let amount = parse_double(args[2]).filter(|amount| amount.is_finite());
    let amount = amount.ok_or("ERR TSDB: invalid increase/decrease value")?;
    let mut timestamp: &[u8] = b"*";
    let settings = settings::parse(args, 3, base_settings(s, is_new), &mut |option, options| match option {
        b"timestamp" => {
            timestamp = options.value().map_err(|_| BAD_TIME)?;
            Ok(())
        }
        _ => Err(Error::SYNTAX),
    })?;
    let mut time = parse_timestamp(s, timestamp)?;
    // A device's increment may reach the server after later ones of others, and must still count.
    if timestamp == b"*" && s.keys().made_at.is_some() {
        time = time.max(newest.time);
    }
    if time < newest.time {
        return Err("TSDB: timestamp must be equal to or higher than the maximum existing timestamp".into());
    } else if newest.value.is_nan() {
        return Err("ERR TSDB: cannot increment/decrement NaN value".into());
    } else if is_new {
        settings::create(s, key, settings);
    }
    add(s, key, Sample { time, value: newest.value + sign * amount }, Some(Policy::Last), event)
}

pub fn ts_incrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.integer(increment(s, args, 1.0, "ts.incrby")?);
    Ok(())
}

pub fn ts_decrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.integer(increment(s, args, -1.0, "ts.decrby")?);
    Ok(())
}

pub fn ts_del(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, span) = (args[1], parse_span(args[2], args[3])?);
    let retained = existing(s.keys().check(key))?.retained();
    // Such a bucket could not be worked out again.
    if Shelf::of(s.keys()).rules_of(key).any(|it| it.grid.bucket_of(span.from).from.max(0) < retained.from) {
        return Err(Error::new(
            "ERR TSDB: When a series has compactions, deleting samples or compaction buckets beyond the series \
             retention period is not possible",
        ));
    }
    out.integer(edits::remove(s, key, span, "ts.del", Destinations::Written)? as i64);
    Ok(())
}
