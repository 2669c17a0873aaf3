//! The one place that keeps the store from showing half of something, and that puts commands off.
//!
//! Three things outlast a turn of the event loop while the data is not whole:
//!
//! | | Commands | Protocols and storage | Time |
//! |---|---|---|---|
//! | A suspended script | Wait, and later get BUSY | Wait | Stands still |
//! | An import that is being applied | Wait, but for other servers' | Go on, and start no snapshot | Goes on |
//! | A reload | Wait | Go on | Goes on |
//!
//! A script and an import are [`Job`]s, and hold writes as a pause does. That alone stops expiry and eviction, and takes
//! commands off the quick path of admission. The rest is checked where the host comes in: a command, a tick and the
//! engine's round. So the code behind those need not ask.

use std::rc::Rc;

use super::{Block, Handle, Import, Mode, Server, ServerEvent, StorageState, StoredCommand};
use crate::resp::{Args, Outcome, Reply};
use crate::table::{Command, Traits};

/// What a command has been put off for.
#[derive(Clone, Copy)]
pub enum Reason {
    /// CLIENT PAUSE, or whatever holds writes.
    Pause,
    Script,
    /// A reload, or the search for room.
    Storage,
    /// Its code, which the host is fetching.
    Part,
    /// A search index, which has yet to catch up with the data.
    Index,
}

const REASONS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    InSlices,
    AtOnce,
}

/// Work that has the data to itself until it ends.
pub trait Job {
    /// Runs one slice, or all the rest.
    fn advance(&self, s: &mut Server, pace: Pace);
}

/// A script that has outlasted its first slice.
pub struct UnfinishedScript {
    /// What other connections are told once it has passed `busy-reply-threshold`.
    pub busy_error: &'static str,
    /// The command that started it, and the stopwatch then.
    pub call: Option<(StoredCommand, u64)>,
    /// What EXEC has left to run after it.
    pub rest_of_transaction: std::vec::IntoIter<StoredCommand>,
}

/// A connection's command that waits for its script, or for those of its transaction.
pub struct Suspension {
    pub owner: Handle,
    /// The part that a transaction has written so far.
    pub reply: Reply,
    /// The stopwatch at its start.
    pub started: u64,
    /// The work of the slices during which the clock stood still, as an edge runtime's does.
    pub untimed_work: u64,
    /// It has passed `busy-reply-threshold`.
    pub is_busy: bool,
    /// How many bytes of effects were pending before the owner's command.
    earlier_effects: usize,
    /// Connections with output from before, which may depend on the log.
    with_output: Vec<Handle>,
    /// The host has dropped the owner, which is kept for its rights until the end.
    is_orphaned: bool,
}

#[derive(Default)]
pub struct Gate {
    pub script: Option<Box<UnfinishedScript>>,
    pub suspension: Option<Box<Suspension>>,
    /// The script stands still until parts have settled, so it needs no ticks.
    pub script_awaits_part: bool,
    import: Option<Rc<dyn Job>>,
    /// By [`Reason`], in the order in which their commands came.
    waiting: [Vec<Handle>; REASONS],
    /// The commands that run are Minium's own, which no pause or import concerns.
    pub(super) is_lifted: bool,
}

pub(super) enum Verdict {
    Wait(Reason),
    /// It runs with no further check.
    Run,
    /// It is admitted as usual.
    Check,
}

impl Gate {
    /// While this holds, the data may show half of a script's writes: nothing else may read, change or save it.
    #[inline]
    pub fn is_suspended(&self) -> bool {
        self.suspension.is_some()
    }

    /// While this holds, the data may show a part of a file.
    #[inline]
    pub fn is_importing(&self) -> bool {
        self.import.is_some()
    }

    #[inline]
    pub fn has_job(&self) -> bool {
        self.is_suspended() || self.is_importing()
    }

    #[inline]
    pub fn has_waiting(&self, reason: Reason) -> bool {
        !self.waiting[reason as usize].is_empty()
    }

    pub fn is_waiting(&self, handle: Handle, reason: Reason) -> bool {
        self.waiting[reason as usize].contains(&handle)
    }
}

impl Server {
    /// The first step of admission.
    pub(super) fn screen(&self, command: &Command) -> Verdict {
        let client = &self.clients[self.current];
        if self.gate.suspension.as_ref().is_some_and(|it| !it.is_busy) {
            Verdict::Wait(Reason::Script)
        } else if self.saving.storage == StorageState::Reloading {
            Verdict::Wait(Reason::Storage)
        } else if !self.gate.is_importing() || self.gate.is_lifted || client.mode.intersects(Mode::SERVER) {
            Verdict::Check
        } else if matches!(client.import, Some(Import::Applying(_))) && command.has(Traits::APPLIES_IMPORT) {
            // It asks how far its connection's import has come.
            Verdict::Run
        } else {
            Verdict::Wait(Reason::Pause)
        }
    }

    /// BUSY, while a script is unfinished.
    pub fn refuse_if_busy(&self) -> Outcome {
        self.gate.script.as_ref().map_or(Ok(()), |script| Err(script.busy_error.into()))
    }

    /// Puts the current connection's command off, and those behind it, until [`Server::resume`].
    pub(super) fn postpone(&mut self, reason: Reason, command: &'static Command, args: Args) {
        self.gate.waiting[reason as usize].push(self.current);
        self.set_block(self.current, Block::Paused(StoredCommand::new(command, args)));
    }

