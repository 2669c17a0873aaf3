//! A sequence of strings in one allocation, in Redis's listpack format.
//!
//! ```text
//! size:u32  count:u16  entry…  0xFF        entry = tag  data  back-length
//! ```
//!
//! The back-length is the size of the tag and data, written so that it reads from right to left.
//! Positions in a listpack are byte offsets of entries, and hold until it changes.

use crate::text::element::{Element, parse_integer};
use crate::{bytes, memory};

const HEADER: usize = 6;
const END: u8 = 0xFF;
/// The count field holds this when the entries have to be counted.
const MANY: u16 = u16::MAX;
/// Collections leave the format before they reach this size, whatever their limits say.
const MAX_SIZE: usize = 1 << 30;

#[derive(Clone)]
pub struct Listpack(Box<[u8]>);

impl Default for Listpack {
    fn default() -> Self {
        Self(Box::new([Self::EMPTY_SIZE as u8, 0, 0, 0, 0, 0, END]))
    }
}

impl<'a> FromIterator<Element<'a>> for Listpack {
    fn from_iter<I: IntoIterator<Item = Element<'a>>>(elements: I) -> Self {
        let (mut bytes, mut count) = (vec![0; HEADER], 0);
        for element in elements {
            let (entry, start) = (Encoded::new(element), bytes.len());
            bytes.resize(start + entry.size(), 0);
            entry.write(&mut bytes[start..]);
            count += 1;
        }
        bytes.push(END);
        Self::seal(bytes, count)
    }
}

impl Listpack {
    pub const EMPTY_SIZE: usize = HEADER + 1;

    /// A listpack with one entry.
    pub fn of(text: &[u8]) -> Self {
        let mut pack = Self::default();
        pack.push(Element::Bytes(text));
        pack
    }

    /// Checks bytes from outside. `None` unless they are a well-formed listpack.
    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let (&[a, b, c, d, low, high], [entries @ .., END]) = bytes.split_first_chunk()? else { return None };
        let (mut rest, mut count) = (entries, 0);
        while !rest.is_empty() {
            let (_, size) = decode(rest)?;
            let (back_length, width) = encode_back_length(size);
            rest = rest[size..].strip_prefix(&back_length[..width])?;
            count += 1;
        }
        let declared = u16::from_le_bytes([low, high]);
        let sound = u32::from_le_bytes([a, b, c, d]) as usize == bytes.len()
            && (declared == MANY || usize::from(declared) == count);
        sound.then(|| Self::seal(bytes, count))
    }

    fn seal(mut bytes: Vec<u8>, count: usize) -> Self {
        let size = bytes.len() as u32;
        bytes[..4].copy_from_slice(&size.to_le_bytes());
        bytes[4..HEADER].copy_from_slice(&u16::try_from(count).unwrap_or(MANY).to_le_bytes());
        Self(bytes.into_boxed_slice())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.size().saturating_add(bytes) <= MAX_SIZE
    }

    #[inline]
    pub fn len(&self) -> usize {
        match u16::from_le_bytes([self.0[4], self.0[5]]) {
            MANY => self.iter().count(),
            count => count.into(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.size() == Self::EMPTY_SIZE
    }

    /// The position after the last entry.
    pub fn end(&self) -> usize {
        self.size() - 1
    }

    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        self.between(HEADER, self.end())
    }

    #[inline]
    pub fn between(&self, front: usize, back: usize) -> Iter<'_> {
        Iter { bytes: &self.0, front, back }
    }

    #[inline]
    pub fn iter_from(&self, position: usize) -> Iter<'_> {
        self.between(position, self.end())
    }

    /// The position of entry `index`, which may be `len`. Walks from the nearer end.
    pub fn position_of(&self, index: usize) -> usize {
        let (len, mut entries) = (self.len(), self.iter());
        if index <= len / 2 {
            entries.pass(index);
            entries.front
        } else {
            (index..len).for_each(|_| _ = entries.step_back());
            entries.back
        }
    }

    /// Finds `text` among the first entries of records that are `stride` entries long.
    pub fn find(&self, text: &[u8], stride: usize) -> Option<Found> {
        let (needle, mut entries) = (Needle::new(text), self.iter());
        let mut index = 0;
        loop {
            let position = entries.front;
            if needle.matches(entries.step()?) {
                return Some(Found { index, position, next: entries.front });
            }
            for _ in 1..stride {
                entries.step();
            }
            index += 1;
        }
    }

    /// Replaces the `removed` entries at `position` with `added`.
    pub fn splice(&mut self, position: usize, removed: usize, added: &[Element]) {
        let mut entries = self.iter_from(position);
        entries.pass(removed);
        let (old_end, count) = (entries.front, self.len() - removed + added.len());
        let new_end = position + added.iter().map(|element| Encoded::new(*element).size()).sum::<usize>();

        let mut bytes = std::mem::take(&mut self.0).into_vec();
        if new_end != old_end {
            let (old_size, new_size) = (bytes.len(), bytes.len() - old_end + new_end);
            if new_size > old_size {
                bytes.reserve_exact(new_size - old_size);
                bytes.resize(new_size, 0);
            }
            if old_end + 1 < old_size {
                bytes.copy_within(old_end..old_size, new_end);
            }
            bytes[new_size - 1] = END;
            bytes.truncate(new_size);
        }
        let mut start = position;
        for element in added {
            start += Encoded::new(*element).write(&mut bytes[start..]);
        }
        *self = Self::seal(bytes, count);
    }

    pub fn push(&mut self, element: Element) {
        self.splice(self.end(), 0, &[element]);
    }

    pub fn memory(&self) -> usize {
        memory::footprint(self.0.len())
    }
}

