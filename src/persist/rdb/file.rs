//! Writes a snapshot: a header, entries under the numbers of their databases, and a footer.

use crc::{CRC_64_REDIS, Crc, Digest};

use super::primitives::{write_bytes, write_length};
use super::value::write_value;
use crate::types::value::ValueRef;

pub const SLOT_INFO: u8 = 0xF4;
pub const IDLE: u8 = 0xF8;
pub const FREQUENCY: u8 = 0xF9;
pub const AUXILIARY: u8 = 0xFA;
pub const SIZES: u8 = 0xFB;
pub const DEADLINE_MILLISECONDS: u8 = 0xFC;
pub const DEADLINE_SECONDS: u8 = 0xFD;
pub const SELECT: u8 = 0xFE;
pub const END: u8 = 0xFF;

static CRC: Crc<u64> = Crc::<u64>::new(&CRC_64_REDIS);

/// The CRC-64 of a snapshot's bytes so far.
#[derive(Clone)]
pub struct Checksum(Digest<'static, u64>);

impl Default for Checksum {
    fn default() -> Self {
        Self(CRC.digest())
    }
}

impl Checksum {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The checksum that follows the end marker.
    pub(super) fn after_end(mut self) -> u64 {
        self.update(&[END]);
        self.0.finalize()
    }
}

/// Version 11 is that of Redis 7.2, the first with listpack sets.
pub fn write_header(out: &mut Vec<u8>) {
    out.extend_from_slice(b"REDIS0011");
}

/// A database may be selected any number of times, in any order.
pub fn write_select(out: &mut Vec<u8>, database: usize) {
    out.push(SELECT);
    write_length(out, database);
}

pub fn write_entry(out: &mut Vec<u8>, key: &[u8], value: ValueRef, deadline: Option<i64>) {
    if let Some(deadline) = deadline {
        out.push(DEADLINE_MILLISECONDS);
        out.extend(deadline.to_le_bytes());
    }
    let code_at = out.len();
    out.push(0);
    write_bytes(out, key);
    out[code_at] = write_value(out, value);
}

/// `checksum` must have been given every byte before the footer, the header's too.
pub fn write_footer(out: &mut Vec<u8>, checksum: Checksum) {
    out.push(END);
    out.extend(checksum.after_end().to_le_bytes());
}
