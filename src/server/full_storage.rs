//! Which commands may run while storage is full. `src/persist/room.rs` decides when it is.

use super::{Import, Reason, Server};
use crate::resp::{Args, Error, Outcome};
use crate::table::keys::{self, KeyUses};
use crate::table::{Command, Flags, KeyFlags, Traits};

pub const STORAGE_FULL: &str = "Storage is full: delete some data, or free some of the disk or quota";

impl Error {
    /// The client turns this code into a `StorageError`.
    pub fn of_storage(cause: &str) -> Self {
        Self::join(&[b"MINIUM-STORAGE ", cause.as_bytes()])
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StorageState {
    #[default]
    Ample,
    /// It has been full. Commands that add data wait while room is sought.
    Uncertain,
    /// None was found. They are refused, unless the count of changes has grown since, as by a deletion.
    Full { changes: u64 },
    /// The data is being read again, and all commands wait.
    Reloading,
}

/// Redis counts SORT among the commands that need memory even when it stores nothing.
fn may_add_data(command: &Command, args: Args, flags: Flags) -> bool {
    let only_reads =
        |keys: KeyUses| !keys.is_empty() && keys.iter().all(|key| key.flags.contains(KeyFlags::RO));
    flags.contains(Flags::MAY_WRITE)
        || flags.contains(Flags::WRITE | Flags::DENYOOM) && !keys::of(command, args).is_some_and(only_reads)
}

impl Server {
    /// Returns `false` for a command that has been put off.
    pub fn check_storage(&mut self, command: &'static Command, args: Args, flags: Flags) -> Outcome<bool> {
        // An import that replaces the data may make its own room.
        let imports = command.has(Traits::APPLIES_IMPORT)
            && args.len() == 2
            && !matches!(self.client().import, Some(Import::Applying(_)));
        // An upgrade learns only at its end whether there is room.
        if self.saving.storage == StorageState::Ample
            || self.is_upgrading()
            || !imports && !may_add_data(command, args, flags)
        {
            return Ok(true);
        }
        if self.saving.storage != (StorageState::Full { changes: self.changes }) {
            self.postpone(Reason::Storage, command, args);
            return Ok(false);
        }
        // A script may still read and delete.
        self.was_out_of_memory = true;
        if imports || flags.contains(Flags::DENYOOM) {
            Err(Error::of_storage(STORAGE_FULL))
        } else {
            Ok(true)
        }
    }

    /// The error for a script that starts to add data when there is no room for it.
    pub fn lack_of_room(&self) -> Error {
        if self.saving.storage == StorageState::Ample {
            Error::OUT_OF_MEMORY
        } else {
            Error::of_storage(STORAGE_FULL)
        }
    }

    #[inline]
    pub fn awaits_room(&self) -> bool {
        self.gate.has_waiting(Reason::Storage)
    }

    pub fn set_storage_state(&mut self, state: StorageState) {
        self.saving.storage = state;
        self.resume(Reason::Storage);
    }

    /// Whether a store with no streams at all would open as this one is now.
    pub fn has_nothing_to_store(&self) -> bool {
        self.keys.total_len() == 0
            && self.scripts.library_sources().is_empty()
            && self.catalog.is_empty()
            && self.notes.are_dispensable(self.saving.flushes > 0)
            && self.effects.pending_len() == 0
            && !self.gate.has_job()
            && !self.saving.is_log_void
            && self.saving.enabled
    }
}
