//! Snapshots as RDB files, in pieces, for all who want one: the log's compaction, exports and replicas.
//!
//! The keyspace runs one snapshot at a time, at the pace of its fastest reader. If another is wanted
//! meanwhile, the running one is hurried, and its pieces wait in memory for their readers. That goes only so
//! far while they are reading, or a slow reader would have the data in memory twice.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use super::Server;
use super::indexing::GraphPlace;
use crate::keyspace::Clock;
use crate::memory;
use crate::rdb::{self, Checksum, Style};

/// What one slice writes where no reader says how much.
pub const PIECE: usize = 128 * 1024;
/// A hurried snapshot may be this far ahead of its readers, or else one part in this many of the memory in use.
const MIN_LEAD: usize = 2 << 20;
const LEAD_SHARE: usize = 16;
/// After so long without a read, it no longer waits for them.
const READ_TIMEOUT_MS: i64 = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It keeps its own pace, so it is never hurried.
    Compaction,
    /// Unless it is streamed, its header comes last, from [`SnapshotReader::header`], once the oldest fitting
    /// version is known.
    Export { is_streamed: bool },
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
    /// The bytes of the pieces.
    len: usize,
    /// The sum of `len` over the store's pipes, if this one counts in it. Replicas keep their own.
    total: Option<Rc<Cell<usize>>>,
    is_cut_off: bool,
}

impl Pipe {
    fn set_len(&mut self, len: usize) {
        if let Some(total) = &self.total {
            total.set(total.get() - self.len + len);
        }
        self.len = len;
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        self.set_len(0);
    }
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
        self.0.borrow().len
    }

    /// Whether it fell too far behind, and will get no more.
    pub fn is_cut_off(&self) -> bool {
        self.0.borrow().is_cut_off
    }

    fn is_written(&self) -> bool {
        self.0.borrow().header.is_some()
    }

    pub fn is_done(&self) -> bool {
        self.header().is_some()
    }
}

struct RunningSnapshot {
    purpose: Purpose,
    pipes: Vec<Weak<RefCell<Pipe>>>,
    /// What precedes the keys, until the first piece takes it.
    opening: Vec<u8>,
    /// The newest type code in that.
    opening_code: u8,
    /// While it has yet to write the graphs of vector indexes, which only storage gets.
    graphs: Option<GraphPlace>,
    checksum: Checksum,
    hurried: bool,
    /// Unix milliseconds, and the stopwatch, as a user's clock may stand still.
    last_read: (i64, u64),
}

#[derive(Default)]
pub struct Snapshots {
    running: Option<RunningSnapshot>,
    /// The bytes that wait for readers other than replicas.
    unread: Rc<Cell<usize>>,
}

impl RunningSnapshot {
    fn due(&self, clock: &Clock, holds_replies: bool) -> i64 {
        let lead = self.pipes.iter().filter_map(Weak::upgrade).map(|pipe| pipe.borrow().len).max();
        match lead {
            None => i64::MIN,
            Some(_) if !self.hurried => i64::MAX,
            Some(lead) if lead < MIN_LEAD.max(memory::used() as usize / LEAD_SHARE) => i64::MIN,
            // Nothing can be read until the snapshot that is waiting has been stored.
            Some(_) if holds_replies => i64::MIN,
            Some(_)
                if clock.microseconds().saturating_sub(self.last_read.1) / 1000 >= READ_TIMEOUT_MS as u64 =>
            {
                i64::MIN
            }
            Some(_) => self.last_read.0 + READ_TIMEOUT_MS,
        }
    }
}

impl Snapshots {
    /// Another reader of the snapshot that has just been started, of which nothing has been read.
    pub fn share(&mut self) -> SnapshotReader {
        let reader = SnapshotReader(Rc::default());
        if let Some(running) = &mut self.running {
            let is_counted = !matches!(running.purpose, Purpose::Replica { .. });
            reader.0.borrow_mut().total = is_counted.then(|| self.unread.clone());
            running.pipes.push(Rc::downgrade(&reader.0));
        }
        reader
    }
}

impl Server {
    /// Whether a snapshot can start now. If not, the one in the way makes haste.
    pub fn make_way_for_snapshot(&mut self) -> bool {
        // All output waits for that compaction, so no other snapshot could be read.
        (!self.saving.is_log_void || !self.saving.enabled || self.is_upgrading())
            && self.make_way_for_compaction()
    }

    pub fn make_way_for_compaction(&mut self) -> bool {
        let Some(running) = &mut self.snapshots.running else { return !self.gate.is_importing() };
        running.hurried = running.purpose != Purpose::Compaction;
        false
    }

