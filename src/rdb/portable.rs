//! Writes one value in the oldest encoding that holds it.

use super::primitives::{write_bytes, write_element, write_length};
use super::value::{HASH, PLAIN_LIST, SET, TEXT_SORTED_SET, write_value};
use crate::types::float::format_double;
use crate::types::hash::Hash;
use crate::types::list::End;
use crate::types::value::{Value, ValueRef};

/// These stand in for the length of a score's text.
pub const POSITIVE_INFINITY: u8 = 254;
pub const NEGATIVE_INFINITY: u8 = 255;

/// Returns the type code, as [`write_value`] does.
pub fn write_portable(out: &mut Vec<u8>, value: ValueRef) -> u8 {
    match value {
        ValueRef::Object(Value::List(list)) => {
            write_length(out, list.len());
            list.for_each(0..list.len(), End::Front, |element| write_element(out, element));
            PLAIN_LIST
        }
        ValueRef::Object(Value::Set(set)) => {
            write_length(out, set.len());
            set.iter().for_each(|member| write_element(out, member));
            SET
        }
        ValueRef::Object(Value::Hash(hash @ Hash::Packed(_))) => {
            write_length(out, hash.len());
            hash.iter().flat_map(<[_; 2]>::from).for_each(|element| write_element(out, element));
            HASH
        }
        ValueRef::Object(Value::SortedSet(set)) => {
            write_length(out, set.len());
            for scored in set.iter().rev() {
                write_element(out, scored.member);
                match scored.score() {
                    f64::INFINITY => out.push(POSITIVE_INFINITY),
                    f64::NEG_INFINITY => out.push(NEGATIVE_INFINITY),
                    score => write_bytes(out, &format_double(score)),
                }
            }
            TEXT_SORTED_SET
        }
        _ => write_value(out, value),
    }
}
