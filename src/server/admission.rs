//! Whether a command may run now, in the order in which Redis decides it.

use super::gate::Verdict;
use super::stored_command::StoredCommand;
use super::{Caller, Handle, KeyRefusal, Mode, Reason, Server, StorageState};
use crate::resp::{Args, Error, Outcome, Reply, until_nul};
use crate::table::{self, Command, Flags, Traits};

/// How much of an unknown command its error repeats.
const MAX_QUOTED: usize = 128;

fn clipped(word: &[u8], len: usize) -> &[u8] {
    until_nul(&word[..word.len().min(len)])
}

#[cold]
#[inline(never)]
pub fn unknown_command(args: Args) -> Error {
    let mut quoted = Vec::new();
    for arg in &args[1..] {
        let Some(room) = MAX_QUOTED.checked_sub(quoted.len()).filter(|room| *room > 0) else { break };
        quoted.extend([b"'", clipped(arg, room), b"' "].concat());
    }
    let lead: &[u8] = if args.len() > 1 { b"', with args beginning with: " } else { b"'" };
    Error::join(&[b"ERR unknown command '", clipped(args[0], MAX_QUOTED), lead, &quoted])
}

#[cold]
#[inline(never)]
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
#[inline(always)]
pub fn resolve(named: Option<&'static Command>, args: Args) -> Outcome<&'static Command> {
    let command = named.ok_or_else(|| unknown_command(args))?;
    if command.subcommands.is_empty() || args.len() == 1 {
        return Ok(command);
    }
    table::find_subcommand(command, args[1]).ok_or_else(|| unknown_subcommand(command, args[1]))
}

#[inline]
pub fn check_arity(command: &Command, args: Args) -> Outcome {
    let needed = usize::from(command.arity.unsigned_abs());
    let fits = args.len() == needed || command.arity < 0 && args.len() > needed;
    match fits {
        true => Ok(()),
        false if command.traits.contains(Traits::UPPER_CASE) => {
            Err(Error::arity(&command.name.to_ascii_uppercase()))
        }
        false => Err(Error::arity(command.name)),
    }
}

impl Server {
    /// Returns `false` for a command that has been queued or put off.
    #[inline]
    pub(super) fn admit(&mut self, command: &'static Command, args: Args, out: &mut Reply) -> Outcome<bool> {
        check_arity(command, args)?;
        if self.client().mode.intersects(Mode::NEEDS_ADMISSION)
            || self.pause.is_some()
            || self.saving.storage != StorageState::Ample
            || self.protocols.restricts()
            || self.may_be_over_limit()
            || !self.missing_parts(command, args).is_empty()
        {
            return self.admit_with_care(command, args, out);
        }
        self.was_out_of_memory = false;
        Ok(true)
    }

    #[inline(never)]
    fn admit_with_care(&mut self, command: &'static Command, args: Args, out: &mut Reply) -> Outcome<bool> {
        match self.screen(command) {
            Verdict::Check => {}
            Verdict::Run => return Ok(true),
            Verdict::Wait(reason) => {
                self.postpone(reason, command, args);
                return Ok(false);
            }
        }
        if !self.is_known_here(command) {
            return Err(unknown_command(args));
        }
        let mode = self.client().mode;
        if self.needs_password(self.current) && !command.flags.contains(Flags::NO_AUTH) {
            return Err("NOAUTH Authentication required.".into());
        }
        if mode.contains(Mode::MULTI) && command.flags.contains(Flags::NO_MULTI) {
            return Err("ERR Command not allowed inside a transaction".into());
        }
        self.authorize(command, args)?;
        let missing = self.missing_parts_on(self.current, command, args);
        if !missing.is_empty() && self.wait_for_parts(missing, command, args)? {
            return Ok(false);
        }
        let flags = if command.has(Traits::RUNS_TRANSACTION) {
            self.client().transaction.flags
        } else {
            self.flags_of(command, args)
        };
        match self.check_keys(command, args, Caller::Connection(flags)) {
            Ok(()) => {}
            Err(KeyRefusal::Redirection(redirection)) if command.has(Traits::RUNS_TRANSACTION) => {
                self.take_transaction(self.current);
                self.reply_error(&redirection, out);
                return Ok(false);
            }
            Err(refusal) => return Err(refusal.into()),
        }
        let queued = self.client().outbox.len();
        self.was_out_of_memory = self.is_over_limit();
        let client = self.client();
        client.early_messages = client.outbox.len().saturating_sub(queued);
        if self.was_out_of_memory && flags.contains(Flags::DENYOOM) {
            return Err(Error::OUT_OF_MEMORY);
        }
        self.check_role(flags | (command.flags & Flags::STALE))?;
        if mode.contains(Mode::SUBSCRIBED) && !out.is_resp3() && !command.has(Traits::WHILE_SUBSCRIBED) {
            let rule =
                "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context";
            return Err(Error::quoting("ERR Can't execute '", command.name.as_bytes(), rule));
        }
        if !command.flags.contains(Flags::ALLOW_BUSY) {
            self.refuse_if_busy()?;
        }
        if mode.intersects(Mode::MONITOR | Mode::REPLICA)
            && flags.intersects(Flags::WRITE | Flags::MAY_WRITE | Flags::READONLY)
        {
            return Err("ERR Replica can't interact with the keyspace".into());
        }
        if self.pause.as_ref().is_some_and(|pause| pause.holds(command, flags))
            && !mode.intersects(Mode::SERVER)
            && !self.gate.is_lifted
        {
            self.postpone(Reason::Pause, command, args);
            return Ok(false);
        }
        if mode.contains(Mode::MULTI) && !command.has(Traits::NEVER_QUEUED) {
            self.queue(StoredCommand::new(command, args), flags)?;
            out.status("QUEUED");
            return Ok(false);
        }
        if !self.check_storage(command, args, flags)? {
            return Ok(false);
        }
        self.guard()
            .filter(|_| !self.gate.is_lifted)
            .map_or(Ok(true), |guard| guard.admit(self, command, args))
    }

    /// For a running command that is about to make writes with these flags, which its own do not show. Returns `false`
    /// if it has been put off.
    pub fn admit_writes(&mut self, command: &'static Command, args: Args, flags: Flags) -> Outcome<bool> {
        self.was_out_of_memory = self.is_over_limit();
        if self.was_out_of_memory && flags.contains(Flags::DENYOOM) {
            return Err(Error::OUT_OF_MEMORY);
        }
        self.check_role(flags)?;
        if self.pause.is_some() {
            self.postpone(Reason::Pause, command, args);
            return Ok(false);
        }
        self.check_storage(command, args, flags)
    }

    fn queue(&mut self, stored: StoredCommand, flags: Flags) -> Outcome {
        let limit = self.config.client_query_buffer_limit.min(self.command_allowance());
        let parts = self.parts_of(stored.command, &stored.words());
        let transaction = &mut self.client().transaction;
        if (transaction.bytes + stored.size()) as i64 > limit {
            return Err(format!("ERR a transaction can queue {limit} bytes at the most").into());
        }
        if !transaction.failed {
            transaction.queue(stored, flags, parts);
        }
        Ok(())
    }

    /// Answers a connection's command with an error, in place of [`Server::execute`].
    pub fn refuse(&mut self, handle: Handle, command: Option<&Command>, error: Error, out: &mut Reply) {
        self.current = handle;
        self.reject(command, error, out);
    }

    /// Refuses a command before it runs, which dooms the transaction that it was meant for.
    #[cold]
    pub(super) fn reject(&mut self, command: Option<&Command>, mut error: Error, out: &mut Reply) {
        let client = self.client();
        client.transaction.failed = client.mode.contains(Mode::MULTI);
        if let Some(command) = command {
            self.stats.of(command).rejected += 1;
            if command.has(Traits::RUNS_TRANSACTION) {
                self.take_transaction(self.current);
                let cause = error.0.strip_prefix(b"ERR ").unwrap_or(&error.0);
                error = Error::join(&[b"EXECABORT Transaction discarded because of: ", cause]);
            }
        }
        self.reply_error(&error, out);
    }
}
