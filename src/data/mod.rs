//! The narrow handle that data commands get.
//!
//! A data command is generic over [`Data`], so it can reach keys, limits, effects and notifications and nothing else.
//! Only the server implements the trait, so each command is compiled once and its calls are direct.

mod events;

pub use events::{Classes, Event};

use crate::keyspace::{Entry, Fields, Keyspace};
use crate::rdb::payload;
use crate::resp::{Args, Error, Outcome, Reply};
use crate::text::element::{Element, Text};
use crate::types::limits::Limits;
use crate::types::value::Value;

/// What a command asks to wait for.
pub struct Wait<'a> {
    pub keys: Args<'a>,
    /// The type that a key must have to wake the command; `None` for any change, even deletion.
    pub wanted: Option<&'static str>,
    /// When it gives up and replies with a null array.
    pub deadline: Option<i64>,
    /// The words to run again.
    pub retry: Args<'a>,
}

/// What a command tells of the keys that there are.
#[derive(Clone, Copy)]
pub enum Listing {
    /// As SCAN.
    Page,
    /// As KEYS.
    Matches,
    Count,
    Random,
}

pub trait Data: Sized {
    fn keys(&mut self) -> &mut Keyspace;

    fn limits(&self) -> &Limits;

    /// Both at once, for changing a collection.
    fn keys_and_limits(&mut self) -> (&mut Keyspace, &Limits);

    fn keys_and_random(&mut self) -> (&mut Keyspace, &mut fastrand::Rng);

    fn database_count(&self) -> usize;

    fn is_cluster(&self) -> bool;

    /// The value of a parameter that has no field in [`Limits`], if it has been set.
    fn setting(&self, name: &str) -> Option<&[u8]>;

    /// `proto-max-bulk-len`.
    fn max_string_len(&self) -> u64;

    /// For a command that is about to take `bytes` at once, far more than its arguments.
    fn ensure_room(&self, bytes: u64) -> Outcome;

    /// Whether the command repeats a write, from the log or from a primary.
    fn is_replaying(&self) -> bool;

    fn is_from_primary(&self) -> bool;

    fn is_from_script(&self) -> bool;

    /// Whether the user may have this command read keys that its words do not name.
    fn may_read_any_key(&mut self, args: Args) -> bool;

    /// Whether the user may have this command read a key that it has found by itself.
    fn may_read_key(&mut self, args: Args, key: &[u8]) -> bool;

    /// Answers in the command's place if the user may know only of its own keys.
    fn list_own_keys(&mut self, listing: Listing, args: Args, out: &mut Reply) -> Option<Outcome>;

    /// A command that counts a change enters the effect stream as it was sent, unless it calls [`Data::propagate`].
    fn count_changes(&mut self, changes: u64);

    /// Adds to what the command counts for in `rdb_changes_since_last_save` and towards the `save` points, which is
    /// mostly its number of elements. A command that changes something and never calls this counts for one.
    fn weigh(&mut self, changes: usize);

    /// Whether an effect is worth the trouble of making it.
    fn wants_effects(&self) -> bool;

    /// Gives an effect of the running command, for one whose own words would not repeat it exactly.
    fn propagate(&mut self, words: Args);

    /// The notification alone. A caller that changed something calls [`Data::count_changes`] too.
    fn notify(&mut self, key: &[u8], event: Event);

