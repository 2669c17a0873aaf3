//! The x87 80-bit float, in which Redis on x86 works out INCRBYFLOAT and HINCRBYFLOAT.

use super::binary_number::{BinaryNumber, Numeral, spells_infinity, split_sign};
use super::natural::Natural;

const PRECISION: i64 = 64;
/// The least value is 2 to this power.
const LOWEST_BIT: i64 = -16445;
/// Finite values are below 2 to this power.
const MAX_MAGNITUDE: i64 = 16384;
/// Redis refuses longer text. This bounds the time that parsing takes.
const MAX_TEXT: usize = 5 * 1024 - 1;
/// With so few digits, a number scaled by more powers of ten than this is out of range.
const MAX_SCALE: i64 = MAX_TEXT as i64 + 5000;
const PRINTED_DECIMALS: usize = 17;
const PRINTED_DIGITS: i64 = 17;

const ZERO: BinaryNumber = BinaryNumber { mantissa: 0, exponent: LOWEST_BIT };
const INFINITY: BinaryNumber = BinaryNumber { mantissa: 1, exponent: MAX_MAGNITUDE };

#[derive(Clone, Copy)]
pub struct LongDouble {
    negative: bool,
    size: BinaryNumber,
}

impl LongDouble {
    pub const ZERO: Self = Self { negative: false, size: ZERO };
    pub const MAX: Self = Self {
        negative: false,
        size: BinaryNumber { mantissa: u64::MAX as u128, exponent: MAX_MAGNITUDE - PRECISION },
    };

    /// The absolute value of a finite double.
    pub fn size_of(value: f64) -> Self {
        Self::nearest(false, BinaryNumber::of_double(value.abs())).unwrap_or(Self::MAX)
    }

    pub fn of_integer(value: i64) -> Self {
        let size = BinaryNumber { mantissa: value.unsigned_abs().into(), exponent: 0 };
        Self::nearest(value < 0, size).unwrap_or(Self::MAX)
    }

    /// Without its fraction, if that fits.
    pub fn truncated(self) -> Option<i64> {
        let BinaryNumber { mantissa, exponent } = Some(self.size).filter(|size| size.magnitude() <= 64)?;
        let whole =
            if exponent < 0 { mantissa >> (-exponent).min(127) } else { mantissa << exponent } as i128;
        i64::try_from(if self.negative { -whole } else { whole }).ok()
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    pub fn is_below(self, other: Self) -> bool {
        let exponent = self.size.magnitude().max(other.size.magnitude()) - 125;
        self.in_units_of(exponent) < other.in_units_of(exponent)
    }

    /// Accepts infinity by name, but not NaN, space, or a number that is out of range.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.len() > MAX_TEXT {
            return None;
        }
        let (negative, unsigned) = split_sign(text);
        if spells_infinity(unsigned) {
            return Some(Self { negative, size: INFINITY });
        }
        let exact = BinaryNumber::parse_hex(unsigned).or_else(|| parse_decimal(unsigned))?;
        Self::nearest(negative, exact).filter(|rounded| rounded.size.mantissa != 0 || exact.mantissa == 0)
    }

    fn nearest(negative: bool, exact: BinaryNumber) -> Option<Self> {
        let size = if exact.mantissa == 0 { ZERO } else { exact.round(PRECISION, LOWEST_BIT) };
        Some(Self { negative, size }).filter(|rounded| rounded.is_finite())
    }

    pub fn is_finite(self) -> bool {
        self.size.magnitude() <= MAX_MAGNITUDE
    }

    /// `None` if the sum is infinite or not a number.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        if !self.is_finite() || !other.is_finite() {
            return None;
        }
        let exponent = self.size.magnitude().max(other.size.magnitude()) - 125;
        let sum = self.in_units_of(exponent) + other.in_units_of(exponent);
        Self::nearest(sum < 0, BinaryNumber { mantissa: sum.unsigned_abs(), exponent })
    }

    /// `None` if the sum is not a number.
    pub fn plus(self, other: Self) -> Option<Self> {
        match (self.checked_add(other), self.is_finite(), other.is_finite()) {
            (Some(sum), ..) => Some(sum),
            (_, false, false) => Some(self).filter(|_| self.negative == other.negative),
            (_, true, false) => Some(other),
            _ => Some(Self { size: INFINITY, ..self }),
        }
    }

    fn in_units_of(self, exponent: i64) -> i128 {
        let mantissa = self.size.mantissa as i128;
        let units = match self.size.exponent - exponent {
            raise @ 0.. => mantissa << raise,
            lower => {
                let lower = (-lower).min(127);
                let kept = mantissa >> lower;
                kept | i128::from(kept << lower != mantissa)
            }
        };
        if self.negative { -units } else { units }
    }

    /// Rounds to 17 decimals and drops trailing zeros. Never uses an exponent.
    pub fn to_text(self) -> Vec<u8> {
        let mut text = self.to_fixed(PRINTED_DECIMALS);
        while text.pop_if(|last| *last == b'0').is_some() {}
        text.pop_if(|last| *last == b'.');
        text
    }

    /// As C's `%.17Lg`.
    pub fn to_general(self) -> Vec<u8> {
        let sign = if self.negative { "-" } else { "" };
        if !self.is_finite() || self.size.mantissa == 0 {
            return [sign, if self.is_finite() { "0" } else { "inf" }].concat().into();
        }
        let digits_at = |power: i64| {
            let mut scaled = Natural::new(self.size.mantissa).times_power_of_ten(PRINTED_DIGITS - 1 - power);
            scaled.exponent += self.size.exponent;
            let rounded = scaled.round_at(0);
            (rounded.mantissa << rounded.exponent).to_string()
        };
        // The power of ten of its first digit is this or a little more.
        let mut power = ((self.size.magnitude() - 1) as f64 * std::f64::consts::LOG10_2).floor() as i64;
        let mut digits = digits_at(power);
        while digits.len() as i64 > PRINTED_DIGITS {
            power += 1;
            digits = digits_at(power);
        }
        let is_plain = (-4..PRINTED_DIGITS).contains(&power);
        let shift = if is_plain { power } else { 0 };
        digits.insert_str(0, &"0".repeat((-shift).max(0) as usize));
        digits.insert(shift.max(0) as usize + 1, '.');
        let exponent = if is_plain { String::new() } else { format!("e{power:+03}") };
        [sign, digits.trim_end_matches('0').trim_end_matches('.'), &exponent].concat().into()
    }

    /// With 1 to 17 decimals.
    pub fn to_fixed(self, decimals: usize) -> Vec<u8> {
        let mantissa = self.size.mantissa * 10u128.pow(decimals as u32);
        let scaled = BinaryNumber { mantissa, ..self.size }.round_at(0);
        let mut number = Natural::new(scaled.mantissa);
        number.scale_up(2, scaled.exponent);

        let mut text = Vec::with_capacity(40);
        while !number.is_zero() || text.len() <= decimals {
            let mut group = number.divide(1_000_000_000);
            for _ in 0..9 {
                text.push(b'0' + (group % 10) as u8);
                group /= 10;
            }
        }
        while text.len() > decimals + 1 && text.ends_with(b"0") {
            text.pop();
        }
        if self.negative && scaled.mantissa != 0 {
            text.push(b'-');
        }
        text.insert(decimals, b'.');
        text.reverse();
        text
    }
}

