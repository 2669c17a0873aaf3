//! Loading a store, and then writing the repairs that it needs.

use super::recovery::{Recovered, Recovery};
use super::storage::{Request, Response, Step, StoreError};
use super::tail::TailReader;
use super::{replay, reserve};
use crate::parts::Parts;
use crate::server::Server;

pub struct Opening {
    recovery: Recovery,
    tail: TailReader,
    recovered: Option<Recovered>,
    /// Steps that free room, and go before the next request.
    leftovers: Vec<Step>,
    is_asking: bool,
    /// It asks for nothing more until these have arrived.
    pub awaited: Parts,
}

pub enum Opened {
    Stored(Recovered),
    /// With what stopped it from reading further.
    Salvaged(Option<String>),
}

/// Has the host fetch those that are missing. Fails if it cannot, or has just failed to.
pub fn await_parts(parts: Parts) -> Result<(), StoreError> {
    let missing = parts.missing();
    if !missing.exist() {
        return Err(StoreError::MissingPart(missing.name()));
    }
    missing.failure().map_or(Ok(()), |cause| Err(StoreError::Load(cause)))?;
    missing.request();
    Ok(())
}

impl Opening {
    /// `server` must have no connection yet.
    pub fn new(server: &mut Server, salvages: bool, leftovers: Vec<Step>) -> Self {
        replay::begin(server);
        Self {
            recovery: Recovery::new(salvages),
            tail: TailReader::default(),
            recovered: None,
            leftovers,
            is_asking: false,
            awaited: Parts::CORE,
        }
    }

    pub fn next_request(&mut self) -> Option<Request> {
        if !self.awaited.missing().is_empty() || std::mem::replace(&mut self.is_asking, true) {
            return None;
        }
        Some(match &self.recovered {
            _ if !self.leftovers.is_empty() => Request::Write { steps: self.leftovers.clone() },
            None => self.tail.redirect(self.recovery.request()),
            Some(recovered) => Request::Write { steps: recovered.repairs.clone() },
        })
    }

    pub fn accept(&mut self, server: &mut Server, response: Response) -> Result<Option<Opened>, StoreError> {
        self.is_asking = false;
        if !std::mem::take(&mut self.leftovers).is_empty() {
            return Ok(None);
        }
        let opened = match (self.recovered.take(), response) {
            (Some(mut recovered), Response::Full { .. }) => {
                self.leftovers = std::mem::take(&mut recovered.leftovers);
                if self.leftovers.is_empty() && std::mem::take(&mut recovered.reserve_len) > 0 {
                    self.leftovers.push(Step::Remove { name: reserve::NAME.into() });
                }
                self.recovered = Some(recovered);
                return if self.leftovers.is_empty() { Err(StoreError::Full) } else { Ok(None) };
            }
            (Some(recovered), _) => Some(Opened::Stored(recovered)),
            (None, response) => self.read(server, response)?,
        };
        if opened.is_some() {
            replay::end(server);
        }
        Ok(opened)
    }

    fn read(&mut self, server: &mut Server, mut response: Response) -> Result<Option<Opened>, StoreError> {
        self.tail.observe(&mut response);
        let Recovery { salvages, .. } = self.recovery;
        match self.recovery.accept(server, response) {
            Ok(Some(_)) if salvages => Ok(Some(Opened::Salvaged(self.recovery.damage.take()))),
            Err(StoreError::Corrupt(cause)) if salvages => {
                Ok(Some(Opened::Salvaged(self.recovery.damage.take().or(Some(cause)))))
            }
            outcome => {
                self.recovered = outcome?;
                self.awaited = self.recovery.awaited();
                if let Some(recovered) = &mut self.recovered {
                    // Before the repairs, so that an open that fails has written nothing.
                    self.awaited = server.parts_to_start();
                    recovered.repairs.splice(..0, self.tail.fold());
                }
                await_parts(self.awaited)?;
                Ok(None)
            }
        }
    }
}
