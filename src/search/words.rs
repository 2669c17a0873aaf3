//! Cutting text into words, in lower case.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Splitting {
    /// Only space, tab and ASCII punctuation separate, and a backslash keeps the next of those.
    Redis,
    /// Any space or punctuation separates, and Latin accents are dropped. In scripts that are written without spaces,
    /// or that attach endings as Korean does, each character is a word. A query finds a run of them as a phrase.
    Unicode,
}

pub struct Word<'a> {
    pub text: &'a [u8],
    /// Where it lies in the original.
    pub range: Range<usize>,
    /// It is one character of a script in which each is a word.
    pub is_character: bool,
}

/// The plain letters of U+00E0 to U+017F, with a space where a character stays as it is.
const PLAIN_LETTERS: &[u8; 160] = b"aaaaaa ceeeeiiii nooooo ouuuuy y\
    aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiii  jjkk llllllllllnnnnnn   oooooo  rrrrrrsssssssstttttt\
    uuuuuuuuuuuuwwyyyzzzzzzs";

#[inline]
pub fn is_separator(byte: u8) -> bool {
    byte != b'_' && (byte.is_ascii_punctuation() || byte == b' ' || byte == b'\t')
}

fn separates(character: char) -> bool {
    matches!(u32::from(character), 0..=0x2F | 0x3A..=0x40 | 0x5B..=0x60 | 0x7B..=0xA9 | 0xAB..=0xB4 | 0xB6..=0xB9
        | 0xBB..=0xBF | 0xD7 | 0xF7 | 0x37E | 0x387 | 0x589 | 0x5BE | 0x60C | 0x61B | 0x61F | 0x6D4 | 0x964 | 0x965
        | 0x1360..=0x1368 | 0x2000..=0x206F | 0x20A0..=0x20CF | 0x2190..=0x25FF | 0x2E00..=0x2E7F | 0x3000..=0x3004
        | 0x3008..=0x3020 | 0x30FB | 0xFE10..=0xFE6F | 0xFEFF | 0xFF5F..=0xFF65)
}

/// Thai and Lao, Burmese, Khmer, symbols, Chinese, Japanese, Korean and emoji.
fn stands_alone(character: char) -> bool {
    matches!(u32::from(character), 0xE00..=0xEFF | 0x1000..=0x109F | 0x1100..=0x11FF | 0x1780..=0x17FF
        | 0x2600..=0x2BFF | 0x2E80..=0xA4CF | 0xAC00..=0xD7FF | 0xF900..=0xFAFF | 0xFF66..=0xFFDF | 0x1F000..=0x3FFFF)
}

/// Accents that follow their letter, the soft hyphen, joiners, and the marks that choose an emoji's look.
fn is_dropped(character: char) -> bool {
    matches!(u32::from(character), 0xAD | 0x300..=0x36F | 0x200C | 0x200D | 0xFE00..=0xFE0F)
}

/// The character at the start and its length, or `None` if the bytes there are not UTF-8.
fn first_character(bytes: &[u8]) -> Option<(char, usize)> {
    let len = (bytes.first()?.leading_ones() as usize).max(1);
    Some((str::from_utf8(bytes.get(..len)?).ok()?.chars().next()?, len))
}

fn push_lowered(character: char, splitting: Splitting, out: &mut Vec<u8>) {
    for lower in character.to_lowercase() {
        match PLAIN_LETTERS.get((lower as usize).wrapping_sub(0xE0)) {
            Some(plain @ b'a'..) if splitting == Splitting::Unicode => out.push(*plain),
            _ if splitting == Splitting::Unicode && is_dropped(lower) => {}
            // Upper case has only one sigma.
            _ if lower == 'ς' => out.extend_from_slice("σ".as_bytes()),
            _ => out.extend_from_slice(lower.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// In lower case. Bytes that are not UTF-8 stay as they are.
pub fn fold(text: &[u8]) -> Vec<u8> {
    normalize(text, Splitting::Redis)
}

/// As an index has its words, but not cut up.
pub fn normalize(mut text: &[u8], splitting: Splitting) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    while let Some(byte) = text.first() {
        let character = if byte.is_ascii() { None } else { first_character(text) };
        match character {
            Some((character, _)) => push_lowered(character, splitting, &mut out),
            None => out.push(byte.to_ascii_lowercase()),
        }
        text = &text[character.map_or(1, |(_, len)| len)..];
    }
    out
}

/// Gives each word to `visit`. `word` is room to build them in.
pub fn split(text: &[u8], splitting: Splitting, word: &mut Vec<u8>, visit: &mut dyn FnMut(Word)) {
    let mut end_word = |word: &mut Vec<u8>, range: Range<usize>, is_character: bool| {
        if !word.is_empty() {
            visit(Word { text: word, range, is_character });
            word.clear();
        }
    };
    word.clear();
    let (mut start, mut at) = (0, 0);
    while let Some(&byte) = text.get(at) {
        let mut len = 1;
        let mut is_break = false;
        if (byte | 0x20).wrapping_sub(b'a') < 26 || byte.wrapping_sub(b'0') < 10 {
            word.push(byte | 0x20);
        } else if byte >= 0x80 {
            match first_character(&text[at..]) {
                None => word.push(byte),
                Some((character, size)) => {
                    len = size;
                    // Full-width letters and digits are ASCII's.
                    let character = match character {
                        '！'..='～' if splitting == Splitting::Unicode => {
                            char::from((character as u32 - 0xFEE0) as u8)
                        }
                        _ => character,
                    };
                    if splitting == Splitting::Redis || is_dropped(character) {
                        push_lowered(character, splitting, word);
                    } else if separates(character) {
                        is_break = true;
                    } else if stands_alone(character) {
                        end_word(word, start..at, false);
                        word.extend_from_slice(&text[at..at + len]);
                        end_word(word, at..at + len, true);
                        is_break = true;
                    } else {
                        push_lowered(character, splitting, word);
                    }
                }
            }
        } else if splitting == Splitting::Unicode {
            is_break = true;
        } else if let [b'\\', kept, ..] = text[at..]
            && is_separator(kept)
        {
            word.push(kept);
            len = 2;
        } else if byte == b'_' {
            word.push(byte);
        } else {
            is_break = is_separator(byte);
        }
        if is_break {
            end_word(word, start..at, false);
            start = at + len;
        }
        at += len;
    }
    end_word(word, start..at, false);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str, splitting: Splitting) -> String {
        let mut all = Vec::new();
        split(text.as_bytes(), splitting, &mut Vec::new(), &mut |word| {
            all.push(String::from_utf8(word.text.into()).unwrap())
        });
        all.join("|")
    }

    #[test]
    fn redis_splits_only_at_ascii_punctuation() {
        assert_eq!(words("Ab_c, well\\-known\nx—É 東京", Splitting::Redis), "ab_c|well-knownx—é|東京");
    }

    #[test]
    fn collections_split_at_any_punctuation_and_drop_accents() {
        let text = "Café—cafe\u{301}\nŁÓDŹ İş œ_ß ＡＢ１、東京tower 학교 ΟΔΟΣ οδος";
        assert_eq!(words(text, Splitting::Unicode), "cafe|cafe|lodz|is|œ|ß|ab1|東|京|tower|학|교|οδοσ|οδοσ");
    }
}
