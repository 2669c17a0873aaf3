//! The `table` library.

use super::prelude::*;
use crate::script::runtime::item;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    runtime.register(
        ctx,
        library,
        &[
            ("concat", concatenate),
            ("foreach", |call| visit(call, None)),
            ("foreachi", |call| visit(call, Some(length(call, call.table(0)?)))),
            ("getn", |call| call.give(length(call, call.table(0)?) as f64)),
            ("insert", insert),
            ("maxn", highest_number),
            ("remove", remove),
            ("setn", |call| call.table(0).and(Err(call.error("'setn' is obsolete")))),
            ("sort", super::sort::sort),
        ],
    );
}

#[inline]
pub fn length<'gc>(call: &Call<'gc, '_>, table: Table<'gc>) -> i64 {
    i64::from(call.runtime.tables.length(table) as i32)
}

fn concatenate<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let separator = if call.arg(1).is_nil() { b"" } else { call.string(1)?.as_bytes() };
    let (table, mut text) = (call.table(0)?, Text::default());
    let (first, last) = (call.int_or(2, 1)?, call.int_or(3, length(call, table) as i32)?);
    for position in first..=last {
        let value = item(table, position.into());
        call.charge(2)?;
        if !text.push_value(call, value)? {
            let kind = value.type_name();
            return Err(
                call.error(&format!("invalid value ({kind}) at index {position} in table for 'concat'"))
            );
        }
        if position < last && !separator.is_empty() {
            text.push(call, separator)?;
        }
    }
    call.give_string(&text)
}

fn insert<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (ctx, tables, table) = (call.ctx, call.runtime.tables, call.table(0)?);
    let end = length(call, table) + 1;
    let place = match call.stack.len() {
        2 => end,
        3 => call.int(1)?.into(),
        _ => return Err(call.error("wrong number of arguments to 'insert'")),
    };
    call.check_writable(table)?;
    if place < end {
        call.charge(usize::try_from(2 * (end - place)).unwrap_or(usize::MAX))?;
        (place..end)
            .rev()
            .for_each(|position| tables.set_item(ctx, table, position + 1, item(table, position)));
    }
    tables.set_item(ctx, table, place, call.stack.pop_back());
    call.give_all(&[])
}

fn remove<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (ctx, tables, table) = (call.ctx, call.runtime.tables, call.table(0)?);
    let last = length(call, table);
    let place = i64::from(call.int_or(1, last as i32)?);
    if !(1..=last).contains(&place) {
        return call.give_all(&[]);
    }
    let removed = item(call.check_writable(table)?, place);
    call.charge(2 * (last - place) as usize)?;
    (place..last).for_each(|position| tables.set_item(ctx, table, position, item(table, position + 1)));
    tables.set_item(ctx, table, last, Value::Nil);
    call.give(removed)
}

fn highest_number<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (table, mut highest, mut key) = (call.table(0)?, 0.0, Value::Nil);
    while let Some((next, _)) = call.next(table, key)? {
        key = next;
        if let Value::Number(number) = key {
            highest = number.max(highest);
        }
    }
    call.give(highest)
}

/// Calls a function with each key and value, until it gives something.
#[derive(Collect)]
#[collect(no_drop)]
struct Visit<'gc> {
    table: Table<'gc>,
    visitor: Value<'gc>,
    key: Value<'gc>,
    /// For `foreachi`, the last position.
    last: Option<i64>,
}

fn visit<'gc>(call: &mut Call<'gc, '_>, last: Option<i64>) -> Step<'gc> {
    let mut visit = Visit { table: call.table(0)?, visitor: call.function(1)?, key: Value::Nil, last };
    call.stack.clear();
    match visit.resume(call)? {
        step @ Next::Call(_) => step.then(visit),
        done => Ok(done),
    }
}

impl<'gc> Continuation<'gc> for Visit<'gc> {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        if !call.arg(0).is_nil() {
            return call.give(call.arg(0));
        }
        let position = if let Value::Number(last) = self.key { (last + 1.0) as i64 } else { 1 };
        let entry = match self.last {
            Some(last) => {
                (position <= last).then(|| (Value::Number(position as f64), item(self.table, position)))
            }
            None => call.next(self.table, self.key)?,
        };
        let Some((key, value)) = entry else { return call.give_all(&[]) };
        self.key = key;
        call.set_stack(&[key, value]);
        Ok(Next::Call(self.visitor))
    }
}
