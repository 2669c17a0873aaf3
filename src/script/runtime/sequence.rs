//! How a function of the library calls Lua code, or waits for the host, and goes on afterwards.
//!
//! piccolo has no native stack to come back to, so what remains to be done is a value.

use gc_arena::Collect;
use piccolo::{
    BoxSequence, CallbackReturn, Context, Error, Execution, Function, Sequence, SequencePoll, Stack, Thread,
    Value,
};

use super::{Call, Fault, Runtime, Step};

/// Lua's limit on C calls that wait for each other.
const MAX_NESTED: u32 = 200;

/// What a function wants done with the values on its stack.
pub enum Next<'gc> {
    Return,
    /// Call a value with them. Its results are then on the stack.
    Call(Value<'gc>),
    /// Call a function in this one's place.
    Become(Function<'gc>),
    Resume(Thread<'gc>),
    Yield,
    /// Let the host answer the request in `Run::exchange`.
    Ask,
    /// As the inner step, which must be `Call`, `Resume` or `Ask`, and go on with this.
    Then(Box<(Next<'gc>, Box<dyn Continuation<'gc> + 'gc>)>),
}

/// The rest of a function. Until it gives [`Next::Return`] or fails, it is resumed after each of its steps.
pub trait Continuation<'gc>: Collect {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc>;

    /// The step raised an error.
    fn recover(&mut self, _call: &mut Call<'gc, '_>, error: Value<'gc>) -> Step<'gc> {
        Err(Fault::Raised(error))
    }
}

impl<'gc> Next<'gc> {
    pub fn then(self, continuation: impl Continuation<'gc> + 'gc) -> Step<'gc> {
        Ok(Self::Then(Box::new((self, Box::new(continuation)))))
    }
}

#[derive(Collect)]
#[collect(no_drop)]
struct Waiting<'gc> {
    runtime: Runtime<'gc>,
    /// With none, the results of the step are the function's own.
    continuation: Option<Box<dyn Continuation<'gc> + 'gc>>,
    #[collect(require_static)]
    name: &'static str,
    /// As they were when the function began.
    depth: f64,
    nested: u32,
    nested_at_resume: u32,
}

impl<'gc> Call<'gc, '_> {
    #[inline]
    pub(super) fn start(&mut self, next: Next<'gc>) -> Result<CallbackReturn<'gc>, Error<'gc>> {
        match next {
            Next::Return => Ok(CallbackReturn::Return),
            Next::Become(function) => Ok(CallbackReturn::Call { function, then: None }),
            Next::Yield => Ok(CallbackReturn::Yield { to_thread: None, then: None }),
            Next::Then(both) => self.wait(both.0, Some(both.1)),
            step => self.wait(step, None),
        }
    }

    fn wait(
        &mut self,
        step: Next<'gc>,
        continuation: Option<Box<dyn Continuation<'gc> + 'gc>>,
    ) -> Result<CallbackReturn<'gc>, Error<'gc>> {
        let (runtime, name) = (self.runtime, self.name);
        let (nested, nested_at_resume) = (runtime.run.nested.get(), runtime.run.nested_at_resume.get());
        let waiting =
            Waiting { runtime, continuation, name, depth: runtime.depth(), nested, nested_at_resume };
        let poll = self.begin(step)?;
        let then = BoxSequence::new(&self.ctx, waiting);
        Ok(match poll {
            SequencePoll::Call { function, .. } => CallbackReturn::Call { function, then: Some(then) },
            SequencePoll::Resume { thread, .. } => CallbackReturn::Resume { thread, then: Some(then) },
            _ => CallbackReturn::Sequence(then),
        })
    }

    fn begin(&mut self, step: Next<'gc>) -> Result<SequencePoll<'gc>, Fault<'gc>> {
        let runtime = self.runtime;
        let poll = match step {
            Next::Return => return Ok(SequencePoll::Return),
            Next::Become(function) => return Ok(SequencePoll::Call { function, is_tail: true }),
            Next::Ask => {
                self.execution.fuel().interrupt();
                return Ok(SequencePoll::Pending);
            }
            Next::Call(callee) => {
                SequencePoll::Call { function: self.callable(callee, None, &None), is_tail: false }
            }
            Next::Resume(thread) => SequencePoll::Resume { thread, is_tail: false },
            Next::Yield | Next::Then(_) => {
                return Err(self.abort("a function of the library took an impossible step"));
            }
        };
        let nested = runtime.run.nested.get() + 1;
        if nested >= MAX_NESTED {
            return Err(self.error("C stack overflow"));
        }
        runtime.run.nested.set(nested);
        if matches!(poll, SequencePoll::Resume { .. }) {
            runtime.run.nested_at_resume.set(nested);
        }
        runtime.set_depth(self.ctx, runtime.depth() + 1.0);
        // A helper is no level of its own: its callee was called by Lua code.
        self.note_call(runtime.depth(), if self.name.is_empty() { self.place() } else { None });
        Ok(poll)
    }
}

impl<'gc> Waiting<'gc> {
    fn go_on(
        &mut self,
        mut call: Call<'gc, '_>,
        error: Option<Value<'gc>>,
    ) -> Result<SequencePoll<'gc>, Error<'gc>> {
        self.runtime.set_depth(call.ctx, self.depth);
        self.runtime.run.nested.set(self.nested);
        self.runtime.run.nested_at_resume.set(self.nested_at_resume);
        let mut step = match (&mut self.continuation, error) {
            (None, None) => Next::Return,
            (None, Some(error)) => return Err(Fault::Raised(error).into()),
            (Some(continuation), None) => continuation.resume(&mut call)?,
            (Some(continuation), Some(error)) => continuation.recover(&mut call, error)?,
        };
        if let Next::Then(both) = step {
            (step, self.continuation) = (both.0, Some(both.1));
        }
        Ok(call.begin(step)?)
    }
}

impl<'gc> Sequence<'gc> for Waiting<'gc> {
    fn poll(
        &mut self,
        ctx: Context<'gc>,
        execution: Execution<'gc, '_>,
        stack: Stack<'gc, '_>,
    ) -> Result<SequencePoll<'gc>, Error<'gc>> {
        self.go_on(Call::new(ctx, self.runtime, stack, execution, self.name), None)
    }

    /// Only Lua's errors can be caught: any other is an abort.
    fn error(
        &mut self,
        ctx: Context<'gc>,
        execution: Execution<'gc, '_>,
        error: Error<'gc>,
        mut stack: Stack<'gc, '_>,
    ) -> Result<SequencePoll<'gc>, Error<'gc>> {
        let Error::Lua(error) = error else { return Err(error) };
        stack.clear();
        self.go_on(Call::new(ctx, self.runtime, stack, execution, self.name), Some(error.0))
    }
}
