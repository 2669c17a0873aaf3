//! Making mutations of the writes that an app runs.

use std::cell::RefCell;
use std::rc::Rc;

use serde_bytes::ByteBuf;

use super::Device;
use super::queue::{Echo, Pending};
use crate::data::Data;
use crate::resp::{Args, Error, Outcome, Reply, write_command};
use crate::server::handlers::{Handler, Interceptor};
use crate::server::{Mode, Server, Transcript};
use crate::sync::mutation::{Mutation, digest_of};
use crate::sync::reading::{keys_of, outcome_of};
use crate::sync::rules::{Reach, Rules, TAKES_LOCK, is_lock_script};
use crate::sync::trace::{Trace, Tracer, run_to_end};
use crate::table::{Command, Effect, Flags, ScriptWord, Traits};

const UNDECLARED: Error = Error::new(
    "OFFLINE A script whose KEYS are all local cannot write a synced key: name that key among them",
);
const WATCHED_SEARCH: Error = Error::new(
    "OFFLINE The server cannot check a search that a transaction has read: read the keys that matter instead",
);

/// The mutation that a transaction, or one command, is making.
#[derive(Default)]
struct Draft {
    commands: Vec<u8>,
    has_script: bool,
    trace: Trace,
    effects: Vec<u8>,
}

pub struct Recorder {
    rules: Rc<Rules>,
    /// `Some` during EXEC.
    draft: RefCell<Option<Draft>>,
}

impl Recorder {
    pub fn new(rules: Rc<Rules>) -> Self {
        Self { rules, draft: RefCell::default() }
    }

    /// Whether a write or a script may make a mutation.
    fn may_sync(&self, command: &Command, args: Args, database: usize) -> Outcome<bool> {
        if command.script_word.is_none() {
            return Ok(self.rules.reach(command, args, database)? == Reach::Synced);
        }
        let keys = keys_of(command, args);
        let is_local = !keys.is_empty() && keys.iter().all(|key| self.rules.local.matches(args[key.index]));
        Ok(database == 0 && !is_local && !command.flags.contains(Flags::READONLY))
    }

    /// A command that cannot be queued refuses the whole transaction, before any of it has run.
    fn check_transaction(&self, s: &Server) -> Outcome {
        let queued = s.clients[s.current].transaction.commands.iter();
        for stored in queued.take_while(|it| it.command.effect != Some(Effect::Selects)) {
            if stored.command.flags.contains(Flags::WRITE) {
                let words = stored.words();
                if self.may_sync(stored.command, &words, s.keys.selected)? {
                    self.rules.check_caller(stored.command, &words)?;
                }
            }
        }
        Ok(())
    }

    fn run_transaction(&self, s: &mut Server, handler: Handler, args: Args, out: &mut Reply) -> Outcome {
        let aborted =
            |error: Error| Error::join(&[b"EXECABORT Transaction discarded because of: ", &error.0]);
        if let Err(error) = self.check_transaction(s) {
            s.take_transaction(s.current);
            return Err(aborted(error));
        }
        let mut guards = Vec::new();
        for (database, key) in s.client().watched.clone() {
            if database == 0 && !self.rules.local.matches(&key) {
                guards.push((ByteBuf::from(&key[..]), s.within(0, |s| digest_of(s, &key))));
            }
        }
        let has_searched = !s.client().watched_searches.is_empty();
        self.draft.replace(Some(Draft::default()));
        let outcome = handler(s, args, out);
        let Some(draft) = self.draft.take().filter(|draft| !draft.commands.is_empty()) else {
            return outcome;
        };
        let refusal = has_searched.then_some(WATCHED_SEARCH);
        s.within(0, |s| self.queue(s, draft, guards, refusal)).map_err(aborted)
    }

