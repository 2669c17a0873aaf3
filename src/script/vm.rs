//! Compiling scripts, and running one in slices.

use std::rc::Rc;

use piccolo::closure::UpValueState;
use piccolo::{Context, Error, Executor, Fuel, Function, Lua, StashedExecutor, StashedFunction, Value};

use super::compiler::{ChunkKind, Flag, Needs};
use super::exchange::Registered;
use super::interface::parts_named_in;
use super::runtime::Runtime;
use super::{
    Host, Kind, Limits, OUT_OF_MEMORY, Progress, Request, Script, ScriptFlags, TOO_MUCH_WORK, Vm, library,
    replies,
};
use crate::parts::Parts;
use crate::resp::{self, Args, Outcome, Reply};

use crate::work;

/// The collector and the memory limit get their turn after this much work.
const FUEL_PER_STEP: i32 = 8192;
/// About what a quick command costs.
const FUEL_PER_REQUEST: u64 = 64;
const BYTES_COLLECTED_PER_FUEL: usize = 16;
/// Garbage counts towards `maxmemory`, so a script that leaves more than this is cleared up after.
const MAX_LEFTOVER: usize = 1 << 20;

pub(super) struct Code {
    function: StashedFunction,
    needs: Needs,
}

impl Code {
    /// For a function that a library registers, which gets its keys and arguments as parameters.
    pub fn of_function<'gc>(ctx: Context<'gc>, function: Function<'gc>) -> Self {
        Self { function: ctx.stash(function), needs: Needs::default() }
    }
}

struct Running {
    script: Rc<Script>,
    limits: Limits,
    work: u64,
}

enum Halt {
    Finished,
    Waiting,
    Fatal(&'static str),
}

struct LuaVm {
    lua: Lua,
    executor: StashedExecutor,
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

pub fn new_vm(kind: Kind) -> Box<dyn Vm> {
    Box::new(LuaVm::new(kind))
}

impl LuaVm {
    fn new(kind: Kind) -> Self {
        _ = ahash::random_state::set_random_source(SameSeed);
        let mut lua = Lua::empty();
        let executor = lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            runtime.run.kind.set(kind);
            let globals = library::create_globals(ctx, runtime);
            library::redis::adapt(ctx, runtime, globals, kind);
            runtime.globals.set(&ctx, Some(globals));
            ctx.stash(Executor::new(ctx))
        });
        Self { settled_memory: lua.total_memory(), lua, executor, running: None }
    }

    /// The error is Lua's message.
    fn load(&mut self, kind: Kind, source: &[u8]) -> Result<Code, Vec<u8>> {
        let (name, kind) = match kind {
            Kind::Eval => ("user_script", ChunkKind::Script),
            Kind::Function => ("user_function", ChunkKind::Library),
        };
        // The end of a `#!` line stays, so that lines keep their numbers.
        let skipped =
            if source.starts_with(b"#!") { source.iter().take_while(|it| **it != b'\n').count() } else { 0 };
        self.lua.enter(|ctx| {
            let (closure, needs) = Runtime::of(ctx).load(ctx, name.as_bytes(), &source[skipped..], kind)?;
            Ok(Code { function: ctx.stash(Function::Closure(closure)), needs })
        })
    }

