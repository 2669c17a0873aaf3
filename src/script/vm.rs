//! Compiling scripts, and running one in slices.

use std::cell::RefCell;
use std::rc::Rc;

use piccolo::closure::UpValueState;
use piccolo::{Context, Error, Executor, Fuel, Function, Lua, StashedExecutor, StashedFunction, Value};

use super::compiler::Mode;
use super::runtime::Runtime;
use super::tape::{ANOTHER_COURSE, Tape, WordList, empty};
use super::{
    Host, Kind, Limits, OUT_OF_MEMORY, Progress, Request, Script, ScriptFlags, TOO_MUCH_WORK, library,
    replies,
};
use crate::commands::Args;
use crate::resp::{Protocol, Reply};
use crate::server::{self, Outcome};

/// The collector and the memory limit get their turn after this much work.
const FUEL_PER_STEP: i32 = 8192;
/// About what a quick command costs.
const FUEL_PER_REQUEST: u64 = 64;
/// Garbage counts towards `maxmemory`, so a script that leaves more than this is cleared up after.
const MAX_LEFTOVER: usize = 1 << 20;

pub(super) struct Code {
    compiled: RefCell<(StashedFunction, Mode)>,
    /// Whether its source has the words KEYS and ARGV.
    names_lists: [bool; 2],
}

impl Code {
    /// A function may keep state between calls, so it can never start again, and is always exact.
    pub fn exact<'gc>(ctx: Context<'gc>, function: Function<'gc>) -> Self {
        Self { compiled: (ctx.stash(function), Mode::Exact).into(), names_lists: [true; 2] }
    }
}

struct Running {
    script: Rc<Script>,
    key_count: usize,
    limits: Limits,
    work: u64,
    /// The code of the second attempt, if there is one.
    exact: Option<Code>,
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
    /// The running script's keys and other arguments, for a second attempt.
    words: WordList,
    running: Option<Running>,
    /// What the VM held when it was last cleared up.
    settled_memory: usize,
}

/// Gives all tables one hash function, so that equal tables that were built alike list their keys alike.
struct SameSeed;

impl ahash::random_state::RandomSource for SameSeed {
    fn gen_hasher_seed(&self) -> usize {
        0
    }
}

/// A library that is being loaded has no way to ask for anything.
struct NoStore;

impl Host for NoStore {
    fn serve(&mut self, _: Request, _: Args, _: &mut Reply) -> Result<u64, &'static str> {
        Err("a library cannot run commands while it loads")
    }

    fn note_error(&mut self, _: Option<&[u8]>) {}
}

