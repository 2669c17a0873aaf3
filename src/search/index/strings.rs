//! The text by which each document sorts, for a SORTABLE field.

use crate::search::bits::GONE;

#[derive(Default)]
pub struct Strings {
    bytes: Vec<u8>,
    /// By document: where its text ends, doubled, plus 1 if it has one.
    ends: Vec<u32>,
}

impl Strings {
    /// `doc` is the last one or a later one. Only its first text counts.
    pub fn add(&mut self, doc: u32, text: &[u8]) {
        if self.ends.len() <= doc as usize {
            self.ends.resize(doc as usize, 2 * self.bytes.len() as u32);
            self.bytes.extend_from_slice(text);
            self.ends.push(2 * self.bytes.len() as u32 + 1);
        }
    }

    #[inline]
    pub fn get(&self, doc: u32) -> Option<&[u8]> {
        let end = self.ends.get(doc as usize).filter(|end| *end % 2 == 1)?;
        self.bytes.get(self.ends[doc as usize - 1] as usize / 2..*end as usize / 2)
    }

    pub fn renumber(&mut self, numbers: &[u32]) {
        let old = std::mem::take(self);
        for (doc, number) in (0..old.ends.len() as u32).zip(numbers) {
            if let Some(text) = old.get(doc).filter(|_| *number != GONE) {
                self.add(*number, text);
            }
        }
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity() + 4 * self.ends.capacity()
    }
}
