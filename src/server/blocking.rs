//! Connections whose command has no reply yet.
//!
//! A command that waits for keys is kept and run again whenever one of them may serve it, oldest first.
//! It has been served once it writes a reply.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::stored_command::StoredCommand;
use super::waiters::{QueueName, Waiters};
use super::{Acknowledgements, Handle, Server, StorageState};
use crate::data::Wait;
use crate::keyspace::Deadlines;
use crate::resp::Reply;

/// Later commands of the connection wait behind it.
pub enum Block {
    /// Until this many snapshots have finished.
    Save(u64),
    /// It has been put off, for a [`super::Reason`].
    Paused(StoredCommand),
    /// Until its own script ends.
    Script,
    /// Until its MIGRATE ends.
    Migration,
    Keys(KeyBlock),
    Acknowledgements(Acknowledgements),
}

pub struct KeyBlock {
    keys: Vec<Box<[u8]>>,
    /// For each key, the queue in which it stands.
    queues: Vec<QueueName>,
    /// Lower for one that began to wait earlier.
    arrival: u64,
    wanted: Option<&'static str>,
    pub(super) deadline: Option<i64>,
    pub(crate) retry: StoredCommand,
    /// When to run it again even if no key changes.
    retry_at: Option<i64>,
}

impl KeyBlock {
    /// The last moment at which it is left to wait.
    fn timer(&self) -> Option<i64> {
        self.deadline.into_iter().chain(self.retry_at.map(|time| time - 1)).min()
    }
}

#[derive(Default)]
pub struct Blocking {
    pub waiting: Waiters,
    arrivals: u64,
    /// Those whose [`KeyBlock::retry_at`] has come.
    due: Vec<Handle>,
    /// Here a deadline's hash is a connection's handle.
    pub timeouts: Deadlines,
    pub(super) earliest_timeout: Option<i64>,
    retrying: bool,
    /// Whether the command that is being retried has found nothing.
    waits_again: bool,
    /// What the command that is being retried has asked of [`Server::set_retry_time`].
    next_retry: Option<i64>,
}

impl Blocking {
    #[inline]
    pub(super) fn signal(&mut self, database: usize, key: &[u8]) {
        self.waiting.signal(database, key);
    }

    pub(super) fn signal_all(&mut self, database: usize) {
        self.waiting.signal_all(database);
    }

    #[inline]
    pub(super) fn any_signalled(&self) -> bool {
        self.waiting.any_signalled()
    }

    fn set_timeout(&mut self, handle: Handle, old: Option<i64>, new: Option<i64>) {
        self.timeouts.replace(handle.0, old, new);
        self.earliest_timeout = self.timeouts.get(0).map(|first| first.at);
    }
}

impl Server {
    pub(super) fn block_on_keys(&mut self, wait: Wait, queue: &dyn Fn(usize) -> QueueName) {
        if self.blocking.retrying {
            self.blocking.waits_again = true;
            return;
        }
        let command = self.client().last_command.expect("a command is running");
        self.blocking.arrivals += 1;
        let block = KeyBlock {
            keys: wait.keys.iter().map(|key| Box::from(*key)).collect(),
            queues: (0..wait.keys.len()).map(queue).collect(),
            arrival: self.blocking.arrivals,
            wanted: wait.wanted,
            deadline: self.client().carried_deadline.or(wait.deadline),
            retry: StoredCommand::new(command, wait.retry),
            retry_at: None,
        };
        self.set_block(self.current, Block::Keys(block));
    }

    pub(super) fn set_retry_time(&mut self, time: Option<i64>) {
        if self.blocking.retrying {
            self.blocking.next_retry = time;
        } else {
            self.schedule_retry(self.current, time);
        }
    }

    fn schedule_retry(&mut self, handle: Handle, time: Option<i64>) {
        if let Some(Block::Keys(block)) = self.clients[handle].block.as_deref_mut() {
            let old = block.timer();
            block.retry_at = time;
            self.blocking.set_timeout(handle, old, block.timer());
        }
    }

    pub fn set_block(&mut self, handle: Handle, block: Block) {
        if let Block::Keys(block) = &block {
            let database = self.clients[handle].database;
            for (key, queue) in block.keys.iter().zip(&block.queues) {
                self.blocking.waiting.add(database, key, queue, handle);
            }
            self.blocking.set_timeout(handle, None, block.timer());
        } else if matches!(block, Block::Acknowledgements(_)) {
            self.replication.waiters.push(handle);
        }
        self.clients[handle].block = Some(Box::new(block));
    }

    pub fn take_block(&mut self, handle: Handle) -> Option<Block> {
        let block = *self.clients[handle].block.take()?;
        self.clients[handle].blocked_call = None;
        if let Block::Keys(block) = &block {
            let database = self.clients[handle].database;
            for (key, queue) in block.keys.iter().zip(&block.queues) {
                self.blocking.waiting.remove(database, key, queue, handle);
            }
            self.blocking.set_timeout(handle, block.timer(), None);
        }
        Some(block)
    }

