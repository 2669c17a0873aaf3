//! Protocols and scripts start when they are needed, and a store does without those that are not registered.

use minium::engine::Machine;
use minium::parts::Parts;
use minium::persist::StoreError;
use minium::server::{LinkEvent, ProtocolKind};

use crate::disk::Disk;
use crate::fetching::{cold, loaded};
use crate::host::Host;

const LIBRARY: &str = r##""#!lua name=lib\nredis.register_function('hello', function() return 'hi' end)""##;

fn started(host: &Host) -> Vec<ProtocolKind> {
    ProtocolKind::ALL.into_iter().filter(|kind| host.engine.server.protocols.has(*kind)).collect()
}

fn after(commands: &str) -> Disk {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    let replies = host.run(commands);
    assert!(!replies.contains('-'), "{replies}");
    host.close()
}

#[test]
fn a_plain_store_starts_nothing() {
    let mut host = Host::open(&after("SET a 1;SAVE;SET b 2"), &[]).unwrap();
    assert_eq!(host.run("PUBLISH news x;ROLE"), ":0\r\n*3\r\n$6\r\nmaster\r\n:0\r\n*0\r\n");
    host.run("INFO everything;MEMORY STATS");
    assert_eq!(started(&host), []);
    assert!(host.engine.server.scripts.interpreter.is_none());
}

#[test]
fn a_primary_says_the_same_before_and_after_replication_starts() {
    let mut host = Host::open(&Disk::default(), &[("min-replicas-to-write", "1")]).unwrap();
    let before = host.run("SET a 1;ROLE;INFO replication");
    assert!(before.starts_with("-NOREPLICAS") && before.contains("min_slaves_good_slaves:0"), "{before}");
    assert_eq!(host.run("WAIT 0 0"), ":0\r\n");
    assert_eq!(started(&host), [ProtocolKind::Replication]);
    assert_eq!(host.run("SET a 1;ROLE;INFO replication"), before);
}

#[test]
fn a_stored_role_needs_its_protocol() {
    for (commands, kind) in [
        ("MINIUM SHARD-SET 1 map \"\"", ProtocolKind::Shard),
        ("REPLICAOF primary 1", ProtocolKind::Replication),
    ] {
        let mut host = Host::open(&Disk::default(), &[]).unwrap();
        host.send(&format!("{commands}\n"));
        let disk = host.close();
        let refusal = cold(Parts::CORE, || Host::open(&disk, &[]).err());
        assert_eq!(refusal, Some(StoreError::MissingPart(kind.part().name())));
        cold(Parts::all(), || assert_eq!(started(&Host::open(&disk, &[]).unwrap()), [kind]));
    }
}

#[test]
fn a_store_that_is_a_replica_no_more_needs_no_protocol() {
    let disk = after("REPLICAOF primary 1;REPLICAOF NO ONE;SET a 1");
    cold(Parts::CORE, || assert_eq!(Host::open(&disk, &[]).unwrap().run("INCR a"), ":2\r\n"));
}

#[test]
fn libraries_are_kept_as_source_until_lua_comes() {
    let disk = after(&format!("FUNCTION LOAD {LIBRARY};SAVE"));
    let disk = cold(Parts::CORE, || {
        let mut host = Host::open(&disk, &[]).unwrap();
        assert_eq!(host.run("SET a 1;SAVE"), "+OK\r\n+OK\r\n");
        assert!(host.engine.server.scripts.interpreter.is_none());
        host.close()
    });
    cold(Parts::FUNCTIONS, || {
        let mut host = Host::open(&disk, &[]).unwrap();
        assert!(host.run("FCALL hello 0").starts_with("-ERR this build has no Lua"));
        assert!(host.run("FUNCTION LIST").contains("$3\r\nlib\r\n"));
        Parts::all().offer();
        assert_eq!(host.run("FCALL hello 0"), "$2\r\nhi\r\n");
    });
}

#[test]
fn a_log_of_functions_is_replayed_without_lua() {
    let disk = after(&format!("FUNCTION LOAD {LIBRARY};FUNCTION DELETE lib;FUNCTION LOAD {LIBRARY}"));
    let disk = cold(Parts::all(), || {
        let mut host = Host::open(&disk, &[]).unwrap();
        assert_eq!(host.run("SAVE"), "+OK\r\n");
        assert_eq!(loaded(), Parts::FUNCTIONS);
        host.close()
    });
    assert_eq!(Host::open(&disk, &[]).unwrap().run("FCALL hello 0"), "$2\r\nhi\r\n");
}

#[test]
fn a_link_waits_for_a_suspended_script() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    host.send("REPLICAOF primary 1\n");
    host.engine.tick();
    let (link, _) = host.engine.server.next_dial().unwrap();
    host.send("EVAL \"for i = 1, 3000000 do end\" 0\n");
    assert!(host.engine.server.gate.is_suspended());
    let sent = host.engine.server.clients[link].outbox.len();
    host.engine.on_link(link, LinkEvent::Bytes(b"+PONG\r\n+OK\r\n+OK\r\n+OK\r\n"));
    while host.engine.server.gate.is_suspended() {
        assert_eq!(host.engine.server.clients[link].outbox.len(), sent);
        host.engine.tick();
    }
    let output = host.engine.server.clients[link].outbox.take_all();
    assert_eq!(output[sent..], *b"*3\r\n$5\r\nPSYNC\r\n$1\r\n?\r\n$2\r\n-1\r\n");
}
