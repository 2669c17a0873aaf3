//! A Lua 5.1 front end that emits piccolo's bytecode.
//!
//! piccolo's opcodes follow Lua 5.4 in part, know few metamethods, and fail with no place or cause. So a
//! chunk is compiled in one of two modes; see [`Mode`].

mod calls;
mod emitter;
mod expressions;
mod lexer;
mod numbers;
mod operators;
mod parser;
mod statements;
mod syntax;

use emitter::Emitter;
use piccolo::Value;
use piccolo::compiler::CompiledPrototype;
pub use syntax::Arithmetic;
use syntax::{Line, Name};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Opcodes are used wherever they give Lua 5.1's result or else fail, and globals are looked up once.
    /// After such a failure the script starts again, exactly.
    Plain,
    /// Opcodes are used only on what is known to be a number. Helpers do the rest.
    Exact,
}

pub struct SyntaxError {
    pub line: Line,
    pub message: String,
}

/// The functions that compiled code calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    /// `(left, right, operator, left's description, right's description)`
    Arithmetic,
    /// `(value, description)`, as is the next.
    Negate,
    Length,
    /// `(value, depth, description)`. Gives a function that does what calling the value does.
    Callable,
    /// As the last, for the function of a `for` loop.
    Iterator,
    /// Plain code's `..`, for strings and numbers only.
    Join,
    /// `(descriptions with a NUL after each, operands...)`
    Concatenate,
    Equal,
    Less,
    LessOrEqual,
    /// `(value, key, description)`
    Index,
    /// `(value, key, new value, description)`
    Store,
    GetGlobal,
    SetGlobal,
    /// `(items to come, pairs to come, pairs here, keys and values..., items...)`
    NewTable,
    /// `(items...)`
    NewList,
    /// `(keys and values...)`, where the keys are strings.
    NewRecord,
    /// `(table, items so far, pairs here, keys and values..., items...)`
    FillTable,
    /// `(table, value)`, for plain code's `table[#table + 1] = value`.
    Append,
    /// Makes Lua 5.1's `arg` of its arguments.
    Arguments,
    /// Makes numbers of a loop's start, limit and step.
    LoopBounds,
    StackOverflow,
}

impl Helper {
    pub const COUNT: usize = Self::StackOverflow as usize + 1;
}

/// What a chunk can have as an upvalue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ambient {
    Helper(Helper),
    /// An index in [`Compiled::bound`].
    Bound(usize),
    /// How many calls deep the caller is.
    Depth,
    Keys,
    Arguments,
}

/// What plain code may know of its surroundings.
pub trait Globals<'gc> {
    /// A global, or a field of one. `None` for what only exact code can use.
    fn look_up(&self, name: &[u8], field: Option<&[u8]>) -> Option<Value<'gc>>;

    /// A function of `string` that fails as an opcode does unless its first argument is a string.
    fn string_method(&self, name: &[u8]) -> Option<Value<'gc>>;
}

pub struct Compiled<'gc> {
    pub prototype: CompiledPrototype<Name>,
    pub upvalues: Vec<Ambient>,
    /// The globals that were looked up.
    pub bound: Vec<Value<'gc>>,
    pub mode: Mode,
}

/// Compiles plain code if `globals` are given and the source allows it.
pub fn compile<'gc>(source: &[u8], globals: Option<&dyn Globals<'gc>>) -> Result<Compiled<'gc>, SyntaxError> {
    let chunk = parser::parse(source)?;
    let plain = globals.and_then(|globals| Emitter::compile(&chunk, Some(globals)).ok());
    plain.map_or_else(|| Emitter::compile(&chunk, None), Ok)
}
