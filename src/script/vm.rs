//! Compiling scripts, and running one in slices.

use std::cell::RefCell;
use std::rc::Rc;

use piccolo::closure::UpValueState;
use piccolo::{Context, Error, Executor, Fuel, Lua, StashedClosure, StashedExecutor, String, Value};

use super::compiler::Mode;
use super::runtime::Runtime;
use super::tape::Tape;
use super::{Host, Limits, OUT_OF_MEMORY, library, replies};
use crate::commands::Args;
use crate::resp::Reply;

/// The collector and the memory limit get their turn after this much work.
const FUEL_PER_STEP: i32 = 8192;
/// About what a command costs.
const FUEL_PER_REQUEST: u64 = 64;
const CHUNK_NAME: &[u8] = b"user_script";
const ANOTHER_COURSE: &str = "the script's commands depend on an address or on the clock, so it could not go on after a failed operation";

pub struct Script {
    source: Box<[u8]>,
    /// How errors refer to it.
    label: Box<[u8]>,
    code: RefCell<(StashedClosure, Mode)>,
}

#[derive(PartialEq, Eq)]
pub enum Progress {
    /// The reply has been written.
    Done,
    Paused,
}

struct Running {
    script: Rc<Script>,
    /// The keys and then the other arguments, for a second attempt.
    words: Vec<Box<[u8]>>,
    key_count: usize,
    work: u64,
    /// The code of the second attempt, if there is one.
    exact: Option<StashedClosure>,
}

enum Halt {
    Finished,
    /// Plain code has met something that it cannot do.
    Misstep,
    Fatal(&'static str),
}

pub struct Vm {
    lua: Lua,
    executor: StashedExecutor,
    tape: Tape,
    running: Option<Running>,
}

/// Gives all tables one hash function, so that equal tables that were built alike list their keys alike.
struct SameSeed;

impl ahash::random_state::RandomSource for SameSeed {
    fn gen_hasher_seed(&self) -> usize {
        0
    }
}

impl Default for Vm {
    fn default() -> Self {
        _ = ahash::random_state::set_random_source(SameSeed);
        let mut lua = Lua::empty();
        let executor = lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            runtime.globals.set(&ctx, Some(library::create_globals(ctx, runtime)));
            ctx.stash(Executor::new(ctx))
        });
        Self { lua, executor, tape: Tape::default(), running: None }
    }
}

fn load(ctx: Context, source: &[u8], wish: Mode) -> Result<(StashedClosure, Mode), Vec<u8>> {
    Runtime::of(ctx).load(ctx, CHUNK_NAME, source, wish).map(|(closure, mode)| (ctx.stash(closure), mode))
}

impl Vm {
    /// The error is Lua's message.
    pub fn compile(&mut self, source: &[u8], label: &[u8]) -> Result<Rc<Script>, Vec<u8>> {
        let code = self.lua.enter(|ctx| load(ctx, source, Mode::Plain))?;
        Ok(Rc::new(Script { source: source.into(), label: label.into(), code: code.into() }))
    }

    /// The first `key_count` words are the keys.
    pub fn start(&mut self, script: Rc<Script>, words: Args, key_count: usize, limits: Limits) {
        let words = words.iter().map(|word| Box::from(*word)).collect();
        self.running = Some(Running { script, words, key_count, work: 0, exact: None });
        self.tape.clear();
        self.lua.enter(|ctx| Runtime::of(ctx).run.limits.set(limits));
        self.attempt();
    }

    fn attempt(&mut self) {
        let Some(running) = &self.running else { return };
        self.lua.enter(|ctx| {
            let (runtime, code) = (Runtime::of(ctx), running.script.code.borrow());
            let (keys, arguments) = running.words.split_at(running.key_count);
            for (name, cell, words) in [("KEYS", runtime.keys, keys), ("ARGV", runtime.arguments, arguments)]
            {
                let list =
                    runtime.tables.list(ctx, words.iter().map(|word| String::from_slice(&ctx, word).into()));
                cell.set(&ctx, UpValueState::Closed(list.into()));
                runtime
                    .globals
                    .get()
                    .inspect(|globals| runtime.tables.set_field(ctx, *globals, name, list.into()));
            }
            runtime.set_depth(ctx, 0.0);
            runtime.run.is_plain.set(running.exact.is_none() && code.1 == Mode::Plain);
            runtime.run.nested.set(0);
            runtime.run.error_place.take();
            ctx.fetch(&self.executor).restart(
                ctx,
                ctx.fetch(running.exact.as_ref().unwrap_or(&code.0)).into(),
                (),
            );
        });
    }

