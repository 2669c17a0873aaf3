//! Snapshots and freeing, within one large value.

use minium::engine::{Engine, Machine};
use minium::keyspace::Clock;
use minium::keyspace::SnapshotLoader;
use minium::memory;
use minium::persist::StorageMode;
use minium::server::config::Config;
use minium::server::{Handle, Origin, Purpose, Server};

use crate::host::START;

/// A store in memory, with one connection and a clock that stands still.
pub struct Store {
    pub engine: Engine,
    pub connection: Handle,
}

impl Store {
    pub fn new(config: &[(&str, &str)]) -> Self {
        let settings: Vec<_> =
            config.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let config = Config::with("node", true, &settings).unwrap();
        minium::builtins::register();
        let server = Server::new(config, Default::default(), Clock::new(|| START, || 0), 1);
        let mut engine = Engine::new(server, StorageMode::Memory);
        Self { connection: engine.server.connect(Origin::Local), engine }
    }

    pub fn call(&mut self, words: &[&[u8]]) -> String {
        self.engine.call(self.connection, minium::table::find(words[0]), words, true);
        String::from_utf8_lossy(self.engine.output()).into()
    }

    pub fn run(&mut self, command: &str) -> String {
        self.call(&command.split(' ').map(str::as_bytes).collect::<Vec<_>>())
    }

    /// All that can be seen of the keys that the tests use.
    pub fn contents(&mut self) -> Vec<String> {
        let mut contents = Vec::new();
        for database in 0..2 {
            self.run(&format!("SELECT {database}"));
            for key in KINDS.iter().flat_map(|kind| [kind.to_string(), format!("{kind}2")]) {
                contents.push(format!("{database} {key} {}", self.run(&format!("PEXPIRETIME {key}"))));
                contents.push(self.value_of(&key));
            }
        }
        self.run("SELECT 0");
        contents
    }

    fn value_of(&mut self, key: &str) -> String {
        let sorted_words = |reply: String| {
            let mut words: Vec<_> =
                reply.split("\r\n").filter(|it| !it.starts_with(['$', '*'])).map(String::from).collect();
            words.sort();
            words.join(" ").trim().to_string()
        };
        match self.run(&format!("TYPE {key}")).trim() {
            "+string" => self.run(&format!("GET {key}")),
            "+list" => self.run(&format!("LRANGE {key} 0 -1")),
            "+set" => sorted_words(self.run(&format!("SMEMBERS {key}"))),
            "+zset" => self.run(&format!("ZRANGE {key} 0 -1 WITHSCORES")),
            "+stream" => {
                self.run(&format!("XRANGE {key} - +")) + &self.run(&format!("XPENDING {key} g - + 99999"))
            }
            "+hash" => {
                let names = sorted_words(self.run(&format!("HKEYS {key}")));
                let count = names.split(' ').count();
                let deadlines = self.run(&format!("HPEXPIRETIME {key} FIELDS {count} {names}"));
                self.run(&format!("HMGET {key} {names}")) + &deadlines + &names
            }
            _ => String::new(),
        }
    }

    /// Makes the key `kind`, with so many elements.
    pub fn fill(&mut self, kind: &str, count: usize) {
        for n in 0..count {
            let reply = self.run(&match kind {
                "string" => format!("APPEND string {n:032}"),
                "list" => format!("RPUSH list element:{n}"),
                "set" => format!("SADD set m{n}"),
                "hash" => format!("HSET hash m{n} value:{n}"),
                "expiring" => format!("HSETEX expiring EX {} FIELDS 1 m{n} value:{n}", 1000 + n % 77),
                "zset" => format!("ZADD zset {} m{n}", n * 7 % 1000),
                _ => format!("XADD stream {}-0 field {n}", n + 1),
            });
            assert!(!reply.starts_with('-'), "{reply}");
        }
        if kind == "stream" {
            self.run("XGROUP CREATE stream g 0");
            (0..count / 200).for_each(|n| {
                drop(self.run(&format!("XREADGROUP GROUP g c{} COUNT 100 STREAMS stream >", n % 3)))
            });
        }
    }
}

pub const KINDS: [&str; 7] = ["string", "list", "set", "hash", "expiring", "zset", "stream"];

/// A command that changes the key `kind`, of about `size` elements, in place.
fn edit(kind: &str, size: usize, random: &mut fastrand::Rng) -> String {
    let (n, other) = (random.usize(..size * 5 / 4), random.usize(..size));
    let choices: &[&str] = match kind {
        "string" => {
            &["SETRANGE K Z x", "SETBIT K Z 1", "BITFIELD K INCRBY u32 Z 7 SET u8 #Z 3", "APPEND K N"]
        }
        "list" => &["LPOP K", "RPUSH K N", "LSET K O N", "LPUSH K N", "RPOP K"],
        "set" => &["SADD K mN", "SREM K mN", "SPOP K"],
        "hash" => &["HSET K mN value:O", "HDEL K mN", "HINCRBY K cN 1"],
        "expiring" => {
            &["HSET K mN value:O", "HDEL K mN", "HPERSIST K FIELDS 1 mN", "HEXPIRE K 5O FIELDS 1 mN"]
        }
        "zset" => &["ZADD K O mN", "ZREM K mN", "ZINCRBY K 1 mN", "ZPOPMAX K"],
        _ => &[
            "XADD K * f N",
            "XDEL K N-0",
            "XACK K g N-0",
            "XCLAIM K g c9 0 N-0",
            "XREADGROUP GROUP g c1 COUNT 1 STREAMS K >",
        ],
    };
    let fill_in = |word: &str| match word {
        "K" => kind.to_string(),
        "Z" => (other * 32).to_string(),
        "#Z" => format!("#{}", other * 31),
        "O" | "5O" | "value:O" => word.replace('O', &other.to_string()),
        "N" | "mN" | "cN" | "N-0" => word.replace('N', &n.to_string()),
        _ => word.to_string(),
    };
    random.choice(choices).unwrap().split(' ').map(fill_in).collect::<Vec<_>>().join(" ")
}

