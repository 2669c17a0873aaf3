//! Scripts that outlast a slice: what the log and other connections see meanwhile.

use minium::engine::Machine;
use minium::engine::Phase;
use minium::memory;
use minium::scripting::Scripting;
use minium::server::{Handle, Origin};

use crate::disk::Disk;
use crate::host::Host;

/// Some slices' worth of work.
const SPIN: &str = "for i = 1, 3e6 do end";
const FOREVER: &str = "while true do end";
const BUSY: &str =
    "-BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.\r\n";

/// A store with a script's connection, which is the host's own, and another.
struct Stage {
    host: Host,
    other: Handle,
    /// What each has received.
    own: String,
    others: String,
}

impl Stage {
    fn open(config: &[(&str, &str)]) -> Self {
        let mut host = Host::open(&Disk::default(), config).unwrap();
        let other =
            host.engine.server.connect(Origin::Remote { peer: "other".into(), local: "local".into() });
        Self { host, other, own: String::new(), others: String::new() }
    }

    fn send(&mut self, handle: Handle, lines: &str) {
        if self.host.engine.feed(handle, format!("{lines}\n").as_bytes()) {
            self.keep_output(handle);
        }
        self.serve();
    }

    fn own_sends(&mut self, lines: &str) {
        self.send(self.host.connection, lines);
    }

    fn other_sends(&mut self, lines: &str) {
        self.send(self.other, lines);
    }

    fn keep_output(&mut self, handle: Handle) {
        let received = if handle == self.other { &mut self.others } else { &mut self.own };
        received.push_str(str::from_utf8(self.host.engine.output()).unwrap());
    }

    /// Does all that the engine asks for, short of a tick.
    fn serve(&mut self) {
        loop {
            while let Some(handle) = self.host.engine.next_output() {
                self.keep_output(handle);
            }
            let Some(request) = self.host.engine.next_storage() else { return };
            self.host.engine.storage_done(self.host.disk.answer(request)).unwrap();
        }
    }

    fn tick_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            assert_eq!(self.host.engine.next_delay(), Some(0), "nothing more will happen");
            self.host.engine.tick();
            self.serve();
        }
    }

    fn is_running(&self) -> bool {
        self.host.engine.server.gate.is_suspended()
    }

    fn finish(&mut self) {
        assert!(self.is_running());
        self.tick_until(|stage| !stage.is_running());
    }

    /// The replies of a store that is opened after a crash at this moment.
    fn after_crash(&self, commands: &str) -> String {
        Host::open(&self.host.disk, &[]).unwrap().run(commands)
    }
}

fn eval(source: &str) -> String {
    format!("EVAL \"{source}\" 0")
}

#[test]
fn a_transaction_around_a_long_script_reaches_the_disk_whole() {
    for durability in ["always", "everysec", "no"] {
        let mut stage = Stage::open(&[("appendfsync", durability)]);
        let before = stage.host.disk.clone();
        let script = eval(&format!("redis.call('incr', 'n') {SPIN} return redis.call('incr', 'n')"));
        stage.own_sends(&format!("MULTI\nINCR n\n{script}\nINCR n\n{script}\nEXEC"));
        stage.other_sends("BGSAVE\nGET n");
        stage.tick_until(|stage| {
            assert!(!stage.is_running() || stage.host.disk == before && stage.others.is_empty());
            !stage.is_running()
        });
        assert!(stage.own.ends_with("*4\r\n:1\r\n:3\r\n:4\r\n:6\r\n"), "{}", stage.own);
        assert_eq!(stage.others, "+Background saving started\r\n$1\r\n6\r\n");
        assert_eq!(stage.after_crash("GET n"), "$1\r\n6\r\n");
    }
}

#[test]
fn a_script_that_catches_an_error_writes_once() {
    let mut stage = Stage::open(&[]);
    stage.own_sends(&eval(
        "redis.call('incr', 'n') pcall(function() return {} + 1 end) return redis.call('incr', 'n')",
    ));
    assert_eq!(stage.own, ":2\r\n");
    assert_eq!(stage.after_crash("GET n;SCRIPT EXISTS x"), "$1\r\n2\r\n*1\r\n:0\r\n");
}

#[test]
fn time_stands_still_and_nothing_expires_between_slices() {
    let mut stage = Stage::open(&[("busy-reply-threshold", "1")]);
    stage.own_sends(&format!("SET k v PX 50\n{}", eval(&format!("{SPIN} return redis.call('pttl', 'k')"))));
    stage.host.time.set(stage.host.time.get() + 1000);
    stage.other_sends("WATCH k");
    stage.finish();
    assert_eq!(stage.own, "+OK\r\n:50\r\n");
    stage.other_sends("EXISTS k");
    assert_eq!(stage.others, "+OK\r\n:0\r\n");
}

#[test]
fn messages_and_blocked_commands_wait_for_the_commit() {
    for (listen, heard) in [("SUBSCRIBE c", "message"), ("BLPOP l 0", "item")] {
        let mut stage = Stage::open(&[]);
        stage.other_sends(listen);
        stage.own_sends(&eval(&format!(
            "redis.call('rpush', 'l', 'item') redis.call('publish', 'c', 1) {SPIN}"
        )));
        stage.tick_until(|stage| {
            assert_eq!(stage.others.contains(heard), !stage.is_running());
            !stage.is_running()
        });
    }
}

