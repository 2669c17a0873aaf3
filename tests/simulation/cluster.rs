//! A cluster through partitions, delays, power cuts and manual failovers.

use std::cell::Ref;
use std::collections::BTreeMap;

use minium::cluster::{Cluster, Ranges};
use minium::keyspace::SLOTS;
use minium::server::Id;

use crate::electorate::Electorate;
use crate::ensure;
use crate::network::{HOST, Network, port};
use crate::reply::Value;
use crate::schedule::now;
use crate::seeds::check_all;

struct World {
    net: Network,
    shards: usize,
    /// Who has claimed each range of slots, by its first, in each epoch.
    claims: BTreeMap<(u16, u64), usize>,
}

impl World {
    fn form(
        seed: u64,
        shards: usize,
        copies: usize,
        timeout: &str,
        persistent: bool,
    ) -> Result<Self, String> {
        let mut net = Network::new(seed);
        net.is_erratic = false;
        for node in 0..shards * copies {
            let durability = ["always", "everysec", "no"][net.random.usize(..3)];
            let settings =
                [("cluster-enabled", "yes"), ("cluster-node-timeout", timeout), ("appendfsync", durability)];
            net.add(persistent, &settings);
            net.ask(node, &format!("CLUSTER SET-CONFIG-EPOCH {}", node + 1));
            if node < shards {
                let [first, next] = [node, node + 1].map(|it| it * SLOTS / shards);
                net.ask(node, &format!("CLUSTER ADDSLOTSRANGE {first} {}", next - 1));
            }
            let known = net.random.usize(..node.max(1));
            net.ask(node, &format!("CLUSTER MEET {HOST} {}", port(known)));
        }
        let mut world = Self { net, shards, claims: BTreeMap::new() };
        world.wait_for_agreement(60_000)?;
        for node in shards..shards * copies {
            let id = world.view(node % shards).unwrap().me().id;
            world.net.ask(node, &format!("CLUSTER REPLICATE {id}"));
        }
        world.wait_for_agreement(60_000)?;
        Ok(world)
    }

    fn view(&self, node: usize) -> Option<Ref<'_, Cluster>> {
        Cluster::of(&self.net.nodes[node].engine.as_ref()?.server)
    }

    fn views(&self) -> impl Iterator<Item = (usize, Ref<'_, Cluster>)> {
        (0..self.net.nodes.len()).filter_map(|node| Some((node, self.view(node)?)))
    }

    fn serves(&self, node: usize) -> bool {
        self.view(node).is_some_and(|view| !view.me().slots.is_empty())
    }

    /// All nodes that are up are in the same mind, and each replica has its primary's stream.
    fn disagreement(&self) -> Option<String> {
        let map = |view: &Cluster| -> BTreeMap<Id, (Option<Id>, Ranges)> {
            view.nodes.iter().map(|node| (node.id, (node.primary, node.slots.clone()))).collect()
        };
        let first = map(&self.views().next()?.1);
        let history = |node: usize| &self.net.nodes[node].engine.as_ref().unwrap().server.replication.history;
        self.views().find_map(|(node, view)| {
            let head =
                self.views().find(|(_, other)| Some(other.me().id) == view.me().primary).map(|it| it.0);
            let is_behind = |head| {
                (history(head).id, history(head).offset()) != (history(node).id, history(node).offset())
            };
            let faults = [
                (view.nodes.len() != self.net.nodes.len() || map(&view) != first, "has another map"),
                (!view.is_up(), "is down"),
                (head.is_some_and(|head| !self.serves(head)), "follows a node with no slots"),
                (head.is_some_and(is_behind), "is behind its primary"),
            ];
            faults.into_iter().find(|(applies, _)| *applies).map(|(_, fault)| format!("node {node} {fault}"))
        })
    }

    /// Cuts the nodes in two for a while. A side with too few primaries must elect nobody.
    fn split(&mut self) -> Result<(), String> {
        let sides = self.net.partition();
        let epoch = self.views().map(|(_, view)| view.epoch).max().unwrap_or(0);
        let had_served: Vec<_> = (0..self.net.nodes.len()).map(|node| self.serves(node)).collect();
        let duration = self.net.random.i64(1000..6000);
        self.run_for(duration)?;
        let is_newly_elected = |node: usize| self.view(node).is_some_and(|view| view.me().epoch > epoch);
        // An election from before the cut may end after it, and give its side another vote.
        let votes = |node: &&usize| had_served[**node] || self.serves(**node) && !is_newly_elected(**node);
        for side in sides.iter().filter(|side| side.iter().filter(votes).count() <= self.shards / 2) {
            ensure!(!side.iter().copied().any(is_newly_elected), "the minority {side:?} promoted a replica");
        }
        self.net.heal();
        Ok(())
    }

    fn disturb(&mut self) -> Result<(), String> {
        let [node, other] = [(); 2].map(|()| self.net.random.usize(..self.net.nodes.len()));
        match self.net.random.u8(..12) {
            0..3 => self.net.crash(node),
            3..6 => self.net.start_all(),
            6 => self.net.cut(node, other),
            7 => self.net.break_connection(node),
            8 => _ = self.net.ask(node, "CLUSTER FAILOVER"),
            9 => _ = self.net.ask(node, "CLUSTER FAILOVER FORCE"),
            _ => self.split()?,
        }
        (0..self.net.nodes.len()).for_each(|node| _ = self.net.ask(node, &format!("INCR key:{other}")));
        let pause = self.net.random.i64(0..2500);
        self.run_for(pause)
    }
}

