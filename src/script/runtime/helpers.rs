//! The functions that compiled code calls where an opcode will not do; see [`Helper`].

use gc_arena::Collect;
use piccolo::{String, Table, Value};

use super::{Call, Continuation, Fault, Native, Next, Step, Text, raw_equal, to_number};
use crate::script::compiler::{Arithmetic, Helper};
use crate::script::number;

/// In the order of [`Helper`].
pub const ALL: [Native; Helper::COUNT] = [
    arithmetic,
    negate,
    length,
    callable,
    iterator,
    join_plainly,
    concatenate,
    equal,
    |call| call.less(call.arg(0), call.arg(1)).and_then(|it| call.give_resolved(it)),
    less_or_equal,
    |call| call.index(call.arg(0), call.arg(1), description(call, 2)).and_then(|it| call.give_resolved(it)),
    |call| {
        call.store(call.arg(0), call.arg(1), call.arg(2), description(call, 3))
            .and_then(|it| call.give_resolved(it))
    },
    |call| call.index(globals(call), call.arg(0), None).and_then(|it| call.give_resolved(it)),
    |call| call.store(globals(call), call.arg(1), call.arg(0), None).and_then(|it| call.give_resolved(it)),
    new_table,
    |call| call.give(call.runtime.tables.list(call.ctx, call.stack[..].iter().copied())),
    |call| call.give(call.runtime.tables.record(call.ctx, call.stack[..].as_chunks().0)),
    |call| fill(call, call.table(0)?, count(call, 1)),
    append,
    arguments,
    loop_bounds,
    |call| Err(call.error("stack overflow")),
];

fn description<'gc>(call: &Call<'gc, '_>, index: usize) -> Option<String<'gc>> {
    if let Value::String(text) = call.arg(index) { Some(text) } else { None }
}

fn count(call: &Call, index: usize) -> usize {
    to_number(call.arg(index)).unwrap_or(0.0) as usize
}

fn globals<'gc>(call: &Call<'gc, '_>) -> Value<'gc> {
    call.runtime.globals.get().map_or(Value::Nil, Value::Table)
}

/// Where piccolo's opcodes are sent by a table's shape; see [`Tables::set_hooks`](super::Tables::set_hooks).
pub const HOOKS: [Native; 4] = [insert, ALL[Helper::Store as usize], inherit, equal];

/// The table lacks the key. Most often, its `__index` is a table that has it.
fn inherit<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (table, key) = (call.table(0)?, call.arg(1));
    match call.runtime.tables.metatable(table).map(|it| it.get_value(call.runtime.index_event.into())) {
        Some(Value::Table(parent))
            if let found = parent.get_value(key)
                && !found.is_nil() =>
        {
            call.give(found)
        }
        _ => call.index(table.into(), key, None).and_then(|it| call.give_resolved(it)),
    }
}

fn append<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (Value::Table(table), value, tables) = (call.arg(0), call.arg(1), call.runtime.tables) else {
        return Err(Fault::Abort);
    };
    let position = tables.length(table) as i64 + 1;
    if tables.metatable(table).is_some() {
        return call
            .store(table.into(), Value::Number(position as f64), value, None)
            .and_then(|it| call.give_resolved(it));
    }
    tables.set_item(call.ctx, table, position, value);
    Ok(Next::Return)
}

fn insert<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    call.runtime
        .tables
        .set(call.ctx, call.table(0)?, call.arg(1), call.arg(2))
        .map_err(|cause| call.error(cause))?;
    call.give_all(&[])
}

fn by_either<'gc>(
    call: &mut Call<'gc, '_>,
    left: Value<'gc>,
    right: Value<'gc>,
    event: &'static str,
) -> Option<Next<'gc>> {
    let handler = call.metamethod(left, event).or_else(|| call.metamethod(right, event))?;
    call.set_stack(&[left, right]);
    Some(Next::Call(handler))
}

fn arithmetic<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (left, right, operator) = (call.arg(0), call.arg(1), count(call, 2));
    let (first, second) = (to_number(left), to_number(right));
    if let (Some(left), Some(right)) = (first, second) {
        return call.give(Arithmetic::ALL[operator].apply(left, right));
    }
    let (event, culprit) =
        (["__add", "__sub", "__mul", "__div", "__mod", "__pow"][operator], usize::from(first.is_some()));
    by_either(call, left, right, event).ok_or_else(|| {
        call.cannot("perform arithmetic on", call.arg(culprit), description(call, 3 + culprit))
    })
}

fn negate<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let value = call.arg(0);
    match to_number(value) {
        Some(number) => call.give(-number),
        None => by_either(call, value, value, "__unm")
            .ok_or_else(|| call.cannot("perform arithmetic on", value, description(call, 1))),
    }
}

fn length<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    match call.arg(0) {
        Value::String(text) => call.give(text.len() as f64),
        Value::Table(table) => call.give(call.runtime.tables.length(table) as f64),
        other => Err(call.cannot("get length of", other, description(call, 1))),
    }
}

fn callable<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let place = call.place();
    let function = call.callable(call.arg(0), description(call, 2), &place);
    call.note_call(call.number(1)?, place);
    call.give(function)
}

/// Lua cannot yield from an iterator, so within a coroutine it is called as the library would call it.
fn iterator<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    if call.execution.current_thread().is_main {
        return callable(call);
    }
    call.give(call.runtime.closure(call.ctx, "", call.arg(0), |call| Ok(Next::Call(call.stack.pop_front()))))
}

