//! Opening a store: reading the manifest, the snapshot and the logs, and checking all of them.
//!
//! Nothing is written until all is read, so a store that fails to open is left as it was.

use super::chunk::{Appender, ChunkReader};
use super::manifest::{self, Manifest, generation_of, log_name};
use super::replay::replay;
use super::storage::{Request, Response, Step, StoreError};
use crate::import::SnapshotLoader;
use crate::server::Server;
use crate::server::scripts::Policy;

/// What a store that has been read goes on from.
pub struct Recovered {
    pub manifest: Manifest,
    pub log: Appender,
    /// Steps that tidy up after a crash, or create a new store.
    pub repairs: Vec<Step>,
}

/// The stream that is being read.
struct Stream {
    chunks: ChunkReader,
    offset: u64,
    len: u64,
    /// Only the last log can end in a torn write.
    may_be_torn: bool,
    /// `Some` for a snapshot, until its end.
    records: Option<SnapshotLoader>,
}

#[derive(Default)]
pub struct Recovery {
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
    pub fn request(&self) -> Request {
        match &self.stage {
            Stage::Listing => Request::List,
            Stage::Manifest => Request::Read { name: manifest::NAME.into(), offset: 0 },
            Stage::Stream { stream, .. } => {
                Request::Read { name: stream.chunks.committed.name.clone(), offset: stream.offset }
            }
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
                if self.len_of(manifest::NAME).is_none() {
                    return self.create().map(Some);
                }
                self.stage = Stage::Manifest;
            }
            (Stage::Manifest, Response::Bytes(bytes)) => self.open_stream(Manifest::read(&bytes)?, 0)?,
            (Stage::Stream { manifest, index, mut stream }, Response::Bytes(bytes)) => {
                let fault = stream.read(server, &bytes).err();
                if let Some(cause) = fault {
                    return Err(StoreError::corrupt(&stream.chunks.committed.name, &cause));
                } else if stream.offset < stream.len {
                    self.stage = Stage::Stream { manifest, index, stream };
                } else if stream.may_be_torn {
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

    fn create(&self) -> Result<Recovered, StoreError> {
        if self.listing.iter().any(|(name, len)| generation_of(name).is_some() && *len > 0) {
            return Err(StoreError::corrupt(manifest::NAME, "it is missing, but there is data"));
        }
        let (manifest, log) = (Manifest::FIRST, Appender::new(log_name(Manifest::FIRST.base)));
        Ok(Recovered { repairs: vec![log.create(), log.flush(), manifest.write()], manifest, log })
    }

    fn open_stream(&mut self, manifest: Manifest, index: usize) -> Result<(), StoreError> {
        let (name, expected) = manifest.streams().swap_remove(index);
        let len = self.len_of(&name).ok_or_else(|| StoreError::corrupt(&name, "it is missing"))?;
        if let Some(expected) = expected.filter(|expected| *expected != len) {
            return Err(StoreError::corrupt(
                &name,
                &format!("it has {len} bytes and should have {expected}"),
            ));
        }
        let records = (index == 0 && manifest.snapshot_len > 0).then(SnapshotLoader::default);
        let stream = Stream {
            chunks: ChunkReader::new(name),
            offset: 0,
            len,
            may_be_torn: expected.is_none(),
            records,
        };
        self.stage = Stage::Stream { manifest, index, stream: Box::new(stream) };
        Ok(())
    }

    fn finish(&self, manifest: Manifest, last: Stream) -> Result<Recovered, StoreError> {
        let log = last.chunks.committed;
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

impl Stream {
    fn read(&mut self, server: &mut Server, bytes: &[u8]) -> Result<(), String> {
        if bytes.is_empty() && self.offset < self.len {
            return Err(format!("the part from byte {} is missing", self.offset));
        }
        self.offset += bytes.len() as u64;
        self.chunks.feed(bytes);
        let is_snapshot = self.chunks.committed.name.starts_with("snapshot");
        while let Some(commit) = self.chunks.next_commit()? {
            match &mut self.records {
                None if is_snapshot => return Err("it goes on after its end".into()),
                None => replay(server, &commit)?,
                Some(records) => {
                    if records.load(&commit, &mut server.keys, &server.config.limits)? {
                        server
                            .restore_libraries(&records.libraries, Policy::Flush)
                            .map_err(|error| error.cause())?;
                        self.records = None;
                    }
                }
            }
        }
        let is_whole = self.chunks.committed.len == self.len && self.records.is_none();
        if self.offset >= self.len && !is_whole && !self.may_be_torn {
            return Err("its end is damaged".into());
        }
        Ok(())
    }
}
