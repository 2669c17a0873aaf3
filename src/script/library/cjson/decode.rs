//! `cjson.decode`.

use super::{ARRAY_MARK, MAX_DEPTH, Setting, Settings};
use crate::script::library::prelude::*;
use crate::script::number;

/// The memory limit is checked once in this many values.
const VALUES_PER_CHECK: usize = 256;

#[derive(Clone, Copy)]
enum Token<'gc> {
    /// One of `{}[]:,`.
    Mark(u8),
    Value(Value<'gc>),
    End,
    Invalid(&'static str),
}

struct Decoder<'gc, 'a, 'b> {
    /// Its stack holds the contents of the tables that have not ended, so each is made at its full size.
    call: &'b mut Call<'gc, 'a>,
    settings: Settings<'gc>,
    source: &'gc [u8],
    at: usize,
    token_start: usize,
    values: usize,
}

type Decoded<'gc, T = Value<'gc>> = Result<T, Fault<'gc>>;

pub fn decode<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (settings, source) = (Settings::take_with_one_argument(call)?, call.string(0)?.as_bytes());
    if source.first_chunk::<2>().is_some_and(|start| start.contains(&0)) {
        return Err(call.error("JSON parser does not support UTF-16 or UTF-32"));
    }
    call.charge(source.len())?;
    let mut decoder = Decoder { call, settings, source, at: 0, token_start: 0, values: 0 };
    let first = decoder.token()?;
    let value = decoder.value(first, 0)?;
    match decoder.token()? {
        Token::End => call.give(value),
        other => Err(decoder.expected("the end", other)),
    }
}

/// The character of a `\u` escape or of a pair of them, and their length.
fn unicode_escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |all, digit| Some(all << 4 | char::from(*digit).to_digit(16)? as u16))
    };
    let character = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
    Some((character, 6 * character.len_utf16()))
}

/// Whether only C would take it for a number.
fn is_foreign_number(text: &[u8]) -> bool {
    match text.strip_prefix(b"-").unwrap_or(text) {
        [b'0', b'x' | b'X' | b'0'..=b'9', ..] | [b'i' | b'I' | b'n' | b'N', ..] => true,
        _ => text.starts_with(b"+"),
    }
}