pub struct Found {
    /// How many records come before this one.
    pub index: usize,
    pub position: usize,
    /// The position of the entry after the one that matched.
    pub next: usize,
}

/// A string prepared for comparison with many elements.
#[derive(Clone, Copy)]
pub struct Needle<'a> {
    text: &'a [u8],
    integer: Option<i64>,
}

impl<'a> Needle<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, integer: parse_integer(text) }
    }

    #[inline(always)]
    pub fn matches(&self, element: Element) -> bool {
        match element {
            Element::Integer(value) => self.integer == Some(value),
            Element::Bytes(text) => bytes::equal(text, self.text),
        }
    }
}

#[derive(Clone)]
pub struct Iter<'a> {
    bytes: &'a [u8],
    front: usize,
    back: usize,
}

impl<'a> Iter<'a> {
    /// The position of the entry that `next` would give.
    pub fn position(&self) -> usize {
        self.front
    }

    /// The position after the entry that `next_back` would give.
    pub fn end(&self) -> usize {
        self.back
    }

    pub fn pairs(self) -> Pairs<'a> {
        Pairs(self)
    }

    /// `next`, for loops that are worth its size.
    #[inline(always)]
    pub fn step(&mut self) -> Option<Element<'a>> {
        let (element, size) = decode(self.bytes.get(self.front..self.back)?)?;
        self.front += size + back_length_width(size);
        Some(element)
    }

    /// The next entry, if it is an integer or spells one.
    #[inline(never)]
    pub fn next_integer(&mut self) -> Option<i64> {
        match self.step()? {
            Element::Integer(value) => Some(value),
            text => text.integer(),
        }
    }

    /// Passes over `count` entries. `None` if there are fewer.
    #[inline(never)]
    pub fn pass(&mut self, count: usize) -> Option<()> {
        let mut rest = self.clone();
        let outcome = (0..count).try_for_each(|_| rest.step().map(drop));
        self.front = rest.front;
        outcome
    }

    #[inline(always)]
    fn step_back(&mut self) -> Option<()> {
        let mut size = 0;
        for (index, byte) in self.bytes[self.front..self.back].iter().rev().enumerate() {
            size |= usize::from(byte & 0x7F) << (7 * index);
            if byte & 0x80 == 0 {
                self.back -= size + index + 1;
                return Some(());
            }
        }
        None
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = Element<'a>;

    #[inline]
    fn next(&mut self) -> Option<Element<'a>> {
        self.step()
    }
}

impl<'a> DoubleEndedIterator for Iter<'a> {
    fn next_back(&mut self) -> Option<Element<'a>> {
        self.step_back()?;
        decode(&self.bytes[self.back..]).map(|(element, _)| element)
    }
}

/// Entries two at a time: a field and its value, or a member and its score.
#[derive(Clone)]
pub struct Pairs<'a>(Iter<'a>);

impl<'a> Iterator for Pairs<'a> {
    type Item = (Element<'a>, Element<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?, self.0.next()?))
    }
}

impl DoubleEndedIterator for Pairs<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let second = self.0.next_back()?;
        Some((self.0.next_back()?, second))
    }
}

