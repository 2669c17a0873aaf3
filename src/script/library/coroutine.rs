//! The `coroutine` library.

use piccolo::{Function, Thread, ThreadMode};

use super::prelude::*;
use crate::script::runtime::to_string;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    runtime.register(
        ctx,
        library,
        &[
            ("create", |call| create(call).and_then(|thread| call.give(thread))),
            ("resume", |call| resume(call, Resumption { is_wrapped: false })),
            ("running", running),
            ("status", |call| call.give_string(status(thread(call)?).as_bytes())),
            ("wrap", wrap),
            ("yield", give_way),
        ],
    );
}

fn create<'gc>(call: &mut Call<'gc, '_>) -> Result<Thread<'gc>, Fault<'gc>> {
    let Value::Function(function @ Function::Closure(_)) = call.arg(0) else {
        return Err(call.bad_argument(0, "Lua function expected"));
    };
    let thread = Thread::new(call.ctx);
    thread.start_suspended(&call.ctx, function).map_err(|_| Fault::Abort)?;
    Ok(thread)
}

fn wrap<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let thread = create(call)?;
    call.give(
        call.runtime
            .closure(call.ctx, "wrap", thread.into(), |call| resume(call, Resumption { is_wrapped: true })),
    )
}

fn thread<'gc>(call: &Call<'gc, '_>) -> Result<Thread<'gc>, Fault<'gc>> {
    if let Value::Thread(thread) = call.arg(0) {
        Ok(thread)
    } else {
        Err(call.bad_argument(0, "coroutine expected"))
    }
}

fn status(thread: Thread) -> &'static str {
    match thread.mode() {
        ThreadMode::Stopped | ThreadMode::Result => "dead",
        ThreadMode::Suspended => "suspended",
        ThreadMode::Waiting | ThreadMode::Normal => "normal",
        ThreadMode::Running => "running",
    }
}

fn running<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let current = call.execution.current_thread();
    call.give(if current.is_main { Value::Nil } else { current.thread.into() })
}

fn give_way<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let run = &call.runtime.run;
    if call.execution.current_thread().is_main || run.nested.get() > run.nested_at_resume.get() {
        return Err(call.raise(call.located(None, b"attempt to yield across metamethod/C-call boundary")));
    }
    Ok(Next::Yield)
}

#[derive(Collect)]
#[collect(require_static)]
struct Resumption {
    /// Errors pass on, and there is no status among the results.
    is_wrapped: bool,
}

impl<'gc> Continuation<'gc> for Resumption {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        if !self.is_wrapped {
            call.stack.push_front(true.into());
        }
        Ok(Next::Return)
    }

    fn recover(&mut self, call: &mut Call<'gc, '_>, error: Value<'gc>) -> Step<'gc> {
        if !self.is_wrapped {
            return call.give_all(&[false.into(), error]);
        }
        Err(call
            .raise(to_string(call.ctx, error).map_or(error, |message| call.located(call.place(), &message))))
    }
}

fn resume<'gc>(call: &mut Call<'gc, '_>, mut resumption: Resumption) -> Step<'gc> {
    let thread = thread(call)?;
    if thread.mode() != ThreadMode::Suspended {
        let message = call.new_string(format!("cannot resume {} coroutine", status(thread)).as_bytes())?;
        return resumption.recover(call, message);
    }
    call.stack.pop_front();
    Next::Resume(thread).then(resumption)
}
