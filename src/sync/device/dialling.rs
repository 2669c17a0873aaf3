//! When a device connects, and asking its app for credentials.

use crate::server::Server;

const FIRST_PAUSE_MS: i64 = 100;
const MAX_PAUSE_MS: i64 = 5000;
/// The tab that was asked may have gone.
const LOGIN_TIMEOUT_MS: i64 = 30_000;
/// Not even a pause for full storage is longer. So a time that is further off comes from a clock that was set back.
const MAX_WAIT_MS: i64 = 60_000;

pub struct Dialling {
    failures: u32,
    /// When to ask for credentials next.
    pub due: i64,
    logins: u64,
    is_asking: bool,
}

impl Default for Dialling {
    fn default() -> Self {
        Self { failures: 0, due: i64::MIN, logins: 0, is_asking: false }
    }
}

impl Dialling {
    /// 0 if there is none.
    pub fn awaited_login(&self) -> u64 {
        if self.is_asking { self.logins } else { 0 }
    }

    pub fn ask_if_due(&mut self, now: i64, is_linked: bool) {
        if self.due <= now || !is_linked && self.due > now + MAX_WAIT_MS {
            self.logins += 1;
            self.is_asking = true;
            self.due = now + LOGIN_TIMEOUT_MS;
        }
    }

    /// Returns whether that login was awaited.
    pub fn answer(&mut self, login: u64) -> bool {
        let is_awaited = login > 0 && self.awaited_login() == login;
        if is_awaited {
            self.wait_until(i64::MAX);
        }
        is_awaited
    }

    pub fn wait_until(&mut self, time: i64) {
        (self.is_asking, self.due) = (false, time);
    }

    pub fn hurry(&mut self) {
        if !self.is_asking {
            self.due = i64::MIN;
        }
    }

    pub fn back_off(&mut self, s: &mut Server) {
        let pause = (FIRST_PAUSE_MS << self.failures.min(8)).min(MAX_PAUSE_MS);
        self.failures = self.failures.saturating_add(1);
        self.wait_until(s.keys.clock.read() + s.random.i64(pause / 2..=pause));
    }

    pub fn succeed(&mut self) {
        self.failures = 0;
    }
}
