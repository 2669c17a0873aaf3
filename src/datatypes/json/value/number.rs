//! JSON's numbers, and the narrow floats that FPHA asks for.

use std::cmp::Ordering;

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    /// Above `i64::MAX`.
    Unsigned(u64),
    /// Always finite.
    Float(f64),
}

impl Number {
    pub fn of_unsigned(value: u64) -> Self {
        i64::try_from(value).map_or(Self::Unsigned(value), Self::Integer)
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => Some(left.cmp(&right)),
            (Self::Unsigned(left), Self::Unsigned(right)) => Some(left.cmp(&right)),
            _ => self.to_f64().partial_cmp(&other.to_f64()),
        }
    }
}

/// The type to which an array's numbers have been rounded. It decides how many digits the array prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    F16,
    BF16,
    F32,
    F64,
}

impl Precision {
    pub const ALL: [Self; 4] = [Self::F16, Self::BF16, Self::F32, Self::F64];

    /// In bytes.
    pub fn width(self) -> usize {
        [2, 2, 4, 8][self as usize]
    }

    /// The bits of the nearest number of this type.
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::F16 => f16::from_f64(value).to_bits().into(),
            Self::BF16 => bf16::from_f64(value).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::BF16 => f32::from_bits((bits as u32) << 16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// Infinite if it is out of range.
    pub fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }

    pub fn holds(self, value: f64) -> bool {
        self.round(value) == value
    }

    pub fn narrowest(value: f64) -> Self {
        if f64::from(value as f32) != value {
            return Self::F64;
        }
        // Neither narrow type has more than ten bits of fraction.
        if value.to_bits().trailing_zeros() < 42 {
            return Self::F32;
        }
        [Self::F16, Self::BF16].into_iter().find(|it| it.holds(value)).unwrap_or(Self::F32)
    }
}
