//! What tabs send each other: a byte that names the protocol, and then values in postcard's encoding.

use serde::{Deserialize, Serialize};

use super::TabId;
use crate::server::carried::{Carried, CarriedBlock};

/// Any change to this file's types needs a new number.
pub const PROTOCOL: u8 = 3;
/// The second byte of an announcement, in every protocol.
const ANNOUNCEMENT: u8 = 0;

/// Numbers the connections of one member.
pub type SessionId = u32;

#[derive(Serialize, Deserialize)]
pub enum Message {
    Announcement(Announcement),
    /// Asks the leader for an announcement.
    Probe,
    Join(Join),
    /// From the tab whose leader has ended.
    Failed {
        leader: TabId,
        fault: Fault,
    },
    /// [`Request`]s follow.
    Up(Membership),
    /// [`Event`]s follow.
    Down(Membership),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Announcement {
    pub leader: TabId,
    /// The tab that it runs in.
    pub tab: TabId,
    pub epoch: u64,
    /// Tells the store from an earlier one of the same name, and seeds its hash.
    pub store: u64,
    pub format: u16,
    /// The version of the data that its tab expects.
    pub version: u32,
    pub timeout: u32,
}

/// From a member's joining a leader to its leaving. A message of any other membership is ignored.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    pub leader: TabId,
    pub tab: TabId,
    pub number: u32,
    /// The tab was put aside at some time, so its receipts may have been dropped.
    pub after_absence: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Join {
    pub membership: Membership,
    /// It has never been served.
    pub is_new: bool,
    /// Its `appendfsync`. The strictest that any tab asks for applies.
    pub durability: usize,
    pub keeps_copy: bool,
    /// The version of the data that it expects.
    pub version: u32,
    pub sessions: Vec<Opening>,
}

#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub session: SessionId,
    pub state: Carried,
    pub parked: Vec<Parked>,
    /// The first ticket that the member has not heard of.
    pub next_ticket: u32,
}

/// A blocked command, whose reply comes out of turn.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parked {
    pub ticket: u32,
    pub block: CarriedBlock,
    /// As its batch had it.
    pub sent_at: i64,
    /// The engine trapped while it waited.
    pub fault: Option<Fault>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Fault {
    /// A commit found no room. One that only deletes may find some.
    Full,
    Storage(String),
    Trap(String),
}

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    Open(Opening),
    #[serde(borrow)]
    Run(Batch<'a>),
    Close(SessionId),
    /// The reply to a parked command has arrived.
    Forget(SessionId, u32),
    /// So many of the session's batches have been answered.
    Confirm(SessionId, u32),
    /// So many more bytes that were not asked for have arrived.
    Received(usize),
    Remote(SessionId, #[serde(borrow)] RemoteEvent<'a>),
}

/// How far a remote client's output runs ahead of what its member has passed on.
pub const REMOTE_WINDOW: usize = 1 << 20;

/// What happens to a remote client that reaches the store through a member.
#[derive(Serialize, Deserialize)]
pub enum RemoteEvent<'a> {
    Open {
        peer: &'a str,
        local: &'a str,
    },
    Bytes(#[serde(with = "serde_bytes")] &'a [u8]),
    /// So much more of its output has been passed on.
    Taken(usize),
    /// It will send no more.
    End,
    Close,
}

/// A session sends its next batch only once it has the answer to the last.
#[derive(Serialize, Deserialize)]
pub struct Batch<'a> {
    pub session: SessionId,
    pub number: u32,
    /// When it was first sent, by the member's clock.
    pub sent_at: i64,
    /// It may have run already.
    pub is_repeat: bool,
    /// What ended the leader that it was last sent to.
    pub fault: Option<Fault>,
    #[serde(with = "serde_bytes")]
    pub commands: &'a [u8],
}

#[derive(Serialize, Deserialize)]
pub enum Event<'a> {
    Welcome,
    /// A welcome for the leader's own tab alone, which is to upgrade the data. A plain one follows once that is stored.
    Upgrade,
    /// The data has this version, which is newer than the member's.
    Outdated(u32),
    /// The membership is over, and the member may join again.
    Dismissed,
    Answer(SessionId, #[serde(borrow)] Answer<'a>),
    /// The reply to a parked command.
    Served(SessionId, u32, #[serde(with = "serde_bytes")] &'a [u8]),
    /// Messages that no command asked for.
    Pushed(SessionId, #[serde(with = "serde_bytes")] &'a [u8]),
    Closed(SessionId),
    /// A database has been flushed, and the member should confirm its answers.
    Flushed,
    /// For a copy: a full sync has replaced the data, and another snapshot follows.
    Replaced,
    /// For a copy: a piece of a snapshot.
    Snapshot(#[serde(with = "serde_bytes")] &'a [u8]),
    /// For a copy: whole writes, which follow on from the snapshot.
    Effects(#[serde(with = "serde_bytes")] &'a [u8]),
    /// Output for a remote client. It is empty when the connection has ended.
    Remote(SessionId, #[serde(with = "serde_bytes")] &'a [u8]),
}

/// Stored as a receipt too, so a change here needs a new name for those.
#[derive(Serialize, Deserialize)]
pub struct Answer<'a> {
    pub number: u32,
    pub sent_at: i64,
    /// How many bytes of the batch have run. The rest belongs to the next batch.
    pub consumed: usize,
    /// `None` if it is as it was.
    pub state: Option<Carried>,
    /// In `replies`, each has `&ticket\r\n` in the place of its reply.
    pub parked: Vec<Parked>,
    /// The connection has ended.
    pub is_last: bool,
    #[serde(with = "serde_bytes")]
    pub replies: &'a [u8],
}

pub fn append(out: &mut Vec<u8>, value: &impl Serialize) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("memory takes any value");
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    append(&mut out, value);
    out
}

/// Takes one value off the front.
pub fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![PROTOCOL];
        append(&mut out, self);
        out
    }

    /// The message and what follows it. `None` for anything that is not of this protocol.
    pub fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let mut rest = bytes.strip_prefix(&[PROTOCOL])?;
        Some((take(&mut rest)?, rest))
    }

    /// Whether another version of Minium says that it leads.
    pub fn is_foreign_announcement(bytes: &[u8]) -> bool {
        matches!(bytes, [protocol, ANNOUNCEMENT, ..] if *protocol != PROTOCOL)
    }

    /// Whether another version of Minium is asking who leads, or talking to its own leader.
    pub fn is_foreign_call(bytes: &[u8]) -> bool {
        matches!(bytes, [protocol, kind, ..] if *protocol != PROTOCOL && *kind != ANNOUNCEMENT)
    }
}
