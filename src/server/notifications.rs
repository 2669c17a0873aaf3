//! Keyspace notifications.

use super::clients::Clients;
use super::pubsub::PubSub;
use super::{Server, Topic};
use crate::data::{Classes, Event};
use crate::keyspace::{Clock, Fields};
use crate::text::element::Text;

impl PubSub {
    fn publish_fields(
        &mut self,
        clients: &mut Clients,
        clock: &mut Clock,
        database: usize,
        key: &[u8],
        event: &[u8],
        fields: Fields,
    ) {
        let (enabled, number) = (self.events, Text::from(database as i64));
        let counted = |word: &[u8]| [&Text::from(word.len() as i64), &b":"[..], word].concat();
        let list = fields.iter().map(counted).collect::<Vec<_>>().join(&b',');
        let mut publish = |class, kind: &[u8], subject: &[&[u8]], message: &[&[u8]]| {
            if enabled.contains(class) {
                let channel = [b"__subkey", kind, b"@", &number, b"__:", &subject.concat()].concat();
                self.publish(clients, clock, Topic::Channel, &channel, &message.concat());
            }
        };
        publish(Classes::SUBKEYSPACE, b"space", &[key], &[event, b"|", &list]);
        publish(Classes::SUBKEYEVENT, b"event", &[event], &[&counted(key), b"|", &list]);
        // The channel's name could not be split if the key held the separator.
        if !key.contains(&b'\n') {
            for field in fields.iter() {
                publish(Classes::SUBKEYSPACE_ITEM, b"spaceitem", &[key, b"\n", field], &[event]);
            }
        }
        publish(Classes::SUBKEYSPACE_EVENT, b"spaceevent", &[event, b"|", key], &[&list]);
    }

    fn publish_event(
        &mut self,
        clients: &mut Clients,
        clock: &mut Clock,
        database: usize,
        key: &[u8],
        event: Event,
    ) {
        let (enabled, (class, name)) = (self.events, event.class_and_name());
        let (name, number) = (name.as_bytes(), Text::from(database as i64));
        if enabled.contains(class | Classes::KEYSPACE) {
            self.publish(
                clients,
                clock,
                Topic::Channel,
                &[b"__keyspace@", &*number, b"__:", key].concat(),
                name,
            );
        }
        if enabled.contains(class | Classes::KEYEVENT) {
            self.publish(
                clients,
                clock,
                Topic::Channel,
                &[b"__keyevent@", &*number, b"__:", name].concat(),
                key,
            );
        }
    }
}

impl Server {
    #[inline]
    pub(super) fn notify_in(&mut self, database: usize, key: &[u8], event: Event) {
        if !self.pubsub.events.is_empty() {
            self.pubsub.publish_event(&mut self.clients, &mut self.keys.clock, database, key, event);
        }
    }

    #[inline]
    pub(super) fn notify_fields_in(&mut self, database: usize, key: &[u8], event: &str, fields: Fields) {
        let enabled = self.pubsub.events;
        if enabled.bits() >= Classes::SUBKEYSPACE.bits() && enabled.contains(Classes::HASH) {
            self.pubsub.publish_fields(
                &mut self.clients,
                &mut self.keys.clock,
                database,
                key,
                event.as_bytes(),
                fields,
            );
        }
    }
}
