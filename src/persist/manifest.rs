//! The record of which streams make up a store.
//!
//! ```text
//! "MINIUM"  version:u16  body  crc:u32   (little-endian)
//! ```
//!
//! The magic, the version and the checksum keep their places in every version. The body is a [`Manifest`] in
//! postcard's encoding. In version 1 it was `base:u64  snapshot_len:u64  closed_log_len:u64...`.

use serde::{Deserialize, Serialize};

use super::checksum::{checksum, extend_checksum};
use super::storage::{Step, StoreError};

pub const NAME: &str = "manifest";
pub const FORMAT_VERSION: u16 = 2;
const MAGIC: &[u8; 6] = b"MINIUM";

/// The data is the parts, in their order, followed by the open log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    /// The number of the open log.
    pub generation: u64,
    /// Those of the snapshot come first, and then those of the closed logs.
    pub parts: Vec<Part>,
    /// The number of the latest stream that is named `part-N`.
    pub last_part: u64,
}

/// A stream that no longer grows. A record may begin in one part and end in the next.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    pub is_snapshot: bool,
    pub len: u64,
    /// Set if it was longer once. After a crash its stream may still be.
    pub cut: Option<Cut>,
    /// Set if it does not begin where its stream does. Several parts may then share the stream.
    pub start: Option<Start>,
}

/// The first chunk of a part, and the beginning of its payload that does not belong to the part.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Start {
    pub place: Place,
    pub skipped: Cut,
}

/// The start of a chunk, from which a stream can be read.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    /// The start of a read that brought it. A host cannot read from every offset.
    pub read_at: u64,
    pub offset: u64,
    pub number: u32,
}

impl Place {
    pub const START: Self = Self { read_at: 0, offset: 0, number: 0 };
}

/// The length and the checksum of the beginning of a chunk's payload, such as what is left of a part's last chunk.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cut {
    /// Zero for a cut between two chunks.
    pub kept: u32,
    pub crc: u32,
}

impl Cut {
    pub const NONE: Self = Self { kept: 0, crc: 0 };

    pub fn followed_by(self, payload: &[u8]) -> Self {
        Self { kept: self.kept + payload.len() as u32, crc: extend_checksum(self.crc, payload) }
    }
}

pub fn log_name(generation: u64) -> String {
    format!("log-{generation}")
}

pub fn is_log(name: &str) -> bool {
    name.starts_with("log-")
}

pub fn is_manifest(name: &str) -> bool {
    name == NAME
}

pub fn snapshot_name(generation: u64) -> String {
    format!("snapshot-{generation}")
}

/// The generation of a log's or a snapshot's name.
pub fn generation_of(name: &str) -> Option<u64> {
    name.strip_prefix("log-").or(name.strip_prefix("snapshot-"))?.parse().ok()
}

pub fn holds_data(name: &str) -> bool {
    generation_of(name).is_some() || name.starts_with("part-")
}

impl Part {
    pub fn whole(name: String, is_snapshot: bool, len: u64) -> Self {
        Self { name, is_snapshot, len, cut: None, start: None }
    }

    pub fn first_place(&self) -> Place {
        self.start.map_or(Place::START, |start| start.place)
    }

    pub fn bytes(&self) -> u64 {
        self.len - self.first_place().offset
    }
}

impl Manifest {
    pub const FIRST: Self = Self { generation: 1, parts: Vec::new(), last_part: 0 };

    /// `snapshot-<base>`, unless its length is zero, followed by `log-<base>` and each later log.
    pub fn of_generations(base: u64, snapshot_len: u64, closed_logs: &[u64]) -> Self {
        let mut manifest = Self { generation: base, ..Self::FIRST };
        if snapshot_len > 0 {
            manifest.parts.push(Part::whole(snapshot_name(base), true, snapshot_len));
        }
        for len in closed_logs {
            manifest.parts.push(Part::whole(log_name(manifest.generation), false, *len));
            manifest.generation += 1;
        }
        manifest
    }

    /// The name that the next new part gets.
    pub fn next_part_name(&self) -> String {
        format!("part-{}", self.last_part + 1)
    }

    pub fn stream_names(&self) -> Vec<String> {
        self.parts.iter().map(|part| part.name.clone()).chain([log_name(self.generation)]).collect()
    }

    pub fn write(&self) -> Step {
        let head = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(self, head).expect("plain data");
        bytes.extend_from_slice(&checksum(&bytes).to_le_bytes());
        Step::Replace { name: NAME.into(), bytes }
    }

    pub fn read(bytes: &[u8]) -> Result<Self, StoreError> {
        let damaged = || StoreError::corrupt(NAME, "it is damaged, or not Minium's");
        let (checked, crc) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let (version, body) =
            checked.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        if checksum(checked) != u32::from_le_bytes(*crc) {
            return Err(damaged());
        }
        match u16::from_le_bytes(*version) {
            FORMAT_VERSION => postcard::from_bytes(body).map_err(|_| damaged()),
            1 => Self::read_version_1(body).ok_or_else(damaged),
            version => Err(StoreError::NewerFormat(version)),
        }
    }

    fn read_version_1(body: &[u8]) -> Option<Self> {
        let (fields, []) = body.as_chunks() else { return None };
        let fields: Vec<_> = fields.iter().copied().map(u64::from_le_bytes).collect();
        let [base, snapshot_len, closed_logs @ ..] = &fields[..] else { return None };
        Some(Self::of_generations(*base, *snapshot_len, closed_logs))
    }
}
