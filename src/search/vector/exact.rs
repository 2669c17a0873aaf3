//! Exact distances, in double precision whatever the type of the elements.

use half::f16;
use wide::bytemuck::cast;
use wide::f64x4;

use super::options::{Element, Metric};
use crate::vector::simd::BLOCK_LEN;

/// The elements of a vector, followed by zeros up to a whole block.
#[derive(Clone, Default)]
pub struct Numbers(pub Vec<f64>);

#[inline(always)]
fn convert<const WIDTH: usize>(bytes: &[u8], out: &mut [f64], read: impl Fn([u8; WIDTH]) -> f64) {
    for (number, element) in out.iter_mut().zip(bytes.as_chunks().0) {
        *number = read(*element);
    }
}

/// The common type is worth unrolling.
fn widen(bytes: &[u8], out: &mut [f64]) {
    let (fours, rest) = bytes.as_chunks::<16>();
    for (numbers, four) in out.as_chunks_mut().0.iter_mut().zip(fours) {
        let [a, b, c, d] = cast::<_, [u32; 4]>(*four);
        let read = |bits| f64::from(f32::from_bits(u32::from_le(bits)));
        *numbers = [read(a), read(b), read(c), read(d)];
    }
    convert(rest, &mut out[4 * fours.len()..], |it| f32::from_le_bytes(it).into());
}

impl Numbers {
    pub fn zeros(dimensions: usize) -> Self {
        Self(vec![0.0; dimensions.next_multiple_of(BLOCK_LEN)])
    }

    /// `bytes` must be one vector of the dimensions that this was made for.
    pub fn read(&mut self, element: Element, bytes: &[u8]) {
        let out = &mut self.0;
        match element {
            Element::Float32 => widen(bytes, out),
            Element::Float64 => convert(bytes, out, f64::from_le_bytes),
            Element::Float16 => convert(bytes, out, |it| f16::from_le_bytes(it).to_f32().into()),
            Element::BFloat16 => {
                convert(bytes, out, |[low, high]| f32::from_le_bytes([0, 0, low, high]).into())
            }
            Element::Int8 => convert(bytes, out, |it| i8::from_le_bytes(it).into()),
            Element::Uint8 => convert(bytes, out, |[byte]| byte.into()),
        }
    }

    /// Two running sums, so that an addition need not wait for the one before.
    #[inline(always)]
    fn sum(&self, other: &Self, term: impl Fn(f64x4, f64x4) -> f64x4) -> f64 {
        let mut sums = [f64x4::ZERO; 2];
        for (left, right) in self.0.as_chunks::<8>().0.iter().zip(other.0.as_chunks::<8>().0) {
            let left: [f64x4; 2] = cast(*left);
            let right: [f64x4; 2] = cast(*right);
            sums[0] += term(left[0], right[0]);
            sums[1] += term(left[1], right[1]);
        }
        let [a, b, c, d] = (sums[0] + sums[1]).to_array();
        (a + b) + (c + d)
    }

    pub fn dot(&self, other: &Self) -> f64 {
        self.sum(other, |left, right| left * right)
    }

    /// A vector of zeros has no direction, so its cosine with any other counts as 0.
    /// `square` is the dot product of this one with itself.
    pub fn distance(&self, square: f64, other: &Self, metric: Metric) -> f64 {
        match metric {
            Metric::L2 => self.sum(other, |left, right| (left - right) * (left - right)),
            Metric::InnerProduct => 1.0 - self.dot(other),
            Metric::Cosine => {
                let (left, right) = (square, other.dot(other));
                if left == 0.0 || right == 0.0 {
                    return 1.0;
                }
                // One root gives exactly 0 for equal vectors, but the product may be out of range.
                let product = left * right;
                let lengths = if product.is_normal() { product.sqrt() } else { left.sqrt() * right.sqrt() };
                1.0 - (self.dot(other) / lengths).clamp(-1.0, 1.0)
            }
        }
    }
}
