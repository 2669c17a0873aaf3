//! Reading and changing part of a string.

use std::iter;
use std::ops::Range;

use crate::datatypes::prelude::*;
use crate::keyspace::Expiry;

/// Room for later appends doubles a string up to this size, and then grows by an eighth.
const MAX_DOUBLING: usize = 1 << 20;

/// Opens a string for changing the bytes at `edited`, and pads it with zeros to reach them all. On an error
/// nothing has changed.
pub fn open_string<'a>(s: &'a mut impl Data, key: &[u8], edited: &[Range<u64>]) -> Outcome<&'a mut Vec<u8>> {
    let len = edited.iter().map(|range| range.end).max().unwrap_or(0);
    if len > s.max_string_len() && !s.is_replaying() {
        return Err("ERR string exceeds maximum allowed size (proto-max-bulk-len)".into());
    }
    let len = usize::try_from(len).map_err(|_| Error::OUT_OF_MEMORY)?;
    let old_len = s.keys().check_string(key)?.map(|old| old.text().len());
    s.ensure_room(len.saturating_sub(old_len.unwrap_or(0)) as u64)?;
    let existed = old_len.is_some();
    let bytes = s.keys().string_mut(key, &mut iter::empty())?;
    if len > bytes.capacity() {
        let spare = if existed { len.min(MAX_DOUBLING).max(len / 8) } else { 0 };
        if let Err(error) = bytes.try_reserve_exact((len - bytes.len()).saturating_add(spare)) {
            if !existed {
                s.keys().remove(key);
            }
            return Err(error.into());
        }
    }
    let bytes = s.keys().string_mut(key, &mut edited.iter().map(|it| it.start as usize..it.end as usize))?;
    bytes.resize(len.max(bytes.len()), 0);
    Ok(bytes)
}

fn write_at(s: &mut impl Data, key: &[u8], offset: u64, piece: &[u8], event: &'static str) -> Outcome<usize> {
    let bytes = open_string(s, key, std::slice::from_ref(&(offset..offset + piece.len() as u64)))?;
    bytes[offset as usize..][..piece.len()].copy_from_slice(piece);
    let len = bytes.len();
    s.changed(key, Event::String(event));
    Ok(len)
}

pub fn append(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, piece) = (args[1], args[2]);
    match s.keys().check_string(key)?.map(|old| old.text().len()) {
        Some(len) => out.count(write_at(s, key, len as u64, piece, "append")?),
        None => {
            s.keys().set_string(key, piece, Expiry::Never);
            s.changed(key, Event::String("append"));
            out.count(piece.len());
        }
    }
    Ok(())
}

pub fn setrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, piece) = (args[1], args[3]);
    let offset = u64::try_from(integer(args[2])?).map_err(|_| "ERR offset is out of range")?;
    let len = s.keys().check_string(key)?.map_or(0, |old| old.text().len());
    out.count(if piece.is_empty() { len } else { write_at(s, key, offset, piece, "setrange")? });
    Ok(())
}

pub fn getrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (start, end) = (integer(args[2])?, integer(args[3])?);
    let value = s.keys().string(args[1])?.map(|value| value.text());
    let bytes = value.as_deref().unwrap_or_default();
    let index = |offset: i64| saturated(if offset < 0 { offset + bytes.len() as i64 } else { offset });
    let crossed = start < 0 && end < 0 && start > end;
    let range = index(start)..index(end).saturating_add(1).min(bytes.len());
    out.bulk(bytes.get(range).filter(|_| !crossed).unwrap_or_default());
    Ok(())
}

pub use getrange as substr;

pub fn strlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().string(args[1])?.map_or(0, |value| value.text().len()));
    Ok(())
}
