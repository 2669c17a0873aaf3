//! A count of distinct elements, as a string in Redis's HyperLogLog format.
//!
//! ```text
//! "HYLL"  sparse:u8  0 0 0  cached count:u64  registers
//! ```
//!
//! The top bit of the count marks it as stale. Dense registers are six bits each, lowest first.
//! Any string command can alter the bytes, so nothing here trusts them.

mod estimate;
pub mod sparse;

pub use estimate::estimate;

const INDEX_BITS: u32 = 14;
pub const REGISTERS: usize = 1 << INDEX_BITS;
pub const HEADER: usize = 16;
const ENCODING: usize = 4;
pub const COUNT: usize = 8;
const STALE: u8 = 0x80;
const DENSE_SIZE: usize = HEADER + REGISTERS * 6 / 8;

/// One byte to a register.
pub type Registers = [u8; REGISTERS];

/// The runs of a sparse value do not add up to its registers.
pub struct Corrupt;

pub fn empty() -> Vec<u8> {
    let mut bytes = b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\0".to_vec();
    sparse::Run { value: 0, len: REGISTERS }.write(&mut bytes);
    bytes
}

/// The other functions take only bytes that pass this.
pub fn is_valid(bytes: &[u8]) -> bool {
    bytes.starts_with(b"HYLL\0") && bytes.len() == DENSE_SIZE
        || bytes.starts_with(b"HYLL\x01") && bytes.len() >= HEADER
}

pub fn is_sparse(bytes: &[u8]) -> bool {
    bytes[ENCODING] == 1
}

pub fn cached_count(bytes: &[u8]) -> Option<i64> {
    bytes[COUNT..].first_chunk().map(|count| i64::from_le_bytes(*count)).filter(|count| *count >= 0)
}

pub fn cache_count(bytes: &mut [u8], count: i64) {
    bytes[COUNT..HEADER].copy_from_slice(&count.to_le_bytes());
}

pub fn mark_stale(bytes: &mut [u8]) {
    bytes[HEADER - 1] |= STALE;
}

/// MurmurHash64A, with Redis's seed.
fn hash(element: &[u8]) -> u64 {
    const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;
    let (scale, fold) = (|word: u64| word.wrapping_mul(MULTIPLIER), |word: u64| word ^ word >> 47);
    let (words, odd) = element.as_chunks();
    let mut state = 0xadc8_3b19 ^ scale(element.len() as u64);
    for word in words {
        state = scale(state ^ scale(fold(scale(u64::from_le_bytes(*word)))));
    }
    if !odd.is_empty() {
        state = scale(state ^ odd.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)));
    }
    fold(scale(fold(state)))
}

/// Returns whether a register changed. A sparse value turns dense rather than grow past `sparse_limit`.
pub fn add(bytes: &mut Vec<u8>, element: &[u8], sparse_limit: usize) -> Result<bool, Corrupt> {
    let hash = hash(element);
    let rank = (hash >> INDEX_BITS | 1 << (64 - INDEX_BITS)).trailing_zeros() + 1;
    raise(bytes, hash as usize % REGISTERS, rank as u8, sparse_limit)
}

/// Makes a register at least `value`, and returns whether it was less.
pub fn raise(bytes: &mut Vec<u8>, index: usize, value: u8, sparse_limit: usize) -> Result<bool, Corrupt> {
    if is_sparse(bytes) {
        if let Some(changed) = sparse::raise(bytes, index, value, sparse_limit)? {
            return Ok(changed);
        }
        make_dense(bytes)?;
    }
    let (group, shift) = (&mut bytes[HEADER..].as_chunks_mut().0[index / 4], index % 4 * 6);
    let (word, value) = (read_group(*group), u32::from(value));
    let is_less = word >> shift & 63 < value;
    if is_less {
        let [low, middle, high, _] = (word & !(63 << shift) | value << shift).to_le_bytes();
        *group = [low, middle, high];
    }
    Ok(is_less)
}

/// Three bytes hold four registers.
#[inline]
fn read_group([low, middle, high]: [u8; 3]) -> u32 {
    u32::from_le_bytes([low, middle, high, 0])
}

/// Raises each of `registers` to the value's own.
pub fn merge_into(bytes: &[u8], registers: &mut Registers) -> Result<(), Corrupt> {
    if is_sparse(bytes) {
        let mut rest = &mut registers[..];
        for (_, run) in sparse::runs(bytes) {
            let covered = rest.split_off_mut(..run.len).ok_or(Corrupt)?;
            if run.value > 0 {
                covered.iter_mut().for_each(|register| *register = run.value.max(*register));
            }
        }
        return if rest.is_empty() { Ok(()) } else { Err(Corrupt) };
    }
    for (group, four) in bytes[HEADER..].as_chunks().0.iter().zip(registers.as_chunks_mut::<4>().0) {
        let word = read_group(*group);
        *four = std::array::from_fn(|place| four[place].max((word >> (6 * place)) as u8 & 63));
    }
    Ok(())
}

pub fn registers(bytes: &[u8]) -> Result<Registers, Corrupt> {
    let mut registers = [0; REGISTERS];
    merge_into(bytes, &mut registers)?;
    Ok(registers)
}

/// Replaces all of the registers, in the dense encoding.
pub fn store_dense(bytes: &mut Vec<u8>, registers: &Registers) {
    bytes.truncate(HEADER);
    bytes.reserve_exact(DENSE_SIZE - HEADER);
    bytes[ENCODING] = 0;
    for four in registers.as_chunks::<4>().0 {
        let word = four.iter().rfold(0, |word, register| word << 6 | u32::from(*register));
        bytes.extend_from_slice(&word.to_le_bytes()[..3]);
    }
}

pub fn make_dense(bytes: &mut Vec<u8>) -> Result<(), Corrupt> {
    let registers = registers(bytes)?;
    store_dense(bytes, &registers);
    Ok(())
}
