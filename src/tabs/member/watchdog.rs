//! Noticing that the leader has stopped answering.
//!
//! Silence is counted in ticks and not in time, so a member that was itself frozen or busy reads its
//! messages before it blames the leader.

/// Milliseconds.
pub const TICK: u32 = 250;
/// For a member that only listens.
pub const SLOW_TICK: u32 = 2000;
const FIRST_TIMEOUT: u32 = 2000;
const MAX_TIMEOUT: u32 = 64_000;

#[derive(PartialEq)]
pub enum Verdict {
    Wait,
    Probe,
    StealLock,
}

pub struct Watchdog {
    timeout: u32,
    silent_ticks: u32,
    /// So that members do not all time out at once.
    extra_ticks: u32,
}

impl Watchdog {
    pub fn new(extra_ticks: u32) -> Self {
        Self { timeout: FIRST_TIMEOUT, silent_ticks: 0, extra_ticks }
    }

    pub fn timeout(&self) -> u32 {
        self.timeout
    }

    pub fn set_timeout(&mut self, timeout: u32) {
        self.timeout = timeout.clamp(FIRST_TIMEOUT, MAX_TIMEOUT);
    }

    pub fn reset(&mut self) {
        self.silent_ticks = 0;
    }

    /// A leader may be slow and not gone, so its successor gets twice the time.
    pub fn tick(&mut self) -> Verdict {
        self.silent_ticks += 1;
        if self.silent_ticks > self.timeout / TICK + self.extra_ticks {
            self.reset();
            self.set_timeout(2 * self.timeout);
            return Verdict::StealLock;
        }
        if self.silent_ticks.is_multiple_of(2) { Verdict::Probe } else { Verdict::Wait }
    }
}
