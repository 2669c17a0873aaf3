//! What one node knows of another.

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::server::CommandLink;
use crate::server::Id;

/// The first and last slot of each run, in order.
pub type Ranges = Vec<[u16; 2]>;

pub fn slots_in(ranges: &Ranges) -> impl Iterator<Item = u16> {
    ranges.iter().flat_map(|[first, last]| *first..=*last)
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    /// For Redis clients. A node's own host is empty until another has reached it.
    pub address: Address,
    /// For browsers and the other nodes, if it has one.
    pub url: Option<Address>,
}

impl Endpoint {
    pub fn for_nodes(&self) -> &Address {
        self.url.as_ref().unwrap_or(&self.address)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Health {
    #[default]
    Ok,
    /// This node has had no answer.
    Suspected,
    /// A majority has had none, since this time.
    Failed(i64),
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub id: Id,
    pub endpoint: Endpoint,
    pub primary: Option<Id>,
    /// A primary and its replicas have the same.
    pub shard: Id,
    /// Of two claims to a slot, that with the greater epoch wins.
    pub epoch: u64,
    pub slots: Ranges,
    /// Whether it is known to know this node.
    pub(super) is_met: bool,
    #[serde(skip)]
    pub contact: Contact,
}

/// Times are Unix milliseconds.
#[derive(Default)]
pub struct Contact {
    pub link: Option<CommandLink<()>>,
    pub(super) reconnect_at: i64,
    /// Of the oldest ping that has no answer.
    pub ping_sent: Option<i64>,
    pub pong_at: Option<i64>,
    pub(super) heard_at: i64,
    /// Of the newest message from it.
    pub(super) serial: (u32, u64),
    pub health: Health,
    /// The voters that have lately had no answer from it, and when each said so.
    pub reports: Vec<(Id, i64)>,
    pub offset: u64,
    /// When one of its replicas last got this node's vote.
    pub(super) voted_at: Option<i64>,
}

impl Node {
    pub(super) fn new(id: Id, endpoint: Endpoint) -> Self {
        let contact = Contact::default();
        Self { id, endpoint, primary: None, shard: id, epoch: 0, slots: Vec::new(), is_met: false, contact }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.contact.health, Health::Failed(_))
    }

    pub fn slot_count(&self) -> usize {
        self.slots.iter().map(|[first, last]| usize::from(last - first) + 1).sum()
    }
}