    /// The file will hold the data as it is now. [`Server::make_way_for_snapshot`] must have allowed it.
    pub fn start_snapshot(&mut self, purpose: Purpose) -> SnapshotReader {
        let (style, mut opening) = match purpose {
            Purpose::Export { is_streamed: false } => (Style::Portable, Vec::new()),
            _ => (Style::Compact, rdb::header(rdb::NEWEST_VERSION)),
        };
        if let Purpose::Replica { database } = purpose {
            rdb::write_auxiliary(&mut opening, b"repl-stream-db", database.to_string().as_bytes());
        }
        let libraries = self.scripts.library_sources();
        for source in &libraries {
            rdb::write_library(&mut opening, source);
        }
        let opening_code = match (libraries.is_empty(), self.catalog.is_empty()) {
            (false, _) => rdb::LIBRARY,
            (true, false) => rdb::AUXILIARY,
            (true, true) => 0,
        };
        if matches!(purpose, Purpose::Export { .. }) {
            self.catalog.write_requirement(&mut opening);
        }
        self.catalog.write_fields(&mut opening);
        if purpose == Purpose::Compaction {
            self.notes.write_fields(&mut opening);
        }
        self.keys.start_snapshot(style);
        let last_read = (self.keys.clock.read(), self.keys.clock.microseconds());
        self.snapshots.running = Some(RunningSnapshot {
            purpose,
            pipes: Vec::new(),
            opening,
            opening_code,
            graphs: (purpose == Purpose::Compaction).then(GraphPlace::default),
            checksum: Checksum::default(),
            hurried: false,
            last_read,
        });
        self.snapshots.share()
    }

    /// The next piece, which is of about `bytes` or more unless it was written earlier.
    pub fn read_snapshot(&mut self, reader: &SnapshotReader, bytes: usize) -> Rc<Vec<u8>> {
        if let Some(running) = self.snapshots.running.as_mut().filter(|_| !reader.is_written()) {
            running.last_read = (self.keys.clock.read(), self.keys.clock.microseconds());
        }
        if reader.0.borrow().pieces.is_empty() && !reader.is_done() {
            self.advance_snapshot(bytes);
        }
        let pipe = &mut *reader.0.borrow_mut();
        let piece = pipe.pieces.pop_front().unwrap_or_default();
        pipe.set_len(pipe.len - piece.len());
        piece
    }

    /// When the running snapshot needs a slice that no reader will ask for.
    #[inline]
    pub(super) fn snapshot_due(&self) -> i64 {
        self.snapshots
            .running
            .as_ref()
            .map_or(i64::MAX, |it| it.due(&self.keys.clock, self.saving.is_log_void))
    }

    /// The memory that is in use only until snapshots have been written and read. Evicting would not free it.
    #[inline]
    pub(super) fn snapshot_backlog(&self) -> usize {
        self.keys.snapshot_backlog() + self.snapshots.unread.get()
    }

    /// Exports that nobody reads would otherwise come to hold a copy of the data each.
    pub(super) fn cut_off_slow_exports(&mut self) {
        if memory::used() <= self.memory_ceiling() || self.snapshot_backlog() < MIN_LEAD {
            return;
        }
        for reader in self.clients.iter().filter_map(|(_, client)| client.export.as_ref()) {
            if reader.waiting() >= MIN_LEAD
                || !reader.is_written() && self.keys.snapshot_backlog() >= MIN_LEAD
            {
                reader.0.take();
                reader.0.borrow_mut().is_cut_off = true;
            }
        }
        if let Some(running) = &mut self.snapshots.running {
            running.pipes.retain(|pipe| pipe.upgrade().is_some_and(|pipe| !pipe.borrow().is_cut_off));
        }
    }

    pub(super) fn advance_snapshot(&mut self, bytes: usize) {
        let Some(mut running) = self.snapshots.running.take() else { return };
        running.graphs.take_if(|place| !self.save_graphs(place, &mut running.opening));
        let (mut piece, newest_code) =
            if running.graphs.is_some() { (Vec::new(), None) } else { self.keys.continue_snapshot(bytes) };
        piece.splice(..0, running.opening.drain(..));
        running.checksum.update(&piece);
        let header = newest_code.map(|code| match running.purpose {
            Purpose::Export { is_streamed: false } => {
                rdb::header(rdb::version_of(code).max(rdb::version_of(running.opening_code)))
            }
            _ => Vec::new(),
        });
        if let Some(header) = &header {
            rdb::write_footer(&mut piece, header, running.checksum.clone());
        }
        piece.shrink_to_fit();
        let piece = Rc::new(piece);
        for pipe in running.pipes.iter().filter_map(Weak::upgrade) {
            let pipe = &mut *pipe.borrow_mut();
            pipe.set_len(pipe.len + piece.len());
            pipe.pieces.push_back(piece.clone());
            pipe.header.clone_from(&header);
        }
        if header.is_some() {
            self.feed_replicas_soon();
        }
        self.snapshots.running = header.is_none().then_some(running);
    }
}
