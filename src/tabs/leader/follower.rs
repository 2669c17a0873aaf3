//! One member, as the leader serves it.

use super::gate::Gate;
use super::receipts;
use super::session::Session;
use crate::server::snapshots::PIECE;
use crate::server::{Purpose, Server, SnapshotReader};
use crate::tabs::message::{Event, Join, Membership, Opening, Request, SessionId};

/// A tab that has yet to take this much that it did not ask for is probably frozen, and is dismissed.
const MAX_UNRECEIVED: usize = 32 << 20;
/// A snapshot runs this far ahead of its reader.
const SNAPSHOT_WINDOW: usize = 2 << 20;

enum Copy {
    None,
    Wanted,
    Loading(SnapshotReader),
    Following,
}

pub struct Follower {
    pub membership: Membership,
    pub sessions: Vec<Session>,
    copy: Copy,
    pub unreceived: usize,
}

impl Follower {
    /// Makes its connections and subscriptions. Its parked commands wait for [`Follower::park_again`].
    pub fn new(server: &mut Server, join: &Join) -> Self {
        receipts::keep_only(server, join.membership.tab, &join.sessions);
        let sessions = join.sessions.iter().map(|it| Session::new(server, join.membership, it)).collect();
        let copy = if join.keeps_copy { Copy::Wanted } else { Copy::None };
        Self { membership: join.membership, sessions, copy, unreceived: 0 }
    }

    pub fn park_again(&mut self, server: &mut Server, gate: &mut Gate, openings: &[Opening]) {
        for (session, opening) in self.sessions.iter_mut().zip(openings) {
            session.park_again(server, gate, &opening.parked);
        }
    }

    fn session(&mut self, id: SessionId) -> Option<&mut Session> {
        self.sessions.iter_mut().find(|session| session.id == id && !session.is_closed)
    }

    pub fn serve(&mut self, server: &mut Server, gate: &mut Gate, request: &Request) {
        let tab = self.membership.tab;
        match request {
            Request::Open(opening) => {
                let session = Session::new(server, self.membership, opening);
                session.restore(server);
                self.sessions.push(session);
            }
            Request::Run(batch) => {
                self.session(batch.session).into_iter().for_each(|it| it.run(server, gate, batch))
            }
            Request::Close(id) => {
                self.session(*id).into_iter().for_each(|session| session.disconnect(server));
                self.sessions.retain(|session| session.id != *id);
                server.notes.forget_under(&receipts::of_batch(tab, *id), &|_| false);
            }
            Request::Forget(session, ticket) => {
                server.notes.forget(&receipts::of_ticket(tab, *session, *ticket))
            }
            Request::Confirm(session, answered) => receipts::confirm(server, tab, *session, *answered),
            Request::Received(bytes) => self.unreceived = self.unreceived.saturating_sub(*bytes),
            Request::Remote(..) => unreachable!("the leader serves those"),
        }
    }

    pub fn is_too_far_behind(&self) -> bool {
        self.unreceived > MAX_UNRECEIVED
    }

    pub fn follows_effects(&self) -> bool {
        matches!(self.copy, Copy::Loading(_) | Copy::Following)
    }

    pub fn send_effects(&mut self, gate: &mut Gate, effects: &[u8]) {
        gate.send(self.membership, &Event::Effects(effects));
        self.unreceived += effects.len();
    }

    pub fn copy_again(&mut self, gate: &mut Gate) {
        if self.follows_effects() {
            self.copy = Copy::Wanted;
            gate.send(self.membership, &Event::Replaced);
        }
    }

    pub fn wants_snapshot(&self) -> bool {
        match self.copy {
            Copy::Wanted => true,
            Copy::Loading(_) => self.unreceived < SNAPSHOT_WINDOW,
            _ => false,
        }
    }

    /// Sends one piece. All effects so far must have been sent to those who follow them.
    pub fn advance_snapshot(&mut self, server: &mut Server, gate: &mut Gate) {
        if matches!(self.copy, Copy::Wanted) && server.make_way_for_snapshot() {
            self.copy = Copy::Loading(server.start_snapshot(Purpose::Copy));
            server.effects.tap.get_or_insert_default();
            server.effects.restart();
        }
        let Copy::Loading(reader) = &self.copy else { return };
        let piece = server.read_snapshot(reader, 4 * PIECE);
        gate.send(self.membership, &Event::Snapshot(&piece));
        self.unreceived += piece.len();
        if reader.is_done() {
            self.copy = Copy::Following;
        }
    }
}
