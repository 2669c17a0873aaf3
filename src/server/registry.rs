//! Who is interested in which name: the index behind WATCH, blocking, pub/sub and tracking.

use std::collections::VecDeque;

use super::Handle;
use crate::types::table::{Keyed, Table};

/// The parties to one name, in the order in which they came. Never empty.
pub struct Interest<T> {
    pub name: Box<[u8]>,
    pub parties: VecDeque<T>,
}

impl<T> Keyed for Interest<T> {
    fn key(&self) -> &[u8] {
        &self.name
    }
}

pub struct Registry<T = Handle>(pub Table<Interest<T>>);

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self(Table::default())
    }
}

impl<T: Copy + PartialEq> Registry<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parties(&self, name: &[u8]) -> impl Iterator<Item = T> {
        self.0.get(name).into_iter().flat_map(|interest| interest.parties.iter().copied())
    }

    pub fn has(&self, name: &[u8], party: T) -> bool {
        self.parties(name).any(|other| other == party)
    }

    /// The caller knows that the party is new.
    pub fn add(&mut self, name: &[u8], party: T) {
        match self.0.get_mut(name) {
            Some(interest) => interest.parties.push_back(party),
            None => _ = self.0.insert(Interest { name: name.into(), parties: [party].into() }),
        }
    }

    pub fn remove(&mut self, name: &[u8], party: T) {
        let Some(Interest { parties, .. }) = self.0.get_mut(name) else { return };
        if let Some(index) = parties.iter().position(|other| *other == party) {
            parties.remove(index);
        }
        if parties.is_empty() {
            self.0.remove(name);
        }
    }

    pub fn names(&self) -> Vec<Box<[u8]>> {
        self.0.iter().map(|interest| interest.name.clone()).collect()
    }
}

/// A registry of keys for each database that has needed one.
#[derive(Default)]
pub struct KeyRegistry(Vec<Registry>);

impl KeyRegistry {
    /// `None` if nobody has an interest there.
    #[inline]
    pub fn of(&self, database: usize) -> Option<&Registry> {
        self.0.get(database).filter(|registry| !registry.is_empty())
    }

    pub fn of_mut(&mut self, database: usize) -> &mut Registry {
        self.0.resize_with(self.0.len().max(database + 1), Registry::default);
        &mut self.0[database]
    }

    pub fn total_keys(&self) -> usize {
        self.0.iter().map(|registry| registry.0.len()).sum()
    }
}
