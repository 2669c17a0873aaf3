//! One run: the stores are filled, trouble comes and goes while slots move, and then all is checked.

use minium::keyspace::{SLOTS, slot_of};
use minium::shard::mover::map::{Layout, Map, Start};
use minium::shard::mover::{Fault, Job};

use super::calls::name_of;
use super::checks::{self, stored_map};
use super::movers::{Outcome, Run, Sabotage};
use super::writers::{Fate, List, Writer, owner_of};
use crate::ensure;
use crate::network::Network;
use crate::reply::Value;
use crate::schedule::now;

/// The stores are the first nodes, and those that are not founders can be added. The rest are the clients' machines.
const STORES: usize = 4;
const MACHINES: usize = 3;
const DATABASES: [usize; 2] = [0, 5];
/// Every key has one of these tags, so that most moves have keys to carry. `{k}` also has the large values.
const TAGS: [&str; 4] = ["k", "b", "a", "x"];
const MOST_MOVERS: usize = 3;
const TROUBLE_MS: i64 = 12_000;
/// How long the jobs that are under way may take once there is no trouble.
const CALM_MS: i64 = 120_000;
const STEP_MS: i64 = 2;

struct World {
    network: Network,
    sabotage: Sabotage,
    founders: usize,
    /// Whether every write is flushed before its reply. If not, a power cut may take the writers' last ones.
    is_strict: bool,
    /// A store that lets in a user whom the shards do not.
    too_open: Option<usize>,
    writers: Vec<Writer>,
    movers: Vec<Run>,
    /// Commands that read values which nobody changes, with their keys and replies.
    constants: Vec<(String, String, Value)>,
    checked_versions: Vec<Option<i64>>,
}

pub fn play(seed: u64, sabotage: Sabotage) -> Result<(), String> {
    let mut world = World::new(seed, sabotage);
    let map = world.found()?;
    world.fill(&map, seed.is_multiple_of(4));
    world.network.is_erratic = true;
    let calm_at = now() + TROUBLE_MS;
    while now() < calm_at {
        world.make_trouble();
        for _ in 0..world.network.random.u32(..150) {
            world.step(true)?;
        }
    }
    world.calm_down()?;
    world.check()
}

impl World {
    fn new(seed: u64, sabotage: Sabotage) -> Self {
        let mut network = Network::new(seed);
        network.is_erratic = false;
        let durability = ["always", "always", "everysec", "no"][network.random.usize(..4)];
        for node in 0..STORES + MACHINES {
            network.add(node < STORES, &[("appendfsync", durability)]);
        }
        let founders = network.random.usize(1..STORES);
        let too_open = (network.random.u8(..4) == 0).then_some(STORES - 1);
        Self {
            network,
            sabotage,
            founders,
            is_strict: durability == "always",
            too_open,
            writers: Vec::new(),
            movers: Vec::new(),
            constants: Vec::new(),
            checked_versions: Vec::new(),
        }
    }

    /// Two clients store the first map at once.
    fn found(&mut self) -> Result<Map, String> {
        let names: Vec<_> = (0..self.founders).map(name_of).collect();
        let parts =
            (0..self.founders).map(|it| (Start::Slot(it * SLOTS / self.founders), name_of(it))).collect();
        let map = Map { version: 1, names, founders: self.founders, by: Layout::Slots, parts, moving: None };
        self.start(Job::Found { map: map.clone() });
        self.complete(Job::Found { map: map.clone() })?
            .map_err(|fault| format!("no first map: {fault:?}"))?;
        Ok(map)
    }

