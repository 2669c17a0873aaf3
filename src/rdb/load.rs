//! Reads one value, a part at a time, and trusts none of it.

use super::codes::*;
use super::error::{RdbError, Stop};
use super::long_string::LongString;
use super::portable::{NEGATIVE_INFINITY, POSITIVE_INFINITY};
use super::primitives::Input;
use super::registry::{self, Format, ValueLoader};
use super::value::{PACKED_NODE, PLAIN_NODE};
use crate::text::element::Element;
use crate::text::float::parse_double_leniently;
use crate::types::hash::Hash;
use crate::types::hashing::hash;
use crate::types::intset::Intset;
use crate::types::limits::Limits;
use crate::types::list::{Chunks, End, List};
use crate::types::listpack::Listpack;
use crate::types::set::Set;
use crate::types::sorted_set::{SortedSet, packed_score};
use crate::types::value::Value;

pub(super) const DUPLICATE: RdbError = RdbError::Damaged("a collection with a repeated member");
const BAD_SCORE: RdbError = RdbError::Damaged("a score that is not a number");

pub struct Loader {
    code: u8,
    partial: Partial,
    parts_left: usize,
}

enum Partial {
    /// A value that is stored as one string.
    Single,
    Whole(Value),
    LongString(LongString),
    List(Chunks),
    PlainList(List),
    Hash(Hash),
    Set(Set),
    SortedSet(SortedSet),
    /// Counts as one part, and knows how many it really has.
    Registered(Box<dyn ValueLoader>),
}

impl Loader {
    pub fn supports(code: u8) -> bool {
        is_basic(code) || code == MODULE || Format::of_code(code).is_some()
    }

    /// Reads what precedes the parts of a value whose type is supported.
    pub fn start(code: u8, input: &mut Input, limits: &Limits) -> Result<Self, Stop> {
        if !is_basic(code) {
            let loader = (registry::find(Format::of_value(code, input.0)?)?.start)(code, input, limits)?;
            return Ok(Self { code, partial: Partial::Registered(loader), parts_left: 1 });
        }
        let parts_left = if is_single(code) { 1 } else { input.length()? };
        let partial = match code {
            LIST => Partial::List(Chunks::default()),
            PLAIN_LIST => Partial::PlainList(List::default()),
            HASH => Partial::Hash(sized_hash(Hash::default(), parts_left, limits)),
            SET => Partial::Set(sized_set(Set::default(), parts_left, limits)),
            SORTED_SET | TEXT_SORTED_SET => {
                Partial::SortedSet(sized_sorted_set(SortedSet::default(), parts_left, limits))
            }
            _ => Partial::Single,
        };
        Ok(Self { code, partial, parts_left })
    }

    pub fn of_string(string: LongString) -> Self {
        Self { code: STRING, partial: Partial::LongString(string), parts_left: 1 }
    }

    pub fn is_complete(&self) -> bool {
        self.parts_left == 0
    }

    /// Changes nothing if the input ends within the part.
    pub fn read_part(&mut self, input: &mut Input, limits: &Limits) -> Result<(), Stop> {
        let is_new = match &mut self.partial {
            Partial::Whole(_) => unreachable!("a whole value has no part left"),
            Partial::Single => {
                self.partial =
                    Partial::Whole(single(self.code, input.string()?.expand()?.into_owned(), limits)?);
                true
            }
            Partial::LongString(string) => {
                let Some(bytes) = string.read_part(input)? else { return Ok(()) };
                self.partial = Partial::Whole(bytes.into());
                true
            }
            Partial::PlainList(list) => {
                let element = input.string()?.expand()?;
                list.expect(1, element.len(), limits);
                list.push(End::Back, &element, limits);
                true
            }
            Partial::Registered(loader) => {
                let Some(value) = loader.read_part(input, limits)? else { return Ok(()) };
                self.partial = Partial::Whole(value);
                true
            }
            Partial::List(chunks) => {
                let (container, bytes) = (input.length()?, input.string()?.expand()?);
                let node = match container {
                    PLAIN_NODE => Listpack::of(&bytes),
                    PACKED_NODE => listpack(bytes.into_owned())?,
                    _ => return Err(RdbError::Damaged("a list node of an unknown kind").into()),
                };
                chunks.push_node(node, limits);
                true
            }
            Partial::Hash(hash) => {
                let (field, value) = (input.string()?, input.string()?);
                hash.insert(&field.expand()?, &value.expand()?, limits)
            }
            Partial::Set(set) => set.insert(Element::Bytes(&input.string()?.expand()?), limits),
            Partial::SortedSet(set) => {
                let (member, score) = (input.string()?, read_score(self.code, input)?);
                if score.is_nan() {
                    return Err(BAD_SCORE.into());
                }
                set.insert(&member.expand()?, score, limits)
            }
        };
        self.parts_left -= 1;
        if is_new { Ok(()) } else { Err(DUPLICATE.into()) }
    }

