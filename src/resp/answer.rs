//! Reading another server's replies, in RESP2.

use crate::text::element::parse_integer;

const MAX_DEPTH: u8 = 4;

#[derive(Debug, PartialEq)]
pub enum Answer {
    Null,
    Integer(i64),
    /// A status or a bulk string.
    Text(Vec<u8>),
    Error(Vec<u8>),
    Array(Vec<Answer>),
}

#[derive(Debug, PartialEq)]
pub enum Unread {
    Incomplete,
    Malformed,
}

impl Answer {
    /// Takes one reply off the front. After an error, `input` is somewhere within it.
    pub fn take(input: &mut &[u8]) -> Result<Self, Unread> {
        Self::take_within(input, MAX_DEPTH)
    }

    fn take_within(input: &mut &[u8], depth: u8) -> Result<Self, Unread> {
        let end = input.iter().position(|byte| *byte == b'\n').ok_or(Unread::Incomplete)?;
        let [kind, line @ .., b'\r'] = &input[..end] else { return Err(Unread::Malformed) };
        *input = &input[end + 1..];
        Ok(match (kind, parse_integer(line)) {
            (b'+', _) => Self::Text(line.into()),
            (b'-', _) => Self::Error(line.into()),
            (b':', Some(number)) => Self::Integer(number),
            (b'$' | b'*', Some(-1)) => Self::Null,
            (b'$', Some(len @ 0..)) if input.len() as i64 - 2 < len => return Err(Unread::Incomplete),
            (b'$', Some(len @ 0..)) => {
                let (text, rest) = input.split_at(len as usize);
                *input = &rest[2..];
                Self::Text(text.into())
            }
            (b'*', Some(len @ 0..)) if depth > 0 => {
                Self::Array((0..len).map(|_| Self::take_within(input, depth - 1)).collect::<Result<_, _>>()?)
            }
            _ => return Err(Unread::Malformed),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Answer::*;
    use super::*;

    #[test]
    fn a_reply_is_read_once_it_is_whole() {
        let bytes = b"*5\r\n:-7\r\n$2\r\n\r\n\r\n+OK\r\n-ERR no\r\n*1\r\n$-1\r\n";
        let items = [Integer(-7), Text(b"\r\n".into()), Text(b"OK".into()), Error(b"ERR no".into())];
        assert_eq!(
            Answer::take(&mut &bytes[..]),
            Ok(Array(items.into_iter().chain([Array(vec![Null])]).collect()))
        );
        (0..bytes.len())
            .for_each(|len| assert_eq!(Answer::take(&mut &bytes[..len]), Err(Unread::Incomplete)));
    }

    #[test]
    fn nonsense_and_deep_nesting_are_refused() {
        for bytes in ["\n", "\r\n", "HTTP/1.1 400\r\n", "$-2\r\n", ":x\r\n", &"*1\r\n".repeat(9)] {
            assert_eq!(Answer::take(&mut bytes.as_bytes()), Err(Unread::Malformed));
        }
    }
}