/// The first entry of `bytes`, and its size without the back-length.
#[inline(always)]
fn decode(bytes: &[u8]) -> Option<(Element<'_>, usize)> {
    let tag = *bytes.first()?;
    match tag {
        0x00..=0x7F => Some((Element::Integer(tag.into()), 1)),
        0x80..=0xBF => {
            let size = 1 + usize::from(tag & 0x3F);
            Some((Element::Bytes(bytes.get(1..size)?), size))
        }
        _ => decode_wide(tag, bytes),
    }
}

#[inline(never)]
fn decode_wide(tag: u8, bytes: &[u8]) -> Option<(Element<'_>, usize)> {
    let string = |start: usize, len: usize| Some((Element::Bytes(bytes[start..].get(..len)?), start + len));
    match tag {
        0xC0..=0xDF => {
            Some((Element::Integer((i16::from_be_bytes([tag, *bytes.get(1)?]) << 3 >> 3).into()), 2))
        }
        0xE0..=0xEF => string(2, usize::from(u16::from_be_bytes([tag & 0x0F, *bytes.get(1)?]))),
        0xF0 => string(5, u32::from_le_bytes(*bytes[1..].first_chunk()?) as usize),
        0xF1..=0xF4 => {
            let width = if tag == 0xF4 { 8 } else { usize::from(tag - 0xF1) + 2 };
            Some((Element::Integer(signed_little_endian(bytes.get(1..=width)?)), 1 + width))
        }
        _ => None,
    }
}

/// Reads an integer of one to eight bytes.
#[inline]
pub fn signed_little_endian(bytes: &[u8]) -> i64 {
    let sign = i64::from(bytes[bytes.len() - 1] as i8 >> 7);
    bytes.iter().rfold(sign, |value, byte| value << 8 | i64::from(*byte))
}

#[inline(always)]
fn back_length_width(size: usize) -> usize {
    match size {
        ..=127 => 1,
        128..16_384 => 2,
        16_384..2_097_152 => 3,
        2_097_152..268_435_456 => 4,
        _ => 5,
    }
}

fn encode_back_length(size: usize) -> ([u8; 5], usize) {
    let (mut bytes, width) = ([0; 5], back_length_width(size));
    for (index, byte) in bytes[..width].iter_mut().enumerate() {
        *byte = (size >> (7 * (width - 1 - index))) as u8 & 0x7F | u8::from(index > 0) << 7;
    }
    (bytes, width)
}

/// An entry about to be written.
struct Encoded<'a> {
    /// The tag, and the integer or the string's length, from the lowest byte up.
    head: u128,
    head_size: usize,
    string: &'a [u8],
}

impl<'a> Encoded<'a> {
    fn new(element: Element<'a>) -> Self {
        let tagged = |tag: u8, rest: i64| u128::from(tag) | u128::from(rest as u64) << 8;
        let element = if let Element::Bytes(text) = element { Element::compact(text) } else { element };
        let ((head, head_size), string) = match element {
            Element::Integer(value) => {
                let head = match value {
                    0..=127 => (tagged(value as u8, 0), 1),
                    -4096..=4095 => (tagged(0xC0 | (value >> 8) as u8 & 0x1F, value), 2),
                    -0x8000..=0x7FFF => (tagged(0xF1, value), 3),
                    -0x80_0000..=0x7F_FFFF => (tagged(0xF2, value), 4),
                    -0x8000_0000..=0x7FFF_FFFF => (tagged(0xF3, value), 5),
                    _ => (tagged(0xF4, value), 9),
                };
                (head, &[][..])
            }
            Element::Bytes(text) => match text.len() as i64 {
                len @ ..64 => ((tagged(0x80 | len as u8, 0), 1), text),
                len @ 64..4096 => ((tagged(0xE0 | (len >> 8) as u8, len), 2), text),
                len => ((tagged(0xF0, len), 5), text),
            },
        };
        Self { head, head_size, string }
    }

    fn size(&self) -> usize {
        let size = self.head_size + self.string.len();
        size + back_length_width(size)
    }

    /// Returns the entry's size.
    fn write(&self, out: &mut [u8]) -> usize {
        let size = self.head_size + self.string.len();
        bytes::copy(&self.head.to_le_bytes()[..self.head_size], &mut out[..self.head_size]);
        bytes::copy(self.string, &mut out[self.head_size..size]);
        if back_length_width(size) == 1 {
            out[size] = size as u8;
            return size + 1;
        }
        let (back_length, width) = encode_back_length(size);
        out[size..size + width].copy_from_slice(&back_length[..width]);
        size + width
    }
}
