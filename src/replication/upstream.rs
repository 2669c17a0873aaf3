//! A replica's link to its primary: dialling, watching it, and starting again.

use super::Address;
use super::applying::Stream;
use super::handshake::{Question, Transfer};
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
    Greeting(Vec<Question>),
    Asking,
    Transfer(Box<Transfer>),
    Streaming(Stream),
}

pub(super) struct Link {
    pub handle: Handle,
    pub stage: Stage,
    pub input: Vec<u8>,
    received: u64,
    /// The host will end it if it goes dead, so it needs no heartbeats.
    pub is_watched: bool,
    /// The offsets last reported, as applied and as flushed.
    reported: Option<[u64; 2]>,
}

/// Why a link ends.
pub(super) enum Failure {
    Passing(String),
    Lasting(String),
}

pub struct Upstream {
    pub address: Address,
    pub(super) link: Option<Link>,
    /// Why the last link ended, until the next has synced.
    pub error: Option<String>,
    is_stopped: bool,
    failures: u32,
    retry_at: i64,
    /// When the primary was last heard.
    pub heard_at: i64,
    /// `None` if the link has never been up.
    pub down_since: Option<i64>,
    /// The primary has asked what is on disk, and has yet to hear that this offset is.
    pub(super) owed_flush: Option<u64>,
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
            owed_flush: None,
        }
    }

    pub fn state(&self) -> LinkState {
        match self.link.as_ref().map(|link| &link.stage) {
            None if self.is_stopped => LinkState::Stopped,
            None => LinkState::Down,
            Some(Stage::Greeting(_) | Stage::Asking) => LinkState::Connecting,
            Some(Stage::Transfer(_)) => LinkState::Syncing,
            Some(Stage::Streaming(_)) => LinkState::Connected,
        }
    }

    /// How much has come over the present link.
    pub fn received(&self) -> u64 {
        self.link.as_ref().map_or(0, |link| link.received)
    }
}

impl Server {
    pub(super) fn announce_link(&mut self) {
        let state = self.replication.upstream.as_ref().map_or("none", |it| it.state().name());
        self.publish(Topic::Channel, CHANNEL, state.as_bytes());
    }

    /// Has a link that is not up start afresh, as the password may have changed or the fault been mended.
    pub fn redial(&mut self) {
        let is_idle = |it: &&Upstream| !matches!(it.state(), LinkState::Syncing | LinkState::Connected);
        if self.replication.upstream.as_deref().filter(is_idle).is_some() {
            self.hang_up_on_primary();
            let Some(upstream) = &mut self.replication.upstream else { return };
            (upstream.is_stopped, upstream.failures, upstream.retry_at, upstream.error) =
                (false, 0, i64::MIN, None);
            self.replication.wake_at(i64::MIN);
        }
    }

    pub(super) fn tend_upstream(&mut self, now: i64) {
        let Some(upstream) = self.replication.upstream.as_mut().filter(|it| !it.is_stopped) else { return };
        if let Some(Link { handle, .. }) = upstream.link {
            return self.hear_primary(handle, &[]);
        }
        let retry_at = upstream.retry_at.min(now + MAX_WEBSOCKET_PAUSE_MS);
        upstream.retry_at = retry_at;
        if retry_at > now {
            return self.replication.wake_at(retry_at);
        }
        upstream.heard_at = now;
        let url = upstream.address.url();
        let handle = self.dial(url);
        self.clients[handle].mode.insert(Mode::PRIMARY);
        let stage = self.greet_primary(handle);
        let link = Link { handle, stage, input: Vec::new(), received: 0, is_watched: false, reported: None };
        self.put_link(link);
        self.announce_link();
    }

    fn put_link(&mut self, link: Link) {
        self.replication.upstream.as_mut().expect("a replica").link = Some(link);
    }

    fn take_link(&mut self, handle: Handle) -> Option<Link> {
        self.replication.upstream.as_mut()?.link.take_if(|link| link.handle == handle)
    }

    /// Takes what the primary has sent, and goes as far with it as it may.
    pub(crate) fn hear_primary(&mut self, handle: Handle, bytes: &[u8]) {
        let Some(mut link) = self.take_link(handle) else { return };
        let stage = std::mem::discriminant(&link.stage);
        let outcome = self.ensure_room_to_follow(&mut link.input, bytes.len()).and_then(|()| {
            link.input.extend_from_slice(bytes);
            self.advance_link(&mut link)
        });
        let has_moved_on = stage != std::mem::discriminant(&link.stage);
        link.received += bytes.len() as u64;
        self.replication.counters.bytes_in += bytes.len() as u64;
        let (now, upstream) =
            (self.keys.clock.coarse(), self.replication.upstream.as_mut().expect("a replica"));
        if !bytes.is_empty() {
            upstream.heard_at = now;
        }
        upstream.link = Some(link);
        match (outcome, upstream.state()) {
            (Err(failure), _) => return self.end_link(failure),
            (_, LinkState::Connected) if has_moved_on => (upstream.error, upstream.failures) = (None, 0),
            (_, LinkState::Syncing) if has_moved_on => {}
            _ => return,
        }
        self.announce_link();
    }

