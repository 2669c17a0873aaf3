//! The basic functions.

use piccolo::Function;

use super::prelude::*;
use crate::script::number;
use crate::script::runtime::{Resolved, raw_equal, to_number, to_string};

/// Lua's limit on the results of one C function.
pub const MAX_RESULTS: i64 = 8000;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, globals: Table<'gc>) {
    runtime.register(
        ctx,
        globals,
        &[
            ("assert", assert),
            ("collectgarbage", collect_garbage),
            ("error", error),
            ("gcinfo", |call| call.give(kilobytes_in_use(call).floor())),
            ("getmetatable", get_metatable),
            ("next", next),
            ("pcall", protected_call),
            ("rawequal", |call| call.give(raw_equal(call.any(0)?, call.any(1)?))),
            ("rawget", |call| call.give(call.table(0)?.get_value(call.any(1)?))),
            ("rawset", raw_set),
            ("select", select),
            ("setmetatable", set_metatable),
            ("tonumber", convert_to_number),
            ("tostring", convert_to_string),
            ("type", |call| call.give(call.ctx.intern(call.any(0)?.type_name().as_bytes()))),
            ("unpack", unpack),
            ("xpcall", call_with_handler),
        ],
    );
    let pairs =
        runtime.closure(ctx, "pairs", runtime.function(ctx, "next", next), |call| iterate(call, Value::Nil));
    let ipairs = runtime.closure(ctx, "ipairs", runtime.function(ctx, "ipairs", next_item), |call| {
        iterate(call, Value::Number(0.0))
    });
    for (name, value) in [("pairs", pairs), ("ipairs", ipairs), ("_VERSION", ctx.intern(b"Lua 5.1").into())] {
        runtime.tables.set_field(ctx, globals, name, value);
    }
}

fn iterate<'gc>(call: &mut Call<'gc, '_>, start: Value<'gc>) -> Step<'gc> {
    let step = call.stack.pop_front();
    call.give_all(&[step, call.table(0)?.into(), start])
}

fn next<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    match call.next(call.table(0)?, call.arg(1))? {
        Some((key, value)) => call.give_all(&[key, value]),
        None => call.give(Value::Nil),
    }
}

fn next_item<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let position = call.int(1)?.wrapping_add(1);
    match call.table(0)?.get_value(Value::Integer(position.into())) {
        Value::Nil => call.give_all(&[]),
        item => call.give_all(&[Value::Number(position.into()), item]),
    }
}

fn assert<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    if call.any(0)?.to_bool() {
        return Ok(Next::Return);
    }
    let message = if call.arg(1).is_nil() { b"assertion failed!" } else { call.string(1)?.as_bytes() };
    call.charge_bytes(message.len())?;
    Err(call.raise(call.located(call.place(), crate::resp::until_nul(message))))
}

fn error<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let level = call.int_or(1, 1)?;
    let Some(message) = to_string(call.ctx, call.arg(0)).filter(|_| level > 0) else {
        return Err(call.raise(call.arg(0)));
    };
    call.charge_bytes(message.as_bytes().len())?;
    Err(call.raise(call.located(call.place_at(level as usize), &message)))
}

/// The collector runs between slices and keeps its own pace, so only the count means anything.
/// It includes what earlier scripts have left.
fn kilobytes_in_use(call: &Call) -> f64 {
    let is_isolated = call.runtime.run.limits.get().isolation.is_some();
    if is_isolated { 0.0 } else { call.ctx.metrics().total_allocation() as f64 / 1024.0 }
}

fn collect_garbage<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    const OPTIONS: [&str; 7] = ["collect", "stop", "restart", "count", "step", "setpause", "setstepmul"];
    let option = if call.arg(0).is_nil() { 0 } else { call.option(0, &OPTIONS)? };
    call.int_or(1, 0)?;
    match OPTIONS[option] {
        "count" => call.give(kilobytes_in_use(call)),
        "step" => call.give(true),
        "setpause" | "setstepmul" => call.give(200.0),
        _ => call.give(0.0),
    }
}

fn get_metatable<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let value = call.any(0)?;
    let metatable = call.metatable_of(value);
    call.give(call.metamethod(value, "__metatable").or(metatable.map(Value::Table)).unwrap_or_default())
}

fn set_metatable<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let table = call.table(0)?;
    let metatable = match call.any(1) {
        Ok(Value::Nil) => None,
        Ok(Value::Table(metatable)) => Some(metatable),
        _ => return Err(call.bad_argument(1, "nil or table expected")),
    };
    if call.metamethod(table.into(), "__metatable").is_some() {
        return Err(call.error("cannot change a protected metatable"));
    }
    call.runtime.tables.set_metatable(call.ctx, call.check_writable(table)?, metatable);
    call.give(table)
}

fn raw_set<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (table, key, value) = (call.table(0)?, call.any(1)?, call.any(2)?);
    call.runtime
        .tables
        .set(call.ctx, call.check_writable(table)?, key, value)
        .map_err(|cause| call.error(cause))?;
    call.give(table)
}

fn select<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let len = call.stack.len() as i64;
    if matches!(call.arg(0), Value::String(text) if text.starts_with(b"#")) {
        return call.give((len - 1) as f64);
    }
    let first = i64::from(call.int(0)?);
    let first = if first < 0 { len + first } else { first.min(len) };
    if first < 1 {
        return Err(call.bad_argument(0, "index out of range"));
    }
    call.stack.drain(..first as usize);
    Ok(Next::Return)
}

