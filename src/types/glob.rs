//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\` escapes.

use std::cell::Cell;

/// A search may read this many bytes of its pattern, and so many more for each byte of text. No pattern
/// shorter than the second number can run out.
const FIRST_STEPS: i64 = 1 << 25;
const STEPS_PER_BYTE: i64 = 128;

/// A pattern that runs out of steps matches nothing.
pub fn matches(pattern: &[u8], text: &[u8], ignore_case: bool) -> bool {
    Search::new(pattern, ignore_case).matches(text)
}

/// One pattern against any number of texts, in time that is at most linear in their size.
pub struct Search<'a> {
    pattern: &'a [u8],
    ignore_case: bool,
    steps: Cell<i64>,
}

impl<'a> Search<'a> {
    pub fn new(pattern: &'a [u8], ignore_case: bool) -> Self {
        Self { pattern, ignore_case, steps: Cell::new(FIRST_STEPS) }
    }

    /// Fails if it ran out of steps, after which nothing matched.
    pub fn outcome(&self) -> Result<(), &'static str> {
        match self.steps.get() {
            0.. => Ok(()),
            _ => Err("ERR the pattern takes more than 128 steps for each byte that it searches"),
        }
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        // In Redis not even `*` matches the empty string; callers that list everything skip the match.
        if text.is_empty() || self.steps.get() < 0 {
            return self.pattern.is_empty();
        }
        let allowed = self.steps.get() + STEPS_PER_BYTE * (text.len() as i64 + 1);
        let mut steps = allowed;
        let is_match = self.run(text, &mut steps);
        self.steps.set(steps);
        crate::work::count((allowed - steps) as usize / 2 + 1);
        is_match
    }

    /// Only the latest star is ever retried, since whatever an earlier star could still absorb, the latest can
    /// absorb as well.
    fn run(&self, mut text: &[u8], steps: &mut i64) -> bool {
        let (mut pattern, mut after_star) = (self.pattern, None);
        while let ([byte, rest @ ..], 0..) = (text, *steps) {
            match pattern {
                [b'*'] => return true,
                [b'*', tail @ ..] => {
                    *steps -= 1;
                    pattern = tail;
                    after_star = Some((tail, rest));
                }
                _ => {
                    let (is_match, tail) = match_byte(pattern, *byte, self.ignore_case);
                    *steps -= (pattern.len() - tail.len()) as i64;
                    match (is_match, after_star) {
                        (true, _) => (pattern, text) = (tail, rest),
                        (false, Some((tail, retry))) => {
                            (pattern, text) = (tail, retry);
                            after_star = retry.get(1..).map(|next| (tail, next));
                        }
                        (false, None) => return false,
                    }
                }
            }
        }
        let stars = pattern.iter().take_while(|byte| **byte == b'*').count();
        *steps -= stars as i64;
        stars == pattern.len() && *steps >= 0
    }
}

/// Returns whether the pattern's first token matches `byte`, and the rest of the pattern.
fn match_byte(pattern: &[u8], byte: u8, ignore_case: bool) -> (bool, &[u8]) {
    match pattern {
        [] => (false, pattern),
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => match_class(class, byte, ignore_case, false),
        [b'[', class @ ..] => match_class(class, byte, ignore_case, true),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => {
            (fold(*literal, ignore_case) == fold(byte, ignore_case), rest)
        }
    }
}

/// A class that is never closed runs to the end of the pattern.
fn match_class(mut class: &[u8], byte: u8, ignore_case: bool, wanted: bool) -> (bool, &[u8]) {
    let folded = fold(byte, ignore_case);
    let mut found = false;
    loop {
        let (hit, rest) = match class {
            [b'\\', literal, rest @ ..] => (*literal == byte, rest),
            [b']', rest @ ..] | rest @ [] => return (found == wanted, rest),
            [from, b'-', to, rest @ ..] => {
                // Redis on x86 compares range ends as signed bytes.
                let (from, to) = (*from as i8, *to as i8);
                let [low, high] = [from.min(to), from.max(to)].map(|end| fold(end as u8, ignore_case) as i8);
                ((low..=high).contains(&(folded as i8)), rest)
            }
            [literal, rest @ ..] => (fold(*literal, ignore_case) == folded, rest),
        };
        found |= hit;
        class = rest;
    }
}

fn fold(byte: u8, ignore_case: bool) -> u8 {
    if ignore_case { byte.to_ascii_lowercase() } else { byte }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_token_matches_as_in_redis() {
        for (pattern, text, expected) in [
            ("h?llo", "hello", true),
            ("h*llo**", "hllo", true),
            ("*a*b", "aabab", true),
            ("*a*b", "aaba", false),
            ("h[ae]llo", "hallo", true),
            ("h[^e]llo", "hello", false),
            ("[c-a]", "b", true),
            ("[a-]", "^", true),
            ("[\\]]", "]", true),
            ("[ab", "b", true),
            ("[]", "a", false),
            ("[^", "a", true),
            ("\\*", "a", false),
            ("a\\", "a\\", true),
            ("A", "a", false),
            ("*", "", false),
            ("", "", true),
        ] {
            assert_eq!(matches(pattern.as_bytes(), text.as_bytes(), false), expected, "{pattern} {text}");
        }
        assert!(matches(b"MAX[A-Z]*", b"maxmemory", true));
    }

    #[test]
    fn many_stars_do_not_multiply_the_work() {
        let pattern = "a*".repeat(200) + "b";
        assert!(!matches(pattern.as_bytes(), &[b'a'; 10_000], false));
    }
}
