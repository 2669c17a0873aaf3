//! Equality and order of values.

use std::cmp::Ordering;

use super::view::{Shape, View};
use crate::datatypes::json::limits::Budget;
use crate::resp::Outcome;

const BYTES_PER_STEP: usize = 64;

#[derive(Clone, Copy)]
pub enum Numbers {
    /// 1 equals 1.0.
    ByValue,
    ByTypeAndValue,
}

/// Containers have no order, nor have values of different types.
pub fn order(left: View, right: View, budget: &mut Budget) -> Outcome<Option<Ordering>> {
    budget.spend(1)?;
    Ok(match (left.shape(), right.shape()) {
        (Shape::Null, Shape::Null) => Some(Ordering::Equal),
        (Shape::Boolean(left), Shape::Boolean(right)) => Some(left.cmp(&right)),
        (Shape::Number(left), Shape::Number(right)) => left.compare(right),
        (Shape::String(left), Shape::String(right)) => {
            budget.spend(left.len().min(right.len()) / BYTES_PER_STEP)?;
            Some(left.cmp(right))
        }
        _ => None,
    })
}

/// The order of an object's members does not count.
pub fn equal(left: View, right: View, numbers: Numbers, budget: &mut Budget) -> Outcome<bool> {
    match (left.shape(), right.shape(), numbers) {
        (Shape::Array, Shape::Array, _) | (Shape::Object, Shape::Object, _) => {}
        (Shape::Number(left), Shape::Number(right), Numbers::ByTypeAndValue) => {
            return budget.spend(1).map(|()| left == right);
        }
        _ => return Ok(order(left, right, budget)? == Some(Ordering::Equal)),
    }
    budget.spend(left.steps() + right.steps())?;
    if left.count() != right.count() {
        return Ok(false);
    }
    for (child, beside) in left.children().zip(right.children()) {
        budget.spend(child.name().len() / BYTES_PER_STEP)?;
        let other = if child.name() == beside.name() {
            beside.value
        } else {
            budget.spend(right.steps())?;
            let Some((_, other)) = right.member(child.name()) else { return Ok(false) };
            other
        };
        if !equal(child.value, other, numbers, budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}
