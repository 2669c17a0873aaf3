//! Trying mutations on a gateway's copy, to learn their effects. The copy is left as it was.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::super::deciding::Candidate;
use super::super::directory::Key;
use super::super::session::Session;
use crate::resp::Error;
use crate::server::{Handle, Message, Server, Transcript};
use crate::sync::rules::Rules;
use crate::sync::trace::{Trace, as_connection};

pub enum Verdict {
    /// These effects apply it.
    Applied(Vec<u8>),
    Rejected(Error),
    /// Its outcome depends on these keys, and Redis has not been told to watch them.
    Unwatched(Vec<Key>),
}

/// The mutations of one transaction, each on top of the last. It must be ended.
pub struct Trial<'a> {
    rules: &'a Rc<Rules>,
    watched: &'a BTreeSet<Key>,
    trace: Trace,
    transcript: Option<Transcript>,
    was_read_only: bool,
    messages: Option<Vec<Message>>,
}

impl<'a> Trial<'a> {
    pub fn begin(s: &mut Server, rules: &'a Rc<Rules>, watched: &'a BTreeSet<Key>) -> Self {
        Self {
            rules,
            watched,
            trace: Trace::default(),
            transcript: s.effects.replace_transcript(Some(Transcript::default())),
            was_read_only: std::mem::take(&mut s.config.replica_read_only),
            messages: s.pubsub.withheld.replace(Vec::new()),
        }
    }

    pub fn run(&mut self, s: &mut Server, session: &Session, candidate: &Candidate) -> Verdict {
        if let Some(refusal) = &candidate.refusal {
            return Verdict::Rejected(Error::join(&[&refusal.0]));
        }
        as_connection(s, session.handle, |s| {
            // The user's rights may have changed since it came.
            if let Err(error) = candidate.authorize(s, session) {
                return Verdict::Rejected(error);
            }
            s.effects.take_transcript();
            let (trace, outcome) = candidate.mutation.run(s, self.rules, session.skew(), true);
            let effects = s.effects.take_transcript();
            // Redis itself works out the result of a command that it gets as it was made.
            let is_as_made = effects == candidate.mutation.commands && candidate.is_single_command();
            let is_unwatched = |key: &&serde_bytes::ByteBuf| !self.watched.contains(&key[..]);
            let unwatched: Vec<Key> =
                trace.keys.iter().filter(is_unwatched).map(|key| key[..].into()).collect();
            if !unwatched.is_empty() && !is_as_made {
                trace.undo(s);
                return Verdict::Unwatched(unwatched);
            }
            self.trace.append(trace);
            outcome.map_or_else(Verdict::Rejected, |()| Verdict::Applied(effects))
        })
    }

    pub fn end(self, s: &mut Server, link: Handle) {
        as_connection(s, link, |s| self.trace.undo(s));
        s.effects.replace_transcript(self.transcript);
        s.config.replica_read_only = self.was_read_only;
        s.pubsub.withheld = self.messages;
    }
}
