//! The connections that a leader has dialled. Its host moves their bytes, once the log lets them go.

use super::Leader;
use crate::server::{Handle, LinkEvent};

pub(super) struct HeldOutput {
    link: Handle,
    bytes: Vec<u8>,
    /// How many commits must have finished.
    barrier: u64,
}

impl Leader {
    pub fn next_dial(&mut self) -> Option<(Handle, &str)> {
        self.engine.server.next_dial()
    }

    pub fn feed(&mut self, link: Handle, bytes: &[u8]) {
        self.engine.feed(link, bytes);
        self.end_round();
    }

    pub fn on_link(&mut self, link: Handle, event: LinkEvent) {
        self.engine.on_link(link, event);
    }

    pub fn set_writable(&mut self, link: Handle, writable: bool) {
        self.engine.set_writable(link, writable);
        self.end_round();
    }

    pub fn disconnect(&mut self, link: Handle) {
        self.link_output.retain(|held| held.link != link);
        self.engine.server.disconnect(link);
        self.end_round();
    }

    pub(super) fn hold_for_link(&mut self, link: Handle, bytes: Vec<u8>) {
        let barrier = if bytes.is_empty() { 0 } else { self.barrier() };
        self.link_output.push_back(HeldOutput { link, bytes, barrier });
    }

    /// As [`crate::engine::Engine::next_output`].
    pub fn next_link_output(&mut self) -> Option<(Handle, Vec<u8>)> {
        let commits = self.engine.persistence.commits();
        self.link_output.pop_front_if(|held| held.barrier <= commits).map(|held| (held.link, held.bytes))
    }
}
