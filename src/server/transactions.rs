//! Queued commands, and the watched keys that can call them off.

use super::acl::{Context, Reason};
use super::clients::Clients;
use super::registry::KeyRegistry;
use super::stored_command::StoredCommand;
use super::{Handle, Mode, Server};
use crate::parts::Parts;
use crate::resp::{Error, Reply};
use crate::table::Flags;

pub struct Transaction {
    pub commands: Vec<StoredCommand>,
    /// The union of the commands' flags.
    pub flags: Flags,
    /// The parts that they need.
    pub parts: Parts,
    pub bytes: usize,
    /// A command was refused while queueing.
    pub failed: bool,
}

impl Default for Transaction {
    fn default() -> Self {
        Self { commands: Vec::new(), flags: Flags::empty(), parts: Parts::CORE, bytes: 0, failed: false }
    }
}

impl Transaction {
    pub(super) fn queue(&mut self, stored: StoredCommand, flags: Flags, parts: Parts) {
        self.flags |= flags;
        self.parts |= parts;
        self.bytes += stored.size();
        self.commands.push(stored);
    }
}

fn no_longer_allowed(reason: Reason) -> Error {
    let lead = b"NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC \
        call. This command is no longer allowed for the following reason: no permission to ";
    let action = match reason {
        Reason::Key => "touch the specified keys",
        Reason::Channel => "access one of the channels used as arguments",
        _ => "execute the command or subcommand",
    };
    Error::join(&[lead, action.as_bytes()])
}

impl KeyRegistry {
    /// For the registry of watched keys: a key has changed.
    #[inline]
    pub(super) fn break_watches(&self, clients: &mut Clients, database: usize, key: &[u8]) {
        if let Some(registry) = self.of(database) {
            registry.parties(key).for_each(|handle| clients[handle].mode.insert(Mode::WATCH_BROKEN));
        }
    }

    pub fn unwatch(&mut self, clients: &mut Clients, handle: Handle) {
        for (database, key) in std::mem::take(&mut clients[handle].watched) {
            self.of_mut(database).remove(&key, handle);
        }
        clients[handle].watched_searches.clear();
        clients[handle].mode.remove(Mode::WATCH_BROKEN);
    }
}

impl Server {
    /// Runs a transaction's commands. Those after a script that outlasts its slice run when it ends.
    pub fn run_queued(&mut self, mut commands: std::vec::IntoIter<StoredCommand>, out: &mut Reply) {
        while let Some(queued) = commands.next() {
            let words = queued.words();
            match self.check_permission(queued.command, &words, Context::Multi) {
                Ok(()) => self.call_nested(queued.command, &words, out),
                Err(denial) => self.reply_error(&no_longer_allowed(denial.reason), out),
            }
            if let Some(script) = &mut self.gate.script {
                script.rest_of_transaction = commands;
                return;
            }
        }
    }

    /// Ends the transaction and the watches of a connection.
    pub fn take_transaction(&mut self, handle: Handle) -> Transaction {
        self.watched.unwatch(&mut self.clients, handle);
        self.clients[handle].mode.remove(Mode::MULTI);
        std::mem::take(&mut self.clients[handle].transaction)
    }

    /// For the keys watched in `database` that `contents` has, which is about to leave or arrive there.
    pub(super) fn break_watches_on_contents(&mut self, database: usize, contents: usize) {
        for key in self.watched.of(database).map(|registry| registry.names()).unwrap_or_default() {
            if self.keys.within(contents, |keys| keys.contains(&key)) {
                self.watched.break_watches(&mut self.clients, database, &key);
            }
        }
        self.report_notices();
    }
}
