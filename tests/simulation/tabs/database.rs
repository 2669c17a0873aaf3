//! IndexedDB: each write happens whole or not at all.

use std::collections::BTreeMap;

use minium::engine::{Engine, Machine, Phase};
use minium::persist::{Request, Response, Step, StorageMode};

use crate::schedule::server;

#[derive(Default)]
pub struct Database {
    streams: BTreeMap<String, Vec<u8>>,
    pub ignores_guards: bool,
    pub ignores_seals: bool,
    /// As Firefox does after `commit()`: a request that fails is passed over, unless it is the last.
    pub ignores_early_failures: bool,
    /// As in Chromium, what a write removes makes no room for what it stores.
    pub quota: Option<usize>,
}

impl Database {
    pub fn listing(&self) -> Vec<(String, u64)> {
        self.streams.iter().map(|(name, bytes)| (name.clone(), bytes.len() as u64)).collect()
    }

    pub fn usage(&self) -> usize {
        self.streams.iter().map(|(name, bytes)| name.len() + bytes.len()).sum()
    }

    fn has_room(&self, steps: &[Step]) -> bool {
        let size = |step: &Step| match step {
            Step::Append { name, bytes, .. }
            | Step::Replace { name, bytes }
            | Step::Claim { name, bytes } => name.len() + bytes.len(),
            other => usize::from(other.needs_room()),
        };
        let size: usize = steps.iter().map(size).sum();
        size == 0 || self.quota.is_none_or(|quota| self.usage() + size <= quota)
    }

    /// `None` for a write that is fenced off.
    pub fn answer(&mut self, request: Request) -> Option<Response> {
        Some(match request {
            Request::List | Request::Census => Response::Listing(self.listing()),
            Request::Yield => Response::Written,
            Request::Read { name, offset } => {
                let rest = self.streams.get(&name).and_then(|bytes| bytes.get(offset as usize..));
                Response::Bytes(rest.unwrap_or_default().iter().copied().take(3000).collect())
            }
            Request::Write { steps } if !self.has_room(&steps) => Response::Full { is_partial: false },
            Request::Write { steps } if self.is_aborted(&steps) => return None,
            Request::Write { steps } => {
                steps.into_iter().for_each(|step| self.apply(step));
                Response::Written
            }
        })
    }

    fn is_aborted(&self, steps: &[Step]) -> bool {
        let is_one_request = matches!(steps, [Step::Claim { .. }] | [Step::Claim { .. }, Step::Flush { .. }]);
        (is_one_request || !self.ignores_early_failures) && steps.iter().any(|step| self.forbids(step))
    }

    fn forbids(&self, step: &Step) -> bool {
        match step {
            Step::Claim { bytes, .. } if self.ignores_seals && !bytes.is_empty() => false,
            Step::Claim { name, .. } => self.streams.contains_key(name),
            Step::Guard { name } => self.streams.contains_key(name) && !self.ignores_guards,
            _ => false,
        }
    }

    fn apply(&mut self, step: Step) {
        match step {
            Step::Append { name, offset, bytes } => {
                let stream = self.streams.entry(name).or_default();
                stream.resize(offset as usize, 0);
                stream.extend(bytes);
            }
            Step::Replace { name, bytes } | Step::Claim { name, bytes } => {
                _ = self.streams.insert(name, bytes)
            }
            Step::Clear { name } => self.streams.retain(|stream, _| !stream.starts_with(&name)),
            Step::Truncate { name, length } => {
                self.streams.entry(name).or_default().truncate(length as usize)
            }
            Step::Discard { name, offset, end } => {
                let stream = self.streams.get_mut(&name).into_iter().flatten();
                stream.take(end as usize).skip(offset as usize).for_each(|byte| *byte = 0xFF);
            }
            Step::Remove { name } => _ = self.streams.remove(&name),
            // A guard is a request that adds the record, and one that deletes it.
            Step::Guard { name } if self.ignores_early_failures => _ = self.streams.remove(&name),
            Step::Flush { .. } | Step::Guard { .. } => {}
        }
    }

    /// What is stored, with no tab's help.
    pub fn load(&mut self) -> Result<Engine, String> {
        self.quota = None;
        let mut engine = Engine::new(server(true, &[], 0), StorageMode::Stored);
        while engine.phase() == Phase::Loading {
            let response = engine.next_storage().and_then(|request| self.answer(request)).unwrap();
            engine.storage_done(response).map_err(|error| format!("{error:?}"))?;
        }
        Ok(engine)
    }
}
