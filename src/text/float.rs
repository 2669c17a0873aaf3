//! Doubles to and from text, as Redis reads and prints them.

use std::ops::Deref;

use lexical_parse_float::FromLexical;

use super::binary_number::{BinaryNumber, Numeral, spells_infinity, split_sign};
use super::element::{Text, parse_integer};
use super::grisu;
use super::natural::Natural;

/// Refuses NaN, surrounding space, and a number too large or too small for a double.
#[inline]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    if let Some(integer) = parse_integer(text) {
        return Some(integer as f64);
    }
    let value = parse_saturating(text)?;
    let unsigned = split_sign(text).1;
    let in_range = match value.abs() {
        0.0 => spells_zero(unsigned),
        f64::INFINITY => spells_infinity(unsigned),
        _ => true,
    };
    in_range.then_some(value)
}

/// For the ends of score ranges, which Redis hands to C's `strtod` unchecked: the text ends at a
/// zero byte, may be empty or start with space, and overflows to infinity.
pub fn parse_double_leniently(text: &[u8]) -> Option<f64> {
    let text = text.split(|byte| *byte == 0).next()?;
    if text.is_empty() {
        return Some(0.0);
    }
    let spaces = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count();
    parse_saturating(&text[spaces..])
}

fn parse_saturating(text: &[u8]) -> Option<f64> {
    let (negative, unsigned) = split_sign(text);
    match BinaryNumber::parse_hex(unsigned).map(nearest_double) {
        Some(value) => Some(if negative { -value } else { value }),
        None => match parse_short_decimal(unsigned) {
            Some(value) => Some(if negative { -value } else { value }),
            // The standard library's parser has 10 KB of tables.
            None => f64::from_lexical(text).ok().filter(|value| !value.is_nan()),
        },
    }
}

/// Up to 15 digits and their power of ten are both exact in a double, so one division rounds correctly.
#[inline]
fn parse_short_decimal(text: &[u8]) -> Option<f64> {
    let point = text.iter().position(|byte| *byte == b'.').filter(|_| (2..=16).contains(&text.len()))?;
    let mut digits = text[..point].iter().chain(&text[point + 1..]);
    let whole = digits
        .try_fold(0, |sum: u64, digit| digit.is_ascii_digit().then(|| 10 * sum + u64::from(digit - b'0')))?;
    Some(whole as f64 / 10u64.pow((text.len() - point - 1) as u32) as f64)
}

fn spells_zero(unsigned: &[u8]) -> bool {
    match BinaryNumber::parse_hex(unsigned) {
        Some(number) => number.mantissa == 0,
        None => {
            Numeral::split(unsigned, 10, b'e').is_some_and(|numeral| numeral.digits().all(|digit| digit == 0))
        }
    }
}

fn nearest_double(number: BinaryNumber) -> f64 {
    let BinaryNumber { mantissa, exponent } = number.round(53, -1074);
    // Two factors, because 2^exponent alone may be out of range.
    let power = |exponent: i64| f64::from_bits(((exponent.min(1023) + 1023) as u64) << 52);
    mantissa as u64 as f64 * power(exponent / 2) * power(exponent - exponent / 2)
}

/// The integer that Redis prints and packs in place of `value`, if any. Negative zero gives 0.
#[inline]
pub fn exact_integer(value: f64) -> Option<i64> {
    let integer = value as i64;
    (integer as f64 == value && integer.unsigned_abs() <= 1 << 62).then_some(integer)
}

/// The text of a double, without an allocation.
#[derive(Clone, Copy, Default)]
pub struct DoubleText {
    bytes: [u8; 31],
    len: u8,
}