    /// A replica evicts nothing and ignores `maxmemory`, so it stops short of what would end the store.
    fn ensure_room_to_follow(&self, input: &mut Vec<u8>, len: usize) -> Result<(), Failure> {
        let fits = self.room() > len as i64 && input.try_reserve(len).is_ok();
        let cause = "the primary's data does not fit in memory, beside any that a full sync replaces";
        if fits { Ok(()) } else { Err(Failure::Lasting(cause.into())) }
    }

    fn advance_link(&mut self, link: &mut Link) -> Result<(), Failure> {
        // The data is a script's alone until it ends, and stands still in a pause.
        let is_paused = self.pause.is_some() && self.replication.failover.is_none();
        if self.scripts.is_unfinished() {
            self.resume_replication();
            return Ok(());
        } else if is_paused {
            return Ok(());
        }
        self.advance_handshake(link)?;
        self.apply_stream(link)
    }

    pub(super) fn hang_up_on_primary(&mut self) {
        let Some(link) = self.replication.upstream.as_mut().and_then(|it| it.link.take()) else { return };
        if let Stage::Transfer(transfer) = link.stage {
            transfer.loader.discard(&mut self.keys);
            self.keys.discard(transfer.keys);
        }
        self.close(link.handle);
    }

    pub(crate) fn is_link_to_primary(&self, handle: Handle) -> bool {
        self.replication
            .upstream
            .as_ref()
            .and_then(|it| it.link.as_ref())
            .is_some_and(|it| it.handle == handle)
    }

    /// Does nothing unless the connection is the link.
    pub(crate) fn lose_link(&mut self, handle: Handle, cause: &str) {
        if self.is_link_to_primary(handle) {
            self.end_link(Failure::Passing(cause.into()));
        }
    }

    fn end_link(&mut self, failure: Failure) {
        let now = self.keys.clock.read();
        let Some(upstream) = &mut self.replication.upstream else { return };
        if upstream.state() == LinkState::Connected {
            upstream.down_since = Some(now);
        }
        let longest = if upstream.address.is_websocket() { MAX_WEBSOCKET_PAUSE_MS } else { MAX_PAUSE_MS };
        let pause = (FIRST_PAUSE_MS << upstream.failures.min(8)).min(longest);
        let retry_at = now + self.random.i64(pause / 2..=pause);
        upstream.is_stopped = matches!(failure, Failure::Lasting(_));
        let (Failure::Passing(cause) | Failure::Lasting(cause)) = failure;
        upstream.error = Some(cause.replace(char::is_control, " "));
        (upstream.failures, upstream.retry_at) = (upstream.failures.saturating_add(1), retry_at);
        self.replication.wake_at(retry_at);
        self.hang_up_on_primary();
        self.announce_link();
        self.abort_failover();
    }

    /// Once a second.
    pub(super) fn watch_upstream(&mut self, now: i64) {
        let Some(upstream) = self.replication.upstream.as_ref().filter(|it| it.link.is_some()) else {
            return;
        };
        let watched =
            upstream.link.as_ref().filter(|it| it.is_watched && upstream.state() == LinkState::Connected);
        let is_quiet = watched.is_some_and(|link| link.reported == Some(self.progress()));
        if watched.is_none() && (now - upstream.heard_at) / 1000 > self.config.repl_timeout {
            return self.end_link(Failure::Passing("the primary has been silent for 'repl-timeout'".into()));
        }
        if upstream.state() == LinkState::Connected {
            if !is_quiet {
                self.acknowledge_on_link();
            }
            if !self.config.replica_read_only && self.pause.is_none() {
                self.keys.expire_before(now - EXPIRY_GRACE_MS, 16 * 1024);
                self.report_notices();
            }
        }
    }

    fn progress(&self) -> [u64; 2] {
        [self.replication.history.offset(), self.saving.flushed.offset]
    }

    pub(super) fn acknowledge_on_link(&mut self) {
        let progress = self.progress();
        let link = self.replication.upstream.as_mut().and_then(|it| it.link.as_mut());
        if let Some(&mut Link { handle, stage: Stage::Streaming(_), ref mut reported, .. }) = link {
            *reported = Some(progress);
            self.acknowledge(handle);
        }
    }

    /// Like any output, it leaves only once the log has what it speaks of.
    pub(super) fn acknowledge(&mut self, link: Handle) {
        let [offset, flushed] = self.progress().map(|it| Text::from(it as i64));
        let words: [&[u8]; 5] = [b"REPLCONF", b"ACK", &offset, b"FACK", &flushed];
        self.send_command(link, &words[..if self.saving.enabled { 5 } else { 3 }]);
    }
}
