//! What one term of a query adds to a document's score.

use super::Search;
use crate::search::index::documents::Documents;

const K1: f64 = 1.2;
const B: f64 = 0.75;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scorer {
    /// Nothing needs the scores.
    None,
    Bm25,
    /// Over the document's highest frequency.
    TfIdf,
    TfIdfOverLength,
    /// Frequencies alone. A union takes the highest.
    DisMax,
}

/// The scorer for one term.
pub struct TermScorer<'a> {
    scorer: Scorer,
    documents: &'a Documents,
    rarity: f64,
    per_length: f64,
}

impl<'a> Search<'a> {
    /// For a term that so many documents have, or for `*`.
    pub(super) fn term_scorer(&self, having: Option<u32>) -> TermScorer<'a> {
        let statistics = self.statistics.borrow();
        let (all, mean_length) = (f64::from(statistics[0]), f64::from(f32::from_bits(statistics[1])));
        let rarity = match (self.scorer, having.map(f64::from)) {
            (Scorer::Bm25, Some(having)) => (1.0 + ((all - having).max(0.0) + 0.5) / (having + 0.5)).ln(),
            (Scorer::TfIdf | Scorer::TfIdfOverLength, Some(having)) => {
                f64::from(((1.0 + (all + 1.0) / having.max(1.0)) as u32).ilog2())
            }
            _ => 1.0,
        };
        let per_length = if mean_length > 0.0 { K1 * B / mean_length } else { 0.0 };
        TermScorer { scorer: self.scorer, documents: &self.index.documents, rarity, per_length }
    }
}

impl TermScorer<'_> {
    #[inline(always)]
    pub fn score(&self, doc: u32, frequency: u32) -> f64 {
        let (doc, frequency) = (doc as usize, f64::from(frequency));
        let length = || f64::from(self.documents.lengths[doc]);
        match self.scorer {
            Scorer::Bm25 => {
                self.rarity * frequency * (K1 + 1.0)
                    / (frequency + K1 * (1.0 - B) + self.per_length * length())
            }
            Scorer::None => 0.0,
            Scorer::TfIdf => frequency * self.rarity / f64::from(self.documents.peaks[doc].max(1)),
            Scorer::TfIdfOverLength => frequency * self.rarity / length().max(1.0),
            Scorer::DisMax => frequency,
        }
    }
}
