//! A value type is one folder and one registering line, and everything else then works for it.
//!
//! These are compiled as tests of the crate itself, whose command table then includes `tally/commands.toml`.

#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/disk.rs"]
mod disk;
#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/fetching.rs"]
mod fetching;
#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/host.rs"]
mod host;
pub mod tally;

use disk::Disk;
use host::Host;

use crate::parts::Parts;
use crate::rdb::module::ModuleLoader;
use crate::rdb::{self, Style, payload};

fn open(disk: &Disk) -> Host {
    rdb::register(&tally::TYPE);
    Host::open(disk, &[]).unwrap()
}

fn call(host: &mut Host, words: &[&[u8]]) -> Vec<u8> {
    let mut out = crate::resp::Reply::default();
    host.engine.server.execute(host.connection, crate::table::find(words[0]), words, &mut out);
    out.bytes
}

fn dump(host: &mut Host, key: &[u8]) -> Vec<u8> {
    let reply = call(host, &[b"DUMP", key]);
    reply[reply.iter().position(|byte| *byte == b'\n').unwrap() + 1..reply.len() - 2].to_vec()
}

fn number(reply: &str) -> usize {
    reply.trim_start_matches(':').trim_end().parse().unwrap()
}

fn ones(count: usize) -> String {
    " 1".repeat(count)
}

#[test]
fn its_commands_and_the_generic_ones_work() {
    let mut host = open(&Disk::default());
    assert_eq!(
        host.run("TALLY.ADD t 5 -7;tally.sum t;Tally.Sum t FIRST 1;TALLY.SUM no"),
        ":-2\r\n:-2\r\n:5\r\n$-1\r\n"
    );
    assert_eq!(host.run("TYPE t;OBJECT ENCODING t"), "+tally-001\r\n$3\r\nraw\r\n");
    assert_eq!(
        host.run("COPY t c;TALLY.ADD c 3;RENAME c r;TALLY.SUM r;TALLY.SUM t"),
        ":1\r\n:1\r\n+OK\r\n:1\r\n:-2\r\n"
    );
    host.run("XADD stream * a b;SET text x");
    for commands in ["GET t", "XLEN t", "TALLY.ADD stream 1", "TALLY.SUM text"] {
        assert!(host.run(commands).starts_with("-WRONGTYPE"), "{commands}");
    }
    assert_eq!(host.run("SCAN 0 TYPE tally-001 MATCH t COUNT 100"), "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nt\r\n");
    assert_eq!(host.run("DEL t r;EXISTS t r"), ":2\r\n:0\r\n");
}

#[test]
fn its_memory_is_counted_and_freed_in_slices() {
    let mut host = open(&Disk::default());
    host.run(&format!("TALLY.ADD a 1 2 3 4;TALLY.ADD b{}", ones(10_004)));
    let difference = number(&host.run("MEMORY USAGE b")) - number(&host.run("MEMORY USAGE a"));
    assert_eq!(difference, 10_000 * size_of::<i64>());
    call(&mut host, &[b"UNLINK", b"a", b"b"]);
    assert_eq!(host.engine.server.keys.garbage.pending(), 1);
    host.settle();
    assert_eq!(host.engine.server.keys.garbage.pending(), 0);
}

#[test]
fn it_comes_back_from_the_log_and_from_a_snapshot() {
    let mut host = open(&Disk::default());
    host.run(&format!(
        "TALLY.ADD small -9223372036854775808 1;TALLY.ADD large{};PEXPIRE large 5000",
        ones(5000)
    ));
    let (read, expected) =
        ("TALLY.SUM small;TALLY.SUM large;PTTL large", ":-9223372036854775807\r\n:5000\r\n:5000\r\n");
    assert_eq!(open(&host.disk).run(read), expected);
    assert_eq!(host.run("SAVE"), "+OK\r\n");
    let is_logged = |bytes: &[u8]| bytes.windows(9).any(|it| it == b"TALLY.ADD");
    assert!(!host.disk.streams.values().any(|stream| is_logged(&stream.bytes)));
    assert_eq!(open(&host.disk).run(read), expected);
}

