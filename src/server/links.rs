//! Connections that the store makes to others. The host dials them, and then moves their bytes as any other's.

use super::{Client, Handle, Mode, Origin, Server};
use crate::commands::Args;
use crate::resp::write_command;

impl Server {
    pub fn dial(&mut self, url: String) -> Handle {
        let (origin, now) = (Origin::Remote { peer: url, local: String::new() }, self.keys.clock.read());
        let mut client = Client::default();
        (client.origin, client.mode, client.created, client.last_active) = (origin, Mode::LINK, now, now);
        let handle = self.clients.add(client);
        self.dials.push_back(handle);
        self.clients.mark_ready(handle);
        handle
    }

    /// A connection that the host must open, and its URL. The host asks before it takes any output.
    pub fn next_dial(&mut self) -> Option<(Handle, &str)> {
        self.dials.pop_front().map(|handle| (handle, self.clients[handle].origin.peer()))
    }

    pub fn send_command(&mut self, link: Handle, words: Args) {
        self.clients.push(link, &mut self.keys.clock, |out| write_command(&mut out.bytes, words));
    }

    /// Takes the bytes that came over a link.
    pub fn hear_link(&mut self, link: Handle, bytes: &[u8]) {
        self.keys.clock.advance();
        self.hear_primary(link, bytes);
    }

    /// Says why a link is about to be disconnected.
    pub fn link_failed(&mut self, link: Handle, cause: &str) {
        self.lose_link(link, cause);
    }
}