fn equal<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (left, right) = (call.arg(0), call.arg(1));
    match (raw_equal(left, right), left) {
        (false, Value::Table(_)) if let Some(handler) = call.shared_metamethod(left, right, "__eq") => {
            Ok(Next::Call(handler))
        }
        (is_equal, _) => call.give(is_equal),
    }
}

#[derive(Collect)]
#[collect(require_static)]
struct Negation;

impl<'gc> Continuation<'gc> for Negation {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        call.give(!call.arg(0).to_bool())
    }
}

fn less_or_equal<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    match (call.arg(0), call.arg(1)) {
        (Value::Number(left), Value::Number(right)) => call.give(left <= right),
        (Value::String(left), Value::String(right)) => {
            call.precedes(right, left).and_then(|is_greater| call.give(!is_greater))
        }
        (left, right) if let Some(handler) = call.shared_metamethod(left, right, "__le") => {
            Ok(Next::Call(handler))
        }
        (left, right) => {
            let handler =
                call.shared_metamethod(right, left, "__lt").ok_or_else(|| call.incomparable(left, right))?;
            call.set_stack(&[right, left]);
            Next::Call(handler).then(Negation)
        }
    }
}

/// The arguments to the left of those that a metamethod is joining.
#[derive(Collect)]
#[collect(no_drop)]
struct Concatenation<'gc>(Vec<Value<'gc>>);

impl<'gc> Continuation<'gc> for Concatenation<'gc> {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        self.0.push(call.arg(0));
        call.set_stack(&self.0);
        concatenate(call)
    }
}

fn is_text(value: &Value) -> bool {
    matches!(value, Value::String(_) | Value::Number(_))
}

/// Works from the right, and joins each run of strings and numbers at once.
fn concatenate<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let start = call.stack[..].iter().rposition(|value| !is_text(value)).unwrap_or(0) + 1;
    if call.stack.len() - start > 1 {
        let joined = join(call, start)?;
        call.stack.resize(start);
        call.stack.push_back(joined);
    }
    let [rest @ .., left, right] = &call.stack[..] else { return Ok(Next::Return) };
    let (rest, left, right) = (rest.to_vec(), *left, *right);
    if rest.is_empty() {
        return call.give(right);
    }
    if let Some(step) = by_either(call, left, right, "__concat") {
        return step.then(Concatenation(rest));
    }
    let culprit = rest.len() + usize::from(is_text(&left));
    let name =
        call.string(0)?.as_bytes().split(|byte| *byte == 0).nth(culprit - 1).filter(|name| !name.is_empty());
    Err(call.cannot("concatenate", call.arg(culprit), name.map(|name| call.ctx.intern(name))))
}

fn join_plainly<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    join(call, 0).and_then(|joined| call.give(joined))
}

fn join<'gc>(call: &mut Call<'gc, '_>, start: usize) -> Result<Value<'gc>, Fault<'gc>> {
    let size = |value: &Value| {
        if let Value::String(text) = value { text.len() as u64 } else { number::MAX_LEN as u64 }
    };
    let (room, mut joined) = (call.stack[start..].iter().map(size).sum(), Text::default());
    call.check_memory(room)?;
    joined.room(call, room as usize)?;
    for index in start..call.stack.len() {
        if !joined.push_value(call, call.arg(index))? {
            return Err(Fault::Abort);
        }
    }
    call.new_string(&joined)
}

/// How many items follow the pairs.
fn items_here(call: &Call) -> usize {
    call.stack.len() - 3 - 2 * count(call, 2)
}

fn new_table<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (ctx, tables) = (call.ctx, call.runtime.tables);
    let table = tables.create(ctx, count(call, 0).max(items_here(call)), count(call, 1));
    fill(call, table, 0)
}

fn fill<'gc>(call: &mut Call<'gc, '_>, table: Table<'gc>, items_so_far: usize) -> Step<'gc> {
    let (ctx, tables, items) = (call.ctx, call.runtime.tables, items_here(call));
    let (pairs, list) = call.stack[3..].split_at(2 * count(call, 2));
    // Lua stores items fifty at a time, so those that it still holds back would replace these.
    let held_back = (items_so_far / 50 * 50 + 1) as f64..=items_so_far as f64;
    for [key, value] in pairs.as_chunks().0 {
        if matches!(key, Value::Number(it) if held_back.contains(it) && it.fract() == 0.0) {
            continue;
        }
        tables.set(ctx, table, *key, *value).map_err(|cause| call.error(cause))?;
    }
    if items > 0 {
        tables.grow_array(ctx, table, items_so_far + items);
        (items_so_far as i64 + 1..)
            .zip(list)
            .for_each(|(position, item)| tables.set_item(ctx, table, position, *item));
    }
    call.give(table)
}

fn arguments<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (ctx, tables) = (call.ctx, call.runtime.tables);
    let table = tables.list(ctx, call.stack[..].iter().copied());
    tables.set_field(ctx, table, "n", Value::Number(call.stack.len() as f64));
    call.give(table)
}

fn loop_bounds<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    for (index, name) in ["initial value", "limit", "step"].into_iter().enumerate() {
        let number = to_number(call.arg(index))
            .ok_or_else(|| call.error(&format!("'for' {name} must be a number")))?;
        call.stack[index] = Value::Number(number);
    }
    Ok(Next::Return)
}
