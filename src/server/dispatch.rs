//! Running a command, and all that follows from it.

use super::admission::resolve;
use super::missing_parts::without_handler;
use super::scripts::runs_script;
use super::secrets::without_secrets;
use super::{Block, Handle, Mode, Server, StoredCommand, handlers};
use crate::resp::{Args, Error, Reply};
use crate::table::{Command, Flags, Traits};

/// A caller that never yields to its event loop starves the timer, so commands drive background work too.
const COMMANDS_PER_SLICE: u32 = 1024;
/// A command that Redis rates as fast, with no more and no longer words than this, cannot take a millisecond.
const MAX_QUICK_WORDS: usize = 64;
const MAX_QUICK_WORD_LEN: usize = 16 * 1024;
const MAX_QUICK_MICROSECONDS: i64 = 1000;

impl Server {
    /// Runs a command that a connection sent. Its reply, and any messages that it caused for its own
    /// connection, are appended to `out`. Those of the evictions that made room for it come before the reply.
    /// Returns whether there were such messages.
    #[inline(never)]
    pub fn execute(
        &mut self,
        handle: Handle,
        named: Option<&'static Command>,
        args: Args,
        out: &mut Reply,
    ) -> bool {
        self.keys.clock.advance();
        let named = named.filter(|command| !self.is_disabled_for(handle, command));
        let client = &mut self.clients[handle];
        client.last_active = self.keys.clock.coarse();
        (self.current, self.keys.selected, out.protocol) = (handle, client.database, client.protocol);
        self.keys.access.frozen = client.mode.contains(Mode::NO_TOUCH);
        let (mode, queued, reply_start) = (client.mode, client.outbox.len(), out.bytes.len());
        let earlier_effects = self.effects.pending_len();

        match resolve(named, args) {
            Ok(command) => {
                client.last_command = Some(command);
                match self.admit(command, args, out) {
                    Ok(true) => {
                        self.call(command, args, out);
                        if self.saving.can_reload && self.gate.script.is_none() {
                            let start = queued + reply_start + self.client().early_messages;
                            self.note_unstored_reply(command, args, start, &out.bytes[reply_start..]);
                        }
                    }
                    Ok(false) => {}
                    Err(error) => self.reject(Some(command), error, out),
                }
            }
            Err(error) => self.reject(None, error, out),
        }
        self.client().commands += 1;
        if self.gate.script.is_some() {
            self.end_command_in_suspension(out, reply_start, earlier_effects);
        } else {
            if (mode | self.client().mode)
                .intersects(Mode::LASTS_ONE_COMMAND | Mode::REPLY_OFF | Mode::REPLICA)
            {
                self.end_special_command(out, reply_start);
            }
            self.commands_since_slice += 1;
            if self.commands_since_slice == COMMANDS_PER_SLICE {
                self.work_in_background();
            }
            self.settle();
        }
        let has_messages = self.clients[handle].outbox.len() > queued;
        if has_messages {
            self.add_messages(handle, queued, reply_start, out);
        }
        has_messages
    }

    /// Moves the messages that a command has caused for its own connection to their places around its reply.
    #[inline(never)]
    fn add_messages(&mut self, handle: Handle, queued: usize, reply_start: usize, out: &mut Reply) {
        let client = &mut self.clients[handle];
        let reply_len = out.bytes.len().saturating_sub(reply_start);
        client.outbox.move_tail(queued, &mut out.bytes);
        if let early @ 1.. = std::mem::take(&mut client.early_messages)
            && let Some(reply_and_early) = out.bytes.get_mut(reply_start..reply_start + reply_len + early)
        {
            // A rotation, in less code.
            reply_and_early[..reply_len].reverse();
            reply_and_early[reply_len..].reverse();
            reply_and_early.reverse();
        }
    }

