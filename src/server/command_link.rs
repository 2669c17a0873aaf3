//! A link on which the store is another server's client.

use std::collections::VecDeque;

use super::{ClientRef, Handle, ProtocolKind, Server};
use crate::resp::{Answer, Args, Unread};

/// No reply that a protocol waits for comes near this.
const MAX_UNREAD: usize = 16 << 20;

/// It must be closed, not dropped. `T` tells what each reply answers.
pub struct CommandLink<T> {
    client: ClientRef,
    pub opened: i64,
    pub has_answered: bool,
    pending: VecDeque<Option<T>>,
    /// How much of what the connection has heard is read.
    read: usize,
}

impl<T> CommandLink<T> {
    /// Logs in, if there is a password. A refusal shows in the replies that follow.
    pub fn open(s: &mut Server, owner: ProtocolKind, url: String, [user, password]: [&[u8]; 2]) -> Self {
        let handle = s.dial(owner, url);
        let client = ClientRef { handle, id: s.clients[handle].id };
        let opened = s.clients[handle].created;
        let mut link = Self { client, opened, has_answered: false, pending: VecDeque::new(), read: 0 };
        if let Some(words) = login_command(user, password) {
            link.send(s, None, &words);
        }
        link
    }

    pub fn is_open(&self, s: &Server) -> bool {
        s.clients.find(self.client).is_some_and(|client| !client.closing)
    }

    /// It is open, and the other side has been heard.
    pub fn is_up(&self, s: &Server) -> bool {
        self.has_answered && self.is_open(s)
    }

    pub fn handle(&self) -> Handle {
        self.client.handle
    }

    pub fn is(&self, handle: Handle) -> bool {
        self.client.handle == handle
    }

    /// This end's `host:port`; empty until it has connected.
    pub fn local<'a>(&self, s: &'a Server) -> &'a str {
        s.clients.find(self.client).map_or("", |client| client.origin.local())
    }

    pub fn unanswered(&self) -> usize {
        self.pending.len()
    }

    pub fn send(&mut self, s: &mut Server, tag: Option<T>, words: Args) {
        if self.is_open(s) {
            self.pending.push_back(tag);
            s.send_command(self.client.handle, words);
        }
    }

    /// The next reply that has come whole, and its tag, if that was given.
    pub fn take(&mut self, s: &mut Server) -> Option<(Option<T>, Answer)> {
        let handle = Some(self.client.handle).filter(|_| self.is_open(s))?;
        let heard = &mut s.clients[handle].heard;
        let mut rest = &heard[self.read..];
        match Answer::take(&mut rest) {
            Ok(answer) => {
                self.read = heard.len() - rest.len();
                self.has_answered = true;
                return Some((self.pending.pop_front().flatten(), answer));
            }
            Err(Unread::Incomplete) => _ = heard.drain(..std::mem::take(&mut self.read)),
            Err(Unread::Malformed) => s.close(handle),
        }
        None
    }

    pub fn close(self, s: &mut Server) {
        if self.is_open(s) {
            s.close(self.client.handle);
        }
    }
}

/// `None` if there is no password. An empty user is the default one.
pub fn login_command<'a>(user: &'a [u8], password: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    match (user, password) {
        (_, []) => None,
        ([], _) => Some(vec![b"AUTH", password]),
        _ => Some(vec![b"AUTH", user, password]),
    }
}

/// Closes the link, if there is one.
pub fn close_link<T>(link: &mut Option<CommandLink<T>>, s: &mut Server) {
    if let Some(link) = link.take() {
        link.close(s);
    }
}

impl Server {
    /// Keeps bytes that have come over a link, until its [`CommandLink`] takes them.
    pub(super) fn keep_replies(&mut self, link: Handle, bytes: &[u8]) {
        let heard = &mut self.clients[link].heard;
        if heard.len() + bytes.len() > MAX_UNREAD {
            return self.close(link);
        }
        heard.extend_from_slice(bytes);
    }
}
