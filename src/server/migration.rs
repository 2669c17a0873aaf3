//! MIGRATE. Writes wait while keys are on their way, so that none is changed between its copying and its removal.

use super::line::{Line, hang_up};
use super::{Block, ClientRef, Server};
use crate::data::Data;
use crate::rdb::payload;
use crate::resp::{Answer, Error, Reply};
use crate::text::element::Text;

/// How long a connection is kept for the next MIGRATE to the same place.
const IDLE_MS: i64 = 10_000;
const CHECK_MS: i64 = 50;

/// Where keys go: the URL, the user and the password.
pub type Destination = (String, [Vec<u8>; 2]);

pub struct Shipment<'a> {
    pub to: Destination,
    pub database: i64,
    pub keys: Vec<&'a [u8]>,
    pub timeout: i64,
    pub keeps: bool,
    pub replaces: bool,
}

struct Underway {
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
pub struct Migration {
    to: Destination,
    /// A question is the index of a key.
    line: Option<Line<usize>>,
    underway: Option<Underway>,
    /// When the other side is given up, or the idle line closed.
    deadline: i64,
}

impl Server {
    pub fn is_migrating(&self) -> bool {
        self.migration.underway.is_some()
    }

    /// The keys must exist. The caller's reply comes later.
    pub fn migrate(&mut self, shipment: Shipment) {
        let mut migration = std::mem::take(&mut self.migration);
        if migration.to != shipment.to || !migration.line.as_ref().is_some_and(|line| line.is_open(self)) {
            hang_up(&mut migration.line, self);
        }
        let (url, [user, password]) = &shipment.to;
        let line = migration.line.get_or_insert_with(|| Line::open(self, url.clone(), [user, password]));
        line.ask(self, None, &[b"SELECT", &Text::from(shipment.database)]);
        let command: &[u8] = if self.cluster.is_some() { b"RESTORE-ASKING" } else { b"RESTORE" };
        let now = self.keys.now();
        for (index, key) in shipment.keys.iter().enumerate() {
            let Some(entry) = self.keys.find(key) else { continue };
            let life = Text::from(entry.deadline().map_or(0, |deadline| (deadline - now).max(1)));
            let words: [&[u8]; 5] = [command, key, &life, &payload::dump(entry.value()), b"REPLACE"];
            line.ask(self, Some(index), &words[..4 + usize::from(shipment.replaces)]);
        }
        let Shipment { to, keys, keeps, timeout, .. } = shipment;
        let underway = Some(Underway {
            caller: ClientRef { handle: self.current, id: self.client().id },
            database: self.keys.selected,
            keys: keys.into_iter().map(Vec::from).collect(),
            keeps,
            timeout,
            refusal: None,
            has_selected: true,
        });
        self.migration = Migration { to, underway, deadline: now.saturating_add(timeout), ..migration };
        self.set_block(self.current, Block::Migration);
        self.hold_writes(true);
        self.attend_lines_at(now + CHECK_MS);
    }

    pub(super) fn advance_migration(&mut self) {
        let Some(mut line) = self.migration.line.take() else { return };
        let (now, mut underway) = (self.keys.now(), self.migration.underway.take());
        while let Some(it) = &mut underway
            && let Some((key, answer)) = line.take(self)
        {
            self.migration.deadline = now.saturating_add(it.timeout);
            self.take_receipt(it, key, answer);
        }
        // A line logs in only once, so one that was refused is of no use to the next MIGRATE.
        let is_refused = line.unanswered() == 0 && underway.as_ref().is_some_and(|it| !it.has_selected);
        let is_lost = is_refused || !line.is_open(self) || now >= self.migration.deadline;
        match underway {
            Some(it) if is_lost || line.unanswered() == 0 => {
                self.end_migration(it, line.unanswered() == 0);
                self.migration.deadline = now + IDLE_MS;
            }
            other => self.migration.underway = other,
        }
        if is_lost {
            return line.close(self);
        }
        self.migration.line = Some(line);
        self.attend_lines_at(if self.is_migrating() { now + CHECK_MS } else { self.migration.deadline });
    }

    fn take_receipt(&mut self, underway: &mut Underway, key: Option<usize>, answer: Answer) {
        match (key, answer) {
            (_, Answer::Error(refusal)) => {
                underway.has_selected &= key.is_some();
                underway.refusal.get_or_insert(refusal);
            }
            (Some(index), _)
                if !underway.keeps && underway.has_selected && !self.replication.is_replica() =>
            {
                let key = &underway.keys[index];
                self.within(underway.database, |s| s.remove_key(key));
            }
            _ => {}
        }
    }

    fn end_migration(&mut self, underway: Underway, is_answered: bool) {
        self.settle();
        self.hold_writes(false);
        let error = match underway.refusal {
            Some(refusal) => Some(Error::join(&[b"ERR Target instance replied with error: ", &refusal])),
            None if is_answered => None,
            None => Some("IOERR error or timeout reading to target instance".into()),
        };
        if self.clients.find(underway.caller).is_some_and(|client| client.block.is_some()) {
            self.unblock(underway.caller.handle, |out| match error {
                Some(error) => out.error(&error.0),
                None => Reply::ok(out),
            });
        }
    }
}
