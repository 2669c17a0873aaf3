//! Deleting entries by ID.

use super::ids::ids;
use super::trimming::take_references;
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{References, Stream};

const NOT_FOUND: i64 = -1;
const DELETED: i64 = 1;
const STILL_NEEDED: i64 = 2;

pub fn xdel(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let deleted = match s.keys().get_mut::<Stream>(args[1])? {
        Some(stream) => ids(&args[2..])?.into_iter().filter(|id| stream.delete(*id)).count(),
        None => 0,
    };
    if deleted > 0 {
        s.weigh(deleted);
        s.changed_without_waking(args[1], Event::Stream("xdel"));
    }
    out.count(deleted);
    Ok(())
}

/// Reads `[KEEPREF | DELREF | ACKED] IDS numids id…`, in either order.
fn parse_deletion(words: Args<'_>) -> Outcome<(References, Args<'_>)> {
    let (mut options, mut references, mut ids) = (Options(words), None, None);
    while let Ok(word) = options.value() {
        if is(word, "ids") {
            let count = at_least(options.value()?, 1, "ERR Number of IDs must be a positive integer")?;
            let error = "ERR The `numids` parameter must match the number of arguments";
            ids = Some(options.0.split_off(..saturated(count)).ok_or(error)?);
        } else if !take_references(word, &mut references) {
            return Err(Error::SYNTAX);
        }
    }
    Ok((references.unwrap_or_default(), ids.ok_or("ERR IDS option is required")?))
}

/// With a group, only the entries that are pending in it, which are acknowledged first.
fn delete_each(s: &mut impl Data, key: &[u8], group: Option<&[u8]>, words: Args, out: &mut Reply) -> Outcome {
    let stream = s.keys().get_mut::<Stream>(key)?;
    let (references, words) = parse_deletion(words)?;
    out.array(words.len());
    let Some(stream) = stream.filter(|stream| group.is_none_or(|name| stream.groups.get(name).is_some()))
    else {
        words.iter().for_each(|_| out.integer(NOT_FOUND));
        return Ok(());
    };
    let (old_len, mut acknowledged) = (stream.entries.len(), false);
    let mut acknowledgements = 0;
    for id in ids(words)? {
        let was_pending = group.and_then(|name| stream.groups.get_mut(name)?.pending.remove(id)).is_some();
        acknowledged |= was_pending
            || group.is_none()
                && references == References::Delete
                && stream.groups.values().any(|group| group.pending.get(id).is_some());
        acknowledgements += usize::from(was_pending);
        out.integer(if group.is_some() && !was_pending {
            NOT_FOUND
        } else if !references.release(&mut stream.groups, id) {
            STILL_NEEDED
        } else if stream.delete(id) || was_pending {
            DELETED
        } else {
            NOT_FOUND
        });
    }
    let deleted = old_len - stream.entries.len();
    s.weigh(if group.is_some() { acknowledgements } else { deleted });
    if deleted > 0 {
        s.changed_without_waking(key, Event::Stream("xdel"));
    }
    s.count_changes(u64::from(acknowledged));
    Ok(())
}

pub fn xdelex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    delete_each(s, args[1], None, &args[2..], out)
}

pub fn xackdel(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().get::<Stream>(args[1])?;
    delete_each(s, args[1], Some(args[2]), &args[3..], out)
}
