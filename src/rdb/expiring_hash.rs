//! Hashes with field deadlines, as Redis 7.4 and Valkey 9 store them.

use super::codes::{DRAFT_PACKED_EXPIRING_HASH, EXPIRING_HASH, PACKED_EXPIRING_HASH, VALKEY_EXPIRING_HASH};
use super::error::{RdbError, Stop};
use super::load::{DUPLICATE, count_distinct, listpack};
use super::primitives::{Input, write_bytes, write_element, write_length, write_number};
use super::registry::{Format, ValueLoader, ValueType};
use crate::types::expiring_hash::{ExpiringHash, Field, MAX_DEADLINE};
use crate::types::hash::Hash;
use crate::types::limits::Limits;
use crate::types::output::{InPlace, Output};
use crate::types::value::Value;

const BAD_DEADLINE: RdbError = RdbError::Damaged("a hash field with an impossible deadline");

/// `soonest` is the hash's next deadline. Hidden fields are written too: the log says when they go.
pub(super) fn write_expiring_hash(out: &mut Output, hash: &ExpiringHash, soonest: i64) -> u8 {
    out.bytes.extend(soonest.to_le_bytes());
    if let Some(pack) = hash.listpack() {
        write_bytes(out.bytes, pack.as_bytes());
        return PACKED_EXPIRING_HASH;
    }
    write_length(out.bytes, hash.stored_len());
    if !out.defer(|| InPlace::ExpiringFields(soonest)) {
        hash.stored().for_each(|field| write_expiring_field(out.bytes, field, soonest));
    }
    EXPIRING_HASH
}

pub(super) fn write_expiring_field(out: &mut Vec<u8>, field: Field, soonest: i64) {
    write_number(out, field.deadline.map_or(0, |deadline| (deadline - soonest + 1) as u64));
    write_element(out, field.name);
    write_element(out, field.value);
}

#[derive(Clone, Copy)]
enum Layout {
    /// One listpack.
    Packed,
    /// Each field follows a number: 0 for no deadline, or else how far that lies after `origin`.
    DeadlineFirst { origin: i64 },
    /// Each value is followed by eight bytes of deadline, or -1.
    DeadlineLast,
}

struct ExpiringHashLoader {
    layout: Layout,
    hash: Hash,
    parts_left: usize,
}

pub static EXPIRING_HASHES: ValueType = ValueType::new(Format::ExpiringHash, start);

fn start(code: u8, input: &mut Input, limits: &Limits) -> Result<Box<dyn ValueLoader>, Stop> {
    let has_soonest = matches!(code, EXPIRING_HASH | PACKED_EXPIRING_HASH);
    let soonest = if has_soonest { i64::from_le_bytes(input.array()?) } else { 1 };
    let (layout, parts_left) = match code {
        VALKEY_EXPIRING_HASH => (Layout::DeadlineLast, input.length()?),
        DRAFT_PACKED_EXPIRING_HASH | PACKED_EXPIRING_HASH => (Layout::Packed, 1),
        _ => (Layout::DeadlineFirst { origin: soonest.saturating_sub(1) }, input.length()?),
    };
    let mut hash = Hash::default();
    hash.expect(parts_left, limits);
    Ok(Box::new(ExpiringHashLoader { layout, hash, parts_left }))
}

impl ValueLoader for ExpiringHashLoader {
    fn read_part(&mut self, input: &mut Input, limits: &Limits) -> Result<Option<Value>, Stop> {
        if self.parts_left > 0 {
            self.read(input, limits)?;
            self.parts_left -= 1;
        }
        Ok((self.parts_left == 0).then(|| std::mem::take(&mut self.hash).into()))
    }

    fn abandon(self: Box<Self>) -> Option<Value> {
        Some(self.hash.into())
    }
}

impl ExpiringHashLoader {
    fn read(&mut self, input: &mut Input, limits: &Limits) -> Result<(), Stop> {
        let (name, value, deadline) = match self.layout {
            Layout::Packed => {
                let pack = listpack(input.string()?.expand()?.into_owned())?;
                let len = count_distinct(&pack, 3)?;
                self.hash = Hash::Expiring(Box::new(ExpiringHash::of_triples(pack).ok_or(BAD_DEADLINE)?));
                self.hash.expect(len, limits);
                return Ok(());
            }
            Layout::DeadlineFirst { origin } => {
                let offset = input.number()?;
                let deadline = (offset != 0).then(|| origin.saturating_add_unsigned(offset));
                if deadline.is_some_and(|deadline| deadline > MAX_DEADLINE) {
                    return Err(BAD_DEADLINE.into());
                }
                (input.string()?, input.string()?, deadline)
            }
            Layout::DeadlineLast => {
                let (name, value) = (input.string()?, input.string()?);
                (name, value, Some(i64::from_le_bytes(input.array()?)).filter(|deadline| *deadline != -1))
            }
        };
        if deadline.is_some_and(i64::is_negative) {
            return Err(BAD_DEADLINE.into());
        }
        let name = name.expand()?;
        if !self.hash.insert(&name, &value.expand()?, limits) {
            return Err(DUPLICATE.into());
        }
        // Valkey allows 0, and deadlines beyond the year 4199.
        self.hash.make_expiring().set_deadline(&name, deadline.map(|it| it.clamp(1, MAX_DEADLINE)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOON: i64 = 4_102_444_800_000;

    /// The deadlines of the fields `a` and `b`.
    fn load(code: u8, parts: &[&[u8]]) -> Option<[Option<i64>; 2]> {
        let (bytes, limits) = (parts.concat(), &Limits::default());
        let input = &mut Input(&bytes);
        let mut loader = start(code, input, limits).ok()?;
        let value = loop {
            if let Some(value) = loader.read_part(input, limits).ok()? {
                break value;
            }
        };
        assert!(input.0.is_empty());
        let Value::Hash(hash) = value else { panic!("not a hash") };
        Some([hash.deadline(b"a")?, hash.deadline(b"b")?])
    }

    fn packed(first: &[u8], second: &[u8]) -> Vec<u8> {
        [b"\x1f\x1f\0\0\0\x06\0\x81a\x02\x81x\x02", first, b"\x81b\x02\x81y\x02", second, b"\xff"].concat()
    }

    #[test]
    fn every_layout_gives_the_same_deadlines() {
        let (little, big, expected) = (&SOON.to_le_bytes(), &SOON.to_be_bytes(), Some([Some(SOON), None]));
        let pack = packed(&[&b"\xf4"[..], little, b"\x09"].concat(), b"\0\x01");
        assert_eq!(load(22, &[b"\x02\x81", big, b"\x01a\x01x\0\x01b\x01y"]), expected);
        assert_eq!(load(23, &[&pack]), expected);
        assert_eq!(load(24, &[little, b"\x02\x01\x01a\x01x\0\x01b\x01y"]), expected);
        assert_eq!(load(25, &[little, &pack]), expected);
        assert_eq!(
            load(VALKEY_EXPIRING_HASH, &[b"\x02\x01a\x01x", little, b"\x01b\x01y", &[0xff; 8]]),
            expected
        );
    }

    #[test]
    fn unsound_deadlines_are_refused() {
        let soon = [&b"\xf4"[..], &SOON.to_le_bytes(), b"\x09"].concat();
        assert_eq!(load(23, &[&packed(b"\0\x01", &soon)]), None);
        assert_eq!(load(22, &[b"\x02\x81", &[0xff; 8], b"\x01a\x01x\0\x01b\x01y"]), None);
        assert_eq!(load(24, &[&[0x80; 8], b"\x02\x01\x01a\x01x\0\x01b\x01y"]), None);
    }
}
