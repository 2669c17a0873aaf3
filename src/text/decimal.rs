//! A quick way to read the decimals that JavaScript prints for most numbers, such as `-0.012345678901234567`.

/// Higher powers of ten are not exact in a double.
const MAX_DECIMALS: usize = 22;
const FIVES: [u64; MAX_DECIMALS + 1] = {
    let mut powers = [1; MAX_DECIMALS + 1];
    let mut at = 1;
    while at <= MAX_DECIMALS {
        powers[at] = 5 * powers[at - 1];
        at += 1;
    }
    powers
};

/// Reads digits with a point among them from the start of `text`. Returns the nearest double and the length of what
/// it read, or `None` if there is no such number or it needs a full parser.
#[inline]
pub fn take_decimal(text: &[u8]) -> Option<(f64, usize)> {
    let (mut digits, mut at) = (0u64, 0);
    let mut take_digits = |at: &mut usize| {
        while let Some(digit @ 0..=9) = text.get(*at).map(|byte| byte.wrapping_sub(b'0')) {
            if digits >= u64::MAX / 20 {
                return None;
            }
            digits = 10 * digits + u64::from(digit);
            *at += 1;
        }
        Some(*at)
    };
    let point = take_digits(&mut at).filter(|point| *point > 0 && text.get(*point) == Some(&b'.'))?;
    at += 1;
    let decimals = take_digits(&mut at)? - point - 1;
    Some((nearest(digits, decimals).filter(|_| decimals > 0)?, at))
}

/// The double nearest to `digits / 10^decimals`.
///
/// One division gives a guess `m * 2^e` that is at most two units of `m` off. The true error in those units is
/// `(digits * 2^(-e - decimals) - m * 5^decimals) / 5^decimals`. Both products overflow, but their difference is
/// small, so it comes out right modulo 2^64. The divisor is odd, so there is no tie to break.
#[inline]
fn nearest(digits: u64, decimals: usize) -> Option<f64> {
    const IMPLICIT: u64 = 1 << 52;

    let fives = *FIVES.get(decimals)?;
    let guess = digits as i64 as f64 / (fives as i64 as f64 * f64::from(1u32 << decimals));
    if digits <= 2 * IMPLICIT {
        return Some(guess);
    }
    let (bits, mantissa) = (guess.to_bits(), guess.to_bits() % IMPLICIT + IMPLICIT);
    let shift = 1075u32.checked_sub((bits >> 52) as u32 + decimals as u32)?;
    // Beside a power of two, the units change.
    if !(IMPLICIT + 3..2 * IMPLICIT - 3).contains(&mantissa) {
        return None;
    }
    let twice = 2 * digits.unbounded_shl(shift).wrapping_sub(mantissa.wrapping_mul(fives)) as i64;
    let unit = fives as i64;
    let steps = |twice: i64| u64::from(twice > unit) + u64::from(twice > 3 * unit);
    Some(f64::from_bits(bits + steps(twice) - steps(-twice)))
}

#[cfg(test)]
mod tests {
    use super::take_decimal;

    #[test]
    fn it_agrees_with_the_standard_library() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..200_000 {
            let value = random.f64() * 10f64.powi(random.i32(-6..17));
            let text = match round % 4 {
                0 => format!("{value:?}"),
                1 => format!("{:?}", f64::from(value as f32)),
                2 => format!("{value:.*}", random.usize(1..25)),
                _ => format!(
                    "{:.*}",
                    random.usize(1..25),
                    2f64.powi(random.i32(-20..60)) * (1.0 + value * 1e-20)
                ),
            };
            let number = text.split('e').next().unwrap();
            if let Some(read) = take_decimal(text.as_bytes()) {
                assert_eq!(read, (number.parse().unwrap(), number.len()), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 120_000, "{taken}");
    }

    #[test]
    fn it_needs_digits_on_both_sides_of_a_point() {
        for text in ["", "1", "1.", ".5", "-1.5", "1.e5", "99999999999999999999.5"] {
            assert_eq!(take_decimal(text.as_bytes()), None, "{text}");
        }
    }
}