    /// Undoes the writes if they cannot be queued.
    fn queue(
        &self,
        s: &mut Server,
        draft: Draft,
        guards: Vec<(ByteBuf, u64)>,
        refusal: Option<Error>,
    ) -> Outcome {
        let Draft { commands, has_script, mut trace, effects } = draft;
        trace.keys.extend(guards.iter().map(|(key, _)| key.clone()));
        let mut deadlines = Vec::new();
        for step in &trace.steps {
            let deadline = s.keys.database().table().get(&step.key).and_then(|entry| entry.deadline());
            deadlines.extend(deadline.map(|deadline| (ByteBuf::from(&step.key[..]), deadline)));
            deadlines.dedup();
        }
        let mutation = Mutation { made_at: s.keys.now(), commands, guards, deadlines, is_upload: false };
        let pending = Pending { mutation, has_script, trace, echo: Echo::of(&effects) };
        let queue = |device: &mut Device, s: &mut Server| match refusal.map_or(device.admit(&pending), Err) {
            Ok(()) => {
                device.enqueue(s, pending);
                Ok(())
            }
            Err(error) => {
                pending.trace.undo(s);
                Err(error)
            }
        };
        Device::run(s, queue).expect("the protocol runs no command of the app's")
    }

    fn record(
        &self,
        s: &mut Server,
        handler: Handler,
        command: &'static Command,
        args: Args,
        out: &mut Reply,
    ) -> Outcome {
        // The server may lack the script that a digest names.
        let source = match command.script_word {
            Some(ScriptWord::Digest) => s.interpreter().and_then(|it| it.source_of(args[1])),
            Some(ScriptWord::Source) => Some(args[1].to_vec()),
            _ => None,
        };
        if source.as_deref().is_some_and(is_lock_script) {
            return Err(TAKES_LOCK);
        }
        let (changes, reply_start) = (s.changes, out.bytes.len());
        let mut outcome = Ok(());
        s.effects.replace_transcript(Some(Transcript::default()));
        let (trace, has_written) = Tracer::undecided(self.rules.clone()).follow(s, &mut |s, tracer| {
            outcome = tracer.run(s, handler, command, args, out);
        });
        s.report_notices();
        if s.changes != changes && !s.effects.replaced {
            s.propagate(args);
        }
        let effects = s.effects.replace_transcript(None).map_or_else(Vec::new, |mut it| it.take());
        if !has_written {
            return outcome;
        }
        let outcome = outcome.and_then(|()| self.rules.check_caller(command, args));
        if outcome.is_err() || outcome_of(&out.bytes[reply_start..]).is_err() {
            trace.undo(s);
            return outcome;
        }
        let mut transaction = self.draft.borrow_mut();
        let mut alone = Draft::default();
        let draft = transaction.as_mut().unwrap_or(&mut alone);
        match &source {
            Some(source) => {
                write_command(&mut draft.commands, &[&[b"EVAL", &source[..]], &args[2..]].concat())
            }
            None => write_command(&mut draft.commands, args),
        }
        draft.has_script |= command.script_word.is_some();
        draft.trace.append(trace);
        draft.effects.extend(effects);
        drop(transaction);
        if alone.commands.is_empty() { Ok(()) } else { self.queue(s, alone, Vec::new(), None) }
    }
}

impl Interceptor for Recorder {
    fn run(
        &self,
        s: &mut Server,
        handler: Handler,
        command: &'static Command,
        args: Args,
        out: &mut Reply,
    ) -> Outcome {
        let is_script = command.script_word.is_some();
        if !command.flags.contains(Flags::WRITE) && !is_script || s.keys.replaying {
            let is_exec = command.has(Traits::RUNS_TRANSACTION) && s.client().mode.contains(Mode::MULTI);
            return if is_exec { self.run_transaction(s, handler, args, out) } else { handler(s, args, out) };
        }
        if self.may_sync(command, args, s.keys.selected)? {
            return if s.scripts.is_calling {
                Err(UNDECLARED)
            } else {
                self.record(s, handler, command, args, out)
            };
        }
        // A transaction's mutation is made when EXEC returns, so no script of it may be left for later.
        let is_hurried = is_script && self.draft.borrow().is_some();
        let outcome = if is_hurried { run_to_end(s, handler, args, out) } else { handler(s, args, out) };
        if s.keys.has_deadlines() {
            // That has it look for the next one.
            Device::run(s, |_, _| {});
        }
        outcome
    }
}
