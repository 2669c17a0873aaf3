//! Bringing in a file of Redis's: a snapshot, a file of commands, or the one followed by the other.
//!
//! The file is first read and checked whole, beside the store's data, which goes on changing. Then it is
//! [applied](applying), whole or not at all.

mod applying;
mod command_file;
pub mod commands;

use command_file::CommandFile;

use crate::keyspace::{Keyspace, SnapshotLoader};
use crate::memory;
use crate::parts::Parts;
use crate::rdb::RdbError;
use crate::server::catalog::Catalog;
use crate::server::{ImportFile, Server};
use crate::types::value::Pieces;

/// Enough of a file to tell its kind.
const HEAD: usize = 9;
/// A full store is a little over its limit, and its export may take a little more room when it is read. So an
/// import may pass `maxmemory` by one part in this many, or by `MIN_MARGIN`.
const MARGIN_SHARE: i64 = 4;
const MIN_MARGIN: i64 = 1 << 20;

const TOO_LARGE: &str = "it does not fit within 'maxmemory'";
const NO_ROOM_BESIDE: &str = "it does not fit beside the present data within 'maxmemory'";

enum Stage {
    Head(Vec<u8>),
    Snapshot(Box<SnapshotLoader>),
    Commands,
}

struct File {
    stage: Stage,
    has_snapshot: bool,
    keys: Keyspace,
    libraries: Vec<Vec<u8>>,
    catalog: Catalog,
    commands: CommandFile,
    /// The memory that all of this takes, and that the keys do.
    bytes: i64,
    key_bytes: i64,
    /// The most that one piece added, such as a long string. One write can take a store that far past its limit.
    largest_step: i64,
}

impl File {
    fn new(s: &Server) -> Self {
        Self {
            stage: Stage::Head(Vec::new()),
            has_snapshot: false,
            keys: Keyspace::staging(s.keys.databases().len()),
            libraries: Vec::new(),
            catalog: Catalog::default(),
            commands: CommandFile::default(),
            bytes: 0,
            key_bytes: 0,
            largest_step: 0,
        }
    }

    fn feed(&mut self, s: &mut Server, bytes: &[u8]) -> Result<(), String> {
        let (before, was_commands) = (memory::used(), matches!(self.stage, Stage::Commands));
        let outcome = self.read(s, bytes);
        let step = memory::used() - before;
        self.bytes += step;
        s.imports.set_aside += step;
        if self.has_snapshot && !was_commands {
            self.key_bytes += step;
            self.largest_step = self.largest_step.max(step);
        }
        outcome?;
        if self.key_bytes > limit_with_margin(s) + self.largest_step {
            return Err(TOO_LARGE.into());
        }
        s.keys.garbage.keep_pace();
        if s.room() < 0 { Err(NO_ROOM_BESIDE.into()) } else { Ok(()) }
    }

    fn read(&mut self, s: &Server, bytes: &[u8]) -> Result<(), String> {
        match &mut self.stage {
            Stage::Head(head) => {
                head.extend_from_slice(bytes);
                if head.len() >= HEAD {
                    self.start(s)?;
                }
            }
            Stage::Snapshot(loader) => {
                loader.limit_strings(s.room());
                if loader.load(bytes, &mut self.keys, &s.config.limits)? {
                    if let Some(name) = loader.foreign_indexes().next() {
                        let name = String::from_utf8_lossy(name);
                        return Err(format!(
                            "it has Redis's search index '{name}', whose format is not known: drop the index there, \
                            and create it again here"
                        ));
                    }
                    self.commands.is_log = true;
                    self.commands.feed(loader.rest())?;
                    self.libraries = std::mem::take(&mut loader.libraries);
                    self.catalog = Catalog::of_fields(&mut loader.fields);
                    self.stage = Stage::Commands;
                }
            }
            Stage::Commands => self.commands.feed(bytes)?,
        }
        Ok(())
    }

    /// The part that reads the snapshot's next value, if it has stopped for one.
    fn awaited(&self) -> Parts {
        if let Stage::Snapshot(loader) = &self.stage { loader.awaited } else { Parts::CORE }
    }

    fn start(&mut self, s: &Server) -> Result<(), String> {
        let Stage::Head(head) = &mut self.stage else { return Ok(()) };
        let head = std::mem::take(head);
        self.has_snapshot = head.starts_with(b"REDIS") || head.starts_with(b"VALKEY");
        self.stage = if self.has_snapshot { Stage::Snapshot(Box::default()) } else { Stage::Commands };
        self.read(s, head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head))
    }

    /// The whole file has been fed. A snapshot that is cut short stays an error.
    fn drop_unfinished(&mut self, s: &Server) -> Result<bool, String> {
        self.start(s)?;
        Ok(self.commands.drop_unfinished())
    }

    /// The parts that its commands and its libraries need.
    fn parts(&self, s: &Server) -> Parts {
        let for_libraries =
            if self.libraries.is_empty() || !Parts::LUA.exist() { Parts::CORE } else { Parts::LUA };
        let commands =
            self.commands.commands.iter().map(|(_, stored)| s.parts_of(stored.command, &stored.words()));
        commands.fold(for_libraries, Parts::union)
    }

    /// The whole file has been fed. Returns how many keys and commands it has. It may be called again.
    fn finish(&mut self, s: &Server, replace: bool) -> Result<usize, String> {
        // It is what a failed export leaves, and with `replace` it would empty the store.
        if matches!(&self.stage, Stage::Head(head) if head.is_empty()) {
            return Err("it is empty".into());
        }
        self.start(s)?;
        if matches!(self.stage, Stage::Snapshot(_)) {
            return Err(RdbError::CUT_SHORT.to_string());
        }
        self.commands.finish()?;
        if !replace && self.has_snapshot && is_past_limit(s, self.key_bytes - self.largest_step) {
            return Err(NO_ROOM_BESIDE.into());
        }
        Ok(self.keys.total_len() + self.commands.commands.len())
    }
}

impl ImportFile for File {
    fn discard(self: Box<Self>, s: &mut Server) {
        s.imports.set_aside -= self.bytes;
        if let Stage::Snapshot(loader) = self.stage {
            loader.discard(&mut s.keys);
        }
        s.keys.discard(self.keys);
        s.keys.garbage.add(0, Pieces::of(self.commands.commands.into_iter()));
    }
}

fn limit_with_margin(s: &Server) -> i64 {
    s.memory_limit() + MIN_MARGIN.max(s.memory_limit() / MARGIN_SHARE)
}

/// Whether the data and `more` bytes are too much for a store that will not evict to make room.
fn is_past_limit(s: &Server, more: i64) -> bool {
    s.config.eviction_policy().is_none() && s.counted_memory() + more > limit_with_margin(s)
}
