//! Things in the order of their names.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::memory;

pub type Name = Rc<[u8]>;

/// The tree holds indexes, so that the wasm has its code once for every `T`.
#[derive(Clone)]
pub struct Named<T> {
    indexes: BTreeMap<Name, usize>,
    items: Vec<(Name, T)>,
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self { indexes: BTreeMap::new(), items: Vec::new() }
    }
}

impl<T> Named<T> {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn get(&self, name: &[u8]) -> Option<&T> {
        self.indexes.get(name).map(|index| &self.items[*index].1)
    }

    pub fn get_mut(&mut self, name: &[u8]) -> Option<&mut T> {
        self.indexes.get(name).map(|index| &mut self.items[*index].1)
    }

    /// Keeps the item that has the name already, if there is one.
    pub fn get_or_insert(&mut self, name: &[u8], item: T) -> (&Name, &mut T) {
        let index = self.indexes.get(name).copied().unwrap_or(self.items.len());
        if index == self.items.len() {
            let name = Name::from(name);
            self.indexes.insert(name.clone(), index);
            // Most have one item, and items can be large.
            self.items.reserve_exact(usize::from(index == 0));
            self.items.push((name, item));
        }
        let (name, item) = &mut self.items[index];
        (name, item)
    }

    /// Returns false, and changes nothing, if the name is taken.
    pub fn insert(&mut self, name: &[u8], item: T) -> bool {
        let len = self.len();
        self.get_or_insert(name, item);
        self.len() > len
    }

    pub fn remove(&mut self, name: &[u8]) -> Option<T> {
        let index = self.indexes.remove(name)?;
        let (_, item) = self.items.swap_remove(index);
        if let Some((moved, _)) = self.items.get(index) {
            self.indexes.insert(moved.clone(), index);
        }
        Some(item)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &T)> {
        self.indexes.iter().map(|(name, index)| (name, &self.items[*index].1))
    }

    /// In no particular order.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, item)| item)
    }

    /// In no particular order.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.items.iter_mut().map(|(_, item)| item)
    }

    /// The index does not tell its size, so its nodes are taken to be half full.
    pub fn memory(&self, samples: usize, of_item: &dyn Fn(&T) -> usize) -> usize {
        let mut sizes = self
            .items
            .iter()
            .map(|(name, item)| memory::footprint(size_of::<[usize; 2]>() + name.len()) + of_item(item));
        memory::of_buffer::<(Name, T)>(self.items.capacity())
            + memory::of_buffer::<(Name, usize)>(2 * self.len())
            + memory::estimate(self.len(), samples, &mut sizes)
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.items.into_iter().map(|(_, item)| item)
    }
}
