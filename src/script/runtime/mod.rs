//! Lua 5.1's semantics over piccolo's values: what compiled code and the libraries stand on.
//!
//! Every string that a script can hold must come from `Context::intern`. piccolo knows a removed key by its
//! address, so an equal string at another address could hide a later entry.

mod call;
mod checks;
mod helpers;
mod linking;
mod markers;
mod metamethods;
mod random;
mod sequence;
mod tables;
mod text;

use std::cell::{Cell, RefCell};

pub use call::{Call, Fault, MAX_WORK_IN_ONE_CALL, Native, Step};
use gc_arena::lock::Lock;
use gc_arena::{Collect, Gc};
pub use metamethods::Resolved;
use piccolo::closure::{UpValue, UpValueState};
use piccolo::{Context, Singleton, String, Table, Value};
pub use sequence::{Continuation, Next};
pub use tables::{Tables, array_size, item};
pub use text::Text;

use super::compiler::{Flag, LONG_STRING};
use super::{Kind, Limits, number};

/// One VM's shared parts. It is as cheap to copy as a pointer.
#[derive(Clone, Copy, Collect)]
#[collect(no_drop)]
pub struct Runtime<'gc>(Gc<'gc, Shared<'gc>>);

#[derive(Collect)]
#[collect(no_drop)]
pub struct Shared<'gc> {
    pub tables: Tables<'gc>,
    pub checked: checks::Checked<'gc>,
    /// By [`Trap`](super::compiler::Trap).
    traps: Table<'gc>,
    is_loading: UpValue<'gc>,
    has_long_strings: UpValue<'gc>,
    depth: UpValue<'gc>,
    pub keys: UpValue<'gc>,
    pub arguments: UpValue<'gc>,
    /// The string `__index`.
    index_event: String<'gc>,
    pub globals: Gc<'gc, Lock<Option<Table<'gc>>>>,
    pub string_metatable: Gc<'gc, Lock<Option<Table<'gc>>>>,
    /// What compiled code calls for `text:name()`.
    pub string_methods: Gc<'gc, Lock<Option<Table<'gc>>>>,
    #[collect(require_static)]
    pub run: Run,
}

/// The state of the script that is running.
#[derive(Default)]
pub struct Run {
    pub kind: Cell<Kind>,
    pub limits: Cell<Limits>,
    /// Why the script must end, whatever `pcall` it is in.
    pub fatal: Cell<Option<&'static str>>,
    /// Where the last error was raised.
    pub error_place: RefCell<Option<Place>>,
    /// For each depth, where the last call was made, in a chunk that tracks its calls.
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
    pub line: u32,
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
        let cell = || UpValue::new(&ctx, UpValueState::Closed(Value::Nil));
        let unset = || Gc::new(&ctx, Lock::new(None));
        let shared = Shared {
            tables: Tables::new(ctx),
            checked: checks::Checked::new(ctx),
            traps: Table::new(&ctx),
            is_loading: cell(),
            has_long_strings: cell(),
            depth: cell(),
            keys: cell(),
            arguments: cell(),
            index_event: ctx.intern(b"__index"),
            globals: unset(),
            string_metatable: unset(),
            string_methods: unset(),
            run: Run::default(),
        };
        let runtime = Self(Gc::new(&ctx, shared));
        runtime.tables.set_hooks(ctx, helpers::HOOKS.map(|hook| runtime.function(ctx, "", hook)));
        for (table, hook) in
            [runtime.checked.tables, runtime.checked.functions].into_iter().zip(checks::HOOKS)
        {
            runtime.hook(ctx, table, "__index", hook);
        }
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

    fn flag(self, flag: Flag) -> UpValue<'gc> {
        match flag {
            Flag::Loading => self.is_loading,
            Flag::LongStrings => self.has_long_strings,
        }
    }

    #[inline]
    pub fn set_flag(self, ctx: Context<'gc>, flag: Flag, is_set: bool) {
        self.flag(flag).set(&ctx, UpValueState::Closed(is_set.into()));
    }

    /// For a string of any length, so that code knows when comparisons can be slow.
    #[inline]
    pub fn string(self, ctx: Context<'gc>, bytes: &[u8]) -> Value<'gc> {
        if bytes.len() > LONG_STRING {
            self.set_flag(ctx, Flag::LongStrings, true);
        }
        ctx.intern(bytes).into()
    }

    /// Gives one of the runtime's own tables a metamethod that piccolo's opcodes call.
    fn hook(self, ctx: Context<'gc>, table: Table<'gc>, event: &'static str, native: Native) {
        let metatable = Table::new(&ctx);
        _ = self.tables.set(
            ctx,
            metatable,
            ctx.intern_static(event.as_bytes()).into(),
            self.function(ctx, "", native),
        );
        table.set_metatable(&ctx, Some(metatable));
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
