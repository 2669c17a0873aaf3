//! Writes one value. Compact encodings are Redis's own, and are copied as they are.

use super::expiring_hash::write_expiring_hash;
use super::primitives::{write_bytes, write_element, write_length};
use super::stream::write_stream;
use crate::types::hash::Hash;
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::value::{Value, ValueRef};

pub const STRING: u8 = 0;
pub const PLAIN_LIST: u8 = 1;
pub const SET: u8 = 2;
pub const TEXT_SORTED_SET: u8 = 3;
pub const HASH: u8 = 4;
pub const SORTED_SET: u8 = 5;
pub const ZIPMAP_HASH: u8 = 9;
pub const ZIPLIST_LIST: u8 = 10;
pub const INTSET: u8 = 11;
pub const ZIPLIST_SORTED_SET: u8 = 12;
pub const ZIPLIST_HASH: u8 = 13;
pub const ZIPLISTS_LIST: u8 = 14;
pub const PACKED_HASH: u8 = 16;
pub const PACKED_SORTED_SET: u8 = 17;
pub const LIST: u8 = 18;
pub const PACKED_SET: u8 = 20;

/// A list node that is one string.
pub const PLAIN_NODE: usize = 1;
/// A list node that is a listpack.
pub const PACKED_NODE: usize = 2;

/// Returns the type code, which the caller must store somewhere ahead of the value.
pub fn write_value(out: &mut Vec<u8>, value: ValueRef) -> u8 {
    let value = match value {
        ValueRef::Object(value) => value,
        ValueRef::Inline(element) => {
            write_element(out, element);
            return STRING;
        }
    };
    let (code, bytes) = match value {
        Value::String(bytes) => (STRING, &bytes[..]),
        Value::Hash(Hash::Packed(pack)) => (PACKED_HASH, pack.as_bytes()),
        Value::Set(Set::Integers(integers)) => (INTSET, integers.as_bytes()),
        Value::Set(Set::Packed(pack)) => (PACKED_SET, pack.as_bytes()),
        Value::SortedSet(SortedSet::Packed(pack)) => (PACKED_SORTED_SET, pack.as_bytes()),
        Value::Stream(stream) => return write_stream(out, stream),
        Value::List(list) => {
            write_length(out, list.nodes().len());
            for node in list.nodes() {
                write_length(out, PACKED_NODE);
                write_bytes(out, node.as_bytes());
            }
            return LIST;
        }
        Value::Hash(Hash::Expiring(hash)) if let Some(soonest) = hash.next_deadline() => {
            return write_expiring_hash(out, hash, soonest);
        }
        Value::Hash(hash) => {
            write_length(out, hash.len());
            for (field, value) in hash.iter() {
                write_element(out, field);
                write_element(out, value);
            }
            return HASH;
        }
        Value::Set(set) => {
            write_length(out, set.len());
            set.iter().for_each(|member| write_element(out, member));
            return SET;
        }
        Value::SortedSet(set) => {
            write_length(out, set.len());
            // Highest first, which Redis's skiplist loads fastest.
            for scored in set.iter().rev() {
                write_element(out, scored.member);
                out.extend(scored.score().to_le_bytes());
            }
            return SORTED_SET;
        }
    };
    write_bytes(out, bytes);
    code
}
