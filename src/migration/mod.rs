//! MIGRATE. Writes wait while keys are on their way, so that none is changed between its copying and its removal.

pub mod commands;

use crate::data::Data;
use crate::rdb::payload;
use crate::resp::{Answer, Error, Reply};
use crate::server::{
    Block, ClientRef, CommandLink, Hooks, Protocol, ProtocolKind, Server, Status, close_link,
};
use crate::text::element::Text;

const KIND: ProtocolKind = ProtocolKind::Migration;

/// How long a connection is kept for the next MIGRATE to the same place.
const IDLE_MS: i64 = 10_000;
const CHECK_MS: i64 = 50;

/// Where keys go: the URL, the user and the password.
type Destination = (String, [Vec<u8>; 2]);

struct Request<'a> {
    to: Destination,
    database: i64,
    keys: Vec<&'a [u8]>,
    timeout: i64,
    keeps: bool,
    replaces: bool,
}

struct Transfer {
    caller: ClientRef,
    database: usize,
    keys: Vec<Vec<u8>>,
    keeps: bool,
    timeout: i64,
    refusal: Option<Vec<u8>>,
    /// Whether the keys are going to the right database.
    has_selected: bool,
}

#[derive(Default)]
struct Migration {
    to: Destination,
    /// Each RESTORE is tagged with the index of its key.
    link: Option<CommandLink<usize>>,
    transfer: Option<Transfer>,
    /// When the other side is given up, or the idle link closed.
    deadline: i64,
    next_check: i64,
}

/// Whether keys are on their way, and so writes are still to be made.
pub fn is_underway(s: &Server) -> bool {
    s.protocols.get_as::<Migration>(KIND).is_some_and(|migration| migration.transfer.is_some())
}

/// The keys must exist. The caller's reply comes later.
fn start(s: &mut Server, request: Request) {
    if !s.protocols.has(KIND) {
        s.install_protocol(KIND, Migration::default());
    }
    s.run_protocol_as(KIND, |migration: &mut Migration, s| migration.send(s, request));
}

impl Migration {
    fn send(&mut self, s: &mut Server, request: Request) {
        let Request { to, database, keys, timeout, keeps, replaces } = request;
        if self.to != to || !self.link.as_ref().is_some_and(|link| link.is_open(s)) {
            close_link(&mut self.link, s);
        }
        self.to = to;
        let (url, [user, password]) = &self.to;
        let link = self.link.get_or_insert_with(|| CommandLink::open(s, KIND, url.clone(), [user, password]));
        link.send(s, None, &[b"SELECT", &Text::from(database)]);
        let command: &[u8] = if s.is_cluster() { b"RESTORE-ASKING" } else { b"RESTORE" };
        let now = s.keys.now();
        for (index, key) in keys.iter().enumerate() {
            let Some(entry) = s.keys.find(key) else { continue };
            let ttl = Text::from(entry.deadline().map_or(0, |deadline| (deadline - now).max(1)));
            let words: [&[u8]; 5] = [command, key, &ttl, &payload::dump(entry.value()), b"REPLACE"];
            link.send(s, Some(index), &words[..4 + usize::from(replaces)]);
        }
        self.transfer = Some(Transfer {
            caller: ClientRef { handle: s.current, id: s.client().id },
            database: s.keys.selected,
            keys: keys.into_iter().map(Vec::from).collect(),
            keeps,
            timeout,
            refusal: None,
            has_selected: true,
        });
        self.deadline = now.saturating_add(timeout);
        self.next_check = now + CHECK_MS;
        s.set_block(s.current, Block::Migration);
        s.hold_writes(true);
    }
}

impl Protocol for Migration {
    fn status(&self, _: &Server) -> Status {
        Status { due: if self.link.is_some() { self.next_check } else { i64::MAX }, restricts: false }
    }

    fn tick(&mut self, s: &mut Server) {
        let Some(link) = &mut self.link else { return };
        let now = s.keys.now();
        while let Some(transfer) = &mut self.transfer
            && let Some((key, answer)) = link.take(s)
        {
            self.deadline = now.saturating_add(transfer.timeout);
            transfer.take_reply(s, key, answer);
        }
        let is_answered = link.unanswered() == 0;
        // A link logs in only once, so one that was refused is of no use to the next MIGRATE.
        let is_refused = is_answered && self.transfer.as_ref().is_some_and(|it| !it.has_selected);
        let is_lost = is_refused || !link.is_open(s) || now >= self.deadline;
        if let Some(transfer) = self.transfer.take_if(|_| is_lost || is_answered) {
            transfer.end(s, is_answered);
            self.deadline = now + IDLE_MS;
        }
        if is_lost {
            close_link(&mut self.link, s);
        }
        self.next_check = if self.transfer.is_some() { now + CHECK_MS } else { self.deadline };
    }

    fn keeps_alive(&self, _: &Server) -> bool {
        self.transfer.is_some()
    }
}

impl Hooks for Migration {}

impl Transfer {
    fn take_reply(&mut self, s: &mut Server, key: Option<usize>, answer: Answer) {
        match (key, answer) {
            (_, Answer::Error(refusal)) => {
                self.has_selected &= key.is_some();
                self.refusal.get_or_insert(refusal);
            }
            (Some(index), _) if !self.keeps && self.has_selected && !s.replication.is_replica => {
                s.within(self.database, |s| s.remove_key(&self.keys[index]));
            }
            _ => {}
        }
    }

    fn end(self, s: &mut Server, is_answered: bool) {
        s.settle();
        s.hold_writes(false);
        let error = match self.refusal {
            Some(refusal) => Some(Error::join(&[b"ERR Target instance replied with error: ", &refusal])),
            None if is_answered => None,
            None => Some("IOERR error or timeout reading to target instance".into()),
        };
        if s.clients.find(self.caller).is_some_and(|client| client.block.is_some()) {
            s.unblock(self.caller.handle, |out| match error {
                Some(error) => out.error(&error.0),
                None => Reply::ok(out),
            });
        }
    }
}
