//! The state of each connection.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use super::outbox::Outbox;
use crate::resp::{Protocol, RequestParser};

/// A connection's slot. Slots are reused, unlike the ids that CLIENT ID shows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Handle(pub u32);

#[derive(Default)]
pub enum Origin {
    /// The program that opened the store. It has the data already, so it needs no password.
    #[default]
    Local,
    Remote {
        peer: String,
        local: String,
    },
}

/// Why a connection's command has no reply yet. Its later commands wait behind it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    /// Until this many snapshots have finished.
    Save(u64),
}

#[derive(Default)]
pub struct Client {
    pub id: u64,
    pub origin: Origin,
    pub database: usize,
    pub protocol: Protocol,
    pub authenticated: bool,
    pub name: Vec<u8>,
    pub library_name: Vec<u8>,
    pub library_version: Vec<u8>,
    pub block: Option<Block>,
    /// No more commands run, and the connection ends once its output has gone.
    pub closing: bool,
    /// The host cannot take more output for now.
    pub congested: bool,
    /// Bytes that are not a whole command yet, or whose turn has not come; those before `input_start`
    /// have been run.
    pub input: Vec<u8>,
    pub input_start: usize,
    pub parser: RequestParser,
    pub outbox: Outbox,
    is_ready: bool,
    is_held: bool,
}

impl Client {
    #[inline]
    pub fn can_run(&self) -> bool {
        self.block.is_none() && !self.closing && !self.congested
    }
}

#[derive(Default)]
pub struct Clients {
    slots: Vec<Option<Box<Client>>>,
    free: Vec<Handle>,
    last_id: u64,
    /// Connections that may have output to give or input to run.
    ready: VecDeque<Handle>,
    /// Connections whose output waits for the log.
    held: Vec<Handle>,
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

    /// How many connections there have ever been.
    pub fn total(&self) -> u64 {
        self.last_id
    }

    pub fn iter(&self) -> impl Iterator<Item = (Handle, &Client)> {
        (0..).zip(&self.slots).filter_map(|(index, slot)| Some((Handle(index), slot.as_deref()?)))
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
