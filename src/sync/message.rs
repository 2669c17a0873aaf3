//! What a device and a hub say to each other. A device sends `MINIUM SYNC bytes`, and a hub sends bulk strings.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::history::{Position, Rejection};
use super::scope::{Patterns, Rights};

/// The first byte of every message from a device.
pub const VERSION: u8 = 1;
/// A device has at most so many mutations with no outcome on their way.
pub const WINDOW: u64 = 4096;

#[derive(Serialize, Deserialize)]
pub enum Up<'a> {
    Hello(Hello),
    /// Follows a [`Welcome`] that compares: how many keys the device has from the server, and the sum of their digests.
    Summary {
        round: u32,
        count: u64,
        sum: u64,
    },
    /// Answers [`Down::Buckets`]: those that differ, and the device's keys in them, each with its digest.
    Listing {
        round: u32,
        buckets: Vec<u32>,
        #[serde(borrow)]
        keys: Vec<(Bytes<'a>, u64)>,
    },
    /// Answers [`Changes::wanted`]. It is empty if the device has nothing to patch.
    Signature {
        round: u32,
        key: Bytes<'a>,
        signature: Bytes<'a>,
    },
    Push(Push<'a>),
    /// Asks for [`Changes`] with this ticket, once the device has been sent all that the server has now.
    Ping {
        ticket: u64,
        settled: u64,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Hello {
    pub device: [u8; 16],
    /// Whose data the device has, and from when, unless it has none yet.
    pub user: Option<ByteBuf>,
    pub position: Option<Position>,
    /// If it has all that these rights gave it at that position.
    pub whole_under: Option<Rights>,
    /// The device has stored the outcome of each mutation up to this one.
    pub settled: u64,
    /// No later one has left the device.
    pub sent: u64,
    pub local: Patterns,
    /// The hash of each library of functions that it has.
    pub libraries: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Push<'a> {
    pub settled: u64,
    /// The device's clock, by which it has dated the mutations.
    pub now: i64,
    #[serde(borrow)]
    pub mutations: Vec<(u64, Bytes<'a>)>,
}

#[derive(Serialize, Deserialize)]
pub enum Down<'a> {
    Welcome(Welcome),
    Refused(Refusal),
    /// The sum of the digests in each bucket of the scope. Their number is a power of two.
    Buckets(Bytes<'a>),
    #[serde(borrow)]
    Changes(Changes<'a>),
    /// No mutation can be taken for now, for this reason. The device sends them again later.
    Stalled(Bytes<'a>),
    /// Answers a [`Up::Ping`] that comes during a comparison.
    Pong,
}

/// Starts a *round*: the two sides compare their keys, and the hub then sends changes. Another one comes when the
/// scope changes, or the data does in a way that effects do not tell.
#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub round: u32,
    pub user: ByteBuf,
    pub rights: Rights,
    /// `None` if the hub knows what has changed since the device's position, so that they need not compare.
    pub position: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    OtherUser,
    /// The server does not have all that it once gave the device.
    Reset,
    /// The server has had mutations that the device does not know of, the last of them made at this time. So the device
    /// is a copy of another, or has lost its latest writes.
    Forked(i64),
}

#[derive(Serialize, Deserialize)]
pub struct Changes<'a> {
    /// `None` if the device has the same data as before.
    pub position: Option<Position>,
    /// The server has applied or rejected each mutation up to this one.
    pub decided: u64,
    pub rejections: Vec<Rejection>,
    /// Effects, and after them commands that replace whole keys.
    #[serde(borrow)]
    pub commands: Bytes<'a>,
    pub patches: Vec<(Bytes<'a>, Bytes<'a>)>,
    /// Large values that have changed, and whose signatures the hub wants.
    pub wanted: Vec<Bytes<'a>>,
    /// With this the device has all of its scope. It is the latest ticket of a [`Up::Ping`].
    pub complete: Option<u64>,
}

pub type Bytes<'a> = &'a serde_bytes::Bytes;

pub fn bytes(bytes: &[u8]) -> Bytes<'_> {
    serde_bytes::Bytes::new(bytes)
}

/// Appends plain data to a buffer.
pub fn encode(value: &impl Serialize, out: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(value, out).expect("plain data")
}
