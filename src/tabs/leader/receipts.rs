//! What was answered to a write, kept as a note in the write's own commit, so that a repeat need not run.
//!
//! A session has one for its last batch, and one for each parked command whose reply it has yet to confirm.

use std::collections::BinaryHeap;

use crate::server::Server;
use crate::tabs::TabId;
use crate::tabs::message::{self, Answer, Membership, Opening, SessionId};

const PREFIX: &[u8] = b"receipt:";
/// The latest `sent_at` of any receipt that was dropped while its tab might still return.
const HORIZON: &[u8] = b"receipt-horizon";

/// The receipts of absent tabs are kept for this long, and up to this size in all.
const ABSENCE_MS: i64 = 3_600_000;
const MAX_ABSENT_BYTES: usize = 1 << 20;

fn of_tab(tab: TabId) -> Vec<u8> {
    [PREFIX, &tab.to_be_bytes()].concat()
}

pub fn of_batch(tab: TabId, session: SessionId) -> Vec<u8> {
    [&of_tab(tab)[..], &session.to_be_bytes()].concat()
}

pub fn of_ticket(tab: TabId, session: SessionId, ticket: u32) -> Vec<u8> {
    [&of_batch(tab, session)[..], &ticket.to_be_bytes()].concat()
}

pub fn read<'a>(server: &'a Server, name: &[u8]) -> Option<Answer<'a>> {
    message::take(&mut server.notes.get(name)?)
}

/// Whether a batch or a parked command of that time can have run and left no receipt.
pub fn may_be_forgotten(server: &Server, membership: Membership, sent_at: i64) -> bool {
    membership.after_absence && is_within_horizon(server, sent_at)
}

fn is_within_horizon(server: &Server, sent_at: i64) -> bool {
    server.notes.get(HORIZON).and_then(|mut it| message::take(&mut it)).is_some_and(|it: i64| sent_at <= it)
}

/// Drops what a tab that joins has no more use for.
pub fn keep_only(server: &mut Server, tab: TabId, sessions: &[Opening]) {
    server.notes.forget_under(&of_tab(tab), &|name| {
        sessions.iter().any(|opening| {
            let ticket = name.strip_prefix(&of_batch(tab, opening.session)[..]);
            ticket.is_some_and(|ticket| match ticket.try_into().map(u32::from_be_bytes) {
                Ok(ticket) => {
                    ticket >= opening.next_ticket || opening.parked.iter().any(|it| it.ticket == ticket)
                }
                Err(_) => true,
            })
        })
    });
}

/// The member has had the answers to the session's first `answered` batches.
pub fn confirm(server: &mut Server, tab: TabId, session: SessionId, answered: u32) {
    let name = of_batch(tab, session);
    if read(server, &name).is_some_and(|answer| answer.number < answered) {
        server.notes.forget(&name);
    }
}

/// For when their records have been taken out of the log.
pub fn log_again(server: &mut Server) {
    let receipts: Vec<_> =
        server.notes.under(PREFIX).map(|(name, value)| (name.to_vec(), value.to_vec())).collect();
    for (name, value) in receipts {
        server.write_note(&name, value);
    }
}

/// The receipts that had strings in them when a database was flushed, by name and number.
#[derive(Default)]
pub struct Stale(Vec<(Vec<u8>, u32)>);

impl Stale {
    pub fn of(server: &Server) -> Self {
        let with_strings = server.notes.under(PREFIX).filter_map(|(name, _)| {
            let answer = read(server, name).filter(|answer| answer.replies.contains(&b'$'))?;
            Some((name.to_vec(), answer.number))
        });
        Self(with_strings.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Has those that are gone from memory leave storage too.
    pub fn purge_dropped(&mut self, server: &mut Server) {
        let count = self.0.len();
        self.0.retain(|(name, number)| read(server, name).is_some_and(|answer| answer.number == *number));
        server.saving.has_flushed |= self.0.len() < count;
    }
}

/// Drops the oldest receipts of tabs other than those `present`, until the rest are within bounds and none is stale.
pub fn trim(server: &mut Server, present: &[TabId], stale: &Stale) {
    let present: Vec<_> = present.iter().map(|tab| of_tab(*tab)).collect();
    // A heap, since a sort would add 5 KB to the core.
    let absent: BinaryHeap<_> = (server.notes.under(PREFIX))
        .filter(|(name, _)| !present.iter().any(|tab| name.starts_with(tab)))
        .map(|(name, value)| {
            (read(server, name).map_or(i64::MIN, |it| it.sent_at), value.len(), name.to_vec())
        })
        .collect();
    let (oldest_kept, mut bytes) = (server.keys.clock.read() - ABSENCE_MS, 0);
    let absent = absent.into_sorted_vec();
    let horizon = absent.iter().rposition(|(sent_at, len, name)| {
        bytes += len + name.len();
        bytes > MAX_ABSENT_BYTES || *sent_at < oldest_kept || stale.0.iter().any(|it| it.0 == *name)
    });
    let Some(last) = horizon else { return };
    absent[..=last].iter().for_each(|(.., name)| server.notes.forget(name));
    if !is_within_horizon(server, absent[last].0) {
        server.write_note(HORIZON, message::encode(&absent[last].0));
    }
}
