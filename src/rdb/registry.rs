//! The value types that are registered at run time, by the format in which they are stored.
//!
//! A format is in one of three states. If it is registered, its values load. If it is only known, loading stops with
//! [`RdbError::NotRegistered`], and can go on once the type's code has arrived. Otherwise its values are refused.

use std::cell::RefCell;

use super::codes::*;
use super::error::{RdbError, Stop};
use super::module::ModuleName;
use super::primitives::Input;
use crate::parts::Parts;
use crate::resp::{Args, Error, Outcome};
use crate::types::limits::Limits;
use crate::types::value::Value;

/// A family of type codes that one [`ValueType`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Stream,
    Array,
    /// A hash whose fields have deadlines.
    ExpiringHash,
    /// Ziplists and zipmaps. Minium never writes them.
    Legacy,
    Module(ModuleName),
}

impl Format {
    /// The part that registers it.
    pub fn part(self) -> Parts {
        match self {
            Self::Stream => Parts::STREAMS,
            Self::Array => Parts::ARRAYS,
            Self::ExpiringHash => Parts::FIELD_EXPIRY,
            Self::Legacy => Parts::DATA,
            Self::Module(name) => declared_part(name).unwrap_or_default(),
        }
    }

    /// `None` for a basic type, and for a module's value, whose format follows its code.
    pub(super) fn of_code(code: u8) -> Option<Self> {
        Some(match code {
            STREAM
            | STREAM_WITH_COUNTS
            | STREAM_WITH_ACTIVITY
            | STREAM_WITH_PRODUCERS
            | STREAM_WITH_RELEASES => Self::Stream,
            ARRAY => Self::Array,
            DRAFT_EXPIRING_HASH..=PACKED_EXPIRING_HASH | VALKEY_EXPIRING_HASH => Self::ExpiringHash,
            ZIPMAP_HASH | ZIPLIST_LIST | ZIPLIST_SORTED_SET | ZIPLIST_HASH | ZIPLISTS_LIST => Self::Legacy,
            _ => return None,
        })
    }

    /// `start` is the start of the value's bytes.
    pub(super) fn of_value(code: u8, start: &[u8]) -> Result<Self, Stop> {
        if code == MODULE {
            return Ok(Self::Module(ModuleName::of_id(Input(start).number()?)));
        }
        Ok(Self::of_code(code).ok_or(RdbError::UnsupportedType(code))?)
    }
}

/// Reads one value a little at a time, and trusts none of it.
pub trait ValueLoader {
    /// Returns the value after its last part. Changes nothing if the input ends within the part.
    fn read_part(&mut self, input: &mut Input, limits: &Limits) -> Result<Option<Value>, Stop>;

    /// What has been read so far, for freeing it in slices. It need not be a sound value.
    fn abandon(self: Box<Self>) -> Option<Value>;
}

/// Reads what precedes the parts of a value with this type code.
type Start = fn(u8, &mut Input, &Limits) -> Result<Box<dyn ValueLoader>, Stop>;

/// The words of some commands.
pub type PartCommands<'a> = Vec<Vec<&'a [u8]>>;

/// Takes what the key holds, the key, and the kind and words of a part. Gives `None` if the kind is another type's.
type CommandsOfPart =
    for<'a> fn(Option<&Value>, &'a [u8], &[u8], Args<'a>) -> Outcome<Option<PartCommands<'a>>>;

/// The ways to a value of a type that do not start from such a value. For the others, see
/// [`Extension`](crate::types::extension::Extension).
pub struct ValueType {
    pub format: Format,
    pub start: Start,
    /// For a type that moves between shards in parts: the commands that add one, which may have arrived before.
    pub commands_of_part: Option<CommandsOfPart>,
}

impl ValueType {
    pub const fn new(format: Format, start: Start) -> Self {
        Self { format, start, commands_of_part: None }
    }
}

thread_local! {
    static TYPES: RefCell<Vec<&'static ValueType>> = const { RefCell::new(Vec::new()) };
    static DECLARED: RefCell<Vec<(ModuleName, Parts)>> = const { RefCell::new(Vec::new()) };
}

pub fn register(value_type: &'static ValueType) {
    if find(value_type.format).is_err() {
        TYPES.with_borrow_mut(|types| types.push(value_type));
    }
}

/// Makes a module's type known before its part has registered it. Redis's own formats are always known.
pub fn declare(name: ModuleName, part: Parts) {
    if declared_part(name).is_none() {
        DECLARED.with_borrow_mut(|names| names.push((name, part)));
    }
}

fn declared_part(name: ModuleName) -> Option<Parts> {
    DECLARED.with_borrow(|names| names.iter().find(|(declared, _)| *declared == name).map(|(_, part)| *part))
}

pub(super) fn find(format: Format) -> Result<&'static ValueType, RdbError> {
    let found = TYPES.with_borrow(|types| types.iter().copied().find(|it| it.format == format));
    found.ok_or_else(|| match format {
        Format::Module(name) if declared_part(name).is_none() => RdbError::UnknownModuleType(name),
        _ => RdbError::NotRegistered(format),
    })
}

/// The commands that add a part of a registered type's value to a key that holds `held`.
pub fn commands_of_part<'a>(
    held: Option<&Value>,
    key: &'a [u8],
    kind: &[u8],
    words: Args<'a>,
) -> Outcome<PartCommands<'a>> {
    TYPES.with_borrow(|types| {
        for commands_of_part in types.iter().filter_map(|it| it.commands_of_part) {
            if let Some(commands) = commands_of_part(held, key, kind, words)? {
                return Ok(commands);
            }
        }
        Err(Error::SYNTAX)
    })
}
