//! Small records that are stored with the data, in the same commits, and that no command can see.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Server;
use crate::rdb;
use crate::resp::write_command;

/// In the log: this word, a name, and a value unless the note is removed.
pub const NOTE: &[u8] = b"#note";
/// In a snapshot: an auxiliary field whose name starts with this.
pub const FIELD_PREFIX: &[u8] = b"minium:";

/// The notes whose names start with this are true only of the data that they were stored with.
pub const SYNC_PREFIX: &[u8] = b"sync:";

#[derive(Default)]
pub struct Notes {
    all: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Removals that the log has yet to hear of.
    forgotten: Vec<Vec<u8>>,
}

impl Notes {
    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.all.get(name).map(Vec::as_slice)
    }

    /// Reads what [`Server::write_record`] wrote.
    pub fn record<T: DeserializeOwned>(&self, name: &[u8]) -> Option<T> {
        postcard::from_bytes(self.get(name)?).ok()
    }

    /// Each note whose name starts with `prefix`, in the order of their names.
    pub fn under<'a>(&'a self, prefix: &'a [u8]) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let from = self.all.range(prefix.to_vec()..);
        from.map(|(name, value)| (&name[..], &value[..]))
            .take_while(move |(name, _)| name.starts_with(prefix))
    }

    /// The removal is stored with the next note that is written, so the note may yet come back.
    pub fn forget(&mut self, name: &[u8]) {
        self.forgotten.extend(self.all.remove_entry(name).map(|(name, _)| name));
    }

    pub fn forget_under(&mut self, prefix: &[u8], is_kept: &dyn Fn(&[u8]) -> bool) {
        let names: Vec<_> = self.under(prefix).map(|(name, _)| name.to_vec()).collect();
        names.iter().filter(|name| !is_kept(name)).for_each(|name| self.forget(name));
    }

    /// Takes the words that follow [`NOTE`] in the log.
    pub fn replay(&mut self, words: &[&[u8]]) {
        match words {
            [name, value] => _ = self.all.insert(name.to_vec(), value.to_vec()),
            names => names.iter().for_each(|name| _ = self.all.remove(*name)),
        }
    }

    /// Takes an auxiliary field of a snapshot.
    pub fn load(&mut self, field: &[u8], value: &[u8]) {
        if let Some(name) = field.strip_prefix(FIELD_PREFIX) {
            self.replay(&[name, value]);
        }
    }

    /// The records of the log that turn `earlier` into these.
    pub fn changes_since(&self, earlier: &Self) -> Vec<u8> {
        let mut out = Vec::new();
        for name in earlier.all.keys().filter(|name| !self.all.contains_key(*name)) {
            write_command(&mut out, &[NOTE, name]);
        }
        for (name, value) in self.all.iter().filter(|(name, value)| earlier.get(name) != Some(value)) {
            write_command(&mut out, &[NOTE, name, value]);
        }
        out
    }

    /// For when the data goes back to what is stored. Other notes are kept.
    pub(super) fn go_back_with_data(&mut self, stored: &Self) {
        self.forget_under(SYNC_PREFIX, &|_| false);
        self.forgotten.retain(|name| !name.starts_with(SYNC_PREFIX));
        stored.under(SYNC_PREFIX).for_each(|(name, value)| self.replay(&[name, value]));
    }

    /// The place in a primary's stream. Its loss costs only a full sync.
    pub fn is_position(name: &[u8]) -> bool {
        name == super::history::POSITION_NOTE
    }

    /// Whether the store is the same store without any of them. A tab's receipt keeps a call from running twice
    /// in a handover, so it is given up only for a flush, which could otherwise not happen at all. So is the version:
    /// an empty store is upgraded like a new one.
    pub(super) fn are_dispensable(&self, after_flush: bool) -> bool {
        let goes_with_data =
            |name: &[u8]| name.starts_with(b"receipt") || name == super::versions::VERSION_NOTE;
        self.all.keys().all(|name| Self::is_position(name) || after_flush && goes_with_data(name))
    }

    pub(super) fn write_fields(&self, out: &mut Vec<u8>) {
        for (name, value) in &self.all {
            rdb::write_auxiliary(out, &[FIELD_PREFIX, name].concat(), value);
        }
    }
}

impl Server {
    /// The fields of `T` are part of the stored format: a change to them needs a new name.
    pub fn write_record<T: Serialize>(&mut self, name: &[u8], record: &T) {
        self.write_note(name, postcard::to_allocvec(record).expect("plain data"));
    }

    /// For a record such as a vote: whatever `appendfsync` says, output waits until it is flushed.
    pub fn write_vital_record<T: Serialize>(&mut self, name: &[u8], record: &T) {
        self.write_record(name, record);
        self.flush_before_replying();
    }

    /// Whatever `appendfsync` says, output waits until the effects that are pending have been flushed.
    pub fn flush_before_replying(&mut self) {
        self.saving.is_vital |= self.saving.enabled && self.effects.pending_len() > 0;
    }

    pub fn write_note(&mut self, name: &[u8], value: Vec<u8>) {
        self.notes.forgotten.retain(|forgotten| forgotten != name);
        self.log_forgotten_notes();
        self.effects.push_note(&[NOTE, name, &value]);
        // Another machine is about to hear what it says.
        self.effects.has_lasting_note |= name.starts_with(SYNC_PREFIX);
        self.notes.all.insert(name.into(), value);
    }

    /// Unlike [`Notes::forget`], it is stored with the next commit.
    pub fn remove_note(&mut self, name: &[u8]) {
        self.notes.forget(name);
        self.log_forgotten_notes();
    }

    fn log_forgotten_notes(&mut self) {
        for forgotten in self.notes.forgotten.drain(..) {
            self.effects.push_note(&[NOTE, &forgotten]);
        }
    }
}
