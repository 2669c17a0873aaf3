use fastrand::Rng;
use minium::resp::RequestParser;
use minium::sync::values::{Step, write_whole};

use super::store::{Store, TIGHT, assert_same, command_of, slices, words};
use super::writes::{FLUSHES, Writes, assert_all_among, fill};

pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("RUNS").map_or(usual, |runs| runs.parse().unwrap())
}

fn filled(seed: u64) -> (Store, Rng, Writes) {
    let mut random = Rng::with_seed(seed);
    let mut store = Store::new(if random.bool() { TIGHT } else { &[] });
    fill(&mut store, &mut random);
    let writes = Writes::of_kind(seed);
    (store, random, writes)
}

/// A second store follows the effects of the writes and of the undoing, as a log or a device does.
#[test]
fn writes_are_undone_and_their_effects_repeat_them() {
    let mut have_changed = Vec::new();
    for seed in seeds(300) {
        let (mut store, mut random, writes) = filled(seed);
        have_changed.sort_unstable();
        have_changed.dedup();
        let writes = writes.favouring_all_but(&have_changed);
        let mut follower = Store::new(if random.bool() { TIGHT } else { &[] });
        let mut base = Vec::new();
        store.entries().for_each(|entry| write_whole(entry, &mut base));
        follower.replay(&base);
        (store.server.keys.passive, follower.server.keys.passive) = (random.bool(), true);
        store.server.effects.set_logging(true);
        for _ in 0..4 {
            let (content, digests) = (store.content(), store.digests());
            let (mut steps, mut context) = (Vec::new(), format!("seed {seed}"));
            for _ in 0..random.u8(1..20) {
                store.time.set(store.time.get() + random.i64(0..40));
                let line = writes.next(&mut random, store.time.get());
                let (words, changes) = (words(&line), store.server.changes);
                context += &format!("; {line}");
                // A mutation's deadlines count from when it was made.
                store.server.keys.made_at = random.bool().then(|| store.time.get() - random.i64(0..1500));
                if store.capture(&slices(&words), &mut steps) && store.server.changes != changes {
                    have_changed.push(command_of(&slices(&words)).name);
                }
            }
            store.server.keys.made_at = None;
            follower.replay(&store.server.effects.take());
            assert_same(&follower.digests(), &store.digests(), &format!("the effects of {context}"));
            if random.u8(..4) == 0 {
                continue;
            }
            for Step { key, commands } in &steps {
                assert_names_only(key, commands);
            }
            store.undo(&steps);
            assert_same(&store.content(), &content, &context);
            assert_same(&store.digests(), &digests, &context);
            follower.replay(&store.server.effects.take());
            assert_same(&follower.digests(), &digests, &format!("the effects of undoing {context}"));
        }
        // What the edits leave must be fit to be stored.
        let (mut whole, mut copy) = (Vec::new(), Store::new(&[]));
        store.entries().for_each(|entry| write_whole(entry, &mut whole));
        copy.replay(&whole);
        assert_same(&copy.content(), &store.content(), &format!("seed {seed}"));
    }
    assert_all_among(&have_changed, &FLUSHES);
}

fn assert_names_only(key: &[u8], mut commands: &[u8]) {
    let mut parser = RequestParser::default();
    while let Some(args) = parser.take(&mut commands) {
        let keys = minium::table::keys::of(command_of(&args), &args).unwrap();
        assert_eq!(keys.iter().map(|it| args[it.index]).collect::<Vec<_>>(), [key]);
    }
}

#[test]
fn a_flush_is_undone() {
    for flush in FLUSHES {
        let (mut store, mut steps) = (filled(1).0, Vec::new());
        let content = store.content();
        assert!(store.capture(&[flush.as_bytes(), b"SYNC"], &mut steps));
        assert_eq!(store.entries().count(), 0);
        store.undo(&steps);
        assert_same(&store.content(), &content, flush);
    }
}

