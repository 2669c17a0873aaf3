//! Becoming a device, starting over as another one, and leaving.

use serde_bytes::ByteBuf;

use super::queue::{Echo, Pending, Queue};
use super::rebase::{Rebase, replay};
use super::status::{Code, Problem};
use super::{Device, KIND, MAX_QUEUE_BYTES, Progress};
use crate::data::Data;
use crate::resp::{Error, Outcome, write_command};
use crate::server::Server;
use crate::server::notes::SYNC_PREFIX;
use crate::sync::history::UNKNOWN;
use crate::sync::mutation::Mutation;
use crate::sync::scope::Patterns;
use crate::sync::trace::Trace;
use crate::sync::values::{self, Step};

const TOO_MANY_KEYS: Error = Error::new(
    "ERR the store has more than 64 MB that would be uploaded: list those keys under 'local', or delete them",
);

pub fn new_id(s: &mut Server) -> [u8; 16] {
    let mut id = s.random.u128(..).to_le_bytes();
    if let Some(entropy) = s.host.entropy {
        entropy(&mut id);
    }
    id
}

fn keys_where(s: &Server, is_wanted: &dyn Fn(&[u8]) -> bool) -> Vec<Box<[u8]>> {
    let keys = s.keys.databases()[0].table().iter().map(|entry| entry.key());
    keys.filter(|key| is_wanted(key)).map(Box::from).collect()
}

/// For each of these keys, a mutation that is in effect and has made it. So beneath those, the store lacks them.
pub fn uploads(s: &mut Server, is_wanted: &dyn Fn(&[u8]) -> bool) -> Outcome<Vec<Pending>> {
    let (mut uploads, mut bytes, made_at) = (Vec::new(), 0, s.keys.now());
    for entry in s.keys.databases()[0].table().iter().filter(|entry| is_wanted(entry.key())) {
        let key = ByteBuf::from(entry.key());
        let mut step = Step { key: key.to_vec(), commands: Vec::new() };
        write_command(&mut step.commands, &[b"DEL", &key]);
        let guards = vec![(key.clone(), values::digest(entry.value()))];
        let mut mutation = Mutation { made_at, guards, is_upload: true, ..Mutation::default() };
        values::write_readable(entry, &mut mutation.commands);
        bytes += mutation.commands.len();
        if bytes > MAX_QUEUE_BYTES {
            return Err(TOO_MANY_KEYS);
        }
        let trace = Trace { keys: vec![key], steps: vec![step] };
        uploads.push(Pending { mutation, has_script: false, trace, echo: Echo::NONE });
    }
    Ok(uploads)
}

impl Device {
    /// Keys that are no longer local are uploaded. Those that become local keep the value that they have.
    pub(super) fn set_local(&mut self, s: &mut Server, local: Patterns) -> Outcome {
        if self.queue.used_keys().any(|key| local.matches(key)) {
            return Err("ERR a key with pending writes cannot become local until they are confirmed".into());
        }
        let uploads = uploads(s, &|key| self.settings.local.matches(key) && !local.matches(key))?;
        uploads.into_iter().for_each(|upload| self.enqueue(s, upload));
        self.settings.local = local;
        self.progress.is_whole = false;
        self.progress.store(s);
        self.expiry = Default::default();
        self.close_link(s);
        Ok(())
    }

    /// Takes a new id, for which the server has no record. Pending mutations get new numbers, but those that the
    /// server may have applied are reported instead.
    ///
    /// With `forked_at`, the server is the same, and has had mutations up to that time under the old id. Otherwise it
    /// is another, and `uploads_keys` says whether it is offered the old one's data.
    pub(super) fn start_over(&mut self, s: &mut Server, forked_at: Option<i64>, uploads_keys: bool) {
        Rebase::new(&mut self.queue, 0).undo_all(s);
        let mut kept = Vec::new();
        for number in self.queue.settled() + 1..self.queue.next_number() {
            let Some(pending) = self.queue.remove(s, number) else { continue };
            if number <= self.progress.sent || forked_at.is_some_and(|time| pending.mutation.made_at <= time)
            {
                self.queue.report(s, UNKNOWN, pending.mutation);
            } else {
                kept.push(pending);
            }
        }
        self.progress = Progress { position: forked_at.and(self.progress.position), ..Progress::default() };
        self.progress.store(s);
        self.queue = Queue::load(s, 0);
        self.settings.id = new_id(s);
        self.store_settings(s);
        if uploads_keys {
            // The caller has seen that they are not too many.
            let uploads = uploads(s, &|key| !self.rules.local.matches(key)).unwrap_or_default();
            uploads.into_iter().for_each(|upload| self.enqueue(s, upload));
        }
        for pending in kept {
            let number = self.queue.next_number();
            self.queue.push(s, *pending);
            self.queue.unlink(number);
            replay(&mut self.queue, s, number, &self.rules);
        }
        let last = self.queue.next_number() - 1;
        self.awaited.iter_mut().for_each(|(_, awaited)| *awaited = last);
        self.problem = None;
        self.close_link(s);
        self.dialling.wait_until(i64::MIN);
    }

    /// Deletes the synced keys and all that sync has stored.
    pub(super) fn leave(&mut self, s: &mut Server) {
        for key in keys_where(s, &|key| !self.rules.local.matches(key)) {
            s.keys.replaying = true;
            if s.delete_as(&key, true) {
                s.propagate(&[b"DEL", &key]);
            }
            s.keys.replaying = false;
        }
        self.queue.used_keys().for_each(|key| s.invalidate_tracked(key));
        let names: Vec<_> = s.notes.under(SYNC_PREFIX).map(|(name, _)| name.to_vec()).collect();
        names.iter().for_each(|name| s.remove_note(name));
        // The log still has the values, until a snapshot replaces it.
        s.saving.has_flushed = true;
        s.saving.flushes += 1;
        s.saving.requested = s.saving.enabled;
        self.end(s);
    }

    pub(super) fn end(&mut self, s: &mut Server) {
        self.close_link(s);
        self.queue = Queue::load(s, 0);
        self.dialling.wait_until(i64::MAX);
        self.problem = Some(Problem::new(Code::Left, "The store no longer syncs"));
        self.announce(s);
        (s.interceptor, s.keys.passive) = (None, false);
        s.remove_protocol(KIND);
    }
}
