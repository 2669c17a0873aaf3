//! Running a query: from its text to its documents and their scores.

use super::fields::range_option;
use super::nearest::{Distances, score_in};
use super::options::{Finish, QueryOptions};
use super::parser::{self, Query};
use crate::resp::Outcome;
use crate::search::bits::Bits;
use crate::search::open_index::OpenIndex;
use crate::search::plan::order::by_document;
use crate::search::plan::{Hits, Node, Scorer, Search};
use crate::search::records::Synonyms;
use crate::server::Server;
use crate::table::Command;

pub struct Matches {
    /// Only those that the current connection's user may read.
    pub hits: Hits,
    pub distances: Vec<Distances>,
    pub root: Node,
}

/// Reads a query, with the options that add to it.
pub fn plan(
    s: &Server,
    open: &OpenIndex,
    search: &Search,
    text: &[u8],
    options: &QueryOptions,
) -> Outcome<Query> {
    let synonyms = Synonyms::of(&s.catalog, &open.name);
    let mut query = parser::parse(text, search, options, synonyms.as_ref())?;
    if query.nearest.is_some() && matches!(query.root, Node::All) {
        // Here a star is no filter, and gives no score.
        query.root = Node::And(Vec::new());
    }
    let mut filters = Vec::new();
    for words in &options.ranges {
        filters.push(range_option(&open.index.definition, words)?);
    }
    if let Some(keys) = options.in_keys {
        let mut listed = Bits::default();
        keys.iter().filter_map(|key| open.index.documents.find(key)).for_each(|doc| listed.insert(doc));
        filters.push(Node::Listed(Hits::Set(listed).documents()));
    }
    if !filters.is_empty() {
        filters.push(query.root);
        query.root = Node::And(filters);
    }
    Ok(query)
}

/// `open` is ready. Without `needs_scores`, all scores are 0.
pub fn run(
    s: &Server,
    command: &Command,
    open: &OpenIndex,
    text: &[u8],
    options: &QueryOptions,
    needs_scores: bool,
) -> Outcome<Matches> {
    open.uses.set(open.uses.get() + 1);
    open.dialects.update(|mut used| {
        used[options.dialect - 1] = true;
        used
    });
    let search = Search::new(s, &open.index, if needs_scores { options.scorer.0 } else { Scorer::None });
    let Query { root, nearest, mut distances, .. } = plan(s, open, &search, text, options)?;
    let mut hits = search.find(s, command, &root)?;
    if let Some(nearest) = nearest {
        let found = by_document(&search.nearest(
            nearest.field,
            &nearest.vector,
            nearest.count,
            &hits,
            &nearest.tuning,
        )?);
        let mut picked = found.clone();
        for hit in &mut picked {
            hit.score = if let Hits::List(all) = &hits { score_in(all, hit.doc).unwrap_or(0.0) } else { 0.0 };
        }
        hits = Hits::List(picked);
        distances.insert(0, Distances { name: nearest.name, hits: found });
    }
    if needs_scores {
        hits = finish_scores(open, hits, options);
    }
    Ok(Matches { hits, distances, root })
}

fn finish_scores(open: &OpenIndex, hits: Hits, options: &QueryOptions) -> Hits {
    let (scorer, finish) = options.scorer;
    let mut list = hits.into_list();
    for hit in &mut list {
        let own = if scorer == Scorer::DisMax { 1.0 } else { open.index.score_of(hit.doc) };
        hit.score = match finish {
            Finish::Document => own,
            Finish::Tanh => (hit.score * own / 4.0).tanh(),
            Finish::Plain | Finish::OverBest => hit.score * own,
        };
    }
    if finish == Finish::OverBest
        && let best @ 0.0..=f64::MAX = list.iter().fold(0.0, |best, hit| hit.score.max(best))
        && best > 0.0
    {
        list.iter_mut().for_each(|hit| hit.score /= best);
    }
    Hits::List(list)
}
