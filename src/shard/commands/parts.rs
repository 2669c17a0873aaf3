//! Moving one large value between shards, a part at a time.
//!
//! The source keeps no state: a cursor says where a part starts. The target turns each part into ordinary
//! commands, so its log and its replicas get small writes. Nobody is served the key until the move has ended,
//! and a part may arrive twice. A part is a list of words: its kind, its cursor, the key's deadline and elements.

use std::cmp::Ordering;

use super::{cursor_in_table, database_of_step, run_step, stamped_cursor};
use crate::datatypes::scan::parse_cursor;
use crate::rdb;
use crate::server::prelude::*;
use crate::text::element::{Element, Text};
use crate::text::float::format_double;
use crate::types::blob::Blob;
use crate::types::extension::{FIRST_CURSOR, PartEnd, PartWriter};
use crate::types::hashing::hash;
use crate::types::list::{End, List};
use crate::types::set::Set;
use crate::types::table::Table;
use crate::types::value::{Value, ValueRef};

/// A part ends once it has so many bytes or words.
const PART_BYTES: usize = 128 * 1024;
const PART_WORDS: usize = 2048;
const EVICTED: &str = "OOM the key was evicted before all of it had arrived";

/// Whether a value is too large for one RESTORE. More elements than the samples always are.
pub(super) fn moves_in_parts(value: ValueRef) -> bool {
    let ValueRef::Object(value) = value else { return false };
    let is_whole = match value {
        Value::Hash(hash) => hash.table().is_none(),
        Value::Set(set) => !matches!(set, Set::Table(_)),
        Value::Extension(value) => !value.moves_in_parts(),
        _ => false,
    };
    !is_whole && value.memory(4096) > PART_BYTES / 2
}

#[derive(Default)]
struct Part {
    words: Reply,
    count: usize,
}

impl PartWriter for Part {
    fn push(&mut self, word: &[u8]) {
        self.words.bulk(word);
        self.count += 1;
    }

    fn is_full(&self) -> bool {
        self.words.bytes.len() >= PART_BYTES || self.count >= PART_WORDS
    }
}

impl Part {
    /// The `add_` methods return the next cursor, or `None` after the last part.
    fn add_table(&mut self, table: &Table<Blob>, cursor: u64, add: &dyn Fn(&mut Self, &Blob)) -> Option<u64> {
        // A scan goes in the order of the reversed hashes. Keeping to that, a part can end within a bucket.
        let mut start = cursor_in_table(cursor) as u32;
        loop {
            let mut bucket = Vec::new();
            let next = table.scan(start.into(), |blob| bucket.push((hash(blob.key()).reverse_bits(), blob)));
            bucket.retain(|(order, _)| *order >= start.reverse_bits());
            while let Some(least) = bucket.iter().map(|(order, _)| *order).min() {
                if self.is_full() {
                    return Some(stamped_cursor(least.reverse_bits().into()));
                }
                bucket.extract_if(.., |(order, _)| *order == least).for_each(|(_, blob)| add(self, blob));
            }
            start = Some(next as u32).filter(|next| *next != 0)?;
        }
    }

    fn add_list(&mut self, list: &List, start: usize) -> Option<u64> {
        let mut index = start;
        list.find_map(start.min(list.len())..list.len(), End::Front, |element| {
            self.push(&element.text());
            index += 1;
            (self.is_full() && index < list.len()).then_some(index as u64)
        })
    }

    fn add(&mut self, value: &Value, cursor: &[u8]) -> Outcome<PartEnd> {
        if let Value::Extension(value) = value {
            return value.write_part(cursor, self);
        }
        let cursor = parse_cursor(cursor)?;
        let start = usize::try_from(cursor).unwrap_or(usize::MAX);
        let (kind, next) = match value {
            Value::String(bytes) => {
                let rest = bytes.get(start..).unwrap_or_default();
                self.push(&Text::from(bytes.len() as i64));
                self.push(&rest[..rest.len().min(PART_BYTES)]);
                ("string", (rest.len() > PART_BYTES).then(|| cursor + PART_BYTES as u64))
            }
            Value::List(list) => ("list", self.add_list(list, start)),
            Value::Set(Set::Table(table)) => {
                ("set", self.add_table(table, cursor, &|part, it| part.push(it.key())))
            }
            Value::Hash(hash) if let Some(table) = hash.table() => {
                let add = |part: &mut Self, field: &Blob| {
                    let deadline = hash.expiring().and_then(|it| it.stored_field(field.key())?.deadline);
                    part.push(field.key());
                    part.push(field.tail());
                    part.push(&Text::from(deadline.unwrap_or(0)));
                };
                ("hash", self.add_table(table, cursor, &add))
            }
            Value::SortedSet(set) => {
                let mut members = set.range(start.min(set.len())..set.len());
                while !self.is_full()
                    && let Some(scored) = members.next()
                {
                    self.push(&format_double(scored.score()));
                    self.push(&scored.member.text());
                }
                ("zset", members.next().map(|_| cursor + self.count as u64 / 2))
            }
            _ => return Err(Error::SYNTAX),
        };
        Ok((kind, next.map(|next| Element::Integer(next as i64).to_vec())))
    }
}

