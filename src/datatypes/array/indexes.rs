//! Indexes in requests and replies. They have 64 bits and no sign.

use crate::datatypes::prelude::*;

pub const MAX_INDEX: u64 = u64::MAX - 1;

const INVALID: Error = Error::new("ERR invalid array index");

/// It may be one more than any index. As in C, spaces and a plus may come first, and a zero byte ends it.
#[inline]
pub fn position(word: &[u8]) -> Outcome<u64> {
    // Nineteen digits cannot overflow, and in wasm the check for that is a call.
    if (1..20).contains(&word.len()) {
        let (mut sum, mut is_plain) = (0u64, true);
        for byte in word {
            is_plain &= byte.is_ascii_digit();
            sum = sum.wrapping_mul(10) + u64::from(byte & 15);
        }
        if is_plain {
            return Ok(sum);
        }
    }
    unusual_position(word)
}

#[cold]
fn unusual_position(word: &[u8]) -> Outcome<u64> {
    let word = word[..word.iter().position(|byte| *byte == 0).unwrap_or(word.len())].trim_ascii_start();
    let digits = if word == b"-0" { b"0" } else { word.strip_prefix(b"+").unwrap_or(word) };
    let add =
        |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into());
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty()).ok_or(INVALID)
}

#[inline]
pub fn index(word: &[u8]) -> Outcome<u64> {
    Some(position(word)?).filter(|index| *index <= MAX_INDEX).ok_or(INVALID)
}

/// One that no integer of the protocol holds is given as a big number.
pub fn reply_index(out: &mut Reply, index: u64) {
    match i64::try_from(index) {
        Ok(index) => out.integer(index),
        Err(_) => out.big_number(index.to_string().as_bytes()),
    }
}

pub fn limit(word: &[u8]) -> Outcome<usize> {
    Some(saturated(integer(word)?)).filter(|limit| *limit > 0).ok_or("ERR LIMIT must be positive".into())
}
