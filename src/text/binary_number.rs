//! A number as mantissa × 2^exponent: the common ground of doubles and long doubles.

/// Past any exponent that a float can have, and far from overflow in sums.
const EXPONENT_CAP: i64 = 1 << 40;

/// When non-zero bits have been dropped, the lowest bit of the mantissa is set in their place.
/// The mantissa is then much wider than any float's, so rounding sees that it is not on a tie.
#[derive(Clone, Copy)]
pub struct BinaryNumber {
    pub mantissa: u128,
    pub exponent: i64,
}

impl BinaryNumber {
    /// The size of a finite double, with a mantissa of at most 53 bits.
    pub fn of_double(value: f64) -> Self {
        let (fraction, biased) = (value.to_bits() & ((1 << 52) - 1), (value.to_bits() >> 52 & 0x7FF) as i64);
        Self { mantissa: (fraction | u64::from(biased > 0) << 52).into(), exponent: biased.max(1) - 1075 }
    }

    /// Parses `0x1.8p3` and the like, without a sign.
    pub fn parse_hex(text: &[u8]) -> Option<Self> {
        let [b'0', b'x' | b'X', text @ ..] = text else { return None };
        let numeral = Numeral::split(text, 16, b'p')?;
        let mut number = Self { mantissa: 0, exponent: numeral.exponent - 4 * numeral.fraction.len() as i64 };
        for digit in numeral.digits() {
            if number.mantissa >> 120 == 0 {
                number.mantissa = number.mantissa << 4 | u128::from(digit);
            } else {
                number.mantissa |= u128::from(digit != 0);
                number.exponent += 4;
            }
        }
        Some(number)
    }

    /// The number is below 2 to this power, and at least half of that unless it is zero.
    pub fn magnitude(self) -> i64 {
        self.exponent + i64::from(u128::BITS - self.mantissa.leading_zeros())
    }

    /// Rounds to `precision` bits, none of them below 2^`lowest`, with ties to even.
    pub fn round(self, precision: i64, lowest: i64) -> Self {
        self.round_at(lowest.max(self.magnitude() - precision))
    }

    /// Rounds to a multiple of 2^`exponent`. The mantissa must be below 2^127.
    pub fn round_at(self, exponent: i64) -> Self {
        let mantissa = match exponent - self.exponent {
            ..=0 => return self,
            dropped @ 1..128 => {
                let odd = self.mantissa >> dropped & 1;
                (self.mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped
            }
            _ => 0,
        };
        Self { mantissa, exponent }
    }
}

/// The parts of an unsigned number in C's syntax, such as `12.5e-3`.
pub struct Numeral<'a> {
    whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: i64,
}

impl<'a> Numeral<'a> {
    pub fn split(text: &'a [u8], radix: u32, exponent_mark: u8) -> Option<Self> {
        let (whole, rest) = split_digits(text, radix);
        let (fraction, rest) =
            rest.strip_prefix(b".").map_or((&[][..], rest), |rest| split_digits(rest, radix));
        let exponent = match rest {
            [] => 0,
            [mark, exponent @ ..] if mark.to_ascii_lowercase() == exponent_mark => parse_exponent(exponent)?,
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { whole, fraction, exponent })
    }

    /// The values of the digits on both sides of the point.
    pub fn digits(&self) -> impl Iterator<Item = u32> {
        self.whole.iter().chain(self.fraction).filter_map(|digit| char::from(*digit).to_digit(16))
    }
}

/// Returns whether the number is negative, and the rest of it.
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

pub fn spells_infinity(unsigned: &[u8]) -> bool {
    unsigned.eq_ignore_ascii_case(b"inf") || unsigned.eq_ignore_ascii_case(b"infinity")
}

fn split_digits(text: &[u8], radix: u32) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| char::from(**byte).is_digit(radix)).count())
}

fn parse_exponent(text: &[u8]) -> Option<i64> {
    let (negative, unsigned) = split_sign(text);
    let (digits @ [_, ..], []) = split_digits(unsigned, 10) else { return None };
    let value =
        digits.iter().fold(0, |value, digit| (value * 10 + i64::from(digit - b'0')).min(EXPONENT_CAP));
    Some(if negative { -value } else { value })
}
