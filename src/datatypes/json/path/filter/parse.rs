//! Reads a filter.

use super::{Comparison, Condition, Operand};
use crate::datatypes::json::limits::MAX_PATH_NESTING;
use crate::datatypes::json::parse::number_of;
use crate::datatypes::json::path::parse::{Parser, expected, one_or_many, what_follows};
use crate::datatypes::json::value::Node;
use crate::resp::Outcome;

const JOINERS: &str = "and, or";
const OPERANDS: &str = "decimal, from_current, from_root, boolean_true, boolean_false, null";

const COMPARISONS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
    ("=~", Comparison::Matches),
];

impl Parser<'_> {
    /// With the bracket that ends it.
    pub(super) fn condition(&mut self, closer: &str) -> Outcome<Condition> {
        self.nesting += 1;
        if self.nesting > MAX_PATH_NESTING {
            return Err("ERR the path's filters are nested too deeply".into());
        }
        let (mut any, mut all) = (Vec::new(), Vec::new());
        loop {
            all.push(self.test()?);
            if self.take("&&") {
                continue;
            }
            if !self.take("||") && !self.take(closer) {
                const OPERATORS: &str = "ge, gt, le, lt, eq, ne, re";
                return Err(match all.last() {
                    Some(Condition::Exists(Operand::FromCurrent(steps) | Operand::FromRoot(steps))) => {
                        expected(self.at, &[OPERATORS, JOINERS, what_follows(steps)])
                    }
                    Some(Condition::Exists(_)) => expected(self.at, &[OPERATORS, JOINERS]),
                    _ => expected(self.at, &[JOINERS]),
                });
            }
            any.push(one_or_many(std::mem::take(&mut all), Condition::All));
            if self.text[self.at - 1] != b'|' {
                self.nesting -= 1;
                return Ok(one_or_many(any, Condition::Any));
            }
        }
    }

    fn test(&mut self) -> Outcome<Condition> {
        if self.take("(") {
            return self.condition(")");
        }
        let left = self.operand("single_filter")?;
        Ok(match COMPARISONS.iter().find(|(token, _)| self.take(token)) {
            Some((_, comparison)) => Condition::Compare(left, *comparison, self.operand(OPERANDS)?),
            None => Condition::Exists(left),
        })
    }

    fn operand(&mut self, wanted: &str) -> Outcome<Operand> {
        if self.take("@") {
            return self.steps().map(Operand::FromCurrent);
        }
        if self.take("$") {
            return self.steps().map(Operand::FromRoot);
        }
        let start = self.at;
        self.literal().map(Operand::Literal).ok_or_else(|| expected(start, &[wanted]))
    }

    fn literal(&mut self) -> Option<Node> {
        if let Some(index) = ["false", "true", "null"].iter().position(|word| self.take(word)) {
            return Some(if index < 2 { Node::boolean(index == 1) } else { Node::default() });
        }
        if let Some(text) = self.string() {
            return Some(Node::string(&text));
        }
        let start = self.at;
        self.integer_text()?;
        if let [b'.', b'0'..=b'9', ..] = self.text[self.at..] {
            self.at += 1;
            self.take_while(u8::is_ascii_digit);
        }
        number_of(&self.text[start..self.at]).map(Node::number)
    }
}
