//! The limits on a user's writes, and showing them to the host's `validate`.

use std::collections::BTreeMap;

use super::sessions::{Subject, Wait};
use super::{Access, Answer, Question};
use crate::resp::{Args, Error, Outcome, write_command};
use crate::server::acl::{Grant, Vetting, is_write};
use crate::server::{Server, StoredCommand};
use crate::table::{Command, Group, Traits};

/// A user who has been idle may write this many milliseconds' worth of its rate at once.
const BURST_MS: f64 = 10_000.0;
const MAX_MESSAGE_CHARS: usize = 1000;
const TIMED_OUT: Error = Error::new("TRYAGAIN the server's validate did not answer in time");

/// For each user, the time by which its rate will have paid for all that it has written.
///
/// A write waits while that is more than a burst ahead. It is charged afterwards, so one of any size gets its turn.
#[derive(Default)]
pub struct Rates {
    paid_at: BTreeMap<Vec<u8>, f64>,
    next_pruning: i64,
}

impl Rates {
    /// When the user may write again, unless it may now.
    fn hold(&self, grant: &Grant, now: i64) -> Option<i64> {
        self.paid_at.get(&grant.user).map(|time| (time - BURST_MS).floor() as i64 + 1).filter(|it| *it > now)
    }

    fn charge(&mut self, grant: &Grant, load: Load, now: i64) {
        let seconds = f64::max(
            load.writes as f64 / grant.limits.writes_per_second,
            load.bytes as f64 / grant.limits.bytes_per_second,
        );
        match self.paid_at.get_mut(&grant.user) {
            Some(time) => *time = time.max(now as f64) + 1000.0 * seconds,
            None => _ = self.paid_at.insert(grant.user.clone(), now as f64 + 1000.0 * seconds),
        }
    }

    pub fn prune(&mut self, now: i64) {
        if now >= self.next_pruning {
            self.paid_at.retain(|_, time| *time > now as f64);
            self.next_pruning = now + BURST_MS as i64;
        }
    }
}

/// What some commands count for.
#[derive(Clone, Copy, Default)]
struct Load {
    writes: usize,
    bytes: usize,
    changes_keys: bool,
}

impl Load {
    /// Messages and scripts that only read count too, since the server holds them.
    fn add(mut self, command: &Command, args: Args) -> Self {
        let changes_keys = is_write(command, args);
        if changes_keys || command.has(Traits::MAY_REPLICATE) || command.group == Group::Scripting {
            self.writes += 1;
            self.bytes += args.iter().map(|word| word.len()).sum::<usize>();
            self.changes_keys |= changes_keys;
        }
        self
    }
}

fn check_size(grant: &Grant, bytes: usize) -> Outcome {
    let limit = grant.limits.write_bytes as usize;
    if bytes > limit { Err(format!("ERR a write can have {limit} bytes at the most").into()) } else { Ok(()) }
}

fn encode(writes: &[StoredCommand]) -> Vec<u8> {
    let mut bytes = Vec::new();
    writes.iter().for_each(|write| write_command(&mut bytes, &write.words()));
    bytes
}

/// Names are in upper case, so that no spelling slips past the hook.
fn words_for_host(write: &StoredCommand) -> Vec<String> {
    let mut words: Vec<String> =
        write.words().iter().map(|word| String::from_utf8_lossy(word).into()).collect();
    words
        .iter_mut()
        .take(1 + usize::from(write.command.is_subcommand()))
        .for_each(|it| it.make_ascii_uppercase());
    words
}

fn verdict_of(answer: Answer) -> Vetting {
    match answer {
        Answer::Passed => Vetting::Passed,
        Answer::Refused(message) => {
            let line =
                message.chars().take(MAX_MESSAGE_CHARS).map(|it| if it.is_control() { ' ' } else { it });
            Vetting::Refused(format!("REJECTED {}", line.collect::<String>()).into())
        }
        Answer::TimedOut | Answer::Login(_) => Vetting::Refused(TIMED_OUT),
    }
}

impl Access {
    /// For a command that the connection itself has sent.
    pub(super) fn vet_command(&self, s: &mut Server, command: &'static Command, args: Args) -> Vetting {
        if command.has(Traits::RUNS_TRANSACTION) && !s.client().transaction.failed {
            let queued = std::mem::take(&mut s.client().transaction.commands);
            let vetting = self.vet_stored(s, command, args, &queued);
            s.client().transaction.commands = queued;
            return vetting;
        }
        let load = Load::default().add(command, args);
        if load.changes_keys && self.options.validates {
            self.vet_stored(s, command, args, &[StoredCommand::new(command, args)])
        } else {
            self.limit(s, command, args, load)
        }
    }

    pub(super) fn vet_stored(
        &self,
        s: &mut Server,
        command: &'static Command,
        args: Args,
        writes: &[StoredCommand],
    ) -> Vetting {
        let load = writes.iter().fold(Load::default(), |load, write| load.add(write.command, &write.words()));
        let is_too_large = s.client().grant().is_some_and(|grant| check_size(grant, load.bytes).is_err());
        if !load.changes_keys || !self.options.validates || is_too_large {
            return self.limit(s, command, args, load);
        }
        let subject = Subject::Writes(encode(writes));
        let asked = self.sessions.borrow_mut().get_or_add(s.current).wait.take();
        let wait = match asked.filter(|wait| wait.subject == subject) {
            Some(Wait { answer: Some(answer), .. }) => return verdict_of(answer),
            Some(unanswered) => unanswered,
            None => {
                // A write that is rejected counts too, since it costs a call of the hook.
                let vetting = self.limit(s, command, args, load);
                if !matches!(vetting, Vetting::Passed) {
                    return vetting;
                }
                let user = String::from_utf8_lossy(s.client().user_name()).into();
                let commands = writes.iter().map(words_for_host).collect();
                let id = self
                    .questions
                    .borrow_mut()
                    .ask(s.current, Question { user, commands, ..Question::default() });
                Wait { id, subject, answer: None }
            }
        };
        self.sessions.borrow_mut().get_or_add(s.current).wait = Some(wait);
        self.put_off(s, command, args);
        Vetting::Waiting
    }

    fn limit(&self, s: &mut Server, command: &'static Command, args: Args, load: Load) -> Vetting {
        let Some(grant) = s.clients[s.current].grant().filter(|_| load.writes > 0) else {
            return Vetting::Passed;
        };
        if let Err(error) = check_size(grant, load.bytes) {
            return Vetting::Refused(error);
        }
        let now = s.keys.now();
        let hold = self.rates.borrow().hold(grant, now);
        if hold.is_some() {
            self.sessions.borrow_mut().holds.set(s.current, hold);
            self.put_off(s, command, args);
            return Vetting::Waiting;
        }
        self.rates.borrow_mut().charge(grant, load, now);
        self.sessions.borrow_mut().get_or_add(s.current).script_bytes = 0;
        Vetting::Passed
    }

    /// A script cannot wait, so it is the user's next write that does.
    pub(super) fn charge_script_write(&self, s: &mut Server, command: &Command, args: Args) -> Outcome {
        let load = Load::default().add(command, args);
        let Some(grant) = s.clients[s.current].grant().filter(|_| load.writes > 0) else { return Ok(()) };
        if let Some(session) = self.sessions.borrow_mut().get(s.current) {
            check_size(grant, session.script_bytes + load.bytes)?;
            session.script_bytes += load.bytes;
        }
        self.rates.borrow_mut().charge(grant, load, s.keys.now());
        Ok(())
    }
}