    fn fill(&mut self, map: &Map, has_large_values: bool) {
        for node in 0..self.founders {
            self.network.ask(node, "ACL SETUSER reader on >secret +get ~*; CONFIG SET slowlog-max-len 7");
        }
        if let Some(node) = self.too_open {
            self.network.ask(node, "ACL SETUSER guest on nopass +@all ~*");
        }
        for writer in 0..MACHINES {
            let list = |(index, tag)| List {
                database: DATABASES[(writer + index) % DATABASES.len()],
                key: format!("{{{tag}}}{writer}"),
                pushes: Vec::new(),
            };
            let lists = TAGS.iter().enumerate().map(list).collect();
            self.writers.push(Writer::new(STORES + writer, map.clone(), lists));
        }
        for tag in TAGS {
            self.keep(
                map,
                &format!("{{{tag}}}small"),
                "SET _ v PXAT 5000000000000",
                &["GET _", "PEXPIRETIME _"],
            );
        }
        if has_large_values {
            self.add_large_values(map);
        }
        // Until all of it is on disk.
        self.network.run_for(2000);
    }

    /// Each takes several parts.
    fn add_large_values(&mut self, map: &Map) {
        let pairs: String = (0..1500).map(|n| format!(" {n} {n:060}")).collect();
        let reads = ["ZRANGE _ 0 -1 WITHSCORES", "PEXPIRETIME _"];
        self.keep(map, "{k}zset", &format!("ZADD _{pairs}; PEXPIREAT _ 5000000000000"), &reads);
        self.keep(map, "{k}set", &format!("SADD _{pairs}"), &["SORT _ ALPHA"]);
        let fields: String = (0..1500).map(|n| format!(" {n}")).collect();
        self.keep(map, "{k}hash", &format!("HSET _{pairs}"), &[&format!("HMGET _{fields}"), "HLEN _"]);
        self.keep(map, "{k}string", "SET _ first; SETRANGE _ 140000 last", &["GET _"]);

        let List { database, key, pushes } = &mut self.writers[0].lists[0];
        let numbers: String = (0..2500).map(|n| format!(" {n:040}")).collect();
        self.network.ask(owner_of(map, key), &format!("SELECT {database}; RPUSH {key}{numbers}"));
        pushes.extend((1..=2500).map(Fate::Acknowledged));
    }

    /// Makes a value, and notes what the reads give. `_` stands for the key.
    fn keep(&mut self, map: &Map, key: &str, write: &str, reads: &[&str]) {
        self.network.ask(owner_of(map, key), &write.replace('_', key));
        for read in reads.iter().map(|read| read.replace('_', key)) {
            let reply = self.network.ask(owner_of(map, key), &read);
            assert!(!matches!(reply, Value::Null | Value::Error(_)), "{key} was not made");
            self.constants.push((read, key.into(), reply));
        }
    }

    fn start(&mut self, job: Job) {
        let machine = STORES + self.network.random.usize(..MACHINES);
        self.movers.push(Run::start(job, machine, self.sabotage));
    }

    fn random_job(&mut self) -> Job {
        let random = &mut self.network.random;
        let (home, timeout) = (name_of(0), 1000);
        if random.u8(..4) == 0 {
            return Job::AddShard { home, name: name_of(random.usize(self.founders..STORES)), timeout };
        }
        let slot = usize::from(slot_of(TAGS[random.usize(..TAGS.len())].as_bytes()));
        let first = slot.saturating_sub(random.usize(..200));
        let last = (slot + random.usize(..200)).min(SLOTS - 1);
        Job::MoveSlots { home, first, last, to: name_of(random.usize(..STORES)), timeout }
    }

    fn make_trouble(&mut self) {
        if self.movers.len() < MOST_MOVERS {
            let job = self.random_job();
            self.start(job);
        }
        let network = &mut self.network;
        let (store, mover) = (network.random.usize(..STORES), network.random.usize(..self.movers.len()));
        match network.random.u8(..32) {
            0 => network.crash(store),
            1 => drop(network.partition()),
            2 | 3 => network.cut(store, STORES + mover % MACHINES),
            4..8 => network.break_connection(store),
            8 | 9 => self.movers.swap_remove(mover).connections.close(network),
            10..13 => self.movers[mover].frozen_until = now() + network.random.i64(0..1900),
            13 => set_memory_limit(network, store, 1),
            14..22 => {
                network.start_all();
                set_memory_limit(network, store, 0);
            }
            22..28 => network.heal(),
            _ => {}
        }
    }

