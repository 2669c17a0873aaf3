//! The path from a command's words to its handler.

use super::error::until_nul;
use super::{Error, Handle, Outcome, Server};
use crate::commands::spec::{Command, Flags};
use crate::commands::{self, Args};
use crate::resp::Reply;

/// How much of an unknown command its error repeats.
const MAX_QUOTED: usize = 128;

fn clipped(word: &[u8], len: usize) -> &[u8] {
    until_nul(&word[..word.len().min(len)])
}

#[cold]
fn unknown_command(args: Args) -> Error {
    let mut quoted = Vec::new();
    for arg in &args[1..] {
        let Some(room) = MAX_QUOTED.checked_sub(quoted.len()).filter(|room| *room > 0) else { break };
        quoted.extend([b"'", clipped(arg, room), b"' "].concat());
    }
    let lead: &[u8] = if args.len() > 1 { b"', with args beginning with: " } else { b"'" };
    Error::join(&[b"ERR unknown command '", clipped(args[0], MAX_QUOTED), lead, &quoted])
}

#[cold]
fn unknown_subcommand(container: &Command, word: &[u8]) -> Error {
    let name = container.name.to_ascii_uppercase();
    Error::join(&[
        b"ERR unknown subcommand '",
        clipped(word, MAX_QUOTED),
        b"'. Try ",
        name.as_bytes(),
        b" HELP.",
    ])
}

/// Settles which command or subcommand `args` mean, given the one that their first word names.
#[inline]
fn resolve(named: Option<&'static Command>, args: Args) -> Outcome<&'static Command> {
    let mut command = named.ok_or_else(|| unknown_command(args))?;
    if !command.subcommands.is_empty() && args.len() > 1 {
        command = commands::find_subcommand(command, args[1])
            .ok_or_else(|| unknown_subcommand(command, args[1]))?;
    }
    let needed = usize::from(command.arity.unsigned_abs());
    if args.len() < needed || command.arity > 0 && args.len() > needed {
        return Err(Error::arity(command.name));
    }
    Ok(command)
}

impl Server {
    /// Runs a command that a connection sent, and appends the reply to `out`.
    #[inline]
    pub fn execute(&mut self, handle: Handle, named: Option<&'static Command>, args: Args, out: &mut Reply) {
        let client = &self.clients[handle];
        let authenticated = client.authenticated;
        (self.current, self.keys.selected, out.protocol) = (handle, client.database, client.protocol);
        self.keys.clock.advance();
        match resolve(named, args) {
            Ok(command) if authenticated || self.may_skip_password(command) => self.call(command, args, out),
            Ok(_) => out.error(b"NOAUTH Authentication required."),
            Err(error) => out.error(&error.0),
        }
    }

    fn may_skip_password(&self, command: &Command) -> bool {
        command.flags.contains(Flags::NO_AUTH) || self.config.requirepass.is_empty()
    }

    /// Runs a handler and records its effect.
    #[inline]
    fn call(&mut self, command: &'static Command, args: Args, out: &mut Reply) {
        let (reply_start, changes) = (out.bytes.len(), self.changes);
        self.effects.replaced = false;
        let outcome = command.run.map_or(Err(Error::SYNTAX), |run| run(self, args, out));
        if let Err(error) = outcome {
            out.bytes.truncate(reply_start);
            out.error(&error.0);
        }
        self.report_expired();
        if self.changes != changes && !self.effects.replaced {
            self.effects.push(self.keys.selected, args);
        }
        self.commands_processed += 1;
    }
}
