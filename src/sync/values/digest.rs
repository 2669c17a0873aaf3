//! Digests that are equal for equal content, in every store and version.
//!
//! Each word is hashed with the digest so far as its seed. The members of an unordered value are hashed one by one and
//! added up, so that their order does not count. Digests find accidental differences. They do not resist forgery.

use xxhash_rust::xxh64::xxh64;

use super::stored_fields;
use crate::datatypes::hyperloglog::registers as hll;
use crate::datatypes::json::document::Document;
use crate::datatypes::json::value::{Container, Number, Shape, View};
use crate::datatypes::stream::value::{Id, Stream};
use crate::keyspace::Entry;
use crate::text::element::Element;
use crate::types::list::End;
use crate::types::output::Output;
use crate::types::value::{Kind, Value, ValueRef};

#[inline(never)]
pub fn hash(bytes: &[u8]) -> u64 {
    Digest(0).bytes(bytes).0
}

/// Never 0. Deadlines do not count, and nor do the fields that the last lookup of a hash has hidden.
pub fn digest(value: ValueRef) -> u64 {
    of_value(value, false).0.max(1)
}

/// Never 0. The deadlines of the key and its fields count, and so do hidden fields.
pub fn digest_entry(entry: &Entry) -> u64 {
    of_value(entry.value(), true).deadline(entry.deadline()).0.max(1)
}

#[derive(Clone, Copy)]
struct Digest(u64);

impl Digest {
    #[inline(never)]
    fn bytes(self, bytes: &[u8]) -> Self {
        Self(xxh64(bytes, self.0))
    }

    fn element(self, element: Element) -> Self {
        self.bytes(&element.text())
    }

    fn number(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    fn id(self, id: Id) -> Self {
        self.bytes(&u128::from(id).to_le_bytes())
    }

    fn deadline(self, deadline: Option<i64>) -> Self {
        deadline.map_or(self, |deadline| Self(!self.0).number(deadline as u64))
    }
}

// The seeds that tell the types apart.
const STRING: Digest = Digest(1);
const LIST: Digest = Digest(2);
const HASH: Digest = Digest(3);
const SET: Digest = Digest(4);
const SORTED_SET: Digest = Digest(5);
const JSON: Digest = Digest(6);
const STREAM: Digest = Digest(7);
const OTHER: Digest = Digest(8);

fn of_value(value: ValueRef, as_stored: bool) -> Digest {
    let value = match value {
        ValueRef::Inline(element) => return of_string(&element.text()),
        ValueRef::Object(value) => value,
    };
    let mut sum = 0u64;
    let mut add = |member: Digest| sum = sum.wrapping_add(member.0);
    let kind = match value {
        Value::String(bytes) => return of_string(bytes),
        Value::List(list) => {
            let mut digest = LIST;
            list.for_each(0..list.len(), End::Front, |element| digest = digest.element(element));
            return digest;
        }
        Value::Hash(hash) if as_stored => {
            stored_fields(hash, &mut |it| add(HASH.element(it.name).element(it.value).deadline(it.deadline)));
            HASH
        }
        Value::Hash(hash) => {
            hash.iter().for_each(|(name, value)| add(HASH.element(name).element(value)));
            HASH
        }
        Value::Set(set) => {
            set.iter().for_each(|member| add(SET.element(member)));
            SET
        }
        Value::SortedSet(set) => {
            // Adding zero drops the sign of -0, which only some encodings keep.
            set.iter().for_each(|it| add(SORTED_SET.element(it.member).number((it.score() + 0.0).to_bits())));
            SORTED_SET
        }
        Value::Extension(_) if let Some(document) = Document::of(value) => {
            return of_json(JSON, document.root());
        }
        Value::Extension(_) if let Some(stream) = Stream::of(value) => return of_stream(stream),
        Value::Extension(other) => {
            let mut bytes = Vec::new();
            other.write(&mut Output::whole(&mut bytes));
            return OTHER.bytes(&bytes);
        }
    };
    kind.number(sum)
}

/// A HyperLogLog's cached count is left out, because a mere read changes it.
fn of_string(bytes: &[u8]) -> Digest {
    if hll::is_valid(bytes) {
        return STRING.bytes(&bytes[..hll::COUNT]).bytes(&bytes[hll::HEADER..]);
    }
    STRING.bytes(bytes)
}

/// The order of an object's members counts, as does an array's precision: both show in its text.
fn of_json(digest: Digest, value: View) -> Digest {
    let tagged = |tag: u64| Digest(digest.0.wrapping_add(tag));
    match value.shape() {
        Shape::Null => tagged(0).bytes(&[]),
        Shape::Boolean(value) => tagged(1).bytes(&[value.into()]),
        Shape::Number(Number::Integer(value)) => tagged(2).number(value as u64),
        Shape::Number(Number::Unsigned(value)) => tagged(3).number(value),
        Shape::Number(Number::Float(value)) => tagged(4).number(value.to_bits()),
        Shape::String(text) => tagged(5).bytes(text),
        Shape::Object => {
            let members =
                value.children().fold(tagged(6), |digest, it| of_json(digest.bytes(it.name()), it.value));
            Digest(!members.0).bytes(b"}")
        }
        Shape::Array => {
            let precision = value.container().and_then(Container::narrow_precision);
            let start = tagged(7).bytes(&[precision.map_or(0, |it| it as u8 + 1)]);
            Digest(!value.children().fold(start, |digest, it| of_json(digest, it.value)).0).bytes(b"]")
        }
    }
}

/// The times of consumers and deliveries and the remembered messages are left out. They follow each store's clock.
fn of_stream(stream: &Stream) -> Digest {
    let retention = stream.idempotency.retention();
    let mut digest = STREAM.id(stream.last_id).id(stream.max_deleted_id);
    for number in [stream.entries_added, stream.entries.len() as i64, retention.seconds, retention.messages] {
        digest = digest.number(number as u64);
    }
    for entry in stream.entries.range(Id::MIN, Id::MAX, false) {
        digest = digest.id(entry.id).number(entry.field_count as u64);
        digest = entry.pairs().fold(digest, |digest, (name, value)| digest.element(name).element(value));
    }
    for (name, group) in stream.groups.iter() {
        digest = digest.bytes(name).id(group.last_delivered);
        for number in
            [group.entries_read.unwrap_or(-1), group.consumers.len() as i64, group.pending.len() as i64]
        {
            digest = digest.number(number as u64);
        }
        digest = group.consumers.iter().fold(digest, |digest, (name, _)| digest.bytes(name));
        for pending in group.pending.range(Id::MIN, Id::MAX) {
            digest = digest.id(pending.id).number(pending.deliveries as u64);
            digest = pending.owner.as_ref().map_or(Digest(!digest.0), |owner| digest.bytes(owner));
        }
    }
    digest
}
