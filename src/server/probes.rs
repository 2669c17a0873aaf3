//! Blocked commands whose client may have left unnoticed.
//!
//! An HTTP host may learn that its client has gone only by writing to it. A pop that was served first would lose
//! its element. So when such a connection's turn comes, it gets a push message instead, and the next waiter gets
//! the turn. If the host finds the client still there, it sends any input, and the command is tried again.

use super::{Block, Handle, Server};
use crate::table::Flags;

const PROBE: &[u8] = b">1\r\n+probe\r\n";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Presence {
    /// The host disconnects it as soon as its client has gone.
    #[default]
    Known,
    Unknown,
    /// A probe has gone out, and has no answer yet.
    Probed,
}

impl Server {
    /// Whether a blocked command must wait for a probe, which this sends if need be.
    pub(super) fn awaits_probe(&mut self, handle: Handle) -> bool {
        let client = &mut self.clients[handle];
        let writes =
            |block: &Block| matches!(block, Block::Keys(it) if it.retry.command.flags.contains(Flags::WRITE));
        if client.presence == Presence::Known || !client.block.as_deref().is_some_and(writes) {
            return false;
        }
        if std::mem::replace(&mut client.presence, Presence::Probed) == Presence::Unknown {
            self.clients.push(handle, &mut self.keys.clock, |out| out.bytes.extend_from_slice(PROBE));
        }
        true
    }

    #[cold]
    pub fn probe_answered(&mut self, handle: Handle) {
        self.keys.clock.advance();
        self.clients[handle].presence = Presence::Known;
        self.serve_alone(handle);
        self.clients[handle].presence = Presence::Unknown;
        if !self.gate.is_suspended() {
            self.settle();
        }
    }
}
