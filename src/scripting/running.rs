//! A script from its start to its end.

use std::rc::Rc;

use super::host::Store;
use super::{Scripting, limits};
use crate::data::Data;
use crate::memory;
use crate::parts::Parts;
use crate::resp::{Args, Outcome, Reply};
use crate::script::{Kind, Progress, Script, ScriptFlags, Vm};
use crate::server::scripts::EDGE_MAX_WORK;
use crate::server::{Pace, Server, UnfinishedScript};
use crate::table::{Command, Flags};

/// About ten milliseconds.
const SLICE: u64 = 1 << 20;
const PARTS_OF_SLICE: u64 = 64;
const MAX_SLICE_MICROSECONDS: u64 = 40_000;
/// A script that cannot pause gets this part of the usual work: by default, a few seconds.
const UNPAUSED_SHARE: i64 = 32;

const CANNOT_PAUSE: &str = "the script did more work than one that cannot pause may";
const CANNOT_WAIT: &str =
    "the script cannot wait for a part of the engine to load: open the store with preload: 'all'";
const NOT_BUSY: &str = "NOTBUSY No scripts in execution right now.";
const KILLED: &str = "Script killed by user with SCRIPT KILL...";

pub(super) struct Run {
    pub script: Rc<Script>,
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
}

fn busy_error(kind: Kind) -> &'static str {
    match kind {
        Kind::Eval => {
            "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
        }
        Kind::Function => {
            "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE."
        }
    }
}

/// At the edge, the default is no more than a few seconds as it is.
fn unpaused_work(s: &Server) -> u64 {
    let limit = s.config.script_max_work;
    let least = if s.host.runtime == "edge" { limit.min(EDGE_MAX_WORK) } else { 0 };
    (limit / UNPAUSED_SHARE).max(least) as u64
}

/// Work is only an estimate of time, so a slice has a deadline too. A short script never asks the time.
fn run_for_a_slice(vm: &mut dyn Vm, store: &mut Store, out: &mut Reply) -> Progress {
    let end = vm.work() + SLICE;
    let mut deadline = None;
    loop {
        let progress = vm.run(store, SLICE / PARTS_OF_SLICE, out);
        if progress != Progress::Paused {
            return progress;
        }
        let now = store.s.keys.clock.microseconds();
        if now > *deadline.get_or_insert(now + MAX_SLICE_MICROSECONDS) || vm.work() >= end {
            return Progress::Paused;
        }
    }
}

impl Run {
    /// Returns whether it has ended.
    fn advance(&mut self, vm: &mut dyn Vm, s: &mut Server, pace: Pace, out: &mut Reply) -> bool {
        let is_killed = self.is_killed;
        s.scripts.is_calling = true;
        let store = &mut Store { s, run: self, may_lack_parts: !Parts::all().missing().is_empty() };
        let progress = match pace {
            _ if is_killed => Progress::Paused,
            Pace::InSlices => run_for_a_slice(vm, store, out),
            Pace::AtOnce => {
                let work = unpaused_work(store.s);
                vm.run(store, work, out)
            }
        };
        store.s.scripts.is_calling = false;
        store.s.gate.script_awaits_part = progress == Progress::Waiting;
        if progress != Progress::Done {
            if !is_killed && pace == Pace::InSlices {
                return false;
            }
            let reason = match progress {
                _ if is_killed => KILLED,
                Progress::Waiting => CANNOT_WAIT,
                _ => CANNOT_PAUSE,
            };
            vm.stop(store, reason, out);
        }
        s.keys.selected = self.database;
        s.client().database = self.database;
        true
    }
}

