//! A disk that fills up.

use minium::engine::Machine;
use minium::persist::{Request, Step};

use crate::disk::Disk;
use crate::host::Host;

const MB: usize = 1 << 20;
const REFUSED: &str = "-MINIUM-STORAGE";

fn disk_of(capacity: usize) -> Disk {
    Disk { capacity: Some(capacity), ..Disk::default() }
}

/// No compression shortens it, and each seed gives another.
fn text(seed: usize, len: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| random.alphanumeric()).collect()
}

fn encode(command: &str) -> String {
    let words: Vec<_> = command.split(' ').map(|word| format!("${}\r\n{word}\r\n", word.len())).collect();
    format!("*{}\r\n{}", words.len(), words.concat())
}

fn call(host: &mut Host, command: &str) -> String {
    host.send(&encode(command));
    host.settle()
}

/// Runs `command(0)`, `command(1)` and so on, and returns how many ran before one was refused.
fn fill(host: &mut Host, command: impl Fn(usize) -> String) -> usize {
    (0..).find(|n| call(host, &command(*n)).starts_with(REFUSED)).unwrap()
}

fn reopen(mut disk: Disk) -> Host {
    disk.cut_power(&mut fastrand::Rng::with_seed(0));
    Host::open(&disk, &[]).unwrap()
}

fn holds(disk: &Disk, text: &str) -> bool {
    disk.streams.values().any(|stream| stream.bytes.windows(text.len()).any(|it| it == text.as_bytes()))
}

/// All keys and values, in an order that does not depend on how they came about.
fn contents(host: &mut Host) -> Vec<String> {
    let mut all = Vec::new();
    for database in 0..3 {
        let keys = host.run(&format!("SELECT {database};KEYS *"));
        for key in keys.lines().skip(3).step_by(2) {
            let read = match host.run(&format!("TYPE {key}")).trim() {
                "+string" => format!("GET {key}"),
                "+list" => format!("LRANGE {key} 0 -1"),
                _ => format!("SORT {key} ALPHA"),
            };
            all.push(format!("{database} {key} {}", host.run(&format!("PEXPIRETIME {key};{read}"))));
        }
    }
    all.sort();
    all
}

#[test]
fn deleting_four_of_ten_values_gives_their_room_back() {
    for (deleted, saves) in [([0, 1, 2, 3], false), ([6, 7, 8, 9], true), ([1, 3, 5, 8], true)] {
        let mut host = Host::open(&Disk::default(), &[]).unwrap();
        for n in 0..10 {
            call(&mut host, &format!("SET k{n} {}", text(n, MB)));
        }
        host.run(if saves { "SAVE" } else { "PING" });
        host.disk.capacity = Some(host.disk.usage());
        assert!(call(&mut host, &format!("SET more {}", text(10, MB))).starts_with(REFUSED));
        let mut host = reopen(host.disk);
        for n in deleted {
            assert_eq!(host.run(&format!("DEL k{n}")), ":1\r\n");
        }
        host.wait(1000);
        assert!(host.disk.usage() < 8 * MB, "{}", host.disk.usage());
        assert_eq!(host.run("SAVE"), "+OK\r\n");
        assert_eq!(fill(&mut host, |n| format!("SET new{n} {}", text(n, MB - 10_000))), 4);
        let mut host = reopen(host.disk);
        for n in (0..10).filter(|n| !deleted.contains(n)) {
            assert!(host.run(&format!("GET k{n}")).contains(&text(n, MB)));
        }
        assert_eq!(host.run("DBSIZE"), ":10\r\n");
    }
}

#[test]
fn a_write_that_follows_a_delete_waits_for_its_room() {
    let mut host = Host::open(&disk_of(2 * MB), &[]).unwrap();
    let count = fill(&mut host, |n| format!("SET key:{n} {}", text(n, 200)));
    assert!(count > 5000, "{count}");
    assert!(host.run("SET small 1").starts_with(REFUSED));
    assert!(host.run("INFO persistence").contains("aof_last_write_status:err"));
    let deletes: String = (0..count).step_by(3).map(|n| format!("DEL key:{n};")).collect();
    assert!(host.run(&format!("{deletes}SET small 1")).ends_with(":1\r\n+OK\r\n"));
    assert!(fill(&mut host, |n| format!("SET new:{n} {}", text(n, 200))) > count / 4);
}

