//! Clients that reach the store through this tab. Their bytes pass unread, so they cannot outlast a leader.

use super::Member;
use crate::server::Handle;
use crate::tabs::message::{self, Message, REMOTE_WINDOW, RemoteEvent, Request, SessionId};
use crate::tabs::{Address, Post};

/// What a client may send while there is no leader to take it.
const MAX_UNSENT: usize = 32 << 20;

#[derive(Default)]
pub struct Remote {
    id: SessionId,
    /// Encoded requests.
    unsent: Vec<u8>,
    /// The present leader knows of it.
    is_open: bool,
    /// The host has let it go, and the leader has yet to be told.
    is_closed: bool,
    is_congested: bool,
    /// Output that the leader counts against its window.
    unconfirmed: usize,
    /// It has sent something since it last heard anything.
    pub expects_reply: bool,
}

impl Remote {
    fn send(&mut self, event: RemoteEvent) {
        message::append(&mut self.unsent, &Request::Remote(self.id, event));
    }

    fn confirm(&mut self) {
        if !self.is_congested && self.unconfirmed >= REMOTE_WINDOW / 4 {
            let taken = std::mem::take(&mut self.unconfirmed);
            self.send(RemoteEvent::Taken(taken));
        }
    }
}

impl Member {
    fn remote(&mut self, handle: Handle) -> Option<&mut Remote> {
        self.remotes.iter_mut().find(|remote| remote.id == handle.0 && !remote.is_closed)
    }

    pub fn connect_remote(&mut self, peer: &str, local: &str) -> Handle {
        self.last_session += 1;
        let mut remote = Remote { id: self.last_session, ..Remote::default() };
        remote.send(RemoteEvent::Open { peer, local });
        self.remotes.push(remote);
        Handle(self.last_session)
    }

    /// As [`crate::engine::Engine::feed`], but all replies come from [`Member::next_output`].
    pub fn feed(&mut self, handle: Handle, bytes: &[u8]) {
        self.has_news = true;
        let Some(remote) = self.remote(handle) else { return };
        remote.send(RemoteEvent::Bytes(bytes));
        remote.expects_reply = true;
        if remote.unsent.len() > MAX_UNSENT {
            self.disconnect_remote(handle);
            self.outputs.push_back((handle.0, Vec::new()));
        }
    }

    pub fn set_writable(&mut self, handle: Handle, writable: bool) {
        if let Some(remote) = self.remote(handle) {
            remote.is_congested = !writable;
            remote.confirm();
        }
    }

    /// The client has no more to send. The leader ends the connection after its replies.
    pub fn end_input(&mut self, handle: Handle) {
        self.remote(handle).into_iter().for_each(|remote| remote.send(RemoteEvent::End));
    }

    pub(super) fn disconnect_remote(&mut self, handle: Handle) {
        if let Some(remote) = self.remote(handle) {
            remote.is_closed = true;
            remote.send(RemoteEvent::Close);
        }
        self.remotes.retain(|remote| remote.is_open || !remote.is_closed);
    }

    /// No bytes mean that the connection has ended.
    pub(super) fn take_remote_output(&mut self, id: SessionId, bytes: &[u8]) {
        let Some(remote) = self.remote(Handle(id)) else { return };
        (remote.unconfirmed, remote.expects_reply) = (remote.unconfirmed + bytes.len(), false);
        remote.confirm();
        self.remotes.retain(|remote| remote.id != id || !bytes.is_empty());
        self.outputs.push_back((id, bytes.into()));
    }

    /// With `all`, also those that wait for a leader.
    pub(super) fn end_remotes(&mut self, all: bool) {
        let ended = self.remotes.extract_if(.., |remote| all || remote.is_open);
        self.outputs.extend(ended.map(|remote| (remote.id, Vec::new())));
    }

    /// Apart from the sessions' requests, which a leader may put off and so let later posts overtake.
    pub(super) fn next_remote_post(&mut self) -> Option<Post> {
        let has_news = self.is_welcome && self.remotes.iter().any(|remote| !remote.unsent.is_empty());
        let mut bytes = Message::Up(self.membership.filter(|_| has_news)?).encode();
        self.remotes.retain_mut(|remote| {
            bytes.extend(std::mem::take(&mut remote.unsent));
            remote.is_open = true;
            !remote.is_closed
        });
        Some(Post { to: Address::Tab(self.tab), bytes })
    }
}
