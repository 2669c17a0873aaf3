//! For a host that drops the engine when it is idle, and keeps its sockets open: a Durable Object.

use serde::{Deserialize, Serialize};

use super::carried::{Carried, CarriedBlock};
use super::{Handle, Mode, Origin, Server};
use crate::replication::CarriedReplica;

const SILENCING: Mode = Mode::REPLY_OFF.union(Mode::REPLY_SKIP).union(Mode::REPLY_SKIP_NEXT);

/// A remote connection, whole.
#[derive(Serialize, Deserialize)]
struct Sleeper {
    state: Carried,
    addresses: [String; 2],
    times: [i64; 2],
    silencing: u32,
    block: Option<CarriedBlock>,
    replica: Option<CarriedReplica>,
    /// A part of a command, or those behind a blocked one.
    #[serde(with = "serde_bytes")]
    input: Vec<u8>,
}

impl Server {
    /// Logs what is only in memory. Returns false if there is something that cannot be.
    pub fn prepare_to_sleep(&mut self) -> bool {
        let can_sleep = self.pause.is_none() && !self.scripts.is_unfinished();
        if can_sleep {
            self.note_scripts();
            if !self.replication.replicas.is_empty() {
                self.note_position();
            }
        }
        can_sleep
    }

    /// `None` while the connection is in the middle of something that cannot be carried.
    pub fn put_to_sleep(&self, handle: Handle) -> Option<Vec<u8>> {
        let (client, block) = (&self.clients[handle], self.carry_block(handle));
        let (state, replica) = (self.carry(handle), self.carry_replica(handle));
        let is_busy = client.closing
            || state.transfers
            || client.greeting.is_some()
            || !client.outbox.is_empty()
            || client.block.is_some() != block.is_some()
            || client.mode.contains(Mode::REPLICA) != replica.is_some();
        let sleeper = Sleeper {
            state,
            addresses: [client.origin.peer().into(), client.origin.local().into()],
            times: [client.created, client.last_active],
            silencing: (client.mode & SILENCING).bits(),
            block,
            replica,
            input: client.input[client.input_start..].into(),
        };
        (!is_busy).then(|| postcard::to_allocvec(&sleeper).expect("plain data"))
    }

    /// Blocked commands queue up in the order given. A connection that cannot be as it was is closed.
    pub fn wake(&mut self, sleepers: &[impl AsRef<[u8]>]) -> Vec<Handle> {
        let sleepers: Vec<Option<Sleeper>> =
            sleepers.iter().map(|it| postcard::from_bytes(it.as_ref()).ok()).collect();
        let mut reconnect =
            |it: &Option<Sleeper>| self.reconnect(it.as_ref().map_or(&Carried::default(), |it| &it.state));
        let handles: Vec<_> = sleepers.iter().map(&mut reconnect).collect();
        for (&handle, sleeper) in handles.iter().zip(sleepers) {
            let Some(Sleeper { state, addresses: [peer, local], times, silencing, block, replica, input }) =
                sleeper
            else {
                self.close(handle);
                continue;
            };
            self.restore(handle, &state);
            self.clients[handle].origin = Origin::Remote { peer, local };
            if self.clients[handle].closing {
                continue;
            }
            block.inspect(|block| self.block_again(handle, block));
            let client = &mut self.clients[handle];
            client.mode.insert(Mode::from_bits_truncate(silencing));
            (client.input, [client.created, client.last_active]) = (input, times);
            replica.into_iter().for_each(|replica| self.restore_replica(handle, replica));
        }
        handles
    }
}
