//! A device's connection to its server: what it sends, and when it gives the connection up.

use std::collections::VecDeque;

use super::Device;
use super::comparison::Comparison;
use super::status::{Code, Problem};
use crate::resp::Args;
use crate::server::{Handle, Mode, ProtocolKind, Server};
use crate::sync::message::{Hello, Push, Up, VERSION, WINDOW, bytes, encode};
use crate::sync::mutation::Mutation;
use crate::sync::values;

const HEARTBEAT_MS: i64 = 15_000;
const MAX_SILENCE_MS: i64 = 45_000;
/// A server says nothing until it has all of a message, and a slow network takes a millisecond for so many bytes.
const SLOWEST_BYTES_PER_MS: usize = 8;
/// A server that has to wait for a mutation reads its batch again.
const BATCH_BYTES: usize = 4096;
const MAX_BYTES_ON_THEIR_WAY: usize = 2 << 20;
/// One turn of the event loop sends about this much.
const SLICE_BYTES: usize = 256 * 1024;

pub struct Link {
    pub handle: Handle,
    pub input: Vec<u8>,
    /// There may be a whole message in it.
    pub has_unread: bool,
    pub heard_at: i64,
    /// The host will end it if it goes dead, so it needs no heartbeats.
    pub is_watched: bool,
    pinged_at: i64,
    /// Logins that have no reply yet.
    pub logins: u32,
    /// `None` until the server has welcomed the device.
    pub round: Option<u32>,
    pub comparison: Option<Comparison>,
    /// As the server has said. `None` until it has.
    pub decided: Option<u64>,
    next_to_send: u64,
    /// For each batch with no outcome: its last mutation and its size.
    on_their_way: VecDeque<(u64, usize)>,
    /// When mutations may be sent.
    pub stalled_until: i64,
    sent_ticket: u64,
    /// The latest ticket that the server has answered.
    pub answered_ticket: u64,
    /// Bytes sent since the server was last heard.
    pub unanswered: usize,
}

impl Link {
    pub fn send(&mut self, s: &mut Server, message: &Up) {
        let message = encode(message, vec![VERSION]);
        self.unanswered += message.len();
        s.send_command(self.handle, &[b"MINIUM", b"SYNC", &message]);
    }

    /// The mutations on their way have been passed over.
    pub fn stall(&mut self, until: i64) {
        (self.stalled_until, self.next_to_send) = (until, 0);
        self.on_their_way.clear();
    }

    fn bytes_on_their_way(&self) -> usize {
        self.on_their_way.iter().map(|(_, bytes)| bytes).sum()
    }

    fn silent_until(&self) -> i64 {
        let bytes = self.unanswered.max(self.bytes_on_their_way());
        self.heard_at + MAX_SILENCE_MS + (bytes / SLOWEST_BYTES_PER_MS) as i64
    }

    fn needs_heartbeats(&self) -> bool {
        !self.is_watched || self.round.is_none()
    }

    pub fn due(&self) -> i64 {
        if self.has_unread || self.comparison.as_ref().is_some_and(|it| !it.is_done) {
            return i64::MIN;
        }
        let heartbeat = (self.pinged_at + HEARTBEAT_MS).min(self.silent_until());
        let stall = Some(self.stalled_until).filter(|time| *time != i64::MIN);
        stall.unwrap_or(i64::MAX).min(if self.needs_heartbeats() { heartbeat } else { i64::MAX })
    }
}

