//! A tab's side of a shared store: it sends its connections' commands to whoever leads, until they are answered.

mod copy;
mod remote;
mod session;
mod watchdog;

use std::collections::VecDeque;

use copy::Copy;
use remote::Remote;
use session::Session;
use watchdog::{SLOW_TICK, TICK, Verdict, Watchdog};

use super::message::{self, Announcement, Event, Fault, Join, Membership, Message, Request, SessionId};
use super::{Address, Post, Succession, TabId};
use crate::engine::{Called, Machine, Phase};
use crate::parts::Parts;
use crate::persist::{FORMAT_VERSION, StoreError};
use crate::resp::{Args, Reply};
use crate::server::admission::resolve;
use crate::server::{Handle, Server};
use crate::table::Command;
use crate::types::hashing;

/// Bytes that it did not ask for are confirmed once they come to this.
const RECEIPT_STEP: usize = 256 * 1024;

const NOT_LOCAL: &[u8] =
    b"ERR on a shared store db.sync runs only reads, outside WATCH, MULTI and tracking: \
    await the command instead";

pub struct Member {
    /// Its clock and configuration, and the data if it keeps a copy.
    server: Server,
    copy: Option<Copy>,
    tab: TabId,
    /// By id.
    sessions: Vec<Session>,
    remotes: Vec<Remote>,
    last_session: SessionId,
    /// The latest leader that it has heard of.
    known: Option<Announcement>,
    membership: Option<Membership>,
    memberships: u32,
    is_welcome: bool,
    has_been_served: bool,
    has_been_away: bool,
    /// Its own tab holds the lock.
    leads: bool,
    /// What ended the last leader.
    fault: Option<Fault>,
    watchdog: Watchdog,
    wants_lock: bool,
    /// Its commands are part of an upgrade, so no other membership may run them.
    is_upgrading: bool,
    /// Encoded requests for the present membership.
    requests: Vec<u8>,
    unconfirmed: usize,
    broadcasts: VecDeque<Message>,
    /// The output of remote clients, and the last of sessions that have ended.
    outputs: VecDeque<(SessionId, Vec<u8>)>,
    out: Reply,
    has_news: bool,
    was_called: bool,
    is_host_coming: bool,
    is_shutting_down: bool,
}

impl Member {
    /// Nothing may have been hashed yet: a copy takes the store's seed, so that cursors are the same.
    pub fn new(mut server: Server, tab: TabId, keeps_copy: bool) -> Self {
        Self {
            copy: keeps_copy.then(|| Copy::new(&mut server)),
            watchdog: Watchdog::new(server.random.u32(..3)),
            server,
            tab,
            sessions: Vec::new(),
            remotes: Vec::new(),
            last_session: 0,
            known: None,
            membership: None,
            memberships: 0,
            is_welcome: false,
            has_been_served: false,
            has_been_away: false,
            leads: false,
            fault: None,
            wants_lock: false,
            is_upgrading: false,
            requests: Vec::new(),
            unconfirmed: 0,
            broadcasts: [Message::Probe].into(),
            outputs: VecDeque::new(),
            out: Reply::default(),
            has_news: false,
            was_called: false,
            is_host_coming: false,
            is_shutting_down: false,
        }
    }

    fn place_of(&self, id: SessionId) -> Option<usize> {
        self.sessions.binary_search_by_key(&id, |session| session.id).ok()
    }

    /// With `original`, a connection with its database and rights.
    pub fn connect(&mut self, original: Option<Handle>) -> Handle {
        self.last_session += 1;
        let (id, original) = (self.last_session, original.and_then(|it| self.place_of(it.0)));
        let session = original.map_or_else(|| Session::new(id), |place| self.sessions[place].duplicate(id));
        self.sessions.push(session);
        Handle(id)
    }

    /// Ends a connection once its commands are answered. [`Member::next_output`] tells when.
    pub fn finish(&mut self, handle: Handle) {
        let Some(place) = self.place_of(handle.0) else { return };
        let session = &mut self.sessions[place];
        // The leader must say whether a parked command was served in time.
        if session.is_idle() && !session.has_parked() {
            self.end_session(place);
        } else if !std::mem::replace(&mut session.is_ending, true) {
            session.queue(None, &[b"QUIT"]);
        }
    }

    pub fn disconnect(&mut self, handle: Handle) {
        self.disconnect_remote(handle);
        if let Some(place) = self.place_of(handle.0) {
            self.end_session(place);
        }
    }

