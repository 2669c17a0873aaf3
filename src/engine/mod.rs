//! One store, as its host drives it.
//!
//! The engine does no I/O. The host hands it commands ([`Engine::call`]) or bytes ([`Engine::feed`]).
//! Whenever [`Engine::needs_host`] says so, it does the round of a [`Machine`], whose output is
//! [`Engine::next_output`].

mod connections;
mod machine;
mod protocols;

pub use connections::Called;
pub use machine::{Machine, Phase};

use crate::parts;
use crate::persist::{Persistence, Request, Response, StorageMode, StoreError};
use crate::resp::Reply;
use crate::server::Server;

/// The longest delay that JavaScript's timers take.
const MAX_DELAY_MS: i64 = i32::MAX as i64;

pub struct Engine {
    pub server: Server,
    pub persistence: Persistence,
    /// Whether the engine keeps output back until the log allows it. If not, its owner must.
    pub holds_output: bool,
    /// What the last call produced.
    out: Reply,
    /// When the host's timer will fire, or `None` while the host is on its way anyway.
    alarm: Option<i64>,
}

impl Engine {
    pub fn new(mut server: Server, mode: StorageMode) -> Self {
        server.saving.can_reload = mode == StorageMode::Stored;
        let persistence = Persistence::new(&mut server, mode);
        Self { server, persistence, holds_output: true, out: Reply::default(), alarm: Some(i64::MAX) }
    }

    #[inline]
    pub fn output(&self) -> &[u8] {
        &self.out.bytes
    }

    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out.bytes)
    }

    /// True once for each time that the host should come and ask for work.
    #[inline]
    pub fn needs_host(&mut self) -> bool {
        let needed = self.alarm.is_some_and(|alarm| {
            self.server.next_due() < alarm
                || self.server.has_output()
                || self.server.shutting_down
                || parts::any_wanted()
                || self.persistence.needs_host(&self.server)
        });
        if needed {
            self.alarm = None;
        }
        needed
    }
}

impl Machine for Engine {
    fn phase(&self) -> Phase {
        match (self.persistence.is_loading(), self.server.shutting_down) {
            (true, _) => Phase::Loading,
            (false, false) => Phase::Ready,
            _ if self.server.gate.is_suspended() => Phase::Closing,
            _ if self.server.clients.any_ready() || !self.persistence.is_settled(&self.server) => {
                Phase::Closing
            }
            _ => Phase::Closed,
        }
    }

    fn shut_down(&mut self) {
        self.server.finish_import();
        self.server.shut_down();
    }

    fn next_storage(&mut self) -> Option<Request> {
        // A script enters the log whole, and no snapshot may show a part of it.
        if self.server.gate.is_suspended() {
            return None;
        }
        self.persistence.next_request(&mut self.server)
    }

    fn storage_done(&mut self, response: Response) -> Result<(), StoreError> {
        self.persistence.complete(&mut self.server, response)
    }

    fn parts_settled(&mut self) -> Result<(), StoreError> {
        self.server.parts_settled();
        self.persistence.parts_settled(&mut self.server)
    }

    fn tick(&mut self) {
        self.server.tick();
        self.tick_protocols();
        self.persistence.tick(&mut self.server);
    }

    fn next_delay(&mut self) -> Option<i64> {
        let due = match self.server.has_output() {
            true => i64::MIN,
            false => self.server.next_due().min(self.persistence.next_due(&self.server)),
        };
        self.alarm = Some(due);
        (due != i64::MAX).then(|| due.saturating_sub(self.server.keys.clock.read()).clamp(0, MAX_DELAY_MS))
    }

    fn keeps_alive(&self) -> bool {
        self.server.clients.any_ready()
            || self.server.owes_reply()
            || self.protocols_keep_alive()
            || self.persistence.has_work(&self.server)
    }
}
