//! Languages, and the stems of their words. Every one but English is in the part `stemmers`.

use std::cell::Cell;

use rust_stemmers::{Algorithm, Stemmer};

use crate::parts::register_in;
use crate::resp::args::is;

/// Those with a stemmer come first, in the order of [`ALGORITHMS`].
const NAMES: &str = "english arabic danish dutch finnish french german greek hungarian italian norwegian portuguese \
    romanian russian spanish swedish tamil turkish chinese armenian basque catalan hindi indonesian irish lithuanian \
    nepali serbian yiddish";

const ALGORITHMS: [Algorithm; 18] = {
    use Algorithm::*;
    [
        English, Arabic, Danish, Dutch, Finnish, French, German, Greek, Hungarian, Italian, Norwegian,
        Portuguese, Romanian, Russian, Spanish, Swedish, Tamil, Turkish,
    ]
};

/// No word of a language is longer, and a stemmer's time grows faster than its input.
const MAX_STEMMED_LEN: usize = 128;

type FindStemmer = fn(Language) -> Option<Stemmer>;

thread_local! {
    static OTHER_STEMMERS: Cell<Option<FindStemmer>> = const { Cell::new(None) };
}

pub fn register_stemmers() {
    register_in(&OTHER_STEMMERS, |language| ALGORITHMS.get(language.0).map(|it| Stemmer::create(*it)));
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Language(usize);

impl Language {
    pub const ENGLISH: Self = Self(0);
    pub const CHINESE: Self = Self(ALGORITHMS.len());

    pub fn named(name: &[u8]) -> Option<Self> {
        NAMES.split(' ').position(|known| is(name, known)).map(Self)
    }

    pub fn name(self) -> &'static str {
        NAMES.split(' ').nth(self.0).unwrap_or_default()
    }

    /// `word` is in lower case. `None` if it is its own stem.
    pub fn stem(self, word: &[u8]) -> Option<Vec<u8>> {
        let text = str::from_utf8(word).ok().filter(|_| word.len() <= MAX_STEMMED_LEN)?;
        let stemmer = if self == Self::ENGLISH {
            Stemmer::create(Algorithm::English)
        } else {
            OTHER_STEMMERS.get()?(self)?
        };
        let stem = stemmer.stem(text);
        (stem != text).then(|| stem.as_bytes().into())
    }
}
