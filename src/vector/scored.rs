//! A node with its distance, as one integer, so that heaps and sorts compare them in one instruction.

/// Bits that order as the numbers do. NaN comes last.
#[inline(always)]
pub fn ordered_bits(number: f64) -> u64 {
    if number.is_nan() {
        return u64::MAX;
    }
    // Adding zero makes a negative zero positive.
    let bits = (number + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[inline(always)]
pub fn from_ordered_bits(bits: u64) -> f64 {
    f64::from_bits(bits ^ ((!bits as i64 >> 63) as u64 | 1 << 63))
}

const NODE_BITS: u64 = u32::MAX as u64;

/// The distance keeps the range of an `f64`, and is rounded down to six digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scored(u64);

impl Scored {
    pub const FARTHEST: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn new(distance: f64, node: u32) -> Self {
        Self(ordered_bits(distance) & !NODE_BITS | u64::from(node))
    }

    /// It comes after every node that is at most this far.
    #[inline]
    pub fn limit(distance: f64) -> Self {
        Self::new(distance, u32::MAX)
    }

    #[inline(always)]
    pub fn node(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn distance(self) -> f64 {
        from_ordered_bits(self.0 & !NODE_BITS)
    }

    /// Whatever their nodes are.
    #[inline(always)]
    pub fn is_nearer_than(self, other: Self) -> bool {
        self.0 >> 32 < other.0 >> 32
    }
}
