//! What commands share: the keyspace, the connections, the configuration and the effect stream.

pub mod acl;
pub mod admission;
mod background;
mod backlog;
mod blocked_calls;
mod blocking;
pub mod carried;
pub mod catalog;
mod changes;
mod client;
mod client_limits;
mod clients;
mod command_link;
pub mod config;
pub mod constructors;
mod data;
mod description;
mod disabled;
mod dispatch;
mod effects;
mod feed;
mod full_storage;
mod gate;
pub mod handlers;
mod hibernation;
mod history;
mod hooks;
mod id;
mod imports;
pub mod indexing;
mod info;
pub mod latency;
mod lifecycle;
mod links;
pub mod lookahead;
mod memory_limit;
pub mod missing_parts;
mod monitors;
pub mod notes;
mod notifications;
mod outbox;
mod pause;
pub(crate) mod prelude;
mod probes;
mod protocols;
mod pubsub;
mod registry;
mod reload;
mod replication_state;
mod saving;
pub mod scripts;
mod secrets;
pub mod settings;
mod shared_memory;
mod slow_log;
pub mod snapshots;
pub mod stats;
mod stored_command;
mod tracking;
mod transactions;
mod versions;
mod waiters;

use acl::{Acl, User};
pub use blocking::Block;
use blocking::Blocking;
pub use client::{Client, ClientRef, Handle, Mode, Origin};
use clients::Clients;
pub use command_link::{CommandLink, close_link, login_command};
use config::Config;
use effects::Effects;
pub use effects::Transcript;
pub use full_storage::{STORAGE_FULL, StorageState};
pub use gate::{Gate, Job, Pace, Reason, UnfinishedScript};
pub use history::History;
pub use hooks::{Caller, Hooks, KeyRefusal, ServerEvent};
pub use id::Id;
pub use imports::{Import, ImportFile, ImportReport, Imports};
pub use info::Info;
pub use lookahead::Lookahead;
pub use monitors::write_quoted;
use pause::Pause;
pub use probes::Presence;
pub use protocols::{LinkEvent, Notice, Protocol, ProtocolKind, Protocols, Status};
pub use pubsub::{Message, Topic};
use registry::KeyRegistry;
pub use registry::Registry;
pub use replication_state::{Acknowledgements, HibernatedReplica, ReplicaOptions, ReplicationState};
pub use saving::Mark;
use saving::Saving;
use slow_log::SlowLog;
pub use snapshots::{Purpose, SnapshotReader};
use stats::Stats;
pub use stored_command::StoredCommand;
pub use tracking::TrackingOptions;
pub use transactions::Transaction;
pub use versions::Upgrade;

use crate::data::Classes;
use crate::keyspace::{Clock, Frequency, Keyspace, Laziness, Order};

/// The place where the store runs.
#[derive(Default)]
pub struct Host {
    pub runtime: String,
    pub process_id: u32,
    /// It drops the engine while no timer is due, so a heartbeat has a price.
    pub hibernates: bool,
    /// The version of the data that its app expects. A host with none, such as a server, takes any.
    pub version: Option<u32>,
    /// Fills a buffer with bytes that are fit for secrets, and returns whether it could.
    pub entropy: Option<fn(&mut [u8]) -> bool>,
    /// The microseconds that the process has spent in its own code and in the kernel.
    pub cpu_time: Option<Box<dyn Fn() -> [i64; 2]>>,
}

pub struct Server {
    pub keys: Keyspace,
    /// Call [`Server::apply_config`] after a change.
    pub config: Config,
    settings: settings::Settings,
    pub random: fastrand::Rng,
    pub clients: Clients,
    pub acl: Acl,
    /// The connection whose command is running.
    pub current: Handle,
    pub effects: Effects,
    /// Grows with every write.
    pub changes: u64,
    /// What the running command has given to [`crate::data::Data::weigh`].
    weight: Option<usize>,
    /// Grows with every change of a parameter or a user.
    pub reconfigurations: u64,
    pub notes: notes::Notes,
    pub catalog: catalog::Catalog,
    pub indexing: indexing::Indexing,
    pub watched: KeyRegistry,
    pub blocking: Blocking,
    pub pubsub: pubsub::PubSub,
    pub imports: Imports,
    pub tracking: tracking::Tracking,
    pub pause: Option<Pause>,
    pub gate: Gate,
    pub stats: Stats,
    pub slow_log: SlowLog,
    pub latency: latency::Latency,
    pub saving: Saving,
    pub replication: ReplicationState,
    pub protocols: Protocols,
    pub interceptor: Option<std::rc::Rc<dyn handlers::Interceptor>>,
    pub scripts: scripts::Scripts,
    pub shutting_down: bool,
    pub host: Host,
    pub run_id: u128,
    /// Unix milliseconds.
    pub started: i64,
    /// The memory in use before there was any data.
    pub startup_memory: i64,
    memory: memory_limit::MemoryLimit,
    pub snapshots: snapshots::Snapshots,
    pub monitors: monitors::Monitors,
    /// Links that the host has yet to hear of.
    dials: std::collections::VecDeque<Handle>,
    /// How many commands are running around the current one.
    nesting: u32,
    /// There was no room when the running command was admitted.
    pub was_out_of_memory: bool,
    commands_since_slice: u32,
    reply_limit: usize,
}

