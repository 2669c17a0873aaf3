//! Choosing the key to give up when memory is short.
//!
//! An exact order of use would cost two pointers a key. As in Redis, a few keys are sampled for each
//! eviction, and the best candidates are remembered from one to the next.

use super::{Access, Database, Entry, Keyspace};

const POOL: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    LeastRecent,
    LeastFrequent,
    Random,
    SoonestToExpire,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Policy {
    pub order: Order,
    /// Only keys with a deadline may go.
    pub volatile: bool,
}

/// The higher the score, the sooner it goes.
pub(super) struct Candidate {
    score: i64,
    database: usize,
    key: Box<[u8]>,
}

impl Database {
    fn sample(&self, policy: Policy, random: &mut fastrand::Rng) -> Option<&Entry> {
        let rank = match policy {
            Policy { volatile: false, .. } => return self.table.random(random),
            Policy { order: Order::SoonestToExpire, .. } => 0,
            _ => random.usize(..self.deadlines.len().max(1)),
        };
        Some(self.holder_of(self.deadlines.get(rank)?).1)
    }
}

impl Keyspace {
    fn score(&self, entry: &Entry, order: Order, now: i64, random: &mut fastrand::Rng) -> i64 {
        match order {
            Order::LeastRecent => Access::idle_seconds(entry.access(), now).into(),
            Order::LeastFrequent => -i64::from(self.access.count(entry.access(), now)),
            Order::Random => random.i64(..),
            Order::SoonestToExpire => !entry.deadline().unwrap_or(i64::MAX),
        }
    }

    /// Removes one key, and returns its database and name, unless the policy allows none.
    pub fn evict(
        &mut self,
        policy: Policy,
        samples: usize,
        random: &mut fastrand::Rng,
    ) -> Option<(usize, Box<[u8]>)> {
        let now = self.clock.coarse();
        let approximate = matches!(policy.order, Order::LeastRecent | Order::LeastFrequent);
        let mut pool = std::mem::take(&mut self.candidates);
        // What was remembered may have been used, or have lost its deadline, since.
        pool.retain(|it| {
            let entry = self.databases[it.database].table.get(&it.key).filter(|_| approximate);
            entry.is_some_and(|entry| {
                (!policy.volatile || entry.deadline().is_some())
                    && self.score(entry, policy.order, now, random) >= it.score
            })
        });
        for (number, database) in self.databases.iter().enumerate() {
            for _ in 0..if approximate { samples } else { 1 } {
                let Some(entry) = database.sample(policy, random) else { break };
                let score = self.score(entry, policy.order, now, random);
                let place = pool.partition_point(|it| it.score >= score);
                if place < POOL {
                    pool.insert(place, Candidate { score, database: number, key: entry.key().into() });
                    pool.truncate(POOL);
                }
            }
        }
        let Candidate { database, key, .. } = (!pool.is_empty()).then(|| pool.remove(0))?;
        self.candidates = pool;
        if let Some(mut entry) = self.within(database, |keys| keys.remove(&key)) {
            self.garbage.take_from(&mut entry, self.garbage.lazy.evicted);
        }
        Some((database, key))
    }
}
