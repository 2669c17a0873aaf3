//! Copying and comparing short runs of bytes. In wasm the built-in copy is a call out to the host, and
//! the built-in comparison takes one byte at a time; either costs more than a key's lookup.
//!
//! Invariant: only bytes inside the given slices, or inside a vector's reserved capacity, are touched.
#![allow(unsafe_code)]

#[cfg(any(target_arch = "wasm32", test))]
use std::cmp::Ordering;

/// Above this the host's copy is the faster.
const SHORT: usize = 256;

/// # Safety
/// `target` must be valid for writing `source.len()` bytes, apart from `source`.
#[inline(always)]
pub unsafe fn copy_to(source: &[u8], target: *mut u8) {
    let (from, len) = (source.as_ptr(), source.len());
    // SAFETY: each arm moves pieces that lie within the first `len` bytes. They may overlap each other.
    unsafe {
        match len {
            16..=SHORT => {
                // Backwards, so that the compiler does not turn the loop into the built-in copy.
                let mut end = len;
                while end > 16 {
                    end -= 16;
                    piece::<16>(from, target, end);
                }
                piece::<16>(from, target, 0);
            }
            8..16 => [0, len - 8].into_iter().for_each(|at| piece::<8>(from, target, at)),
            4..8 => [0, len - 4].into_iter().for_each(|at| piece::<4>(from, target, at)),
            1..4 => [0, len / 2, len - 1].into_iter().for_each(|at| piece::<1>(from, target, at)),
            0 => {}
            _ => from.copy_to_nonoverlapping(target, len),
        }
    }
}

/// # Safety
/// Both pointers must be valid for `N` bytes from `at` on.
#[inline(always)]
unsafe fn piece<const N: usize>(from: *const u8, target: *mut u8, at: usize) {
    // SAFETY: the caller's guarantee.
    unsafe { from.add(at).copy_to_nonoverlapping(target.add(at), N) }
}

pub fn copy(source: &[u8], target: &mut [u8]) {
    assert!(source.len() == target.len());
    // SAFETY: the lengths agree, and `target` is borrowed alone.
    unsafe { copy_to(source, target.as_mut_ptr()) }
}

pub fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    out.reserve(bytes.len());
    // SAFETY: the room is reserved, and is written before the length takes it in.
    unsafe {
        copy_to(bytes, out.as_mut_ptr().add(out.len()));
        out.set_len(out.len() + bytes.len());
    }
}

/// Appends the first `head_len` bytes of `head`, then `bytes`, then `tail`.
#[inline(always)]
pub fn append_between(out: &mut Vec<u8>, (head, head_len): ([u8; 8], usize), bytes: &[u8], tail: [u8; 2]) {
    assert!(head_len <= head.len());
    out.reserve(head.len() + bytes.len() + tail.len());
    let len = out.len() + head_len + bytes.len() + tail.len();
    // SAFETY: as in `append`.
    unsafe {
        let start = out.as_mut_ptr().add(out.len());
        start.cast::<[u8; 8]>().write(head);
        copy_to(bytes, start.add(head_len));
        start.add(head_len + bytes.len()).cast::<[u8; 2]>().write(tail);
        out.set_len(len);
    }
}

#[inline(always)]
pub fn equal(left: &[u8], right: &[u8]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    // Names often share a prefix, so the ends come first.
    let (Some(last), Some(other_last)) = (left.last_chunk(), right.last_chunk()) else {
        return left.iter().zip(right).all(|(a, b)| a == b);
    };
    let same = |a: &[u8; 8], b: &[u8; 8]| u64::from_ne_bytes(*a) == u64::from_ne_bytes(*b);
    same(last, other_last) && left.as_chunks().0.iter().zip(right.as_chunks().0).all(|(a, b)| same(a, b))
}

#[cfg(any(target_arch = "wasm32", test))]
#[inline]
fn compare(mut left: &[u8], mut right: &[u8]) -> Ordering {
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
    // Lua's strings are interned, so this is what finds a table's key at the same cost however long it is.
    if left == right {
        return 0;
    }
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
            append_between(&mut out, (*b"abcdefgh", len % 9), &bytes, *b"yz");
            assert_eq!(out[len + 1..], [&b"abcdefgh"[..len % 9], &bytes, b"yz"].concat());
            for at in 0..len {
                let mut other = bytes[..random.usize(at + 1..=len)].to_vec();
                other[at] ^= random.u8(..2) << random.u8(..8);
                assert_eq!(compare(&bytes, &other), bytes.cmp(&other));
                assert_eq!(equal(&bytes, &other), bytes == other);
                other.extend(&bytes[other.len()..]);
                assert_eq!(equal(&bytes, &other), bytes == other);
            }
        }
    }
}
