//! Applying a primary's stream: each write, or whole transaction, as it came, and passing it on unchanged.

use super::upstream::{Failure, Link, Stage};
use crate::resp::{Args, Error, Outcome, Reply, RequestLimits, RequestParser, is};
use crate::server::admission::{check_arity, resolve};
use crate::server::{Handle, Lookahead, Server};
use crate::table::{self, Command, Flags};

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
    command.flags.contains(Flags::WRITE)
        || matches!(
            command.name,
            "select" | "publish" | "spublish" | "pfcount" | "script|load" | "script|flush"
        )
}

fn cannot_apply(words: Args, error: &Error) -> Failure {
    let name = String::from_utf8_lossy(&words[0][..words[0].len().min(64)]).to_ascii_uppercase();
    Failure::Lasting(format!("the primary's {name} command cannot be applied: {}", error.cause()))
}

impl Server {
    pub(super) fn apply_stream(&mut self, link: &mut Link) -> Result<(), Failure> {
        let Link { handle, stage: Stage::Streaming(stream), input, .. } = link else { return Ok(()) };
        let changes = self.changes;
        let applied = self.apply_units(*handle, stream, input).inspect_err(|_| {
            // Part of a transaction may be in. Only a full sync can mend that.
            self.drop_replicas();
            self.end_history();
        })?;
        if applied > 0 {
            self.replication.history.database = self.clients[*handle].database;
            self.append_to_backlog(&input[..applied], self.changes != changes);
            input.drain(..applied);
            input.shrink_to(2 * input.len().max(1 << 20));
            // Or a message would be delivered again after a restart. A write is noted by its commit.
            if self.effects.pending_len() == 0 {
                self.note_position();
            }
        }
        if std::mem::take(&mut stream.is_asked) {
            let offset = self.replication.history.offset();
            self.replication.upstream.iter_mut().for_each(|it| it.owed_flush = Some(offset));
            self.acknowledge(*handle);
        }
        Ok(())
    }

    /// Returns how many bytes have been applied.
    fn apply_units(&mut self, link: Handle, stream: &mut Stream, input: &[u8]) -> Result<usize, Failure> {
        let (mut applied, mut previous, mut out) = (0, None, Reply::default());
        let mut lookahead = Lookahead::default();
        loop {
            let rest = &input[applied + stream.queued..];
            let len = stream.parser.parse(rest, RequestLimits::NONE).map_err(|error| {
                Failure::Lasting(format!(
                    "the primary's stream is damaged: {}",
                    String::from_utf8_lossy(&error.0)
                ))
            })?;
            let Some(len) = len else { return Ok(applied) };
            lookahead.step(self, self.clients[link].database, &rest[len..]);
            let words = stream.parser.words(rest);
            let name = words.first().copied().unwrap_or(b"ping");
            previous = table::find_again(previous, name);
            match (previous.map_or("", |command| command.name), stream.queued) {
                ("exec", 1..) => {
                    let (mut queued, mut parser) =
                        (&input[applied..][..stream.queued], RequestParser::default());
                    while !queued.is_empty() {
                        let Some(words) = parser.take(&mut queued) else {
                            return Err(cannot_apply(&words, &"it has an empty command".into()));
                        };
                        let outcome = self.apply(link, table::find(words[0]), &words, &mut out);
                        outcome.map_err(|error| cannot_apply(&words, &error))?;
                    }
                }
                ("multi", _) | (_, 1..) => {
                    stream.queued += len;
                    continue;
                }
                ("ping", _) => {}
                ("replconf", _) => stream.is_asked |= words.get(1).is_some_and(|word| is(word, "getack")),
                _ => self
                    .apply(link, previous, &words, &mut out)
                    .map_err(|error| cannot_apply(&words, &error))?,
            }
            applied += std::mem::take(&mut stream.queued) + len;
            self.settle();
        }
    }

    #[inline]
    fn apply(
        &mut self,
        link: Handle,
        named: Option<&'static Command>,
        words: Args,
        out: &mut Reply,
    ) -> Outcome {
        let command = resolve(named, words).map_err(|_| "Minium has no such command")?;
        if !belongs_in_stream(command) {
            return if matches!(command.name, "multi" | "ping") {
                Ok(())
            } else {
                Err("it is no write".into())
            };
        }
        check_arity(command, words)?;
        out.bytes.clear();
        self.call_for_primary(link, command, words, out);
        match &out.bytes[..] {
            [b'-', message @ .., _, _] => Err(Error::join(&[message])),
            _ => Ok(()),
        }
    }
}
