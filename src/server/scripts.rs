//! What the server knows of scripts and of libraries of functions. `src/scripting` keeps and runs them.
//!
//! Until that code is there, libraries are kept as source. So a store opens, saves and exports them without it.

use std::any::Any;
use std::rc::Rc;

use super::{Client, Job, Server, constructors};
use crate::resp::{Args, Error, Outcome, Reply};
use crate::table::{Command, Flags};

/// With a digest after it. It holds whether the script is pinned, in a byte, and its source.
pub const NOTE_PREFIX: &[u8] = b"setting:script:";

pub const NO_LUA: Error = Error::new("ERR this build has no Lua: it is in 'minium', not 'minium/lite'");

/// An edge runtime ends a request after 30 s of processor time, and a Durable Object with it. This is a few seconds.
pub const EDGE_MAX_WORK: i64 = 400_000_000;
pub(super) const MAX_WORK: i64 = 10_000_000_000;

/// The default of `script-max-work`.
pub fn default_max_work(runtime: &str) -> i64 {
    if runtime == "edge" { EDGE_MAX_WORK } else { MAX_WORK }
}

/// What becomes of the present libraries when others come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// A name that is taken is an error.
    Append,
    Replace,
    Flush,
}

/// The figures of INFO and MEMORY STATS.
#[derive(Default)]
pub struct ScriptUsage {
    /// The bytes of EVAL's VM and of FCALL's.
    pub vms: [i64; 2],
    pub cached_scripts: i64,
    pub cached_bytes: i64,
    pub libraries: i64,
    pub library_bytes: i64,
    pub functions: i64,
}

/// As a [`Job`], it goes on with the suspended script.
pub trait Interpreter: Job + Any {
    /// The flags that follow from what the command's script declares.
    fn declared_flags(&self, command: &Command, args: Args) -> Flags;

    /// Takes a script that is unfinished, and not suspended, to its end.
    fn finish(&self, s: &mut Server, out: &mut Reply);

    /// Drops the suspended script, and gives its connection back the database that it had.
    fn discard_run(&self, owner: &mut Client);

    /// In the order of their loading.
    fn library_sources(&self) -> Vec<Rc<[u8]>>;

    /// Loads all of the libraries, or none.
    fn restore_libraries(&self, s: &mut Server, sources: &[&[u8]], policy: Policy) -> Outcome;

    /// The source of the cached script with this digest.
    fn source_of(&self, digest: &[u8]) -> Option<Vec<u8>>;

    /// The sources that SCRIPT LOAD has named.
    fn pinned_scripts(&self) -> Vec<Vec<u8>>;

    /// Brings the notes up to date with the cache. Returns whether any has changed.
    fn note_cache(&self, s: &mut Server) -> bool;

    /// Adds all figures but those of the libraries' sources.
    fn measure(&self, usage: &mut ScriptUsage);
}

#[derive(Default)]
pub struct Scripts {
    pub interpreter: Option<Rc<dyn Interpreter>>,
    /// The sources of the libraries, until an interpreter takes them.
    pub kept_libraries: Vec<Rc<[u8]>>,
    /// The notes hold scripts that the cache has yet to take.
    pub has_unloaded_notes: bool,
    /// A command that runs now is a script's.
    pub is_calling: bool,
}

impl Scripts {
    pub fn library_sources(&self) -> Vec<Rc<[u8]>> {
        self.interpreter.as_ref().map_or_else(|| self.kept_libraries.clone(), |it| it.library_sources())
    }

    pub fn usage(&self) -> ScriptUsage {
        let sources = self.library_sources();
        let mut usage = ScriptUsage {
            libraries: sources.len() as i64,
            library_bytes: sources.iter().map(|source| source.len() as i64).sum(),
            ..ScriptUsage::default()
        };
        if let Some(interpreter) = &self.interpreter {
            interpreter.measure(&mut usage);
        }
        usage
    }
}

/// EVAL, FCALL and their variants.
#[inline]
pub(super) fn runs_script(command: &Command) -> bool {
    command.script_word.is_some()
}

impl Server {
    /// Starts it if need be. `None` if its constructor is not registered.
    pub fn interpreter(&mut self) -> Option<Rc<dyn Interpreter>> {
        constructors::registered().scripting.map(|start| start(self))
    }

    /// A command's flags, with those that follow from what its script declares.
    pub(super) fn flags_of(&mut self, command: &Command, args: Args) -> Flags {
        let interpreter = if runs_script(command) { self.interpreter() } else { None };
        command.flags | interpreter.map_or(Flags::empty(), |it| it.declared_flags(command, args))
    }

    /// Loads all of the libraries, or none. With no interpreter it can only replace them all.
    pub fn restore_libraries(&mut self, sources: &[impl AsRef<[u8]>], policy: Policy) -> Outcome {
        let sources: Vec<&[u8]> = sources.iter().map(AsRef::as_ref).collect();
        let is_needed = !sources.is_empty() || self.scripts.interpreter.is_some();
        match if is_needed { self.interpreter() } else { None } {
            Some(interpreter) => return interpreter.restore_libraries(self, &sources, policy),
            None if policy == Policy::Flush => {
                self.scripts.kept_libraries = sources.into_iter().map(Rc::from).collect();
            }
            None if is_needed => return Err(NO_LUA),
            None => {}
        }
        Ok(())
    }

    /// For an engine that is replaced while its clients stay.
    pub(super) fn note_scripts(&mut self) {
        if let Some(interpreter) = self.scripts.interpreter.clone() {
            interpreter.note_cache(self);
        }
    }

    /// Has the cache take the scripts that the last engine noted: now, or else when the interpreter starts.
    pub(super) fn restore_scripts(&mut self) {
        self.scripts.has_unloaded_notes = self.notes.under(NOTE_PREFIX).next().is_some();
        if self.scripts.has_unloaded_notes {
            self.interpreter();
        }
    }
}
