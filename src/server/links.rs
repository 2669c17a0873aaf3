//! Connections that the store makes to others. The host dials them, and then moves their bytes as any other's.

use super::{Client, Handle, Mode, Origin, Server};
use crate::resp::{Args, write_command};

/// No reply that a line waits for comes near this.
const MAX_UNREAD: usize = 16 << 20;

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

    /// Says which `host:port` is this end's.
    pub fn link_opened(&mut self, link: Handle, end: String) {
        if let Some(Client { origin: Origin::Remote { local, .. }, .. }) = self.clients.get_mut(link) {
            *local = end;
        }
    }

    /// Takes the bytes that came over a link.
    pub fn hear_link(&mut self, link: Handle, bytes: &[u8]) {
        self.keys.clock.advance();
        if self.is_link_to_primary(link) {
            return self.hear_primary(link, bytes);
        }
        let heard = &mut self.clients[link].heard;
        if heard.len() + bytes.len() > MAX_UNREAD {
            return self.close(link);
        }
        heard.extend_from_slice(bytes);
        if !self.scripts.is_unfinished() {
            self.attend_lines(Some(link));
        }
    }

    pub(crate) fn attend_lines_at(&mut self, time: i64) {
        self.lines_due = self.lines_due.min(time);
    }

    pub(super) fn attend_lines_if_due(&mut self) {
        if self.lines_due != i64::MAX && self.lines_due <= self.keys.now() {
            self.lines_due = i64::MAX;
            self.attend_lines(None);
        }
    }

    fn attend_lines(&mut self, link: Option<Handle>) {
        self.advance_migration();
        if !self.shutting_down {
            self.attend_cluster(link);
            self.attend_sentinel();
        }
        self.settle();
    }

    /// Takes up the stored settings and what the store is to others, once its data is loaded.
    pub fn take_up_roles(&mut self) {
        self.restore_settings();
        self.start_replication();
        self.load_shard();
        self.start_cluster();
        self.start_sentinel();
    }

    /// Says why a link is about to be disconnected.
    pub fn link_failed(&mut self, link: Handle, cause: &str) {
        self.lose_link(link, cause);
    }
}
