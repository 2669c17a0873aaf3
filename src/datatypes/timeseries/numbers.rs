//! A sample's value as text.

use smallvec::SmallVec;

use crate::resp::{Reply, is};
use crate::text::element::{Text, parse_integer};
use crate::text::float::parse_double;

/// Processors differ in the bits that they give a NaN.
pub fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

fn follows_json(word: &[u8]) -> bool {
    let mantissa = word.split(|byte| matches!(byte, b'e' | b'E')).next().unwrap_or_default();
    let unsigned = mantissa.strip_prefix(b"-").unwrap_or(mantissa);
    let mut runs = unsigned.splitn(2, |byte| *byte == b'.');
    let has_leading_zero = matches!(unsigned, [b'0', b'0'..=b'9', ..]);
    !has_leading_zero && runs.all(|run| !run.is_empty() && run.iter().all(u8::is_ascii_digit))
}

/// A finite number in JSON's grammar, or NaN.
pub fn parse_value(word: &[u8]) -> Option<f64> {
    if follows_json(word) {
        return parse_double(word);
    }
    is(word.strip_prefix(b"-").unwrap_or(word), "nan").then_some(f64::NAN)
}

type Digits = SmallVec<[u8; 32]>;

/// The fewest digits that read back as a positive number, and the power of ten of the first.
fn shortest(value: f64) -> (Digits, i64) {
    let mut buffer = zmij::Buffer::new();
    let mut parts = buffer.format_finite(value).as_bytes().split(|byte| *byte == b'e');
    let mantissa = parts.next().unwrap_or_default();
    let exponent = parts.next().and_then(|it| parse_integer(it.strip_prefix(b"+").unwrap_or(it)));
    let whole = mantissa.iter().take_while(|byte| **byte != b'.').count();
    let digits = mantissa.iter().copied().filter(u8::is_ascii_digit);
    let zeros = digits.clone().take_while(|digit| *digit == b'0').count();
    let mut digits: Digits = digits.skip(zeros).collect();
    while digits.last() == Some(&b'0') {
        digits.pop();
    }
    (digits, exponent.unwrap_or(0) + whole as i64 - zeros as i64 - 1)
}

fn status_text(value: f64) -> Digits {
    let (mut text, size) = (Digits::new(), value.abs());
    if value.is_sign_negative() {
        text.push(b'-');
    }
    if size < 1e15 && size == size.trunc() {
        text.extend_from_slice(&Text::from(size as i64));
    } else if size == f64::INFINITY {
        text.extend_from_slice(b"Infinity");
    } else {
        let (mut digits, exponent) = shortest(size);
        let is_plain = (0..digits.len().max(16) as i64).contains(&exponent);
        let whole = if is_plain { exponent as usize + 1 } else { 1 };
        if digits.len() > whole {
            digits.insert(whole, b'.');
        } else {
            digits.resize(whole, b'0');
        }
        text.extend_from_slice(&digits);
        if !is_plain {
            text.push(b'E');
            text.extend_from_slice(&Text::from(exponent));
        }
    }
    text
}

pub fn write_value(out: &mut Reply, value: f64) {
    match (out.is_resp3(), value.is_nan()) {
        (true, true) => out.decimal(b"nan"),
        (true, false) => out.double(value),
        (false, true) => out.status("NaN"),
        (false, false) => out.status_bytes(&status_text(value)),
    }
}