#[test]
fn trimming_gives_room_back_from_one_list_or_from_many() {
    for lists in [1, 10, 500] {
        let mut host = Host::open(&disk_of(6 * MB), &[]).unwrap();
        let push = |n| format!("RPUSH list:{} {}", n % lists, text(n, 2000));
        let count = fill(&mut host, push);
        for list in 0..lists {
            assert_eq!(host.run(&format!("LTRIM list:{list} {} -1", (count / lists).div_ceil(2))), "+OK\r\n");
        }
        let before = contents(&mut host);
        host.wait(1000);
        assert!(contents(&mut reopen(host.disk.clone())) == before);
        host.run("SELECT 0");
        let added = fill(&mut host, push);
        assert!(added > count / 3, "{lists} lists: {added} after {count}");
    }
}

#[test]
fn commands_beside_a_refused_write_see_what_is_stored() {
    let mut host = Host::open(&disk_of(MB), &[]).unwrap();
    host.run("SELECT 1;SET k stored;SET other 1;RPUSH list a");
    let main = host.connection;
    let waiter = host.engine.server.duplicate(main);
    assert!(!host.engine.feed(waiter, b"BLPOP jobs 0\n"));
    host.send(&encode(&format!("SET k {}", text(0, 2 * MB))));
    host.send("STRLEN k\nDEL other\nRPUSH jobs job\nSELECT 2\nMULTI\nINCR n\nEXEC\nPING\n");
    let (mut replies, mut popped) = (Vec::new(), Vec::new());
    for _ in 0..1000 {
        while let Some(handle) = host.engine.next_output() {
            (if handle == main { &mut replies } else { &mut popped }).extend(host.engine.output());
        }
        match host.engine.next_storage() {
            Some(request) => host.engine.storage_done(host.disk.answer(request)).unwrap(),
            None => host.engine.tick(),
        }
    }
    let replies = String::from_utf8(replies).unwrap();
    let replies: Vec<_> = replies.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(replies, [REFUSED, ":6", ":1", REFUSED, "+OK", "+OK", "+QUEUED", REFUSED, "+PONG"]);
    assert!(popped.starts_with(REFUSED.as_bytes()));
    assert_eq!(host.run("INCR n;SELECT 1;EXISTS other jobs list"), ":1\r\n+OK\r\n:1\r\n");
    assert!(contents(&mut reopen(host.disk.clone())) == contents(&mut host));
}

#[test]
fn room_that_others_free_is_used_at_once() {
    let mut host = Host::open(&disk_of(MB), &[]).unwrap();
    fill(&mut host, |n| format!("SET key:{n} {}", text(n, 1000)));
    host.disk.capacity = None;
    assert_eq!(host.run("SET more 1"), "+OK\r\n");
}

#[test]
fn a_script_may_read_and_delete_but_not_add() {
    let mut host = Host::open(&disk_of(MB), &[]).unwrap();
    fill(&mut host, |n| format!("SET key:{n} {}", text(n, 1000)));
    assert!(host.run("EVAL \"return redis.call('set', 'k', 1)\" 0").starts_with(REFUSED));
    assert_eq!(host.run("EVAL \"return redis.call('del', 'key:0')\" 0"), ":1\r\n");
}

/// What format 1 left: no reserve, a torn write, and no free block.
fn filled_without_reserve(len: usize, torn: usize) -> Disk {
    let mut host = Host::open(&Disk::default(), &[("auto-aof-rewrite-percentage", "0")]).unwrap();
    host.run("SET brief 1 PX 100");
    for n in 0..=10 {
        call(&mut host, &format!("SET k{n} {}", text(n, len)));
    }
    let mut disk = host.close();
    disk.streams.remove("reserve");
    let log = disk.bytes("log-1");
    log.truncate(log.len() - len + torn);
    let log = log.clone();
    disk.put("log-1", log);
    disk.capacity = Some(disk.usage());
    disk
}

#[test]
fn a_store_with_no_reserve_makes_do_with_the_room_of_its_torn_write() {
    let mut host = Host::open(&filled_without_reserve(MB, 40_000), &[]).unwrap();
    host.settle();
    assert!(host.run("SET small 1").starts_with(REFUSED));
    assert_eq!(host.run("DEL k0 k1 k2 k3"), ":4\r\n");
    assert_eq!(call(&mut host, &format!("SET new {}", text(0, 2 * MB))), "+OK\r\n");
    assert!(reopen(host.disk).run("GET k4").contains(&text(4, MB)));
}

