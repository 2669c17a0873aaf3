//! The options that say what a query matches and how it scores. FT.SEARCH and FT.AGGREGATE share them.

use std::collections::BTreeMap;

use crate::resp::args::{Args, keyword};
use crate::resp::{Error, Outcome};
use crate::search::arguments::{Arguments, parse_count};
use crate::search::language::Language;
use crate::search::plan::Scorer;

/// What becomes of the sum of the terms' scores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    Plain,
    Tanh,
    OverBest,
    /// Only the document's own score counts.
    Document,
}

#[derive(Clone)]
pub struct QueryOptions<'a> {
    pub dialect: usize,
    pub parameters: BTreeMap<&'a [u8], &'a [u8]>,
    pub is_verbatim: bool,
    pub keeps_stop_words: bool,
    pub language: Option<Language>,
    pub slop: Option<u64>,
    pub is_ordered: bool,
    pub in_fields: Option<Args<'a>>,
    pub in_keys: Option<Args<'a>>,
    /// The words after each FILTER or GEOFILTER of FT.SEARCH.
    pub ranges: Vec<Args<'a>>,
    pub scorer: (Scorer, Finish),
}

impl Default for QueryOptions<'_> {
    fn default() -> Self {
        Self {
            dialect: 1,
            parameters: BTreeMap::new(),
            is_verbatim: false,
            keeps_stop_words: false,
            language: None,
            slop: None,
            is_ordered: false,
            in_fields: None,
            in_keys: None,
            ranges: Vec::new(),
            scorer: (Scorer::Bm25, Finish::Plain),
        }
    }
}

pub const MAX_RESULTS: usize = 1_000_000;

/// Reads the offset and the count that follow LIMIT.
pub fn parse_limit(args: &mut Arguments, most: usize) -> Outcome<(usize, usize)> {
    let (offset, count) =
        args.next().zip(args.next()).ok_or("SEARCH_PARSE_ARGS LIMIT requires two arguments")?;
    match parse_count(offset).zip(parse_count(count)) {
        None => Err("SEARCH_PARSE_ARGS LIMIT needs two numeric arguments".into()),
        Some((1.., 0)) => Err("SEARCH_LIMIT_OVER The `offset` of the LIMIT must be 0 when `num` is 0".into()),
        Some((_, count)) if count > most => {
            Err(format!("SEARCH_LIMIT_OVER LIMIT exceeds maximum of {most}").into())
        }
        Some((offset, _)) if offset > most => {
            Err(format!("SEARCH_LIMIT_OVER OFFSET exceeds maximum of {most}").into())
        }
        Some(limit) => Ok(limit),
    }
}

/// `position` counts from the query, which is 0.
pub fn unknown_option(word: &[u8], position: usize) -> Error {
    Error::quoting(
        "SEARCH_ARG_UNRECOGNIZED Unknown argument `",
        word,
        &format!("` at position {position} for <main>"),
    )
}

impl<'a> QueryOptions<'a> {
    /// Returns `false` if `word` is none of them.
    pub fn parse_option(&mut self, word: &[u8], args: &mut Arguments<'a>) -> Outcome<bool> {
        match &*keyword(word) {
            b"verbatim" => self.is_verbatim = true,
            b"nostopwords" => self.keeps_stop_words = true,
            b"inorder" => self.is_ordered = true,
            b"slop" => {
                self.slop = Some(args.number(b"SLOP")?).filter(|slop| *slop >= 0.0).map(|slop| slop as u64)
            }
            b"infields" => self.in_fields = Some(args.counted(b"INFIELDS")?).filter(|it| !it.is_empty()),
            b"inkeys" => self.in_keys = Some(args.counted(b"INKEYS")?),
            // A query's work has a limit in its place, and no result is ever partial.
            b"timeout" => _ = args.whole_number(b"TIMEOUT")?,
            b"language" => {
                let language = Language::named(args.value(b"LANGUAGE")?);
                self.language = Some(language.ok_or("SEARCH_QUERY_BAD No such language")?);
            }
            b"dialect" => {
                let dialect = args.next().and_then(parse_count).filter(|dialect| (1..=4).contains(dialect));
                self.dialect = dialect
                    .ok_or("SEARCH_PARSE_ARGS DIALECT requires a non negative integer >=1 and <= 4")?;
            }
            b"scorer" => self.scorer = scorer_named(args.value(b"SCORER")?)?,
            b"params" => self.parse_parameters(args.counted(b"PARAMS")?)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn parse_parameters(&mut self, words: Args<'a>) -> Outcome {
        let (pairs @ [_, ..], []) = words.as_chunks() else {
            return Err("SEARCH_ADD_ARGS Parameters must be specified in PARAM VALUE pairs".into());
        };
        for [name, value] in pairs {
            if self.parameters.insert(name, value).is_some() {
                return Err(Error::quoting("SEARCH_ADD_ARGS Duplicate parameter `", name, "`"));
            }
        }
        Ok(())
    }

    pub fn parameter(&self, name: &[u8]) -> Outcome<&'a [u8]> {
        let missing = || Error::quoting("SEARCH_PARAM_NOT_FOUND Parameter not found `", name, "`");
        self.parameters.get(name).copied().ok_or_else(missing)
    }
}

fn scorer_named(name: &[u8]) -> Outcome<(Scorer, Finish)> {
    Ok(match &*keyword(name) {
        b"bm25std" | b"bm25" => (Scorer::Bm25, Finish::Plain),
        b"bm25std.tanh" => (Scorer::Bm25, Finish::Tanh),
        b"bm25std.norm" => (Scorer::Bm25, Finish::OverBest),
        b"tfidf" => (Scorer::TfIdf, Finish::Plain),
        b"tfidf.docnorm" => (Scorer::TfIdfOverLength, Finish::Plain),
        b"dismax" => (Scorer::DisMax, Finish::Plain),
        b"docscore" => (Scorer::None, Finish::Document),
        _ => return Err(Error::quoting("SEARCH_QUERY_BAD No such scorer ", name, "")),
    })
}
