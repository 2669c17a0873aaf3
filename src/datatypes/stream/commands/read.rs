//! XREAD and XREADGROUP.

use super::consume::{Visit, visit};
use super::groups::no_key_or_group;
use super::ids::id;
use super::range::{begin_entry, write_entries, write_entry};
use crate::data::Wait;
use crate::datatypes::blocking::deadline_in_milliseconds;
use crate::datatypes::collection::zero_as_all;
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Id, Pending, Stream};
use crate::resp::until_nul;
use crate::text::element::parse_integer;

/// Stands for `>`. Redis takes this ID, spelt out, to mean the same.
const UNDELIVERED: Id = Id::MAX;
/// How soon a reader that is blocked with CLAIM looks again, at the soonest, while nothing is pending.
const MIN_CLAIM_INTERVAL_MS: i64 = 100;

#[derive(Default)]
struct Read<'a> {
    limit: usize,
    /// `Some(None)` waits for ever.
    deadline: Option<Option<i64>>,
    group_and_consumer: Option<[&'a [u8]; 2]>,
    no_ack: bool,
    claim_after: Option<i64>,
    keys: Args<'a>,
    ids: Args<'a>,
}

impl<'a> Read<'a> {
    fn parse(s: &mut impl Data, args: Args<'a>, in_group: bool) -> Outcome<Self> {
        let (mut options, mut read) = (Options(&args[1..]), Self { limit: usize::MAX, ..Self::default() });
        loop {
            let option = options.keyword().ok_or(Error::SYNTAX)?;
            match (&*option, options.0.len()) {
                (b"claim", 1..) | (b"group", 2..) | (b"noack", _) if !in_group => {
                    let rest = " option is only supported by XREADGROUP. You called XREAD instead.";
                    return Err(Error::quoting("ERR The ", &option.to_ascii_uppercase(), rest));
                }
                (b"block", _) => read.deadline = Some(deadline_in_milliseconds(s, options.value()?)?),
                (b"count", _) => read.limit = zero_as_all(integer(options.value()?)?.max(0)),
                (b"claim", _) => {
                    let idle = parse_integer(options.value()?)
                        .ok_or("ERR min-idle-time is not an integer or out of range")?;
                    read.claim_after = Some(
                        (idle >= 0).then_some(idle).ok_or("ERR min-idle-time must be a positive integer")?,
                    );
                }
                (b"group", _) => read.group_and_consumer = Some([options.value()?, options.value()?]),
                (b"noack", _) => read.no_ack = true,
                (b"streams", count @ 1..) if count % 2 == 0 => {
                    (read.keys, read.ids) = options.0.split_at(count / 2);
                    return Ok(read);
                }
                (b"streams", 1..) => {
                    let (name, id) =
                        if in_group { ("xreadgroup", "ID or '>'") } else { ("xread", "ID, '+', or '$'") };
                    return Err(format!("ERR Unbalanced '{name}' list of streams: for each stream key an {id} must be specified.").into());
                }
                _ => return Err(Error::SYNTAX),
            }
        }
    }
}

fn begin_stream(out: &mut Reply, key: &[u8]) {
    if !out.is_resp3() {
        out.array(2);
    }
    out.bulk(key);
}

fn write_stream_count(out: &mut Reply, count: usize) {
    if out.is_resp3() { out.map(count) } else { out.array(count) }
}

pub fn xread(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let read = Read::parse(s, args, false)?;
    let mut places = Vec::new();
    for (key, word) in read.keys.iter().zip(read.ids) {
        let stream = s.keys().get::<Stream>(key)?;
        places.push(match until_nul(word) {
            b"$" => stream.map_or(Id::MIN, |stream| stream.last_id),
            b"+" => stream.and_then(|stream| stream.entries.last()?.id.previous()).unwrap_or_default(),
            b">" => return Err("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.".into()),
            _ => id(word)?,
        });
    }
    let (header, mut served) = (out.defer(), 0);
    for (key, place) in read.keys.iter().zip(&places) {
        let Some(stream) = s.keys().get::<Stream>(key)? else { continue };
        let mut entries = stream.entries.after(*place).take(read.limit).peekable();
        if entries.peek().is_some() {
            begin_stream(out, key);
            write_entries(out, &mut entries);
            served += 1;
        }
    }
    match read.deadline {
        _ if served > 0 => out.resolve(header, |out| write_stream_count(out, served)),
        Some(deadline) if s.may_block() => {
            // `$` means the last ID as it is now, not as it will be on waking.
            let texts: Vec<_> = places.iter().map(|place| place.text()).collect();
            let mut retry = args.to_vec();
            for (word, text) in retry[args.len() - texts.len()..].iter_mut().zip(&texts) {
                if until_nul(word) == b"$" {
                    *word = text;
                }
            }
            let wait = Wait { keys: read.keys, wanted: Some("stream"), deadline, retry: &retry };
            s.wait_in_queues(wait, &|index| {
                [b"after ", retry[args.len() - texts.len() + index]].concat().into()
            });
        }
        _ => out.null_array(),
    }
    Ok(())
}

