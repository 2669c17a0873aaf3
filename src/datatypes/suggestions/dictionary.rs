//! Suggestions in the order of their lowercase forms, so that those with one prefix are one range.

use std::ops::Range;

use crate::text::case::lowercase;
use crate::types::blob::Blob;
use crate::types::rank_tree::RankTree;

pub const MAX_TEXT: usize = 1024;

/// The bytes of each.
pub fn letters(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|_, next| next & 0xc0 == 0x80)
}

#[derive(Clone)]
pub struct Suggestion {
    /// These two lie outside the blob, so that a search ranks a match without waiting for memory.
    pub score: f32,
    pub letters: u16,
    /// Zero where the text is its lowercase form, which is then stored once.
    text_len: u16,
    /// Its key is the lowercase form. Its tail is the text and then the payload.
    pub(super) blob: Blob,
}

impl Suggestion {
    /// The text has 1 to [`MAX_TEXT`] bytes. An empty payload is none.
    pub fn new(text: &[u8], score: f32, payload: &[u8]) -> Self {
        let folded = lowercase(text);
        let letters = letters(&folded).count() as u16;
        let text = if folded == text { &[] } else { text };
        Self {
            score,
            letters,
            text_len: text.len() as u16,
            blob: Blob::new(&folded, &[text, payload].concat()),
        }
    }

    pub fn folded(&self) -> &[u8] {
        self.blob.key()
    }

    pub fn text(&self) -> &[u8] {
        if self.text_len == 0 { self.folded() } else { &self.blob.tail()[..self.text_len.into()] }
    }

    pub fn payload(&self) -> &[u8] {
        &self.blob.tail()[self.text_len.into()..]
    }

    fn order(&self) -> (&[u8], &[u8]) {
        (self.folded(), self.text())
    }
}

#[derive(Clone, Default)]
pub struct Dictionary(pub(super) RankTree<Suggestion>);

impl Dictionary {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Suggestion> {
        self.0.range(0..self.len())
    }

    /// A suggestion, with its rank.
    pub fn find(&self, text: &[u8]) -> Option<(usize, &Suggestion)> {
        let folded = lowercase(text);
        let rank = self.0.partition_point(|other| other.order() < (&folded, text));
        self.0.get(rank).filter(|found| found.text() == text).map(|found| (rank, found))
    }

    /// Replaces one with the same text.
    pub fn put(&mut self, suggestion: Suggestion) {
        self.remove(suggestion.text());
        self.0.insert(suggestion.clone(), |other| other.order() < suggestion.order());
    }

    pub fn remove(&mut self, text: &[u8]) {
        if let Some((rank, _)) = self.find(text) {
            self.0.remove_at(rank);
        }
    }

    /// Those that the other lacks, or has with another score or payload.
    pub fn not_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Suggestion> {
        let mut others = other.iter().peekable();
        self.iter().filter(move |own| {
            while others.next_if(|it| it.order() < own.order()).is_some() {}
            let same = others.next_if(|it| it.text() == own.text());
            same.is_none_or(|it| it.score.to_bits() != own.score.to_bits() || it.payload() != own.payload())
        })
    }

    /// The ranks of those whose lowercase form starts so.
    pub fn starting_with(&self, prefix: &[u8]) -> Range<usize> {
        let end =
            self.0.partition_point(|other| other.folded() < prefix || other.folded().starts_with(prefix));
        self.0.partition_point(|other| other.folded() < prefix)..end
    }
}
