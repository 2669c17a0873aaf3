//! The numbered, checksummed chunks of which logs and snapshots are made.
//!
//! ```text
//! length:u32  number:u32  payload_crc:u32  header_crc:u32  payload  0xA5      (little-endian)
//! ```
//!
//! The top bit of `length` marks the last chunk of a commit. `header_crc` also covers the stream's name,
//! so a chunk is valid only in its own place. The last byte is never zero, which tells a write that was
//! cut short, whose end is missing or zero-filled, from one that was damaged later.

use super::storage::Step;

/// Small enough for any host's rows and values, and for one slice of loading.
pub const MAX_PAYLOAD: usize = 256 * 1024;
const HEADER: usize = 16;
const TRAILER: u8 = 0xA5;
const ENDS_COMMIT: u32 = 1 << 31;

fn header_crc(name: &str, fields: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(name.as_bytes());
    hasher.update(fields);
    hasher.finalize()
}

/// The end of a stream, where chunks are added.
#[derive(Clone)]
pub struct Appender {
    pub name: String,
    pub len: u64,
    chunks: u32,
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
            for field in [length, self.chunks, crc32fast::hash(payload)] {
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
    fn advance(&mut self, chunk_len: usize) -> u64 {
        self.chunks = self.chunks.wrapping_add(1);
        self.len += chunk_len as u64;
        self.len - chunk_len as u64
    }
}

/// A chunk that has passed its checks.
pub struct Chunk<'a> {
    pub payload: &'a [u8],
    pub ends_commit: bool,
}

/// Turns the bytes of a stream back into chunks.
pub struct ChunkReader {
    buffer: Vec<u8>,
    start: usize,
    /// Zeros at the end of what was fed. They count as bytes only once something else follows them.
    trailing_zeros: u64,
    read: Appender,
    /// The end of the last whole commit.
    pub committed: Appender,
}

impl ChunkReader {
    pub fn new(name: String) -> Self {
        let read = Appender::new(name);
        Self { buffer: Vec::new(), start: 0, trailing_zeros: 0, committed: read.clone(), read }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let len = bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        if len > 0 {
            self.buffer.drain(..std::mem::take(&mut self.start));
            // A longer run of zeros than any chunk holds fails its checksum all the same.
            let zeros = std::mem::take(&mut self.trailing_zeros).min(2 * MAX_PAYLOAD as u64);
            self.buffer.resize(self.buffer.len() + zeros as usize, 0);
            self.buffer.extend_from_slice(&bytes[..len]);
        }
        self.trailing_zeros += (bytes.len() - len) as u64;
    }

    /// `Ok(None)` asks for more bytes. The error says what is wrong, and where.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk<'_>>, String> {
        let Some((header, rest)) = self.buffer[self.start..].split_first_chunk::<HEADER>() else {
            return Ok(None);
        };
        let [length, number, payload_crc, crc] =
            std::array::from_fn(|i| u32::from_le_bytes(header.as_chunks().0[i]));
        let (len, ends_commit) = ((length & !ENDS_COMMIT) as usize, length & ENDS_COMMIT != 0);
        let fault = |what: &str| Err(format!("chunk {} at byte {} {what}", self.read.chunks, self.read.len));
        if crc != header_crc(&self.read.name, &header[..12]) || len > MAX_PAYLOAD {
            return fault("has a damaged header");
        }
        if number != self.read.chunks {
            return fault("is missing or out of order");
        }
        let Some(trailer) = rest.get(len) else { return Ok(None) };
        let payload = &rest[..len];
        if *trailer != TRAILER || crc32fast::hash(payload) != payload_crc {
            return fault("fails its checksum");
        }
        self.start += HEADER + len + 1;
        self.read.advance(HEADER + len + 1);
        if ends_commit {
            (self.committed.len, self.committed.chunks) = (self.read.len, self.read.chunks);
        }
        Ok(Some(Chunk { payload, ends_commit }))
    }
}
