//! Turning the bytes of a stream back into chunks.

use super::checksum::checksum;
use super::chunk::{Appender, ENDS_COMMIT, HEADER, MAX_PAYLOAD, TRAILER, header_crc};
use super::manifest::{Cut, Part, Place, Start};
use super::storage::Request;

/// A chunk that has passed its checks.
pub struct Chunk<'a> {
    pub payload: &'a [u8],
    pub ends_commit: bool,
}

pub struct ChunkReader {
    len: u64,
    cut: Option<Cut>,
    first: Option<Start>,
    /// Where each read so far began, and where the next does.
    reads: Vec<u64>,
    offset: u64,
    buffer: Vec<u8>,
    start: usize,
    /// Zeros at the end of what was fed. They count as bytes only once something else follows them.
    trailing_zeros: u64,
    /// The end of the last chunk that it gave.
    pub passed: Appender,
}

impl ChunkReader {
    pub fn new(part: &Part) -> Self {
        let mut reader = Self {
            len: part.len,
            cut: part.cut.filter(|cut| cut.kept > 0),
            first: part.start,
            reads: Vec::new(),
            offset: 0,
            buffer: Vec::new(),
            start: 0,
            trailing_zeros: 0,
            passed: Appender::new(part.name.clone()),
        };
        reader.seek(part.first_place());
        reader
    }

    /// Where the next chunk starts.
    pub fn place(&self) -> Place {
        let Appender { len: offset, chunks: number, .. } = self.passed;
        let reads = self.reads.iter().chain([&self.offset]);
        Place { read_at: reads.rev().copied().find(|start| *start <= offset).unwrap_or(0), offset, number }
    }

    pub fn seek(&mut self, place: Place) {
        self.reads.clear();
        self.buffer.clear();
        self.start = 0;
        self.trailing_zeros = 0;
        self.offset = place.read_at;
        self.passed.len = place.offset;
        self.passed.chunks = place.number;
    }

    pub fn request(&self) -> Request {
        Request::Read { name: self.passed.name.clone(), offset: self.offset }
    }

    pub fn has_read_all(&self) -> bool {
        self.offset >= self.len
    }

    /// Whether its chunks so far have covered all of the stream.
    pub fn has_passed_all(&self) -> bool {
        self.passed.len >= self.len
    }

    /// Takes the answer to [`ChunkReader::request`].
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), String> {
        if self.has_read_all() {
            return Ok(());
        } else if bytes.is_empty() {
            return Err(format!("the part from byte {} is missing", self.offset));
        }
        let bytes = &bytes[..(self.len - self.offset).min(bytes.len() as u64) as usize];
        let skipped = self.passed.len.saturating_sub(self.offset).min(bytes.len() as u64);
        self.reads.push(self.offset);
        self.offset += bytes.len() as u64;
        self.push(&bytes[skipped as usize..]);
        if self.cut.is_some() && self.has_read_all() {
            self.push(&[TRAILER]);
        }
        Ok(())
    }

    fn push(&mut self, bytes: &[u8]) {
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
        let [length, number, mut payload_crc, crc] =
            std::array::from_fn(|i| u32::from_le_bytes(header.as_chunks().0[i]));
        let (mut len, ends_commit) = ((length & !ENDS_COMMIT) as usize, length & ENDS_COMMIT != 0);
        let Appender { name, len: offset, chunks: expected } = &self.passed;
        let fault = |what: &str| Err(format!("chunk {expected} at byte {offset} {what}"));
        if crc != header_crc(name, &header[..12]) || len > MAX_PAYLOAD {
            return fault("has a damaged header");
        }
        if number != *expected {
            return fault("is missing or out of order");
        }
        if let Some(cut) = self.cut.filter(|cut| offset + HEADER as u64 + u64::from(cut.kept) == self.len) {
            (len, payload_crc) = (cut.kept as usize, cut.crc);
        }
        let Some(trailer) = rest.get(len) else { return Ok(None) };
        let payload = &rest[..len];
        if *trailer != TRAILER || checksum(payload) != payload_crc {
            return fault("fails its checksum");
        }
        let first = self.first.filter(|first| first.place.offset == *offset);
        let payload = payload.get(first.map_or(0, |first| first.skipped.kept as usize)..).unwrap_or_default();
        self.start += HEADER + len + 1;
        self.passed.advance(HEADER + len + 1);
        Ok(Some(Chunk { payload, ends_commit }))
    }
}
