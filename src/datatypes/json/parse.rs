//! Reads JSON text. Its errors have Redis's words and positions.

use super::limits::{MAX_SIZE, TOO_LARGE};
use super::value::{Builder, Container, Node, Number, flat};
use crate::resp::{Error, Outcome};
use crate::text::decimal::take_decimal;
use crate::text::float::parse_double_leniently;

const END_IN_VALUE: &str = "EOF while parsing a value";
const END_IN_STRING: &str = "EOF while parsing a string";
const END_IN_OBJECT: &str = "EOF while parsing an object";
const INVALID_NUMBER: &str = "invalid number";
const INVALID_ESCAPE: &str = "invalid escape";
const OUT_OF_RANGE: &str = "number out of range";
const LONE_SURROGATE: &str = "lone leading surrogate in hex escape";

const BYTES_BETWEEN_CHECKS: usize = 64 << 10;

/// Ends an array, and rounds it if it has only numbers.
pub type Rounding = fn(&mut Builder) -> Result<(), &'static str>;

/// A value can take many times the memory of its text, so `check_room` is asked now and then.
pub fn parse(text: &str, rounding: Option<Rounding>, check_room: &dyn Fn() -> Outcome) -> Outcome<Node> {
    if text.len() > MAX_SIZE {
        return Err(TOO_LARGE);
    }
    let mut parser = Parser {
        text: text.as_bytes(),
        at: 0,
        built: Builder::new(text.len()),
        rounding,
        check_room,
        checked_at: 0,
    };
    parser.value()?;
    if parser.next_token().is_some() {
        return Err(parser.unexpected("trailing characters"));
    }
    if parser.built.is_too_large() { Err(TOO_LARGE) } else { Ok(parser.built.finish()) }
}

/// For text that has the form of a number. `None` if that is out of range.
pub fn number_of(text: &[u8]) -> Option<Number> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let whole = digits.iter().try_fold(0u64, |sum, digit| {
        sum.checked_mul(10)?.checked_add(digit.is_ascii_digit().then(|| digit - b'0')?.into())
    });
    match whole {
        Some(whole) if digits.len() == text.len() => Some(Number::of_unsigned(whole)),
        Some(whole @ 1..=0x8000_0000_0000_0000) => Some(Number::Integer((whole as i64).wrapping_neg())),
        _ => parse_double_leniently(text).filter(|value| value.is_finite()).map(Number::Float),
    }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    built: Builder,
    rounding: Option<Rounding>,
    check_room: &'a dyn Fn() -> Outcome,
    checked_at: usize,
}

