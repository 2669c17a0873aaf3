//! What a function of the library sees: its arguments, and the ways to return, fail and pay for work.

use piccolo::compiler::FunctionRef;
use piccolo::{Callback, Context, Error, Execution, Stack, String, Table, Value};

use super::{Next, Place, Runtime, to_number, to_string};
use crate::script::compiler::{LONG_STRING, Site};
use crate::script::number;

/// A function of the library. It replaces the arguments on the stack with its results.
pub type Native = for<'gc, 'a> fn(&mut Call<'gc, 'a>) -> Step<'gc>;
pub type Step<'gc> = Result<Next<'gc>, Fault<'gc>>;

pub enum Fault<'gc> {
    /// A Lua error.
    Raised(Value<'gc>),
    /// Nothing can catch it. The reason is in `Run::fatal`.
    Abort,
}

/// A function of the library cannot be interrupted, so one call may do only this much.
pub const MAX_WORK_IN_ONE_CALL: usize = 1 << 27;
const BYTES_PER_UNIT_OF_WORK: usize = 8;

pub struct Call<'gc, 'a> {
    pub ctx: Context<'gc>,
    pub runtime: Runtime<'gc>,
    pub stack: Stack<'gc, 'a>,
    pub execution: Execution<'gc, 'a>,
    pub(super) name: &'static str,
    work: usize,
}

impl<'gc> From<Fault<'gc>> for Error<'gc> {
    fn from(fault: Fault<'gc>) -> Self {
        match fault {
            Fault::Raised(value) => Error::Lua(value.into()),
            Fault::Abort => piccolo::VMError::BadEnvUpValue.into(),
        }
    }
}

