//! Lua scripts and libraries of functions: keeping them, and running one at a time.
//!
//! It reaches Lua itself only through a registered constructor. Without that no script runs, and libraries have no
//! functions, but the commands that a log holds for them still work.

mod cache;
pub mod commands;
mod host;
mod libraries;
mod notes;
mod running;
mod shebang;
mod suspension;

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::rc::Rc;

pub use cache::Cache;
use libraries::Libraries;
use running::Run;

use crate::data::Data;
use crate::resp::{Args, Outcome, Reply};
use crate::script::{Kind, Limits, NewVm, ScriptFlags, Vm};
use crate::server::constructors::{self, Constructor};
use crate::server::scripts::{Interpreter, NO_LUA, Policy, ScriptUsage};
use crate::server::{Client, Pace, Server};
use crate::table::{Command, Flags, ScriptWord};

pub const CONSTRUCTOR: Constructor = Constructor::Scripting(|s| Scripting::of(s));

/// Compiling takes about this much memory for each byte of source.
const COMPILER_BYTES_PER_BYTE: usize = 32;

/// A script's commands run within the server, and may ask for figures. So only its VM is borrowed while it runs.
#[derive(Default)]
pub struct Scripting {
    pub cache: RefCell<Cache>,
    libraries: RefCell<Libraries>,
    new_vm: OnceCell<NewVm>,
    /// By [`Kind`]. Each is made when it is first needed.
    vms: [RefCell<Option<Box<dyn Vm>>>; 2],
    /// The script that is between its slices.
    run: RefCell<Option<Run>>,
    /// The cache's revision and the count of its evictions, when it was last noted.
    noted_revision: Cell<u64>,
    noted_evictions: Cell<u64>,
}

impl Scripting {
    /// Installs it if need be.
    #[inline]
    pub fn of(s: &mut Server) -> Rc<Self> {
        let installed =
            s.scripts.interpreter.clone().and_then(|it| (it as Rc<dyn Any>).downcast::<Self>().ok());
        match installed {
            Some(scripting) if scripting.has_lua() && !s.scripts.has_unloaded_notes => scripting,
            other => Self::start(s, other),
        }
    }

    /// Takes up what the server has kept for it. If Lua comes later, the libraries get their functions then.
    #[cold]
    fn start(s: &mut Server, installed: Option<Rc<Self>>) -> Rc<Self> {
        let is_new = installed.is_none();
        let scripting = installed.unwrap_or_default();
        let gains_lua =
            constructors::registered().lua.is_some_and(|new_vm| scripting.new_vm.set(new_vm).is_ok());
        if is_new || gains_lua {
            scripting.adopt_libraries(s, &s.scripts.library_sources());
        }
        s.scripts.kept_libraries = Vec::new();
        s.scripts.interpreter = Some(scripting.clone());
        if scripting.has_lua() && std::mem::take(&mut s.scripts.has_unloaded_notes) {
            scripting.load_notes(s);
        }
        scripting
    }

    fn has_lua(&self) -> bool {
        self.new_vm.get().is_some()
    }

    fn require_lua(&self) -> Outcome {
        if self.has_lua() { Ok(()) } else { Err(NO_LUA) }
    }

    #[inline]
    fn vm(&self, kind: Kind) -> Outcome<RefMut<'_, dyn Vm>> {
        let new_vm = self.new_vm.get().ok_or(NO_LUA)?;
        Ok(RefMut::map(self.vms[kind as usize].borrow_mut(), |vm| {
            &mut **vm.get_or_insert_with(|| new_vm(kind))
        }))
    }
}

fn limits(s: &Server) -> Limits {
    Limits { work: s.config.script_max_work as u64, memory: s.command_allowance() as usize, isolation: None }
}

fn check_source_size(s: &Server, source: &[u8]) -> Outcome {
    let limit = limits(s).memory / COMPILER_BYTES_PER_BYTE;
    if source.len() > limit && !s.keys.replaying {
        return Err(format!("ERR a script can have {limit} bytes at the most").into());
    }
    s.ensure_room((source.len() as u64).saturating_mul(COMPILER_BYTES_PER_BYTE as u64))
}

impl Interpreter for Scripting {
    fn declared_flags(&self, command: &Command, args: Args) -> Flags {
        let declared = match command.script_word {
            None => return Flags::empty(),
            Some(ScriptWord::Source) => shebang::script_flags(args[1]).ok().flatten(),
            Some(ScriptWord::Digest) => self.cache.borrow().get(args[1]).and_then(|script| script.flags),
            Some(ScriptWord::Function) => {
                self.libraries.borrow().function(args[1]).and_then(|function| function.flags)
            }
        };
        match declared {
            None if command.flags.contains(Flags::READONLY) => Flags::empty(),
            None => Flags::MAY_WRITE,
            Some(flags) if flags.contains(ScriptFlags::NO_WRITES) => Flags::empty(),
            Some(flags) if !flags.contains(ScriptFlags::ALLOW_OOM) => Flags::WRITE | Flags::DENYOOM,
            _ => Flags::WRITE,
        }
    }

    fn finish(&self, s: &mut Server, out: &mut Reply) {
        self.resume(s, Pace::AtOnce, out);
    }

    fn discard_run(&self, owner: &mut Client) {
        if let Some(run) = self.run.take() {
            owner.database = run.database;
            self.vms[run.script.kind as usize].take();
        }
    }

    fn library_sources(&self) -> Vec<Rc<[u8]>> {
        self.libraries.borrow().in_order().into_iter().map(|library| library.source.clone()).collect()
    }

    fn restore_libraries(&self, s: &mut Server, sources: &[&[u8]], policy: Policy) -> Outcome {
        self.load_libraries(s, sources, policy)
    }

    fn source_of(&self, digest: &[u8]) -> Option<Vec<u8>> {
        self.cache.borrow().get(digest).map(|script| script.source.to_vec())
    }

    fn pinned_scripts(&self) -> Vec<Vec<u8>> {
        let cache = self.cache.borrow();
        cache
            .added_since(0)
            .filter(|(_, is_pinned)| *is_pinned)
            .map(|(script, _)| script.source.to_vec())
            .collect()
    }

    fn note_cache(&self, s: &mut Server) -> bool {
        self.write_notes(s)
    }

    fn measure(&self, usage: &mut ScriptUsage) {
        // The VM of the script that is asking cannot be measured.
        let memory =
            |vm: &RefCell<Option<Box<dyn Vm>>>| Some(vm.try_borrow().ok()?.as_ref()?.memory() as i64);
        usage.vms = self.vms.each_ref().map(|vm| memory(vm).unwrap_or(0));
        usage.functions = self.libraries.borrow().function_count() as i64;
        for (script, _) in self.cache.borrow().added_since(0) {
            usage.cached_scripts += 1;
            usage.cached_bytes += script.source.len() as i64;
        }
    }
}
