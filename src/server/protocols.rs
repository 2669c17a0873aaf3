//! The protocols that the store speaks with other servers. They lie above the server, which knows them only as traits.
//!
//! A protocol owns its state. It does not exist until its own code installs it: a command of its own does that, or its
//! [constructor](super::constructors) when the store starts. The engine drives it through [`Protocol`], and the server
//! asks it through [`Hooks`].
//!
//! A protocol acts on the server, and its commands run within the server, so each lies in a shared cell. It is never
//! entered twice. An event that it causes itself reaches it when it returns, and until then it is asked nothing.

use std::any::Any;
use std::cell::{Ref, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::hooks::{Hooks, ServerEvent};
use super::{Handle, Server};
use crate::parts::Parts;

/// In the order in which they are asked, and get their ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolKind {
    Migration,
    Shard,
    Cluster,
    Sentinel,
    Replication,
    Hub,
    Device,
}

impl ProtocolKind {
    pub const ALL: [Self; 7] = [
        Self::Migration,
        Self::Shard,
        Self::Cluster,
        Self::Sentinel,
        Self::Replication,
        Self::Hub,
        Self::Device,
    ];

    pub fn part(self) -> Parts {
        match self {
            Self::Migration | Self::Replication => Parts::REPLICATION,
            Self::Shard => Parts::SHARD,
            Self::Cluster => Parts::CLUSTER,
            Self::Sentinel => Parts::SENTINEL,
            Self::Hub => Parts::HUB,
            Self::Device => Parts::SYNC,
        }
    }
}

/// What every command needs to know of a protocol. It is read whenever the protocol has run, and kept.
#[derive(Clone, Copy)]
pub struct Status {
    /// When it needs a tick: `i64::MIN` for at once, `i64::MAX` for never.
    pub due: i64,
    /// Whether it may refuse a command. While none does, admission asks none.
    pub restricts: bool,
}

/// What the host reports of a connection that a protocol has dialled.
pub enum LinkEvent<'a> {
    /// They are only to be kept. [`Protocol::read_link`] or a tick follows once the data may change.
    Bytes(&'a [u8]),
    /// It is about to be disconnected, for this reason.
    Failed(&'a str),
    /// The host will end it if it goes dead, so it needs no heartbeats.
    Watched,
}

/// An event for the host to print, and the programs to run for it, each with its arguments.
#[derive(serde::Serialize)]
pub struct Notice {
    pub line: String,
    pub hooks: Vec<Vec<String>>,
}

/// How the engine drives a protocol. While a script is suspended, only link events reach it.
pub trait Protocol: Hooks + Any {
    fn status(&self, s: &Server) -> Status;

    /// Does what is due. An early tick does no harm.
    fn tick(&mut self, _: &mut Server) {}

    /// By default, bytes are kept for a [`super::CommandLink`].
    fn on_link(&mut self, s: &mut Server, link: Handle, event: LinkEvent) {
        if let LinkEvent::Bytes(bytes) = event {
            s.keep_replies(link, bytes);
        }
    }

    /// Acts on the bytes that a link has brought.
    fn read_link(&mut self, s: &mut Server, _link: Handle) {
        self.tick(s);
    }

    /// Fills its connections' outboxes, when [`Protocols::has_output`] was set.
    fn write_output(&mut self, _: &mut Server) {}

    /// Whether the process should stay for it.
    fn keeps_alive(&self, _: &Server) -> bool {
        false
    }

    fn next_notice(&mut self) -> Option<Notice> {
        None
    }
}

struct Slot {
    protocol: Rc<RefCell<dyn Protocol>>,
    status: Status,
    events: VecDeque<ServerEvent>,
}

pub struct Protocols {
    slots: [Option<Slot>; ProtocolKind::ALL.len()],
    /// The earliest that any needs a tick.
    due: i64,
    /// Whether any may refuse a command, or a parameter may in their absence.
    restricts: bool,
    /// A protocol may have more to send.
    pub has_output: bool,
}

impl Default for Protocols {
    fn default() -> Self {
        Self { slots: Default::default(), due: i64::MAX, restricts: false, has_output: false }
    }
}

impl Protocols {
    #[inline]
    fn slot(&self, kind: ProtocolKind) -> Option<&Slot> {
        self.slots[kind as usize].as_ref()
    }

    #[inline]
    pub fn has(&self, kind: ProtocolKind) -> bool {
        self.slot(kind).is_some()
    }

    #[inline]
    pub fn due(&self) -> i64 {
        self.due
    }

    #[inline]
    pub(super) fn restricts(&self) -> bool {
        self.restricts
    }

    #[inline]
    pub fn status(&self, kind: ProtocolKind) -> Option<Status> {
        self.slot(kind).map(|slot| slot.status)
    }

    /// `None` if there is none, or it is running.
    pub fn get(&self, kind: ProtocolKind) -> Option<Ref<'_, dyn Protocol>> {
        self.slot(kind)?.protocol.try_borrow().ok()
    }

    /// As [`Protocols::get`], for a caller that knows its type.
    pub fn get_as<P: Protocol>(&self, kind: ProtocolKind) -> Option<Ref<'_, P>> {
        Ref::filter_map(self.get(kind)?, |protocol| (protocol as &dyn Any).downcast_ref()).ok()
    }
}

