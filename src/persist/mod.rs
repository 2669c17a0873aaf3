//! Keeping a store in its host's storage. `docs/persistence.md` describes the format.

mod chunk;
mod journal;
mod loading;
mod manifest;
mod recovery;
pub mod replay;
mod storage;
pub mod tail;

use journal::Journal;
pub use manifest::{FORMAT_VERSION, is_log};
use recovery::{Recovered, Recovery};
pub use storage::{Census, Request, Response, Step, StoreError};
use tail::TailReader;

use crate::server::Server;

/// What an engine does with its host's storage.
#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keeping {
    Memory,
    Stored,
    /// It reads as far as it can, writes nothing, and goes on in memory.
    Salvaged,
}

pub enum Persistence {
    Memory,
    /// Reading, and then writing the repairs. `asked` says that a request is under way.
    Loading {
        recovery: Recovery,
        tail: TailReader,
        recovered: Option<Recovered>,
        asked: bool,
    },
    Open(Journal),
}

impl Persistence {
    pub fn new(server: &mut Server, keeping: Keeping) -> Self {
        if keeping == Keeping::Memory {
            return Self::Memory;
        }
        replay::begin(server);
        let recovery = Recovery::new(keeping == Keeping::Salvaged);
        Self::Loading { recovery, tail: TailReader::default(), recovered: None, asked: false }
    }

    #[inline]
    fn journal(&self) -> Option<&Journal> {
        if let Self::Open(journal) = self { Some(journal) } else { None }
    }

    pub fn is_loading(&self) -> bool {
        matches!(self, Self::Loading { .. })
    }

    pub fn next_request(&mut self, server: &mut Server) -> Option<Request> {
        match self {
            Self::Memory | Self::Loading { asked: true, .. } => None,
            Self::Loading { recovery, tail, recovered, asked } => {
                *asked = true;
                Some(match recovered {
                    None => tail.redirect(recovery.request()),
                    Some(it) => Request::Write {
                        steps: tail.fold().into_iter().chain(it.repairs.drain(..)).collect(),
                    },
                })
            }
            Self::Open(journal) => journal.next_write(server).map(|steps| Request::Write { steps }),
        }
    }

    /// After an error the store cannot go on.
    pub fn complete(&mut self, server: &mut Server, mut response: Response) -> Result<(), StoreError> {
        if let Self::Loading { tail, .. } = self {
            tail.observe(&mut response);
        }
        match self {
            Self::Memory => {}
            Self::Open(journal) => journal.written(server),
            Self::Loading { recovery, asked, .. } if recovery.salvages => {
                *asked = false;
                if let Some(outcome) = recovery.accept(server, response).transpose() {
                    server.saving.damage = match outcome {
                        Ok(_) => recovery.damage.take(),
                        Err(StoreError::Corrupt(cause)) => recovery.damage.take().or(Some(cause)),
                        Err(error) => return Err(error),
                    };
                    replay::end(server);
                    *self = Self::Memory;
                }
            }
            Self::Loading { recovery, recovered, asked, .. } => match recovered.take() {
                None => (*recovered, *asked) = (recovery.accept(server, response)?, false),
                Some(recovered) => {
                    replay::end(server);
                    server.effects.set_logging(true);
                    server.saving.enabled = true;
                    server.take_up_roles();
                    let journal = Journal::new(recovered, server);
                    journal.report_sizes(server);
                    *self = Self::Open(journal);
                }
            },
        }
        Ok(())
    }

    /// Whether output could show a write that is not yet as durable as promised.
    #[inline]
    pub fn holds_replies(&self, server: &Server) -> bool {
        self.journal().is_some_and(|journal| journal.holds_replies(server))
    }

    /// Output written now may be seen once [`Persistence::commits`] has reached this.
    pub fn barrier(&self, server: &Server) -> u64 {
        self.journal().map_or(0, |journal| journal.barrier(server))
    }

    pub fn commits(&self) -> u64 {
        self.journal().map_or(0, |journal| journal.commits)
    }

    #[inline]
    pub fn needs_host(&self, server: &Server) -> bool {
        self.journal().is_some_and(|journal| journal.needs_host(server))
    }

    pub fn has_work(&self, server: &Server) -> bool {
        self.journal().is_some_and(|journal| journal.has_work(server))
    }

    /// Whether everything is written and flushed.
    pub fn is_settled(&self, server: &Server) -> bool {
        self.journal().is_none_or(|journal| journal.is_settled(server))
    }

    pub fn next_due(&self) -> i64 {
        self.journal().map_or(i64::MAX, Journal::next_due)
    }

    pub fn tick(&mut self) {
        if let Self::Open(journal) = self {
            journal.tick();
        }
    }
}
