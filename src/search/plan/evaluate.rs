//! Finds the documents that a node matches.
//!
//! Each node is asked only about the documents that are still in question, and an intersection asks its narrowest child
//! first. Many documents without scores pass from node to node as a set of bits, and all others as a list.

use std::cell::Cell;

use super::hits::{Among, Hit, Hits, Union};
use super::{Node, Scorer, Search, Term};
use crate::datatypes::geo::Point;
use crate::datatypes::json::sort::heap_sort;
use crate::parts::register_in;
use crate::resp::Outcome;
use crate::search::bits::{Bits, GONE};
use crate::search::index::column::Contents;
use crate::search::index::postings::Reader;

const STEPS_PER_NODE: usize = 32;
/// No degree of latitude is shorter.
const METRES_PER_DEGREE: f64 = 111_000.0;

type Distance = fn(Point, Point) -> f64;

thread_local! {
    static DISTANCE: Cell<Option<Distance>> = const { Cell::new(None) };
}

/// The trigonometry comes with the part `geo`.
pub fn register_distance() {
    register_in(&DISTANCE, Point::meters_to);
}

impl Search<'_> {
    /// Roughly how many documents it matches.
    fn estimate(&self, node: &Node) -> usize {
        let all = self.index.documents.end();
        match node {
            // The order of the children decides how their scores are rounded.
            _ if self.own.is_some() => all,
            Node::Terms(terms, _) => {
                terms.iter().map(|term| self.index.terms.get(term.number).postings.documents as usize).sum()
            }
            Node::Tags { field, tags, .. } => match &self.index.columns[*field].contents {
                Contents::Tags(all) => tags.iter().map(|tag| all.get(*tag).documents.len()).sum(),
                _ => 0,
            },
            Node::Listed(documents) => documents.len(),
            Node::And(children) | Node::Near { children, .. } => {
                children.iter().map(|child| self.estimate(child)).min().unwrap_or(all)
            }
            Node::Or(children) => {
                children.iter().fold(0, |sum, child| self.estimate(child).saturating_add(sum))
            }
            Node::Weighted(_, child) => self.estimate(child),
            Node::Range { .. } | Node::Within { .. } | Node::Missing(_) | Node::All => all,
            Node::Not(_) | Node::Optional(_) => usize::MAX,
        }
    }

    fn unite(&self, count: usize, part: &dyn Fn(usize) -> Outcome<Hits>) -> Outcome<Hits> {
        let mut union = Union::new(self.scorer == Scorer::DisMax);
        for place in 0..count {
            let hits = part(place)?;
            self.spend(STEPS_PER_NODE + hits.among().size() * count.ilog2() as usize)?;
            union.add(hits);
        }
        Ok(union.finish(self.scorer != Scorer::None))
    }

    /// Those of `among` that it matches, with the scores that it alone gives.
    pub(super) fn evaluate(&self, node: &Node, among: Among) -> Outcome<Hits> {
        self.spend(STEPS_PER_NODE + among.size())?;
        let column = |field: &usize| &self.index.columns[*field];
        Ok(match node {
            Node::All if self.scorer == Scorer::None => among.all(),
            Node::All => self.score_alike(among.all(), None),
            Node::Terms(terms, fields) => {
                self.unite(terms.len(), &|place| self.find_term(terms[place], fields.as_deref(), among))?
            }
            Node::Tags { field, tags, is_scored } => {
                self.unite(tags.len(), &|place| self.find_tag(*field, tags[place], *is_scored, among))?
            }
            Node::Range { field, min, max } => match (&column(field).contents, among) {
                (Contents::Numbers(numbers), Among::Set(set)) => Hits::Set(numbers.range(set, *min, *max)),
                (Contents::Numbers(numbers), _) => {
                    Hits::List(among.filter(|doc| numbers.has_in(doc, *min, *max)))
                }
                _ => Hits::List(Vec::new()),
            },
            Node::Within { field, centre, metres } => {
                among.by_set(&self.find_points(*field, *centre, *metres)?, true)
            }
            Node::Missing(field) => among.by_set(&column(field).present, false),
            Node::Listed(documents) => Hits::List(among.by_list(documents)),
            Node::And(children) => self.intersect(children, among)?,
            Node::Near { children, slop, is_ordered } => {
                let mut hits = self.intersect(children, among)?.into_list();
                self.keep_near(&mut hits, children, *slop, *is_ordered)?;
                Hits::List(hits)
            }
            Node::Or(children) => {
                self.unite(children.len(), &|place| self.evaluate(&children[place], among))?
            }
            Node::Not(child) => among.by_set(&self.evaluate(child, among)?.into_set(), false),
            Node::Optional(_) if self.scorer == Scorer::None => among.all(),
            Node::Optional(child) => self
                .unite(2, &|place| if place == 0 { Ok(among.all()) } else { self.evaluate(child, among) })?,
            Node::Weighted(weight, child) => {
                let mut hits = self.evaluate(child, among)?;
                if let Hits::List(list) = &mut hits {
                    list.iter_mut().for_each(|hit| hit.score *= weight);
                }
                hits
            }
        })
    }

    fn intersect(&self, children: &[Node], among: Among) -> Outcome<Hits> {
        let mut order: Vec<_> =
            children.iter().enumerate().map(|(place, it)| (self.estimate(it), place)).collect();
        heap_sort(&mut order, &|left, right| left < right);
        let mut found: Option<Hits> = None;
        for (_, place) in order {
            let mut hits = self.evaluate(&children[place], found.as_ref().map_or(among, Hits::among))?;
            if let Some(earlier) = &found {
                hits.add_scores(earlier);
            }
            found = Some(hits);
        }
        Ok(found.unwrap_or_else(|| among.all()))
    }

    /// As a term that each has once.
    fn score_alike(&self, hits: Hits, having: Option<u32>) -> Hits {
        let (mut list, scorer) = (hits.into_list(), self.term_scorer(having));
        list.iter_mut().for_each(|hit| hit.score = scorer.score(hit.doc, 1));
        Hits::List(list)
    }

    fn find_tag(&self, field: usize, tag: u32, is_scored: bool, among: Among) -> Outcome<Hits> {
        let Contents::Tags(tags) = &self.index.columns[field].contents else {
            return Ok(Hits::List(Vec::new()));
        };
        let (tag, documents) = (tags.get(tag), &self.index.documents);
        self.spend(if let Among::List(list) = among { list.len() } else { 0 })?;
        let hits = if tag.is_common(documents) {
            among.by_set(&tag.set(), true)
        } else {
            Hits::List(among.by_list(&tag.documents))
        };
        if !is_scored || self.scorer == Scorer::None {
            return Ok(hits);
        }
        self.spend(tag.documents.len())?;
        let having = match &self.own {
            Some(own) => tag.documents.iter().filter(|doc| own.has(**doc)).count() as u32,
            None => tag.count_live(documents),
        };
        Ok(self.score_alike(hits, Some(having)))
    }

    fn find_points(&self, field: usize, centre: Point, metres: f64) -> Outcome<Bits> {
        let mut found = Bits::default();
        if let (Contents::Points(points), Some(metres_between)) =
            (&self.index.columns[field].contents, DISTANCE.get())
        {
            self.spend(points.len())?;
            let degrees = metres / METRES_PER_DEGREE;
            for (doc, point) in points {
                if (point.latitude - centre.latitude).abs() <= degrees
                    && metres_between(centre, *point) <= metres
                {
                    found.insert(*doc);
                }
            }
        }
        Ok(found)
    }

    fn find_term(&self, term: Term, fields: Option<&[bool]>, among: Among) -> Outcome<Hits> {
        let terms = &self.index.terms;
        let (postings, scorer) = (&terms.get(term.number).postings, self.term_scorer(Some(term.documents)));
        let is_word = terms.is_word(term.number);
        let (mut hits, mask) = (Vec::new(), (1 << terms.field_bits) - 1);
        // Reads the occurrences in one document. Those in any field count, if one is in the right field.
        let mut read = |reader: &mut Reader, is_wanted: bool| {
            let (doc, mut frequency, mut is_in_field) = (reader.doc, 0u32, fields.is_none());
            while reader.doc == doc {
                let (field, weight) = terms.fields[reader.next_place() as usize & mask];
                frequency = frequency.saturating_add(if is_word { weight } else { 1 });
                is_in_field = is_in_field || fields.is_some_and(|fields| fields[field]);
            }
            if is_wanted && is_in_field {
                hits.push(Hit { doc, score: scorer.score(doc, frequency) });
            }
        };
        let (mut reader, mut rest) =
            (postings.reader(), if let Among::List(list) = among { list } else { &[] });
        self.spend(if rest.is_empty() { postings.size() } else { postings.size().min(64 * rest.len()) })?;
        while reader.doc != GONE {
            let is_wanted = match (among, rest.first()) {
                (Among::Set(set), _) => set.has(reader.doc),
                (_, None) => break,
                (_, Some(next)) if next.doc == reader.doc => true,
                (_, Some(next)) if next.doc > reader.doc => {
                    reader.seek(next.doc);
                    continue;
                }
                _ => {
                    rest = skip_before(rest, reader.doc);
                    continue;
                }
            };
            read(&mut reader, is_wanted);
        }
        Ok(Hits::List(hits))
    }
}

/// In time that grows with the logarithm of how many it skips.
#[inline]
fn skip_before(list: &[Hit], doc: u32) -> &[Hit] {
    let mut reach = 1;
    while list.get(reach).is_some_and(|hit| hit.doc < doc) {
        reach *= 2;
    }
    let known = reach / 2;
    &list[known + list[known..reach.min(list.len())].partition_point(|hit| hit.doc < doc)..]
}
