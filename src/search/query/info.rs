//! FT.INFO and FT.TAGVALS.

use super::require_words;
use crate::search::definition::{Definition, FIELD_OPTIONS, Field, INDEX_OPTIONS, IndexOptions, Kind};
use crate::search::index::column::{Column, Contents, Failures};
use crate::search::indexes::{Indexes, MAX_CURSORS_PER_INDEX};
use crate::search::language::Language;
use crate::search::open_index::OpenIndex;
use crate::search::plan::reading_rights;
use crate::search::vector::Detail;
use crate::server::prelude::*;

/// Writes names and values, and then their number before them.
struct Pairs<'a> {
    out: &'a mut Reply,
    count: usize,
}

impl Pairs<'_> {
    fn name(&mut self, name: &str) -> &mut Reply {
        self.count += 1;
        self.out.status(name);
        self.out
    }

    fn megabytes(&mut self, name: &str, bytes: usize) {
        self.name(name).double(bytes as f64 / f64::from(1 << 20));
    }
}

fn write_pairs(out: &mut Reply, write: impl FnOnce(&mut Pairs)) {
    let (pending, mut pairs) = (out.defer(), Pairs { out, count: 0 });
    write(&mut pairs);
    let count = pairs.count;
    out.resolve(pending, |out| out.map(count));
}

