//! Otmar Ertl's improved estimator, which needs no table of corrections.

use super::{INDEX_BITS, REGISTERS, Registers};

/// The bits of a hash that are left for the rank.
const RANK_BITS: usize = 64 - INDEX_BITS as usize;
const ALPHA: f64 = 0.5 / std::f64::consts::LN_2;

/// Corrects for the share of registers that are still zero.
fn sigma(mut power: f64) -> f64 {
    if power == 1.0 {
        return f64::INFINITY;
    }
    let (mut sum, mut weight) = (power, 1.0);
    loop {
        power *= power;
        let next = sum + power * weight;
        if next == sum {
            return sum;
        }
        (sum, weight) = (next, 2.0 * weight);
    }
}

/// Corrects for the registers that are full, given the share that are not.
fn tau(mut root: f64) -> f64 {
    if root == 0.0 || root == 1.0 {
        return 0.0;
    }
    let (mut sum, mut weight) = (1.0 - root, 1.0);
    loop {
        (root, weight) = (root.sqrt(), weight / 2.0);
        let next = sum - (1.0 - root) * (1.0 - root) * weight;
        if next == sum {
            return sum / 3.0;
        }
        sum = next;
    }
}

/// Registers that no real elements could produce may overflow, which gives `i64::MIN` as in Redis.
pub fn estimate(registers: &Registers) -> i64 {
    let mut histogram = [0u32; 64];
    registers.iter().for_each(|register| histogram[usize::from(register & 63)] += 1);
    let (total, count) = (REGISTERS as f64, |rank: usize| f64::from(histogram[rank]));
    let full = total * tau((total - count(RANK_BITS + 1)) / total);
    let sum =
        (1..=RANK_BITS).rfold(full, |sum, rank| (sum + count(rank)) / 2.0) + total * sigma(count(0) / total);
    let estimate = (ALPHA * total * total / sum).round();
    if estimate < i64::MAX as f64 { estimate as i64 } else { i64::MIN }
}
