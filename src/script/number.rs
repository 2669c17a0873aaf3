//! Numbers from and to text, as Lua 5.1 has them from C.

use std::io::Write;

use crate::text::binary_number::split_sign;
use crate::text::element::parse_integer;
use crate::text::float::parse_double_leniently;

/// The most that [`write`] adds.
pub const MAX_LEN: usize = 24;

/// For writing a number that [`write_short`] cannot.
const WORK_OF_ROUNDING: usize = 100;

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// What `tonumber` takes. As in C, the text ends at a NUL.
pub fn parse(text: &[u8]) -> Option<f64> {
    if let Some(integer) = parse_integer(text) {
        return Some(integer as f64);
    }
    crate::work::count(text.len());
    let start = text.iter().position(|byte| !is_space(*byte))?;
    let (value, len) = parse_start(&text[start..])?;
    matches!(text[start + len..].iter().find(|byte| !is_space(**byte)), None | Some(0)).then_some(value)
}

fn starts_with_word(text: &[u8], word: &[u8]) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// The length of the digits, point and exponent that `text` starts with.
fn numeral_len(text: &[u8], radix: u32, exponent_mark: u8) -> Option<usize> {
    let digits =
        |from: usize, radix| text[from..].iter().take_while(|it| char::from(**it).is_digit(radix)).count();
    let whole = digits(0, radix);
    let point = usize::from(text.get(whole) == Some(&b'.'));
    let len = whole + point + digits(whole + point, radix);
    if len == point {
        return None;
    }
    if !starts_with_word(&text[len..], &[exponent_mark]) {
        return Some(len);
    }
    let power = len + 1 + usize::from(matches!(text.get(len + 1), Some(b'+' | b'-')));
    Some(if let count @ 1.. = digits(power, 10) { power + count } else { len })
}

/// C's `strtod`: the longest number that `text` starts with, and its length.
pub fn parse_start(text: &[u8]) -> Option<(f64, usize)> {
    let (is_negative, rest) = split_sign(text);
    let (magnitude, len) = if starts_with_word(rest, b"nan") {
        let payload = rest.iter().skip(4).take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
        let is_bracketed = rest.get(3) == Some(&b'(') && rest.get(4 + payload) == Some(&b')');
        (f64::NAN, if is_bracketed { payload + 5 } else { 3 })
    } else if starts_with_word(rest, b"inf") {
        (f64::INFINITY, if starts_with_word(rest, b"infinity") { 8 } else { 3 })
    } else {
        let hex = starts_with_word(rest, b"0x").then(|| numeral_len(&rest[2..], 16, b'p')).flatten();
        let len = hex.map(|len| len + 2).or_else(|| numeral_len(rest, 10, b'e'))?;
        let integer = parse_integer(&rest[..len]).map(|it| it as f64);
        (integer.or_else(|| parse_double_leniently(&rest[..len]))?, len)
    };
    Some((if is_negative { -magnitude } else { magnitude }, text.len() - rest.len() + len))
}

/// As `tostring` does.
#[inline]
pub fn write(out: &mut Vec<u8>, value: f64) {
    write_general(out, value, 14, false);
}

/// C's `%.*e`, for a finite value without a sign. Returns where the exponent starts, and its value.
pub fn write_scientific(out: &mut Vec<u8>, value: f64, decimals: usize) -> (usize, i32) {
    crate::work::count(WORK_OF_ROUNDING);
    _ = write!(out, "{value:.decimals$e}");
    let mark = out.iter().rposition(|byte| *byte == b'e').unwrap_or(0);
    let exponent = parse_integer(&out[mark + 1..]).unwrap_or(0) as i32;
    out.truncate(mark);
    _ = write!(out, "e{exponent:+03}");
    (mark, exponent)
}

/// Whole numbers and those with a few decimals, as most are, need no rounding.
#[inline]
fn write_short(out: &mut Vec<u8>, value: f64, precision: usize) -> bool {
    const SCALE: u64 = 10_000;
    let (whole, limit) = (value as u64, 10u64.pow(precision.min(15) as u32));
    if whole as f64 == value && whole < limit {
        out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
        return true;
    }
    let scaled = (value * SCALE as f64 + 0.5) as u64;
    if precision > 15 || scaled >= limit || scaled as f64 / SCALE as f64 != value {
        return false;
    }
    out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    out.push(b'.');
    out.extend(itoa::Buffer::new().format(SCALE + scaled % SCALE).trim_end_matches('0').bytes().skip(1));
    true
}

/// C's `%.*g`, for a precision of at least 1.
pub fn write_general(out: &mut Vec<u8>, value: f64, precision: usize, keeps_zeros: bool) {
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let (value, start) = (value.abs(), out.len());
    if !value.is_finite() {
        return out.extend(if value.is_nan() { b"nan" } else { b"inf" });
    }
    if !keeps_zeros && write_short(out, value, precision) {
        return;
    }
    let (mut end, exponent) = write_scientific(out, value, precision - 1);
    if (-4..precision as i32).contains(&exponent) {
        out.truncate(start);
        _ = write!(out, "{value:.*}", (precision as i32 - 1 - exponent) as usize);
        end = out.len();
    } else if exponent == precision as i32 && precision <= 15 && value < 10u64.pow(precision as u32) as f64 {
        // Where rounding alone calls for an exponent, glibc drops the zeros that C would keep.
        let zeros = out.drain(end.min(start + 2)..end).len();
        end -= zeros;
    }
    if !keeps_zeros && out[start..end].contains(&b'.') {
        let last = out[..end].iter().rposition(|byte| *byte != b'0').unwrap_or(0);
        out.drain(last + usize::from(out[last] != b'.')..end);
    }
}

/// C's cast on x86-64, which gives the lowest integer for anything out of range.
#[inline]
pub fn truncate(value: f64) -> i64 {
    if value.abs() < -(i64::MIN as f64) { value as i64 } else { i64::MIN }
}

/// C's cast to `unsigned long` on x86-64.
pub fn truncate_unsigned(value: f64) -> u64 {
    let half = -(i64::MIN as f64);
    (if value >= half { truncate(value - half) ^ i64::MIN } else { truncate(value) }) as u64
}