    /// The notification of an event on some fields of a hash.
    fn notify_fields(&mut self, key: &[u8], event: &'static str, fields: Fields);

    /// Tells the connections that watch or track a key that it has changed.
    fn invalidate_key(&mut self, key: &[u8]);

    /// Has the commands that are blocked on a key run again.
    fn wake_waiters(&mut self, key: &[u8]);

    /// Not inside a transaction or a script, where a command replies as if its time were up.
    fn may_block(&self) -> bool;

    /// As [`Data::wait`], for a command that wants more than a key of some type. `queue` names what it wants of the key
    /// at an index. Once one command of a queue finds nothing, those behind it are not tried.
    fn wait_in_queues(&mut self, wait: Wait, queue: &dyn Fn(usize) -> Box<[u8]>);

    /// Follows [`Data::wait`] for a command that the mere passing of time may serve.
    fn retry_at(&mut self, time: Option<i64>);

    /// Blocks the command, which must write no reply.
    fn wait(&mut self, wait: Wait) {
        let queue = wait.wanted.unwrap_or_default().as_bytes();
        self.wait_in_queues(wait, &|_| queue.into());
    }

    /// Runs `action` with another database selected.
    fn within<R>(&mut self, database: usize, action: impl FnOnce(&mut Self) -> R) -> R {
        let selected = std::mem::replace(&mut self.keys().selected, database);
        let result = action(self);
        self.keys().selected = selected;
        result
    }

    /// Call once for each event, after the change.
    #[inline]
    fn changed(&mut self, key: &[u8], event: Event) {
        self.notify(key, event);
        self.touch(key);
    }

    /// As [`Data::changed`], where the key stays and gains nothing, so that no blocked command need try again.
    fn changed_without_waking(&mut self, key: &[u8], event: Event) {
        self.notify(key, event);
        self.count_changes(1);
        self.invalidate_key(key);
    }

    /// As [`Data::changed`], for an event on some fields of a hash.
    #[inline]
    fn changed_fields(&mut self, key: &[u8], event: &'static str, fields: Fields) {
        self.changed(key, Event::Hash(event));
        self.notify_fields(key, event, fields);
    }

    /// A change that has no notification, but that WATCH, tracking and blocked commands must hear of.
    #[inline]
    fn touch(&mut self, key: &[u8]) {
        self.count_changes(1);
        self.wake_waiters(key);
        self.invalidate_key(key);
    }

    /// Puts in a whole entry that comes from outside the store, as RESTORE does.
    fn put_entry(&mut self, entry: Entry) {
        let key = entry.key().to_vec();
        // An expired key of this name must leave the effect stream first.
        self.keys().contains(&key);
        if self.wants_effects() {
            propagate_entry(self, &entry);
        }
        let old = self.keys().put(entry);
        self.changed(&key, Event::Generic("restore"));
        self.notify_replaced(&key, old);
    }

    /// Removes a key, such as one whose collection was just emptied, and reports that if it was there.
    fn delete(&mut self, key: &[u8]) -> bool {
        let lazily = self.keys().garbage.lazy.replaced;
        self.delete_as(key, lazily)
    }

    /// As [`Data::delete`], with a choice of whether a large value is freed in slices.
    fn delete_as(&mut self, key: &[u8], lazily: bool) -> bool {
        let Some(mut entry) = self.keys().remove(key) else { return false };
        self.keys().garbage.take_from(&mut entry, lazily);
        self.changed(key, Event::Generic("del"));
        true
    }

    /// Makes `value` the result of a command that stores one. An empty collection deletes the key.
    fn store(&mut self, key: &[u8], value: Value, event: Event) {
        if value.is_empty() {
            self.delete(key);
        } else {
            self.keys().set_value(key, value);
            self.changed(key, event);
        }
    }

    /// Follows the events of a command that put a whole entry in the place of `old`.
    fn notify_replaced(&mut self, key: &[u8], old: Option<Entry>) {
        let Some(mut old) = old else { return };
        self.notify(key, Event::Overwritten);
        if self.keys().type_of(key) != Some(old.value().type_name()) {
            self.notify(key, Event::TypeChanged);
        }
        let garbage = &mut self.keys().garbage;
        garbage.take_from(&mut old, garbage.lazy.replaced);
    }
}

fn propagate_entry(s: &mut impl Data, entry: &Entry) {
    let (key, deadline) = (entry.key(), Text::from(entry.deadline().unwrap_or(0)));
    match entry.value().string().map(Element::text) {
        Some(text) if entry.deadline().is_none() => s.propagate(&[b"SET", key, &text]),
        _ => s.propagate(&[b"RESTORE", key, &deadline, &payload::dump(entry.value()), b"REPLACE", b"ABSTTL"]),
    }
}

pub fn existing_database(s: &impl Data, number: i64) -> Outcome<usize> {
    let exists = (0..s.database_count() as i64).contains(&number);
    exists.then_some(number as usize).ok_or(Error::new("ERR DB index is out of range"))
}

pub fn refuse_in_cluster(s: &impl Data, refusal: &'static str) -> Outcome {
    if s.is_cluster() { Err(refusal.into()) } else { Ok(()) }
}
