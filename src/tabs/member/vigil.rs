//! Noticing that the leader has stopped answering.
//!
//! Silence is counted in ticks and not in time, so a member that was itself frozen or busy reads its
//! messages before it blames the leader.

/// Milliseconds.
pub const TICK: u32 = 250;
/// For a member that only listens.
pub const SLOW_TICK: u32 = 2000;
const FIRST_PATIENCE: u32 = 2000;
const MAX_PATIENCE: u32 = 64_000;

#[derive(PartialEq)]
pub enum Verdict {
    Wait,
    Probe,
    Depose,
}

pub struct Vigil {
    patience: u32,
    silent_ticks: u32,
    /// So that members do not all lose patience at once.
    extra_ticks: u32,
}

impl Vigil {
    pub fn new(extra_ticks: u32) -> Self {
        Self { patience: FIRST_PATIENCE, silent_ticks: 0, extra_ticks }
    }

    pub fn patience(&self) -> u32 {
        self.patience
    }

    pub fn set_patience(&mut self, patience: u32) {
        self.patience = patience.clamp(FIRST_PATIENCE, MAX_PATIENCE);
    }

    pub fn reset(&mut self) {
        self.silent_ticks = 0;
    }

    /// A leader may be slow and not gone, so its successor gets twice the time.
    pub fn tick(&mut self) -> Verdict {
        self.silent_ticks += 1;
        if self.silent_ticks > self.patience / TICK + self.extra_ticks {
            self.reset();
            self.set_patience(2 * self.patience);
            return Verdict::Depose;
        }
        if self.silent_ticks.is_multiple_of(2) { Verdict::Probe } else { Verdict::Wait }
    }
}
