//! `MINIUM.PUT key text [path width bytes]...`, which is JSON.SET of a whole document that has vectors.
//!
//! Printing and parsing an embedding takes longer than linking it into a graph. So the text has only a placeholder at
//! each path, and the numbers follow as little-endian floats whose width is 4 or 8.

use super::set::replace_at;
use super::writing::{budget, edit_root};
use super::{check, parse_value};
use crate::datatypes::json::limits::{MAX_SIZE, TOO_LARGE};
use crate::datatypes::json::print;
use crate::datatypes::json::value::{Builder, Container, Node, Number, flat};
use crate::datatypes::prelude::*;

const NOT_FLOATS: Error = Error::new("ERR a vector must be finite floats of 4 or 8 bytes each");
/// Each takes a pass over the document.
const MAX_VECTORS: usize = 1024;
/// What a number takes in a large array.
const BYTES_PER_NUMBER: usize = 12;

fn array_of(s: &impl Data, width: &[u8], bytes: &[u8]) -> Outcome<Node> {
    let width = match width {
        b"4" if bytes.len().is_multiple_of(4) => 4,
        b"8" if bytes.len().is_multiple_of(8) => 8,
        _ => return Err(NOT_FLOATS),
    };
    let count = bytes.len() / width;
    if count > MAX_SIZE / flat::MAX_NUMBER {
        return Err(TOO_LARGE);
    }
    s.ensure_room((count * BYTES_PER_NUMBER) as u64)?;
    let mut built = Builder::new(count * flat::MAX_NUMBER);
    _ = built.begin(Container::ARRAY);
    for element in bytes.chunks_exact(width) {
        let value = match *element {
            [a, b, c, d] => f32::from_le_bytes([a, b, c, d]).into(),
            _ => f64::from_bits(flat::little_endian(element)),
        };
        if !value.is_finite() {
            return Err(NOT_FLOATS);
        }
        // JavaScript would have printed a whole number without a point.
        let is_whole = value.trunc() == value && value.abs() < i64::MAX as f64;
        built.number(if is_whole { Number::Integer(value as i64) } else { Number::Float(value) });
        built.end_child();
    }
    built.end();
    Ok(built.finish())
}

pub fn put_with_vectors(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, mut budget) = (args[1], budget(s)(0));
    let (vectors, []) = args[3..].as_chunks() else { return Err(Error::arity("minium.put")) };
    if vectors.len() > MAX_VECTORS {
        return Err("ERR a document can be given 1024 vectors".into());
    }
    let mut document = parse_value(s, args[2], None)?;
    for [path, width, bytes] in vectors {
        replace_at(s, &mut document, path, array_of(s, width, bytes)?, &mut budget)?;
    }
    check(s, key)?;
    // The log and replicas get a command that Redis knows too.
    if s.wants_effects() {
        s.propagate(&[b"JSON.SET", key, b"$", &print::text(&|printer| printer.value(document.view()))]);
    }
    edit_root(s, key, &mut |root, discarded| discarded.replace(root, std::mem::take(&mut document)))?;
    s.changed(key, Event::Module("json.set"));
    out.ok();
    Ok(())
}
