//! Finds a path's matches.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::pattern::Patterns;
use super::{Comparison, Condition, Operand, Step};
use crate::datatypes::json::limits::{Budget, TOO_MANY_MATCHES, TOO_MUCH_WORK, max_matches};
use crate::datatypes::json::value::{Numbers, View, equal, order};
use crate::resp::Outcome;

/// Levels that are being walked at one time. A filter may start again at the root, so a document's depth is no bound.
const MAX_LEVELS: usize = 384;
/// Of a name that is looked up, and of a match's place, which a write copies.
const BYTES_PER_STEP: usize = 32;

/// Takes a match, and its position in each container from the root down.
pub type Found<'f, 'a> = &'f mut dyn FnMut(View<'a>, &[u32]) -> Outcome;

pub fn visit<'a>(steps: &[Step], root: View<'a>, budget: &mut Budget, found: Found<'_, 'a>) -> Outcome {
    Walk { root, budget, place: SmallVec::new(), patterns: Patterns::default() }
        .select_limited(steps, root, found)
}

struct Walk<'a, 'b> {
    root: View<'a>,
    budget: &'b mut Budget,
    place: SmallVec<[u32; 4]>,
    patterns: Patterns,
}

/// A negative index counts from the end, and stops at the start.
fn position_in(array: View, index: i64) -> usize {
    let position = if index < 0 { index + array.count() as i64 } else { index };
    position.clamp(0, i32::MAX.into()) as usize
}

impl<'a> Walk<'a, '_> {
    fn select_limited(&mut self, steps: &[Step], start: View<'a>, found: Found<'_, 'a>) -> Outcome {
        let mut left = max_matches(self.root.size());
        self.select(steps, start, &mut |value, place| {
            left = left.checked_sub(1).ok_or(TOO_MANY_MATCHES)?;
            found(value, place)
        })
    }

    fn select(&mut self, steps: &[Step], value: View<'a>, found: Found<'_, 'a>) -> Outcome {
        match steps {
            [] => {
                self.budget.spend(value.steps() + size_of_val(&*self.place) / BYTES_PER_STEP)?;
                found(value, &self.place)
            }
            _ if value.container().is_none() => Ok(()),
            [Step::Descendants, rest @ ..] => {
                self.select(rest, value, found)?;
                self.step(&Step::Wildcard, steps, value, found)
            }
            [step, rest @ ..] => self.step(step, rest, value, found),
        }
    }

    fn enter(&mut self, position: usize, rest: &[Step], child: View<'a>, found: Found<'_, 'a>) -> Outcome {
        self.budget.spend(1)?;
        if self.place.len() >= MAX_LEVELS {
            return Err(TOO_MUCH_WORK);
        }
        self.place.push(position as u32);
        self.select(rest, child, found)?;
        self.place.pop();
        Ok(())
    }

    fn step(&mut self, step: &Step, rest: &[Step], container: View<'a>, found: Found<'_, 'a>) -> Outcome {
        self.budget.spend(container.steps())?;
        let (mut position, end, stride) = match *step {
            Step::Name(ref name) => {
                self.budget.spend(name.len() / BYTES_PER_STEP)?;
                let Some((position, child)) = container.member(name) else { return Ok(()) };
                return self.enter(position, rest, child, found);
            }
            Step::Union(ref steps) => {
                return steps.iter().try_for_each(|it| self.step(it, rest, container, found));
            }
            Step::Index(_) | Step::Slice { .. } if !container.is_array() => return Ok(()),
            Step::Index(index) => {
                let position = position_in(container, index);
                (position, position + 1, 1)
            }
            Step::Slice { start, end, stride } => {
                (position_in(container, start), position_in(container, end), stride)
            }
            _ => (0, usize::MAX, 1),
        };
        let (mut children, mut skipped) = (container.children(), position);
        while position < end
            && let Some(child) = children.nth(skipped)
        {
            if !matches!(step, Step::Filter(condition) if !self.passes(condition, position, child.value)?) {
                self.enter(position, rest, child.value, found)?;
            }
            (position, skipped) = (position + stride, stride - 1);
        }
        Ok(())
    }

    fn passes(&mut self, condition: &Condition, position: usize, child: View<'a>) -> Outcome<bool> {
        self.place.push(position as u32);
        let passes = self.holds(condition, child)?;
        self.place.pop();
        Ok(passes)
    }

    fn holds(&mut self, condition: &Condition, current: View<'a>) -> Outcome<bool> {
        self.budget.spend(1)?;
        match condition {
            Condition::Any(conditions) | Condition::All(conditions) => {
                let decisive = matches!(condition, Condition::Any(_));
                for condition in conditions {
                    if self.holds(condition, current)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Condition::Exists(operand) => Ok(!self.values(operand, current)?.is_empty()),
            Condition::Compare(left, comparison, right) => {
                let (lefts, rights) = (self.values(left, current)?, self.values(right, current)?);
                let is_negated = *comparison == Comparison::NotEqual;
                for left in &lefts {
                    for right in &rights {
                        if self.compare(*left, *comparison, *right)? {
                            return Ok(!is_negated);
                        }
                    }
                }
                Ok(is_negated)
            }
        }
    }

    #[inline(never)]
    fn values<'v>(&mut self, operand: &'v Operand, current: View<'a>) -> Outcome<SmallVec<[View<'v>; 1]>>
    where
        'a: 'v,
    {
        let mut values = SmallVec::new();
        let (steps, start) = match operand {
            Operand::Literal(node) => return Ok(SmallVec::from_buf([node.view()])),
            Operand::FromCurrent(steps) => (steps, current),
            Operand::FromRoot(steps) => (steps, self.root),
        };
        self.select_limited(steps, start, &mut |value, _| {
            values.push(value);
            Ok(())
        })?;
        Ok(values)
    }

    /// `!=` is tested as `==`, since it holds where no pair is equal.
    fn compare(&mut self, left: View, comparison: Comparison, right: View) -> Outcome<bool> {
        let accepts = match comparison {
            Comparison::Equal | Comparison::NotEqual => {
                return equal(left, right, Numbers::ByValue, self.budget);
            }
            Comparison::Matches => return self.patterns.is_match(left, right, self.budget),
            Comparison::Less => Ordering::is_lt,
            Comparison::AtMost => Ordering::is_le,
            Comparison::Greater => Ordering::is_gt,
            Comparison::AtLeast => Ordering::is_ge,
        };
        Ok(order(left, right, self.budget)?.is_some_and(accepts))
    }
}
