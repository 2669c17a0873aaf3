//! A server's side of sync: it keeps each device's scope up to date, and decides the devices' mutations.

pub mod commands;
mod comparison;
mod deciding;
mod directory;
mod gateway;
mod ledger;
mod routing;
mod session;
mod sessions;

use std::rc::Rc;

use directory::Directory;
use gateway::Gateway;
use ledger::Ledger;
use session::{Session, Stage};
use sessions::Sessions;

use super::history::{Position, Record};
use super::message::{Hello, encode};
use super::rules::Rules;
use super::scope::Rights;
use crate::server::constructors::Constructor;
use crate::server::{
    Handle, Hooks, Mode, Protocol, ProtocolKind, Server, ServerEvent, Status, StorageState, Transcript,
};

pub const CONSTRUCTOR: Constructor = Constructor::Protocol(KIND, start);

const KIND: ProtocolKind = ProtocolKind::Hub;
/// The keys that one slice compares or sends, for all devices together.
const KEYS_PER_SLICE: usize = 4096;
/// A device gets no more while this much waits for the log or for its connection.
const MAX_UNSENT: usize = 1 << 20;
const POLL_MS: i64 = 2;
/// How long the directory outlasts the last device.
const DIRECTORY_LIFE_MS: i64 = 600_000;

/// Where the devices' records are, and their mutations go.
enum Authority {
    Own(Ledger),
    Upstream(Box<Gateway>),
}

impl Authority {
    /// For a change that is routed now. A gateway's count does not move with each message, so its devices always compare.
    fn stamp(&self) -> u64 {
        if let Self::Own(ledger) = self { ledger.next_count() } else { u64::MAX }
    }

    fn position(&mut self, s: &mut Server) -> Position {
        match self {
            Self::Own(ledger) => ledger.position(s),
            Self::Upstream(gateway) => gateway.position(),
        }
    }
}

pub struct Hub {
    authority: Authority,
    rules: Rc<Rules>,
    sessions: Sessions,
    directory: Option<Directory>,
    /// How many effects have been routed.
    effects: u64,
    upheavals: u64,
    /// When the active sessions need another slice.
    due: i64,
    /// When the directory goes, while there is no device.
    idle_until: i64,
}

/// What a hibernating host keeps of a session.
type Hibernated = (Hello, Rights, u32, u64, Record);

fn start(s: &mut Server) {
    let authority = Authority::Own(Ledger::load(s));
    let hub = Hub::new(s, authority);
    s.install_protocol(KIND, hub);
}

impl Hub {
    fn new(s: &mut Server, authority: Authority) -> Self {
        Self {
            authority,
            rules: Rc::default(),
            sessions: Sessions::default(),
            directory: None,
            effects: 0,
            upheavals: routing::upheavals(s),
            due: i64::MAX,
            idle_until: i64::MAX,
        }
    }

    /// All effects so far must have been routed.
    fn add_session(&mut self, s: &mut Server, session: Box<Session>) {
        let transcript = s.effects.replace_transcript(None);
        s.effects.replace_transcript(transcript.or_else(|| Some(Transcript::default())));
        self.idle_until = i64::MAX;
        self.sessions.add(session);
    }

    fn forget_session(&mut self, s: &mut Server, handle: Handle) {
        if self.sessions.remove(handle).is_some() && self.sessions.is_empty() && !s.host.hibernates {
            self.idle_until = s.keys.clock.read() + DIRECTORY_LIFE_MS;
        }
    }

    fn end_session(&mut self, s: &mut Server, handle: Handle) {
        self.forget_session(s, handle);
        s.close(handle);
    }

    fn end_all_sessions(&mut self, s: &mut Server) {
        self.sessions.handles().into_iter().for_each(|handle| self.end_session(s, handle));
        self.directory = None;
    }

    /// A change of rights takes effect before anything more is sent or taken.
    fn review_user(&mut self, s: &mut Server, handle: Handle) {
        let Some(session) = self.sessions.get_mut(handle).filter(|it| !it.has_same_user(s)) else { return };
        match session.review_user(s) {
            None => self.end_session(s, handle),
            Some(rights) => self.set_rights(s, handle, rights),
        }
    }

    fn set_rights(&mut self, s: &mut Server, handle: Handle, rights: Rights) {
        if self.sessions.get(handle).is_some_and(|session| session.rights != rights) {
            self.sessions.set_rights(handle, rights);
            self.begin_round(s, handle);
        }
    }

    fn begin_round(&mut self, s: &mut Server, handle: Handle) {
        if let Some(session) = self.sessions.get_mut(handle).filter(|it| !matches!(it.stage, Stage::Greeting))
        {
            let position = self.authority.position(s);
            session.begin_round(s, Some(position));
        }
    }

