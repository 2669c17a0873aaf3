//! Time, read from the host as seldom as possible: one reading costs a third of a GET.

/// How long a reading serves for recording when a key was last used.
const COARSE_LIFE_MS: i64 = 1000;

pub struct Clock {
    /// Unix milliseconds.
    source: Box<dyn Fn() -> i64>,
    /// Microseconds from any origin, for timing commands.
    stopwatch: fn() -> u64,
    latest: i64,
    /// Whether `latest` was read during the running command.
    exact: bool,
    /// Whether `latest` is recent enough for [`Clock::coarse`].
    recent: bool,
    /// The running command goes on over several turns of the event loop.
    held: bool,
}

impl Clock {
    pub fn new(source: impl Fn() -> i64 + 'static, stopwatch: fn() -> u64) -> Self {
        Self { source: Box::new(source), stopwatch, latest: 0, exact: false, recent: false, held: false }
    }

    /// Time stands still from its first use in a command until [`Clock::advance`], so that a key cannot
    /// expire halfway through a command or a transaction.
    #[inline]
    pub fn now(&mut self) -> i64 {
        if !self.exact {
            (self.latest, self.exact, self.recent) = ((self.source)(), true, true);
        }
        self.latest
    }

    #[inline]
    pub fn advance(&mut self) {
        self.exact &= self.held;
    }

    /// Keeps the present time until [`Clock::release`], in spite of [`Clock::advance`].
    pub fn hold(&mut self) {
        self.now();
        self.held = true;
    }

    pub fn release(&mut self) {
        self.held = false;
    }

    /// The time to within about a second.
    #[inline]
    pub fn coarse(&mut self) -> i64 {
        if self.recent { self.latest } else { self.now() }
    }

    /// When [`Clock::forget`] is due, if [`Clock::coarse`] is serving from memory.
    #[inline]
    pub fn stale_at(&self) -> Option<i64> {
        self.recent.then_some(self.latest + COARSE_LIFE_MS)
    }

    pub fn forget(&mut self) {
        (self.exact, self.recent) = (false, false);
    }

    pub fn microseconds(&self) -> u64 {
        (self.stopwatch)()
    }

    /// A fresh reading that commands do not see.
    pub fn read(&self) -> i64 {
        (self.source)()
    }
}
