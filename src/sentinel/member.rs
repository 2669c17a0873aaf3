//! A server that a sentinel watches: a primary, a replica or another sentinel.

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::server::Id;
use crate::server::{CommandLink, Server, close_link};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Primary,
    Replica,
    Peer,
}

#[derive(Clone, Copy)]
pub enum Request {
    Ping,
    Info,
    IsPrimaryDown,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub kind: Kind,
    pub address: Address,
    /// Its run id; a sentinel keeps the same for life.
    pub id: Option<Id>,
    #[serde(skip)]
    pub seen: MemberState,
}

/// Times are Unix milliseconds, and 0 for never.
#[derive(Default)]
pub struct MemberState {
    pub link: Option<CommandLink<Request>>,
    /// Subscribed to the other sentinels' hellos.
    pub(super) pubsub_link: Option<CommandLink<()>>,
    pub(super) dialled_at: i64,
    /// Since when a ping has gone without a good answer.
    pub silent_since: Option<i64>,
    pub(super) pinged_at: i64,
    pub answered_at: i64,
    pub available_at: i64,
    pub(super) info_asked_at: i64,
    pub(super) hello_sent_at: i64,
    pub hello_heard_at: i64,
    /// By this sentinel's own judgement.
    pub down_since: Option<i64>,
    /// Since when it has been up, in the same role and with the same primary.
    pub steady_since: i64,
    pub report: Report,
    /// When it was last told whom to follow in this failover, and whether it does.
    pub(super) reconfigured: Option<(i64, bool)>,
    pub(super) asked_at: i64,
    /// For a peer: when it last said that the primary is down.
    pub agrees_at: Option<i64>,
    pub vote: Option<(Id, u64)>,
}

/// What INFO has said.
#[derive(Default)]
pub struct Report {
    pub at: i64,
    /// `None` for a primary.
    pub follows: Option<Address>,
    pub is_linked: bool,
    pub unlinked_ms: i64,
    pub priority: i64,
    pub offset: i64,
    pub is_announced: bool,
}

impl Member {
    pub fn new(kind: Kind, address: Address, id: Option<Id>) -> Self {
        Self { kind, address, id, seen: MemberState::default() }
    }

    pub fn name(&self) -> String {
        match (self.kind, self.id) {
            (Kind::Peer, Some(id)) => id.to_string(),
            _ => format!("{}:{}", self.address.host, self.address.port),
        }
    }

    pub fn kind_name(&self) -> &'static str {
        ["master", "slave", "sentinel"][self.kind as usize]
    }

    pub fn is_down(&self) -> bool {
        self.seen.down_since.is_some()
    }

    pub fn is_connected(&self, s: &Server) -> bool {
        self.seen.link.as_ref().is_some_and(|link| link.is_up(s))
    }

    pub fn disconnect(&mut self, s: &mut Server) {
        close_link(&mut self.seen.link, s);
        close_link(&mut self.seen.pubsub_link, s);
    }

    pub(super) fn restart_timeout(&mut self, now: i64) {
        if !self.is_down() {
            self.seen.silent_since = self.seen.silent_since.map(|_| now);
        }
    }

    /// Its clients are dropped, so that they ask a sentinel again. Redis needs the REWRITE to remember.
    pub(super) fn send_replicaof(&mut self, s: &mut Server, primary: Option<&Address>) {
        let Some(link) = &mut self.seen.link else { return };
        let (host, port) = primary.map_or(("NO", "ONE".into()), |it| (&it.host, it.port.to_string()));
        let commands: [&[&[u8]]; 6] = [
            &[b"MULTI"],
            &[b"SLAVEOF", host.as_bytes(), port.as_bytes()],
            &[b"CONFIG", b"REWRITE"],
            &[b"CLIENT", b"KILL", b"TYPE", b"normal"],
            &[b"CLIENT", b"KILL", b"TYPE", b"pubsub"],
            &[b"EXEC"],
        ];
        for words in commands {
            link.send(s, None, words);
        }
        link.send(s, Some(Request::Info), &[b"INFO"]);
    }
}
