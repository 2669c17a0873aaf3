//! Taking the lowest or highest members of a sorted set.

use super::range::write_range;
use crate::data::Wait;
use crate::datatypes::blocking::{deadline_in_seconds, pop_or_wait, wait_or_give_up};
use crate::datatypes::collection::{MultiPop, end_range, pop_count, shrunk};
use crate::datatypes::members::Layout;
use crate::datatypes::prelude::*;
use crate::text::element::Text;
use crate::types::list::End;
use crate::types::sorted_set::SortedSet;

const END_NAMES: [&str; 2] = ["min", "max"];

fn pop_name(end: End) -> &'static str {
    if end == End::Front { "zpopmin" } else { "zpopmax" }
}

/// Writes an array of the members that it takes. Returns their number, or `None` with nothing
/// written if there is no such key.
fn pop_from(
    s: &mut impl Data,
    key: &[u8],
    end: End,
    count: usize,
    layout: Layout,
    out: &mut Reply,
) -> Outcome<Option<usize>> {
    let Some(set) = s.keys().get_mut::<SortedSet>(key)? else { return Ok(None) };
    let ranks = end_range(end, count, set.len());
    write_range(set, ranks.clone(), end == End::Back, layout, out);
    if count > 0 {
        set.remove_range(ranks.clone());
        let emptied = set.is_empty();
        shrunk(s, key, Event::SortedSet(pop_name(end)), ranks.len(), emptied);
    }
    Ok(Some(ranks.len()))
}

fn pop(s: &mut impl Data, args: Args, end: End, out: &mut Reply) -> Outcome {
    let (count, layout) = pop_count(args)?.map_or((1, Layout::Flat), |count| (count, Layout::new(true, out)));
    if pop_from(s, args[1], end, count, layout, out)?.is_none() {
        out.array(0);
    }
    Ok(())
}

pub fn zpopmin(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    pop(s, args, End::Front, out)
}

pub fn zpopmax(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    pop(s, args, End::Back, out)
}

fn blocking_pop<S: Data>(s: &mut S, args: Args, end: End, out: &mut Reply) -> Outcome {
    let pop = |s: &mut S, key: &[u8], out: &mut Reply| {
        let Some(set) = s.keys().check::<SortedSet>(key)? else { return Ok(false) };
        out.array(3);
        out.bulk(key);
        for scored in set.range(end_range(end, 1, set.len())) {
            out.element(scored.member);
            out.double(scored.score());
        }
        pop_from(s, key, end, 1, Layout::Flat, &mut Reply::default())?;
        s.propagate(&[pop_name(end).as_bytes(), key]);
        Ok(true)
    };
    pop_or_wait(s, args, "zset", &pop, out)
}

pub fn bzpopmin(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    blocking_pop(s, args, End::Front, out)
}

pub fn bzpopmax(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    blocking_pop(s, args, End::Back, out)
}

/// Pops from the first of the keys that exists. Returns false, with nothing written, if none does.
fn pop_first(s: &mut impl Data, pop: &MultiPop, out: &mut Reply) -> Outcome<bool> {
    for key in pop.keys {
        let members = out.defer();
        if let Some(count) = pop_from(s, key, pop.end, pop.count, Layout::Nested, out)? {
            out.resolve(members, |out| {
                out.array(2);
                out.bulk(key);
            });
            s.propagate(&[pop_name(pop.end).as_bytes(), key, &Text::from(count as i64)]);
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn zmpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if !pop_first(s, &MultiPop::parse(&args[1..], END_NAMES)?, out)? {
        out.null_array();
    }
    Ok(())
}

pub fn bzmpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let pop = MultiPop::parse(&args[2..], END_NAMES)?;
    let deadline = deadline_in_seconds(s, args[1])?;
    if !pop_first(s, &pop, out)? {
        wait_or_give_up(s, Wait { keys: pop.keys, wanted: Some("zset"), deadline, retry: args }, out);
    }
    Ok(())
}
