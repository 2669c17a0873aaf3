//! Reading entries by ID.

use super::ids::{end_id, start_id};
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Entry, Stream};

/// Writes an entry as the first two items of an array of `len`.
pub fn begin_entry(out: &mut Reply, entry: Entry, len: usize) {
    out.array(len);
    out.bulk(&entry.id.text());
    out.array(entry.field_count * 2);
    for (field, value) in entry.pairs() {
        out.element(field);
        out.element(value);
    }
}

pub fn write_entry(out: &mut Reply, entry: Entry) {
    begin_entry(out, entry, 2);
}

pub fn write_entries(out: &mut Reply, entries: &mut dyn Iterator<Item = Entry>) {
    let (header, mut count) = (out.defer(), 0);
    while let Some(entry) = entries.next().filter(|_| !out.overflowed) {
        write_entry(out, entry);
        count += 1;
    }
    out.resolve(header, |out| out.array(count));
}

pub fn xlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get::<Stream>(args[1])?.map_or(0, |stream| stream.entries.len()));
    Ok(())
}

fn range(s: &mut impl Data, args: Args, reverse: bool, out: &mut Reply) -> Outcome {
    let (start, end) = if reverse { (args[3], args[2]) } else { (args[2], args[3]) };
    let (start, end) = (start_id(start)?, end_id(end)?);
    let (mut options, mut count) = (Options(&args[4..]), usize::MAX);
    while let Some(option) = options.keyword() {
        match &*option {
            b"count" => count = saturated(integer(options.value()?)?),
            _ => return Err(Error::SYNTAX),
        }
    }
    match s.keys().get::<Stream>(args[1])? {
        None => out.array(0),
        Some(_) if count == 0 => out.null_array(),
        Some(stream) => write_entries(out, &mut stream.entries.range(start, end, reverse).take(count)),
    }
    Ok(())
}

pub fn xrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    range(s, args, false, out)
}

pub fn xrevrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    range(s, args, true, out)
}
