//! Snapshots as RDB files, in pieces, for all who want one: the log's compaction, exports and replicas.
//!
//! The keyspace runs one snapshot at a time, at the pace of its fastest reader. If another is wanted
//! meanwhile, the running one is hurried to its end, and its pieces wait in memory for their readers.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use super::Server;
use crate::keyspace::{Encode, Entry, Heading};
use crate::rdb::{self, Checksum, Style};

/// What one slice writes where no reader says how much.
pub const PIECE: usize = 128 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It keeps its own pace, so it is never hurried.
    Compaction,
    /// Its header comes last, from [`SnapshotReader::header`], once the oldest fitting version is known.
    Export,
    /// For another instance of Minium.
    Copy,
    /// With the database that the stream after it starts in.
    Replica { database: usize },
}

#[derive(Default)]
struct Pipe {
    pieces: VecDeque<Rc<Vec<u8>>>,
    /// Set with the last piece.
    header: Option<Vec<u8>>,
}

pub struct SnapshotReader(Rc<RefCell<Pipe>>);

impl SnapshotReader {
    /// The file's header, once all of its pieces have been read.
    pub fn header(&self) -> Option<Vec<u8>> {
        let pipe = self.0.borrow();
        pipe.header.clone().filter(|_| pipe.pieces.is_empty())
    }

    /// The bytes that have been written and that it has yet to read.
    pub fn waiting(&self) -> usize {
        self.0.borrow().pieces.iter().map(|piece| piece.len()).sum()
    }

    pub fn is_done(&self) -> bool {
        self.header().is_some()
    }
}

pub(super) struct RunningSnapshot {
    purpose: Purpose,
    pipes: Vec<Weak<RefCell<Pipe>>>,
    /// What precedes the keys, until the first piece takes it.
    opening: Vec<u8>,
    /// The newest type code in that.
    opening_code: u8,
    checksum: Checksum,
    hurried: bool,
}

fn encode<const PORTABLE: bool>(out: &mut Vec<u8>, switch_to: Option<Heading>, entry: &Entry) -> u8 {
    if let Some(Heading { number, keys, with_deadlines }) = switch_to {
        rdb::write_select(out, number);
        if !PORTABLE {
            rdb::write_sizes(out, keys, with_deadlines);
        }
    }
    let style = if PORTABLE { Style::Portable } else { Style::Compact };
    rdb::write_entry(out, entry.key(), entry.value(), entry.deadline(), style)
}

impl Server {
    /// Whether a snapshot can start now. If not, the one in the way makes haste.
    pub fn make_way_for_snapshot(&mut self) -> bool {
        let Some(running) = &mut self.snapshot else { return true };
        running.hurried = running.purpose != Purpose::Compaction;
        false
    }

    /// The file will hold the data as it is now. [`Server::make_way_for_snapshot`] must have allowed it.
    pub fn start_snapshot(&mut self, purpose: Purpose) -> SnapshotReader {
        let (encode, mut opening): (Encode, _) = match purpose {
            Purpose::Export => (encode::<true>, Vec::new()),
            _ => (encode::<false>, rdb::header(rdb::NEWEST_VERSION)),
        };
        if let Purpose::Replica { database } = purpose {
            rdb::write_auxiliary(&mut opening, b"repl-stream-db", database.to_string().as_bytes());
        }
        self.scripts.libraries.sources().for_each(|source| rdb::write_library(&mut opening, source));
        let opening_code = if self.scripts.libraries.all().is_empty() { 0 } else { rdb::LIBRARY };
        if purpose == Purpose::Compaction {
            self.notes.write_fields(&mut opening);
        }
        self.keys.start_snapshot(encode);
        let (pipes, checksum) = Default::default();
        self.snapshot =
            Some(RunningSnapshot { purpose, pipes, opening, opening_code, checksum, hurried: false });
        self.share_snapshot()
    }

    /// Another reader of the snapshot that has just been started, of which nothing has been read.
    pub fn share_snapshot(&mut self) -> SnapshotReader {
        let reader = SnapshotReader(Rc::default());
        self.snapshot.iter_mut().for_each(|running| running.pipes.push(Rc::downgrade(&reader.0)));
        reader
    }

    /// The next piece, which is of about `bytes` or more unless it was written earlier.
    pub fn read_snapshot(&mut self, reader: &SnapshotReader, bytes: usize) -> Rc<Vec<u8>> {
        if reader.0.borrow().pieces.is_empty() && !reader.is_done() {
            self.advance_snapshot(bytes);
        }
        reader.0.borrow_mut().pieces.pop_front().unwrap_or_default()
    }

    /// Whether the running snapshot needs slices that no reader will ask for.
    #[inline]
    pub(super) fn snapshot_runs_alone(&self) -> bool {
        self.snapshot
            .as_ref()
            .is_some_and(|it| it.hurried || it.pipes.iter().all(|pipe| pipe.strong_count() == 0))
    }

    pub(super) fn advance_snapshot(&mut self, bytes: usize) {
        let Some(mut running) = self.snapshot.take() else { return };
        let (mut piece, newest_code) = self.keys.continue_snapshot(bytes);
        piece.splice(..0, running.opening.drain(..));
        running.checksum.update(&piece);
        let header = newest_code.map(|code| match running.purpose {
            Purpose::Export => rdb::header(rdb::version_of(code).max(rdb::version_of(running.opening_code))),
            _ => Vec::new(),
        });
        if let Some(header) = &header {
            rdb::write_footer(&mut piece, header, running.checksum.clone());
        }
        let piece = Rc::new(piece);
        for pipe in running.pipes.iter().filter_map(Weak::upgrade) {
            let pipe = &mut *pipe.borrow_mut();
            pipe.pieces.push_back(piece.clone());
            pipe.header.clone_from(&header);
        }
        self.replication.has_news |= header.is_some() && !self.replication.replicas.is_empty();
        self.snapshot = header.is_none().then_some(running);
    }
}
