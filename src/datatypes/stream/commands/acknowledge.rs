//! Listing, acknowledging and releasing pending entries.

use super::groups::{no_key_or_group, read_group};
use super::ids::{end_id, ids, start_id};
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Group, Id, Pending, Stream};
use crate::text::element::{Element, parse_integer};
use crate::work;

pub fn xack(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().get::<Stream>(args[1])?;
    let acknowledged =
        match s.keys().get_mut::<Stream>(args[1])?.and_then(|stream| stream.groups.get_mut(args[2])) {
            Some(group) => ids(&args[3..])?.into_iter().filter_map(|id| group.pending.remove(id)).count(),
            None => 0,
        };
    s.count_changes(acknowledged as u64);
    s.weigh(acknowledged);
    out.count(acknowledged);
    Ok(())
}

pub fn xnack(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let missing = || no_key_or_group(args[1], args[2], "");
    let stream = s.keys().get_mut::<Stream>(args[1])?.ok_or_else(missing)?;
    let pending = &mut stream.groups.get_mut(args[2]).ok_or_else(missing)?.pending;
    let recount: fn(i64) -> i64 = match &*keyword(args[3]) {
        b"silent" => |deliveries| (deliveries - 1).max(0),
        b"fail" => |deliveries| deliveries,
        b"fatal" => |_| i64::MAX,
        _ => return Err("ERR mode must be SILENT, FAIL, or FATAL".into()),
    };
    let (mut options, mut words, mut force, mut retry_count) = (Options(&args[4..]), None, false, None);
    while let Ok(word) = options.value() {
        match &*keyword(word) {
            b"force" => force = true,
            b"ids" if !options.0.is_empty() => {
                let count =
                    parse_integer(options.value()?).filter(|count| (1..=i32::MAX.into()).contains(count));
                let count = count.ok_or("ERR numids must be a positive integer")? as usize;
                words = Some(options.0.split_off(..count).ok_or("ERR number of IDs doesn't match numids")?);
            }
            b"retrycount" if !options.0.is_empty() => {
                if *retry_count.insert(integer(options.value()?)?) < 0 {
                    return Err("ERR Invalid RETRYCOUNT value, must be >= 0".into());
                }
            }
            _ => return Err(Error::quoting("ERR Unrecognized XNACK option '", word, "'")),
        }
    }
    let mut released = 0;
    for id in ids(words.ok_or("ERR syntax error, expected IDS keyword")?)? {
        let deliveries = match pending.get(id) {
            Some(pending) => pending.deliveries,
            None if force && stream.entries.get(id).is_some() => 0,
            None => continue,
        };
        pending.set(id, None, 0, retry_count.unwrap_or(recount(deliveries)));
        released += 1;
    }
    if released > 0 {
        s.count_changes(released as u64);
        s.weigh(released);
        s.wake_waiters(args[1]);
    }
    out.count(released);
    Ok(())
}

fn write_summary(out: &mut Reply, Group { pending, consumers, .. }: &Group) {
    out.array(4);
    out.count(pending.len());
    for end in [pending.first_from(Id::MIN), pending.range(Id::MIN, Id::MAX).next_back()] {
        match end {
            Some(pending) => out.bulk(&pending.id.text()),
            None => out.null(),
        }
    }
    if pending.is_empty() {
        return out.null_array();
    }
    work::count(work::PER_ENTRY * consumers.len());
    let counts = consumers.iter().map(|(name, _)| (name, pending.count_of(Some(name))));
    let owners: Vec<_> = counts.filter(|(_, count)| *count > 0).collect();
    out.array(owners.len());
    for (name, count) in owners {
        out.array(2);
        out.bulk(name);
        out.element(Element::Integer(count as i64));
    }
}

pub fn xpending(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (min_idle, words) = match args.len() {
        3 => return read_group(s, args).map(|group| write_summary(out, group)),
        6..=9 if is(args[3], "idle") => (integer(args[4])?, &args[5..]),
        6..=9 => (0, &args[3..]),
        _ => return Err(Error::SYNTAX),
    };
    let [start, end, count, rest @ ..] = words else { return Err(Error::SYNTAX) };
    let (limit, start, end, now) =
        (saturated(integer(count)?), start_id(start)?, end_id(end)?, s.keys().now());
    let pending = &read_group(s, args)?.pending;
    let range =
        rest.first().map_or_else(|| pending.range(start, end), |owner| pending.range_of(owner, start, end));
    let (header, mut count) = (out.defer(), 0);
    let is_idle = |pending: &&Pending| {
        work::count(2);
        pending.is_idle_for(min_idle, now)
    };
    for pending in range.filter(is_idle).take(limit) {
        out.array(4);
        out.bulk(&pending.id.text());
        out.bulk(pending.owner.as_deref().unwrap_or_default());
        out.integer(if pending.owner.is_some() { pending.idle(now) } else { -1 });
        out.integer(pending.deliveries);
        count += 1;
    }
    out.resolve(header, |out| out.array(count));
    Ok(())
}