impl Server {
    pub fn new(mut config: Config, host: Host, clock: Clock, entropy: u64) -> Self {
        if config.cluster_enabled {
            config.databases = 1;
        }
        let mut random = fastrand::Rng::with_seed(entropy);
        let started = clock.read();
        let mut server = Self {
            keys: Keyspace::new(config.databases as usize, clock),
            settings: settings::Settings::new(config.clone()),
            config,
            run_id: random.u128(..),
            replication: ReplicationState::new(&mut random),
            protocols: Protocols::default(),
            random,
            clients: Clients::default(),
            acl: Acl::default(),
            current: Handle::default(),
            effects: Effects::default(),
            changes: 0,
            weight: None,
            reconfigurations: 0,
            notes: Default::default(),
            catalog: Default::default(),
            indexing: Default::default(),
            watched: KeyRegistry::default(),
            blocking: Blocking::default(),
            pubsub: Default::default(),
            imports: Imports::default(),
            tracking: Default::default(),
            pause: None,
            gate: Gate::default(),
            stats: Stats::default(),
            slow_log: SlowLog::default(),
            latency: Default::default(),
            saving: Saving::default(),
            interceptor: None,
            scripts: Default::default(),
            shutting_down: false,
            host,
            started,
            startup_memory: 0,
            memory: Default::default(),
            snapshots: Default::default(),
            monitors: Default::default(),
            dials: Default::default(),
            nesting: 0,
            was_out_of_memory: false,
            commands_since_slice: 0,
            reply_limit: 0,
        };
        server.keys.indexes_slots = server.config.cluster_enabled;
        server.saving.last_save = started / 1000;
        server.acl.insert(User::standard(&server.config.requirepass));
        for user in std::mem::take(&mut server.config.extras.users) {
            server.acl.insert(user);
        }
        server.apply_config();
        server.startup_memory = crate::memory::used();
        server
    }

    pub fn apply_config(&mut self) {
        self.reconfigurations += 1;
        let config = &self.config;
        let counts_uses = config.eviction_policy().is_some_and(|policy| policy.order == Order::LeastFrequent);
        let frequency = Frequency { log_factor: config.lfu_log_factor, decay_minutes: config.lfu_decay_time };
        self.keys.access.frequency = counts_uses.then_some(frequency);
        self.keys.access.writes_only = self.config.policy_name().ends_with("lrm");
        let quiet = Classes::MISSED | Classes::CREATED | Classes::OVERWRITTEN | Classes::TYPE_CHANGED;
        self.keys.notices_everything = config.notify_keyspace_events.intersects(quiet);
        self.keys.garbage.lazy = Laziness {
            evicted: config.lazy_eviction,
            expired: config.lazy_expire,
            replaced: config.lazy_server_del,
            deleted: config.lazy_user_del,
        };
        self.pubsub.events = config.notify_keyspace_events;
        self.latency.threshold = config.latency_monitor_threshold;
        self.clients.limits.output = config.output_limits;
        self.clients.limits.ceiling = self.memory_ceiling();
        self.schedule_idle_sweep();
        self.sum_up_protocols();
        // Room for the framing lets the longest string be read where the allowance is just its length.
        self.reply_limit = self.command_allowance() as usize + (4 << 20);
        crate::memory::expect_at_most(self.memory_limit());
        self.evict_if_over_limit();
    }

    /// The connection whose command is running.
    #[inline]
    pub fn client(&mut self) -> &mut Client {
        &mut self.clients[self.current]
    }
}
