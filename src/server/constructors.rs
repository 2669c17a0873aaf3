//! How the server starts code that lies above it, and that a build may lack or not have loaded yet.
//!
//! A command installs what it needs by itself. These are for what the configuration or the stored data needs.

use std::cell::Cell;
use std::rc::Rc;

use super::history::POSITION_NOTE;
use super::scripts::Interpreter;
use super::{ProtocolKind, Server};
use crate::script::NewVm;

/// Holds what `replicaof` said at the start, and what REPLICAOF has said since.
pub const ROLE_NOTE: &[u8] = b"replication:role";
pub const SHARD_NOTE: &[u8] = b"shard";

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

/// Lets a test play a build that lacks them.
pub fn clear() {
    REGISTERED.set(NONE);
}

pub fn register(constructors: &[Constructor]) {
    let mut all = registered();
    for constructor in constructors {
        match *constructor {
            Constructor::Protocol(kind, start) => all.protocols[kind as usize] = Some(start),
            Constructor::SentinelDirectives(check) => all.sentinel_directives = Some(check),
            Constructor::Scripting(start) => all.scripting = Some(start),
            Constructor::Lua(new_vm) => all.lua = Some(new_vm),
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
            ProtocolKind::Cluster => self.config.cluster_enabled,
            ProtocolKind::Sentinel => self.config.extras.sentinel.is_some(),
            ProtocolKind::Replication => {
                self.config.replicaof.is_some() || says_something(ROLE_NOTE) || says_something(POSITION_NOTE)
            }
        }
    }

    /// A protocol that [`Server::start`] needs, and whose constructor is not registered.
    pub fn missing_protocol(&self) -> Option<ProtocolKind> {
        let protocols = registered().protocols;
        ProtocolKind::ALL
            .into_iter()
            .find(|kind| protocols[*kind as usize].is_none() && self.needs_protocol(*kind))
    }

    /// Takes up the stored settings and what the store is to others, once its data is loaded. If a protocol is missing
    /// nothing has changed, and the call can be made again.
    pub fn start(&mut self) -> Result<(), ProtocolKind> {
        if let Some(kind) = self.missing_protocol() {
            return Err(kind);
        }
        self.restore_settings();
        // A cluster directs replication, which therefore comes first.
        for kind in ProtocolKind::ALL.into_iter().rev() {
            if let Some(start) = registered().protocols[kind as usize].filter(|_| self.needs_protocol(kind)) {
                start(self);
            }
        }
        Ok(())
    }
}
