//! The expressions of APPLY and FILTER, in an aggregation and in the definition of an index.
//!
//! An expression is compiled to a flat program for a stack of values, so neither running nor dropping a long one
//! recurses. It knows nothing of documents: the caller gives it the values of the properties that it names.

mod calendar;
mod functions;
mod parse;
mod strings;
#[cfg(test)]
mod tests;
mod time_format;
mod value;

use std::cmp::Ordering;

use functions::Function;
pub use value::Value;

use crate::resp::{Error, Outcome};
use crate::work;

pub const MAX_LEN: usize = 64 << 10;
pub const MAX_NESTING: usize = 64;
/// The bytes of text that one evaluation may read and make, which also bounds its result.
pub const MAX_TEXT: usize = 8 << 20;
const TOO_MUCH_TEXT: Error = Error::new("SEARCH_LIMIT_OVER An expression may handle 8 MB of text in one row");

/// The property that `matched_terms()` reads. No `@name` can spell it.
pub const MATCHED_TERMS: &[u8] = b"matched_terms()";

pub struct Expression {
    steps: Vec<Step>,
    properties: Vec<Box<[u8]>>,
}

enum Step {
    Constant(Value),
    Property(usize),
    Not,
    Negate,
    /// Makes 1 or 0 of a value.
    Truth,
    Arithmetic(u8),
    /// Whether it holds for the left value being less, equal and greater.
    Compare([bool; 3]),
    Call(Function, usize),
    /// Goes to a step if the top value's truth is this one, and else drops the value.
    ShortCircuit(bool, usize),
    /// Takes the top value, and goes to a step if it is false.
    Unless(usize),
    Jump(usize),
}

impl Expression {
    pub fn parse(text: &[u8]) -> Outcome<Self> {
        parse::parse(text)
    }

    /// The names that it reads, without `@`, in order of first mention.
    pub fn properties(&self) -> &[Box<[u8]>] {
        &self.properties
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        let constants =
            self.steps.iter().map(|step| if let Step::Constant(it) = step { it.size() } else { 0 });
        size_of::<Step>() * self.steps.capacity() + constants.sum::<usize>()
    }

    /// `values` are those of [`Expression::properties`].
    pub fn evaluate(&self, values: &[Value]) -> Outcome<Value> {
        let mut stack = Vec::with_capacity(8);
        let pop = |stack: &mut Vec<Value>| stack.pop().unwrap_or_default();
        let mut handled = 0;
        let mut next = 0;
        work::count(work::PER_ENTRY * self.steps.len());
        while let Some(step) = self.steps.get(next) {
            next += 1;
            let result = match *step {
                Step::Constant(ref value) => value.clone(),
                Step::Property(index) => values.get(index).cloned().unwrap_or_default(),
                Step::Not => (!pop(&mut stack).is_true()).into(),
                Step::Truth => pop(&mut stack).is_true().into(),
                Step::Negate => {
                    let value = pop(&mut stack);
                    charge(&mut handled, value.size())?;
                    calculate(b'-', &Value::Number(0.0), &value)?
                }
                Step::Arithmetic(operator) => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    charge(&mut handled, left.size() + right.size())?;
                    calculate(operator, &left, &right)?
                }
                Step::Compare(holds) => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    charge(&mut handled, left.size() + right.size())?;
                    compare(holds, &left, &right).into()
                }
                Step::Call(function, count) => {
                    let first = stack.len() - count;
                    stack[first..].iter().try_for_each(|value| charge(&mut handled, value.size()))?;
                    let result = function(&stack[first..])?;
                    charge(&mut handled, result.size())?;
                    stack.truncate(first);
                    result
                }
                Step::ShortCircuit(truth, target) => {
                    if pop(&mut stack).is_true() != truth {
                        continue;
                    }
                    next = target;
                    truth.into()
                }
                Step::Unless(target) => {
                    if !pop(&mut stack).is_true() {
                        next = target;
                    }
                    continue;
                }
                Step::Jump(target) => {
                    next = target;
                    continue;
                }
            };
            stack.push(result);
        }
        Ok(pop(&mut stack))
    }
}

fn charge(handled: &mut usize, bytes: usize) -> Outcome {
    work::count(bytes / 4);
    *handled = handled.saturating_add(bytes);
    if *handled > MAX_TEXT { Err(TOO_MUCH_TEXT) } else { Ok(()) }
}

fn calculate(operator: u8, left: &Value, right: &Value) -> Outcome<Value> {
    if !left.exists() || !right.exists() {
        return Ok(Value::Missing);
    }
    let (Some(left), Some(right)) = (left.number(), right.number()) else {
        return Err("SEARCH_EXPR Arithmetic needs numbers".into());
    };
    Ok(Value::Number(match operator {
        b'+' => left + right,
        b'-' => left - right,
        b'*' => left * right,
        b'/' => left / right,
        b'%' => left % right,
        _ => left.powf(right),
    }))
}

/// Values that have no order, such as a number and a missing value, are only unequal.
fn compare([less, equal, greater]: [bool; 3], left: &Value, right: &Value) -> bool {
    match left.compare(right) {
        Some(Ordering::Less) => less,
        Some(Ordering::Equal) => equal,
        Some(Ordering::Greater) => greater,
        None => less && greater,
    }
}
