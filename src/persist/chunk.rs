//! The numbered, checksummed chunks of which logs and snapshots are made.
//!
//! ```text
//! length:u32  number:u32  payload_crc:u32  header_crc:u32  payload  0xA5      (little-endian)
//! ```
//!
//! The top bit of `length` marks the last chunk of a commit. `header_crc` also covers the stream's name,
//! so a chunk is valid only in its own place. The last byte is never zero, which tells a write that was
//! cut short, whose end is missing or zero-filled, from one that was damaged later.

use super::checksum::{checksum, extend_checksum};
use super::storage::Step;

/// Small enough for any host's rows and values, and for one slice of loading.
pub const MAX_PAYLOAD: usize = 256 * 1024;
pub const HEADER: usize = 16;
pub const TRAILER: u8 = 0xA5;
pub const ENDS_COMMIT: u32 = 1 << 31;

pub fn header_crc(name: &str, fields: &[u8]) -> u32 {
    extend_checksum(checksum(name.as_bytes()), fields)
}

/// The end of a stream, where chunks are added.
#[derive(Clone)]
pub struct Appender {
    pub name: String,
    pub len: u64,
    pub chunks: u32,
}

impl Appender {
    pub fn new(name: String) -> Self {
        Self { name, len: 0, chunks: 0 }
    }

    pub fn create(&self) -> Step {
        Step::Append { name: self.name.clone(), offset: 0, bytes: Vec::new() }
    }

    pub fn flush(&self) -> Step {
        Step::Flush { name: self.name.clone() }
    }

    /// Adds `data` as one commit: it is read back whole or not at all.
    pub fn append(&mut self, data: &[u8], steps: &mut Vec<Step>) {
        let mut payloads = data.chunks(MAX_PAYLOAD).peekable();
        while let Some(payload) = payloads.next() {
            let length = payload.len() as u32 | if payloads.peek().is_none() { ENDS_COMMIT } else { 0 };
            let mut bytes = Vec::with_capacity(HEADER + payload.len() + 1);
            for field in [length, self.chunks, checksum(payload)] {
                bytes.extend_from_slice(&field.to_le_bytes());
            }
            bytes.extend_from_slice(&header_crc(&self.name, &bytes).to_le_bytes());
            bytes.extend_from_slice(payload);
            bytes.push(TRAILER);
            let offset = self.advance(bytes.len());
            steps.push(Step::Append { name: self.name.clone(), offset, bytes });
        }
    }

    /// Returns where the chunk starts.
    pub fn advance(&mut self, chunk_len: usize) -> u64 {
        self.chunks = self.chunks.wrapping_add(1);
        self.len += chunk_len as u64;
        self.len - chunk_len as u64
    }
}
