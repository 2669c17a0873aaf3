//! Opening a store: reading the manifest, the snapshot and the logs, and checking all of them.
//!
//! Nothing is written until all is read, so a store that fails to open is left as it was.

use super::chunk::Appender;
use super::loading::{Content, Stream};
use super::manifest::{self, Manifest, Part, generation_of, holds_data, log_name, snapshot_name};
use super::reader::ChunkReader;
use super::reserve;
use super::storage::{Request, Response, Step, StoreError};
use super::streams::{self, EMPTIED};
use crate::parts::Parts;
use crate::server::Server;

/// What a store that has been read goes on from.
pub struct Recovered {
    pub manifest: Manifest,
    pub log: Appender,
    /// Steps that mend the log after a crash, or create a new store.
    pub repairs: Vec<Step>,
    /// Steps that remove what a crash has left behind. The store does not depend on them.
    pub leftovers: Vec<Step>,
    pub reserve_len: u64,
}

pub struct Recovery {
    /// Whether to read on past a damaged manifest, or a stream of the wrong length.
    pub salvages: bool,
    /// The first fault that it read past.
    pub damage: Option<String>,
    listing: Vec<(String, u64)>,
    /// In a salvage: what follows the present stream would not follow on from it.
    is_cut_short: bool,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Listing,
    /// With what has been read of it.
    Manifest(Vec<u8>),
    Stream {
        manifest: Manifest,
        /// Among the parts, or just after them for the open log.
        index: usize,
        stream: Box<Stream>,
    },
}

impl Recovery {
    pub fn new(salvages: bool) -> Self {
        Self { salvages, damage: None, listing: Vec::new(), is_cut_short: false, stage: Stage::Listing }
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
        let base = generations.min().unwrap_or(Manifest::FIRST.generation);
        let mut closed_logs: Vec<_> = (base..).map_while(|it| self.len_of(&log_name(it))).collect();
        closed_logs.pop();
        let snapshot_len = self.len_of(&snapshot_name(base)).unwrap_or(0);
        if snapshot_len == 0 && base != Manifest::FIRST.generation {
            return Err(StoreError::corrupt(&snapshot_name(base), "it is missing"));
        }
        // Only the manifest knew where these belong.
        self.is_cut_short =
            self.listing.iter().any(|(name, _)| holds_data(name) && generation_of(name).is_none());
        self.open_stream(Manifest::of_generations(base, snapshot_len, &closed_logs), 0, None)
    }

    /// The parts without which it cannot read on.
    pub fn awaited(&self) -> Parts {
        if let Stage::Stream { stream, .. } = &self.stage { stream.awaited } else { Parts::CORE }
    }

