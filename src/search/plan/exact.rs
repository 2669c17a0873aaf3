//! Reading a field's exact vectors from the keys, for its index.

use std::hint::black_box;

use super::Search;
use crate::datatypes::json::value::View;
use crate::search::source::{Locator, Source};
use crate::search::vector::{Exact, Options};

const CACHE_LINE: usize = 64;

pub struct FieldVectors<'a> {
    pub search: &'a Search<'a>,
    pub locator: &'a Locator,
    pub options: &'a Options,
}

impl Exact for FieldVectors<'_> {
    fn read(&mut self, doc: u32, out: &mut Vec<u8>) {
        if let Some(source) = self.search.index.source(self.search.database, doc) {
            _ = self.locator.read_vectors(source, self.options, out);
        }
    }

    /// Each step is taken for all documents before the next, since each waits for what the one before has loaded.
    fn warm(&self, docs: &[u32]) {
        let Search { index, database, .. } = self.search;
        let keys: Vec<&[u8]> = docs.iter().map(|doc| index.documents.key(*doc)).collect();
        database.warm(&mut keys.iter().copied());
        let sources: Vec<_> = docs.iter().map(|doc| index.source(database, *doc)).collect();
        let mut touched = 0;
        for source in sources {
            if let Some(Source::Json(View::Flat(bytes))) = source {
                touched = bytes.iter().step_by(CACHE_LINE).fold(touched, |touched, byte| touched | byte);
            }
        }
        black_box(touched);
    }
}