    fn clear_up(&mut self, was_stopped: bool) {
        self.running = None;
        if !was_stopped && self.memory() < 2 * self.settled_memory + MAX_LEFTOVER {
            return;
        }
        self.executor = self.lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            for (name, cell) in [("KEYS", runtime.keys), ("ARGV", runtime.arguments)] {
                cell.set(&ctx, UpValueState::Closed(Value::Nil));
                if let Some(globals) = runtime.globals.get() {
                    runtime.tables.set_field(ctx, globals, name, Value::Nil);
                }
            }
            runtime.run.exchange.borrow_mut().clear();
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

    fn step(&mut self, host: &mut dyn Host, out: &mut Reply) -> Option<Halt> {
        let running = self.running.as_mut()?;
        let halt = self.lua.enter(|ctx| {
            let (runtime, executor) = (Runtime::of(ctx), ctx.fetch(&self.executor));
            let (mut fuel, run) = (Fuel::with(FUEL_PER_STEP), &runtime.run);
            let halt = loop {
                if run.exchange.borrow().request.is_none() {
                    // Allocations count, which pays for collecting them too.
                    let work_before = work::done();
                    let is_finished = executor.step(ctx, &mut fuel);
                    spend(&mut fuel, work::done() - work_before);
                    if is_finished {
                        break Some(running.finish(ctx, executor.take_result::<Value>(ctx).ok(), host, out));
                    } else if !fuel.is_interrupted() {
                        break None;
                    }
                }
                match run.exchange.borrow_mut().serve(host) {
                    Some(Ok(work)) => spend(&mut fuel, FUEL_PER_REQUEST + work),
                    Some(Err(reason)) => break Some(Halt::Fatal(reason)),
                    None => break Some(Halt::Waiting),
                }
                fuel.clear_interrupt();
                if !fuel.should_continue() {
                    break None;
                }
            };
            if matches!(halt, Some(Halt::Finished | Halt::Fatal(_))) {
                run.exchange.borrow_mut().clear();
            }
            runtime.checked.clear(ctx);
            running.work += (i64::from(FUEL_PER_STEP) - i64::from(fuel.remaining())) as u64;
            halt
        });
        let (limits, memory) = (running.limits, self.lua.total_memory());
        let must_collect = halt.is_none() && memory > limits.memory;
        if must_collect {
            running.work += (memory / BYTES_COLLECTED_PER_FUEL) as u64;
        }
        let work = running.work;
        if must_collect {
            self.collect();
            // Some slack, or a script at the limit would collect at every step.
            if self.memory() > limits.memory / 8 * 7 {
                return Some(Halt::Fatal(OUT_OF_MEMORY));
            }
        }
        halt.or((work > limits.work).then_some(Halt::Fatal(TOO_MUCH_WORK)))
    }
}

fn spend(fuel: &mut Fuel, work: u64) {
    fuel.consume(work.min(1 << 30) as i32);
}

impl Vm for LuaVm {
    fn memory(&self) -> usize {
        self.lua.total_memory()
    }

    fn work(&self) -> u64 {
        self.running.as_ref().map_or(0, |running| running.work)
    }

    fn compile(&mut self, source: &[u8], name: &[u8], flags: Option<ScriptFlags>) -> Result<Script, Vec<u8>> {
        let code = self.load(Kind::Eval, source)?;
        Ok(Script {
            kind: Kind::Eval,
            name: name.into(),
            source: source.into(),
            flags,
            description: None,
            parts: parts_named_in(source),
            code: Box::new(code),
        })
    }

