//! One store, as its host drives it.
//!
//! The engine does no I/O. The host hands it commands ([`Engine::call`]) or bytes ([`Engine::feed`]).
//! Whenever [`Engine::needs_host`] says so, and after each storage result or tick, the host takes all of
//! [`Engine::next_output`], then any [`Engine::next_storage`], and then sets a timer for
//! [`Engine::next_delay`], on which it calls [`Engine::tick`].

mod connections;

pub use connections::Called;

use crate::persist::{Persistence, Request, Response, StoreError};
use crate::resp::Reply;
use crate::server::Server;

/// The longest delay that JavaScript's timers take.
const MAX_DELAY_MS: i64 = i32::MAX as i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Loading,
    Ready,
    Closing,
    Closed,
}

pub struct Engine {
    pub server: Server,
    persistence: Persistence,
    /// What the last call produced.
    out: Reply,
    /// When the host's timer will fire, or `None` while the host is on its way anyway.
    alarm: Option<i64>,
}

impl Engine {
    pub fn new(mut server: Server, persistent: bool) -> Self {
        let persistence = Persistence::new(&mut server, persistent);
        Self { server, persistence, out: Reply::default(), alarm: Some(i64::MAX) }
    }

    #[inline]
    pub fn output(&self) -> &[u8] {
        &self.out.bytes
    }

    pub fn phase(&self) -> Phase {
        match (self.persistence.is_loading(), self.server.shutting_down) {
            (true, _) => Phase::Loading,
            (false, false) => Phase::Ready,
            _ if self.server.scripts.is_unfinished() => Phase::Closing,
            _ if self.server.clients.any_ready() || !self.persistence.is_settled(&self.server) => {
                Phase::Closing
            }
            _ => Phase::Closed,
        }
    }

    pub fn shut_down(&mut self) {
        self.server.shutting_down = true;
    }

    pub fn next_storage(&mut self) -> Option<Request> {
        // A script enters the log whole, and no snapshot may show a part of it.
        if self.server.scripts.is_unfinished() {
            return None;
        }
        self.persistence.next_request(&mut self.server)
    }

    pub fn storage_done(&mut self, response: Response) -> Result<(), StoreError> {
        self.persistence.complete(&mut self.server, response)
    }

    pub fn tick(&mut self) {
        self.server.tick();
        self.persistence.tick();
    }

    /// Milliseconds until the next tick is due, if one is.
    pub fn next_delay(&mut self) -> Option<i64> {
        let due = match self.server.clients.any_ready() {
            true => i64::MIN,
            false => self.server.next_due().min(self.persistence.next_due()),
        };
        self.alarm = Some(due);
        (due != i64::MAX).then(|| due.saturating_sub(self.server.keys.clock.read()).clamp(0, MAX_DELAY_MS))
    }

    /// Whether work would be lost if the process ended before the next tick.
    pub fn keeps_alive(&self) -> bool {
        self.server.clients.any_ready() || self.server.owes_reply() || self.persistence.has_work(&self.server)
    }

    /// True once for each time that the host should come and ask for work.
    #[inline]
    pub fn needs_host(&mut self) -> bool {
        let needed = self.alarm.is_some_and(|alarm| {
            self.server.next_due() < alarm
                || self.server.clients.any_ready()
                || self.server.shutting_down
                || self.persistence.needs_host(&self.server)
        });
        if needed {
            self.alarm = None;
        }
        needed
    }
}
