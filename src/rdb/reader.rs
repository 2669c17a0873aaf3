//! Reads a snapshot that arrives in pieces of any size.

use std::borrow::Cow;

use super::checksum::Checksum;
use super::codes::{STRING, VALKEY_EXPIRING_HASH};
use super::error::{RdbError, Stop};
use super::file::*;
use super::load::Loader;
use super::long_string::LongString;
use super::module;
use super::module::{Field, ModuleName};
use super::primitives::Input;
use crate::types::limits::Limits;
use crate::types::value::Value;

const INDEXES: ModuleName = ModuleName::new(b"ft_index0");
/// The reader gives an index of Redis's as an auxiliary field of this name, whose value is the index's name.
pub const FOREIGN_INDEX: &[u8] = b"foreign-index";

/// Valkey numbers its versions apart from Redis's, and gives the codes from 22 on other meanings.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Redis,
    Valkey,
}

const VALKEY_9: u32 = 80;

impl Dialect {
    pub(super) fn of_version(version: u32) -> Option<Self> {
        let is_redis = version <= NEWEST_VERSION.into();
        is_redis.then_some(Self::Redis).or((version == VALKEY_9).then_some(Self::Valkey))
    }

    /// The code under which [`Loader`] knows a type.
    pub(super) fn value_code(self, code: u8) -> Result<u8, RdbError> {
        let known = match (self, code) {
            (Self::Valkey, 22) => Some(VALKEY_EXPIRING_HASH),
            (Self::Valkey, 23..) => None,
            (_, VALKEY_EXPIRING_HASH) => None,
            _ => Some(code).filter(|code| Loader::supports(*code)),
        };
        known.ok_or(RdbError::UnsupportedType(code))
    }
}

pub enum Record<'a> {
    /// The caller checks that the database exists and that the key is new.
    Entry { db: usize, key: Vec<u8>, value: Value, deadline: Option<i64> },
    /// An entry whose value is a string, as most are. It is read in one step, and seldom copied.
    Text { db: usize, key: Cow<'a, [u8]>, text: Cow<'a, [u8]>, deadline: Option<i64> },
    /// How many keys the file says that a database has.
    Size { db: usize, keys: usize },
    /// The source of a library of functions.
    Library(Vec<u8>),
    /// A name and a value that describe the snapshot.
    Auxiliary(Vec<u8>, Vec<u8>),
    /// The checksum is right. Until then, entries may come from a damaged file.
    End,
}

/// Call [`Reader::feed`], then [`Reader::next`] until that gives `None`, and repeat until
/// [`Record::End`] or an error. Input that runs out before either is a truncated snapshot.
///
/// [`RdbError::NotRegistered`] alone is not final: once the type is registered, `next` goes on from that value.
#[derive(Default)]
pub struct Reader {
    buffer: Vec<u8>,
    /// How much of the buffer has been read.
    position: usize,
    /// Covers what has been dropped from the buffer.
    checksum: Checksum,
    state: State,
    /// The most that a string may have, where the file's word is not to be trusted.
    pub room: Option<usize>,
}

#[derive(Default)]
struct State {
    /// Zero until the header has been read.
    version: u32,
    dialect: Dialect,
    /// Within data that a module keeps apart from any key.
    in_module_data: bool,
    /// The data is that of search indexes, and has had no string yet.
    may_name_index: bool,
    db: usize,
    deadline: Option<i64>,
    /// The key and value that are being read.
    entry: Option<(Vec<u8>, Loader)>,
    /// The stored checksum, once the footer has been read.
    footer: Option<u64>,
}

