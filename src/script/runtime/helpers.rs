//! The functions that compiled code calls where an opcode will not do; see [`Helper`].

use gc_arena::Collect;
use piccolo::{Table, Value};

use super::{Call, Continuation, Fault, Native, Next, Step, Text, raw_equal, to_number};
use crate::script::compiler::{Arithmetic, Helper, Trap};
use crate::script::number;

pub fn helper(helper: Helper) -> Native {
    match helper {
        Helper::Arithmetic(Arithmetic::Add) => |call| arithmetic(call, Arithmetic::Add, "__add"),
        Helper::Arithmetic(Arithmetic::Subtract) => |call| arithmetic(call, Arithmetic::Subtract, "__sub"),
        Helper::Arithmetic(Arithmetic::Multiply) => |call| arithmetic(call, Arithmetic::Multiply, "__mul"),
        Helper::Arithmetic(Arithmetic::Divide) => |call| arithmetic(call, Arithmetic::Divide, "__div"),
        Helper::Arithmetic(Arithmetic::Modulo) => |call| arithmetic(call, Arithmetic::Modulo, "__mod"),
        Helper::Arithmetic(Arithmetic::Power) => |call| arithmetic(call, Arithmetic::Power, "__pow"),
        Helper::Negate => negate,
        Helper::Length => |call| length(call, call.arg(0)).and_then(|len| call.give(len)),
        Helper::Index => {
            |call| call.index(call.arg(0), call.arg(1), Some(0)).and_then(|it| call.give_resolved(it))
        }
        Helper::Method => |call| call.find_method(),
        Helper::Iterator => iterator,
        Helper::Concatenate => concatenate,
        Helper::Less => |call| call.less(call.arg(0), call.arg(1)).and_then(|it| call.give_resolved(it)),
        Helper::LessOrEqual => less_or_equal,
        Helper::GetGlobal => |call| get(call, globals(call), call.arg(0)),
        Helper::SetGlobal => |call| set(call, globals(call), call.arg(1), call.arg(0)),
        Helper::NewTable => new_table,
        Helper::NewList => {
            |call| call.give(call.runtime.tables.list(call.ctx, call.stack[..].iter().copied()))
        }
        Helper::NewRecord => {
            |call| call.give(call.runtime.tables.record(call.ctx, call.stack[..].as_chunks().0))
        }
        Helper::FillTable => |call| fill(call, call.table(0)?, count(call, 1)),
        Helper::Append => append,
        Helper::Arguments => arguments,
        Helper::LoopBounds => loop_bounds,
    }
}

/// The operands follow the trap's own table.
pub fn trap(trap: Trap) -> Native {
    match trap {
        Trap::Arithmetic => |call| {
            let culprit = usize::from(call.arg(1).to_bool());
            Err(call.cannot("perform arithmetic on", call.arg(1 + culprit), Some(culprit)))
        },
        Trap::Order => |call| Err(call.incomparable(call.arg(1), call.arg(2))),
        Trap::Length => |call| length(call, call.arg(1)).map(|_| Next::Return),
        Trap::StackOverflow => |call| Err(call.error("stack overflow")),
        Trap::NoteCall => |call| {
            call.note_call(call.number(1)?, call.place());
            Ok(Next::Return)
        },
        Trap::PayForComparison => |call| {
            if let (Value::String(left), Value::String(right)) = (call.arg(1), call.arg(2)) {
                call.charge_comparison(&left, &right)?;
            }
            Ok(Next::Return)
        },
        Trap::CheckGlobal => check_global,
    }
}

fn count(call: &Call, index: usize) -> usize {
    to_number(call.arg(index)).unwrap_or(0.0) as usize
}

fn globals<'gc>(call: &Call<'gc, '_>) -> Value<'gc> {
    call.runtime.globals.get().map_or(Value::Nil, Value::Table)
}

/// Where piccolo's opcodes are sent by a table's shape; see [`Tables::set_hooks`](super::Tables::set_hooks).
pub const HOOKS: [Native; 4] = [
    insert,
    |call| set(call, call.arg(0), call.arg(1), call.arg(2)),
    |call| get(call, call.arg(0), call.arg(1)),
    equal,
];

