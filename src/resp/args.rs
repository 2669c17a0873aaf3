//! Reading arguments, with Redis's errors.

use std::ops::{Deref, RangeInclusive};

use super::{Error, Outcome};
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

/// A command's words. The first is its name, and there are as many as its arity demands.
pub type Args<'a> = &'a [&'a [u8]];

const MAX_KEYWORD: usize = 24;

/// A word in lower case, to `match` against byte strings. One too long to be a keyword is empty.
pub struct Keyword([u8; MAX_KEYWORD], usize);

impl Deref for Keyword {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

pub fn keyword(word: &[u8]) -> Keyword {
    let mut lower = Keyword([0; MAX_KEYWORD], if word.len() <= MAX_KEYWORD { word.len() } else { 0 });
    for (target, byte) in lower.0.iter_mut().zip(word) {
        *target = byte.to_ascii_lowercase();
    }
    lower
}

pub fn is(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

pub fn integer(word: &[u8]) -> Outcome<i64> {
    parse_integer(word).ok_or(Error::NOT_INTEGER)
}

/// An integer in `range`, with Redis's general errors.
pub fn integer_in(word: &[u8], range: RangeInclusive<i64>) -> Outcome<i64> {
    let value = integer(word)?;
    let (min, max) = (range.start(), range.end());
    let error = || format!("ERR value is out of range, value must between {min} and {max}").into();
    range.contains(&value).then_some(value).ok_or_else(error)
}

/// An integer of at least `min`, with one message for any fault.
pub fn at_least(word: &[u8], min: i64, message: &'static str) -> Outcome<i64> {
    parse_integer(word).filter(|value| *value >= min).ok_or(Error::new(message))
}

/// A count as an index: one beyond `usize` is more than any collection holds.
pub fn saturated(count: i64) -> usize {
    usize::try_from(count.max(0)).unwrap_or(usize::MAX)
}

pub fn double(word: &[u8]) -> Outcome<f64> {
    parse_double(word).ok_or(Error::NOT_FLOAT)
}

/// A database number, as a C `int`. The database may not exist.
pub fn database_number(word: &[u8]) -> Outcome<i64> {
    integer_in(word, i32::MIN.into()..=i32::MAX.into())
}

/// The options that follow a command's fixed arguments.
pub struct Options<'a>(pub Args<'a>);

impl<'a> Options<'a> {
    pub fn keyword(&mut self) -> Option<Keyword> {
        self.0.split_off_first().map(|word| keyword(word))
    }

    /// The word after a keyword.
    pub fn value(&mut self) -> Outcome<&'a [u8]> {
        self.0.split_off_first().copied().ok_or(Error::SYNTAX)
    }
}

pub fn on_or_off(word: &[u8]) -> Outcome<bool> {
    if is(word, "on") || is(word, "off") { Ok(is(word, "on")) } else { Err(Error::SYNTAX) }
}

/// For a subcommand whose one argument, if it has any, is this word.
pub fn has_option(args: Args, name: &str) -> Outcome<bool> {
    match args[2..] {
        [] => Ok(false),
        [option] if is(option, name) => Ok(true),
        _ => Err(Error::SYNTAX),
    }
}