/// Replies with the next cursor or null, and the part.
pub fn minium_shard_read_part(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (database, key, cursor) = (database_of_step(s, args)?, args[4], args[5]);
    let (entry, mut part) = (s.keys.databases()[database].table().get(key), Part::default());
    let (kind, next) = match entry.and_then(|entry| entry.object()) {
        Some(value) => part.add(value, cursor)?,
        // It has expired or been evicted since the part before.
        None => ("gone", None),
    };
    out.array(2);
    out.element_or_null(next.as_deref().map(Element::Bytes));
    out.array(3 + part.count);
    out.text(kind);
    out.bulk(cursor);
    out.bulk(&Text::from(entry.and_then(|entry| entry.deadline()).unwrap_or(0)));
    out.bytes.extend(part.words.bytes);
    Ok(())
}

pub fn minium_shard_write_part(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (database, key, kind, cursor) = (database_of_step(s, args)?, args[4], args[5], args[6]);
    let (deadline, elements) = (integer(args[7])?, &args[8..]);
    s.within(database, |s| {
        if kind == b"gone" || deadline > 0 && s.keys.has_come(deadline) {
            return run_step(s, &[b"UNLINK", key]);
        }
        let is_new = !s.keys.contains(key);
        // Without eviction, only the expiry of all its fields so far can have removed it.
        if is_new && cursor != FIRST_CURSOR && s.config.eviction_policy().is_some() {
            return Err(EVICTED.into());
        }
        write_part(s, key, kind, cursor, elements)?;
        if is_new && deadline > 0 { run_step(s, &[b"PEXPIREAT", key, args[7]]) } else { Ok(()) }
    })?;
    s.flush_before_replying();
    out.ok();
    Ok(())
}

fn write_part(s: &mut Server, key: &[u8], kind: &[u8], cursor: &[u8], elements: Args) -> Outcome {
    let add = |s: &mut Server, command: &[u8], elements: Args| match elements {
        [] => Ok(()),
        _ => run_step(s, &[&[command, key], elements].concat()),
    };
    match (kind, elements) {
        (b"string", &[len, bytes]) => {
            add(s, b"SETRANGE", &[cursor, bytes])?;
            // Growing step by step would copy it.
            let len = saturated(integer(len)?);
            let missing = len.saturating_sub(s.keys.string_mut(key, &mut std::iter::empty())?.capacity());
            s.ensure_room(missing as u64)?;
            let string = s.keys.string_mut(key, &mut std::iter::empty())?;
            Ok(string.try_reserve_exact(len.saturating_sub(string.len()))?)
        }
        (b"list", _) => {
            match (s.keys.check::<List>(key)?.map_or(0, List::len) as u64).cmp(&parse_cursor(cursor)?) {
                Ordering::Less => Err(EVICTED.into()),
                Ordering::Equal => add(s, b"RPUSH", elements),
                Ordering::Greater => Ok(()),
            }
        }
        (b"set", _) => add(s, b"SADD", elements),
        (b"zset", _) => add(s, b"ZADD", elements),
        (b"hash", _) => {
            let fields = elements.as_chunks().0;
            add(s, b"HSET", &fields.iter().flat_map(|[name, value, _]| [*name, *value]).collect::<Vec<_>>())?;
            let mut expiring = fields.iter().filter(|[.., deadline]| *deadline != b"0");
            expiring
                .try_for_each(|[name, _, deadline]| add(s, b"HPEXPIREAT", &[deadline, b"FIELDS", b"1", name]))
        }
        _ => {
            let held = s.keys.find(key).map(|entry| entry.object().ok_or(Error::WRONG_TYPE)).transpose()?;
            for words in rdb::commands_of_part(held, key, kind, elements)? {
                run_step(s, &words)?;
            }
            Ok(())
        }
    }
}