#[test]
fn with_no_room_at_all_a_store_opens_reads_and_flushes() {
    let mut disk = filled_without_reserve(10_000, 0);
    let mut host = Host::open(&disk, &[]).unwrap();
    host.disk.capacity = Some(0);
    // The rest of the log's last block goes first.
    while !host.run("PEXPIREAT k0 5000000000000;PERSIST k0").contains(REFUSED) {}
    host.wait(200);
    assert_eq!(host.run("EXISTS brief;STRLEN k9"), ":0\r\n:10000\r\n");
    host.send("FLUSHALL\n");
    let replies = host.settle_with(&mut |before, steps| {
        for done in 0..=steps.len() {
            disk = before.clone();
            disk.answer(Request::Write { steps: steps[..done].to_vec() });
            disk.capacity = None;
            let size = reopen(disk.clone()).run("EXISTS k0 k9");
            assert!(size == ":0\r\n" || size == ":2\r\n");
        }
    });
    assert_eq!(replies, "+OK\r\n");
    assert_eq!(host.disk.usage(), 0);
    host.disk.capacity = Some(MB);
    assert_eq!(host.run("SET k v"), "+OK\r\n");
    assert_eq!(reopen(host.disk).run("KEYS *"), "*1\r\n$1\r\nk\r\n");
}

/// As IndexedDB can.
#[test]
fn storage_that_can_free_the_middle_of_a_stream_needs_no_room_to_copy() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut host = Host::open(&Disk::default(), &[("auto-aof-rewrite-percentage", "0")]).unwrap();
        for n in 0..12 {
            call(&mut host, &format!("SET k{n} {}", text(n, random.usize(200_000..500_000))));
            host.run(if n == 5 { "SAVE" } else { "INCR small" });
        }
        let mut disk = host.close();
        disk.streams.remove("reserve");
        let mut keys: Vec<_> = (0..12).map(|n| format!("k{n}")).collect();
        random.shuffle(&mut keys);
        let mut host = reopen(disk);
        host.engine.server.saving.can_discard = true;
        // The later rounds have room, and so copy from parts that share their streams.
        host.disk.capacity = Some(host.disk.usage() + 3000);
        host.settle();
        for deleted in keys.chunks(3).take(3) {
            let data_bytes =
                |disk: &Disk| disk.usage() - disk.streams.get("reserve").map_or(0, |it| it.bytes.len());
            let before = data_bytes(&host.disk);
            host.run(&format!("SELECT 0;DEL {}", deleted.join(" ")));
            let expected = contents(&mut host);
            host.disk.capacity = Some(host.disk.usage() + 3000);
            host.send("SAVE\n");
            host.settle_with(&mut |disk, steps| {
                if steps.iter().any(|step| matches!(step, Step::Discard { .. })) {
                    assert!(
                        contents(&mut crash(&Disk { capacity: None, ..disk.clone() }, steps, &mut random))
                            == expected
                    );
                }
            });
            assert!(data_bytes(&host.disk) + 200_000 < before, "seed {seed}");
            assert!(contents(&mut reopen(host.disk.clone())) == expected, "seed {seed}");
        }
    }
}

#[test]
fn a_flush_that_fits_in_the_last_block_frees_all_the_others() {
    let mut host = Host::open(&filled_without_reserve(100_000, 0), &[]).unwrap();
    host.settle();
    assert_eq!(host.run("FLUSHALL;SET k v"), "+OK\r\n+OK\r\n");
    assert_eq!(reopen(host.disk).run("DBSIZE"), ":1\r\n");
}

#[test]
fn data_that_replaces_all_is_stored_whole_or_not_at_all() {
    for (len, fits) in [(100_000, true), (2 * MB, false)] {
        let mut other = Host::open(&Disk::default(), &[]).unwrap();
        call(&mut other, &format!("SET new {}", text(0, len)));
        let mut host = Host::open(&disk_of(2 * MB), &[]).unwrap();
        fill(&mut host, |n| format!("SET key:{n} {}", text(n, 50_000)));
        let (old, new) = (contents(&mut host), contents(&mut other));
        host.engine.server.replace_data(other.engine.server.keys, Default::default());
        let mut random = fastrand::Rng::with_seed(0);
        host.settle_with(&mut |disk, steps| {
            let found = contents(&mut crash(disk, steps, &mut random));
            assert!(found == old || fits && found == new);
        });
        assert!(contents(&mut host) == if fits { new } else { old });
        assert!(contents(&mut reopen(host.disk.clone())) == contents(&mut host));
    }
}

