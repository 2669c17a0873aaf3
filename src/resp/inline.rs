//! Splitting a line into words with redis-cli's quoting, as inline commands and `redis.conf` use it.

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn hex_pair(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

/// Reads up to the closing `quote` and returns what follows it.
fn quoted<'a>(mut rest: &'a [u8], quote: u8, word: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        let (byte, len) = match (quote, rest) {
            (b'"', [b'\\', b'x', high, low, ..]) if let Some(byte) = hex_pair(*high, *low) => (byte, 4),
            (b'"', [b'\\', b'n', ..]) => (b'\n', 2),
            (b'"', [b'\\', b'r', ..]) => (b'\r', 2),
            (b'"', [b'\\', b't', ..]) => (b'\t', 2),
            (b'"', [b'\\', b'b', ..]) => (8, 2),
            (b'"', [b'\\', b'a', ..]) => (7, 2),
            (b'"', [b'\\', escaped, ..]) | (b'\'', [b'\\', escaped @ b'\'', ..]) => (*escaped, 2),
            (_, [byte, after @ ..]) if *byte == quote => {
                return after.first().is_none_or(|next| is_space(*next)).then_some(after);
            }
            (_, [byte, ..]) => (*byte, 1),
            (_, []) => return None,
        };
        word.push(byte);
        rest = &rest[len..];
    }
}

/// Returns `None` if a quote is left open, or closes in the middle of a word.
pub fn split_words(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut rest) = (Vec::new(), line);
    while let Some(start) = rest.iter().position(|byte| !is_space(*byte)) {
        rest = &rest[start..];
        let plain = rest.iter().position(|byte| b" \t\r\n\"'".contains(byte)).unwrap_or(rest.len());
        let mut word = rest[..plain].to_vec();
        rest = match &rest[plain..] {
            [quote @ (b'"' | b'\''), inside @ ..] => quoted(inside, *quote, &mut word)?,
            after => after,
        };
        words.push(word);
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes() {
        let words = split_words(br#" set  a"b c" "\x41\n\"\xzz" 'it\'s \n' "" "#).unwrap();
        assert_eq!(words, [&b"set"[..], b"ab c", b"A\n\"xzz", b"it's \\n", b""]);
        for line in [r#"get "a"#, "get 'a", r#"get "a"b"#, r#""\"#] {
            assert_eq!(split_words(line.as_bytes()), None, "{line}");
        }
    }
}
