//! The `os` library, of which Redis leaves only the clock.

use super::prelude::*;
use crate::script::{Request, replies};

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    runtime.register(ctx, library, &[("clock", clock)]);
}

fn clock<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let exchange = &mut *call.runtime.run.exchange.borrow_mut();
    exchange.words.clear();
    exchange.request = Some(Request::Microseconds);
    Next::Ask.then(Seconds)
}

#[derive(Collect)]
#[collect(require_static)]
struct Seconds;

impl<'gc> Continuation<'gc> for Seconds {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        let runtime = call.runtime;
        let microseconds = replies::read(call, &mut &runtime.run.exchange.borrow().answer.bytes[..])?;
        call.give(microseconds.to_number().unwrap_or(0.0) / 1e6)
    }
}
