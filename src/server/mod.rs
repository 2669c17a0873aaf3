//! What commands share: the keyspace, the connections, the configuration and the effect stream.

pub mod admission;
mod background;
mod blocking;
mod changes;
mod client;
mod clients;
pub mod config;
mod dispatch;
mod effects;
mod error;
mod lifecycle;
pub mod memory_limit;
mod notifications;
mod observers;
mod outbox;
mod pause;
mod pubsub;
mod registry;
mod saving;
pub mod snapshots;
pub mod stats;
mod stored_command;
mod tracking;
mod transactions;

use blocking::Blocking;
pub use blocking::{Block, Wait};
pub use client::{Client, Handle, Mode, Origin};
use clients::Clients;
use config::Config;
use effects::Effects;
pub use error::{Error, Outcome, until_nul};
pub use notifications::{Classes, Event};
pub use observers::write_quoted;
use pause::Pause;
pub use pubsub::Topic;
use registry::KeyRegistry;
use saving::Saving;
pub use snapshots::{Purpose, SnapshotReader};
use stats::{SlowLog, Stats};
pub use stored_command::StoredCommand;
pub use tracking::{ClientRef, TrackingOptions};

use crate::keyspace::{Clock, Frequency, Keyspace, Order};

/// The newest Redis whose commands are all here.
pub const REDIS_VERSION: &str = "7.4.0";

/// What INFO tells of the place where the store runs.
#[derive(Default)]
pub struct Host {
    pub runtime: String,
    pub port: u16,
    pub process_id: u32,
}

pub struct Server {
    pub keys: Keyspace,
    /// Call [`Server::apply_config`] after a change.
    pub config: Config,
    pub random: fastrand::Rng,
    pub clients: Clients,
    /// The connection whose command is running.
    pub current: Handle,
    pub effects: Effects,
    /// Grows with every write.
    pub changes: u64,
    pub watched: KeyRegistry,
    pub blocking: Blocking,
    pub subscribers: pubsub::Subscribers,
    pub tracking: tracking::Tracking,
    pub pause: Option<Pause>,
    pub stats: Stats,
    pub slow_log: SlowLog,
    pub saving: Saving,
    pub shutting_down: bool,
    pub host: Host,
    pub run_id: u128,
    /// Unix milliseconds.
    pub started: i64,
    snapshot: Option<snapshots::RunningSnapshot>,
    monitors: Vec<Handle>,
    /// How many commands are running around the current one.
    nesting: u32,
    /// Eviction has more to do.
    evicting: bool,
    commands_since_slice: u32,
    reply_limit: usize,
}

impl Server {
    pub fn new(config: Config, host: Host, clock: Clock, entropy: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(entropy);
        let started = clock.read();
        let mut server = Self {
            keys: Keyspace::new(config.databases as usize, clock),
            config,
            run_id: random.u128(..),
            random,
            clients: Clients::default(),
            current: Handle::default(),
            effects: Effects::default(),
            changes: 0,
            watched: KeyRegistry::default(),
            blocking: Blocking::default(),
            subscribers: Default::default(),
            tracking: Default::default(),
            pause: None,
            stats: Stats::default(),
            slow_log: SlowLog::default(),
            saving: Saving::default(),
            shutting_down: false,
            host,
            started,
            snapshot: None,
            monitors: Vec::new(),
            nesting: 0,
            evicting: false,
            commands_since_slice: 0,
            reply_limit: 0,
        };
        server.saving.last_save = started / 1000;
        server.apply_config();
        server
    }

    pub fn apply_config(&mut self) {
        let config = &self.config;
        let counts_uses = config.eviction_policy().is_some_and(|policy| policy.order == Order::LeastFrequent);
        let frequency = Frequency { log_factor: config.lfu_log_factor, decay_minutes: config.lfu_decay_time };
        self.keys.access.frequency = counts_uses.then_some(frequency);
        let quiet = Classes::MISSED | Classes::CREATED | Classes::OVERWRITTEN | Classes::TYPE_CHANGED;
        self.keys.notices_everything = config.notify_keyspace_events.intersects(quiet);
        // Room for the framing lets the longest string be read where the allowance is just its length.
        self.reply_limit = self.command_allowance() as usize + (4 << 20);
        self.evicting = self.may_be_over_limit();
    }

    /// The connection whose command is running.
    #[inline]
    pub fn client(&mut self) -> &mut Client {
        &mut self.clients[self.current]
    }

    /// Runs `action` with another database selected.
    pub fn within<R>(&mut self, database: usize, action: impl FnOnce(&mut Self) -> R) -> R {
        let selected = std::mem::replace(&mut self.keys.selected, database);
        let result = action(self);
        self.keys.selected = selected;
        result
    }
}
