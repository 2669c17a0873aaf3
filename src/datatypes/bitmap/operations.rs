//! Strings as rows of bits. Bit 0 is the highest of the first byte, and bits past the end are 0.

use std::ops::Range;

use wide::u8x16;

/// Reads `width` bits, from 1 to 64.
pub fn read(bytes: &[u8], offset: u64, width: u32) -> u64 {
    let rest = usize::try_from(offset / 8).ok().and_then(|start| bytes.get(start..)).unwrap_or_default();
    let mut window = [0; 16];
    window.iter_mut().zip(rest).take(9).for_each(|(target, byte)| *target = *byte);
    (u128::from_be_bytes(window) << (offset % 8) >> (128 - width)) as u64
}

/// Writes the low `width` bits of `value`, which must lie within `bytes`.
pub fn write(bytes: &mut [u8], offset: u64, width: u32, value: u64) {
    let placed = |bits: u64| (u128::from(bits) << (128 - width) >> (offset % 8)).to_be_bytes();
    for ((byte, mask), bits) in
        bytes[(offset / 8) as usize..].iter_mut().zip(placed(u64::MAX)).zip(placed(value))
    {
        *byte = *byte & !mask | bits;
    }
}

/// Splits a range of bits into whole words, and the odd bits before and after them.
fn split(bytes: &[u8], bits: Range<u64>) -> (Range<u64>, &[[u8; 8]], Range<u64>) {
    let start = bits.start.next_multiple_of(8).min(bits.end);
    let count = (bits.end - start) / 64;
    let words = &bytes[(start / 8) as usize..].as_chunks().0[..count as usize];
    (bits.start..start, words, start + 64 * count..bits.end)
}

/// Fewer than 64 bits, at the top of a word.
fn odd_bits(bytes: &[u8], bits: &Range<u64>) -> u64 {
    read(bytes, bits.start, 64) & !(u64::MAX >> (bits.end - bits.start))
}

/// `bits` must lie within `bytes`.
pub fn count_ones(bytes: &[u8], bits: Range<u64>) -> u64 {
    let (head, words, tail) = split(bytes, bits);
    let ones = |word: u64| u64::from(word.count_ones());
    let of_word = |word: &[u8; 8]| ones(u64::from_ne_bytes(*word));
    // Four to a turn, since the loop costs more than the count.
    let (fours, rest) = words.as_chunks();
    let middle =
        fours.iter().map(|[a, b, c, d]| of_word(a) + of_word(b) + of_word(c) + of_word(d)).sum::<u64>()
            + rest.iter().map(of_word).sum::<u64>();
    ones(odd_bits(bytes, &head)) + middle + ones(odd_bits(bytes, &tail))
}

/// The first bit that is `wanted`. `bits` must lie within `bytes`.
pub fn find(bytes: &[u8], bits: Range<u64>, wanted: bool) -> Option<u64> {
    let (head, words, tail) = split(bytes, bits);
    let unwanted = if wanted { 0 } else { u64::MAX };
    let first_in = |bits: Range<u64>| {
        let place = bits.start + u64::from((read(bytes, bits.start, 64) ^ unwanted).leading_zeros());
        bits.contains(&place).then_some(place)
    };
    let middle = head.end;
    first_in(head).or_else(|| {
        let word = words.iter().position(|word| u64::from_ne_bytes(*word) != unwanted);
        first_in(word.map_or(tail, |index| middle + 64 * index as u64..u64::MAX))
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    And,
    Or,
    Xor,
    Not,
    /// In the first and in no other.
    Diff,
    /// In some other, and not in the first.
    Diff1,
    /// In the first and in some other.
    AndOr,
    /// In exactly one.
    One,
}

const LANES: usize = size_of::<u8x16>();
/// Vectors worked on at a time: few enough to stay in the cache while each source is applied.
const BLOCK: usize = 128;
type Block = [u8x16; BLOCK];

/// Applies `operator` to each vector of `target`, with that of `source` from byte `start` on.
#[inline(always)]
fn apply(
    target: &mut [u8x16],
    source: &[u8],
    start: usize,
    mut operator: impl FnMut(usize, u8x16, u8x16) -> u8x16,
) {
    let (whole, odd) = source.get(start..).unwrap_or_default().as_chunks();
    let (covered, rest) = target.split_at_mut(whole.len().min(target.len()));
    for (index, (vector, bytes)) in covered.iter_mut().zip(whole).enumerate() {
        *vector = operator(index, *vector, u8x16::from_array(*bytes));
    }
    let mut last = [0; LANES];
    last[..odd.len()].copy_from_slice(odd);
    for (index, vector) in (covered.len()..).zip(rest) {
        *vector = operator(index, *vector, u8x16::from_array(std::mem::take(&mut last)));
    }
}

/// Fills `out`, which is as long as the longest source. There must be a source.
pub fn combine(operation: Operation, sources: &[&[u8]], out: &mut [u8]) {
    let [mut result, mut others]: [Block; 2] = [[u8x16::ZERO; BLOCK]; 2];
    for (index, piece) in out.chunks_mut(LANES * BLOCK).enumerate() {
        let (start, len) = (index * LANES * BLOCK, piece.len().div_ceil(LANES));
        let (result, others) = (&mut result[..len], &mut others[..len]);
        apply(result, sources[0], start, |_, _, first| first);
        others.fill(u8x16::ZERO);
        for source in &sources[1..] {
            match operation {
                Operation::And => apply(result, source, start, |_, a, b| a & b),
                Operation::Or => apply(result, source, start, |_, a, b| a | b),
                Operation::Xor => apply(result, source, start, |_, a, b| a ^ b),
                // Here `others` gathers the bits that have been seen twice.
                Operation::One => apply(result, source, start, |at, seen, bits| {
                    others[at] |= seen & bits;
                    seen | bits
                }),
                _ => apply(others, source, start, |_, a, b| a | b),
            }
        }
        let mut finished = result.iter().zip(&*others).map(|(&a, &b)| match operation {
            Operation::And | Operation::Or | Operation::Xor => a,
            Operation::Not => !a,
            Operation::Diff | Operation::One => a & !b,
            Operation::Diff1 => !a & b,
            Operation::AndOr => a & b,
        });
        let (whole, odd) = piece.as_chunks_mut();
        whole.iter_mut().zip(&mut finished).for_each(|(target, vector)| *target = vector.to_array());
        odd.iter_mut().zip(finished.flat_map(u8x16::to_array)).for_each(|(target, byte)| *target = byte);
    }
}