impl Vm {
    pub fn new(kind: Kind) -> Self {
        _ = ahash::random_state::set_random_source(SameSeed);
        let mut lua = Lua::empty();
        let executor = lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            let globals = library::create_globals(ctx, runtime);
            library::redis::adapt(ctx, runtime, globals, kind);
            runtime.globals.set(&ctx, Some(globals));
            ctx.stash(Executor::new(ctx))
        });
        let (tape, words) = Default::default();
        Self { settled_memory: lua.total_memory(), lua, executor, tape, words, running: None }
    }

    pub fn memory(&self) -> usize {
        self.lua.total_memory()
    }

    /// The error is Lua's message.
    fn load(&mut self, kind: Kind, source: &[u8], wish: Mode) -> Result<Code, Vec<u8>> {
        let name: &[u8] = if kind == Kind::Eval { b"user_script" } else { b"user_function" };
        // The end of a `#!` line stays, so that lines keep their numbers.
        let skipped =
            if source.starts_with(b"#!") { source.iter().take_while(|it| **it != b'\n').count() } else { 0 };
        self.lua.enter(|ctx| {
            let (closure, mode) = Runtime::of(ctx).load(ctx, name, &source[skipped..], wish)?;
            let names_lists = [b"KEYS", b"ARGV"].map(|name| source.windows(4).any(|word| word == name));
            Ok(Code { compiled: (ctx.stash(Function::Closure(closure)), mode).into(), names_lists })
        })
    }

    /// The error is Lua's message.
    pub fn compile(
        &mut self,
        source: &[u8],
        name: &[u8],
        flags: Option<ScriptFlags>,
    ) -> Result<Script, Vec<u8>> {
        let code = self.load(Kind::Eval, source, Mode::Plain)?;
        Ok(Script {
            kind: Kind::Eval,
            name: name.into(),
            source: source.into(),
            flags,
            description: None,
            code,
        })
    }

    /// Runs a library's code, which sees almost no globals, and returns the functions that it registers.
    pub fn load_library(&mut self, source: &[u8], limits: Limits) -> Outcome<Vec<Rc<Script>>> {
        let code = self.load(Kind::Function, source, Mode::Exact);
        let code =
            code.map_err(|cause| server::Error::quoting("ERR Error compiling function: ", &cause, ""))?;
        let usual_globals = self.lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            let usual = runtime.globals.get().map(|globals| ctx.stash(globals));
            runtime.globals.set(&ctx, Some(library::registration::create_globals(ctx, runtime)));
            runtime.run.exchange.borrow_mut().registered = Some(Vec::new());
            usual
        });
        let (name, source, mut failure) = Default::default();
        let script = Script { kind: Kind::Function, name, source, flags: None, description: None, code };
        self.start(Rc::new(script), &[], 0, limits);
        self.run(&mut NoStore, u64::MAX, &mut failure);
        let functions = self.lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            runtime.globals.set(&ctx, usual_globals.map(|globals| ctx.fetch(&globals)));
            runtime.run.exchange.borrow_mut().registered.take().unwrap_or_default()
        });
        match &failure.bytes[..] {
            [b'-', cause @ ..] => Err(server::Error::quoting("ERR Error registering functions: ", cause, "")),
            _ if functions.is_empty() => Err("ERR No functions registered".into()),
            _ => Ok(functions),
        }
    }

    /// The first `key_count` words are the keys.
    pub fn start(&mut self, script: Rc<Script>, words: Args, key_count: usize, limits: Limits) {
        words.iter().for_each(|word| self.words.push(word));
        self.running = Some(Running { script, key_count, limits, work: 0, exact: None });
        self.attempt();
    }

    fn attempt(&mut self) {
        let Some(running) = &self.running else { return };
        self.lua.enter(|ctx| {
            let (runtime, words) = (Runtime::of(ctx), self.words.words());
            let list = |words: Args| runtime.tables.list(ctx, words.iter().map(|it| ctx.intern(it).into()));
            let (keys, arguments) = words.split_at(running.key_count);
            let (function, mode) = &*running.exact.as_ref().unwrap_or(&running.script.code).compiled.borrow();
            runtime.set_depth(ctx, 0.0);
            runtime.run.limits.set(running.limits);
            runtime.run.is_plain.set(*mode == Mode::Plain);
            runtime.run.nested.set(0);
            runtime.run.random.begin_attempt(running.exact.is_some());
            runtime.run.error_place.take();
            runtime.run.exchange.borrow_mut().protocol = Protocol::Resp2;
            let (executor, function) = (ctx.fetch(&self.executor), ctx.fetch(function));
            if running.script.kind == Kind::Function && !running.is_loading() {
                return executor.restart(ctx, function, (list(keys), list(arguments)));
            }
            let lists = [("KEYS", runtime.keys, keys), ("ARGV", runtime.arguments, arguments)];
            for ((name, cell, words), is_named) in lists.into_iter().zip(running.script.code.names_lists) {
                // Plain code reaches a global only by its name.
                if *mode == Mode::Plain && !is_named {
                    continue;
                }
                let list = list(words);
                cell.set(&ctx, UpValueState::Closed(list.into()));
                if let Some(globals) =
                    runtime.globals.get().filter(|_| *mode == Mode::Exact && !running.is_loading())
                {
                    runtime.tables.set_field(ctx, globals, name, list.into());
                }
            }
            executor.restart(ctx, function, ());
        });
    }

    /// Goes on with the script for about `work`.
    pub fn run(&mut self, host: &mut dyn Host, work: u64, out: &mut Reply) -> Progress {
        let pause_at = self.running.as_ref().map_or(0, |running| running.work.saturating_add(work));
        while self.running.as_ref().is_some_and(|running| running.work < pause_at) {
            match self.step(host, out) {
                None => {}
                Some(Halt::Finished) => self.clear_up(false),
                Some(Halt::Misstep) => self.start_again(host, out),
                Some(Halt::Fatal(reason)) => self.stop(host, reason, out),
            }
        }
        if self.running.is_some() { Progress::Paused } else { Progress::Done }
    }

    /// Ends the script with an error.
    pub fn stop(&mut self, host: &mut dyn Host, reason: &str, out: &mut Reply) {
        let Some(running) = &self.running else { return };
        let message = match running.is_loading() {
            true if reason == TOO_MUCH_WORK => b"ERR FUNCTION LOAD timeout".into(),
            true => [b"ERR ", reason.as_bytes()].concat(),
            false => [b"ERR ", reason.as_bytes(), b" script: ", &running.script.name].concat(),
        };
        host.note_error(Some(&message));
        out.error(&message);
        self.clear_up(true);
    }

    fn clear_up(&mut self, was_stopped: bool) {
        self.running = None;
        self.tape.clear();
        self.words.clear();
        if !was_stopped && self.memory() < 2 * self.settled_memory + MAX_LEFTOVER {
            return;
        }
        self.executor = self.lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            for (name, cell) in [("KEYS", runtime.keys), ("ARGV", runtime.arguments)] {
                cell.set(&ctx, UpValueState::Closed(Value::Nil));
                runtime
                    .globals
                    .get()
                    .inspect(|globals| runtime.tables.set_field(ctx, *globals, name, Value::Nil));
            }
            runtime.run.exchange.borrow_mut().request = None;
            ctx.fetch(&self.executor).stop(&ctx);
            // A new executor, because the old one's stack may have grown large.
            ctx.stash(Executor::new(ctx))
        });
        self.collect();
        self.settled_memory = self.memory();
    }

    /// Twice, because the first only ends the cycle that is under way.
    fn collect(&mut self) {
        self.lua.gc_collect();
        self.lua.gc_collect();
    }

    fn start_again(&mut self, host: &mut dyn Host, out: &mut Reply) {
        let Some(script) = self.running.as_ref().map(|running| running.script.clone()) else { return };
        let Ok(exact) = self.load(script.kind, &script.source, Mode::Exact) else {
            return self.stop(
                host,
                "an operation of the script failed, and it is too large to say where",
                out,
            );
        };
        self.running = self.running.take().map(|running| Running { exact: Some(exact), ..running });
        self.tape.rewind();
        self.attempt();
    }

    fn step(&mut self, host: &mut dyn Host, out: &mut Reply) -> Option<Halt> {
        let (running, tape) = (self.running.as_mut()?, &mut self.tape);
        let halt = self.lua.enter(|ctx| {
            let (runtime, executor) = (Runtime::of(ctx), ctx.fetch(&self.executor));
            let (mut fuel, run) = (Fuel::with(FUEL_PER_STEP), &runtime.run);
            let halt = loop {
                if executor.step(ctx, &mut fuel) {
                    break Some(running.finish(
                        ctx,
                        executor.take_result::<Value>(ctx).ok(),
                        tape,
                        host,
                        out,
                    ));
                } else if !fuel.is_interrupted() {
                    break None;
                } else if run.is_plain.get() && tape.is_full() {
                    break Some(Halt::Misstep);
                }
                match tape.answer(&mut run.exchange.borrow_mut(), host, run.is_plain.get()) {
                    Ok(work) => fuel.consume((FUEL_PER_REQUEST + work).min(1 << 30) as i32),
                    Err(reason) => break Some(Halt::Fatal(reason)),
                }
                fuel.clear_interrupt();
                if !fuel.should_continue() {
                    break None;
                }
            };
            if halt.is_some() {
                let exchange = &mut *run.exchange.borrow_mut();
                exchange.words.clear();
                empty(&mut exchange.answer.bytes);
            }
            running.work += (i64::from(FUEL_PER_STEP) - i64::from(fuel.remaining())) as u64;
            halt
        });
        let (limits, work) = (running.limits, running.work);
        if halt.is_none() && self.memory() > limits.memory {
            self.collect();
            // Some slack, or a script at the limit would collect at every step.
            if self.memory() > limits.memory / 8 * 7 {
                return Some(Halt::Fatal(OUT_OF_MEMORY));
            }
        }
        halt.or((work > limits.work).then_some(Halt::Fatal(TOO_MUCH_WORK)))
    }
}

