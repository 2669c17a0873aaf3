//! The documents of an index, by number.
//!
//! Each write gives its key the next number, so all lists of documents grow only at their ends. The old number stays in
//! those lists, and is no longer in `live`, until the index is renumbered. The first number is 1.

use super::dictionary::Dictionary;
use crate::search::bits::{Bits, GONE, renumber_column};

pub struct Documents {
    keys: Dictionary,
    /// By the number of a key in `keys`.
    of_key: Vec<u32>,
    /// The number of each document's key.
    key_of: Vec<u32>,
    pub live: Bits,
    /// The words of each, counted with their fields' weights.
    pub lengths: Vec<u32>,
    /// The highest frequency of any word in each.
    pub peaks: Vec<u16>,
    /// Only an index with a SCORE_FIELD has any.
    pub scores: Vec<f32>,
    total_length: u64,
    /// Grows with each change, so that counts can be cached.
    pub changes: u64,
}

impl Default for Documents {
    fn default() -> Self {
        Self {
            keys: Dictionary::default(),
            of_key: Vec::new(),
            key_of: vec![GONE],
            live: Bits::default(),
            lengths: vec![0],
            peaks: vec![0],
            scores: Vec::new(),
            total_length: 0,
            changes: 0,
        }
    }
}

impl Documents {
    pub fn count(&self) -> usize {
        self.keys.len()
    }

    /// The next number.
    pub fn end(&self) -> usize {
        self.key_of.len()
    }

    /// How many numbers are those of documents that have gone.
    pub fn dead(&self) -> usize {
        self.end() - 1 - self.count()
    }

    pub fn mean_length(&self) -> f32 {
        self.total_length as f32 / self.count().max(1) as f32
    }

    pub fn find(&self, key: &[u8]) -> Option<u32> {
        Some(self.of_key[self.keys.find(key)? as usize])
    }

    /// For a live document.
    #[inline]
    pub fn key(&self, doc: u32) -> &[u8] {
        self.keys.text(self.key_of[doc as usize]).unwrap_or_default()
    }

    /// The key must have no document.
    pub fn add(&mut self, key: &[u8]) -> u32 {
        let doc = self.end() as u32;
        self.key_of.push(GONE);
        self.lengths.push(0);
        self.peaks.push(0);
        self.live.insert(doc);
        self.name(doc, key);
        doc
    }

    /// Gives a document a key that has no other.
    pub fn name(&mut self, doc: u32, key: &[u8]) {
        if self.key_of[doc as usize] != GONE {
            self.keys.remove(self.key_of[doc as usize]);
        }
        let number = self.keys.add(key);
        self.of_key.resize(self.keys.end(), GONE);
        self.of_key[number as usize] = doc;
        self.key_of[doc as usize] = number;
        self.changes += 1;
    }

    pub fn set_length(&mut self, doc: u32, length: u32, peak: u16) {
        self.lengths[doc as usize] = length;
        self.peaks[doc as usize] = peak;
        self.total_length += u64::from(length);
    }

    pub fn remove(&mut self, doc: u32) {
        self.keys.remove(std::mem::replace(&mut self.key_of[doc as usize], GONE));
        self.live.remove(doc);
        self.total_length -= u64::from(self.lengths[doc as usize]);
        self.changes += 1;
    }

    /// Closes the gaps between the numbers. Returns the new number of each old one, or [`GONE`].
    pub fn renumber(&mut self) -> Vec<u32> {
        let mut numbers = vec![GONE; self.end()];
        let mut last = 0;
        self.live.for_each(|doc| {
            last += 1;
            numbers[doc as usize] = last;
            self.of_key[self.key_of[doc as usize] as usize] = last;
        });
        self.live.renumber(&numbers);
        renumber_column(&mut self.key_of, &numbers);
        renumber_column(&mut self.lengths, &numbers);
        renumber_column(&mut self.peaks, &numbers);
        renumber_column(&mut self.scores, &numbers);
        numbers
    }

    pub fn memory(&self) -> usize {
        self.keys.memory() + 14 * self.key_of.capacity() + 4 * self.scores.capacity()
    }

    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.keys.into_pieces()
    }
}
