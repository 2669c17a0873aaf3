//! ARGREP: the elements of a range that match some patterns.

use std::borrow::Cow;

use regex_lite::{Regex, RegexBuilder};

use super::indexes::{index, limit, reply_index};
use super::value::Array;
use crate::datatypes::prelude::*;
use crate::types::glob;
use crate::work;

const MAX_PREDICATES: usize = 250;
const MAX_EXPRESSION_LEN: usize = 2048;
/// A search takes time in proportion to this and to the text's length.
const MAX_COMPILED_BYTES: usize = 128 * 1024;
const MAX_NESTING: u32 = 64;

enum Predicate<'a> {
    Exact(&'a [u8]),
    Contains(Box<[u8]>),
    Glob(glob::Search<'a>),
    Expression(Regex),
}

/// Redis matches bytes, so each becomes one character.
fn as_characters(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if text.is_ascii() => text.into(),
        _ => bytes.iter().copied().map(char::from).collect(),
    }
}

fn compile(source: &[u8], ignores_case: bool) -> Outcome<Regex> {
    if source.is_empty() {
        return Err("ERR regular expression is empty".into());
    } else if source.len() > MAX_EXPRESSION_LEN {
        return Err("ERR regular expression is too long, maximum is 2048 bytes".into());
    }
    let mut builder = RegexBuilder::new(&as_characters(source));
    builder.case_insensitive(ignores_case).dot_matches_new_line(true);
    builder.size_limit(MAX_COMPILED_BYTES).nest_limit(MAX_NESTING).build().map_err(|error| {
        match error.to_string() {
            cause if cause.contains("backreference") => {
                "ERR regular expression backreferences are not supported".into()
            }
            cause => format!("ERR invalid regular expression: {cause}").into(),
        }
    })
}

/// Finds a part in time that is linear in the text, whatever the two hold.
fn contains(text: &[u8], part: &[u8], ignores_case: bool) -> bool {
    if !ignores_case {
        return as_characters(text).contains(&*as_characters(part));
    }
    as_characters(text).to_ascii_lowercase().contains(&*as_characters(part))
}

impl<'a> Predicate<'a> {
    fn new(kind: &[u8], pattern: &'a [u8], ignores_case: bool) -> Outcome<Self> {
        Ok(match &*keyword(kind) {
            b"exact" => Self::Exact(pattern),
            b"match" if ignores_case => Self::Contains(pattern.to_ascii_lowercase().into()),
            b"match" => Self::Contains(pattern.into()),
            b"glob" => Self::Glob(glob::Search::new(pattern, ignores_case)),
            _ => Self::Expression(compile(pattern, ignores_case)?),
        })
    }

    fn matches(&self, value: &[u8], ignores_case: bool) -> bool {
        match self {
            Self::Exact(wanted) if ignores_case => value.eq_ignore_ascii_case(wanted),
            Self::Exact(wanted) => value == *wanted,
            Self::Contains(part) => part.len() <= value.len() && contains(value, part, ignores_case),
            Self::Glob(search) => search.matches(value),
            Self::Expression(regex) => {
                work::count(value.len().saturating_mul(regex.as_str().len()));
                regex.is_match(&as_characters(value))
            }
        }
    }
}

/// `None` stands for the highest index that has an element.
fn bound(word: &[u8]) -> Outcome<Option<u64>> {
    match word {
        b"-" => Ok(Some(0)),
        b"+" => Ok(None),
        _ => index(word).map(Some),
    }
}

pub fn argrep(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let bounds = [bound(args[2])?, bound(args[3])?];
    let (mut needs_all, mut ignores_case, mut with_values, mut most) = (false, false, false, usize::MAX);
    let (mut patterns, mut words) = (Vec::new(), Options(&args[4..]));
    while let Some(option) = words.keyword() {
        match &*option {
            b"exact" | b"match" | b"glob" | b"re" => patterns.push((option, words.value()?)),
            b"and" | b"or" => needs_all = &*option == b"and",
            b"limit" => most = limit(words.value()?)?,
            b"withvalues" => with_values = true,
            b"nocase" => ignores_case = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if patterns.is_empty() {
        return Err(Error::SYNTAX);
    } else if patterns.len() > MAX_PREDICATES {
        return Err("ERR too many predicates, maximum is 250".into());
    }
    let predicates = patterns.iter().map(|(kind, pattern)| Predicate::new(kind, pattern, ignores_case));
    let predicates = predicates.collect::<Outcome<Vec<_>>>()?;
    let (pending, mut count) = (out.defer(), 0);
    if let Some(array) = s.keys().get::<Array>(args[1])? {
        let [first, last] = bounds.map(|bound| bound.unwrap_or(array.end() - 1));
        array.visit(first, last, &mut |index, value| {
            work::count_bytes(value.len().saturating_mul(predicates.len()));
            let mut results = predicates.iter().map(|it| it.matches(value, ignores_case));
            if if needs_all { results.all(|it| it) } else { results.any(|it| it) } {
                if with_values {
                    out.array(2);
                }
                reply_index(out, index);
                if with_values {
                    out.bulk(value);
                }
                count += 1;
            }
            count < most
        });
    }
    for predicate in &predicates {
        if let Predicate::Glob(search) = predicate {
            search.outcome()?;
        }
    }
    out.resolve(pending, |out| out.array(count));
    Ok(())
}
