//! A host for the real mover.

use minium::resp::Answer;
use minium::shard::Shard;
use minium::shard::mover::map::{Map, StoredMap};
use minium::shard::mover::{Call, Failure, Fault, Job, Mover, Request, Step, Value, Word};

use super::calls::{Connections, Progress, Words, node_of, words};
use crate::network::Network;
use crate::schedule::now;

/// Each takes a safeguard away, by changing the commands that movers send.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    None,
    /// The source goes on serving the slots while they are copied.
    NoPause,
    /// A step is taken whichever version of the map it belongs to.
    NoVersionCheck,
    /// The shard that has given up slots keeps their keys.
    NoDrop,
    /// Every store seems to have no users.
    NoUserCheck,
}

#[derive(Debug)]
pub struct Reply(Answer);

impl Value for Reply {
    fn into_items(self) -> Option<Vec<Self>> {
        let Answer::Array(items) = self.0 else { return None };
        Some(items.into_iter().map(Self).collect())
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        let Answer::Text(bytes) = &self.0 else { return None };
        Some(bytes.clone())
    }

    fn integer(&self) -> Option<i64> {
        let Answer::Integer(number) = self.0 else { return None };
        Some(number)
    }

    fn is_empty_string(&self) -> bool {
        matches!(&self.0, Answer::Text(bytes) if bytes.is_empty())
    }
}

pub type Outcome = Result<(), Fault<Reply>>;

/// One job under way.
pub struct Run {
    mover: Mover<Reply>,
    /// The step to take next, unless it waits for replies or sleeps.
    step: Option<Step<Reply>>,
    asleep_until: Option<i64>,
    /// It is a tab in the background until then.
    pub frozen_until: i64,
    pub connections: Connections,
    sabotage: Sabotage,
}

impl Run {
    pub fn start(job: Job, machine: usize, sabotage: Sabotage) -> Self {
        let (mover, step) = Mover::start(job, now());
        let connections = Connections::new(machine);
        Self { mover, step: Some(step), asleep_until: None, frozen_until: 0, connections, sabotage }
    }

    /// Goes on until it has to wait. Gives the outcome once the job has ended.
    pub fn advance(&mut self, network: &mut Network) -> Option<Outcome> {
        while now() >= self.frozen_until {
            match self.step.take() {
                Some(Step::Done(outcome)) => {
                    self.connections.close(network);
                    return Some(outcome);
                }
                Some(Step::Request(Request::Send(calls))) => {
                    let commands = calls.into_iter().map(|call| self.sabotage.apply(network, call)).collect();
                    self.connections.send(network, commands);
                }
                Some(Step::Request(Request::Sleep(ms))) => self.asleep_until = Some(now() + i64::from(ms)),
                Some(Step::Request(Request::Adopt(_) | Request::UseNewStore)) => {
                    self.asleep_until = Some(now())
                }
                None => {}
            }
            let result = self.result(network)?;
            self.step = Some(self.mover.resume(result, now()));
        }
        None
    }

    fn result(&mut self, network: &mut Network) -> Option<Result<Reply, Failure<Reply>>> {
        if self.asleep_until.is_some() {
            return self.asleep_until.take_if(|until| *until <= now()).map(|_| Ok(Reply(Answer::Null)));
        }
        let failure = |refusal| Err(Failure { error: Reply(Answer::Null), refusal });
        match self.connections.poll(network) {
            Progress::Waiting => None,
            Progress::Lost => Some(failure(None)),
            Progress::Replied(replies) => {
                Some(match replies.iter().find(|it| matches!(it, Answer::Error(_))) {
                    Some(Answer::Error(message)) => failure(Some(String::from_utf8_lossy(message).into())),
                    _ => Ok(Reply(Answer::Array(replies))),
                })
            }
        }
    }
}

fn flatten(word: Word<Reply>) -> Words {
    match word {
        Word::Bytes(bytes) | Word::Relayed(Reply(Answer::Text(bytes))) => vec![bytes],
        Word::Relayed(list) => list.into_items().unwrap().iter().map(|it| it.bytes().unwrap()).collect(),
    }
}

impl Sabotage {
    fn apply(self, network: &Network, call: Call<Reply>) -> (usize, Words) {
        let node = node_of(&call.shard);
        let mut command: Words = call.words.into_iter().flat_map(flatten).collect();
        match (self, &command[1][..]) {
            (Self::NoPause, b"SHARD-SET") => {
                let map = StoredMap::parse(&command[3]).unwrap().map;
                command[4] = Map { moving: None, ..map }.refused_by(&call.shard).remove(0);
            }
            (Self::NoVersionCheck, b"SHARD-READ" | b"SHARD-WRITE" | b"SHARD-DROP") => {
                if let Some(engine) = &network.nodes[node].engine {
                    command[2] = Shard::of(&engine.server).unwrap().version.to_string().into();
                }
            }
            (Self::NoDrop, b"SHARD-DROP") => command[1] = b"SHARD-READ".into(),
            (Self::NoUserCheck, b"LIST") => command = words("KEYS none"),
            _ => {}
        }
        (node, command)
    }
}
