//! The expression of VSIM's FILTER, as a program for a stack of values.

mod attributes;
mod parse;

use std::borrow::Cow;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::text::float::parse_double_leniently;
use crate::work;

#[derive(Clone)]
enum Value<'a> {
    Null,
    Number(f64),
    Text(Cow<'a, [u8]>),
    List(Rc<[Value<'a>]>),
}

impl Value<'_> {
    fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) => parse_double_leniently(text).unwrap_or(0.0),
            Self::Null | Self::List(_) => 0.0,
        }
    }

    fn is_true(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(_) => true,
        }
    }

    /// Values of different kinds are compared as numbers.
    fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Null, Self::Null) => true,
            (Self::Null, _) | (_, Self::Null) => false,
            _ => self.number() == other.number(),
        }
    }

    fn is_in(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::List(items)) => {
                work::count(items.len());
                items.iter().any(|item| self.equals(item))
            }
            (Self::Text(part), Self::Text(text)) => {
                work::count(text.len());
                part.is_empty() || text.windows(part.len()).any(|it| it == &**part)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Not,
}

impl Operator {
    /// `Not` takes only `b`.
    fn apply<'a>(self, a: &Value<'a>, b: &Value<'a>) -> f64 {
        match self {
            Self::Or => (a.is_true() || b.is_true()).into(),
            Self::And => (a.is_true() && b.is_true()).into(),
            Self::Equal => a.equals(b).into(),
            Self::Unequal => (!a.equals(b)).into(),
            Self::Less => (a.number() < b.number()).into(),
            Self::AtMost => (a.number() <= b.number()).into(),
            Self::Greater => (a.number() > b.number()).into(),
            Self::AtLeast => (a.number() >= b.number()).into(),
            Self::In => a.is_in(b).into(),
            Self::Add => a.number() + b.number(),
            Self::Subtract => a.number() - b.number(),
            Self::Multiply => a.number() * b.number(),
            Self::Divide => a.number() / b.number(),
            Self::Remainder => a.number() % b.number(),
            Self::Power => a.number().powf(b.number()),
            Self::Not => (!b.is_true()).into(),
        }
    }
}

enum Step<'a> {
    Constant(Value<'a>),
    Field(&'a [u8]),
    Apply(Operator),
}

/// Its steps never lack an operand, and leave one value.
pub struct Filter<'a>(Vec<Step<'a>>);

impl Filter<'_> {
    /// An element fails if it has no attributes, or lacks any field that the filter names.
    pub fn accepts(&self, attributes: &[u8]) -> bool {
        !attributes.is_empty() && self.evaluate(attributes).is_some_and(|value| value.is_true())
    }

    fn evaluate<'a>(&'a self, attributes: &'a [u8]) -> Option<Value<'a>> {
        work::count(4 * self.0.len());
        let mut stack = SmallVec::<[Value<'a>; 8]>::new();
        for step in &self.0 {
            let value = match step {
                Step::Constant(value) => value.clone(),
                Step::Field(name) => attributes::field(attributes, name)?,
                Step::Apply(operator) => {
                    let b = stack.pop()?;
                    let a = if *operator == Operator::Not { Value::Null } else { stack.pop()? };
                    Value::Number(operator.apply(&a, &b))
                }
            };
            stack.push(value);
        }
        stack.pop()
    }
}
