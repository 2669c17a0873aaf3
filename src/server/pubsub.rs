//! Subscriptions, and the delivery of messages to them.

use super::clients::Clients;
use super::registry::Registry;
use super::{Client, Handle, Mode, Server};
use crate::data::Classes;
use crate::keyspace::Clock;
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

/// With its channel.
pub type Message = (Topic, Vec<u8>, Vec<u8>);

#[derive(Default)]
pub struct PubSub {
    /// By [`Topic`].
    pub subscribers: [Registry; 3],
    /// While an import may yet be taken back.
    pub withheld: Option<Vec<Message>>,
    /// Grows with every message that reaches a subscriber.
    pub deliveries: u64,
    /// `notify-keyspace-events`.
    pub(super) events: Classes,
}

impl PubSub {
    pub fn subscribe(&mut self, clients: &mut Clients, handle: Handle, topic: Topic, name: &[u8]) {
        let client = &mut clients[handle];
        if client.subscriptions[topic as usize].get(name).is_none() {
            client.subscriptions[topic as usize].insert(Blob::new(name, &[]));
            client.mode.insert(Mode::SUBSCRIBED);
            self.subscribers[topic as usize].add(name, handle);
        }
    }

    pub fn unsubscribe(&mut self, clients: &mut Clients, handle: Handle, topic: Topic, name: &[u8]) {
        let client = &mut clients[handle];
        if client.subscriptions[topic as usize].remove(name).is_some() {
            client.mode.set(Mode::SUBSCRIBED, client.subscriptions.iter().any(|names| !names.is_empty()));
            self.subscribers[topic as usize].remove(name, handle);
        }
    }

    pub(super) fn unsubscribe_all(&mut self, clients: &mut Clients, handle: Handle) {
        for topic in Topic::ALL {
            for name in clients[handle].subscribed_to(topic) {
                self.unsubscribe(clients, handle, topic, name.key());
            }
        }
    }

    /// Returns how many subscriptions got the message. Patterns do not match shard channels.
    pub fn publish(
        &mut self,
        clients: &mut Clients,
        clock: &mut Clock,
        topic: Topic,
        channel: &[u8],
        message: &[u8],
    ) -> usize {
        if let Some(withheld) = &mut self.withheld {
            if self.subscribers.iter().any(|it| !it.is_empty()) {
                withheld.push((topic, channel.into(), message.into()));
            }
            return 0;
        }
        let mut deliveries = 0;
        let mut deliver = |handle: Handle, words: &[&[u8]]| {
            deliveries += 1;
            clients.push(handle, clock, |out| {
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

impl Client {
    pub fn subscribed_to(&self, topic: Topic) -> Vec<Blob> {
        self.subscriptions[topic as usize].iter().cloned().collect()
    }
}

impl Server {
    pub fn publish(&mut self, topic: Topic, channel: &[u8], message: &[u8]) -> usize {
        self.pubsub.publish(&mut self.clients, &mut self.keys.clock, topic, channel, message)
    }
}
