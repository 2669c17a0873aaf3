//! Cuts a query into tokens. Punctuation that means nothing only separates.

use crate::resp::Error;
use crate::search::words::is_separator;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// Without its backslashes. It may be a number, with a sign, a point and an exponent.
    Word(Vec<u8>),
    Parameter(Vec<u8>),
    Field(Vec<u8>),
    /// A word or a parameter, with whether a star comes before it and after it.
    Affix(Box<Token>, bool, bool),
    /// These two keep their backslashes. In dialect 1 a quote is only a symbol.
    Quoted(Vec<u8>),
    Wildcard(Vec<u8>),
    Symbol(u8),
    Comparison(&'static str),
    /// `=>{` and `=>[`.
    Attributes,
    Nearest,
    End,
}

pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    is_dialect_1: bool,
    /// The next token.
    pub token: Token,
    /// Where that starts, or the last one did.
    pub offset: usize,
    last_word: Vec<u8>,
}

fn is_in_word(byte: u8) -> bool {
    !is_separator(byte) && !byte.is_ascii_control()
}

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length of the number at the start, or 0.
fn number_len(text: &[u8]) -> usize {
    let sign = usize::from(text.first() == Some(&b'-'));
    if text.get(sign..sign + 3).is_some_and(|it| it.eq_ignore_ascii_case(b"inf")) {
        return if text.get(sign + 3).is_some_and(|next| is_in_word(*next)) { 0 } else { sign + 3 };
    }
    let mut len = sign + digits(&text[sign..]);
    if let [b'.', fraction @ ..] = &text[len..]
        && digits(fraction) > 0
    {
        len += 1 + digits(fraction);
    }
    if len == sign {
        return 0;
    }
    if let [b'e' | b'E', exponent @ ..] = &text[len..] {
        let sign = usize::from(matches!(exponent, [b'+' | b'-', ..]));
        if digits(&exponent[sign..]) > 0 {
            len += 1 + sign + digits(&exponent[sign..]);
        }
    }
    len
}

/// The word at the start, which may be empty, and its length in the text.
fn word_at(text: &[u8]) -> (Vec<u8>, usize) {
    let (mut word, mut len) = (Vec::new(), 0);
    loop {
        match text[len..] {
            [b'\\', kept, ..] if is_separator(kept) || kept == b'_' => {
                word.push(kept);
                len += 2;
            }
            [byte, ..] if is_in_word(byte) => {
                word.push(byte);
                len += 1;
            }
            _ => return (word, len),
        }
    }
}

/// What lies between the quote at the start and its partner.
fn quoted_at(text: &[u8]) -> Option<&[u8]> {
    let mut end = 1;
    while *text.get(end)? != text[0] {
        end += 1 + usize::from(text[end] == b'\\');
    }
    Some(&text[1..end])
}

pub fn unescape(text: &[u8]) -> Vec<u8> {
    let (mut bytes, mut out) = (text.iter().copied().peekable(), Vec::new());
    while let Some(byte) = bytes.next() {
        out.push(bytes.next_if(|next| byte == b'\\' && is_separator(*next)).unwrap_or(byte));
    }
    out
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], is_dialect_1: bool) -> Self {
        let mut lexer =
            Self { text, at: 0, is_dialect_1, token: Token::End, offset: 0, last_word: Vec::new() };
        lexer.next();
        lexer
    }

    /// Gives the next token, and reads the one after it.
    pub fn next(&mut self) -> Token {
        let mut following = Token::End;
        while self.at < self.text.len() {
            let start = self.at;
            let Some((token, len)) = self.token_at(&self.text[start..]) else {
                self.at += 1;
                continue;
            };
            if let Token::Word(word) | Token::Parameter(word) | Token::Field(word) = &token {
                self.last_word.clone_from(word);
            }
            self.offset = start;
            self.at += len;
            following = token;
            break;
        }
        std::mem::replace(&mut self.token, following)
    }

    /// Takes the next token if it is this symbol.
    pub fn accept(&mut self, symbol: u8) -> bool {
        self.token == Token::Symbol(symbol) && self.next() != Token::End
    }

    pub fn syntax_error(&self) -> Error {
        error_at("Syntax error", self.offset, &self.last_word)
    }

    fn token_at(&self, rest: &[u8]) -> Option<(Token, usize)> {
        if let Some(after) = rest.strip_prefix(b"=>") {
            let len = rest.len() + 1 - after.trim_ascii_start().len();
            return Some(match rest.get(len - 1) {
                Some(b'{') => (Token::Attributes, len),
                Some(b'[') => (Token::Nearest, len),
                _ => (Token::Symbol(b'='), 2),
            });
        }
        if !self.is_dialect_1 {
            let mut comparisons = ["==", "!=", "<=", ">=", "<", ">"].into_iter();
            match rest {
                [b'w', b'\'', ..] if let Some(pattern) = quoted_at(&rest[1..]) => {
                    return Some((Token::Wildcard(pattern.into()), pattern.len() + 3));
                }
                [b'"' | b'\'', ..] if let Some(text) = quoted_at(rest) => {
                    return Some((Token::Quoted(text.into()), text.len() + 2));
                }
                _ if matches!(self.token, Token::Field(_))
                    && let Some(sign) = comparisons.find(|sign| rest.starts_with(sign.as_bytes())) =>
                {
                    return Some((Token::Comparison(sign), sign.len()));
                }
                _ => {}
            }
        }
        if let [b'@', name @ ..] = rest {
            let (name, len) = word_at(name);
            return (len > 0).then_some((Token::Field(name), len + 1));
        }
        Self::term_at(rest)
            .or_else(|| b"()[]{}|-~:;%*\"".contains(&rest[0]).then_some((Token::Symbol(rest[0]), 1)))
    }

    /// A word, a number or a parameter, with any stars.
    fn term_at(rest: &[u8]) -> Option<(Token, usize)> {
        let has_star_before = rest[0] == b'*';
        let text = &rest[usize::from(has_star_before)..];
        let (token, len) = match (text, word_at(text.strip_prefix(b"$").unwrap_or(text)), number_len(text)) {
            ([b'$', ..], (name, len @ 1..), _) => (Token::Parameter(name), len + 1),
            (_, (_, len), number) if number > len => (Token::Word(text[..number].into()), number),
            (_, (word, len @ 1..), _) => (Token::Word(word), len),
            _ => return None,
        };
        let has_star_after = text.get(len) == Some(&b'*');
        let stars = usize::from(has_star_before) + usize::from(has_star_after);
        Some((
            if stars > 0 { Token::Affix(token.into(), has_star_before, has_star_after) } else { token },
            len + stars,
        ))
    }
}

pub fn error_at(cause: &str, offset: usize, word: &[u8]) -> Error {
    Error::quoting(&format!("SEARCH_SYNTAX {cause} at offset {offset} near "), word, "")
}