fn names_in(bits: u16, names: &[&'static str]) -> Vec<&'static str> {
    names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| *name).collect()
}

fn write_names(names: &[&str], out: &mut Reply) {
    out.array(names.len());
    names.iter().for_each(|name| out.status(name));
}

fn write_definition(definition: &Definition, pairs: &mut Pairs) {
    pairs.name("key_type").status(if definition.is_on_json { "JSON" } else { "HASH" });
    pairs.name("prefixes").array(definition.prefixes.len());
    definition.prefixes.iter().for_each(|prefix| pairs.out.status_bytes(prefix));
    if let Some(filter) = &definition.filter {
        pairs.name("filter").status_bytes(filter);
    }
    if definition.language != Language::ENGLISH {
        pairs.name("default_language").status(definition.language.name());
    }
    if let Some(field) = &definition.language_field {
        pairs.name("language_field").status_bytes(&field.text);
    }
    pairs.name("default_score").double(definition.score);
    for (name, field) in
        [("score_field", &definition.score_field), ("payload_field", &definition.payload_field)]
    {
        if let Some(field) = field {
            pairs.name(name).status_bytes(&field.text);
        }
    }
    pairs.name("indexes_all").status("false");
}

fn write_names_of(field: &Field, pairs: &mut Pairs) {
    pairs.name("identifier").status_bytes(&field.locator.text);
    pairs.name("attribute").status_bytes(&field.name);
}

/// In RESP2 the flags follow the pairs in the same array.
fn write_field(field: &Field, out: &mut Reply) {
    let (pending, mut pairs) = (out.defer(), Pairs { out, count: 0 });
    write_names_of(field, &mut pairs);
    pairs.name("type").status(field.kind.name());
    match &field.kind {
        Kind::Text { weight } => pairs.name("WEIGHT").double(*weight),
        Kind::Tag { separator } => pairs.name("SEPARATOR").status_bytes(separator.as_slice()),
        Kind::Vector(options) => {
            for (name, detail) in options.describe() {
                match detail {
                    Detail::Text(text) => pairs.name(name).status(text),
                    Detail::Integer(integer) => pairs.name(name).integer(integer),
                }
            }
        }
        Kind::Numeric | Kind::Geo => {}
    }
    let (flags, count) = (names_in(field.options.bits(), &FIELD_OPTIONS), pairs.count);
    if out.is_resp3() {
        out.status("flags");
        write_names(&flags, out);
        out.resolve(pending, |out| out.map(count + 1));
    } else {
        flags.iter().for_each(|flag| out.status(flag));
        out.resolve(pending, |out| out.array(2 * count + flags.len()));
    }
}

fn write_failures(failures: &Failures, may_read: &dyn Fn(&[u8]) -> bool, pairs: &mut Pairs) {
    let last = failures.last.as_ref().filter(|(_, key)| may_read(key));
    pairs.name("indexing failures").count(failures.count);
    pairs.name("last indexing error").status_bytes(last.map_or(b"N/A", |(error, _)| &error.0));
    pairs.name("last indexing error key").bulk(last.map_or(b"N/A", |(_, key)| key));
}

fn unlinked_in(column: &Column) -> usize {
    if let Contents::Vectors(vectors) = &column.contents { vectors.backlog() } else { 0 }
}

fn write_figures(open: &OpenIndex, pairs: &mut Pairs) {
    let (index, documents) = (&open.index, open.index.documents.count());
    let memory_of = |counts: fn(&Contents) -> bool| {
        index.columns.iter().filter(|column| counts(&column.contents)).map(Column::memory).sum::<usize>()
    };
    let vectors = memory_of(|contents| matches!(contents, Contents::Vectors(_)));
    let inverted = index.terms.memory() + memory_of(|contents| !matches!(contents, Contents::Vectors(_)));
    let sortable: usize = index.columns.iter().map(|column| column.sorted.memory()).sum();
    let mut terms = 0;
    index.terms.visit_words(b"", &mut |_, _| terms += 1);
    pairs.name("num_docs").count(documents);
    pairs.name("max_doc_id").count(index.documents.end() - 1);
    pairs.name("num_terms").count(terms);
    pairs.name("num_records").count(index.terms.records);
    pairs.megabytes("inverted_sz_mb", inverted);
    pairs.megabytes("vector_index_sz_mb", vectors);
    // Some clients read these by position, so those of Redis's figures that mean nothing here are there as 0.
    pairs.name("total_inverted_index_blocks").count(0);
    pairs.megabytes("offset_vectors_sz_mb", 0);
    pairs.megabytes("doc_table_size_mb", index.documents.memory());
    pairs.megabytes("sortable_values_size_mb", sortable);
    for name in ["key_table_size_mb", "tag_overhead_sz_mb", "text_overhead_sz_mb"] {
        pairs.megabytes(name, 0);
    }
    pairs.megabytes("total_index_memory_sz_mb", index.memory());
    pairs.megabytes("geoshapes_sz_mb", 0);
    pairs.name("records_per_doc_avg").double(index.terms.records as f64 / documents.max(1) as f64);
    pairs.name("bytes_per_record_avg").double(inverted as f64 / index.terms.records.max(1) as f64);
    pairs.name("offsets_per_term_avg").double(0.0);
    pairs.name("offset_bits_per_record_avg").double(0.0);
    pairs.name("hash_indexing_failures").count(index.failures.count);
    pairs.name("total_indexing_time").double(open.microseconds as f64 / 1000.0);
    // Searches are exact by now, but they are slower until the graphs have all their links.
    let unlinked: usize = index.columns.iter().map(unlinked_in).sum();
    pairs.name("indexing").flag(unlinked > 0);
    pairs.name("percent_indexed").double(1.0 - unlinked.min(documents) as f64 / documents.max(1) as f64);
    pairs.name("number_of_uses").count(open.uses.get());
    pairs.name("cleaning").count(0);
    write_pairs(pairs.name("gc_stats"), |pairs| {
        let names = "bytes_collected total_ms_run total_cycles average_cycle_time_ms last_run_time_ms \
            gc_numeric_trees_missed gc_blocks_denied";
        names.split(' ').for_each(|name| pairs.name(name).double(0.0));
    });
}

pub fn ft_info(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let command = require_words(args, 2)?;
    let Some(open) = Indexes::of(s).ready(s, args[1], args)? else { return Ok(()) };
    let [cursors, own_cursors] = Indexes::of(s).cursors.get().map_or([0; 2], |it| it.counts(&open));
    let (open, rights) = (open.borrow(), reading_rights(s, command));
    let may_read = |key: &[u8]| rights.as_ref().is_none_or(|may_read| may_read(key));
    let (index, definition) = (&open.index, &*open.index.definition);
    open.uses.set(open.uses.get() + 1);
    write_pairs(out, |pairs| {
        pairs.name("index_name").status_bytes(&open.name);
        let options = definition.options - IndexOptions::SKIP_INITIAL_SCAN;
        write_names(&names_in(options.bits(), &INDEX_OPTIONS), pairs.name("index_options"));
        write_pairs(pairs.name("index_definition"), |pairs| write_definition(definition, pairs));
        pairs.name("attributes").array(definition.fields.len());
        definition.fields.iter().for_each(|field| write_field(field, pairs.out));
        write_figures(&open, pairs);
        write_pairs(pairs.name("cursor_stats"), |pairs| {
            pairs.name("global_idle").count(cursors);
            pairs.name("global_total").count(cursors);
            pairs.name("index_capacity").count(MAX_CURSORS_PER_INDEX);
            pairs.name("index_total").count(own_cursors);
        });
        if let Some(words) = &definition.stop_words {
            pairs.name("stopwords_list").array(words.len());
            words.iter().for_each(|word| pairs.out.bulk(word));
        }
        write_pairs(pairs.name("dialect_stats"), |pairs| {
            for (place, is_used) in open.dialects.get().into_iter().enumerate() {
                pairs.name(&format!("dialect_{}", place + 1)).flag(is_used);
            }
        });
        write_pairs(pairs.name("Index Errors"), |pairs| {
            write_failures(&index.failures, &may_read, pairs);
            pairs.name("background indexing status").status("OK");
        });
        pairs.name("field statistics").array(definition.fields.len());
        for (field, column) in definition.fields.iter().zip(&index.columns) {
            write_pairs(pairs.out, |pairs| {
                write_names_of(field, pairs);
                write_pairs(pairs.name("Index Errors"), |pairs| {
                    write_failures(&column.failures, &may_read, pairs)
                });
            });
        }
    });
    Ok(())
}

pub fn ft_tagvals(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let command = require_words(args, 3)?;
    let Some(open) = Indexes::of(s).ready(s, args[1], args)? else { return Ok(()) };
    let (index, rights) = (&open.borrow().index, reading_rights(s, command));
    let field = index.definition.field_named(args[2]).ok_or("SEARCH_ATTR_BAD No such field")?;
    let Contents::Tags(tags) = &index.columns[field].contents else {
        return Err("SEARCH_ATTR_BAD Not a tag field".into());
    };
    let is_shown = |doc: &u32| {
        index.documents.live.has(*doc)
            && rights.as_ref().is_none_or(|may_read| may_read(index.documents.key(*doc)))
    };
    let mut values: Vec<_> = (0..tags.dictionary.end() as u32)
        .filter_map(|number| {
            tags.dictionary.text(number).filter(|_| tags.get(number).documents.iter().any(is_shown))
        })
        .collect();
    values.sort_unstable();
    out.set(values.len());
    values.iter().for_each(|value| out.bulk(value));
    Ok(())
}
