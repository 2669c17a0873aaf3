//! The parameters of a store, under Redis's names.

pub mod file;
mod inert;
mod kind;
mod parameters;

use kind::Kind;
pub use parameters::Config;

use super::acl::User;
use super::memory_limit;
use crate::keyspace::{Order, Policy};

const MB: i64 = 1 << 20;

const POLICIES: &[&str] = &[
    "volatile-lru",
    "volatile-lfu",
    "volatile-random",
    "volatile-ttl",
    "volatile-lrm",
    "allkeys-lru",
    "allkeys-lfu",
    "allkeys-random",
    "allkeys-lrm",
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

/// How many bytes of output may wait for a connection: ever, and for longer than `soft_seconds`. 0 is no limit.
#[derive(Clone, Copy, Default)]
pub struct OutputLimit {
    pub hard: i64,
    pub soft: i64,
    pub soft_seconds: i64,
}

impl OutputLimit {
    pub const NORMAL: usize = 0;
    pub const REPLICA: usize = 1;
    pub const PUBSUB: usize = 2;
    const DEFAULTS: [Self; 3] = [
        Self { hard: 0, soft: 0, soft_seconds: 0 },
        Self { hard: 256 * MB, soft: 64 * MB, soft_seconds: 60 },
        Self { hard: 32 * MB, soft: 8 * MB, soft_seconds: 60 },
    ];
}

/// The part of a configuration that has no field of its own.
#[derive(Clone, Default)]
pub struct Extras {
    /// The path of the redis.conf, if there is one.
    pub file: String,
    /// It comes from the flags and files of `minium serve`, and not from options.
    pub(super) is_served: bool,
    /// The `names` of each parameter that those have given, even if as its default.
    pub(super) given: Vec<&'static str>,
    /// The users that the store starts with.
    pub(super) users: Vec<User>,
    /// For a sentinel: the words of each of its own directives.
    pub sentinel: Option<Vec<Vec<Vec<u8>>>>,
    inert: Vec<(&'static str, Vec<u8>)>,
}

/// When a parameter can be set.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Live,
    /// When the store is opened.
    Fixed,
    /// When `minium serve` starts.
    Served,
    /// As `Served`, but CONFIG SET refuses it in other words.
    Protected,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    /// The name, and then any old ones, separated by spaces.
    pub names: &'static str,
    pub access: Access,
    kind: Kind,
}

impl Parameter {
    pub fn all() -> impl Iterator<Item = Self> {
        parameters::PARAMETERS.iter().copied().chain(inert::parameters())
    }

    pub fn find(name: &[u8]) -> Option<Self> {
        Self::all().find(|it| it.names.split(' ').any(|known| name.eq_ignore_ascii_case(known.as_bytes())))
    }

    pub fn name(&self) -> &'static str {
        self.names.split_once(' ').map_or(self.names, |(name, _)| name)
    }

    /// Whether it is part of a login.
    pub fn is_secret(&self) -> bool {
        matches!(self.names, "requirepass" | "masterauth" | "masteruser")
    }

    pub fn get(&self, config: &mut Config) -> Vec<u8> {
        self.kind.get(config)
    }

    /// The error says what is wrong with the value.
    pub fn set(&self, config: &mut Config, value: &[u8]) -> Result<(), String> {
        self.kind.set(config, value)
    }
}

impl Config {
    fn defaults(runtime: &str, persistent: bool) -> Self {
        Self {
            appendonly: persistent,
            maxmemory: memory_limit::default_limit(runtime),
            script_max_work: super::scripts::default_max_work(runtime),
            ..Self::default()
        }
    }

    /// The defaults, changed by the settings that a store is opened with.
    pub fn with(runtime: &str, persistent: bool, settings: &[(String, String)]) -> Result<Self, String> {
        let mut config = Self::defaults(runtime, persistent);
        for (name, value) in settings {
            let parameter =
                Parameter::find(name.as_bytes()).ok_or(format!("unknown config parameter '{name}'"))?;
            let outcome = match parameter.access {
                Access::Served | Access::Protected => Err("it is for `minium serve` only".into()),
                _ => parameter.set(&mut config, value.as_bytes()),
            };
            outcome.map_err(|cause| format!("config '{name}': {cause}"))?;
            config.extras.given.push(parameter.names);
        }
        Ok(config)
    }

    pub fn policy_name(&self) -> &'static str {
        POLICIES[self.maxmemory_policy]
    }

    /// `None` for `noeviction`.
    pub fn eviction_policy(&self) -> Option<Policy> {
        let (scope, order) = self.policy_name().split_once('-')?;
        let order = match order {
            "lru" | "lrm" => Order::LeastRecent,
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

    /// Whether a new user may use every channel.
    pub fn grants_all_channels(&self) -> bool {
        self.acl_pubsub_default == 0
    }
}
