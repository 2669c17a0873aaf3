//! Queued commands, and the watched keys that can call them off.

use super::stored_command::StoredCommand;
use super::{Handle, Mode, Server};
use crate::commands::spec::Flags;

pub struct Transaction {
    pub commands: Vec<StoredCommand>,
    /// The union of the commands' flags.
    pub flags: Flags,
    pub bytes: usize,
    /// A command was refused while queueing.
    pub failed: bool,
}

impl Default for Transaction {
    fn default() -> Self {
        Self { commands: Vec::new(), flags: Flags::empty(), bytes: 0, failed: false }
    }
}

impl Transaction {
    pub(super) fn queue(&mut self, stored: StoredCommand) {
        self.flags |= stored.command.flags;
        self.bytes += stored.size();
        self.commands.push(stored);
    }
}

impl Server {
    pub fn watch(&mut self, key: &[u8]) {
        // A key that has expired already goes now, so that its going does not count as a change.
        self.keys.contains(key);
        self.report_notices();
        let (database, handle) = (self.keys.selected, self.current);
        if !self.watched.of_mut(database).has(key, handle) {
            self.watched.of_mut(database).add(key, handle);
            self.client().watched.push((database, key.into()));
        }
    }

    pub fn unwatch(&mut self, handle: Handle) {
        for (database, key) in std::mem::take(&mut self.clients[handle].watched) {
            self.watched.of_mut(database).remove(&key, handle);
        }
        self.clients[handle].mode.remove(Mode::WATCH_BROKEN);
    }

    /// Whether no key that the current connection watches has changed or expired.
    pub fn watch_holds(&mut self) -> bool {
        for (database, key) in self.client().watched.clone() {
            self.keys.within(database, |keys| keys.contains(&key));
        }
        self.report_notices();
        !self.client().mode.contains(Mode::WATCH_BROKEN)
    }

    /// Ends the transaction and the watches of a connection.
    pub fn take_transaction(&mut self, handle: Handle) -> Transaction {
        self.unwatch(handle);
        self.clients[handle].mode.remove(Mode::MULTI);
        std::mem::take(&mut self.clients[handle].transaction)
    }

    #[inline]
    pub(super) fn break_watches(&mut self, database: usize, key: &[u8]) {
        if let Some(registry) = self.watched.of(database) {
            registry.parties(key).for_each(|handle| self.clients[handle].mode.insert(Mode::WATCH_BROKEN));
        }
    }

    /// For the keys watched in `database` that `contents` has, which is about to leave or arrive there.
    pub(super) fn break_watches_on_contents(&mut self, database: usize, contents: usize) {
        for key in self.watched.of(database).map(|registry| registry.names()).unwrap_or_default() {
            if self.keys.within(contents, |keys| keys.contains(&key)) {
                self.break_watches(database, &key);
            }
        }
        self.report_notices();
    }
}
