//! The structure of a query: its operators, groups and attributes. `text`, `fields` and `nearest` read the leaves.
//!
//! It plans as it reads, so each word has become the index's terms. `None` in place of a node is a stop word, which is
//! as if it were not there.

use std::rc::Rc;

use super::lexer::{Lexer, Token};
use super::nearest::{Distances, Nearest};
use super::options::QueryOptions;
use crate::resp::args::keyword;
use crate::resp::{Error, Outcome};
use crate::search::arguments::parse_count;
use crate::search::plan::{Node, Search};
use crate::search::records::Synonyms;
use crate::text::float::parse_double;

pub const MAX_LEN: usize = 1 << 20;
pub const MAX_NESTING: usize = 64;

pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub search: &'a Search<'a>,
    pub options: &'a QueryOptions<'a>,
    pub synonyms: Option<&'a Synonyms<'a>>,
    /// The TEXT fields that words are looked for in, by their place in the schema. `None` is all.
    pub fields: Option<Rc<[bool]>>,
    /// Those that VECTOR_RANGE clauses have named.
    pub distances: Vec<Distances>,
    /// The words of the query as it has them, in lower case, but for stop words and patterns.
    pub words: Vec<Vec<u8>>,
    depth: usize,
}

pub struct Query {
    pub root: Node,
    pub nearest: Option<Nearest>,
    pub distances: Vec<Distances>,
    pub words: Vec<Vec<u8>>,
}

pub fn parse<'a>(
    text: &'a [u8],
    search: &'a Search<'a>,
    options: &'a QueryOptions<'a>,
    synonyms: Option<&'a Synonyms<'a>>,
) -> Outcome<Query> {
    if text.len() > MAX_LEN {
        return Err("SEARCH_LIMIT_OVER A query can be 1 MiB long".into());
    }
    let schema = &search.index.definition.fields;
    let fields =
        options.in_fields.map(|names| schema.iter().map(|it| names.contains(&&it.name[..])).collect());
    let lexer = Lexer::new(text, options.dialect == 1);
    let mut parser = Parser {
        lexer,
        search,
        options,
        synonyms,
        fields,
        distances: Vec::new(),
        words: Vec::new(),
        depth: 0,
    };
    let root = if parser.lexer.token == Token::End { None } else { parser.group()? };
    let nearest = if parser.lexer.token == Token::Nearest && options.dialect > 1 {
        Some(parser.nearest()?)
    } else {
        None
    };
    if parser.lexer.token != Token::End {
        return Err(parser.lexer.syntax_error());
    }
    Ok(Query {
        root: root.unwrap_or(Node::NOTHING),
        nearest,
        distances: parser.distances,
        words: parser.words,
    })
}

fn combine(mut nodes: Vec<Node>, join: impl FnOnce(Vec<Node>) -> Node) -> Option<Node> {
    if nodes.len() > 1 { Some(join(nodes)) } else { nodes.pop() }
}

