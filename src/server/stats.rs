//! Counts and timings of commands.

use crate::table::{COMMANDS, Command};

/// A quick command is timed once in this many calls: two clock readings cost more than it does.
const SAMPLING: u64 = 64;
/// Scripts can make up error codes without end.
const MAX_ERROR_CODES: usize = 128;
/// A histogram reaches about half an hour.
const POWERS: usize = 32;

#[derive(Clone, Default)]
pub struct CommandStats {
    pub calls: u64,
    /// Refused before they ran.
    pub rejected: u64,
    pub failed: u64,
    /// The calls that were timed, or that a sample stands in for.
    timed_calls: u64,
    timed_microseconds: u64,
    /// Item n counts those that took more than 2^(n-1) microseconds, and up to 2^n.
    durations: Vec<u64>,
    last_sample: u64,
    /// The time that was really measured.
    pub measured_microseconds: u64,
}

impl CommandStats {
    #[inline]
    pub(super) fn is_due_for_timing(&self) -> bool {
        self.calls.is_multiple_of(SAMPLING)
    }

    pub(super) fn add_timing(&mut self, microseconds: u64) {
        self.measured_microseconds += microseconds;
        self.count_as(microseconds, 1);
    }

    fn count_as(&mut self, microseconds: u64, calls: u64) {
        self.timed_calls += calls;
        self.timed_microseconds += microseconds * calls;
        let power = (microseconds.next_power_of_two().ilog2() as usize).min(POWERS - 1);
        // All at once, so that `used_memory` does not depend on how long a call took.
        self.durations.resize(POWERS, 0);
        self.durations[power] += calls;
    }

    /// The earlier calls that went untimed count as long as the latest, which is a sample of them.
    pub(super) fn stand_in_for_untimed(&mut self, microseconds: u64) {
        self.last_sample = microseconds;
        self.count_as(microseconds, self.untimed().saturating_sub(1));
    }

    fn untimed(&self) -> u64 {
        self.calls.saturating_sub(self.timed_calls)
    }

    /// Bounds in microseconds, each with how many calls kept within it.
    pub fn histogram(&self) -> Vec<[u64; 2]> {
        let (mut all, mut within) = (self.clone(), 0);
        all.count_as(self.last_sample, self.untimed());
        let filled = (0..).zip(all.durations).filter(|(_, calls)| *calls > 0);
        filled
            .map(|(power, calls)| {
                within += calls;
                [1 << power, within]
            })
            .collect()
    }

    /// The nanoseconds within which this share of the calls ended. The histogram knows only between which powers of
    /// two that is, so the calls in there are taken to be evenly spread.
    pub fn percentile(&self, percent: f64) -> u64 {
        let histogram = self.histogram();
        let total = histogram.last().map_or(0, |[_, within]| *within);
        let (rank, mut below) = (total as f64 * percent / 100.0, 0);
        for [bound, within] in histogram {
            if within as f64 >= rank {
                let (floor, share) = (bound / 2, (rank - below as f64) / (within - below) as f64);
                return floor * 1000 + (((bound - floor) * 1000) as f64 * share) as u64;
            }
            below = within;
        }
        0
    }

    pub fn microseconds(&self) -> u64 {
        self.timed_microseconds + self.untimed() * self.last_sample
    }
}

/// Bytes of the protocol.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub reads: u64,
    pub writes: u64,
}

impl Traffic {
    pub fn add(&mut self, bytes_in: usize, bytes_out: usize) {
        self.bytes_in += bytes_in as u64;
        self.bytes_out += bytes_out as u64;
        self.reads += u64::from(bytes_in > 0);
        self.writes += u64::from(bytes_out > 0);
    }
}

/// The totals of commands, bytes in and bytes out at one time.
#[derive(Clone, Copy, Default)]
struct Sample {
    at: i64,
    totals: [u64; 3],
}

pub struct Stats {
    /// By command number.
    pub commands: Vec<CommandStats>,
    /// Error replies by code, sorted.
    pub errors: Vec<(Box<[u8]>, u64)>,
    pub error_replies: u64,
    pub evicted_keys: u64,
    pub evicted_scripts: u64,
    pub connections: u64,
    pub rejected_connections: u64,
    /// Connections that were ended for the size of their input.
    pub input_overruns: u64,
    /// By [`super::acl::Reason`].
    pub denied: [u64; 4],
    pub traffic: Traffic,
    /// The last two, a second or more apart.
    samples: [Sample; 2],
}

impl Default for Stats {
    fn default() -> Self {
        let commands = vec![CommandStats::default(); COMMANDS.len()];
        Self {
            commands,
            errors: Vec::new(),
            error_replies: 0,
            evicted_keys: 0,
            evicted_scripts: 0,
            connections: 0,
            rejected_connections: 0,
            input_overruns: 0,
            denied: [0; 4],
            traffic: Traffic::default(),
            samples: Default::default(),
        }
    }
}

impl Stats {
    #[inline]
    pub fn of(&mut self, command: &Command) -> &mut CommandStats {
        &mut self.commands[usize::from(command.id)]
    }

    pub fn commands_processed(&self) -> u64 {
        self.commands.iter().map(|stats| stats.calls).sum()
    }

    fn totals(&self) -> [u64; 3] {
        [self.commands_processed(), self.traffic.bytes_in, self.traffic.bytes_out]
    }

    pub(super) fn sample(&mut self, now: i64) {
        let [_, newer] = self.samples;
        if !(0..1000).contains(&(now - newer.at)) {
            let sample = Sample { at: now, totals: self.totals() };
            self.samples = [if newer.at == 0 { sample } else { newer }, sample];
        }
    }

    /// Commands, bytes in and bytes out per second, of late.
    pub fn rates(&mut self, now: i64) -> [i64; 3] {
        self.sample(now);
        let ([older, _], totals) = (self.samples, self.totals());
        std::array::from_fn(|i| (totals[i] - older.totals[i]) as i64 * 1000 / (now - older.at).max(1))
    }

    pub fn count_error(&mut self, message: &[u8]) {
        self.error_replies += 1;
        let code =
            message.iter().take(32).position(|byte| *byte == b' ').map_or(&b"ERR"[..], |end| &message[..end]);
        match self.errors.binary_search_by(|(known, _)| known[..].cmp(code)) {
            Ok(index) => self.errors[index].1 += 1,
            Err(index) if self.errors.len() < MAX_ERROR_CODES => self.errors.insert(index, (code.into(), 1)),
            Err(_) => {}
        }
    }
}
