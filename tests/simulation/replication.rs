//! Primaries, replicas and chains, through dropped links, delays, power cuts, promotions and failovers.

use crate::ensure;
use crate::network::{HOST, Network, port};
use crate::reply::Value;
use crate::seeds::check_all;

const DATABASES: usize = 3;

struct Group {
    net: Network,
    primary: usize,
    /// Whom each node is meant to follow.
    follows: Vec<Option<usize>>,
}

impl Group {
    fn new(seed: u64) -> Self {
        let mut net = Network::new(seed);
        for _ in 0..net.random.usize(2..=5) {
            let mut pick = |choices: &[&'static str]| choices[net.random.usize(..choices.len())];
            let settings = [
                ("appendfsync", pick(&["always", "always", "everysec", "no"])),
                ("repl-backlog-size", pick(&["1", "1mb", "1mb"])),
                ("auto-aof-rewrite-min-size", pick(&["2kb", "4mb"])),
                ("client-output-buffer-limit", pick(&["replica 200kb 0 0", "replica 0 0 0"])),
                ("repl-ping-replica-period", "2"),
                ("repl-timeout", "6"),
            ];
            let persistent = net.random.u8(..5) > 0;
            net.add(persistent, &settings);
        }
        let mut group = Self { follows: vec![None; net.nodes.len()], net, primary: 0 };
        group.promote(0);
        group
    }

    fn any(&mut self) -> usize {
        self.net.random.usize(..self.follows.len())
    }

    fn point(&mut self, node: usize) {
        let target = self.follows[node].map_or("NO ONE".into(), |other| format!("{HOST} {}", port(other)));
        self.net.ask(node, &format!("REPLICAOF {target}"));
    }

    /// The others hear one by one, and the old primary takes writes until it does.
    fn promote(&mut self, primary: usize) {
        let old = std::mem::replace(&mut self.primary, primary);
        let mut order: Vec<_> = (0..self.follows.len()).filter(|node| *node != primary).collect();
        self.net.random.shuffle(&mut order);
        order.insert(0, primary);
        for (place, node) in order.iter().enumerate() {
            self.follows[*node] = (place > 0).then(|| order[self.net.random.usize(..place)]);
            self.point(*node);
            if self.net.random.u8(..4) == 0 {
                self.write(old);
                self.net.run_for(20);
            }
        }
    }

    fn write(&mut self, node: usize) {
        let random = &mut self.net.random;
        let (key, amount, life) = (random.u8(..6), random.u32(1..1000), random.u32(1..3000));
        let command = match random.u8(..24) {
            0..4 => format!("MULTI; INCRBY debit {amount}; DECRBY credit {amount}; EXEC"),
            4 => "EVAL redis.call('INCR','debit')redis.call('DECR','credit') 0".into(),
            5..9 => format!("RPUSH list:{key} {amount}"),
            9 => format!("LPOP list:{key}"),
            10..13 => format!("SET brief:{key} {amount} PX {life}"),
            13 => format!("PERSIST brief:{key}"),
            14 => format!("APPEND brief:{key} +"),
            15..17 => format!("SADD set:{key} {amount} m{life}"),
            17 => format!("SPOP set:{key}"),
            18..20 => format!("HINCRBY hash:{key} f{} 1; HPEXPIRE hash:{key} {life} FIELDS 1 f0", amount % 3),
            20 => format!("SETRANGE large:{key} {} x", amount * 150),
            21 => format!("SET large:{key} {}", "v".repeat(amount as usize * 40)),
            22 => "PUBLISH news hello".into(),
            _ if amount < 100 => "FLUSHDB".into(),
            _ => format!("SWAPDB 0 {}", key % 3),
        };
        let database = random.usize(..DATABASES);
        self.net.ask(node, &format!("SELECT {database}; {command}"));
    }

    fn disturb(&mut self) {
        let (node, other) = (self.any(), self.any());
        match self.net.random.u8(..12) {
            0..3 => self.net.break_connection(node),
            3 => self.net.cut(node, other),
            4 => self.net.heal(),
            5..7 => self.net.crash(node),
            7..10 => {
                self.net.start(node);
                self.point(node);
            }
            10 => self.promote(node),
            _ => _ = self.net.ask(self.primary, "FAILOVER TIMEOUT 500"),
        }
    }

    /// No node ever shows part of a transaction or a script, or meets a command that it cannot apply.
    fn check_wholeness(&mut self, node: usize) -> Result<(), String> {
        self.net.check_observer(node);
        let database = self.net.random.usize(..DATABASES);
        if let Value::Array(pair) = self.net.ask(node, &format!("SELECT {database}; MGET debit credit")) {
            ensure!(pair[0].number() == -pair[1].number(), "node {node} has half a transaction: {pair:?}");
        }
        let is_stopped = self.net.field(node, "INFO replication", "master_link_state") == "stopped";
        ensure!(
            !is_stopped,
            "node {node}: {}",
            self.net.field(node, "INFO replication", "master_link_error")
        );
        Ok(())
    }

    fn data(&mut self, node: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for database in 0..DATABASES {
            let mut ask = |command: String| self.net.ask(node, &format!("SELECT {database}; {command}"));
            for key in ask("KEYS *".into()).items() {
                let Value::Text(key) = key else { unreachable!() };
                let value = ask(match key.split(':').next() {
                    Some("list") => format!("LRANGE {key} 0 -1"),
                    Some("set") => format!("SORT_RO {key} ALPHA"),
                    Some("hash") => format!("HMGET {key} f0 f1 f2"),
                    _ => format!("DIGEST {key}"),
                });
                lines.push(format!("{database} {key} {value:?} {:?}", ask(format!("PEXPIRETIME {key}"))));
            }
            lines.push(
                format!("{database} {:?}", ask("INFO keyspace".into())).split("avg").next().unwrap().into(),
            );
        }
        lines.sort();
        lines
    }

    fn settle(&mut self) {
        self.net.calm_down();
        let all = 0..self.follows.len();
        self.net.run_for(3000);
        all.clone().for_each(|node| _ = self.net.ask(node, "FAILOVER ABORT"));
        all.for_each(|node| self.point(node));
        self.net.run_for(15_000);
    }
}

/// Returns how many partial and full syncs the nodes have served since they last started.
fn play(seed: u64) -> Result<[u64; 2], String> {
    let mut group = Group::new(seed);
    let calm = group.net.random.u32(5..60);
    for _ in 0..250 {
        if group.net.random.u32(..calm) == 0 {
            group.disturb();
        }
        // After a failover another node takes writes.
        let node = group.any();
        let writer = if group.net.random.bool() { node } else { group.primary };
        group.write(writer);
        let pause = [0, 0, 3, 30, 400][group.net.random.usize(..5)];
        group.net.run_for(pause);
        group.check_wholeness(node)?;
    }
    group.settle();
    let (expected, mut syncs) = (group.data(group.primary), [0; 2]);
    for node in 0..group.follows.len() {
        group.check_wholeness(node)?;
        let link = group.net.field(node, "INFO replication", "master_link_status");
        ensure!(node == group.primary || link == "up", "node {node} has not caught up");
        let found = group.data(node);
        let difference = expected.iter().zip(&found).find(|(want, got)| want != got);
        ensure!(found == expected, "node {node} differs from its primary: {difference:?}");
        for (count, name) in syncs.iter_mut().zip(["sync_partial_ok", "sync_full"]) {
            *count += group.net.field(node, "INFO stats", name).parse::<u64>().unwrap();
        }
    }
    Ok(syncs)
}

#[test]
fn replicas_converge() {
    check_all(40, |seed| play(seed).map(drop));
}

/// Full syncs alone would converge too.
#[test]
fn both_kinds_of_sync_are_exercised() {
    let syncs: Vec<_> = (0..10).map(|seed| play(seed).unwrap()).collect();
    assert!([0, 1].into_iter().all(|kind| syncs.iter().map(|it| it[kind]).sum::<u64>() >= 10), "{syncs:?}");
}
