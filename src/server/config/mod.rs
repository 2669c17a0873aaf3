//! The parameters of a store, under Redis's names.

pub mod file;
mod foreign;
mod kind;
mod parameters;
pub mod uncommon;

use std::cell::Cell;

use kind::Kind;
pub use parameters::Config;

use super::acl::User;
use super::memory_limit;
use crate::keyspace::{Order, Policy};
use crate::parts::Parts;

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
    /// The numbers of the commands that `rename-command` has taken away.
    pub(super) disabled_commands: Vec<u16>,
    /// The names and values of the uncommon parameters that have been set.
    pub(super) uncommon: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Extras {
    pub(crate) fn uncommon(&self, name: &[u8]) -> Option<&[u8]> {
        self.uncommon.iter().find(|(known, _)| known == name).map(|(_, value)| &value[..])
    }

    /// The value has been checked.
    pub(super) fn set_uncommon(&mut self, name: &[u8], value: Vec<u8>) {
        match self.uncommon.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value,
            None => self.uncommon.push((name.into(), value)),
        }
    }
}

thread_local! {
    /// Empty until the part `config` has arrived.
    static UNCOMMON: Cell<&'static [Parameter]> = const { Cell::new(&[]) };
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
        parameters::PARAMETERS.iter().chain(UNCOMMON.get()).copied()
    }

    pub fn find(name: &[u8]) -> Option<Self> {
        Self::all().find(|it| it.names.split(' ').any(|known| name.eq_ignore_ascii_case(known.as_bytes())))
    }

    pub fn name(&self) -> &'static str {
        self.names.split_once(' ').map_or(self.names, |(name, _)| name)
    }

    pub(super) fn is_uncommon(&self) -> bool {
        matches!(self.kind, Kind::Uncommon(_))
    }

    /// Whether it is part of a login.
    pub fn is_secret(&self) -> bool {
        matches!(self.names, "requirepass" | "masterauth" | "masteruser")
    }

    pub fn get(&self, config: &mut Config) -> Vec<u8> {
        self.kind.get(self.name(), config)
    }

    /// The error says what is wrong with the value.
    pub fn set(&self, config: &mut Config, value: &[u8]) -> Result<(), String> {
        self.kind.set(self.name(), config, value)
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

    /// The parts that [`Config::with`] needs for these settings.
    pub fn parts_for(settings: &[(String, String)]) -> Parts {
        let are_known = settings.iter().all(|(name, _)| Parameter::find(name.as_bytes()).is_some());
        if are_known { Parts::CORE } else { Parts::CONFIG }
    }

    /// `cluster-node-timeout`, short enough to compute with.
    pub fn node_timeout(&self) -> i64 {
        self.cluster_node_timeout.min(i32::MAX.into())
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
