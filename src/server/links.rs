//! Links: the connections that a protocol makes to other servers. The host dials them, and then moves their bytes as
//! any other's.

use super::{Client, Handle, Mode, Origin, ProtocolKind, Server};
use crate::resp::{Args, write_command};

impl Server {
    pub fn dial(&mut self, owner: ProtocolKind, url: String) -> Handle {
        let mut client = Client::default();
        client.origin = Origin::Remote { peer: url, local: String::new() };
        client.mode = Mode::LINK;
        client.link_owner = Some(owner);
        client.congested = true;
        client.created = self.keys.clock.read();
        client.last_active = client.created;
        let handle = self.clients.add(client);
        self.dials.push_back(handle);
        handle
    }

    /// A connection that the host must open, and its URL. It has no output until then.
    pub fn next_dial(&mut self) -> Option<(Handle, &str)> {
        let handle = self.dials.pop_front()?;
        self.clients[handle].congested = false;
        self.clients.mark_ready(handle);
        Some((handle, self.clients[handle].origin.peer()))
    }

    pub fn send_command(&mut self, link: Handle, words: Args) {
        self.clients.push(link, &mut self.keys.clock, |out| write_command(&mut out.bytes, words));
    }

    /// Says which `host:port` is this end's.
    pub fn link_opened(&mut self, link: Handle, end: String) {
        if let Some(Client { origin: Origin::Remote { local, .. }, .. }) = self.clients.get_mut(link) {
            *local = end;
        }
    }
}
