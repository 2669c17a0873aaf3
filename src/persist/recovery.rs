//! Opening a store: reading the manifest, the snapshot and the logs, and checking all of them.
//!
//! Nothing is written until all is read, so a store that fails to open is left as it was.

use super::chunk::{Appender, Chunk, ChunkReader};
use super::manifest::{self, Manifest, generation_of, log_name, snapshot_name};
use super::replay::replay;
use super::storage::{Request, Response, Step, StoreError};
use crate::import::SnapshotLoader;
use crate::server::Server;
use crate::server::scripts::Policy;

/// Room that is made at once for a commit of several chunks. Growing step by step would copy it, and wasm
/// memory costs nothing until it is touched.
const LONG_COMMIT: u64 = 5 << 20;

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
    /// In a salvage: what follows this stream would not follow on from it.
    is_cut_short: bool,
    /// `Some` for a snapshot, until its end.
    records: Option<SnapshotLoader>,
    /// The first chunks of a log's commit, which runs only once it is whole.
    commit: Vec<u8>,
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
            (Stage::Stream { manifest, index, mut stream }, Response::Bytes(bytes)) => {
                let fault = stream.read(server, &bytes).err();
                if let Some(cause) = fault {
                    return Err(StoreError::corrupt(&stream.chunks.committed.name, &cause));
                } else if stream.offset < stream.len {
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
        let records = (index == 0 && manifest.snapshot_len > 0).then(SnapshotLoader::default);
        let stream = Stream {
            chunks: ChunkReader::new(name),
            offset: 0,
            len,
            may_be_torn: expected.is_none(),
            is_cut_short: expected.is_some_and(|expected| expected != len),
            records,
            commit: Vec::new(),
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
        while let Some(Chunk { payload, ends_commit }) = self.chunks.next_chunk()? {
            match &mut self.records {
                None if is_snapshot => return Err("it goes on after its end".into()),
                None if ends_commit && self.commit.is_empty() => replay(server, payload)?,
                None => {
                    if self.commit.capacity() == 0 {
                        self.commit.reserve(self.len.min(LONG_COMMIT) as usize);
                    }
                    self.commit.extend_from_slice(payload);
                    if ends_commit {
                        replay(server, &self.commit)?;
                        self.commit.clear();
                    }
                }
                Some(records) => {
                    if records.load(payload, &mut server.keys, &server.config.limits)? {
                        server
                            .restore_libraries(&records.libraries, Policy::Flush)
                            .map_err(|error| error.cause())?;
                        records.fields.iter().for_each(|(name, value)| server.notes.load(name, value));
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