impl Parser<'_> {
    pub fn is_dialect_1(&self) -> bool {
        self.options.dialect == 1
    }

    pub fn expect(&mut self, symbol: u8) -> Outcome {
        if self.lexer.accept(symbol) { Ok(()) } else { Err(self.lexer.syntax_error()) }
    }

    /// A word as it is, or a parameter's value.
    pub fn value_of(&self, token: &Token) -> Outcome<Vec<u8>> {
        match token {
            Token::Word(word) => Ok(word.clone()),
            Token::Parameter(name) if !self.is_dialect_1() => {
                let value = self.options.parameter(name)?;
                // A long one can be named many times.
                self.search.spend(value.len())?;
                Ok(value.into())
            }
            _ => Err(self.lexer.syntax_error()),
        }
    }

    pub fn value(&mut self) -> Outcome<Vec<u8>> {
        let value = self.value_of(&self.lexer.token)?;
        self.lexer.next();
        Ok(value)
    }

    /// The whole query, or what lies in parentheses.
    fn group(&mut self) -> Outcome<Option<Node>> {
        if self.lexer.accept(b'*') {
            return Ok(Some(Node::All));
        }
        if self.is_dialect_1() { self.sequence() } else { self.alternatives() }
    }

    /// In dialect 1 a bar binds tighter than a space, and in the others less tight.
    pub fn alternatives(&mut self) -> Outcome<Option<Node>> {
        let mut nodes = Vec::new();
        loop {
            nodes.extend(if self.is_dialect_1() { self.unit()? } else { self.sequence()? });
            if !self.lexer.accept(b'|') {
                return Ok(combine(nodes, Node::Or));
            }
        }
    }

    fn sequence(&mut self) -> Outcome<Option<Node>> {
        let mut nodes = Vec::new();
        loop {
            nodes.extend(if self.is_dialect_1() { self.alternatives()? } else { self.unit()? });
            if matches!(self.lexer.token, Token::End | Token::Nearest | Token::Symbol(b')' | b'|')) {
                return Ok(self.all_of(nodes));
            }
        }
    }

    pub fn all_of(&self, nodes: Vec<Node>) -> Option<Node> {
        let QueryOptions { slop, is_ordered, .. } = *self.options;
        combine(nodes, |children| match slop {
            None if !is_ordered => Node::And(children),
            _ => Node::Near { children, slop: slop.unwrap_or(u64::MAX), is_ordered },
        })
    }

    /// One term, with what precedes it and its attributes.
    pub fn unit(&mut self) -> Outcome<Option<Node>> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err("SEARCH_LIMIT_OVER A query can be nested 64 deep".into());
        }
        let mut node = match self.lexer.token {
            Token::Symbol(sign @ (b'-' | b'~')) => {
                self.lexer.next();
                let covered = if self.is_dialect_1() { self.sequence()? } else { self.unit()? };
                covered.map(|node| match node {
                    _ if sign == b'~' => Node::Optional(node.into()),
                    Node::Not(twice) => *twice,
                    _ => Node::Not(node.into()),
                })
            }
            Token::Symbol(b'(') => {
                self.lexer.next();
                let node = self.group()?;
                self.expect(b')')?;
                node
            }
            Token::Field(_) => self.field_clause()?,
            _ => self.text()?,
        };
        for (name, value) in self.attributes()? {
            node = Some(with_attribute(node.unwrap_or(Node::NOTHING), &name, &value)?);
        }
        self.depth -= 1;
        Ok(node)
    }

    /// The names and values of a `=>{…}`, if one comes next.
    pub fn attributes(&mut self) -> Outcome<Vec<(Vec<u8>, Vec<u8>)>> {
        let mut attributes = Vec::new();
        if self.lexer.token == Token::Attributes {
            self.lexer.next();
            while let Token::Parameter(name) = self.lexer.token.clone()
                && attributes.len() < 8
            {
                self.lexer.next();
                self.expect(b':')?;
                attributes.push((name, self.value()?));
                if !self.lexer.accept(b';') {
                    break;
                }
            }
            self.expect(b'}')?;
        }
        Ok(attributes)
    }
}

pub fn unknown_attribute(name: &[u8]) -> Error {
    Error::quoting("SEARCH_OPTION_INVALID Invalid attribute ", name, "")
}

pub fn bad_attribute(name: &[u8], value: &[u8]) -> Error {
    Error::join(&[b"SEARCH_SYNTAX Invalid value (", &value[..value.len().min(64)], b") for `", name, b"`"])
}

fn with_attribute(node: Node, name: &[u8], value: &[u8]) -> Outcome<Node> {
    let bad = || bad_attribute(name, value);
    let (mut new_slop, mut new_order) = (None, None);
    match (&*keyword(name), &*keyword(value)) {
        (b"weight", _) => {
            let weight = parse_double(value).filter(|weight| (0.0..f64::INFINITY).contains(weight));
            return Ok(Node::Weighted(weight.ok_or_else(bad)?, node.into()));
        }
        (b"slop", b"-1") => new_slop = Some(u64::MAX),
        (b"slop", _) => new_slop = Some(parse_count(value).ok_or_else(bad)? as u64),
        (b"inorder", b"true" | b"1") => new_order = Some(true),
        (b"inorder", b"false" | b"0") => new_order = Some(false),
        (b"phonetic", b"false" | b"0") => return Ok(node),
        (b"phonetic", _) => return Err("SEARCH_PARSE_ARGS Minium does not support PHONETIC matching".into()),
        (b"inorder", _) => return Err(bad()),
        _ => return Err(unknown_attribute(name)),
    }
    let (children, slop, is_ordered) = match node {
        Node::And(children) => (children, u64::MAX, false),
        Node::Near { children, slop, is_ordered } => (children, slop, is_ordered),
        Node::Weighted(weight, child) => {
            return Ok(Node::Weighted(weight, with_attribute(*child, name, value)?.into()));
        }
        _ => return Ok(node),
    };
    Ok(Node::Near { children, slop: new_slop.unwrap_or(slop), is_ordered: new_order.unwrap_or(is_ordered) })
}
