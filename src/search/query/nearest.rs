//! The clauses of a query that look in VECTOR fields: KNN and VECTOR_RANGE.

use super::fields::Named;
use super::lexer::Token;
use super::parser::{Parser, bad_attribute, unknown_attribute};
use crate::resp::args::{is, keyword};
use crate::resp::{Error, Outcome};
use crate::search::arguments::parse_count;
use crate::search::plan::order::by_document;
use crate::search::plan::{Hit, Node};
use crate::search::vector::Tuning;
use crate::text::float::{format_double, parse_double};

/// What a query has given a name, for SORTBY and for the reply.
pub struct Distances {
    pub name: Vec<u8>,
    /// In the order of the documents, each with its distance as its score.
    pub hits: Vec<Hit>,
}

impl Distances {
    pub fn of(&self, doc: u32) -> Option<f64> {
        score_in(&self.hits, doc)
    }
}

pub fn score_in(hits: &[Hit], doc: u32) -> Option<f64> {
    hits.binary_search_by_key(&doc, |hit| hit.doc).ok().map(|place| hits[place].score)
}

pub struct Nearest {
    pub field: usize,
    pub count: usize,
    pub vector: Vec<u8>,
    pub tuning: Tuning,
    pub name: Vec<u8>,
}

impl Parser<'_> {
    fn vector(&mut self) -> Outcome<Vec<u8>> {
        if let Token::Parameter(_) = self.lexer.token { self.value() } else { Err(self.lexer.syntax_error()) }
    }

    /// Takes `attributes`, and those that follow in braces. Returns the tuning, and any name for the distances.
    fn vector_attributes(
        &mut self,
        mut attributes: Vec<(Vec<u8>, Vec<u8>)>,
    ) -> Outcome<(Tuning, Option<Vec<u8>>)> {
        self.expect(b']')?;
        attributes.extend(self.attributes()?);
        let (mut tuning, mut named) = (Tuning::default(), None);
        for (name, value) in attributes {
            let bad = || bad_attribute(&name, &value);
            match &*keyword(&name) {
                b"ef_runtime" => tuning.ef = Some(parse_count(&value).filter(|ef| *ef > 0).ok_or_else(bad)?),
                b"epsilon" => {
                    tuning.epsilon = Some(parse_double(&value).filter(|it| *it > 0.0).ok_or_else(bad)?)
                }
                b"as" | b"yield_distance_as" => named = Some(value),
                // The index chooses for itself how to apply a filter.
                b"hybrid_policy" | b"batch_size" | b"shard_k_ratio" => {}
                _ => return Err(unknown_attribute(&name)),
            }
        }
        match named.as_ref().filter(|name| self.search.index.definition.field_named(name).is_some()) {
            Some(name) => {
                Err(Error::quoting("SEARCH_INDEX_EXISTS Property `", name, "` already exists in schema"))
            }
            None => Ok((tuning, named)),
        }
    }

    /// Starts at `=>[`.
    pub fn nearest(&mut self) -> Outcome<Nearest> {
        self.lexer.next();
        if !matches!(&self.lexer.token, Token::Word(word) if is(word, "knn")) {
            return Err(self.lexer.syntax_error());
        }
        self.lexer.next();
        let count =
            parse_count(&self.value_of(&self.lexer.token)?).ok_or_else(|| self.lexer.syntax_error())?;
        self.lexer.next();
        let named = self.named_field()?;
        let field = self.place_of(&named, "VECTOR")?.ok_or_else(|| self.lexer.syntax_error())?;
        let (vector, mut attributes) = (self.vector()?, Vec::new());
        while let Token::Word(_) = self.lexer.token {
            attributes.push((self.value()?, self.value()?));
        }
        let (tuning, name) = self.vector_attributes(attributes)?;
        let usual = || [b"__", &self.search.index.definition.fields[field].name[..], b"_score"].concat();
        Ok(Nearest { field, count, vector, tuning, name: name.unwrap_or_else(usual) })
    }

    /// Starts at VECTOR_RANGE.
    pub fn vector_range(&mut self, named: &Named) -> Outcome<Node> {
        self.lexer.next();
        let (radius, vector) = (self.number("radius")?, self.vector()?);
        let (tuning, name) = self.vector_attributes(Vec::new())?;
        let Some(field) = self.place_of(named, "VECTOR")? else { return Ok(Node::NOTHING) };
        if radius < 0.0 {
            let lead = "SEARCH_QUERY_BAD Error parsing vector similarity query: negative radius (";
            return Err(Error::quoting(lead, &format_double(radius), ") given in a range query"));
        }
        self.search.spend(32 * self.search.index.documents.count())?;
        let found = self.search.with_vectors(field, &vector, &|vectors, stored| {
            vectors.within(&vector, radius, None, &tuning, stored)
        })?;
        let hits = by_document(&found);
        let node = Node::Listed(hits.iter().map(|hit| hit.doc).collect());
        self.distances.extend(name.map(|name| Distances { name, hits }));
        Ok(node)
    }
}
