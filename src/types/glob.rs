//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\` escapes.

/// Takes O(pattern × text) at worst: only the latest star is ever retried, since whatever an
/// earlier star could still absorb, the latest can absorb as well.
pub fn matches(mut pattern: &[u8], mut text: &[u8], ignore_case: bool) -> bool {
    // In Redis not even `*` matches the empty string; callers that list everything skip the match.
    if text.is_empty() {
        return pattern.is_empty();
    }
    let mut after_star = None;
    while let [byte, rest @ ..] = text {
        match pattern {
            [b'*'] => return true,
            [b'*', tail @ ..] => {
                pattern = tail;
                after_star = Some((tail, rest));
            }
            _ => match (match_byte(pattern, *byte, ignore_case), after_star) {
                (Some(tail), _) => (pattern, text) = (tail, rest),
                (None, Some((tail, retry))) => {
                    (pattern, text) = (tail, retry);
                    after_star = retry.get(1..).map(|next| (tail, next));
                }
                (None, None) => return false,
            },
        }
    }
    pattern.iter().all(|byte| *byte == b'*')
}

/// Returns the rest of the pattern if its first token matches `byte`.
fn match_byte(pattern: &[u8], byte: u8, ignore_case: bool) -> Option<&[u8]> {
    match pattern {
        [] => None,
        [b'?', rest @ ..] => Some(rest),
        [b'[', b'^', class @ ..] => match_class(class, byte, ignore_case, false),
        [b'[', class @ ..] => match_class(class, byte, ignore_case, true),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => {
            (fold(*literal, ignore_case) == fold(byte, ignore_case)).then_some(rest)
        }
    }
}

/// A class that is never closed runs to the end of the pattern.
fn match_class(mut class: &[u8], byte: u8, ignore_case: bool, wanted: bool) -> Option<&[u8]> {
    let folded = fold(byte, ignore_case);
    let mut found = false;
    loop {
        let (hit, rest) = match class {
            [b'\\', literal, rest @ ..] => (*literal == byte, rest),
            [b']', rest @ ..] | rest @ [] => return (found == wanted).then_some(rest),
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
