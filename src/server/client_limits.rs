//! Turning remote connections away: too many, too far behind, idle, or unprotected.

use super::clients::Clients;
use super::config::OutputLimit;
use super::outbox::Outbox;
use super::{Client, Handle, Mode, Server};
use crate::keyspace::Clock;
use crate::memory;

/// How often connections are looked over while a limit depends on time. It is also how stale the
/// time of a connection's last command can be.
const SWEEP_MS: i64 = 1000;

/// Less than this is no backlog.
const SMALL_BUFFER: usize = 16 * 1024;

const UNPROTECTED: &[u8] = b"DENIED The default user has no password, so only connections from this machine \
    are accepted. Set a password, or turn protected-mode off.";

#[derive(Default)]
pub struct ClientLimits {
    pub(super) output: [OutputLimit; 3],
    /// The memory in use past which no connection may have a backlog.
    pub(super) ceiling: i64,
    pub(super) next_sweep: Option<i64>,
    /// How many connections have been ended for their output.
    pub overruns: u64,
}

impl ClientLimits {
    /// Whether a buffer must go because all of them together, each within its own limit, fill the memory.
    pub fn crowds_out(&self, len: usize) -> bool {
        len > SMALL_BUFFER && memory::used() > self.ceiling
    }

    fn output_of(&self, client: &Client) -> OutputLimit {
        let normal = self.output[OutputLimit::NORMAL];
        // Output that nobody asked for must have some limit, or one stalled reader would fill the memory.
        let is_unbounded = client.mode.intersects(Mode::MONITOR | Mode::TRACKING) && normal.hard == 0;
        if client.mode.intersects(Mode::REPLICA | Mode::LINK) {
            self.output[OutputLimit::REPLICA]
        } else if client.mode.contains(Mode::SUBSCRIBED) || is_unbounded {
            self.output[OutputLimit::PUBSUB]
        } else {
            normal
        }
    }
}

impl Clients {
    /// Ends a remote connection whose output, with `unqueued` more bytes, is over its limit. Returns whether
    /// it did.
    pub fn limit_output(&mut self, handle: Handle, unqueued: usize, clock: &mut Clock) -> bool {
        let limit = self.limits.output_of(&self[handle]);
        let is_crowded_out = self[handle].mode.intersects(Mode::SUBSCRIBED | Mode::MONITOR | Mode::TRACKING)
            && self.limits.crowds_out(self[handle].outbox.len());
        let client = &mut self[handle];
        let waiting = if client.origin.is_local() { 0 } else { (client.outbox.len() + unqueued) as i64 };
        let reaches = |limit: i64| (1..=waiting).contains(&limit);
        let since = reaches(limit.soft).then(|| client.behind_since.unwrap_or_else(|| clock.now()));
        client.behind_since = since;
        let is_over = reaches(limit.hard)
            || is_crowded_out && waiting > 0
            || since.is_some_and(|since| clock.now() - since > limit.soft_seconds.saturating_mul(1000));
        if is_over {
            self.end_for_output(handle);
        } else if since.is_some() {
            self.limits.next_sweep.get_or_insert(clock.now() + SWEEP_MS);
        }
        is_over
    }

    /// For a host that cannot tell what a connection has read: `sent` bytes have gone out since it was last heard.
    /// Only output that it did not ask for is limited so.
    pub fn limit_unconfirmed_output(&mut self, handle: Handle, sent: i64) {
        let client = &self[handle];
        let listens = client.mode.intersects(Mode::SUBSCRIBED | Mode::MONITOR | Mode::TRACKING);
        if listens && !client.closing && (1..=sent).contains(&self.limits.output_of(client).hard) {
            self.end_for_output(handle);
        }
    }

    fn end_for_output(&mut self, handle: Handle) {
        let client = &mut self[handle];
        client.outbox = Outbox::default();
        client.closing = true;
        client.behind_since = None;
        self.limits.overruns += 1;
        self.mark_ready(handle);
    }
}

/// `peer` is `host:port`, or starts with the path of a Unix socket.
fn is_on_this_machine(peer: &str) -> bool {
    ["127.", "[::1]", "[::ffff:127.", "/"].iter().any(|start| peer.starts_with(start))
}

impl Server {
    pub(super) fn check_new_connection(&mut self, handle: Handle) {
        let is_guarded = self.config.protected_mode && !self.config.bind.is_empty();
        let is_external = !is_on_this_machine(self.clients[handle].origin.peer());
        let refusal = if self.clients.len() as i64 > self.config.maxclients {
            b"ERR max number of clients reached"
        } else if is_guarded && is_external && self.acl.is_open() {
            UNPROTECTED
        } else {
            return self.schedule_idle_sweep();
        };
        self.stats.connections -= 1;
        self.stats.rejected_connections += 1;
        self.send(handle, |out| out.error(refusal));
        self.close(handle);
    }

    pub(super) fn schedule_idle_sweep(&mut self) {
        if self.config.timeout > 0 {
            self.clients.limits.next_sweep.get_or_insert(self.keys.clock.read() + SWEEP_MS);
        }
    }

    pub(super) fn sweep_clients_if_due(&mut self) {
        if self.clients.limits.next_sweep.take_if(|due| *due <= self.keys.now()).is_none() {
            return;
        }
        for handle in self.clients.matching(|client| !client.origin.is_local() && !client.closing) {
            let client = &self.clients[handle];
            let is_waiting = client.block.is_some()
                || client.mode.intersects(Mode::SUBSCRIBED | Mode::MONITOR | Mode::SERVER);
            let idle_seconds = (self.keys.now() - client.last_active - SWEEP_MS) / 1000;
            if !is_waiting && (1..=idle_seconds).contains(&self.config.timeout) {
                self.close(handle);
            } else if !self.clients.limit_output(handle, 0, &mut self.keys.clock) {
                self.schedule_idle_sweep();
            }
        }
    }
}
