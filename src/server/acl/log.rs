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

impl Server {
    pub(super) fn log_refusal(&mut self, refusal: Refusal) {
        self.stats.denied[refusal.reason as usize] += 1;
        let (now, client, log) = (self.keys.now(), self.describe_client(self.current), &mut self.acl.log);
        let is_alike = |it: &LogEntry| it.refusal == refusal && (now - it.updated).abs() <= GROUPING_MS;
        let alike = log.entries.iter().take(GROUPING_DEPTH).position(is_alike);
        let entry = match alike.and_then(|index| log.entries.remove(index)) {
            Some(old) => LogEntry { count: old.count + 1, updated: now, client, ..old },
            None => LogEntry { refusal, id: log.next_id, count: 1, created: now, updated: now, client },
        };
        log.next_id += i64::from(alike.is_none());
        log.entries.push_front(entry);
        log.entries.truncate(usize::try_from(self.config.acllog_max_len).unwrap_or(usize::MAX));
    }
}