impl Reader {
    pub fn feed(&mut self, bytes: &[u8]) {
        // Moving no more than was read keeps the total work linear.
        if self.state.footer.is_none() && self.position >= self.buffer.len() / 2 {
            self.checksum.update(&self.buffer[..self.position]);
            self.buffer.drain(..std::mem::take(&mut self.position));
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// `None` means that more bytes are needed.
    pub fn next(&mut self, limits: &Limits) -> Result<Option<Record<'_>>, RdbError> {
        loop {
            if let Some(stored) = self.state.footer {
                return self.verify(stored).map(|()| Some(Record::End));
            }
            if let Some((key, loader)) = self.state.entry.take_if(|(_, loader)| loader.is_complete()) {
                let (db, deadline) = (self.state.db, self.state.deadline.take());
                match loader.finish(limits) {
                    // Some versions of Redis wrote these by mistake.
                    Err(RdbError::EMPTY) => continue,
                    value => return Ok(Some(Record::Entry { db, key, value: value?, deadline })),
                }
            }
            let mut input = Input(&self.buffer[self.position..]);
            match self.state.step(&mut input, limits, self.room.unwrap_or(usize::MAX)) {
                Ok(record) => {
                    self.position = self.buffer.len() - input.0.len();
                    if record.is_some() {
                        return Ok(record);
                    }
                }
                Err(Stop::Incomplete) => return Ok(None),
                Err(Stop::Failed(error)) => return Err(error),
            }
        }
    }

    /// What follows the snapshot, after [`Record::End`].
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    /// The part of a value that was being read.
    pub fn abandon(self) -> Option<Value> {
        self.state.entry?.1.abandon()
    }

    fn verify(&self, stored: u64) -> Result<(), RdbError> {
        let mut checksum = self.checksum.clone();
        checksum.update(&self.buffer[..self.position.saturating_sub(size_of::<u64>())]);
        // Redis stores zero when `rdbchecksum` is off.
        let sound = stored == 0 || stored == checksum.after(&[]);
        if sound { Ok(()) } else { Err(RdbError::Damaged("the wrong checksum")) }
    }
}

impl State {
    /// Reads one small unit. Changes nothing if the input ends within it.
    fn step<'a>(
        &mut self,
        input: &mut Input<'a>,
        limits: &Limits,
        room: usize,
    ) -> Result<Option<Record<'a>>, Stop> {
        if let Some((_, loader)) = &mut self.entry {
            return loader.read_part(input, limits).map(|()| None);
        }
        if self.version == 0 {
            (self.version, self.dialect) = read_header(input.array()?)?;
            return Ok(None);
        }
        if self.in_module_data {
            let field = module::read_field(input)?;
            self.in_module_data = field.is_some();
            return Ok(match field {
                Some(Field::String(name)) if std::mem::take(&mut self.may_name_index) => {
                    Some(Record::Auxiliary(FOREIGN_INDEX.into(), name.into()))
                }
                _ => None,
            });
        }
        match input.byte()? {
            END if self.version < OLDEST_WRITTEN_VERSION.into() => self.footer = Some(0),
            END => self.footer = Some(u64::from_le_bytes(input.array()?)),
            SELECT => self.db = input.length()?,
            DEADLINE_MILLISECONDS => self.deadline = Some(i64::from_le_bytes(input.array()?)),
            DEADLINE_SECONDS => self.deadline = Some(i64::from(i32::from_le_bytes(input.array()?)) * 1000),
            AUXILIARY => {
                let (name, value) = (input.string()?, input.string()?);
                return Ok(Some(Record::Auxiliary(name.expand()?.into(), value.expand()?.into())));
            }
            LIBRARY => return Ok(Some(Record::Library(input.string()?.expand()?.into()))),
            // Redis 8 comes with modules, which write this even when no key is theirs.
            MODULE_DATA => {
                self.may_name_index = ModuleName::of_id(input.number()?) == INDEXES;
                self.in_module_data = true;
            }
            SIZES => {
                let (keys, _with_deadlines) = (input.number()?, input.number()?);
                return Ok(Some(Record::Size { db: self.db, keys: keys.try_into().unwrap_or(0) }));
            }
            STRING => {
                let key = input.string()?;
                if let Some(string) = LongString::start(input, room)? {
                    self.entry = Some((key.expand()?.into_owned(), Loader::of_string(string)));
                    return Ok(None);
                }
                let text = input.string()?;
                let (key, text, deadline) = (key.expand()?, text.expand()?, self.deadline.take());
                return Ok(Some(Record::Text { db: self.db, key, text, deadline }));
            }
            SLOT_INFO => _ = (input.number()?, input.number()?, input.number()?),
            IDLE => _ = input.number()?,
            FREQUENCY => _ = input.byte()?,
            code => {
                let code = self.dialect.value_code(code)?;
                let (key, loader) = (input.string()?, Loader::start(code, input, limits)?);
                self.entry = Some((key.expand()?.into_owned(), loader));
            }
        }
        Ok(None)
    }
}

fn read_header(header: [u8; 9]) -> Result<(u32, Dialect), RdbError> {
    let digits = header.strip_prefix(b"REDIS").or(header.strip_prefix(b"VALKEY"));
    let version =
        digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).ok_or(RdbError::NotRdb)?;
    let dialect = Dialect::of_version(version).filter(|_| version > 0);
    Ok((version, dialect.ok_or(RdbError::UnsupportedVersion(version))?))
}
