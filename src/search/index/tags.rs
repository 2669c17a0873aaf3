//! The values of a TAG field.

use std::cell::{Ref, RefCell};

use smallvec::SmallVec;

use super::dictionary::Dictionary;
use super::documents::Documents;
use super::pages::Pages;
use crate::search::bits::{Bits, GONE};

#[derive(Default)]
pub struct Tags {
    pub dictionary: Dictionary,
    tags: Pages<Tag>,
    records: usize,
}

#[derive(Default)]
pub struct Tag {
    /// In ascending order, with those that have gone.
    pub documents: SmallVec<[u32; 2]>,
    /// Once a search has wanted them as a set: that, and how many of them it has.
    set: RefCell<Option<Box<(Bits, usize)>>>,
}

impl Tag {
    /// Whether a set takes no more memory than its list.
    pub fn is_common(&self, documents: &Documents) -> bool {
        self.documents.len() >= documents.end() / 32
    }

    pub fn set(&self) -> Ref<'_, Bits> {
        {
            let mut set = self.set.borrow_mut();
            let (bits, known) = &mut **set.get_or_insert_default();
            self.documents[*known..].iter().for_each(|doc| bits.insert(*doc));
            *known = self.documents.len();
        }
        Ref::map(self.set.borrow(), |set| &set.as_ref().expect("it has just been made").0)
    }

    pub fn count_live(&self, documents: &Documents) -> u32 {
        self.documents.iter().filter(|doc| documents.live.has(**doc)).count() as u32
    }
}

impl Tags {
    pub fn get(&self, number: u32) -> &Tag {
        &self.tags[number as usize]
    }

    pub fn add(&mut self, doc: u32, text: &[u8]) {
        let number = self.dictionary.find(text).unwrap_or_else(|| self.dictionary.add(text)) as usize;
        if number == self.tags.len() {
            self.tags.push(Tag::default());
        }
        let documents = &mut self.tags[number].documents;
        if documents.last() != Some(&doc) {
            documents.push(doc);
            self.records += 1;
        }
    }

    /// As [`super::terms::Terms::renumber`].
    pub fn renumber(&mut self, number: usize, numbers: &[u32]) -> Option<usize> {
        let tag = self.tags.get_mut(number)?;
        let old = std::mem::take(tag).documents;
        for doc in old.iter().map(|doc| numbers[*doc as usize]).filter(|doc| *doc != GONE) {
            tag.documents.push(doc);
        }
        self.records -= old.len() - tag.documents.len();
        if tag.documents.is_empty() {
            self.dictionary.remove(number as u32);
        }
        Some(old.len())
    }

    pub fn memory(&self) -> usize {
        4 * self.records + size_of::<Tag>() * self.tags.len() + self.dictionary.memory()
    }

    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.tags.into_pieces().chain(self.dictionary.into_pieces())
    }
}
