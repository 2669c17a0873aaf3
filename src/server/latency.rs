//! The latency monitor: when each kind of work took `latency-monitor-threshold` or longer.

use crate::keyspace::Keyspace;
use std::collections::VecDeque;

use super::Server;

const HISTORY: usize = 160;

pub struct LatencyEvent {
    pub name: &'static str,
    /// Unix seconds, each with its longest duration in milliseconds. Oldest first, and never empty.
    pub samples: VecDeque<[i64; 2]>,
    pub longest: i64,
}

#[derive(Default)]
pub struct Latency {
    pub events: Vec<LatencyEvent>,
    /// In milliseconds; 0 turns the monitor off.
    pub(super) threshold: i64,
}

impl Latency {
    pub(super) fn note(&mut self, name: &'static str, microseconds: u64, keys: &mut Keyspace) {
        let milliseconds = (microseconds / 1000) as i64;
        if !(1..=milliseconds).contains(&self.threshold) || keys.replaying {
            return;
        }
        let now = keys.now() / 1000;
        let Some(event) = self.events.iter_mut().find(|event| event.name == name) else {
            let samples = [[now, milliseconds]].into();
            return self.events.push(LatencyEvent { name, samples, longest: milliseconds });
        };
        event.longest = event.longest.max(milliseconds);
        match event.samples.back_mut() {
            Some([at, longest]) if *at == now => *longest = milliseconds.max(*longest),
            _ => event.samples.push_back([now, milliseconds]),
        }
        if event.samples.len() > HISTORY {
            event.samples.pop_front();
        }
    }
}

impl Server {
    /// Does some work of the server's own, and times it if the monitor is on.
    pub(super) fn monitored<R>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        let started = (self.latency.threshold > 0).then(|| self.keys.clock.microseconds());
        let result = work(self);
        if let Some(started) = started {
            let microseconds = self.keys.clock.microseconds().saturating_sub(started);
            self.latency.note(name, microseconds, &mut self.keys);
        }
        result
    }
}
