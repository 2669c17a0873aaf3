//! Reads a snapshot that arrives in pieces of any size.

use super::error::{RdbError, Stop};
use super::file::*;
use super::load::Loader;
use super::primitives::Input;
use crate::types::limits::Limits;
use crate::types::value::Value;

/// From the first version with a checksum to that of Redis 8.8.
const VERSIONS: std::ops::RangeInclusive<u32> = 5..=14;

pub enum Record {
    /// The caller checks that the database exists and that the key is new.
    Entry { db: usize, key: Vec<u8>, value: Value, deadline: Option<i64> },
    /// The checksum is right. Until then, entries may come from a damaged file.
    End,
}

/// Call [`Reader::feed`], then [`Reader::next`] until that gives `None`, and repeat until
/// [`Record::End`] or an error. Input that runs out before either is a truncated snapshot.
#[derive(Default)]
pub struct Reader {
    buffer: Vec<u8>,
    /// How much of the buffer has been read.
    position: usize,
    /// Covers what has been dropped from the buffer.
    checksum: Checksum,
    state: State,
}

#[derive(Default)]
struct State {
    has_header: bool,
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
    pub fn next(&mut self, limits: &Limits) -> Result<Option<Record>, RdbError> {
        loop {
            if let Some(stored) = self.state.footer {
                return self.verify(stored).map(|()| Some(Record::End));
            }
            if let Some((key, loader)) = self.state.entry.take_if(|(_, loader)| loader.is_complete()) {
                let (db, deadline) = (self.state.db, self.state.deadline.take());
                return Ok(Some(Record::Entry { db, key, value: loader.finish(limits)?, deadline }));
            }
            let mut input = Input(&self.buffer[self.position..]);
            match self.state.step(&mut input, limits) {
                Ok(()) => self.position = self.buffer.len() - input.0.len(),
                Err(Stop::Incomplete) => return Ok(None),
                Err(Stop::Failed(error)) => return Err(error),
            }
        }
    }

    fn verify(&self, stored: u64) -> Result<(), RdbError> {
        const FOOTER: usize = 1 + size_of::<u64>();
        let mut checksum = self.checksum.clone();
        checksum.update(&self.buffer[..self.position - FOOTER]);
        // Redis stores zero when `rdbchecksum` is off.
        let sound = stored == 0 || stored == checksum.after_end();
        if sound { Ok(()) } else { Err(RdbError::Damaged("the wrong checksum")) }
    }
}

impl State {
    /// Reads one small unit. Changes nothing if the input ends within it.
    fn step(&mut self, input: &mut Input, limits: &Limits) -> Result<(), Stop> {
        if let Some((_, loader)) = &mut self.entry {
            return loader.read_part(input, limits);
        }
        if !self.has_header {
            check_header(input.array()?)?;
            self.has_header = true;
            return Ok(());
        }
        match input.byte()? {
            END => self.footer = Some(u64::from_le_bytes(input.array()?)),
            SELECT => self.db = input.length()?,
            DEADLINE_MILLISECONDS => self.deadline = Some(i64::from_le_bytes(input.array()?)),
            DEADLINE_SECONDS => self.deadline = Some(i64::from(i32::from_le_bytes(input.array()?)) * 1000),
            AUXILIARY => _ = (input.string()?, input.string()?),
            SIZES => _ = (input.number()?, input.number()?),
            SLOT_INFO => _ = (input.number()?, input.number()?, input.number()?),
            IDLE => _ = input.number()?,
            FREQUENCY => _ = input.byte()?,
            code if Loader::supports(code) => {
                let (key, loader) = (input.string()?, Loader::start(code, input, limits)?);
                self.entry = Some((key.expand()?.into_owned(), loader));
            }
            code => return Err(RdbError::UnsupportedType(code).into()),
        }
        Ok(())
    }
}

fn check_header(header: [u8; 9]) -> Result<(), RdbError> {
    let digits = header.strip_prefix(b"REDIS").filter(|digits| digits.iter().all(u8::is_ascii_digit));
    let version =
        digits.ok_or(RdbError::NotRdb)?.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
    if VERSIONS.contains(&version) { Ok(()) } else { Err(RdbError::UnsupportedVersion(version)) }
}
