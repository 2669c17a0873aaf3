//! Putting one stored stream, a snapshot or a log, into a server, a slice at a time.

use super::chunk::{Appender, Chunk, ChunkReader};
use super::replay::replay_first;
use super::storage::{Request, Response, StoreError};
use crate::import::SnapshotLoader;
use crate::server::Server;
use crate::server::scripts::Policy;

/// The bytes that are loaded in one turn of the event loop, or up to a chunk more.
const SLICE: usize = 192 * 1024;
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
    /// More has been read than loaded.
    is_behind: bool,
}

enum Content {
    Snapshot(Box<SnapshotLoader>),
    EndedSnapshot,
    /// A commit runs only once it is whole. From then on `replayed` says how much of it has.
    Log {
        commit: Vec<u8>,
        replayed: Option<usize>,
    },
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
            content: match is_snapshot {
                true => Content::Snapshot(Box::default()),
                false => Content::Log { commit: Vec::new(), replayed: None },
            },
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
        let mut loaded = 0;
        while loaded < SLICE {
            if let Content::Log { commit, replayed: replayed @ Some(_) } = &mut self.content {
                let start = replayed.unwrap_or(0);
                let len = replay_first(server, &commit[start..], SLICE - loaded)?;
                loaded += len;
                *replayed = Some(start + len).filter(|end| *end < commit.len());
                if replayed.is_none() {
                    commit.clear();
                }
                continue;
            }
            let Some(Chunk { payload, ends_commit }) = self.chunks.next_chunk()? else { return Ok(false) };
            match &mut self.content {
                Content::EndedSnapshot => return Err("it goes on after its end".into()),
                Content::Log { commit, replayed } => {
                    if !ends_commit && commit.is_empty() {
                        commit.reserve(self.len.min(LONG_COMMIT) as usize);
                    }
                    commit.extend_from_slice(payload);
                    *replayed = ends_commit.then_some(0);
                }
                Content::Snapshot(loader) => {
                    loaded += payload.len();
                    if loader.load(payload, &mut server.keys, &server.config.limits)? {
                        server
                            .restore_libraries(&loader.libraries, Policy::Flush)
                            .map_err(|error| error.cause())?;
                        loader.fields.iter().for_each(|(name, value)| server.notes.load(name, value));
                        self.content = Content::EndedSnapshot;
                    }
                }
            }
        }
        Ok(true)
    }
}
