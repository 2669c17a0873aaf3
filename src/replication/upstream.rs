//! A replica's link to its primary: dialling, watching it, and starting again.

use super::applying::Stream;
use super::handshake::{self, Success, Transfer};
use super::{KIND, Replication};
use crate::address::Address;
use crate::server::{Handle, Mode, Server, Topic};
use crate::text::element::Text;

/// Each change of the link's state is published here, to this store's subscribers only.
const CHANNEL: &[u8] = b"__minium__:replication";

const FIRST_PAUSE_MS: i64 = 50;
const MAX_PAUSE_MS: i64 = 1000;
/// Browsers are many, and are offline for long.
const MAX_WEBSOCKET_PAUSE_MS: i64 = 5000;
/// How long a writable replica leaves an expired key to its primary, before it takes the key for its own.
const EXPIRY_GRACE_MS: i64 = 60_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkState {
    /// Between tries.
    Down,
    Connecting,
    Syncing,
    Connected,
    /// Trying again would only meet the same fault.
    Stopped,
}

impl LinkState {
    pub fn name(self) -> &'static str {
        ["down", "connecting", "syncing", "connected", "stopped"][self as usize]
    }
}

pub(super) enum Stage {
    /// With the replies that are still to come, last first.
    Handshake(Vec<Success>),
    /// PSYNC has been sent.
    Psync,
    Transfer(Box<Transfer>),
    Streaming(Stream),
}

pub(super) struct PrimaryLink {
    pub handle: Handle,
    pub stage: Stage,
    pub input: Vec<u8>,
    received: u64,
    /// The host will end it if it goes dead, so it needs no heartbeats.
    pub is_watched: bool,
    /// The offsets last reported, as applied and as flushed.
    reported: Option<[u64; 2]>,
    /// The primary has asked what is on disk, and has yet to hear that this offset is.
    pub owed_flush: Option<u64>,
}

/// Why a link ends.
pub(super) enum Failure {
    Transient(String),
    Permanent(String),
}

pub struct Upstream {
    pub address: Address,
    link: Option<PrimaryLink>,
    /// Why the last link ended, until the next has synced.
    pub error: Option<String>,
    is_stopped: bool,
    failures: u32,
    retry_at: i64,
    /// When the primary was last heard.
    pub heard_at: i64,
    /// `None` if the link has never been up.
    pub down_since: Option<i64>,
}

impl Upstream {
    pub(super) fn new(address: Address) -> Self {
        Self {
            address,
            link: None,
            error: None,
            is_stopped: false,
            failures: 0,
            retry_at: i64::MIN,
            heard_at: 0,
            down_since: None,
        }
    }

    pub fn state(&self) -> LinkState {
        match self.link.as_ref().map(|link| &link.stage) {
            None if self.is_stopped => LinkState::Stopped,
            None => LinkState::Down,
            Some(Stage::Handshake(_) | Stage::Psync) => LinkState::Connecting,
            Some(Stage::Transfer(_)) => LinkState::Syncing,
            Some(Stage::Streaming(_)) => LinkState::Connected,
        }
    }

    /// How much has come over the present link.
    pub fn received(&self) -> u64 {
        self.link.as_ref().map_or(0, |link| link.received)
    }
}

/// How much of the stream has been applied, and how much flushed.
fn progress(s: &Server) -> [u64; 2] {
    [s.replication.history.offset(), s.saving.flushed.offset]
}

impl PrimaryLink {
    /// Like any output, it leaves only once the log has what it speaks of.
    pub fn acknowledge(&self, s: &mut Server) {
        let [offset, flushed] = progress(s).map(|it| Text::from(it as i64));
        let words: [&[u8]; 5] = [b"REPLCONF", b"ACK", &offset, b"FACK", &flushed];
        s.send_command(self.handle, &words[..if s.saving.enabled { 5 } else { 3 }]);
    }

    fn report_progress(&mut self, s: &mut Server) {
        self.reported = Some(progress(s));
        self.acknowledge(s);
    }

    /// Follows a flush, which the primary may be waiting to hear of.
    pub fn report_flush(&mut self, s: &mut Server) {
        if self.owed_flush.take_if(|owed| *owed <= s.saving.flushed.offset).is_some() {
            self.report_progress(s);
        }
    }
}

impl Replication {
    pub(super) fn link(&mut self) -> Option<&mut PrimaryLink> {
        self.upstream.as_mut()?.link.as_mut()
    }

    pub(super) fn announce_link(&self, s: &mut Server) {
        let state = self.upstream.as_ref().map_or("none", |it| it.state().name());
        s.publish(Topic::Channel, CHANNEL, state.as_bytes());
    }

    /// Has a link that is not up start afresh, as the password may have changed or the fault been mended.
    pub(super) fn reconnect(&mut self, s: &mut Server) {
        let Some(upstream) = &mut self.upstream else { return };
        if !matches!(upstream.state(), LinkState::Syncing | LinkState::Connected) {
            upstream.is_stopped = false;
            upstream.failures = 0;
            upstream.retry_at = i64::MIN;
            upstream.error = None;
            self.close_link(s);
            self.wake_at(i64::MIN);
        }
    }

