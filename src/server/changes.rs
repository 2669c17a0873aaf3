//! How a command tells the rest of the server what it changed.

use super::Server;
use crate::keyspace::Expiry;
use crate::types::value::Value;

/// A change, under the class and name of its keyspace notification.
#[derive(Clone, Copy)]
pub enum Event {
    Generic(&'static str),
    String(&'static str),
    List(&'static str),
    Set(&'static str),
    Hash(&'static str),
    SortedSet(&'static str),
}

impl Server {
    /// Call once for each event, after the change. A command that reports a change enters the effect
    /// stream as it was sent, unless it calls [`Server::propagate`].
    #[inline]
    pub fn changed(&mut self, _key: &[u8], _event: Event) {
        self.report_expired();
        self.changes += 1;
    }

    /// Gives an effect of the running command, for one whose own words would not repeat it exactly.
    #[inline]
    pub fn propagate(&mut self, words: &[&[u8]]) {
        self.report_expired();
        self.effects.replaced = true;
        self.effects.push(self.keys.selected, words);
    }

    /// Removes a key, such as one whose collection was just emptied, and reports that if it was there.
    pub fn delete(&mut self, key: &[u8]) -> bool {
        let existed = self.keys.remove(key).is_some();
        if existed {
            self.changed(key, Event::Generic("del"));
        }
        existed
    }

    /// Makes `value` the result of a command that stores one. An empty collection deletes the key.
    pub fn store(&mut self, key: &[u8], value: Value, event: Event) {
        if value.is_empty() {
            self.delete(key);
        } else {
            self.keys.set_value(key, value, Expiry::Never);
            self.changed(key, event);
        }
    }

    /// Keys that expired on the way go first, so that a replay needs no clock.
    #[inline]
    pub(super) fn report_expired(&mut self) {
        if !self.keys.expired.is_empty() {
            self.drain_expired();
        }
    }

    #[cold]
    fn drain_expired(&mut self) {
        for expired in std::mem::take(&mut self.keys.expired) {
            self.effects.push(expired.database, &[b"DEL", &expired.key]);
        }
    }
}
