//! The ID of a stream entry.

use std::ops::Deref;

use crate::text::element::parse_integer;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub ms: u64,
    pub seq: u64,
}

/// An ID as `ms-seq`, without an allocation.
pub struct IdText([u8; 41], usize);

impl Deref for IdText {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

impl Id {
    pub const MIN: Self = Self { ms: 0, seq: 0 };
    pub const MAX: Self = Self { ms: u64::MAX, seq: u64::MAX };

    /// Reads `ms-seq`, or `ms` alone.
    pub fn parse(text: &[u8], missing_seq: u64) -> Option<Self> {
        let mut parts = text.splitn(2, |byte| *byte == b'-');
        let ms = parse_part(parts.next()?)?;
        Some(Self { ms, seq: parts.next().map_or(Some(missing_seq), parse_part)? })
    }

    pub fn text(self) -> IdText {
        let mut text = IdText([b'-'; 41], 0);
        for part in [self.ms, self.seq] {
            let mut printer = itoa::Buffer::new();
            let digits = printer.format(part).as_bytes();
            text.0[text.1..][..digits.len()].copy_from_slice(digits);
            text.1 += digits.len() + 1;
        }
        text.1 -= 1;
        text
    }

    pub fn next(self) -> Option<Self> {
        u128::from(self).checked_add(1).map(Self::from)
    }

    pub fn previous(self) -> Option<Self> {
        u128::from(self).checked_sub(1).map(Self::from)
    }
}

impl From<Id> for u128 {
    fn from(id: Id) -> Self {
        Self::from(id.ms) << 64 | Self::from(id.seq)
    }
}

impl From<u128> for Id {
    fn from(bits: u128) -> Self {
        Self { ms: (bits >> 64) as u64, seq: bits as u64 }
    }
}

/// Redis refuses a plain negative number, and otherwise takes what C's `strtoull` does.
fn parse_part(text: &[u8]) -> Option<u64> {
    if let Some(value) = parse_integer(text) {
        return u64::try_from(value).ok();
    }
    let start = text.iter().position(|byte| !matches!(byte, b' ' | b'\t'..=b'\r'))?;
    let (negative, digits) = match &text[start..] {
        [sign @ (b'-' | b'+'), digits @ ..] => (*sign == b'-', digits),
        digits => (false, digits),
    };
    digits.first()?;
    let magnitude = digits.iter().try_fold(0u64, |sum, digit| {
        sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    })?;
    Some(if negative { magnitude.wrapping_neg() } else { magnitude })
}
