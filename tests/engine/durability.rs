use minium::engine::{Machine, Phase};
use minium::persist::{Request, Response};

use crate::disk::Disk;
use crate::host::{Host, START};

const KEYS: usize = 60;

/// Write `n` stores its number under `n` and under one of the other keys, in one command.
fn write(n: usize) -> String {
    format!("MSET n {n} k{} {n}-{}\n", n % KEYS, "x".repeat(n * 7919 % 4000))
}

/// The data must be what some number of the writes, and no part of another, left. Returns that number.
fn writes_in(host: &mut Host) -> usize {
    let count = host.run("GET n").lines().nth(1).map_or(0, |line| line.parse().unwrap());
    for n in (1..=count).rev().take(KEYS) {
        let reply = host.run(&format!("GET k{}", n % KEYS));
        assert_eq!(reply.lines().nth(1), write(n).trim().split(' ').next_back());
    }
    assert_eq!(host.run("DBSIZE"), format!(":{}\r\n", count.min(KEYS) + count.min(1)));
    count
}

fn survives_crashes(appendfsync: &str, power_cuts: bool) {
    let config = [("appendfsync", appendfsync), ("auto-aof-rewrite-min-size", "20kb")];
    let mut compactions = 0;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut disk, mut acknowledged) = (Disk::default(), 0);
        for _ in 0..25 {
            let mut host =
                Host::open(&disk, &config).unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
            let mut sent = writes_in(&mut host);
            assert!(sent >= acknowledged, "seed {seed}: {acknowledged} acknowledged, {sent} kept");
            acknowledged = sent;
            let mut in_flight = None;
            for _ in 0..random.u32(..250) {
                match random.u32(..10) {
                    0..5 => {
                        sent += 1;
                        host.send(&write(sent));
                    }
                    5 => host.engine.tick(),
                    6..8 => in_flight = in_flight.or_else(|| host.engine.next_storage()),
                    _ => {
                        if let Some(request) = in_flight.take() {
                            host.engine.storage_done(host.disk.answer(request)).unwrap();
                        }
                    }
                }
                acknowledged += host.receive().matches("+OK").count();
            }
            compactions += host.engine.server.saving.finished;
            disk = host.disk;
            if let Some(Request::Write { steps }) = in_flight {
                disk.interrupt(steps, &mut random);
            }
            if power_cuts {
                disk.cut_power(&mut random);
            }
        }
    }
    assert!(compactions > 50);
}

#[test]
fn strict_writes_survive_power_cuts_at_any_step() {
    survives_crashes("always", true);
}

#[test]
fn relaxed_writes_survive_crashes_at_any_step() {
    survives_crashes("everysec", false);
}

#[test]
fn a_read_waits_for_the_write_that_it_sees() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    host.send("SET k v\n");
    let writer = host.connection;
    let reader = host.engine.server.duplicate(writer);
    assert!(!host.engine.feed(reader, b"GET k\n"));
    let commit = host.engine.next_storage().unwrap();
    assert!(host.engine.next_output().is_none());
    host.engine.storage_done(host.disk.answer(commit)).unwrap();
    for (connection, reply) in [(writer, "+OK\r\n"), (reader, "$1\r\nv\r\n")] {
        assert!(host.engine.next_output() == Some(connection));
        assert_eq!(host.engine.output(), reply.as_bytes());
    }
}

#[test]
fn writes_that_arrive_during_a_commit_share_the_next() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    host.send("INCR n\n");
    let first = host.engine.next_storage().unwrap();
    (0..3).for_each(|_| host.send("INCR n\n"));
    host.engine.storage_done(host.disk.answer(first)).unwrap();
    assert_eq!(host.receive(), ":1\r\n");
    let second = host.engine.next_storage().unwrap();
    host.engine.storage_done(host.disk.answer(second)).unwrap();
    assert_eq!(host.receive(), ":2\r\n:3\r\n:4\r\n");
}

