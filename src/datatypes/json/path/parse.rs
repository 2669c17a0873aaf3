//! Reads a path. An error says what Redis would have expected, and where.

use std::cell::Cell;

use super::Step;
use crate::datatypes::json::limits::MAX_PATH_LEN;
use crate::resp::{Error, Outcome};

const NAMES: &str = "'<string>[,<string>,...]'";
const INDEX: &str = "'<number>'";
const SLICE: &str = "['start:end:steps']";

/// Reads what follows `[?`.
pub(super) type ReadFilter = fn(&mut Parser) -> Outcome<Step>;

thread_local! {
    pub(super) static READ_FILTER: Cell<Option<ReadFilter>> = const { Cell::new(None) };
}

/// `text` starts with `$`.
pub fn steps(text: &[u8]) -> Outcome<Vec<Step>> {
    if text.len() > MAX_PATH_LEN {
        return Err("ERR the path is longer than 64 KiB".into());
    }
    let mut parser = Parser { text, at: 1, nesting: 0 };
    let steps = parser.steps()?;
    if parser.peek().is_some() { Err(expected(parser.at, &["EOI", what_follows(&steps)])) } else { Ok(steps) }
}

#[cold]
pub(super) fn expected(at: usize, choices: &[&str]) -> Error {
    let mut message =
        format!("Error occurred at position {at}, Error at position {at}: expected one of the following: ");
    for (index, choice) in choices.iter().enumerate() {
        message.push_str(if index == 0 { "" } else { ", " });
        message.push_str(choice);
    }
    message.into()
}

/// Redis's word for more steps.
pub(super) fn what_follows(steps: &[Step]) -> &'static str {
    if steps.is_empty() { "root" } else { "'..'" }
}

pub(super) fn one_or_many<T>(mut items: Vec<T>, join: fn(Vec<T>) -> T) -> T {
    if items.len() == 1 { items.remove(0) } else { join(items) }
}

pub(super) struct Parser<'a> {
    pub text: &'a [u8],
    pub at: usize,
    pub nesting: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn take_while(&mut self, accept: fn(&u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let run = &rest[..rest.iter().position(|byte| !accept(byte)).unwrap_or(rest.len())];
        self.at += run.len();
        run
    }

    /// Skips spaces.
    pub(super) fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| *byte == b' ');
        self.text.get(self.at).copied()
    }

    pub(super) fn take(&mut self, token: &str) -> bool {
        self.peek();
        let is_next = self.text[self.at..].starts_with(token.as_bytes());
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    pub(super) fn steps(&mut self) -> Outcome<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            let descends = self.take("..");
            let has_dot = descends || self.take(".");
            let step = if self.take("[") {
                self.bracket(&steps)?
            } else if !has_dot {
                return Ok(steps);
            } else if self.take("*") {
                Step::Wildcard
            } else {
                match self.take_while(|byte| byte.is_ascii_alphanumeric() || b"#$%+-/:^_`~".contains(byte)) {
                    [] => return Err(expected(self.at, &["<string>, '*'"])),
                    name => Step::Name(name.into()),
                }
            };
            if descends {
                steps.push(Step::Descendants);
            }
            steps.push(step);
        }
    }

    fn bracket(&mut self, earlier: &[Step]) -> Outcome<Step> {
        let opener = self.at - 1;
        if self.take("?") {
            return READ_FILTER.get().ok_or("ERR a filter in a path needs the part json-extras")?(self);
        }
        let start = self.at;
        let (step, others): (_, &[&str]) = if self.take("*") {
            (Step::Wildcard, &[NAMES, INDEX, SLICE])
        } else if let Some(name) = self.string() {
            let mut names = vec![Step::Name(name.into())];
            while self.take(",") {
                names.push(Step::Name(self.string().ok_or_else(|| expected(start, &[INDEX, SLICE]))?.into()));
            }
            (one_or_many(names, Step::Union), &[INDEX, SLICE])
        } else {
            let first = self.integer();
            if self.take(":") {
                let slice = self.slice(first)?;
                return if self.take("]") {
                    Ok(slice)
                } else {
                    Err(expected(opener, &["EOI", what_follows(earlier)]))
                };
            }
            let mut indexes =
                vec![Step::Index(first.ok_or_else(|| expected(start, &[NAMES, INDEX, SLICE, "'*'"]))?)];
            while self.take(",") {
                indexes.push(Step::Index(self.integer().ok_or_else(|| expected(self.at, &[INDEX]))?));
            }
            (one_or_many(indexes, Step::Union), &[SLICE])
        };
        if self.take("]") { Ok(step) } else { Err(expected(start, others)) }
    }

    /// What follows the first colon.
    fn slice(&mut self, start: Option<i64>) -> Outcome<Step> {
        let (end, mut stride) = (self.integer(), 1);
        if self.take(":") && self.peek() != Some(b']') {
            let at = self.at;
            stride = self.integer().filter(|it| *it > 0).ok_or_else(|| expected(at, &["pos_number"]))?;
        }
        let stride = stride.min(i32::MAX.into()) as usize;
        Ok(Step::Slice { start: start.unwrap_or(0), end: end.unwrap_or(i64::MAX), stride })
    }

    /// The text of an integer. A zero ends it, if it comes first.
    pub(super) fn integer_text(&mut self) -> Option<&'a [u8]> {
        let sign = usize::from(self.peek() == Some(b'-'));
        let start = self.at;
        let first = self.text.get(start + sign).filter(|byte| byte.is_ascii_digit())?;
        self.at += sign + 1;
        if *first != b'0' {
            self.take_while(u8::is_ascii_digit);
        }
        Some(&self.text[start..self.at])
    }

    /// One that is out of range saturates.
    fn integer(&mut self) -> Option<i64> {
        let text = self.integer_text()?;
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        let size = digits
            .iter()
            .fold(0i64, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
        Some(if digits.len() < text.len() { -size } else { size })
    }

    pub(super) fn string(&mut self) -> Option<Vec<u8>> {
        let quote = self.peek().filter(|byte| matches!(byte, b'"' | b'\''))?;
        let (mut rest, mut string) = (&self.text[self.at + 1..], Vec::new());
        loop {
            match *rest.split_off_first()? {
                b'\\' => string.push(*rest.split_off_first().filter(|next| [quote, b'\\'].contains(next))?),
                byte if byte == quote => break,
                byte => string.push(byte),
            }
        }
        self.at = self.text.len() - rest.len();
        Some(string)
    }
}
