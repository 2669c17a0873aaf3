//! The parameters of a store, under Redis's names.

use super::{Classes, memory_limit};
use crate::keyspace::{Order, Policy};
use crate::types::element::{Text, parse_integer};
use crate::types::limits::Limits;
use crate::types::stream::Retention;

const MB: i64 = 1 << 20;
const INT_MAX: i64 = i32::MAX as i64;

const POLICIES: &[&str] = &[
    "volatile-lru",
    "volatile-lfu",
    "volatile-random",
    "volatile-ttl",
    "allkeys-lru",
    "allkeys-lfu",
    "allkeys-random",
    "noeviction",
];

/// What a reply to a write promises.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Flushed to disk.
    Strict,
    /// Committed to storage.
    Relaxed,
    /// In memory, and committed within a second.
    Deferred,
}

#[derive(Clone)]
pub struct Config {
    pub limits: Limits,
    appendfsync: usize,
    pub auto_aof_rewrite_min_size: i64,
    pub auto_aof_rewrite_percentage: i64,
    pub client_query_buffer_limit: i64,
    pub databases: i64,
    pub lfu_decay_time: i64,
    pub lfu_log_factor: i64,
    pub maxmemory: i64,
    maxmemory_policy: usize,
    pub maxmemory_samples: i64,
    pub notify_keyspace_events: Classes,
    pub proto_max_bulk_len: i64,
    /// The hard limit of `client-output-buffer-limit pubsub`.
    pub pubsub_output_limit: i64,
    pub slowlog_log_slower_than: i64,
    pub slowlog_max_len: i64,
    /// What a new stream starts with.
    pub stream_idmp: Retention,
    pub tracking_table_max_keys: i64,
    pub requirepass: Vec<u8>,
    /// A snapshot is due once any of these pairs of seconds and changes has gone by since the last.
    pub save_points: Vec<[i64; 2]>,
    /// Whether the store has storage, and so a log.
    pub appendonly: bool,
}

impl Config {
    fn defaults(runtime: &str) -> Self {
        Self {
            limits: Limits::default(),
            appendfsync: 0,
            // Redis waits for 64 MB, which is too much of a browser's quota and of its time to open.
            auto_aof_rewrite_min_size: 4 * MB,
            auto_aof_rewrite_percentage: 100,
            client_query_buffer_limit: 1024 * MB,
            databases: 16,
            lfu_decay_time: 1,
            lfu_log_factor: 10,
            maxmemory: memory_limit::default_limit(runtime),
            maxmemory_policy: POLICIES.len() - 1,
            maxmemory_samples: 5,
            notify_keyspace_events: Classes::empty(),
            proto_max_bulk_len: 512 * MB,
            pubsub_output_limit: 32 * MB,
            slowlog_log_slower_than: 10_000,
            slowlog_max_len: 128,
            stream_idmp: Retention::default(),
            tracking_table_max_keys: 1_000_000,
            requirepass: Vec::new(),
            save_points: Vec::new(),
            appendonly: false,
        }
    }

    /// `None` for `noeviction`.
    pub fn eviction_policy(&self) -> Option<Policy> {
        let (scope, order) = POLICIES[self.maxmemory_policy].split_once('-')?;
        let order = match order {
            "lru" => Order::LeastRecent,
            "lfu" => Order::LeastFrequent,
            "ttl" => Order::SoonestToExpire,
            _ => Order::Random,
        };
        Some(Policy { order, volatile: scope == "volatile" })
    }

    #[inline]
    pub fn durability(&self) -> Durability {
        [Durability::Strict, Durability::Relaxed, Durability::Deferred][self.appendfsync]
    }
}

type Field<T> = fn(&mut Config) -> &mut T;

enum Kind {
    Integer(Field<i64>, i64, i64),
    /// An integer that may have a unit, such as `1gb`.
    Memory(Field<i64>, i64, i64),
    Choice(Field<usize>, &'static [&'static str]),
    Text(Field<Vec<u8>>),
    SavePoints,
    AppendOnly,
    Events,
}

