//! Copying and comparing short runs of bytes. In wasm the built-in copy is a call out to the host, and
//! the built-in comparison takes one byte at a time; either costs more than a key's lookup.
//!
//! Invariant: only bytes inside the given slices, or inside a vector's reserved capacity, are touched.
#![allow(unsafe_code)]

use std::cmp::Ordering;

/// Above this the host's copy is the faster.
const SHORT: usize = 64;

/// # Safety
/// `target` must be valid for writing `source.len()` bytes, apart from `source`.
#[inline]
pub unsafe fn copy_to(source: &[u8], target: *mut u8) {
    let (from, len) = (source.as_ptr(), source.len());
    // SAFETY: each arm moves pieces that lie within the first `len` bytes. They may overlap each other.
    unsafe {
        let word = |at: usize| {
            target.add(at).cast::<u64>().write_unaligned(from.add(at).cast::<u64>().read_unaligned())
        };
        match len {
            0 => {}
            1..4 => [0, len / 2, len - 1].into_iter().for_each(|at| *target.add(at) = *from.add(at)),
            4..8 => {
                [0, len - 4].into_iter().for_each(|at| from.add(at).copy_to_nonoverlapping(target.add(at), 4))
            }
            8..=SHORT => {
                // Backwards, so that the compiler does not turn the loop into the built-in copy.
                let mut end = len;
                while end > 8 {
                    end -= 8;
                    word(end);
                }
                word(0);
            }
            _ => from.copy_to_nonoverlapping(target, len),
        }
    }
}

#[inline]
pub fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    out.reserve(bytes.len());
    // SAFETY: the room is reserved, and is written before the length takes it in.
    unsafe {
        copy_to(bytes, out.as_mut_ptr().add(out.len()));
        out.set_len(out.len() + bytes.len());
    }
}

#[inline]
pub fn equal(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && compare(left, right).is_eq()
}

#[inline]
pub fn compare(mut left: &[u8], mut right: &[u8]) -> Ordering {
    while let (Some((a, left_rest)), Some((b, right_rest))) =
        (left.split_first_chunk(), right.split_first_chunk())
    {
        if u64::from_ne_bytes(*a) != u64::from_ne_bytes(*b) {
            return u64::from_be_bytes(*a).cmp(&u64::from_be_bytes(*b));
        }
        (left, right) = (left_rest, right_rest);
    }
    let differing = left.iter().zip(right).find(|(a, b)| a != b);
    differing.map_or(left.len().cmp(&right.len()), |(a, b)| a.cmp(b))
}

/// Takes the place of the compiler's own, so that every comparison of slices gains.
///
/// # Safety
/// Both pointers must be valid for reading `len` bytes.
#[cfg(target_arch = "wasm32")]
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    // SAFETY: the caller's guarantee.
    unsafe { compare(std::slice::from_raw_parts(left, len), std::slice::from_raw_parts(right, len)) as i32 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_agree_with_the_standard_library_at_every_length() {
        let mut random = fastrand::Rng::with_seed(3);
        for len in 0..2 * SHORT {
            let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(len).collect();
            let mut out = vec![7];
            append(&mut out, &bytes);
            assert_eq!(out, [&[7], &bytes[..]].concat());
            for at in 0..len {
                let mut other = bytes[..random.usize(at + 1..=len)].to_vec();
                other[at] ^= random.u8(..2) << random.u8(..8);
                assert_eq!(compare(&bytes, &other), bytes.cmp(&other));
                assert_eq!(equal(&bytes, &other), bytes == other);
            }
        }
    }
}
