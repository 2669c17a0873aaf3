//! SORTBY and LIMIT.
//!
//! Only the rows up to the limit are wanted. So rows gather until there are twice as many, and are then sorted and cut.
//! The last row that is left is a bar, which most later rows fail with one comparison.

use std::cmp::Ordering;

use super::row::{Row, order};
use crate::work;

/// So that a small limit does not cause a sort every few rows.
const MIN_SPARE: usize = 64;

/// The indexes below `len`, in a stable order. All sorting goes through here, so that it is compiled once.
#[inline(never)]
pub fn sort(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    work::count_sorting(len);
    let mut indexes: Vec<usize> = (0..len).collect();
    indexes.sort_unstable_by(|left, right| compare(*left, *right).then(left.cmp(right)));
    indexes
}

pub struct Arrange {
    /// Columns, each with whether it descends.
    pub keys: Vec<(usize, bool)>,
    pub offset: usize,
    pub count: usize,
}

pub struct Sorter<'a> {
    arrange: &'a Arrange,
    /// Each with the number of its arrival.
    rows: Vec<(usize, Row)>,
    has_bar: bool,
    pub arrived: usize,
}

impl<'a> Sorter<'a> {
    pub fn new(arrange: &'a Arrange) -> Self {
        Self { arrange, rows: Vec::new(), has_bar: false, arrived: 0 }
    }

    fn wanted(&self) -> usize {
        if self.arrange.count == 0 { 0 } else { self.arrange.offset.saturating_add(self.arrange.count) }
    }

    /// Ties come in order of arrival, or its reverse if the last key descends.
    fn compare(&self, left: (usize, &Row), right: (usize, &Row)) -> Ordering {
        let mut tie = left.0.cmp(&right.0);
        for &(column, descends) in &self.arrange.keys {
            match order(left.1.get(column), right.1.get(column), descends) {
                Ordering::Equal => tie = if descends { right.0.cmp(&left.0) } else { left.0.cmp(&right.0) },
                unequal => return unequal,
            }
        }
        tie
    }

    fn at(&self, index: usize) -> (usize, &Row) {
        (self.rows[index].0, &self.rows[index].1)
    }

    pub fn add(&mut self, row: &mut Row) {
        self.arrived += 1;
        let wanted = self.wanted();
        if wanted == 0 || self.has_bar && self.compare((self.arrived, row), self.at(wanted - 1)).is_gt() {
            return;
        }
        self.rows.push((self.arrived, std::mem::take(row)));
        if self.rows.len() >= wanted.saturating_add(wanted.max(MIN_SPARE)) {
            self.cut();
            self.has_bar = true;
        }
    }

    fn cut(&mut self) {
        let sorted = sort(self.rows.len(), &|left, right| self.compare(self.at(left), self.at(right)));
        let wanted = self.wanted();
        self.rows =
            sorted.into_iter().take(wanted).map(|index| std::mem::take(&mut self.rows[index])).collect();
    }

    pub fn finish(mut self) -> Vec<Row> {
        self.cut();
        self.rows.into_iter().skip(self.arrange.offset).map(|(_, row)| row).collect()
    }
}
