//! A sorted array of integers in Redis's intset format.
//!
//! ```text
//! width:u32  count:u32  integer…        width = 2, 4 or 8 bytes, little-endian
//! ```

use super::listpack::signed_little_endian;

const HEADER: usize = 8;

#[derive(Clone)]
pub struct Intset(Box<[u8]>);

impl Default for Intset {
    fn default() -> Self {
        Self(Box::new([2, 0, 0, 0, 0, 0, 0, 0]))
    }
}

impl Intset {
    /// Checks bytes from outside. `None` unless they are a well-formed, strictly ascending intset.
    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let (&[width @ (2 | 4 | 8), 0, 0, 0, a, b, c, d], integers) = bytes.split_first_chunk()? else {
            return None;
        };
        if u64::from(u32::from_le_bytes([a, b, c, d])) * u64::from(width) != integers.len() as u64 {
            return None;
        }
        Some(Self(bytes.into_boxed_slice())).filter(|set| set.iter().is_sorted_by(|left, right| left < right))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    fn width(&self) -> usize {
        self.0[0].into()
    }

    pub fn len(&self) -> usize {
        (self.0.len() - HEADER) >> self.width().trailing_zeros()
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == HEADER
    }

    /// Panics unless `index < len`.
    pub fn get(&self, index: usize) -> i64 {
        signed_little_endian(&self.0[HEADER + index * self.width()..][..self.width()])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = i64> {
        self.0[HEADER..].chunks_exact(self.width()).map(signed_little_endian)
    }

    fn search(&self, value: i64) -> Result<usize, usize> {
        let integers = &self.0[HEADER..];
        match self.width() {
            2 => {
                integers.as_chunks().0.binary_search_by_key(&value, |bytes| i16::from_le_bytes(*bytes).into())
            }
            4 => {
                integers.as_chunks().0.binary_search_by_key(&value, |bytes| i32::from_le_bytes(*bytes).into())
            }
            _ => integers.as_chunks().0.binary_search_by_key(&value, |bytes| i64::from_le_bytes(*bytes)),
        }
    }

    pub fn contains(&self, value: i64) -> bool {
        self.search(value).is_ok()
    }

    /// Returns whether `value` is new.
    pub fn insert(&mut self, value: i64) -> bool {
        let Err(index) = self.search(value) else { return false };
        let needed = match value {
            -0x8000..=0x7FFF => 2,
            -0x8000_0000..=0x7FFF_FFFF => 4,
            _ => 8,
        };
        if needed > self.width() {
            self.widen(needed);
        }
        let (width, start) = (self.width(), HEADER + index * self.width());
        self.edit(|bytes| {
            let end = bytes.len();
            bytes.reserve_exact(width);
            bytes.resize(end + width, 0);
            bytes.copy_within(start..end, start + width);
            bytes[start..start + width].copy_from_slice(&value.to_le_bytes()[..width]);
        });
        true
    }

    /// Returns whether `value` was there.
    pub fn remove(&mut self, value: i64) -> bool {
        let Ok(index) = self.search(value) else { return false };
        let (width, start) = (self.width(), HEADER + index * self.width());
        self.edit(|bytes| drop(bytes.drain(start..start + width)));
        true
    }

    fn widen(&mut self, width: usize) {
        let mut bytes = self.0[..HEADER].to_vec();
        bytes[0] = width as u8;
        self.iter().for_each(|value| bytes.extend_from_slice(&value.to_le_bytes()[..width]));
        self.0 = bytes.into_boxed_slice();
    }

    fn edit(&mut self, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = std::mem::take(&mut self.0).into_vec();
        change(&mut bytes);
        self.0 = bytes.into_boxed_slice();
        let count = self.len() as u32;
        self.0[4..HEADER].copy_from_slice(&count.to_le_bytes());
    }
}