/// Mostly an [`edit`], and now and then a command that moves or replaces a whole value.
pub fn any_write(size: usize, random: &mut fastrand::Rng) -> String {
    let kind = random.choice(KINDS).unwrap();
    match random.u32(..1500) {
        0 => random.choice(["FLUSHDB", "FLUSHALL ASYNC"]).unwrap().into(),
        1..4 => "SWAPDB 0 1".into(),
        4..8 => format!("RENAME {kind} {kind}2"),
        8..16 => format!("RENAME {kind}2 {kind}"),
        16..18 => format!("MOVE {kind} 1"),
        18..22 => format!("COPY {kind} {kind}2 REPLACE"),
        22..24 => format!("DEL {kind}"),
        24..26 => format!("SET {kind} {}", "x".repeat(random.usize(1..2) * 32 * size)),
        26..28 => format!("SPOP set {}", size - 100),
        28..32 => format!("EXPIRE {kind} {}", random.u32(1000..2000)),
        32..34 => "HEXPIRE hash 500 FIELDS 1 m7".into(),
        34..36 => "XTRIM stream MAXLEN 700".into(),
        _ => edit(kind, size, random),
    }
}

#[test]
fn a_snapshot_has_each_large_value_as_it_was_whatever_is_written_meanwhile() {
    const SIZE: usize = 1000;
    for seed in 0..40 {
        let (mut store, mut random) = (Store::new(&[]), fastrand::Rng::with_seed(seed));
        KINDS.iter().for_each(|kind| store.fill(kind, SIZE));
        // The second snapshot meets what the first has left behind.
        for purpose in [Purpose::Copy, Purpose::Export { is_streamed: false }] {
            let (expected, reader) = (store.contents(), store.engine.server.start_snapshot(purpose));
            let mut body = Vec::new();
            while !reader.is_done() {
                (0..random.u32(..12)).for_each(|_| drop(store.run(&any_write(SIZE, &mut random))));
                body.extend_from_slice(&store.engine.server.read_snapshot(&reader, 2000));
            }
            let mut copy = Store::new(&[]);
            let (server, file) = (&mut copy.engine.server, [reader.header().unwrap(), body].concat());
            assert_eq!(
                SnapshotLoader::default().load(&file, &mut server.keys, &server.config.limits),
                Ok(true)
            );
            assert!(copy.contents() == expected, "seed {seed}");
        }
    }
}

#[test]
fn a_snapshot_of_one_large_value_comes_in_small_pieces_and_takes_little_memory() {
    const SIZE: usize = 60_000;
    const PIECE: usize = 16 * 1024;
    for kind in KINDS {
        let (mut store, mut random) = (Store::new(&[]), fastrand::Rng::with_seed(1));
        let empty = memory::used();
        store.fill(kind, SIZE);
        for purpose in [Purpose::Copy, Purpose::Export { is_streamed: false }] {
            let reader = store.engine.server.start_snapshot(purpose);
            let data = memory::used() - empty;
            memory::reset_peak();
            while !reader.is_done() {
                // An append could make the string itself grow.
                let edits = std::iter::repeat_with(|| edit(kind, SIZE, &mut random));
                edits.filter(|it| !it.starts_with("APPEND")).take(3).for_each(|it| drop(store.run(&it)));
                let len = store.engine.server.read_snapshot(&reader, PIECE).len();
                assert!(len < 2 * PIECE, "{kind}: a piece of {len} bytes");
            }
            let peak = memory::peak() - empty;
            assert!(peak * 100 < data * 135, "{kind}: {peak} bytes for {data}");
        }
    }
}

#[test]
fn a_large_value_is_freed_in_slices_however_it_goes() {
    for command in ["DEL hash", "SET hash v", "FLUSHALL", "FLUSHDB", "RENAME other hash", "PEXPIRE hash -1"] {
        let mut store = Store::new(&[]);
        store.run("SET other v");
        let empty = memory::used();
        store.fill("hash", 40_000);
        let data = memory::used() - empty;
        store.run(command);
        assert!(memory::used() - empty > data * 3 / 4, "{command}");
        while store.engine.next_delay() == Some(0) {
            store.engine.tick();
        }
        assert!(memory::used() - empty < data / 50, "{command}");
    }
}

#[test]
fn garbage_does_not_pile_up_under_a_caller_that_never_yields() {
    let mut store = Store::new(&[]);
    store.fill("set", 20_000);
    store.run("COPY set copy");
    let both = memory::used();
    for _ in 0..20 {
        store.run("DEL copy");
        store.run("COPY set copy");
    }
    store.run("PING");
    assert!(memory::used() < both + both / 10);
}

#[test]
fn a_copy_takes_the_memory_that_it_will_need_after_a_reopening() {
    for kind in KINDS {
        let mut store = Store::new(&[]);
        let empty = memory::used();
        store.fill(kind, 5000);
        let original = memory::used();
        store.run(&format!("COPY {kind} copy"));
        assert!((memory::used() - original) * 2 > original - empty, "{kind}");
    }
}
