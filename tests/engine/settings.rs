use minium::engine::Machine;

use crate::disk::Disk;
use crate::host::Host;

/// No time passes, so only what a reply has waited for is flushed.
fn after_power_cut(host: &Host, config: &[(&str, &str)], seed: u64) -> Host {
    let mut disk = host.disk.clone();
    disk.cut_power(&mut fastrand::Rng::with_seed(seed));
    Host::open(&disk, config).unwrap()
}

#[test]
fn a_reply_to_a_change_of_users_means_that_it_is_flushed() {
    let steps = [
        ("ACL SETUSER bob on >pw", "ACL USERS", "*2\r\n$3\r\nbob\r\n$7\r\ndefault\r\n"),
        ("MULTI; ACL DELUSER bob; EXEC", "ACL USERS", "*1\r\n$7\r\ndefault\r\n"),
        ("CONFIG SET maxclients 7; CONFIG REWRITE", "CONFIG GET maxclients", "$1\r\n7\r\n"),
        ("CONFIG SET masterauth up", "CONFIG GET masterauth", "$2\r\nup\r\n"),
        ("CONFIG SET requirepass pw", "PING; AUTH pw", "-NOAUTH Authentication required.\r\n+OK\r\n"),
    ];
    for appendfsync in ["always", "everysec", "no"] {
        let config = [("appendfsync", appendfsync)];
        let mut host = Host::open(&Disk::default(), &config).unwrap();
        for (change, question, answer) in steps {
            let (earlier, last) = change.rsplit_once(';').unwrap_or_default();
            host.run(earlier);
            host.send(&format!("{}\n", if last.is_empty() { change } else { last }));
            assert_eq!(host.receive(), "", "{change} under {appendfsync}");
            let request = host.engine.next_storage().unwrap();
            assert_eq!(host.receive(), "");
            host.engine.storage_done(host.disk.answer(request)).unwrap();
            assert!(host.receive().starts_with(['+', '*']));
            for seed in 0..20 {
                let reply = after_power_cut(&host, &config, seed).run(question);
                assert!(reply.ends_with(answer), "{change} under {appendfsync}: {reply}");
            }
        }
    }
}

#[test]
fn a_change_that_changes_nothing_writes_nothing() {
    let changes =
        "ACL SETUSER bob on >pw +get ~a:*; ACL DELUSER nobody; CONFIG SET masterauth up; CONFIG REWRITE";
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    host.run(changes);
    let disk = host.close();
    let mut host = Host::open(&disk, &[]).unwrap();
    assert_eq!(host.run(changes), "+OK\r\n:0\r\n+OK\r\n+OK\r\n");
    assert_eq!(host.close(), disk);
}

/// The disk fills with the store's own data, or with another program's, which also takes whatever the store frees.
#[test]
fn on_a_full_disk_no_change_of_users_is_confirmed_and_then_lost() {
    for (appendfsync, is_taken_by_others) in
        [("always", false), ("no", false), ("always", true), ("no", true)]
    {
        let config = [("appendfsync", appendfsync), ("maxclients", "50")];
        let mut host = Host::open(&Disk { capacity: Some(1 << 20), ..Disk::default() }, &config).unwrap();
        host.run("ACL SETUSER bob on >pw; CONFIG SET maxclients 60; CONFIG REWRITE");
        let mut random = fastrand::Rng::with_seed(1);
        for key in 0..150 {
            let value: String = (0..10_000).map(|_| random.alphanumeric()).collect();
            host.run(&format!("SET {key} {value}"));
            host.wait(1000);
        }
        if is_taken_by_others {
            host.disk.capacity = Some(0);
        }
        let reply = host.run("ACL DELUSER bob") + &host.wait(5000);
        if is_taken_by_others {
            assert!(reply.starts_with("-MINIUM-STORAGE"), "{appendfsync}: {reply}");
            assert!(!host.run("ACL USERS").contains("bob"), "it is in effect all the same");
            for repeat in ["ACL DELUSER bob", "ACL SAVE", "CONFIG REWRITE"] {
                let reply = host.run(repeat) + &host.wait(5000);
                assert!(reply.starts_with("-MINIUM-STORAGE"), "{repeat} under {appendfsync}: {reply}");
            }
            // A changed option has its record removed, which must not keep the store from opening.
            let mut later = after_power_cut(&host, &[("maxclients", "70")], 0);
            assert!(later.run("CONFIG GET maxclients").ends_with("70\r\n"));
            host.disk.capacity = None;
            assert_eq!(host.run("ACL SAVE"), "+OK\r\n");
        } else {
            assert_eq!(reply, ":1\r\n", "{appendfsync}");
        }
        let users = after_power_cut(&host, &config, 0).run("ACL USERS");
        assert_eq!(users, "*1\r\n$7\r\ndefault\r\n", "{appendfsync}");
    }
}
