//! CBOR, in which Redis stores a document. An array of numbers may be a typed array of RFC 8746.

mod read;
mod write;

pub use read::{Decoder, MALFORMED, decode};
pub use write::{Encoder, encode};

const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const BYTES: u8 = 2;
const TEXT: u8 = 3;
const ARRAY: u8 = 4;
const MAP: u8 = 5;
const TAG: u8 = 6;
const SIMPLE: u8 = 7;

const FALSE: u8 = 20;
const TRUE: u8 = 21;
const NULL: u8 = 22;
/// The argument follows in one byte. The next three are for 2, 4 and 8 bytes.
const FOLLOWS: u8 = 24;

/// The tags of little-endian arrays, by the logarithm of an element's width.
const UNSIGNED_ARRAYS: [u64; 4] = [64, 69, 70, 71];
const SIGNED_ARRAYS: [u64; 4] = [72, 77, 78, 79];
/// For each `Precision`.
const FLOAT_ARRAYS: [u64; 4] = [84, 65536, 85, 86];
