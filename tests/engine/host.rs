use std::cell::Cell;
use std::rc::Rc;

use minium::engine::{Engine, Machine, Phase};
use minium::keyspace::Clock;
use minium::persist::{Request, Step, StorageMode, StoreError};
use minium::server::config::Config;
use minium::server::{Handle, Origin, Server};

use super::disk::Disk;
use super::fetching;

/// Drives an engine with one connection.
pub struct Host {
    pub engine: Engine,
    pub disk: Disk,
    pub time: Rc<Cell<i64>>,
    pub connection: Handle,
    received: Vec<u8>,
    pub ended: bool,
}

pub const START: i64 = 1_700_000_000_000;

impl Host {
    pub fn open(disk: &Disk, config: &[(&str, &str)]) -> Result<Self, StoreError> {
        Self::open_at(START, disk, config)
    }

    /// An engine that has yet to read its storage, and its clock.
    pub fn unloaded(now: i64, config: &[(&str, &str)]) -> (Engine, Rc<Cell<i64>>) {
        let settings: Vec<_> =
            config.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let time = Rc::new(Cell::new(now));
        let source = time.clone();
        let clock = Clock::new(move || source.get(), || 0);
        fetching::register();
        let engine = Engine::new(
            Server::new(Config::with("node", true, &settings).unwrap(), Default::default(), clock, 1),
            StorageMode::Stored,
        );
        (engine, time)
    }

    pub fn open_at(now: i64, disk: &Disk, config: &[(&str, &str)]) -> Result<Self, StoreError> {
        let (engine, time) = Self::unloaded(now, config);
        Self::load(engine, time, disk)
    }

    pub fn load(mut engine: Engine, time: Rc<Cell<i64>>, disk: &Disk) -> Result<Self, StoreError> {
        minium::parts::forget_failure();
        let (before, mut disk) = (disk, disk.clone());
        while engine.phase() == Phase::Loading {
            let outcome = match engine.next_storage() {
                Some(request) => engine.storage_done(disk.answer(request)),
                None => fetching::fetch(&mut engine).map(|has_fetched| assert!(has_fetched, "it is stuck")),
            };
            outcome.inspect_err(|_| assert_eq!(&disk, before, "a failed open wrote"))?;
        }
        let connection = engine.server.connect(Origin::Remote { peer: "peer".into(), local: "local".into() });
        Ok(Self { engine, disk, time, connection, received: Vec::new(), ended: false })
    }

    pub fn send(&mut self, bytes: &str) {
        if self.engine.feed(self.connection, bytes.as_bytes()) {
            self.received.extend(self.engine.output());
        }
    }

    /// The replies that the engine has let go since the last call.
    pub fn receive(&mut self) -> String {
        while let Some(connection) = self.engine.next_output() {
            assert!(connection == self.connection);
            self.received.extend(self.engine.output());
            if self.engine.output().is_empty() {
                self.ended = true;
                self.engine.server.disconnect(connection);
            }
        }
        String::from_utf8(std::mem::take(&mut self.received)).unwrap()
    }

    /// Does all the work that is due, and returns the replies.
    pub fn settle(&mut self) -> String {
        self.settle_with(&mut |_, _| {})
    }

    /// As [`Host::settle`], and shows each write before it happens.
    pub fn settle_with(&mut self, observe: &mut dyn FnMut(&Disk, &[Step])) -> String {
        let mut replies = String::new();
        for _ in 0..1_000_000 {
            replies += &self.receive();
            if let Some(request) = self.engine.next_storage() {
                if let Request::Write { steps } = &request {
                    observe(&self.disk, steps);
                }
                self.engine.storage_done(self.disk.answer(request)).unwrap();
            } else if self.engine.next_delay() == Some(0) {
                self.engine.tick();
            } else if !fetching::fetch(&mut self.engine).unwrap() {
                return replies + &self.receive();
            }
        }
        panic!("the engine never comes to rest");
    }

    /// Runs inline commands, separated by semicolons.
    pub fn run(&mut self, commands: &str) -> String {
        self.send(&(commands.replace(';', "\n") + "\n"));
        self.settle()
    }

    pub fn wait(&mut self, milliseconds: i64) -> String {
        self.time.set(self.time.get() + milliseconds);
        self.settle()
    }

    pub fn close(mut self) -> Disk {
        self.engine.shut_down();
        self.settle();
        assert_eq!(self.engine.phase(), Phase::Closed);
        self.disk
    }
}
