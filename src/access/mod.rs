//! Users who log in with an app's own token: asking the host about them, and keeping them within their limits.
//!
//! The host has two hooks, `authenticate` and `validate`, and the engine does no I/O. So a command that needs one is
//! put off, the host takes a [`Question`], and its [`Answer`] has the command run again. What a user may do with each
//! command is decided by its [`Grant`](crate::server::acl::Grant).

pub mod commands;
mod key_names;
mod listing;
mod logins;
mod questions;
mod sessions;
mod writes;

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use questions::Questions;
pub use questions::{Answer, Login, Question};
use sessions::Sessions;
use writes::Rates;

use crate::data::Listing;
use crate::resp::{Args, Outcome, Reply};
use crate::server::acl::{Guard, Vetting};
use crate::server::{Block, Handle, Server, StoredCommand};
use crate::table::Command;

#[derive(Clone, Copy)]
pub struct Options {
    /// The host has a `validate`.
    pub validates: bool,
    /// How long an answer of `authenticate` serves before it is asked again.
    pub recheck_ms: i64,
    /// How long a connection has to send its token again, after hibernation has dropped that.
    pub resend_ms: i64,
}

/// No cell stays borrowed while the server runs, since that calls back.
pub struct Access {
    options: Options,
    sessions: RefCell<Sessions>,
    questions: RefCell<Questions>,
    rates: RefCell<Rates>,
    /// The connections whose commands are to run again.
    resumable: RefCell<VecDeque<Handle>>,
}

impl Access {
    /// From now on an outside connection needs a token or a password. It must come before the first of them.
    pub fn install(s: &mut Server, options: Options) {
        s.acl.guard = Some(Rc::new(Self {
            options,
            sessions: RefCell::default(),
            questions: RefCell::default(),
            rates: RefCell::default(),
            resumable: RefCell::default(),
        }));
    }

    pub fn of(s: &Server) -> Option<Rc<Self>> {
        (s.acl.guard.clone()? as Rc<dyn Any>).downcast().ok()
    }

    pub fn next_question(&self, s: &mut Server) -> Option<Question> {
        let question = self.questions.borrow_mut().unasked.pop_front();
        self.schedule(s);
        question
    }

    /// An answer that comes after its connection has gone, or after a newer question, is dropped.
    pub fn answer(&self, s: &mut Server, connection: Handle, id: u32, answer: Answer) {
        self.questions.borrow_mut().answers.push_back((connection, id, answer));
        // A suspended script has the server to itself, and a tick follows its end.
        if !s.gate.is_suspended() {
            s.keys.clock.advance();
            self.take_answers(s);
            self.resume_commands(s);
        }
        self.schedule(s);
    }

    fn take_answers(&self, s: &mut Server) {
        let answers = std::mem::take(&mut self.questions.borrow_mut().answers);
        for (handle, id, answer) in answers {
            let mut sessions = self.sessions.borrow_mut();
            let Some(session) = sessions.get(handle) else { continue };
            if session.recheck.take_if(|asked| *asked == id).is_some() {
                drop(sessions);
                self.end_recheck(s, handle, answer);
            } else if let Some(wait) = session.wait.as_mut().filter(|wait| wait.id == id) {
                wait.answer = Some(answer);
                self.resumable.borrow_mut().push_back(handle);
            }
        }
    }

    fn put_off(&self, s: &mut Server, command: &'static Command, args: Args) {
        s.set_block(s.current, Block::Paused(StoredCommand::new(command, args)));
        self.schedule(s);
    }

    fn resume_commands(&self, s: &mut Server) {
        while !s.gate.is_suspended() {
            let Some(handle) = self.resumable.borrow_mut().pop_front() else { break };
            s.resume_connection(handle);
            // The command may have been refused before it came to the answer, which no later one may use.
            if s.clients.get_mut(handle).is_some_and(|client| client.block.is_none())
                && let Some(session) = self.sessions.borrow_mut().get(handle)
            {
                session.wait = None;
            }
        }
    }

    fn schedule(&self, s: &mut Server) {
        let (sessions, questions) = (self.sessions.borrow(), self.questions.borrow());
        let has_work = !questions.unasked.is_empty()
            || !questions.answers.is_empty()
            || !self.resumable.borrow().is_empty()
            || key_names::has_work(s);
        // A host that hibernates asks again only while something else keeps it awake.
        let recheck = sessions.rechecks.first().filter(|_| !s.host.hibernates);
        let timers = [sessions.ends.first(), sessions.holds.first(), recheck];
        s.acl.guard_due = if has_work { Some(i64::MIN) } else { timers.into_iter().flatten().min() };
    }
}

impl Guard for Access {
    fn admit(&self, s: &mut Server, command: &'static Command, args: Args) -> Outcome<bool> {
        self.refuse_if_expired(s)?;
        // A host that hibernates has no timer for them.
        if s.host.hibernates {
            let now = s.keys.now();
            self.start_rechecks(s, now);
            self.schedule(s);
        }
        // An answer that has waited for a script may take the user's rights away.
        if !self.questions.borrow().answers.is_empty() && !s.gate.is_suspended() {
            self.resumable.borrow_mut().push_back(s.current);
            self.put_off(s, command, args);
            return Ok(false);
        }
        match self.vet_command(s, command, args) {
            Vetting::Passed => Ok(true),
            Vetting::Waiting => Ok(false),
            Vetting::Refused(error) => Err(error),
        }
    }

    fn vet(
        &self,
        s: &mut Server,
        command: &'static Command,
        args: Args,
        writes: &[StoredCommand],
    ) -> Vetting {
        self.vet_stored(s, command, args, writes)
    }

    fn charge_script(&self, s: &mut Server, command: &Command, args: Args) -> Outcome {
        self.charge_script_write(s, command, args)
    }

    fn list(&self, s: &mut Server, listing: Listing, args: Args, out: &mut Reply) -> Outcome {
        let outcome = listing::answer(s, listing, args, out);
        self.schedule(s);
        outcome
    }

    fn tick(&self, s: &mut Server) {
        let now = s.keys.clock.read();
        self.take_answers(s);
        self.end_expired(s, now);
        self.start_rechecks(s, now);
        let released = self.sessions.borrow_mut().holds.take_due(now);
        self.resumable.borrow_mut().extend(released);
        self.resume_commands(s);
        self.rates.borrow_mut().prune(now);
        key_names::advance(s);
        self.schedule(s);
    }

    fn forget(&self, s: &mut Server, handle: Handle) {
        self.sessions.borrow_mut().remove(handle);
        self.schedule(s);
    }

    fn put_to_sleep(&self, s: &Server, handle: Handle) -> Option<Vec<u8>> {
        self.save_login(s, handle)
    }

    fn wake(&self, s: &mut Server, handle: Handle, login: &[u8]) -> bool {
        self.restore_login(s, handle, login)
    }
}