fn unpack<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let table = call.table(0)?;
    let first = i64::from(call.int_or(1, 1)?);
    let last = i64::from(call.int_or(2, call.runtime.tables.length(table) as i32)?);
    if last - first + 1 + call.stack.len() as i64 > MAX_RESULTS {
        return Err(call.error("too many results to unpack"));
    }
    call.stack.clear();
    call.stack.extend((first..=last).map(|position| table.get_value(Value::Integer(position))));
    call.charge(call.stack.len()).map(|()| Next::Return)
}

fn convert_to_number<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    if let Value::String(text) = call.arg(0) {
        call.charge(text.as_bytes().len())?;
    }
    let number = match call.int_or(1, 10)? {
        10 => to_number(call.any(0)?),
        base @ 2..=36 => parse_in_base(&call.string(0)?, base as u32),
        _ => return call.string(0).and(Err(call.bad_argument(1, "base out of range"))),
    };
    call.give(number.map_or(Value::Nil, Value::Number))
}

/// C's `strtoul`, which wraps a negative number and stops at the largest.
fn parse_in_base(text: &[u8], base: u32) -> Option<f64> {
    let text = str::from_utf8(crate::resp::until_nul(text))
        .ok()?
        .trim_matches(|it: char| it.is_ascii() && number::is_space(it as u8));
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed =
        ["0x", "0X"].into_iter().find_map(|prefix| unsigned.strip_prefix(prefix)).filter(|_| base == 16);
    let digits = Some(prefixed.unwrap_or(unsigned))
        .filter(|it| !it.is_empty() && it.chars().all(|digit| digit.is_digit(base)))?;
    let signed = |value: u64| if text.starts_with('-') { value.wrapping_neg() } else { value };
    Some(u64::from_str_radix(digits, base).map_or(u64::MAX, signed) as f64)
}

/// Gives the first result of a call.
#[derive(Collect)]
#[collect(require_static)]
pub struct FirstResult;

impl<'gc> Continuation<'gc> for FirstResult {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        call.give(call.arg(0))
    }
}

fn convert_to_string<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let value = call.any(0)?;
    if let Some(handler) = call.metamethod(value, "__tostring") {
        call.stack.resize(1);
        return Next::Call(handler).then(FirstResult);
    }
    let address = match value {
        Value::Nil => return call.give_string(b"nil"),
        Value::Boolean(value) => return call.give_string(if value { b"true" } else { b"false" }),
        Value::Table(it) => gc_arena::Gc::as_ptr(it.into_inner()).addr(),
        Value::Thread(it) => gc_arena::Gc::as_ptr(it.into_inner()).addr(),
        Value::Function(Function::Closure(it)) => gc_arena::Gc::as_ptr(it.into_inner()).addr(),
        Value::Function(Function::Callback(it)) => gc_arena::Gc::as_ptr(it.into_inner()).addr(),
        // The only one is `cjson.null`.
        Value::UserData(_) => return call.give_string(b"userdata: (nil)"),
        _ => return call.give(call.string(0)?),
    };
    call.give_string(format!("{}: 0x{address:08x}", value.type_name()).as_bytes())
}

#[derive(Collect)]
#[collect(no_drop)]
enum Protected<'gc> {
    Plain,
    /// With `xpcall`'s handler.
    Handled(Value<'gc>),
    /// The handler is running.
    Handling,
    /// A metamethod is giving the `err` field of this error.
    Reading(Value<'gc>),
}

/// Redis's `pcall` gives the text of an error reply. Any other table comes with what it has as `err`.
fn give_reply_text<'gc>(call: &mut Call<'gc, '_>, error: Value<'gc>, text: Value<'gc>) -> Step<'gc> {
    match text {
        Value::String(_) | Value::Number(_) => call.give_all(&[false.into(), text]),
        _ => call.give_all(&[false.into(), error, text]),
    }
}

impl<'gc> Continuation<'gc> for Protected<'gc> {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        match *self {
            Self::Handling => call.give_all(&[false.into(), call.arg(0)]),
            Self::Reading(error) => give_reply_text(call, error, call.arg(0)),
            _ => {
                call.stack.push_front(true.into());
                Ok(Next::Return)
            }
        }
    }

    fn recover(&mut self, call: &mut Call<'gc, '_>, error: Value<'gc>) -> Step<'gc> {
        match (std::mem::replace(self, Self::Handling), error) {
            (Self::Plain, Value::Table(_)) => {
                match call.index(error, call.ctx.intern(b"err").into(), None)? {
                    Resolved::Value(text) => give_reply_text(call, error, text),
                    Resolved::By(metamethod) => {
                        *self = Self::Reading(error);
                        Ok(Next::Call(metamethod))
                    }
                }
            }
            (Self::Plain, _) => call.give_all(&[false.into(), error]),
            (Self::Reading(_), _) => Err(Fault::Raised(error)),
            (Self::Handled(handler @ Value::Function(_)), _) => {
                call.set_stack(&[error]);
                Ok(Next::Call(handler))
            }
            _ => {
                call.new_string(b"error in error handling").and_then(|it| call.give_all(&[false.into(), it]))
            }
        }
    }
}

fn protected_call<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    Next::Call(call.stack.pop_front()).then(Protected::Plain)
}

fn call_with_handler<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (function, handler) = (call.arg(0), call.any(1)?);
    call.stack.clear();
    Next::Call(function).then(Protected::Handled(handler))
}
