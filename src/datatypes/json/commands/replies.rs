//! Values as RESP's own types.

use crate::datatypes::json::print::{self, Layout};
use crate::datatypes::json::value::{Number, Shape, View};
use crate::datatypes::prelude::*;

pub const NEEDS_RESP3: Error = Error::new("ERR FORMAT argument is not supported on RESP2");
pub const WRONG_FORMAT: Error = Error::new("ERR wrong reply format");

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    /// Strings and containers are text, and the rest is expanded.
    ExpandedScalars,
    Expanded,
    /// As JSON.RESP has it: a container is an array that starts with its bracket.
    Bracketed,
}

impl Format {
    /// `for_text` is the command's word for [`Format::Text`].
    pub fn named(word: &[u8], for_text: &[u8]) -> Outcome<Self> {
        match word {
            b"EXPAND" => Ok(Self::Expanded),
            b"EXPAND1" => Ok(Self::ExpandedScalars),
            _ if word == for_text => Ok(Self::Text),
            _ => Err(WRONG_FORMAT),
        }
    }
}

/// Matches may lie inside each other or repeat, so a reply can be far larger than the document.
pub fn is_full(out: &mut Reply) -> bool {
    out.overflowed |= out.bytes.len() > out.limit;
    out.overflowed
}

pub fn write(out: &mut Reply, value: View, format: Format, layout: Layout) {
    if is_full(out) {
        return;
    }
    match (value.shape(), format) {
        (_, Format::Text) | (Shape::String(_) | Shape::Array | Shape::Object, Format::ExpandedScalars) => {
            print::reply(out, value, layout);
        }
        (Shape::Null, _) => out.null(),
        (Shape::Boolean(value), Format::Bracketed) => out.status(if value { "true" } else { "false" }),
        (Shape::Boolean(value), _) => out.boolean(value),
        (Shape::Number(Number::Integer(value)), _) => out.integer(value),
        (Shape::Number(number), _) => out.double(number.to_f64()),
        (Shape::String(text), _) => out.bulk(text),
        (Shape::Array | Shape::Object, _) => {
            let (count, is_object) = (value.count(), value.is_object());
            match format {
                Format::Bracketed => {
                    out.array(1 + count * (1 + usize::from(is_object)));
                    out.status(if is_object { "{" } else { "[" });
                }
                _ if is_object => out.map(count),
                _ => out.array(count),
            }
            for child in value.children() {
                if is_object {
                    out.bulk(child.name());
                }
                write(out, child.value, format, layout);
            }
        }
    }
}
