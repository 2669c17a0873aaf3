//! What the engine asks of a host's storage: named streams of bytes, and nothing about their meaning.

use serde::{Serialize, Serializer};

/// Only one is under way at a time.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Request {
    List,
    /// Any convenient number of bytes from `offset`, which is 0 or where the last read ended.
    Read {
        name: String,
        offset: u64,
    },
    /// The steps happen in order. A crash may stop them anywhere, and lose what was not flushed.
    Write {
        steps: Vec<Step>,
    },
}

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Step {
    /// Creates the stream if `offset` is 0.
    Append {
        name: String,
        offset: u64,
        #[serde(serialize_with = "as_bytes")]
        bytes: Vec<u8>,
    },
    Flush {
        name: String,
    },
    /// Atomic, and flushed.
    Replace {
        name: String,
        #[serde(serialize_with = "as_bytes")]
        bytes: Vec<u8>,
    },
    /// Flushed.
    Truncate {
        name: String,
        length: u64,
    },
    Remove {
        name: String,
    },
}

fn as_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

pub enum Response {
    /// Each stream's name and length.
    Listing(Vec<(String, u64)>),
    /// Empty at the end of a stream, or where part of it is missing.
    Bytes(Vec<u8>),
    Written,
}

/// Why a store cannot be opened. Its stored bytes are left as they were.
#[derive(Debug, PartialEq, Eq)]
pub enum StoreError {
    Corrupt(String),
    NewerFormat(u16),
}

impl StoreError {
    pub fn corrupt(stream: &str, cause: &str) -> Self {
        Self::Corrupt(format!("{stream}: {cause}"))
    }
}
