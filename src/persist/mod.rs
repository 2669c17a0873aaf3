//! Keeping a store in its host's storage. `docs/persistence.md` describes the format.

mod checksum;
mod chunk;
mod journal;
mod loading;
mod manifest;
mod opening;
mod reader;
mod reclaim;
mod recovery;
pub mod replay;
pub mod reserve;
mod room;
mod storage;
mod streams;
pub mod tail;

use journal::Journal;
pub use manifest::{FORMAT_VERSION, is_log, is_manifest};
pub use opening::await_parts;
use opening::{Opened, Opening};
pub use storage::{Census, Request, Response, Step, StoreError};

use crate::server::{Server, Upgrade};

/// What an engine does with its host's storage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StorageMode {
    Memory,
    Stored,
    /// It reads as far as it can, writes nothing, and goes on in memory.
    Salvaged,
}

pub enum Persistence {
    Memory,
    /// A store in memory whose configuration needs parts that have yet to come.
    Starting,
    Loading(Box<Opening>),
    Open(Box<Journal>),
    /// Memory has writes for which storage had no room. The data is read again, into a server of its own.
    Reloading {
        opening: Box<Opening>,
        stored: Box<Server>,
    },
}

impl Persistence {
    pub fn new(server: &mut Server, mode: StorageMode) -> Self {
        match mode {
            StorageMode::Memory => Self::start_in_memory(server),
            _ => Self::Loading(Box::new(Opening::new(server, mode == StorageMode::Salvaged, Vec::new()))),
        }
    }

    fn start_in_memory(server: &mut Server) -> Self {
        let missing = server.parts_to_start().missing();
        if !missing.is_empty() {
            missing.request();
            return Self::Starting;
        }
        server.start();
        Self::Memory
    }

    /// A store that cannot have the parts that it holds does not open, and has written nothing.
    pub fn parts_settled(&mut self, server: &mut Server) -> Result<(), StoreError> {
        match self {
            Self::Starting => {
                await_parts(server.parts_to_start())?;
                *self = Self::start_in_memory(server);
            }
            Self::Loading(opening) | Self::Reloading { opening, .. } => await_parts(opening.awaited)?,
            Self::Memory | Self::Open(_) => {}
        }
        Ok(())
    }

    /// It rests during an upgrade.
    #[inline]
    fn journal(&self, server: &Server) -> Option<&Journal> {
        match self {
            Self::Open(journal) if !server.is_upgrading() => Some(journal),
            _ => None,
        }
    }

    pub fn is_loading(&self) -> bool {
        matches!(self, Self::Starting | Self::Loading(_))
    }

    #[inline]
    fn is_reloading(&self) -> bool {
        matches!(self, Self::Reloading { .. })
    }

    pub fn next_request(&mut self, server: &mut Server) -> Option<Request> {
        match self {
            Self::Memory | Self::Starting => None,
            Self::Loading(opening) => opening.next_request(),
            Self::Open(_) if server.is_upgrading() => None,
            Self::Open(journal) => journal.next_request(server),
            Self::Reloading { .. } if server.gate.is_importing() => None,
            Self::Reloading { opening, .. } => {
                server.begin_reload();
                // The old data is freed first, in slices, so that memory never holds both.
                if server.keys.garbage.is_empty() { opening.next_request() } else { None }
            }
        }
    }

    /// After an error the store cannot go on.
    pub fn complete(&mut self, server: &mut Server, response: Response) -> Result<(), StoreError> {
        match self {
            Self::Memory | Self::Starting => {}
            Self::Open(journal) => {
                if let Err(error) = journal.complete(server, response) {
                    return self.reload(server).ok_or(error);
                }
            }
            Self::Loading(opening) => match opening.accept(server, response)? {
                None => {}
                Some(Opened::Salvaged(damage)) => {
                    server.saving.damage = damage;
                    *self = Self::Memory;
                }
                Some(Opened::Stored(recovered)) => {
                    if let Some(version) = server.newer_version() {
                        return Err(StoreError::NewerData(version));
                    }
                    server.effects.set_logging(true);
                    server.saving.enabled = true;
                    server.start();
                    *self = Self::Open(Box::new(Journal::new(recovered, Vec::new(), server)));
                }
            },
            Self::Reloading { opening, stored } => {
                if let Some(Opened::Stored(recovered)) = opening.accept(stored, response)? {
                    let unlogged = server.end_reload(stored);
                    *self = Self::Open(Box::new(Journal::new(recovered, unlogged, server)));
                    server.answer_after_reload();
                }
            }
        }
        Ok(())
    }

    /// `None` if the server cannot go back: its owner holds its output, or a vote or an upgrade is not stored.
    fn reload(&mut self, server: &mut Server) -> Option<()> {
        let Self::Open(journal) = std::mem::replace(self, Self::Memory) else { return None };
        let has_lost_upgrade =
            std::mem::take(&mut server.saving.upgrade) == Upgrade::Ended && journal.commits == 0;
        let (leftovers, is_vital) = journal.give_up(server);
        let may_have_voted = is_vital && server.holds_elections();
        if !server.saving.can_reload || !server.saving.enabled || may_have_voted || has_lost_upgrade {
            return None;
        }
        let mut stored = Box::new(server.empty_twin());
        *self = Self::Reloading { opening: Box::new(Opening::new(&mut stored, false, leftovers)), stored };
        Some(())
    }

    /// Whether output could show a write that is not yet as durable as promised.
    #[inline]
    pub fn holds_replies(&self, server: &Server) -> bool {
        match self {
            Self::Open(journal) => journal.holds_replies(server) && !server.is_upgrading(),
            _ => self.is_reloading(),
        }
    }

    /// Output written now may be seen once [`Persistence::commits`] has reached this.
    pub fn barrier(&self, server: &Server) -> u64 {
        self.journal(server).map_or(0, |journal| journal.barrier(server))
    }

    pub fn commits(&self) -> u64 {
        if let Self::Open(journal) = self { journal.commits } else { 0 }
    }

    #[inline]
    pub fn needs_host(&self, server: &Server) -> bool {
        self.journal(server).is_some_and(|journal| journal.needs_host(server))
    }

    pub fn has_work(&self, server: &Server) -> bool {
        self.is_reloading() || self.journal(server).is_some_and(|journal| journal.has_work(server))
    }

    /// Whether everything is written and flushed.
    pub fn is_settled(&self, server: &Server) -> bool {
        !self.is_reloading() && self.journal(server).is_none_or(|journal| journal.is_settled(server))
    }

    pub fn next_due(&self, server: &Server) -> i64 {
        self.journal(server).map_or(i64::MAX, |journal| journal.next_due(server))
    }

    pub fn tick(&mut self, server: &mut Server) {
        if let Self::Open(journal) = self
            && !server.is_upgrading()
        {
            journal.tick(server);
        }
    }
}
