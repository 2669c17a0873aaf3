//! Putting one stored stream, a snapshot or a log, into a server, a slice at a time.

use super::chunk::{Appender, Chunk, ChunkReader};
use super::replay::replay_first;
use super::storage::{Request, Response, StoreError};
use crate::import::SnapshotLoader;
use crate::server::Server;
use crate::server::scripts::Policy;

/// What one turn of the event loop may load. Code that has yet to be optimized meets the time first.
const SLICE_BYTES: usize = 256 * 1024;
const SLICE_MICROSECONDS: u64 = 3000;
/// The bytes between two looks at the time.
const STEP: usize = 32 * 1024;
/// Room that is made at once for a commit of several chunks. Growing step by step would copy it, and wasm
/// memory costs nothing until it is touched.
const LONG_COMMIT: u64 = 5 << 20;

pub struct Stream {
    chunks: ChunkReader,
    offset: u64,
    pub len: u64,
    /// Only the last log can end in a torn write.
    pub may_be_torn: bool,
    /// In a salvage: what follows this stream would not follow on from it.
    pub is_cut_short: bool,
    content: Content,
    /// The payload of a snapshot's chunk, or of a commit's chunks so far.
    pending: Vec<u8>,
    /// How much of that has been loaded. `None` until it is whole, since only a whole commit may run.
    loaded: Option<usize>,
    /// More has been read than loaded.
    is_behind: bool,
}

enum Content {
    Snapshot(Box<SnapshotLoader>),
    EndedSnapshot,
    Log,
}

impl Stream {
    /// The manifest gives an `expected` length for all but the last log.
    pub fn new(name: String, len: u64, expected: Option<u64>, is_snapshot: bool) -> Self {
        Self {
            chunks: ChunkReader::new(name),
            offset: 0,
            len,
            may_be_torn: expected.is_none(),
            is_cut_short: expected.is_some_and(|expected| expected != len),
            content: if is_snapshot { Content::Snapshot(Box::default()) } else { Content::Log },
            pending: Vec::new(),
            loaded: None,
            is_behind: false,
        }
    }

    /// The end of the last whole commit.
    pub fn committed(&self) -> &Appender {
        &self.chunks.committed
    }

    pub fn request(&self) -> Request {
        match self.is_behind {
            true => Request::Yield,
            false => Request::Read { name: self.committed().name.clone(), offset: self.offset },
        }
    }

    /// Takes the answer to [`Stream::request`], and returns whether the stream has ended.
    pub fn advance(&mut self, server: &mut Server, response: Response) -> Result<bool, StoreError> {
        self.take(server, response).map_err(|cause| StoreError::corrupt(&self.committed().name, &cause))
    }

    fn take(&mut self, server: &mut Server, response: Response) -> Result<bool, String> {
        if let Response::Bytes(bytes) = response {
            if bytes.is_empty() && self.offset < self.len {
                return Err(format!("the part from byte {} is missing", self.offset));
            }
            self.offset += bytes.len() as u64;
            self.chunks.feed(&bytes);
        }
        self.is_behind = self.load_slice(server)?;
        let has_ended = !self.is_behind && self.offset >= self.len;
        let is_whole = self.committed().len == self.len && !matches!(self.content, Content::Snapshot(_));
        if has_ended && !is_whole && !self.may_be_torn {
            return Err("its end is damaged".into());
        }
        Ok(has_ended)
    }

    /// Returns whether it stopped short of all that has been read.
    fn load_slice(&mut self, server: &mut Server) -> Result<bool, String> {
        let (mut bytes, until) = (0, server.keys.clock.microseconds() + SLICE_MICROSECONDS);
        // Nothing else runs in a Durable Object while it wakes, and a turn there costs a timer.
        let mut next_look = if server.host.hibernates { usize::MAX } else { STEP };
        while self.loaded.is_some() || self.gather()? {
            if bytes >= next_look {
                if bytes >= SLICE_BYTES || server.keys.clock.microseconds() > until {
                    return Ok(true);
                }
                next_look = bytes + STEP;
            }
            let start = self.loaded.unwrap_or(0);
            let len = self.content.load_step(server, &self.pending[start..])?;
            bytes += len;
            self.loaded = Some(start + len).filter(|end| *end < self.pending.len());
            if self.loaded.is_none() {
                self.pending.clear();
            }
        }
        Ok(false)
    }

    /// Takes chunks until `pending` is whole, and returns whether it is.
    fn gather(&mut self) -> Result<bool, String> {
        while let Some(Chunk { payload, ends_commit }) = self.chunks.next_chunk()? {
            let is_whole = ends_commit || !matches!(self.content, Content::Log);
            if !is_whole && self.pending.is_empty() {
                self.pending.reserve(self.len.min(LONG_COMMIT) as usize);
            }
            self.pending.extend_from_slice(payload);
            if is_whole {
                self.loaded = Some(0);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Content {
    /// Loads about [`STEP`] of the bytes, and returns how many.
    fn load_step(&mut self, server: &mut Server, bytes: &[u8]) -> Result<usize, String> {
        let loader = match self {
            Self::Log => return replay_first(server, bytes, STEP),
            Self::EndedSnapshot => return Err("it goes on after its end".into()),
            Self::Snapshot(loader) => loader,
        };
        let step = &bytes[..bytes.len().min(STEP)];
        if loader.load(step, &mut server.keys, &server.config.limits)? {
            server.restore_libraries(&loader.libraries, Policy::Flush).map_err(|error| error.cause())?;
            loader.fields.iter().for_each(|(name, value)| server.notes.load(name, value));
            *self = Self::EndedSnapshot;
        }
        Ok(step.len())
    }
}