#[test]
fn capturing_leaves_no_trace() {
    for seed in 0..20 {
        let ((mut captured, mut random, writes), (mut plain, ..)) = (filled(seed), filled(seed));
        for store in [&mut captured, &mut plain] {
            store.server.effects.set_logging(true);
        }
        for _ in 0..30 {
            let now = plain.time.get() + 20;
            let line = writes.next(&mut random, now);
            let words = words(&line);
            let args = slices(&words);
            captured.time.set(now);
            captured.capture(&args, &mut Vec::new());
            plain.time.set(now);
            plain.call(&[b"PING"]);
            plain.server.call_nested(command_of(&args), &args, &mut Default::default());
            let [captured, plain] = [&mut captured.server, &mut plain.server].map(|s| {
                let counters = &s.keys.counters;
                (s.changes, counters.hits, counters.misses, counters.expired, s.effects.take().len())
            });
            assert_eq!(captured, plain, "{line}");
        }
    }
}

/// Values of 3,000 members each.
pub fn large_values(config: &[(&str, &str)]) -> Store {
    let mut store = Store::new(config);
    let each = |item: &dyn Fn(u32) -> String, by| (1..=3000).map(item).collect::<Vec<_>>().join(by);
    let name = |it: u32| format!("member-{it}-{:x}", it.wrapping_mul(0x9e37_79b9));
    store.run(&format!("SET S {}", each(&name, ",")));
    store.run(&format!("HSET H {}", each(&|it| format!("m{it} {}", name(it)), " ")));
    store.run("COPY H E;HPEXPIRE E 5000 FIELDS 2 m7 m8;PEXPIRE H 9000");
    store.run(&format!("SADD T m5 {0};RPUSH L {0}", each(&name, " ")));
    store.run(&format!("ZADD Z 0 m5 {}", each(&|it| format!("{it} {}", name(it)), " ")));
    store.run(&each(&|it| format!("XADD X {it} f {0};FT.SUGADD D {0} 1", name(it)), ";"));
    store.run("XGROUP CREATE X g 0;XREADGROUP GROUP g ann COUNT 2000 STREAMS X >");
    let (members, elements) =
        (each(&|it| format!(r#""m{it}":"{}""#, name(it)), ","), each(&|it| format!("[{it}]"), ","));
    store.run(&format!(r#"JSON.SET J $ '{{"first":1,"o":{{{members}}},"list":[{elements}]}}'"#));
    store.run(&format!("ARINSERT A {}", each(&name, " ")));
    store.run("TS.CREATE R");
    let samples = |it: u32| format!("R {it}0 {} R {it}5 {}", f64::from(it).sin(), f64::from(it).cos());
    store.run(&format!("TS.MADD {}", each(&samples, " ")));
    store.run("PFADD P a;PFDEBUG TODENSE P");
    store
        .run("BF.RESERVE B 0.01 30000;CF.RESERVE C 40000;CMS.INITBYDIM M 2000 5;TOPK.RESERVE O 5 2000 3 0.9");
    store.run(&format!("BF.MADD B {0};CF.INSERT C ITEMS m5 {0};TOPK.ADD O {0}", each(&name, " ")));
    store.run(&format!("CMS.INCRBY M {}", each(&|it| format!("m{it} {it}"), " ")));
    store
}

pub const SMALL_WRITES: &str = r#"APPEND S x; SETRANGE S 30000 xyz; SETBIT S 99999 1; SETBIT S 99999 0; PFADD P b
BITFIELD S SET u16 #9000 7; GETEX S EX 5; PEXPIRE L 5000; PERSIST H; EXPIREAT Z 1800000000; PEXPIREAT T 1800000000000
HSET H m1500 x; HSET H new x; HDEL H m1500; HINCRBY H count 1; HEXPIRE E 5 FIELDS 1 m9; HSET E m7 x; HGETDEL E FIELDS 1 m8
TS.ADD R 90000 1; TS.INCRBY R 1; ARSET A 1500 x y; ARINSERT A x; ARMSET A 90000 x; ARDEL A 7; ARSEEK A 5
FT.SUGADD D new 1; FT.SUGADD D member-1-9e3779b9 2 INCR; FT.SUGDEL D member-1-9e3779b9
BF.ADD B new; CF.ADD C new; CF.DEL C m5; CMS.INCRBY M m5 1; TOPK.ADD O new
SADD T new; SREM T m5; SPOP T; SPOP T 2; SMOVE T other m5
ZADD Z 1500.5 m5; ZINCRBY Z 1 new; ZREM Z m5; ZPOPMAX Z; ZMPOP 1 Z MIN COUNT 2; ZREMRANGEBYSCORE Z 7 8; ZREMRANGEBYRANK Z 7 8
LPUSH L x; RPUSH L x y; LPOP L; RPOP L 2; LSET L 1500 x; LTRIM L 1 -2; LMOVE L L LEFT RIGHT; LMOVE L other RIGHT LEFT
LINSERT L AFTER member-1-9e3779b9 x; LREM L 0 member-1-9e3779b9; LMPOP 1 L RIGHT
XADD X * f x; XADD X MAXLEN 3000 * f x; XDEL X 1500; XTRIM X MINID 3; XACK X g 1500; XCLAIM X g bob 0 7
XREADGROUP GROUP g bob COUNT 1 STREAMS X >; XGROUP CREATE X h $; XADD X IDMP p m * f x
JSON.SET J $.o.m1500 1; JSON.SET J $.o.new 1; JSON.DEL J $.o.m1500; JSON.ARRAPPEND J $.list 1; JSON.ARRPOP J $.list 0
JSON.ARRINSERT J $.list 1500 1; JSON.NUMINCRBY J $.list[1500][0] 1; JSON.MERGE J $ '{"o":{"m5":null,"m9":2}}'"#;

#[test]
fn a_small_write_to_a_large_value_has_small_steps() {
    let mut store = large_values(&[]);
    let content = store.content();
    // Deleting the first member moves the last one, which is large, into its place.
    for line in SMALL_WRITES.split([';', '\n']).chain(["JSON.DEL J $.first"]) {
        let mut steps = Vec::new();
        assert!(store.capture(&slices(&words(line)), &mut steps), "{line}");
        let size: usize = steps.iter().map(|step| step.commands.len()).sum();
        assert!(size < 400, "{line} takes {size} bytes");
        store.undo(&steps);
    }
    assert_same(&store.content(), &content, "");
}

#[test]
fn a_replica_gets_no_edit() {
    let (mut store, mut steps) = (filled(1).0, Vec::new());
    store.server.effects.set_logging(true);
    store.server.effects.set_feeding(true);
    store.capture(&slices(&words("XADD X0 * f v")), &mut steps);
    store.server.effects.take();
    store.undo(&steps);
    assert!(store.server.effects.take().starts_with(b"*6\r\n$7\r\nRESTORE\r\n"));
}

#[test]
fn a_client_cannot_edit() {
    let reply = filled(1).0.call(&slices(&words("MINIUM EDIT S0 LENGTH 0")));
    assert!(reply.starts_with(b"-ERR MINIUM EDIT only undoes"));
}

#[test]
fn a_damaged_edit_leaves_a_sound_value() {
    let (mut refused, mut parser) = (0, RequestParser::default());
    for seed in seeds(40) {
        let (mut store, mut random, writes) = filled(seed);
        let mut steps = Vec::new();
        for _ in 0..40 {
            store.capture(&slices(&words(&writes.next(&mut random, 0))), &mut steps);
        }
        store.server.keys.replaying = true;
        for mut commands in steps.iter().map(|step| &step.commands[..]) {
            while let Some(mut args) = parser.take(&mut commands) {
                for _ in 0..if args[1] == b"EDIT" { 6 } else { 0 } {
                    let (index, other) = (random.usize(4..args.len()), args[random.usize(..args.len())]);
                    args[index] =
                        [other, b"0", b"1", b"7", b"-1", b"", b"9223372036854775807"][random.usize(..7)];
                    refused += usize::from(store.call(&args).starts_with(b"-"));
                }
            }
        }
        let (mut whole, mut copy) = (Vec::new(), Store::new(&[]));
        store.entries().for_each(|entry| write_whole(entry, &mut whole));
        copy.replay(&whole);
        assert_same(&copy.content(), &store.content(), &format!("seed {seed}"));
    }
    assert!(refused > 100);
}
