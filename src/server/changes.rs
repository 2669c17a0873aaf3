//! How a command tells the rest of the server what it changed.

use super::{Event, Handle, Server};
use crate::keyspace::{Entry, Fields, Happening, Keyspace};
use crate::rdb::payload;
use crate::types::element::{Element, Text};
use crate::types::value::Value;

impl Server {
    /// Call once for each event, after the change. A command that reports a change enters the effect
    /// stream as it was sent, unless it calls [`Server::propagate`].
    #[inline]
    pub fn changed(&mut self, key: &[u8], event: Event) {
        self.notify(key, event);
        self.touch(key);
    }

    /// As [`Server::changed`], where the key stays and gains nothing, so that no blocked command need try again.
    pub fn changed_without_waking(&mut self, key: &[u8], event: Event) {
        self.notify(key, event);
        self.changes += 1;
        self.break_watches(self.keys.selected, key);
        self.invalidate(key, Some(self.current));
    }

    /// As [`Server::changed`], for an event on some fields of a hash.
    #[inline]
    pub fn changed_fields(&mut self, key: &[u8], event: &'static str, fields: Fields) {
        self.changed(key, Event::Hash(event));
        self.notify_fields(self.keys.selected, key, event, fields);
    }

    /// A change that has no notification, but that WATCH, tracking and blocked commands must hear of.
    #[inline]
    pub fn touch(&mut self, key: &[u8]) {
        self.changes += 1;
        self.alert(self.keys.selected, key, Some(self.current));
    }

    /// The notification alone. A caller that changed something adds to `changes` itself.
    #[inline]
    pub fn notify(&mut self, key: &[u8], event: Event) {
        self.report_notices();
        self.notify_in(self.keys.selected, key, event);
    }

    /// Has the commands that are blocked on a key run again, although its content did not change.
    pub fn wake_waiters(&mut self, key: &[u8]) {
        self.blocking.signal(self.keys.selected, key);
    }

    #[inline]
    fn alert(&mut self, database: usize, key: &[u8], writer: Option<Handle>) {
        self.break_watches(database, key);
        self.blocking.signal(database, key);
        self.invalidate(key, writer);
    }

    /// Gives an effect of the running command, for one whose own words would not repeat it exactly.
    #[inline]
    pub fn propagate(&mut self, words: &[&[u8]]) {
        self.report_notices();
        self.effects.replaced = true;
        self.effects.push(self.keys.selected, words);
    }

    /// Puts in a whole entry that comes from outside the store, as RESTORE does.
    pub fn put_entry(&mut self, entry: Entry) {
        let key = entry.key().to_vec();
        // An expired key of this name must leave the effect stream first.
        self.keys.contains(&key);
        self.propagate_entry(&entry);
        let old = self.keys.put(entry);
        self.changed(&key, Event::Generic("restore"));
        self.notify_replaced(&key, old);
    }

    fn propagate_entry(&mut self, entry: &Entry) {
        self.effects.replaced = true;
        if !self.effects.are_wanted() {
            return;
        }
        let (key, deadline) = (entry.key(), Text::from(entry.deadline().unwrap_or(0)));
        match entry.value().string().map(Element::text) {
            Some(text) if entry.deadline().is_none() => self.propagate(&[b"SET", key, &text]),
            _ => self.propagate(&[
                b"RESTORE",
                key,
                &deadline,
                &payload::dump(entry.value()),
                b"REPLACE",
                b"ABSTTL",
            ]),
        }
    }

    /// Removes a key, such as one whose collection was just emptied, and reports that if it was there.
    pub fn delete(&mut self, key: &[u8]) -> bool {
        self.delete_as(key, self.keys.garbage.lazy.replaced)
    }

    /// As [`Server::delete`], for a key that goes with no command running.
    pub fn remove_key(&mut self, key: &[u8]) {
        if let Some(mut entry) = self.keys.remove(key) {
            self.keys.garbage.take_from(&mut entry, true);
            self.changes += 1;
            self.report_loss(self.keys.selected, key, Event::Generic("del"));
        }
        self.report_notices();
    }

