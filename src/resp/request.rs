//! Cutting a byte stream into commands.

use std::ops::Range;

use smallvec::SmallVec;

use super::split_words;
use crate::text::element::parse_integer;

/// The longest inline command, or length line, that is waited for.
const MAX_LINE: usize = 64 * 1024;
/// A parser that has held more words than this gives their memory back.
const MAX_IDLE_WORDS: usize = 1024;
/// What a client may send before it has authenticated.
const MAX_UNAUTHENTICATED_WORDS: i64 = 10;
const MAX_UNAUTHENTICATED_BULK: i64 = 16 * 1024;

/// A command's name and arguments.
pub type Words<'a> = SmallVec<[&'a [u8]; 12]>;

#[derive(Clone, Copy)]
pub struct RequestLimits {
    pub max_bulk_len: i64,
    pub authenticated: bool,
}

impl RequestLimits {
    /// For commands that Minium wrote itself.
    pub const NONE: Self = Self { max_bulk_len: i64::MAX, authenticated: true };
}

/// Input that can never become a command. The stream cannot go on after it.
pub struct ProtocolError(pub Vec<u8>);

impl From<&str> for ProtocolError {
    fn from(cause: &str) -> Self {
        Self(cause.into())
    }
}

/// Remembers how far it has read in an incomplete command, so that one that arrives in many pieces is
/// still read once.
#[derive(Default)]
pub struct RequestParser {
    offset: usize,
    missing_words: usize,
    spans: Vec<Range<usize>>,
    inline_words: Vec<Vec<u8>>,
}

/// The usual line: a type byte and a number of one or two digits. Returns the number and the line's length.
#[inline(always)]
fn short_line(input: &[u8]) -> Option<(usize, usize)> {
    match *input {
        [_, digit @ b'0'..=b'9', b'\r', _, ..] => Some(((digit - b'0').into(), 4)),
        [_, tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'\r', _, ..] => {
            Some((((tens - b'0') * 10 + (ones - b'0')).into(), 5))
        }
        _ => None,
    }
}

/// Reads the number that follows a type byte, and says where the next line starts.
#[inline(always)]
fn length_line(input: &[u8], too_long: &str) -> Result<Option<(Option<i64>, usize)>, ProtocolError> {
    match short_line(input) {
        Some((number, len)) => Ok(Some((Some(number as i64), len))),
        None => long_line(input, too_long),
    }
}

#[inline(never)]
fn long_line(input: &[u8], too_long: &str) -> Result<Option<(Option<i64>, usize)>, ProtocolError> {
    match input.iter().position(|byte| *byte == b'\r') {
        Some(end) if end + 2 <= input.len() => Ok(Some((input.get(1..end).and_then(parse_integer), end + 2))),
        None if input.len() > MAX_LINE => Err(too_long.into()),
        _ => Ok(None),
    }
}

/// Passes over a command of few words without checking it, and gives its first argument or else its name.
#[inline]
pub fn skim_command<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (count, header) = short_line(input)?;
    let (mut rest, mut found) = (&input[header..], None);
    for index in 0..count {
        let (len, header) = length_line(rest, "").ok()??;
        let word;
        (word, rest) = rest[header..].split_at_checked(usize::try_from(len?).ok()?)?;
        rest = rest.get(2..)?;
        found = if index < 2 { Some(word) } else { found };
    }
    *input = rest;
    found
}

impl RequestParser {
    /// Returns the length of the command at the start of `input`, whose words [`RequestParser::words`]
    /// then gives; a blank line has none. After `None`, call again with the same start and more bytes.
    pub fn parse(&mut self, input: &[u8], limits: RequestLimits) -> Result<Option<usize>, ProtocolError> {
        if self.missing_words == 0 {
            self.spans.clear();
            if self.spans.capacity() > MAX_IDLE_WORDS || !self.inline_words.is_empty() {
                *self = Self::default();
            }
            match input.first() {
                None => return Ok(None),
                Some(b'*') => {}
                Some(_) => return self.parse_inline(input),
            }
            let Some((count, len)) = length_line(input, "too big mbulk count string")? else {
                return Ok(None);
            };
            let count =
                count.filter(|count| *count <= i64::from(i32::MAX)).ok_or("invalid multibulk length")?;
            if count > MAX_UNAUTHENTICATED_WORDS && !limits.authenticated {
                return Err("unauthenticated multibulk length".into());
            }
            (self.offset, self.missing_words) = (len, count.max(0) as usize);
        }
        while self.missing_words > 0 {
            let rest = &input[self.offset..];
            let Some((len, header)) = length_line(rest, "too big bulk count string")? else {
                return Ok(None);
            };
            if rest[0] != b'$' {
                return Err(ProtocolError([b"expected '$', got '", &rest[..1], b"'"].concat()));
            }
            let len =
                len.filter(|len| (0..=limits.max_bulk_len).contains(len)).ok_or("invalid bulk length")?;
            if len > MAX_UNAUTHENTICATED_BULK && !limits.authenticated {
                return Err("unauthenticated bulk length".into());
            }
            if ((rest.len() - header) as i64 - 2) < len {
                return Ok(None);
            }
            let start = self.offset + header;
            self.spans.push(start..start + len as usize);
            self.offset = start + len as usize + 2;
            self.missing_words -= 1;
        }
        Ok(Some(self.offset))
    }

