//! Storing what a Redis forgets when it is restarted: users, parameters and loaded scripts.
//!
//! They are notes, and so share the data's commits. A reply to a change that is stored waits until it is flushed,
//! whatever the durability.
//!
//! | Change | It is stored |
//! |---|---|
//! | Of a user or a password | At once. |
//! | Of another parameter | By CONFIG REWRITE. Where the host hibernates, at once. |
//! | Of the script cache | Only where the host hibernates. |
//!
//! Tabs also keep the rest, but only from one leader to the next.
//!
//! Each record has a [`Baseline`]: what the flags, files or options said about its subject when it was written. If
//! they say something else at a later start, they win, and the record is removed.

mod handover;
mod parameters;
mod upgrade;
mod users;

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Server;
use super::config::Config;
use super::notes::{NOTE, Notes};
use crate::parts;

pub(super) struct Settings {
    /// What the flags, files or options gave.
    opened_with: Config,
    /// [`Server::reconfigurations`], when the parameters were last noted for a handover.
    noted_reconfigurations: u64,
    /// The running command's reply says that the settings are stored.
    pub(super) is_promised: bool,
    /// Storage has had no room for some notes, which now wait for a later commit.
    pub(super) is_behind: bool,
}

/// What a store was opened with, on one subject. It is part of the stored format.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Baseline {
    /// `None` if nothing was given. A digest, since it may be a password.
    given: Option<[u8; 32]>,
    is_served: bool,
}

impl Baseline {
    /// A program that opens a server's directory has none of the server's flags and files. That changes nothing.
    fn overrides(&self, earlier: &Self) -> bool {
        self.given != earlier.given && (self.given.is_some() || self.is_served == earlier.is_served)
    }
}

impl Settings {
    pub fn new(opened_with: Config) -> Self {
        Self { opened_with, noted_reconfigurations: 0, is_promised: false, is_behind: false }
    }

    fn baseline(&self, given: Option<Vec<u8>>) -> Baseline {
        let given = given.map(|text| Sha256::digest(text).into());
        Baseline { given, is_served: self.opened_with.extras.is_served }
    }
}

thread_local! {
    static RESTORE: Cell<Option<fn(&mut Server)>> = const { Cell::new(None) };
}

/// Lets a store take up its stored users and parameters. Most stores have none, and need none of that code.
pub fn register_restorer() {
    parts::register_in(&RESTORE, |s| {
        parameters::restore(s);
        users::restore(s);
    });
}

/// Whether a store with these notes needs [`register_restorer`] before it takes up its settings.
pub(super) fn has_stored_settings(notes: &Notes) -> bool {
    [parameters::PREFIX, users::PREFIX].iter().any(|it| notes.under(it).next().is_some())
}

impl Server {
    /// Follows the loading of the data, and comes before any connection.
    pub(super) fn restore_settings(&mut self) {
        if !self.saving.enabled {
            return;
        }
        match RESTORE.get() {
            Some(restore) => restore(self),
            None => self.apply_config(),
        }
        if self.host.hibernates {
            self.restore_scripts();
        }
        self.settings.is_promised = false;
    }

    /// The names of the notes under `prefix`, without it.
    fn subjects_under(&self, prefix: &[u8]) -> Vec<Vec<u8>> {
        self.notes.under(prefix).map(|(name, _)| name[prefix.len()..].to_vec()).collect()
    }

    /// Writes or removes a note, unless it is so already. Replies wait until it is flushed.
    fn store_setting(&mut self, name: &[u8], record: Option<Vec<u8>>) {
        if self.saving.enabled && self.notes.get(name) != record.as_deref() {
            match record {
                Some(record) => self.write_note(name, record),
                None => self.remove_note(name),
            }
            self.saving.is_vital = true;
        }
        self.promise_settings();
    }

    /// Holds the running command's reply until every change of settings is stored. If storage has no room, the reply
    /// becomes an error. That goes for a command that changes nothing too, as it may repeat one that failed.
    pub fn promise_settings(&mut self) {
        if !self.saving.enabled {
            return;
        }
        self.settings.is_promised = true;
        let may_be_unstored = std::mem::take(&mut self.settings.is_behind) || self.saving.is_committing;
        if may_be_unstored && !self.saving.is_vital {
            // It removes a note that never exists, and so only makes a commit to wait for.
            self.effects.push_note(&[NOTE, b"setting:"]);
            self.saving.is_vital = true;
        }
    }
}

fn encode(record: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(record).expect("plain data")
}
