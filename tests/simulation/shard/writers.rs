//! Clients that push rising numbers onto lists of their own, and follow the map as `shard()` does.

use minium::keyspace::slot_of;
use minium::resp::Answer;
use minium::shard::mover::Job;
use minium::shard::mover::map::{Map, StoredMap};

use super::calls::{Connections, Progress, node_of, words};
use super::movers::{Run, Sabotage};
use crate::network::Network;
use crate::schedule::now;

/// As in pkg/src/shard/topology.ts.
const STALLED_MOVE_MS: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// With the length that the list had then.
    Acknowledged(usize),
    Refused,
    Unknown,
}

pub struct List {
    pub database: usize,
    pub key: String,
    /// What became of the push of each number.
    pub pushes: Vec<Fate>,
}

enum State {
    IdleUntil(i64),
    Pushing(usize),
    ReadingMap,
    FinishingMove(Box<Run>),
}

pub struct Writer {
    pub lists: Vec<List>,
    machine: usize,
    connections: Connections,
    map: Map,
    adopted_at: i64,
    state: State,
}

pub fn owner_of(map: &Map, key: &str) -> usize {
    let slot = usize::from(slot_of(key.as_bytes()));
    node_of(map.ranges().find(|(slots, _)| slots.contains(&slot)).unwrap().1)
}

impl Writer {
    pub fn new(machine: usize, map: Map, lists: Vec<List>) -> Self {
        let connections = Connections::new(machine);
        Self { lists, machine, connections, map, adopted_at: now(), state: State::IdleUntil(0) }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::IdleUntil(_))
    }

    pub fn advance(&mut self, network: &mut Network, may_write: bool, sabotage: Sabotage) {
        let next = match &mut self.state {
            State::IdleUntil(time) if may_write && *time <= now() => Some(self.push(network)),
            State::IdleUntil(_) => None,
            State::Pushing(list) => {
                let list = *list;
                self.after_push(network, list)
            }
            State::ReadingMap => self.after_reading(network, sabotage),
            State::FinishingMove(run) => run.advance(network).map(|_| idle(network)),
        };
        if let Some(next) = next {
            self.state = next;
        }
    }

    fn push(&mut self, network: &mut Network) -> State {
        let index = network.random.usize(..self.lists.len());
        let List { database, key, pushes } = &mut self.lists[index];
        let commands = [format!("SELECT {database}"), format!("RPUSH {key} {}", pushes.len())];
        self.connections.send(network, commands.map(|it| (owner_of(&self.map, key), words(&it))).into());
        pushes.push(Fate::Unknown);
        State::Pushing(index)
    }

    fn after_push(&mut self, network: &mut Network, list: usize) -> Option<State> {
        let fate = self.lists[list].pushes.last_mut().unwrap();
        match self.connections.poll(network) {
            Progress::Waiting => return None,
            Progress::Lost => {}
            Progress::Replied(replies) => match &replies[1] {
                Answer::Integer(length) => {
                    *fate = Fate::Acknowledged(*length as usize);
                    return Some(idle(network));
                }
                Answer::Error(error) if error.starts_with(b"WRONGSHARD") || error.starts_with(b"OOM") => {
                    *fate = Fate::Refused;
                }
                other => panic!("a push got {other:?}"),
            },
        }
        self.connections.send(network, vec![(node_of(self.map.home()), words("MINIUM SHARD-MAP"))]);
        Some(State::ReadingMap)
    }

    fn after_reading(&mut self, network: &mut Network, sabotage: Sabotage) -> Option<State> {
        let replies = match self.connections.poll(network) {
            Progress::Waiting => return None,
            Progress::Lost => return Some(idle(network)),
            Progress::Replied(replies) => replies,
        };
        let Answer::Text(json) = &replies[0] else { panic!("the home has lost its map") };
        let map = StoredMap::parse(json).unwrap().map;
        if map.version > self.map.version {
            self.map = map;
            self.adopted_at = now();
        } else if map.moving.is_some() && now() - self.adopted_at > STALLED_MOVE_MS {
            let run = Run::start(Job::FinishMove { map }, self.machine, sabotage);
            return Some(State::FinishingMove(Box::new(run)));
        }
        Some(idle(network))
    }
}

fn idle(network: &mut Network) -> State {
    State::IdleUntil(now() + network.random.i64(0..60))
}