impl Scripting {
    /// Runs a script's first slice. If that is not its last, the server's gate has it and there is no reply yet.
    pub(super) fn start_script(
        &self,
        s: &mut Server,
        command: &'static Command,
        script: Rc<Script>,
        args: Args,
        key_count: usize,
        out: &mut Reply,
    ) -> Outcome {
        let kind = script.kind;
        let is_read_only = command.flags.contains(Flags::READONLY);
        let never_writes = script.flags.map(|flags| flags.contains(ScriptFlags::NO_WRITES));
        if is_read_only && never_writes == Some(false) {
            return Err("ERR Can not execute a script with write flag using *_ro command.".into());
        }
        if s.is_cluster() && script.flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_CLUSTER)) {
            return Err("ERR Can not run script on cluster, 'no-cluster' flag is set.".into());
        }
        // It would wait for them when it gets there, but a failure to fetch them should find nothing written.
        if s.may_block() && s.wait_for_parts(script.parts, command, args)? {
            return Ok(());
        }
        let (words, allowance) = (&args[3..], s.command_allowance());
        let vm = &mut *self.vm(kind)?;
        let mut limits = limits(s);
        if let Some(grant) = s.client().grant() {
            limits.work = limits.work.min(grant.limits.script_work as u64);
            // A function is the app's own code.
            limits.isolation = (kind == Kind::Eval).then(|| s.random.i32(..));
        }
        vm.start(script.clone(), words, key_count, limits);
        let mut run = Run {
            database: s.keys.selected,
            is_read_only: is_read_only || never_writes == Some(true),
            // One that declares its flags has been refused already, if it was to be.
            lacks_room: s.was_out_of_memory && script.flags.is_none(),
            script,
            has_written: false,
            has_failed: false,
            is_killed: false,
            memory_ceiling: (memory::used() + 2 * allowance).min(5 * allowance),
        };
        if run.advance(vm, s, Pace::InSlices, out) {
            s.stats.of(command).failed += u64::from(run.has_failed);
        } else {
            self.run.replace(Some(run));
            s.gate.script = Some(Box::new(UnfinishedScript {
                busy_error: busy_error(kind),
                call: None,
                rest_of_transaction: Default::default(),
            }));
        }
        // The script's commands have given their own effects.
        s.effects.replaced = true;
        Ok(())
    }

    /// Goes on with the unfinished script. Returns whether it failed, once it has ended.
    fn advance_unfinished(&self, s: &mut Server, pace: Pace, out: &mut Reply) -> Option<bool> {
        let mut unfinished = self.run.borrow_mut();
        let run = unfinished.as_mut()?;
        let has_ended = run.advance(&mut *self.vm(run.script.kind).ok()?, s, pace, out);
        unfinished.take_if(|_| has_ended).map(|run| run.has_failed)
    }

    /// Goes on with a script that has outlasted its first slice, and then with the transaction around it.
    pub(super) fn resume(&self, s: &mut Server, pace: Pace, out: &mut Reply) {
        while let Some(has_failed) = self.advance_unfinished(s, pace, out)
            && let Some(script) = s.gate.script.take()
        {
            if let Some((call, started)) = script.call {
                s.stats.of(call.command).failed += u64::from(has_failed);
                let duration = s.keys.clock.microseconds().saturating_sub(started);
                s.record_duration(call.command, &call.words(), duration);
            }
            s.run_queued(script.rest_of_transaction, out);
            if pace == Pace::InSlices {
                return;
            }
        }
    }

    pub(super) fn unfinished(&self) -> Option<Rc<Script>> {
        self.run.borrow().as_ref().map(|run| run.script.clone())
    }

    /// What the unfinished script has done.
    pub(super) fn work(&self) -> u64 {
        self.unfinished().and_then(|script| self.vm(script.kind).ok()).map_or(0, |vm| vm.work())
    }

    /// The script ends at its next slice.
    pub(super) fn kill(&self, kind: Kind) -> Outcome {
        let mut unfinished = self.run.borrow_mut();
        let run = unfinished.as_mut().ok_or(NOT_BUSY)?;
        if run.has_written {
            return Err("UNKILLABLE Sorry the script already executed write commands against the dataset. You can \
                either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE \
                command."
                .into());
        }
        if run.script.kind != kind {
            return Err(busy_error(run.script.kind).into());
        }
        run.is_killed = true;
        Ok(())
    }

    /// The same for a script of either kind. Its writes stay, as they do when it passes a limit.
    pub(super) fn kill_whatever_runs(&self) -> Outcome {
        self.run.borrow_mut().as_mut().ok_or(NOT_BUSY)?.is_killed = true;
        Ok(())
    }

    /// BUSY, if a script is running and is not a function.
    pub(super) fn unfinished_function(&self) -> Outcome<Option<Rc<Script>>> {
        match self.unfinished() {
            Some(script) if script.kind == Kind::Eval => Err(busy_error(Kind::Eval).into()),
            function => Ok(function),
        }
    }
}
