//! A command, a transaction or a script, as a device queues it. It is applied whole or not at all.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::reading::{each_command, outcome_of};
use super::rules::Rules;
use super::trace::{Trace, Tracer};
use super::values;
use crate::resp::{Args, Error, Outcome, Reply};
use crate::server::Server;
use crate::table::{self, Command};

const WATCH_FAILED: Error =
    Error::new("CONFLICT A key that the transaction watched has another value on the server");
const KEY_TAKEN: Error =
    Error::new("CONFLICT The device had this key before it synced, and the server has another value for it");

/// It is stored, so its fields are part of the stored format.
#[derive(Default, Serialize, Deserialize)]
pub struct Mutation {
    /// By the device's clock.
    pub made_at: i64,
    #[serde(with = "serde_bytes")]
    pub commands: Vec<u8>,
    /// Each watched key with the digest of its value, or 0 if it was absent.
    pub guards: Vec<(ByteBuf, u64)>,
    /// The written keys that were going to expire, and when.
    pub deadlines: Vec<(ByteBuf, i64)>,
    /// The commands build a key that the device had before it synced, and whose value the one guard has. They run
    /// only if the key is absent.
    pub is_upload: bool,
}

/// Of a key in the selected database, as a guard has it.
pub fn digest_of(s: &mut Server, key: &[u8]) -> u64 {
    let is_there = s.keys.contains(key);
    s.report_notices();
    s.keys.database().table().get(key).filter(|_| is_there).map_or(0, |entry| values::digest(entry.value()))
}

fn call(s: &mut Server, command: &'static Command, args: Args) -> Outcome {
    let mut out = Reply::default();
    s.call_on_behalf(command, args, &mut out);
    outcome_of(&out.bytes)
}

impl Mutation {
    /// Runs it for the current connection, in database 0. `skew` is how far this store's clock is ahead of the device's.
    ///
    /// If it fails, its writes have been undone, and the trace has only its keys. Without `keeps_steps` it must be a
    /// single command and no script, as such a command writes nothing if it fails.
    pub fn run(&self, s: &mut Server, rules: &Rc<Rules>, skew: i64, keeps_steps: bool) -> (Trace, Outcome) {
        let mut outcome = Ok(());
        s.keys.made_at = Some(self.made_at.saturating_add(skew).min(s.keys.now()));
        let (mut trace, _) = Tracer::of_mutation(rules.clone(), keeps_steps).follow(s, &mut |s, tracer| {
            self.guards.iter().for_each(|(key, _)| tracer.note_key(key));
            outcome = self.run_traced(s, rules, skew);
        });
        s.keys.made_at = None;
        if outcome.is_err() {
            trace.undo(s);
            trace.steps.clear();
        }
        (trace, outcome)
    }

    fn run_traced(&self, s: &mut Server, rules: &Rules, skew: i64) -> Outcome {
        for (key, expected) in &self.guards {
            match (self.is_upload, digest_of(s, key)) {
                (true, 0) => {}
                (true, found) => return if found == *expected { Ok(()) } else { Err(KEY_TAKEN) },
                (false, found) if found != *expected => return Err(WATCH_FAILED),
                (false, _) => {}
            }
        }
        // A write to a key that has expired since would have gone with it. It must not bring it back for good.
        let now = s.keys.now();
        let has_passed = |deadline: i64| deadline.max(deadline.saturating_add(skew)) <= now;
        let mut lapsed = Vec::new();
        for (key, deadline) in &self.deadlines {
            if has_passed(*deadline) && !s.keys.contains(key) {
                lapsed.push(&key[..]);
            }
        }
        s.report_notices();
        each_command(&self.commands, &mut |command, args| {
            rules.check_caller(command, args)?;
            call(s, command, args)
        })?;
        let delete = table::find(b"del").expect("a command");
        for key in lapsed {
            // The words of a mutation are not trusted, so this goes for a key only if its commands have made it.
            if s.keys.contains(key) {
                call(s, delete, &[b"DEL", key])?;
            }
        }
        Ok(())
    }
}
