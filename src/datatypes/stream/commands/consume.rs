//! What a consumer does to its group by reading or claiming, and the effects that repeat it.

use super::groups::{no_key_or_group, propagate_place};
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Consumer, Entries, Group, History, Id, IdText, Name, Stream};
use crate::text::element::Text;

pub struct Visit<'a> {
    pub entries: &'a Entries,
    pub history: History,
    pub group: &'a mut Group,
    pub consumer: Name,
    pub now: i64,
    /// Whether what the consumer is given makes it active.
    pub activates: bool,
    /// What a read counts for among the unsaved changes. A claim counts for each entry that it gives or drops.
    pub weight: Option<usize>,
    delivery_time: i64,
    given: Vec<(Id, i64)>,
    dropped: Vec<Id>,
}

impl Visit<'_> {
    /// Makes an entry pending for the consumer.
    pub fn give(&mut self, id: Id, deliveries: i64) {
        self.group.pending.set(id, Some(self.consumer.clone()), self.delivery_time, deliveries);
        self.given.push((id, deliveries));
    }

    /// For an entry that is no longer in the stream.
    pub fn drop_pending(&mut self, id: Id) {
        self.dropped.extend(self.group.pending.remove(id).map(|_| id));
    }

    pub fn dropped(&self) -> &[Id] {
        &self.dropped
    }
}

/// Runs `action` for a consumer, which is created if need be. Deliveries are dated now, or at `delivery_time`.
pub fn visit(
    s: &mut impl Data,
    [key, group_name, consumer]: [&[u8]; 3],
    delivery_time: Option<i64>,
    action: &mut dyn FnMut(&mut Visit),
) -> Outcome {
    let (now, missing) = (s.keys().now(), || no_key_or_group(key, group_name, ""));
    let delivery_time = delivery_time.unwrap_or(now);
    let stream = s.keys().get_mut::<Stream>(key)?.ok_or_else(missing)?;
    let history = History::of(stream);
    let group = stream.groups.get_mut(group_name).ok_or_else(missing)?;
    let (consumers, old_place) = (group.consumers.len(), (group.last_delivered, group.entries_read));
    let mut visit = Visit {
        entries: &stream.entries,
        history,
        consumer: group.see(consumer, now),
        group,
        now,
        activates: true,
        weight: None,
        delivery_time,
        given: Vec::new(),
        dropped: Vec::new(),
    };
    action(&mut visit);

    let Visit { group, activates, weight, given, dropped, .. } = visit;
    let times = group.consumers.get_mut(consumer).expect("it has just been seen");
    if activates && !given.is_empty() {
        times.active = now;
    }
    let times = times.clone();
    let (is_new, place) = (group.consumers.len() > consumers, (group.last_delivered, group.entries_read));
    let changes = usize::from(is_new) + given.len() + dropped.len() + usize::from(place != old_place);
    s.count_changes(changes as u64);
    let claims = (given.len() + dropped.len()).max((place != old_place).into());
    s.weigh(usize::from(is_new) + weight.unwrap_or(claims));
    if is_new {
        s.notify(key, Event::Stream("xgroup-createconsumer"));
    }
    if !s.wants_effects() || changes == 0 {
        return Ok(());
    }
    if is_new {
        s.propagate(&[b"XGROUP", b"CREATECONSUMER", key, group_name, consumer]);
    }
    for run in given.chunk_by(|a, b| a.1 == b.1) {
        let [time, count] = [delivery_time, run[0].1].map(Text::from);
        let options: Args = &[b"TIME", &time, b"RETRYCOUNT", &count, b"FORCE", b"JUSTID"];
        let ids = run.iter().map(|(id, _)| id.text()).collect();
        propagate_ids(s, &[b"XCLAIM", key, group_name, consumer, b"0"], ids, options);
    }
    if !dropped.is_empty() {
        propagate_ids(s, &[b"XACK", key, group_name], dropped.iter().map(|id| id.text()).collect(), &[]);
    }
    if place != old_place {
        propagate_place(s, key, group_name, place);
    }
    propagate_times(s, [key, group_name, consumer], &times);
    Ok(())
}

/// No command of Redis sets a consumer's times. They travel in a claim of 0-0, which no entry can have, so
/// that the effect is harmless to a Redis that receives it.
pub fn propagate_times(s: &mut impl Data, [key, group, consumer]: [&[u8]; 3], times: &Consumer) {
    let [seen, active] = [times.seen, times.active].map(Text::from);
    s.propagate(&[b"XCLAIM", key, group, consumer, b"0", b"0-0", b"TIME", &seen, b"RETRYCOUNT", &active]);
}

fn propagate_ids(s: &mut impl Data, before: Args, ids: Vec<IdText>, after: Args) {
    let ids: Vec<&[u8]> = ids.iter().map(|id| &**id).collect();
    s.propagate(&[before, &ids, after].concat());
}
