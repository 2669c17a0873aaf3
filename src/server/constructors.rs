//! How the server starts code that lies above it, and that a build may lack or not have loaded yet.
//!
//! A command installs what it needs by itself. These are for what the configuration or the stored data needs.

use std::cell::Cell;
use std::rc::Rc;

use super::history::POSITION_NOTE;
use super::scripts::Interpreter;
use super::{ProtocolKind, Server, settings};
use crate::parts::Parts;
use crate::script::NewVm;

/// Holds what `replicaof` said at the start, and what REPLICAOF has said since.
pub const ROLE_NOTE: &[u8] = b"replication:role";
pub const SHARD_NOTE: &[u8] = b"shard";
/// A store has this once a device has synced with it.
pub const HUB_NOTE: &[u8] = b"sync:lineage";
pub const DEVICE_NOTE: &[u8] = b"sync:device";

/// Takes the words after `sentinel`, for each such line of a file in turn.
pub type DirectiveCheck = Box<dyn FnMut(&[Vec<u8>]) -> Result<(), &'static str>>;

/// Gives the server's interpreter, which it installs if need be.
pub type StartScripting = fn(&mut Server) -> Rc<dyn Interpreter>;

#[derive(Clone, Copy)]
pub enum Constructor {
    /// Installs the protocol, with the state that the notes hold.
    Protocol(ProtocolKind, fn(&mut Server)),
    SentinelDirectives(fn() -> DirectiveCheck),
    Scripting(StartScripting),
    Lua(NewVm),
    /// Registers with a module that keeps its own pointer.
    Other(fn()),
}

#[derive(Clone, Copy)]
pub struct Constructors {
    protocols: [Option<fn(&mut Server)>; ProtocolKind::ALL.len()],
    pub sentinel_directives: Option<fn() -> DirectiveCheck>,
    pub scripting: Option<StartScripting>,
    pub lua: Option<NewVm>,
}

const NONE: Constructors = Constructors {
    protocols: [None; ProtocolKind::ALL.len()],
    sentinel_directives: None,
    scripting: None,
    lua: None,
};

thread_local! {
    static REGISTERED: Cell<Constructors> = const { Cell::new(NONE) };
}

pub fn register(constructors: &[Constructor]) {
    let mut all = registered();
    for constructor in constructors {
        match *constructor {
            Constructor::Protocol(kind, start) => all.protocols[kind as usize] = Some(start),
            Constructor::SentinelDirectives(check) => all.sentinel_directives = Some(check),
            Constructor::Scripting(start) => all.scripting = Some(start),
            Constructor::Lua(new_vm) => all.lua = Some(new_vm),
            Constructor::Other(register) => register(),
        }
    }
    REGISTERED.set(all);
}

pub fn registered() -> Constructors {
    REGISTERED.get()
}

impl Server {
    /// Whether the configuration or the notes call for a protocol from the start.
    fn needs_protocol(&self, kind: ProtocolKind) -> bool {
        // A record of nothing but `None` is all zeros.
        let says_something = |name| self.notes.get(name).is_some_and(|note| note.iter().any(|it| *it != 0));
        match kind {
            ProtocolKind::Migration => false,
            ProtocolKind::Shard => self.notes.get(SHARD_NOTE).is_some(),
            ProtocolKind::Hub => self.notes.get(HUB_NOTE).is_some(),
            ProtocolKind::Device => self.notes.get(DEVICE_NOTE).is_some(),
            ProtocolKind::Cluster => self.config.cluster_enabled,
            ProtocolKind::Sentinel => self.config.extras.sentinel.is_some(),
            ProtocolKind::Replication => {
                self.config.replicaof.is_some() || says_something(ROLE_NOTE) || says_something(POSITION_NOTE)
            }
        }
    }

    /// The parts that [`Server::start`] needs, once the data is loaded.
    pub fn parts_to_start(&self) -> Parts {
        let protocols = ProtocolKind::ALL.into_iter().filter(|kind| self.needs_protocol(*kind));
        let for_settings = if settings::has_stored_settings(&self.notes) { Parts::ACL } else { Parts::CORE };
        protocols.fold(for_settings, |parts, kind| parts | kind.part())
    }

    /// Takes up the stored settings and what the store is to others.
    pub fn start(&mut self) {
        assert!(self.parts_to_start().missing().is_empty(), "a store must wait for its parts");
        self.begin_upgrade_if_due();
        self.restore_settings();
        // A cluster directs replication, which therefore comes first.
        for kind in ProtocolKind::ALL.into_iter().rev() {
            if let Some(start) = registered().protocols[kind as usize].filter(|_| self.needs_protocol(kind)) {
                start(self);
            }
        }
    }
}