    fn end_session(&mut self, place: usize) {
        let session = self.sessions.remove(place);
        self.start_duplicates(&session.duplicates().collect::<Vec<_>>(), &session);
        if session.is_open {
            message::append(&mut self.requests, &Request::Close(session.id));
        }
        if !session.output.is_empty() {
            self.outputs.push_back((session.id, session.output));
        }
        self.outputs.push_back((session.id, Vec::new()));
    }

    fn start_duplicates(&mut self, duplicates: &[SessionId], original: &Session) {
        for duplicate in self.sessions.iter_mut().filter(|session| duplicates.contains(&session.id)) {
            (duplicate.state, duplicate.awaits_state) = (original.state.inherited(), false);
        }
    }

    /// As [`crate::engine::Engine::call`]. Only a read of the copy has its reply at once.
    pub fn call(
        &mut self,
        handle: Handle,
        command: Option<&'static Command>,
        args: Args,
        at_once: bool,
    ) -> Called {
        self.out.bytes.clear();
        let Some(place) = self.place_of(handle.0) else { return Called::Queued };
        let session = &mut self.sessions[place];
        let is_in_order = |copy: &Copy| at_once || session.is_idle() && copy.is_current();
        let local = self.copy.as_ref().filter(|copy| session.state.is_plain() && is_in_order(copy));
        match (local, command) {
            (Some(copy), Some(command))
                if resolve(Some(command), args).is_ok_and(copy::can_serve)
                    && copy.read(&mut self.server, &session.state, command, args, at_once, &mut self.out) => {
            }
            _ if at_once => self.out.error(NOT_LOCAL),
            _ => {
                session.queue(command, args);
                (self.has_news, self.was_called) = (true, true);
                return Called::Queued;
            }
        }
        Called::Replied
    }

    pub fn output(&self) -> &[u8] {
        &self.out.bytes
    }

    /// As [`crate::engine::Engine::needs_host`].
    pub fn needs_host(&mut self) -> bool {
        self.has_news && !std::mem::replace(&mut self.is_host_coming, true)
    }

    /// As [`crate::engine::Engine::next_output`].
    pub fn next_output(&mut self) -> Option<Handle> {
        let ready = self.sessions.iter_mut().find(|session| !session.output.is_empty());
        let id;
        (id, self.out.bytes) =
            ready.map(|it| (it.id, std::mem::take(&mut it.output))).or_else(|| self.outputs.pop_front())?;
        Some(Handle(id))
    }

    pub fn next_post(&mut self) -> Option<Post> {
        (self.has_news, self.is_host_coming) = (false, false);
        if let Some(message) = self.broadcasts.pop_front() {
            return Some(Post { to: Address::All, bytes: message.encode() });
        }
        if let Some(post) = self.next_remote_post() {
            return Some(post);
        }
        let mut bytes = Message::Up(self.membership.filter(|_| self.is_welcome)?).encode();
        let (header_len, is_served) = (bytes.len(), self.is_served());
        bytes.append(&mut self.requests);
        for session in self.sessions.iter_mut().filter(|session| is_served && !session.is_idle()) {
            if !session.is_open && !session.awaits_state {
                message::append(&mut bytes, &Request::Open(session.open()));
            }
            session.send(&mut bytes, &mut || self.server.keys.clock.read());
        }
        (bytes.len() > header_len).then_some(Post { to: Address::Tab(self.tab), bytes })
    }

    /// A write that was answered before the copy is current would be missing from it.
    fn is_served(&self) -> bool {
        self.is_welcome && self.copy.as_ref().is_none_or(Copy::is_current)
    }

