//! All connected devices, and which of them a key concerns.

use std::collections::{BTreeMap, VecDeque};

use super::session::Session;
use crate::server::{Handle, Registry};
use crate::sync::scope::Rights;

#[derive(Default)]
pub struct Sessions {
    /// By connection.
    slots: Vec<Option<Box<Session>>>,
    /// By the name of its record.
    names: BTreeMap<Vec<u8>, Handle>,
    /// Under the prefixes of what it may read.
    readers: Registry,
    /// How many of those prefixes have each length.
    lengths: BTreeMap<usize, usize>,
    /// Those that may have something to be done.
    pub active: VecDeque<Handle>,
}

impl Sessions {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn handles(&self) -> Vec<Handle> {
        self.names.values().copied().collect()
    }

    pub fn named(&self, name: &[u8]) -> Option<Handle> {
        self.names.get(name).copied()
    }

    pub fn get(&self, handle: Handle) -> Option<&Session> {
        self.slots.get(handle.0 as usize)?.as_deref()
    }

    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut Session> {
        self.slots.get_mut(handle.0 as usize)?.as_deref_mut()
    }

    /// The hub then attends to it.
    pub fn activate(&mut self, handle: Handle) -> Option<&mut Session> {
        let session = self.slots.get_mut(handle.0 as usize)?.as_deref_mut()?;
        if !std::mem::replace(&mut session.is_active, true) {
            self.active.push_back(handle);
        }
        Some(session)
    }

    /// No other may have its connection or its name.
    pub fn add(&mut self, session: Box<Session>) {
        let handle = session.handle;
        for prefix in session.rights.read.prefixes() {
            self.readers.add(&prefix, handle);
            *self.lengths.entry(prefix.len()).or_default() += 1;
        }
        self.names.insert(session.name.clone(), handle);
        if self.slots.len() <= handle.0 as usize {
            self.slots.resize_with(handle.0 as usize + 1, || None);
        }
        self.slots[handle.0 as usize] = Some(session);
    }

    pub fn remove(&mut self, handle: Handle) -> Option<Box<Session>> {
        let session = self.slots.get_mut(handle.0 as usize)?.take()?;
        self.names.remove(&session.name);
        for prefix in session.rights.read.prefixes() {
            self.readers.remove(&prefix, handle);
            let count = self.lengths.entry(prefix.len()).or_default();
            *count -= 1;
            if *count == 0 {
                self.lengths.remove(&prefix.len());
            }
        }
        Some(session)
    }

    pub fn set_rights(&mut self, handle: Handle, rights: Rights) {
        if let Some(mut session) = self.remove(handle) {
            session.rights = rights;
            self.add(session);
        }
    }

    /// Adds those that may have the key, at a cost that does not depend on how many others there are.
    pub fn find_readers(&self, key: &[u8], found: &mut Vec<Handle>) {
        for len in self.lengths.keys().take_while(|len| **len <= key.len()) {
            found.extend(self.readers.parties(&key[..*len]));
        }
    }
}
