//! Taking a device's mutations: each in its turn, once, and as its user.

use super::ledger::Ledger;
use super::session::{Session, Stage, send};
use super::{Authority, Hub};
use crate::resp::{Args, Error, Outcome};
use crate::server::acl::{Context, Vetting};
use crate::server::{Server, StoredCommand};
use crate::sync::message::{Down, Push, WINDOW, bytes};
use crate::sync::mutation::{Mutation, digest_of};
use crate::sync::reading::{DAMAGED, each_command, missing_parts};
use crate::table::{Command, Flags, ScriptWord};

/// Clocks that are this close count as one, so that both sides work out the very same deadlines.
const TOLERATED_SKEW_MS: i64 = 5000;

const NO_WRITE: Error = Error::new("ERR a device can send only writes, scripts and calls of functions");

/// A mutation as it has come.
pub struct Candidate {
    pub mutation: Mutation,
    commands: Vec<StoredCommand>,
    /// Why it is not to run.
    pub refusal: Option<Error>,
}

impl Candidate {
    fn read(bytes: &[u8]) -> Self {
        let decoded = postcard::from_bytes::<Mutation>(bytes).ok();
        let is_damaged = decoded.is_none();
        let (mutation, mut commands) = (decoded.unwrap_or_default(), Vec::new());
        let outcome = each_command(&mutation.commands, &mut |command, args| {
            let is_script = matches!(command.script_word, Some(ScriptWord::Source | ScriptWord::Function));
            commands.push(StoredCommand::new(command, args));
            if is_script || command.flags.contains(Flags::WRITE) { Ok(()) } else { Err(NO_WRITE) }
        });
        Self { mutation, commands, refusal: outcome.err().or(is_damaged.then_some(DAMAGED)) }
    }

    pub fn has_script(&self) -> bool {
        self.commands.iter().any(|it| it.command.script_word.is_some())
    }

    pub fn is_single_command(&self) -> bool {
        self.commands.len() == 1 && !self.has_script() && self.mutation.guards.is_empty()
    }

    /// It uploads the very value that the server has, so it needs no right to write.
    fn is_needless(&self, s: &mut Server, session: &Session) -> bool {
        let [(key, digest)] = &self.mutation.guards[..] else { return false };
        self.mutation.is_upload && session.has(key) && *digest != 0 && digest_of(s, key) == *digest
    }

    fn flags(&self) -> Flags {
        let adds =
            self.has_script() || self.commands.iter().any(|it| it.command.flags.contains(Flags::DENYOOM));
        if adds { Flags::WRITE | Flags::DENYOOM } else { Flags::WRITE }
    }

    /// Whether the current connection's user may make it.
    pub fn authorize(&self, s: &mut Server, session: &Session) -> Outcome {
        // A guard tells whether a key has some value.
        if !self.mutation.guards.iter().all(|(key, _)| session.has(key)) {
            return Err("NOPERM No permissions to access a key".into());
        }
        self.commands.iter().try_for_each(|stored| {
            let (command, words) = (stored.command, stored.words());
            if s.is_disabled_for(s.current, command) {
                return Err(crate::server::admission::unknown_command(&words));
            }
            s.check_permission(command, &words, Context::TopLevel).map_err(|denial| {
                Error::join(&[b"NOPERM ", &denial.message(s.client().user_name(), command, &words)])
            })
        })
    }
}

impl Session {
    pub fn skew(&self) -> i64 {
        if self.skew.unsigned_abs() < TOLERATED_SKEW_MS as u64 { 0 } else { self.skew }
    }

    /// Returns `false` if `command` has been put off. After an error the mutation can be tried again later.
    fn vet(
        &self,
        s: &mut Server,
        command: &'static Command,
        args: Args,
        candidate: &mut Candidate,
        writes_here: bool,
    ) -> Outcome<bool> {
        if candidate.is_needless(s, self) {
            let mutation = Mutation { made_at: candidate.mutation.made_at, ..Mutation::default() };
            *candidate = Candidate { mutation, commands: Vec::new(), refusal: None };
            return Ok(!writes_here || s.admit_writes(command, args, Flags::WRITE)?);
        }
        if candidate.refusal.is_none() {
            candidate.refusal = candidate.authorize(s, self).err();
        }
        if candidate.refusal.is_some() {
            return Ok(!writes_here || s.admit_writes(command, args, Flags::WRITE)?);
        }
        let missing = missing_parts(s, &candidate.mutation.commands);
        if !missing.exist() {
            candidate.refusal = missing.refusal();
            return Ok(true);
        }
        if s.wait_for_parts(missing, command, args)?
            || writes_here && !s.admit_writes(command, args, candidate.flags())?
        {
            return Ok(false);
        }
        match s.vet(command, args, &candidate.commands) {
            Vetting::Waiting => return Ok(false),
            Vetting::Refused(error) => candidate.refusal = Some(error),
            Vetting::Passed => {}
        }
        Ok(true)
    }
}

impl Hub {
    /// `command` and `args` have brought it. They run again if a mutation has to wait.
    pub(super) fn take_push(&mut self, s: &mut Server, command: &'static Command, args: Args, push: &Push) {
        let Some(session) = self.sessions.activate(s.current) else { return };
        if matches!(session.stage, Stage::Greeting) {
            return;
        }
        session.settle(push.settled);
        session.skew = session.skew.min(s.keys.now().saturating_sub(push.now));
        let decided = session.record.decided;
        let writes_here = matches!(self.authority, Authority::Own(_));
        for (number, mutation) in &push.mutations {
            // Those before it are repeats, and one after it has overtaken one that was passed over.
            let next = session.record.decided + session.inbox.len() + 1;
            if *number != next || next > session.hello.settled.saturating_add(WINDOW) {
                continue;
            }
            let mut candidate = Candidate::read(mutation);
            match session.vet(s, command, args, &mut candidate, writes_here) {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    send(s, session.handle, &Down::Stalled(bytes(&error.0)));
                    break;
                }
            }
            if let Authority::Upstream(gateway) = &mut self.authority {
                gateway.accept(session, candidate);
                continue;
            }
            let may_fail_halfway = !candidate.is_single_command();
            let error = candidate
                .refusal
                .or_else(|| candidate.mutation.run(s, &self.rules, session.skew(), may_fail_halfway).1.err());
            session.record.decide(candidate.mutation.made_at, error.as_ref().map(|error| &error.0[..]));
        }
        if session.record.decided != decided {
            Ledger::store(s, &session.name, &mut session.record);
        }
    }
}

impl Session {
    pub fn settle(&mut self, settled: u64) {
        self.hello.settled = self.hello.settled.max(settled.min(self.record.decided));
        self.record.settle(self.hello.settled);
    }
}
