//! Finding out which keys there are.

use crate::data::Listing;
use crate::datatypes::prelude::*;
use crate::datatypes::scan::{self, Scan, Target};
use crate::keyspace::Entry;
use crate::types::glob::Search;
use crate::work;

pub fn is_live(entry: &Entry, now: i64) -> bool {
    entry.deadline().is_none_or(|deadline| deadline >= now) && !entry.has_lost_all_fields(now)
}

pub fn keys(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if let Some(outcome) = s.list_own_keys(Listing::Matches, args, out) {
        return outcome;
    }
    let (search, now) = (Search::new(args[1], false), s.keys().now());
    let (items, mut len) = (out.defer(), 0);
    work::count(work::PER_ENTRY * s.keys().database().table().len());
    s.keys().database().table().iter().for_each(|entry| {
        if is_live(entry, now) && (args[1] == b"*" || search.matches(entry.key())) {
            out.bulk(entry.key());
            len += 1;
        }
    });
    out.resolve(items, |out| out.array(len));
    Ok(search.outcome()?)
}

pub fn scan(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if let Some(outcome) = s.list_own_keys(Listing::Page, args, out) {
        return outcome;
    }
    let scan = Scan::parse(Target::Keys, scan::parse_cursor(args[1])?, &args[2..])?;
    let now = s.keys().now();
    let (items, mut len) = (out.defer(), 0);
    let cursor = scan.walk(s.keys().database().table(), |entry| {
        let has_type = scan.type_name.is_none_or(|name| is(name, entry.value().type_name()));
        if has_type && is_live(entry, now) && scan.matches(entry.key()) {
            out.bulk(entry.key());
            len += 1;
        }
    });
    scan::finish(out, items, cursor, len);
    scan.outcome()
}

pub fn randomkey(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if let Some(outcome) = s.list_own_keys(Listing::Random, args, out) {
        return outcome;
    }
    let (keys, random) = s.keys_and_random();
    match keys.random_key(random) {
        Some(key) => out.bulk(&key),
        None => out.null(),
    }
    Ok(())
}
