//! What the engine asks of a host's storage: named streams of bytes, and nothing about their meaning.

use serde::Serialize;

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
    /// Who else has the store open. Only where tabs share it.
    Census,
    /// A turn of the event loop, between the slices of a load. It is answered as a write is.
    Yield,
}

#[derive(Clone, Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Step {
    /// Creates the stream if `offset` is 0.
    Append {
        name: String,
        offset: u64,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    Flush {
        name: String,
    },
    /// Atomic, and flushed.
    Replace {
        name: String,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Flushed.
    Truncate {
        name: String,
        length: u64,
    },
    /// The stream need not exist.
    Remove {
        name: String,
    },
    /// Frees the appends that start at `offset` or later, and before `end`. The stream keeps its length. Only where tabs
    /// share the store.
    Discard {
        name: String,
        offset: u64,
        end: u64,
    },
    /// Creates a stream that never grows. If it exists, none of the steps happens. Only where tabs share the store.
    Claim {
        name: String,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Removes the claimed streams whose names begin with this one. Only where tabs share the store.
    Clear {
        name: String,
    },
    /// If the stream exists, none of the steps happens. Only where tabs share the store.
    Guard {
        name: String,
    },
}

impl Step {
    /// A browser takes a write of other steps alone even when its quota is used up.
    pub fn needs_room(&self) -> bool {
        !matches!(self, Self::Remove { .. } | Self::Clear { .. } | Self::Guard { .. })
    }
}

pub enum Response {
    /// Each stream's name and length.
    Listing(Vec<(String, u64)>),
    /// Empty at the end of a stream, or where part of it is missing.
    Bytes(Vec<u8>),
    Written,
    /// A write found no room. If it `is_partial`, the steps before that one have happened, and that one in part.
    Full {
        is_partial: bool,
    },
    Census(Census),
}

pub struct Census {
    /// Every tab that has the store open.
    pub tabs: Vec<u64>,
    /// Whether no other tab has an engine on it, awake or not.
    pub alone: bool,
}

/// Why a store cannot be opened or cannot go on. Its stored data is left as it was.
#[derive(Debug, PartialEq, Eq)]
pub enum StoreError {
    Corrupt(String),
    NewerFormat(u16),
    /// The app's data has this version, and the host expects an older one.
    NewerData(u32),
    /// Another tab took the lead during this one's upgrade, which may be tried again.
    UpgradeInterrupted,
    /// The store needs code that this build lacks.
    MissingPart(&'static str),
    /// The store needs a part that could not be fetched.
    Load(String),
    /// The tab that leads runs a version of Minium that this one cannot talk to.
    OtherProtocol,
    /// It is not the store that this tab opened.
    Deleted,
    /// A write that the store depends on found no room.
    Full,
}

impl StoreError {
    pub fn corrupt(stream: &str, cause: &str) -> Self {
        Self::Corrupt(format!("{stream}: {cause}"))
    }
}
