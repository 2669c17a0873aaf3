//! XGROUP, and finding a group.

use super::consume::propagate_times;
use super::idempotency::create_stream;
use super::ids::{id, id_or_extreme};
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Consumer, Group, Id, Stream};
use crate::resp::until_nul;
use crate::text::element::Text;

const NO_STREAM: Error = Error::new(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM \
     option to create an empty stream automatically.",
);

pub fn no_key_or_group(key: &[u8], group: &[u8], context: &str) -> Error {
    let (key, group) = (until_nul(key), until_nul(group));
    Error::join(&[b"NOGROUP No such key '", key, b"' or consumer group '", group, b"'", context.as_bytes()])
}

pub fn no_group(key: &[u8], group: &[u8]) -> Error {
    Error::join(&[
        b"NOGROUP No such consumer group '",
        until_nul(group),
        b"' for key name '",
        until_nul(key),
        b"'",
    ])
}

/// The group of a command that starts with `key group`.
pub fn read_group<'a>(s: &'a mut impl Data, args: Args) -> Outcome<&'a Group> {
    let group = s.keys().get::<Stream>(args[1])?.and_then(|stream| stream.groups.get(args[2]));
    group.ok_or_else(|| no_key_or_group(args[1], args[2], ""))
}

/// Gives the effect that puts a group at this ID and count of entries read.
pub fn propagate_place(s: &mut impl Data, key: &[u8], group: &[u8], (id, read): (Id, Option<i64>)) {
    let read = Text::from(read.unwrap_or(-1));
    s.propagate(&[b"XGROUP", b"SETID", key, group, &id.text(), b"ENTRIESREAD", &read]);
}

fn report(s: &mut impl Data, args: Args, event: &'static str) {
    s.count_changes(1);
    s.notify(args[2], Event::Stream(event));
}

/// Returns whether there is a MKSTREAM, and the ENTRIESREAD.
fn parse_options(s: &impl Data, args: Args, creating: bool) -> Outcome<(bool, Option<i64>)> {
    let (mut options, mut make_stream, mut read) = (Options(&args[5..]), false, -1);
    while let Some(option) = options.keyword() {
        match &*option {
            b"mkstream" if creating => make_stream = true,
            b"entriesread" if !options.0.is_empty() => read = integer(options.value()?)?,
            _ => return Err(Error::subcommand_syntax(args)),
        }
        // A count that has overflowed is in the log as it is.
        if read < -1 && !s.is_replaying() {
            return Err("ERR value for ENTRIESREAD must be positive or -1".into());
        }
    }
    Ok((make_stream, (read != -1).then_some(read)))
}

fn existing_stream<'a>(s: &'a mut impl Data, args: Args) -> Outcome<&'a mut Stream> {
    s.keys().get_mut::<Stream>(args[2])?.ok_or(NO_STREAM)
}

fn existing_group<'a>(stream: &'a mut Stream, args: Args) -> Outcome<&'a mut Group> {
    stream.groups.get_mut(args[3]).ok_or_else(|| no_group(args[2], args[3]))
}

pub fn xgroup_create(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, (make_stream, read)) = (args[2], parse_options(s, args, true)?);
    let is_new = s.keys().check::<Stream>(key)?.is_none();
    if is_new && !make_stream {
        return Err(NO_STREAM);
    }
    if args.len() > 8 {
        return Err(Error::subcommand_syntax(args));
    }
    let given = if until_nul(args[4]) == b"$" { None } else { Some(id(args[4])?) };
    if is_new {
        create_stream(s, key)?;
        s.touch(key);
    }
    let stream = existing_stream(s, args)?;
    let entries_read = read.map(|read| read.min(stream.entries_added));
    let group = Group { last_delivered: given.unwrap_or(stream.last_id), entries_read, ..Group::default() };
    if !stream.groups.insert(args[3], group) {
        return Err("BUSYGROUP Consumer Group name already exists".into());
    }
    report(s, args, "xgroup-create");
    s.propagate(args);
    out.ok();
    Ok(())
}

pub fn xgroup_setid(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    // A primary may be Redis, which passes on the count that it was given.
    let is_own_log = s.is_replaying() && !s.is_from_primary();
    let (_, read) = parse_options(s, args, false)?;
    let stream = existing_stream(s, args)?;
    // Reading can take the count past the number of entries added, and the log repeats that.
    let (last_id, most_read) = (stream.last_id, if is_own_log { i64::MAX } else { stream.entries_added });
    let group = existing_group(stream, args)?;
    if args.len() > 7 {
        return Err(Error::subcommand_syntax(args));
    }
    let id = if until_nul(args[4]) == b"$" { last_id } else { id_or_extreme(args[4], 0)? };
    let place = (id, read.map(|read| read.min(most_read)));
    (group.last_delivered, group.entries_read) = place;
    report(s, args, "xgroup-setid");
    propagate_place(s, args[2], args[3], place);
    out.ok();
    Ok(())
}

pub fn xgroup_destroy(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let existed = existing_stream(s, args)?.groups.remove(args[3]).is_some();
    if existed {
        report(s, args, "xgroup-destroy");
        s.wake_waiters(args[2]);
    }
    out.flag(existed);
    Ok(())
}

pub fn xgroup_createconsumer(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let consumer = Consumer::new(s.keys().now());
    let is_new = existing_group(existing_stream(s, args)?, args)?.consumers.insert(args[4], consumer.clone());
    if is_new {
        report(s, args, "xgroup-createconsumer");
        s.propagate(args);
        propagate_times(s, [args[2], args[3], args[4]], &consumer);
    }
    out.flag(is_new);
    Ok(())
}

pub fn xgroup_delconsumer(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let pending = existing_group(existing_stream(s, args)?, args)?.remove_consumer(args[4]);
    if pending.is_some() {
        report(s, args, "xgroup-delconsumer");
    }
    out.count(pending.unwrap_or(0));
    Ok(())
}
