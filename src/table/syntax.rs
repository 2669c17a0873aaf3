//! A command's `syntax` line, as the tree of arguments that COMMAND DOCS gives.
//!
//! `src/commands/table/README.md` has the notation. The build has checked each line, so nothing here can fail.

use std::fmt::{self, Display, Write};
use std::iter::Peekable;
use std::vec::IntoIter;

/// The names that the table gives to keys.
const KEY_NAMES: &[&str] = &["key", "key1", "key2", "newkey", "source", "destination"];

pub enum Shape {
    /// One word of the caller's, of this type.
    Value(&'static str),
    /// Nothing but its token.
    Token,
    OneOf(Vec<Argument>),
    Block(Vec<Argument>),
}

pub struct Argument {
    pub name: String,
    pub shape: Shape,
    /// A literal word that comes first.
    pub token: Option<&'static str>,
    pub is_optional: bool,
    pub is_repeated: bool,
    /// The token comes again with each repetition.
    pub repeats_token: bool,
}

type Words = Peekable<IntoIter<&'static str>>;

pub fn parse(syntax: &'static str) -> Vec<Argument> {
    let (mut words, mut rest) = (Vec::new(), syntax.trim_ascii_start());
    while !rest.is_empty() {
        let in_word = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-:".contains(byte));
        let (word, after) = rest.split_at(if rest.starts_with("...") { 3 } else { in_word.count().max(1) });
        words.push(word);
        rest = after.trim_ascii_start();
    }
    sequence(&mut words.into_iter().peekable())
}

/// A token joins the plain value that follows it.
fn sequence(words: &mut Words) -> Vec<Argument> {
    let mut arguments = Vec::<Argument>::new();
    while let Some(word) = words.next_if(|word| !matches!(*word, "|" | "]" | ")")) {
        let mut argument = if matches!(word, "[" | "(") { group(words) } else { Argument::of_word(word) };
        argument.is_optional |= word == "[";
        if words.next_if_eq(&"...").is_some() {
            argument.is_repeated = true;
            argument.repeats_token = argument.token.is_some() && !matches!(argument.shape, Shape::Token);
        }
        let is_plain = matches!(argument.shape, Shape::Value(_)) && argument.token.is_none();
        let takes_token = |last: &mut Argument| is_plain && !argument.is_optional && last.is_bare_token();
        if let Some(last) = arguments.pop_if(takes_token) {
            argument.token = last.token;
        }
        arguments.push(argument);
    }
    arguments
}

/// What follows an opening bracket, up to and with its closing one.
fn group(words: &mut Words) -> Argument {
    let mut branches = vec![block(sequence(words))];
    while words.next() == Some("|") {
        branches.push(block(sequence(words)));
    }
    if branches.len() == 1 { branches.remove(0) } else { Argument::of_parts(branches, "-or-", Shape::OneOf) }
}

fn block(mut arguments: Vec<Argument>) -> Argument {
    if arguments.len() == 1 { arguments.remove(0) } else { Argument::of_parts(arguments, "-", Shape::Block) }
}

impl Argument {
    fn new(name: String, shape: Shape, token: Option<&'static str>) -> Self {
        Self { name, shape, token, is_optional: false, is_repeated: false, repeats_token: false }
    }

    fn of_word(word: &'static str) -> Self {
        let (name, kind) = match word.split_once(':') {
            Some((name, "int")) => (name, "integer"),
            Some((name, "json")) => (name, "string"),
            Some((name, _)) => (name, "double"),
            None if KEY_NAMES.contains(&word) => (word, "key"),
            None if word == "pattern" => (word, "pattern"),
            None if word.as_bytes()[0].is_ascii_lowercase() => (word, "string"),
            None => return Self::new(word.to_ascii_lowercase(), Shape::Token, Some(word)),
        };
        Self::new(name.into(), Shape::Value(kind), None)
    }

    fn of_parts(parts: Vec<Self>, joint: &str, shape: fn(Vec<Self>) -> Shape) -> Self {
        let names: Vec<_> = parts.iter().map(|part| part.token.unwrap_or(&part.name)).collect();
        Self::new(names.join(joint).to_ascii_lowercase(), shape(parts), None)
    }

    fn is_bare_token(&self) -> bool {
        matches!(self.shape, Shape::Token) && !self.is_optional && !self.is_repeated
    }
}

/// As Redis's help writes one: `[COUNT <count>]`.
impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let joined =
            |parts: &[Self], joint| parts.iter().map(Self::to_string).collect::<Vec<_>>().join(joint);
        let body = match &self.shape {
            Shape::Value(_) => format!("<{}>", self.name),
            Shape::Token => self.token.unwrap_or_default().into(),
            Shape::OneOf(parts) if self.is_optional && !self.is_repeated => joined(parts, "|"),
            Shape::OneOf(parts) => format!("({})", joined(parts, "|")),
            Shape::Block(parts) => joined(parts, " "),
        };
        let token = self.token.filter(|_| !matches!(self.shape, Shape::Token));
        let whole = token.map_or(body.clone(), |token| format!("{token} {body}"));
        let mut text = whole.clone();
        if self.is_repeated {
            write!(text, " [{} ...]", if self.repeats_token { whole } else { body })?;
        }
        if self.is_optional { write!(f, "[{text}]") } else { f.write_str(&text) }
    }
}
