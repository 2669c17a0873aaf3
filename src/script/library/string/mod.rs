//! The `string` library.

mod format;
mod pattern;
mod searching;

use super::base::MAX_RESULTS;
use super::prelude::*;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    let tables = runtime.tables;
    runtime.register(ctx, library, &[("dump", dump)]);
    let methods = tables.create(ctx, 0, METHODS.len());
    for (name, native) in METHODS {
        tables.set_field(ctx, library, name, runtime.function(ctx, name, native));
        tables.set_field(ctx, methods, name, runtime.string_method(ctx, name, native));
    }
    tables.set_field(ctx, library, "gfind", library.get(ctx, "gmatch"));
    let metatable = tables.create(ctx, 0, 1);
    tables.set_field(ctx, metatable, "__index", library.into());
    tables.make_read_only(ctx, metatable);
    runtime.string_metatable.set(&ctx, Some(metatable));
    runtime.string_methods.set(&ctx, Some(methods));
}

const METHODS: [(&str, Native); 13] = [
    ("byte", byte),
    ("char", from_bytes),
    ("find", |call| searching::search(call, true)),
    ("format", format::format),
    ("gmatch", searching::each_match),
    ("gsub", searching::substitute),
    ("len", |call| call.give(call.string(0)?.len() as f64)),
    ("lower", |call| transform(call, <[u8]>::make_ascii_lowercase)),
    ("match", |call| searching::search(call, false)),
    ("rep", repeat),
    ("reverse", |call| transform(call, <[u8]>::reverse)),
    ("sub", |call| call.give_string(slice(&call.string(0)?, call.integer(1)?, call.integer_or(2, -1)?))),
    ("upper", |call| transform(call, <[u8]>::make_ascii_uppercase)),
];

/// Redis cannot load what this gives there, so nothing depends on its bytes.
fn dump<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    call.function(0).and(Err(call.error("unable to dump given function")))
}

/// A position that may count from the end, as one that counts from 1.
fn absolute(position: i64, text: &[u8]) -> i64 {
    if position < 0 { (position + text.len() as i64 + 1).max(0) } else { position }
}

fn slice(text: &[u8], first: i64, last: i64) -> &[u8] {
    let (first, last) = (absolute(first, text).max(1), absolute(last, text).min(text.len() as i64));
    if first <= last { &text[first as usize - 1..last as usize] } else { &[] }
}

fn byte<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let text = call.string(0)?;
    let first = absolute(call.integer_or(1, 1)?, &text);
    let bytes = slice(&text, first, call.integer_or(2, first)?);
    if (bytes.len() + call.stack.len()) as i64 > MAX_RESULTS {
        return Err(call.error("stack overflow (string slice too long)"));
    }
    call.charge(bytes.len())?;
    call.stack.clear();
    bytes.iter().for_each(|byte| call.stack.push_back(Value::Number((*byte).into())));
    Ok(Next::Return)
}

fn from_bytes<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let mut text = Text::default();
    for index in 0..call.stack.len() {
        let byte = u8::try_from(call.int(index)?).map_err(|_| call.bad_argument(index, "invalid value"))?;
        text.push_byte(call, byte)?;
    }
    call.give_string(&text)
}

fn transform<'gc>(call: &mut Call<'gc, '_>, change: fn(&mut [u8])) -> Step<'gc> {
    let (source, mut text) = (call.string(0)?.as_bytes(), Text::default());
    text.push(call, source)?;
    change(text.room(call, 0)?);
    call.give_string(&text)
}

fn repeat<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (piece, times) = (call.string(0)?.as_bytes(), call.int(1)?.max(0) as usize);
    call.check_memory(piece.len() as u64 * times as u64)?;
    call.give_string(&piece.repeat(times))
}
