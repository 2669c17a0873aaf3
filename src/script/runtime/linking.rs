//! Making a function of source: compiling it, and giving it the upvalues that its code asks for.

use allocator_api2::vec::Vec as MeteredVec;
use gc_arena::Gc;
use gc_arena::allocator_api::MetricsAlloc;
use piccolo::closure::{UpValue, UpValueState};
use piccolo::types::UpValueDescriptor;
use piccolo::{Closure, Context, FunctionPrototype, Table, Value};

use super::{Runtime, helpers};
use crate::script::Kind;
use crate::script::compiler::{self, Ambient, ChunkKind, Flag, Globals, Needs};

impl<'gc> Runtime<'gc> {
    /// The error is Lua's message.
    pub fn load(
        self,
        ctx: Context<'gc>,
        name: &[u8],
        source: &[u8],
        kind: ChunkKind,
    ) -> Result<(Closure<'gc>, Needs), Vec<u8>> {
        let compiled = compiler::compile(source, kind, &FixedGlobals { ctx, runtime: self })
            .map_err(|error| [name, format!(":{}: {}", error.line, error.message).as_bytes()].concat())?;
        let prototype = FunctionPrototype::from_compiled_map_strings(
            &ctx,
            ctx.intern(name),
            &compiled.prototype,
            |text| ctx.intern(text),
        );
        let fixed = |value| UpValue::new(&ctx, UpValueState::Closed(value));
        let mut upvalues = MeteredVec::with_capacity_in(compiled.upvalues.len(), MetricsAlloc::new(&ctx));
        for ambient in &compiled.upvalues {
            let upvalue = match *ambient {
                Ambient::Helper(helper) => fixed(self.function(ctx, "", helpers::helper(helper))),
                Ambient::Trap(trap) => fixed(self.trap(ctx, trap)),
                Ambient::Flag(flag) => self.flag(flag),
                Ambient::CheckedTables => fixed(self.checked.tables.into()),
                Ambient::CheckedFunctions => fixed(self.checked.functions.into()),
                Ambient::Bound(index) => fixed(compiled.bound[index]),
                Ambient::Hoisted(index) => fixed(hoisted(ctx, prototype.prototypes[index], &upvalues).into()),
                Ambient::Depth => self.depth,
                Ambient::Keys => self.keys,
                Ambient::Arguments => self.arguments,
            };
            upvalues.push(upvalue);
        }
        if compiled.needs.long_strings {
            self.set_flag(ctx, Flag::LongStrings, true);
        }
        Ok((Closure::from_parts(&ctx, Gc::new(&ctx, prototype), upvalues), compiled.needs))
    }

    /// Each is made when a chunk first needs it.
    fn trap(self, ctx: Context<'gc>, trap: compiler::Trap) -> Value<'gc> {
        let key = Value::Integer(trap as i64);
        if self.traps.get_value(key).is_nil() {
            let table = Table::new(&ctx);
            self.hook(ctx, table, "__newindex", helpers::trap(trap));
            _ = self.tables.set(ctx, self.traps, key, table.into());
        }
        self.traps.get_value(key)
    }
}

fn hoisted<'gc>(
    ctx: Context<'gc>,
    prototype: Gc<'gc, FunctionPrototype<'gc>>,
    outer: &[UpValue<'gc>],
) -> Closure<'gc> {
    let mut upvalues = MeteredVec::new_in(MetricsAlloc::new(&ctx));
    for source in prototype.upvalues.iter() {
        let UpValueDescriptor::Outer(index) = source else { unreachable!("it captures no local") };
        upvalues.push(outer[usize::from(index.0)]);
    }
    Closure::from_parts(&ctx, prototype, upvalues)
}

struct FixedGlobals<'gc> {
    ctx: Context<'gc>,
    runtime: Runtime<'gc>,
}

impl<'gc> FixedGlobals<'gc> {
    fn field(&self, table: Table<'gc>, name: &[u8]) -> Option<Value<'gc>> {
        Some(table.get_value(self.ctx.intern(name).into())).filter(|value| !value.is_nil())
    }
}

impl<'gc> Globals<'gc> for FixedGlobals<'gc> {
    fn look_up(&self, name: &[u8], field: Option<&[u8]>) -> Option<Value<'gc>> {
        // These two change from script to script, and `_G` leads to them.
        if matches!((name, field), (b"KEYS" | b"ARGV", _) | (b"_G", Some(_))) {
            return None;
        }
        match (self.field(self.runtime.globals.get()?, name)?, field) {
            (value, None) => Some(value),
            (Value::Table(library), Some(field)) => self.field(library, field),
            _ => None,
        }
    }

    fn string_method(&self, name: &[u8]) -> Option<Value<'gc>> {
        self.field(self.runtime.string_methods.get()?, name)
    }

    fn has_argument_lists(&self) -> bool {
        self.runtime.run.kind.get() == Kind::Eval
    }
}
