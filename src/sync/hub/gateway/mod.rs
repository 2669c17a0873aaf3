//! A hub whose store is a replica of Redis, and which has Redis apply the devices' mutations.
//!
//! It works in *passes*, one at a time and for many devices at once:
//!
//! 1. Redis watches the devices' records and the keys that their mutations use.
//! 2. The gateway writes a barrier, and waits for that to reach its replica. The replica is then current.
//! 3. It tries the mutations on the replica, and sends their effects and the new records as one transaction.
//!
//! So Redis runs no script of a device's, and each mutation gets the same checks as on any other server. A device hears
//! the outcome when its record comes back in Redis's stream, together with the effects.

mod markers;
mod pass;
mod trial;

use std::collections::VecDeque;
use std::rc::Rc;

use markers::{BARRIER, COUNT, RECORD_PREFIX};
use pass::{Awaited, Pass, Tag};

use super::KIND;
use super::deciding::Candidate;
use super::directory::Key;
use super::session::{Session, Stage, send};
use super::sessions::Sessions;
use crate::replication::{LinkState, Replication, Upstream};
use crate::resp::Args;
use crate::server::{CommandLink, Handle, Server, close_link};
use crate::sync::history::Position;
use crate::sync::message::{Down, bytes};
use crate::sync::rules::Rules;

const PAUSE_AFTER_FAILURE_MS: i64 = 500;
const PASS_TIMEOUT_MS: i64 = 30_000;
/// How soon the count moves on after devices have been sent changes.
const COUNT_DELAY_MS: i64 = 1000;

/// What a device has asked for, and Redis has yet to do.
#[derive(Default)]
pub struct Inbox {
    /// Those that follow its record's.
    mutations: VecDeque<Candidate>,
    /// Keys that the first of them has turned out to use.
    learned: Vec<Key>,
    /// How many passes in a row have been called off for a key that changed.
    conflicts: u32,
    /// A ticket that is met by the next barrier.
    ticket: u64,
    is_queued: bool,
    is_trailing: bool,
}

impl Inbox {
    pub fn len(&self) -> u64 {
        self.mutations.len() as u64
    }
}

#[derive(Default)]
pub struct Gateway {
    link: Option<CommandLink<Tag>>,
    pass: Option<Pass>,
    /// The devices that wait for a pass.
    queue: VecDeque<Handle>,
    position: Position,
    /// Devices that have had changes since the count last moved. If Redis went back to a backup from before those,
    /// only a later count would show it.
    trailing: Vec<Handle>,
    /// When a pass is to move the count, even if nothing else needs one.
    count_due: Option<i64>,
    /// No pass starts before this.
    resting_until: i64,
    has_news: bool,
}

fn has_lost_stream(s: &Server) -> bool {
    let state = Replication::of(s).and_then(|it| it.upstream.as_ref().map(Upstream::state));
    matches!(state, Some(LinkState::Down | LinkState::Stopped))
}

impl Gateway {
    pub fn position(&self) -> Position {
        self.position
    }

    pub fn due(&self) -> i64 {
        match &self.pass {
            _ if self.has_news || !self.trailing.is_empty() && self.count_due.is_none() => i64::MIN,
            Some(pass) => pass.started + PASS_TIMEOUT_MS,
            None if self.queue.is_empty() => {
                self.count_due.map_or(i64::MAX, |due| due.max(self.resting_until))
            }
            None => self.resting_until,
        }
    }

    pub fn attend_to(&mut self, session: &mut Session) {
        if !std::mem::replace(&mut session.inbox.is_queued, true) {
            self.queue.push_back(session.handle);
        }
    }

    pub fn accept(&mut self, session: &mut Session, candidate: Candidate) {
        session.inbox.mutations.push_back(candidate);
        self.attend_to(session);
    }

    pub fn ask_for_barrier(&mut self, session: &mut Session, ticket: u64) {
        session.inbox.ticket = ticket;
        self.attend_to(session);
    }

    /// For the message that the device is about to be sent.
    pub fn position_for(&mut self, session: &mut Session) -> Position {
        if session.has_data() && !std::mem::replace(&mut session.inbox.is_trailing, true) {
            self.trailing.push(session.handle);
        }
        self.position
    }

    pub fn note_closed(&mut self, handle: Handle) {
        self.has_news |= self.link.as_ref().is_some_and(|link| link.is(handle));
        self.queue.retain(|queued| *queued != handle);
        self.trailing.retain(|trailing| *trailing != handle);
        if let Some(pass) = &mut self.pass {
            pass.forget(handle);
        }
    }

    /// Gives up the pass, whose transaction Redis may or may not run. Its devices wait for another.
    pub fn start_over(&mut self, s: &mut Server) {
        close_link(&mut self.link, s);
        if let Some(pass) = self.pass.take() {
            self.queue.extend(pass.handles());
        }
    }

