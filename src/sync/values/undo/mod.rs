//! Running a write so that it can be undone, at the cost of what it touches.
//!
//! The table's field `inverse` says what to save of each key before the command runs. Some inverses know their commands
//! at once, and the others compare what they saved with what the command has left. Where Redis has no command for the
//! way back, they use MINIUM EDIT. Whatever is absent, expired or of another type is saved whole.

mod edit;
mod json;
mod lists;
mod members;
mod streams;
mod strings;

pub use edit::minium_edit;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{write_deadline, write_whole};
use crate::datatypes::generic::TimeUnit;
use crate::datatypes::json::document::Document;
use crate::datatypes::stream::value::Stream;
use crate::keyspace::{Entry, Keyspace};
use crate::resp::args::keyword;
use crate::resp::{Args, Outcome, Reply, is, write_command};
use crate::server::Server;
use crate::server::handlers::Handler;
use crate::table::{BeginSearch, Command, Effect, Inverse, KeyFlags, keys};
use crate::text::element::parse_integer;
use crate::types::hash::Hash;
use crate::types::list::{End, List};
use crate::types::value::{Kind, Value};

/// The commands that put one key back. There are none if the write has left it as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    #[serde(with = "serde_bytes")]
    pub key: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub commands: Vec<u8>,
}

/// What is kept of a value until the command has run.
enum Saved {
    /// Commands that put back the key with its deadline, whatever becomes of it.
    Whole(Vec<u8>),
    /// Commands that put back what the write may touch.
    Touched(Vec<u8>),
    /// The same for a string of this length, which may also grow.
    Bytes(Vec<u8>, usize),
    /// The length of a list that grows at this end.
    Pushed(End, usize),
    /// The command that puts back what a pop takes from a list of this length.
    Popped(Vec<u8>, usize),
    /// The reply will list the members that went.
    Replied,
    Appended(streams::Counters),
    /// A copy that shares its nodes with the value.
    Shared(Value),
}

/// Runs the handler of a write in database 0, and appends a step for each key that it may write. Running the steps last
/// to first puts those keys back. It does not cover other databases, or keys that the words of anything but a flush do
/// not name, unless they are linked to one that is named.
pub fn capture(
    s: &mut Server,
    run: Handler,
    command: &'static Command,
    args: Args,
    out: &mut Reply,
    steps: &mut Vec<Step>,
) -> Outcome {
    if matches!(command.effect, Some(Effect::Flushes | Effect::FlushesAll)) {
        let step =
            |entry: &Entry| Step { key: entry.key().into(), commands: whole(entry.key(), Some(entry)) };
        steps.extend(s.keys.databases()[0].table().iter().map(step));
        return run(s, args, out);
    }
    let named = keys_of(command, args);
    let linked = linked_keys(&s.keys, &named);
    let keys: SmallVec<[_; 4]> =
        named.into_iter().chain(linked.iter().map(|key| (&key[..], false))).collect();
    let (named_len, mut before) = (keys.len() - linked.len(), SmallVec::<[_; 2]>::new());
    let expired: SmallVec<[_; 4]> = keys.iter().map(|(key, _)| expired_of(&mut s.keys, key)).collect();
    // A replay has no clock, so a key that the write takes for absent must really go, even from a passive store.
    let (was_passive, only_hides) = (s.keys.passive, s.keys.passive && !expired.contains(&Expired::Key));
    for (place, (&(key, is_read_only), expired)) in keys.iter().zip(&expired).enumerate() {
        let may_expire = *expired != Expired::Nothing && !only_hides;
        if is_read_only && !may_expire {
            continue;
        }
        let inverse = if place < named_len { command.inverse() } else { Some(Inverse::Comparison) };
        let inverse = inverse.filter(|it| !may_expire && !may_delete(s, *it, args));
        let entry = stored(&s.keys, key);
        let saved = entry.zip(inverse).and_then(|(entry, inverse)| save(inverse, entry, args));
        let saved = saved.unwrap_or_else(|| Saved::Whole(whole(key, entry)));
        before.push((key, entry.and_then(Entry::deadline), saved));
    }
    let (changes, reply_start) = (s.changes, out.bytes.len());
    s.keys.passive = only_hides;
    let outcome = run(s, args, out);
    s.keys.passive = was_passive;
    let is_unchanged =
        s.changes == changes && outcome.is_ok() && expired.iter().all(|it| *it == Expired::Nothing);
    let reply = out.bytes.get(reply_start..).filter(|_| outcome.is_ok()).unwrap_or_default();
    for (key, deadline, saved) in before {
        // A consumer that finds nothing to read is still seen, which counts as no change.
        let commands = if is_unchanged && !matches!(saved, Saved::Shared(_)) {
            Vec::new()
        } else {
            way_back(saved, key, deadline, stored(&s.keys, key), reply)
        };
        steps.push(Step { key: key.into(), commands });
    }
    outcome
}