    pub fn request(&self) -> Request {
        match &self.stage {
            Stage::Listing => Request::List,
            Stage::Manifest(read) => Request::Read { name: manifest::NAME.into(), offset: read.len() as u64 },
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
                if self.len_of(EMPTIED).is_some() {
                    return Ok(Some(self.create()));
                } else if self.len_of(manifest::NAME).is_some() {
                    self.stage = Stage::Manifest(Vec::new());
                } else if self.listing.iter().any(|(name, len)| holds_data(name) && *len > 0) {
                    self.without_manifest(StoreError::corrupt(
                        manifest::NAME,
                        "it is missing, but there is data",
                    ))?;
                } else {
                    return Ok(Some(self.create()));
                }
            }
            (Stage::Manifest(mut read), Response::Bytes(bytes)) => {
                read.extend_from_slice(&bytes);
                if !bytes.is_empty() && Some(read.len() as u64) < self.len_of(manifest::NAME) {
                    self.stage = Stage::Manifest(read);
                    return Ok(None);
                }
                match Manifest::read(&read) {
                    Ok(manifest) => self.open_stream(manifest, 0, None)?,
                    Err(error) => self.without_manifest(error)?,
                }
            }
            (
                Stage::Stream { manifest, index, mut stream },
                response @ (Response::Bytes(_) | Response::Written),
            ) => {
                if !stream.advance(server, response)? {
                    self.stage = Stage::Stream { manifest, index, stream };
                } else if index == manifest.parts.len() || self.is_cut_short {
                    return self.finish(manifest, stream.committed).map(Some);
                } else {
                    self.open_stream(manifest, index + 1, Some(*stream))?;
                }
            }
            _ => return Err(StoreError::corrupt("storage", "it answered another request than it was asked")),
        }
        Ok(None)
    }

    fn len_of(&self, name: &str) -> Option<u64> {
        self.listing.iter().find(|(listed, _)| listed == name).map(|(_, len)| *len)
    }

    fn create(&self) -> Recovered {
        let mut repairs = Vec::new();
        if self.len_of(EMPTIED).is_some() {
            let names = self.listing.iter().map(|(name, _)| name.clone()).filter(|name| holds_data(name));
            repairs = streams::erasure(names.collect(), true);
        }
        let (manifest, log) = (Manifest::FIRST, Appender::new(log_name(Manifest::FIRST.generation)));
        repairs.extend([log.create(), log.flush(), manifest.write()]);
        let reserve_len = self.len_of(reserve::NAME).unwrap_or(0);
        Recovered { manifest, log, repairs, leftovers: Vec::new(), reserve_len }
    }

    fn open_stream(
        &mut self,
        manifest: Manifest,
        index: usize,
        last: Option<Stream>,
    ) -> Result<(), StoreError> {
        let part = manifest.parts.get(index);
        let name = part.map_or_else(|| log_name(manifest.generation), |part| part.name.clone());
        let stored = self.len_of(&name).ok_or_else(|| StoreError::corrupt(&name, "it is missing"))?;
        let mut extent = part.cloned().unwrap_or_else(|| Part::whole(name.clone(), false, stored));
        let len = extent.len;
        if stored < len || stored > len && extent.cut.is_none() {
            self.read_past(StoreError::corrupt(
                &name,
                &format!("it has {stored} bytes and should have {len}"),
            ))?;
            (extent.len, extent.cut) = (stored, None);
            self.is_cut_short = true;
        }
        let chunks = ChunkReader::new(&extent);
        let is_snapshot = part.is_some_and(|part| part.is_snapshot);
        // A salvage must not end within a commit. Only the logs that were never rewritten still show their commits.
        let is_intact =
            |part: &Part| part.cut.is_none() && part.start.is_none() && manifest::is_log(&part.name);
        let takes_whole_commits = part.is_none_or(|part| self.salvages && is_intact(part));
        let stream = match last {
            Some(last) if !takes_whole_commits && manifest.parts[index - 1].is_snapshot == is_snapshot => {
                last.check_end(false)?;
                last.followed_by(chunks)
            }
            _ => {
                last.as_ref().map_or(Ok(()), |last| last.check_end(true))?;
                let content = if is_snapshot { Content::Snapshot(Box::default()) } else { Content::Log };
                Stream::new(chunks, content, takes_whole_commits)
            }
        };
        self.stage = Stage::Stream { manifest, index, stream: Box::new(stream) };
        Ok(())
    }

    fn finish(&self, manifest: Manifest, log: Appender) -> Result<Recovered, StoreError> {
        // What a killed process wrote may not be on disk yet, and from now on it will be served.
        let repairs = vec![match Some(log.len) < self.len_of(&log.name) {
            true => Step::Truncate { name: log.name.clone(), length: log.len },
            false => log.flush(),
        }];
        let mut leftovers = Vec::new();
        for (name, len) in self.listing.iter().filter(|(name, _)| holds_data(name) && *name != log.name) {
            match manifest.parts.iter().rfind(|part| part.name == *name) {
                Some(part) if *len > part.len => {
                    leftovers.push(Step::Truncate { name: name.clone(), length: part.len })
                }
                Some(_) => {}
                None if generation_of(name) > Some(manifest.generation) && *len > 0 => {
                    return Err(StoreError::corrupt(manifest::NAME, &format!("it is older than {name}")));
                }
                None => leftovers.push(Step::Remove { name: name.clone() }),
            }
        }
        let reserve_len = self.len_of(reserve::NAME).unwrap_or(0);
        Ok(Recovered { manifest, log, repairs, leftovers, reserve_len })
    }
}
