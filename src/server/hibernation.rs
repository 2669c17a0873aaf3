//! For a host that drops the engine when it is idle, and keeps its sockets open: a Durable Object.

use serde::{Deserialize, Serialize};

use super::carried::{Carried, CarriedBlock};
use super::{Handle, HibernatedReplica, Mode, Origin, ProtocolKind, Server};

const SILENCING: Mode = Mode::REPLY_OFF.union(Mode::REPLY_SKIP).union(Mode::REPLY_SKIP_NEXT);

/// A remote connection, whole.
#[derive(Serialize, Deserialize)]
struct Hibernated {
    state: Carried,
    /// In the place of the state's user, if a token has logged it in.
    login: Option<Vec<u8>>,
    addresses: [String; 2],
    times: [i64; 2],
    silencing: u32,
    block: Option<CarriedBlock>,
    replica: Option<HibernatedReplica>,
    device: Option<Vec<u8>>,
    /// A part of a command, or those behind a blocked one.
    #[serde(with = "serde_bytes")]
    input: Vec<u8>,
}

/// A token must not be stored, even as a command that has yet to run.
fn may_hold_token(input: &[u8]) -> bool {
    let has = |word: &[u8]| input.windows(word.len()).any(|it| it.eq_ignore_ascii_case(word));
    has(b"minium") && has(b"token")
}

impl Server {
    /// Logs what is only in memory. Returns false if there is something that cannot be.
    pub fn prepare_to_sleep(&mut self) -> bool {
        let can_sleep = self.pause.is_none();
        if can_sleep {
            self.note_scripts();
            if self.replication.has_replicas {
                self.note_position();
            }
        }
        can_sleep
    }

    /// `None` while the connection is in the middle of something that cannot be carried.
    pub fn put_to_sleep(&self, handle: Handle) -> Option<Vec<u8>> {
        let (client, block) = (&self.clients[handle], self.carry_block(handle));
        let mut state = self.carry(handle);
        let login = self.acl.guard.as_ref().and_then(|guard| guard.put_to_sleep(self, handle));
        if login.is_some() {
            state.user.clear();
        }
        let replication = self.protocols.get(ProtocolKind::Replication);
        let replica = replication.and_then(|it| it.hibernate_replica(self, handle));
        let device = self.protocols.get(ProtocolKind::Hub).and_then(|it| it.hibernate_device(self, handle));
        let is_busy = client.closing
            || client.mode.contains(Mode::SYNC) != device.is_some()
            || state.transfers
            || self.acl.guard.is_some() && may_hold_token(&client.input[client.input_start..])
            || client.replica_options.is_some()
            || !client.outbox.is_empty()
            || client.block.is_some() != block.is_some()
            || client.mode.contains(Mode::REPLICA) != replica.is_some();
        let connection = Hibernated {
            state,
            login,
            addresses: [client.origin.peer().into(), client.origin.local().into()],
            times: [client.created, client.last_active],
            silencing: (client.mode & SILENCING).bits(),
            block,
            replica,
            device,
            input: client.input[client.input_start..].into(),
        };
        (!is_busy).then(|| postcard::to_allocvec(&connection).expect("plain data"))
    }

    /// Blocked commands queue up in the order given. A connection that cannot be as it was is closed.
    pub fn wake(&mut self, connections: &[impl AsRef<[u8]>]) -> Vec<Handle> {
        let connections: Vec<Option<Hibernated>> =
            connections.iter().map(|it| postcard::from_bytes(it.as_ref()).ok()).collect();
        let mut reconnect =
            |it: &Option<Hibernated>| self.reconnect(it.as_ref().map_or(&Carried::default(), |it| &it.state));
        let handles: Vec<_> = connections.iter().map(&mut reconnect).collect();
        for (&handle, connection) in handles.iter().zip(connections) {
            let Some(Hibernated {
                state,
                login,
                addresses: [peer, local],
                times,
                silencing,
                block,
                replica,
                device,
                input,
            }) = connection
            else {
                self.close(handle);
                continue;
            };
            self.restore(handle, &state);
            self.clients[handle].origin = Origin::Remote { peer, local };
            if let Some(login) = &login
                && !self.acl.guard.clone().is_some_and(|guard| guard.wake(self, handle, login))
            {
                self.close(handle);
            }
            if self.clients[handle].closing {
                continue;
            }
            if let Some(block) = &block {
                // The guard has admitted it already.
                self.gate.is_lifted = login.is_some();
                self.block_again(handle, block);
                self.gate.is_lifted = false;
            }
            let client = &mut self.clients[handle];
            client.mode.insert(Mode::from_bits_truncate(silencing));
            client.input = input;
            [client.created, client.last_active] = times;
            if let Some(replica) = replica {
                let woken =
                    self.run_protocol(ProtocolKind::Replication, |it, s| it.wake_replica(s, handle, replica));
                // With no stored position replication has not started, and there is no stream to go on with.
                if woken.is_none() {
                    self.close(handle);
                }
            }
            if let Some(device) = device
                && self.run_protocol(ProtocolKind::Hub, |it, s| it.wake_device(s, handle, &device)).is_none()
            {
                self.close(handle);
            }
        }
        handles
    }
}