/// Unlike a lookup, this leaves no trace and finds what is hidden.
fn stored<'a>(keys: &'a Keyspace, key: &[u8]) -> Option<&'a Entry> {
    keys.databases()[0].table().get(key)
}

/// Each key once, and whether the command only reads it.
fn keys_of<'a>(command: &Command, args: Args<'a>) -> SmallVec<[(&'a [u8], bool); 4]> {
    // XREADGROUP's keys count as read, although their groups change.
    let is_read_only = |flags: KeyFlags| flags.contains(KeyFlags::RO) && command.inverse().is_none();
    let uses = keys::of(command, args).into_iter().flatten();
    let mut keys: SmallVec<[_; 4]> = uses.map(|it| (args[it.index], is_read_only(it.flags))).collect();
    // Of a repeated STORE, the key spec finds the first and the command takes the last.
    for spec in command.key_specs.iter().filter(|spec| spec.flags.contains(KeyFlags::OW)) {
        if let BeginSearch::Keyword { keyword, .. } = spec.begin {
            keys.extend(
                args[2..].windows(2).filter(|pair| is(pair[0], keyword)).map(|pair| (pair[1], false)),
            );
        }
    }
    if keys.len() > 1 {
        keys.sort_unstable();
        keys.dedup_by_key(|it| it.0);
    }
    keys
}

/// The other keys that a write to these may change, such as the destinations of a time series.
fn linked_keys(keys: &Keyspace, named: &[(&[u8], bool)]) -> Vec<Vec<u8>> {
    let is_named = |key: &Vec<u8>| named.binary_search_by(|it| it.0.cmp(key)).is_ok();
    let written = named.iter().filter(|(_, is_read_only)| !is_read_only);
    let linked = written.flat_map(|(key, _)| keys.linked_to(key)).filter(|key| !is_named(key));
    let mut linked = std::collections::BinaryHeap::from_iter(linked).into_sorted_vec();
    linked.dedup();
    linked
}

/// What has expired of a key, and is still stored.
#[derive(PartialEq)]
enum Expired {
    Nothing,
    SomeFields,
    Key,
}

fn expired_of(keys: &mut Keyspace, key: &[u8]) -> Expired {
    let Some(entry) = stored(keys, key).filter(|_| !keys.replaying) else { return Expired::Nothing };
    let deadlines = [entry.deadline(), entry.object().and_then(Hash::of).and_then(Hash::next_deadline)];
    match deadlines.map(|deadline| deadline.is_some_and(|at| at < keys.now())) {
        [false, false] => Expired::Nothing,
        [false, true] => {
            let now = keys.now();
            let is_over = stored(keys, key).is_some_and(|entry| entry.has_lost_all_fields(now));
            if is_over { Expired::Key } else { Expired::SomeFields }
        }
        [true, _] => Expired::Key,
    }
}

/// Whether the command gives its key a deadline that has come already.
fn may_delete(s: &mut Server, inverse: Inverse, args: Args) -> bool {
    let (unit, amount) = match (inverse, args) {
        (Inverse::Seconds, [_, _, amount, ..]) => (TimeUnit::SECONDS, amount),
        (Inverse::Milliseconds, [_, _, amount, ..]) => (TimeUnit::MILLISECONDS, amount),
        (Inverse::UnixSeconds, [_, _, amount, ..]) => (TimeUnit::UNIX_SECONDS, amount),
        (Inverse::UnixMilliseconds, [_, _, amount, ..]) => (TimeUnit::UNIX_MILLISECONDS, amount),
        // The option may be repeated, and then the last one counts.
        (Inverse::Deadline, [_, _, .., option, amount]) => match TimeUnit::from_option(&keyword(option)) {
            Some(unit) => (unit, amount),
            None => return false,
        },
        _ => return false,
    };
    let deadline = parse_integer(amount).and_then(|amount| unit.deadline(s, amount));
    deadline.is_some_and(|deadline| s.keys.has_come(deadline))
}

fn whole(key: &[u8], entry: Option<&Entry>) -> Vec<u8> {
    let mut commands = Vec::new();
    match entry {
        Some(entry) => write_whole(entry, &mut commands),
        None => write_command(&mut commands, &[b"DEL", key]),
    }
    commands
}

/// `None` if the value is better saved whole.
fn save(inverse: Inverse, entry: &Entry, args: Args) -> Option<Saved> {
    let (key, value) = (entry.key(), entry.object());
    let words = args[2..].iter().copied();
    let list = || value.and_then(<List as Kind>::of);
    Some(match inverse {
        Inverse::Deadline
        | Inverse::Seconds
        | Inverse::Milliseconds
        | Inverse::UnixSeconds
        | Inverse::UnixMilliseconds => Saved::Touched(Vec::new()),
        Inverse::Members => Saved::Touched(members::named(key, value?, &mut { words })?),
        Inverse::Pairs => Saved::Touched(members::named(key, value?, &mut words.step_by(2))?),
        Inverse::ScoredPairs => Saved::Touched(members::named(key, value?, &mut words.rev().step_by(2))?),
        Inverse::Extremes | Inverse::RankRange | Inverse::ScoreRange | Inverse::NameRange => {
            Saved::Touched(members::ranked(key, Kind::of(value?)?, inverse, args)?)
        }
        Inverse::Replied => matches!(value?, Value::Set(_)).then_some(Saved::Replied)?,
        Inverse::Growth | Inverse::Bytes | Inverse::Bits => {
            strings::save(key, Vec::of(value?)?, inverse, args)?
        }
        Inverse::PushFront => Saved::Pushed(End::Front, list()?.len()),
        Inverse::PushBack => Saved::Pushed(End::Back, list()?.len()),
        Inverse::PopFront => lists::save_end(key, list()?, End::Front, args)?,
        Inverse::PopBack => lists::save_end(key, list()?, End::Back, args)?,
        Inverse::NewEntry if streams::only_appends(args) => {
            Saved::Appended(streams::Counters::of(Stream::of(value?)?))
        }
        Inverse::NewEntry | Inverse::Comparison => match value? {
            Value::Hash(_) | Value::Set(_) | Value::SortedSet(_) => return None,
            value => Saved::Shared(value.clone()),
        },
    })
}

fn way_back(saved: Saved, key: &[u8], deadline: Option<i64>, now: Option<&Entry>, reply: &[u8]) -> Vec<u8> {
    let value = now.and_then(Entry::object);
    let list_len = || value.and_then(<List as Kind>::of).map_or(0, List::len);
    let mut out = Vec::new();
    match saved {
        Saved::Whole(commands) => return commands,
        Saved::Touched(commands) => out = commands,
        Saved::Bytes(commands, len) => {
            out = commands;
            strings::write_length(&mut out, key, len, value.and_then(Vec::of).map_or(0, Vec::len));
        }
        Saved::Pushed(end, len) => lists::write_pop(&mut out, key, end, list_len() - len),
        Saved::Popped(commands, len) if list_len() < len => out = commands,
        Saved::Popped(..) => {}
        Saved::Replied => members::write_replied(&mut out, key, reply),
        Saved::Appended(old) => old.write(&mut out, key, value.and_then(Stream::of)),
        Saved::Shared(old) => {
            if !value.is_some_and(|new| write_difference(&mut out, key, &old, new)) {
                return whole(key, Some(&Entry::of_value(key, old, deadline)));
            }
        }
    }
    match deadline {
        _ if deadline == now.and_then(Entry::deadline) => {}
        Some(_) => write_deadline(&mut out, key, deadline),
        None => write_command(&mut out, &[b"PERSIST", key]),
    }
    out
}

/// Writes the commands that turn `new` into `old`. Returns false if their type has no such commands.
fn write_difference(out: &mut Vec<u8>, key: &[u8], old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::String(old), Value::String(new)) => strings::write_difference(out, key, old, new),
        (Value::List(old), Value::List(new)) => lists::write_difference(out, key, old, new),
        _ if let Some((old, new)) = Document::of(old).zip(Document::of(new)) => {
            json::write_difference(out, key, old.root(), new.root());
        }
        _ if let Some((old, new)) = Stream::of(old).zip(Stream::of(new)) => {
            streams::write_difference(out, key, old, new);
        }
        (Value::Extension(old), Value::Extension(new)) if let Some(way) = new.write_way_back(&**old) => {
            if !way.is_empty() {
                write_command(out, &[b"MINIUM", b"EDIT", key, b"BACK", &way]);
            }
        }
        _ => return false,
    }
    true
}