    /// Tries again the commands that were put off for a reason. They may be put off again, or leave a script suspended.
    pub fn resume(&mut self, reason: Reason) {
        for handle in std::mem::take(&mut self.gate.waiting[reason as usize]) {
            self.resume_connection(handle);
        }
    }

    /// Tries a connection's command again, if that has been put off.
    pub fn resume_connection(&mut self, handle: Handle) {
        let paused = |block: &mut Box<Block>| matches!(**block, Block::Paused(_));
        let block = self.clients.get_mut(handle).and_then(|client| client.block.take_if(paused));
        if let Some(Block::Paused(stored)) = block.map(|block| *block) {
            let mut reply = Reply::default();
            self.execute(handle, Some(stored.command), &stored.words(), &mut reply);
            self.send(handle, |out| out.bytes.extend_from_slice(&reply.bytes));
        }
    }

    /// The first step of a tick. Returns whether the rest of it may follow.
    pub(super) fn advance_jobs(&mut self) -> bool {
        if self.gate.is_suspended() {
            self.advance_script(Pace::InSlices);
            return false;
        }
        self.keys.clock.advance();
        self.advance_import(Pace::InSlices);
        self.settle();
        self.end_pause_if_due();
        !self.gate.is_suspended()
    }

    pub(super) fn advance_script(&mut self, pace: Pace) {
        if let Some(interpreter) = self.scripts.interpreter.clone() {
            interpreter.advance(self, pace);
        }
    }

    /// Follows a connection's command that has left a script unfinished.
    pub(super) fn suspend(&mut self, out: &mut Reply, reply_start: usize, earlier_effects: usize) {
        let mut reply = Reply::new(out.protocol);
        reply.bytes = out.bytes.split_off(reply_start);
        reply.limit = out.limit;
        self.gate.suspension = Some(Box::new(Suspension {
            owner: self.current,
            reply,
            started: self.keys.clock.microseconds(),
            untimed_work: 0,
            is_busy: false,
            earlier_effects,
            with_output: self.clients.matching(|client| !client.outbox.is_empty()),
            is_orphaned: false,
        }));
        self.set_block(self.current, Block::Script);
        self.hold_writes(true);
        self.keys.clock.hold();
    }

    /// The owner's command has ended with this reply.
    pub fn end_suspension(&mut self, mut reply: Reply) {
        let Some(suspension) = self.gate.suspension.take() else { return };
        self.end_special_command(&mut reply, 0);
        self.unblock(suspension.owner, |out| out.bytes.extend_from_slice(&reply.bytes));
        self.settle();
        self.release(&suspension);
        self.end_pause_if_due();
        self.resume(Reason::Script);
    }

    /// Ends a script and takes its writes out of the effects, but not out of memory. Returns its connection. The
    /// commands that have waited for it never run.
    pub fn undo_script(&mut self) -> Option<Handle> {
        let suspension = self.gate.suspension.take()?;
        self.gate.script = None;
        self.gate.waiting[Reason::Script as usize].clear();
        self.scripts.interpreter.clone()?.discard_run(&mut self.clients[suspension.owner]);
        self.effects.take_back(suspension.earlier_effects);
        self.note_position();
        self.release(&suspension);
        Some(suspension.owner)
    }

    fn release(&mut self, suspension: &Suspension) {
        self.keys.clock.release();
        self.hold_writes(false);
        if suspension.is_orphaned {
            self.disconnect(suspension.owner);
        }
        self.notify_protocols(ServerEvent::Resumed);
    }

    /// If the connection's command is a suspended script, or a search that waits, takes it to its end now.
    pub fn hurry(&mut self, handle: Handle) {
        self.hurry_search(handle);
        if self.gate.suspension.as_ref().is_some_and(|it| it.owner == handle) {
            self.advance_script(Pace::AtOnce);
        }
    }

    /// Whether all of a connection's output is from between a script's slices, and so shows nothing of the data. BUSY
    /// cannot wait for the log, which is waiting for the script.
    #[inline]
    pub fn skips_log(&self, handle: Handle) -> bool {
        self.gate.suspension.as_ref().is_some_and(|suspension| {
            let listens =
                self.clients[handle].mode.intersects(Mode::SUBSCRIBED | Mode::MONITOR | Mode::TRACKING);
            !listens && handle != suspension.owner && !suspension.with_output.contains(&handle)
        })
    }

    /// Returns whether a connection that the host has dropped must stay for its script.
    pub(super) fn keep_for_script(&mut self, handle: Handle) -> bool {
        let Some(suspension) = self.gate.suspension.as_mut().filter(|it| it.owner == handle) else {
            return false;
        };
        suspension.is_orphaned = true;
        true
    }

    pub fn begin_import(&mut self, job: Rc<dyn Job>) {
        self.gate.import = Some(job);
        self.hold_writes(true);
    }

    /// The commands that have waited for it run with the next tick.
    pub fn end_import(&mut self) {
        self.gate.import = None;
        self.hold_writes(false);
    }

    pub fn advance_import(&mut self, pace: Pace) {
        if let Some(job) = self.gate.import.clone() {
            job.advance(self, pace);
        }
    }

    /// Takes any import to its end now, and runs the commands that have waited for it. This is for a call that
    /// cannot wait, and for a blocking one, which once put off could no longer step aside for its caller's others.
    pub fn finish_import(&mut self) {
        if self.pause.is_some() && !self.gate.is_suspended() {
            self.advance_import(Pace::AtOnce);
            self.settle();
            self.end_pause_if_due();
        }
    }
}
