//! Random commands on a few keys of every type, so that writes collide.

use fastrand::Rng;

/// `K` is a key, which now and then has another type, and `L` a second one. `N` is a small number.
const COMMANDS: [(&str, &str); 36] = [
    ("string", "SET K N"),
    ("string", "SET K text"),
    ("string", "SET K N PX N00"),
    ("string", "INCR K"),
    ("string", "INCRBYFLOAT K 0.5"),
    ("string", "APPEND K N"),
    ("string", "MSET K N L N"),
    ("string", "MSETNX K N L N"),
    ("hash", "HSET K fN N"),
    ("hash", "HINCRBY K fN 1"),
    ("hash", "HDEL K fN"),
    ("hash", "HSETEX K PX N00 FIELDS 1 fN N"),
    ("list", "RPUSH K N N"),
    ("list", "LPOP K"),
    ("list", "LSET K 1 N"),
    ("list", "LMOVE K L LEFT RIGHT"),
    ("list", "SORT K ALPHA STORE L"),
    ("set", "SADD K N N"),
    ("set", "SPOP K"),
    ("set", "SMOVE K L N"),
    ("set", "SUNIONSTORE K K L"),
    ("zset", "ZINCRBY K N mN"),
    ("zset", "ZPOPMIN K"),
    ("stream", "XADD K * f N"),
    ("stream", "XADD K MAXLEN 2 * f N"),
    ("json", "JSON.SET K $ {\"n\":N,\"list\":[]}"),
    ("json", "JSON.MERGE K $ {\"mN\":N,\"mN\":null}"),
    ("json", "JSON.ARRAPPEND K $.list N"),
    ("", "DEL K"),
    ("", "DEL K L"),
    ("", "RENAME K L"),
    ("", "COPY K L REPLACE"),
    ("", "COPY K L"),
    ("", "PEXPIRE K N00"),
    ("", "PEXPIRE K 1000000000"),
    ("", "PERSIST K"),
];

const TYPES: [&str; 7] = ["string", "hash", "list", "set", "zset", "stream", "json"];

/// A command on keys of these areas. The run's `taste` picks the few types that most commands are for.
pub fn random_command(random: &mut Rng, areas: &[&str], taste: usize) -> String {
    let favourite = TYPES[(taste + random.usize(..2)) % TYPES.len()];
    let is_any = random.u8(..6) == 0;
    let choices: Vec<_> =
        COMMANDS.iter().filter(|(kind, _)| is_any || ["", favourite].contains(kind)).collect();
    let (kind, pattern) = choices[random.usize(..choices.len()).min(random.usize(..choices.len()))];
    let kind = if kind.is_empty() || random.u8(..12) == 0 { favourite } else { kind };
    let (name, arguments) = pattern.split_once(' ').unwrap();
    let mut line = name.to_string();
    for word in arguments.split(' ') {
        line.push(' ');
        match word {
            "K" | "L" => line += &format!("{}:{kind}{}", areas[random.usize(..areas.len())], random.u8(..2)),
            _ if word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_uppercase()) => line += word,
            _ => line.extend(word.chars().map(|it| if it == 'N' { random.char('1'..='5') } else { it })),
        }
    }
    line
}
