//! A query as a tree over one index, and finding what it matches. FT.SEARCH's language and MINIUM.FIND both lead here.

mod evaluate;
mod exact;
mod hits;
pub mod order;
mod proximity;
mod scoring;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use evaluate::register_distance;
pub use hits::{Hit, Hits};
pub use scoring::Scorer;

use super::bits::{Bits, GONE};
use super::index::Index;
use super::index::column::Contents;
use super::index::terms::{STEM, SYNONYMS};
use super::language::Language;
use super::records::Synonyms;
use super::vector::{Stored, Tuning, Vectors};
use crate::datatypes::geo::Point;
use crate::keyspace::{Database, Keyspace};
use crate::resp::{Error, Outcome};
use crate::search::definition::Kind;
use crate::server::Server;
use crate::table::Command;
use crate::work;

/// What a query may do, in steps of a few nanoseconds: this, and so many for each document.
const FREE_STEPS: usize = 100_000_000;
const STEPS_PER_DOCUMENT: usize = 256;
const TOO_MUCH_WORK: Error = Error::new("SEARCH_LIMIT_OVER The query takes too much work");

/// Documents with their distances.
pub type Neighbours = Vec<(u32, f64)>;

pub enum Node {
    All,
    /// Any of these terms, in the fields that are `true` by their place in the schema, or else in all.
    Terms(Vec<Term>, Option<Rc<[bool]>>),
    /// Any of these values of a field.
    Tags {
        field: usize,
        tags: Vec<u32>,
        is_scored: bool,
    },
    /// Both ends are included.
    Range {
        field: usize,
        min: f64,
        max: f64,
    },
    Within {
        field: usize,
        centre: Point,
        metres: f64,
    },
    Missing(usize),
    /// Documents in ascending order, as found by other means.
    Listed(Vec<u32>),
    And(Vec<Node>),
    /// As `And`, with at most `slop` other words among those of the children.
    Near {
        children: Vec<Node>,
        slop: u64,
        is_ordered: bool,
    },
    Or(Vec<Node>),
    Not(Box<Node>),
    /// It adds to the score, and excludes nothing.
    Optional(Box<Node>),
    Weighted(f64, Box<Node>),
}

#[derive(Clone, Copy)]
pub struct Term {
    pub number: u32,
    /// How many documents have it.
    pub documents: u32,
}

impl Node {
    pub const NOTHING: Self = Self::Or(Vec::new());
}

/// One query's view of an index that is ready.
pub struct Search<'a> {
    pub index: &'a Index,
    pub keys: &'a Keyspace,
    pub database: &'a Database,
    pub scorer: Scorer,
    /// The documents that a user with a token may read, if there are scores. Those must tell nothing of the others.
    own: Option<Bits>,
    /// The count of documents, the bits of their mean length, and then how many documents have each term that the query
    /// has asked about. A later page is given those of the first, so that no score changes in between.
    statistics: RefCell<Vec<u32>>,
    asked: Cell<usize>,
    steps: Cell<usize>,
}

impl<'a> Search<'a> {
    pub fn new(s: &'a Server, index: &'a Index, scorer: Scorer) -> Self {
        let documents = &index.documents;
        let (mut own, mut count, mut mean_length) = (None, documents.count(), documents.mean_length());
        if let Some(grant) = s.clients[s.current].grant().filter(|_| scorer != Scorer::None) {
            let (own, mut total_length) = (own.insert(Bits::default()), 0);
            documents.live.for_each(|doc| {
                if grant.may_read(documents.key(doc)) {
                    own.insert(doc);
                    total_length += u64::from(documents.lengths[doc as usize]);
                }
            });
            count = own.count();
            mean_length = total_length as f32 / count.max(1) as f32;
        }
        Self {
            own,
            index,
            keys: &s.keys,
            database: &s.keys.databases()[0],
            scorer,
            statistics: RefCell::new(vec![count as u32, mean_length.to_bits()]),
            asked: Cell::new(2),
            steps: Cell::new(FREE_STEPS.saturating_add(STEPS_PER_DOCUMENT.saturating_mul(documents.end()))),
        }
    }

    pub fn statistics(&self) -> Vec<u32> {
        self.statistics.borrow().clone()
    }

    /// Takes what [`Search::statistics`] gave for the same query, before any term is looked up.
    pub fn restore_statistics(&self, statistics: Vec<u32>) {
        if statistics.len() >= 2 {
            self.statistics.replace(statistics);
        }
    }

    pub fn spend(&self, steps: usize) -> Outcome {
        work::count(steps / 4);
        self.steps.set(self.steps.get().checked_sub(steps).ok_or(TOO_MUCH_WORK)?);
        Ok(())
    }