    /// After an error it cannot go on.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        match Message::decode(bytes) {
            None if Message::is_foreign_announcement(bytes) => return Err(StoreError::OtherProtocol),
            Some((Message::Announcement(announcement), _)) => self.take_announcement(announcement)?,
            Some((Message::Failed { leader, fault }, _)) => self.leader_failed(leader, &fault),
            Some((Message::Down(membership), mut events)) => {
                while let Some(event) =
                    message::take(&mut events).filter(|_| self.membership == Some(membership))
                {
                    self.watchdog.reset();
                    match event {
                        Event::Outdated(version) => return Err(StoreError::NewerData(version)),
                        Event::Dismissed if self.is_upgrading => return Err(StoreError::UpgradeInterrupted),
                        _ => {}
                    }
                    self.take_event(event).map_err(|cause| StoreError::corrupt("this tab's copy", &cause))?;
                }
                self.has_been_served |= self.is_served();
            }
            _ => {}
        }
        Ok(())
    }

    fn take_announcement(&mut self, news: Announcement) -> Result<(), StoreError> {
        match self.known {
            _ if news.format > FORMAT_VERSION => return Err(StoreError::NewerFormat(news.format)),
            Some(known) if known.store != news.store => return Err(StoreError::Deleted),
            Some(known) if news.epoch < known.epoch => return Ok(()),
            _ => hashing::seed(news.store),
        }
        self.watchdog.reset();
        self.watchdog.set_timeout(news.timeout);
        (self.known, self.fault) = (Some(news), None);
        if self.membership.is_none_or(|membership| membership.leader != news.leader) {
            if self.is_upgrading {
                return Err(StoreError::UpgradeInterrupted);
            }
            self.join(news.leader);
        }
        Ok(())
    }

    fn join(&mut self, leader: TabId) {
        self.leave();
        self.memberships += 1;
        let membership =
            Membership { leader, tab: self.tab, number: self.memberships, after_absence: self.has_been_away };
        self.membership = Some(membership);
        self.copy.iter_mut().for_each(|copy| copy.expect_snapshot(&self.server));
        self.broadcasts.push_back(Message::Join(Join {
            membership,
            is_new: !self.has_been_served,
            durability: self.server.config.appendfsync,
            keeps_copy: self.copy.is_some(),
            version: self.version(),
            sessions: self.sessions.iter_mut().filter(|it| !it.awaits_state).map(Session::open).collect(),
        }));
    }

    fn version(&self) -> u32 {
        self.server.host.version.unwrap_or(0)
    }

    fn leave(&mut self) {
        self.end_remotes(false);
        (self.membership, self.is_welcome, self.requests, self.unconfirmed) = Default::default();
        self.watchdog.reset();
    }

    /// The tab has been put aside, and has missed messages.
    pub fn come_back(&mut self) {
        self.leave();
        self.has_been_away = true;
        self.broadcasts.push_back(Message::Probe);
    }

    fn leader_failed(&mut self, leader: TabId, fault: &Fault) {
        if self.known.is_none_or(|known| known.leader == leader) || self.leads {
            self.fault = Some(fault.clone());
        }
        if self.membership.is_some_and(|membership| membership.leader == leader) {
            let has_served = self.is_welcome;
            self.sessions.iter_mut().filter(|_| has_served).for_each(|session| session.record_fault(fault));
            self.leave();
        }
    }

    fn take_event(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Welcome | Event::Upgrade => {
                self.is_welcome = true;
                self.is_upgrading = matches!(event, Event::Upgrade);
            }
            Event::Outdated(_) => {}
            Event::Dismissed => {
                self.membership.into_iter().for_each(|membership| self.join(membership.leader))
            }
            Event::Flushed => self.sessions.iter().for_each(|session| session.confirm(&mut self.requests)),
            Event::Replaced => self.copy.iter_mut().for_each(|copy| copy.expect_snapshot(&self.server)),
            Event::Snapshot(bytes) | Event::Effects(bytes) => {
                self.confirm(bytes);
                match (&mut self.copy, event) {
                    (Some(copy), Event::Snapshot(_)) => copy.take_snapshot(&mut self.server, bytes)?,
                    (Some(copy), _) => copy.take_effects(&mut self.server, bytes)?,
                    (None, _) => {}
                }
            }
            Event::Pushed(id, bytes) => {
                self.confirm(bytes);
                self.place_of(id)
                    .into_iter()
                    .for_each(|it| self.sessions[it].output.extend_from_slice(bytes));
            }
            Event::Served(id, ticket, reply) => {
                let Some(place) = self.place_of(id) else { return Ok(()) };
                self.sessions[place].take_served(ticket, reply, &mut self.requests);
            }
            Event::Answer(id, answer) => {
                let (Some(place), is_last) = (self.place_of(id), answer.is_last) else { return Ok(()) };
                let mut session = std::mem::take(&mut self.sessions[place]);
                let duplicates = session.take_answer(answer, &mut self.requests);
                self.start_duplicates(&duplicates, &session);
                self.sessions[place] = session;
                if is_last {
                    self.end_session(place);
                }
            }
            Event::Remote(id, bytes) => self.take_remote_output(id, bytes),
            Event::Closed(id) => self.disconnect(Handle(id)),
        }
        Ok(())
    }

    fn confirm(&mut self, bytes: &[u8]) {
        self.unconfirmed += bytes.len();
        if self.unconfirmed >= RECEIPT_STEP {
            message::append(&mut self.requests, &Request::Received(std::mem::take(&mut self.unconfirmed)));
        }
    }

    /// Its tab has the lock, and is about to start a leader.
    pub fn take_lead(&mut self) -> Succession {
        (self.leads, self.wants_lock) = (true, false);
        Succession {
            timeout: self.watchdog.timeout(),
            after_failed_write: matches!(self.fault, Some(Fault::Full | Fault::Storage(_))),
            after_full_storage: matches!(self.fault, Some(Fault::Full)),
            is_opening: !self.has_been_served,
        }
    }

    /// Its tab's leader has ended: by a fault, by its own wish, or because another took its place.
    pub fn lose_lead(&mut self, leader: TabId, fault: Option<Fault>) {
        if let Some(fault) = fault {
            self.leader_failed(leader, &fault);
            self.broadcasts.push_back(Message::Failed { leader, fault });
        }
        if self.membership.is_some_and(|membership| membership.leader == leader) {
            self.leave();
        }
        self.leads = false;
    }

    /// True once for each time that the host should take the lock from its holder.
    pub fn wants_lock(&mut self) -> bool {
        std::mem::take(&mut self.wants_lock)
    }

    /// Whether the leader is of an older version. Only a leader can upgrade the data, so the host should take the lock.
    pub fn wants_upgrade(&self) -> bool {
        !self.has_been_served && self.known.is_some_and(|known| known.version < self.version())
    }

    pub fn is_upgrading(&self) -> bool {
        self.is_upgrading
    }

    /// Whether it has ever heard from the store, which therefore must exist.
    pub fn knows_store(&self) -> bool {
        self.known.is_some()
    }

    /// How often to look for signs of life from the leader, if it depends on any.
    fn watchdog_period(&self) -> Option<u32> {
        let listens = |session: &Session| session.state.listens || session.has_parked();
        let is_waiting = !self.is_served()
            || self.sessions.iter().any(Session::expects_reply)
            || self.remotes.iter().any(|remote| remote.expects_reply);
        let listens = !self.remotes.is_empty() || self.sessions.iter().any(listens);
        let period = if is_waiting { Some(TICK) } else { listens.then_some(SLOW_TICK) };
        period.filter(|_| !self.leads)
    }
}

