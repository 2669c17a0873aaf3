//! Where a page of MINIUM.FIND has ended.
//!
//! A cursor is the last document's sort value, its key, and the search's statistics, each in hexadecimal. Cursors
//! compare as text in the order of their documents, so a client can merge the pages of several stores.

use crate::resp::{Error, Outcome};
use crate::search::plan::order::{Order, SortValue};

const INVALID: Error = Error::new("SEARCH_PARSE_ARGS The cursor is not one that this search has given");
/// Ends a part, and sorts before every digit. After a text in descending order comes one that sorts after them.
const END: u8 = b'.';
const DESCENDING_END: u8 = b'g';

pub struct Cursor {
    kind: u8,
    /// A number's rank, or a text, with its bits inverted if it descends.
    value: Vec<u8>,
    pub key: Vec<u8>,
    pub statistics: Vec<u32>,
}

fn write_hex(bytes: &[u8], flip: u8, out: &mut Vec<u8>) {
    for byte in bytes.iter().map(|byte| byte ^ flip) {
        out.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    }
}

fn read_hex(text: Option<&[u8]>) -> Option<Vec<u8>> {
    let (pairs, []) = text?.as_chunks() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|[high, low]| Some((digit(*high)? << 4 | digit(*low)?) as u8)).collect()
}

pub fn write(order: &Order, value: SortValue, key: &[u8], statistics: &[u32]) -> Vec<u8> {
    let mut out = Vec::with_capacity(64);
    match value {
        SortValue::Number(_) => {
            out.push(b'N');
            write_hex(&order.rank(value).to_be_bytes(), 0, &mut out);
        }
        SortValue::Text(text) => {
            out.push(b'T');
            write_hex(text, if order.is_descending { 0xFF } else { 0 }, &mut out);
        }
        SortValue::Missing => out.push(b'Z'),
    }
    out.push(if order.is_descending { DESCENDING_END } else { END });
    write_hex(key, 0, &mut out);
    out.push(END);
    statistics.iter().for_each(|number| write_hex(&number.to_be_bytes(), 0, &mut out));
    out
}

impl Cursor {
    pub fn parse(text: &[u8]) -> Outcome<Self> {
        let (kind, rest) = text.split_first().ok_or(INVALID)?;
        let mut parts = rest.split(|byte| matches!(*byte, END | DESCENDING_END));
        let mut part = || read_hex(parts.next()).ok_or(INVALID);
        let (value, key, statistics) = (part()?, part()?, part()?);
        let statistics = statistics.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect();
        Ok(Self { kind: *kind, value, key, statistics })
    }

    /// Call this once.
    pub fn position(&mut self, is_descending: bool, is_numeric: bool) -> Outcome<(SortValue<'_>, &[u8])> {
        if is_descending {
            self.value.iter_mut().for_each(|byte| *byte = !*byte);
        }
        let value = match (self.kind, self.value.first_chunk()) {
            (b'Z', _) => SortValue::Missing,
            (b'T', _) if !is_numeric => SortValue::Text(&self.value),
            (b'N', Some(rank)) if is_numeric => {
                let rank = u64::from_be_bytes(*rank);
                let number = f64::from_bits(if rank >> 63 == 1 { rank ^ 1 << 63 } else { !rank });
                SortValue::Number(if number.is_nan() { return Err(INVALID) } else { number })
            }
            _ => return Err(INVALID),
        };
        Ok((value, &self.key))
    }
}
