//! VSIM and VLINKS, which give elements with their similarity.

use super::codes::Probe;
use super::elements::{element, write_attributes};
use super::filter::Filter;
use super::graph::Search;
use super::set::VectorSet;
use super::writes::{BAD_VECTOR, parse_ef, parse_vector, project, refuse_infinite, wrong_dimensions};
use crate::datatypes::prelude::*;
use crate::text::float::parse_double;
use crate::vector::Space;

const DEFAULT_COUNT: usize = 10;
const DEFAULT_EF: usize = 100;
/// Without FILTER-EF, a filtered walk may take this many steps for each result.
const EFFORT_PER_RESULT: usize = 100;

#[derive(Default)]
struct Query<'a> {
    count: Option<usize>,
    ef: Option<usize>,
    epsilon: Option<f64>,
    filter: Option<Filter<'a>>,
    effort: Option<usize>,
    is_exact: bool,
    with_scores: bool,
    with_attributes: bool,
}

impl<'a> Query<'a> {
    fn parse(words: Args<'a>) -> Outcome<Self> {
        let (mut query, mut options) = (Self::default(), Options(words));
        while let Some(option) = options.keyword() {
            let has_value = !options.0.is_empty();
            match &*option {
                b"withscores" => query.with_scores = true,
                b"withattribs" => query.with_attributes = true,
                b"truth" => query.is_exact = true,
                b"nothread" => {}
                b"count" if has_value => {
                    query.count = Some(saturated(at_least(options.value()?, 1, "ERR invalid COUNT")?));
                }
                b"ef" if has_value => query.ef = Some(parse_ef(options.value()?)?),
                b"epsilon" if has_value => {
                    let epsilon = parse_double(options.value()?).filter(|it| *it > 0.0);
                    query.epsilon = Some(epsilon.ok_or("ERR invalid EPSILON")?);
                }
                b"filter" if has_value => query.filter = Some(Filter::parse(options.value()?)?),
                b"filter-ef" if has_value => {
                    query.effort = Some(saturated(at_least(options.value()?, 1, "ERR invalid FILTER-EF")?));
                }
                _ => return Err("ERR syntax error in VSIM command".into()),
            }
        }
        Ok(query)
    }

    /// The similarities and their nodes, the nearest first.
    fn run(&self, set: &VectorSet, vector: &[f32]) -> Vec<(f64, u32)> {
        let probe = &set.codes().probe_of_query(vector);
        let count = self.count.unwrap_or(DEFAULT_COUNT);
        let ef = (!self.is_exact).then_some(self.ef.unwrap_or(DEFAULT_EF));
        let nodes = match &self.filter {
            None => set.graph.nearest(&Search { probe, count, ef, filter: None, effort: usize::MAX }),
            Some(filter) => {
                let effort = self.effort.unwrap_or(count.saturating_mul(EFFORT_PER_RESULT));
                let accepts = |node| filter.accepts(set.attributes(node));
                set.graph.nearest(&Search { probe, count, ef, filter: Some(&accepts), effort })
            }
        };
        let mut found: Vec<_> =
            nodes.into_iter().map(|node| (set.codes().similarity(probe, node), node)).collect();
        found.retain(|(similarity, _)| self.epsilon.is_none_or(|epsilon| 1.0 - similarity <= epsilon));
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| set.name(a.1).cmp(set.name(b.1))));
        found
    }
}

/// The vector that the words start with, in the set's dimensions, and the words after it.
fn parse_target<'a>(set: &VectorSet, words: Args<'a>) -> Outcome<(Vec<f32>, Args<'a>)> {
    if is(words[0], "ele") {
        let node = set.find(words[1]).ok_or("ERR element not found in set")?;
        return Ok((set.codes().decode(node), &words[2..]));
    }
    let (vector, rest) = parse_vector(words).ok_or(BAD_VECTOR)?;
    let vector = match &set.projection {
        _ if vector.len() == set.codes().dimensions => vector,
        Some(projection) => project(projection, &vector)?,
        None => return Err(wrong_dimensions(vector.len(), set)),
    };
    refuse_infinite(&vector)?;
    Ok((vector, rest))
}

pub fn vsim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let Some(set) = s.keys().get::<VectorSet>(args[1])? else {
        out.array(0);
        return Ok(());
    };
    let (vector, options) = parse_target(set, &args[2..])?;
    let query = Query::parse(options)?;
    let found = query.run(set, &vector);
    let details = usize::from(query.with_scores) + usize::from(query.with_attributes);
    if out.is_resp3() && details > 0 {
        out.map(found.len());
    } else {
        out.array(found.len() * (1 + details));
    }
    for (similarity, node) in found {
        out.bulk(set.name(node));
        if out.is_resp3() && details == 2 {
            out.array(2);
        }
        if query.with_scores {
            out.double(similarity);
        }
        if query.with_attributes {
            write_attributes(set.attributes(node), out);
        }
    }
    Ok(())
}

pub fn vlinks(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let with_scores = match args[3..] {
        [] => false,
        [option] if is(option, "withscores") => true,
        _ => return Err(Error::arity("VLINKS")),
    };
    let Some((set, node)) = element(s, args)? else {
        out.null();
        return Ok(());
    };
    let mut probe = Probe::default();
    set.codes().aim(&mut probe, node);
    out.array(set.graph.lists(node).len());
    for list in set.graph.lists(node).rev() {
        if with_scores {
            out.map(list.len());
        } else {
            out.array(list.len());
        }
        for &neighbour in list {
            out.bulk(set.name(neighbour));
            if with_scores {
                out.double(set.codes().similarity(&probe, neighbour));
            }
        }
    }
    Ok(())
}