impl Parser<'_> {
    /// An error at the last byte that was taken.
    #[cold]
    fn error(&self, message: &str) -> Error {
        let mut lines = self.text[..self.at].rsplit(|byte| *byte == b'\n');
        let column = lines.next().map_or(0, <[u8]>::len);
        format!("{message} at line {} column {column}", lines.count() + 1).into()
    }

    /// An error at the next byte.
    #[cold]
    fn unexpected(&mut self, message: &str) -> Error {
        self.at = self.text.len().min(self.at + 1);
        self.error(message)
    }

    /// As [`Parser::unexpected`], with another message for the end of the text.
    #[cold]
    fn expected(&mut self, message: &str, at_end: &str) -> Error {
        self.unexpected(if self.peek().is_some() { message } else { at_end })
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline(never)]
    fn next_token(&mut self) -> Option<u8> {
        while matches!(self.peek(), Some(b' ' | b'\n' | b'\t' | b'\r')) {
            self.at += 1;
        }
        self.peek()
    }

    fn take_token(&mut self, byte: u8) -> bool {
        self.next_token();
        self.take(byte)
    }

    fn value(&mut self) -> Outcome {
        match self.next_token() {
            Some(b'"') => self.string(),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b'{') => self.container(Container::Object),
            Some(b'[') => self.container(Container::ARRAY),
            Some(b'n') => self.word(b"null").map(|()| self.built.null()),
            Some(b't') => self.word(b"true").map(|()| self.built.boolean(true)),
            Some(b'f') => self.word(b"false").map(|()| self.built.boolean(false)),
            _ => Err(self.expected("expected value", END_IN_VALUE)),
        }
    }

    fn word(&mut self, word: &[u8]) -> Outcome {
        if word.iter().all(|byte| self.take(*byte)) {
            Ok(())
        } else {
            Err(self.expected("expected ident", END_IN_VALUE))
        }
    }

    fn container(&mut self, container: Container) -> Outcome {
        let is_object = container == Container::Object;
        let (closer, no_comma, at_end) = match is_object {
            true => (b'}', "expected `,` or `}`", END_IN_OBJECT),
            false => (b']', "expected `,` or `]`", "EOF while parsing a list"),
        };
        self.at += 1;
        if !self.built.begin(container) {
            return Err(self.error("recursion limit exceeded"));
        }
        let mut is_first = true;
        while !self.take_token(closer) {
            if self.peek().is_none() || !std::mem::take(&mut is_first) && !self.take(b',') {
                return Err(self.expected(no_comma, at_end));
            }
            if self.next_token() == Some(closer) {
                return Err(self.unexpected("trailing comma"));
            }
            if is_object {
                self.name()?;
            }
            self.value()?;
            self.built.end_child();
            if self.at - self.checked_at > BYTES_BETWEEN_CHECKS {
                self.checked_at = self.at;
                (self.check_room)()?;
            }
        }
        match self.rounding.filter(|_| !is_object) {
            None => self.built.end(),
            Some(end_rounded) => end_rounded(&mut self.built).map_err(|message| self.error(message))?,
        }
        Ok(())
    }

    fn name(&mut self) -> Outcome {
        if self.peek() != Some(b'"') {
            return Err(self.expected("key must be a string", END_IN_VALUE));
        }
        self.string()?;
        if self.take_token(b':') { Ok(()) } else { Err(self.expected("expected `:`", END_IN_OBJECT)) }
    }

    fn digits(&mut self) -> Outcome {
        match self.text[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 => return Err(self.expected(INVALID_NUMBER, END_IN_VALUE)),
            count => self.at += count,
        }
        Ok(())
    }

    /// Takes a number with a fraction and no exponent. A vector has hundreds of them.
    fn plain_decimal(&mut self) -> Option<f64> {
        let rest = &self.text[self.at..];
        let (value, len) = take_decimal(rest)?;
        if rest[0] == b'0' && rest[1] != b'.' || matches!(rest.get(len), Some(b'e' | b'E')) {
            return None;
        }
        self.at += len;
        Some(value)
    }

    fn number(&mut self) -> Outcome {
        let start = self.at;
        let is_negative = self.take(b'-');
        if let Some(value) = self.plain_decimal() {
            self.built.number(Number::Float(if is_negative { -value } else { value }));
            return Ok(());
        }
        if !self.take(b'0') {
            self.digits()?;
        } else if self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return Err(self.unexpected(INVALID_NUMBER));
        }
        if self.take(b'.') {
            self.digits()?;
        }
        let mut exponent = self.at;
        if self.take(b'e') || self.take(b'E') {
            _ = self.take(b'+') || self.take(b'-');
            exponent = self.at;
            self.digits()?;
        }
        let Some(number) = number_of(&self.text[start..self.at]) else {
            // Redis stops at the digit with which the exponent passes 32 bits.
            let fits = |end: &usize| {
                number_of(&self.text[exponent..*end]).is_some_and(|it| it.to_f64() <= f64::from(i32::MAX))
            };
            let zeros = self.text[exponent..self.at].iter().take_while(|byte| **byte == b'0').count();
            self.at = (exponent + zeros..self.at).find(|end| !fits(end)).unwrap_or(self.at);
            return Err(self.error(OUT_OF_RANGE));
        };
        self.built.number(number);
        Ok(())
    }

    fn string(&mut self) -> Outcome {
        self.at += 1;
        let mut unescaped = Vec::new();
        loop {
            let rest = &self.text[self.at..];
            let run = &rest[..rest.iter().position(|byte| flat::needs_escape(*byte)).unwrap_or(rest.len())];
            self.at += run.len();
            let has_ended = self.take(b'"');
            if has_ended && unescaped.is_empty() {
                self.built.plain_string(run);
                return Ok(());
            }
            unescaped.extend_from_slice(run);
            if has_ended {
                self.built.string(&unescaped);
                return Ok(());
            }
            if !self.take(b'\\') {
                let message = "control character (\\u0000-\\u001F) found while parsing a string";
                return Err(self.expected(message, END_IN_STRING));
            }
            unescaped.extend_from_slice(self.escape()?.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }

    fn escape(&mut self) -> Outcome<char> {
        if let Some(index) = b"\"\\/bfnrt".iter().position(|letter| self.take(*letter)) {
            return Ok(b"\"\\/\x08\x0c\n\r\t"[index].into());
        }
        if !self.take(b'u') {
            return Err(self.expected(INVALID_ESCAPE, END_IN_STRING));
        }
        let mut code = self.code_unit()?;
        if (0xd800..0xdc00).contains(&code) {
            if !(self.take(b'\\') && self.take(b'u')) {
                return Err(self.expected("unexpected end of hex escape", END_IN_STRING));
            }
            let low @ 0xdc00..0xe000 = self.code_unit()? else { return Err(self.error(LONE_SURROGATE)) };
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        }
        char::from_u32(code).ok_or_else(|| self.error(LONE_SURROGATE))
    }

    fn code_unit(&mut self) -> Outcome<u32> {
        let digits = self.text.get(self.at..self.at + 4);
        self.at = self.text.len().min(self.at + 4);
        let mut digits = digits.ok_or_else(|| self.error(END_IN_STRING))?.iter();
        let code = digits.try_fold(0, |code, digit| Some(code << 4 | char::from(*digit).to_digit(16)?));
        code.ok_or_else(|| self.error(INVALID_ESCAPE))
    }
}
