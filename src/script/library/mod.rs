//! The globals that Redis gives a script.

mod base;
mod bit;
mod cjson;
mod cmsgpack;
mod coroutine;
mod loading;
mod math;
mod os;
pub mod redis;
pub mod registration;
mod sort;
mod string;
mod structs;
mod table;

use piccolo::{Context, Table};

use super::runtime::Runtime;

/// What nearly every library needs.
mod prelude {
    pub(super) use gc_arena::Collect;
    pub(super) use piccolo::{Context, Table, Value};

    pub(super) use crate::script::runtime::{
        Call, Continuation, Fault, MAX_WORK_IN_ONE_CALL, Native, Next, Runtime, Step, Text,
    };
}

/// Fills a library's table.
type Open = for<'gc> fn(Context<'gc>, Runtime<'gc>, Table<'gc>);

const LIBRARIES: &[(&str, Open)] = &[
    ("bit", bit::open),
    ("cjson", cjson::open),
    ("cmsgpack", cmsgpack::open),
    ("coroutine", coroutine::open),
    ("math", math::open),
    ("os", os::open),
    ("redis", redis::open),
    ("string", string::open),
    ("struct", structs::open),
    ("table", table::open),
];

/// Everything in the result is read-only.
pub fn create_globals<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>) -> Table<'gc> {
    let tables = runtime.tables;
    let globals = tables.create(ctx, 0, 40);
    base::open(ctx, runtime, globals);
    loading::open(ctx, runtime, globals);
    for (name, open) in LIBRARIES {
        let library = tables.create(ctx, 0, 0);
        open(ctx, runtime, library);
        tables.make_read_only(ctx, library);
        tables.set_field(ctx, globals, name, library.into());
    }
    tables.set_field(ctx, globals, "_G", globals.into());
    protect(ctx, runtime, globals);
    globals
}

/// Makes reading a missing field an error, and so is any change.
pub fn protect<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, table: Table<'gc>) {
    let metatable = runtime.tables.create(ctx, 0, 1);
    runtime.register(
        ctx,
        metatable,
        &[("__index", |call| {
            let Some(name) = super::runtime::to_string(call.ctx, call.arg(1)) else {
                return Err(
                    call.error("Second argument to luaProtectedTableError must be a string or number")
                );
            };
            Err(call.error(&format!(
                "Script attempted to access nonexistent global variable '{}'",
                name.to_str_lossy()
            )))
        })],
    );
    runtime.tables.make_read_only(ctx, metatable);
    runtime.tables.set_metatable(ctx, table, Some(metatable));
    runtime.tables.make_read_only(ctx, table);
}
