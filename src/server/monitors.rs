//! Showing commands to the connections that have sent MONITOR.

use std::io::Write;

use super::secrets::without_secrets;
use super::{Handle, Server};
use crate::resp::Args;
use crate::table::Command;

#[derive(Default)]
pub struct Monitors {
    handles: Vec<Handle>,
    /// It comes with the first monitor, so a store that has had none needs none of its code.
    show: Option<fn(&mut Server, &Command, Args)>,
}

impl Monitors {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.handles.is_empty()
    }

    pub fn add(&mut self, handle: Handle) {
        self.handles.push(handle);
        self.show = Some(show);
    }

    pub fn remove(&mut self, handle: Handle) {
        self.handles.retain(|monitor| *monitor != handle);
    }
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

fn show(s: &mut Server, command: &Command, args: Args) {
    let (now, mut line) = (s.keys.now(), Vec::new());
    let peer = if s.scripts.is_calling { "lua" } else { s.clients[s.current].origin.peer() };
    _ = write!(line, "+{}.{:03}000 [{} {peer}]", now / 1000, now % 1000, s.keys.selected);
    for word in without_secrets(command, args) {
        line.push(b' ');
        write_quoted(&mut line, word);
    }
    line.extend(b"\r\n");
    for handle in &s.monitors.handles {
        s.clients.push(*handle, &mut s.keys.clock, |out| out.bytes.extend_from_slice(&line));
    }
}

impl Server {
    /// Shows a command to the monitors, if there are any.
    pub fn announce(&mut self, command: &Command, args: Args) {
        if let Some(show) = self.monitors.show.filter(|_| !self.monitors.is_empty()) {
            show(self, command, args);
        }
    }
}
