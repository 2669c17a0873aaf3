//! Showing commands to MONITOR and the slow log, without their secrets.

use std::io::Write;

use super::config::Parameter;
use super::stats::SlowCommand;
use super::{Mode, Server};
use crate::resp::{Args, is};
use crate::table::{Command, Flags};

const REDACTED: &[u8] = b"(redacted)";

fn without_secrets<'a>(command: &Command, args: Args<'a>) -> Vec<&'a [u8]> {
    let follows =
        |index: usize, distance: usize, word: &str| index > distance && is(args[index - distance], word);
    let is_secret = |index: usize| match command.name {
        "auth" => index >= 1,
        "migrate" => follows(index, 1, "auth") || follows(index, 1, "auth2") || follows(index, 2, "auth2"),
        "hello" => follows(index, 1, "auth") || follows(index, 2, "auth"),
        "acl|setuser" | "acl|getuser" | "acl|deluser" => index >= 2,
        "config|set" => index % 2 == 1 && Parameter::find(args[index - 1]).is_some_and(|it| it.is_secret()),
        _ => false,
    };
    (0..args.len()).map(|index| if is_secret(index) { REDACTED } else { args[index] }).collect()
}

/// Writes a word in the quoting that redis-cli reads.
pub fn write_quoted(out: &mut Vec<u8>, word: &[u8]) {
    out.push(b'"');
    for byte in word {
        match byte {
            7 => out.extend(b"\\a"),
            8 => out.extend(b"\\b"),
            b'\'' => out.push(*byte),
            _ => out.extend(byte.escape_ascii()),
        }
    }
    out.push(b'"');
}

impl Server {
    /// For a command that monitors must see before it runs.
    #[inline]
    pub fn announce(&mut self, command: &Command, args: Args) {
        if !self.monitors.is_empty() {
            self.show_to_monitors(command, args);
        }
    }

    #[cold]
    pub(super) fn show_to_monitors(&mut self, command: &Command, args: Args) {
        let (now, mut line) = (self.keys.now(), Vec::new());
        let peer = if self.scripts.is_calling() { "lua" } else { self.clients[self.current].origin.peer() };
        _ = write!(line, "+{}.{:03}000 [{} {peer}]", now / 1000, now % 1000, self.keys.selected);
        for word in without_secrets(command, args) {
            line.push(b' ');
            write_quoted(&mut line, word);
        }
        line.extend(b"\r\n");
        for handle in &self.monitors {
            self.clients.push(*handle, &mut self.keys.clock, |out| out.bytes.extend_from_slice(&line));
        }
    }

    pub fn start_monitoring(&mut self) {
        self.client().mode.insert(Mode::MONITOR);
        self.monitors.push(self.current);
    }

    pub(super) fn record_duration(&mut self, command: &Command, args: Args, microseconds: u64) {
        self.stats.of(command).add_timing(microseconds);
        self.note_latency(
            if command.flags.contains(Flags::FAST) { "fast-command" } else { "command" },
            microseconds,
        );
        let threshold = u64::try_from(self.config.slowlog_log_slower_than).unwrap_or(u64::MAX);
        if microseconds >= threshold && !command.flags.contains(Flags::SKIP_SLOWLOG) && !self.keys.replaying {
            self.log_slow_command(&without_secrets(command, args), microseconds);
        }
    }

    #[cold]
    fn log_slow_command(&mut self, args: Args, microseconds: u64) {
        const MAX_WORDS: usize = 32;
        const MAX_WORD_LEN: usize = 128;
        let shortened = |word: &&[u8]| match word.split_at_checked(MAX_WORD_LEN) {
            Some((kept, rest @ [_, ..])) => {
                [kept, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
            }
            _ => word.to_vec(),
        };
        let kept = if args.len() > MAX_WORDS { MAX_WORDS - 1 } else { args.len() };
        let mut words: Vec<_> = args[..kept].iter().map(shortened).collect();
        if kept < args.len() {
            words.push(format!("... ({} more arguments)", args.len() - kept).into());
        }
        let client = &self.clients[self.current];
        let (peer, client_name) = (client.origin.peer().into(), client.name.clone());
        let (id, at) = (self.slow_log.next_id, self.keys.now() / 1000);
        self.slow_log.next_id += 1;
        self.slow_log.entries.push_front(SlowCommand { id, at, microseconds, words, peer, client_name });
        self.slow_log.entries.truncate(usize::try_from(self.config.slowlog_max_len).unwrap_or(usize::MAX));
    }
}
