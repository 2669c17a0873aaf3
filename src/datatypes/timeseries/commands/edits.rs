//! The changes that commands make to a series, and their effects.
//!
//! Each effect changes one key, and depends on no other key, on no setting and not on the time. So a device that has only
//! a source or only a destination follows it, and the log can forget either. Where no command of Redis's is such an
//! effect, it is `MINIUM.SERIES key event ...`, which runs no rule's writes.

use super::super::chunk::Sample;
use super::super::numbers::parse_value;
use super::super::query::{parse_span, parse_time};
use super::super::rules::{Links, Shelf, Update};
use super::super::samples::Span;
use super::super::series::Series;
use super::super::stored::{decode, encode};
use super::{MISSING, existing};
use crate::datatypes::prelude::*;
use crate::text::element::Text;
use crate::text::float::{format_double, parse_double};

pub const EDIT: &[u8] = b"MINIUM.SERIES";
/// The edits that have no notification.
pub const RENAMED: &[u8] = b"rename";
const BUCKETS_REMOVED: &str = "ts.del:dest";

const SAMPLE_EVENTS: [&str; 4] = ["ts.add", "ts.add:dest", "ts.incrby", "ts.decrby"];
const REMOVAL_EVENTS: [&str; 2] = ["ts.del", BUCKETS_REMOVED];
const LINK_EVENTS: [&str; 4] =
    ["ts.createrule:src", "ts.createrule:dest", "ts.deleterule:src", "ts.deleterule:dest"];

#[derive(Clone, Copy, PartialEq)]
pub enum Destinations {
    Written,
    /// They have effects of their own.
    Left,
}

fn opened<'a>(s: &'a mut impl Data, key: &[u8]) -> Outcome<&'a mut Series> {
    s.keys().get_mut(key)?.ok_or(MISSING)
}

/// Passes a change of a source on to its destinations.
fn pass_on(s: &mut impl Data, key: &[u8], updates: Vec<Update>, destinations: Destinations) -> Outcome {
    let shelf = Shelf::of(s.keys());
    let rules = shelf.get(key).into_iter().flat_map(|source| &source.links.rules);
    let names: Vec<_> = rules.map(|rule| shelf.feeds(key, rule).then(|| rule.destination.clone())).collect();
    for update in updates.into_iter().filter(|_| destinations == Destinations::Written) {
        let (Update::Put(index, _) | Update::Remove(index, _)) = update;
        let Some(name) = names.get(index).and_then(Option::as_ref) else { continue };
        match update {
            Update::Put(_, sample) => put(s, name, sample, "ts.add:dest", Destinations::Left)?,
            Update::Remove(_, span) => _ = remove(s, name, span, BUCKETS_REMOVED, Destinations::Left)?,
        }
    }
    // What LATEST reads has changed.
    names.iter().flatten().for_each(|name| s.invalidate_key(name));
    Ok(())
}

/// Stores a sample whatever the series has at its time, unless retention has passed it.
pub fn put(
    s: &mut impl Data,
    key: &[u8],
    sample: Sample,
    event: &'static str,
    destinations: Destinations,
) -> Outcome {
    let series = opened(s, key)?;
    if !series.retained().contains(sample.time) {
        return Ok(());
    }
    let has_rules = !series.links.rules.is_empty();
    let is_plain =
        series.samples.newest.is_none_or(|it| sample.time - it.time > series.settings.ignored_time);
    let updates = series.put(sample);
    if has_rules {
        pass_on(s, key, updates, destinations)?;
    }
    if s.wants_effects() {
        let (time, digits) = (Text::from(sample.time), format_double(sample.value));
        let value: &[u8] = if sample.value.is_nan() { b"nan" } else { &digits };
        if is_plain && !has_rules && event == "ts.add" && !sample.value.is_infinite() {
            s.propagate(&[b"TS.ADD", key, &time, value]);
        } else {
            s.propagate(&[EDIT, key, event.as_bytes(), &time, value]);
        }
    }
    s.weigh(1);
    s.changed(key, Event::Module(event));
    Ok(())
}

/// Returns how many samples went.
pub fn remove(
    s: &mut impl Data,
    key: &[u8],
    span: Span,
    event: &'static str,
    destinations: Destinations,
) -> Outcome<u64> {
    if existing(s.keys().check(key))?.iter(span, false).next().is_none() {
        return Ok(0);
    }
    let (removed, updates) = opened(s, key)?.remove(span);
    pass_on(s, key, updates, destinations)?;
    s.propagate(&[EDIT, key, event.as_bytes(), &Text::from(span.from), &Text::from(span.to)]);
    if event == BUCKETS_REMOVED {
        s.touch(key);
    } else {
        s.changed(key, Event::Module(event));
    }
    Ok(removed)
}

pub fn set_links(s: &mut impl Data, key: &[u8], links: Links, event: &'static str) -> Outcome {
    let bytes = encode(&links);
    opened(s, key)?.links = links;
    s.propagate(&[EDIT, key, event.as_bytes(), &bytes]);
    s.changed(key, Event::Module(event));
    Ok(())
}

pub fn minium_series(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, word) = (args[1], args[2]);
    let among = |events: &[&'static str]| events.iter().copied().find(|event| event.as_bytes() == word);
    match args[3..] {
        [time, value] if let Some(event) = among(&SAMPLE_EVENTS) => {
            let value = parse_value(value).or_else(|| parse_double(value));
            let (time, value) = parse_time(time).zip(value).ok_or(Error::SYNTAX)?;
            put(s, key, Sample { time, value }, event, Destinations::Left)?;
        }
        [from, to] if let Some(event) = among(&REMOVAL_EVENTS) => {
            remove(s, key, parse_span(from, to)?, event, Destinations::Left)?;
        }
        [links] if let Some(event) = among(&LINK_EVENTS) => {
            set_links(s, key, decode(links).filter(Links::are_valid).ok_or(Error::SYNTAX)?, event)?;
        }
        [from, to] if word == RENAMED => {
            opened(s, key)?.links.rename(from, to);
            s.touch(key);
        }
        _ => return Err(Error::SYNTAX),
    }
    out.ok();
    Ok(())
}