impl Machine for Member {
    fn phase(&self) -> Phase {
        match (self.is_shutting_down, self.has_been_served) {
            (true, _) if self.sessions.is_empty() && self.outputs.is_empty() => Phase::Closed,
            (true, _) => Phase::Closing,
            (false, true) => Phase::Ready,
            (false, false) => Phase::Loading,
        }
    }

    fn shut_down(&mut self) {
        self.is_shutting_down = true;
        self.end_remotes(true);
        let ids: Vec<_> = self.sessions.iter().map(|session| session.id).collect();
        ids.into_iter().for_each(|id| self.finish(Handle(id)));
    }

    /// After a failure, the leader serves the reads, and its next effects have the part fetched again.
    fn parts_settled(&mut self) -> Result<(), StoreError> {
        match (Parts::all().failure(), &mut self.copy) {
            (Some(cause), Some(copy)) if !self.has_been_served && !copy.is_current() => {
                return Err(StoreError::Load(cause));
            }
            (None, Some(copy)) => {
                copy.resume(&mut self.server)
                    .map_err(|cause| StoreError::corrupt("this tab's copy", &cause))?;
            }
            _ => {}
        }
        self.has_been_served |= self.is_served();
        Ok(())
    }

    fn tick(&mut self) {
        self.server.tick();
        self.was_called = false;
        match self.watchdog_period().map(|_| self.watchdog.tick()) {
            None => self.watchdog.reset(),
            Some(Verdict::StealLock) => self.wants_lock = true,
            Some(verdict) if verdict == Verdict::Probe || self.membership.is_none() => {
                self.broadcasts.push_back(Message::Probe)
            }
            Some(_) => {}
        }
    }

    fn next_delay(&mut self) -> Option<i64> {
        // Between calls the timer is left running, which costs less than setting it for each.
        let has_chores = self.was_called || self.server.next_due() != i64::MAX;
        if has_chores { Some(TICK.into()) } else { self.watchdog_period().map(i64::from) }
    }

    fn keeps_alive(&self) -> bool {
        true
    }
}
