//! `table.sort`. Scripts can see the order of ties, so it makes the comparisons that Lua 5.1 makes: a
//! quicksort around the median of three. It is a state machine because any comparison may call Lua code.

use super::prelude::*;
use crate::script::runtime::{Resolved, item};

/// The comparison that is being made.
#[derive(Clone, Copy, Collect)]
#[collect(require_static)]
enum Question {
    None,
    HighBelowLow,
    MiddleBelowLow,
    HighBelowMiddle,
    RisingBelowPivot,
    PivotBelowFalling,
}

#[derive(Collect)]
#[collect(no_drop)]
struct Sorting<'gc> {
    table: Table<'gc>,
    /// Nil for `<`.
    order: Value<'gc>,
    question: Question,
    /// The ends of the range that is being sorted, and those of the ranges to come.
    low: i64,
    high: i64,
    pending: Vec<(i64, i64)>,
    pivot: Value<'gc>,
    rising: i64,
    falling: i64,
}

type Comparison<'gc> = Option<(Question, Value<'gc>, Value<'gc>)>;

pub fn sort<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let table = call.table(0)?;
    let order = if call.arg(1).is_nil() { Value::Nil } else { call.function(1)? };
    let (pending, pivot) = (vec![(1, super::table::length(call, table))], Value::Nil);
    let mut sorting = Sorting {
        table,
        order,
        question: Question::None,
        low: 0,
        high: 0,
        pending,
        pivot,
        rising: 0,
        falling: 0,
    };
    match sorting.resume(call)? {
        step @ Next::Call(_) => step.then(sorting),
        done => Ok(done),
    }
}

impl<'gc> Continuation<'gc> for Sorting<'gc> {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        let mut answer = call.arg(0);
        while let Some((question, left, right)) = self.after(call, answer.to_bool())? {
            self.question = question;
            if !self.order.is_nil() {
                call.set_stack(&[left, right]);
                return Ok(Next::Call(self.order));
            }
            call.charge(4)?;
            match call.less(left, right)? {
                Resolved::Value(is_less) => answer = is_less,
                Resolved::By(metamethod) => return Ok(Next::Call(metamethod)),
            }
        }
        call.give_all(&[])
    }
}

impl<'gc> Sorting<'gc> {
    /// Acts on an answer, and gives the next comparison.
    #[inline]
    fn after(&mut self, call: &Call<'gc, '_>, is_less: bool) -> Result<Comparison<'gc>, Fault<'gc>> {
        let (low, high, middle) = (self.low, self.high, (self.low + self.high) / 2);
        Ok(match (self.question, is_less) {
            (Question::None, _) => self.next_range(),
            (Question::HighBelowLow, _) => {
                if is_less {
                    self.swap(call, low, high);
                }
                if high - low == 1 {
                    self.next_range()
                } else {
                    self.compare(Question::MiddleBelowLow, middle, low)
                }
            }
            (Question::MiddleBelowLow, false) => self.compare(Question::HighBelowMiddle, high, middle),
            (Question::MiddleBelowLow | Question::HighBelowMiddle, _) => {
                if is_less {
                    self.swap(
                        call,
                        middle,
                        if matches!(self.question, Question::MiddleBelowLow) { low } else { high },
                    );
                }
                if high - low == 2 {
                    return Ok(self.next_range());
                }
                (self.pivot, self.rising, self.falling) = (item(self.table, middle), low, high - 1);
                self.swap(call, middle, high - 1);
                self.rise()
            }
            (Question::RisingBelowPivot, true) if self.rising <= high => self.rise(),
            (Question::RisingBelowPivot, false) => self.fall(),
            (Question::PivotBelowFalling, true) if self.falling >= low => self.fall(),
            (_, true) => return Err(call.error("invalid order function for sorting")),
            (Question::PivotBelowFalling, false) if self.rising <= self.falling => {
                self.swap(call, self.rising, self.falling);
                self.rise()
            }
            (Question::PivotBelowFalling, false) => {
                self.swap(call, high - 1, self.rising);
                let (lower, upper) = ((low, self.rising - 1), (self.rising + 1, high));
                // The shorter side goes first.
                self.pending.extend(if self.rising - low < high - self.rising {
                    [upper, lower]
                } else {
                    [lower, upper]
                });
                self.next_range()
            }
        })
    }

    fn next_range(&mut self) -> Comparison<'gc> {
        (self.low, self.high) = std::iter::from_fn(|| self.pending.pop()).find(|(low, high)| low < high)?;
        self.compare(Question::HighBelowLow, self.high, self.low)
    }

    fn compare(&self, question: Question, left: i64, right: i64) -> Comparison<'gc> {
        Some((question, item(self.table, left), item(self.table, right)))
    }

    #[inline]
    fn rise(&mut self) -> Comparison<'gc> {
        self.rising += 1;
        Some((Question::RisingBelowPivot, item(self.table, self.rising), self.pivot))
    }

    #[inline]
    fn fall(&mut self) -> Comparison<'gc> {
        self.falling -= 1;
        Some((Question::PivotBelowFalling, self.pivot, item(self.table, self.falling)))
    }

    fn swap(&self, call: &Call<'gc, '_>, first: i64, second: i64) {
        for (position, value) in [(first, item(self.table, second)), (second, item(self.table, first))] {
            call.runtime.tables.set_item(call.ctx, self.table, position, value);
        }
    }
}
