//! Why bytes are not a snapshot that can be loaded.

use std::fmt;

use super::codes::DRAFT_MODULE;
use super::module::ModuleName;
use super::registry::Format;
use crate::types::lzf::LzfError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RdbError {
    NotRdb,
    UnsupportedVersion(u32),
    /// The byte that introduces a value or a special record.
    UnsupportedType(u8),
    UnknownModuleType(ModuleName),
    /// Minium has this type, but its code is not here yet. Nothing of the value has been read.
    NotRegistered(Format),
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
            Self::UnsupportedType(DRAFT_MODULE) => {
                out.write_str("values of modules from before Redis 4.0 are not supported")
            }
            Self::UnknownModuleType(name) => {
                write!(out, "values of the type '{name}', from one of Redis's modules, are not supported")
            }
            Self::NotRegistered(format) => {
                out.write_str("the code that reads ")?;
                match format {
                    Format::Stream => out.write_str("streams"),
                    Format::Array => out.write_str("arrays"),
                    Format::ExpiringHash => out.write_str("hashes with field deadlines"),
                    Format::Legacy => out.write_str("ziplists and zipmaps"),
                    Format::Module(name) => write!(out, "values of the type '{name}'"),
                }?;
                out.write_str(" is not loaded")
            }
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
