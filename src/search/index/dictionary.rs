//! Gives strings small numbers, which index the arrays that hold what is known of each.
//!
//! Indexing mostly waits for these lookups, so one reads only two places: a slot, and the text itself, which lies in an
//! array if it is short. The slots are in several tables with linear probing, and each table grows by itself.

use super::pages::Pages;
use crate::types::blob::Blob;
use crate::types::hashing::hash;

const TABLES: usize = 32;
const MAX_SHORT: usize = 14;

enum Text {
    Short(u8, [u8; MAX_SHORT]),
    Long(Blob),
    Free,
}

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    number: u32,
}

const EMPTY: Slot = Slot { hash: 0, number: u32::MAX };

#[derive(Default)]
struct Slots {
    /// At least one is empty, unless there are none.
    all: Vec<Slot>,
    used: usize,
}

#[derive(Default)]
pub struct Dictionary {
    tables: [Slots; TABLES],
    texts: Pages<Text>,
    free: Vec<u32>,
    long_bytes: usize,
}

impl Slots {
    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.all.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, place: usize) -> usize {
        if place + 1 == self.all.len() { 0 } else { place + 1 }
    }

    /// The first from a hash's home on that has this number.
    fn place_of(&self, hash: u32, number: u32) -> usize {
        let mut place = self.home(hash);
        while self.all[place].number != number {
            place = self.after(place);
        }
        place
    }

    fn put(&mut self, slot: Slot) {
        let place = self.place_of(slot.hash, EMPTY.number);
        self.all[place] = slot;
    }

    fn insert(&mut self, slot: Slot) {
        self.used += 1;
        if 5 * self.used > 4 * self.all.len() {
            for old in std::mem::replace(&mut self.all, vec![EMPTY; 2 * self.used]) {
                if old.number != EMPTY.number {
                    self.put(old);
                }
            }
        }
        self.put(slot);
    }

    /// The slots that follow it may have passed it on their way, so they are put in again.
    fn remove(&mut self, slot: Slot) {
        self.used -= 1;
        let mut place = self.place_of(slot.hash, slot.number);
        self.all[place] = EMPTY;
        loop {
            place = self.after(place);
            match std::mem::replace(&mut self.all[place], EMPTY) {
                Slot { number: u32::MAX, .. } => return,
                next => self.put(next),
            }
        }
    }
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.end() - self.free.len()
    }

    /// All numbers are below this.
    pub fn end(&self) -> usize {
        self.texts.len()
    }

    /// `None` for a number that is not in use.
    #[inline(always)]
    pub fn text(&self, number: u32) -> Option<&[u8]> {
        match self.texts.get(number as usize)? {
            Text::Short(len, bytes) => bytes.get(..usize::from(*len)),
            Text::Long(blob) => Some(blob.key()),
            Text::Free => None,
        }
    }

    #[inline(never)]
    pub fn find(&self, text: &[u8]) -> Option<u32> {
        let hash = hash(text);
        let slots = &self.tables[hash as usize % TABLES];
        let mut place = slots.home(hash);
        loop {
            let slot = slots.all.get(place).filter(|slot| slot.number != EMPTY.number)?;
            if slot.hash == hash && self.text(slot.number).is_some_and(|own| crate::bytes::equal(own, text)) {
                return Some(slot.number);
            }
            place = slots.after(place);
        }
    }

    /// For a text that it does not have. The number is one that has been freed, or else the next.
    pub fn add(&mut self, text: &[u8]) -> u32 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.texts.push(Text::Free);
            self.texts.len() as u32 - 1
        });
        let mut short = [0; MAX_SHORT];
        self.texts[number as usize] = if let Some(start) = short.get_mut(..text.len()) {
            crate::bytes::copy(text, start);
            Text::Short(text.len() as u8, short)
        } else {
            let blob = Blob::new(text, b"");
            self.long_bytes += blob.memory();
            Text::Long(blob)
        };
        let hash = hash(text);
        self.tables[hash as usize % TABLES].insert(Slot { hash, number });
        number
    }

    pub fn remove(&mut self, number: u32) {
        let Some(hash) = self.text(number).map(hash) else { return };
        self.tables[hash as usize % TABLES].remove(Slot { hash, number });
        if let Text::Long(blob) = std::mem::replace(&mut self.texts[number as usize], Text::Free) {
            self.long_bytes -= blob.memory();
        }
        self.free.push(number);
    }

    pub fn visit_prefixed(&self, prefix: &[u8], visit: &mut dyn FnMut(u32, &[u8])) {
        for number in 0..self.end() as u32 {
            if let Some(text) = self.text(number)
                && prefix.first().is_none_or(|first| text.first() == Some(first))
                && text.get(..prefix.len()).is_some_and(|start| crate::bytes::equal(start, prefix))
            {
                visit(number, text);
            }
        }
    }

    pub fn memory(&self) -> usize {
        let slots: usize = self.tables.iter().map(|slots| slots.all.len()).sum();
        self.long_bytes + size_of::<Slot>() * slots + size_of::<Text>() * self.end()
    }

    /// For freeing it in slices.
    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.texts.into_pieces()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_map() {
        let (mut dictionary, mut model) = (Dictionary::default(), HashMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let text = random.usize(..1500).to_string().repeat(random.usize(..6)).into_bytes();
            assert_eq!(dictionary.find(&text), model.get(&text).copied());
            match model.remove(&text) {
                Some(number) => {
                    assert_eq!(dictionary.text(number), Some(&text[..]));
                    dictionary.remove(number);
                }
                None => _ = model.insert(text.clone(), dictionary.add(&text)),
            }
            assert_eq!(dictionary.len(), model.len());
        }
    }
}
