//! An observer hears of every change before it happens. The simulation of replication has one in each node too.

use minium::engine::{Machine, Phase};
use minium::memory;
use minium::rdb::Style;

use crate::disk::Disk;
use crate::host::{Host, START};
use crate::imports::import;
use crate::large_values::{KINDS, Store, any_write};
use crate::mirror::Mirror;

fn observed_store(size: usize) -> Store {
    let mut store = Store::new(&[]);
    Mirror::attach(&mut store.engine.server.keys);
    for kind in KINDS {
        store.fill(kind, size);
    }
    Mirror::check(&mut store.engine.server.keys);
    store
}

#[test]
fn it_hears_of_every_write_with_or_without_a_snapshot() {
    const SIZE: usize = 150;
    for seed in 0..4 {
        let (mut store, mut random) = (observed_store(SIZE), fastrand::Rng::with_seed(seed));
        if seed % 2 == 1 {
            store.engine.server.keys.start_snapshot(Style::Compact);
        }
        for _ in 0..400 {
            store.run(&any_write(SIZE, &mut random));
            Mirror::check(&mut store.engine.server.keys);
        }
    }
}

#[test]
fn it_hears_of_an_import_and_of_its_rollback() {
    for option in ["", "REPLACE"] {
        let mut store = observed_store(600);
        let file = "HSET hash a b\nSET new 1\nDEL zset\nSELECT 1\nSET other 1\nSWAPDB 0 1\nFLUSHDB\n";
        assert!(
            import(&mut store, format!("{file}SET a b c").as_bytes(), option).contains("nothing has changed")
        );
        Mirror::check(&mut store.engine.server.keys);
        assert!(import(&mut store, file.as_bytes(), option).starts_with("*3"));
        Mirror::check(&mut store.engine.server.keys);
    }
}

#[test]
fn it_hears_of_expiry_eviction_and_changes_of_whole_databases() {
    let mut host = Host::open(&Disk::default(), &[("maxmemory-policy", "allkeys-random")]).unwrap();
    Mirror::attach(&mut host.engine.server.keys);
    let mut step = |commands: &str, milliseconds, keys_left| {
        assert!(!host.run(commands).contains("-ERR"), "{commands}");
        Mirror::check(&mut host.engine.server.keys);
        host.wait(milliseconds);
        Mirror::check(&mut host.engine.server.keys);
        assert_eq!(host.engine.server.keys.total_len(), keys_left, "{commands}");
    };
    step("SET brief 1 PX 5;HSET h a 1 b 2;HPEXPIRE h 5 FIELDS 1 a", 10, 1);
    step("HPEXPIRE h 5 FIELDS 1 b", 10, 0);
    step("MSET a 1 b 2 c 3;MOVE a 1;RENAME b c;COPY c d DB 2", 0, 3);
    step("SWAPDB 0 1;PEXPIRE a 5", 10, 2);
    step("SELECT 1;FLUSHDB", 0, 1);
    step("FLUSHALL;SETRANGE large 4000000 x", 0, 1);
    step(&format!("CONFIG SET maxmemory {}", memory::used() / 100), 0, 0);
}

#[test]
fn it_hears_of_what_is_loaded_from_a_snapshot_and_a_log() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    host.run("MSET a 1 b 2;XADD s * a b;SAVE;DEL a;SADD c x");
    let (mut engine, _) = Host::unloaded(START, &[]);
    Mirror::attach(&mut engine.server.keys);
    while engine.phase() == Phase::Loading {
        let response = host.disk.answer(engine.next_storage().unwrap());
        engine.storage_done(response).unwrap();
    }
    assert_eq!(engine.server.keys.total_len(), 3);
    Mirror::check(&mut engine.server.keys);
}

#[test]
#[should_panic = "a change was not told"]
fn the_mirror_notices_what_it_was_not_told() {
    let mut store = Store::new(&[]);
    store.run("SET unseen 1");
    Mirror::attach(&mut store.engine.server.keys);
    Mirror::check(&mut store.engine.server.keys);
}

#[test]
fn one_that_is_removed_hears_no_more() {
    let mut store = observed_store(1);
    store.engine.server.keys.remove_observer::<Mirror>();
    assert_eq!(store.run("FLUSHALL"), "+OK\r\n");
    assert!(store.engine.server.keys.observer::<Mirror>().is_none());
}
