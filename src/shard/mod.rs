//! A store's part in `shard()`: its copy of the map, which it does not read, and the slots that it serves.
//!
//! Refusing the keys of other slots is what stops a client with an old map from writing where nobody looks.

pub mod commands;
pub mod mover;

use std::cell::Ref;

use serde::{Deserialize, Serialize};

use crate::keyspace::slot_of;
use crate::resp::Args;
use crate::server::constructors::{Constructor, SHARD_NOTE};
use crate::server::{
    Block, Caller, Client, Hooks, KeyRefusal, Mode, Protocol, ProtocolKind, Server, Status, StoredCommand,
};
use crate::table::{Command, Traits, keys};

pub const CONSTRUCTOR: Constructor = Constructor::Protocol(KIND, start);

const KIND: ProtocolKind = ProtocolKind::Shard;
const WRONG_SHARD: &str = "WRONGSHARD The key's slot belongs to another shard, or is being moved";

/// It is part of the stored format.
#[derive(Serialize, Deserialize)]
pub struct Shard {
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
    /// `None` in a store that is no shard.
    pub fn of(s: &Server) -> Option<Ref<'_, Self>> {
        s.protocols.get_as(KIND)
    }

    /// 0 in a store that is no shard.
    fn version(s: &Server) -> i64 {
        Self::of(s).map_or(0, |shard| shard.version)
    }

    fn refuses_any(&self) -> bool {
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

    fn refuses(&self, command: &Command, args: Args) -> bool {
        self.refuses_any()
            && keys::of(command, args)
                .is_some_and(|keys| keys.iter().any(|key| self.refuses_key(args[key.index])))
    }

    fn refuses_stored(&self, stored: &StoredCommand) -> bool {
        self.refuses(stored.command, &stored.words())
    }

    /// Makes it the store's, in the place of any other.
    fn adopt(self, s: &mut Server) {
        // If a power cut took it back, two shards could serve one slot.
        s.write_vital_record(SHARD_NOTE, &self);
        let is_stranded = |client: &Client| match client.block.as_deref() {
            Some(Block::Keys(block)) => self.refuses_stored(&block.retry),
            _ => false,
        };
        for handle in s.clients.matching(is_stranded) {
            s.unblock(handle, |out| out.error(WRONG_SHARD.as_bytes()));
        }
        // No write here would tell them of a key that is missing, and comes to be on another shard.
        for handle in s.clients.matching(|client| client.mode.contains(Mode::TRACKING)) {
            s.clients.send_invalidation(&mut s.keys.clock, handle, None);
        }
        s.install_protocol(KIND, self);
    }
}

fn start(s: &mut Server) {
    if let Some(shard) = s.notes.record::<Shard>(SHARD_NOTE) {
        s.install_protocol(KIND, shard);
    }
}

impl Protocol for Shard {
    fn status(&self, _: &Server) -> Status {
        Status { due: i64::MAX, restricts: self.refuses_any() }
    }
}

impl Hooks for Shard {
    fn check_keys(
        &self,
        s: &mut Server,
        command: &Command,
        args: Args,
        caller: Caller,
    ) -> Result<(), KeyRefusal> {
        let is_refused = if command.has(Traits::RUNS_TRANSACTION) {
            s.client().transaction.commands.iter().any(|stored| self.refuses_stored(stored))
        } else {
            self.refuses(command, args)
        };
        let message = match caller {
            Caller::Connection(_) => WRONG_SHARD,
            Caller::Script { .. } => "ERR Script attempted to access a key of another shard",
        };
        if is_refused { Err(KeyRefusal::Error(message.into())) } else { Ok(()) }
    }
}
