//! HIGHLIGHT, which marks the words that a query has matched, and SUMMARIZE, which keeps only the passages around them.

use std::ops::Range;

use crate::resp::{Args, Outcome};
use crate::search::arguments::Arguments;
use crate::search::bits::Bits;
use crate::search::index::Index;
use crate::search::index::terms::{STEM, SYNONYMS};
use crate::search::language::Language;
use crate::search::plan::Node;
use crate::search::records::Synonyms;
use crate::search::words;

/// A tag is written for each match.
const MAX_TAG_LEN: usize = 256;

pub struct Highlight<'a> {
    /// None stands for all.
    pub fields: Args<'a>,
    tags: [&'a [u8]; 2],
}

pub struct Summary<'a> {
    pub fields: Args<'a>,
    fragments: usize,
    /// In words.
    len: usize,
    separator: &'a [u8],
}

fn short<'a>(args: &mut Arguments<'a>, option: &[u8]) -> Outcome<&'a [u8]> {
    let word = Some(args.value(option)?).filter(|word| word.len() <= MAX_TAG_LEN);
    Ok(word.ok_or("SEARCH_LIMIT_OVER A tag or a separator can be 256 bytes long")?)
}

impl<'a> Highlight<'a> {
    pub fn parse(args: &mut Arguments<'a>) -> Outcome<Self> {
        let fields = if args.accept("fields") { args.counted(b"FIELDS")? } else { &[] };
        let tags = if args.accept("tags") {
            [short(args, b"TAGS")?, short(args, b"TAGS")?]
        } else {
            [&b"<b>"[..], b"</b>"]
        };
        Ok(Self { fields, tags })
    }
}

impl<'a> Summary<'a> {
    pub fn parse(args: &mut Arguments<'a>) -> Outcome<Self> {
        let mut summary = Self { fields: &[], fragments: 3, len: 20, separator: b"... " };
        loop {
            if args.accept("fields") {
                summary.fields = args.counted(b"FIELDS")?;
            } else if args.accept("frags") {
                summary.fragments = args.whole_number(b"FRAGS")?;
            } else if args.accept("len") {
                summary.len = args.whole_number(b"LEN")?.max(1);
            } else if args.accept("separator") {
                summary.separator = short(args, b"SEPARATOR")?;
            } else {
                return Ok(summary);
            }
        }
    }

    /// The passages with the most matches, as ranges of words, in their order in the text.
    fn passages(&self, words: &[Marked]) -> Vec<Range<usize>> {
        let mut passages: Vec<(usize, Range<usize>)> = Vec::new();
        for place in (0..words.len()).filter(|place| words[*place].1) {
            match passages.last_mut() {
                Some((matches, last)) if last.contains(&place) => *matches += 1,
                last => {
                    let start =
                        place.saturating_sub((self.len - 1) / 2).max(last.map_or(0, |(_, last)| last.end));
                    passages.push((1, start..words.len().min(start.saturating_add(self.len))));
                }
            }
        }
        passages.sort_by_key(|(matches, _)| usize::MAX - matches);
        passages.truncate(self.fragments);
        passages.sort_by_key(|(_, passage)| passage.start);
        passages.into_iter().map(|(_, passage)| passage).collect()
    }
}

/// Where a word lies, and whether the query has matched it.
type Marked = (Range<usize>, bool);

pub struct Marker<'a> {
    index: &'a Index,
    language: Language,
    synonyms: Option<Synonyms<'a>>,
    /// By their numbers.
    terms: Bits,
}

pub fn gather_terms(node: &Node, all: &mut Bits) {
    match node {
        Node::Terms(terms, _) => terms.iter().for_each(|term| all.insert(term.number)),
        Node::And(children) | Node::Or(children) | Node::Near { children, .. } => {
            children.iter().for_each(|child| gather_terms(child, all))
        }
        Node::Optional(child) | Node::Weighted(_, child) => gather_terms(child, all),
        _ => {}
    }
}

impl<'a> Marker<'a> {
    pub fn new(index: &'a Index, root: &Node, language: Language, synonyms: Option<Synonyms<'a>>) -> Self {
        let mut terms = Bits::default();
        gather_terms(root, &mut terms);
        Self { index, language, synonyms, terms }
    }

    /// `word` is in lower case.
    pub fn matches(&self, word: &[u8]) -> bool {
        let has = |mark: &[u8], text: &[u8]| {
            self.index
                .terms
                .dictionary
                .find(&[mark, text].concat())
                .is_some_and(|number| self.terms.has(number))
        };
        let groups = self.synonyms.iter().flat_map(|synonyms| synonyms.groups_of(word));
        has(b"", word)
            || self.language.stem(word).is_some_and(|stem| has(&[STEM], &stem))
            || groups.into_iter().any(|group| has(&[SYNONYMS], &group))
    }

    pub fn rewrite(&self, text: &[u8], highlight: Option<&Highlight>, summary: Option<&Summary>) -> Vec<u8> {
        let mut words: Vec<Marked> = Vec::new();
        words::split(text, self.index.definition.splitting(), &mut Vec::new(), &mut |word| {
            words.push((word.range, self.matches(word.text)))
        });
        let mut out = Vec::new();
        let copy = |range: Range<usize>, words: &[Marked], out: &mut Vec<u8>| {
            let mut copied = range.start;
            if let Some(Highlight { tags: [open, close], .. }) = highlight {
                for (word, _) in words.iter().filter(|(_, is_match)| *is_match) {
                    [&text[copied..word.start], open, &text[word.clone()], close]
                        .into_iter()
                        .for_each(|piece| out.extend_from_slice(piece));
                    copied = word.end;
                }
            }
            out.extend_from_slice(&text[copied..range.end]);
        };
        let Some(summary) = summary else {
            copy(0..text.len(), &words, &mut out);
            return out;
        };
        let passages = summary.passages(&words);
        if passages.is_empty() {
            let end = words.get(summary.len.saturating_mul(summary.fragments.max(1)));
            return text[..end.map_or(text.len(), |(word, _)| word.start)].trim_ascii_end().into();
        }
        for passage in passages {
            copy(words[passage.start].0.start..words[passage.end - 1].0.end, &words[passage], &mut out);
            out.extend_from_slice(summary.separator);
        }
        out
    }
}
