//! Runs a plan.
//!
//! A GROUPBY and a SORTBY need all their rows before they give any. Between two such *barriers* each row passes the
//! steps alone, so only what a barrier keeps takes memory. The steps after the last barrier run as the reply is
//! written, which for a cursor is one batch at a time.

use super::allowance::Allowance;
use super::documents::Documents;
use super::grouping::Grouper;
use super::plan::{Plan, Step};
use super::row::Row;
use super::sorting::Sorter;
use crate::resp::Outcome;
use crate::search::expression::Value;
use crate::work;

/// What has passed the last barrier.
pub struct Rest {
    pub plan: Plan,
    /// The next one is the last.
    pub rows: Vec<Row>,
    /// In a cursor whose rows are documents, the key of each row.
    pub keys: Vec<Box<[u8]>>,
    /// How many rows reached the last barrier, or for a GROUPBY how many left it.
    pub total: Option<usize>,
}

pub struct Runner<'a> {
    documents: &'a Documents<'a>,
    allowance: Allowance,
    seed: u64,
    inputs: Vec<Value>,
}

fn is_barrier(step: &Step) -> bool {
    matches!(step, Step::Group(_) | Step::Arrange(_))
}

impl<'a> Runner<'a> {
    pub fn new(documents: &'a Documents<'a>, allowance: Allowance, seed: u64) -> Self {
        Self { documents, allowance, seed, inputs: Vec::new() }
    }

    pub fn run_to_last_barrier(&mut self, mut plan: Plan, mut rows: Vec<Row>) -> Outcome<Rest> {
        let mut total = None;
        while let Some(barrier) = plan.steps.iter().position(is_barrier) {
            let before = &plan.steps[..barrier];
            match &plan.steps[barrier] {
                Step::Group(by) => {
                    let mut grouper = Grouper::new(by, self.seed);
                    self.feed(before, rows, &mut |row, allowance| grouper.add(row, allowance))?;
                    rows = grouper.finish();
                    total = Some(rows.len());
                }
                Step::Arrange(arrange) => {
                    let mut sorter = Sorter::new(arrange);
                    self.feed(before, rows, &mut |row, _| {
                        sorter.add(row);
                        Ok(())
                    })?;
                    total = Some(sorter.arrived);
                    rows = sorter.finish();
                }
                _ => unreachable!("it is a barrier"),
            }
            plan.steps.drain(..=barrier);
        }
        rows.reverse();
        Ok(Rest { plan, rows, keys: Vec::new(), total })
    }

    fn feed(
        &mut self,
        steps: &[Step],
        rows: Vec<Row>,
        barrier: &mut dyn FnMut(&mut Row, &Allowance) -> Outcome,
    ) -> Outcome {
        // Most rows are dropped, so they take turns in one buffer.
        let mut current = Row::default();
        for mut row in rows {
            current.document = row.document;
            current.values.clear();
            current.values.append(&mut row.values);
            if self.pass(steps, &mut current)? {
                barrier(&mut current, &self.allowance)?;
            }
        }
        Ok(())
    }

    /// The next row that comes out of the last steps.
    pub fn next_row(&mut self, rest: &mut Rest) -> Outcome<Option<Row>> {
        while let Some(mut row) = rest.rows.pop() {
            if let Some(key) = rest.keys.pop() {
                let Some(document) = self.documents.index.documents.find(&key) else { continue };
                row.document = document;
            }
            if self.pass(&rest.plan.steps, &mut row)? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Takes a row through steps that are no barriers, and returns whether it is kept.
    fn pass(&mut self, steps: &[Step], row: &mut Row) -> Outcome<bool> {
        self.allowance.check()?;
        for step in steps {
            work::count(work::PER_ENTRY);
            match step {
                Step::Load(column, origin) => row.set(*column, self.documents.read(row.document, origin)),
                Step::Evaluate(expression, columns, result) => {
                    self.inputs.clear();
                    self.inputs.extend(columns.iter().map(|column| row.get(*column).clone()));
                    let value = expression.evaluate(&self.inputs)?;
                    match result {
                        Some(column) => row.set(*column, value),
                        None if value.is_true() => {}
                        None => return Ok(false),
                    }
                }
                Step::Group(_) | Step::Arrange(_) => {}
            }
            self.allowance.check()?;
        }
        Ok(true)
    }
}
