//! Random writes, for every write command of the table.
//!
//! In a pattern, `<a|b>` is one of its choices, and `%x` is a random word as [`expand`] lists them.

use fastrand::Rng;
use minium::table::{COMMANDS, Flags};

use super::store::{START, Store, command_of, slices, words};

const PATTERNS: &str = r#"
APPEND %S %v; DECR %S; DECRBY %S %n; INCR %S; INCRBY %S %i; INCRBYFLOAT %S 1.5; INCREX %S BYINT %n <|%e>
DELEX %S <|IFNE %v>; GETDEL %S; GETEX %S <%e|%e|PERSIST|>; GETSET %S %v; MSET %S %v %S %v; MSETNX %S %v %S %v
MSETEX 2 %S %v %S %v <|XX> %e; PSETEX %S %t %v; SETEX %S 1 %v; SETNX %S %v; SET %S <%v|%n> <|NX|XX> <||%e|KEEPTTL>
SETRANGE %S %o %v; SETBIT %S %o <0|1>; BITOP <AND|OR|XOR> %S %S %S
BITFIELD %S <SET|INCRBY> <u8|i64|u13> <%o|#%n> %i <|OVERFLOW FAIL INCRBY u2 %o 3>
PFADD %P %m %m %o; PFMERGE %P %P; PFDEBUG TODENSE %P
HSET %H %m %v <|%m %v>; HMSET %H %m %n; HSETNX %H %m %v; HINCRBY %H %m %i; HINCRBYFLOAT %H %m 0.5; HDEL %H %m %m %m
HEXPIRE %H <0|1> <|NX|GT> FIELDS 2 %m %m; HPEXPIRE %H %t FIELDS 2 %m %m; HEXPIREAT %H %u FIELDS 1 %m
HPEXPIREAT %H %a FIELDS 2 %m %m; HPERSIST %H FIELDS 2 m1 %m; HGETDEL %H FIELDS 2 %m %m
HGETEX %H <%e|PERSIST> FIELDS 2 %m %m; HSETEX %H <|FNX> <%e|KEEPTTL|> FIELDS 2 %m %v %m %m
SADD %T %m %m; SREM %T %m %m %m; SPOP %T <|%n>; SMOVE %T %T %m; <SDIFFSTORE|SINTERSTORE|SUNIONSTORE> %T %T %T
ZADD %Z <|NX|GT|CH> %f %m <|%f %m>; ZADD %Z INCR %f %m; ZINCRBY %Z %f %m; ZREM %Z %m %m; <ZPOPMIN|ZPOPMAX> %Z <|%n>
<BZPOPMIN|BZPOPMAX> %Z %Z <0|0.5|2>; <ZMPOP|BZMPOP 0> 2 %Z %Z <MIN|MAX> <|COUNT %n>; ZRANGESTORE %Z %Z %i %i
<ZDIFFSTORE|ZINTERSTORE|ZUNIONSTORE> %Z 2 %Z %Z; ZREMRANGEBYRANK %Z %i %i; ZREMRANGEBYSCORE %Z %f <%f|(%f>
ZREMRANGEBYLEX %Z <-|[%m> <+|(%m>
GEOADD %G <|CH> %n %i %m; GEORADIUS %G 1 1 900 km <STORE|STOREDIST> %Z <|STORE %Z>
GEORADIUSBYMEMBER %G %m 900 km STORE %Z; GEOSEARCHSTORE %Z %G FROMLONLAT 1 1 BYRADIUS 900 km
<LPUSH|RPUSH|LPUSHX|RPUSHX> %L %m <|%v %m>; <LPOP|RPOP> %L <|%n>; <BLPOP|BRPOP> %L %L 0; RPOPLPUSH %L %L
BRPOPLPUSH %L %L 0; LMOVE %L %L <LEFT|RIGHT> <LEFT|RIGHT>; BLMOVE %L %L <LEFT|RIGHT> <LEFT|RIGHT> 0
<LMPOP|BLMPOP 0> 2 %L %L <LEFT|RIGHT> <|COUNT %n>; LINSERT %L <BEFORE|AFTER> %m %v; LREM %L %i %m; LSET %L %i %v
LTRIM %L <%n|%i> <-%n|%i>
XADD %X <*|*|%d> f %v; XADD %X <|DELREF|ACKED> <MAXLEN %n|MAXLEN ~ %n|MINID %d> * g %v; XADD %X <IDMP p %m|IDMPAUTO q> * f %m
XTRIM %X <MAXLEN %n|MAXLEN ~ %n|MINID %d> <|DELREF|ACKED>; XDEL %X %d %d; XDELEX %X <DELREF|ACKED|> IDS 2 %d %d
XSETID %X <%a|%d> <|ENTRIESADDED %o MAXDELETEDID %d>; XCFGSET %X IDMP-MAXSIZE %n; XIDMPRECORD %X p %m %d
XGROUP CREATE %X %g <0|$> <|MKSTREAM>; XGROUP DESTROY %X %g; XGROUP SETID %X %g %d <|ENTRIESREAD %n>
XGROUP <CREATECONSUMER|DELCONSUMER> %X %g %c; XREADGROUP GROUP %g %c COUNT %n <|NOACK|CLAIM 0> STREAMS %X <%r|%r|0>
XACK %X %g %d %d; XACKDEL %X %g <DELREF|ACKED|> IDS 2 %d %d; XNACK %X %g <SILENT|FAIL|FATAL> IDS 1 %d <|FORCE>
XCLAIM %X %g %c 0 %d %d <|FORCE|JUSTID>; XAUTOCLAIM %X %g %c 0 %d COUNT %n
VADD %V VALUES 2 %i %i %m M 4 <|SETATTR %v>; VREM %V %m; VSETATTR %V %m %v
JSON.SET %J %p %j <||NX|XX|FPHA FP16>; JSON.MSET %J %p %j %J %p %j; JSON.MERGE %J %p %j; <JSON.DEL|JSON.FORGET> %J %p
JSON.CLEAR %J %p; JSON.TOGGLE %J %p; JSON.STRAPPEND %J %p '"x"'; <JSON.NUMINCRBY|JSON.NUMMULTBY|JSON.NUMPOWBY> %J %p 2
JSON.ARRAPPEND %J %q %j; JSON.ARRINSERT %J %q %i %j %j; JSON.ARRPOP %J %q %i; JSON.ARRTRIM %J %q %n <%i|%o>
MINIUM.PUT %J '{"v":0}' $.v 4 abcdefgh
ARSET %A %o %v %m; ARMSET %A %n %v %o %n; ARINSERT %A %m %v; ARRING %A <3|9> %m %n; ARSEEK %A %n; ARDEL %A %n %n
ARDELRANGE %A %n %o
FT.SUGADD %D %m %n <|INCR|PAYLOAD %v>; FT.SUGDEL %D %m
BF.RESERVE %B 0.1 2 <|NONSCALING>; BF.ADD %B %m; <BF.MADD %B|BF.INSERT %B CAPACITY 1 ITEMS> %m %o; BF.LOADCHUNK %B 5 ab%o
CF.RESERVE %C 4 <|EXPANSION 0>; <CF.ADD|CF.ADDNX|CF.DEL> %C %m; <CF.INSERT|CF.INSERTNX> %C ITEMS %m %m %o; CF.COMPACT %C
CF.LOADCHUNK %C 4 m%n; <CMS.INITBYDIM %M 4 2|CMS.INITBYPROB %M 0.5 0.25>; CMS.INCRBY %M %m %n %m %o; CMS.MERGE %M 2 %M %M
TOPK.RESERVE %O 2; TOPK.ADD %O %m %m; TOPK.INCRBY %O %m %o %m %i
TDIGEST.CREATE %Q COMPRESSION 1; TDIGEST.ADD %Q %i %o 0.1; TDIGEST.MERGE %Q 1 %Q <|OVERRIDE>; TDIGEST.RESET %Q
TS.CREATE %R CHUNK_SIZE 48; TS.ALTER %R <RETENTION %o|DUPLICATE_POLICY SUM|LABELS a %m>; TS.DEL %R %o %o; RENAME %R %R
TS.ADD %R <%o|%o|*> <%i|0.1|nan|1e308> <|ON_DUPLICATE LAST>; TS.MADD %R %o %i %R %o %i; <TS.INCRBY|TS.DECRBY> %R %i
TS.CREATERULE %R %R AGGREGATION <sum|twa|var.s> <7|50>; TS.DELETERULE %R %R; MINIUM.SERIES %R ts.add %o %i
<DEL|UNLINK> %K %K; COPY %K %K <|REPLACE>; <RENAME|RENAMENX> %K %K; MOVE %K 1; SORT %L ALPHA STORE %L; PERSIST %K
EXPIRE %K <-1|0|1|1> <|NX|GT>; PEXPIRE %K %t; EXPIREAT %K %u; PEXPIREAT %K %a
<RESTORE|RESTORE-ASKING> %K %t "\x00\x01v\x06\x00\x07\xe5\xa62\xecm\xb6]" <|REPLACE>
"#;

/// They would leave too little for the other patterns, and have a test of their own.
pub const FLUSHES: [&str; 2] = ["FLUSHDB", "FLUSHALL"];

/// The writes that no mutation can hold: they administer the store, or work on more than the keys of database 0.
fn is_left_out(name: &str) -> bool {
    let is_index = name.starts_with("ft.") && !name.starts_with("ft.sug") || name == "minium.index";
    is_index
        || name.starts_with("minium|")
        || name.starts_with("function|")
        || ["migrate", "swapdb"].contains(&name)
}

/// The letter of each kind of key.
const KINDS: &str = "SPHTZGLXJDABCMOQVR";

const PATHS: &str = "$ $.a $.o $.o.m%n $.o.m%n $.o.* $..m%n $.list[%i] $.list[%o] $.list[%n].m1 $.list[1,3] $.new%n \
                     $.* $.half[%n] $.text $.flag $.list[%n:%n]";
const ARRAYS: &str = "$.list $.list $.half $..* $";
const VALUES: &str = r#"1 -0.0 1.5 null true "s" [] {} [1.5,2.5] [0.1,[0.2]] {"m%n":null,"m%n":%n,"m%n":null} {"o":{"m%n":null,"z":1}}"#;

fn pick(random: &mut Rng, choices: &str, separator: char, now: i64) -> String {
    let choices: Vec<_> = choices.split(separator).collect();
    let choice = choices[random.usize(..choices.len())];
    expand(random, choice, now)
}

fn expand(random: &mut Rng, pattern: &str, now: i64) -> String {
    let Some(start) = pattern.find(['<', '%']) else { return pattern.into() };
    let (before, rest) = pattern.split_at(start);
    let end = if rest.starts_with('<') { rest.find('>').unwrap() + 1 } else { 2 };
    let any_kind = char::from(random.choice(KINDS.bytes()).unwrap());
    let word = match rest.chars().nth(1).unwrap() {
        _ if rest.starts_with('<') => pick(random, &rest[1..end - 1], '|', now),
        'K' => format!("{any_kind}{}", random.u8(..3)),
        kind @ 'A'..='Z' => {
            format!("{}{}", if random.u8(..30) == 0 { any_kind } else { kind }, random.u8(..3))
        }
        'n' => random.u8(..8).to_string(),
        'i' => random.i8(-8..8).to_string(),
        'o' => random.u16(..400).to_string(),
        'm' => pick(random, "m%n|m%n|%n", '|', now),
        'v' => pick(random, &format!("%m|''|{}", "long".repeat(20)), '|', now),
        'f' => pick(random, "%i|%i|0.1|inf|-inf|1e300", '|', now),
        't' => random.u16(..300).to_string(),
        'a' => (now + random.i64(-50..300)).to_string(),
        'u' => (now / 1000 + random.i64(0..2)).to_string(),
        'e' => pick(random, "PX %t|EX 1|PXAT %a|EXAT %u", '|', now),
        'd' => format!("{}-0", random.u8(1..14)),
        'g' => pick(random, "g|g|h", '|', now),
        'c' => pick(random, "ann|bob", '|', now),
        'r' => ">".into(),
        'p' => pick(random, PATHS, ' ', now),
        'q' => pick(random, ARRAYS, ' ', now),
        'j' => format!("'{}'", pick(random, VALUES, ' ', now)),
        other => panic!("%{other}"),
    };
    format!("{before}{word}{}", expand(random, &rest[end..], now))
}

fn patterns() -> Vec<&'static str> {
    PATTERNS.split([';', '\n']).map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// Writes that mostly concern one kind of key, so that they build on each other.
pub struct Writes(Vec<&'static str>);

impl Writes {
    pub fn of_kind(number: u64) -> Self {
        let kind = format!("%{}", KINDS.chars().nth(number as usize % KINDS.len()).unwrap());
        let (own, any): (Vec<_>, Vec<_>) = patterns().into_iter().partition(|it| it.contains(&kind));
        let general = any.into_iter().filter(|it| it.contains("%K"));
        Self(own.repeat(30 / own.len() + 1).into_iter().chain(general).collect())
    }

    /// With more of the commands that are not among `names` yet. Some seldom find something to change.
    pub fn favouring_all_but(mut self, names: &[&str]) -> Self {
        let missing = writes_but(names, &FLUSHES);
        let has = |pattern: &str, name: &str| name.split('|').all(|it| pattern.to_lowercase().contains(it));
        let favoured = self.0.iter().filter(|pattern| missing.iter().any(|name| has(pattern, name)));
        self.0.extend(Vec::from_iter(favoured.copied()).repeat(5));
        self
    }

    pub fn next(&self, random: &mut Rng, now: i64) -> String {
        let pattern = self.0[random.usize(..self.0.len())];
        expand(random, pattern, now)
    }
}

/// Gives each kind two keys, of which some have deadlines. The third key is absent.
pub fn fill(store: &mut Store, random: &mut Rng) {
    for number in 0..2 {
        let count = [1, 3, 12][random.usize(..3)];
        let each = |item: &dyn Fn(usize) -> String| (1..=count).map(item).collect::<Vec<_>>();
        let mut lines = vec![
            format!("SET S{number} {}", "12".repeat(count * 4)),
            format!("ARINSERT A{number} {}", each(&|it| format!("m{it}")).join(" ")),
            format!("PFADD P{number} {}", each(&|it| it.to_string()).join(" ")),
            format!("HSET H{number} {}", each(&|it| format!("m{it} {it}")).join(" ")),
            format!("SADD T{number} {}", each(&|it| format!("{}{it}", &"m"[number..])).join(" ")),
            format!("ZADD Z{number} {}", each(&|it| format!("{} m{it}", it * number)).join(" ")),
            format!("GEOADD G{number} {}", each(&|it| format!("{it} 1 m{it}")).join(" ")),
            format!("RPUSH L{number} {}", each(&|it| format!("m{} {}", it % 5, "long".repeat(it))).join(" ")),
        ];
        lines.extend(each(&|it| format!("XADD X{number} {it}-0 f {it};FT.SUGADD D{number} m{it} {it}")));
        lines.push(format!("XGROUP CREATE X{number} g 0;XREADGROUP GROUP g ann COUNT 7 STREAMS X{number} >"));
        lines.push(format!("BF.RESERVE B{number} 0.1 2;CF.RESERVE C{number} 4;CMS.INITBYDIM M{number} 4 2"));
        lines.push(format!("TOPK.RESERVE O{number} 3 2 2 0.9;TDIGEST.CREATE Q{number} COMPRESSION 1"));
        lines.extend(each(&|it| {
            format!("BF.ADD B{number} m{it};CF.ADD C{number} m{it};TOPK.ADD O{number} m{it}")
        }));
        lines.extend(each(&|it| format!("CMS.INCRBY M{number} m{it} 1;TDIGEST.ADD Q{number} {it}")));
        lines.extend(each(&|it| format!("VADD V{number} VALUES 2 {it} 3 m{it} M 4")));
        lines.push(format!("TS.CREATE R{number} CHUNK_SIZE 48"));
        if number == 1 {
            lines.push("TS.CREATERULE R1 R0 AGGREGATION avg 40".into());
        }
        lines.extend(each(&|it| format!("TS.MADD R{number} {it}0 1e-{it}3 R{number} 2{it}5 {it}.5")));
        // The largest has several chunks.
        let size = if count == 12 && random.u8(..3) == 0 { 600 } else { count };
        let members = (0..size).map(|it| format!(r#""m{it}":{it}"#)).collect::<Vec<_>>().join(",");
        let elements = (0..size).map(|it| format!(r#"{{"m1":{}}}"#, it % 7)).collect::<Vec<_>>().join(",");
        let document = format!(r#"{{"a":1,"o":{{{members}}},"list":[{elements}],"text":"t","flag":true}}"#);
        lines.push(format!("JSON.SET J{number} $ '{document}'"));
        lines.push(format!("JSON.SET J{number} $.half [{}] FPHA FP16", ["0.1"; 3].repeat(count).join(",")));
        if random.bool() {
            lines.push(expand(random, &format!("HPEXPIRE H{number} 1%t FIELDS 3 m1 %m %m"), START));
        }
        for kind in KINDS.chars().filter(|_| random.u8(..3) == 0).collect::<Vec<_>>() {
            lines.push(expand(random, &format!("PEXPIRE {kind}{number} 1%t"), START));
        }
        store.run(&lines.join(";"));
    }
}

pub fn assert_all_among(names: &[&str], but: &[&str]) {
    assert_eq!(writes_but(names, but), [""; 0]);
}

fn writes_but(names: &[&str], but: &[&str]) -> Vec<&'static str> {
    let writes = COMMANDS.iter().filter(|it| it.flags.contains(Flags::WRITE)).map(|it| it.name);
    let is_known = |name: &&str| names.contains(name) || but.iter().any(|it| it.eq_ignore_ascii_case(name));
    writes.filter(|name| !is_left_out(name) && !is_known(name)).collect()
}

#[test]
fn every_write_command_has_a_pattern() {
    let mut random = Rng::with_seed(1);
    let lines = patterns().repeat(30).into_iter().map(|pattern| expand(&mut random, pattern, START));
    assert_all_among(&Vec::from_iter(lines.map(|line| command_of(&slices(&words(&line))).name)), &FLUSHES);
}
