//! MINIUM.PUT, with which a collection stores a document that has vectors.

use crate::datatypes::json::put_with_vectors;
use crate::server::prelude::*;
use crate::table;

/// It is a JSON.SET in all but its form, so it needs the right to that too.
pub fn minium_put(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let words = [b"JSON.SET", args[1], b"$", args[2]];
    s.authorize(table::find(words[0]).ok_or(Error::SYNTAX)?, &words)?;
    put_with_vectors(s, args, out)
}
