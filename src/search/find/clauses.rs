//! Reads the arguments of MINIUM.FIND. No argument is ever read as a query, so users' text stays text.

use std::rc::Rc;

use super::cursor::Cursor;
use crate::datatypes::geo::Point;
use crate::resp::args::keyword;
use crate::resp::{Args, Error, Outcome};
use crate::search::arguments::Arguments;
use crate::search::definition::Definition;
use crate::search::index::column::Contents;
use crate::search::plan::{Node, Search, Term};
use crate::search::records::Synonyms;
use crate::search::vector::Tuning;
use crate::search::words;
use crate::text::float::parse_double;

const DEFAULT_LIMIT: usize = 20;
const MAX_WORDS: usize = 1024;

pub enum Clause<'a> {
    Tags(usize, Args<'a>),
    Text { text: &'a [u8], fields: Option<Rc<[bool]>>, ends_in_prefix: bool },
    Other(Node),
}

pub struct Request<'a> {
    /// Each with whether it is negated.
    pub clauses: Vec<(bool, Clause<'a>)>,
    pub near: Option<(usize, &'a [u8])>,
    /// A field, and whether it descends.
    pub sort: Option<(usize, bool)>,
    pub limit: usize,
    pub after: Option<Cursor>,
    pub with_cursors: bool,
    pub is_packed: bool,
    pub tuning: Tuning,
}

/// An empty `kind` stands for any.
fn field(definition: &Definition, name: &[u8], kind: &str) -> Outcome<usize> {
    let found =
        definition.field_named(name).filter(|it| definition.fields[*it].kind.name().starts_with(kind));
    found.ok_or_else(|| Error::quoting("SEARCH_INDEX_OUTDATED The index has no fitting field '", name, "'"))
}

/// The nearest number within a range whose end this is.
pub fn parse_bound(word: &[u8], is_min: bool) -> Option<f64> {
    let Some(excluded) = word.strip_prefix(b"(") else { return parse_double(word) };
    Some(exclude(parse_double(excluded)?, is_min))
}

/// NaN, which makes a range empty, if no number lies beyond it.
pub fn exclude(end: f64, is_min: bool) -> f64 {
    let next = if is_min { end.next_up() } else { end.next_down() };
    if next == end { f64::NAN } else { next }
}

impl<'a> Request<'a> {
    pub fn parse(definition: &Definition, words: Args<'a>) -> Outcome<Self> {
        let mut request = Self {
            clauses: Vec::new(),
            near: None,
            sort: None,
            limit: DEFAULT_LIMIT,
            after: None,
            with_cursors: false,
            is_packed: false,
            tuning: Tuning::default(),
        };
        let mut args = Arguments(words);
        while !args.0.is_empty() {
            let is_negated = args.accept("not");
            let word = args.value(b"NOT")?;
            let mut field_of = |kind| field(definition, args.value(word)?, kind);
            let name = keyword(word);
            let clause = match &*name {
                b"tag" => Clause::Tags(field_of("TAG")?, args.counted(word)?),
                b"missing" => Clause::Other(Node::Missing(field_of("")?)),
                b"number" => {
                    let (field, mut any) = (field_of("NUMERIC")?, Vec::new());
                    for value in args.counted(word)? {
                        let value = parse_double(value).ok_or(Error::NOT_FLOAT)?;
                        any.push(Node::Range { field, min: value, max: value });
                    }
                    Clause::Other(Node::Or(any))
                }
                b"range" => {
                    let field = field_of("NUMERIC")?;
                    let mut bound = |is_min| parse_bound(args.value(word)?, is_min).ok_or(Error::NOT_FLOAT);
                    Clause::Other(Node::Range { field, min: bound(true)?, max: bound(false)? })
                }
                b"within" => {
                    let field = field_of("GEO")?;
                    let centre = Point { longitude: args.number(word)?, latitude: args.number(word)? };
                    if !centre.is_on_map() {
                        return Err("SEARCH_SYNTAX Invalid GeoFilter lat/lon".into());
                    }
                    Clause::Other(Node::Within { field, centre, metres: args.number(word)? })
                }
                b"text" | b"prefix" => {
                    let (text, names) = (args.value(word)?, args.counted(word)?);
                    let mut fields = vec![false; definition.fields.len()];
                    for name in names {
                        fields[field(definition, name, "TEXT")?] = true;
                    }
                    let fields = (!names.is_empty()).then(|| fields.into());
                    Clause::Text { text, fields, ends_in_prefix: name[0] == b'p' }
                }
                other => {
                    match other {
                        _ if is_negated => return Err(Error::SYNTAX),
                        b"near" => request.near = Some((field_of("VECTOR")?, args.value(word)?)),
                        b"sortby" => {
                            request.sort = Some((field_of("")?, !args.accept("asc") && args.accept("desc")))
                        }
                        b"limit" => request.limit = args.whole_number(word)?,
                        b"after" => request.after = Some(Cursor::parse(args.value(word)?)?),
                        b"ef" => request.tuning.ef = Some(args.whole_number(word)?),
                        b"packed" => request.is_packed = true,
                        b"withcursors" => request.with_cursors = true,
                        _ => return Err(Error::SYNTAX),
                    }
                    continue;
                }
            };
            request.clauses.push((is_negated, clause));
        }
        Ok(request)
    }

    pub fn is_ranked(&self) -> bool {
        let has_text = self.clauses.iter().any(|clause| matches!(clause, (false, Clause::Text { .. })));
        has_text && self.near.is_none() && self.sort.is_none()
    }
}

impl Clause<'_> {
    pub fn plan(self, search: &Search, synonyms: Option<&Synonyms>) -> Outcome<Node> {
        match self {
            Self::Other(node) => Ok(node),
            Self::Text { text, fields, ends_in_prefix } => {
                plan_text(search, synonyms, text, fields, ends_in_prefix)
            }
            Self::Tags(field, values) => {
                let Contents::Tags(all) = &search.index.columns[field].contents else {
                    return Ok(Node::NOTHING);
                };
                let tags = values.iter().filter_map(|value| all.dictionary.find(value)).collect();
                Ok(Node::Tags { field, tags, is_scored: false })
            }
        }
    }
}

/// Every word must be there. Characters that stand together in the text, each a word, must do so in the document.
fn plan_text(
    search: &Search,
    synonyms: Option<&Synonyms>,
    text: &[u8],
    fields: Option<Rc<[bool]>>,
    ends_in_prefix: bool,
) -> Outcome<Node> {
    let (definition, mut all, mut count) = (&search.index.definition, Vec::new(), 0);
    let mut run_end = None;
    words::split(text, definition.splitting(), &mut Vec::new(), &mut |word| {
        count += 1;
        if count > MAX_WORDS || search.index.terms.is_stop_word(word.text) {
            return;
        }
        let mut terms =
            search.expand(word.text, (!word.is_character).then_some(definition.language), synonyms);
        if ends_in_prefix && word.range.end == text.len() && !word.is_character {
            add_completions(search, word.text, &mut terms);
        }
        let node = Node::Terms(terms, fields.clone());
        match all.last_mut() {
            Some(Node::Near { children, .. }) if word.is_character && run_end == Some(word.range.start) => {
                children.push(node)
            }
            _ if word.is_character => {
                all.push(Node::Near { children: vec![node], slop: 0, is_ordered: true })
            }
            _ => all.push(node),
        }
        run_end = word.is_character.then_some(word.range.end);
    });
    if count > MAX_WORDS {
        Err("SEARCH_LIMIT_OVER A text can have 1024 words".into())
    } else {
        Ok(Node::And(all))
    }
}

/// They score as one term, so that a rare ending does not outrank the word itself.
fn add_completions(search: &Search, prefix: &[u8], terms: &mut Vec<Term>) {
    let (known, mut having) = (terms.len(), 0u32);
    search.index.terms.visit_words(prefix, &mut |number, text| {
        let count = search.count_own(number).unwrap_or(search.index.terms.get(number).postings.documents);
        having = having.saturating_add(count);
        if text != prefix && count > 0 {
            terms.push(Term { number, documents: 0 });
        }
    });
    let documents = search.statistic(&|| having);
    terms[known..].iter_mut().for_each(|term| term.documents = documents);
}
