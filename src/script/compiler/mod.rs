//! A Lua 5.1 front end that emits piccolo's bytecode.
//!
//! piccolo's opcodes follow Lua 5.4 in part and know few metamethods, and one that fails takes its frame with it,
//! with no place or cause. So none may ever fail. An operation gets the cheapest of three forms that is safe:
//!
//! 1. The bare opcode, where [`inference`] has proved the types of its operands.
//! 2. The opcode after a check of one instruction ([`checks`]): a test for nil, or a lookup among the tables and
//!    functions that have passed before.
//! 3. A call of a [`Helper`], which costs as much as ten instructions.

mod builtins;
mod calls;
mod checks;
mod emitter;
mod expressions;
mod facts;
mod hoisting;
mod inference;
mod lexer;
mod operators;
mod parser;
mod site;
mod statements;
mod syntax;
mod types;

use emitter::Emitter;
use piccolo::Value;
use piccolo::compiler::CompiledPrototype;
pub use site::Site;
pub use syntax::Arithmetic;
use syntax::{Line, Name};

/// Strings up to this length compare in about the time of a few instructions.
pub const LONG_STRING: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChunkKind {
    /// Of EVAL.
    Script,
    /// Of FUNCTION LOAD.
    Library,
    /// Of `load` or `loadstring`.
    Loaded,
}

pub struct SyntaxError {
    pub line: Line,
    pub message: String,
}

/// The functions that compiled code calls. The [`Site`] of the call describes their operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    /// `(left, right)`
    Arithmetic(Arithmetic),
    Negate,
    Length,
    /// `(value, key)`
    Index,
    /// `(value, name)`. Gives the function to call.
    Method,
    /// `(value)`. Gives the function that a `for` loop calls in its place.
    Iterator,
    /// `(operands...)`
    Concatenate,
    Less,
    LessOrEqual,
    /// `(name)`
    GetGlobal,
    /// `(value, name)`
    SetGlobal,
    /// `(items to come, pairs to come, pairs here, keys and values..., items...)`
    NewTable,
    /// `(items...)`
    NewList,
    /// `(keys and values...)`, where the keys are strings.
    NewRecord,
    /// `(table, items so far, pairs here, keys and values..., items...)`
    FillTable,
    /// `(table, value)`, for `table[#table + 1] = value`.
    Append,
    /// Makes Lua 5.1's `arg` of its arguments.
    Arguments,
    /// Makes numbers of a loop's start, limit and step.
    LoopBounds,
}

/// A helper with two operands and no result. Code calls one by storing into an empty table whose `__newindex` it
/// is, which takes a single instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trap {
    /// This and the next two raise an operator's error.
    Arithmetic,
    Order,
    Length,
    StackOverflow,
    /// `(depth)`. Keeps the place of a call, for `error`.
    NoteCall,
    PayForComparison,
    /// `(name, field or nil)`. Fails unless the globals of the moment have it.
    CheckGlobal,
}

/// What code has to ask about as it runs. Each is seldom true.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    /// A library is being loaded, and so sees few globals.
    Loading,
    /// A string of more than [`LONG_STRING`] bytes may exist.
    LongStrings,
}

/// What a chunk can have as an upvalue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ambient {
    Helper(Helper),
    Trap(Trap),
    Flag(Flag),
    /// Gives, under any value, the table to index in its place, or raises the error.
    CheckedTables,
    /// Gives, under any value, the function to call in its place.
    CheckedFunctions,
    /// An index in [`Compiled::bound`].
    Bound(usize),
    /// The closure of the main function's prototype with this index. All that it captures comes earlier in the list.
    Hoisted(usize),
    /// How many calls deep the caller is.
    Depth,
    Keys,
    Arguments,
}

/// The globals, which scripts cannot change, so that code need not look them up each time.
pub trait Globals<'gc> {
    /// A global, or a field of one.
    fn look_up(&self, name: &[u8], field: Option<&[u8]>) -> Option<Value<'gc>>;

    /// For the name of a function of `string`: a function that calls that method of its first argument.
    fn string_method(&self, name: &[u8]) -> Option<Value<'gc>>;

    /// Whether there are KEYS and ARGV.
    fn has_argument_lists(&self) -> bool;
}

pub struct Compiled<'gc> {
    pub prototype: CompiledPrototype<Name>,
    pub upvalues: Vec<Ambient>,
    /// The globals that were looked up.
    pub bound: Vec<Value<'gc>>,
    pub needs: Needs,
}

/// What must be in place before a chunk runs.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub keys: bool,
    pub arguments: bool,
    /// It can reach globals that it does not name.
    pub all_globals: bool,
    /// [`Flag::LongStrings`], for its constants.
    pub long_strings: bool,
}

pub fn compile<'gc>(
    source: &[u8],
    kind: ChunkKind,
    globals: &dyn Globals<'gc>,
) -> Result<Compiled<'gc>, SyntaxError> {
    let chunk = parser::parse(source)?;
    let facts = inference::infer(&chunk, kind, globals);
    // Each hoisted function takes one of the main function's upvalues, which may not be enough.
    if kind == ChunkKind::Script
        && let Ok(compiled) = Emitter::compile(&chunk, &facts, true)
    {
        return Ok(compiled);
    }
    Emitter::compile(&chunk, &facts, false)
}
