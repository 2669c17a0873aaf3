//! Paths in both of Redis's dialects. A path is parsed once, and can then select from any number of values.

pub(super) mod filter;
mod parse;
mod select;

pub use select::Found;

use super::limits::Budget;
use super::value::View;
use crate::resp::Outcome;

pub struct Path {
    steps: Vec<Step>,
}

enum Step {
    Name(Box<[u8]>),
    Index(i64),
    /// Of names or of indexes.
    Union(Vec<Step>),
    Slice {
        start: i64,
        end: i64,
        stride: usize,
    },
    Wildcard,
    /// The value itself, and all that is in it.
    Descendants,
    Filter(Box<dyn select::Filter>),
}

/// How a path of single names and indexes ends.
pub enum Ending {
    Name(Box<[u8]>),
    Index,
}

/// A legacy path replies with one value where the other dialect has a list.
pub fn is_legacy(text: &[u8]) -> bool {
    !matches!(text, [b'$'] | [b'$', b'.' | b'[', ..])
}

pub fn is_root(text: &[u8]) -> bool {
    matches!(text, b"$" | b".")
}

/// Whether [`Path::parse`] may need the part `json-extras` for this text, because it seems to have a filter.
pub fn needs_filters(text: &[u8]) -> bool {
    text.split(|byte| *byte == b'[').skip(1).any(|rest| rest.trim_ascii_start().starts_with(b"?"))
}

impl Path {
    pub fn parse(text: &[u8]) -> Outcome<Self> {
        let steps = match text {
            _ if is_root(text) => Vec::new(),
            _ if !is_legacy(text) => parse::steps(text)?,
            [b'.', ..] => parse::steps(&[b"$", text].concat())?,
            _ => parse::steps(&[b"$.", text].concat())?,
        };
        Ok(Self { steps })
    }

    /// Whether it has only single names and indexes, and so at most one match.
    pub fn is_single(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Name(_) | Step::Index(_)))
    }

    /// For a single path other than the root: the path of the container, and the last step.
    pub fn into_parent(mut self) -> Option<(Self, Ending)> {
        self.is_single().then_some(())?;
        let ending =
            if let Step::Name(name) = self.steps.pop()? { Ending::Name(name) } else { Ending::Index };
        Some((self, ending))
    }

    /// Gives `found` each match in order. It fails only if `found` does, or at a limit.
    pub fn visit<'a>(&self, root: View<'a>, budget: &mut Budget, found: Found<'_, 'a>) -> Outcome {
        select::visit(&self.steps, root, budget, found)
    }

    pub fn select<'a>(&self, root: View<'a>, budget: &mut Budget) -> Outcome<Vec<View<'a>>> {
        let mut matches = Vec::new();
        self.visit(root, budget, &mut |value, _| {
            matches.push(value);
            Ok(())
        })?;
        Ok(matches)
    }
}
