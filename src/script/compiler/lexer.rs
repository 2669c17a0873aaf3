//! Lua 5.1's tokens.

use super::SyntaxError;
use super::syntax::{Line, Name};
use crate::script::number;

#[derive(Clone, PartialEq)]
pub enum Token {
    Name(Name),
    String(Name),
    Number(f64),
    /// A keyword or an operator.
    Symbol(&'static str),
    /// A byte that no rule takes.
    Stray,
    End,
}

#[rustfmt::skip]
const KEYWORDS: [&str; 21] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in", "local", "nil",
    "not", "or", "repeat", "return", "then", "true", "until", "while",
];

/// Longest first.
#[rustfmt::skip]
const OPERATORS: [&str; 26] = [
    "...", "..", "==", "~=", "<=", ">=", "+", "-", "*", "/", "%", "^", "#", "<", ">", "=", "(", ")", "{", "}",
    "[", "]", ";", ":", ",", ".",
];

#[derive(Clone)]
pub struct Lexer<'a> {
    source: &'a [u8],
    at: usize,
    token_start: usize,
    pub line: Line,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, at: 0, token_start: 0, line: 1 }
    }

    /// An error at the token that was read last.
    pub fn error(&self, message: &str) -> SyntaxError {
        let text = &self.source[self.token_start..self.at.min(self.token_start + 80)];
        let near = if text.is_empty() { "<eof>".into() } else { String::from_utf8_lossy(text) };
        SyntaxError { line: self.line, message: format!("{message} near '{near}'") }
    }

    fn rest(&self) -> &'a [u8] {
        &self.source[self.at..]
    }

    fn skip_while(&mut self, accept: fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|byte| accept(**byte)).count();
    }

    fn skip_line_end(&mut self) -> bool {
        self.at += match self.rest() {
            [b'\r', b'\n', ..] | [b'\n', b'\r', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => return false,
        };
        self.line += 1;
        true
    }

    pub fn next(&mut self) -> Result<Token, SyntaxError> {
        loop {
            self.token_start = self.at;
            match self.rest() {
                [] => return Ok(Token::End),
                [b'\r' | b'\n', ..] => _ = self.skip_line_end(),
                [b' ' | b'\t'..=b'\x0c', ..] => self.at += 1,
                [b'-', b'-', ..] => {
                    self.at += 2;
                    if self.long_string()?.is_none() {
                        self.skip_while(|byte| !matches!(byte, b'\r' | b'\n'));
                    }
                }
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => return self.number(),
                [quote @ (b'"' | b'\''), ..] => return self.quoted(*quote),
                [b'_' | b'a'..=b'z' | b'A'..=b'Z', ..] => {
                    self.skip_while(is_in_name);
                    let word = &self.source[self.token_start..self.at];
                    let keyword = KEYWORDS.into_iter().find(|keyword| keyword.as_bytes() == word);
                    return Ok(keyword.map_or_else(|| Token::Name(word.into()), Token::Symbol));
                }
                rest => {
                    if let Some(text) = self.long_string()? {
                        return Ok(Token::String(text.into()));
                    }
                    let operator = OPERATORS.into_iter().find(|it| rest.starts_with(it.as_bytes()));
                    self.at += operator.map_or(1, str::len);
                    return Ok(operator.map_or(Token::Stray, Token::Symbol));
                }
            }
        }
    }

    fn number(&mut self) -> Result<Token, SyntaxError> {
        self.skip_while(|byte| byte.is_ascii_digit() || byte == b'.');
        if let [b'e' | b'E', b'+' | b'-', ..] = self.rest() {
            self.at += 2;
        }
        self.skip_while(is_in_name);
        let value = number::parse(&self.source[self.token_start..self.at]);
        value.map(Token::Number).ok_or_else(|| self.error("malformed number"))
    }

    fn long_string(&mut self) -> Result<Option<Vec<u8>>, SyntaxError> {
        let level_of = |text: &[u8], bracket: u8| {
            let after = text.strip_prefix(&[bracket])?;
            let level = after.iter().take_while(|byte| **byte == b'=').count();
            (after.get(level) == Some(&bracket)).then_some(level)
        };
        let Some(level) = level_of(self.rest(), b'[') else { return Ok(None) };
        self.at += level + 2;
        self.skip_line_end();
        let mut text = Vec::new();
        while level_of(self.rest(), b']') != Some(level) {
            if self.skip_line_end() {
                text.push(b'\n');
            } else {
                text.push(
                    *self.rest().first().ok_or_else(|| self.error("unfinished long string or comment"))?,
                );
                self.at += 1;
            }
        }
        self.at += level + 2;
        Ok(Some(text))
    }

    fn quoted(&mut self, quote: u8) -> Result<Token, SyntaxError> {
        let mut text = Vec::new();
        loop {
            self.at += 1;
            match self.rest() {
                [] | [b'\r' | b'\n', ..] | [b'\\'] => return Err(self.error("unfinished string")),
                [b'\\', ..] => text.push(self.escape()?),
                [byte, ..] if *byte == quote => break,
                [byte, ..] => text.push(*byte),
            }
        }
        self.at += 1;
        Ok(Token::String(text.into()))
    }

    /// Moves from a backslash to the last byte of its sequence.
    fn escape(&mut self) -> Result<u8, SyntaxError> {
        self.at += 1;
        let digits = self.rest().iter().take(3).take_while(|byte| byte.is_ascii_digit());
        let (len, code) =
            digits.fold((0, 0), |(len, code), digit| (len + 1, code * 10 + u32::from(digit - b'0')));
        if len > 0 {
            self.at += len - 1;
            return u8::try_from(code).map_err(|_| self.error("escape sequence too large"));
        }
        if self.skip_line_end() {
            self.at -= 1;
            return Ok(b'\n');
        }
        let letter = self.source[self.at];
        Ok(b"abtnvfr".iter().position(|it| *it == letter).map_or(letter, |index| 7 + index as u8))
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
