//! One string of a value, which compact encodings hold as an integer when it spells one.

use std::ops::Deref;

/// The longest decimal `i64`: a sign and 19 digits.
const MAX_DIGITS: usize = 20;

/// Parses only the canonical spelling (no `+`, spaces or leading zeros), so that printing the
/// result gives the same bytes back.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'0'] => return Some(0),
        [b'1'..=b'9', ..] => (false, text),
        [b'-', b'1'..=b'9', ..] => (true, &text[1..]),
        _ => return None,
    };
    if digits.len() >= MAX_DIGITS {
        return None;
    }
    let mut magnitude = 0u64;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit - b'0');
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { i64::try_from(magnitude).ok() }
}

/// A borrowed string in the form in which it is stored. `Bytes` may spell an integer too, so
/// compare elements from different encodings through [`Element::text`].
#[derive(Clone, Copy, Debug)]
pub enum Element<'a> {
    Integer(i64),
    Bytes(&'a [u8]),
}

impl<'a> Element<'a> {
    /// The most compact form of `text`.
    #[inline]
    pub fn compact(text: &'a [u8]) -> Self {
        parse_integer(text).map_or(Self::Bytes(text), Self::Integer)
    }

    #[inline]
    pub fn text(self) -> Text<'a> {
        match self {
            Self::Integer(value) => Text::from(value),
            Self::Bytes(bytes) => Text::Borrowed(bytes),
        }
    }

    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Integer(value) => Some(value),
            Self::Bytes(bytes) => parse_integer(bytes),
        }
    }

    pub fn to_vec(self) -> Vec<u8> {
        self.text().to_vec()
    }
}

/// The bytes of an [`Element`], without an allocation.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Borrowed(&'a [u8]),
    Digits([u8; MAX_DIGITS], u8),
}

impl From<i64> for Text<'_> {
    fn from(value: i64) -> Self {
        let mut printer = itoa::Buffer::new();
        let printed = printer.format(value).as_bytes();
        let mut digits = [0; MAX_DIGITS];
        digits[..printed.len()].copy_from_slice(printed);
        Self::Digits(digits, printed.len() as u8)
    }
}

impl Deref for Text<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Digits(digits, len) => &digits[..usize::from(*len)],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_canonical_integers_parse() {
        for value in [0, 1, -1, 10, i64::MAX, i64::MIN] {
            assert_eq!(parse_integer(&Text::from(value)), Some(value));
        }
        for text in
            ["", "-", "-0", "+1", "01", " 1", "1 ", "1.0", "9223372036854775808", "18446744073709551617"]
        {
            assert_eq!(parse_integer(text.as_bytes()), None, "{text}");
        }
    }
}
