//! Starting, resetting and ending connections.

use super::{Client, Handle, Mode, Origin, Server, ServerEvent};
use crate::resp::{Protocol, Reply};

impl Server {
    pub fn connect(&mut self, origin: Origin) -> Handle {
        let mut client = Client::default();
        client.is_outsider = !origin.is_local();
        client.origin = origin;
        client.created = self.keys.clock.read();
        client.last_active = client.created;
        let handle = self.clients.add(client);
        self.stats.connections += 1;
        if !self.clients[handle].origin.is_local() {
            self.log_out(handle);
            self.check_new_connection(handle);
        }
        handle
    }

    /// A new local connection with the database and the rights of another.
    pub fn duplicate(&mut self, original: Handle) -> Handle {
        let handle = self.connect(Origin::Local);
        let Client { database, mode, is_outsider, ref user, .. } = self.clients[original];
        let (user, rights) = (user.clone(), mode & (Mode::UNAUTHENTICATED | Mode::RESTRICTED));
        let client = &mut self.clients[handle];
        client.database = database;
        client.is_outsider = is_outsider;
        client.user = user;
        client.mode = rights;
        handle
    }

    /// Hands a connection's blocked command to a new one, which ends with its reply, and frees the first.
    pub fn detach_block(&mut self, original: Handle) -> Option<Handle> {
        let blocked_call = self.clients[original].blocked_call.take();
        let block = self.take_block(original)?;
        let handle = self.duplicate(original);
        let Client { id, protocol, last_command, .. } = self.clients[original];
        let client = &mut self.clients[handle];
        client.waits_for = Some(id);
        client.protocol = protocol;
        client.last_command = last_command;
        client.blocked_call = blocked_call;
        self.set_block(handle, block);
        Some(handle)
    }

    /// Takes a connection out of everything that could send it something.
    fn withdraw(&mut self, handle: Handle) {
        self.forget_login(handle);
        self.take_block(handle);
        self.take_transaction(handle);
        self.pubsub.unsubscribe_all(&mut self.clients, handle);
        self.tracking.stop(&mut self.clients, handle);
        self.monitors.remove(handle);
        self.replication.waiters.retain(|waiter| *waiter != handle);
        if self.clients[handle].mode.intersects(Mode::REPLICA | Mode::LINK | Mode::SYNC) {
            self.notify_protocols(ServerEvent::Closed(handle));
        }
    }

    pub fn reset(&mut self, handle: Handle) {
        self.withdraw(handle);
        let client = &mut self.clients[handle];
        client.database = 0;
        client.protocol = Protocol::Resp2;
        client.mode = Mode::empty();
        client.name.clear();
        if client.user.is_some() {
            self.log_out(handle);
        }
    }

    /// Ends a connection once the replies that it has earned are out.
    pub fn close(&mut self, handle: Handle) {
        self.withdraw(handle);
        self.clients[handle].closing = true;
        self.clients.mark_ready(handle);
    }

    /// The host has dropped the connection.
    pub fn disconnect(&mut self, handle: Handle) {
        if self.clients.get_mut(handle).is_some() && !self.keep_for_script(handle) {
            self.withdraw(handle);
            self.drop_import(handle);
            self.dials.retain(|dial| *dial != handle);
            self.clients.remove(handle);
        }
    }

    pub fn shut_down(&mut self) {
        self.shutting_down = true;
        self.notify_protocols(ServerEvent::ShuttingDown);
        // The stream ends here, and replicas that have all of it can resume after a restart.
        if !self.gate.is_suspended() {
            self.feed_backlog();
            self.note_position();
        }
    }

    /// Whether the host should ask for output.
    #[inline]
    pub fn has_output(&self) -> bool {
        self.clients.any_ready() || self.protocols.has_output || !self.dials.is_empty()
    }

    /// Queues a late reply.
    pub fn send(&mut self, handle: Handle, write: impl FnOnce(&mut Reply)) {
        let client = &mut self.clients[handle];
        client.last_active = self.keys.clock.coarse();
        if !client.mode.contains(Mode::REPLY_OFF) {
            client.outbox.write(client.protocol, write);
        }
        self.clients.mark_ready(handle);
    }
}
