//! Numbers from and to text, as Lua 5.1 has them from C.

use std::io::Write;

use crate::types::float::parse_double_leniently;

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// What `tonumber` takes. As in C, the text ends at a NUL.
pub fn parse(text: &[u8]) -> Option<f64> {
    let text = crate::server::until_nul(text);
    let start = text.iter().position(|byte| !is_space(*byte))?;
    let end = text.iter().rposition(|byte| !is_space(*byte))?;
    let (sign, unsigned) = match &text[start..=end] {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] | rest => (1.0, rest),
    };
    if unsigned.eq_ignore_ascii_case(b"nan") {
        Some(f64::NAN.copysign(sign))
    } else {
        parse_double_leniently(&text[start..=end])
    }
}

/// As `tostring` does.
pub fn write(out: &mut Vec<u8>, value: f64) {
    write_general(out, value, 14);
}

/// C's `%.*g`, for a precision of at least 1.
pub fn write_general(out: &mut Vec<u8>, value: f64, precision: usize) {
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let (value, whole) = (value.abs(), value.abs() as u64);
    if !value.is_finite() {
        return out.extend(if value.is_nan() { b"nan" } else { b"inf" });
    }
    if whole as f64 == value && whole < 10u64.pow(precision.min(18) as u32) {
        return out.extend(itoa::Buffer::new().format(whole).bytes());
    }
    let scientific = format!("{value:.*e}", precision - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let (exponent, digits) = (exponent.parse::<i32>().unwrap_or(0), mantissa.replace('.', ""));
    let is_plain = (-4..precision as i32).contains(&exponent);
    let (whole, fraction) = digits.split_at(if is_plain { (exponent + 1).max(0) as usize } else { 1 });
    out.extend(if whole.is_empty() { "0" } else { whole }.bytes());
    if let fraction @ [_, ..] = fraction.trim_end_matches('0').as_bytes() {
        out.push(b'.');
        out.extend((exponent..-1).filter(|_| is_plain).map(|_| b'0'));
        out.extend(fraction);
    }
    if !is_plain {
        _ = write!(out, "e{exponent:+03}");
    }
}

/// C's cast on x86-64, which gives the lowest integer for anything out of range.
pub fn truncate(value: f64) -> i64 {
    if value.abs() < 2f64.powi(63) { value as i64 } else { i64::MIN }
}
