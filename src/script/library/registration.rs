//! All that a library of functions sees while it loads: `redis.register_function`, and little else.

use std::rc::Rc;

use piccolo::Function;

use super::prelude::*;
use super::redis::{open_basics, refuse};
use crate::script::runtime::to_string;
use crate::script::vm::Code;
use crate::script::{Kind, Script, ScriptFlags, check_name};

/// So that the limit on loading also bounds how many functions a library can make, each of which takes memory.
const WORK_OF_REGISTERING: usize = 512;

pub fn create_globals<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>) -> Table<'gc> {
    let (globals, library) = (runtime.tables.create(ctx, 0, 1), runtime.tables.create(ctx, 0, 8));
    open_basics(ctx, runtime, library);
    runtime.register(ctx, library, &[("register_function", register_function)]);
    runtime.tables.set_field(ctx, globals, "redis", library.into());
    super::protect(ctx, runtime, library);
    super::protect(ctx, runtime, globals);
    globals
}

fn text<'gc>(ctx: Context<'gc>, value: Value<'gc>, error: &'static str) -> Result<&'gc [u8], &'static str> {
    to_string(ctx, value).map(|text| text.as_bytes()).ok_or(error)
}

fn function<'gc>(value: Value<'gc>, error: &'static str) -> Result<Function<'gc>, &'static str> {
    if let Value::Function(function) = value { Ok(function) } else { Err(error) }
}

fn script<'gc>(ctx: Context<'gc>, name: &[u8], callback: Function<'gc>) -> Script {
    let (code, flags) = (Box::new(Code::of_function(ctx, callback)), Some(ScriptFlags::empty()));
    Script {
        kind: Kind::Function,
        name: name.into(),
        source: Box::default(),
        flags,
        description: None,
        parts: crate::parts::Parts::CORE,
        code,
    }
}

fn read_flags<'gc>(call: &Call<'gc, '_>, names: Value<'gc>) -> Result<ScriptFlags, &'static str> {
    let Value::Table(names) = names else {
        return Err(
            "ERR flags argument to redis.register_function must be a table representing function flags",
        );
    };
    let flag = |name| ScriptFlags::named(&to_string(call.ctx, name)?.to_ascii_lowercase());
    call.runtime.tables.items(names).map(|name| flag(name).ok_or("ERR unknown flag given")).collect()
}

fn read_named<'gc>(call: &Call<'gc, '_>, options: Table<'gc>) -> Result<Script, &'static str> {
    let (ctx, mut name, mut description, mut callback, mut flags) =
        (call.ctx, None, None, None, ScriptFlags::empty());
    for (key, value) in call.runtime.tables.pairs(options) {
        let key = text(ctx, key, "ERR named argument key given to redis.register_function is not a string")?;
        match &key.to_ascii_lowercase()[..] {
            b"function_name" => {
                name = Some(text(
                    ctx,
                    value,
                    "ERR function_name argument given to redis.register_function must be a string",
                )?)
            }
            b"description" => {
                description = Some(text(
                    ctx,
                    value,
                    "ERR description argument given to redis.register_function must be a string",
                )?)
            }
            b"callback" => {
                callback = Some(function(
                    value,
                    "ERR callback argument given to redis.register_function must be a function",
                )?)
            }
            b"flags" => flags = read_flags(call, value)?,
            _ => return Err("ERR unknown argument given to redis.register_function"),
        }
    }
    let name = name.ok_or("ERR redis.register_function must get a function name argument")?;
    let callback = callback.ok_or("ERR redis.register_function must get a callback argument")?;
    Ok(Script { flags: Some(flags), description: description.map(Box::from), ..script(ctx, name, callback) })
}

fn read_arguments(call: &Call) -> Result<Script, &'static str> {
    match (call.stack.len(), call.arg(0)) {
        (1, Value::Table(options)) => read_named(call, options),
        (1, _) => {
            Err("ERR calling redis.register_function with a single argument is only applicable to Lua table \
            (representing named arguments).")
        }
        (2, name) => {
            let name =
                text(call.ctx, name, "ERR first argument to redis.register_function must be a string")?;
            let callback =
                function(call.arg(1), "ERR second argument to redis.register_function must be a function")?;
            Ok(script(call.ctx, name, callback))
        }
        _ => Err("ERR wrong number of arguments to redis.register_function"),
    }
}

/// Returns how many bytes of names and descriptions it has added, and how many the library now has.
fn register(call: &Call) -> Result<(usize, usize), &'static str> {
    let exchange = &mut *call.runtime.run.exchange.borrow_mut();
    let registered = exchange
        .registered
        .as_mut()
        .ok_or("ERR redis.register_function can only be called on FUNCTION LOAD command")?;
    let function = Rc::new(read_arguments(call)?);
    check_name(&function.name)?;
    if registered.by_name.get(&function.name).is_some() {
        return Err("ERR Function already exists in the library");
    }
    let added = function.name.len() + function.description.as_ref().map_or(0, |text| text.len());
    registered.bytes += added;
    registered.by_name.add(&function);
    registered.in_order.push(function);
    Ok((added, registered.bytes))
}

fn register_function<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (added, total) = register(call).map_err(|message| refuse(call, message))?;
    call.check_memory(total as u64)?;
    call.charge(WORK_OF_REGISTERING + added / 4)?;
    call.give_all(&[])
}
