//! The items with the highest counts, in two trees that a snapshot can share.

use std::cmp::Reverse;
use std::rc::Rc;

use crate::memory;
use crate::types::rank_tree::RankTree;

#[derive(Clone)]
pub struct Entry {
    pub count: u32,
    pub item: Rc<[u8]>,
}

impl Entry {
    fn order(&self) -> (Reverse<u32>, &[u8]) {
        (Reverse(self.count), &self.item)
    }
}

#[derive(Clone, Default)]
pub struct List {
    /// The highest count first.
    by_count: RankTree<Entry>,
    by_item: RankTree<Entry>,
}

impl List {
    pub fn len(&self) -> usize {
        self.by_count.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.by_count.range(0..self.len())
    }

    pub fn frozen(&self) -> impl Iterator<Item = Entry> + use<> {
        self.by_item.clone().into_reversed()
    }

    /// An item's entry, with its rank by item.
    pub fn find(&self, item: &[u8]) -> Option<(usize, &Entry)> {
        let rank = self.by_item.partition_point(|other| &*other.item < item);
        self.by_item.get(rank).filter(|found| &*found.item == item).map(|found| (rank, found))
    }

    fn remove(&mut self, item: &[u8]) -> Option<Entry> {
        let entry = self.by_item.remove_at(self.find(item)?.0);
        self.by_count.remove_at(self.by_count.partition_point(|other| other.order() < entry.order()));
        Some(entry)
    }

    fn insert(&mut self, entry: Entry) {
        self.by_count.insert(entry.clone(), |other| other.order() < entry.order());
        self.by_item.insert(entry.clone(), |other| other.item < entry.item);
    }

    /// Raises an item's count, or lets it in if that reaches the lowest of `most`. Returns the entry that it replaces.
    pub fn offer(&mut self, item: &[u8], count: u32, most: usize) -> Option<Entry> {
        let lowest = self.by_count.get(most - 1).cloned();
        if count < lowest.as_ref().map_or(1, |lowest| lowest.count) {
            return None;
        }
        match self.find(item) {
            Some((_, known)) if known.count >= count => None,
            Some(_) => {
                let known = self.remove(item)?;
                self.insert(Entry { count, ..known });
                None
            }
            None => {
                let replaced = lowest.and_then(|lowest| self.remove(&lowest.item));
                self.insert(Entry { count, item: item.into() });
                replaced
            }
        }
    }

    pub fn memory(&self, samples: usize) -> usize {
        let mut sizes =
            self.iter().map(|entry| memory::footprint(size_of::<[usize; 2]>() + entry.item.len()));
        let items = memory::estimate(self.len(), samples, &mut sizes);
        items.saturating_add(self.by_count.memory(samples) + self.by_item.memory(samples))
    }

    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        [self.by_count, self.by_item].into_iter().flat_map(RankTree::into_pieces)
    }
}
