//! A large stream on its way to another shard.

use super::value::{Id, Stream};
use crate::rdb::{PartCommands, payload};
use crate::resp::args::{integer, saturated};
use crate::resp::{Args, Error, Outcome};
use crate::text::element::Text;
use crate::types::extension::{FIRST_CURSOR, PartEnd, PartWriter};
use crate::types::value::{Kind, Value, ValueRef};

/// The first part has all but the entries and their counts, which come with the last.
pub fn write(stream: &Stream, cursor: &[u8], part: &mut dyn PartWriter) -> Outcome<PartEnd> {
    if cursor == FIRST_CURSOR {
        let (groups, idempotency) = (stream.groups.clone(), stream.idempotency.clone());
        part.push(&payload::dump(ValueRef::Object(
            &Stream { groups, idempotency, ..Stream::default() }.into(),
        )));
        return Ok(("groups", Some(u128::from(Id::MIN).to_be_bytes().into())));
    }
    let start = u128::from_be_bytes(cursor.try_into().map_err(|_| Error::SYNTAX)?);
    for entry in stream.entries.range(start.into(), Id::MAX, false) {
        if part.is_full() {
            return Ok(("entries", Some(u128::from(entry.id).to_be_bytes().into())));
        }
        part.push(&Text::from(2 * entry.field_count as i64));
        part.push(&entry.id.text());
        entry.pairs().flat_map(<[_; 2]>::from).for_each(|word| part.push(&word.text()));
    }
    part.push(&stream.last_id.text());
    part.push(&Text::from(stream.entries_added));
    part.push(&stream.max_deleted_id.text());
    Ok(("last-entries", None))
}

pub fn commands<'a>(
    held: Option<&Value>,
    key: &'a [u8],
    kind: &[u8],
    words: Args<'a>,
) -> Outcome<Option<PartCommands<'a>>> {
    Ok(Some(match (kind, words) {
        (b"groups", _) if held.is_some() => Vec::new(),
        (b"groups", &[groups]) => vec![vec![b"RESTORE", key, b"0", groups]],
        (b"entries", _) => additions(held, key, words)?,
        (b"last-entries", &[ref entries @ .., last, added, deleted]) => {
            let mut commands = additions(held, key, entries)?;
            commands.push(vec![b"XSETID", key, last, b"ENTRIESADDED", added, b"MAXDELETEDID", deleted]);
            commands
        }
        _ => return Ok(None),
    }))
}

/// Each entry is the number of its fields and values, its ID, and those. Some may have arrived before.
fn additions<'a>(held: Option<&Value>, key: &'a [u8], mut entries: Args<'a>) -> Outcome<PartCommands<'a>> {
    let stream = held.map(|value| Stream::of(value).ok_or(Error::WRONG_TYPE)).transpose()?;
    let mut commands = Vec::new();
    while let Some(count) = entries.split_off_first() {
        let entry =
            entries.split_off(..=saturated(integer(count)?).min(entries.len())).ok_or(Error::SYNTAX)?;
        let id = Id::parse(entry[0], 0).ok_or(Error::SYNTAX)?;
        if stream.is_some_and(|stream| stream.last_id < id) {
            commands.push([&[b"XADD", key], entry].concat());
        }
    }
    Ok(commands)
}
