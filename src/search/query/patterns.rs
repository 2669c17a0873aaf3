//! The kinds of query word that stand for many words or tags.

/// All texts are in the case in which the index has them.
pub enum Pattern {
    /// With whether anything may come before the text, and after it.
    Affix(Vec<u8>, bool, bool),
    /// `*` is any run of characters, `?` is one, and a backslash keeps the next.
    Wildcard(Vec<u8>),
    /// With the number of characters that may be added, dropped or replaced.
    Fuzzy(Vec<u8>, usize),
}

const MIN_AFFIX_CHARACTERS: usize = 2;

/// Each character's bytes. Stray bytes go with the character before them.
pub fn characters(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|_, next| next & 0xC0 == 0x80)
}

impl Pattern {
    /// What every match starts with. `None` if the pattern is too short to match anything.
    pub fn prefix(&self) -> Option<&[u8]> {
        match self {
            Self::Affix(text, ..) if characters(text).count() < MIN_AFFIX_CHARACTERS => None,
            Self::Affix(text, false, _) => Some(text),
            Self::Wildcard(pattern) => pattern.split(|byte| b"*?\\".contains(byte)).next(),
            _ => Some(b""),
        }
    }

    /// The most steps that [`Pattern::matches`] takes.
    pub fn steps(&self, text: &[u8]) -> usize {
        match self {
            Self::Fuzzy(word, edits) if word.len().abs_diff(text.len()) > 4 * edits => 1,
            Self::Affix(_, false, _) | Self::Affix(_, _, false) => 4,
            Self::Affix(own, ..) | Self::Wildcard(own) | Self::Fuzzy(own, _) => {
                4 + text.len().saturating_mul(own.len()) / 4
            }
        }
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        match self {
            Self::Affix(affix, false, _) => text.starts_with(affix),
            Self::Affix(affix, _, false) => text.ends_with(affix),
            Self::Affix(affix, ..) => text.windows(affix.len()).any(|window| window == affix),
            Self::Wildcard(pattern) => matches_wildcard(pattern, text),
            Self::Fuzzy(word, edits) => is_within_edits(word, text, *edits),
        }
    }
}

fn without_first(text: &[u8]) -> &[u8] {
    &text[characters(text).next().map_or(0, <[u8]>::len)..]
}

/// On a mismatch, only the last star needs to take one more character.
fn matches_wildcard(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut last_star: Option<(&[u8], &[u8])> = None;
    loop {
        match (pattern, text) {
            ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                pattern = rest;
                last_star = Some((rest, text));
            }
            ([b'?', rest @ ..], [_, ..]) => (pattern, text) = (rest, without_first(text)),
            ([b'\\', wanted, rest @ ..], [byte, more @ ..]) if wanted == byte => {
                (pattern, text) = (rest, more)
            }
            ([wanted, rest @ ..], [byte, more @ ..]) if wanted == byte && *wanted != b'\\' => {
                (pattern, text) = (rest, more)
            }
            _ => {
                let Some((rest, from @ [_, ..])) = last_star else { return false };
                (pattern, text) = (rest, without_first(from));
                last_star = Some((pattern, text));
            }
        }
    }
}

/// Levenshtein's distance. With three edits at most, trying each at the first difference beats filling a table.
pub fn is_within_edits(mut left: &[u8], mut right: &[u8], edits: usize) -> bool {
    while let (Some(first), Some(second)) = (characters(left).next(), characters(right).next())
        && first == second
    {
        (left, right) = (&left[first.len()..], &right[second.len()..]);
    }
    if left.is_empty() || right.is_empty() {
        return characters(left).chain(characters(right)).nth(edits).is_none();
    }
    let (shorter_left, shorter_right) = (without_first(left), without_first(right));
    edits > 0
        && left.len().abs_diff(right.len()) <= 4 * edits
        && [(shorter_left, shorter_right), (shorter_left, right), (left, shorter_right)]
            .into_iter()
            .any(|(left, right)| is_within_edits(left, right, edits - 1))
}
