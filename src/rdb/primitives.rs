//! RDB's lengths and strings.

use std::borrow::Cow;

use super::error::{RdbError, Stop};
use crate::bytes::append;
use crate::text::element::Element;
use crate::types::listpack::signed_little_endian;
use crate::types::lzf;

const LENGTH_32: u8 = 0x80;
const LENGTH_64: u8 = 0x81;
/// This tag and the next two stand for strings that are integers of 1, 2 and 4 bytes.
const INTEGER_8: u8 = 0xC0;
const COMPRESSED: u8 = 0xC3;

pub fn write_length(out: &mut Vec<u8>, len: usize) {
    match len {
        0..64 => out.push(len as u8),
        64..16_384 => out.extend((0x4000 | len as u16).to_be_bytes()),
        _ => {
            out.push(LENGTH_32);
            out.extend(u32::try_from(len).expect("a length within 32 bits").to_be_bytes());
        }
    }
}

pub fn write_number(out: &mut Vec<u8>, number: u64) {
    match u32::try_from(number) {
        Ok(number) => write_length(out, number as usize),
        Err(_) => {
            out.push(LENGTH_64);
            out.extend(number.to_be_bytes());
        }
    }
}

pub fn write_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    write_length(out, bytes.len());
    append(out, bytes);
}

pub fn write_element(out: &mut Vec<u8>, element: Element) {
    let (value, size_class) = match element {
        Element::Integer(value @ -0x80..=0x7F) => (value, 0),
        Element::Integer(value @ -0x8000..=0x7FFF) => (value, 1),
        Element::Integer(value @ -0x8000_0000..=0x7FFF_FFFF) => (value, 2),
        _ => return write_bytes(out, &element.text()),
    };
    out.push(INTEGER_8 + size_class);
    out.extend_from_slice(&value.to_le_bytes()[..1 << size_class]);
}

/// The bytes that are still to be read. Nothing here copies or expands them, so a step that runs
/// out of input has cost O(1) and can be repeated freely.
pub struct Input<'a>(pub &'a [u8]);

pub enum StoredString<'a> {
    Plain(Element<'a>),
    Compressed { data: &'a [u8], len: usize },
}

impl<'a> StoredString<'a> {
    pub fn expand(self) -> Result<Cow<'a, [u8]>, RdbError> {
        Ok(match self {
            Self::Plain(Element::Bytes(bytes)) => bytes.into(),
            Self::Plain(integer) => integer.to_vec().into(),
            Self::Compressed { data, len } => lzf::decompress(data, len)?.into(),
        })
    }
}

impl<'a> Input<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Stop> {
        self.0.split_off(..len).ok_or(Stop::Incomplete)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Stop> {
        self.take(N)?.first_chunk().copied().ok_or(Stop::Incomplete)
    }

    pub fn byte(&mut self) -> Result<u8, Stop> {
        self.array().map(|[byte]| byte)
    }

    pub fn number(&mut self) -> Result<u64, Stop> {
        Ok(match self.byte()? {
            first @ 0..0x40 => first.into(),
            first @ 0x40..0x80 => u16::from_be_bytes([first & 0x3F, self.byte()?]).into(),
            LENGTH_32 => u32::from_be_bytes(self.array()?).into(),
            LENGTH_64 => u64::from_be_bytes(self.array()?),
            _ => return Err(RdbError::Damaged("a malformed length").into()),
        })
    }

    /// A number that must be possible as a size in 32-bit memory.
    pub fn length(&mut self) -> Result<usize, Stop> {
        let len = i32::try_from(self.number()?).map_err(|_| RdbError::Damaged("a length of 2^31 or more"))?;
        Ok(len as usize)
    }

    /// Reads the start of a string: its length, and how long it is compressed, if it is. Reads nothing of an integer.
    #[inline]
    pub fn string_lengths(&mut self) -> Result<Option<(usize, Option<usize>)>, Stop> {
        Ok(match *self.0.first().ok_or(Stop::Incomplete)? {
            INTEGER_8..COMPRESSED => None,
            COMPRESSED => {
                self.byte()?;
                let compressed_len = self.length()?;
                Some((self.length()?, Some(compressed_len)))
            }
            _ => Some((self.length()?, None)),
        })
    }

    pub fn string(&mut self) -> Result<StoredString<'a>, Stop> {
        Ok(match self.string_lengths()? {
            Some((len, None)) => StoredString::Plain(Element::Bytes(self.take(len)?)),
            Some((len, Some(compressed_len))) => {
                StoredString::Compressed { data: self.take(compressed_len)?, len }
            }
            None => {
                let len = 1 << (self.byte()? - INTEGER_8);
                StoredString::Plain(Element::Integer(signed_little_endian(self.take(len)?)))
            }
        })
    }
}
