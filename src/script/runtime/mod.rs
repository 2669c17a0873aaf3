//! Lua 5.1's semantics over piccolo's values: what compiled code and the libraries stand on.
//!
//! Every string that a script can hold must come from `Context::intern`. piccolo knows a removed key by its
//! address, so an equal string at another address could hide a later entry.

mod call;
mod helpers;
mod metamethods;
mod random;
mod sequence;
mod tables;
mod text;

use std::cell::{Cell, RefCell};

use allocator_api2::vec::Vec as MeteredVec;
pub use call::{Call, Fault, MAX_WORK_IN_ONE_CALL, Native, Step};
use gc_arena::allocator_api::MetricsAlloc;
use gc_arena::lock::Lock;
use gc_arena::{Collect, Gc};
pub use metamethods::Resolved;
use piccolo::closure::{UpValue, UpValueState};
use piccolo::{Closure, Context, FunctionPrototype, Singleton, String, Table, Value};
pub use sequence::{Continuation, Next};
pub use tables::{Tables, array_size, item};
pub use text::Text;

use super::compiler::{self, Ambient, Globals, Mode};
use super::{Limits, number};

/// One VM's shared parts. It is as cheap to copy as a pointer.
#[derive(Clone, Copy, Collect)]
#[collect(no_drop)]
pub struct Runtime<'gc>(Gc<'gc, Shared<'gc>>);

#[derive(Collect)]
#[collect(no_drop)]
pub struct Shared<'gc> {
    pub tables: Tables<'gc>,
    depth: UpValue<'gc>,
    pub keys: UpValue<'gc>,
    pub arguments: UpValue<'gc>,
    /// The string `__index`.
    index_event: String<'gc>,
    pub globals: Gc<'gc, Lock<Option<Table<'gc>>>>,
    pub string_metatable: Gc<'gc, Lock<Option<Table<'gc>>>>,
    /// What plain code calls for `text:name()`.
    pub string_methods: Gc<'gc, Lock<Option<Table<'gc>>>>,
    #[collect(require_static)]
    pub run: Run,
}

/// The state of the script that is running.
#[derive(Default)]
pub struct Run {
    pub limits: Cell<Limits>,
    pub is_plain: Cell<bool>,
    /// Why the script must end, whatever `pcall` it is in.
    pub fatal: Cell<Option<&'static str>>,
    /// Where the last error was raised.
    pub error_place: RefCell<Option<Place>>,
    /// For each depth, where exact code last made a call.
    call_places: RefCell<Vec<Option<Place>>>,
    /// How many functions of the library are waiting for Lua code.
    pub nested: Cell<u32>,
    /// What `nested` was when the running coroutine was resumed.
    pub nested_at_resume: Cell<u32>,
    pub random: random::Random,
    pub exchange: RefCell<super::Exchange>,
}

#[derive(Clone)]
pub struct Place {
    pub chunk: smallvec::SmallVec<[u8; 16]>,
    pub line: u64,
}

impl<'gc> std::ops::Deref for Runtime<'gc> {
    type Target = Shared<'gc>;

    #[inline]
    fn deref(&self) -> &Shared<'gc> {
        &self.0
    }
}

impl<'gc> Singleton<'gc> for Runtime<'gc> {
    fn create(ctx: Context<'gc>) -> Self {
        let cell = || UpValue::new(&ctx, UpValueState::Closed(Value::Number(0.0)));
        let unset = || Gc::new(&ctx, Lock::new(None));
        let (depth, keys, arguments) = (cell(), cell(), cell());
        let (globals, string_metatable) = (unset(), unset());
        let shared = Shared {
            tables: Tables::new(ctx),
            depth,
            keys,
            arguments,
            index_event: ctx.intern(b"__index"),
            globals,
            string_metatable,
            string_methods: unset(),
            run: Run::default(),
        };
        let runtime = Self(Gc::new(&ctx, shared));
        runtime.tables.set_hooks(ctx, helpers::HOOKS.map(|hook| runtime.function(ctx, "", hook)));
        runtime
    }
}