    /// The next of the statistics, which `count` gives unless it has been restored.
    pub fn statistic(&self, count: &dyn Fn() -> u32) -> u32 {
        if self.scorer == Scorer::None {
            return 0;
        }
        let (statistics, place) =
            (&mut *self.statistics.borrow_mut(), self.asked.replace(self.asked.get() + 1));
        if place == statistics.len() {
            statistics.push(count());
        }
        statistics[place]
    }

    pub fn count_with(&self, term: u32) -> u32 {
        self.count_own(term)
            .unwrap_or_else(|| self.index.terms.get(term).postings.count_live(&self.index.documents))
    }

    /// `None` if every document counts.
    pub fn count_own(&self, term: u32) -> Option<u32> {
        let (own, mut count) = (self.own.as_ref()?, 0);
        let mut reader = self.index.terms.get(term).postings.reader();
        while reader.doc != GONE {
            count += u32::from(own.has(reader.doc));
            reader.seek(reader.doc + 1);
        }
        Some(count)
    }

    /// A term that only other users' documents have would change the order in which scores are added up.
    pub fn knows(&self, term: u32) -> bool {
        self.count_own(term) != Some(0)
    }

    /// Adds a term to a union, if the index has it.
    pub fn add_term(&self, text: &[u8], terms: &mut Vec<Term>) {
        let number = self.index.terms.dictionary.find(text).filter(|number| self.knows(*number));
        let documents = self.statistic(&|| number.map_or(0, |number| self.count_with(number)));
        if let Some(number) = number {
            terms.push(Term { number, documents });
        }
    }

    /// The terms that stand for a word in lower case: itself, its stems in `language`, and its synonyms.
    pub fn expand(&self, word: &[u8], language: Option<Language>, synonyms: Option<&Synonyms>) -> Vec<Term> {
        let mut terms = Vec::new();
        self.add_term(word, &mut terms);
        if let Some(language) = language {
            let stem = language.stem(word);
            self.add_term(&[&[STEM], stem.as_deref().unwrap_or(word)].concat(), &mut terms);
            if let Some(stem) = stem {
                self.add_term(&stem, &mut terms);
            }
        }
        for group in synonyms.map(|synonyms| synonyms.groups_of(word)).unwrap_or_default() {
            self.add_term(&[&[SYNONYMS], &group[..]].concat(), &mut terms);
        }
        terms
    }

    /// Gives a field's vector index, and the means to read exact vectors. `query` is checked against the field.
    pub fn with_vectors(
        &self,
        field: usize,
        query: &[u8],
        action: &dyn Fn(&dyn Vectors, &mut Stored) -> Neighbours,
    ) -> Outcome<Neighbours> {
        let definition = &self.index.definition.fields[field];
        let (Kind::Vector(options), Contents::Vectors(vectors)) =
            (&definition.kind, &self.index.columns[field].contents)
        else {
            return Ok(Vec::new());
        };
        if query.len() != options.byte_len() {
            let (given, expected) = (query.len(), options.byte_len());
            return Err(format!(
                "SEARCH_QUERY_BAD Error parsing vector similarity query: query vector blob size ({given}) does not \
                 match index's expected size ({expected})."
            )
            .into());
        }
        Ok(action(
            &**vectors,
            &mut exact::FieldVectors { search: self, locator: &definition.locator, options },
        ))
    }

    /// The nearest of `among`, nearest first, each with its distance.
    pub fn nearest(
        &self,
        field: usize,
        query: &[u8],
        count: usize,
        among: &Hits,
        tuning: &Tuning,
    ) -> Outcome<Neighbours> {
        let total = among.len();
        // Listing the documents would take longer than the search.
        let has_every_vector = || match among {
            Hits::Set(set) => {
                let mut others = self.index.columns[field].present.clone();
                others.intersect(&self.index.documents.live);
                others.subtract(set);
                others.count() == 0
            }
            Hits::List(_) => false,
        };
        let listed = (total < self.index.documents.count() && !has_every_vector()).then(|| among.documents());
        self.with_vectors(field, query, &|vectors, stored| {
            vectors.nearest(query, count.min(total), listed.as_deref(), tuning, stored)
        })
    }

    /// The matches that the current connection's user may read with this command.
    pub fn find(&self, s: &Server, command: &Command, node: &Node) -> Outcome<Hits> {
        let among = self.own.as_ref().unwrap_or(&self.index.documents.live);
        let mut hits = self.evaluate(node, hits::Among::Set(among))?;
        if let Some(may_read) = reading_rights(s, command) {
            self.spend(16 * hits.len())?;
            hits.retain(&|doc| may_read(self.index.documents.key(doc)));
        }
        Ok(hits)
    }
}

/// Which keys the current connection's user may read with this command. `None` if it may read all.
pub fn reading_rights(s: &Server, command: &Command) -> Option<impl Fn(&[u8]) -> bool> {
    let user = s.clients[s.current].user.as_ref();
    let user = user.filter(|user| !user.may_read_any_key(command, &[command.name.as_bytes()]))?;
    Some(move |key: &[u8]| user.may_read(key, command))
}
