//! The tables and functions that compiled code has checked lately.
//!
//! No opcode can ask for a value's type without the risk of failing. But any value can be a key. So code looks a
//! value up in one of two tables, which hold each value that has passed under itself. A hit costs one instruction.
//! A miss leads to the table's `__index`, which does the check.

use gc_arena::Collect;
use piccolo::table::RawTable;
use piccolo::{Context, Table, Value};

use super::{Call, Native, Step};

#[derive(Clone, Copy, Collect)]
#[collect(no_drop)]
pub struct Checked<'gc> {
    /// Only those that a script may change.
    pub tables: Table<'gc>,
    pub functions: Table<'gc>,
}

/// How many free slots each keeps, once it is in use.
const ROOM: usize = 15;

/// The `__index` of each.
pub const HOOKS: [Native; 2] = [check_table, check_function];

impl<'gc> Checked<'gc> {
    pub fn new(ctx: Context<'gc>) -> Self {
        Self { tables: Table::new(&ctx), functions: Table::new(&ctx) }
    }

    /// They would keep garbage alive.
    pub fn clear(self, ctx: Context<'gc>) {
        for passed in [self.tables, self.functions] {
            passed.into_inner().borrow_mut(&ctx).raw_table = RawTable::new(&ctx);
        }
    }
}

fn pass<'gc>(call: &mut Call<'gc, '_>, passed: Table<'gc>, value: Value<'gc>) -> Step<'gc> {
    let mut state = passed.into_inner().borrow_mut(&call.ctx);
    // Growing step by step from nothing would cost more than the checks do.
    state.raw_table.reserve_map(ROOM);
    _ = state.raw_table.set(value, value);
    call.give(value)
}

fn check_table<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (runtime, value) = (call.runtime, call.arg(1));
    let is_store = || call.site().is_some_and(|site| site.is_store);
    match value {
        Value::Table(table) if !runtime.tables.is_read_only(table) => {
            pass(call, runtime.checked.tables, value)
        }
        Value::Table(table) if is_store() => call.give(call.check_writable(table)?),
        Value::Table(_) => call.give(value),
        // The metatable of strings is read-only, so this is always the `string` library.
        Value::String(_) if !is_store() => call.give(call.metamethod(value, "__index").unwrap_or_default()),
        _ => Err(call.cannot("index", value, Some(0))),
    }
}

fn check_function<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    match call.arg(1) {
        function @ Value::Function(_) => pass(call, call.runtime.checked.functions, function),
        other => call.give(call.callable(other, call.description(0), &call.place())),
    }
}
