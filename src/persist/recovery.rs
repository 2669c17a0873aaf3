//! Opening a store: reading the manifest, the snapshot and the logs, and checking all of them.
//!
//! Nothing is written until all is read, so a store that fails to open is left as it was.

use super::chunk::Appender;
use super::loading::Stream;
use super::manifest::{self, Manifest, generation_of, log_name, snapshot_name};
use super::storage::{Request, Response, Step, StoreError};
use crate::server::Server;

/// What a store that has been read goes on from.
pub struct Recovered {
    pub manifest: Manifest,
    pub log: Appender,
    /// Steps that tidy up after a crash, or create a new store.
    pub repairs: Vec<Step>,
}

pub struct Recovery {
    /// Whether to read on past a damaged manifest, or a stream of the wrong length.
    pub salvages: bool,
    /// The first fault that it read past.
    pub damage: Option<String>,
    listing: Vec<(String, u64)>,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Listing,
    Manifest,
    Stream {
        manifest: Manifest,
        index: usize,
        stream: Box<Stream>,
    },
}

impl Recovery {
    pub fn new(salvages: bool) -> Self {
        Self { salvages, damage: None, listing: Vec::new(), stage: Stage::Listing }
    }

    /// Fails, unless this is a salvage.
    fn read_past(&mut self, error: StoreError) -> Result<(), StoreError> {
        match error {
            StoreError::Corrupt(cause) if self.salvages => _ = self.damage.get_or_insert(cause),
            _ => return Err(error),
        }
        Ok(())
    }

    /// Goes on with the manifest that the names of the streams suggest.
    fn without_manifest(&mut self, error: StoreError) -> Result<(), StoreError> {
        self.read_past(error)?;
        let generations = self.listing.iter().filter_map(|(name, _)| generation_of(name));
        let base = generations.min().unwrap_or(Manifest::FIRST.base);
        let mut closed_logs: Vec<_> = (base..).map_while(|it| self.len_of(&log_name(it))).collect();
        closed_logs.pop();
        let snapshot_len = self.len_of(&snapshot_name(base)).unwrap_or(0);
        if snapshot_len == 0 && base != Manifest::FIRST.base {
            return Err(StoreError::corrupt(&snapshot_name(base), "it is missing"));
        }
        self.open_stream(Manifest { base, snapshot_len, closed_logs }, 0)
    }

    pub fn request(&self) -> Request {
        match &self.stage {
            Stage::Listing => Request::List,
            Stage::Manifest => Request::Read { name: manifest::NAME.into(), offset: 0 },
            Stage::Stream { stream, .. } => stream.request(),
        }
    }

    pub fn accept(
        &mut self,
        server: &mut Server,
        response: Response,
    ) -> Result<Option<Recovered>, StoreError> {
        match (std::mem::take(&mut self.stage), response) {
            (Stage::Listing, Response::Listing(listing)) => {
                self.listing = listing;
                if self.len_of(manifest::NAME).is_some() {
                    self.stage = Stage::Manifest;
                } else if self.listing.iter().any(|(name, len)| generation_of(name).is_some() && *len > 0) {
                    self.without_manifest(StoreError::corrupt(
                        manifest::NAME,
                        "it is missing, but there is data",
                    ))?;
                } else {
                    return Ok(Some(Self::create()));
                }
            }
            (Stage::Manifest, Response::Bytes(bytes)) => match Manifest::read(&bytes) {
                Ok(manifest) => self.open_stream(manifest, 0)?,
                Err(error) => self.without_manifest(error)?,
            },
            (
                Stage::Stream { manifest, index, mut stream },
                response @ (Response::Bytes(_) | Response::Written),
            ) => {
                if !stream.advance(server, response)? {
                    self.stage = Stage::Stream { manifest, index, stream };
                } else if stream.may_be_torn || stream.is_cut_short {
                    return self.finish(manifest, *stream).map(Some);
                } else {
                    self.open_stream(manifest, index + 1)?;
                }
            }
            _ => return Err(StoreError::corrupt("storage", "it answered another request than it was asked")),
        }
        Ok(None)
    }

    fn len_of(&self, name: &str) -> Option<u64> {
        self.listing.iter().find(|(listed, _)| listed == name).map(|(_, len)| *len)
    }

    fn create() -> Recovered {
        let (manifest, log) = (Manifest::FIRST, Appender::new(log_name(Manifest::FIRST.base)));
        Recovered { repairs: vec![log.create(), log.flush(), manifest.write()], manifest, log }
    }

    fn open_stream(&mut self, manifest: Manifest, index: usize) -> Result<(), StoreError> {
        let (name, expected) = manifest.streams().swap_remove(index);
        let len = self.len_of(&name).ok_or_else(|| StoreError::corrupt(&name, "it is missing"))?;
        if let Some(expected) = expected.filter(|expected| *expected != len) {
            self.read_past(StoreError::corrupt(
                &name,
                &format!("it has {len} bytes and should have {expected}"),
            ))?;
        }
        let stream = Stream::new(name, len, expected, index == 0 && manifest.snapshot_len > 0);
        self.stage = Stage::Stream { manifest, index, stream: Box::new(stream) };
        Ok(())
    }

    fn finish(&self, manifest: Manifest, last: Stream) -> Result<Recovered, StoreError> {
        let log = last.committed().clone();
        // What a killed process wrote may not be on disk yet, and from now on it will be served.
        let mut repairs = vec![match log.len < last.len {
            true => Step::Truncate { name: log.name.clone(), length: log.len },
            false => log.flush(),
        }];
        let streams = manifest.streams();
        for (name, len) in
            self.listing.iter().filter(|(name, _)| streams.iter().all(|(used, _)| used != name))
        {
            match generation_of(name) {
                Some(generation) if generation > manifest.last_generation() && *len > 0 => {
                    return Err(StoreError::corrupt(manifest::NAME, &format!("it is older than {name}")));
                }
                Some(_) => repairs.push(Step::Remove { name: name.clone() }),
                None => {}
            }
        }
        Ok(Recovered { manifest, log, repairs })
    }
}