impl Device {
    /// Connects, or logs in again on the present link. `login` is the command for that, if there is one.
    pub(super) fn log_in(&mut self, s: &mut Server, login: Args) {
        let is_new = self.link.is_none();
        let link = self.link.get_or_insert_with(|| {
            let handle = s.dial(ProtocolKind::Device, self.settings.url.clone());
            s.clients[handle].mode.insert(Mode::SYNC);
            let now = s.keys.clock.read();
            Link {
                handle,
                input: Vec::new(),
                has_unread: false,
                heard_at: now,
                is_watched: false,
                pinged_at: now,
                logins: 0,
                round: None,
                comparison: None,
                decided: None,
                next_to_send: 0,
                on_their_way: VecDeque::new(),
                stalled_until: i64::MIN,
                sent_ticket: 0,
                answered_ticket: 0,
                unanswered: 0,
            }
        });
        if !login.is_empty() {
            link.logins += 1;
            s.send_command(link.handle, login);
        }
        if is_new {
            let hello = Hello {
                device: self.settings.id,
                user: self.settings.user.clone(),
                position: self.progress.position,
                whole_under: self.settings.rights.clone().filter(|_| self.progress.is_whole),
                settled: self.queue.settled(),
                sent: self.progress.sent,
                local: self.rules.local.clone(),
                libraries: s.scripts.library_sources().iter().map(|source| values::hash(source)).collect(),
            };
            link.send(s, &Up::Hello(hello));
        }
    }

    pub(super) fn close_link(&mut self, s: &mut Server) {
        if let Some(link) = self.link.take() {
            s.close(link.handle);
        }
        s.protocols.has_output = true;
    }

    /// Ends any link, and tries again after a pause.
    pub(super) fn fail(&mut self, s: &mut Server, problem: Problem) {
        self.close_link(s);
        self.problem = Some(problem);
        self.dialling.back_off(s);
    }

    pub(super) fn keep_link_alive(&mut self, s: &mut Server, now: i64) {
        let Some(link) = &mut self.link else { return };
        if link.stalled_until != i64::MIN && link.stalled_until <= now {
            link.stalled_until = i64::MIN;
        }
        if !link.needs_heartbeats() {
            return;
        }
        // The clock may have been set back.
        (link.heard_at, link.pinged_at) = (link.heard_at.min(now), link.pinged_at.min(now));
        if link.silent_until() <= now {
            self.fail(s, Problem::new(Code::Network, "The server has stopped answering"));
        } else if link.pinged_at + HEARTBEAT_MS <= now {
            link.pinged_at = now;
            if link.round.is_some() {
                link.send(s, &Up::Ping { ticket: link.sent_ticket, settled: self.queue.settled() });
            }
        }
    }

    /// Sends the next mutations, and asks for the confirmation that the app waits for.
    pub(super) fn upload(&mut self, s: &mut Server) {
        let Some(link) = &mut self.link else { return };
        let Some(decided) = link.decided else { return };
        let settled = self.queue.settled();
        while link.on_their_way.pop_front_if(|(last, _)| *last <= decided).is_some() {}
        link.next_to_send = link.next_to_send.max(decided + 1);
        let end = self.queue.next_number().min(settled + WINDOW + 1);
        let (mut waiting, mut sent) = (link.bytes_on_their_way(), 0);
        while link.next_to_send < end && link.stalled_until == i64::MIN && waiting < MAX_BYTES_ON_THEIR_WAY {
            if sent >= SLICE_BYTES {
                self.due = i64::MIN;
                return;
            }
            let (mut encoded, mut ends) = (Vec::new(), vec![0]);
            let first = link.next_to_send;
            while link.next_to_send < end && encoded.len() < BATCH_BYTES {
                // A server that has gone back may want one again that it had decided.
                let pending = self.queue.get(link.next_to_send);
                encoded = encode(pending.map_or(&Mutation::default(), |it| &it.mutation), encoded);
                ends.push(encoded.len());
                link.next_to_send += 1;
            }
            let last = link.next_to_send - 1;
            if last > self.progress.sent {
                // Like all output, the batch leaves only once this is stored.
                self.progress.sent = last;
                self.progress.store(s);
            }
            let mutations = (first..).zip(ends.windows(2).map(|it| bytes(&encoded[it[0]..it[1]]))).collect();
            link.send(s, &Up::Push(Push { settled, now: s.keys.clock.read(), mutations }));
            link.on_their_way.push_back((last, encoded.len()));
            (waiting, sent) = (waiting + encoded.len(), sent + encoded.len());
        }
        if link.sent_ticket < self.tickets {
            link.sent_ticket = self.tickets;
            link.send(s, &Up::Ping { ticket: self.tickets, settled });
        }
    }
}
