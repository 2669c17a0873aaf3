//! Putting the stored streams into a server, one after the other and a slice at a time.

use super::chunk::Appender;
use super::manifest::Place;
use super::reader::{Chunk, ChunkReader};
use super::replay::replay_first;
use super::storage::{Request, Response, StoreError};
use crate::keyspace::SnapshotLoader;
use crate::parts::Parts;
use crate::server::Server;
use crate::server::catalog::Catalog;
use crate::server::scripts::Policy;

/// What one turn of the event loop may load. Code that has yet to be optimized meets the time first.
const SLICE_BYTES: usize = 256 * 1024;
const SLICE_MICROSECONDS: u64 = 3000;
/// The bytes between two looks at the time.
const STEP: usize = 32 * 1024;
/// A commit must be known to be whole before any of it runs. One that is longer than this is read twice, first to
/// find its end, so that it need not wait in memory.
const LONG_COMMIT: usize = 5 << 20;

/// What a run of streams holds.
pub enum Content {
    Snapshot(Box<SnapshotLoader>),
    EndedSnapshot,
    Log,
}

/// How a commit that has begun is read.
#[derive(PartialEq)]
enum Reading {
    Gathering,
    SeekingEnd,
    Again,
}

pub struct Stream {
    chunks: ChunkReader,
    /// Whether it may end within a commit, as the open log does after a torn write.
    takes_whole_commits: bool,
    /// The end of the last whole commit.
    pub committed: Appender,
    commit_start: Place,
    reading: Reading,
    content: Content,
    /// Payload that has yet to be loaded, from `start` on.
    pending: Vec<u8>,
    start: usize,
    /// Whether that may be loaded, as far as it is whole records.
    is_ready: bool,
    /// More has been read than loaded.
    is_behind: bool,
    /// What the next value or command needs, if it has stopped for that.
    pub awaited: Parts,
}

impl Stream {
    pub fn new(chunks: ChunkReader, content: Content, takes_whole_commits: bool) -> Self {
        Self {
            committed: chunks.passed.clone(),
            chunks,
            takes_whole_commits,
            commit_start: Place::START,
            reading: Reading::Gathering,
            content,
            pending: Vec::new(),
            start: 0,
            is_ready: false,
            is_behind: false,
            awaited: Parts::CORE,
        }
    }

    /// The next stream of the same content, which may begin within a record.
    pub fn followed_by(self, chunks: ChunkReader) -> Self {
        Self { pending: self.pending, ..Self::new(chunks, self.content, false) }
    }

    /// For a stream that has ended and is not the open log. If it `ends_content`, it must not end within a record.
    pub fn check_end(&self, ends_content: bool) -> Result<(), StoreError> {
        let is_within_record = !self.pending.is_empty() || matches!(self.content, Content::Snapshot(_));
        let is_whole = self.chunks.has_passed_all() && !(ends_content && is_within_record);
        if is_whole { Ok(()) } else { Err(StoreError::corrupt(&self.committed.name, "its end is damaged")) }
    }

    pub fn request(&self) -> Request {
        if self.is_behind { Request::Yield } else { self.chunks.request() }
    }

    /// Takes the answer to [`Stream::request`], and returns whether the stream has ended.
    pub fn advance(&mut self, server: &mut Server, response: Response) -> Result<bool, StoreError> {
        self.take(server, response).map_err(|cause| StoreError::corrupt(&self.committed.name, &cause))
    }

    fn take(&mut self, server: &mut Server, response: Response) -> Result<bool, String> {
        if let Response::Bytes(bytes) = response {
            self.chunks.feed(&bytes)?;
        }
        self.is_behind = self.load_slice(server)?;
        Ok(!self.is_behind && self.chunks.has_read_all())
    }

    /// Returns whether it stopped short of all that has been read.
    fn load_slice(&mut self, server: &mut Server) -> Result<bool, String> {
        let (mut bytes, until) = (0, server.keys.clock.microseconds() + SLICE_MICROSECONDS);
        // Nothing else runs in a Durable Object while it wakes, and a turn there costs a timer.
        let mut next_look = if server.host.hibernates { usize::MAX } else { STEP };
        // A snapshot's reader may hold the last of the bytes.
        if !std::mem::take(&mut self.awaited).is_empty() {
            (_, self.awaited) = self.content.load_step(server, &[])?;
        }
        while self.awaited.is_empty() && (self.is_ready || self.gather()?) {
            if bytes >= next_look {
                if bytes >= SLICE_BYTES || server.keys.clock.microseconds() > until {
                    return Ok(true);
                }
                next_look = bytes + STEP;
            }
            let len;
            (len, self.awaited) = self.content.load_step(server, &self.pending[self.start..])?;
            bytes += len;
            self.start += len;
            if len == 0 && self.awaited.is_empty() || self.start == self.pending.len() {
                self.pending.drain(..std::mem::take(&mut self.start));
                self.is_ready = false;
            }
        }
        Ok(!self.awaited.is_empty())
    }

    /// Takes chunks until some may be loaded, and returns whether they may.
    fn gather(&mut self) -> Result<bool, String> {
        while let Some(Chunk { payload, ends_commit }) = self.chunks.next_chunk()? {
            if self.reading == Reading::SeekingEnd {
                if ends_commit {
                    self.chunks.seek(self.commit_start);
                    self.reading = Reading::Again;
                }
                continue;
            }
            self.pending.extend_from_slice(payload);
            if ends_commit {
                self.committed.len = self.chunks.passed.len;
                self.committed.chunks = self.chunks.passed.chunks;
                self.commit_start = self.chunks.place();
                self.reading = Reading::Gathering;
            }
            self.is_ready = ends_commit || !self.takes_whole_commits || self.reading == Reading::Again;
            if self.is_ready {
                return Ok(true);
            } else if self.pending.len() > LONG_COMMIT {
                self.pending.clear();
                self.reading = Reading::SeekingEnd;
            } else {
                // Growing step by step would copy it, and wasm memory costs nothing until it is touched.
                self.pending.reserve_exact((LONG_COMMIT + SLICE_BYTES).saturating_sub(self.pending.len()));
            }
        }
        Ok(false)
    }
}

impl Content {
    /// Loads about [`STEP`] of the bytes, and returns how many: none if they end within their first command. It also
    /// returns the parts for which it has stopped.
    fn load_step(&mut self, server: &mut Server, bytes: &[u8]) -> Result<(usize, Parts), String> {
        let loader = match self {
            Self::Log => return replay_first(server, bytes, STEP),
            Self::EndedSnapshot => return Err("it goes on after its end".into()),
            Self::Snapshot(loader) => loader,
        };
        let step = &bytes[..bytes.len().min(STEP)];
        if loader.load_or_await(step, &mut server.keys, &server.config.limits)? {
            server.restore_libraries(&loader.libraries, Policy::Flush).map_err(|error| error.cause())?;
            loader.fields.iter().for_each(|(name, value)| server.notes.load(name, value));
            server.replace_catalog(Catalog::of_fields(&mut loader.fields));
            *self = Self::EndedSnapshot;
            return Ok((step.len(), Parts::CORE));
        }
        Ok((step.len(), loader.awaited))
    }
}
