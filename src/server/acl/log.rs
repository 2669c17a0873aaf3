//! The record of refused commands and logins.

use std::collections::VecDeque;

use super::{Context, Reason};
use crate::server::Server;

/// A refusal is counted on an entry like it that is this recent, and among this many of the newest.
const GROUPING_MS: i64 = 60_000;
const GROUPING_DEPTH: usize = 10;

#[derive(PartialEq)]
pub struct Refusal {
    pub reason: Reason,
    pub context: Context,
    /// The command, key or channel.
    pub object: Vec<u8>,
    pub user: Vec<u8>,
}

pub struct LogEntry {
    pub refusal: Refusal,
    pub id: i64,
    pub count: i64,
    /// Unix milliseconds.
    pub created: i64,
    pub updated: i64,
    pub client: Vec<u8>,
}

#[derive(Default)]
pub struct Log {
    /// Newest first.
    pub entries: VecDeque<LogEntry>,
    next_id: i64,
}

impl Refusal {
    pub(super) fn record(self, s: &mut Server) {
        s.stats.denied[self.reason as usize] += 1;
        let now = s.keys.now();
        let client = s.clients[s.current].describe(s.current, now);
        s.acl.log.add(self, client, now, s.config.acllog_max_len);
    }
}

impl Log {
    fn add(&mut self, refusal: Refusal, client: Vec<u8>, now: i64, max_len: i64) {
        let is_alike = |it: &LogEntry| it.refusal == refusal && (now - it.updated).abs() <= GROUPING_MS;
        let alike = self.entries.iter().take(GROUPING_DEPTH).position(is_alike);
        let entry = match alike.and_then(|index| self.entries.remove(index)) {
            Some(old) => LogEntry { count: old.count + 1, updated: now, client, ..old },
            None => LogEntry { refusal, id: self.next_id, count: 1, created: now, updated: now, client },
        };
        self.next_id += i64::from(alike.is_none());
        self.entries.push_front(entry);
        self.entries.truncate(usize::try_from(max_len).unwrap_or(usize::MAX));
    }
}
