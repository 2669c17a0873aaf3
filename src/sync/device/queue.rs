//! The mutations that the server has yet to decide, and the reports of those that it has rejected. Each is a note.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::server::{Registry, Server};
use crate::sync::message::encode;
use crate::sync::mutation::Mutation;
use crate::sync::trace::Trace;
use crate::sync::values;

const PENDING_PREFIX: &[u8] = b"sync:pending:";
const REPORT_PREFIX: &[u8] = b"sync:report:";
/// What a mutation takes beyond its stored bytes.
const OVERHEAD: usize = 256;

/// The length and the hash of some effects.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Echo(pub u64, u64);

impl Echo {
    /// No effects have it.
    pub const NONE: Self = Self(u64::MAX, 0);

    pub fn of(effects: &[u8]) -> Self {
        Self(effects.len() as u64, values::hash(effects))
    }
}

/// It is stored, so its fields are part of the stored format.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub mutation: Mutation,
    /// Which keys it uses depends on the data.
    pub has_script: bool,
    /// Of its latest run.
    pub trace: Trace,
    pub echo: Echo,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub error: ByteBuf,
    pub commands: ByteBuf,
}

#[derive(Default)]
pub struct Queue {
    /// The mutations from `first` on. One that has been taken out leaves a hole.
    slots: VecDeque<Option<Box<Pending>>>,
    first: u64,
    len: usize,
    /// For each key, the mutations that have used it and are in effect, in order.
    by_key: Registry<u64>,
    pub reports: usize,
    next_report: u64,
    /// Of the mutations and the reports.
    pub bytes: usize,
}

fn name_of(prefix: &[u8], number: u64) -> Vec<u8> {
    [prefix, &number.to_be_bytes()].concat()
}

fn number_in(name: &[u8]) -> u64 {
    name.last_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}

impl Queue {
    /// Every mutation up to `sent` that is not stored has been decided.
    pub fn load(s: &Server, sent: u64) -> Self {
        let mut queue = Self::default();
        for (name, value) in s.notes.under(PENDING_PREFIX) {
            let pending = postcard::from_bytes(value).expect("it reads what was written");
            queue.bytes += OVERHEAD + value.len();
            queue.insert(number_in(name), pending);
        }
        queue.skip_to(sent + 1);
        queue.trim();
        for (name, value) in s.notes.under(REPORT_PREFIX) {
            queue.reports += 1;
            queue.bytes += OVERHEAD + value.len();
            queue.next_report = number_in(name);
        }
        queue
    }

    fn skip_to(&mut self, number: u64) {
        if self.slots.is_empty() {
            self.first = number;
        }
        while self.next_number() < number {
            self.slots.push_back(None);
        }
    }

    fn insert(&mut self, number: u64, pending: Pending) {
        self.skip_to(number);
        self.slots.push_back(Some(Box::new(pending)));
        self.len += 1;
        self.link(number);
    }

    fn trim(&mut self) {
        while self.slots.pop_front_if(|slot| slot.is_none()).is_some() {
            self.first += 1;
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The outcome of each mutation up to this one is in the store.
    pub fn settled(&self) -> u64 {
        self.first - 1
    }

    pub fn next_number(&self) -> u64 {
        self.first + self.slots.len() as u64
    }

    pub fn get(&self, number: u64) -> Option<&Pending> {
        self.slots.get(usize::try_from(number.checked_sub(self.first)?).ok()?)?.as_deref()
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut Pending> {
        self.slots.get_mut(usize::try_from(number.checked_sub(self.first)?).ok()?)?.as_deref_mut()
    }

    pub fn users_of(&self, key: &[u8]) -> impl DoubleEndedIterator<Item = u64> {
        self.by_key.0.get(key).into_iter().flat_map(|it| it.parties.iter().copied())
    }

    pub fn user_after(&self, key: &[u8], number: u64) -> Option<u64> {
        let users = &self.by_key.0.get(key)?.parties;
        users.get(users.partition_point(|user| *user <= number)).copied()
    }

    pub fn used_keys(&self) -> impl Iterator<Item = &[u8]> {
        self.by_key.0.iter().map(|it| &it.name[..])
    }

    /// The mutation is now in effect, and on top of all others that have used its keys.
    pub fn link(&mut self, number: u64) {
        let Some(pending) = self.slots[(number - self.first) as usize].as_deref() else { return };
        for key in &pending.trace.keys {
            if self.by_key.0.get(key).is_none_or(|it| it.parties.back() != Some(&number)) {
                self.by_key.add(key, number);
            }
        }
    }

    /// The mutation is no longer in effect. For each of its keys it is the first or the last.
    pub fn unlink(&mut self, number: u64) {
        let Some(pending) = self.slots[(number - self.first) as usize].as_deref() else { return };
        for key in &pending.trace.keys {
            let Some(users) = self.by_key.0.get_mut(key).map(|it| &mut it.parties) else { continue };
            if users.pop_back_if(|last| *last == number).is_none() {
                users.pop_front_if(|first| *first == number);
            }
            if users.is_empty() {
                self.by_key.0.remove(key);
            }
        }
    }

    /// Adds a mutation that is in effect.
    pub fn push(&mut self, s: &mut Server, pending: Pending) {
        let number = self.next_number();
        self.insert(number, pending);
        self.store(s, number);
    }

    pub fn store(&mut self, s: &mut Server, number: u64) {
        let Some(value) = self.get(number).map(|pending| encode(pending, Vec::new())) else { return };
        let name = name_of(PENDING_PREFIX, number);
        match s.notes.get(&name) {
            Some(old) if old == value => return,
            old => self.bytes = self.bytes + OVERHEAD + value.len() - old.map_or(0, |it| OVERHEAD + it.len()),
        }
        s.write_note(&name, value);
    }

    /// It must have been unlinked.
    pub fn remove(&mut self, s: &mut Server, number: u64) -> Option<Box<Pending>> {
        let pending = self.slots.get_mut(number.checked_sub(self.first)? as usize)?.take()?;
        self.len -= 1;
        self.trim();
        self.remove_note(s, &name_of(PENDING_PREFIX, number));
        // A live query may have asked whether the key has pending writes.
        pending.trace.keys.iter().for_each(|key| s.invalidate_tracked(key));
        Some(pending)
    }

    fn remove_note(&mut self, s: &mut Server, name: &[u8]) -> bool {
        let Some(len) = s.notes.get(name).map(<[u8]>::len) else { return false };
        self.bytes -= OVERHEAD + len;
        s.remove_note(name);
        true
    }

    pub fn report(&mut self, s: &mut Server, error: &[u8], mutation: Mutation) {
        // A tab may yet forget a report that another has, so no number is used twice.
        self.next_report = (s.keys.clock.read().max(0) as u64 * 1000).max(self.next_report + 1);
        let report = Report { error: ByteBuf::from(error), commands: mutation.commands.into() };
        let value = encode(&report, Vec::new());
        self.reports += 1;
        self.bytes += OVERHEAD + value.len();
        s.write_note(&name_of(REPORT_PREFIX, self.next_report), value);
    }

    pub fn forget_report(&mut self, s: &mut Server, number: u64) {
        self.reports -= usize::from(self.remove_note(s, &name_of(REPORT_PREFIX, number)));
    }
}

/// Each with its number, oldest first.
pub fn reports(s: &Server) -> impl Iterator<Item = (u64, Report)> {
    let read = |(name, value)| Some((number_in(name), postcard::from_bytes(value).ok()?));
    s.notes.under(REPORT_PREFIX).filter_map(read)
}
