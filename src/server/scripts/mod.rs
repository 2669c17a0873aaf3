//! Lua scripts and libraries of functions: keeping them, and running one at a time.

mod cache;
mod host;
mod libraries;
mod running;
mod shebang;
mod suspension;

pub use cache::Cache;
pub use libraries::{Libraries, Library, Policy};
use running::Run;
use suspension::Suspension;

use super::{Server, StoredCommand};
use crate::data::Data;
use crate::resp::Args;
use crate::script::{Kind, Limits, ScriptFlags, Vm};
use crate::table::{Command, Flags, ScriptWord};

/// Compiling takes about this much memory for each byte of source.
const COMPILER_BYTES_PER_BYTE: usize = 32;

/// An edge runtime ends a request after 30 s of processor time, and a Durable Object with it. This is a few seconds.
const EDGE_MAX_WORK: i64 = 400_000_000;
pub(super) const MAX_WORK: i64 = 10_000_000_000;
/// A script that cannot pause gets this part of the usual work: by default, a few seconds.
const UNPAUSED_SHARE: i64 = 32;

/// The default of `script-max-work`.
pub fn default_max_work(runtime: &str) -> i64 {
    if runtime == "edge" { EDGE_MAX_WORK } else { MAX_WORK }
}

#[derive(Default)]
pub struct Scripts {
    pub cache: Cache,
    pub libraries: Libraries,
    /// By [`Kind`]. Each is made when it is first needed.
    vms: [Option<Box<Vm>>; 2],
    /// The script that has begun and not ended.
    run: Option<Run>,
    /// Set between its slices.
    suspension: Option<Box<Suspension>>,
    /// What EXEC has left to run after it.
    pub(super) rest_of_transaction: std::vec::IntoIter<StoredCommand>,
}

impl Scripts {
    fn vm(&mut self, kind: Kind) -> &mut Box<Vm> {
        self.vms[kind as usize].get_or_insert_with(|| Box::new(Vm::new(kind)))
    }

    pub fn vm_memory(&self, kind: Kind) -> usize {
        let running = self.run.as_ref().and_then(|run| run.vm.as_ref().filter(|_| run.script.kind == kind));
        running.or(self.vms[kind as usize].as_ref()).map_or(0, |vm| vm.memory())
    }

    /// What the unfinished script has done, between its slices.
    fn work(&self) -> u64 {
        self.run.as_ref().and_then(|run| run.vm.as_ref()).map_or(0, |vm| vm.work())
    }

    /// While this holds, the data may show half of a script's writes: nothing else may read or change it.
    #[inline]
    pub fn is_unfinished(&self) -> bool {
        self.run.is_some()
    }

    /// Whether a script has the turn, so that a command that runs is one of its own.
    #[inline]
    pub(super) fn is_calling(&self) -> bool {
        self.is_unfinished() && self.suspension.is_none()
    }
}

/// EVAL, FCALL and their variants.
#[inline]
pub(super) fn runs_script(command: &Command) -> bool {
    command.script_word.is_some()
}

impl Server {
    /// A command's flags, with those that follow from what its script declares.
    pub(super) fn flags_of(&self, command: &Command, args: Args) -> Flags {
        let declared = match command.script_word {
            None => return command.flags,
            Some(ScriptWord::Source) => shebang::script_flags(args[1]).ok().flatten(),
            Some(ScriptWord::Digest) => self.scripts.cache.get(args[1]).and_then(|script| script.flags),
            Some(ScriptWord::Function) => {
                self.scripts.libraries.function(args[1]).and_then(|function| function.flags)
            }
        };
        command.flags
            | match declared {
                None if command.flags.contains(Flags::READONLY) => Flags::empty(),
                None => Flags::MAY_WRITE,
                Some(flags) if flags.contains(ScriptFlags::NO_WRITES) => Flags::empty(),
                Some(flags) if !flags.contains(ScriptFlags::ALLOW_OOM) => Flags::WRITE | Flags::DENYOOM,
                _ => Flags::WRITE,
            }
    }

    fn script_limits(&self) -> Limits {
        Limits { work: self.config.script_max_work as u64, memory: self.command_allowance() as usize }
    }

    /// At the edge, the default is no more than a few seconds as it is.
    fn unpaused_work(&self) -> u64 {
        let limit = self.config.script_max_work;
        let least = if self.host.runtime == "edge" { limit.min(EDGE_MAX_WORK) } else { 0 };
        (limit / UNPAUSED_SHARE).max(least) as u64
    }

    fn check_source_size(&self, source: &[u8]) -> crate::resp::Outcome {
        let limit = self.script_limits().memory / COMPILER_BYTES_PER_BYTE;
        if source.len() > limit && !self.keys.replaying {
            return Err(format!("ERR a script can have {limit} bytes at the most").into());
        }
        self.ensure_room((source.len() as u64).saturating_mul(COMPILER_BYTES_PER_BYTE as u64))
    }
}
