//! A store's part in `shard()`: its copy of the map, which it does not read, and the slots that it serves.
//!
//! Refusing the keys of other slots is what stops a client with an old map from writing where nobody looks.

use serde::{Deserialize, Serialize};

use super::{Block, Client, Mode, Server, StoredCommand};
use crate::keyspace::slot_of;
use crate::resp::{Args, Outcome};
use crate::table::{Command, keys};

const RECORD: &[u8] = b"shard";
const WRONG_SHARD: &str = "WRONGSHARD The key's slot belongs to another shard, or is being moved";

#[derive(Default, Serialize, Deserialize)]
pub struct Shard {
    /// 0 in a store that is no shard.
    pub version: i64,
    #[serde(with = "serde_bytes")]
    pub map: Vec<u8>,
    /// A bit for each slot that it refuses, or nothing.
    #[serde(with = "serde_bytes")]
    pub refused: Vec<u8>,
    /// Where keys are not shared out by slot: each part's first key or prefix, in order, and whether it is served here.
    pub parts: Vec<(Vec<u8>, bool)>,
    pub is_by_prefix: bool,
}

impl Shard {
    #[inline]
    pub fn refuses_any(&self) -> bool {
        !self.refused.is_empty() || !self.parts.is_empty()
    }

    fn refuses_key(&self, key: &[u8]) -> bool {
        if !self.parts.is_empty() {
            let holds = |start: &[u8]| if self.is_by_prefix { key.starts_with(start) } else { start <= key };
            return !self
                .parts
                .iter()
                .rfind(|(start, _)| holds(start))
                .is_some_and(|(_, is_served)| *is_served);
        }
        let slot = usize::from(slot_of(key));
        self.refused.get(slot / 8).is_some_and(|bits| bits >> (slot % 8) & 1 == 1)
    }

    pub(super) fn refuses(&self, command: &Command, args: Args) -> bool {
        self.refuses_any()
            && keys::of(command, args)
                .is_some_and(|keys| keys.iter().any(|key| self.refuses_key(args[key.index])))
    }

    fn refuses_stored(&self, stored: &StoredCommand) -> bool {
        self.refuses(stored.command, &stored.words())
    }
}

impl Server {
    pub(super) fn load_shard(&mut self) {
        self.shard = self.notes.record(RECORD).unwrap_or_default();
    }

    pub fn set_shard(&mut self, shard: Shard) {
        self.write_record(RECORD, &shard);
        let is_stranded = |client: &Client| matches!(client.block.as_deref(), Some(Block::Keys(block)) if shard.refuses_stored(&block.retry));
        for handle in self.clients.matching(is_stranded) {
            self.unblock(handle, |out| out.error(WRONG_SHARD.as_bytes()));
        }
        // No write here would tell them of a key that is missing, and comes to be on another shard.
        for handle in self.clients.matching(|client| client.mode.contains(Mode::TRACKING)) {
            self.send_invalidation(handle, None);
        }
        self.shard = shard;
    }

    pub(super) fn check_shard(&self, command: &Command, args: Args) -> Outcome {
        let queued = &self.clients[self.current].transaction.commands;
        let is_refused = match command.name {
            "exec" => queued.iter().any(|stored| self.shard.refuses_stored(stored)),
            _ => self.shard.refuses(command, args),
        };
        if is_refused { Err(WRONG_SHARD.into()) } else { Ok(()) }
    }
}
