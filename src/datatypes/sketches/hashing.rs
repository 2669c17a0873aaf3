//! The hashes of the sketches. Stored values depend on them, so they must never change.

pub const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;
/// 2⁶⁴ divided by the golden ratio: the step of SplitMix64.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// MurmurHash64A.
#[inline(always)]
pub fn murmur(item: &[u8], seed: u64) -> u64 {
    let (words, odd) = item.as_chunks();
    let mut state = seed ^ (item.len() as u64).wrapping_mul(MULTIPLIER);
    for word in words {
        let word = u64::from_le_bytes(*word).wrapping_mul(MULTIPLIER);
        state = (state ^ (word ^ word >> 47).wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER);
    }
    if !odd.is_empty() {
        let tail = match item.last_chunk() {
            Some(last) => u64::from_le_bytes(*last) >> (64 - 8 * odd.len()),
            None => odd.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        state = (state ^ tail).wrapping_mul(MULTIPLIER);
    }
    state = (state ^ state >> 47).wrapping_mul(MULTIPLIER);
    state ^ state >> 47
}

#[inline(never)]
pub fn hash(item: &[u8]) -> u64 {
    murmur(item, MULTIPLIER)
}

/// The number at `place` in the SplitMix64 sequence of a seed.
#[inline]
pub fn draw(seed: u64, place: u64) -> u64 {
    let mut bits = seed.wrapping_add(place.wrapping_add(1).wrapping_mul(GOLDEN));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// An item's cell in one row of a table, counted from the table's start.
#[inline]
pub fn cell(hash: u64, row: usize, width: usize) -> usize {
    row * width + (((draw(hash, row as u64) >> 32) * width as u64) >> 32) as usize
}