    fn step(&mut self, may_write: bool) -> Result<(), String> {
        self.network.run_for(STEP_MS);
        for writer in &mut self.writers {
            writer.advance(&mut self.network, may_write, self.sabotage);
        }
        for mut mover in std::mem::take(&mut self.movers) {
            match mover.advance(&mut self.network) {
                None => self.movers.push(mover),
                Some(Err(fault)) => ensure!(self.is_expected(&fault), "a job failed with {fault:?}"),
                Some(Ok(())) => {}
            }
        }
        let versions = checks::versions(&self.network);
        if versions != self.checked_versions {
            checks::no_slot_has_two_owners(&self.network)?;
            self.checked_versions = versions;
        }
        Ok(())
    }

    fn is_expected<V>(&self, fault: &Fault<V>) -> bool {
        match fault {
            Fault::Request(failure) => failure.refusal.as_ref().is_none_or(|it| it.starts_with("OOM")),
            Fault::Mismatch(message) => {
                message.starts_with("There is no shard") || message.contains("\"guest\"")
            }
            Fault::Unsupported(_) => false,
        }
    }

    /// Runs a job to its end, beside whatever else goes on.
    fn complete(&mut self, job: Job) -> Result<Outcome, String> {
        let (mut run, deadline) = (Run::start(job, STORES, self.sabotage), now() + CALM_MS);
        loop {
            if let Some(outcome) = run.advance(&mut self.network) {
                return Ok(outcome);
            }
            ensure!(now() < deadline, "a job never ended");
            self.step(true)?;
        }
    }

    fn settle(&mut self) -> Result<(), String> {
        let deadline = now() + CALM_MS;
        while !self.movers.is_empty() || !self.writers.iter().all(Writer::is_idle) {
            ensure!(now() < deadline, "the jobs never ended");
            self.step(false)?;
        }
        // Until all that was given up on has arrived.
        self.network.run_for(5000);
        Ok(())
    }

    /// With no trouble, one more job must do just what it says, whatever the others have left.
    fn calm_down(&mut self) -> Result<(), String> {
        self.network.calm_down();
        (0..STORES).for_each(|store| set_memory_limit(&mut self.network, store, 0));
        self.settle()?;
        let newcomer = self.network.random.usize(self.founders..STORES);
        let name = name_of(newcomer);
        let outcome = self.complete(Job::AddShard { home: name_of(0), name: name.clone(), timeout: 1000 })?;
        self.settle()?;
        let map = stored_map(&self.network, 0).unwrap();
        if self.too_open == Some(newcomer) {
            ensure!(outcome.is_err() && !map.has(&name), "{name} was added in spite of its users");
        } else {
            ensure!(outcome.is_ok(), "{name} could not be added: {outcome:?}");
            ensure!(map.slot_count(&name) >= SLOTS / map.names.len(), "{name} lacks its share");
        }
        Ok(())
    }

    fn check(&mut self) -> Result<(), String> {
        let network = &mut self.network;
        // Only what is on disk counts.
        (0..STORES).for_each(|store| network.crash(store));
        network.start_all();
        let map = stored_map(network, 0).unwrap();
        ensure!(map.moving.is_none(), "a move was left unfinished");
        ensure!(checks::no_slot_has_two_owners(network)? == SLOTS, "some slots have no owner");
        for list in self.writers.iter().flat_map(|writer| &writer.lists) {
            let numbers = checks::numbers_in(network, &map, list)?;
            checks::no_push_is_repeated(list, &numbers)?;
            if self.is_strict {
                checks::acknowledged_pushes_are_in_place(list, &numbers)?;
            }
        }
        for (read, key, reply) in &self.constants {
            ensure!(network.ask(owner_of(&map, key), read) == *reply, "{key} has changed");
        }
        checks::keys_are_only_at_their_owner(network, &map, STORES, &DATABASES)?;
        checks::shards_are_set_up_alike(network, &map)
    }
}

fn set_memory_limit(network: &mut Network, store: usize, bytes: u64) {
    network.ask(store, &format!("CONFIG SET maxmemory {bytes}"));
}
