//! Strings as numbers.

use crate::datatypes::prelude::*;
use crate::keyspace::{Expiry, Payload};
use crate::text::long_double::LongDouble;

fn add(s: &mut impl Data, key: &[u8], increment: i64, out: &mut Reply) -> Outcome {
    out.integer(s.keys().update_integer(key, |old| {
        let old = old.map_or(Some(0), |old| old.integer()).ok_or(Error::NOT_INTEGER)?;
        old.checked_add(increment).ok_or(Error::OVERFLOW)
    })?);
    s.changed(key, Event::String("incrby"));
    Ok(())
}

pub fn incr(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add(s, args[1], 1, out)
}

pub fn decr(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add(s, args[1], -1, out)
}

pub fn incrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add(s, args[1], integer(args[2])?, out)
}

pub fn decrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add(s, args[1], integer(args[2])?.checked_neg().ok_or("ERR decrement would overflow")?, out)
}

pub fn incrbyfloat(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let key = args[1];
    let parse = |text: &[u8]| LongDouble::parse(text).ok_or(Error::NOT_FLOAT);
    let old = s.keys().check_string(key)?.map_or_else(|| parse(b"0"), |old| parse(&old.text()))?;
    let sum = old.checked_add(parse(args[2])?).ok_or(Error::NOT_FINITE)?.to_text();
    s.keys().set(key, Payload::text(&sum), Expiry::Keep);
    s.changed(key, Event::String("incrbyfloat"));
    s.propagate(&[b"SET", key, &sum, b"KEEPTTL"]);
    out.bulk(&sum);
    Ok(())
}