#[test]
fn a_snapshot_has_a_large_value_as_it_was_at_the_start() {
    let mut host = open(&Disk::default());
    host.run(&format!("TALLY.ADD t{}", ones(5000)));
    let before = dump(&mut host, b"t");
    host.engine.server.keys.start_snapshot(Style::Compact);
    let (mut file, mut slices) = (rdb::header(rdb::NEWEST_VERSION), 0);
    loop {
        let (bytes, end) = host.engine.server.keys.continue_snapshot(1000);
        file.extend(bytes);
        slices += 1;
        call(&mut host, if slices == 5 { &[b"DEL", b"t"] } else { &[b"TALLY.ADD", b"t", b"7"] });
        if end.is_some() {
            break;
        }
    }
    assert!(slices > 5);
    let mut reader = rdb::Reader::default();
    reader.feed(&file);
    let saved = loop {
        if let rdb::Record::Entry { value, .. } = reader.next(&Default::default()).unwrap().unwrap() {
            break value;
        }
    };
    assert_eq!(payload::dump(crate::types::value::ValueRef::Object(&saved)), before);
}

#[test]
fn it_is_dumped_and_restored_in_the_framing_of_a_module() {
    let mut host = open(&Disk::default());
    host.run("TALLY.ADD t 5 64");
    let dumped = dump(&mut host, b"t");
    let body = b"\x07\x81\xb5\xa9\x65\xcb\xed\x34\xd4\x03\x02\x05\x02\x40\x40\x00";
    assert_eq!(dumped, payload::seal(body.into(), 9));
    assert_eq!(call(&mut host, &[b"RESTORE", b"u", b"0", &dumped]), b"+OK\r\n");
    assert_eq!(host.run("TALLY.SUM u"), ":69\r\n");
    assert_eq!(open(&host.disk).run("TALLY.SUM u"), ":69\r\n");

    // Another version, a field of another kind, a tag that does not exist, and no end mark.
    for (place, byte) in [(9, 4), (10, 3), (10, 6), (15, 2)] {
        let mut damaged = body.to_vec();
        damaged[place] = byte;
        assert_eq!(
            call(&mut host, &[b"RESTORE", b"v", b"0", &payload::seal(damaged, 9)]),
            b"-ERR Bad data format\r\n"
        );
    }
}

#[test]
fn a_store_without_the_type_names_it() {
    let disk = std::thread::spawn(|| {
        let mut host = open(&Disk::default());
        host.run("TALLY.ADD t 1;SAVE");
        host.disk
    })
    .join()
    .unwrap();
    fetching::cold(Parts::CORE, || {
        let refusal = || format!("{:?}", Host::open(&disk, &[]).err().unwrap());
        assert!(refusal().contains("the type 'tally-001', from one of Redis's modules, are not supported"));
        rdb::declare(tally::Tally::NAME, Parts::EXTRAS);
        assert_eq!(refusal(), "MissingPart(\"extras\")");
        assert_eq!(open(&disk).run("TALLY.SUM t"), ":1\r\n");
    });
}

#[test]
fn a_name_with_a_dot_is_known_to_acl_command_and_info() {
    let mut host = open(&Disk::default());
    assert_eq!(host.run("COMMAND GETKEYS TALLY.ADD k 1"), "*1\r\n$1\r\nk\r\n");
    assert_eq!(host.run("COMMAND LIST FILTERBY PATTERN tally.s*"), "*1\r\n$9\r\ntally.sum\r\n");
    assert!(host.run("COMMAND INFO TALLY.ADD").starts_with("*1\r\n*10\r\n$9\r\ntally.add\r\n:-3\r\n"));
    host.run("TALLY.ADD t 2;ACL SETUSER ada on nopass ~* +TALLY.SUM");
    assert!(host.run("INFO commandstats").contains("cmdstat_tally.add:calls=1,"));
    assert!(host.run("ACL LIST").contains("-@all +tally.sum"));
    let refusal = "-NOPERM User ada has no permissions to run the 'tally.add' command\r\n";
    assert_eq!(
        open(&host.disk).run("AUTH ada x;TALLY.SUM t;TALLY.ADD t 1"),
        format!("+OK\r\n:2\r\n{refusal}")
    );
}
