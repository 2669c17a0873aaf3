//! Taking over pending entries.

use super::consume::visit;
use super::groups::read_group;
use super::ids::{id, start_id};
use super::range::write_entry;
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Consumer, Entry, Id};
use crate::text::element::parse_integer;

/// XAUTOCLAIM looks at this many pending entries for each one of its COUNT.
const ATTEMPTS_PER_CLAIM: usize = 10;

fn write_claimed(out: &mut Reply, entry: Entry, just_id: bool) {
    if just_id { out.bulk(&entry.id.text()) } else { write_entry(out, entry) }
}

#[derive(Default)]
struct ClaimOptions {
    time: Option<i64>,
    deliveries: Option<i64>,
    force: bool,
    just_id: bool,
    last_id: Id,
}

impl ClaimOptions {
    fn parse(s: &mut impl Data, words: Args) -> Outcome<Self> {
        let (mut options, mut claim, now) = (Options(words), Self::default(), s.keys().now());
        while let Ok(word) = options.value() {
            let has_value = !options.0.is_empty();
            let mut number = |name: &str| {
                let error = || Error::quoting("ERR Invalid ", name.as_bytes(), " option argument for XCLAIM");
                parse_integer(options.value()?).ok_or_else(error)
            };
            match &*keyword(word) {
                b"force" => claim.force = true,
                b"justid" => claim.just_id = true,
                b"idle" if has_value => claim.time = Some(now.wrapping_sub(number("IDLE")?)),
                b"time" if has_value => claim.time = Some(number("TIME")?),
                b"retrycount" if has_value => {
                    claim.deliveries = Some(number("RETRYCOUNT")?).filter(|it| *it >= 0)
                }
                b"lastid" if has_value => claim.last_id = id(options.value()?)?,
                _ => return Err(Error::quoting("ERR Unrecognized XCLAIM option '", word, "'")),
            }
        }
        // The clock may have gone back since the log was written.
        claim.time = claim.time.filter(|time| *time >= 0 && (*time <= now || s.is_replaying()));
        Ok(claim)
    }
}

pub fn xclaim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    read_group(s, args)?;
    let min_idle = parse_integer(args[4]).ok_or("ERR Invalid min-idle-time argument for XCLAIM")?;
    let ids: Vec<Id> = args[5..].iter().map_while(|word| id(word).ok()).collect();
    let claim = ClaimOptions::parse(s, &args[5 + ids.len()..])?;
    // See `propagate_times`.
    let seen = claim.time.filter(|_| s.is_replaying() && ids == [Id::MIN]);
    let logged_times =
        seen.map(|seen| Consumer { seen, active: claim.deliveries.unwrap_or(Consumer::NEVER) });
    let (header, mut count) = (out.defer(), 0);
    visit(s, [args[1], args[2], args[3]], claim.time, &mut |visit| {
        if let Some((consumer, times)) = visit.group.consumers.get_mut(args[3]).zip(logged_times.clone()) {
            *consumer = times;
        }
        visit.group.last_delivered = visit.group.last_delivered.max(claim.last_id);
        for &id in &ids {
            let Some(entry) = visit.entries.get(id) else {
                visit.drop_pending(id);
                continue;
            };
            let deliveries = match visit.group.pending.get(id) {
                Some(pending) if pending.is_idle_for(min_idle, visit.now) => pending.deliveries,
                None if claim.force => 1,
                _ => continue,
            };
            visit.give(id, claim.deliveries.unwrap_or(deliveries.saturating_add((!claim.just_id).into())));
            write_claimed(out, entry, claim.just_id);
            count += 1;
        }
    })?;
    out.resolve(header, |out| out.array(count));
    Ok(())
}

pub fn xautoclaim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let group = read_group(s, args).map(drop);
    let min_idle = parse_integer(args[4]).ok_or("ERR Invalid min-idle-time argument for XAUTOCLAIM")?;
    let (start, mut options, mut limit, mut just_id) = (start_id(args[5])?, Options(&args[6..]), 100, false);
    while let Some(option) = options.keyword() {
        match &*option {
            b"count" => {
                let count =
                    parse_integer(options.value()?).filter(|count| (1..=i64::MAX / 16).contains(count));
                limit = saturated(count.ok_or("ERR COUNT must be > 0")?);
            }
            b"justid" => just_id = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    group?;
    visit(s, [args[1], args[2], args[3]], None, &mut |visit| {
        let (header, mut claimed) = (out.defer(), 0);
        let mut attempts = limit.saturating_mul(ATTEMPTS_PER_CLAIM);
        let mut next = visit.group.pending.first_from(start).cloned();
        while let Some(pending) = next.take_if(|_| attempts > 0 && claimed + visit.dropped().len() < limit) {
            attempts -= 1;
            match visit.entries.get(pending.id) {
                None => visit.drop_pending(pending.id),
                Some(entry) if pending.is_idle_for(min_idle, visit.now) => {
                    visit.give(pending.id, pending.deliveries.saturating_add((!just_id).into()));
                    write_claimed(out, entry, just_id);
                    claimed += 1;
                }
                Some(_) => {}
            }
            next = pending.id.next().and_then(|id| visit.group.pending.first_from(id).cloned());
        }
        out.resolve(header, |out| {
            out.array(3);
            out.bulk(&next.map_or(Id::MIN, |pending| pending.id).text());
            out.array(claimed);
        });
        out.array(visit.dropped().len());
        visit.dropped().iter().for_each(|id| out.bulk(&id.text()));
    })
}