impl<'gc> Runtime<'gc> {
    /// `name` is for errors.
    pub fn function(self, ctx: Context<'gc>, name: &'static str, native: Native) -> Value<'gc> {
        Callback::from_fn_with(&ctx, self, move |runtime, ctx, execution, stack| {
            let mut call = Call::new(ctx, *runtime, stack, execution, name);
            let next = native(&mut call)?;
            call.start(next)
        })
        .into()
    }

    /// A function that gets `state` as its first argument.
    pub fn closure(
        self,
        ctx: Context<'gc>,
        name: &'static str,
        state: Value<'gc>,
        native: Native,
    ) -> Value<'gc> {
        Callback::from_fn_with(&ctx, (self, state), move |(runtime, state), ctx, execution, mut stack| {
            stack.push_front(*state);
            let mut call = Call::new(ctx, *runtime, stack, execution, name);
            let next = native(&mut call)?;
            call.start(next)
        })
        .into()
    }

    /// A function that calls the method `name` of its first argument, which for a string is `native`.
    pub fn string_method(self, ctx: Context<'gc>, name: &'static str, native: Native) -> Value<'gc> {
        Callback::from_fn_with(&ctx, self, move |runtime, ctx, execution, stack| {
            let mut call = Call::new(ctx, *runtime, stack, execution, name);
            let next =
                if let Value::String(_) = call.arg(0) { native(&mut call) } else { call.call_method(name) }?;
            call.start(next)
        })
        .into()
    }

    /// A function that raises an error as if from `place`, whose frame a tail call may have ended by then.
    pub(super) fn failing_function(
        self,
        ctx: Context<'gc>,
        error: Value<'gc>,
        place: Option<Place>,
    ) -> Value<'gc> {
        Callback::from_fn_with(&ctx, (self, error), move |(runtime, error), _, _, _| {
            if place.is_some() {
                runtime.run.error_place.replace(place.clone());
            }
            Err(Fault::Raised(*error).into())
        })
        .into()
    }

    /// Adds functions to a table.
    pub fn register(self, ctx: Context<'gc>, table: Table<'gc>, functions: &[(&'static str, Native)]) {
        functions
            .iter()
            .for_each(|(name, it)| self.tables.set_field(ctx, table, name, self.function(ctx, name, *it)));
    }
}

impl<'gc, 'a> Call<'gc, 'a> {
    #[inline]
    pub(super) fn new(
        ctx: Context<'gc>,
        runtime: Runtime<'gc>,
        stack: Stack<'gc, 'a>,
        execution: Execution<'gc, 'a>,
        name: &'static str,
    ) -> Self {
        Self { ctx, runtime, stack, execution, name, work: 0 }
    }

    /// Counted from 0; nil past the last.
    #[inline]
    pub fn arg(&self, index: usize) -> Value<'gc> {
        self.stack.get(index)
    }

    #[inline]
    pub fn give(&mut self, result: impl Into<Value<'gc>>) -> Step<'gc> {
        self.stack.clear();
        self.stack.push_back(result.into());
        Ok(Next::Return)
    }

    #[inline]
    pub fn give_all(&mut self, results: &[Value<'gc>]) -> Step<'gc> {
        self.set_stack(results);
        Ok(Next::Return)
    }

    #[inline]
    pub fn set_stack(&mut self, values: &[Value<'gc>]) {
        self.stack.clear();
        values.iter().for_each(|value| self.stack.push_back(*value));
    }

    /// The instruction that made this call.
    pub(super) fn site(&self) -> Option<Site> {
        Some(Site::unpack(self.execution.upper_lua_frame()?.current_line.0))
    }

    /// How an error names an operand of that instruction.
    #[cold]
    pub(super) fn description(&self, operand: usize) -> Option<&'gc [u8]> {
        let FunctionRef::Named(name, _) = self.execution.upper_lua_frame()?.current_function else {
            return None;
        };
        self.site()?.description(name.as_bytes(), operand)
    }

    /// Where the Lua code that made this call is.
    pub fn place(&self) -> Option<Place> {
        let frame = self.execution.upper_lua_frame()?;
        Some(Place {
            chunk: frame.chunk_name.as_bytes().into(),
            line: Site::unpack(frame.current_line.0).line,
        })
    }

    /// Where the call that is `level` levels out was made: 1 for this one.
    pub fn place_at(&self, level: usize) -> Option<Place> {
        match level {
            0 => None,
            1 => self.place(),
            _ => {
                let depth = (self.runtime.depth() as usize + 1).checked_sub(level)?;
                self.runtime.run.call_places.borrow().get(depth)?.clone()
            }
        }
    }

    pub fn located(&self, place: Option<Place>, message: &[u8]) -> Value<'gc> {
        let prefix =
            place.map(|Place { chunk, line }| [&chunk[..], format!(":{line}: ").as_bytes()].concat());
        self.runtime.string(self.ctx, &[&prefix.unwrap_or_default(), message].concat())
    }

    /// Raises any value as an error.
    #[cold]
    pub fn raise(&self, value: Value<'gc>) -> Fault<'gc> {
        if let place @ Some(_) = self.place() {
            self.runtime.run.error_place.replace(place);
        }
        Fault::Raised(value)
    }

    /// An error whose message starts with the caller's place.
    #[cold]
    pub fn error(&self, message: &str) -> Fault<'gc> {
        self.raise(self.located(self.place(), message.as_bytes()))
    }

    #[cold]
    pub fn abort(&self, reason: &'static str) -> Fault<'gc> {
        self.runtime.run.fatal.set(Some(reason));
        Fault::Abort
    }

    #[cold]
    pub fn bad_argument(&self, index: usize, cause: &str) -> Fault<'gc> {
        self.error(&format!("bad argument #{} to '{}' ({cause})", index + 1, self.name))
    }

    #[cold]
    fn wrong_type(&self, index: usize, expected: &str) -> Fault<'gc> {
        let found = if index < self.stack.len() { self.arg(index).type_name() } else { "no value" };
        self.bad_argument(index, &format!("{expected} expected, got {found}"))
    }

    pub fn any(&self, index: usize) -> Result<Value<'gc>, Fault<'gc>> {
        if index < self.stack.len() {
            Ok(self.arg(index))
        } else {
            Err(self.bad_argument(index, "value expected"))
        }
    }

    #[inline]
    pub fn number(&self, index: usize) -> Result<f64, Fault<'gc>> {
        if let Value::Number(number) = self.arg(index) { Ok(number) } else { self.number_from_text(index) }
    }

    fn number_from_text(&self, index: usize) -> Result<f64, Fault<'gc>> {
        to_number(self.arg(index)).ok_or_else(|| self.wrong_type(index, "number"))
    }

    /// As C's `long`.
    #[inline]
    pub fn integer(&self, index: usize) -> Result<i64, Fault<'gc>> {
        self.number(index).map(number::truncate)
    }

    pub fn integer_or(&self, index: usize, default: i64) -> Result<i64, Fault<'gc>> {
        if self.arg(index).is_nil() { Ok(default) } else { self.integer(index) }
    }

    /// As C's `int`, which drops the high bits.
    #[inline]
    pub fn int(&self, index: usize) -> Result<i32, Fault<'gc>> {
        self.integer(index).map(|long| long as i32)
    }

    pub fn int_or(&self, index: usize, default: i32) -> Result<i32, Fault<'gc>> {
        self.integer_or(index, default.into()).map(|long| long as i32)
    }

    /// Which of some words an argument is.
    pub fn option(&self, index: usize, words: &[&str]) -> Result<usize, Fault<'gc>> {
        let given = crate::resp::until_nul(self.string(index)?.as_bytes());
        words.iter().position(|word| word.as_bytes() == given).ok_or_else(|| {
            let shown = std::string::String::from_utf8_lossy(&given[..given.len().min(80)]);
            self.bad_argument(index, &format!("invalid option '{shown}'"))
        })
    }

    pub fn function(&self, index: usize) -> Result<Value<'gc>, Fault<'gc>> {
        if let function @ Value::Function(_) = self.arg(index) {
            Ok(function)
        } else {
            Err(self.wrong_type(index, "function"))
        }
    }

    #[inline]
    pub fn string(&self, index: usize) -> Result<String<'gc>, Fault<'gc>> {
        to_string(self.ctx, self.arg(index)).ok_or_else(|| self.wrong_type(index, "string"))
    }

    #[inline]
    pub fn table(&self, index: usize) -> Result<Table<'gc>, Fault<'gc>> {
        if let Value::Table(table) = self.arg(index) {
            Ok(table)
        } else {
            Err(self.wrong_type(index, "table"))
        }
    }

    /// The entry after a key. It pays for the empty items that it passes.
    #[inline(always)]
    pub fn next(
        &mut self,
        table: Table<'gc>,
        key: Value<'gc>,
    ) -> Result<Option<(Value<'gc>, Value<'gc>)>, Fault<'gc>> {
        let entry = self.runtime.tables.next(table, key).map_err(|cause| self.error(cause))?;
        self.charge(2 + super::tables::items_between(table, key, entry.map(|(next, _)| next)) / 4)
            .map(|()| entry)
    }

    pub fn check_writable(&self, table: Table<'gc>) -> Result<Table<'gc>, Fault<'gc>> {
        if self.runtime.tables.is_read_only(table) {
            Err(self.error("Attempt to modify a readonly table"))
        } else {
            Ok(table)
        }
    }

    /// Pays for work, in units of about one instruction. Call it as a long job goes, or before.
    #[inline]
    pub fn charge(&mut self, work: usize) -> Result<(), Fault<'gc>> {
        self.work = self.work.saturating_add(work);
        self.execution.fuel().consume(work.min(MAX_WORK_IN_ONE_CALL) as i32);
        if self.work > MAX_WORK_IN_ONE_CALL {
            Err(self.abort("one call of the library did too much work"))
        } else {
            Ok(())
        }
    }

    /// Ends a job that alone passes the script's limit, which is otherwise checked between calls.
    pub fn check_work(&self, work: usize) -> Result<(), Fault<'gc>> {
        let fits = work as u64 <= self.runtime.run.limits.get().work;
        if fits { Ok(()) } else { Err(self.abort(crate::script::TOO_MUCH_WORK)) }
    }

    /// Pays for copying or comparing bytes.
    #[inline]
    pub fn charge_bytes(&mut self, len: usize) -> Result<(), Fault<'gc>> {
        self.charge(len / BYTES_PER_UNIT_OF_WORK)
    }

    /// Pays for comparing two strings, as far as they agree.
    #[inline]
    pub fn charge_comparison(&mut self, left: &[u8], right: &[u8]) -> Result<(), Fault<'gc>> {
        let pieces = left.chunks_exact(LONG_STRING).zip(right.chunks_exact(LONG_STRING));
        self.charge_bytes(LONG_STRING * pieces.take_while(|(left, right)| left == right).count())
    }

    /// Call before building anything whose size a script chooses. Garbage counts too, so it allows
    /// twice the limit in all.
    #[inline]
    pub fn check_memory(&self, bytes: u64) -> Result<(), Fault<'gc>> {
        let limit = self.runtime.run.limits.get().memory as u64;
        let fits = bytes <= limit && bytes + self.ctx.metrics().total_allocation() as u64 <= 2 * limit;
        if fits { Ok(()) } else { Err(self.abort(crate::script::OUT_OF_MEMORY)) }
    }

    /// Makes a string, and pays for it.
    #[inline]
    pub fn new_string(&mut self, bytes: &[u8]) -> Result<Value<'gc>, Fault<'gc>> {
        if bytes.len() > LONG_STRING {
            self.check_memory(bytes.len() as u64)?;
            self.charge_bytes(bytes.len())?;
        }
        Ok(self.runtime.string(self.ctx, bytes))
    }

    #[inline]
    pub fn give_string(&mut self, bytes: &[u8]) -> Step<'gc> {
        let result = self.new_string(bytes)?;
        self.give(result)
    }
}
