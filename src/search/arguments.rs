//! Reading the options of search's commands, with the errors that those give.

use crate::resp::args::{Args, is};
use crate::resp::{Error, Outcome};
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

/// The words that are left.
pub struct Arguments<'a>(pub Args<'a>);

pub fn bad(option: &[u8], cause: &str) -> Error {
    Error::join(&[
        b"SEARCH_PARSE_ARGS Bad arguments for ",
        &option[..option.len().min(64)],
        b": ",
        cause.as_bytes(),
    ])
}

const ABSENT: &str = "Expected an argument, but none provided";
const UNREADABLE: &str = "Could not convert argument to expected type";

pub fn parse_count(word: &[u8]) -> Option<usize> {
    Some(usize::try_from(u64::try_from(parse_integer(word)?).ok()?).unwrap_or(usize::MAX))
}

impl<'a> Iterator for Arguments<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        self.0.split_off_first().copied()
    }
}

impl<'a> Arguments<'a> {
    /// Takes the next word if it is this keyword.
    pub fn accept(&mut self, keyword: &str) -> bool {
        self.0.first().is_some_and(|word| is(word, keyword)) && self.next().is_some()
    }

    /// Each of these names `option` in its error.
    pub fn value(&mut self, option: &[u8]) -> Outcome<&'a [u8]> {
        self.next().ok_or_else(|| bad(option, ABSENT))
    }

    pub fn whole_number(&mut self, option: &[u8]) -> Outcome<usize> {
        parse_count(self.value(option)?).ok_or_else(|| bad(option, UNREADABLE))
    }

    pub fn number(&mut self, option: &[u8]) -> Outcome<f64> {
        parse_double(self.value(option)?).ok_or_else(|| bad(option, UNREADABLE))
    }

    /// A count, and then so many words.
    pub fn counted(&mut self, option: &[u8]) -> Outcome<Args<'a>> {
        let count = self.whole_number(option)?;
        self.0.split_off(..count).ok_or_else(|| bad(option, ABSENT))
    }
}
