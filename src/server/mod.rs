//! What commands share: the keyspace, the connections, the configuration and the effect stream.

mod changes;
mod client;
pub mod config;
mod dispatch;
mod effects;
mod error;
mod outbox;
mod saving;

pub use changes::Event;
pub use client::{Block, Client, Clients, Handle, Origin};
use config::Config;
use effects::Effects;
pub use error::{Error, Outcome, until_nul};
use saving::Saving;

use crate::keyspace::{Clock, Keyspace};

/// The newest Redis whose commands are all here.
pub const REDIS_VERSION: &str = "7.4.0";

/// Expired keys removed, and pieces of garbage freed, in one slice of background work.
const SLICE: usize = 2048;

/// What INFO tells of the place where the store runs.
#[derive(Default)]
pub struct Host {
    pub runtime: String,
    pub port: u16,
    pub process_id: u32,
}

pub struct Server {
    pub keys: Keyspace,
    pub config: Config,
    pub random: fastrand::Rng,
    pub clients: Clients,
    /// The connection whose command is running.
    pub current: Handle,
    pub effects: Effects,
    /// Grows with every write.
    pub changes: u64,
    pub commands_processed: u64,
    pub saving: Saving,
    pub shutting_down: bool,
    pub host: Host,
    pub run_id: u128,
    /// Unix milliseconds.
    pub started: i64,
}

impl Server {
    pub fn new(config: Config, host: Host, clock: Clock, entropy: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(entropy);
        let started = clock.read();
        let mut saving = Saving::default();
        saving.last_save = started / 1000;
        Self {
            keys: Keyspace::new(config.databases as usize, clock),
            config,
            run_id: random.u128(..),
            random,
            clients: Clients::default(),
            current: Handle::default(),
            effects: Effects::default(),
            changes: 0,
            commands_processed: 0,
            saving,
            shutting_down: false,
            host,
            started,
        }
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

    pub fn connect(&mut self, origin: Origin) -> Handle {
        let mut client = Client::default();
        client.authenticated = self.is_trusted(&origin);
        client.origin = origin;
        self.clients.add(client)
    }

    /// Whether a new connection from there needs no password.
    pub fn is_trusted(&self, origin: &Origin) -> bool {
        matches!(origin, Origin::Local) || self.config.requirepass.is_empty()
    }

    pub fn disconnect(&mut self, handle: Handle) {
        self.clients.remove(handle);
    }

    /// One slice of the work that no command asks for.
    pub fn maintain(&mut self) {
        self.keys.clock.advance();
        self.keys.expire_due(SLICE);
        self.report_expired();
        self.keys.garbage.free(SLICE);
        self.save_if_due();
        self.keys.clock.forget();
    }

    /// When [`Server::maintain`] is next due: `i64::MIN` for at once, `i64::MAX` for never.
    #[inline]
    pub fn next_due(&self) -> i64 {
        if !self.keys.garbage.is_empty() {
            return i64::MIN;
        }
        self.keys.next_expiry().min(self.next_save()).min(self.keys.clock.stale_at().unwrap_or(i64::MAX))
    }
}
