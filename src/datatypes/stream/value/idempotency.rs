//! What a stream remembers so that a producer can repeat an XADD without adding its entry twice.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_128;

use super::{Id, Name, Named};
use crate::memory;
use crate::types::limits::{Limits, MAX_IDMP_DURATION, MAX_IDMP_SIZE};

const SWEEP_INTERVAL_MS: i64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Retention {
    /// How long a message is remembered, counted from the time in its entry's ID.
    pub seconds: i64,
    /// How many messages are remembered for each producer.
    pub messages: i64,
}

impl Retention {
    pub const MAX: Self = Self { seconds: MAX_IDMP_DURATION, messages: MAX_IDMP_SIZE };

    pub fn configured(limits: &Limits) -> Self {
        Self { seconds: limits.stream_idmp_duration, messages: limits.stream_idmp_maxsize }
    }

    fn has_ended(self, id: Id, now: i64) -> bool {
        u64::try_from(now.saturating_sub(self.seconds * 1000)).is_ok_and(|cutoff| id.ms <= cutoff)
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self::configured(&Limits::default())
    }
}

#[derive(Clone, Default)]
pub struct Producer {
    entries: Named<Id>,
    oldest_first: VecDeque<Name>,
}

impl Producer {
    /// Each message's idempotent ID and entry, oldest first.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = (&Name, Id)> {
        self.oldest_first.iter().map(|name| (name, *self.entries.get(name).expect("a listed message")))
    }

    fn expired(&self, retention: Retention, now: i64) -> usize {
        self.messages().take_while(|(_, id)| retention.has_ended(*id, now)).count()
    }

    fn forget_oldest(&mut self, count: usize) {
        for name in self.oldest_first.drain(..count) {
            self.entries.remove(&name);
        }
    }
}

#[derive(Clone, Default)]
pub struct Idempotency {
    retention: Retention,
    producers: Named<Producer>,
    pub added: i64,
    pub duplicates: i64,
    next_sweep: i64,
}

impl Idempotency {
    pub fn retention(&self) -> Retention {
        self.retention
    }

    pub fn producers(&self) -> &Named<Producer> {
        &self.producers
    }

    pub fn is_unused(&self) -> bool {
        self.retention == Retention::default()
            && self.producers.is_empty()
            && self.added | self.duplicates == 0
    }

    /// A change forgets every message. Returns whether there was one.
    pub fn set_retention(&mut self, retention: Retention) -> bool {
        let changed = std::mem::replace(&mut self.retention, retention) != retention;
        if changed {
            self.producers = Named::default();
        }
        changed
    }

    pub fn find(&self, producer: &[u8], message: &[u8]) -> Option<Id> {
        self.producers.get(producer)?.entries.get(message).copied()
    }

    pub fn record(&mut self, producer: &[u8], message: &[u8], id: Id) {
        let (_, producer) = self.producers.get_or_insert(producer, Producer::default());
        // Only a replay, in which nothing expires, meets a message again. What came before it had expired too.
        if producer.entries.get(message).is_some() {
            let older = producer.oldest_first.iter().take_while(|name| ***name != *message).count();
            producer.forget_oldest(older + 1);
        }
        producer.oldest_first.push_back(producer.entries.get_or_insert(message, id).0.clone());
        producer.forget_oldest(producer.entries.len().saturating_sub(self.retention.messages as usize));
        self.added = self.added.wrapping_add(1);
    }

    /// As `find`, after forgetting the producer's expired messages, and now and then those of all.
    pub fn recall(&mut self, producer: &[u8], message: &[u8], now: i64) -> Option<Id> {
        self.expire_one(producer, now);
        if now >= self.next_sweep {
            self.next_sweep = now.saturating_add(SWEEP_INTERVAL_MS);
            let names: Vec<Name> = self.producers.iter().map(|(name, _)| name.clone()).collect();
            names.iter().for_each(|name| self.expire_one(name, now));
        }
        self.find(producer, message)
    }

    fn expire_one(&mut self, name: &[u8], now: i64) {
        let Some(producer) = self.producers.get_mut(name) else { return };
        producer.forget_oldest(producer.expired(self.retention, now));
        if producer.entries.is_empty() {
            self.producers.remove(name);
        }
    }

    /// The numbers of producers and of messages that have not expired.
    pub fn tracked(&self, now: i64) -> (usize, usize) {
        let counts = self.producers.values().map(|it| it.entries.len() - it.expired(self.retention, now));
        counts.fold((0, 0), |(producers, messages), count| (producers + count.min(1), messages + count))
    }

    pub fn memory(&self, samples: usize) -> usize {
        self.producers.memory(samples, &|it| {
            it.entries.memory(samples, &|_| 0) + memory::of_buffer::<Name>(it.oldest_first.capacity())
        })
    }
}

/// The idempotent ID that IDMPAUTO gives to these fields and values, in any order. Snapshots hold it, so it is
/// Redis's to the bit.
pub fn content_id(pairs: &[&[u8]]) -> [u8; 16] {
    let (mut low_sum, mut high_sum, mut parity) = (0u64, 0u64, 0u128);
    for [field, value] in pairs.as_chunks().0 {
        let hash = xxh3_128(&[field, &(field.len() as u64).to_le_bytes()[..], value].concat());
        low_sum = low_sum.wrapping_add(hash as u64);
        high_sum = high_sum.wrapping_add((hash >> 64) as u64);
        parity ^= hash;
    }
    let low = low_sum ^ ((parity >> 64) as u64).rotate_left(1);
    let high = high_sum ^ (parity as u64).rotate_left(1);
    (u128::from(high) << 64 | u128::from(low)).to_le_bytes()
}