    /// How many keys have a waiter that their deletion would wake, as it does XREADGROUP.
    pub fn keys_awaited_until_gone(&self) -> usize {
        self.blocking.waiting.count_keys(&|waiter| {
            matches!(self.clients[waiter].block.as_deref(), Some(Block::Keys(KeyBlock { wanted: None, .. })))
        })
    }

    /// Ends a connection's wait with the reply that `write` gives.
    pub fn unblock(&mut self, handle: Handle, write: impl FnOnce(&mut Reply)) {
        self.count_blocked_call(handle);
        self.take_block(handle);
        let start = self.clients[handle].outbox.len();
        self.send(handle, write);
        self.note_late_reply(handle, start);
        let client = &mut self.clients[handle];
        client.closing |= client.waits_for.is_some();
    }

    pub(super) fn time_out_blocked(&mut self) {
        while let Some(first) = self.blocking.timeouts.get(0).filter(|first| first.at < self.keys.now()) {
            let (handle, timer) = (Handle(first.hash), Some(first.at));
            let client = &self.clients[handle];
            match client.block.as_deref() {
                Some(Block::Keys(block)) if block.deadline != timer => {
                    self.blocking.signal(client.database, &block.keys[0]);
                    self.blocking.due.push(handle);
                    self.schedule_retry(handle, None);
                }
                _ => self.unblock(handle, Reply::null_array),
            }
        }
    }

    #[cold]
    pub(super) fn serve_blocked(&mut self) {
        let (current, selected) = (self.current, self.keys.selected);
        while let Some((database, key, queues)) = self.blocking.waiting.take_signalled() {
            self.keys.selected = database;
            self.serve_key(&key, &queues);
        }
        // Those that were not reached must look too, to learn when to look again.
        for handle in std::mem::take(&mut self.blocking.due) {
            if let Some(client) = self.clients.get_mut(handle).filter(|client| client.block.is_some()) {
                self.keys.selected = client.database;
                self.retry(handle);
            }
        }
        self.report_notices();
        (self.current, self.keys.selected) = (current, selected);
    }

    /// Gives one connection a turn that it had to pass up. While nothing may write, it gets another later.
    pub(super) fn serve_alone(&mut self, handle: Handle) {
        let client = &self.clients[handle];
        let Some(Block::Keys(block)) = client.block.as_deref() else { return };
        let (database, keys, wanted) = (client.database, block.keys.clone(), block.wanted);
        if self.pause.is_some() || self.saving.storage == StorageState::Reloading {
            return keys.iter().for_each(|key| self.blocking.signal(database, key));
        }
        self.keys.selected = database;
        if wanted.is_none() || keys.iter().any(|key| self.keys.type_of(key) == wanted) {
            self.retry(handle);
        }
        self.report_notices();
    }

    /// Tries the waiters of a key in order of arrival, and leaves each queue at its first that finds nothing.
    fn serve_key(&mut self, key: &[u8], queues: &[QueueName]) {
        let database = self.keys.selected;
        let mut held = self.keys.type_of(key);
        // For each queue, the arrival of its next waiter when it was last looked at, and that waiter's place.
        let mut next: BinaryHeap<_> = (0..queues.len()).map(|queue| Reverse((0, queue, 0))).collect();
        while let Some(Reverse((expected, queue, mut place))) = next.pop() {
            let Some(handle) = self.blocking.waiting.get(database, key, &queues[queue], place) else {
                continue;
            };
            let Some(&Block::Keys(KeyBlock { arrival, wanted, .. })) = self.clients[handle].block.as_deref()
            else {
                continue;
            };
            if arrival == expected {
                let wants_it = wanted.is_none() || wanted == held;
                self.blocking.waits_again = false;
                if wants_it && self.retry(handle) {
                    held = self.keys.type_of(key);
                } else if !wants_it || self.blocking.waits_again {
                    continue;
                } else {
                    // It has passed up its turn.
                    place += 1;
                }
            }
            next.push(Reverse((arrival, queue, place)));
        }
    }

    fn retry(&mut self, handle: Handle) -> bool {
        if self.awaits_probe(handle) {
            return false;
        }
        let Some(block) = self.clients[handle].block.take() else { return false };
        let mut reply = Reply::new(self.clients[handle].protocol);
        if let Block::Keys(KeyBlock { retry, .. }) = &*block {
            (self.current, self.blocking.retrying) = (handle, true);
            let words = retry.words();
            match self.authorize(retry.command, &words) {
                Ok(()) => self.run_again(retry.command, &words, &mut reply),
                Err(error) => {
                    self.client().blocked_call = None;
                    self.reject(Some(retry.command), error, &mut reply);
                }
            }
            self.blocking.retrying = false;
        }
        self.clients[handle].block = Some(block);
        let next_retry = self.blocking.next_retry.take();
        self.schedule_retry(handle, next_retry);
        let served = !reply.bytes.is_empty();
        if served {
            self.unblock(handle, |out| out.bytes.extend_from_slice(&reply.bytes));
        }
        served
    }
}