impl Electorate for World {
    type Agreement = ();

    fn net(&mut self) -> &mut Network {
        &mut self.net
    }

    fn check(&mut self) -> Result<(), String> {
        let claims = self.views().flat_map(|(node, view)| {
            view.me().slots.iter().map(|[first, _]| ((*first, view.me().epoch), node)).collect::<Vec<_>>()
        });
        for (claim, node) in claims.collect::<Vec<_>>() {
            let first = *self.claims.entry(claim).or_insert(node);
            ensure!(first == node, "nodes {first} and {node} both claim (slot, epoch) {claim:?}");
        }
        Ok(())
    }

    fn agreement(&mut self) -> Result<(), String> {
        self.disagreement().map_or(Ok(()), Err)
    }

    fn describe(&mut self) -> String {
        let views: Vec<_> =
            (0..self.net.nodes.len()).map(|node| self.net.ask(node, "CLUSTER NODES")).collect();
        format!("{views:?}").replace("\\n", "\n")
    }
}

fn play(seed: u64) -> Result<(), String> {
    let mut world =
        World::form(seed, 3 + seed as usize % 3 / 2 * 2, 2 + seed as usize % 4 / 3, "1000", true)?;
    world.net.is_erratic = true;
    (0..12).try_for_each(|_| world.disturb())?;
    world.net.calm_down();
    world.run_for(6000)?;
    world.wait_for_agreement(30_000)?;

    // What a replica has acknowledged outlives its primary. Earlier elections must have had their time.
    world.run_for(12_000)?;
    let all = 0..world.net.nodes.len();
    let written = all.clone().find(|node| world.net.ask(*node, "SET last word") == Value::Text("OK".into()));
    let primary = written.ok_or("no node takes a write")?;
    world.run_for(300)?;
    world.net.crash(primary);
    world.run_for(2000)?;
    world.wait_for_agreement(10_000)?;
    let holders = all.filter(|node| world.net.ask(*node, "GET last") == Value::Text("word".into())).count();
    ensure!(holders == 1, "{holders} nodes serve the dead primary's key");
    Ok(())
}

#[test]
fn a_slot_has_one_primary_in_an_epoch_and_all_agree_in_the_end() {
    check_all(20, play);
}

#[test]
fn a_hundred_nodes_converge() {
    let mut world = World::form(1, 50, 2, "15000", false).unwrap();
    let (formed, before) = (now(), world.net.bytes_sent);
    world.net.run_for(15_000);
    let rate = (world.net.bytes_sent - before) / 15 / 100;
    world.net.crash(0);
    let crashed = now();
    while !world.serves(50) {
        assert!(now() - crashed < 30_000, "no replica was promoted");
        world.net.run_for(250);
    }
    world.wait_for_agreement(5000).unwrap();
    println!(
        "100 nodes: formed in {formed} ms; {rate} bytes a second from each; failover in {} ms",
        now() - crashed
    );
}