impl<'gc> Runtime<'gc> {
    pub fn of(ctx: Context<'gc>) -> Self {
        *ctx.singleton::<gc_arena::Rootable![Runtime<'_>]>()
    }

    fn depth(self) -> f64 {
        if let UpValueState::Closed(Value::Number(depth)) = self.depth.get() { depth } else { 0.0 }
    }

    pub fn set_depth(self, ctx: Context<'gc>, depth: f64) {
        self.depth.set(&ctx, UpValueState::Closed(Value::Number(depth)));
    }

    /// Compiles a chunk: in plain mode if that is wished for and the source allows it.
    pub fn load(
        self,
        ctx: Context<'gc>,
        name: &[u8],
        source: &[u8],
        wish: Mode,
    ) -> Result<(Closure<'gc>, Mode), Vec<u8>> {
        let globals =
            self.globals.get().filter(|_| wish == Mode::Plain).map(|table| FixedGlobals(ctx, table, self));
        let compiled = compiler::compile(source, globals.as_ref().map(|it| it as &dyn Globals))
            .map_err(|error| [name, format!(":{}: {}", error.line, error.message).as_bytes()].concat())?;
        let fixed = |value| UpValue::new(&ctx, UpValueState::Closed(value));
        let mut upvalues = MeteredVec::new_in(MetricsAlloc::new(&ctx));
        upvalues.extend(compiled.upvalues.iter().map(|ambient| match *ambient {
            Ambient::Helper(helper) => fixed(self.function(ctx, "", helpers::ALL[helper as usize])),
            Ambient::Bound(index) => fixed(compiled.bound[index]),
            Ambient::Depth => self.depth,
            Ambient::Keys => self.keys,
            Ambient::Arguments => self.arguments,
        }));
        let prototype = FunctionPrototype::from_compiled_map_strings(
            &ctx,
            ctx.intern(name),
            &compiled.prototype,
            |text| ctx.intern(text),
        );
        Ok((Closure::from_parts(&ctx, Gc::new(&ctx, prototype), upvalues), compiled.mode))
    }
}

struct FixedGlobals<'gc>(Context<'gc>, Table<'gc>, Runtime<'gc>);

impl<'gc> Globals<'gc> for FixedGlobals<'gc> {
    /// Plain code must never hold a table of the library, which its opcodes could change.
    fn look_up(&self, name: &[u8], field: Option<&[u8]>) -> Option<Value<'gc>> {
        let get = |table: Table<'gc>, name| table.get_value(self.0.intern(name).into());
        let value = match (get(self.1, name), field) {
            _ if matches!(name, b"_G" | b"load" | b"loadstring") => Value::Nil,
            (Value::Table(table), Some(field)) => get(table, field),
            (value, None) => value,
            _ => Value::Nil,
        };
        Some(value).filter(|value| !matches!(value, Value::Nil | Value::Table(_)))
    }

    fn string_method(&self, name: &[u8]) -> Option<Value<'gc>> {
        Some(self.2.string_methods.get()?.get_value(self.0.intern(name).into())).filter(|it| !it.is_nil())
    }
}

pub fn raw_equal<'gc>(left: Value<'gc>, right: Value<'gc>) -> bool {
    match (left, right) {
        (Value::Nil, Value::Nil) => true,
        (Value::Boolean(left), Value::Boolean(right)) => left == right,
        (Value::Number(left), Value::Number(right)) => left == right,
        (Value::String(left), Value::String(right)) => Gc::ptr_eq(left.into_inner(), right.into_inner()),
        (Value::Table(left), Value::Table(right)) => left == right,
        (Value::Function(left), Value::Function(right)) => left == right,
        (Value::Thread(left), Value::Thread(right)) => left == right,
        (Value::UserData(left), Value::UserData(right)) => left == right,
        _ => false,
    }
}

/// A number, or a string that spells one. Scripts never hold piccolo's integers.
#[inline]
pub fn to_number(value: Value) -> Option<f64> {
    match value {
        Value::Number(number) => Some(number),
        Value::String(text) => number::parse(&text),
        _ => None,
    }
}

/// A string, or a number as one.
#[inline]
pub fn to_string<'gc>(ctx: Context<'gc>, value: Value<'gc>) -> Option<String<'gc>> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(value) => {
            let mut text = Vec::with_capacity(number::MAX_LEN);
            number::write(&mut text, value);
            Some(ctx.intern(&text))
        }
        _ => None,
    }
}
