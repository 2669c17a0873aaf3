//! One value as DUMP gives it: `type value version:u16 checksum:u64`.

use super::checksum::Checksum;
use super::error::{RdbError, Stop};
use super::file::{LIBRARY, version_of, write_library};
use super::load::Loader;
use super::portable::write_portable;
use super::primitives::Input;
use super::reader::Dialect;
use super::registry::Format;
use super::value::write_value;
use crate::parts::Parts;
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::{Value, ValueRef};

pub fn dump(value: ValueRef) -> Vec<u8> {
    let mut payload = vec![0];
    payload[0] = write_portable(&mut Output::whole(&mut payload), value);
    let version = version_of(payload[0]);
    seal(payload, version)
}

/// A payload that is quicker to write and to read: in the value's own encoding, and with no checksum. Redis refuses it.
pub fn dump_unchecked(value: ValueRef) -> Vec<u8> {
    let mut payload = Vec::with_capacity(256);
    payload.push(0);
    payload[0] = write_value(&mut Output::whole(&mut payload), value);
    seal_unchecked(payload)
}

/// The body starts with its type code.
pub fn seal_unchecked(mut body: Vec<u8>) -> Vec<u8> {
    body.extend(version_of(body[0]).to_le_bytes());
    body.extend([0; 8]);
    body
}

/// As FUNCTION DUMP gives them.
pub fn dump_libraries(sources: &mut dyn Iterator<Item = &[u8]>) -> Vec<u8> {
    let mut payload = Vec::new();
    sources.for_each(|source| write_library(&mut payload, source));
    seal(payload, version_of(LIBRARY))
}

/// The error is FUNCTION RESTORE's.
pub fn restore_libraries(body: &[u8]) -> Result<Vec<Vec<u8>>, &'static str> {
    let (mut input, mut sources) = (Input(body), Vec::new());
    while let Ok(code) = input.byte() {
        if code != LIBRARY {
            return Err("ERR given type is not a function");
        }
        let source = input.string().ok().and_then(|source| source.expand().ok());
        sources.push(source.ok_or("ERR Failed loading library payload")?.into());
    }
    Ok(sources)
}

/// The part that reads a payload's value.
pub fn part_of(payload: &[u8]) -> Parts {
    let format = payload.split_first().and_then(|(code, start)| Format::of_value(*code, start).ok());
    format.map_or(Parts::CORE, Format::part)
}

pub fn seal(mut body: Vec<u8>, version: u16) -> Vec<u8> {
    body.extend(version.to_le_bytes());
    body.extend(Checksum::of(&body).to_le_bytes());
    body
}

/// The body of a payload whose version and checksum are sound.
pub fn unseal(payload: &[u8]) -> Option<(&[u8], Dialect)> {
    let (checked, checksum) = payload.split_last_chunk()?;
    let (body, version) = checked.split_last_chunk()?;
    let dialect = Dialect::of_version(u16::from_le_bytes(*version).into())?;
    let stored = u64::from_le_bytes(*checksum);
    (stored == 0 || stored == Checksum::of(checked)).then_some((body, dialect))
}

pub fn restore(body: &[u8], dialect: Dialect, limits: &Limits) -> Result<Value, RdbError> {
    let mut input = Input(body);
    let mut read = || {
        let code = dialect.value_code(input.byte()?)?;
        let mut loader = Loader::start(code, &mut input, limits)?;
        while !loader.is_complete() {
            loader.read_part(&mut input, limits)?;
        }
        Ok(loader.finish(limits)?)
    };
    read().map_err(|stop| if let Stop::Failed(error) = stop { error } else { RdbError::CUT_SHORT })
}
