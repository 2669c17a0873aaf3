//! The stored map of `shard()`, and the steps of moving slots.
//!
//! Each step names the version of the map that it belongs to. So several clients may carry out the same move, and
//! a slow one cannot undo what has happened since. A step that writes is flushed before its reply, since the mover
//! would not notice that a power cut has taken it back.

mod parts;

use parts::moves_in_parts;
pub use parts::{minium_shard_read_part, minium_shard_write_part};

use super::Shard;
use crate::datatypes::scan::parse_cursor;
use crate::keyspace::{Entry, SLOTS, slot_of};
use crate::parts::Parts;
use crate::rdb::payload;
use crate::server::admission::check_arity;
use crate::server::prelude::*;
use crate::text::element::Text;
use crate::types::hashing::hash;

/// One step ends after it has looked at so many keys, or taken so many bytes.
const STEP_KEYS: usize = 16 * 1024;
const STEP_BYTES: usize = 256 * 1024;

pub fn minium_shard_map(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    match Shard::of(s) {
        Some(shard) => out.bulk(&shard.map),
        None => out.null(),
    }
    Ok(())
}

pub fn minium_shard_set(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let version = integer(args[2])?;
    if ![0, SLOTS / 8].contains(&args[4].len()) {
        return Err("ERR there must be a bit for each slot, or none".into());
    }
    let is_by_prefix = args.get(5).is_some_and(|word| is(word, "prefixes"));
    let (parts, []) = args.get(6..).unwrap_or_default().as_chunks() else { return Err(Error::SYNTAX) };
    let parts = parts.iter().map(|[start, served]| (start.to_vec(), *served == b"1")).collect();
    if version > Shard::version(s) {
        Shard { version, map: args[3].into(), refused: args[4].into(), parts, is_by_prefix }.adopt(s);
    }
    minium_shard_map(s, args, out)
}

/// A store's passwords and addresses are its own.
fn is_for_one_store(parameter: &str) -> bool {
    matches!(parameter, "requirepass" | "masterauth" | "masteruser") || parameter.contains("-announce-")
}

pub fn minium_shard_setup(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let mut parameters = s.changed_parameters();
    parameters.retain(|(name, _)| !is_for_one_store(name));
    let loaded = s.interpreter().map(|it| it.pinned_scripts()).unwrap_or_default();
    out.array(2);
    out.array(parameters.len());
    parameters.iter().for_each(|(name, _)| out.text(name));
    out.array(loaded.len());
    loaded.iter().for_each(|source| out.bulk(source));
    Ok(())
}

/// The database of a step whose version is the store's.
fn database_of_step(s: &Server, args: Args) -> Outcome<usize> {
    if integer(args[2])? != Shard::version(s) {
        return Err("STALEMAP The shard has another version of the map".into());
    }
    existing_database(s, integer(args[3])?)
}

/// A cursor of a table, with a sign of the order in which this process scans tables.
fn stamped_cursor(cursor: u64) -> u64 {
    u64::from(hash(b"cursor") >> 1 | 1) << 32 | cursor
}

/// A store that has restarted has another order, in which the scan must start again or it would miss some.
fn cursor_in_table(stamped: u64) -> u64 {
    if stamped >> 32 == stamped_cursor(0) >> 32 { stamped & u64::from(u32::MAX) } else { 0 }
}

/// Runs one of the writes that a step is made of.
fn run_step(s: &mut Server, words: Args) -> Outcome {
    let mut reply = Reply::default();
    let command = crate::table::find(words[0]).expect("it is in the table");
    check_arity(command, words)?;
    s.call_nested(command, words, &mut reply);
    if let [b'-', message @ .., _, _] = &reply.bytes[..] { Err(Error::join(&[message])) } else { Ok(()) }
}

/// Visits some keys of the slots. `visit` gives the bytes that it took. Replies, as the start of an array of
/// three, with the database and the cursor to go on from; the database is -1 at the end.
fn walk(s: &Server, args: Args, out: &mut Reply, mut visit: impl FnMut(&Entry) -> usize) -> Outcome<usize> {
    let (database, mut cursor) = (database_of_step(s, args)?, cursor_in_table(parse_cursor(args[4])?));
    let slots = integer(args[5])?..=integer(args[6])?;
    let (databases, mut seen, mut bytes) = (s.keys.databases(), 0, 0);
    loop {
        cursor = databases[database].table().scan(cursor, |entry| {
            seen += 1;
            if slots.contains(&i64::from(slot_of(entry.key()))) {
                bytes += entry.key().len() + visit(entry);
            }
        });
        if cursor == 0 || seen >= STEP_KEYS || bytes >= STEP_BYTES {
            break;
        }
    }
    let next =
        (database + usize::from(cursor == 0)..databases.len()).find(|it| !databases[*it].table().is_empty());
    out.array(3);
    out.integer(next.map_or(-1, |next| next as i64));
    out.bulk(&Text::from(stamped_cursor(cursor) as i64));
    Ok(database)
}

/// A value that must be read in parts is given as empty.
pub fn minium_shard_read(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (mut entries, mut count) = (Reply::default(), 0);
    walk(s, args, out, |entry| {
        let value = if moves_in_parts(entry.value()) { Vec::new() } else { payload::dump(entry.value()) };
        entries.bulk(entry.key());
        entries.bulk(&Text::from(entry.deadline().unwrap_or(0)));
        entries.bulk(&value);
        count += 3;
        value.len()
    })?;
    out.array(count);
    out.bytes.extend(entries.bytes);
    Ok(())
}

pub fn minium_shard_write(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let database = database_of_step(s, args)?;
    let (entries, []) = args[4..].as_chunks() else { return Err(Error::SYNTAX) };
    let parts = entries.iter().fold(Parts::CORE, |parts, [_, _, value]| parts | payload::part_of(value));
    let command = s.client().last_command.expect("it is this one");
    if s.wait_for_parts(parts, command, args)? {
        return Ok(());
    }
    for [key, deadline, value] in entries {
        s.within(database, |s| run_step(s, &[b"RESTORE", key, deadline, value, b"REPLACE", b"ABSTTL"]))?;
    }
    s.flush_before_replying();
    out.ok();
    Ok(())
}

pub fn minium_shard_drop(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let mut keys = Vec::new();
    let database = walk(s, args, out, |entry| {
        keys.push(entry.key().to_vec());
        0
    })?;
    s.within(database, |s| {
        for key in &keys {
            if s.delete_as(key, true) {
                s.propagate(&[b"DEL", key]);
            }
        }
    });
    s.flush_before_replying();
    out.count(keys.len());
    Ok(())
}
