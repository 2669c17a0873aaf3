//! The commands, and what they share. Each checks its arguments in the order that gives Redis's error.

mod arrays;
mod delete;
mod extras;
mod get;
mod inspect;
mod options;
mod put;
mod replies;
mod scalars;
mod set;
mod writing;

pub use arrays::*;
pub use delete::*;
pub use extras::{needs_extras, register_extras};
pub use get::*;
pub use inspect::*;
pub use put::*;
pub use scalars::*;
pub use set::*;

use super::document::Document;
use super::parse::{Rounding, parse};
use super::path::Path;
use super::value::Node;
use crate::datatypes::prelude::*;

const OTHER_TYPE: Error = Error::new("Existing key has wrong Redis type");
const NO_KEY: Error = Error::new("ERR could not perform this operation on a key that doesn't exist");
const NO_PATH: Error = Error::new("ERR Path does not exist");
const NO_ARRAY: Error = Error::new("ERR Path does not exist or not an array");
const NOT_STRING: Error = Error::new("WRONGTYPE wrong type of path value - expected string");

const ROOT: &[u8] = b".";

/// A long text is parsed only while the store has this much room left.
const SPARE_ROOM: u64 = 2 << 20;

fn path_at<'a>(args: Args<'a>, index: usize) -> &'a [u8] {
    args.get(index).copied().unwrap_or(ROOT)
}

fn utf8(word: &[u8]) -> Outcome<&str> {
    str::from_utf8(word).map_err(|_| "Couldn't parse as UTF-8 string".into())
}

fn index(word: &[u8]) -> Outcome<i64> {
    integer(word).map_err(|_| "Couldn't parse as integer".into())
}

fn parse_path(word: &[u8]) -> Outcome<Path> {
    Path::parse(utf8(word)?.as_bytes())
}

fn parse_value(s: &impl Data, word: &[u8], rounding: Option<Rounding>) -> Outcome<Node> {
    parse(utf8(word)?, rounding, &|| s.ensure_room(SPARE_ROOM))
}

/// As [`parse_value`], for the commands that give a syntax error the code `ERR`.
fn parse_operand(s: &impl Data, word: &[u8]) -> Outcome<Node> {
    utf8(word)?;
    parse_value(s, word, None).map_err(|error| match error.0.starts_with(b"OOM ") {
        true => error,
        false => Error::join(&[b"ERR ", error.cause().as_bytes()]),
    })
}

fn read<'a>(s: &'a mut impl Data, key: &[u8]) -> Outcome<Option<&'a Document>> {
    s.keys().get(key).map_err(|_| OTHER_TYPE)
}

/// For looking before a write.
fn check<'a>(s: &'a mut impl Data, key: &[u8]) -> Outcome<Option<&'a Document>> {
    s.keys().check(key).map_err(|_| OTHER_TYPE)
}
