//! What nodes tell each other. Each is the argument of MINIUM BUS, or the reply to one.

use serde::{Deserialize, Serialize};

use super::{Endpoint, Ranges};
use crate::address::Address;
use crate::keyspace::SLOTS;
use crate::server::Id;

/// Changes with any of these types, so that nodes of different versions refuse each other.
const VERSION: u8 = 1;
/// Counters stay far from overflowing.
const MAX_EPOCH: u64 = 1 << 62;

/// That a primary serves these slots.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub owner: Id,
    pub epoch: u64,
    pub slots: Ranges,
}

#[derive(Serialize, Deserialize)]
pub struct Gossip {
    pub id: Id,
    pub endpoint: Endpoint,
    pub is_silent: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Body {
    Ping,
    /// A ping that asks to be known, by any node or only by this one.
    Meet(Option<Id>),
    /// With the claims that beat the pinger's.
    Pong(Vec<Claim>),
    Failed(Id),
    AskVote {
        is_manual: bool,
    },
    Vote(u64),
    AskPause,
    /// The offset in the header is final.
    Paused,
}

/// All that the sender is, with every message.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub sender: Id,
    /// Messages travel on two connections, and so may overtake each other.
    pub serial: (u32, u64),
    pub endpoint: Endpoint,
    pub shard: Id,
    pub cluster_epoch: u64,
    pub own_epoch: u64,
    pub offset: u64,
    /// Its own, or its primary's.
    pub claim: Claim,
    pub gossip_entries: Vec<Gossip>,
    pub body: Body,
}

#[derive(Serialize, Deserialize)]
pub enum Message<'a> {
    Report(Box<Report>),
    Publish {
        is_for_shard: bool,
        #[serde(with = "serde_bytes")]
        channel: &'a [u8],
        #[serde(with = "serde_bytes")]
        text: &'a [u8],
    },
}

impl Claim {
    fn is_sound(&self) -> bool {
        let mut next = 0;
        self.epoch < MAX_EPOCH
            && self.slots.iter().map(|range| range.map(usize::from)).all(|[first, last]| {
                std::mem::replace(&mut next, last + 1) <= first && first <= last && last < SLOTS
            })
    }
}

impl Endpoint {
    /// It goes into replies that are lines of text.
    fn is_sound(&self) -> bool {
        let is_sound = |it: &Address| it.host.is_empty() || Address::new(it.host.as_bytes(), it.port).is_ok();
        is_sound(&self.address) && self.url.as_ref().is_none_or(is_sound)
    }
}

impl Report {
    fn is_sound(&self) -> bool {
        let ids = [self.sender, self.shard, self.claim.owner]
            .into_iter()
            .chain(self.gossip_entries.iter().map(|it| it.id));
        ids.into_iter().all(|id| Id::parse(&id.0).is_some())
            && self.cluster_epoch.max(self.own_epoch) < MAX_EPOCH
            && self.claim.is_sound()
            && self.endpoint.is_sound()
            && self.gossip_entries.iter().all(|gossip| gossip.endpoint.is_sound())
            && !matches!(&self.body, Body::Pong(claims) if !claims.iter().all(Claim::is_sound))
    }
}

impl<'a> Message<'a> {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![VERSION]).expect("plain data")
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let message = postcard::from_bytes(bytes.strip_prefix(&[VERSION])?).ok()?;
        Some(message).filter(|it| !matches!(it, Self::Report(report) if !report.is_sound()))
    }
}
