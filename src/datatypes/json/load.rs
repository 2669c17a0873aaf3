//! Reads a JSON key's value from a snapshot or a payload. It is one string, of CBOR or in an older encoding of text.

use super::cbor::{Decoder, MALFORMED, decode};
use super::document::{AS_CBOR, AS_TEXT, Document, NAME};
use super::parse::parse;
use super::value::Node;
use crate::rdb::module::{self, Field};
use crate::rdb::{Format, Input, RdbError, Stop, ValueLoader, ValueType};
use crate::types::limits::Limits;
use crate::types::value::Value;

pub static TYPE: ValueType = ValueType::new(Format::Module(NAME), start);

enum Loader {
    AtString {
        is_cbor: bool,
    },
    /// With the bytes that are still to come.
    InString(Decoder, usize),
    AtEnd(Node),
}

fn start(_: u8, input: &mut Input, _: &Limits) -> Result<Box<dyn ValueLoader>, Stop> {
    match module::read_version(input)? {
        version @ (AS_TEXT | AS_CBOR) => Ok(Box::new(Loader::AtString { is_cbor: version == AS_CBOR })),
        _ => Err(RdbError::Damaged("a JSON document in an unknown encoding").into()),
    }
}

fn read_whole(bytes: &[u8], is_cbor: bool) -> Option<Node> {
    if !is_cbor {
        return parse(str::from_utf8(bytes).ok()?, None, &|| Ok(())).ok();
    }
    decode(bytes)
}

impl ValueLoader for Loader {
    fn read_part(&mut self, input: &mut Input, _: &Limits) -> Result<Option<Value>, Stop> {
        match self {
            Self::AtString { is_cbor } => {
                if *is_cbor && let Some(len) = module::read_start_of_string(input)? {
                    *self = Self::InString(Decoder::new(), len);
                } else {
                    let Some(Field::String(bytes)) = module::read_field(input)? else {
                        return Err(MALFORMED.into());
                    };
                    *self = Self::AtEnd(read_whole(&bytes, *is_cbor).ok_or(MALFORMED)?);
                }
            }
            Self::InString(decoder, 0) if decoder.has_ended() => {
                *self = Self::AtEnd(std::mem::replace(decoder, Decoder::new()).finish());
            }
            Self::InString(decoder, left) => {
                let arrived = &input.0[..input.0.len().min(*left)];
                match decoder.feed(arrived)? {
                    0 if arrived.len() < *left && !decoder.has_ended() => return Err(Stop::Incomplete),
                    0 => return Err(MALFORMED.into()),
                    used => *left -= input.take(used)?.len(),
                }
            }
            Self::AtEnd(root) => {
                let None = module::read_field(input)? else { return Err(MALFORMED.into()) };
                return Ok(Some(Document(std::mem::take(root)).into()));
            }
        }
        Ok(None)
    }

    fn abandon(self: Box<Self>) -> Option<Value> {
        match *self {
            Self::AtString { .. } => None,
            Self::InString(decoder, _) => Some(Document(decoder.finish()).into()),
            Self::AtEnd(root) => Some(Document(root).into()),
        }
    }
}
