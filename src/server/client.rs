//! The state of one connection.

use std::rc::Rc;

use bitflags::bitflags;

use super::acl::User;
use super::blocked_calls::BlockedCall;
use super::outbox::Outbox;
use super::pubsub::Subscriptions;
use super::stats::Traffic;
use super::transactions::Transaction;
use super::{Block, Import, Presence, ProtocolKind, ReplicaOptions, SnapshotReader, TrackingOptions};
use crate::resp::{Protocol, RequestParser};
use crate::table::Command;

/// A connection's slot. Slots are reused, unlike the ids that CLIENT ID shows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Handle(pub u32);

/// A connection that may have gone since, and its slot been reused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ClientRef {
    pub handle: Handle,
    pub id: u64,
}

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

impl Origin {
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local)
    }

    pub fn peer(&self) -> &str {
        if let Self::Remote { peer, .. } = self { peer } else { "local:0" }
    }

    pub fn local(&self) -> &str {
        if let Self::Remote { local, .. } = self { local } else { "local:0" }
    }
}

bitflags! {
    /// Kept as bits, so that one test shows a connection to be an ordinary one.
    #[derive(Clone, Copy, Default)]
    pub struct Mode: u32 {
        const UNAUTHENTICATED = 1 << 0;
        const MULTI = 1 << 1;
        const SUBSCRIBED = 1 << 2;
        const MONITOR = 1 << 3;
        const WATCH_BROKEN = 1 << 4;
        const TRACKING = 1 << 5;
        /// CLIENT CACHING applies to the next command.
        const CACHING = 1 << 6;
        const REPLY_OFF = 1 << 7;
        const REPLY_SKIP = 1 << 8;
        const REPLY_SKIP_NEXT = 1 << 9;
        const NO_TOUCH = 1 << 10;
        const NO_EVICT = 1 << 11;
        /// The user lacks some command, key or channel.
        const RESTRICTED = 1 << 12;
        /// A replica of this store is at the other end.
        const REPLICA = 1 << 13;
        /// This store has dialled it.
        const LINK = 1 << 14;
        /// Another node of the cluster sends its messages here.
        const BUS = 1 << 15;
        const ASKING = 1 << 16;
        const READONLY = 1 << 17;
        /// The link to this store's primary.
        const PRIMARY = 1 << 18;
        /// It carries the sync protocol, at either end.
        const SYNC = 1 << 19;
    }
}

impl Mode {
    pub(super) const NEEDS_ADMISSION: Self = Self::UNAUTHENTICATED
        .union(Self::MULTI)
        .union(Self::SUBSCRIBED)
        .union(Self::MONITOR)
        .union(Self::REPLICA)
        .union(Self::RESTRICTED);
    /// The other end is a server, which no pause, idle timeout or CLIENT KILL TYPE normal concerns.
    pub const SERVER: Self = Self::REPLICA.union(Self::LINK).union(Self::BUS);
    pub(super) const LASTS_ONE_COMMAND: Self =
        Self::CACHING.union(Self::ASKING).union(Self::REPLY_SKIP).union(Self::REPLY_SKIP_NEXT);
}

#[derive(Default)]
pub struct Client {
    pub id: u64,
    pub origin: Origin,
    /// It is not local, or it works for a connection that is not.
    pub(super) is_outsider: bool,
    pub mode: Mode,
    /// `None` for a local connection that has never logged in, which may do anything.
    pub user: Option<Rc<User>>,
    pub database: usize,
    pub protocol: Protocol,
    pub name: Vec<u8>,
    pub library_name: Vec<u8>,
    pub library_version: Vec<u8>,
    /// Unix milliseconds.
    pub created: i64,
    pub last_active: i64,
    pub last_command: Option<&'static Command>,
    pub transaction: Transaction,
    pub watched: Vec<(usize, Box<[u8]>)>,
    /// Each with the fingerprint of its result.
    pub watched_searches: Vec<(super::StoredCommand, u64)>,
    pub subscriptions: Subscriptions,
    pub tracking: TrackingOptions,
    pub block: Option<Box<Block>>,
    pub(super) blocked_call: Option<Box<BlockedCall>>,
    /// How many bytes of messages the running command has caused before it began, by evicting keys.
    pub(super) early_messages: usize,
    pub export: Option<SnapshotReader>,
    pub import: Option<Import>,
    pub replica_options: Option<Box<ReplicaOptions>>,
    /// On a link: the protocol that has dialled it.
    pub link_owner: Option<ProtocolKind>,
    /// The id of the connection whose blocked command this one was made to carry.
    pub waits_for: Option<u64>,
    /// When its command times out, if that began with another engine.
    pub carried_deadline: Option<i64>,
    /// No more commands run, and the connection ends once its output has gone.
    pub closing: bool,
    pub presence: Presence,
    /// The host cannot take more output for now.
    pub congested: bool,
    /// Bytes that are not a whole command yet, or whose turn has not come; those before `input_start`
    /// have been run.
    pub input: Vec<u8>,
    pub input_start: usize,
    /// On a link: the replies that its [`super::CommandLink`] has yet to drop.
    pub(super) heard: Vec<u8>,
    pub parser: RequestParser,
    pub outbox: Outbox,
    pub traffic: Traffic,
    pub commands: u64,
    /// How many commands came as bytes, and in how many runs.
    pub pipelined: u64,
    pub pipelines: u64,
    /// Since when its output has been over the soft limit.
    pub(super) behind_since: Option<i64>,
    pub(super) is_ready: bool,
    pub(super) is_held: bool,
}

impl Client {
    /// The id that invalidations go to: 0 for this connection, -1 if it is not tracking.
    pub fn redirection(&self) -> i64 {
        let own = if self.mode.contains(Mode::TRACKING) { 0 } else { -1 };
        self.tracking.redirect.map_or(own, |target| target.id as i64)
    }

    #[inline]
    pub fn can_run(&self) -> bool {
        self.block.is_none() && !self.closing && !self.congested
    }
}
