//! Undoing writes to a stream and to its groups.

use super::edit::{MISFIT, text, up_to};
use crate::datatypes::stream::value::{
    Consumer, Entries, Entry, Group, Id, Idempotency, MAX_ENTRY_SIZE, Node, Pending, Stream,
};
use crate::rdb::payload;
use crate::resp::args::{at_least, integer};
use crate::resp::{Args, Outcome};
use crate::sync::values::Tail;
use crate::text::element::{Element, Text};
use crate::types::limits::Limits;
use crate::types::value::{Kind, ValueRef};

/// Whether the words of an XADD have no options before the ID.
pub fn only_appends(args: Args) -> bool {
    matches!(args[2], [b'*' | b'0'..=b'9', ..])
}

#[derive(PartialEq)]
pub struct Counters {
    last_id: Id,
    max_deleted_id: Id,
    entries_added: i64,
}

impl Counters {
    pub fn of(&Stream { last_id, max_deleted_id, entries_added, .. }: &Stream) -> Self {
        Self { last_id, max_deleted_id, entries_added }
    }

    pub fn write(&self, out: &mut Vec<u8>, key: &[u8], new: Option<&Stream>) {
        if new.is_some_and(|new| Self::of(new) != *self) {
            Tail::of(&[&self.last_id.text(), &self.max_deleted_id.text(), &Text::from(self.entries_added)])
                .write_edit(out, key, "REWIND");
        }
    }
}

pub fn write_difference(out: &mut Vec<u8>, key: &[u8], old: &Stream, new: &Stream) {
    Counters::of(old).write(out, key, Some(new));
    write_lost_entries(out, key, &old.entries, &new.entries);
    for (name, _) in new.groups.iter().filter(|(name, _)| old.groups.get(name).is_none()) {
        Tail::of(&[name]).write_edit(out, key, "GROUP");
    }
    for (name, group) in old.groups.iter() {
        write_group(out, key, name, group, new.groups.get(name));
    }
    let summary = |it: &Idempotency| (it.retention(), it.added, it.duplicates);
    if summary(&old.idempotency) != summary(&new.idempotency) {
        let holder = Stream { idempotency: old.idempotency.clone(), ..Stream::default() };
        Tail::of(&[&payload::dump_unchecked(ValueRef::Object(&holder.into()))]).write_edit(
            out,
            key,
            "PRODUCERS",
        );
    }
}

fn live(node: &Node) -> impl Iterator<Item = Entry<'_>> {
    node.records().filter(Entry::is_live)
}

/// An entry never moves to another node, and a node that is still shared has lost none.
fn write_lost_entries(out: &mut Vec<u8>, key: &[u8], old: &Entries, new: &Entries) {
    let mut new_nodes = new.nodes().iter().peekable();
    for node in old.nodes() {
        let now = new_nodes.next_if(|it| it.base == node.base);
        if now.is_some_and(|now| std::ptr::eq(now.listpack(), node.listpack())) {
            continue;
        }
        let (mut kept, mut words) = (now.into_iter().flat_map(live).peekable(), Tail::default());
        for entry in live(node).filter(|entry| kept.next_if(|it| it.id == entry.id).is_none()) {
            words.push(&entry.id.text());
            words.push(&text(entry.field_count));
            entry.pairs().flat_map(<[_; 2]>::from).for_each(|word| words.push(&word.text()));
        }
        if words.count > 0 {
            words.write_edit(out, key, "ENTRIES");
        }
    }
}

fn write_group(out: &mut Vec<u8>, key: &[u8], name: &[u8], old: &Group, new: Option<&Group>) {
    let mut write = |edit, words: Args| Tail::of(&[&[name], words].concat()).write_edit(out, key, edit);
    if new.is_none_or(|new| (new.last_delivered, new.entries_read) != (old.last_delivered, old.entries_read))
    {
        write("GROUP", &[&old.last_delivered.text(), &Text::from(old.entries_read.unwrap_or(-1))]);
    }
    let empty = Group::default();
    let new = new.unwrap_or(&empty);
    for (consumer, _) in new.consumers.iter().filter(|(name, _)| old.consumers.get(name).is_none()) {
        write("CONSUMER", &[consumer]);
    }
    for (consumer, times) in old.consumers.iter() {
        if new.consumers.get(consumer).is_none_or(|it| (it.seen, it.active) != (times.seen, times.active)) {
            write("CONSUMER", &[consumer, &Text::from(times.seen), &Text::from(times.active)]);
        }
    }
    let mut news = new.pending.range(Id::MIN, Id::MAX).peekable();
    for Pending { id, owner, delivered, deliveries, .. } in old.pending.range(Id::MIN, Id::MAX) {
        while let Some(added) = news.next_if(|it| it.id < *id) {
            write("PENDING", &[&added.id.text()]);
        }
        let now = news.next_if(|it| it.id == *id);
        if now.is_none_or(|it| (&it.owner, it.delivered, it.deliveries) != (owner, *delivered, *deliveries)) {
            let numbers = [*delivered, *deliveries].map(Text::from);
            let words: [&[u8]; 4] =
                [&id.text(), &numbers[0], &numbers[1], owner.as_deref().unwrap_or_default()];
            write("PENDING", &words[..3 + usize::from(owner.is_some())]);
        }
    }
    news.for_each(|added| write("PENDING", &[&added.id.text()]));
}

