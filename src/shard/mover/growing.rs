//! Adding a shard, and choosing the slots to move next.
//!
//! Each batch is planned from the home's map as it is then, so other clients may change the map in between.

use std::ops::Range;

use super::host::{Call, Host, Request, Value};
use super::map::{Layout, Map, Move};
use super::{Fault, Outcome};
use crate::keyspace::SLOTS;

/// How many slots are out of service at a time. Each such batch costs its source two walks over its keys.
const BATCH: usize = 256;
const LONGEST_PAUSE_MS: u32 = 100;

enum Goal {
    Slots(Range<usize>),
    EvenShare,
}

impl<V: Value> Host<V> {
    pub async fn move_slots(
        &self,
        home: &str,
        slots: Range<usize>,
        to: &str,
        timeout: i64,
    ) -> Outcome<(), V> {
        self.pursue(home, &Goal::Slots(slots), to, timeout).await
    }

    pub async fn add_shard(&self, home: &str, name: &str, timeout: i64) -> Outcome<(), V> {
        let mut map = self.settled_map(home).await?;
        if !map.has(name) {
            self.prepare_store(&map, name).await?;
        }
        while !map.has(name) {
            self.offer(home, &map.with_shard(name)).await?;
            map = self.settled_map(home).await?;
        }
        // Again, for what other clients have changed before they knew of it.
        if map.slot_count(name) == 0 {
            self.copy_setup(&map, name).await?;
        }
        self.pursue(home, &Goal::EvenShare, name, timeout).await
    }

    async fn prepare_store(&self, map: &Map, name: &str) -> Outcome<(), V> {
        self.request(Request::UseNewStore).await?;
        let is_used = self.has_keys(name).await? || self.read_map(name).await?.is_some_and(|it| it.has(name));
        // Another client may have added it meanwhile.
        if is_used && !self.refresh(map.home()).await?.has(name) {
            let message = format!("The store for \"{name}\" must be empty, and no shard of another map");
            return Err(Fault::Mismatch(message));
        }
        self.copy_setup(map, name).await?;
        // Under the lowest version, since it is not yet known which will take the shard in.
        self.offer_as(name, map, 1).await.map(drop)
    }

    /// The stored map, once no move is under way.
    async fn settled_map(&self, home: &str) -> Outcome<Map, V> {
        let mut setbacks = Vec::new();
        let map = self.finish_move(self.refresh(home).await?, &mut setbacks).await?;
        if map.moving.is_some()
            && let Some(cause) = setbacks.pop()
        {
            return Err(cause);
        }
        if map.by != Layout::Slots {
            let message = format!("Only slots can move, and these stores are sharded by {}", map.by.name());
            return Err(Fault::Unsupported(message));
        }
        self.adopt(&map).await?;
        Ok(map)
    }

    /// Moves one batch after another to a shard, until it has what the goal names.
    async fn pursue(&self, home: &str, goal: &Goal, to: &str, timeout: i64) -> Outcome<(), V> {
        loop {
            let map = self.settled_map(home).await?;
            if !map.has(to) {
                return Err(Fault::Mismatch(format!("There is no shard \"{to}\": call addShard")));
            }
            let batch = match goal {
                Goal::Slots(slots) => next_of_slots(&map, slots, to),
                Goal::EvenShare => next_of_share(&map, to),
            };
            if batch.is_none() {
                return Ok(());
            }
            if map.slot_count(to) == 0 {
                self.await_subscribers(&map, timeout).await?;
            }
            // If another client's change got there first, that one is finished instead.
            let begun = self.offer(home, &map.with_move(batch)).await?;
            let mut setbacks = Vec::new();
            self.adopt(&self.finish_move(begun, &mut setbacks).await?).await?;
            if let Some(cause) = setbacks.into_iter().next() {
                return Err(cause);
            }
        }
    }

    /// Calls to the subscribers that lack one of the map's shards, until there are none or the time is up. Each listens
    /// on a channel that has the number of shards that it knows: see pkg/src/shard/watcher.ts.
    async fn await_subscribers(&self, map: &Map, timeout: i64) -> Outcome<(), V> {
        let deadline = self.now().saturating_add(timeout);
        for known in map.founders..map.names.len() {
            let call = || Call::new(map.home(), &format!("SPUBLISH minium:shards:{known}")).with("");
            let mut pause = 0;
            while self.send(call()).await?.integer() != Some(0) && self.now() < deadline {
                self.request(Request::Sleep(pause)).await?;
                pause = (2 * pause + 1).min(LONGEST_PAUSE_MS);
            }
        }
        Ok(())
    }
}

/// The first of the slots that `to` lacks.
fn next_of_slots(map: &Map, wanted: &Range<usize>, to: &str) -> Option<Move> {
    map.ranges().filter(|(_, owner)| *owner != to).find_map(|(slots, from)| {
        let start = slots.start.max(wanted.start);
        let end = slots.end.min(wanted.end).min(start.saturating_add(BATCH));
        (start < end).then(|| Move::new(start..end, from, to))
    })
}

/// Takes from whichever shard has the most, until `to` has its share.
fn next_of_share(map: &Map, to: &str) -> Option<Move> {
    let share = SLOTS / map.names.len();
    let missing = share.checked_sub(map.slot_count(to)).filter(|missing| *missing > 0)?;
    // Of those that have as many, the first.
    let from = map.names.iter().rev().max_by_key(|name| map.slot_count(name))?;
    let slots = map.ranges_of(from).last()?;
    let size = BATCH.min(missing).min(map.slot_count(from) - share).min(slots.len());
    Some(Move::new(slots.end - size..slots.end, from, to))
}