    /// Follows the command that has left a script unfinished, or another connection's between its slices.
    #[cold]
    fn end_command_in_suspension(&mut self, out: &mut Reply, reply_start: usize, earlier_effects: usize) {
        self.settings.is_promised = false;
        if self.gate.is_suspended() {
            self.end_special_command(out, reply_start);
        } else {
            self.suspend(out, reply_start, earlier_effects);
        }
    }

    /// Applies the modes that silence a reply, or that last for one command.
    #[cold]
    pub(super) fn end_special_command(&mut self, out: &mut Reply, reply_start: usize) {
        // It has not run yet, and the modes are for when it does.
        if matches!(self.client().block.as_deref(), Some(Block::Paused(_))) {
            return;
        }
        let client = self.client();
        let traits = client.last_command.map_or(Traits::empty(), |command| command.traits);
        if client.mode.intersects(Mode::REPLY_OFF | Mode::REPLY_SKIP)
            && !traits.contains(Traits::SUBSCRIPTION)
        {
            out.bytes.truncate(reply_start);
        }
        // A reply would break a replica's stream.
        if client.mode.contains(Mode::REPLICA) {
            client.mode.insert(Mode::REPLY_OFF);
        }
        client.mode.set(Mode::REPLY_SKIP, client.mode.contains(Mode::REPLY_SKIP_NEXT));
        client.mode.remove(Mode::REPLY_SKIP_NEXT);
        if !client.mode.contains(Mode::MULTI) && !traits.contains(Traits::KEEPS_CACHING) {
            client.mode.remove(Mode::CACHING);
        }
        if !client.mode.contains(Mode::MULTI) && !traits.contains(Traits::KEEPS_ASKING) {
            client.mode.remove(Mode::ASKING);
        }
    }

    /// Passes changes on to those who wait for them, once a whole command or transaction is done.
    #[inline]
    pub(crate) fn settle(&mut self) {
        debug_assert!(self.gate.script.is_none(), "half of a script would be seen");
        if self.blocking.any_signalled() && !self.gate.is_importing() {
            self.serve_blocked();
        }
        if self.tracking.has_broadcasts() {
            self.tracking.broadcast(&mut self.clients, &mut self.keys.clock);
        }
        if self.effects.feed.as_ref().is_some_and(|feed| !feed.is_empty()) {
            self.feed_backlog();
        }
        self.protocols.has_output |= self.effects.has_transcribed();
    }

    /// Runs a command as part of another one. It cannot block, and its effects are its own.
    #[inline(never)]
    pub fn call_nested(&mut self, command: &'static Command, args: Args, out: &mut Reply) {
        self.nesting += 1;
        self.call(command, args, out);
        self.nesting -= 1;
        self.effects.replaced = true;
        self.weight = Some(0);
    }

    /// Runs a command of the primary's stream, which is admitted already and decides itself what has expired.
    pub(crate) fn call_for_primary(
        &mut self,
        link: Handle,
        command: &'static Command,
        args: Args,
        out: &mut Reply,
    ) {
        (self.current, self.keys.selected) = (link, self.clients[link].database);
        self.client().last_command = Some(command);
        (self.keys.access.frozen, self.keys.replaying) = (false, true);
        self.call_nested(command, args, out);
        self.keys.replaying = false;
    }

    /// As [`Server::call_nested`], for a command that cannot wait: a script runs to its end at once.
    pub fn call_on_behalf(&mut self, command: &'static Command, args: Args, out: &mut Reply) {
        self.call_nested(command, args, out);
        if let Some(interpreter) = self.gate.script.as_ref().and(self.scripts.interpreter.clone()) {
            interpreter.finish(self, out);
        }
    }

