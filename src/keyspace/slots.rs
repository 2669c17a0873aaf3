//! Redis Cluster's hash slots, and the index of keys by slot that a cluster's node keeps.

use crc::{CRC_16_XMODEM, Crc};

use super::Keyspace;

pub const SLOTS: usize = 16384;

static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);

/// What lies between the first `{` and the next `}`, if that is anything.
pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[key.iter().position(|byte| *byte == b'{')? + 1..];
    Some(&rest[..rest.iter().position(|byte| *byte == b'}')?]).filter(|tag| !tag.is_empty())
}

pub fn slot_of(key: &[u8]) -> u16 {
    CRC.checksum(hash_tag(key).unwrap_or(key)) % SLOTS as u16
}

impl Keyspace {
    #[cold]
    pub(super) fn index_slot(&mut self, hash: u32, key: &[u8], is_there: bool) {
        let slot = Some(slot_of(key).into());
        let (old, new) = if is_there { (None, slot) } else { (slot, None) };
        self.databases[self.selected].slots.replace(hash, old, new);
    }

    fn ranks_of_slot(&self, slot: u16) -> std::ops::Range<usize> {
        let index = &self.databases[0].slots;
        index.passed(slot.into())..index.passed(i64::from(slot) + 1)
    }

    pub fn count_in_slot(&self, slot: u16) -> usize {
        self.ranks_of_slot(slot).len()
    }

    pub fn keys_in_slot(&self, slot: u16, most: usize) -> Vec<Vec<u8>> {
        let (database, mut keys) = (&self.databases[0], Vec::<Vec<u8>>::new());
        let (mut previous, mut first_with_hash) = (None, 0);
        for indexed in self.ranks_of_slot(slot).take(most).filter_map(|rank| database.slots.get(rank)) {
            if previous.replace(indexed.hash) != Some(indexed.hash) {
                first_with_hash = keys.len();
            }
            let found = database.table.locate(indexed.hash, |entry| {
                let key = entry.key();
                let is_new = || !keys[first_with_hash..].iter().any(|known| known == key);
                crate::types::hashing::hash(key) == { indexed.hash } && slot_of(key) == slot && is_new()
            });
            keys.extend(found.map(|(_, entry)| entry.key().to_vec()));
        }
        keys
    }
}
