use std::cell::Cell;

use minium::engine::Machine;
use minium::keyspace::Clock;
use minium::server::{Handle, Origin, Topic};

use crate::disk::Disk;
use crate::host::{Host, START};
use crate::large_values::Store;

fn open(config: &[(&str, &str)]) -> Host {
    Host::open(&Disk::default(), config).unwrap()
}

fn figure(host: &mut Host, name: &str) -> i64 {
    let info = host.run("INFO");
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.parse().ok()).unwrap()
}

fn connect(host: &mut Host, peer: &str) -> Handle {
    host.engine.server.connect(Origin::Remote { peer: peer.into(), local: "local".into() })
}

#[test]
fn timeout_ends_idle_connections_but_not_waiting_ones() {
    for (command, ends) in [("PING", true), ("SUBSCRIBE news", false), ("BLPOP queue 0", false)] {
        let mut host = open(&[("timeout", "10")]);
        host.run(command);
        host.wait(9000);
        assert!(!host.ended);
        host.wait(3000);
        assert_eq!(host.ended, ends, "{command}");
    }
}

#[test]
fn a_subscriber_is_ended_once_it_has_been_over_the_soft_limit_for_long() {
    let mut host = open(&[("client-output-buffer-limit", "pubsub 0 100 5")]);
    let reader = connect(&mut host, "reader");
    host.engine.feed(reader, b"SUBSCRIBE news\n");
    host.engine.set_writable(reader, false);
    host.run(&format!("PUBLISH news {}", "x".repeat(200)));
    host.wait(4000);
    assert!(!host.engine.server.clients[reader].closing);
    host.time.set(host.time.get() + 2000);
    host.engine.tick();
    assert!(host.engine.server.clients[reader].closing);
}

#[test]
fn buffers_that_are_each_within_their_limit_cannot_fill_the_memory() {
    let megabytes = "x".repeat(4 << 20);
    for figure_name in
        ["client_output_buffer_limit_disconnections", "client_query_buffer_limit_disconnections"]
    {
        let mut host = open(&[]);
        host.engine.server.host.runtime = "edge".into();
        host.run("CONFIG SET maxmemory 64mb");
        let handles: Vec<_> = (0..50).map(|_| connect(&mut host, "peer")).collect();
        for handle in &handles {
            host.engine.feed(*handle, b"SUBSCRIBE news\n*2\r\n$4\r\nPING\r\n$9000000\r\n");
        }
        if figure_name.contains("output") {
            host.engine.server.publish(Topic::Channel, b"news", megabytes.as_bytes());
        } else {
            handles.iter().for_each(|handle| _ = host.engine.feed(*handle, megabytes.as_bytes()));
        }
        assert!(minium::memory::used() < 100 << 20);
        handles.iter().for_each(|handle| host.engine.server.disconnect(*handle));
        assert!((25..45).contains(&figure(&mut host, figure_name)));
    }
}

#[test]
fn a_reply_over_the_hard_limit_ends_a_normal_connection() {
    let mut host = open(&[("client-output-buffer-limit", "normal 1kb 0 0")]);
    assert_eq!(host.run("SETRANGE k 2000 x"), ":2001\r\n");
    assert_eq!(host.run("GET k"), "");
    assert!(host.ended);
}

#[test]
fn protected_mode_turns_other_machines_away_while_there_is_no_password() {
    let mut host = open(&[]);
    host.engine.server.config.bind = b"*".into();
    let mut is_refused = |peer: &str| {
        let handle = connect(&mut host, peer);
        let refused = host.engine.server.clients[handle].closing;
        host.engine.server.disconnect(handle);
        refused
    };
    assert!(is_refused("192.0.2.1:5000"));
    assert!(!is_refused("127.0.0.1:5000"));
    host.run("CONFIG SET requirepass secret");
    let handle = connect(&mut host, "192.0.2.1:5000");
    assert!(!host.engine.server.clients[handle].closing);
}

#[test]
fn middling_values_are_left_for_later_where_that_is_asked_for() {
    let members: String = (0..2500).map(|n| format!(" {n} {n}")).collect();
    for (option, command, lazily) in [
        ("user-del", "DEL k", true),
        ("user-flush", "FLUSHALL", true),
        ("server-del", "SET k v", true),
        ("server-del", "SET o v\nRENAME o k", true),
        ("expire", "UNLINK k", true),
        ("expire", "FLUSHDB ASYNC", true),
        ("expire", "DEL k", false),
        ("user-del", "SET k v", false),
    ] {
        for fill in ["ZADD", "HSET", "SADD"] {
            let mut host = open(&[(&format!("lazyfree-lazy-{option}"), "yes")]);
            host.run(&format!("{fill} k{members}"));
            host.send(&format!("{command}\n"));
            host.engine.tick();
            assert_eq!(host.engine.server.keys.garbage.pending(), usize::from(lazily), "{command}");
            host.settle();
            assert_eq!(figure(&mut host, "lazyfreed_objects"), i64::from(lazily));
        }
    }
}

#[test]
fn lazyfree_applies_to_expiry_and_eviction() {
    let members: String = (0..1000).map(|n| format!(" m{n}")).collect();
    for (option, cause) in
        [("expire", "PEXPIRE k 5"), ("eviction", "CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru")]
    {
        let mut host = open(&[(&format!("lazyfree-lazy-{option}"), "yes")]);
        host.run(&format!("SADD k{members};{cause}"));
        host.wait(10);
        assert_eq!(figure(&mut host, "lazyfreed_objects"), 1, "{option}");
    }
}

#[test]
fn info_gives_the_recent_rate_of_commands() {
    let mut host = open(&[]);
    host.wait(1000);
    figure(&mut host, "instantaneous_ops_per_sec");
    host.run(&["PING"; 499].join(";"));
    host.wait(1000);
    assert_eq!(figure(&mut host, "instantaneous_ops_per_sec"), 500);
    host.wait(5000);
    assert_eq!(figure(&mut host, "instantaneous_ops_per_sec"), 0);
}

#[test]
fn a_slow_call_takes_no_more_memory_than_a_quick_one() {
    thread_local! {
        static STOPWATCH: Cell<(u64, u64)> = const { Cell::new((0, 1)) };
    }
    let stopwatch = || {
        let (now, step) = STOPWATCH.get();
        STOPWATCH.set((now + step, step));
        now
    };
    let mut store = Store::new(&[("slowlog-log-slower-than", "-1")]);
    store.engine.server.keys.clock = Clock::new(|| START, stopwatch);
    store.run("KEYS *");
    let before = minium::memory::used();
    STOPWATCH.set((0, 1_000_000));
    store.run("KEYS *");
    assert_eq!(minium::memory::used(), before);
}