    /// Takes an effect on a marker.
    pub fn take_marker(&mut self, s: &Server, sessions: &mut Sessions, args: Args) {
        if args[1] == BARRIER {
            if let Some(pass) = self.pass.as_mut().filter(|pass| args.get(2) == Some(&&pass.barrier[..])) {
                pass.has_passed_barrier = true;
            }
        } else if args[1] == COUNT {
            self.position.count = markers::count(s).unwrap_or(0).max(self.position.count);
            self.count_due = None;
            for handle in std::mem::take(&mut self.trailing) {
                if let Some(session) = sessions.activate(handle) {
                    (session.inbox.is_trailing, session.owes_message) = (false, true);
                }
            }
        } else if let Some(name) = args[1].strip_prefix(RECORD_PREFIX)
            && let Some(session) = sessions.named(name).and_then(|handle| sessions.activate(handle))
            && let Some(record) =
                markers::record(s, name).filter(|_| !matches!(session.stage, Stage::Greeting))
            && let Some(decided) = record.decided.checked_sub(session.record.decided)
        {
            session.inbox.mutations.drain(..decided.min(session.inbox.len()) as usize);
            session.record = record;
        }
    }

    /// All effects so far must have been routed.
    pub fn advance(&mut self, s: &mut Server, sessions: &mut Sessions, rules: &Rc<Rules>) {
        let now = s.keys.clock.read();
        self.has_news = false;
        self.count_due = (!self.trailing.is_empty()).then(|| self.count_due.unwrap_or(now + COUNT_DELAY_MS));
        if let Err(error) = self.advance_pass(s, sessions, rules, now) {
            for handle in self.pass.iter().flat_map(Pass::handles) {
                // A greeting waits, and the device's own timeout ends that.
                if let Some(session) = sessions.get_mut(handle).filter(|it| it.inbox.len() > 0) {
                    session.inbox.mutations.clear();
                    send(s, handle, &Down::Stalled(bytes(&error)));
                } else if sessions.get(handle).is_some_and(|it| matches!(it.stage, Stage::Greeting)) {
                    s.clients.push(handle, &mut s.keys.clock, |out| out.error(&error));
                }
            }
            self.start_over(s);
            self.resting_until = now + PAUSE_AFTER_FAILURE_MS;
        }
        let is_wanted = !self.queue.is_empty() || self.count_due.is_some_and(|due| due <= now);
        self.resting_until = self.resting_until.min(now + PAUSE_AFTER_FAILURE_MS);
        if self.pass.is_none() && is_wanted && self.resting_until <= now && !s.shutting_down {
            self.begin_pass(s, sessions, now);
        }
    }

    fn advance_pass(
        &mut self,
        s: &mut Server,
        sessions: &mut Sessions,
        rules: &Rc<Rules>,
        now: i64,
    ) -> Result<(), Vec<u8>> {
        let (Some(link), Some(pass)) = (&mut self.link, &mut self.pass) else { return Ok(()) };
        while let Some((tag, answer)) = link.take(s) {
            pass.take_answer(sessions, tag, answer)?;
        }
        if pass.awaited == Awaited::Barrier
            && pass.has_passed_barrier
            && link.unanswered() == 0
            && link.is_open(s)
        {
            pass.submit(s, sessions, rules, link, &mut self.position);
        }
        if pass.awaited == Awaited::Nothing {
            if pass.was_called_off {
                // Gateways that collide should not do so again.
                self.resting_until = now + s.random.i64(0..=pass.most_conflicts.min(20).into()) / 2;
            }
            for handle in self.pass.take().iter().flat_map(Pass::handles) {
                let Some(session) = sessions.get_mut(handle) else { continue };
                session.inbox.is_queued = false;
                let has_work = session.inbox.len() > 0 || session.inbox.ticket > session.ticket;
                if has_work || matches!(session.stage, Stage::Greeting) {
                    self.attend_to(session);
                }
            }
        } else if !link.is_open(s)
            || has_lost_stream(s)
            || !(0..PASS_TIMEOUT_MS).contains(&(now - pass.started))
        {
            return Err(b"ERR the gateway cannot reach Redis".into());
        }
        Ok(())
    }

    fn begin_pass(&mut self, s: &mut Server, sessions: &mut Sessions, now: i64) {
        let Some(address) = s.config.replicaof.clone() else { return };
        if self.link.as_ref().is_none_or(|link| !link.is_open(s)) {
            let login = [s.config.masteruser.clone(), s.config.masterauth.clone()];
            self.link = Some(CommandLink::open(s, KIND, address.url(), [&login[0], &login[1]]));
        }
        let Some(link) = &mut self.link else { return };
        let moves_count = self.count_due.is_some_and(|due| due <= now);
        self.pass = Some(Pass::begin(s, sessions, &mut self.queue, link, moves_count));
    }
}