fn get<'gc>(call: &mut Call<'gc, '_>, table: Value<'gc>, key: Value<'gc>) -> Step<'gc> {
    call.index(table, key, None).and_then(|it| call.give_resolved(it))
}

fn set<'gc>(call: &mut Call<'gc, '_>, table: Value<'gc>, key: Value<'gc>, value: Value<'gc>) -> Step<'gc> {
    call.store(table, key, value, None).and_then(|it| call.give_resolved(it))
}

/// The guard of the globals, or of one of them, raises the error.
fn check_global<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (name, field) = (call.arg(1), call.arg(2));
    match call.runtime.globals.get().map(|globals| globals.get_value(name)) {
        Some(library @ Value::Table(_)) if !field.is_nil() => get(call, library, field),
        _ => get(call, globals(call), name),
    }
}

fn append<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (list, value) = (call.arg(0), call.arg(1));
    if let Value::Table(table) = list
        && call.runtime.tables.push_plainly(call.ctx, table, value)
    {
        return Ok(Next::Return);
    }
    let position = length(call, list)? + 1.0;
    call.store(list, position.into(), value, Some(0)).and_then(|it| call.give_resolved(it))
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

fn arithmetic<'gc>(call: &mut Call<'gc, '_>, operator: Arithmetic, event: &'static str) -> Step<'gc> {
    let (left, right) = (call.arg(0), call.arg(1));
    if let (Value::Number(left), Value::Number(right)) = (left, right) {
        return call.give(operator.apply(left, right));
    }
    let (first, second) = (to_number(left), to_number(right));
    if let (Some(left), Some(right)) = (first, second) {
        return call.give(operator.apply(left, right));
    }
    let culprit = usize::from(first.is_some());
    by_either(call, left, right, event)
        .ok_or_else(|| call.cannot("perform arithmetic on", call.arg(culprit), Some(culprit)))
}

fn negate<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let value = call.arg(0);
    match to_number(value) {
        Some(number) => call.give(-number),
        None => by_either(call, value, value, "__unm")
            .ok_or_else(|| call.cannot("perform arithmetic on", value, Some(0))),
    }
}

#[inline]
fn length<'gc>(call: &Call<'gc, '_>, value: Value<'gc>) -> Result<f64, Fault<'gc>> {
    match value {
        Value::String(text) => Ok(text.len() as f64),
        Value::Table(table) => Ok(call.runtime.tables.length(table) as f64),
        _ => Err(call.cannot("get length of", value, Some(0))),
    }
}

/// Lua cannot yield from an iterator, so within a coroutine it is called as the library would call it.
fn iterator<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    if call.execution.current_thread().is_main {
        return call.give(call.callable(call.arg(0), None, &call.place()));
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
    let start = call.stack[..].iter().rposition(|value| !is_text(value)).map_or(0, |last| last + 1);
    if call.stack.len() - start > 1 {
        let joined = join(call, start)?;
        call.stack.resize(start);
        call.stack.push_back(joined);
    }
    let [rest @ .., left, right] = &call.stack[..] else { return Ok(Next::Return) };
    let (rest, left, right) = (rest.to_vec(), *left, *right);
    if let Some(step) = by_either(call, left, right, "__concat") {
        return step.then(Concatenation(rest));
    }
    let culprit = rest.len() + usize::from(is_text(&left));
    Err(call.cannot("concatenate", call.arg(culprit), Some(culprit)))
}

fn join<'gc>(call: &mut Call<'gc, '_>, start: usize) -> Result<Value<'gc>, Fault<'gc>> {
    let size = |value: &Value| {
        if let Value::String(text) = value { text.len() as u64 } else { number::MAX_LEN as u64 }
    };
    let (room, mut joined) = (call.stack[start..].iter().map(size).sum(), Text::default());
    call.check_memory(room)?;
    joined.room(call, room as usize)?;
    for index in start..call.stack.len() {
        joined.push_value(call, call.arg(index))?;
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