#[test]
fn others_wait_until_the_threshold_and_can_then_kill_it() {
    let mut stage = Stage::open(&[("busy-reply-threshold", "10")]);
    stage.own_sends(&format!(
        "SET k v\n{}\nPING",
        eval(&format!("while true do pcall(function() {FOREVER} end) end"))
    ));
    stage.other_sends("GET k");
    assert_eq!(stage.others, "");
    stage.tick_until(|stage| !stage.others.is_empty());
    stage.other_sends("FUNCTION KILL\nSHUTDOWN\nSCRIPT KILL");
    assert_eq!(stage.others, BUSY.repeat(3) + "+OK\r\n");
    assert_eq!(stage.own, "", "its write is not on the disk yet");
    stage.finish();
    assert!(stage.own.starts_with("+OK\r\n-ERR Script killed by user") && stage.own.ends_with("+PONG\r\n"));
}

#[test]
fn a_script_that_has_written_ends_only_with_the_store_and_leaves_no_trace() {
    let mut stage = Stage::open(&[("busy-reply-threshold", "1")]);
    stage.own_sends(&format!(
        "SET k old\nBGSAVE\nMULTI\nDEL k\n{}\nEXEC",
        eval(&format!("redis.call('set', 'k', 'new') {FOREVER}"))
    ));
    stage.other_sends("SCRIPT KILL");
    stage.tick_until(|stage| !stage.others.is_empty());
    assert!(stage.others.starts_with("-UNKILLABLE"));
    stage.other_sends("SHUTDOWN NOSAVE");
    stage.tick_until(|stage| stage.host.engine.phase() == Phase::Closed);
    assert_eq!(stage.after_crash("GET k"), "$3\r\nold\r\n");
}

#[test]
fn a_script_outlives_its_connection() {
    let mut stage = Stage::open(&[]);
    stage.own_sends(&format!("SELECT 2\n{}", eval(&format!("{SPIN} redis.call('set', 'k', 1)"))));
    stage.host.engine.server.disconnect(stage.host.connection);
    stage.finish();
    assert_eq!(stage.host.engine.server.clients.len(), 1);
    assert_eq!(stage.after_crash("SELECT 2;GET k"), "+OK\r\n$1\r\n1\r\n");
}

#[test]
fn the_cache_tells_what_has_changed() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    let scripting = Scripting::of(&mut host.engine.server);
    let since = |revision| -> Vec<(Vec<u8>, bool)> {
        scripting
            .cache
            .borrow()
            .added_since(revision)
            .map(|(script, pinned)| (script.source.to_vec(), pinned))
            .collect()
    };
    host.run("EVAL return 0");
    assert_eq!(since(0), [(b"return".into(), false)]);
    let revision = scripting.cache.borrow().revision;
    host.run("EVAL return 0");
    assert_eq!(since(revision), []);
    host.run("SCRIPT LOAD return");
    assert_eq!(since(revision), [(b"return".into(), true)]);
    host.run("SCRIPT FLUSH");
    assert!(scripting.cache.borrow().flushed_at > revision && since(0).is_empty());
}

fn library(name: &str, function: &str) -> String {
    format!("\"#!lua name={name}\\nredis.register_function('{function}', function() return '{name}' end)\"")
}

#[test]
fn loading_a_library_copies_nothing_of_the_others() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    let mut loaded = 0;
    // The most that a load holds at once. Of several the least counts, because tables grow now and then.
    let mut peak_after = |count| {
        let peaks = (0..count).map(|_| {
            loaded += 1;
            let load =
                format!("FUNCTION LOAD {}", library(&format!("l{loaded:05}"), &format!("f{loaded:05}")));
            let before = memory::used();
            memory::reset_peak();
            assert!(host.run(&load).starts_with('$'));
            memory::peak() - before
        });
        peaks.skip(count - 20).min().unwrap()
    };
    let (early, late) = (peak_after(100), peak_after(3000));
    assert!(late < 2 * early, "{early} bytes, and later {late}");
}

#[test]
fn a_library_can_have_many_functions() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    let source =
        "#!lua name=l\\nfor i = 1, 2e4 do redis.register_function('f' .. i, function() return i end) end";
    assert_eq!(host.run(&format!("FUNCTION LOAD \"{source}\";FCALL F20000 0")), "$1\r\nl\r\n:20000\r\n");
}

#[test]
fn a_replacement_that_is_refused_changes_nothing() {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    host.run(&format!("FUNCTION LOAD {};FUNCTION LOAD {}", library("a", "f"), library("b", "g")));
    let before = host.run("FUNCTION LIST WITHCODE");
    let refusal = host.run(&format!("FUNCTION LOAD REPLACE {}", library("a", "G")));
    assert_eq!(refusal, "-ERR Function G already exists\r\n");
    assert_eq!(host.run("FUNCTION LIST WITHCODE"), before);
    assert_eq!(host.run("FCALL f 0;FCALL g 0"), "$1\r\na\r\n$1\r\nb\r\n");
}
