//! One connection, as its own tab knows it: all that a new leader needs in order to carry on with it.

use std::collections::VecDeque;

use crate::resp::{Args, write_command};
use crate::server::STORAGE_FULL;
use crate::server::carried::Carried;
use crate::table::{Command, Traits};
use crate::tabs::message::{self, Answer, Batch, Fault, Opening, Parked, Request, SessionId};
use crate::text::element::Text;

/// A batch takes no more commands once it is this large.
const FULL_BATCH: usize = 4 << 20;

#[derive(Default)]
struct Queued {
    commands: Vec<u8>,
    /// It may select a database or log in.
    changes_identity: bool,
    /// The duplicates that were made after these commands, and start as they leave the connection.
    duplicates: Vec<SessionId>,
}

/// The first of the queue has been sent.
struct InFlight {
    sent_at: i64,
    fault: Option<Fault>,
    /// Whether the present leader has it.
    is_current: bool,
}

#[derive(Default)]
pub struct Session {
    pub id: SessionId,
    pub state: Carried,
    /// It waits to inherit its state.
    pub awaits_state: bool,
    /// The present leader knows of it.
    pub is_open: bool,
    /// Its last command is a QUIT that the client did not send.
    pub is_ending: bool,
    queue: VecDeque<Queued>,
    flight: Option<InFlight>,
    answered: u32,
    parked: Vec<Parked>,
    next_ticket: u32,
    /// Replies that overtook the answer that parks their commands.
    early: Vec<(u32, Vec<u8>)>,
    /// Replies and messages for the client.
    pub output: Vec<u8>,
}

impl Session {
    pub fn new(id: SessionId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && !self.awaits_state
    }

    pub fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    /// Whether a reply is due by some time.
    pub fn expects_reply(&self) -> bool {
        !self.is_idle() || self.parked.iter().any(|parked| parked.block.deadline.is_some())
    }

    pub fn queue(&mut self, command: Option<&Command>, args: Args) {
        let is_sent = self.flight.is_some() && self.queue.len() == 1;
        let has_room = |last: &Queued| last.commands.len() < FULL_BATCH && last.duplicates.is_empty();
        if is_sent || !self.queue.back().is_some_and(has_room) {
            self.queue.push_back(Queued::default());
        }
        if let Some(last) = self.queue.back_mut() {
            write_command(&mut last.commands, args);
            last.changes_identity |= command.is_some_and(|it| it.has(Traits::CHANGES_SESSION));
        }
    }

    pub fn duplicate(&mut self, id: SessionId) -> Self {
        let is_unsettled = self.awaits_state || self.queue.iter().any(|queued| queued.changes_identity);
        if is_unsettled {
            if self.queue.is_empty() {
                self.queue.push_back(Queued::default());
            }
            self.queue.back_mut().into_iter().for_each(|last| last.duplicates.push(id));
        }
        Self { id, state: self.state.inherited(), awaits_state: is_unsettled, ..Self::default() }
    }

    pub fn duplicates(&self) -> impl Iterator<Item = SessionId> {
        self.queue.iter().flat_map(|queued| queued.duplicates.iter().copied())
    }

    /// For a leader that does not know of it.
    pub fn open(&mut self) -> Opening {
        self.is_open = true;
        self.early.clear();
        self.flight.iter_mut().for_each(|flight| flight.is_current = false);
        let Self { id: session, next_ticket, .. } = *self;
        Opening { session, state: self.state.clone(), parked: self.parked.clone(), next_ticket }
    }

    /// Writes the session's next batch, if it has one and may send it.
    pub fn send(&mut self, out: &mut Vec<u8>, now: &mut dyn FnMut() -> i64) {
        let Some(first) = self.queue.front().filter(|_| !self.awaits_state) else { return };
        let is_repeat = self.flight.is_some();
        let flight =
            self.flight.get_or_insert_with(|| InFlight { sent_at: now(), fault: None, is_current: false });
        if !std::mem::replace(&mut flight.is_current, true) {
            let (sent_at, fault, commands) = (flight.sent_at, flight.fault.clone(), &first.commands[..]);
            let batch =
                Batch { session: self.id, number: self.answered, sent_at, is_repeat, fault, commands };
            message::append(out, &Request::Run(batch));
        }
    }

    pub fn confirm(&self, requests: &mut Vec<u8>) {
        message::append(requests, &Request::Confirm(self.id, self.answered));
    }

    pub fn record_fault(&mut self, fault: &Fault) {
        if let Some(flight) = &mut self.flight {
            // Its deletes have had their second try.
            let is_final = matches!(fault, Fault::Full) && flight.fault.is_some();
            flight.fault = Some(if is_final { Fault::Storage(STORAGE_FULL.into()) } else { fault.clone() });
        }
        if let Fault::Trap(_) = fault {
            self.parked.iter_mut().for_each(|parked| parked.fault = Some(fault.clone()));
        }
    }

    /// Returns the duplicates that can start now.
    pub fn take_answer(&mut self, answer: Answer, requests: &mut Vec<u8>) -> Vec<SessionId> {
        if answer.number != self.answered || self.flight.take().is_none() {
            return Vec::new();
        }
        self.answered += 1;
        let has_quit =
            self.is_ending && self.queue.len() == 1 && self.queue[0].commands.len() == answer.consumed;
        let for_client = answer.replies.strip_suffix(b"+OK\r\n").filter(|_| has_quit);
        self.output.extend_from_slice(for_client.unwrap_or(answer.replies));
        if let Some(state) = answer.state {
            self.state = state;
        }
        self.next_ticket += answer.parked.len() as u32;
        self.parked.extend(answer.parked);
        for (ticket, reply) in std::mem::take(&mut self.early) {
            self.take_served(ticket, &reply, requests);
        }
        if let Some(first) = self.queue.front_mut() {
            first.commands.drain(..answer.consumed.min(first.commands.len()));
        }
        self.queue.pop_front_if(|first| first.commands.is_empty()).map(|it| it.duplicates).unwrap_or_default()
    }

    /// The client gets it as `@ticket\r\n` and the reply.
    pub fn take_served(&mut self, ticket: u32, reply: &[u8], requests: &mut Vec<u8>) {
        let Some(index) = self.parked.iter().position(|parked| parked.ticket == ticket) else {
            return self.early.push((ticket, reply.to_vec()));
        };
        self.parked.remove(index);
        self.output.extend([b"@", &Text::from(i64::from(ticket))[..], b"\r\n", reply].concat());
        message::append(requests, &Request::Forget(self.id, ticket));
    }
}