fn parse_decimal(text: &[u8]) -> Option<BinaryNumber> {
    let numeral = Numeral::split(text, 10, b'e')?;
    let mut number = Natural::new(0);
    numeral.digits().for_each(|digit| number.multiply_add(10, digit));
    let scale = numeral.exponent - numeral.fraction.len() as i64;
    Some(number.times_power_of_ten(scale.clamp(-MAX_SCALE, MAX_SCALE)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(left: &str, right: &str) -> Option<String> {
        let [left, right] = [left, right].map(|text| LongDouble::parse(text.as_bytes()).unwrap());
        left.checked_add(right).map(|sum| String::from_utf8(sum.to_text()).unwrap())
    }

    #[test]
    fn adds_as_redis_does() {
        for (left, right, expected) in [
            ("0.1", "0.2", "0.3"),
            ("10.5", "-5.0e3", "-4989.5"),
            ("0", "-1e-20", "0"),
            ("0x.8", "-0.5", "0"),
            ("1e-4940", "100", "100"),
            ("0e999999999999", "123456789012345678901234", "123456789012345678897152"),
            ("18446744073709551615", "0.5", "18446744073709551616"),
            ("18446744073709551614", "0.5", "18446744073709551614"),
        ] {
            assert_eq!(sum(left, right).as_deref(), Some(expected));
        }
        assert!(sum("0", "1e400").unwrap().starts_with("10000000000000000000281880683947586514586453433629"));
        assert_eq!(sum("1e4932", "1e4932"), None);
        assert_eq!(sum("inf", "-inf"), None);
    }

    #[test]
    fn refuses_what_redis_refuses() {
        for text in
            ["", " 1", "1 ", ".", "1e", "nan", "1\0", "1e4933", "1e-4960", "0x1p99999", &"0".repeat(5120)]
        {
            assert!(LongDouble::parse(text.as_bytes()).is_none(), "{text}");
        }
    }

    #[test]
    fn agrees_with_doubles_where_they_are_exact() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let [left, right] = [(); 2].map(|()| f64::from(random.i32(..)) / f64::from(1 << random.u8(..17)));
            let expected = format!("{:.17}", left + right);
            let expected = expected.trim_end_matches('0').trim_end_matches('.');
            assert_eq!(sum(&format!("{left:.20}"), &format!("{right:.40e}")).unwrap(), expected);
        }
    }
}
