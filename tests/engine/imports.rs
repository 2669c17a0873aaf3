//! An import happens whole or not at all.

use minium::engine::Machine;
use minium::memory;
use minium::persist::Request;
use minium::resp::write_command;
use minium::server::Origin;

use crate::disk::Disk;
use crate::host::Host;
use crate::large_values::{KINDS, Store, any_write};

/// Applies a file, and returns the last reply.
pub fn import(store: &mut Store, file: &[u8], option: &str) -> String {
    assert_eq!(store.call(&[b"MINIUM", b"IMPORT-FEED", file]), "+OK\r\n");
    loop {
        let reply = store.run(format!("MINIUM IMPORT-APPLY {option}").trim());
        if reply.starts_with('-') || reply.ends_with(":0\r\n") {
            return reply;
        }
    }
}

#[test]
fn a_file_that_fails_at_its_last_line_changes_nothing() {
    const SIZE: usize = 1200;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [mut store, mut rehearsal] = [(); 2].map(|()| Store::new(&[]));
        for kind in KINDS {
            store.fill(kind, SIZE);
            rehearsal.fill(kind, SIZE);
        }
        // Both have the same seed and clock, so what succeeds in one does in the other.
        let writes =
            std::iter::repeat_with(|| any_write(SIZE, &mut random)).filter(|it| !it.starts_with("SPOP"));
        let lines: Vec<_> = writes.take(3000).filter(|it| !rehearsal.run(it).starts_with('-')).collect();
        let (before, file) = (store.contents(), lines.join("\n"));
        let refusal = import(&mut store, format!("{file}\nSET a b c").as_bytes(), "");
        assert!(
            refusal.contains(&format!("nothing has changed: line {}: syntax", lines.len() + 1)),
            "{refusal}"
        );
        assert!(store.contents() == before, "seed {seed}");
        assert_eq!(
            import(&mut store, file.as_bytes(), ""),
            format!("*3\r\n:0\r\n:{}\r\n:0\r\n", lines.len())
        );
        assert!(store.contents() == rehearsal.contents(), "seed {seed}");
    }
}

#[test]
fn a_file_that_edits_a_large_value_does_not_copy_it() {
    let mut store = Store::new(&[]);
    for (kind, edit) in
        [("string", "SETRANGE string 5 x"), ("hash", "HDEL hash m5"), ("zset", "ZREM zset m5")]
    {
        let empty = memory::used();
        store.fill(kind, 40_000);
        let full = memory::used();
        memory::reset_peak();
        assert_eq!(import(&mut store, edit.as_bytes(), ""), "*3\r\n:0\r\n:1\r\n:0\r\n");
        assert!(memory::peak() - full < (full - empty) / 20, "{kind}");
    }
}

#[test]
fn others_wait_for_an_import_and_see_no_part_of_it() {
    let mut store = Store::new(&[]);
    let other = store.engine.server.connect(Origin::Local);
    let file: String = (0..5000).map(|n| format!("SET k{n} v\n")).collect();
    store.call(&[b"MINIUM", b"IMPORT-FEED", file.as_bytes()]);
    store.run("MINIUM IMPORT-APPLY");
    assert!(!store.engine.feed(other, b"DBSIZE\n"));
    // The caller goes away.
    store.engine.server.disconnect(store.connection);
    while store.engine.next_output().is_none() {
        store.engine.tick();
    }
    assert_eq!(store.engine.output(), b":5000\r\n");
}

#[test]
fn a_connection_with_an_open_transaction_is_taken_up_during_an_import() {
    let mut store = Store::new(&[]);
    let original = store.engine.server.connect(Origin::Local);
    store.engine.feed(original, b"MULTI\nDBSIZE\n");
    let state = store.engine.server.carry(original);
    let file: String = (0..5000).map(|n| format!("SET k{n} v\n")).collect();
    store.call(&[b"MINIUM", b"IMPORT-FEED", file.as_bytes()]);
    store.run("MINIUM IMPORT-APPLY");
    assert!(store.engine.server.gate.is_importing());
    let taken_up = store.engine.server.reconnect(&state);
    store.engine.server.restore(taken_up, &state);
    assert!(!store.engine.feed(taken_up, b"EXEC\n"));
    while store.engine.next_output().is_none() {
        store.engine.tick();
    }
    assert_eq!(store.engine.output(), b"*1\r\n:5000\r\n");
}

#[test]
fn a_crash_at_any_moment_leaves_the_old_data_or_the_new() {
    // The first is one commit, and the second a snapshot.
    for (keys, width) in [(4500, 1), (4500, 300)] {
        let file: String = (0..keys).map(|n| format!("SET k{n} {}\n", "v".repeat(width))).collect();
        let mut feed = Vec::new();
        write_command(&mut feed, &[b"MINIUM", b"IMPORT-FEED", file.as_bytes()]);
        let (mut host, mut random) =
            (Host::open(&Disk::default(), &[]).unwrap(), fastrand::Rng::with_seed(1));
        host.run("MSET old 1 k0 old");
        host.send(&String::from_utf8(feed).unwrap());
        let (mut replies, mut crashes) = (host.settle(), 0);
        host.send("MINIUM IMPORT-APPLY REPLACE\n");
        let is_new_after_crash = |disk: &Disk| match &*Host::open(disk, &[]).unwrap().run("DBSIZE;EXISTS old")
        {
            ":2\r\n:1\r\n" => false,
            ":4500\r\n:0\r\n" => true,
            part => panic!("{part}"),
        };
        while !replies.ends_with(":4500\r\n:0\r\n") {
            if let Some(Request::Write { steps }) = host.engine.next_storage() {
                for step in steps {
                    let mut crashed = host.disk.clone();
                    crashed.cut_power(&mut random);
                    is_new_after_crash(&crashed);
                    crashes += 1;
                    host.disk.apply(step);
                }
                host.engine.storage_done(minium::persist::Response::Written).unwrap();
            }
            is_new_after_crash(&host.disk);
            replies = host.receive();
            if !replies.is_empty() && !replies.ends_with(":0\r\n") {
                host.send("MINIUM IMPORT-APPLY REPLACE\n");
            }
            host.engine.tick();
        }
        host.disk.cut_power(&mut random);
        assert!(crashes > 1 && is_new_after_crash(&host.disk));
    }
}
