//! Where one term occurs.
//!
//! Each occurrence is two variable-length integers: how far its document's number is from the last one's, which is 0
//! within a document, and its place. A long list also notes where every 32nd document starts, so that a search for a
//! rare word together with a common one reads little of the common one's list.

use std::cell::Cell;

use smallvec::SmallVec;

use super::documents::Documents;
use crate::search::bits::GONE;

const DOCUMENTS_PER_SKIP: u32 = 32;

#[derive(Default)]
pub struct Postings {
    bytes: SmallVec<[u8; 8]>,
    last: u32,
    /// With those that have gone.
    pub documents: u32,
    long: Option<Box<Long>>,
}

#[derive(Default)]
struct Long {
    /// A document, and the offset of its first place.
    skips: Vec<(u32, u32)>,
    /// The count of live documents, and [`Documents::changes`] when it was taken.
    live: Cell<(u32, u64)>,
}

pub struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
    /// That of the next occurrence, or [`GONE`] after the last.
    pub doc: u32,
    skips: &'a [(u32, u32)],
}

impl Postings {
    #[inline(always)]
    fn write(&mut self, mut value: u32) {
        loop {
            // Doubling would leave a third of an index's memory unused.
            if self.bytes.len() == self.bytes.capacity() {
                self.bytes.grow(self.bytes.len() * 11 / 8 + 9);
            }
            self.bytes.push(value as u8 & 0x7F | u8::from(value > 0x7F) << 7);
            value >>= 7;
            if value == 0 {
                return;
            }
        }
    }

    /// `doc` is the last one or a later one. Returns whether this is its first occurrence.
    pub fn push(&mut self, doc: u32, place: u32) -> bool {
        let is_first = doc != self.last;
        self.write(doc - self.last);
        if is_first {
            self.last = doc;
            self.documents += 1;
            if self.documents.is_multiple_of(DOCUMENTS_PER_SKIP) {
                self.long.get_or_insert_default().skips.push((doc, self.bytes.len() as u32));
            }
        }
        self.write(place);
        is_first
    }

    pub fn reader(&self) -> Reader<'_> {
        let skips = self.long.as_ref().map_or(&[][..], |long| &long.skips);
        let mut reader = Reader { bytes: &self.bytes, at: 0, doc: 0, skips };
        reader.read_doc();
        reader
    }

    pub fn count_live(&self, documents: &Documents) -> u32 {
        if documents.dead() == 0 {
            return self.documents;
        }
        let cache = self.long.as_ref().map(|long| &long.live);
        if let Some((count, _)) = cache.map(Cell::get).filter(|(_, at)| *at == documents.changes) {
            return count;
        }
        let (mut reader, mut count, mut last) = (self.reader(), 0, 0);
        while reader.doc != GONE {
            count += u32::from(reader.doc != last && documents.live.has(reader.doc));
            last = reader.doc;
            reader.next_place();
        }
        if let Some(cache) = cache {
            cache.set((count, documents.changes));
        }
        count
    }

    pub fn renumbered(&self, numbers: &[u32]) -> Self {
        let (mut reader, mut new) = (self.reader(), Self::default());
        while let Some(&doc) = numbers.get(reader.doc as usize) {
            let place = reader.next_place();
            if doc != GONE {
                new.push(doc, place);
            }
        }
        new
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

impl Reader<'_> {
    #[inline(always)]
    fn read(&mut self) -> u32 {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.bytes[self.at];
            self.at += 1;
            value |= u32::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return value;
            }
            shift += 7;
        }
    }

    #[inline(always)]
    fn read_doc(&mut self) {
        self.doc = if self.at < self.bytes.len() { self.doc + self.read() } else { GONE };
    }

    /// Gives the place of the next occurrence, of which there must be one, and moves past it.
    #[inline(always)]
    pub fn next_place(&mut self) -> u32 {
        let place = self.read();
        self.read_doc();
        place
    }

    /// Moves to the first occurrence in `doc` or a later document.
    #[inline]
    pub fn seek(&mut self, doc: u32) {
        while let [(next, offset), rest @ ..] = self.skips
            && *next <= doc
        {
            if *next > self.doc {
                self.doc = *next;
                self.at = *offset as usize;
            }
            self.skips = rest;
        }
        while self.doc < doc {
            self.next_place();
        }
    }
}
