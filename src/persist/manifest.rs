//! The record of which streams make up a store.
//!
//! ```text
//! "MINIUM"  version:u16  base:u64  snapshot_len:u64  closed_log_len:u64...  crc:u32   (little-endian)
//! ```
//!
//! The magic, the version and the checksum keep their places in every version.

use super::storage::{Step, StoreError};

pub const NAME: &str = "manifest";
pub const FORMAT_VERSION: u16 = 1;
const MAGIC: &[u8; 6] = b"MINIUM";

/// The data is `snapshot-<base>`, if there is one, followed by `log-<base>` and each later log.
#[derive(Clone)]
pub struct Manifest {
    pub base: u64,
    /// Zero before the first snapshot.
    pub snapshot_len: u64,
    /// The lengths of all logs but the last, which is still growing.
    pub closed_logs: Vec<u64>,
}

pub fn log_name(generation: u64) -> String {
    format!("log-{generation}")
}

pub fn is_log(name: &str) -> bool {
    name.starts_with("log-")
}

pub fn snapshot_name(generation: u64) -> String {
    format!("snapshot-{generation}")
}

/// The generation of a log's or a snapshot's name.
pub fn generation_of(name: &str) -> Option<u64> {
    name.strip_prefix("log-").or(name.strip_prefix("snapshot-"))?.parse().ok()
}

impl Manifest {
    pub const FIRST: Self = Self { base: 1, snapshot_len: 0, closed_logs: Vec::new() };

    pub fn last_generation(&self) -> u64 {
        self.base + self.closed_logs.len() as u64
    }

    /// The streams in the order in which they are read, with the lengths of those that are complete.
    pub fn streams(&self) -> Vec<(String, Option<u64>)> {
        let snapshot = (self.snapshot_len > 0).then(|| (snapshot_name(self.base), Some(self.snapshot_len)));
        let lengths = self.closed_logs.iter().copied().map(Some).chain([None]);
        snapshot.into_iter().chain((self.base..).map(log_name).zip(lengths)).collect()
    }

    pub fn write(&self) -> Step {
        let mut bytes = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat();
        for field in [self.base, self.snapshot_len].iter().chain(&self.closed_logs) {
            bytes.extend_from_slice(&field.to_le_bytes());
        }
        bytes.extend_from_slice(&crc32fast::hash(&bytes).to_le_bytes());
        Step::Replace { name: NAME.into(), bytes }
    }

    pub fn read(bytes: &[u8]) -> Result<Self, StoreError> {
        let damaged = || StoreError::corrupt(NAME, "it is damaged, or not Minium's");
        let (body, crc) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let (version, fields) =
            body.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        if crc32fast::hash(body) != u32::from_le_bytes(*crc) {
            return Err(damaged());
        }
        let version = u16::from_le_bytes(*version);
        if version > FORMAT_VERSION {
            return Err(StoreError::NewerFormat(version));
        }
        let ([base, snapshot_len, closed_logs @ ..], []) = fields.as_chunks() else { return Err(damaged()) };
        Ok(Self {
            base: u64::from_le_bytes(*base),
            snapshot_len: u64::from_le_bytes(*snapshot_len),
            closed_logs: closed_logs.iter().copied().map(u64::from_le_bytes).collect(),
        })
    }
}