    /// Does one slice of all that is to be done.
    fn advance(&mut self, s: &mut Server) {
        // The data may be half of a file, or none.
        if s.gate.is_importing() || s.saving.storage == StorageState::Reloading {
            self.due = s.keys.clock.read() + POLL_MS;
            return;
        }
        self.due = i64::MAX;
        self.route(s);
        if let Authority::Upstream(gateway) = &mut self.authority {
            gateway.advance(s, &mut self.sessions, &self.rules);
        }
        let mut budget = KEYS_PER_SLICE;
        for handle in std::mem::take(&mut self.sessions.active) {
            self.sessions.get_mut(handle).into_iter().for_each(|session| session.is_active = false);
            self.review_user(s, handle);
            if let Some(due) = self.serve(s, handle, &mut budget) {
                self.due = self.due.min(due);
                self.sessions.activate(handle);
            }
        }
        // The first may take a whole slice, so they take turns at being the first.
        if !self.sessions.active.is_empty() {
            self.sessions.active.rotate_left(1);
        }
    }

    /// Returns when the session needs more, unless it needs nothing.
    fn serve(&mut self, s: &mut Server, handle: Handle, budget: &mut usize) -> Option<i64> {
        let session = self.sessions.get_mut(handle)?;
        if matches!(session.stage, Stage::Scanning(_)) {
            let directory = self.directory.get_or_insert_with(|| Directory::new(self.authority.stamp()));
            if session.has_lost_track(directory) {
                self.begin_round(s, handle);
                return None;
            }
            session.scan(s, directory, budget);
        }
        let client = &s.clients[handle];
        if session.has_changes() && client.congested {
            // The host says when it can take more.
            return Some(i64::MAX);
        } else if session.has_changes() && client.outbox.len() >= MAX_UNSENT {
            return Some(s.keys.clock.read() + POLL_MS);
        } else if session.has_changes() && (*budget > 0 || !session.owes_values()) {
            let position = match &mut self.authority {
                Authority::Own(ledger) => session.has_data().then(|| ledger.position(s)),
                Authority::Upstream(gateway) => Some(gateway.position_for(session)),
            };
            session.send_changes(s, position, budget);
        }
        (session.has_changes() || matches!(session.stage, Stage::Scanning(_))).then_some(i64::MIN)
    }
}

impl Protocol for Hub {
    fn status(&self, _: &Server) -> Status {
        let upstream =
            if let Authority::Upstream(gateway) = &self.authority { gateway.due() } else { i64::MAX };
        Status { due: self.due.min(self.idle_until).min(upstream), restricts: false }
    }

    fn tick(&mut self, s: &mut Server) {
        self.advance(s);
        if self.idle_until <= s.keys.now() {
            (self.directory, self.idle_until) = (None, i64::MAX);
            s.effects.replace_transcript(None);
            if let Authority::Upstream(gateway) = &mut self.authority {
                gateway.start_over(s);
            }
        }
    }

    fn write_output(&mut self, s: &mut Server) {
        self.advance(s);
    }

    fn keeps_alive(&self, _: &Server) -> bool {
        self.due != i64::MAX
    }
}

impl Hooks for Hub {
    fn on_event(&mut self, s: &mut Server, event: ServerEvent) {
        match (event, &mut self.authority) {
            (ServerEvent::Closed(handle), authority) => {
                if let Authority::Upstream(gateway) = authority {
                    gateway.note_closed(handle);
                }
                self.forget_session(s, handle);
            }
            (ServerEvent::RightsChanged(handle), _) => {
                s.protocols.has_output |= self.sessions.activate(handle).is_some();
            }
            (ServerEvent::HistoryEnds, _) if s.saving.storage == StorageState::Reloading => {
                self.end_all_sessions(s)
            }
            (ServerEvent::Reloaded, Authority::Own(ledger)) => *ledger = Ledger::load(s),
            (ServerEvent::Restored, Authority::Own(ledger)) => {
                ledger.start_over(s);
                self.end_all_sessions(s);
            }
            (ServerEvent::ShuttingDown, Authority::Upstream(gateway)) => gateway.start_over(s),
            _ => {}
        }
    }

    fn hibernate_device(&self, s: &Server, handle: Handle) -> Option<Vec<u8>> {
        let is_routed = !s.protocols.has_output && self.upheavals == routing::upheavals(s);
        let session = self.sessions.get(handle).filter(|it| is_routed && it.is_idle())?;
        let Session { hello, rights, round, ticket, record, .. } = session;
        Some(encode(&(hello, rights, round, ticket, record), Vec::new()))
    }

    fn wake_device(&mut self, s: &mut Server, handle: Handle, state: &[u8]) {
        let Ok((hello, then, round, ticket, record)) = postcard::from_bytes::<Hibernated>(state) else {
            return s.close(handle);
        };
        let mut session = Box::new(Session::new(s, handle, hello));
        let has_same_rights = session.rights == then;
        session.resume(round, record);
        session.ticket = ticket;
        s.clients[handle].mode.insert(Mode::SYNC);
        self.add_session(s, session);
        // Keys may have expired before the connections were taken up.
        if !has_same_rights || s.changes > 0 || s.keys.counters.expired + s.keys.counters.expired_fields > 0 {
            self.begin_round(s, handle);
        }
    }
}
