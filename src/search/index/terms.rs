//! The words of all TEXT fields of an index.
//!
//! A term is a word, the stem of some words, or a group of synonyms. The last two start with a byte that no word has.

use super::dictionary::Dictionary;
use super::pages::Pages;
use super::postings::Postings;
use crate::search::definition::{Definition, FieldOptions, Kind, USUAL_STOP_WORDS};
use crate::search::language::Language;
use crate::search::records::Synonyms;
use crate::search::words;

pub const STEM: u8 = 1;
pub const SYNONYMS: u8 = 2;
const MIN_STEMMED_LEN: usize = 4;
/// The positions between two strings of one field, so that no phrase spans them.
const GAP: u32 = 100;

/// What [`Term::stem`] holds where it is no term's number.
const UNKNOWN_STEM: u32 = u32::MAX;
const NO_STEM: u32 = u32::MAX - 1;

pub struct Term {
    pub postings: Postings,
    /// In the index's own language.
    stem: u32,
    /// In the last document that has it.
    frequency: u16,
    pub is_stop_word: bool,
}

pub struct Terms {
    pub dictionary: Dictionary,
    terms: Pages<Term>,
    /// The low bits of a place are the number of its field among the TEXT fields, and the rest is its position.
    pub field_bits: u32,
    /// By that number: the field's place in the schema, and what each occurrence there counts for.
    pub fields: Vec<(usize, u32)>,
    pub records: usize,
    list_bytes: usize,
}

/// A document whose text is being added.
pub struct Adding<'a> {
    pub doc: u32,
    pub language: Language,
    pub synonyms: Option<&'a Synonyms<'a>>,
    pub position: u32,
    pub length: u32,
    pub peak: u16,
}

impl Terms {
    pub fn new(definition: &Definition) -> Self {
        let weighted = definition.fields.iter().enumerate().filter_map(|(place, field)| match field.kind {
            Kind::Text { weight } => Some((place, (weight as u32).max(1))),
            _ => None,
        });
        let fields: Vec<_> = weighted.collect();
        let field_bits = fields.len().next_power_of_two().trailing_zeros();
        let mut terms = Self {
            dictionary: Dictionary::default(),
            terms: Pages::default(),
            field_bits,
            fields,
            records: 0,
            list_bytes: 0,
        };
        let mut stop_at = |word: &[u8]| {
            let number = terms.number_for(word);
            terms.terms[number].is_stop_word = true;
        };
        match &definition.stop_words {
            Some(words) => words.iter().for_each(|word| stop_at(word)),
            None => USUAL_STOP_WORDS.split(' ').for_each(|word| stop_at(word.as_bytes())),
        }
        terms
    }

    #[inline]
    pub fn get(&self, number: u32) -> &Term {
        &self.terms[number as usize]
    }

    pub fn is_stop_word(&self, word: &[u8]) -> bool {
        self.dictionary.find(word).is_some_and(|number| self.get(number).is_stop_word)
    }

    /// Whether it is neither a stem nor a group of synonyms.
    pub fn is_word(&self, number: u32) -> bool {
        !matches!(self.dictionary.text(number), Some([STEM | SYNONYMS, ..]))
    }

    /// Gives each word that starts with `prefix`, and neither stems nor stop words.
    pub fn visit_words(&self, prefix: &[u8], visit: &mut dyn FnMut(u32, &[u8])) {
        self.dictionary.visit_prefixed(prefix, &mut |number, text| {
            if text.first().is_some_and(|first| *first > SYNONYMS) && self.get(number).postings.documents > 0
            {
                visit(number, text);
            }
        });
    }

    #[inline(always)]
    fn number_for(&mut self, text: &[u8]) -> usize {
        self.dictionary.find(text).map_or_else(|| self.add_term(text), |number| number as usize)
    }

    fn add_term(&mut self, text: &[u8]) -> usize {
        let number = self.dictionary.add(text) as usize;
        if number == self.terms.len() {
            self.terms.push(Term {
                postings: Postings::default(),
                stem: UNKNOWN_STEM,
                frequency: 0,
                is_stop_word: false,
            });
        }
        number
    }

    #[inline]
    fn record(&mut self, number: usize, adding: &mut Adding, place: u32, weight: u32) {
        let term = &mut self.terms[number];
        let size = term.postings.size();
        if term.postings.push(adding.doc, place) {
            term.frequency = 0;
            self.records += 1;
        }
        self.list_bytes += term.postings.size() - size;
        term.frequency = term.frequency.saturating_add(weight as u16);
        adding.peak = adding.peak.max(term.frequency);
    }

    fn stem_for(&mut self, word: &[u8], language: Language) -> u32 {
        let stem = if word.len() >= MIN_STEMMED_LEN { language.stem(word) } else { None };
        stem.map_or(NO_STEM, |stem| self.number_for(&[&[STEM], &stem[..]].concat()) as u32)
    }

    /// Adds one string of the field that lies at `field` in the schema.
    pub fn add(&mut self, definition: &Definition, field: usize, text: &[u8], adding: &mut Adding) {
        let Some(text_field) = self.fields.iter().position(|(place, _)| *place == field) else { return };
        let (weight, bits) = (self.fields[text_field].1, self.field_bits);
        let place_of = |position: u32| position.min(u32::MAX >> bits) << bits | text_field as u32;
        let options = definition.fields[field].options;
        if text.is_empty() && options.contains(FieldOptions::INDEX_EMPTY) {
            let number = self.number_for(b"");
            self.record(number, adding, place_of(adding.position), weight);
        }
        words::split(text, definition.splitting(), &mut Vec::with_capacity(32), &mut |word| {
            let number = self.number_for(word.text);
            if self.terms[number].is_stop_word {
                return;
            }
            let place = place_of(adding.position);
            adding.position += 1;
            adding.length = adding.length.saturating_add(weight);
            self.record(number, adding, place, weight);
            let stem = match self.terms[number].stem {
                _ if options.contains(FieldOptions::NO_STEM) => NO_STEM,
                _ if adding.language != definition.language => self.stem_for(word.text, adding.language),
                UNKNOWN_STEM => {
                    self.terms[number].stem = self.stem_for(word.text, adding.language);
                    self.terms[number].stem
                }
                known => known,
            };
            if stem != NO_STEM {
                self.record(stem as usize, adding, place, 1);
            }
            if let Some(synonyms) = adding.synonyms {
                for group in synonyms.groups_of(word.text) {
                    let number = self.number_for(&[&[SYNONYMS], &group[..]].concat());
                    self.record(number, adding, place, 1);
                }
            }
        });
        adding.position = adding.position.saturating_add(GAP);
    }

    /// Renumbers the documents of one term, and drops it if it has none left. Returns the work, or `None` past the end.
    pub fn renumber(&mut self, number: usize, numbers: &[u32]) -> Option<usize> {
        let term = self.terms.get_mut(number)?;
        let new = term.postings.renumbered(numbers);
        let old = std::mem::replace(&mut term.postings, new);
        self.records -= (old.documents - term.postings.documents) as usize;
        self.list_bytes -= old.size() - term.postings.size();
        // Its stem may be dropped, and the number reused.
        term.stem = UNKNOWN_STEM;
        if term.postings.documents == 0 && !term.is_stop_word {
            self.dictionary.remove(number as u32);
        }
        Some(old.size())
    }

    pub fn memory(&self) -> usize {
        self.list_bytes + size_of::<Term>() * self.terms.len() + self.dictionary.memory()
    }

    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.terms.into_pieces().chain(self.dictionary.into_pieces())
    }
}