fn id(word: &[u8]) -> Outcome<Id> {
    Id::parse(word, 0).ok_or(MISFIT)
}

/// - `REWIND last-id max-deleted-id entries-added` sets these, and removes the later entries.
/// - `ENTRIES (id count (field value)...)...` puts entries back, wherever they belong.
/// - `PRODUCERS payload` takes the remembered messages of the stream in the payload.
/// - `GROUP group [last-id entries-read]`, `CONSUMER group name [seen active]` and
///   `PENDING group id [delivered deliveries [owner]]` set one of those, or remove it without the optional words.
pub fn edit(stream: &mut Stream, edit: &[u8], words: Args, limits: &Limits) -> Outcome {
    match (edit, words) {
        (b"REWIND", [last, deleted, added]) => {
            let (last, deleted, added) = (id(last)?, id(deleted)?, integer(added)?);
            while let Some(later) = stream.entries.last().map(|entry| entry.id).filter(|id| *id > last) {
                stream.entries.remove(later);
            }
            (stream.last_id, stream.max_deleted_id, stream.entries_added) = (last, deleted, added);
        }
        (b"ENTRIES", _) => put_back(stream, words, limits)?,
        (b"PRODUCERS", [holder]) => {
            let (body, dialect) = payload::unseal(holder).ok_or(MISFIT)?;
            let mut holder = payload::restore(body, dialect, limits).map_err(|_| MISFIT)?;
            stream.idempotency = std::mem::take(&mut Stream::of_mut(&mut holder).ok_or(MISFIT)?.idempotency);
        }
        (b"GROUP", [name]) => _ = stream.groups.remove(name),
        (b"GROUP", [name, last, read]) => {
            let place = (id(last)?, Some(integer(read)?).filter(|read| *read != -1));
            let (_, group) = stream.groups.get_or_insert(name, Group::default());
            (group.last_delivered, group.entries_read) = place;
        }
        (_, [name, words @ ..]) => edit_group(stream.groups.get_mut(name).ok_or(MISFIT)?, edit, words)?,
        _ => return Err(MISFIT),
    }
    Ok(())
}

fn edit_group(group: &mut Group, edit: &[u8], words: Args) -> Outcome {
    match (edit, words) {
        (b"CONSUMER", [name]) => _ = group.remove_consumer(name),
        (b"CONSUMER", [name, seen, active]) => {
            let times = Consumer { seen: integer(seen)?, active: integer(active)? };
            *group.consumers.get_or_insert(name, Consumer::new(0)).1 = times;
        }
        (b"PENDING", [entry]) => _ = group.pending.remove(id(entry)?),
        (b"PENDING", [entry, delivered, deliveries, owner @ ..]) => {
            let (entry, delivered, deliveries) = (
                id(entry)?,
                integer(delivered)?,
                at_least(deliveries, 0, "ERR a negative count of deliveries")?,
            );
            let owner =
                owner.first().map(|name| group.consumers.get_or_insert(name, Consumer::new(0)).0.clone());
            group.pending.set(entry, owner, delivered, deliveries);
        }
        _ => return Err(MISFIT),
    }
    Ok(())
}

/// The nodes among which the entries belong are built again.
fn put_back(stream: &mut Stream, mut words: Args, limits: &Limits) -> Outcome {
    let mut lost = Vec::<(Id, Args)>::new();
    while let [word, count, rest @ ..] = words {
        let (entry, pairs);
        (entry, (pairs, words)) = (id(word)?, rest.split_at(2 * up_to(count, rest.len() / 2)?));
        let is_in_order = lost.last().map_or(Id::MIN, |it| it.0) < entry && entry <= stream.last_id;
        if !is_in_order || pairs.is_empty() || pairs.iter().map(|it| it.len()).sum::<usize>() > MAX_ENTRY_SIZE
        {
            return Err(MISFIT);
        }
        lost.push((entry, pairs));
    }
    let (&(first, _), &(last, _)) =
        lost.first().zip(lost.last()).filter(|_| words.is_empty()).ok_or(MISFIT)?;
    let nodes = stream.entries.nodes();
    let through = |id| nodes.partition_point(|node| node.base <= id);
    let replaced = through(first).saturating_sub(1)..(through(last) + 1).min(nodes.len());
    let (mut lost, mut rebuilt) = (lost.into_iter().peekable(), Entries::default());
    for entry in nodes.range(replaced.clone()).flat_map(live) {
        let id = entry.id;
        while let Some((earlier, pairs)) = lost.next_if(|it| it.0 < id) {
            rebuilt.push(earlier, pairs, limits);
        }
        if lost.peek().is_some_and(|it| it.0 == id) {
            return Err(MISFIT);
        }
        let texts: Vec<_> = entry.pairs().flat_map(<[_; 2]>::from).map(Element::text).collect();
        rebuilt.push(id, &texts.iter().map(|text| &**text).collect::<Vec<_>>(), limits);
    }
    lost.for_each(|(id, pairs)| rebuilt.push(id, pairs, limits));
    stream.entries.replace_nodes(replaced, rebuilt);
    Ok(())
}