    #[inline(always)]
    fn call(&mut self, command: &'static Command, args: Args, out: &mut Reply) {
        let is_quick = self.is_quick(command, args);
        let is_sample = is_quick && self.stats.of(command).is_due_for_timing();
        let started = (!is_quick || is_sample).then(|| self.keys.clock.microseconds());
        self.keys.clock.watch_for_large_values(is_quick && command.quick_if_small);
        self.run_handler(command, args, out);
        let met_large_value = self.keys.clock.end_watch();
        let started = started.or(met_large_value);
        let is_sample = is_sample && met_large_value.is_none();
        if !(command.flags.contains(Flags::BLOCKING) && self.count_later(command, args, started, is_sample)) {
            self.stats.of(command).calls += 1;
            if let Some(started) = started {
                self.end_timing(command, args, started, is_sample);
            }
        }
        if !self.monitors.is_empty() && !command.flags.intersects(Flags::ADMIN | Flags::SKIP_MONITOR) {
            self.announce(command, args);
        }
    }

    /// Whether a command can go untimed: two readings of the clock cost more than most do.
    #[inline(always)]
    fn is_quick(&self, command: &Command, args: Args) -> bool {
        (command.flags.contains(Flags::FAST) || command.quick_if_small)
            && args.len() <= MAX_QUICK_WORDS
            && args.iter().all(|word| word.len() <= MAX_QUICK_WORD_LEN)
            && !(0..MAX_QUICK_MICROSECONDS).contains(&self.config.slowlog_log_slower_than)
    }

    #[inline(never)]
    fn end_timing(&mut self, command: &'static Command, args: Args, started: u64, is_sample: bool) {
        if let Some(script) = self.gate.script.as_mut().filter(|_| runs_script(command)) {
            // It is timed at its end.
            script.call = Some((StoredCommand::new(command, args), started));
        } else {
            let microseconds = self.keys.clock.microseconds().saturating_sub(started);
            if is_sample {
                self.stats.of(command).stand_in_for_untimed(microseconds);
            }
            self.record_duration(command, args, microseconds);
        }
    }

    pub fn record_duration(&mut self, command: &Command, args: Args, microseconds: u64) {
        self.stats.of(command).add_timing(microseconds);
        let event = if command.flags.contains(Flags::FAST) { "fast-command" } else { "command" };
        self.latency.note(event, microseconds, &mut self.keys);
        let threshold = u64::try_from(self.config.slowlog_log_slower_than).unwrap_or(u64::MAX);
        if microseconds >= threshold && !command.flags.contains(Flags::SKIP_SLOWLOG) && !self.keys.replaying {
            let (client, at) = (&self.clients[self.current], self.keys.now() / 1000);
            self.slow_log.add(&without_secrets(command, args), client, at, microseconds, &self.config);
        }
    }

    /// Runs a handler and records its effect, without counting it as a call.
    #[inline(always)]
    pub(super) fn run_handler(&mut self, command: &'static Command, args: Args, out: &mut Reply) {
        let (reply_start, changes) = (out.bytes.len(), self.changes);
        self.effects.replaced = false;
        self.weight = None;
        // What a write returns it has mostly just freed, and to refuse the reply would be to lose it.
        out.limit = if command.flags.contains(Flags::WRITE) { usize::MAX } else { self.reply_limit };
        let mut outcome = match (handlers::of(command), &self.interceptor) {
            (Some(run), None) => run(self, args, out),
            (Some(run), Some(interceptor)) => interceptor.clone().run(self, run, command, args, out),
            (None, _) => Err(without_handler(command, args)),
        };
        if std::mem::take(&mut out.overflowed) {
            outcome = Err(Error::REPLY_TOO_LARGE);
        }
        if let Err(error) = outcome {
            out.bytes.truncate(reply_start);
            self.stats.of(command).failed += 1;
            self.reply_error(&error, out);
        }
        self.report_notices();
        if self.changes != changes {
            self.saving.unsaved += self.weight.unwrap_or(1) as u64;
            if !self.effects.replaced {
                self.effects.push(self.keys.selected, args);
            }
        }
        if self.client().mode.contains(Mode::TRACKING) {
            self.remember_reads(command, args);
        }
    }

    pub fn reply_error(&mut self, error: &Error, out: &mut Reply) {
        self.stats.count_error(&error.0);
        out.error(&error.0);
    }
}
