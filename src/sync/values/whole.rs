//! The commands that make a whole value.

use super::{Tail, stored_fields, write_deadline};
use crate::datatypes::json::document::Document;
use crate::datatypes::json::print;
use crate::datatypes::json::value::{Container, View};
use crate::datatypes::stream::value::{Id, Stream};
use crate::datatypes::suggestions::Dictionary;
use crate::keyspace::Entry;
use crate::rdb::payload;
use crate::resp::write_command;
use crate::text::element::Text;
use crate::text::float::format_double;
use crate::types::hash::Hash;
use crate::types::list::End;
use crate::types::value::{Kind, Value};

/// The most words that a readable command has after its key.
const BATCH: usize = 1024;

/// Commands that replace the key with this entry. Only Minium can read them.
pub fn write_whole(entry: &Entry, out: &mut Vec<u8>) {
    let key = entry.key();
    match (entry.value().string(), entry.deadline()) {
        (Some(text), Some(at @ 1..)) => {
            write_command(out, &[b"SET", key, &text.text(), b"PXAT", &Text::from(at)])
        }
        (Some(text), deadline) => {
            write_command(out, &[b"SET", key, &text.text()]);
            write_deadline(out, key, deadline);
        }
        (None, deadline) => write_restore(out, key, &payload::dump_unchecked(entry.value()), deadline),
    }
}

pub(super) fn write_restore(out: &mut Vec<u8>, key: &[u8], payload: &[u8], deadline: Option<i64>) {
    let time = Text::from(deadline.unwrap_or(0).max(0));
    write_command(out, &[b"RESTORE", key, &time, payload, b"REPLACE", b"ABSTTL"]);
    write_deadline(out, key, deadline.filter(|at| *at <= 0));
}

/// Commands that build the absent key, and that a person and Redis understand. A stream that has groups or remembers
/// messages has no such commands, and comes as a RESTORE.
pub fn write_readable(entry: &Entry, out: &mut Vec<u8>) {
    let key = entry.key();
    match (entry.value().string(), entry.object()) {
        (Some(text), _) => write_command(out, &[b"SET", key, &text.text()]),
        (_, Some(Value::List(list))) => write_batches(out, b"RPUSH", key, &|add| {
            list.for_each(0..list.len(), End::Front, |element| add(&[&element.text()]));
        }),
        (_, Some(Value::Set(set))) => {
            write_batches(out, b"SADD", key, &|add| set.iter().for_each(|member| add(&[&member.text()])));
        }
        (_, Some(Value::SortedSet(set))) => write_batches(out, b"ZADD", key, &|add| {
            set.iter().for_each(|it| add(&[&format_double(it.score()), &it.member.text()]));
        }),
        (_, Some(Value::Hash(hash))) => write_hash(out, key, hash),
        (_, Some(value)) if let Some(document) = Document::of(value) => {
            write_command(out, &[b"JSON.SET", key, b"$", &text_of(document.root())]);
            write_precisions(out, key, &mut b"$".to_vec(), document.root());
        }
        (_, Some(value)) if let Some(dictionary) = Dictionary::of(value) => {
            for suggestion in dictionary.iter() {
                let (score, payload) = (format_double(suggestion.score.into()), suggestion.payload());
                let words = [b"FT.SUGADD", key, suggestion.text(), &score, b"PAYLOAD", payload];
                write_command(out, &words[..if payload.is_empty() { 4 } else { 6 }]);
            }
        }
        (_, Some(value))
            if let Some(stream) = Stream::of(value)
                && stream.groups.is_empty()
                && stream.idempotency.is_unused() =>
        {
            write_stream(out, key, stream)
        }
        _ => write_command(out, &[b"RESTORE", key, b"0", &payload::dump(entry.value())]),
    }
    write_deadline(out, key, entry.deadline());
}

/// Takes the words of one member.
type Add<'a> = &'a mut dyn FnMut(&[&[u8]]);

fn write_batches(out: &mut Vec<u8>, name: &[u8], key: &[u8], members: &dyn Fn(Add)) {
    let mut tail = Tail::default();
    members(&mut |words| {
        words.iter().for_each(|word| tail.push(word));
        if tail.count >= BATCH {
            tail.write(out, &[name, key]);
        }
    });
    tail.write_if_any(out, &[name, key]);
}

fn write_hash(out: &mut Vec<u8>, key: &[u8], hash: &Hash) {
    write_batches(out, b"HSET", key, &|add| {
        stored_fields(hash, &mut |it| add(&[&it.name.text(), &it.value.text()]))
    });
    for field in hash.expiring().iter().flat_map(|hash| hash.stored()) {
        if let Some(at) = field.deadline {
            write_command(out, &[b"HPEXPIREAT", key, &Text::from(at), b"FIELDS", b"1", &field.name.text()]);
        }
    }
}

fn text_of(value: View) -> Vec<u8> {
    print::text(&|printer| printer.value(value))
}

/// A text does not say that an array was rounded, so each such array is set again.
fn write_precisions(out: &mut Vec<u8>, key: &[u8], path: &mut Vec<u8>, value: View) {
    if let Some(precision) = value.container().and_then(Container::narrow_precision) {
        let name = [b"FP16", b"BF16", b"FP32", b"FP64"][precision as usize];
        return write_command(out, &[b"JSON.SET", key, path, &text_of(value), b"FPHA", name]);
    }
    let len = path.len();
    for (position, child) in value.children().enumerate().filter(|(_, it)| it.value.has_children()) {
        if value.is_array() {
            path.extend([b"[", &*Text::from(position as i64), b"]"].concat());
        } else {
            path.extend(b"[\"");
            for byte in child.name() {
                path.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
                path.push(*byte);
            }
            path.extend(b"\"]");
        }
        write_precisions(out, key, path, child.value);
        path.truncate(len);
    }
}

fn write_stream(out: &mut Vec<u8>, key: &[u8], stream: &Stream) {
    if stream.entries.is_empty() {
        write_command(out, &[b"XADD", key, b"MAXLEN", b"0", b"0-1", b"", b""]);
    }
    let mut tail = Tail::default();
    for entry in stream.entries.range(Id::MIN, Id::MAX, false) {
        let id = entry.id.text();
        entry.pairs().flat_map(<[_; 2]>::from).for_each(|word| tail.push(&word.text()));
        tail.write(out, &[b"XADD", key, &id]);
    }
    let (added, deleted) = (Text::from(stream.entries_added), stream.max_deleted_id.text());
    let words = [b"XSETID", key, &stream.last_id.text(), b"ENTRIESADDED", &added, b"MAXDELETEDID", &deleted];
    write_command(out, &words);
}
