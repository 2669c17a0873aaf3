//! Reading commands that sync has stored or been sent.

use crate::parts::Parts;
use crate::resp::{Args, Error, Outcome, RequestParser};
use crate::server::Server;
use crate::server::admission::{check_arity, resolve};
use crate::table::{self, Command, keys};

pub const DAMAGED: Error = Error::new("ERR the commands are damaged");

/// Keeps its memory from one run of commands to the next.
#[derive(Default)]
pub struct Reader {
    parser: RequestParser,
    previous: Option<&'static Command>,
}

impl Reader {
    /// Takes the first command off `commands`, and gives it to `visit`.
    #[inline]
    pub fn next<R>(
        &mut self,
        commands: &mut &[u8],
        visit: impl FnOnce(&'static Command, Args) -> Outcome<R>,
    ) -> Outcome<R> {
        self.next_with_len(commands, |command, args, _| visit(command, args))
    }

    /// `visit` also gets the number of bytes that the command took.
    #[inline]
    pub fn next_with_len<R>(
        &mut self,
        commands: &mut &[u8],
        visit: impl FnOnce(&'static Command, Args, usize) -> Outcome<R>,
    ) -> Outcome<R> {
        let len = commands.len();
        let Some(words) = self.parser.take(commands) else {
            self.parser = RequestParser::default();
            return Err(DAMAGED);
        };
        self.previous = table::find_again(self.previous, words[0]);
        let command = resolve(self.previous, &words)?;
        check_arity(command, &words)?;
        visit(command, &words, len - commands.len())
    }

    /// Stops at the first error.
    pub fn each(
        &mut self,
        mut commands: &[u8],
        visit: &mut dyn FnMut(&'static Command, Args) -> Outcome,
    ) -> Outcome {
        while !commands.is_empty() {
            self.next(&mut commands, &mut *visit)?;
        }
        Ok(())
    }
}

pub fn each_command(commands: &[u8], visit: &mut dyn FnMut(&'static Command, Args) -> Outcome) -> Outcome {
    Reader::default().each(commands, visit)
}

/// What the commands need and the instance lacks.
pub fn missing_parts(s: &Server, commands: &[u8]) -> Parts {
    let mut missing = Parts::CORE;
    if !Parts::all().missing().is_empty() {
        _ = each_command(commands, &mut |command, args| {
            missing |= s.missing_parts(command, args);
            Ok(())
        });
    }
    missing
}

/// None if the words are malformed, as the command then fails.
pub fn keys_of(command: &Command, args: Args) -> keys::KeyUses {
    keys::of(command, args).unwrap_or_default()
}

/// The error, if that is what a reply is.
pub fn outcome_of(reply: &[u8]) -> Outcome {
    match reply {
        [b'-', message @ .., _, _] => Err(Error::join(&[message])),
        _ => Ok(()),
    }
}
