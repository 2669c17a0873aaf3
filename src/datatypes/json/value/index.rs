//! Finds the members of a large object by name.
//!
//! It is a chained hash table with one bucket for each member, so it grows and shrinks a bucket at a time, by linear
//! hashing. Its slots lie in a [`Sequence`], which copies of the object share like their other parts. A slot has the
//! first member of the bucket of that number, and the successor of the member at that position.

use super::flat;
use super::node::Node;
use super::sequence::Sequence;
use crate::types::hashing::hash;

const NONE: usize = u32::MAX as usize;
/// Where the two links lie in a slot.
const FIRST: usize = 0;
const NEXT: usize = 4;

/// Each method is given the object's names.
#[derive(Clone, Default)]
pub struct Index(pub Sequence);

#[inline(never)]
pub fn name_at(names: &Sequence, position: usize) -> &[u8] {
    names.get(position).flat().map_or(b"", flat::text)
}

impl Index {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(never)]
    fn link(&self, slot: usize, link: usize) -> usize {
        let Node::Inline(_, bytes) = self.0.get(slot) else { return NONE };
        flat::little_endian(&bytes[link..link + NEXT]) as usize
    }

    #[inline(never)]
    fn set_link(&mut self, slot: usize, link: usize, position: usize) {
        if let Node::Inline(_, bytes) = self.0.get_mut(slot) {
            bytes[link..link + NEXT].copy_from_slice(&(position as u32).to_le_bytes());
        }
    }

    #[inline(never)]
    fn bucket_of(&self, name: &[u8]) -> usize {
        let round = self.len().next_power_of_two();
        let bucket = hash(name) as usize & (round - 1);
        if bucket < self.len() { bucket } else { bucket - round / 2 }
    }

    /// It must not be empty.
    pub fn find(&self, names: &Sequence, name: &[u8]) -> Option<usize> {
        let mut position = self.link(self.bucket_of(name), FIRST);
        while position != NONE {
            if name_at(names, position) == name {
                return Some(position);
            }
            position = self.link(position, NEXT);
        }
        None
    }

    /// Puts each member of a chain into the bucket where it now belongs.
    #[inline(never)]
    fn spread(&mut self, names: &Sequence, mut position: usize) {
        while position != NONE {
            let (bucket, next) = (self.bucket_of(name_at(names, position)), self.link(position, NEXT));
            self.set_link(position, NEXT, self.link(bucket, FIRST));
            self.set_link(bucket, FIRST, position);
            position = next;
        }
    }

    #[inline(never)]
    fn unlink(&mut self, names: &Sequence, position: usize) {
        let (mut slot, mut link) = (self.bucket_of(name_at(names, position)), FIRST);
        while self.link(slot, link) != position {
            (slot, link) = (self.link(slot, link), NEXT);
        }
        self.set_link(slot, link, self.link(position, NEXT));
        self.set_link(position, NEXT, NONE);
    }

    /// Takes in the first member that it lacks.
    pub fn grow(&mut self, names: &Sequence) {
        let position = self.len();
        let parent = position - (position + 1).next_power_of_two() / 2;
        self.0.insert(position, Node::of_flat(&[u8::MAX; 2 * NEXT]));
        self.set_link(position, NEXT, self.link(parent, FIRST));
        self.set_link(parent, FIRST, NONE);
        self.spread(names, position);
    }

    /// Removes a name, and moves the last into its place.
    pub fn swap_remove(&mut self, names: &mut Sequence, position: usize) -> Node {
        let Some(last) = self.len().checked_sub(1) else { return names.swap_remove(position) };
        self.unlink(names, position);
        if position < last {
            self.unlink(names, last);
        }
        let homeless = self.link(last, FIRST);
        self.0.remove(last);
        let name = names.swap_remove(position);
        self.spread(names, homeless);
        if position < last {
            self.spread(names, position);
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_name_where_a_scan_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut index, mut names, mut model) = (Index::default(), Sequence::default(), Vec::new());
        for step in 0..20_000 {
            let name = random.u32(..2000).to_string();
            let found = model.iter().position(|other| *other == name);
            assert_eq!((index.len() > 0).then(|| index.find(&names, name.as_bytes())).flatten(), found);
            if !model.is_empty() && random.u8(..10) < if step % 4000 < 2000 { 1 } else { 9 } {
                let position = random.usize(..model.len());
                index.swap_remove(&mut names, position);
                model.swap_remove(position);
            } else if found.is_none() {
                names.insert(names.len(), Node::string(name.as_bytes()));
                index.grow(&names);
                model.push(name);
            }
        }
    }
}
