//! Which blocked connections wait for which key.
//!
//! A key's waiters stand in named queues. Those in one queue want the same thing, such as an element of a list or a
//! new entry for one consumer group. So when the key has nothing for one of them, it has nothing for those behind
//! it, and a write costs as much as the waiters that it serves, and one more for each queue.

use std::collections::VecDeque;

use super::Handle;
use super::registry::Registry;
use crate::types::table::{Keyed, Table};

pub type QueueName = Box<[u8]>;

struct KeyWaiters {
    key: Box<[u8]>,
    /// Never empty.
    queues: Registry,
    is_signalled: bool,
}

impl Keyed for KeyWaiters {
    fn key(&self) -> &[u8] {
        &self.key
    }
}

#[derive(Default)]
pub struct Waiters {
    databases: Vec<Table<KeyWaiters>>,
    /// The keys that have changed and have waiters.
    signalled: VecDeque<(usize, Box<[u8]>)>,
}

impl Waiters {
    pub fn add(&mut self, database: usize, key: &[u8], queue: &[u8], waiter: Handle) {
        self.databases.resize_with(self.databases.len().max(database + 1), Table::default);
        let keys = &mut self.databases[database];
        match keys.get_mut(key) {
            Some(waiters) => waiters.queues.add(queue, waiter),
            None => {
                let mut queues = Registry::default();
                queues.add(queue, waiter);
                keys.insert(KeyWaiters { key: key.into(), queues, is_signalled: false });
            }
        }
    }

    pub fn remove(&mut self, database: usize, key: &[u8], queue: &[u8], waiter: Handle) {
        let Some(waiters) = self.of_mut(database, key) else { return };
        waiters.queues.remove(queue, waiter);
        if waiters.queues.is_empty() {
            self.databases[database].remove(key);
        }
    }

    #[inline]
    fn of_mut(&mut self, database: usize, key: &[u8]) -> Option<&mut KeyWaiters> {
        self.databases.get_mut(database).filter(|keys| !keys.is_empty())?.get_mut(key)
    }

    pub fn total_keys(&self) -> usize {
        self.databases.iter().map(Table::len).sum()
    }

    /// The keys that have a queue whose first waiter passes the test.
    pub fn count_keys(&self, accept: &dyn Fn(Handle) -> bool) -> usize {
        let has_one = |key: &&KeyWaiters| key.queues.0.iter().any(|queue| accept(queue.parties[0]));
        self.databases.iter().flat_map(Table::iter).filter(has_one).count()
    }

    /// The waiter at a place in a queue.
    pub fn get(&self, database: usize, key: &[u8], queue: &[u8], place: usize) -> Option<Handle> {
        self.databases.get(database)?.get(key)?.queues.0.get(queue)?.parties.get(place).copied()
    }

    #[inline]
    pub fn signal(&mut self, database: usize, key: &[u8]) {
        if let Some(waiters) = self.of_mut(database, key).filter(|waiters| !waiters.is_signalled) {
            waiters.is_signalled = true;
            self.signalled.push_back((database, key.into()));
        }
    }

    pub fn signal_all(&mut self, database: usize) {
        let waiters = self.databases.get(database).into_iter().flat_map(Table::iter);
        let keys: Vec<_> = waiters.map(|waiters| waiters.key.clone()).collect();
        for key in keys {
            self.signal(database, &key);
        }
    }

    #[inline]
    pub fn any_signalled(&self) -> bool {
        !self.signalled.is_empty()
    }

    /// The database and the key that were signalled first, and the key's queues.
    pub fn take_signalled(&mut self) -> Option<(usize, Box<[u8]>, Vec<QueueName>)> {
        let (database, key) = self.signalled.pop_front()?;
        let Some(waiters) = self.of_mut(database, &key) else { return Some((database, key, Vec::new())) };
        waiters.is_signalled = false;
        let queues = waiters.queues.names();
        Some((database, key, queues))
    }
}