pub struct Parameter {
    /// The name, and then any old ones.
    pub names: &'static [&'static str],
    /// Whether it can change once the store is open.
    pub mutable: bool,
    kind: Kind,
}

const fn mutable(names: &'static [&'static str], kind: Kind) -> Parameter {
    Parameter { names, mutable: true, kind }
}

const fn count(field: Field<i64>) -> Kind {
    Kind::Integer(field, 0, i64::MAX)
}

const fn size(field: Field<i64>) -> Kind {
    Kind::Memory(field, 0, i64::MAX)
}

#[rustfmt::skip]
pub static PARAMETERS: &[Parameter] = &[
    mutable(&["appendfsync"], Kind::Choice(|c| &mut c.appendfsync, &["always", "everysec", "no"])),
    mutable(&["appendonly"], Kind::AppendOnly),
    mutable(&["auto-aof-rewrite-min-size"], size(|c| &mut c.auto_aof_rewrite_min_size)),
    mutable(&["auto-aof-rewrite-percentage"], Kind::Integer(|c| &mut c.auto_aof_rewrite_percentage, 0, INT_MAX)),
    mutable(&["client-query-buffer-limit"], Kind::Memory(|c| &mut c.client_query_buffer_limit, MB, i64::MAX)),
    Parameter { names: &["databases"], mutable: false, kind: Kind::Integer(|c| &mut c.databases, 1, 65536) },
    mutable(&["hash-max-listpack-entries", "hash-max-ziplist-entries"], count(|c| &mut c.limits.hash_max_listpack_entries)),
    mutable(&["hash-max-listpack-value", "hash-max-ziplist-value"], size(|c| &mut c.limits.hash_max_listpack_value)),
    mutable(&["list-max-listpack-size", "list-max-ziplist-size"], Kind::Integer(|c| &mut c.limits.list_max_listpack_size, -INT_MAX - 1, INT_MAX)),
    mutable(&["lfu-decay-time"], Kind::Integer(|c| &mut c.lfu_decay_time, 0, INT_MAX)),
    mutable(&["lfu-log-factor"], Kind::Integer(|c| &mut c.lfu_log_factor, 0, INT_MAX)),
    mutable(&["maxmemory"], size(|c| &mut c.maxmemory)),
    mutable(&["maxmemory-policy"], Kind::Choice(|c| &mut c.maxmemory_policy, POLICIES)),
    mutable(&["maxmemory-samples"], Kind::Integer(|c| &mut c.maxmemory_samples, 1, 64)),
    mutable(&["notify-keyspace-events"], Kind::Events),
    mutable(&["proto-max-bulk-len"], Kind::Memory(|c| &mut c.proto_max_bulk_len, MB, i64::MAX)),
    mutable(&["requirepass"], Kind::Text(|c| &mut c.requirepass)),
    mutable(&["save"], Kind::SavePoints),
    mutable(&["set-max-intset-entries"], count(|c| &mut c.limits.set_max_intset_entries)),
    mutable(&["set-max-listpack-entries"], count(|c| &mut c.limits.set_max_listpack_entries)),
    mutable(&["set-max-listpack-value"], count(|c| &mut c.limits.set_max_listpack_value)),
    mutable(&["slowlog-log-slower-than"], Kind::Integer(|c| &mut c.slowlog_log_slower_than, -1, i64::MAX)),
    mutable(&["slowlog-max-len"], count(|c| &mut c.slowlog_max_len)),
    mutable(&["stream-idmp-duration"], Kind::Integer(|c| &mut c.stream_idmp.seconds, 1, Retention::MAX.seconds)),
    mutable(&["stream-idmp-maxsize"], Kind::Integer(|c| &mut c.stream_idmp.messages, 1, Retention::MAX.messages)),
    mutable(&["stream-node-max-bytes"], size(|c| &mut c.limits.stream_node_max_bytes)),
    mutable(&["stream-node-max-entries"], count(|c| &mut c.limits.stream_node_max_entries)),
    mutable(&["tracking-table-max-keys"], count(|c| &mut c.tracking_table_max_keys)),
    mutable(&["zset-max-listpack-entries", "zset-max-ziplist-entries"], count(|c| &mut c.limits.zset_max_listpack_entries)),
    mutable(&["zset-max-listpack-value", "zset-max-ziplist-value"], size(|c| &mut c.limits.zset_max_listpack_value)),
];

