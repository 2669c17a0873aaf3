//! The leaves of a query that look in TEXT fields: words, phrases and patterns.

use super::lexer::Token;
use super::parser::Parser;
use super::patterns::Pattern;
use crate::resp::args::is;
use crate::resp::{Error, Outcome};
use crate::search::definition::{Field, FieldOptions, Kind};
use crate::search::plan::{Node, Term};
use crate::search::words::{self, Splitting, fold};

const MAX_EDITS: usize = 3;
pub const NEEDS_INDEX_EMPTY: Error = Error::new(
    "SEARCH_SYNTAX Use `INDEXEMPTY` in field creation in order to index and query for empty strings",
);

impl Parser<'_> {
    pub fn text(&mut self) -> Outcome<Option<Node>> {
        match self.lexer.token.clone() {
            Token::Word(_) if self.is_dialect_1() => {
                let mut nodes = Vec::new();
                while let Token::Word(_) = self.lexer.token {
                    let word = self.value()?;
                    nodes.extend(self.word(&word, true)?);
                }
                Ok(self.all_of(nodes))
            }
            Token::Word(word) => {
                self.lexer.next();
                if is(&word, "ismissing") && self.lexer.accept(b'(') {
                    self.missing()
                } else {
                    self.word(&word, true)
                }
            }
            Token::Parameter(_) => {
                let word = self.value()?;
                self.word(&word, true)
            }
            Token::Quoted(text) => {
                self.lexer.next();
                self.phrase(&text)
            }
            Token::Symbol(b'"') if self.is_dialect_1() => self.phrase_of_tokens(),
            Token::Symbol(b'%') => {
                let edits = (0..MAX_EDITS).take_while(|_| self.lexer.accept(b'%')).count();
                let word = self.value()?;
                (0..edits).try_for_each(|_| self.expect(b'%'))?;
                self.matching(&Pattern::Fuzzy(self.normalize(&word), edits))
            }
            _ => {
                let pattern = self.pattern(&|text| self.normalize(text))?;
                self.lexer.next();
                self.matching(&pattern)
            }
        }
    }

    /// The next token as an affix or a wildcard.
    pub fn pattern(&self, normalize: &dyn Fn(&[u8]) -> Vec<u8>) -> Outcome<Pattern> {
        Ok(match &self.lexer.token {
            Token::Affix(token, before, after) => {
                Pattern::Affix(normalize(&self.value_of(token)?), *before, *after)
            }
            Token::Wildcard(pattern) => Pattern::Wildcard(normalize(match pattern.strip_prefix(b"$") {
                Some(name) => self.options.parameter(name)?,
                None => pattern,
            })),
            _ => return Err(self.lexer.syntax_error()),
        })
    }

    fn normalize(&self, text: &[u8]) -> Vec<u8> {
        words::normalize(text, self.search.index.definition.splitting())
    }

    /// The TEXT fields that words are looked for in.
    fn text_fields(&self) -> impl Iterator<Item = &Field> {
        let all = self.search.index.definition.fields.iter().enumerate();
        let searched = all.filter(|(place, _)| self.fields.as_ref().is_none_or(|fields| fields[*place]));
        searched.map(|(_, field)| field).filter(|field| matches!(field.kind, Kind::Text { .. }))
    }

    fn is_stop_word(&self, word: &[u8]) -> bool {
        !self.options.keeps_stop_words && self.search.index.terms.is_stop_word(word)
    }

    fn word(&mut self, text: &[u8], may_expand: bool) -> Outcome<Option<Node>> {
        if text.is_empty() && !self.text_fields().any(|field| field.has(FieldOptions::INDEX_EMPTY)) {
            return Err(NEEDS_INDEX_EMPTY);
        } else if self.search.index.definition.splitting() == Splitting::Redis || text.is_empty() {
            return self.term(fold(text), may_expand);
        }
        let words = self.split(text);
        if let [word] = &words[..] { self.term(word.clone(), may_expand) } else { self.in_a_row(words) }
    }

    fn term(&mut self, word: Vec<u8>, may_expand: bool) -> Outcome<Option<Node>> {
        if self.is_stop_word(&word) {
            return Ok(None);
        }
        let definition = &self.search.index.definition;
        self.search.spend(64 + definition.fields.len())?;
        let expands = may_expand && !self.options.is_verbatim && !word.is_empty();
        let is_stemmed = |field: &Field| !field.has(FieldOptions::NO_STEM);
        let stems = expands && (self.fields.is_none() || self.text_fields().any(is_stemmed));
        let language = stems.then(|| self.options.language.unwrap_or(definition.language));
        let mut terms = self.search.expand(&word, language, self.synonyms.filter(|_| expands));
        // A word that is this one's stem matches only where there is stemming.
        let stem = language.filter(|_| !self.text_fields().all(is_stemmed)).and_then(|it| it.stem(&word));
        let bare = stem.and_then(|stem| self.search.index.terms.dictionary.find(&stem));
        let bare: Vec<_> = terms.extract_if(.., |term| Some(term.number) == bare).collect();
        self.words.push(word);
        let node = Node::Terms(terms, self.fields.clone());
        if bare.is_empty() {
            return Ok(Some(node));
        }
        let is_searched = |place: usize| self.fields.as_ref().is_none_or(|fields| fields[place]);
        let stemmed =
            definition.fields.iter().enumerate().map(|(place, it)| is_searched(place) && is_stemmed(it));
        Ok(Some(Node::Or(vec![node, Node::Terms(bare, Some(stemmed.collect()))])))
    }

    fn split(&self, text: &[u8]) -> Vec<Vec<u8>> {
        let mut all = Vec::new();
        let splitting = self.search.index.definition.splitting();
        words::split(text, splitting, &mut Vec::new(), &mut |word| all.push(word.text.to_vec()));
        all
    }

    fn in_a_row(&mut self, words: Vec<Vec<u8>>) -> Outcome<Option<Node>> {
        let mut children = Vec::new();
        for word in words {
            children.extend(self.term(word, false)?);
        }
        Ok(if children.len() > 1 {
            Some(Node::Near { children, slop: 0, is_ordered: true })
        } else {
            children.pop()
        })
    }

    fn phrase(&mut self, text: &[u8]) -> Outcome<Option<Node>> {
        match text {
            [] => self.word(text, false),
            _ => self.in_a_row(self.split(text)),
        }
    }

    /// In dialect 1, where the quotes are tokens of their own.
    fn phrase_of_tokens(&mut self) -> Outcome<Option<Node>> {
        let mut words = Vec::new();
        self.expect(b'"')?;
        while words.is_empty() || !self.lexer.accept(b'"') {
            let word = fold(&self.value_of(&self.lexer.token)?);
            if self.is_stop_word(&word) {
                return Err(self.lexer.syntax_error());
            }
            match self.search.index.definition.splitting() {
                Splitting::Redis => words.push(word),
                Splitting::Unicode => words.extend(self.split(&word)),
            }
            self.lexer.next();
        }
        self.in_a_row(words)
    }

    fn matching(&self, pattern: &Pattern) -> Outcome<Option<Node>> {
        let (search, mut terms) = (self.search, Vec::new());
        let mut outcome = search.spend(search.index.terms.dictionary.end());
        if let Some(prefix) = pattern.prefix() {
            search.index.terms.visit_words(prefix, &mut |number, text| {
                if outcome.is_ok() {
                    outcome = search.spend(pattern.steps(text));
                }
                if outcome.is_ok() && pattern.matches(text) && search.knows(number) {
                    terms.push(Term { number, documents: search.statistic(&|| search.count_with(number)) });
                }
            });
        }
        // The terms stay in memory until the query has been read.
        outcome.and(search.spend(64 * terms.len()))?;
        Ok(Some(Node::Terms(terms, self.fields.clone())))
    }
}
