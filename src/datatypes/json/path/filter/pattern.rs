//! The regular expressions of filters. A search takes time in proportion to the text's length times the pattern's size.

use std::borrow::Cow;

use regex_lite::{Regex, RegexBuilder};

use crate::datatypes::json::limits::Budget;
use crate::datatypes::json::value::View;
use crate::resp::{Error, Outcome};

const MAX_LEN: usize = 1024;
const MAX_NESTING: u32 = 32;
/// The library does not tell a compiled pattern's size, so these limits are tried in turn.
const SIZES: [usize; 4] = [512, 2 << 10, 8 << 10, 32 << 10];
/// A search takes a step for so many bytes of the compiled pattern, at each byte of the text.
const BYTES_PER_STEP: usize = 256;
const MAX_KEPT: usize = 8;

const TOO_LARGE: Error = Error::new("ERR the path's regular expression is too large");

struct Pattern {
    source: Box<[u8]>,
    /// `None` if it is malformed.
    regex: Option<Regex>,
    size: usize,
}

/// Those that one path has used last.
#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn is_match(&mut self, text: View, pattern: View, budget: &mut Budget) -> Outcome<bool> {
        budget.spend(pattern.steps())?;
        let (Some(text), Some(source)) = (text.string(), pattern.string()) else { return Ok(false) };
        let index = match self.0.iter().position(|it| *it.source == *source) {
            Some(index) => index,
            None => {
                self.0.truncate(MAX_KEPT - 1);
                self.0.push(compile(source, budget)?);
                self.0.len() - 1
            }
        };
        let Pattern { regex: Some(regex), size, .. } = &self.0[index] else { return Ok(false) };
        budget.spend((text.len() + 1).saturating_mul(size / BYTES_PER_STEP))?;
        Ok(regex.is_match(&folded(text, source)))
    }
}

fn compile(source: &[u8], budget: &mut Budget) -> Outcome<Pattern> {
    if source.len() > MAX_LEN {
        return Err(TOO_LARGE);
    }
    let mut builder = RegexBuilder::new(&folded(source, source));
    for size in SIZES {
        budget.spend(size + source.len())?;
        match builder.nest_limit(MAX_NESTING).size_limit(size).build() {
            Err(error) if error.to_string().ends_with("size limit") => {}
            built => return Ok(Pattern { source: source.into(), regex: built.ok(), size }),
        }
    }
    Err(TOO_LARGE)
}

/// The library ignores case only in ASCII. For a pattern that starts with `(?i)`, this lowers the other letters.
fn folded<'a>(text: &'a [u8], pattern: &[u8]) -> Cow<'a, str> {
    let text = str::from_utf8(text).unwrap_or_default();
    if text.is_ascii() || !pattern.starts_with(b"(?i)") {
        return text.into();
    }
    let lower = |letter: char| letter.to_lowercase().next().filter(|_| !letter.is_ascii()).unwrap_or(letter);
    text.chars().map(lower).collect()
}
