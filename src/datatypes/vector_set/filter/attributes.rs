//! Finding one field in the JSON text of an element's attributes.
//!
//! Attributes are not checked when they are set. As in Redis, the text is read only as far as the field, and the
//! values before it are skipped with little care.

use std::borrow::Cow;

use super::Value;
use crate::text::float::parse_double_leniently;
use crate::work;

const MAX_DEPTH: usize = 64;

/// `None` if it is missing or malformed, or holds an object.
pub fn field<'a>(text: &'a [u8], name: &[u8]) -> Option<Value<'a>> {
    work::count(text.len() / 4);
    let mut reader = Reader(text);
    reader.expect(b'{')?;
    loop {
        let is_wanted = reader.string()? == name;
        reader.expect(b':')?;
        if is_wanted {
            return reader.value(MAX_DEPTH);
        }
        reader.skip_value()?;
        reader.expect(b',')?;
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// The next byte that is no space.
    fn peek(&mut self) -> Option<u8> {
        self.0 = self.0.trim_ascii_start();
        self.0.first().copied()
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        if self.peek()? != byte {
            return None;
        }
        self.0 = &self.0[1..];
        Some(())
    }

    /// With its escapes as they are.
    fn string(&mut self) -> Option<&'a [u8]> {
        self.expect(b'"')?;
        let (text, mut end) = (self.0, 0);
        while *text.get(end)? != b'"' {
            end += if text[end] == b'\\' { 2 } else { 1 };
        }
        self.0 = &text[end + 1..];
        Some(&text[..end])
    }

    fn digits(&mut self) -> Option<&'a [u8]> {
        let len = self.0.iter().take_while(|it| it.is_ascii_digit() || b"+-.eE".contains(it)).count();
        self.0.split_off(..len).filter(|_| len > 0)
    }

    fn word(&mut self, word: &str, value: Value<'a>) -> Option<Value<'a>> {
        self.0 = self.0.strip_prefix(word.as_bytes())?;
        self.0.first().is_none_or(|next| next.is_ascii_whitespace() || b",]}".contains(next)).then_some(value)
    }

    fn value(&mut self, depth: usize) -> Option<Value<'a>> {
        match self.peek()? {
            b'"' => Some(Value::Text(unescape(self.string()?))),
            b't' => self.word("true", Value::Number(1.0)),
            b'f' => self.word("false", Value::Number(0.0)),
            b'n' => self.word("null", Value::Null),
            b'[' => self.list(depth.checked_sub(1)?),
            _ => parse_double_leniently(self.digits()?).map(Value::Number),
        }
    }

    fn list(&mut self, depth: usize) -> Option<Value<'a>> {
        self.expect(b'[')?;
        let mut items = Vec::new();
        while self.expect(b']').is_none() {
            if !items.is_empty() {
                self.expect(b',')?;
            }
            items.push(self.value(depth)?);
        }
        Some(Value::List(items.into()))
    }

    fn skip_value(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => self.string().map(drop),
            b'[' => self.skip_nested(b'[', b']'),
            b'{' => self.skip_nested(b'{', b'}'),
            b't' | b'f' | b'n' => self.value(0).map(drop),
            _ => self.digits().map(drop),
        }
    }

    fn skip_nested(&mut self, open: u8, close: u8) -> Option<()> {
        let mut depth = 0usize;
        loop {
            let byte = self.peek()?;
            if byte == b'"' {
                self.string()?;
                continue;
            }
            self.0 = &self.0[1..];
            depth = depth + usize::from(byte == open) - usize::from(byte == close);
            if depth == 0 {
                return Some(());
            }
        }
    }
}

/// Like Redis, this does not decode `\u`.
fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let (mut bytes, mut plain) = (text.iter().copied(), Vec::with_capacity(text.len()));
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(other) => other,
        });
    }
    plain.into()
}