impl DoubleText {
    fn push(&mut self, bytes: &[u8]) {
        self.bytes[usize::from(self.len)..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len() as u8;
    }

    fn push_zeros(&mut self, count: i32) {
        (0..count).for_each(|_| self.push(b"0"));
    }

    fn push_integer(&mut self, value: i64) {
        self.push(itoa::Buffer::new().format(value).as_bytes());
    }

    /// Lays out `digits` × 10^`scale` without an exponent.
    fn push_plain(&mut self, digits: &[u8], scale: i32) {
        let point = digits.len() as i32 + scale;
        let (whole, fraction) = digits.split_at(digits.len().min(point.max(0) as usize));
        self.push(if whole.is_empty() { b"0" } else { whole });
        self.push_zeros(scale);
        if !fraction.is_empty() {
            self.push(b".");
            self.push_zeros(-point);
            self.push(fraction);
        }
    }

    /// `exponent` is that of the first digit. With `padded`, it has two digits at the least.
    fn push_scientific(&mut self, digits: &[u8], exponent: i32, padded: bool) {
        self.push_plain(digits, 1 - digits.len() as i32);
        self.push(if exponent < 0 { b"e-" } else { b"e+" });
        self.push_zeros(i32::from(padded && exponent.abs() < 10));
        self.push_integer(exponent.abs().into());
    }
}

impl Deref for DoubleText {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

pub fn format_double(value: f64) -> DoubleText {
    let mut text = DoubleText::default();
    if value.is_nan() {
        text.push(b"nan");
        return text;
    }
    if value.is_sign_negative() {
        text.push(b"-");
    }
    let value = value.abs();
    if let Some(integer) = exact_integer(value) {
        text.push_integer(integer);
    } else if value.is_infinite() {
        text.push(b"inf");
    } else {
        let (digits, scale) = grisu::decimal(value);
        let (digits, exponent) = (Text::from(digits as i64), digits.ilog10() as i32 + scale);
        if (-6..8).contains(&scale) || (scale < 0 && exponent.abs() < 4) {
            text.push_plain(&digits, scale);
        } else {
            text.push_scientific(&digits, exponent, false);
        }
    }
    text
}

/// As C's `%.17g`, which is how ZSCAN gives the scores of a large sorted set.
pub fn format_double_in_17_digits(value: f64) -> DoubleText {
    if exact_integer(value).is_some_and(|integer| integer.unsigned_abs() < 10u64.pow(17)) {
        return format_double(value);
    }
    format_in_digits(value, 17)
}

/// How searches give numbers: a whole one in full, and any other as C's `%.12g`.
pub fn format_double_in_12_digits(value: f64) -> DoubleText {
    if value.fract() != 0.0 || value.abs() >= i64::MAX as f64 {
        return format_in_digits(value, 12);
    }
    let mut text = DoubleText::default();
    text.push_integer(value as i64);
    text
}

/// As C's `%g`, for anything but zero.
fn format_in_digits(value: f64, precision: i32) -> DoubleText {
    if !value.is_finite() {
        return format_double(value);
    }
    let too_long = 10u64.pow(precision as u32);
    let exact = BinaryNumber::of_double(value);
    let rounded_at = |scale: i32| {
        let mut scaled = Natural::new(exact.mantissa).times_power_of_ten((-scale).into());
        scaled.exponent += exact.exponent;
        let rounded = scaled.round_at(0);
        ((rounded.mantissa << rounded.exponent) as u64, scale)
    };
    let (mut digits, mut scale) = grisu::decimal(value.abs());
    // Up to 15 digits survive in a normal double, so a short form that fits is the answer.
    if precision > 15 || digits >= too_long || !value.is_normal() {
        // The short form may have rounded up to a power of ten, so first try one place further down.
        let last = scale + digits.ilog10() as i32 + 1 - precision;
        let finer = Some(rounded_at(last - 1)).filter(|(digits, _)| *digits < too_long);
        (digits, scale) = finer.unwrap_or_else(|| rounded_at(last));
    }
    while digits.is_multiple_of(10) {
        (digits, scale) = (digits / 10, scale + 1);
    }
    let mut text = DoubleText::default();
    if value < 0.0 {
        text.push(b"-");
    }
    match digits.ilog10() as i32 + scale {
        exponent if (-4..precision).contains(&exponent) => text.push_plain(&Text::from(digits as i64), scale),
        exponent => text.push_scientific(&Text::from(digits as i64), exponent, true),
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_what_redis_prints() {
        for (given, printed) in [
            ("-0", "-0"),
            ("+.5", "0.5"),
            ("-0x1.8p1", "-3"),
            ("0x1p-1074", "5e-324"),
            ("0x1.00000000000008000000000000000000001", "1.0000000000000002"),
            ("-Infinity", "-inf"),
            ("0e999999999999", "0"),
            ("4611686018427387904", "4611686018427387904"),
            ("5e18", "5e+18"),
            ("123456789012345678901234", "123456789012345690000000"),
            ("1e-5", "0.00001"),
            ("1e-7", "1e-7"),
            ("0.42666502702759324", "0.42666502702759324"),
            ("0.000001234", "1.234e-6"),
        ] {
            assert_eq!(
                &*format_double(parse_double(given.as_bytes()).unwrap()),
                printed.as_bytes(),
                "{given}"
            );
        }
    }

    #[test]
    fn range_ends_accept_more_than_scores_do() {
        for (text, lenient) in [
            ("", Some(0.0)),
            (" 1", Some(1.0)),
            ("1\0a", Some(1.0)),
            ("1e400", Some(f64::INFINITY)),
            ("-0x1p99999", Some(f64::NEG_INFINITY)),
            ("1e-400", Some(0.0)),
            ("0x1p-99999", Some(0.0)),
            (" ", None),
            ("1 ", None),
            ("nan", None),
            ("0x", None),
            ("1e", None),
            ("+-1", None),
        ] {
            assert_eq!(parse_double(text.as_bytes()), None, "{text}");
            assert_eq!(parse_double_leniently(text.as_bytes()), lenient, "{text}");
        }
    }

    #[test]
    fn seventeen_digits_are_laid_out_as_in_c() {
        for (value, printed) in [
            (0.1, "0.10000000000000001"),
            (-1.5, "-1.5"),
            (1e-4, "0.0001"),
            (1e-5, "1.0000000000000001e-05"),
            (1e17, "1e+17"),
            (1e23, "9.9999999999999992e+22"),
            (5e-324, "4.9406564584124654e-324"),
        ] {
            assert_eq!(&*format_double_in_17_digits(value), printed.as_bytes());
        }
    }

    #[test]
    fn every_double_survives_printing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let scaled = random.f64() * 10f64.powi(random.i32(-10..25));
            for value in [f64::from_bits(random.u64(..)), scaled].into_iter().filter(|value| !value.is_nan())
            {
                assert_eq!(parse_double(&format_double(value)), Some(value));
                assert_eq!(parse_double(&format_double_in_17_digits(value)), Some(value));
            }
        }
    }

    #[test]
    fn decimals_are_read_as_the_standard_library_reads_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let odd = ". +. -.5 5. 1.e2 .e2 1e 1e+ +1.5 --1.5 1..5 1.5x inf -Infinity infinit nan 1e999 1e-999 -0.0 1_0.0";
        let mut texts: Vec<String> = odd.split(' ').map(String::from).collect();
        for _ in 0..50_000 {
            let mut text: String = (0..random.usize(1..24)).map(|_| random.digit(10)).collect();
            text.insert(random.usize(..=text.len()), '.');
            texts.extend([format!("{text}e{}", random.i32(-340..320)), text]);
            texts.push(format!("{:e}", f64::from_bits(random.u64(..))));
        }
        for text in texts {
            let expected = text.parse::<f64>().ok().filter(|value| !value.is_nan());
            assert_eq!(
                parse_saturating(text.as_bytes()).map(f64::to_bits),
                expected.map(f64::to_bits),
                "{text}"
            );
        }
    }
}
