//! Testing, deleting, renaming, moving and copying keys.

use crate::datatypes::prelude::*;
use crate::keyspace::{Entry, Payload};
use crate::types::value::Value;

const SAME_OBJECT: Error = Error::new("ERR source and destination objects are the same");

/// Replies with the number of keys for which `action` says yes.
fn count_keys<S: Data>(s: &mut S, args: Args, out: &mut Reply, action: fn(&mut S, &[u8]) -> bool) -> Outcome {
    s.keys().warm_words(&args[1..], 1);
    let count = args[1..].iter().filter(|key| action(s, key)).count();
    s.weigh(count);
    out.count(count);
    Ok(())
}

pub fn exists(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    count_keys(s, args, out, |s, key| s.keys().peek(key).is_some())
}

pub fn touch(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    count_keys(s, args, out, |s, key| s.keys().read(key).is_some())
}

pub fn r#type(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.status(s.keys().peek(args[1]).map_or("none", |entry| entry.value().type_name()));
    Ok(())
}

pub fn del(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    count_keys(s, args, out, |s, key| {
        let lazily = s.keys().garbage.lazy.deleted;
        s.delete_as(key, lazily)
    })
}

pub fn unlink(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    count_keys(s, args, out, |s, key| s.delete_as(key, true))
}

/// Returns whether the key was renamed.
fn rename_key(s: &mut impl Data, args: Args, replace: bool) -> Outcome<bool> {
    let (from, to) = (args[1], args[2]);
    s.keys().find(from).ok_or(Error::NO_SUCH_KEY)?;
    if from == to || !replace && s.keys().find(to).is_some() {
        return Ok(false);
    }
    let (database, linked) = (s.keys().selected, s.keys().linked_to(from));
    let old = s.keys().rename(from, database, to);
    s.changed(from, Event::Generic("rename_from"));
    s.changed(to, Event::Generic("rename_to"));
    s.notify_replaced(to, old);
    if !linked.is_empty() {
        s.propagate(args);
    }
    for key in linked.iter().filter(|key| *key != to) {
        if let Ok(Some(Value::Extension(value))) = s.keys().get_mut::<Value>(key) {
            let [command, word] = value.follow_rename(from, to);
            s.propagate(&[command, key, word, from, to]);
            s.touch(key);
        }
    }
    Ok(true)
}

pub fn rename(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    rename_key(s, args, true)?;
    out.ok();
    Ok(())
}

pub fn renamenx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.flag(rename_key(s, args, false)?);
    Ok(())
}

pub fn r#move(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    refuse_in_cluster(s, "ERR MOVE is not allowed in cluster mode")?;
    let (key, target) = (args[1], existing_database(s, database_number(args[2])?)?);
    if target == s.keys().selected {
        return Err(SAME_OBJECT);
    }
    let movable = s.keys().find(key).is_some() && s.within(target, |s| s.keys().find(key).is_none());
    if movable {
        s.keys().rename(key, target, key);
        s.changed(key, Event::Generic("move_from"));
        s.within(target, |s| s.changed(key, Event::Generic("move_to")));
    }
    out.flag(movable);
    Ok(())
}

pub fn copy(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (from, to) = (args[1], args[2]);
    let (mut target, mut replace) = (s.keys().selected, false);
    let mut options = Options(&args[3..]);
    while let Some(option) = options.keyword() {
        match &*option {
            b"replace" => replace = true,
            b"db" => target = existing_database(s, database_number(options.value()?)?)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    if target == s.keys().selected && from == to {
        return Err(SAME_OBJECT);
    }
    let allowed =
        s.keys().read(from).is_some() && (replace || s.within(target, |s| s.keys().find(to).is_none()));
    if allowed && let Some(source) = s.keys().find(from) {
        if matches!(source.object(), Some(Value::Extension(value)) if !value.allows_copy()) {
            return Err("ERR not supported for this module key".into());
        }
        // The copy shares the members of a large value, so its allocations tell little of its time.
        crate::work::count(source.memory(1) / 16);
        let mut entry = Entry::new(to, Payload::copy_of(to, source), source.deadline());
        entry.set_access(source.access());
        s.within(target, |s| {
            let old = s.keys().put_moved(entry);
            s.changed(to, Event::Generic("copy_to"));
            s.notify_replaced(to, old);
        });
    }
    out.flag(allowed);
    Ok(())
}
