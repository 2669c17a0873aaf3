//! SCAN, KEYS, DBSIZE and RANDOMKEY for a user with a grant. Each reply depends on that user's keys alone.

use xxhash_rust::xxh3::xxh3_64;

use super::key_names;
use crate::data::Listing;
use crate::datatypes::generic::is_live;
use crate::datatypes::scan::{self, Scan, Target};
use crate::server::acl::literal_prefix;
use crate::server::prelude::*;
use crate::types::glob::Search;
use crate::work;

/// Each page of SCAN looks at all of the user's keys, so there are no more pages than this.
const MAX_PAGES: usize = 16;

fn own_keys(s: &mut Server) -> Vec<Box<[u8]>> {
    let (user, now) = (s.client().user.clone(), s.keys.now());
    let Some(grant) = user.as_ref().and_then(|user| user.grant()) else { return Vec::new() };
    let prefixes = grant.read.iter().map(|pattern| literal_prefix(pattern)).collect();
    let mut keys = key_names::find(s, prefixes, &|key| grant.may_read(key));
    let table = s.keys.databases()[0].table();
    keys.retain(|key| table.get(key).is_some_and(|entry| is_live(entry, now)));
    work::count(work::PER_ENTRY * keys.len());
    keys
}

/// A key's place in the order of SCAN. It is never 0, and JavaScript's numbers hold it.
fn place_of(key: &[u8]) -> u64 {
    (xxh3_64(key) >> 12) + 1
}

/// The cursor is the place of the next key.
fn scan_page(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let cursor = scan::parse_cursor(args[1])?;
    let scan = Scan::parse(Target::Keys, cursor, &args[2..])?;
    let keys = own_keys(s);
    let mut places: Vec<_> = keys.iter().map(|key| place_of(key)).filter(|place| *place >= cursor).collect();
    let page_len = scan.count.max(keys.len().div_ceil(MAX_PAGES));
    let next = (page_len < places.len()).then(|| (*places.select_nth_unstable(page_len).1).max(cursor + 1));

    let (table, items, mut len) = (s.keys.databases()[0].table(), out.defer(), 0);
    for key in keys.iter().filter(|key| (cursor..next.unwrap_or(u64::MAX)).contains(&place_of(key))) {
        let has_type = |name| table.get(key).is_some_and(|entry| is(name, entry.value().type_name()));
        if scan.type_name.is_none_or(has_type) && scan.matches(key) {
            out.bulk(key);
            len += 1;
        }
    }
    scan::finish(out, items, next.unwrap_or(0), len);
    scan.outcome()
}

pub fn answer(s: &mut Server, listing: Listing, args: Args, out: &mut Reply) -> Outcome {
    match listing {
        Listing::Page => return scan_page(s, args, out),
        Listing::Matches => {
            let (search, mut keys) = (Search::new(args[1], false), own_keys(s));
            keys.retain(|key| search.matches(key));
            search.outcome()?;
            out.array(keys.len());
            keys.iter().for_each(|key| out.bulk(key));
        }
        Listing::Count => out.count(own_keys(s).len()),
        Listing::Random => {
            let keys = own_keys(s);
            match s.random.choice(&keys) {
                Some(key) => out.bulk(key),
                None => out.null(),
            }
        }
    }
    Ok(())
}