impl Server {
    pub fn install_protocol(&mut self, kind: ProtocolKind, protocol: impl Protocol) {
        let status = protocol.status(self);
        let protocol = Rc::new(RefCell::new(protocol));
        self.protocols.slots[kind as usize] = Some(Slot { protocol, status, events: VecDeque::new() });
        self.sum_up_protocols();
    }

    pub fn remove_protocol(&mut self, kind: ProtocolKind) {
        self.protocols.slots[kind as usize] = None;
        self.sum_up_protocols();
    }

    /// `None` if there is no such protocol, or it is running already.
    #[inline]
    pub fn run_protocol<R>(
        &mut self,
        kind: ProtocolKind,
        action: impl FnOnce(&mut dyn Protocol, &mut Self) -> R,
    ) -> Option<R> {
        let cell = self.protocols.slot(kind)?.protocol.clone();
        let protocol = &mut *cell.try_borrow_mut().ok()?;
        let result = action(protocol, self);
        self.end_protocol_run(kind, protocol);
        Some(result)
    }

    /// As [`Server::run_protocol`], for a caller that knows its type.
    pub fn run_protocol_as<P: Protocol, R>(
        &mut self,
        kind: ProtocolKind,
        action: impl FnOnce(&mut P, &mut Self) -> R,
    ) -> Option<R> {
        self.run_protocol(kind, |protocol, s| Some(action((protocol as &mut dyn Any).downcast_mut()?, s)))?
    }

    /// As [`Server::run_protocol`], for a question that leaves the protocol as it is.
    #[inline]
    pub fn ask_protocol<R>(
        &mut self,
        kind: ProtocolKind,
        question: impl FnOnce(&dyn Protocol, &mut Self) -> R,
    ) -> Option<R> {
        let cell = self.protocols.slot(kind)?.protocol.clone();
        let protocol = cell.try_borrow().ok()?;
        Some(question(&*protocol, self))
    }

    #[inline(never)]
    pub fn notify_protocols(&mut self, event: ServerEvent) {
        for kind in ProtocolKind::ALL {
            if let Some(slot) = &mut self.protocols.slots[kind as usize] {
                slot.events.push_back(event);
                self.run_protocol(kind, |_, _| {});
            }
        }
    }

    #[inline(never)]
    fn end_protocol_run(&mut self, kind: ProtocolKind, protocol: &mut dyn Protocol) {
        while let Some(event) =
            self.protocols.slots[kind as usize].as_mut().and_then(|it| it.events.pop_front())
        {
            protocol.on_event(self, event);
        }
        let status = protocol.status(self);
        if let Some(slot) = &mut self.protocols.slots[kind as usize] {
            slot.status = status;
        }
        self.sum_up_protocols();
    }

    pub(super) fn sum_up_protocols(&mut self) {
        let protocols = &mut self.protocols;
        protocols.due = i64::MAX;
        protocols.restricts = self.config.min_replicas_to_write > 0;
        for Slot { status, .. } in protocols.slots.iter().flatten() {
            protocols.due = protocols.due.min(status.due);
            protocols.restricts |= status.restricts;
        }
    }

    pub fn holds_elections(&self) -> bool {
        self.protocols.has(ProtocolKind::Cluster) || self.protocols.has(ProtocolKind::Sentinel)
    }

    pub fn mode_name(&self) -> &'static str {
        if self.protocols.has(ProtocolKind::Cluster) {
            "cluster"
        } else if self.protocols.has(ProtocolKind::Sentinel) {
            "sentinel"
        } else {
            "standalone"
        }
    }
}
