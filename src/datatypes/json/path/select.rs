//! Finds a path's matches.

use std::any::Any;

use smallvec::SmallVec;

use super::Step;
use crate::datatypes::json::limits::{Budget, TOO_MANY_MATCHES, TOO_MUCH_WORK, max_matches};
use crate::datatypes::json::value::View;
use crate::resp::Outcome;

/// Levels that are being walked at one time. A filter may start again at the root, so a document's depth is no bound.
const MAX_LEVELS: usize = 384;
/// Of a name that is looked up, and of a match's place, which a write copies.
const BYTES_PER_STEP: usize = 32;

/// Takes a match, and its position in each container from the root down.
pub type Found<'f, 'a> = &'f mut dyn FnMut(View<'a>, &[u32]) -> Outcome;

pub fn visit<'a>(steps: &[Step], root: View<'a>, budget: &mut Budget, found: Found<'_, 'a>) -> Outcome {
    Walk { root, budget, place: SmallVec::new(), patterns: None }.select_limited(steps, root, found)
}

/// A trait, so that the code of filters stays in a part of its own.
pub(super) trait Filter {
    fn passes<'a>(&self, walk: &mut Walk<'a, '_>, child: View<'a>) -> Outcome<bool>;
}

pub(super) struct Walk<'a, 'b> {
    pub root: View<'a>,
    pub budget: &'b mut Budget,
    place: SmallVec<[u32; 4]>,
    /// The regular expressions that filters have compiled.
    pub patterns: Option<Box<dyn Any>>,
}

/// A negative index counts from the end, and stops at the start.
fn position_in(array: View, index: i64) -> usize {
    let position = if index < 0 { index + array.count() as i64 } else { index };
    position.clamp(0, i32::MAX.into()) as usize
}

impl<'a> Walk<'a, '_> {
    pub fn select_limited(&mut self, steps: &[Step], start: View<'a>, found: Found<'_, 'a>) -> Outcome {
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
            if !matches!(step, Step::Filter(filter) if !self.passes(&**filter, position, child.value)?) {
                self.enter(position, rest, child.value, found)?;
            }
            (position, skipped) = (position + stride, stride - 1);
        }
        Ok(())
    }

    fn passes(&mut self, filter: &dyn Filter, position: usize, child: View<'a>) -> Outcome<bool> {
        self.place.push(position as u32);
        let passes = filter.passes(self, child)?;
        self.place.pop();
        Ok(passes)
    }
}