/// Writes the consumer's own pending entries after `place`, and returns how many.
fn read_again(visit: &mut Visit, place: Id, limit: usize, out: &mut Reply) -> usize {
    visit.activates = false;
    let own = visit.group.pending.range_of(&visit.consumer, place.next().unwrap_or(Id::MAX), Id::MAX);
    let own: Vec<Pending> = own.take(limit).cloned().collect();
    for pending in &own {
        if let Some(entry) = visit.entries.get(pending.id) {
            write_entry(out, entry);
            visit.give(pending.id, pending.deliveries.saturating_add(1));
        } else {
            out.array(2);
            out.bulk(&pending.id.text());
            out.null_array();
        }
    }
    own.len()
}

/// The pending entries that are still in the stream, from the longest idle.
fn claimable<'a>(visit: &'a Visit) -> impl Iterator<Item = &'a Pending> {
    visit.group.pending.oldest_first().filter(|pending| visit.entries.get(pending.id).is_some())
}

/// Writes entries that can be claimed and then new ones, and returns how many.
fn read_new(visit: &mut Visit, read: &Read, out: &mut Reply) -> usize {
    let mut write = |entry, idle, deliveries| match read.claim_after {
        None => write_entry(out, entry),
        Some(_) => {
            begin_entry(out, entry, 4);
            out.integer(idle);
            out.integer(deliveries);
        }
    };
    let (entries, now) = (visit.entries, visit.now);
    let stale: Vec<Pending> = read.claim_after.map_or(Vec::new(), |min_idle| {
        claimable(visit)
            .take_while(|pending| pending.idle(now) >= min_idle)
            .take(read.limit)
            .cloned()
            .collect()
    });
    for (pending, entry) in stale.iter().filter_map(|pending| Some((pending, entries.get(pending.id)?))) {
        write(entry, pending.idle(now), pending.deliveries);
        visit.give(pending.id, pending.deliveries.saturating_add(1));
    }
    let mut count = stale.len();
    for entry in entries.after(visit.group.last_delivered).take(read.limit - count) {
        visit.history.advance(visit.group, entry.id);
        if !read.no_ack {
            visit.give(entry.id, 1);
        }
        write(entry, 0, 0);
        count += 1;
    }
    count
}

/// The soonest that an entry can have been idle for long enough.
fn next_claim(visit: &Visit, min_idle: i64) -> i64 {
    match claimable(visit).next() {
        Some(oldest) => oldest.delivered.saturating_add(min_idle),
        None => visit.now.saturating_add(min_idle.max(MIN_CLAIM_INTERVAL_MS)),
    }
}

fn group_place(word: &[u8]) -> Outcome<Id> {
    match until_nul(word) {
        b">" => Ok(UNDELIVERED),
        sign @ (b"$" | b"+") => Err(Error::join(&[
            b"ERR The ",
            sign,
            b" ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer by \
              specifying a proper ID, or use the > ID to get new messages. The ",
            sign,
            b" ID would just return an empty result set.",
        ])),
        _ => id(word),
    }
}

pub fn xreadgroup(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let mut read = Read::parse(s, args, true)?;
    let [group, consumer] = read.group_and_consumer.ok_or("ERR Missing GROUP option for XREADGROUP")?;
    let mut places = Vec::new();
    for (key, word) in read.keys.iter().zip(read.ids) {
        let found = s.keys().get::<Stream>(key)?.and_then(|stream| stream.groups.get(group));
        found.ok_or_else(|| no_key_or_group(key, group, " in XREADGROUP with GROUP option"))?;
        places.push(group_place(word)?);
    }
    let (header, mut served, mut look_again) = (out.defer(), 0, i64::MAX);
    for (key, &place) in read.keys.iter().zip(&places) {
        // In Redis, reading the history of one stream turns CLAIM off for those after it.
        read.claim_after.take_if(|_| place != UNDELIVERED);
        visit(s, [key, group, consumer], None, &mut |visit| {
            let header = out.defer();
            let count = match place {
                UNDELIVERED => read_new(visit, &read, out),
                _ => read_again(visit, place, read.limit, out),
            };
            visit.weight = Some((count > 0 && place == UNDELIVERED).into());
            if count > 0 || place != UNDELIVERED {
                served += 1;
                out.resolve(header, |out| {
                    begin_stream(out, key);
                    out.array(count);
                });
            } else if let Some(min_idle) = read.claim_after {
                look_again = look_again.min(next_claim(visit, min_idle));
            }
        })?;
    }
    match read.deadline {
        _ if served > 0 => out.resolve(header, |out| write_stream_count(out, served)),
        Some(deadline) if s.may_block() => {
            let queue = [b"group ", &read.claim_after.unwrap_or(-1).to_le_bytes()[..], group].concat();
            s.wait_in_queues(Wait { keys: read.keys, wanted: None, deadline, retry: args }, &|_| {
                queue[..].into()
            });
            s.retry_at((look_again != i64::MAX).then_some(look_again));
        }
        _ => out.null_array(),
    }
    Ok(())
}
