//! A connection's line in CLIENT LIST and ACL LOG.

use std::io::Write;

use super::{Client, Handle, Mode};
use crate::resp::{Protocol, until_nul};

fn flag_letters(client: &Client) -> Vec<u8> {
    let (mode, tracking) = (client.mode, &client.tracking);
    let flags = [
        (mode.contains(Mode::MONITOR), b'O'),
        (mode.contains(Mode::REPLICA), b'S'),
        (mode.contains(Mode::PRIMARY), b'M'),
        (mode.contains(Mode::READONLY), b'r'),
        (mode.contains(Mode::SUBSCRIBED), b'P'),
        (mode.contains(Mode::MULTI), b'x'),
        (client.block.is_some(), b'b'),
        (mode.contains(Mode::TRACKING), b't'),
        (tracking.redirect_broken, b'R'),
        (tracking.broadcast, b'B'),
        (mode.contains(Mode::WATCH_BROKEN), b'd'),
        (client.closing, b'c'),
        (client.origin.peer().starts_with('/'), b'U'),
        (mode.contains(Mode::NO_EVICT), b'e'),
        (mode.contains(Mode::NO_TOUCH), b'T'),
    ];
    let letters: Vec<u8> = flags.into_iter().filter_map(|(set, letter)| set.then_some(letter)).collect();
    if letters.is_empty() { b"N".into() } else { letters }
}

impl Client {
    /// The bytes that the connection and its buffers take.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.input.capacity() + self.outbox.len() + self.transaction.bytes
    }

    /// The line has no line break at its end.
    pub fn describe(&self, handle: Handle, now: i64) -> Vec<u8> {
        let mut line = Vec::new();
        let mut texts = |fields: &[(&str, &[u8])], numbers: &[(&str, i64)]| {
            fields.iter().for_each(|(name, text)| line.extend([b" ", name.as_bytes(), b"=", text].concat()));
            numbers.iter().for_each(|(name, number)| _ = write!(line, " {name}={number}"));
        };
        let [channels, patterns, shards] = self.subscriptions.each_ref().map(|names| names.len() as i64);
        let queued =
            if self.mode.contains(Mode::MULTI) { self.transaction.commands.len() as i64 } else { -1 };
        let (input, output, transaction) = (&self.input, self.outbox.len(), self.transaction.bytes);
        texts(&[], &[("id", self.id as i64)]);
        texts(
            &[("addr", self.origin.peer().as_bytes()), ("laddr", self.origin.local().as_bytes())],
            &[("fd", handle.0.into())],
        );
        texts(
            &[("name", until_nul(&self.name))],
            &[("age", (now - self.created) / 1000), ("idle", (now - self.last_active) / 1000)],
        );
        texts(
            &[("flags", &flag_letters(self))],
            &[
                ("db", self.database as i64),
                ("sub", channels),
                ("psub", patterns),
                ("ssub", shards),
                ("multi", queued),
                ("watch", self.watched.len() as i64),
                ("qbuf", (input.len() - self.input_start.min(input.len())) as i64),
                ("qbuf-free", (input.capacity() - input.len()) as i64),
                ("argv-mem", 0),
                ("multi-mem", transaction as i64),
                ("rbs", 0),
                ("rbp", 0),
                ("obl", 0),
                ("oll", (output > 0).into()),
                ("omem", output as i64),
                ("omem-shared", 0),
                ("omem-unshared", output as i64),
                ("tot-mem", self.memory() as i64),
            ],
        );
        let command = self.last_command.map_or("NULL", |command| command.name).as_bytes();
        let traffic = self.traffic;
        let events: &[u8] = if self.congested { b"rw" } else { b"r" };
        texts(
            &[("events", events), ("cmd", command), ("user", self.user_name())],
            &[("redir", self.redirection()), ("resp", if self.protocol == Protocol::Resp3 { 3 } else { 2 })],
        );
        texts(
            &[("lib-name", &self.library_name), ("lib-ver", &self.library_version)],
            &[
                ("io-thread", 0),
                ("tot-net-in", traffic.bytes_in as i64),
                ("tot-net-out", traffic.bytes_out as i64),
                ("tot-cmds", self.commands as i64),
                ("read-events", traffic.reads as i64),
                ("avg-pipeline-len-sum", self.pipelined as i64),
                ("avg-pipeline-len-cnt", self.pipelines as i64),
            ],
        );
        line.split_off(1)
    }
}
