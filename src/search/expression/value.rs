//! What expressions work on, and what the rows of an aggregation hold.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::rc::Rc;

use crate::text::float::{format_double_in_12_digits, parse_double};

/// What an item of a list takes beside its text.
const ITEM_SIZE: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// A property that the row lacks. A reply leaves it out.
    #[default]
    Missing,
    Null,
    Number(f64),
    Text(Rc<[u8]>),
    List(Rc<[Value]>),
}

impl Value {
    pub fn exists(&self) -> bool {
        !matches!(self, Self::Missing | Self::Null)
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Null => false,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
        }
    }

    /// A number, or the one that a text spells.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => parse_double(text),
            _ => None,
        }
    }

    /// A text, or a number as a reply prints it.
    pub fn text(&self) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Number(number) => Some(format_double_in_12_digits(*number).to_vec().into()),
            Self::Text(text) => Some(Cow::Borrowed(text)),
            _ => None,
        }
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::List(items) => {
                items.iter().fold(0, |sum, item| sum.saturating_add(ITEM_SIZE + item.size()))
            }
            _ => 0,
        }
    }

    /// A number and a text compare as numbers if the text spells one, and else as texts. Lists go item by item.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Missing | Self::Null, Self::Missing | Self::Null) => Some(Ordering::Equal),
            (Self::Text(left), Self::Text(right)) => Some(left.cmp(right)),
            (Self::List(left), Self::List(right)) => {
                let mut orders = left.iter().zip(right.iter()).map(|(left, right)| left.compare(right));
                orders
                    .find(|order| *order != Some(Ordering::Equal))
                    .unwrap_or(Some(left.len().cmp(&right.len())))
            }
            _ => match (self.number(), other.number()) {
                (Some(left), Some(right)) => left.partial_cmp(&right),
                _ => Some(self.text()?.cmp(&other.text()?)),
            },
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Number(u8::from(truth).into())
    }
}

impl From<&[u8]> for Value {
    fn from(text: &[u8]) -> Self {
        Self::Text(text.into())
    }
}
