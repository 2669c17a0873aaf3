//! Indexes under the simulated host: their slices, their stored graphs, and their memory.

use minium::engine::Machine;

use crate::disk::Disk;
use crate::host::Host;

fn open(disk: &Disk) -> Host {
    Host::open(disk, &[]).unwrap()
}

/// Ticks until a reply comes. Returns how many ticks that took, and the reply.
fn ticks_until_reply(host: &mut Host, command: &str) -> (usize, String) {
    host.send(&format!("{command}\n"));
    for ticks in 0..10_000 {
        match host.receive() {
            reply if reply.is_empty() => host.engine.tick(),
            reply => return (ticks, reply),
        }
    }
    panic!("no reply came");
}

#[test]
fn after_reopening_an_index_is_built_in_slices_and_a_search_waits() {
    let mut host = open(&Disk::default());
    host.run("FT.CREATE i SCHEMA t TEXT");
    host.run(
        &(0..10_000)
            .map(|n| format!("HSET d:{n} t 'some words and number{n}'"))
            .collect::<Vec<_>>()
            .join(";"),
    );
    let mut host = open(&host.close());
    let (ticks, reply) = ticks_until_reply(&mut host, "FT.SEARCH i words LIMIT 0 0");
    assert_eq!(reply, "*1\r\n:10000\r\n");
    assert!(ticks >= 5, "it took {ticks} ticks");
    assert_eq!(
        ticks_until_reply(&mut host, "FT.SEARCH i number7 NOCONTENT"),
        (0, "*2\r\n:1\r\n$3\r\nd:7\r\n".into())
    );
}

#[test]
fn reopening_links_only_the_vectors_that_the_stored_graph_lacks() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut write = |host: &mut Host, keys: std::ops::Range<usize>| {
        let vector =
            |n| format!("HSET d:{n} v {}", (0..8).map(|_| random.alphanumeric()).collect::<String>());
        host.run(&keys.map(vector).collect::<Vec<_>>().join(";"));
    };
    let mut host = open(&Disk::default());
    host.run("FT.CREATE i SCHEMA v VECTOR HNSW 10 TYPE INT8 DIM 8 DISTANCE_METRIC L2 M 4 EF_CONSTRUCTION 16");
    write(&mut host, 0..1900);
    write(&mut host, 1900..2000);
    // A snapshot keeps the graph even while no command has needed the index.
    let mut host = open(&host.close());
    host.run("SAVE");
    let mut host = open(&host.close());
    let (_, info) = ticks_until_reply(&mut host, "FT.INFO i");
    let linked = info.split("percent_indexed\r\n").nth(1).and_then(|rest| rest.lines().nth(1));
    assert_eq!(linked, Some("0.95"));
}

#[test]
fn an_index_that_would_outgrow_the_memory_refuses_searches_and_can_be_dropped() {
    let mut host = Host::open(&Disk::default(), &[("maxmemory", "64mb")]).unwrap();
    host.engine.server.host.runtime = "edge".into();
    let value = "x".repeat(30_000);
    (0..100).for_each(|n| _ = host.run(&format!("HSET d:{n} g {value}")));
    let fields: String =
        (0..100).map(|n| format!(" g AS g{n} TAG SEPARATOR ! SORTABLE UNF NOINDEX")).collect();
    host.run(&format!("FT.CREATE i SCHEMA{fields}"));
    assert!(host.run("FT.SEARCH i *").starts_with("-OOM the index does not fit"));
    assert_eq!(host.run("FT.DROPINDEX i"), "+OK\r\n");
    assert_eq!(host.run("SET k v;DBSIZE"), "+OK\r\n:101\r\n");
}
