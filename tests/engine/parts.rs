//! Whatever needs a part waits for it, and a part that cannot be had changes nothing.

use minium::parts::Parts;
use minium::persist::StoreError;
use minium::rdb::{module, payload};

use crate::disk::Disk;
use crate::fetching::{IS_OFFLINE, cold, loaded};
use crate::host::Host;

const FAILED: &str = "-MINIUM-LOAD offline\r\n";

fn empty() -> Host {
    Host::open(&Disk::default(), &[]).unwrap()
}

fn after(commands: &str) -> Disk {
    let mut host = empty();
    let replies = host.run(commands);
    assert!(!replies.lines().any(|line| line.starts_with('-')), "{replies}");
    host.close()
}

#[test]
fn later_commands_wait_behind_one_that_needs_a_part() {
    cold(Parts::all(), || {
        let mut host = empty();
        host.send("SET k 0\nSETBIT k 7 1\nGET k\nPFADD h a\nEXISTS h\n");
        assert_eq!(loaded(), Parts::CORE);
        assert_eq!(host.settle(), "+OK\r\n:0\r\n$1\r\n1\r\n:1\r\n:1\r\n");
        assert_eq!(loaded(), Parts::BITMAPS | Parts::HYPERLOGLOG);
    });
}

#[test]
fn a_failed_fetch_fails_only_the_commands_that_need_it_and_is_tried_again() {
    cold(Parts::all(), || {
        let mut host = empty();
        IS_OFFLINE.set(true);
        assert_eq!(host.run("PFADD h a;INCR n;PFADD h b"), format!("{FAILED}:1\r\n{FAILED}"));
        let aborted = "-EXECABORT Transaction discarded because of previous errors.\r\n";
        assert_eq!(host.run("MULTI;INCR n;PFADD h a;EXEC"), format!("+OK\r\n+QUEUED\r\n{FAILED}{aborted}"));
        assert_eq!(host.run(r#"EVAL "redis.call('incr', 'n')" 0"#), FAILED);
        IS_OFFLINE.set(false);
        assert_eq!(
            host.run("MULTI;INCR n;PFADD h a;EXEC"),
            "+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n:2\r\n:1\r\n"
        );
    });
}

#[test]
fn a_skipped_reply_is_that_of_the_command_that_waited() {
    cold(Parts::all(), || assert_eq!(empty().run("CLIENT REPLY SKIP;PFADD h a;PFCOUNT h"), ":1\r\n"));
}

#[test]
fn a_transaction_from_another_engine_waits_at_exec() {
    let mut first = empty();
    first.run("MULTI;INCR n;SETBIT b 1 1");
    let state = first.engine.server.carry(first.connection);
    cold(Parts::all(), || {
        let mut host = empty();
        host.engine.server.restore(host.connection, &state);
        assert_eq!(host.run("EXEC"), "*2\r\n:1\r\n:0\r\n");
    });
}

#[test]
fn a_blocked_command_from_another_engine_keeps_its_deadline_while_its_part_loads() {
    let mut first = empty();
    first.run("XREAD BLOCK 1000 STREAMS s $");
    let block = first.engine.server.carry_block(first.connection).unwrap();
    cold(Parts::all(), || {
        let mut host = empty();
        host.wait(600);
        let handle = host.engine.server.restore_block(host.connection, &block);
        host.settle();
        assert_eq!(host.engine.server.carry_block(handle).unwrap().deadline, block.deadline);
    });
}

#[test]
fn a_store_opens_with_the_parts_that_it_holds_or_not_at_all() {
    let long = format!("SET long {};", "x".repeat(60_000));
    for (commands, check, parts) in [
        ("XADD s 1-1 f v", "XRANGE s - +", Parts::STREAMS),
        ("XADD s 1-1 f v;SAVE", "XRANGE s - +", Parts::STREAMS),
        ("SETBIT b 9 1;INCR n;PFADD h a;INCR n", "MGET b n", Parts::BITMAPS | Parts::HYPERLOGLOG),
        ("SETBIT b 9 1;GEOADD g 1 2 m;SAVE", "ZSCORE g m", Parts::CORE),
        ("MULTI;INCR n;XADD s 1-1 f v;INCR n;EXEC", "GET n", Parts::STREAMS),
        (
            "HSETEX h EX 99 FIELDS 1 f v;XADD s 1-1 f v;SAVE;INCR n",
            "HTTL h FIELDS 1 f;XLEN s;GET n",
            Parts::STREAMS | Parts::FIELD_EXPIRY,
        ),
        ("ACL SETUSER ada on >secret +ping", "AUTH ada wrong;AUTH ada secret", Parts::ACL | Parts::CONFIG),
    ] {
        for before in ["", &long] {
            let disk = after(&format!("{before}{commands}"));
            let check = format!("DBSIZE;{check}");
            let expected = Host::open(&disk, &[]).unwrap().run(&check);
            cold(Parts::all(), || {
                IS_OFFLINE.set(true);
                let failure = (!parts.is_empty()).then(|| StoreError::Load("offline".into()));
                assert_eq!(Host::open(&disk, &[]).err(), failure, "{commands}");
                IS_OFFLINE.set(false);
                let mut host = Host::open(&disk, &[]).unwrap();
                assert_eq!(loaded(), parts, "{commands}");
                assert_eq!(host.run(&check), expected, "{commands}");
            });
        }
    }
}

#[test]
fn an_import_waits_for_the_parts_of_its_commands_before_it_applies_any() {
    cold(Parts::all(), || {
        let mut host = empty();
        let file = r#""SET a 1\nEVAL \"redis.call('incr', 'a')\" 0\n""#;
        assert_eq!(host.run(&format!("MINIUM IMPORT-FEED {file}")), "+OK\r\n");
        IS_OFFLINE.set(true);
        assert_eq!(host.run("MINIUM IMPORT-APPLY;EXISTS a"), format!("{FAILED}:0\r\n"));
        IS_OFFLINE.set(false);
        host.run("MINIUM IMPORT-APPLY");
        assert_eq!(host.run("GET a"), "$1\r\n2\r\n");
    });
}

#[test]
fn a_store_that_is_no_node_says_so_without_that_code() {
    let commands = r#"CLUSTER INFO;READONLY;SENTINEL MASTERS;EVAL "return redis.pcall('asking')" 0"#;
    let expected = empty().run(commands);
    cold(Parts::all(), || {
        assert_eq!(empty().run(commands), expected);
        assert!(!loaded().intersects(Parts::CLUSTER | Parts::SENTINEL));
    });
}

#[test]
fn a_script_waits_for_the_parts_that_its_source_names_before_it_writes() {
    let script = r#"EVAL "redis.call('incr', 'n') return redis.call('FT.SUGADD', 's', 'word', 1)" 0"#;
    cold(Parts::all(), || {
        let mut host = empty();
        host.run(r#"EVAL "return 1" 0"#);
        assert!(!loaded().intersects(Parts::SUGGESTIONS | Parts::SEARCH));
        IS_OFFLINE.set(true);
        assert_eq!(host.run(&format!("{script};EXISTS n")), format!("{FAILED}:0\r\n"));
        IS_OFFLINE.set(false);
        assert_eq!(host.run(&format!("{script};GET n")), ":1\r\n$1\r\n1\r\n");
    });
}

#[test]
fn a_script_stands_still_for_a_part_that_its_source_does_not_name() {
    let script = r#"EVAL "redis.call('incr', 'n') return redis.call(unpack(ARGV))" 0 FT.SUGADD s word 1"#;
    cold(Parts::all(), || {
        let mut host = empty();
        host.run(r#"EVAL "return 1" 0"#);
        IS_OFFLINE.set(true);
        assert!(host.run(script).starts_with("-MINIUM-LOAD offline"));
        IS_OFFLINE.set(false);
        let replies = host.run(&format!("MULTI;{script};GET n;EXEC"));
        assert!(replies.ends_with("*2\r\n:1\r\n$1\r\n2\r\n"), "{replies}");
    });
}

fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
}

fn payload_of_suggestions() -> Vec<u8> {
    let mut host = empty();
    host.run("FT.SUGADD s word 1");
    payload::dump(host.engine.server.keys.find(b"s").unwrap().value())
}

#[test]
fn restore_waits_for_the_part_of_its_value() {
    let payload = quoted(&payload_of_suggestions());
    cold(Parts::all(), || {
        assert_eq!(empty().run(&format!("RESTORE s 0 {payload};DBSIZE")), "+OK\r\n:1\r\n");
        assert!(loaded().contains(Parts::SUGGESTIONS));
    });
}

#[test]
fn an_import_waits_for_the_parts_of_its_values() {
    let payload = payload_of_suggestions();
    let (code, value) = (&payload[..1], &payload[1..payload.len() - 10]);
    let file = [b"REDIS0012", code, b"\x01s", value, b"\x00\x01k\x01v\xff", &[0; 8]].concat();
    for cut in [12, file.len() - 4, file.len()] {
        let [first, second] = [&file[..cut], &file[cut..]].map(quoted);
        cold(Parts::all(), || {
            let mut host = empty();
            host.run(&format!("MINIUM IMPORT-FEED {first};MINIUM IMPORT-FEED {second};MINIUM IMPORT-APPLY"));
            assert_eq!(host.run("FT.SUGLEN s;GET k"), ":1\r\n$1\r\nv\r\n");
        });
    }
}

#[test]
fn an_import_refuses_an_index_of_redis_by_name() {
    let start = |count: u8| {
        let mut record = Vec::new();
        module::write_requirement(&mut record, module::ModuleName::new(b"ft_index0"));
        [b"REDIS0012", &record[..record.len() - 1], &[2, count]].concat()
    };
    let import = |fields: Vec<u8>| {
        let file = quoted(&[&fields[..], b"\x00\x00\x01k\x01v\xff", &[0; 8]].concat());
        empty().run(&format!("MINIUM IMPORT-FEED {file};MINIUM IMPORT-APPLY;EXISTS k"))
    };
    assert!(import(start(0)).ends_with(":1\r\n"));
    let replies = import([&start(1)[..], b"\x05\x06books\x00"].concat());
    assert!(replies.contains("search index 'books'") && replies.ends_with(":0\r\n"), "{replies}");
}
