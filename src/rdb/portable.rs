//! Writes one value in the oldest encoding that holds it.

use super::codes::{PLAIN_LIST, TEXT_SORTED_SET};
use super::primitives::{write_bytes, write_element, write_length};
use super::value::{write_fields, write_members, write_scored, write_value};
use crate::text::float::format_double;
use crate::types::hash::Hash;
use crate::types::list::List;
use crate::types::listpack::Listpack;
use crate::types::output::Output;
use crate::types::value::{Value, ValueRef};

/// These stand in for the length of a score's text.
pub const POSITIVE_INFINITY: u8 = 254;
pub const NEGATIVE_INFINITY: u8 = 255;

/// Returns the type code, as [`write_value`] does.
pub(super) fn write_portable(out: &mut Output, value: ValueRef) -> u8 {
    match value {
        ValueRef::Object(Value::List(list)) => {
            write_length(out.bytes, list.len());
            match list {
                List::Packed(pack) => write_elements(out.bytes, pack),
                List::Chunked(chunks) => {
                    out.each(chunks.frozen(), |out, node| write_elements(out, &node.read()))
                }
            }
            PLAIN_LIST
        }
        ValueRef::Object(Value::Set(set)) => write_members(out, set),
        ValueRef::Object(Value::Hash(hash @ Hash::Packed(_))) => write_fields(out, hash),
        ValueRef::Object(Value::SortedSet(set)) => {
            write_scored(out, set, |out, score| match score {
                f64::INFINITY => out.push(POSITIVE_INFINITY),
                f64::NEG_INFINITY => out.push(NEGATIVE_INFINITY),
                score => write_bytes(out, &format_double(score)),
            });
            TEXT_SORTED_SET
        }
        _ => write_value(out, value),
    }
}

fn write_elements(out: &mut Vec<u8>, pack: &Listpack) {
    pack.iter().for_each(|element| write_element(out, element));
}
