//! Scripts in an edge runtime, whose clock stands still while code runs. Only counted work can end them there.

use minium::engine::{Engine, Machine};
use minium::keyspace::Clock;
use minium::persist::StorageMode;
use minium::server::config::Config;
use minium::server::{Handle, Host, Origin, Server};

const TOO_MUCH_WORK: &str = "more work than its limit";

struct Edge {
    engine: Engine,
    connection: Handle,
    ticks: u32,
}

impl Edge {
    fn open() -> Self {
        let host = Host { runtime: "edge".into(), ..Host::default() };
        minium::builtins::register();
        let server = Server::new(Config::with("edge", false, &[]).unwrap(), host, Clock::new(|| 1, || 0), 1);
        let mut engine = Engine::new(server, StorageMode::Memory);
        let connection = engine.server.connect(Origin::Local);
        Self { engine, connection, ticks: 0 }
    }

    /// Returns the reply, if it comes at once.
    fn send(&mut self, connection: Handle, line: &str) -> String {
        let has_output = self.engine.feed(connection, format!("{line}\n").as_bytes());
        String::from_utf8_lossy(if has_output { self.engine.output() } else { b"" }).into()
    }

    /// Ticks until some connection has a reply.
    fn next_reply(&mut self) -> String {
        while self.engine.next_output().is_none() {
            self.ticks += 1;
            self.engine.tick();
        }
        String::from_utf8_lossy(self.engine.output()).into()
    }

    fn run(&mut self, line: &str) -> String {
        let reply = self.send(self.connection, line);
        if reply.is_empty() { self.next_reply() } else { reply }
    }

    fn eval(&mut self, source: &str) -> String {
        self.run(&format!("EVAL \"{source}\" 0"))
    }

    /// How often an endless loop gets to `step` within a limit, past the work that `setup` takes.
    fn turns(&mut self, setup: &str, step: &str, work: u64) -> u64 {
        // The loop gives up by itself, so that work that goes uncounted fails the test and does not hang it.
        let source = format!("{setup} for turn = 1, 300 do redis.call('set', 'turns', turn) {step} end");
        self.run(&format!("CONFIG SET script-max-work {work}"));
        let reply = self.eval(&source);
        assert!(reply.contains(TOO_MUCH_WORK), "{step}: {reply}");
        self.run("GETDEL turns").lines().nth(1).expect("the setup is within the limit").parse().unwrap()
    }
}

#[test]
fn the_default_limit_is_a_few_seconds_of_work() {
    let mut edge = Edge::open();
    let reply = edge.run("CONFIG GET script-max-work");
    let limit: u64 = reply.lines().last().unwrap().parse().unwrap();
    // The slowest kinds of unit take about 25 ns, which makes 10 of the runtime's 30 seconds.
    assert!(limit <= 400_000_000, "{limit}");
}

/// Each command goes through `SIZE` elements, or as much as costs the same, and returns next to nothing.
#[test]
fn a_command_counts_for_all_that_it_goes_through() {
    const SIZE: u64 = 5000;
    let mut edge = Edge::open();
    let setup = format!(
        "for i = 1, {SIZE} do redis.call('set', 'k' .. i, i) redis.call('rpush', 'list', i) \
         redis.call('sadd', 'set', 'm' .. i) redis.call('geoadd', 'zset', i / 1e3, 0, i) \
         redis.call('xadd', 'stream', i, 'f', 1) redis.call('pfadd', 'counter', i) end \
         redis.call('setrange', 'long', 2e5, string.char(0)) redis.call('setrange', 'short', 200, 'x') \
         redis.call('xgroup', 'create', 'stream', 'g', 0) \
         redis.call('xreadgroup', 'group', 'g', 'c', 'streams', 'stream', '>') return 1"
    );
    assert_eq!(edge.eval(&setup), ":1\r\n");
    for command in [
        "keys absent",
        "scan 0 match absent count 9999",
        "sscan set 0 match absent count 9999",
        "lpos list absent",
        "lrem list 0 absent",
        "linsert list before absent x",
        "sort list limit 0 1",
        "sintercard 2 set set",
        "sdiff set set",
        "sunionstore result set",
        "zintercard 2 zset zset",
        "zunionstore result 1 zset",
        "zrangestore result zset 0 -1",
        "geosearch zset fromlonlat 0 0 byradius 999 km count 1",
        "copy set result replace",
        "memory usage set samples 0",
        "xpending stream g idle 999 - + 1",
        "xautoclaim stream g c 999 0",
        "bitcount long",
        "bitpos long 1",
        "bitop not result long",
        "digest long",
        "dump long",
        "lcs short short len",
        "pfcount counter counter",
    ] {
        let step = format!("redis.call('{}')", command.replace(' ', "', '"));
        assert!(edge.turns("", &step, 20 * SIZE) <= 21, "{command}");
    }
}

/// Each step goes through a megabyte.
#[test]
fn an_operation_counts_for_the_bytes_that_it_reads() {
    let setup = "local s = ('1'):rep(2^20) local twin = s:sub(2) .. '2'";
    let mut edge = Edge::open();
    for step in [
        "local _ = s == twin",
        "local _ = s < twin",
        "local _ = select(1, s) <= twin",
        "local _ = s + 1",
        "math.abs(s)",
        "local _ = s .. 'x'",
        "string.rep('ab', 2^19)",
        "s:upper()",
        "s:find('[ab]')",
        "string.find('x', s .. '.')",
        "table.sort({s, twin})",
        "cjson.encode(s)",
        "redis.sha1hex(s)",
    ] {
        assert!(edge.turns(setup, step, 3 << 20) <= 32, "{step}");
    }
}

#[test]
fn next_counts_for_the_empty_slots_that_it_passes() {
    // The second table is rebuilt whenever its array part grows, and is walked from that part's end.
    for keys in ["-i", "i % 2 == 0 and i / 2 or -i"] {
        let setup = format!(
            "local t = {{}} for i = 1, 2e4 do t[{keys}] = 1 end for i = 1, 2e4 do t[-i] = nil end \
             local last = t[1e4] and 2^14 or nil"
        );
        Edge::open().turns(&setup, "for i = 1, 100 do next(t, last) end", 12_000_000);
    }
}

#[test]
fn a_slice_ends_after_one_long_call() {
    let mut edge = Edge::open();
    assert_eq!(
        edge.eval("local s = ('x'):rep(2^21) for i = 1, 8 do redis.sha1hex(s) end return 1"),
        ":1\r\n"
    );
    assert!(edge.ticks >= 7, "{} ticks", edge.ticks);
}

#[test]
fn others_get_busy_once_the_work_adds_up_to_the_threshold() {
    let mut edge = Edge::open();
    let other = edge.engine.server.connect(Origin::Local);
    edge.run("CONFIG SET busy-reply-threshold 50");
    assert_eq!(edge.send(edge.connection, "EVAL \"while true do end\" 0"), "");
    assert_eq!(edge.send(other, "PING"), "");
    assert!(edge.next_reply().starts_with("-BUSY"));
    // A slice stands for ten milliseconds.
    assert_eq!(edge.ticks, 5);
    assert_eq!(edge.send(other, "SCRIPT KILL"), "+OK\r\n");
    assert!(edge.next_reply().contains("killed by user"));
}
