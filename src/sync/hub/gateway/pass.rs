//! One transaction of a gateway's, from its watches to its outcome.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::super::directory::Key;
use super::super::session::{Session, Stage, send};
use super::super::sessions::Sessions;
use super::markers::{self, BARRIER, COUNT, LINEAGE, Lineage};
use super::trial::{Trial, Verdict};
use crate::resp::{Answer, Error};
use crate::server::acl::hex;
use crate::server::{CommandLink, Handle, Server};
use crate::sync::history::{Position, Record};
use crate::sync::message::Down;
use crate::sync::reading::{each_command, keys_of};
use crate::sync::rules::Rules;

const MAX_MUTATIONS: usize = 1024;
const MAX_DEVICES: usize = 256;
/// A device whose passes have been called off so often gets one to itself, for one mutation.
const CONFLICTS_BEFORE_ALONE: u32 = 2;
/// With these Redis refuses a write only for now.
const PASSING_ERRORS: [&[u8]; 9] = [
    b"OOM",
    b"READONLY",
    b"LOADING",
    b"BUSY",
    b"MISCONF",
    b"NOREPLICAS",
    b"MASTERDOWN",
    b"NOAUTH",
    b"MINIUM-",
];

/// What a reply answers, where that matters.
#[derive(Clone, Copy)]
pub enum Tag {
    /// A device's mutation with this number.
    Effect(Handle, u64),
    Exec,
}

#[derive(PartialEq)]
pub enum Awaited {
    Barrier,
    Exec,
    Nothing,
}

struct Member {
    handle: Handle,
    /// The last of its mutations that the pass may have.
    last: u64,
    /// What it had asked for before the barrier was written.
    ticket: u64,
}

pub struct Pass {
    members: Vec<Member>,
    watched: BTreeSet<Key>,
    pub barrier: Vec<u8>,
    pub has_passed_barrier: bool,
    moves_count: bool,
    has_refused_effect: bool,
    pub awaited: Awaited,
    pub started: i64,
    pub was_called_off: bool,
    pub most_conflicts: u32,
}

impl Pass {
    pub fn begin(
        s: &mut Server,
        sessions: &mut Sessions,
        queue: &mut VecDeque<Handle>,
        link: &mut CommandLink<Tag>,
        moves_count: bool,
    ) -> Self {
        let mut pass = Self {
            members: Vec::new(),
            watched: [LINEAGE.into()].into(),
            barrier: hex(&s.random.u128(..).to_le_bytes()),
            has_passed_barrier: false,
            moves_count,
            has_refused_effect: false,
            awaited: Awaited::Barrier,
            started: s.keys.clock.read(),
            was_called_off: false,
            most_conflicts: 0,
        };
        let mut room = MAX_MUTATIONS;
        while let Some(handle) =
            queue.front().copied().filter(|_| room > 0 && pass.members.len() < MAX_DEVICES)
        {
            let is_alone =
                sessions.get(handle).is_some_and(|it| it.inbox.conflicts >= CONFLICTS_BEFORE_ALONE);
            if is_alone && !pass.members.is_empty() {
                break;
            }
            queue.pop_front();
            if let Some(session) = sessions.get(handle) {
                room -= pass.add(session, if is_alone { 1 } else { room });
            }
            if is_alone {
                break;
            }
        }
        if Lineage::read(s).is_none_or(|(lineage, _)| !lineage.is_current(s)) {
            pass.watched.insert(COUNT.into());
        }
        // Redis removes an expired key when it is looked up, so the replica then lacks it too.
        for name in [&b"EXISTS"[..], b"WATCH"] {
            let words: Vec<&[u8]> =
                [name].into_iter().chain(pass.watched.iter().map(|key| &key[..])).collect();
            link.send(s, None, &words);
        }
        link.send(s, None, &[b"SET", BARRIER, &pass.barrier]);
        pass
    }

    /// Returns how many mutations it has taken.
    fn add(&mut self, session: &Session, most: usize) -> usize {
        let inbox = &session.inbox;
        self.watched.insert(markers::record_key(&session.name).into());
        self.watched.extend(inbox.learned.iter().cloned());
        // A key that others keep writing would call off every pass, so a plain write then goes without.
        for candidate in
            inbox.mutations.iter().take(most).filter(|it| inbox.conflicts == 0 || !it.is_single_command())
        {
            self.watched.extend(candidate.mutation.guards.iter().map(|(key, _)| key[..].into()));
            _ = each_command(&candidate.mutation.commands, &mut |command, args| {
                self.watched.extend(keys_of(command, args).iter().map(|key| args[key.index].into()));
                Ok(())
            });
        }
        let taken = inbox.mutations.len().min(most);
        let last = session.record.decided + taken as u64;
        self.members.push(Member { handle: session.handle, last, ticket: inbox.ticket });
        taken
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        self.members.iter().map(|member| member.handle)
    }

    pub fn forget(&mut self, handle: Handle) {
        self.members.retain(|member| member.handle != handle);
    }