    fn load_library(&mut self, source: &[u8], limits: Limits) -> Outcome<Vec<Rc<Script>>> {
        let code = self.load(Kind::Function, source);
        let code =
            code.map_err(|cause| resp::Error::quoting("ERR Error compiling function: ", &cause, ""))?;
        let usual_globals = self.lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            let usual = runtime.globals.get().map(|globals| ctx.stash(globals));
            runtime.globals.set(&ctx, Some(library::registration::create_globals(ctx, runtime)));
            runtime.run.exchange.borrow_mut().registered = Some(Registered::default());
            runtime.set_flag(ctx, Flag::Loading, true);
            usual
        });
        let mut failure = Reply::default();
        let script = Script {
            kind: Kind::Function,
            name: Box::default(),
            source: Box::default(),
            flags: None,
            description: None,
            parts: Parts::CORE,
            code: Box::new(code),
        };
        self.start(Rc::new(script), &[], 0, limits);
        self.run(&mut NoStore, u64::MAX, &mut failure);
        let functions = self.lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            runtime.globals.set(&ctx, usual_globals.map(|globals| ctx.fetch(&globals)));
            runtime.set_flag(ctx, Flag::Loading, false);
            runtime.run.exchange.borrow_mut().registered.take().unwrap_or_default().in_order
        });
        match &failure.bytes[..] {
            [b'-', cause @ ..] => Err(resp::Error::quoting("ERR Error registering functions: ", cause, "")),
            _ if functions.is_empty() => Err("ERR No functions registered".into()),
            _ => Ok(functions),
        }
    }

    fn start(&mut self, script: Rc<Script>, words: Args, key_count: usize, limits: Limits) {
        let running = Running { script, limits, work: 0 };
        self.lua.enter(|ctx| {
            let runtime = Runtime::of(ctx);
            let Code { function, needs } = running.script.code.downcast_ref().expect("this module made it");
            runtime.set_depth(ctx, 0.0);
            runtime.run.limits.set(limits);
            runtime.run.random.isolate(limits.isolation);
            runtime.run.nested.set(0);
            runtime.run.error_place.take();
            let list = |words: Args| runtime.tables.list(ctx, words.iter().map(|it| runtime.string(ctx, it)));
            let (keys, arguments) = words.split_at(key_count);
            let (executor, function) = (ctx.fetch(&self.executor), ctx.fetch(function));
            if running.is_loading() {
                return executor.restart(ctx, function, ());
            } else if running.script.kind == Kind::Function {
                return executor.restart(ctx, function, (list(keys), list(arguments)));
            }
            // Unlike a function, a script finds nothing of those before it.
            runtime.set_flag(ctx, Flag::LongStrings, needs.long_strings);
            let lists = [
                ("KEYS", runtime.keys, keys, needs.keys),
                ("ARGV", runtime.arguments, arguments, needs.arguments),
            ];
            for (name, cell, words, _) in lists.into_iter().filter(|(.., is_needed)| *is_needed) {
                let list = list(words);
                cell.set(&ctx, UpValueState::Closed(list.into()));
                if let Some(globals) = runtime.globals.get().filter(|_| needs.all_globals) {
                    runtime.tables.set_field(ctx, globals, name, list.into());
                }
            }
            executor.restart(ctx, function, ());
        });
        self.running = Some(running);
    }

    fn run(&mut self, host: &mut dyn Host, work: u64, out: &mut Reply) -> Progress {
        let pause_at = self.work().saturating_add(work);
        while self.running.as_ref().is_some_and(|running| running.work < pause_at) {
            match self.step(host, out) {
                None => {}
                Some(Halt::Waiting) => return Progress::Waiting,
                Some(Halt::Finished) => self.clear_up(false),
                Some(Halt::Fatal(reason)) => self.stop(host, reason, out),
            }
        }
        if self.running.is_some() { Progress::Paused } else { Progress::Done }
    }

    fn stop(&mut self, host: &mut dyn Host, reason: &str, out: &mut Reply) {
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
}

impl Running {
    /// Whether it is the code of a library, which has no result.
    fn is_loading(&self) -> bool {
        self.script.name.is_empty()
    }

    fn finish<'gc>(
        &self,
        ctx: Context<'gc>,
        result: Option<Result<Value<'gc>, Error<'gc>>>,
        host: &mut dyn Host,
        out: &mut Reply,
    ) -> Halt {
        let runtime = Runtime::of(ctx);
        match result {
            Some(Ok(_)) if self.is_loading() => {}
            Some(Ok(value)) => replies::write_result(ctx, runtime, value, host, out),
            Some(Err(Error::Lua(error))) => {
                replies::write_failure(ctx, runtime, error.0, &self.script.name, host, out)
            }
            _ => return Halt::Fatal(runtime.run.fatal.take().unwrap_or("the VM failed")),
        }
        Halt::Finished
    }
}
