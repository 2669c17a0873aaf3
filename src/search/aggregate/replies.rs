//! Writes the rows of an aggregation.

use super::pipeline::{Rest, Runner};
use super::plan::{Plan, Showing};
use super::row::{Row, items_of};
use crate::resp::{Outcome, Reply};
use crate::search::expression::Value;
use crate::search::query::search::{label, write_closing};
use crate::text::float::format_double_in_12_digits;

fn write_value(out: &mut Reply, value: &Value) {
    match value {
        Value::Missing | Value::Null => out.null(),
        Value::Number(number) => out.bulk(&format_double_in_12_digits(*number)),
        Value::Text(text) => out.bulk(text),
        Value::List(items) => {
            out.array(items.len());
            items.iter().for_each(|item| write_value(out, item));
        }
    }
}

/// Gives the name and the value of each column that a reply shows.
fn each_shown(plan: &Plan, row: &Row, found: &mut dyn FnMut(&[u8], &Value)) {
    for (column, value) in plan.columns.iter().zip(&row.values) {
        match column.showing {
            Showing::Shown if !matches!(value, Value::Missing) => found(&column.name, value),
            Showing::Spread => {
                for pair in items_of(value).as_chunks().0 {
                    if let [Value::Text(name), value] = pair
                        && plan.column(name).is_none()
                    {
                        found(name, value);
                    }
                }
            }
            _ => {}
        }
    }
}

pub fn write_row(out: &mut Reply, plan: &Plan, row: &Row) {
    let mut count = 0;
    each_shown(plan, row, &mut |_, _| count += 1);
    out.map(count);
    each_shown(plan, row, &mut |name, value| {
        out.bulk(name);
        write_value(out, value);
    });
}

/// Takes up to `most` rows through the last steps, writes each with `write`, and returns how many there were.
pub fn write_rows(
    out: &mut Reply,
    rest: &mut Rest,
    runner: &mut Runner,
    most: usize,
    write: fn(&mut Reply, &Plan, &Row),
) -> Outcome<usize> {
    let mut count = 0;
    while count < most
        && !out.overflowed
        && let Some(row) = runner.next_row(rest)?
    {
        write(out, &rest.plan, &row);
        out.overflowed |= out.bytes.len() > out.limit;
        count += 1;
    }
    Ok(count)
}

/// The reply of FT.AGGREGATE, or one batch of a cursor. Returns the number of rows.
pub fn write_batch(out: &mut Reply, rest: &mut Rest, runner: &mut Runner, most: usize) -> Outcome<usize> {
    if !out.is_resp3() {
        let start = out.defer();
        let count = write_rows(out, rest, runner, most, write_row)?;
        out.resolve(start, |out| {
            out.array(1 + count);
            out.count(rest.total.unwrap_or(count));
        });
        return Ok(count);
    }
    out.map(5);
    label("attributes", out).array(0);
    label("format", out).status("STRING");
    let start = label("results", out).defer();
    let count = write_rows(out, rest, runner, most, |out, plan, row| {
        out.map(2);
        write_row(label("extra_attributes", out), plan, row);
        label("values", out).array(0);
    })?;
    out.resolve(start, |out| out.array(count));
    write_closing(rest.total.unwrap_or(count), out);
    Ok(count)
}
