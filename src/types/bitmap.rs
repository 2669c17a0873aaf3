//! Strings as rows of bits. Bit 0 is the highest of the first byte, and bits past the end are 0.

use std::ops::Range;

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
    let middle: u64 = words.iter().map(|word| ones(u64::from_ne_bytes(*word))).sum();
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

/// Words worked on at a time: few enough to stay in the cache while each source is applied.
const BLOCK: usize = 128;
type Block = [u64; BLOCK];

fn load(source: &[u8], start: usize, block: &mut [u64]) {
    let (words, odd) = source.get(start..).unwrap_or_default().as_chunks();
    block.iter_mut().zip(words).for_each(|(target, word)| *target = u64::from_le_bytes(*word));
    if let Some([last, padding @ ..]) = block.get_mut(words.len()..) {
        *last = odd.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte));
        padding.fill(0);
    }
}

#[inline]
fn apply(target: &mut [u64], operand: &[u64], operator: impl Fn(u64, u64) -> u64) {
    target.iter_mut().zip(operand).for_each(|(word, other)| *word = operator(*word, *other));
}

/// Fills `out`, which is as long as the longest source. There must be a source.
pub fn combine(operation: Operation, sources: &[&[u8]], out: &mut [u8]) {
    let [mut result, mut others, mut operand]: [Block; 3] = [[0; BLOCK]; 3];
    for (index, piece) in out.chunks_mut(8 * BLOCK).enumerate() {
        let (start, len) = (index * 8 * BLOCK, piece.len().div_ceil(8));
        let (result, others, operand) = (&mut result[..len], &mut others[..len], &mut operand[..len]);
        load(sources[0], start, result);
        others.fill(0);
        for source in &sources[1..] {
            load(source, start, operand);
            match operation {
                Operation::And => apply(result, operand, |a, b| a & b),
                Operation::Or => apply(result, operand, |a, b| a | b),
                Operation::Xor => apply(result, operand, |a, b| a ^ b),
                // Here `others` gathers the bits that have been seen twice.
                Operation::One => {
                    for ((seen, twice), word) in result.iter_mut().zip(&mut *others).zip(&*operand) {
                        (*seen, *twice) = (*seen | word, *twice | *seen & word);
                    }
                }
                _ => apply(others, operand, |a, b| a | b),
            }
        }
        match operation {
            Operation::And | Operation::Or | Operation::Xor => {}
            Operation::Not => apply(result, others, |a, _| !a),
            Operation::Diff | Operation::One => apply(result, others, |a, b| a & !b),
            Operation::Diff1 => apply(result, others, |a, b| !a & b),
            Operation::AndOr => apply(result, others, |a, b| a & b),
        }
        let (words, odd) = piece.as_chunks_mut();
        words.iter_mut().zip(&*result).for_each(|(target, word)| *target = word.to_le_bytes());
        odd.iter_mut().zip(result[len - 1].to_le_bytes()).for_each(|(target, byte)| *target = byte);
    }
}
