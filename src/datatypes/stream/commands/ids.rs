//! Entry IDs as arguments.

use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::Id;
use crate::resp::until_nul;

pub const INVALID_ID: Error = Error::new("ERR Invalid stream ID specified as stream command argument");
const MAX_LENGTH: usize = 127;

fn id_with(word: &[u8], missing_seq: u64) -> Outcome<Id> {
    Id::parse(until_nul(word), missing_seq).filter(|_| word.len() <= MAX_LENGTH).ok_or(INVALID_ID)
}

pub fn id(word: &[u8]) -> Outcome<Id> {
    id_with(word, 0)
}

pub fn ids(words: Args) -> Outcome<Vec<Id>> {
    words.iter().map(|word| id(word)).collect()
}

/// An ID, `-` or `+`.
pub fn id_or_extreme(word: &[u8], missing_seq: u64) -> Outcome<Id> {
    match until_nul(word) {
        b"-" => Ok(Id::MIN),
        b"+" => Ok(Id::MAX),
        _ => id_with(word, missing_seq),
    }
}

/// The first ID of an interval, which leaves out an ID that follows `(`.
pub fn start_id(word: &[u8]) -> Outcome<Id> {
    match word {
        [b'(', rest @ ..] => id(rest)?.next().ok_or("ERR invalid start ID for the interval".into()),
        _ => id_or_extreme(word, 0),
    }
}

pub fn end_id(word: &[u8]) -> Outcome<Id> {
    match word {
        [b'(', rest @ ..] => {
            id_with(rest, u64::MAX)?.previous().ok_or("ERR invalid end ID for the interval".into())
        }
        _ => id_or_extreme(word, u64::MAX),
    }
}
