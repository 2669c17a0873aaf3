//! The functions on text. They count in bytes, and take a number as a reply would print it.

use std::borrow::Cow;

use super::{MAX_TEXT, TOO_MUCH_TEXT, Value};
use crate::resp::Outcome;
use crate::text::case::{lowercase, uppercase};

const MAX_PIECES: usize = 65_536;

fn text(value: &Value) -> Outcome<Cow<'_, [u8]>> {
    value.text().ok_or("SEARCH_EXPR A function on text needs a text or a number".into())
}

/// Calls `function` with the first argument's text.
fn on_text(args: &[Value], function: &dyn Fn(&[u8]) -> Outcome<Value>) -> Outcome<Value> {
    if args.iter().all(Value::exists) { function(&text(&args[0])?) } else { Ok(Value::Missing) }
}

pub fn to_str(args: &[Value]) -> Outcome<Value> {
    on_text(args, &|text| Ok(text.into()))
}

pub fn strlen(args: &[Value]) -> Outcome<Value> {
    on_text(args, &|text| Ok(Value::Number(text.len() as f64)))
}

pub fn upper(args: &[Value]) -> Outcome<Value> {
    on_text(args, &|text| Ok(uppercase(text)[..].into()))
}

pub fn lower(args: &[Value]) -> Outcome<Value> {
    on_text(args, &|text| Ok(lowercase(text)[..].into()))
}

pub fn startswith(args: &[Value]) -> Outcome<Value> {
    on_text(args, &|whole| Ok(whole.starts_with(&text(&args[1])?).into()))
}

pub fn contains(args: &[Value]) -> Outcome<Value> {
    on_text(args, &|whole| Ok(Value::Number(occurrences(whole, &text(&args[1])?) as f64)))
}

/// Counts overlapping ones too, by Knuth, Morris and Pratt, so that the time is linear whatever the texts are.
fn occurrences(whole: &[u8], part: &[u8]) -> usize {
    if part.is_empty() {
        return whole.len() + 1;
    }
    // For each start of `part`, the length of the longest shorter start with which it ends.
    let mut borders = vec![0, 0];
    let advance = |borders: &[usize], mut matched: usize, byte: u8| {
        while matched > 0 && part.get(matched) != Some(&byte) {
            matched = borders[matched];
        }
        matched + usize::from(part[matched] == byte)
    };
    for (len, byte) in part.iter().enumerate().skip(1) {
        borders.push(advance(&borders, borders[len], *byte));
    }
    let (mut matched, mut count) = (0, 0);
    for byte in whole {
        matched = advance(&borders, matched, *byte);
        count += usize::from(matched == part.len());
    }
    count
}

/// A negative offset counts from the end. A length of -1 takes the rest, -2 all but its last byte, and so on.
pub fn substr(args: &[Value]) -> Outcome<Value> {
    on_text(args, &|text| {
        let (Some(offset), Some(count)) = (args[1].number(), args[2].number()) else {
            return Err("SEARCH_EXPR substr: the offset and the length must be numbers".into());
        };
        let (len, offset, count) = (text.len() as f64, offset.trunc(), count.trunc());
        let start = (if offset < 0.0 { len + offset } else { offset } as usize).min(text.len());
        let end = if count < 0.0 { len + 1.0 + count } else { start as f64 + count } as usize;
        Ok(text[start..end.clamp(start, text.len())].into())
    })
}

pub fn format(args: &[Value]) -> Outcome<Value> {
    on_text(&args[..1], &|pattern| {
        let (mut pattern, mut values) = (pattern.iter(), args[1..].iter());
        let mut out = Vec::new();
        while let Some(&byte) = pattern.next() {
            match if byte == b'%' { pattern.next() } else { Some(&byte) } {
                Some(&same) if same == byte => out.push(byte),
                Some(b's') => match values.next().ok_or("SEARCH_EXPR format: not enough arguments")? {
                    Value::Missing | Value::Null => out.extend_from_slice(b"(null)"),
                    value => out.extend_from_slice(&text(value)?),
                },
                _ => return Err("SEARCH_EXPR format: only %s and %% are allowed".into()),
            }
            if out.len() > MAX_TEXT {
                return Err(TOO_MUCH_TEXT);
            }
        }
        Ok(out[..].into())
    })
}

/// Splits at each of the second argument's bytes, trims the third's, and leaves out empty pieces.
pub fn split(args: &[Value]) -> Outcome<Value> {
    let set_of = |index: usize, default: u8| -> Outcome<[bool; 256]> {
        let mut set = [false; 256];
        match args.get(index) {
            Some(bytes) => text(bytes)?.iter().for_each(|byte| set[usize::from(*byte)] = true),
            None => set[usize::from(default)] = true,
        }
        Ok(set)
    };
    on_text(args, &|text| {
        let (separators, trimmed) = (set_of(1, b',')?, set_of(2, b' ')?);
        let is_kept = |byte: &u8| !trimmed[usize::from(*byte)];
        let mut pieces = Vec::new();
        for piece in text.split(|byte| separators[usize::from(*byte)]) {
            if let (Some(first), Some(last)) =
                (piece.iter().position(is_kept), piece.iter().rposition(is_kept))
            {
                if pieces.len() == MAX_PIECES {
                    return Err("SEARCH_LIMIT_OVER split may give 65536 pieces".into());
                }
                pieces.push(Value::from(&piece[first..=last]));
            }
        }
        Ok(Value::List(pieces.into()))
    })
}