    /// After an error Redis may be tried again later.
    pub fn take_answer(
        &mut self,
        sessions: &mut Sessions,
        tag: Option<Tag>,
        answer: Answer,
    ) -> Result<(), Vec<u8>> {
        match (tag, answer) {
            (_, Answer::Error(error)) if PASSING_ERRORS.iter().any(|code| error.starts_with(code)) => {
                return Err(refusal(&error));
            }

            // Redis lacks the command, or the gateway's user may not run it. The next pass stores that.
            (Some(Tag::Effect(handle, number)), Answer::Error(error)) => {
                self.has_refused_effect = true;
                let session = sessions.get_mut(handle).filter(|_| self.handles().any(|it| it == handle));
                let candidate = session.and_then(|session| {
                    session.inbox.mutations.get_mut(number.checked_sub(session.record.decided + 1)? as usize)
                });
                candidate.into_iter().for_each(|it| it.refusal = Some(Error::join(&[&error])));
            }
            (Some(Tag::Exec), Answer::Error(error)) if !self.has_refused_effect => {
                return Err(refusal(&error));
            }
            (Some(Tag::Exec), answer) => {
                self.awaited = Awaited::Nothing;
                self.was_called_off = answer == Answer::Null;
                for handle in self.members.iter().map(|member| member.handle) {
                    let Some(inbox) = sessions.get_mut(handle).map(|session| &mut session.inbox) else {
                        continue;
                    };
                    inbox.conflicts = if self.was_called_off {
                        inbox.conflicts + 1
                    } else {
                        inbox.conflicts.saturating_sub(1)
                    };
                    self.most_conflicts = self.most_conflicts.max(inbox.conflicts);
                }
            }
            (None, Answer::Error(error)) => return Err(refusal(&error)),

            _ => {}
        }
        Ok(())
    }

    /// The replica has all that Redis had when it began to watch.
    pub fn submit(
        &mut self,
        s: &mut Server,
        sessions: &mut Sessions,
        rules: &Rc<Rules>,
        link: &mut CommandLink<Tag>,
        position: &mut Position,
    ) {
        let (mut effects, mut markers) = (Vec::new(), Vec::new());
        match Lineage::read(s).filter(|(lineage, _)| lineage.is_current(s)) {
            None if self.watched.contains(COUNT) => Lineage::write_next(s, &mut markers),
            None => {}
            Some((lineage, now)) => {
                *position = now;
                let mut trial = Trial::begin(s, rules, &self.watched);
                let mut welcomed = Vec::new();
                for member in &self.members {
                    let Some(session) = sessions.activate(member.handle) else { continue };
                    session.owes_message |= member.ticket > session.ticket;
                    session.ticket = session.ticket.max(member.ticket);
                    if matches!(session.stage, Stage::Greeting) {
                        welcomed.push(member.handle);
                    } else {
                        decide(s, session, member.last, &mut trial, &mut effects, &mut markers);
                    }
                }
                trial.end(s, link.handle());
                for handle in welcomed {
                    sessions
                        .get_mut(handle)
                        .into_iter()
                        .for_each(|it| greet(s, it, &lineage, now, &mut markers));
                }
                if self.moves_count || !effects.is_empty() {
                    crate::resp::write_command(&mut markers, &[b"INCR", COUNT]);
                }
            }
        }
        self.awaited = Awaited::Exec;
        link.send(s, None, &[b"MULTI"]);
        for (tag, commands) in effects.iter().map(|(tag, it)| (Some(*tag), it)).chain([(None, &markers)]) {
            _ = each_command(commands, &mut |_, args| {
                link.send(s, tag, args);
                Ok(())
            });
        }
        link.send(s, Some(Tag::Exec), &[b"EXEC"]);
    }
}

fn refusal(error: &[u8]) -> Vec<u8> {
    [b"ERR Redis refuses the gateway: ", error].concat()
}

/// A device is welcomed only with a record that Redis has, so a new one waits for the next pass.
fn greet(
    s: &mut Server,
    session: &mut Session,
    lineage: &Lineage,
    position: Position,
    markers: &mut Vec<u8>,
) {
    let stored = markers::record(s, &session.name);
    let is_new = stored.is_none();
    match Record::resume(stored, &session.hello, position, &mut lineage.gaps.iter().copied()) {
        Ok(record) => {
            markers::write_record(markers, &session.name, &record);
            if !is_new {
                session.record = record;
                session.begin_round(s, Some(position));
            }
        }
        Err(refusal) => {
            send(s, session.handle, &Down::Refused(refusal));
            s.close(session.handle);
        }
    }
}

fn decide(
    s: &mut Server,
    session: &mut Session,
    last: u64,
    trial: &mut Trial,
    effects: &mut Vec<(Tag, Vec<u8>)>,
    markers: &mut Vec<u8>,
) {
    // Its record has gone from Redis, or another gateway has written one that it cannot follow.
    let Some(mut record) =
        markers::record(s, &session.name).filter(|it| it.decided == session.record.decided)
    else {
        return s.close(session.handle);
    };
    record.settle(session.hello.settled);
    let mut learned = Vec::new();
    for candidate in session.inbox.mutations.iter().take(last.saturating_sub(record.decided) as usize) {
        match trial.run(s, session, candidate) {
            Verdict::Applied(commands) => {
                record.decide(candidate.mutation.made_at, None);
                effects.push((Tag::Effect(session.handle, record.decided), commands));
            }
            Verdict::Rejected(error) => record.decide(candidate.mutation.made_at, Some(&error.0)),
            Verdict::Unwatched(keys) => {
                learned = keys;
                break;
            }
        }
    }
    if record.decided > session.record.decided {
        markers::write_record(markers, &session.name, &record);
        if session.inbox.conflicts == 0 {
            session.inbox.learned.clear();
        }
    }
    session.inbox.learned.extend(learned);
}
