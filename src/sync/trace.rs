//! Running writes so that they can be undone.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::reading::{Reader, keys_of, outcome_of};
use super::rules::{MIXED, Reach, Rules};
use super::values::{self, Step};
use crate::data::Data;
use crate::resp::{Args, Outcome, Reply};
use crate::server::handlers::{Handler, Interceptor};
use crate::server::{Handle, Server};
use crate::table::{Command, Flags};

/// What some commands have done to the synced keys.
#[derive(Default, Serialize, Deserialize)]
pub struct Trace {
    /// Those that they have read or written. A key may be there more than once.
    pub keys: Vec<ByteBuf>,
    /// Run last to first, they undo the writes.
    pub steps: Vec<Step>,
}

impl Trace {
    pub fn append(&mut self, later: Self) {
        self.keys.extend(later.keys);
        self.steps.extend(later.steps);
    }

    pub fn undo(&self, s: &mut Server) {
        let mut reader = Reader::default();
        for step in self.steps.iter().rev() {
            // It can fail only if the data has been damaged, and the next comparison with the server mends that.
            _ = reader.each(&step.commands, &mut |command, args| repeat(s, command, args));
        }
    }
}

/// Runs a write that has been made before, here or elsewhere. Nothing expires meanwhile.
pub fn repeat(s: &mut Server, command: &'static Command, args: Args) -> Outcome {
    let was_replaying = std::mem::replace(&mut s.keys.replaying, true);
    let mut out = Reply::default();
    s.call_nested(command, args, &mut out);
    s.keys.replaying = was_replaying;
    outcome_of(&out.bytes)
}

/// Runs `action` as this connection, in database 0.
pub fn as_connection<R>(s: &mut Server, handle: Handle, action: impl FnOnce(&mut Server) -> R) -> R {
    let current = std::mem::replace(&mut s.current, handle);
    let database = std::mem::take(&mut s.client().database);
    let result = s.within(0, action);
    s.client().database = database;
    s.current = current;
    result
}

/// Runs `action` with no subscriber hearing of it.
pub fn unannounced<R>(s: &mut Server, action: impl FnOnce(&mut Server) -> R) -> R {
    let withheld = s.pubsub.withheld.replace(Vec::new());
    let result = action(s);
    s.pubsub.withheld = withheld;
    result
}

/// Runs a script's handler, and the script to its end.
pub fn run_to_end(s: &mut Server, handler: Handler, args: Args, out: &mut Reply) -> Outcome {
    handler(s, args, out)?;
    if let Some(interpreter) = s.gate.script.as_ref().and(s.scripts.interpreter.clone()) {
        interpreter.finish(s, out);
        s.effects.replaced = true;
    }
    Ok(())
}

/// Holds commands to the rules of a mutation, and traces them.
pub struct Tracer {
    rules: Rc<Rules>,
    /// Otherwise the writes need no undoing.
    keeps_steps: bool,
    trace: RefCell<Trace>,
    /// Once a script has done either of these, it may not do the other.
    has_written: Cell<bool>,
    has_used_local: Cell<bool>,
}

impl Tracer {
    /// For a mutation, which cannot use anything local.
    pub fn of_mutation(rules: Rc<Rules>, keeps_steps: bool) -> Self {
        Self { keeps_steps, has_written: Cell::new(true), ..Self::undecided(rules) }
    }

    /// For a command that may turn out not to be a mutation.
    pub fn undecided(rules: Rc<Rules>) -> Self {
        let (trace, has_written, has_used_local) = Default::default();
        Self { rules, keeps_steps: true, trace, has_written, has_used_local }
    }

    /// Also returns whether a write to a synced key was made.
    pub fn follow(self, s: &mut Server, action: &mut dyn FnMut(&mut Server, &Self)) -> (Trace, bool) {
        let tracer = Rc::new(self);
        let outer = s.interceptor.replace(tracer.clone());
        action(s, &tracer);
        s.interceptor = outer;
        (tracer.trace.take(), tracer.has_written.get())
    }

    pub fn note_key(&self, key: &[u8]) {
        let keys = &mut self.trace.borrow_mut().keys;
        if keys.last().is_none_or(|last| last != key) {
            keys.push(ByteBuf::from(key));
        }
    }
}

impl Interceptor for Tracer {
    fn run(
        &self,
        s: &mut Server,
        handler: Handler,
        command: &'static Command,
        args: Args,
        out: &mut Reply,
    ) -> Outcome {
        if command.script_word.is_some() {
            return run_to_end(s, handler, args, out);
        }
        let writes = command.flags.contains(Flags::WRITE);
        match self.rules.reach(command, args, s.keys.selected)? {
            Reach::Nothing => return handler(s, args, out),
            Reach::Local if self.has_written.get() => return Err(MIXED),
            Reach::Local => {
                self.has_used_local.set(true);
                return handler(s, args, out);
            }
            Reach::Synced if writes && self.has_used_local.get() => return Err(MIXED),
            Reach::Synced => keys_of(command, args).iter().for_each(|key| self.note_key(args[key.index])),
        }
        self.has_written.set(self.has_written.get() || writes);
        if !writes || !self.keeps_steps {
            return handler(s, args, out);
        }
        let (trace, named) = (&mut *self.trace.borrow_mut(), keys_of(command, args));
        let first = trace.steps.len();
        let outcome = values::capture(s, handler, command, args, out, &mut trace.steps);
        // The steps of linked keys come last.
        let is_linked = |step: &&Step| named.iter().all(|key| args[key.index] != step.key);
        let linked = trace.steps[first..].iter().rev().take_while(is_linked);
        trace.keys.extend(linked.map(|step| ByteBuf::from(&step.key[..])));
        outcome
    }
}
