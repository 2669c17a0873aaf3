//! Applying a primary's stream: each write, or whole transaction, as it came, and passing it on unchanged.

use super::Replicas;
use super::upstream::{Failure, PrimaryLink, Stage};
use crate::parts::Parts;
use crate::resp::{Args, Error, Outcome, Reply, RequestLimits, RequestParser, is};
use crate::server::admission::{check_arity, resolve};
use crate::server::catalog;
use crate::server::{Handle, Lookahead, Server};
use crate::table::{self, Command, Flags, Group, Traits};

#[derive(Default)]
pub(super) struct Stream {
    parser: RequestParser,
    /// How much of the input is the start of a transaction.
    queued: usize,
    /// The primary has asked for an acknowledgement.
    is_asked: bool,
}

/// The link has every right, so it is held to what a primary has reason to send.
fn belongs_in_stream(command: &Command) -> bool {
    command.flags.contains(Flags::WRITE) || command.has(Traits::MAY_REPLICATE | Traits::FROM_PRIMARY)
}

#[inline]
fn missing_parts(s: &Server, named: Option<&'static Command>, words: Args) -> Parts {
    // A replica only keeps libraries, and needs no Lua for that.
    let command = named
        .filter(|_| !words.is_empty())
        .and_then(|_| resolve(named, words).ok())
        .filter(|it| it.group != Group::Scripting);
    command.map_or(Parts::CORE, |command| s.missing_parts(command, words))
}

fn cannot_apply(words: Args, error: &Error) -> Failure {
    let name = String::from_utf8_lossy(&words[0][..words[0].len().min(64)]).to_ascii_uppercase();
    Failure::Permanent(format!("the primary's {name} command cannot be applied: {}", error.cause()))
}

impl PrimaryLink {
    pub(super) fn apply_stream(&mut self, s: &mut Server, replicas: &mut Replicas) -> Result<(), Failure> {
        let Self { handle, stage: Stage::Streaming(stream), input, .. } = self else { return Ok(()) };
        let changes = s.changes;
        let applied = match stream.apply_units(s, *handle, input) {
            Ok(applied) => applied,
            Err(failure) => {
                // Part of a transaction may be in. Only a full sync can mend that.
                replicas.drop_all(s);
                s.end_history();
                return Err(failure);
            }
        };
        if applied > 0 {
            s.replication.history.database = s.clients[*handle].database;
            s.append_to_backlog(&input[..applied], s.changes != changes);
            input.drain(..applied);
            input.shrink_to(2 * input.len().max(1 << 20));
            // Or a message would be delivered again after a restart. A write is noted by its commit.
            if s.effects.pending_len() == 0 {
                s.note_position();
            }
        }
        if std::mem::take(&mut stream.is_asked) {
            self.owed_flush = Some(s.replication.history.offset());
            self.acknowledge(s);
        }
        Ok(())
    }
}

impl Stream {
    /// Returns how many bytes have been applied.
    fn apply_units(&mut self, s: &mut Server, link: Handle, input: &[u8]) -> Result<usize, Failure> {
        let mut applied = 0;
        let mut previous = None;
        let mut out = Reply::default();
        let mut lookahead = Lookahead::default();
        loop {
            let rest = &input[applied + self.queued..];
            let len = self.parser.parse(rest, RequestLimits::NONE).map_err(|error| {
                Failure::Permanent(format!(
                    "the primary's stream is damaged: {}",
                    String::from_utf8_lossy(&error.0)
                ))
            })?;
            let Some(len) = len else { return Ok(applied) };
            lookahead.step(s, s.clients[link].database, &rest[len..]);
            let words = self.parser.words(rest);
            let name = words.first().copied().unwrap_or(b"ping");
            previous = table::find_again(previous, name);
            let missing = missing_parts(s, previous, &words);
            if !missing.is_empty() && missing.exist() {
                // The stream goes on from here when they have come, or with the next heartbeat.
                missing.request();
                return Ok(applied);
            }
            let has = |traits| previous.is_some_and(|command| command.has(traits));
            match self.queued {
                1.. if has(Traits::RUNS_TRANSACTION) => {
                    let (mut queued, mut parser) =
                        (&input[applied..][..self.queued], RequestParser::default());
                    while !queued.is_empty() {
                        let Some(words) = parser.take(&mut queued) else {
                            return Err(cannot_apply(&words, &"it has an empty command".into()));
                        };
                        let outcome = apply(s, link, table::find(words[0]), &words, &mut out);
                        outcome.map_err(|error| cannot_apply(&words, &error))?;
                    }
                }
                queued if queued > 0 || has(Traits::BEGINS_TRANSACTION) => {
                    self.queued += len;
                    continue;
                }
                _ if has(Traits::HEARTBEAT) => {}
                _ if has(Traits::ASKS_REPLICA) && !words[1..].starts_with(&catalog::COMMAND) => {
                    self.is_asked |= words.get(1).is_some_and(|word| is(word, "getack"))
                }
                _ => apply(s, link, previous, &words, &mut out)
                    .map_err(|error| cannot_apply(&words, &error))?,
            }
            applied += std::mem::take(&mut self.queued) + len;
            s.settle();
        }
    }
}

#[inline]
fn apply(
    s: &mut Server,
    link: Handle,
    named: Option<&'static Command>,
    words: Args,
    out: &mut Reply,
) -> Outcome {
    let command = resolve(named, words).map_err(|_| "Minium has no such command")?;
    if command.has(Traits::ASKS_REPLICA) && words[1..].starts_with(&catalog::COMMAND) {
        return apply(s, link, table::find(words[1]), &words[1..], out);
    }
    if !belongs_in_stream(command) {
        return if command.has(Traits::BEGINS_TRANSACTION | Traits::HEARTBEAT) {
            Ok(())
        } else {
            Err("it is no write".into())
        };
    }
    check_arity(command, words)?;
    out.bytes.clear();
    s.call_for_primary(link, command, words, out);
    match &out.bytes[..] {
        [b'-', message @ .., _, _] => Err(Error::join(&[message])),
        _ => Ok(()),
    }
}
