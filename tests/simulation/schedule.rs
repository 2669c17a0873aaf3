//! Simulated time.

use std::cell::Cell;
use std::collections::BTreeMap;

use minium::keyspace::Clock;
use minium::server::Server;
use minium::server::config::{Config, Parameter};

thread_local!(static NOW: Cell<i64> = const { Cell::new(0) });

pub const UNIX_START: i64 = 1_700_000_000_000;

/// Milliseconds since the run began.
pub fn now() -> i64 {
    NOW.get()
}

/// A server on the simulated clock. A setting is a parameter, or else a line of a sentinel's file.
pub fn server(persistent: bool, settings: &[(&str, &str)], entropy: u64) -> Server {
    skewed_server(persistent, settings, entropy, 0)
}

/// Its clock is `skew` milliseconds ahead.
pub fn skewed_server(persistent: bool, settings: &[(&str, &str)], entropy: u64, skew: i64) -> Server {
    let mut config = Config::with("node", persistent, &[]).unwrap();
    for (name, value) in settings {
        match Parameter::find(name.as_bytes()) {
            Some(parameter) => parameter.set(&mut config, value.as_bytes()).unwrap(),
            None => {
                config.extras.sentinel.get_or_insert_default().push(value.split(' ').map(Vec::from).collect())
            }
        }
    }
    let clock = Clock::new(move || UNIX_START + skew + now(), || now() as u64 * 1000);
    minium::builtins::register();
    Server::new(config, Default::default(), clock, entropy)
}

/// Events in the order of their times, and then of their making.
pub struct Schedule<T> {
    events: BTreeMap<(i64, u64), T>,
    made: u64,
}

impl<T> Schedule<T> {
    pub fn start() -> Self {
        NOW.set(0);
        Self { events: BTreeMap::new(), made: 0 }
    }

    pub fn at(&mut self, time: i64, event: T) {
        self.made += 1;
        self.events.insert((time.max(now()), self.made), event);
    }

    pub fn after(&mut self, delay: i64, event: T) {
        self.at(now() + delay, event);
    }

    /// The time of the next event. Of several schedules, the one that is due first must go first.
    pub fn due(&self) -> i64 {
        self.events.first_key_value().map_or(i64::MAX, |((time, _), _)| *time)
    }

    /// Moves the clock to the next event.
    pub fn next(&mut self) -> Option<T> {
        let ((time, _), event) = self.events.pop_first()?;
        NOW.set(time);
        Some(event)
    }
}

/// Mostly short, and if it is erratic now and then long.
pub fn latency(random: &mut fastrand::Rng, is_erratic: bool) -> i64 {
    if !is_erratic {
        return random.i64(0..3);
    }
    match random.u32(..100) {
        0 => random.i64(100..1500),
        1..10 => random.i64(5..60),
        _ => random.i64(0..4),
    }
}