#[test]
fn every_level_is_flushed_within_seconds() {
    for appendfsync in ["everysec", "no"] {
        let mut host = Host::open(&Disk::default(), &[("appendfsync", appendfsync)]).unwrap();
        assert_eq!(host.run("SET k v"), "+OK\r\n");
        host.wait(500);
        assert_eq!(Host::open(&host.disk, &[]).unwrap().run("EXISTS k"), ":1\r\n");
        host.wait(1000);
        host.disk.cut_power(&mut fastrand::Rng::with_seed(0));
        assert_eq!(Host::open(&host.disk, &[]).unwrap().run("EXISTS k"), ":1\r\n");
    }
}

#[test]
fn deferred_replies_wait_once_the_commit_is_overdue() {
    let mut host = Host::open(&Disk::default(), &[("appendfsync", "no")]).unwrap();
    assert_eq!(host.run("SET a 1"), "+OK\r\n");
    host.time.set(START + 600);
    host.send("SET b 2\n");
    assert_eq!(host.receive(), "");
    assert_eq!(host.settle(), "+OK\r\n");
}

#[test]
fn a_replay_does_not_depend_on_when_it_happens() {
    for snapshot in ["PING", "SAVE"] {
        let mut host = Host::open(&Disk::default(), &[]).unwrap();
        host.run(&format!(
            "SET kept 1 PX 50;SET gone 1 PX 50;SET reborn 7 PX 50;SET later 1 EX 900;{snapshot}"
        ));
        host.run("PERSIST kept;INCR gone");
        host.time.set(START + 100);
        host.run("INCR reborn");
        let mut host = Host::open_at(START + 100_000, &host.close(), &[]).unwrap();
        assert_eq!(
            host.run("MGET kept gone reborn;TTL later"),
            "*3\r\n$1\r\n1\r\n$-1\r\n$1\r\n1\r\n:800\r\n"
        );
    }
}

#[test]
fn storage_stays_near_the_size_of_the_live_data() {
    let mut host = Host::open(&Disk::default(), &[("auto-aof-rewrite-min-size", "10kb")]).unwrap();
    let value = "v".repeat(1000);
    for n in 0..5000 {
        host.run(&format!("SET k{} {value}", n % 500));
        assert!(host.disk.size() < 3 * 500 * 1000 + 100_000);
    }
    host.run("FLUSHALL");
    assert!(host.disk.size() < 1000);
}

#[test]
fn a_long_commit_loads_whole_in_many_turns() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    let writes: String = (0..40_000).map(|n| format!("SET key:{n} value:{n};")).collect();
    host.run(&format!("MULTI;{writes}EXEC"));
    let mut disk = host.close();
    let (mut engine, mut yields) = (Host::unloaded(START, &[]).0, 0);
    while engine.phase() == Phase::Loading {
        let request = engine.next_storage().unwrap();
        yields += usize::from(matches!(request, Request::Yield));
        engine.storage_done(disk.answer(request)).unwrap();
    }
    assert!(yields >= 6, "{yields}");
    assert_eq!(engine.server.keys.total_len(), 40_000);
}

#[test]
fn a_very_long_commit_does_not_wait_in_memory_and_is_whole_or_absent() {
    let mut host = Host::open(&Disk::default(), &[("auto-aof-rewrite-percentage", "0")]).unwrap();
    host.run("SET first 1");
    let writes: String = (0..600).map(|n| format!("SET k {n}{};", "v".repeat(50_000))).collect();
    host.run(&format!("MULTI;{writes}EXEC"));
    let mut disk = host.close();
    for keys in [2, 1] {
        let mut engine = Host::unloaded(START, &[]).0;
        let before = minium::memory::used();
        minium::memory::reset_peak();
        while engine.phase() == Phase::Loading {
            let request = engine.next_storage().unwrap();
            let is_repair = matches!(request, Request::Write { .. });
            engine.storage_done(if is_repair { Response::Written } else { disk.answer(request) }).unwrap();
        }
        assert!(minium::memory::peak() - before < 7 << 20, "{}", minium::memory::peak() - before);
        assert_eq!(engine.server.keys.total_len(), keys);
        disk.bytes("log-1").pop();
    }
}