impl Running {
    /// Whether it is the code of a library, which has no result.
    fn is_loading(&self) -> bool {
        self.script.name.is_empty()
    }

    fn finish<'gc>(
        &mut self,
        ctx: Context<'gc>,
        result: Option<Result<Value<'gc>, Error<'gc>>>,
        tape: &Tape,
        host: &mut dyn Host,
        out: &mut Reply,
    ) -> Halt {
        let runtime = Runtime::of(ctx);
        match result {
            Some(Ok(_) | Err(Error::Lua(_))) if tape.has_more() => return Halt::Fatal(ANOTHER_COURSE),
            Some(Ok(_)) if self.is_loading() => {}
            Some(Ok(value)) => {
                // It needed exact code for more than an error's message, and is likely to again.
                self.exact.take().inspect(|exact| self.script.code.compiled.swap(&exact.compiled));
                replies::write_result(ctx, runtime, value, host, out);
            }
            Some(Err(Error::Lua(error))) => {
                replies::write_failure(ctx, runtime, error.0, &self.script.name, host, out)
            }
            _ if let Some(reason) = runtime.run.fatal.take() => return Halt::Fatal(reason),
            _ if runtime.run.is_plain.get() => return Halt::Misstep,
            _ => return Halt::Fatal("the VM failed"),
        }
        Halt::Finished
    }
}
