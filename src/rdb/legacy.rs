//! The packed encodings that came before listpacks, turned into listpacks.

use super::codes::{
    PACKED_HASH, PACKED_SORTED_SET, ZIPLIST_HASH, ZIPLIST_SORTED_SET, ZIPLISTS_LIST, ZIPMAP_HASH,
};
use super::load::of_listpack;
use super::{Format, Input, RdbError, Stop, ValueLoader, ValueType};
use crate::text::element::Element;
use crate::types::limits::Limits;
use crate::types::list::{Chunks, List};
use crate::types::listpack::{Listpack, signed_little_endian};
use crate::types::value::Value;

const END: u8 = 0xFF;
/// A length that is this byte is really in the next four.
const LONG: u8 = 0xFE;

pub static LEGACY_ENCODINGS: ValueType = ValueType::new(Format::Legacy, start);

struct LegacyLoader {
    code: u8,
    /// Only a list can have more than one.
    strings_left: usize,
    list: Chunks,
}

fn start(code: u8, input: &mut Input, _: &Limits) -> Result<Box<dyn ValueLoader>, Stop> {
    let strings_left = if code == ZIPLISTS_LIST { input.length()? } else { 1 };
    Ok(Box::new(LegacyLoader { code, strings_left, list: Chunks::default() }))
}

impl ValueLoader for LegacyLoader {
    fn read_part(&mut self, input: &mut Input, limits: &Limits) -> Result<Option<Value>, Stop> {
        if self.strings_left > 0 {
            let bytes = input.string()?.expand()?;
            let pack = if self.code == ZIPMAP_HASH { from_zipmap(&bytes) } else { from_ziplist(&bytes) }?;
            match self.code {
                ZIPMAP_HASH | ZIPLIST_HASH => return Ok(Some(of_listpack(PACKED_HASH, pack, limits)?)),
                ZIPLIST_SORTED_SET => return Ok(Some(of_listpack(PACKED_SORTED_SET, pack, limits)?)),
                _ => self.list.push_node(pack, limits),
            }
            self.strings_left -= 1;
        }
        Ok((self.strings_left == 0).then(|| List::from_chunks(std::mem::take(&mut self.list), limits).into()))
    }

    fn abandon(self: Box<Self>) -> Option<Value> {
        Some(List::from_chunks(self.list, &Limits::default()).into())
    }
}

fn take<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    input.split_off(..N)?.try_into().ok()
}

fn short_or_long(input: &mut &[u8]) -> Option<usize> {
    match take(input)? {
        [LONG] => Some(u32::from_le_bytes(take(input)?) as usize),
        [short] => Some(short.into()),
    }
}

/// `size:u32 tail:u32 count:u16 entry... END`, where an entry starts with the size of the one before.
fn from_ziplist(bytes: &[u8]) -> Result<Listpack, RdbError> {
    let read = || {
        let mut input = bytes;
        let (size, _, count) =
            (take(&mut input)?, take::<4>(&mut input)?, u16::from_le_bytes(take(&mut input)?));
        let mut elements = Vec::new();
        while *input.first()? != END {
            short_or_long(&mut input)?;
            elements.push(ziplist_element(&mut input)?);
        }
        let counted = count == u16::MAX || usize::from(count) == elements.len();
        (input.len() == 1 && u32::from_le_bytes(size) as usize == bytes.len() && counted).then_some(elements)
    };
    read().map(Listpack::from_iter).ok_or(RdbError::Damaged("a malformed ziplist"))
}

fn ziplist_element<'a>(input: &mut &'a [u8]) -> Option<Element<'a>> {
    let [tag] = take(input)?;
    let mut integer = |len| Some(Element::Integer(signed_little_endian(input.split_off(..len)?)));
    let len = match tag {
        0..0x40 => tag.into(),
        0x40..0x80 => u16::from_be_bytes([tag & 0x3F, take::<1>(input)?[0]]).into(),
        0x80 => u32::from_be_bytes(take(input)?) as usize,
        0xC0 => return integer(2),
        0xD0 => return integer(4),
        0xE0 => return integer(8),
        0xF0 => return integer(3),
        0xFE => return integer(1),
        0xF1..0xFE => return Some(Element::Integer((tag - 0xF1).into())),
        _ => return None,
    };
    input.split_off(..len).map(Element::compact)
}

/// `count:u8 (length field length spare:u8 value spare_bytes)... END`
fn from_zipmap(bytes: &[u8]) -> Result<Listpack, RdbError> {
    let read = || {
        let (mut input, mut elements) = (bytes.get(1..)?, Vec::new());
        while *input.first()? != END {
            let len = short_or_long(&mut input)?;
            elements.push(Element::compact(input.split_off(..len)?));
            let (len, [spare]) = (short_or_long(&mut input)?, take(&mut input)?);
            elements.push(Element::compact(input.split_off(..len)?));
            input.split_off(..spare.into())?;
        }
        (input.len() == 1).then_some(elements)
    };
    read().map(Listpack::from_iter).ok_or(RdbError::Damaged("a malformed zipmap"))
}
