//! MINIUM.FIND, the search of collections. It gives whole documents as one JSON text, and pages by cursor.

mod clauses;
mod cursor;
mod packed;

use std::hint::black_box;

use clauses::Request;
pub use clauses::{exclude, parse_bound};

use super::indexes::Indexes;
use super::plan::order::{Order, SortBy, SortValue, Ties, by_document};
use super::plan::{Hit, Hits, Node, Scorer, Search};
use super::records::Synonyms;
use super::source::Source;
use super::vector::Tuning;
use crate::datatypes::json::print::{Layout, Printer};
use crate::datatypes::json::value::View;
use crate::server::prelude::*;
use crate::table;
use crate::types::table::WARM_BATCH;

pub fn minium_find(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if s.clients[s.current].database != 0 {
        return Err("ERR collections work only in database 0".into());
    }
    let indexes = Indexes::of(s);
    let Some(open) = indexes.ready(s, args[1], args)? else { return Ok(()) };
    let (s, open) = (&*s, open.borrow());
    open.uses.set(open.uses.get() + 1);
    let mut request = Request::parse(&open.index.definition, &args[2..])?;
    let is_ranked = request.is_ranked();
    let search = Search::new(s, &open.index, if is_ranked { Scorer::Bm25 } else { Scorer::None });
    if let Some(cursor) = &mut request.after {
        search.restore_statistics(std::mem::take(&mut cursor.statistics));
    }
    let (synonyms, mut nodes) = (Synonyms::of(&s.catalog, &open.name), Vec::new());
    for (is_negated, clause) in request.clauses {
        let node = clause.plan(&search, synonyms.as_ref())?;
        nodes.push(if is_negated { Node::Not(node.into()) } else { node });
    }
    if let Some((field, _)) = request.near {
        nodes.push(Node::Not(Node::Missing(field).into()));
    }
    let hits = search.find(s, table::find(args[0]).ok_or(Error::SYNTAX)?, &Node::And(nodes))?;
    let total = hits.len();
    let (by, is_descending) = match request.sort {
        _ if request.near.is_some() || is_ranked => (SortBy::Score, is_ranked),
        Some((field, is_descending)) => (search.sort_by(field, &hits), is_descending),
        None => (SortBy::Key, false),
    };
    let is_numeric = matches!(by, SortBy::Score | SortBy::Numbers(_));
    let after =
        request.after.as_mut().map(|cursor| cursor.position(is_descending, is_numeric)).transpose()?;
    let order = Order { search: &search, by, is_descending, ties: Ties::ByKey };
    // One more tells whether there is a next page.
    let wanted = request.limit.min(total) + usize::from(request.limit > 0);
    let mut page = match request.near {
        Some(near) => nearest(&order, &hits, near, &request.tuning, wanted, after)?,
        None => order.first(hits, wanted, after),
    };
    let has_more = page.len() > request.limit;
    page.truncate(request.limit);

    let statistics = if is_ranked { search.statistics() } else { Vec::new() };
    let cursor_of = |hit: &Hit| {
        cursor::write(&order, order.value_of(*hit), open.index.documents.key(hit.doc), &statistics)
    };
    out.array(3 + usize::from(request.is_packed) + usize::from(request.with_cursors));
    out.count(total);
    match page.last().filter(|_| has_more) {
        Some(last) => out.bulk(&cursor_of(last)),
        None => out.null(),
    }
    let start = out.bytes.len();
    write_documents(&search, &page, request.is_packed, out);
    indexes.tracked.page.set(Some((2 * total + usize::from(has_more), start..out.bytes.len())));
    if request.with_cursors {
        out.array(page.len());
        page.iter().for_each(|hit| out.bulk(&cursor_of(hit)));
    }
    Ok(())
}

/// It goes in passes that are so short that their waits for memory overlap.
fn roots_of<'a>(search: &Search<'a>, hits: &[Hit]) -> Vec<View<'a>> {
    let keys: Vec<_> = hits.iter().map(|hit| search.index.documents.key(hit.doc)).collect();
    let mut roots = Vec::with_capacity(keys.len());
    search.keys.warm(0, &mut keys.iter().copied());
    for key in keys {
        if let Some(Source::Json(root)) = Source::of(search.database, key, true) {
            roots.push(root);
        }
    }
    let ends_of = |root: &View| if let View::Flat([first, .., last]) = root { first ^ last } else { 0 };
    black_box(roots.iter().fold(0, |sum, root| sum ^ ends_of(root)));
    roots
}

fn write_documents(search: &Search, page: &[Hit], is_packed: bool, out: &mut Reply) {
    let mut vectors = Vec::new();
    let mut printer = Printer::new(out, Layout::default());
    printer.open(b'[');
    for hits in page.chunks(2 * WARM_BATCH) {
        if !search.index.definition.is_on_json {
            write_hashes(search, hits, &mut printer);
            continue;
        }
        for root in roots_of(search, hits) {
            if is_packed {
                printer.left_out = packed::pack_vectors(&search.index.definition, root, &mut vectors);
            }
            printer.separate();
            printer.value(root);
        }
    }
    printer.close(b']');
    printer.finish();
    if is_packed {
        out.bulk(&vectors);
    }
}

/// Each is an object of strings.
fn write_hashes(search: &Search, hits: &[Hit], printer: &mut Printer) {
    for hit in hits {
        let key = search.index.documents.key(hit.doc);
        let Some(Source::Hash(hash)) = Source::of(search.database, key, false) else { continue };
        printer.separate();
        printer.open(b'{');
        for (name, value) in hash.iter() {
            printer.separate();
            printer.name(&name.text());
            printer.text(&value.text());
        }
        printer.close(b'}');
    }
}

/// A graph can only be searched from the nearest on, and it settles ties in its own way. So this asks for more until it
/// has enough beyond the cursor, and has seen a greater distance than any on the page.
fn nearest(
    order: &Order,
    among: &Hits,
    (field, query): (usize, &[u8]),
    tuning: &Tuning,
    wanted: usize,
    after: Option<(SortValue, &[u8])>,
) -> Outcome<Vec<Hit>> {
    let mut asked = wanted;
    loop {
        let found = order.search.nearest(field, query, asked, among, tuning)?;
        let page = order.first(Hits::List(by_document(&found)), wanted, after);
        let is_settled = match (&page[..], found.last()) {
            ([.., last_shown, _], Some((_, furthest))) => {
                page.len() == wanted && last_shown.score < *furthest
            }
            _ => wanted == 0,
        };
        if is_settled || found.len() < asked {
            return Ok(page);
        }
        asked *= 4;
    }
}