fn parse_memory(text: &[u8]) -> Option<i64> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let unit = match &text[digits..].to_ascii_lowercase()[..] {
        b"" | b"b" => 1,
        b"k" => 1000,
        b"kb" => 1 << 10,
        b"m" => 1_000_000,
        b"mb" => MB,
        b"g" => 1_000_000_000,
        b"gb" => 1 << 30,
        _ => return None,
    };
    str::from_utf8(&text[..digits]).ok()?.parse::<i64>().ok()?.checked_mul(unit)
}

fn parse_save_points(text: &[u8]) -> Option<Vec<[i64; 2]>> {
    let words = text.split(|byte| *byte == b' ').filter(|_| !text.is_empty());
    let numbers = words.map(parse_integer).collect::<Option<Vec<_>>>()?;
    let (points, []) = numbers.as_chunks() else { return None };
    points.iter().all(|[seconds, changes]| *seconds > 0 && *changes >= 0).then(|| points.to_vec())
}

impl Parameter {
    pub fn find(name: &[u8]) -> Option<&'static Self> {
        PARAMETERS.iter().find(|it| it.names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes())))
    }

    pub fn get(&self, config: &mut Config) -> Vec<u8> {
        match self.kind {
            Kind::Integer(field, ..) | Kind::Memory(field, ..) => Text::from(*field(config)).to_vec(),
            Kind::Choice(field, names) => names[*field(config)].into(),
            Kind::Text(field) => field(config).clone(),
            Kind::SavePoints => {
                let numbers = config.save_points.as_flattened().iter().map(i64::to_string);
                numbers.collect::<Vec<_>>().join(" ").into()
            }
            Kind::AppendOnly => if config.appendonly { "yes" } else { "no" }.into(),
            Kind::Events => config.notify_keyspace_events.letters(),
        }
    }

    /// The error says what is wrong with the value.
    pub fn set(&self, config: &mut Config, value: &[u8]) -> Result<(), String> {
        let within = |number: i64, min: i64, max: i64| {
            let error = || format!("argument must be between {min} and {max} inclusive");
            (min..=max).contains(&number).then_some(number).ok_or_else(error)
        };
        match self.kind {
            Kind::Integer(field, min, max) => {
                let number = parse_integer(value).ok_or("argument couldn't be parsed into an integer")?;
                *field(config) = within(number, min, max)?;
            }
            Kind::Memory(field, min, max) => {
                *field(config) =
                    within(parse_memory(value).ok_or("argument must be a memory value")?, min, max)?;
            }
            Kind::Choice(field, names) => {
                let chosen = names.iter().position(|name| value.eq_ignore_ascii_case(name.as_bytes()));
                let error = || format!("argument(s) must be one of the following: {}", names.join(", "));
                *field(config) = chosen.ok_or_else(error)?;
            }
            Kind::Text(field) => *field(config) = value.to_vec(),
            Kind::SavePoints => {
                config.save_points = parse_save_points(value).ok_or("Invalid save parameters")?
            }
            Kind::AppendOnly if value.eq_ignore_ascii_case(&self.get(config)) => {}
            Kind::AppendOnly => {
                return Err("a store has a log if, and only if, it was opened on storage".into());
            }
            Kind::Events => {
                let error = "Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.";
                config.notify_keyspace_events = Classes::parse(value).ok_or(error)?;
            }
        }
        Ok(())
    }
}

impl Config {
    /// The defaults, changed by the settings that a store is opened with.
    pub fn with(runtime: &str, persistent: bool, settings: &[(String, String)]) -> Result<Self, String> {
        let mut config = Self { appendonly: persistent, ..Self::defaults(runtime) };
        for (name, value) in settings {
            let parameter =
                Parameter::find(name.as_bytes()).ok_or(format!("unknown config parameter '{name}'"))?;
            parameter
                .set(&mut config, value.as_bytes())
                .map_err(|cause| format!("config '{name}': {cause}"))?;
        }
        Ok(config)
    }
}
