//! The filters of paths, such as `[?(@.price < 10)]`. They are in the part `json-extras`.

mod evaluate;
mod parse;
mod pattern;

use super::Step;
use super::parse::{READ_FILTER, ReadFilter};
use crate::datatypes::json::value::Node;
use crate::parts;

enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Exists(Operand),
    Compare(Operand, Comparison, Operand),
}

enum Operand {
    Literal(Node),
    FromCurrent(Vec<Step>),
    FromRoot(Vec<Step>),
}

#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Matches,
}

pub fn register() {
    let read: ReadFilter = |parser| Ok(Step::Filter(Box::new(parser.condition("]")?)));
    parts::register_in(&READ_FILTER, read);
}