    /// Goes on with the script for about `work`.
    pub fn run(&mut self, host: &mut dyn Host, work: u64, out: &mut Reply) -> Progress {
        let pause_at = self.running.as_ref().map_or(0, |running| running.work + work);
        while self.running.as_ref().is_some_and(|running| running.work < pause_at) {
            match self.step(host, out) {
                None => {}
                Some(Halt::Finished) => self.running = None,
                Some(Halt::Misstep) => self.start_again(out),
                Some(Halt::Fatal(reason)) => self.stop(reason, out),
            }
        }
        if self.running.is_some() { Progress::Paused } else { Progress::Done }
    }

    /// Ends the script with an error.
    pub fn stop(&mut self, reason: &str, out: &mut Reply) {
        let Some(running) = self.running.take() else { return };
        out.error(&[b"ERR ", reason.as_bytes(), b" script: ", &running.script.label[..]].concat());
        // A new executor, because the old one's stack may have grown large.
        self.executor = self.lua.enter(|ctx| {
            ctx.fetch(&self.executor).stop(&ctx);
            ctx.stash(Executor::new(ctx))
        });
        self.lua.gc_collect();
    }

    fn start_again(&mut self, out: &mut Reply) {
        let Some(running) = &mut self.running else { return };
        match self.lua.enter(|ctx| load(ctx, &running.script.source, Mode::Exact)) {
            Ok((exact, _)) => running.exact = Some(exact),
            Err(_) => {
                return self.stop("an operation of the script failed, and it is too large to say where", out);
            }
        }
        self.tape.rewind();
        self.attempt();
    }

    fn step(&mut self, host: &mut dyn Host, out: &mut Reply) -> Option<Halt> {
        let (running, tape) = (self.running.as_mut()?, &mut self.tape);
        let (halt, limits) = self.lua.enter(|ctx| {
            let (runtime, executor) = (Runtime::of(ctx), ctx.fetch(&self.executor));
            let (mut fuel, run) = (Fuel::with(FUEL_PER_STEP), &runtime.run);
            let halt = loop {
                if executor.step(ctx, &mut fuel) {
                    break Some(running.finish(ctx, executor.take_result::<Value>(ctx).ok(), tape, out));
                } else if !fuel.is_interrupted() {
                    break None;
                } else if run.is_plain.get() && tape.is_full() {
                    break Some(Halt::Misstep);
                } else if !tape.answer(&mut run.exchange.borrow_mut(), host, run.is_plain.get()) {
                    break Some(Halt::Fatal(ANOTHER_COURSE));
                }
                fuel.clear_interrupt();
                fuel.consume(FUEL_PER_REQUEST as i32);
            };
            running.work += (i64::from(FUEL_PER_STEP) - i64::from(fuel.remaining())) as u64;
            (halt, run.limits.get())
        });
        if halt.is_none() && self.lua.total_memory() > limits.memory {
            self.lua.gc_collect();
            // Some slack, or a script at the limit would collect at every step.
            if self.lua.total_memory() > limits.memory / 8 * 7 {
                return Some(Halt::Fatal(OUT_OF_MEMORY));
            }
        }
        halt.or((running.work > limits.work).then_some(Halt::Fatal("the script did more work than its limit")))
    }
}

impl Running {
    fn finish<'gc>(
        &mut self,
        ctx: Context<'gc>,
        result: Option<Result<Value<'gc>, Error<'gc>>>,
        tape: &Tape,
        out: &mut Reply,
    ) -> Halt {
        let runtime = Runtime::of(ctx);
        match result {
            Some(Ok(_) | Err(Error::Lua(_))) if tape.has_more() => return Halt::Fatal(ANOTHER_COURSE),
            Some(Ok(value)) => {
                // It needed exact code for more than an error's message, and is likely to again.
                self.exact.take().inspect(|exact| _ = self.script.code.replace((exact.clone(), Mode::Exact)));
                replies::write_result(ctx, runtime, value, out);
            }
            Some(Err(Error::Lua(error))) => {
                replies::write_failure(ctx, runtime, error.0, &self.script.label, out)
            }
            _ if let Some(reason) = runtime.run.fatal.take() => return Halt::Fatal(reason),
            _ if runtime.run.is_plain.get() => return Halt::Misstep,
            _ => return Halt::Fatal("the VM failed"),
        }
        Halt::Finished
    }
}
