//! The history of a server that decides for itself. It is kept in notes, which no command sees.

use std::collections::BinaryHeap;

use crate::server::acl::hex;
use crate::server::constructors::HUB_NOTE;
use crate::server::{Server, StorageState};
use crate::sync::history::{Gap, Position, RECORD_LIFE_MS, Record};
use crate::sync::message::{Hello, Refusal};

const GAP_PREFIX: &[u8] = b"sync:gap:";
const RECORD_PREFIX: &[u8] = b"sync:record:";
/// A device that stays away for more starts than this cannot tell that the first of them was from a backup.
const MAX_GAPS: usize = 4096;
const MAX_RECORDS: usize = 100_000;
const MAX_RECORDS_OF_USER: usize = 10_000;
/// Old records are looked for whenever so many have been added, and after each start.
const ADDED_PER_SWEEP: usize = 256;
const DAY_MS: i64 = 24 * 3600 * 1000;

/// Of a device's record. A user cannot name another's.
pub fn record_name(user: &[u8], device: &[u8]) -> Vec<u8> {
    [&hex(user)[..], b":", &hex(device)].concat()
}

pub struct Ledger {
    position: Position,
    has_jumped: bool,
    added: usize,
}

impl Ledger {
    pub fn load(s: &mut Server) -> Self {
        let position =
            s.notes.record(HUB_NOTE).unwrap_or_else(|| Position { server: s.random.u64(..), count: 0 });
        Self { position, has_jumped: false, added: 0 }
    }

    /// The data does not follow from what devices have seen.
    pub fn start_over(&mut self, s: &mut Server) {
        let names: Vec<_> = s
            .notes
            .under(GAP_PREFIX)
            .chain(s.notes.under(RECORD_PREFIX))
            .map(|(name, _)| name.to_vec())
            .collect();
        names.iter().for_each(|name| s.remove_note(name));
        s.notes.forget(HUB_NOTE);
        *self = Self::load(s);
        s.write_record(HUB_NOTE, &self.position);
    }

    /// A new one, for the data as it is now. Like all output, a message that has it leaves only once it is stored.
    pub fn position(&mut self, s: &mut Server) -> Position {
        // Devices can still download while storage is full.
        if s.saving.storage == StorageState::Ample || s.notes.get(HUB_NOTE).is_none() {
            // Going by the clock, it tells a device nothing of how much others have written.
            let gap = self.position.jump(s.keys.clock.read());
            if !std::mem::replace(&mut self.has_jumped, true) {
                store_gap(s, gap);
            }
            s.write_record(HUB_NOTE, &self.position);
        }
        self.position
    }

    /// No later position has a lower count, unless it is the present one again.
    pub fn next_count(&self) -> u64 {
        self.position.count + 1
    }

    pub fn knows(s: &Server, name: &[u8]) -> bool {
        s.notes.get(&[RECORD_PREFIX, name].concat()).is_some()
    }

    /// The record with which a device goes on.
    pub fn enrol(&mut self, s: &mut Server, name: &[u8], hello: &Hello) -> Result<Record, Refusal> {
        let position = self.position;
        let stored: Option<Record> = s.notes.record(&[RECORD_PREFIX, name].concat());
        let is_new = stored.is_none();
        let mut gaps = s.notes.under(GAP_PREFIX).filter_map(|(_, gap)| postcard::from_bytes::<Gap>(gap).ok());
        let mut record = Record::resume(stored, hello, position, &mut gaps)?;
        drop(gaps);
        if is_new {
            self.make_room(s, name);
        }
        if is_new || s.keys.now() - record.seen_at > DAY_MS && s.saving.storage == StorageState::Ample {
            Self::store(s, name, &mut record);
        }
        Ok(record)
    }

    pub fn store(s: &mut Server, name: &[u8], record: &mut Record) {
        record.seen_at = s.keys.now();
        s.write_record(&[RECORD_PREFIX, name].concat(), record);
    }

    fn make_room(&mut self, s: &mut Server, name: &[u8]) {
        if self.added.is_multiple_of(ADDED_PER_SWEEP) {
            drop_oldest(s, RECORD_PREFIX, MAX_RECORDS - ADDED_PER_SWEEP);
        }
        self.added += 1;
        // One user's devices must not crowd out the others'.
        let user = name.split_inclusive(|byte| *byte == b':').next().unwrap_or_default();
        let of_user = [RECORD_PREFIX, user].concat();
        if s.notes.under(&of_user).nth(MAX_RECORDS_OF_USER - 1).is_some() {
            drop_oldest(s, &of_user, MAX_RECORDS_OF_USER - ADDED_PER_SWEEP);
        }
    }
}

fn store_gap(s: &mut Server, gap: Gap) {
    s.write_record(&[GAP_PREFIX, &gap[0].to_be_bytes()].concat(), &gap);
    let oldest = s.notes.under(GAP_PREFIX).next().map(|(name, _)| name.to_vec());
    if let Some(oldest) = oldest.filter(|_| s.notes.under(GAP_PREFIX).count() > MAX_GAPS) {
        s.remove_note(&oldest);
    }
}

/// Keeps up to `most` records, and none that has outlived its time.
fn drop_oldest(s: &mut Server, prefix: &[u8], most: usize) {
    let too_old = s.keys.now() - RECORD_LIFE_MS;
    let seen_at = |value| postcard::from_bytes::<Record>(value).map_or(i64::MIN, |record| record.seen_at);
    let mut latest_first: BinaryHeap<_> =
        s.notes.under(prefix).map(|(name, value)| (seen_at(value), name)).collect();
    for _ in 0..most {
        if latest_first.peek().is_some_and(|(seen_at, _)| *seen_at > too_old) {
            latest_first.pop();
        }
    }
    let names: Vec<_> = latest_first.into_iter().map(|(_, name)| name.to_vec()).collect();
    names.iter().for_each(|name| s.remove_note(name));
}
