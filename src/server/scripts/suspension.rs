//! The store between the slices of a script.
//!
//! The event loop runs, but the data is the script's alone: other connections wait, time stands still, and
//! nothing is committed, saved, expired or evicted.

use super::running::Pace;
use crate::resp::{Args, Outcome, Reply};
use crate::server::{Block, Handle, Mode, Server, StoredCommand};
use crate::table::{Command, Flags};
use crate::work;

pub(super) struct Suspension {
    owner: Handle,
    /// The part that a transaction has written so far.
    reply: Reply,
    /// How many bytes of effects were pending before the owner's command.
    earlier_effects: usize,
    /// Connections with output from before, which may depend on the log.
    with_output: Vec<Handle>,
    /// In the order in which their commands came.
    waiting: Vec<Handle>,
    started: u64,
    /// The work of the slices during which the clock stood still, as an edge runtime's does.
    untimed_work: u64,
    /// It has passed `busy-reply-threshold`.
    is_busy: bool,
    /// The host has dropped the owner, which is kept for its rights until the end.
    is_orphaned: bool,
}

impl Server {
    /// Follows a connection's command that has left a script unfinished.
    #[cold]
    pub(in crate::server) fn suspend(&mut self, out: &mut Reply, reply_start: usize, earlier_effects: usize) {
        let mut reply = Reply::new(out.protocol);
        (reply.bytes, reply.limit) = (out.bytes.split_off(reply_start), out.limit);
        self.scripts.suspension = Some(Box::new(Suspension {
            owner: self.current,
            reply,
            earlier_effects,
            with_output: self.clients.matching(|client| !client.outbox.is_empty()),
            waiting: Vec::new(),
            started: self.keys.clock.microseconds(),
            untimed_work: 0,
            is_busy: false,
            is_orphaned: false,
        }));
        self.set_block(self.current, Block::Script);
        self.keys.clock.hold();
    }

    /// Puts a command off if a script is unfinished and has not passed the threshold. Returns whether it did.
    pub(in crate::server) fn wait_for_script(&mut self, command: &'static Command, args: Args) -> bool {
        let Some(suspension) = self.scripts.suspension.as_mut().filter(|it| !it.is_busy) else {
            return false;
        };
        suspension.waiting.push(self.current);
        self.set_block(self.current, Block::Paused(StoredCommand::new(command, args)));
        true
    }

    pub(in crate::server) fn check_not_busy(&self, command: &Command) -> Outcome {
        if command.flags.contains(Flags::ALLOW_BUSY) { Ok(()) } else { self.refuse_unless_running(None) }
    }

    /// Whether all of a connection's output is from between slices, and so shows nothing of the data. BUSY
    /// cannot wait for the log, which is waiting for the script.
    #[inline]
    pub fn is_bystander(&self, handle: Handle) -> bool {
        self.scripts.suspension.as_ref().is_some_and(|suspension| {
            let listens =
                self.clients[handle].mode.intersects(Mode::SUBSCRIBED | Mode::MONITOR | Mode::TRACKING);
            !listens && handle != suspension.owner && !suspension.with_output.contains(&handle)
        })
    }

    /// Returns whether a connection that the host has dropped must stay for its script.
    pub(in crate::server) fn keep_for_script(&mut self, handle: Handle) -> bool {
        let suspension = self.scripts.suspension.as_mut().filter(|it| it.owner == handle);
        suspension.map(|it| it.is_orphaned = true).is_some()
    }

    /// If the connection's command is an unfinished script, takes it to its end now.
    pub fn hurry_script(&mut self, handle: Handle) {
        if self.scripts.suspension.as_ref().is_some_and(|it| it.owner == handle) {
            self.run_slice(Pace::AtOnce);
        }
    }

    pub(in crate::server) fn tick_script(&mut self) {
        match &self.scripts.suspension {
            Some(suspension) if suspension.is_busy && self.shutting_down => self.abandon_script(),
            _ => self.run_slice(Pace::InSlices),
        }
    }

    fn run_slice(&mut self, pace: Pace) {
        let Some(mut suspension) = self.scripts.suspension.take() else { return };
        let owner = &self.clients[suspension.owner];
        (self.current, self.keys.selected) = (suspension.owner, owner.database);
        self.keys.access.frozen = owner.mode.contains(Mode::NO_TOUCH);
        let (time_before, work_before) = (self.keys.clock.microseconds(), self.scripts.work());
        self.resume_script(pace, &mut suspension.reply);
        if !self.scripts.is_unfinished() {
            return self.end_suspension(*suspension);
        }
        let now = self.keys.clock.microseconds();
        if now == time_before {
            suspension.untimed_work += self.scripts.work().saturating_sub(work_before);
        }
        let measured = now.saturating_sub(suspension.started);
        let elapsed = measured.max(suspension.untimed_work / work::PER_MICROSECOND) / 1000;
        suspension.is_busy |= (1..=elapsed).contains(&(self.config.busy_reply_threshold as u64));
        let released = if suspension.is_busy { std::mem::take(&mut suspension.waiting) } else { Vec::new() };
        self.scripts.suspension = Some(suspension);
        self.run_paused(released);
    }

    fn end_suspension(&mut self, Suspension { owner, mut reply, waiting, is_orphaned, .. }: Suspension) {
        self.end_special_command(&mut reply, 0);
        self.unblock(owner, |out| out.bytes.extend_from_slice(&reply.bytes));
        self.settle();
        self.keys.clock.release();
        if is_orphaned {
            self.disconnect(owner);
        }
        self.notify_protocols(crate::server::ServerEvent::Resumed);
        self.run_paused(waiting);
    }

    /// The store is closing, and will not wait. The script's writes never reach storage, and nobody sees them.
    fn abandon_script(&mut self) {
        if self.undo_script().is_none() {
            return;
        }
        self.stop_saving();
        for handle in self.clients.matching(|_| true) {
            self.close(handle);
        }
    }

    /// Ends a script and takes its writes out of the effects, but not out of memory. Returns its connection.
    pub fn undo_script(&mut self) -> Option<Handle> {
        let suspension = self.scripts.suspension.take()?;
        if let Some(run) = self.scripts.run.take() {
            self.clients[suspension.owner].database = run.database;
        }
        self.scripts.rest_of_transaction = Default::default();
        self.effects.take_back(suspension.earlier_effects);
        self.note_position();
        self.keys.clock.release();
        if suspension.is_orphaned {
            self.disconnect(suspension.owner);
        }
        Some(suspension.owner)
    }
}
