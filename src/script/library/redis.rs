//! The `redis` library.

use super::prelude::*;
use crate::resp::{Protocol, until_nul};
use crate::script::replies::{self, wrap};
use crate::script::runtime::{to_number, to_string};
use crate::script::{Kind, Request, number, sha1_hex};
use crate::table::REDIS_VERSION;
use crate::text::float::format_double;

/// A command may look up each of its words.
const WORK_PER_WORD: usize = 16;
const LOG_LEVELS: [&str; 4] = ["LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"];
const REPLICATION_TARGETS: [(&str, f64); 5] =
    [("REPL_NONE", 0.0), ("REPL_AOF", 1.0), ("REPL_REPLICA", 2.0), ("REPL_SLAVE", 2.0), ("REPL_ALL", 3.0)];

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    open_basics(ctx, runtime, library);
    runtime.register(
        ctx,
        library,
        &[
            ("error_reply", |call| make_reply(call, error_table)),
            ("set_repl", set_replication),
            ("setresp", set_protocol),
            ("sha1hex", sha1),
            ("status_reply", |call| make_reply(call, |call, _| Ok(wrap(call, "ok", call.arg(0))))),
        ],
    );
    let asking: [(_, Native, Native); 3] = [
        ("acl_check_cmd", |call| ask(call, Answer::Permission), |call| receive(call, Answer::Permission)),
        ("call", |call| ask(call, Answer::Raised), |call| receive(call, Answer::Raised)),
        ("pcall", |call| ask(call, Answer::Returned), |call| receive(call, Answer::Returned)),
    ];
    for (name, ask, receive) in asking {
        let function = runtime.closure(ctx, name, runtime.function(ctx, name, receive), ask);
        runtime.tables.set_field(ctx, library, name, function);
    }
    for (name, value) in REPLICATION_TARGETS {
        runtime.tables.set_field(ctx, library, name, value.into());
    }
}

/// The part that a library of functions has even while it loads.
pub(super) fn open_basics<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    let set = |name, value| runtime.tables.set_field(ctx, library, name, value);
    runtime.register(ctx, library, &[("log", log)]);
    (0..).zip(LOG_LEVELS).for_each(|(level, name)| set(name, Value::Number(level.into())));
    let packed =
        REDIS_VERSION.split('.').fold(0, |packed, part| packed << 8 | part.parse::<u32>().unwrap_or(0));
    set("REDIS_VERSION", ctx.intern(REDIS_VERSION.as_bytes()).into());
    set("REDIS_VERSION_NUM", Value::Number(packed.into()));
}

/// Adds what only EVAL's scripts have: remnants of the debugger, and of replicating whole scripts.
pub fn adapt<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, globals: Table<'gc>, kind: Kind) {
    if let (Kind::Eval, Value::Table(library)) = (kind, globals.get(ctx, "redis")) {
        runtime.register(
            ctx,
            library,
            &[
                ("breakpoint", |call| call.give(false)),
                ("debug", |call| call.give_all(&[])),
                ("replicate_commands", |call| call.give(true)),
            ],
        );
    }
}

/// Raises an error as a reply, whose text has no place in it.
pub(super) fn refuse<'gc>(call: &Call<'gc, '_>, message: &'static str) -> Fault<'gc> {
    call.raise(fixed_error(call, message))
}

fn fixed_error<'gc>(call: &Call<'gc, '_>, message: &'static str) -> Value<'gc> {
    wrap(call, "err", call.ctx.intern(message.as_bytes()).into()).into()
}

/// What becomes of the host's answer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    /// If it is an error.
    Raised,
    Returned,
    Permission,
}

impl Answer {
    fn give_error<'gc>(self, call: &mut Call<'gc, '_>, error: Value<'gc>) -> Step<'gc> {
        if self == Self::Returned { call.give(error) } else { Err(call.raise(error)) }
    }
}

