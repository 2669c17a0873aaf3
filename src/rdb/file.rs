//! Writes a snapshot: a header, entries under the numbers of their databases, and a footer.

use super::checksum::Checksum;
use super::portable::write_portable;
use super::primitives::{write_bytes, write_length};
use super::value::write_value;
use crate::types::output::Output;
use crate::types::value::ValueRef;

pub const SLOT_INFO: u8 = 0xF4;
pub const LIBRARY: u8 = 0xF5;
pub const MODULE_DATA: u8 = 0xF7;
pub const IDLE: u8 = 0xF8;
pub const FREQUENCY: u8 = 0xF9;
pub const AUXILIARY: u8 = 0xFA;
pub const SIZES: u8 = 0xFB;
pub const DEADLINE_MILLISECONDS: u8 = 0xFC;
pub const DEADLINE_SECONDS: u8 = 0xFD;
pub const SELECT: u8 = 0xFE;
pub const END: u8 = 0xFF;

/// The version of Redis 8.8.
pub const NEWEST_VERSION: u16 = 14;
/// The first version with a checksum.
pub const OLDEST_WRITTEN_VERSION: u16 = 5;

/// How values are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// In their own encodings, which is quickest to write and to read.
    Compact,
    /// In the oldest encodings that hold them, which any Redis or Valkey reads.
    Portable,
}

impl Style {
    /// Returns the value's type code.
    #[inline]
    pub(super) fn write(self, out: &mut Output, value: ValueRef) -> u8 {
        if self == Self::Compact { write_value(out, value) } else { write_portable(out, value) }
    }
}

/// The oldest version that has a value's type code.
pub fn version_of(code: u8) -> u16 {
    match code {
        0..=4 => OLDEST_WRITTEN_VERSION,
        5..=15 | AUXILIARY => 9,
        16..=19 | LIBRARY => 10,
        20 | 21 => 11,
        22..=25 => 12,
        26 => 13,
        _ => NEWEST_VERSION,
    }
}

pub fn header(version: u16) -> Vec<u8> {
    format!("REDIS{version:04}").into()
}

pub fn write_auxiliary(out: &mut Vec<u8>, name: &[u8], value: &[u8]) {
    out.push(AUXILIARY);
    write_bytes(out, name);
    write_bytes(out, value);
}

/// A database may be selected any number of times, in any order.
pub fn write_select(out: &mut Vec<u8>, database: usize) {
    out.push(SELECT);
    write_length(out, database);
}

/// Lets a reader make room in the selected database. Files before version 7 cannot have it.
pub fn write_sizes(out: &mut Vec<u8>, keys: usize, with_deadlines: usize) {
    out.push(SIZES);
    write_length(out, keys);
    write_length(out, with_deadlines);
}

pub fn write_library(out: &mut Vec<u8>, source: &[u8]) {
    out.push(LIBRARY);
    write_bytes(out, source);
}

/// Writes what precedes a value, and returns where its type code is.
#[inline]
pub fn write_key(out: &mut Vec<u8>, key: &[u8], deadline: Option<i64>, code: u8) -> usize {
    if let Some(deadline) = deadline {
        out.push(DEADLINE_MILLISECONDS);
        out.extend(deadline.to_le_bytes());
    }
    let code_at = out.len();
    out.push(code);
    write_bytes(out, key);
    code_at
}

/// Returns the value's type code.
#[inline]
pub fn write_entry(
    out: &mut Vec<u8>,
    key: &[u8],
    value: ValueRef,
    deadline: Option<i64>,
    style: Style,
) -> u8 {
    let code_at = write_key(out, key, deadline, 0);
    out[code_at] = style.write(&mut Output::whole(out), value);
    out[code_at]
}

/// `checksum` must have been given every byte between the header and the footer.
pub fn write_footer(out: &mut Vec<u8>, header: &[u8], mut checksum: Checksum) {
    checksum.update(&[END]);
    out.push(END);
    out.extend(checksum.after(header).to_le_bytes());
}
