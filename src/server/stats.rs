//! Counts and timings of commands.

use std::collections::VecDeque;

use crate::commands::COMMANDS;
use crate::commands::spec::Command;

/// A quick command is timed once in this many calls: two clock readings cost more than it does.
const SAMPLING: u64 = 64;
/// Scripts can make up error codes without end.
const MAX_ERROR_CODES: usize = 128;

#[derive(Clone, Default)]
pub struct CommandStats {
    pub calls: u64,
    /// Refused before they ran.
    pub rejected: u64,
    pub failed: u64,
    timed_calls: u64,
    timed_microseconds: u64,
}

impl CommandStats {
    #[inline]
    pub(super) fn is_due_for_timing(&self) -> bool {
        self.calls.is_multiple_of(SAMPLING)
    }

    pub(super) fn add_timing(&mut self, microseconds: u64) {
        self.timed_calls += 1;
        self.timed_microseconds += microseconds;
    }

    /// For all calls, going by those that were timed.
    pub fn microseconds(&self) -> u64 {
        (self.timed_microseconds as f64 * self.calls as f64 / self.timed_calls.max(1) as f64) as u64
    }
}

pub struct Stats {
    /// By command number.
    pub commands: Vec<CommandStats>,
    /// Error replies by code, sorted.
    pub errors: Vec<(Box<[u8]>, u64)>,
    pub error_replies: u64,
    pub evicted_keys: u64,
    pub connections: u64,
}

impl Default for Stats {
    fn default() -> Self {
        let commands = vec![CommandStats::default(); COMMANDS.len()];
        Self { commands, errors: Vec::new(), error_replies: 0, evicted_keys: 0, connections: 0 }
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

pub struct SlowCommand {
    pub id: u64,
    /// Unix seconds.
    pub at: i64,
    pub microseconds: u64,
    pub words: Vec<Vec<u8>>,
    pub peer: String,
    pub client_name: Vec<u8>,
}

#[derive(Default)]
pub struct SlowLog {
    /// Newest first.
    pub entries: VecDeque<SlowCommand>,
    pub(super) next_id: u64,
}
