//! The records of the catalog, which are part of the stored format.
//!
//! | Name | Value |
//! |---|---|
//! | `i`, an index | A byte for the parts that it needs, 1 for a collection or else 0, and FT.CREATE's arguments in RESP |
//! | `a`, an alias | Its index |
//! | `s`, an index's length in 4 bytes, that index, a word | The word's groups of synonyms, in RESP |
//! | `r`, an index | 8 bytes that change whenever its documents must be indexed again for new synonyms |
//! | `d`, a dictionary's length in 4 bytes, that dictionary, a word | Nothing |

use super::definition::Definition;
use crate::resp::{Args, Error, Outcome, RequestLimits, RequestParser, write_command};
use crate::server::Server;
use crate::server::catalog::{Catalog, INDEX_RECORD, OPTIONAL_PARTS};

pub const INDEX: u8 = INDEX_RECORD;
pub const ALIAS: u8 = b'a';
pub const SYNONYM: u8 = b's';
pub const REVISION: u8 = b'r';
pub const DICTIONARY: u8 = b'd';

const DAMAGED: Error = Error::new("SEARCH_INDEX_BAD The index's stored definition cannot be read");

pub fn name_of(kind: u8, name: &[u8]) -> Vec<u8> {
    [&[kind], name].concat()
}

/// What the names of the records for an index's synonyms, or for a dictionary's words, start with.
pub fn prefix_of(kind: u8, owner: &[u8]) -> Vec<u8> {
    [&[kind][..], &(owner.len() as u32).to_le_bytes(), owner].concat()
}

/// Gives the words that `write_command` has written.
pub fn with_words<R>(bytes: &[u8], action: impl FnOnce(Args) -> R) -> Option<R> {
    let mut parser = RequestParser::default();
    parser.parse(bytes, RequestLimits::NONE).ok()??;
    Some(action(&parser.words(bytes)))
}

/// `words` are those that `definition` was read from.
pub fn encode(definition: &Definition, words: Args) -> Vec<u8> {
    let parts = definition.parts();
    let bits = OPTIONAL_PARTS.iter().rev().fold(0, |bits, part| bits << 1 | u8::from(parts.contains(*part)));
    let mut record = vec![bits, definition.is_collection.into()];
    write_command(&mut record, words);
    record
}

pub fn decode(record: &[u8]) -> Outcome<Definition> {
    let [_, is_collection, words @ ..] = record else { return Err(DAMAGED) };
    with_words(words, |words| Definition::parse(words, *is_collection == 1)).ok_or(DAMAGED)?
}

/// The real name of an index, and its record.
pub fn find<'a>(catalog: &'a Catalog, name: &'a [u8]) -> Outcome<(&'a [u8], &'a [u8])> {
    let with_record = |name| Some((name, catalog.get(&name_of(INDEX, name))?));
    let found = with_record(name).or_else(|| with_record(catalog.get(&name_of(ALIAS, name))?));
    found.ok_or_else(|| Error::quoting("SEARCH_INDEX_NOT_FOUND Index not found: ", name, ""))
}

/// With its aliases and synonyms.
pub fn remove_index(s: &mut Server, index: &[u8]) {
    let mut names = vec![name_of(INDEX, index), name_of(REVISION, index)];
    for (alias, _) in s.catalog.under(&[ALIAS]).filter(|(_, target)| *target == index) {
        names.push(name_of(ALIAS, alias));
    }
    let synonyms = prefix_of(SYNONYM, index);
    for (word, _) in s.catalog.under(&synonyms) {
        names.push([&synonyms, word].concat());
    }
    names.iter().for_each(|name| s.write_catalog(name, None));
}

/// Those of one index.
pub struct Synonyms<'a> {
    catalog: &'a Catalog,
    prefix: Vec<u8>,
}

impl<'a> Synonyms<'a> {
    /// `None` if it has none.
    pub fn of(catalog: &'a Catalog, index: &[u8]) -> Option<Self> {
        let prefix = prefix_of(SYNONYM, index);
        let has_any = catalog.under(&prefix).next().is_some();
        has_any.then_some(Self { catalog, prefix })
    }

    pub fn groups_of(&self, word: &[u8]) -> Vec<Vec<u8>> {
        let record = self.catalog.get(&[&self.prefix, word].concat());
        let groups =
            record.and_then(|it| with_words(it, |groups| groups.iter().map(|it| it.to_vec()).collect()));
        groups.unwrap_or_default()
    }
}
