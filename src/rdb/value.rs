//! Writes one value. Compact encodings are Redis's own, and are copied as they are.

use super::codes::*;
use super::expiring_hash::write_expiring_hash;
use super::primitives::{write_bytes, write_element, write_length};
use crate::types::frozen_string::FrozenString;
use crate::types::hash::Hash;
use crate::types::list::List;
use crate::types::listpack::Listpack;
use crate::types::output::{InPlace, Output};
use crate::types::set::Set;
use crate::types::sorted_set::{Scored, SortedSet};
use crate::types::value::{Value, ValueRef};

/// A list node that is one string.
pub const PLAIN_NODE: usize = 1;
/// A list node that is a listpack.
pub const PACKED_NODE: usize = 2;

/// Returns the type code, which the caller must store somewhere ahead of the value.
#[inline]
pub(super) fn write_value(out: &mut Output, value: ValueRef) -> u8 {
    match value {
        ValueRef::Object(value) => write_object(out, value),
        ValueRef::Inline(element) => {
            write_element(out.bytes, element);
            STRING
        }
    }
}

fn write_object(out: &mut Output, value: &Value) -> u8 {
    let (code, bytes) = match value {
        Value::Hash(Hash::Packed(pack)) => (PACKED_HASH, pack.as_bytes()),
        Value::Set(Set::Integers(integers)) => (INTSET, integers.as_bytes()),
        Value::Set(Set::Packed(pack)) => (PACKED_SET, pack.as_bytes()),
        Value::SortedSet(SortedSet::Packed(pack)) => (PACKED_SORTED_SET, pack.as_bytes()),
        Value::String(bytes) => {
            write_length(out.bytes, bytes.len());
            if !out.defer(|| InPlace::String(FrozenString::new(bytes.len()))) {
                out.bytes.extend_from_slice(bytes);
            }
            return STRING;
        }
        Value::Extension(value) => return value.write(out),
        Value::List(List::Packed(pack)) => {
            write_length(out.bytes, 1);
            write_list_node(out.bytes, pack);
            return LIST;
        }
        Value::List(List::Chunked(chunks)) => {
            let nodes = chunks.frozen();
            write_length(out.bytes, nodes.len());
            out.each(nodes, |out, node| write_list_node(out, &node.read()));
            return LIST;
        }
        Value::Hash(Hash::Expiring(hash)) if let Some(soonest) = hash.next_deadline() => {
            return write_expiring_hash(out, hash, soonest);
        }
        Value::Hash(hash) => return write_fields(out, hash),
        Value::Set(set) => return write_members(out, set),
        Value::SortedSet(set) => {
            write_scored(out, set, |out, score| out.extend(score.to_le_bytes()));
            return SORTED_SET;
        }
    };
    write_bytes(out.bytes, bytes);
    code
}

fn write_list_node(out: &mut Vec<u8>, node: &Listpack) {
    write_length(out, PACKED_NODE);
    write_bytes(out, node.as_bytes());
}

pub(super) fn write_fields(out: &mut Output, hash: &Hash) -> u8 {
    write_length(out.bytes, hash.len());
    if hash.table().is_none() || !out.defer(|| InPlace::Fields) {
        for (field, value) in hash.iter() {
            write_element(out.bytes, field);
            write_element(out.bytes, value);
        }
    }
    HASH
}

pub(super) fn write_members(out: &mut Output, set: &Set) -> u8 {
    write_length(out.bytes, set.len());
    if !matches!(set, Set::Table(_)) || !out.defer(|| InPlace::Members) {
        set.iter().for_each(|member| write_element(out.bytes, member));
    }
    SET
}

/// Highest first, which Redis's skiplist loads fastest.
pub(super) fn write_scored(out: &mut Output, set: &SortedSet, write_score: fn(&mut Vec<u8>, f64)) {
    let write = move |out: &mut Vec<u8>, scored: Scored| {
        write_element(out, scored.member);
        write_score(out, scored.score());
    };
    write_length(out.bytes, set.len());
    match set {
        SortedSet::Packed(_) => set.iter().rev().for_each(|scored| write(out.bytes, scored)),
        SortedSet::Indexed(it) => out.each(it.frozen(), move |out, blob| write(out, Scored::of_blob(&blob))),
    }
}