    /// As [`Server::delete`], with a choice of whether a large value is freed in slices.
    pub fn delete_as(&mut self, key: &[u8], lazily: bool) -> bool {
        let Some(mut entry) = self.keys.remove(key) else { return false };
        self.keys.garbage.take_from(&mut entry, lazily);
        self.changed(key, Event::Generic("del"));
        true
    }

    /// Makes `value` the result of a command that stores one. An empty collection deletes the key.
    pub fn store(&mut self, key: &[u8], value: Value, event: Event) {
        if value.is_empty() {
            self.delete(key);
        } else {
            self.keys.set_value(key, value);
            self.changed(key, event);
        }
    }

    /// Follows the events of a command that put a whole entry in the place of `old`.
    pub fn notify_replaced(&mut self, key: &[u8], old: Option<Entry>) {
        let Some(mut old) = old else { return };
        self.notify(key, Event::Overwritten);
        if self.keys.type_of(key) != Some(old.value().type_name()) {
            self.notify(key, Event::TypeChanged);
        }
        self.keys.garbage.take_from(&mut old, self.keys.garbage.lazy.replaced);
    }

    pub fn flush(&mut self, databases: std::ops::Range<usize>, lazily: bool) {
        for number in databases {
            self.break_watches_on_contents(number, number);
            self.blocking.signal_all(number);
            self.changes += self.keys.flush(number, lazily) as u64;
        }
        self.saving.has_flushed = true;
        self.saving.flushes += 1;
        self.invalidate_all();
    }

    /// Puts other data in the place of all. The effect stream cannot say that, so storage needs a snapshot.
    pub fn replace_data(&mut self, new: Keyspace) {
        let databases = 0..self.keys.databases().len();
        self.flush(databases.clone(), true);
        self.keys.replace_contents(new);
        databases.for_each(|number| self.break_watches_on_contents(number, number));
        self.changes += 1 + self.keys.total_len() as u64;
        self.saving.void_log();
    }

    pub fn swap_databases(&mut self, first: usize, second: usize) {
        if first != second {
            for database in [first, second] {
                self.break_watches_on_contents(database, first);
                self.break_watches_on_contents(database, second);
                self.blocking.signal_all(database);
            }
            self.keys.swap(first, second);
        }
        self.changes += 1;
    }

    /// Passes on what the keyspace did by itself. It goes before the command's own effect, so that a
    /// replay needs no clock.
    #[inline]
    pub(crate) fn report_notices(&mut self) {
        if !self.keys.notices.is_empty() {
            self.drain_notices();
        }
    }

    #[cold]
    fn drain_notices(&mut self) {
        for notice in std::mem::take(&mut self.keys.notices) {
            let (database, key) = (notice.database, &notice.key);
            match notice.happening {
                Happening::Expired => self.report_loss(database, key, Event::Expired),
                Happening::FieldsExpired { names, emptied } => {
                    self.report_lost_fields(database, key, &names, emptied)
                }
                Happening::Missed => self.notify_in(database, key, Event::Missed),
                Happening::Created => self.notify_in(database, key, Event::Created),
                Happening::Overwritten => self.notify_in(database, key, Event::Overwritten),
                Happening::TypeChanged => self.notify_in(database, key, Event::TypeChanged),
            }
        }
    }

    fn report_lost_fields(&mut self, database: usize, key: &[u8], names: &[Vec<u8>], emptied: bool) {
        let words: Vec<_> = [b"HDEL", key].into_iter().chain(names.iter().map(Vec::as_slice)).collect();
        self.notify_in(database, key, Event::Hash("hexpired"));
        self.notify_fields(database, key, "hexpired", Fields::listed(&words[2..]));
        if emptied {
            self.report_loss(database, key, Event::Generic("del"));
        } else {
            self.effects.push(database, &words);
            self.alert(database, key, None);
        }
    }

    /// A key went without a command's asking.
    pub(super) fn report_loss(&mut self, database: usize, key: &[u8], event: Event) {
        self.effects.push(database, &[b"DEL", key]);
        self.notify_in(database, key, event);
        self.alert(database, key, None);
    }
}
