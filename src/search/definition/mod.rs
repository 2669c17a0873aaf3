//! What FT.CREATE says of an index.

mod parse;

use bitflags::bitflags;
pub use parse::parse_fields;

use super::language::Language;
use super::source::Locator;
use super::vector;
use super::words::Splitting;
use crate::datatypes::json::path::needs_filters;
use crate::parts::Parts;

pub struct Definition {
    /// It was made by MINIUM.INDEX: its tags are exact, and a bad value leaves out only its own field.
    pub is_collection: bool,
    pub is_on_json: bool,
    /// There is at least one, which may be empty.
    pub prefixes: Vec<Vec<u8>>,
    pub filter: Option<Vec<u8>>,
    pub language: Language,
    pub language_field: Option<Locator>,
    pub score: f64,
    pub score_field: Option<Locator>,
    pub payload_field: Option<Locator>,
    /// `None` for the usual ones.
    pub stop_words: Option<Vec<Vec<u8>>>,
    pub options: IndexOptions,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub locator: Locator,
    /// What queries call it.
    pub name: Vec<u8>,
    pub kind: Kind,
    pub options: FieldOptions,
}

pub enum Kind {
    Text { weight: f64 },
    Tag { separator: Option<u8> },
    Numeric,
    Geo,
    Vector(vector::Options),
}

bitflags! {
    /// In the order of [`INDEX_OPTIONS`].
    #[derive(Clone, Copy, Default)]
    pub struct IndexOptions: u16 {
        const NO_OFFSETS = 1 << 2;
        const NO_HIGHLIGHTS = 1 << 3;
        const SKIP_INITIAL_SCAN = 1 << 5;
    }

    /// In the order of [`FIELD_OPTIONS`].
    #[derive(Clone, Copy, Default)]
    pub struct FieldOptions: u16 {
        const CASE_SENSITIVE = 1 << 0;
        const SORTABLE = 1 << 1;
        /// It sorts by its text as it is, and not in lower case.
        const UNFOLDED = 1 << 2;
        const NO_STEM = 1 << 3;
        const NO_INDEX = 1 << 4;
        const SUFFIX_TRIE = 1 << 5;
        const INDEX_EMPTY = 1 << 6;
        const INDEX_MISSING = 1 << 7;
    }
}

/// All but the last only save memory in Redis, and change nothing here.
pub const INDEX_OPTIONS: [&str; 6] =
    ["NOFREQS", "NOFIELDS", "NOOFFSETS", "NOHL", "MAXTEXTFIELDS", "SKIPINITIALSCAN"];
pub const FIELD_OPTIONS: [&str; 8] =
    ["CASESENSITIVE", "SORTABLE", "UNF", "NOSTEM", "NOINDEX", "WITHSUFFIXTRIE", "INDEXEMPTY", "INDEXMISSING"];

pub const USUAL_STOP_WORDS: &str = "a an and are as at be but by for if in into is it no not of on or such that the \
    their then there these they this to was will with";

impl Definition {
    /// Its place in the schema, by which indexes and plans know it.
    pub fn field_named(&self, name: &[u8]) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    pub fn splitting(&self) -> Splitting {
        if self.is_collection || self.language == Language::CHINESE {
            Splitting::Unicode
        } else {
            Splitting::Redis
        }
    }

    /// What an index needs beyond the part `search`.
    pub fn parts(&self) -> Parts {
        let mut parts = Parts::CORE;
        parts.set(Parts::VECTORS, self.fields.iter().any(|field| matches!(field.kind, Kind::Vector(_))));
        parts.set(Parts::GEO, self.fields.iter().any(|field| matches!(field.kind, Kind::Geo)));
        parts.set(Parts::STEMMERS, self.language != Language::ENGLISH || self.language_field.is_some());
        parts.set(Parts::QUERY, self.filter.is_some());
        let mut locators = self.fields.iter().map(|field| &field.locator);
        parts.set(Parts::JSON_EXTRAS, self.is_on_json && locators.any(|it| needs_filters(&it.text)));
        parts
    }
}

impl Field {
    #[inline]
    pub fn has(&self, option: FieldOptions) -> bool {
        self.options.contains(option)
    }
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Text { .. } => "TEXT",
            Self::Tag { .. } => "TAG",
            Self::Numeric => "NUMERIC",
            Self::Geo => "GEO",
            Self::Vector(_) => "VECTOR",
        }
    }
}
