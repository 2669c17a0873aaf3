//! Subscriptions, and the delivery of messages to them.

use super::registry::Registry;
use super::{Handle, Mode, Server};
use crate::types::blob::Blob;
use crate::types::glob;
use crate::types::table::Table;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Channel,
    Pattern,
    Shard,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];
}

/// One connection's subscriptions, by [`Topic`].
pub type Subscriptions = [Table<Blob>; 3];

/// All subscribers, by [`Topic`].
pub type Subscribers = [Registry; 3];

/// With its channel.
pub type Message = (Topic, Vec<u8>, Vec<u8>);

impl Server {
    pub fn subscribe(&mut self, topic: Topic, name: &[u8]) {
        let client = &mut self.clients[self.current];
        if client.subscriptions[topic as usize].get(name).is_none() {
            client.subscriptions[topic as usize].insert(Blob::new(name, &[]));
            client.mode.insert(Mode::SUBSCRIBED);
            self.subscribers[topic as usize].add(name, self.current);
        }
    }

    pub fn unsubscribe(&mut self, handle: Handle, topic: Topic, name: &[u8]) {
        let client = &mut self.clients[handle];
        if client.subscriptions[topic as usize].remove(name).is_some() {
            client.mode.set(Mode::SUBSCRIBED, client.subscriptions.iter().any(|names| !names.is_empty()));
            self.subscribers[topic as usize].remove(name, handle);
        }
    }

    pub fn subscriptions(&self, handle: Handle, topic: Topic) -> Vec<Blob> {
        self.clients[handle].subscriptions[topic as usize].iter().cloned().collect()
    }

    pub(super) fn unsubscribe_all(&mut self, handle: Handle) {
        for topic in Topic::ALL {
            self.subscriptions(handle, topic)
                .iter()
                .for_each(|name| self.unsubscribe(handle, topic, name.key()));
        }
    }

    /// Returns how many subscriptions got the message. Patterns do not match shard channels.
    pub fn publish(&mut self, topic: Topic, channel: &[u8], message: &[u8]) -> usize {
        if let Some(withheld) = &mut self.withheld_messages {
            if self.subscribers.iter().any(|registry| !registry.is_empty()) {
                withheld.push((topic, channel.into(), message.into()));
            }
            return 0;
        }
        let mut deliveries = 0;
        let mut deliver = |handle: Handle, words: &[&[u8]]| {
            deliveries += 1;
            self.clients.push(handle, &mut self.keys.clock, |out| {
                out.push(words.len());
                words.iter().for_each(|word| out.bulk(word));
            });
        };
        let kind: &[u8] = if topic == Topic::Shard { b"smessage" } else { b"message" };
        self.subscribers[topic as usize]
            .parties(channel)
            .for_each(|it| deliver(it, &[kind, channel, message]));
        let patterns = self.subscribers[Topic::Pattern as usize].0.iter();
        for pattern in patterns.filter(|it| topic != Topic::Shard && glob::matches(&it.name, channel, false))
        {
            pattern
                .parties
                .iter()
                .for_each(|it| deliver(*it, &[b"pmessage", &pattern.name, channel, message]));
        }
        self.deliveries += deliveries as u64;
        deliveries
    }
}
