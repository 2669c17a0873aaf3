//! The filters that choose series by their labels.

use super::series::Settings;
use crate::resp::{Args, Error, Outcome};

/// With the limit on labels, this bounds the work for one series.
const MAX_FILTERS: usize = 256;

const MALFORMED: Error = Error::new("ERR TSDB: failed parsing labels");

pub struct Filter<'a> {
    pub label: &'a [u8],
    /// Sorted. `None` stands for the absence of the label.
    values: Option<Vec<&'a [u8]>>,
    is_negated: bool,
}

impl<'a> Filter<'a> {
    fn parse(word: &'a [u8]) -> Outcome<Self> {
        let (left, right) = word.split_at(word.iter().position(|byte| *byte == b'=').ok_or(MALFORMED)?);
        let mut values = match &right[1..] {
            [] => None,
            b"()" => Some(Vec::new()),
            [b'(', list @ .., b')'] => Some(list.split(|byte| *byte == b',').collect()),
            [b'(', ..] => return Err(MALFORMED),
            value => Some(vec![value]),
        };
        if let Some(values) = &mut values {
            *values = sorted(std::mem::take(values));
        }
        let label = left.strip_suffix(b"!").unwrap_or(left);
        if label.is_empty() || values.iter().flatten().any(|value| value.is_empty()) {
            return Err(MALFORMED);
        }
        Ok(Self { label, values, is_negated: label.len() < left.len() })
    }

    pub fn parse_all(words: Args<'a>) -> Outcome<Vec<Self>> {
        if words.len() > MAX_FILTERS {
            return Err("ERR TSDB: a query may have 256 filters".into());
        }
        let filters = words.iter().map(|word| Self::parse(word)).collect::<Outcome<Vec<_>>>()?;
        if filters.iter().all(|filter| filter.required_values().is_none()) {
            return Err("ERR TSDB: please provide at least one matcher".into());
        }
        Ok(filters)
    }

    /// The values of which a series must have one, if the filter is of that kind.
    pub fn required_values(&self) -> Option<&[&'a [u8]]> {
        self.values.as_deref().filter(|_| !self.is_negated)
    }

    pub fn passes(&self, settings: &Settings) -> bool {
        crate::work::count(settings.labels.len());
        let holds = match (&self.values, settings.label(self.label)) {
            (Some(values), Some(value)) => values.binary_search(&value).is_ok(),
            (values, value) => values.is_none() && value.is_none(),
        };
        holds != self.is_negated
    }
}

/// Without repeats. A heap sorts in a fraction of the code that a slice does.
pub fn sorted<T: Ord>(items: Vec<T>) -> Vec<T> {
    crate::work::count_sorting(items.len());
    let mut items = std::collections::BinaryHeap::from(items).into_sorted_vec();
    items.dedup();
    items
}
