//! Tests a value against a filter.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::pattern::Patterns;
use super::{Comparison, Condition, Operand};
use crate::datatypes::json::path::select::{Filter, Walk};
use crate::datatypes::json::value::{Numbers, View, equal, order};
use crate::resp::Outcome;

impl Filter for Condition {
    fn passes<'a>(&self, walk: &mut Walk<'a, '_>, child: View<'a>) -> Outcome<bool> {
        walk.holds(self, child)
    }
}

impl<'a> Walk<'a, '_> {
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
            Comparison::Matches => {
                let patterns = self.patterns.get_or_insert_with(|| Box::<Patterns>::default()).downcast_mut();
                return patterns
                    .map_or(Ok(false), |patterns| Patterns::is_match(patterns, left, right, self.budget));
            }
            Comparison::Less => Ordering::is_lt,
            Comparison::AtMost => Ordering::is_le,
            Comparison::Greater => Ordering::is_gt,
            Comparison::AtLeast => Ordering::is_ge,
        };
        Ok(order(left, right, self.budget)?.is_some_and(accepts))
    }
}
