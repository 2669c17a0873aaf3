//! Sentinels and their servers through partitions, delays and power cuts.

use std::cell::Ref;
use std::collections::BTreeMap;

use minium::sentinel::{Group, Kind, Sentinel};

use crate::electorate::Electorate;
use crate::ensure;
use crate::network::{HOST, Network, node_at, port};
use crate::reply::Value;
use crate::seeds::check_all;

/// The servers come first among the nodes.
const SERVERS: usize = 3;

struct World {
    net: Network,
    /// The primary of each epoch.
    primaries: BTreeMap<u64, usize>,
}

impl World {
    fn form(seed: u64) -> Result<Self, String> {
        let mut net = Network::new(seed);
        net.is_erratic = false;
        let first = format!("{HOST} {}", port(0));
        for node in 0..SERVERS {
            net.add(true, &[("replicaof", if node == 0 { "" } else { &first })]);
        }
        // A quorum of one must not let a minority act either.
        let monitor = format!("monitor group {first} {}", net.random.u8(1..=2));
        let directives = [&monitor, "down-after-milliseconds group 1000", "failover-timeout group 3000"];
        for _ in 0..[3, 3, 5][seed as usize % 3] {
            let durability = ["always", "no"][net.random.usize(..2)];
            net.add(
                true,
                &[&directives.map(|words| ("sentinel", words))[..], &[("appendfsync", durability)]].concat(),
            );
        }
        let mut world = Self { net, primaries: BTreeMap::new() };
        world.wait_for_agreement(20_000)?;
        Ok(world)
    }

    /// Each sentinel that is up, with its epoch.
    fn views(&self) -> impl Iterator<Item = (usize, u64, Ref<'_, Group>)> {
        self.net.nodes.iter().enumerate().filter_map(|(node, it)| {
            let sentinel = Sentinel::of(&it.engine.as_ref()?.server)?;
            Some((node, sentinel.own.epoch, Ref::map(sentinel, |it| &it.groups[0])))
        })
    }

    /// Cuts the nodes in two for a while. A side with too few sentinels must promote nobody.
    fn split(&mut self) -> Result<(), String> {
        let (sides, sentinels) = (self.net.partition(), self.net.nodes.len() - SERVERS);
        let epoch = self.views().map(|(_, epoch, _)| epoch).max().unwrap_or(0);
        let duration = self.net.random.i64(1000..8000);
        self.run_for(duration)?;
        for side in
            sides.iter().filter(|side| side.iter().filter(|node| **node >= SERVERS).count() <= sentinels / 2)
        {
            let has_acted =
                self.views().any(|(node, _, group)| side.contains(&node) && group.config_epoch > epoch);
            ensure!(!has_acted, "the minority {side:?} made a failover");
        }
        self.net.heal();
        Ok(())
    }

    fn disturb(&mut self) -> Result<(), String> {
        let [node, other] = [(); 2].map(|()| self.net.random.usize(..self.net.nodes.len()));
        match self.net.random.u8(..10) {
            0..2 => self.net.crash(node),
            2 => self.net.crash(*self.primaries.values().next_back().unwrap()),
            3..6 => self.net.start_all(),
            6 => self.net.cut(node, other),
            7 => self.net.break_connection(node),
            _ => self.split()?,
        }
        (0..SERVERS).for_each(|node| _ = self.net.ask(node, "INCR n"));
        let pause = self.net.random.i64(0..3000);
        self.run_for(pause)
    }
}

impl Electorate for World {
    type Agreement = usize;

    fn net(&mut self) -> &mut Network {
        &mut self.net
    }

    fn check(&mut self) -> Result<(), String> {
        for (epoch, primary) in
            self.views().map(|it| (it.2.config_epoch, primary_of(&it.2))).collect::<Vec<_>>()
        {
            let first = *self.primaries.entry(epoch).or_insert(primary);
            ensure!(first == primary, "nodes {first} and {primary} are both the primary of epoch {epoch}");
        }
        Ok(())
    }

    /// The primary that all sentinels name and all servers follow, of those that are up.
    fn agreement(&mut self) -> Result<usize, String> {
        let primary = primary_of(&self.views().next().unwrap().2);
        for (node, _, group) in self.views() {
            ensure!(primary_of(&group) == primary && !group.is_failing_over(), "sentinel {node} dissents");
            ensure!(group.members.len() == self.net.nodes.len() - 1, "sentinel {node} lacks a member");
            ensure!(group.of_kind(Kind::Replica).count() == SERVERS - 1, "sentinel {node} lacks a replica");
        }
        ensure!(self.net.field(primary, "INFO", "role") == "master", "node {primary} is no primary");
        for node in (0..SERVERS).filter(|node| *node != primary) {
            let link = ["master_port", "master_link_status"]
                .map(|name| self.net.field(node, "INFO replication", name));
            ensure!(
                !self.net.is_up(node) || link == [port(primary), "up".into()],
                "node {node} has {link:?}"
            );
        }
        Ok(primary)
    }
}

fn primary_of(group: &Group) -> usize {
    node_at(group.primary().address.port.into())
}

fn play(seed: u64) -> Result<(), String> {
    let mut world = World::form(seed)?;
    world.net.is_erratic = true;
    (0..10).try_for_each(|_| world.disturb())?;
    world.net.calm_down();
    world.run_for(12_000)?;
    let primary = world.wait_for_agreement(60_000)?;

    // What a replica has acknowledged outlives its primary.
    world.net.ask(primary, "SET last word");
    world.run_for(300)?;
    world.net.crash(primary);
    let promoted = world.wait_for_agreement(20_000)?;
    ensure!(
        world.net.ask(promoted, "GET last") == Value::Text("word".into()),
        "node {promoted} lacks the last write"
    );
    world.net.start(primary);
    ensure!(world.wait_for_agreement(20_000)? == promoted, "the old primary took its place back");
    Ok(())
}

#[test]
fn an_epoch_has_one_primary_and_all_agree_in_the_end() {
    check_all(20, play);
}