#[test]
fn what_was_flushed_is_gone_from_storage_after_closing() {
    for (flush, is_full) in [("FLUSHALL", false), ("FLUSHDB", false), ("FLUSHALL", true), ("FLUSHDB", true)] {
        let mut host = Host::open(&disk_of(2 * MB), &[]).unwrap();
        host.run("SET a secret-1;SAVE;SET b secret-2;SET c secret-3;DEL c;RENAME b d;SELECT 1");
        if is_full {
            fill(&mut host, |n| format!("SET key:{n} {}", text(n, 10_000)));
        }
        assert_eq!(host.run(&format!("SELECT 0;{flush}")), "+OK\r\n+OK\r\n");
        // After a crash, the next opening sees to it.
        for disk in [host.disk.clone(), host.close()] {
            assert!(!holds(&reopen(disk).close(), "secret"), "{flush} {is_full}");
        }
    }
}

fn crash(disk: &Disk, steps: &[Step], random: &mut fastrand::Rng) -> Host {
    let mut disk = disk.clone();
    disk.interrupt(steps.to_vec(), random);
    disk.cut_power(random);
    Host::open(&disk, &[]).unwrap()
}

fn random_command(random: &mut fastrand::Rng, scale: usize) -> String {
    let [a, b, c] = [(); 3].map(|()| random.usize(..12));
    let len = [random.usize(1..scale), random.usize(1..20)][random.usize(..4) / 3];
    let (value, database) = (text(random.usize(..), len), random.usize(..3));
    match random.u32(..100) {
        0..25 => format!("SET s{a} {value}"),
        25..30 => format!("MSET s{a} {value} s{b} {value}x s{c} y"),
        30..34 => format!("APPEND s{a} {value}"),
        34..54 => format!("RPUSH l{a} {value}"),
        54..60 => format!("SADD t{a} {value}"),
        60..63 => format!("LMOVE l{a} l{b} LEFT RIGHT"),
        63..65 => format!("SUNIONSTORE t{a} t{b} t{c}"),
        65..68 => format!("RENAME s{a} s{b}"),
        68..70 => format!("COPY l{a} l{b} DB {database} REPLACE"),
        70..72 => format!("MOVE s{a} {database}"),
        72..74 => format!("SWAPDB {database} {}", a % 3),
        74..77 => format!("PEXPIREAT s{a} {}", 5_000_000_000_000 + b),
        77..79 => format!("SET s{a} {value} KEEPTTL"),
        79..81 => format!("LSET l{a} 0 {value}"),
        81..86 => format!("LTRIM l{a} 1 -1"),
        86..90 => format!("DEL s{a} l{b} t{c}"),
        90..92 => format!("GETDEL s{a}"),
        92 if a < 3 => "FLUSHDB".into(),
        93 if a < 3 => "SAVE".into(),
        _ => format!("SELECT {database}"),
    }
}

/// A store with room to spare runs each command that the other did not refuse, and says what that must hold.
#[test]
fn nothing_acknowledged_is_lost_at_any_step_of_making_room() {
    let (mut refusals, mut crashes_among_parts) = (0, 0);
    for seed in 0..std::env::var("RUNS").map_or(6, |runs| runs.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (capacity, scale) = [(300_000, 6000), (MB, 60_000), (2 * MB, 400_000)][seed as usize % 3];
        let (mut host, mut model) = (Host::open(&disk_of(capacity), &[]).unwrap(), reopen(Disk::default()));
        let mut selection = "SELECT 0".to_string();
        for _ in 0..400 {
            let command = random_command(&mut random, scale);
            host.time.set(host.time.get() + random.i64(0..300));
            host.send(&encode(&command));
            let mut crashed = Vec::new();
            let reply = host.settle_with(&mut |disk, steps| {
                let has_parts = disk.streams.keys().any(|name| name.starts_with("part-"));
                if has_parts && random.u32(..40) == 0 {
                    crashed.push(contents(&mut crash(disk, steps, &mut random)));
                }
            });
            let before = if crashed.is_empty() { Vec::new() } else { contents(&mut model) };
            model.run(&selection);
            if reply.starts_with(REFUSED) {
                let name = command.split(' ').next().unwrap();
                assert!(
                    !["DEL", "GETDEL", "LTRIM", "FLUSHDB", "SAVE"].contains(&name),
                    "seed {seed}: {name}"
                );
                refusals += 1;
            } else {
                assert_eq!(reply, call(&mut model, &command), "seed {seed}: {command:.30}");
            }
            if command.starts_with("SELECT") {
                selection = command;
            }
            for found in crashed {
                crashes_among_parts += 1;
                assert!(found == before || found == contents(&mut model), "seed {seed}");
            }
        }
        let expected = contents(&mut model);
        assert!(
            contents(&mut host) == expected && contents(&mut reopen(host.close())) == expected,
            "seed {seed}"
        );
    }
    assert!(refusals > 100 && crashes_among_parts > 50, "{refusals}, {crashes_among_parts}");
}
