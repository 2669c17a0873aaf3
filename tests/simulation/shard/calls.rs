//! A client's connections to the shards.

use std::collections::BTreeMap;

use minium::resp::{Answer, Unread, write_command};

use crate::network::Network;
use crate::schedule::now;

/// After so long, a client gives up on its connections. What it has sent may still arrive.
const PATIENCE_MS: i64 = 2000;

pub type Words = Vec<Vec<u8>>;

/// The stores are the first nodes.
pub fn name_of(node: usize) -> String {
    char::from(b'a' + node as u8).into()
}

pub fn node_of(name: &str) -> usize {
    usize::from(name.as_bytes()[0] - b'a')
}

pub fn words(text: &str) -> Words {
    text.split(' ').map(Vec::from).collect()
}

pub enum Progress {
    Waiting,
    Replied(Vec<Answer>),
    /// Each command may have run or not.
    Lost,
}

pub struct Connections {
    /// The node that stands for its machine, in partitions.
    machine: usize,
    ends: BTreeMap<usize, usize>,
    /// The end of each command that is under way, and the replies so far.
    awaited: Vec<usize>,
    replies: Vec<Answer>,
    deadline: i64,
}

impl Connections {
    pub fn new(machine: usize) -> Self {
        Self { machine, ends: BTreeMap::new(), awaited: Vec::new(), replies: Vec::new(), deadline: 0 }
    }

    pub fn send(&mut self, network: &mut Network, commands: Vec<(usize, Words)>) {
        self.ends.retain(|_, end| network.inbox(*end).is_some());
        self.deadline = now() + PATIENCE_MS;
        for (node, words) in commands {
            let end = *self.ends.entry(node).or_insert_with(|| network.dial(self.machine, node));
            let mut bytes = Vec::new();
            write_command(&mut bytes, &words.iter().map(Vec::as_slice).collect::<Vec<_>>());
            network.write(end, bytes);
            self.awaited.push(end);
        }
    }

    pub fn poll(&mut self, network: &mut Network) -> Progress {
        while let Some(end) = self.awaited.get(self.replies.len()) {
            let Some(inbox) = network.inbox(*end).filter(|_| now() < self.deadline) else {
                self.close(network);
                return Progress::Lost;
            };
            let mut rest = &inbox[..];
            match Answer::take(&mut rest) {
                Ok(reply) => self.replies.push(reply),
                Err(Unread::Incomplete) => return Progress::Waiting,
                Err(Unread::Malformed) => panic!("a malformed reply"),
            }
            *inbox = rest.to_vec();
        }
        self.awaited.clear();
        Progress::Replied(std::mem::take(&mut self.replies))
    }

    pub fn close(&mut self, network: &mut Network) {
        for end in std::mem::replace(self, Self::new(self.machine)).ends.into_values() {
            network.hang_up(end);
        }
    }
}