    /// Takes the first of the whole commands that Minium wrote into `input`. `None` at the end, or at damage.
    #[inline]
    pub fn take<'a, 'input: 'a>(&'a mut self, input: &mut &'input [u8]) -> Option<Words<'a>> {
        let (command, rest) = input.split_at(self.parse(input, RequestLimits::NONE).ok()??);
        let words = Some(self.words(command)).filter(|words| !words.is_empty())?;
        *input = rest;
        Some(words)
    }

    fn parse_inline(&mut self, input: &[u8]) -> Result<Option<usize>, ProtocolError> {
        let Some(end) = input.iter().position(|byte| *byte == b'\n') else {
            return if input.len() > MAX_LINE { Err("too big inline request".into()) } else { Ok(None) };
        };
        self.inline_words = split_words(&input[..end]).ok_or("unbalanced quotes in request")?;
        Ok(Some(end + 1))
    }

    /// Whether each word is followed by CRLF, which Redis does not check.
    pub fn has_line_ends(&self, input: &[u8]) -> bool {
        self.spans.iter().all(|span| input[span.end..].starts_with(b"\r\n"))
    }

    #[inline(always)]
    pub fn words<'a>(&'a self, input: &'a [u8]) -> Words<'a> {
        let mut words = Words::new();
        self.spans.iter().for_each(|span| words.push(&input[span.clone()]));
        self.inline_words.iter().for_each(|word| words.push(word));
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: RequestLimits = RequestLimits { max_bulk_len: 1000, authenticated: true };

    #[test]
    fn commands_are_the_same_however_the_stream_is_cut() {
        let stream =
            b"*2\r\n$3\r\nGET\r\n$12\r\n\r\n$*\0\xff123456\r\nPING 'a b'\r\n\r\n*0\r\n*1\r\n$0\r\n\r\nX\n";
        let expected: [&[&[u8]]; 6] =
            [&[b"GET", b"\r\n$*\0\xff123456"], &[b"PING", b"a b"], &[], &[], &[b""], &[b"X"]];
        for piece in 1..stream.len() {
            let (mut parser, mut input, mut seen) = (RequestParser::default(), Vec::new(), 0);
            for bytes in stream.chunks(piece) {
                input.extend_from_slice(bytes);
                while let Some(len) = parser.parse(&input, LIMITS).ok().unwrap() {
                    assert_eq!(&parser.words(&input)[..], expected[seen]);
                    input.drain(..len);
                    seen += 1;
                }
            }
            assert_eq!(seen, expected.len());
        }
    }

    #[test]
    fn skimming_gives_each_first_argument_up_to_an_incomplete_command() {
        let mut stream = Vec::new();
        for words in
            [&[&b"SET"[..], b"k", &[7; 300]][..], &[b"PING"], &[b"GET", b"a longer key"], &[b"GET", b"cut"]]
        {
            crate::resp::write_command(&mut stream, words);
        }
        let mut rest = &stream[..stream.len() - 1];
        let found: Vec<_> = std::iter::from_fn(|| skim_command(&mut rest)).collect();
        assert_eq!(found, [&b"k"[..], b"PING", b"a longer key"]);
    }

    #[test]
    fn malformed_input_names_its_fault() {
        let long_line = "a".repeat(MAX_LINE + 1);
        for (input, cause) in [
            ("*x\r\n", "invalid multibulk length"),
            ("*2147483648\r\n", "invalid multibulk length"),
            ("*1\r\n:1\r\n", "expected '$', got ':'"),
            ("*1\r\n\r\n", "expected '$', got '\r'"),
            ("*1\r\n$-1\r\n", "invalid bulk length"),
            ("*1\r\n$1001\r\n", "invalid bulk length"),
            ("get \"a\r\n", "unbalanced quotes in request"),
            (&long_line, "too big inline request"),
        ] {
            let error = RequestParser::default().parse(input.as_bytes(), LIMITS).err().unwrap();
            assert_eq!(error.0, cause.as_bytes());
        }
    }
}
