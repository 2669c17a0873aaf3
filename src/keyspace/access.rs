//! The 24 bits in which each key records its use, for eviction and OBJECT.
//!
//! They hold the second of the last use or, under an LFU policy, 16 bits for the minute of the last use
//! and a counter of 8 bits that grows with the logarithm of the uses and decays with time.

const MASK: u32 = (1 << 24) - 1;
/// A new key starts above zero, so that it has time to prove itself.
const INITIAL_FREQUENCY: u32 = 5;

#[derive(Clone, Copy)]
pub struct Frequency {
    pub log_factor: i64,
    pub decay_minutes: i64,
}

pub struct Access {
    /// `Some` under an LFU policy.
    pub frequency: Option<Frequency>,
    /// The running command leaves no trace.
    pub frozen: bool,
    /// Under an LRM policy, only a change counts as a use.
    pub writes_only: bool,
    random: fastrand::Rng,
}

fn minute(now: i64) -> u32 {
    (now / 60_000) as u32 & 0xffff
}

impl Default for Access {
    fn default() -> Self {
        Self { frequency: None, frozen: false, writes_only: false, random: fastrand::Rng::with_seed(0) }
    }
}

impl Access {
    /// The record of a key that was last used at `moment`.
    #[inline]
    pub fn used_at(moment: i64) -> u32 {
        (moment / 1000) as u32 & MASK
    }

    /// The record of a key whose counter is `count`.
    pub fn counted(count: u32, now: i64) -> u32 {
        minute(now) << 8 | count
    }

    #[inline]
    pub fn initial(&self, now: i64) -> u32 {
        if self.frequency.is_some() { Self::counted(INITIAL_FREQUENCY, now) } else { Self::used_at(now) }
    }

    #[inline(always)]
    pub fn touched(&mut self, record: u32, now: i64) -> u32 {
        match self.frequency {
            _ if self.frozen => record,
            None => Self::used_at(now),
            Some(Frequency { log_factor, .. }) => self.counted_up(record, now, log_factor),
        }
    }

    #[inline(never)]
    fn counted_up(&mut self, record: u32, now: i64, log_factor: i64) -> u32 {
        let count = self.count(record, now);
        let odds = u64::from(count.saturating_sub(INITIAL_FREQUENCY)) * log_factor as u64;
        Self::counted(count + u32::from(count < 255 && self.random.u64(..=odds) == 0), now)
    }

    pub fn idle_seconds(record: u32, now: i64) -> u32 {
        Self::used_at(now).wrapping_sub(record) & MASK
    }

    /// The counter after its decay.
    pub fn count(&self, record: u32, now: i64) -> u32 {
        let minutes = minute(now).wrapping_sub(record >> 8) & 0xffff;
        let periods = self.frequency.and_then(|it| minutes.checked_div(it.decay_minutes as u32));
        (record & 0xff).saturating_sub(periods.unwrap_or(0))
    }
}