/// Stops the VM for the host to answer, and hands over to the function that comes before the arguments. Unlike
/// a continuation, that allocates nothing.
fn ask<'gc>(call: &mut Call<'gc, '_>, answer: Answer) -> Step<'gc> {
    let Value::Function(receiver) = call.stack.pop_front() else { return Err(Fault::Abort) };
    if call.stack.is_empty() {
        return answer.give_error(
            call,
            fixed_error(call, "ERR Please specify at least one argument for this redis lib call"),
        );
    }
    let runtime = call.runtime;
    let exchange = &mut *runtime.run.exchange.borrow_mut();
    exchange.words.clear();
    for index in 0..call.stack.len() {
        match call.arg(index) {
            Value::String(text) => {
                // One long string may be given thousands of times.
                if text.len() > 256 {
                    call.check_memory((exchange.words.size() + text.as_bytes().len()) as u64)?;
                }
                exchange.words.push(&text);
            }
            Value::Number(value) if value.is_nan() && value.is_sign_negative() => {
                exchange.words.push(b"-nan")
            }
            // Adding zero makes -0 into 0.
            Value::Number(value) => exchange.words.push(&format_double(value + 0.0)),
            _ => {
                let error =
                    fixed_error(call, "ERR Lua redis lib command arguments must be strings or integers");
                return answer.give_error(call, error);
            }
        }
    }
    call.charge(WORK_PER_WORD * call.stack.len())?;
    call.charge_bytes(exchange.words.size())?;
    exchange.request = Some(if answer == Answer::Permission {
        Request::Permission
    } else {
        Request::Command(exchange.protocol)
    });
    call.stack.clear();
    call.execution.fuel().interrupt();
    Ok(Next::Become(receiver))
}

fn receive<'gc>(call: &mut Call<'gc, '_>, answer: Answer) -> Step<'gc> {
    let runtime = call.runtime;
    let reply = &runtime.run.exchange.borrow().answer.bytes;
    match replies::read(call, &mut &reply[..])? {
        Value::Table(error) if answer == Answer::Permission => {
            Err(call.raise(wrap(call, "err", error.get(call.ctx, "err")).into()))
        }
        Value::Number(flag) if answer == Answer::Permission => call.give(flag == 1.0),
        error if reply[0] == b'-' => answer.give_error(call, error),
        value => call.give(value),
    }
}

/// The first word is the error's code, unless it is the only one.
fn error_table<'gc>(call: &mut Call<'gc, '_>, text: &[u8]) -> Result<Table<'gc>, Fault<'gc>> {
    let text = until_nul(text.strip_prefix(b"-").unwrap_or(text));
    let (code, mut message) = text
        .iter()
        .position(|byte| *byte == b' ')
        .map_or((&b"ERR"[..], text), |at| (&text[..at], &text[at + 1..]));
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = message {
        message = rest;
    }
    let text = call.new_string(&[code, b" ", message].concat())?;
    Ok(wrap(call, "err", text))
}

type MakeTable = for<'gc> fn(&mut Call<'gc, '_>, &[u8]) -> Result<Table<'gc>, Fault<'gc>>;

fn make_reply<'gc>(call: &mut Call<'gc, '_>, make: MakeTable) -> Step<'gc> {
    match call.arg(0) {
        Value::String(text) if call.stack.len() == 1 => make(call, &text).and_then(|reply| call.give(reply)),
        _ => call.give(fixed_error(call, "ERR wrong number or type of arguments")),
    }
}

fn sha1<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    if call.stack.len() != 1 {
        return Err(refuse(call, "ERR wrong number of arguments"));
    }
    let text = to_string(call.ctx, call.arg(0)).map_or(&[][..], |text| text.as_bytes());
    call.charge(64 + text.len() / 2)?;
    call.give_string(&sha1_hex(text))
}

/// An argument as an integer, if it is a number.
fn small_integer(value: Value) -> Option<i64> {
    to_number(value).map(number::truncate)
}

fn set_protocol<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    call.runtime.run.exchange.borrow_mut().protocol = match small_integer(call.arg(0)) {
        _ if call.stack.len() != 1 => return Err(refuse(call, "ERR redis.setresp() requires one argument.")),
        Some(2) => Protocol::Resp2,
        Some(3) => Protocol::Resp3,
        _ => return Err(refuse(call, "ERR RESP version must be 2 or 3.")),
    };
    call.give_all(&[])
}

/// It has no effect: a log that lacked some writes might not replay.
fn set_replication<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    match small_integer(call.arg(0)) {
        _ if call.stack.len() != 1 => Err(refuse(call, "ERR redis.set_repl() requires one argument.")),
        None | Some(0..=3) => call.give_all(&[]),
        _ => Err(refuse(
            call,
            "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        )),
    }
}

/// The store has no log file, so this only checks its arguments.
fn log<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    match small_integer(call.arg(0)) {
        _ if call.stack.len() < 2 => Err(refuse(call, "ERR redis.log() requires two arguments or more.")),
        None => Err(refuse(call, "ERR First argument must be a number (log level).")),
        Some(0..=3) => call.give_all(&[]),
        _ => Err(refuse(call, "ERR Invalid log level.")),
    }
}