    /// Call once [`Loader::is_complete`].
    pub fn finish(self, limits: &Limits) -> Result<Value, RdbError> {
        let value = match self.partial {
            Partial::Single | Partial::LongString(_) | Partial::Registered(_) => {
                unreachable!("its last part makes it whole")
            }
            Partial::Whole(value) => value,
            Partial::List(chunks) => List::from_chunks(chunks, limits).into(),
            Partial::PlainList(list) => list.into(),
            Partial::Hash(hash) => hash.into(),
            Partial::Set(set) => set.into(),
            Partial::SortedSet(set) => set.into(),
        };
        if value.is_empty() { Err(RdbError::EMPTY) } else { Ok(value) }
    }

    /// What has been read so far, for freeing it in slices.
    pub fn abandon(self) -> Option<Value> {
        match self.partial {
            Partial::Single | Partial::LongString(_) => None,
            Partial::Registered(loader) => loader.abandon(),
            _ => self.finish(&Limits::default()).ok(),
        }
    }
}

fn read_score(code: u8, input: &mut Input) -> Result<f64, Stop> {
    if code == SORTED_SET {
        return Ok(f64::from_le_bytes(input.array()?));
    }
    Ok(match input.byte()? {
        POSITIVE_INFINITY => f64::INFINITY,
        NEGATIVE_INFINITY => f64::NEG_INFINITY,
        len => parse_double_leniently(input.take(len.into())?).unwrap_or(f64::NAN),
    })
}

/// Whether it is read here, with no registered type.
fn is_basic(code: u8) -> bool {
    matches!(code, PLAIN_LIST..=SORTED_SET | LIST) || is_single(code)
}

fn is_single(code: u8) -> bool {
    matches!(code, STRING | INTSET | PACKED_HASH | PACKED_SET | PACKED_SORTED_SET)
}

fn sized_hash(mut hash: Hash, len: usize, limits: &Limits) -> Hash {
    hash.expect(len, limits);
    hash
}

fn sized_set(mut set: Set, len: usize, limits: &Limits) -> Set {
    set.expect(len, limits);
    set
}

fn sized_sorted_set(mut set: SortedSet, len: usize, limits: &Limits) -> SortedSet {
    set.expect(len, limits);
    set
}

fn single(code: u8, bytes: Vec<u8>, limits: &Limits) -> Result<Value, RdbError> {
    if code == STRING {
        return Ok(Value::String(bytes));
    }
    if code == INTSET {
        let integers = Intset::from_bytes(bytes).ok_or(RdbError::Damaged("a malformed intset"))?;
        let len = integers.len();
        return Ok(sized_set(Set::Integers(integers), len, limits).into());
    }
    of_listpack(code, listpack(bytes)?, limits)
}

/// `code` is that of a packed set, hash or sorted set.
pub(super) fn of_listpack(code: u8, pack: Listpack, limits: &Limits) -> Result<Value, RdbError> {
    let len = count_distinct(&pack, if code == PACKED_SET { 1 } else { 2 })?;
    Ok(match code {
        PACKED_SET => sized_set(Set::Packed(pack), len, limits).into(),
        PACKED_HASH => sized_hash(Hash::Packed(pack), len, limits).into(),
        _ => sized_sorted_set(in_order(pack)?, len, limits).into(),
    })
}

pub(super) fn listpack(bytes: Vec<u8>) -> Result<Listpack, RdbError> {
    Listpack::from_bytes(bytes).ok_or(RdbError::Damaged("a malformed listpack"))
}

/// Counts records of `stride` entries, whose first entries must all differ.
pub(super) fn count_distinct(pack: &Listpack, stride: usize) -> Result<usize, RdbError> {
    if !pack.len().is_multiple_of(stride) {
        return Err(RdbError::Damaged("a listpack that ends within a pair"));
    }
    let len = pack.len() / stride;
    // Open addressing over positions in the listpack, none of which is 0.
    let mut seen = vec![0; (2 * len).next_power_of_two()];
    let (mask, mut entries) = (seen.len() - 1, pack.iter());
    while let (position, Some(member)) = (entries.position(), entries.next()) {
        let text = member.text();
        let mut slot = hash(&text) as usize & mask;
        while seen[slot] != 0 {
            if pack.iter_from(seen[slot]).next().is_some_and(|other| *other.text() == *text) {
                return Err(DUPLICATE);
            }
            slot = (slot + 1) & mask;
        }
        seen[slot] = position;
        entries.by_ref().take(stride - 1).for_each(drop);
    }
    Ok(len)
}

fn in_order(pack: Listpack) -> Result<SortedSet, RdbError> {
    let mut previous: Option<(f64, Element)> = None;
    for (member, score) in pack.iter().pairs() {
        let score = packed_score(score).ok_or(BAD_SCORE)?;
        if previous.is_some_and(|(last, name)| (last, &*name.text()) > (score, &*member.text())) {
            return Err(RdbError::Damaged("a sorted set that is out of order"));
        }
        previous = Some((score, member));
    }
    Ok(SortedSet::Packed(pack))
}
