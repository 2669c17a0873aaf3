//! A command that blocks enters the statistics and the slow log when it ends, with the time that it ran for and not
//! the time that it waited. One whose connection goes away is never counted.

use super::{Block, Handle, Server, StoredCommand};
use crate::resp::{Args, Reply};
use crate::table::Command;

pub(super) struct BlockedCall {
    /// As it was sent, which may differ from what is run again.
    call: StoredCommand,
    /// `None` if it goes untimed.
    microseconds: Option<u64>,
    is_sample: bool,
}

impl Server {
    /// Follows a command that may block. Returns whether it has.
    #[inline(never)]
    pub(super) fn count_later(
        &mut self,
        command: &'static Command,
        args: Args,
        started: Option<u64>,
        is_sample: bool,
    ) -> bool {
        let is_blocked =
            matches!(self.client().block.as_deref(), Some(Block::Keys(_) | Block::Acknowledgements(_)));
        if is_blocked {
            let microseconds = started.map(|started| self.keys.clock.microseconds().saturating_sub(started));
            let call = StoredCommand::new(command, args);
            self.client().blocked_call = Some(Box::new(BlockedCall { call, microseconds, is_sample }));
        }
        is_blocked
    }

    /// Runs the current connection's blocked command, and adds to its time.
    pub(super) fn run_again(&mut self, command: &'static Command, args: Args, out: &mut Reply) {
        let earlier = self.client().blocked_call.as_ref().and_then(|call| call.microseconds);
        let origin = earlier.map(|earlier| self.keys.clock.microseconds().saturating_sub(earlier));
        self.run_handler(command, args, out);
        if let Some(call) = &mut self.clients[self.current].blocked_call {
            call.microseconds = origin.map(|origin| self.keys.clock.microseconds().saturating_sub(origin));
        }
    }

    pub(super) fn count_blocked_call(&mut self, handle: Handle) {
        let Some(blocked) = self.clients[handle].blocked_call.take() else { return };
        let BlockedCall { call, microseconds, is_sample } = *blocked;
        self.stats.of(call.command).calls += 1;
        let Some(microseconds) = microseconds else { return };
        if is_sample {
            self.stats.of(call.command).stand_in_for_untimed(microseconds);
        }
        let current = std::mem::replace(&mut self.current, handle);
        self.record_duration(call.command, &call.words(), microseconds);
        self.current = current;
    }
}
