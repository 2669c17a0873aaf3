//! TS.INFO.

use super::super::rules::{Rule, Shelf};
use super::super::samples::{Samples, Span};
use super::super::series::Series;
use super::many::{labels_of, write_labels};
use super::{MISSING, existing};
use crate::datatypes::prelude::*;
use crate::types::extension::Extension;

/// The chunks by which the memory of a series is judged.
const MEMORY_SAMPLES: usize = 32;

fn field<'a>(out: &'a mut Reply, name: &str) -> &'a mut Reply {
    out.status(name);
    out
}

fn write_rules(out: &mut Reply, rules: &[&Rule]) {
    let is_map = out.is_resp3();
    if is_map {
        out.map(rules.len())
    } else {
        out.array(rules.len())
    }
    for rule in rules {
        if is_map {
            out.bulk(&rule.destination);
            out.array(3);
        } else {
            out.array(4);
            out.bulk(&rule.destination);
        }
        out.integer(rule.grid.duration);
        out.status_bytes(&rule.aggregator.name().as_bytes().to_ascii_uppercase());
        out.integer(rule.grid.alignment);
    }
}

fn write_chunk(out: &mut Reply, span: Span, len: usize, bytes: usize) {
    out.map(5);
    field(out, "startTimestamp").integer(span.from);
    field(out, "endTimestamp").integer(span.to);
    field(out, "samples").count(len);
    field(out, "size").count(bytes);
    field(out, "bytesPerSample").double(bytes as f64 / len.max(1) as f64);
}

/// The newest sample counts as part of the open chunk.
fn write_chunks(out: &mut Reply, Samples { closed, open, newest, .. }: &Samples) {
    out.array(closed.len() + 1);
    for chunk in closed.range(0..closed.len()) {
        write_chunk(out, Span { from: chunk.first, to: chunk.last }, chunk.len, chunk.bytes.len());
    }
    let to = newest.map_or(0, |it| it.time);
    let from = if open.chunk.len > 0 { open.chunk.first } else { to };
    write_chunk(out, Span { from, to }, open.chunk.len + newest.iter().len(), open.chunk.bytes.len());
}

pub fn ts_info(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if args.len() > 3 {
        return Err(Error::arity("ts.info"));
    }
    let (key, is_debug) = (args[1], args.len() == 3);
    if is_debug && !is(args[2], "debug") {
        return Err(Error::SYNTAX);
    }
    existing(s.keys().get(key))?;
    let shelf = Shelf::of(s.keys());
    let series = shelf.get(key).ok_or(MISSING)?;
    let Series { settings, samples, .. } = series;
    out.map(if is_debug { 16 } else { 14 });
    field(out, "totalSamples").integer(series.len() as i64);
    field(out, "memoryUsage").count(size_of::<Series>() + series.memory(MEMORY_SAMPLES));
    field(out, "firstTimestamp").integer(series.iter(Span::ALL, false).next().map_or(0, |it| it.time));
    field(out, "lastTimestamp").integer(samples.newest.map_or(0, |it| it.time));
    field(out, "retentionTime").integer(settings.retention);
    field(out, "chunkCount").count(samples.closed.len() + 1);
    field(out, "chunkSize").count(settings.chunk_size);
    field(out, "chunkType").status(settings.encoding());
    field(out, "duplicatePolicy").status(settings.policy.name());
    write_labels(field(out, "labels"), &labels_of(settings));
    match shelf.source_of(key) {
        Some((source, _)) => field(out, "sourceKey").bulk(source),
        None => field(out, "sourceKey").null(),
    }
    write_rules(field(out, "rules"), &shelf.rules_of(key).collect::<Vec<_>>());
    field(out, "ignoreMaxTimeDiff").integer(settings.ignored_time);
    field(out, "ignoreMaxValDiff").double(settings.ignored_difference);
    if is_debug {
        field(out, "keySelfName").bulk(key);
        write_chunks(field(out, "Chunks"), samples);
    }
    Ok(())
}
