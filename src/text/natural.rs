//! Integers of any size, for exact conversions between binary and decimal.

use super::binary_number::BinaryNumber;

/// Lowest limb first, and the highest is not zero.
pub struct Natural(Vec<u32>);

impl Natural {
    pub fn new(mut value: u128) -> Self {
        let mut limbs = Vec::with_capacity(8);
        while value != 0 {
            limbs.push(value as u32);
            value >>= 32;
        }
        Self(limbs)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn multiply_add(&mut self, factor: u32, mut carry: u32) {
        for limb in &mut self.0 {
            (*limb, carry) = limb.carrying_mul(factor, carry);
        }
        if carry != 0 {
            self.0.push(carry);
        }
    }

    pub fn scale_up(&mut self, base: u32, count: i64) {
        powers(base, count).for_each(|factor| self.multiply_add(factor, 0));
    }

    /// Returns the remainder.
    pub fn divide(&mut self, divisor: u32) -> u32 {
        let (divisor, mut remainder) = (u64::from(divisor), 0);
        for limb in self.0.iter_mut().rev() {
            let dividend = remainder << 32 | u64::from(*limb);
            (*limb, remainder) = ((dividend / divisor) as u32, dividend % divisor);
        }
        while self.0.pop_if(|limb| *limb == 0).is_some() {}
        remainder as u32
    }

    /// Precise enough to round correctly to 64 bits. 10^scale is 5^scale × 2^scale.
    pub fn times_power_of_ten(mut self, scale: i64) -> BinaryNumber {
        if scale >= 0 {
            self.scale_up(5, scale);
            return self.leading_bits(scale, false);
        }
        // Each division by 5 costs under 3 bits, so this leaves more bits than rounding looks at.
        let headroom = 66 - 3 * scale;
        self.scale_up(2, headroom);
        let inexact = powers(5, -scale).fold(false, |inexact, divisor| (self.divide(divisor) != 0) | inexact);
        self.leading_bits(scale - headroom, inexact)
    }

    fn leading_bits(&self, exponent: i64, inexact: bool) -> BinaryNumber {
        let mut number = BinaryNumber { mantissa: 0, exponent };
        for limb in self.0.iter().rev() {
            if number.mantissa >> 95 == 0 {
                number.mantissa = number.mantissa << 32 | u128::from(*limb);
            } else {
                number.mantissa |= u128::from(*limb != 0);
                number.exponent += 32;
            }
        }
        number.mantissa |= u128::from(inexact);
        number
    }
}

/// Factors that fit a limb and whose product is `base` to the power `count`.
fn powers(base: u32, count: i64) -> impl Iterator<Item = u32> {
    let step = i64::from(u32::MAX.ilog(base));
    (0..(count + step - 1) / step).map(move |index| base.pow(step.min(count - index * step) as u32))
}
