//! The decimal digits of a double by Loitsch's Grisu2, as Redis finds them.
//!
//! The digits read back exactly, but are not always the shortest or nearest that do. So the
//! printers in `core` and in the `dtoa` crate each differ from Redis on some doubles.

use super::binary_number::BinaryNumber;

const FIRST_POWER: i32 = -348;
const POWER_STEP: i32 = 8;

/// Every eighth power of ten from 10^-348 on, as a 64-bit mantissa and a binary exponent.
static POWERS: [(u64, i16); 87] = {
    let mut powers = [(0, 0); 87];
    let mut index = 0;
    while index < powers.len() {
        powers[index] = power_of_ten(FIRST_POWER + index as i32 * POWER_STEP);
        index += 1;
    }
    powers
};

/// Works in 120 bits, so the errors of its steps stay far below the 64 that it keeps.
const fn power_of_ten(mut power: i32) -> (u64, i16) {
    let (mut mantissa, mut exponent) = (1u128 << 119, -119);
    while power != 0 {
        mantissa = if power > 0 { mantissa * 10 } else { (mantissa << 8) / 10 };
        let excess = 8 - mantissa.leading_zeros() as i16;
        mantissa >>= excess;
        exponent += if power > 0 { excess } else { excess - 8 };
        power -= power.signum();
    }
    (((mantissa + (1 << 55)) >> 56) as u64, exponent + 56)
}

/// Returns `digits` and `scale` such that `digits` × 10^`scale` reads back as `value`, which must
/// be finite and above zero.
pub fn decimal(value: f64) -> (u64, i32) {
    let number = BinaryNumber::of_double(value);
    let mantissa = number.mantissa as u64;
    // The value and the midpoints to its neighbours, on one exponent that fills 64 bits.
    let shift = mantissa.leading_zeros();
    let exponent = number.exponent as i32 - shift as i32;
    let (exact, half_step) = (mantissa << shift, 1 << (shift - 1));
    let (lower, upper) = (exact - (half_step >> u32::from(mantissa == 1 << 52)), exact + half_step);

    // Scale by a power of ten that leaves 32 to 60 bits after the binary point.
    let point_with = |power: &(u64, i16)| -(exponent + i32::from(power.1) + 64);
    let index = POWERS.partition_point(|power| point_with(power) > 60);
    let (factor, point) = (u128::from(POWERS[index].0), point_with(&POWERS[index]));
    let scaled = |mantissa: u64| ((u128::from(mantissa) * factor + (1 << 63)) >> 64) as u64;
    let upper = scaled(upper) - 1;
    let (digits, scale) = shorten(upper, upper - (scaled(lower) + 1), upper - scaled(exact), point);
    (digits, scale - FIRST_POWER - index as i32 * POWER_STEP)
}

/// Takes digits of the fixed-point `upper` until what is left over is within `slack`.
fn shorten(upper: u64, mut slack: u64, mut distance: u64, point: i32) -> (u64, i32) {
    let (whole, mut rest) = (upper >> point, upper & ((1 << point) - 1));
    for scale in (0..=whole.max(1).ilog10()).rev() {
        let unit = 10u64.pow(scale);
        let rest = ((whole % unit) << point) + rest;
        if rest <= slack {
            return (approach(whole / unit, rest, unit << point, slack, distance), scale as i32);
        }
    }
    let (mut digits, mut scale) = (whole, 0);
    loop {
        (rest, slack, distance, scale) = (rest * 10, slack * 10, distance * 10, scale - 1);
        digits = digits * 10 + (rest >> point);
        rest &= (1 << point) - 1;
        if rest < slack {
            return (approach(digits, rest, 1 << point, slack, distance), scale);
        }
    }
}

/// Lowers the last digit while that comes closer to the value, which is `distance` below the top.
fn approach(mut digits: u64, mut rest: u64, unit: u64, slack: u64, distance: u64) -> u64 {
    while rest < distance && slack - rest >= unit && distance.abs_diff(rest + unit) < distance - rest {
        digits -= 1;
        rest += unit;
    }
    digits
}
