//! What the server shows of itself to data commands.

use super::{Mode, Server};
use crate::data::{Data, Event, Listing, Wait};
use crate::keyspace::{Fields, Keyspace};
use crate::resp::{Args, Error, Outcome, Reply};
use crate::table;
use crate::types::limits::Limits;

/// A command may take this much however full the store is.
const MIN_ROOM: i64 = 1 << 20;

impl Data for Server {
    #[inline]
    fn keys(&mut self) -> &mut Keyspace {
        &mut self.keys
    }

    #[inline]
    fn limits(&self) -> &Limits {
        &self.config.limits
    }

    #[inline]
    fn keys_and_limits(&mut self) -> (&mut Keyspace, &Limits) {
        (&mut self.keys, &self.config.limits)
    }

    #[inline]
    fn keys_and_random(&mut self) -> (&mut Keyspace, &mut fastrand::Rng) {
        (&mut self.keys, &mut self.random)
    }

    fn database_count(&self) -> usize {
        self.keys.databases().len()
    }

    fn is_cluster(&self) -> bool {
        self.keys.indexes_slots
    }

    fn setting(&self, name: &str) -> Option<&[u8]> {
        self.config.extras.uncommon(name.as_bytes())
    }

    #[inline]
    fn max_string_len(&self) -> u64 {
        let limit = self.config.proto_max_bulk_len as u64;
        // SETRANGE would otherwise make a write of any size from a few bytes.
        let grant = self.acl.guard.as_ref().and_then(|_| self.clients[self.current].grant());
        grant.map_or(limit, |grant| limit.min(grant.limits.write_bytes as u64))
    }

    fn ensure_room(&self, bytes: u64) -> Outcome {
        let fits = bytes <= self.room().max(MIN_ROOM) as u64 || self.keys.replaying;
        if fits { Ok(()) } else { Err(Error::OUT_OF_MEMORY) }
    }

    #[inline]
    fn is_replaying(&self) -> bool {
        self.keys.replaying
    }

    fn is_from_primary(&self) -> bool {
        self.clients[self.current].mode.contains(Mode::LINK)
    }

    fn is_from_script(&self) -> bool {
        self.scripts.is_calling
    }

    fn may_read_any_key(&mut self, args: Args) -> bool {
        let user = self.client().user.as_ref();
        table::find(args[0]).is_some_and(|command| user.is_none_or(|it| it.may_read_any_key(command, args)))
    }

    fn may_read_key(&mut self, args: Args, key: &[u8]) -> bool {
        let user = self.client().user.as_ref();
        user.is_none_or(|user| table::find(args[0]).is_some_and(|command| user.may_read(key, command)))
    }

    fn list_own_keys(&mut self, listing: Listing, args: Args, out: &mut Reply) -> Option<Outcome> {
        Some(self.guard()?.list(self, listing, args, out))
    }

    #[inline]
    fn count_changes(&mut self, changes: u64) {
        self.changes += changes;
    }

    #[inline]
    fn weigh(&mut self, changes: usize) {
        self.weight = Some(self.weight.unwrap_or(0) + changes);
    }

    #[inline]
    fn wants_effects(&self) -> bool {
        self.effects.are_wanted()
    }

    #[inline]
    fn propagate(&mut self, words: Args) {
        self.report_notices();
        self.effects.replaced = true;
        self.effects.push(self.keys.selected, words);
    }

    #[inline]
    fn notify(&mut self, key: &[u8], event: Event) {
        self.report_notices();
        self.notify_in(self.keys.selected, key, event);
    }

    #[inline]
    fn notify_fields(&mut self, key: &[u8], event: &'static str, fields: Fields) {
        self.notify_fields_in(self.keys.selected, key, event, fields);
    }

    #[inline]
    fn invalidate_key(&mut self, key: &[u8]) {
        self.watched.break_watches(&mut self.clients, self.keys.selected, key);
        self.tracking.invalidate(&mut self.clients, &mut self.keys.clock, key, Some(self.current));
    }

    #[inline]
    fn wake_waiters(&mut self, key: &[u8]) {
        self.blocking.signal(self.keys.selected, key);
    }

    fn may_block(&self) -> bool {
        self.nesting == 0
    }

    fn wait_in_queues(&mut self, wait: Wait, queue: &dyn Fn(usize) -> Box<[u8]>) {
        self.block_on_keys(wait, queue);
    }

    fn retry_at(&mut self, time: Option<i64>) {
        self.set_retry_time(time);
    }
}
