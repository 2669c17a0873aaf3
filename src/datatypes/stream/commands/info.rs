//! XINFO.

use super::groups::no_group;
use super::range::{write_entries, write_entry};
use crate::datatypes::collection::zero_as_all;
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Consumer, Group, History, Id, Pending, Stream};
use crate::work;

/// How many entries, and pending ones, FULL lists unless it is told.
const DEFAULT_COUNT: usize = 10;

fn stream<'a>(s: &'a mut impl Data, args: Args) -> Outcome<&'a Stream> {
    s.keys().get::<Stream>(args[2])?.ok_or(Error::NO_SUCH_KEY)
}

fn write_place(out: &mut Reply, group: &Group, history: &History) {
    out.field("last-delivered-id").bulk(&group.last_delivered.text());
    for (name, value) in [("entries-read", group.entries_read), ("lag", history.lag(group))] {
        out.text(name);
        match value {
            Some(value) => out.integer(value),
            None => out.null(),
        }
    }
}

pub fn xinfo_consumers(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let now = s.keys().now();
    let since = |time: i64| now.saturating_sub(time).max(0);
    let group = stream(s, args)?.groups.get(args[3]).ok_or_else(|| no_group(args[2], args[3]))?;
    out.array(group.consumers.len());
    for (name, consumer) in group.consumers.iter() {
        out.map(4);
        out.field("name").bulk(name);
        out.field("pending").count(group.pending.count_of(Some(name)));
        out.field("idle").integer(since(consumer.seen));
        out.field("inactive").integer(if consumer.active == Consumer::NEVER {
            -1
        } else {
            since(consumer.active)
        });
    }
    Ok(())
}

pub fn xinfo_groups(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let stream = stream(s, args)?;
    let history = History::of(stream);
    out.array(stream.groups.len());
    for (name, group) in stream.groups.iter() {
        out.map(6);
        out.field("name").bulk(name);
        out.field("consumers").count(group.consumers.len());
        out.field("pending").count(group.pending.len());
        write_place(out, group, &history);
    }
    Ok(())
}

/// The nodes that Redis's radix tree has for these sorted keys, below their first `depth` bytes: one for
/// each leaf, each fork, and each run of bytes that leads to either.
fn radix_nodes(keys: &[u128], depth: u32) -> usize {
    let [first, .., last] = keys else { return 1 + usize::from(depth < 16 && !keys.is_empty()) };
    let fork = (first ^ last).leading_zeros() / 8;
    let branches = keys.chunk_by(|a, b| (a ^ b).leading_zeros() / 8 > fork);
    usize::from(fork > depth) + 1 + branches.map(|branch| radix_nodes(branch, fork + 1)).sum::<usize>()
}

fn write_pending(out: &mut Reply, list: &mut dyn Iterator<Item = &Pending>, len: usize, with_owner: bool) {
    out.field("pending").array(len);
    for pending in list.take(len) {
        out.array(3 + usize::from(with_owner));
        out.bulk(&pending.id.text());
        if with_owner {
            out.bulk(pending.owner.as_deref().unwrap_or_default());
        }
        out.integer(pending.delivered);
        out.integer(pending.deliveries);
    }
}

fn write_full_group(out: &mut Reply, name: &[u8], group: &Group, history: &History, limit: usize) {
    let pending = &group.pending;
    out.map(8);
    out.field("name").bulk(name);
    write_place(out, group, history);
    out.field("pel-count").count(pending.len());
    out.field("nacked-count").count(pending.count_of(None));
    write_pending(out, &mut pending.range(Id::MIN, Id::MAX), pending.len().min(limit), true);
    out.field("consumers").array(group.consumers.len());
    for (name, consumer) in group.consumers.iter() {
        let count = pending.count_of(Some(name));
        out.map(5);
        out.field("name").bulk(name);
        out.field("seen-time").integer(consumer.seen);
        out.field("active-time").integer(consumer.active);
        out.field("pel-count").count(count);
        write_pending(out, &mut pending.range_of(name, Id::MIN, Id::MAX), count.min(limit), false);
    }
}

pub fn xinfo_stream(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let now = s.keys().now();
    let stream @ Stream { entries, idempotency, groups, .. } = stream(s, args)?;
    let full_limit = match args[3..] {
        [] => None,
        [full] if is(full, "full") => Some(DEFAULT_COUNT),
        [full, option, count] if is(full, "full") && is(option, "count") => {
            Some(integer(count).map(|count| if count < 0 { DEFAULT_COUNT } else { zero_as_all(count) })?)
        }
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let keys: Vec<u128> = entries.nodes().iter().map(|node| node.base.into()).collect();
    work::count(work::PER_ENTRY * keys.len());
    let (producers, messages) = idempotency.tracked(now);
    out.map(if full_limit.is_some() { 15 } else { 16 });
    out.field("length").count(entries.len());
    out.field("radix-tree-keys").count(keys.len());
    out.field("radix-tree-nodes").count(radix_nodes(&keys, 0));
    out.field("last-generated-id").bulk(&stream.last_id.text());
    out.field("max-deleted-entry-id").bulk(&stream.max_deleted_id.text());
    out.field("entries-added").integer(stream.entries_added);
    out.field("recorded-first-entry-id").bulk(&stream.first_id().text());
    out.field("idmp-duration").integer(idempotency.retention().seconds);
    out.field("idmp-maxsize").integer(idempotency.retention().messages);
    out.field("pids-tracked").count(producers);
    out.field("iids-tracked").count(messages);
    out.field("iids-added").integer(idempotency.added);
    out.field("iids-duplicates").integer(idempotency.duplicates);
    if let Some(limit) = full_limit {
        out.text("entries");
        write_entries(out, &mut entries.range(Id::MIN, Id::MAX, false).take(limit));
        out.field("groups").array(groups.len());
        let history = History::of(stream);
        groups.iter().for_each(|(name, group)| write_full_group(out, name, group, &history, limit));
        return Ok(());
    }
    out.field("groups").count(groups.len());
    for (name, entry) in [("first-entry", entries.first()), ("last-entry", entries.last())] {
        out.text(name);
        match entry {
            Some(entry) => write_entry(out, entry),
            None => out.null(),
        }
    }
    Ok(())
}
