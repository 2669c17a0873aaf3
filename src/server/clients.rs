//! All connections, and which of them the host should attend to.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use super::client_limits::ClientLimits;
use super::{Client, ClientRef, Handle};
use crate::keyspace::Clock;
use crate::resp::Reply;

#[derive(Default)]
pub struct Clients {
    slots: Vec<Option<Box<Client>>>,
    free: Vec<Handle>,
    pub last_id: u64,
    /// Connections that may have output to give or input to run.
    ready: VecDeque<Handle>,
    /// Connections whose output waits for the log.
    held: Vec<Handle>,
    pub limits: ClientLimits,
}

impl Clients {
    pub fn add(&mut self, client: Client) -> Handle {
        self.last_id += 1;
        let handle = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            Handle(self.slots.len() as u32 - 1)
        });
        self.slots[handle.0 as usize] = Some(Box::new(Client { id: self.last_id, ..client }));
        handle
    }

    pub fn remove(&mut self, handle: Handle) {
        if self.slots.get_mut(handle.0 as usize).and_then(Option::take).is_some() {
            self.free.push(handle);
        }
    }

    #[inline]
    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut Client> {
        self.slots.get_mut(handle.0 as usize)?.as_deref_mut()
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (Handle, &Client)> {
        (0..).zip(&self.slots).filter_map(|(index, slot)| Some((Handle(index), slot.as_deref()?)))
    }

    pub fn matching(&self, accept: impl Fn(&Client) -> bool) -> Vec<Handle> {
        self.iter().filter(|(_, client)| accept(client)).map(|(handle, _)| handle).collect()
    }

    pub fn find(&self, wanted: ClientRef) -> Option<&Client> {
        self.slots[wanted.handle.0 as usize].as_deref().filter(|client| client.id == wanted.id)
    }

    /// Queues a message that the connection did not ask for.
    pub fn push(&mut self, handle: Handle, clock: &mut Clock, write: impl FnOnce(&mut Reply)) {
        let client = &mut self[handle];
        if !client.closing {
            client.outbox.write(client.protocol, write);
            self.limit_output(handle, 0, clock);
            self.mark_ready(handle);
        }
    }

    pub fn mark_ready(&mut self, handle: Handle) {
        if !std::mem::replace(&mut self[handle].is_ready, true) {
            self.ready.push_back(handle);
        }
    }

    #[inline]
    pub fn any_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn next_ready(&mut self) -> Option<Handle> {
        loop {
            let handle = self.ready.pop_front()?;
            if self.get_mut(handle).is_some_and(|client| std::mem::take(&mut client.is_ready)) {
                return Some(handle);
            }
        }
    }

    pub fn mark_held(&mut self, handle: Handle) {
        if !std::mem::replace(&mut self[handle].is_held, true) {
            self.held.push(handle);
        }
    }

    pub fn is_held(&self, handle: Handle) -> bool {
        self[handle].is_held
    }

    /// A commit starts, and all output so far depends on nothing later.
    pub fn seal_output(&mut self) {
        for handle in self.held.iter().chain(&self.ready) {
            if let Some(client) = &mut self.slots[handle.0 as usize] {
                client.outbox.seal();
            }
        }
    }

    /// The commit has finished.
    pub fn release_output(&mut self) {
        for handle in std::mem::take(&mut self.held) {
            if let Some(client) = self.get_mut(handle) {
                client.is_held = false;
                client.outbox.release_sealed();
                self.mark_ready(handle);
            }
        }
    }
}

impl Index<Handle> for Clients {
    type Output = Client;

    #[inline]
    fn index(&self, handle: Handle) -> &Client {
        self.slots[handle.0 as usize].as_deref().expect("no such connection")
    }
}

impl IndexMut<Handle> for Clients {
    #[inline]
    fn index_mut(&mut self, handle: Handle) -> &mut Client {
        self.get_mut(handle).expect("no such connection")
    }
}