impl<'gc> Decoder<'gc, '_, '_> {
    #[cold]
    fn expected(&self, wanted: &str, token: Token) -> Fault<'gc> {
        let found = match token {
            Token::Mark(b'{') => "T_OBJ_BEGIN",
            Token::Mark(b'}') => "T_OBJ_END",
            Token::Mark(b'[') => "T_ARR_BEGIN",
            Token::Mark(b']') => "T_ARR_END",
            Token::Mark(b':') => "T_COLON",
            Token::Mark(_) => "T_COMMA",
            Token::Value(Value::String(_)) => "T_STRING",
            Token::Value(Value::Number(_)) => "T_NUMBER",
            Token::Value(Value::Boolean(_)) => "T_BOOLEAN",
            Token::Value(_) => "T_NULL",
            Token::End => "T_END",
            Token::Invalid(cause) => cause,
        };
        self.call.error(&format!("Expected {wanted} but found {found} at character {}", self.token_start + 1))
    }

    fn token(&mut self) -> Decoded<'gc, Token<'gc>> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.source.get(self.at) {
            self.at += 1;
        }
        self.token_start = self.at;
        let (token, len) = match &self.source[self.at..] {
            [] | [0, ..] => (Token::End, 0),
            [mark @ (b'{' | b'}' | b'[' | b']' | b':' | b','), ..] => (Token::Mark(*mark), 1),
            [b'"', ..] => return self.string(),
            [b't', b'r', b'u', b'e', ..] => (Token::Value(true.into()), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Token::Value(false.into()), 5),
            [b'n', b'u', b'l', b'l', ..] => (Token::Value(self.settings.null()), 4),
            rest => {
                let is_refused =
                    is_foreign_number(rest) && self.settings.get(Setting::DecodeInvalidNumbers) == 0;
                match number::parse_start(rest).filter(|_| !is_refused && rest[0] != b'.') {
                    Some((value, len)) => (Token::Value(value.into()), len),
                    None if matches!(rest[0], b'-' | b'0'..=b'9') => (Token::Invalid("invalid number"), 0),
                    None => (Token::Invalid("invalid token"), 0),
                }
            }
        };
        self.at += len;
        Ok(token)
    }

    fn string(&mut self) -> Decoded<'gc, Token<'gc>> {
        let mut unescaped = Text::default();
        self.at += 1;
        let cause = loop {
            let rest = &self.source[self.at..];
            let len = rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | 0)).unwrap_or(rest.len());
            let (clean, rest) = rest.split_at(len);
            self.at += len;
            let (character, len) = match rest {
                [b'"', ..] => {
                    self.at += 1;
                    let all = if unescaped.is_empty() {
                        clean
                    } else {
                        unescaped.push(self.call, clean).map(|()| &*unescaped)?
                    };
                    return self.call.new_string(all).map(Token::Value);
                }
                [b'\\', b'u', ..] if let Some(escape) = unicode_escape(rest) => escape,
                [b'\\', b'u', ..] => break "invalid unicode escape code",
                [b'\\', letter, ..] if let Some(place) = b"\"\\/btnfr".iter().position(|it| it == letter) => {
                    (char::from(b"\"\\/\x08\t\n\x0c\r"[place]), 2)
                }
                [b'\\', ..] => break "invalid escape code",
                _ => break "unexpected end of string",
            };
            unescaped.push(self.call, clean)?;
            unescaped.push(self.call, character.encode_utf8(&mut [0; 4]).as_bytes())?;
            self.at += len;
        };
        self.token_start = self.at;
        Ok(Token::Invalid(cause))
    }

    #[cold]
    fn too_deep(&self, depth: i32) -> Fault<'gc> {
        self.call.error(&format!("Found too many nested data structures ({depth}) at character {}", self.at))
    }

    #[inline]
    fn value(&mut self, token: Token<'gc>, depth: i32) -> Decoded<'gc> {
        self.values += 1;
        if self.values.is_multiple_of(VALUES_PER_CHECK) {
            self.call.check_memory((self.call.stack.len() * size_of::<Value>()) as u64)?;
        }
        match token {
            Token::Value(value) => Ok(value),
            Token::Mark(opener @ (b'[' | b'{')) => self.table(opener == b'{', depth + 1),
            other => Err(self.expected("value", other)),
        }
    }

    fn table(&mut self, is_object: bool, depth: i32) -> Decoded<'gc> {
        if depth > self.settings.get(Setting::DecodeMaxDepth).min(MAX_DEPTH) {
            return Err(self.too_deep(depth));
        }
        let (start, closer) = (self.call.stack.len(), if is_object { b'}' } else { b']' });
        let mut token = self.token()?;
        if matches!(token, Token::Mark(mark) if mark == closer) {
            return Ok(self.gather(start, is_object));
        }
        loop {
            if is_object {
                token = self.key(token)?;
            }
            let value = self.value(token, depth)?;
            self.call.stack.push_back(value);
            match self.token()? {
                Token::Mark(b',') => token = self.token()?,
                Token::Mark(mark) if mark == closer => return Ok(self.gather(start, is_object)),
                other => {
                    return Err(self.expected(
                        if is_object { "comma or object end" } else { "comma or array end" },
                        other,
                    ));
                }
            }
        }
    }

    /// Returns the token after the colon.
    fn key(&mut self, token: Token<'gc>) -> Decoded<'gc, Token<'gc>> {
        let Token::Value(key @ Value::String(_)) = token else {
            return Err(self.expected("object key string", token));
        };
        self.call.stack.push_back(key);
        match self.token()? {
            Token::Mark(b':') => self.token(),
            other => Err(self.expected("colon", other)),
        }
    }

    /// Makes a table of what is on the stack from `start` on.
    #[inline(never)]
    fn gather(&mut self, start: usize, is_object: bool) -> Value<'gc> {
        let (ctx, tables, contents) = (self.call.ctx, self.call.runtime.tables, &self.call.stack[start..]);
        let table = if is_object {
            tables.record(ctx, contents.as_chunks().0)
        } else {
            tables.list(ctx, contents.iter().copied())
        };
        if !is_object && self.settings.get(Setting::MarkArrays) == 1 {
            let metatable = tables.record(ctx, &[[ctx.intern(ARRAY_MARK.as_bytes()).into(), true.into()]]);
            tables.make_read_only(ctx, metatable);
            tables.set_metatable(ctx, table, Some(metatable));
        }
        self.call.stack.resize(start);
        table.into()
    }
}
