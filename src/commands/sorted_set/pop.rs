//! Taking the lowest or highest members of a sorted set.

use super::range::write_range;
use crate::commands::collection::{MultiPop, end_range, pop_count, shrunk};
use crate::commands::members::Layout;
use crate::commands::prelude::*;
use crate::types::element::Text;
use crate::types::list::End;
use crate::types::sorted_set::SortedSet;

fn pop_name(end: End) -> &'static str {
    if end == End::Front { "zpopmin" } else { "zpopmax" }
}

/// Writes an array of the members that it takes. Returns their number, or `None` with nothing
/// written if there is no such key.
fn pop_from(
    s: &mut Server,
    key: &[u8],
    end: End,
    count: usize,
    layout: Layout,
    out: &mut Reply,
) -> Outcome<Option<usize>> {
    let Some(set) = s.keys.get_mut::<SortedSet>(key)? else { return Ok(None) };
    let ranks = end_range(end, count, set.len());
    write_range(set, ranks.clone(), end == End::Back, layout, out);
    if count > 0 {
        set.remove_range(ranks.clone());
        let emptied = set.is_empty();
        shrunk(s, key, Event::SortedSet(pop_name(end)), emptied);
    }
    Ok(Some(ranks.len()))
}

fn pop(s: &mut Server, args: Args, end: End, out: &mut Reply) -> Outcome {
    let (count, layout) = pop_count(args)?.map_or((1, Layout::Flat), |count| (count, Layout::new(true, out)));
    if pop_from(s, args[1], end, count, layout, out)?.is_none() {
        out.array(0);
    }
    Ok(())
}

pub fn zpopmin(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    pop(s, args, End::Front, out)
}

pub fn zpopmax(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    pop(s, args, End::Back, out)
}

/// Pops from the first of the keys that exists. Returns false, with nothing written, if none does.
fn pop_first(s: &mut Server, pop: &MultiPop, out: &mut Reply) -> Outcome<bool> {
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

pub fn zmpop(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if !pop_first(s, &MultiPop::parse(&args[1..], ["min", "max"])?, out)? {
        out.null_array();
    }
    Ok(())
}
