//! Why bytes are not a snapshot that can be loaded.

use std::fmt;

use crate::types::lzf::LzfError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RdbError {
    NotRdb,
    UnsupportedVersion(u32),
    /// The byte that introduces a value or a special record.
    UnsupportedType(u8),
    /// Completes the sentence "The RDB data has …".
    Damaged(&'static str),
    OutOfMemory,
}

impl RdbError {
    pub const CUT_SHORT: Self = Self::Damaged("no end: it is cut short");
    pub const EMPTY: Self = Self::Damaged("an empty collection");
}

impl fmt::Display for RdbError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotRdb => out.write_str("the data is not in RDB format"),
            Self::UnsupportedVersion(version) => write!(out, "RDB version {version} is not supported"),
            Self::UnsupportedType(6 | 7) => {
                out.write_str("values of modules, such as JSON or vector sets, are not supported")
            }
            Self::UnsupportedType(28) => out.write_str("arrays are not supported"),
            Self::UnsupportedType(code) => write!(out, "RDB record type {code} is not supported"),
            Self::Damaged(cause) => write!(out, "the RDB data has {cause}"),
            Self::OutOfMemory => out.write_str("a value in the RDB data does not fit in memory"),
        }
    }
}

impl From<LzfError> for RdbError {
    fn from(error: LzfError) -> Self {
        match error {
            LzfError::Damaged => Self::Damaged("a compressed string that does not decompress"),
            LzfError::OutOfMemory => Self::OutOfMemory,
        }
    }
}

/// Why reading cannot go on.
pub enum Stop {
    /// The same step can be tried again with more bytes.
    Incomplete,
    Failed(RdbError),
}

impl From<RdbError> for Stop {
    fn from(error: RdbError) -> Self {
        Self::Failed(error)
    }
}
