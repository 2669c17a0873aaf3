//! What the blocking commands share.

use super::prelude::*;
use crate::data::Wait;
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

/// Zero is no deadline.
fn deadline_after(s: &mut impl Data, milliseconds: i64) -> Outcome<Option<i64>> {
    match milliseconds {
        ..0 => Err("ERR timeout is negative".into()),
        0 => Ok(None),
        _ => Ok(Some(s.keys().now().checked_add(milliseconds).ok_or("ERR timeout is out of range")?)),
    }
}

pub fn deadline_in_seconds(s: &mut impl Data, timeout: &[u8]) -> Outcome<Option<i64>> {
    let seconds = parse_double(timeout).ok_or("ERR timeout is not a float or out of range")?;
    deadline_after(s, (seconds * 1000.0).ceil() as i64)
}

pub fn deadline_in_milliseconds(s: &mut impl Data, timeout: &[u8]) -> Outcome<Option<i64>> {
    deadline_after(s, parse_integer(timeout).ok_or("ERR timeout is not an integer or out of range")?)
}

/// Blocks the command, or where it may not block replies as if its time were up.
pub fn wait_or_give_up(s: &mut impl Data, wait: Wait, out: &mut Reply) {
    if s.may_block() { s.wait(wait) } else { out.null_array() }
}

/// Replies and returns true if the key has something.
type Pop<'a, S> = dyn Fn(&mut S, &[u8], &mut Reply) -> Outcome<bool> + 'a;

/// For a command of the form `key… timeout`.
pub fn pop_or_wait<S: Data>(
    s: &mut S,
    args: Args,
    type_name: &'static str,
    pop: &Pop<S>,
    out: &mut Reply,
) -> Outcome {
    let keys = &args[1..args.len() - 1];
    let deadline = deadline_in_seconds(s, args[args.len() - 1])?;
    for key in keys {
        if pop(s, key, out)? {
            return Ok(());
        }
    }
    wait_or_give_up(s, Wait { keys, wanted: Some(type_name), deadline, retry: args }, out);
    Ok(())
}
