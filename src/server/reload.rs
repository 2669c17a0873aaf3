//! Going back to the stored data when a commit is refused, with all connections kept.
//!
//! No reply that depends on the commit has been sent, so each is put right where it waits. A command that only reads or
//! deletes runs again, and any other gets an error.

use super::config::Durability;
use super::outbox::Unstored;
use super::scripts::Policy;
use super::{Handle, Host, Import, Mode, STORAGE_FULL, Server, ServerEvent, StorageState, StoredCommand};
use crate::keyspace::{Clock, Keyspace};
use crate::resp::{Args, Error, Reply};
use crate::table::{Categories, Command, Flags, Group, Traits};

fn depends_on_data(command: &Command) -> bool {
    command.flags.intersects(Flags::WRITE | Flags::READONLY)
        || matches!(command.group, Group::Minium | Group::Scripting)
        || command.has(Traits::RUNS_TRANSACTION)
}

/// Whether it adds no data, and does the same within another command as by itself.
fn may_run_again(command: &Command) -> bool {
    command.flags.intersects(Flags::WRITE | Flags::READONLY)
        && !command.flags.intersects(Flags::DENYOOM | Flags::BLOCKING | Flags::NOSCRIPT)
        && !command.categories.contains(Categories::SCRIPTING)
        && !command.has(Traits::MOVES_KEYS_AWAY)
}

impl Server {
    /// Whether a reply that is written now waits for a commit, whatever the time.
    #[inline]
    fn has_unstored_writes(&self) -> bool {
        let saving = &self.saving;
        let is_unlogged = saving.is_committing || self.effects.pending_len() > 0;
        let waits = is_unlogged && self.config.durability() != Durability::Deferred;
        (waits || saving.is_log_void || saving.is_replacing) && !self.is_upgrading()
    }

    /// Follows a connection's command, whose reply is going to lie at `start` in its outbox.
    #[inline]
    pub(super) fn note_unstored_reply(
        &mut self,
        command: &'static Command,
        args: Args,
        start: usize,
        reply: &[u8],
    ) {
        let is_silent = self.client().mode.intersects(Mode::REPLY_OFF | Mode::REPLY_SKIP);
        let awaits_settings =
            std::mem::take(&mut self.settings.is_promised) && self.saving.is_vital && !self.is_upgrading();
        if (awaits_settings || self.has_unstored_writes() && depends_on_data(command))
            && !reply.is_empty()
            && !is_silent
        {
            let retry = may_run_again(command)
                .then(|| Box::new((self.keys.selected, StoredCommand::new(command, args))));
            self.client().outbox.unstored.push(Unstored { range: start..start + reply.len(), retry });
        }
    }

    /// Follows the reply of a command that had to wait.
    pub(super) fn note_late_reply(&mut self, handle: Handle, start: usize) {
        let is_unstored = self.saving.can_reload && self.has_unstored_writes();
        let client = &mut self.clients[handle];
        if is_unstored && client.outbox.len() > start && client.last_command.is_none_or(depends_on_data) {
            client.outbox.unstored.push(Unstored { range: start..client.outbox.len(), retry: None });
        }
    }

    /// A server with the same configuration, to load the stored data into.
    pub fn empty_twin(&self) -> Self {
        let (host, now) =
            (Host { runtime: self.host.runtime.clone(), ..Host::default() }, self.keys.clock.read());
        Self::new(self.config.clone(), host, Clock::new(move || now, || 0), 0)
    }

    /// Drops the data, unless it has been dropped. No script or import may be unfinished.
    pub fn begin_reload(&mut self) {
        if std::mem::replace(&mut self.saving.storage, StorageState::Reloading) == StorageState::Reloading {
            return;
        }
        // An import's caller asks for its outcome in a command of its own.
        for (_, client) in self.clients.iter() {
            if let Some(Import::Applying(report)) = &client.import {
                report.borrow_mut().failure = Some(STORAGE_FULL.into());
            }
        }
        // Replicas must not get the writes either, nor the other side of a sync.
        for peer in self.clients.matching(|client| client.mode.intersects(Mode::REPLICA | Mode::SYNC)) {
            self.clients[peer].outbox.take_held();
        }
        self.leave_stream();
        self.saving.is_committing = false;
        for number in 0..self.keys.databases().len() {
            self.break_watches_on_contents(number, number);
            self.keys.flush(number, true);
        }
    }

    /// Takes the data of `stored`. Returns the records that would bring its notes up to date, as those are kept.
    pub fn end_reload(&mut self, stored: &mut Self) -> Vec<u8> {
        // A replica may have dialled its primary again meanwhile.
        self.leave_stream();
        let is_save_awaited = self.saving.requested && !self.saving.is_log_void;
        let keys = std::mem::replace(&mut stored.keys, Keyspace::staging(0));
        self.replace_data(keys, std::mem::take(&mut stored.catalog));
        let sources = stored.scripts.library_sources();
        self.keys.replaying = true;
        // They have just been loaded with the same limits.
        _ = self.restore_libraries(&sources, Policy::Flush);
        self.keys.replaying = false;
        self.effects.take();
        self.effects.restart();
        self.saving.is_log_void = false;
        self.saving.is_vital = false;
        self.saving.requested = is_save_awaited;
        self.saving.has_flushed = stored.saving.has_flushed;
        self.saving.has_refused_commit = true;
        self.notes.go_back_with_data(&stored.notes);
        let unlogged = self.notes.changes_since(&stored.notes);
        self.settings.is_behind = !unlogged.is_empty();
        self.notify_protocols(ServerEvent::Reloaded);
        unlogged
    }

    /// Puts the waiting replies right, and lets commands run again.
    pub fn answer_after_reload(&mut self) {
        for handle in self.clients.matching(|client| !client.outbox.is_empty()) {
            self.correct_replies(handle);
            self.clients.mark_ready(handle);
        }
        if self.saving.running {
            self.snapshot_finished();
        }
        self.settle();
        self.set_storage_state(StorageState::Uncertain);
    }

    fn correct_replies(&mut self, handle: Handle) {
        let outbox = &mut self.clients[handle].outbox;
        let (unstored, held) = (std::mem::take(&mut outbox.unstored), outbox.take_held());
        let (offset, mut copied) = (outbox.len(), 0);
        for Unstored { range, retry } in unstored {
            // A connection that passed its limit of output has lost some.
            if range.start < offset + copied || range.end > offset + held.len() {
                continue;
            }
            let client = &mut self.clients[handle];
            client.outbox.push(&held[copied..range.start - offset]);
            copied = range.end - offset;
            let mut reply = Reply::new(client.protocol);
            match retry.as_deref() {
                Some((database, stored)) => {
                    (self.current, self.keys.selected) = (handle, *database);
                    self.call_nested(stored.command, &stored.words(), &mut reply);
                }
                None => self.reply_error(&Error::of_storage(STORAGE_FULL), &mut reply),
            }
            let outbox = &mut self.clients[handle].outbox;
            let start = outbox.len();
            outbox.push(&reply.bytes);
            // A deletion that finds no room even so is refused the next time.
            let retry = retry.filter(|it| !it.1.command.flags.contains(Flags::WRITE));
            outbox.unstored.push(Unstored { range: start..outbox.len(), retry });
        }
        self.clients[handle].outbox.push(&held[copied..]);
    }
}
