//! FT.SEARCH.

use super::content::Content;
use super::highlight::Marker;
use super::matches::{self, Matches};
use super::nearest::score_in;
use super::request::Request;
use super::require_words;
use crate::search::indexes::Indexes;
use crate::search::plan::order::{Order, SortBy, SortValue, Ties};
use crate::search::plan::{Hit, Hits, Scorer, Search};
use crate::search::records::Synonyms;
use crate::server::prelude::*;
use crate::text::float::format_double_in_17_digits;

pub fn ft_search(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let command = require_words(args, 3)?;
    let Some(open) = Indexes::of(s).ready(s, args[1], args)? else { return Ok(()) };
    let (s, open) = (&*s, open.borrow());
    let (request, index) = (Request::parse(&args[3..])?, &open.index);
    let is_marked = request.highlight.is_some() || request.summary.is_some();
    if is_marked && index.definition.is_on_json {
        return Err("SEARCH_QUERY_BAD HIGHLIGHT/SUMMARIZE is not supported with JSON indexes".into());
    }
    let needs_scores = request.count > 0 && (request.with_scores || request.sort.is_none());
    let Matches { mut hits, distances, root } =
        matches::run(s, command, &open, args[2], &request.query, needs_scores)?;
    let (total, search) = (hits.len(), Search::new(s, index, Scorer::None));

    // While distances sort, they take the place of the scores.
    let mut scores = None;
    let (by, is_descending) = match request.sort {
        None => (SortBy::Score, true),
        Some((name, is_descending)) if let Some(distances) = distances.iter().find(|it| it.name == name) => {
            let list = scores.insert(hits.into_list());
            let with_distance =
                |hit: &Hit| Hit { doc: hit.doc, score: distances.of(hit.doc).unwrap_or(f64::NAN) };
            hits = Hits::List(list.iter().map(with_distance).collect());
            (SortBy::Score, is_descending)
        }
        Some((name, is_descending)) => {
            let unknown =
                || Error::quoting("SEARCH_PROP_NOT_FOUND Property `", name, "` not loaded nor in schema");
            (search.sort_by(index.definition.field_named(name).ok_or_else(unknown)?, &hits), is_descending)
        }
    };
    let ties = if is_descending && request.sort.is_some() { Ties::NewestFirst } else { Ties::OldestFirst };
    let order = Order { search: &search, by, is_descending, ties };
    let first = order.first(hits, request.offset + request.count, None);
    let page = first.get(request.offset..).unwrap_or_default();

    let language = request.query.language.unwrap_or(index.definition.language);
    let marker = is_marked.then(|| Marker::new(index, &root, language, Synonyms::of(&s.catalog, &open.name)));
    let content = Content::new(&index.definition, &request, &distances, marker);
    let extras =
        [request.with_scores, request.with_payloads, request.with_sort_keys, !request.has_no_content];
    let per_result = 1 + extras.into_iter().filter(|is_given| *is_given).count();
    write_opening(total, page.len(), per_result, out);
    for hit in page {
        let source = index.source(search.database, hit.doc);
        if out.is_resp3() {
            out.map(per_result + 1);
        }
        label("id", out).bulk(index.documents.key(hit.doc));
        if request.with_scores {
            label("score", out)
                .double(scores.as_ref().and_then(|it| score_in(it, hit.doc)).unwrap_or(hit.score));
        }
        if request.with_payloads {
            match index
                .definition
                .payload_field
                .as_ref()
                .zip(source)
                .and_then(|(field, it)| field.first_text(it))
            {
                Some(payload) => label("payload", out).bulk(&payload),
                None => label("payload", out).null(),
            }
        }
        if request.with_sort_keys {
            let value = if request.sort.is_some() { order.value_of(*hit) } else { SortValue::Missing };
            write_sort_key(value, label("sortkey", out));
        }
        match source {
            _ if request.has_no_content => {}
            Some(source) => content.write(hit.doc, source, label("extra_attributes", out)),
            None => label("extra_attributes", out).map(0),
        }
        if out.is_resp3() {
            label("values", out).array(0);
        }
        if out.overflowed {
            break;
        }
    }
    write_closing(total, out);
    Ok(())
}

/// RESP2 has the values alone.
pub fn label<'a>(name: &str, out: &'a mut Reply) -> &'a mut Reply {
    if out.is_resp3() {
        out.status(name);
    }
    out
}

/// What precedes the results. In RESP2 each of those takes `per_result` elements.
pub fn write_opening(total: usize, results: usize, per_result: usize, out: &mut Reply) {
    if out.is_resp3() {
        out.map(5);
        label("attributes", out).array(0);
        label("format", out).status("STRING");
        label("results", out).array(results);
    } else {
        out.array(1 + results * per_result);
        out.count(total);
    }
}

pub fn write_closing(total: usize, out: &mut Reply) {
    if out.is_resp3() {
        label("total_results", out).count(total);
        label("warning", out).array(0);
    }
}

fn write_sort_key(value: SortValue, out: &mut Reply) {
    match value {
        SortValue::Number(number) => out.bulk(&[b"#", &format_double_in_17_digits(number)[..]].concat()),
        SortValue::Text(text) => out.bulk(&[b"$", text].concat()),
        SortValue::Missing => out.null(),
    }
}
