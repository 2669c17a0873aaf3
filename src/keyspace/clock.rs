//! Time, read from the host as seldom as possible: one reading costs a third of a GET.

use crate::types::value::Value;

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
    /// The running command is to be timed from when it meets a large value.
    is_watching: bool,
    met_large_value: Option<u64>,
}

impl Clock {
    pub fn new(source: impl Fn() -> i64 + 'static, stopwatch: fn() -> u64) -> Self {
        let (latest, exact, recent, held, is_watching, met_large_value) = Default::default();
        Self {
            source: Box::new(source),
            stopwatch,
            latest,
            exact,
            recent,
            held,
            is_watching,
            met_large_value,
        }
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

    #[inline]
    pub fn watch_for_large_values(&mut self, is_watching: bool) {
        self.is_watching = is_watching;
    }

    #[inline]
    pub(super) fn meet(&mut self, value: &Value) {
        if self.is_watching && value.is_large() {
            (self.is_watching, self.met_large_value) = (false, Some(self.microseconds()));
        }
    }

    /// The stopwatch at the first large value, if there was one.
    #[inline]
    pub fn end_watch(&mut self) -> Option<u64> {
        self.is_watching = false;
        self.met_large_value.take()
    }

    /// A fresh reading that commands do not see.
    pub fn read(&self) -> i64 {
        (self.source)()
    }
}
