//! A script from its start to its end.

use std::rc::Rc;

use super::runs_script;
use crate::memory;
use crate::resp::{Args, Outcome, Reply};
use crate::script::{Kind, Progress, Script, ScriptFlags, Vm};
use crate::server::{Server, StoredCommand};
use crate::table::{Command, Flags};

/// About ten milliseconds.
const SLICE: u64 = 1 << 20;
const PARTS_OF_SLICE: u64 = 64;
const MAX_SLICE_MICROSECONDS: u64 = 40_000;

const CANNOT_PAUSE: &str = "the script did more work than one that cannot pause may";
const KILLED: &str = "Script killed by user with SCRIPT KILL...";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    InSlices,
    AtOnce,
}

pub(super) struct Run {
    pub script: Rc<Script>,
    /// `None` during a slice.
    pub vm: Option<Box<Vm>>,
    /// The connection's own, which SELECT in the script does not outlast.
    pub database: usize,
    pub is_read_only: bool,
    /// Commands that add data are refused, unless the script has written already.
    pub lacks_room: bool,
    pub has_written: bool,
    pub has_failed: bool,
    is_killed: bool,
    /// It is ended if the store's memory passes this.
    pub memory_ceiling: i64,
    /// The command that started it, and the stopwatch then. Kept once it has outlasted a slice.
    pub call: Option<(StoredCommand, u64)>,
}

impl Server {
    /// Runs a script's first slice. If that is not its last, [`super::Scripts::is_unfinished`] says so and
    /// there is no reply yet. `words` are its keys and then its other arguments.
    pub fn start_script(
        &mut self,
        command: &Command,
        script: Rc<Script>,
        words: Args,
        key_count: usize,
        out: &mut Reply,
    ) -> Outcome {
        let (kind, is_read_only) = (script.kind, command.flags.contains(Flags::READONLY));
        let never_writes = script.flags.map(|flags| flags.contains(ScriptFlags::NO_WRITES));
        if is_read_only && never_writes == Some(false) {
            return Err("ERR Can not execute a script with write flag using *_ro command.".into());
        }
        if self.protocols.has(crate::server::ProtocolKind::Cluster)
            && script.flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_CLUSTER))
        {
            return Err("ERR Can not run script on cluster, 'no-cluster' flag is set.".into());
        }
        let (limits, allowance) = (self.script_limits(), self.command_allowance());
        self.scripts.vm(kind).start(script.clone(), words, key_count, limits);
        self.scripts.run = Some(Run {
            vm: self.scripts.vms[kind as usize].take(),
            database: self.keys.selected,
            is_read_only: is_read_only || never_writes == Some(true),
            // One that declares its flags has been refused already, if it was to be.
            lacks_room: self.was_out_of_memory && script.flags.is_none(),
            script,
            has_written: false,
            has_failed: false,
            is_killed: false,
            memory_ceiling: (memory::used() + 2 * allowance).min(5 * allowance),
            call: None,
        });
        let has_failed = self.advance_script(Pace::InSlices, out).is_some_and(|run| run.has_failed);
        self.stats.of(command).failed += u64::from(has_failed);
        // The script's commands have given their own effects.
        self.effects.replaced = true;
        Ok(())
    }

    /// Returns the run if it has ended.
    fn advance_script(&mut self, pace: Pace, out: &mut Reply) -> Option<Run> {
        let run = self.scripts.run.as_mut()?;
        let (mut vm, is_killed) = (run.vm.take()?, run.is_killed);
        let progress = match pace {
            _ if is_killed => Progress::Paused,
            Pace::InSlices => self.run_for_a_slice(&mut vm, out),
            Pace::AtOnce => {
                let work = self.unpaused_work();
                vm.run(self, work, out)
            }
        };
        let is_paused = progress == Progress::Paused;
        if is_paused && !is_killed && pace == Pace::InSlices {
            self.scripts.run.as_mut()?.vm = Some(vm);
            return None;
        }
        if is_paused {
            vm.stop(self, if is_killed { KILLED } else { CANNOT_PAUSE }, out);
        }
        let run = self.scripts.run.take()?;
        self.scripts.vms[run.script.kind as usize] = Some(vm);
        (self.keys.selected, self.client().database) = (run.database, run.database);
        Some(run)
    }

    /// Work is only an estimate of time, so a slice has a deadline too. A short script never asks the time.
    fn run_for_a_slice(&mut self, vm: &mut Vm, out: &mut Reply) -> Progress {
        let (end, mut deadline) = (vm.work() + SLICE, None);
        while vm.work() < end {
            if vm.run(self, SLICE / PARTS_OF_SLICE, out) == Progress::Done {
                return Progress::Done;
            }
            let now = self.keys.clock.microseconds();
            if now > *deadline.get_or_insert(now + MAX_SLICE_MICROSECONDS) {
                break;
            }
        }
        Progress::Paused
    }

    /// Goes on with a script that has outlasted its first slice, and then with the transaction around it.
    pub(super) fn resume_script(&mut self, pace: Pace, out: &mut Reply) {
        while let Some(run) = self.advance_script(pace, out) {
            if let Some((call, started)) = run.call {
                self.stats.of(call.command).failed += u64::from(run.has_failed);
                let duration = self.keys.clock.microseconds().saturating_sub(started);
                self.record_duration(call.command, &call.words(), duration);
            }
            let rest = std::mem::take(&mut self.scripts.rest_of_transaction);
            self.run_queued(rest, out);
            if pace == Pace::InSlices {
                return;
            }
        }
    }

    /// For a caller that needs the reply now.
    pub(in crate::server) fn finish_script(&mut self, out: &mut Reply) {
        self.resume_script(Pace::AtOnce, out);
    }

    /// Whether a command that has just run left its script unfinished. If so, it is timed at the end.
    #[inline]
    pub(in crate::server) fn outlasts_call(
        &mut self,
        command: &'static Command,
        args: Args,
        started: u64,
    ) -> bool {
        let run = self.scripts.run.as_mut().filter(|_| runs_script(command));
        run.map(|run| run.call = Some((StoredCommand::new(command, args), started))).is_some()
    }

    /// The running script, its command, and how many milliseconds it has taken.
    pub fn running_script(&self) -> Option<(&Script, &StoredCommand, u64)> {
        let run = self.scripts.run.as_ref()?;
        let (call, started) = run.call.as_ref()?;
        Some((&run.script, call, self.keys.clock.microseconds().saturating_sub(*started) / 1000))
    }

    /// The script ends at its next slice.
    pub fn kill_script(&mut self, kind: Kind) -> Outcome {
        let run = self.scripts.run.as_mut().ok_or("NOTBUSY No scripts in execution right now.")?;
        if run.has_written {
            return Err("UNKILLABLE Sorry the script already executed write commands against the dataset. You can \
                either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE \
                command."
                .into());
        }
        run.is_killed |= run.script.kind == kind;
        self.refuse_unless_running(Some(kind))
    }

    /// BUSY, if a script is running and is not of this kind.
    pub fn refuse_unless_running(&self, kind: Option<Kind>) -> Outcome {
        let Some(run) = self.scripts.run.as_ref().filter(|run| Some(run.script.kind) != kind) else {
            return Ok(());
        };
        let killer = if run.script.kind == Kind::Eval { "SCRIPT" } else { "FUNCTION" };
        Err(format!(
            "BUSY Redis is busy running a script. You can only call {killer} KILL or SHUTDOWN NOSAVE."
        )
        .into())
    }
}