    /// Goes on with the link, or dials one when the pause after the last is over.
    pub(super) fn keep_link(&mut self, s: &mut Server, now: i64) {
        let Some(upstream) = self.upstream.as_mut().filter(|it| !it.is_stopped) else { return };
        if upstream.link.is_some() {
            self.receive(s, &[]);
            return self.advance_link(s);
        }
        let retry_at = upstream.retry_at.min(now + MAX_WEBSOCKET_PAUSE_MS);
        upstream.retry_at = retry_at;
        if retry_at > now {
            return self.wake_at(retry_at);
        }
        upstream.heard_at = now;
        let handle = s.dial(KIND, upstream.address.url());
        s.clients[handle].mode.insert(Mode::PRIMARY);
        upstream.link = Some(PrimaryLink {
            handle,
            stage: handshake::start(s, handle),
            input: Vec::new(),
            received: 0,
            is_watched: false,
            reported: None,
            owed_flush: None,
        });
        self.announce_link(s);
    }

    /// A replica evicts nothing and ignores `maxmemory`, so it stops short of what would end the store.
    pub(super) fn receive(&mut self, s: &mut Server, bytes: &[u8]) {
        let Some(Upstream { link: Some(link), heard_at, .. }) = &mut self.upstream else { return };
        link.received += bytes.len() as u64;
        s.replication.counters.bytes_in += bytes.len() as u64;
        if !bytes.is_empty() {
            *heard_at = s.keys.clock.coarse();
        }
        if s.room() > bytes.len() as i64 && link.input.try_reserve(bytes.len()).is_ok() {
            link.input.extend_from_slice(bytes);
        } else {
            let cause = "the primary's data does not fit in memory, beside any that a full sync replaces";
            self.end_link(s, Failure::Permanent(cause.into()));
        }
    }

    /// Goes as far as it may with what the primary has sent.
    pub(super) fn advance_link(&mut self, s: &mut Server) {
        let Some(upstream) = &mut self.upstream else { return };
        let earlier = upstream.state();
        let Some(link) = &mut upstream.link else { return };
        // The data stands still in a pause.
        if s.pause.is_some() && self.failover.is_none() {
            return;
        }
        let outcome = link.advance_handshake(s, &mut self.replicas, &mut self.failover);
        if let Err(failure) = outcome.and_then(|()| link.apply_stream(s, &mut self.replicas)) {
            return self.end_link(s, failure);
        }
        if upstream.state() == earlier {
            return;
        }
        if upstream.state() == LinkState::Connected {
            upstream.error = None;
            upstream.failures = 0;
        }
        self.announce_link(s);
    }

    pub(super) fn close_link(&mut self, s: &mut Server) {
        let Some(link) = self.upstream.as_mut().and_then(|it| it.link.take()) else { return };
        if let Stage::Transfer(transfer) = link.stage {
            transfer.loader.discard(&mut s.keys);
            s.keys.discard(transfer.keys);
        }
        s.close(link.handle);
    }

    pub(super) fn end_link(&mut self, s: &mut Server, failure: Failure) {
        let now = s.keys.clock.read();
        let Some(upstream) = &mut self.upstream else { return };
        if upstream.state() == LinkState::Connected {
            upstream.down_since = Some(now);
        }
        let longest = if upstream.address.is_websocket() { MAX_WEBSOCKET_PAUSE_MS } else { MAX_PAUSE_MS };
        let pause = (FIRST_PAUSE_MS << upstream.failures.min(8)).min(longest);
        let retry_at = now + s.random.i64(pause / 2..=pause);
        upstream.is_stopped = matches!(failure, Failure::Permanent(_));
        let (Failure::Transient(cause) | Failure::Permanent(cause)) = failure;
        upstream.error = Some(cause.replace(char::is_control, " "));
        upstream.failures = upstream.failures.saturating_add(1);
        upstream.retry_at = retry_at;
        self.wake_at(retry_at);
        self.close_link(s);
        self.announce_link(s);
        self.abort_failover(s);
    }

    /// Once a second: the timeout and the heartbeat.
    pub(super) fn check_primary(&mut self, s: &mut Server, now: i64) {
        let Some(Upstream { link: Some(link), heard_at, .. }) = &mut self.upstream else { return };
        let is_up = matches!(link.stage, Stage::Streaming(_));
        let is_watched = is_up && link.is_watched;
        if !is_watched && (now - *heard_at) / 1000 > s.config.repl_timeout {
            let cause = "the primary has been silent for 'repl-timeout'";
            return self.end_link(s, Failure::Transient(cause.into()));
        }
        if !is_up {
            return;
        }
        if !is_watched || link.reported != Some(progress(s)) {
            link.report_progress(s);
        }
        if !s.config.replica_read_only && s.pause.is_none() {
            s.keys.expire_before(now - EXPIRY_GRACE_MS, 16 * 1024);
            s.report_notices();
        }
    }
}
