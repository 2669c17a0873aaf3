//! The indexes that are in memory, and the slices in which they catch up.
//!
//! An index is built when a command first needs it, and from then on follows the keys. A search first lets it catch up a
//! little. If that is not enough, the search is put off until the ticks have done the rest.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::backlog::Listener;
use super::open_index::{OpenIndex, graph_name};
use super::records;
use super::tracking::Tracked;
use crate::data::Data;
use crate::parts::Parts;
use crate::resp::{Args, Error, Outcome};
use crate::server::catalog::{parts_in, write_graph_piece};
use crate::server::indexing::{GraphPlace, Indexer};
use crate::server::{Handle, Pace, Server, StoredCommand};
use crate::{table, work};

/// A slice ends with its time, or with its work where the clock stands still.
const SLICE_MICROSECONDS: u64 = 2500;
const SLICE_WORK: usize = 400_000;
/// What all searches between two ticks may do, and what each may do even beyond that.
const SEARCH_WORK: usize = 150_000;
const WORK_PER_READING: usize = 5000;
const WORK_PER_LINKING: usize = 10_000;
/// Graphs are stored again when they have gained this many vectors, and an eighth of all.
const MIN_UNSAVED_LINKS: usize = 500;

const OUT_OF_MEMORY: Error = Error::new("OOM the index does not fit in memory: delete some keys, or drop it");

pub type Shared = Rc<RefCell<OpenIndex>>;

pub const MAX_CURSORS_PER_INDEX: usize = 128;

/// The cursors of aggregations, whose code is in another part.
pub trait OpenCursors: Any {
    /// Drops those that have been idle for too long, or have lost their index.
    fn sweep(&self, s: &mut Server);

    /// How many there are in all, and of one index.
    fn counts(&self, index: &Shared) -> [usize; 2];
}

#[derive(Default)]
pub struct Indexes {
    open: RefCell<Vec<Shared>>,
    /// What searches have spent since the last slice.
    spent: Cell<usize>,
    /// Which index comes first in the next slice.
    turn: Cell<usize>,
    pub tracked: Tracked,
    pub cursors: OnceCell<Rc<dyn OpenCursors>>,
}

/// What is left of a slice.
pub struct Slice {
    work: usize,
    /// The work at which it next reads the clock.
    next_reading: usize,
    end: Option<u64>,
}

impl Slice {
    fn of(work: usize) -> Self {
        Self { work, next_reading: work.saturating_sub(WORK_PER_READING), end: None }
    }

    pub fn is_over(&self) -> bool {
        self.work == 0
    }

    pub fn spend(&mut self, s: &Server, work: usize) {
        work::count(work);
        if self.work == usize::MAX {
            return;
        }
        self.work = self.work.saturating_sub(work);
        if self.work <= self.next_reading {
            self.next_reading = self.work.saturating_sub(WORK_PER_READING);
            let now = s.keys.clock.microseconds();
            if now >= *self.end.get_or_insert(now + SLICE_MICROSECONDS) {
                self.work = 0;
            }
        }
    }
}

/// Returns whether the index can be searched.
fn catch_up(s: &mut Server, open: &mut OpenIndex, slice: &mut Slice) -> bool {
    let Some(first) = open.step(s) else { return true };
    let started = s.keys.clock.microseconds();
    slice.spend(s, first);
    // A search that waits must not be outrun by writes.
    let added = open.backlog.borrow().added;
    let mut owed = open.awaited_at.map_or(0, |then| (added - then) * 5 / 4);
    let mut is_ready = false;
    while !is_ready && (!slice.is_over() || owed > 0) {
        owed = owed.saturating_sub(1);
        match open.step(s) {
            Some(work) => slice.spend(s, work),
            None => is_ready = true,
        }
    }
    open.estimate_garbage(is_ready);
    open.awaited_at = open.awaited_at.map(|_| open.backlog.borrow().added);
    open.microseconds += s.keys.clock.microseconds().saturating_sub(started);
    is_ready
}

pub fn needs_part(missing: Parts) -> Error {
    missing.request();
    missing.refusal().unwrap_or_else(|| {
        let lead =
            "ERR a transaction cannot wait for a part of the engine to load: open the store with preload: ['";
        Error::quoting(lead, missing.name().as_bytes(), "']")
    })
}

/// Returns whether the current command, which `args` are the words of, has been put off until these parts arrive.
pub fn wait_for_parts(s: &mut Server, parts: Parts, args: Args) -> Outcome<bool> {
    match table::find(args[0]) {
        _ if parts.missing().is_empty() => Ok(false),
        Some(command) if s.may_block() => s.wait_for_parts(parts, command, args),
        _ => Err(needs_part(parts.missing())),
    }
}

/// An index may hold keys of any node.
pub fn check_place(s: &Server) -> Outcome {
    if s.is_cluster() {
        return Err("ERR a cluster's node has no search, since it could answer only for its own keys".into());
    }
    Ok(())
}

impl Indexes {
    pub fn of(s: &mut Server) -> Rc<Self> {
        let indexer = s.indexing.indexer.get_or_insert_with(|| Rc::new(Self::default())).clone();
        (indexer as Rc<dyn Any>).downcast().expect("there is one kind of indexer")
    }

    /// Drops those that no longer follow from the catalog or the keys. Whoever needs one opens it again.
    fn drop_stale(&self, s: &mut Server) {
        let has_new_catalog = std::mem::take(&mut s.indexing.has_new_catalog);
        let all = &mut *self.open.borrow_mut();
        for place in (0..all.len()).rev() {
            let open = all[place].borrow();
            let is_stale = open.backlog.borrow().is_void || has_new_catalog && !open.follows_catalog(s);
            drop(open);
            if is_stale {
                if let Some(open) = Rc::into_inner(all.remove(place)) {
                    open.into_inner().discard(s);
                }
                if all.is_empty() {
                    s.keys.remove_observer::<Listener>();
                }
                s.indexing.may_resume = true;
                self.tracked.note_change(None);
            }
        }
        if has_new_catalog {
            self.tracked.note_change(None);
        }
    }

    /// The index of this name or alias, which may be behind the keys. `None` if the current command, which `args` are the
    /// words of, has been put off.
    pub fn open(&self, s: &mut Server, name: &[u8], args: Args) -> Outcome<Option<Shared>> {
        check_place(s)?;
        self.drop_stale(s);
        let find = |name: &[u8]| self.open.borrow().iter().find(|open| open.borrow().name == name).cloned();
        if let Some(open) = find(name) {
            return Ok(Some(open));
        }
        let (name, record) = records::find(&s.catalog, name)?;
        if let Some(open) = find(name) {
            return Ok(Some(open));
        }
        let (name, record) = (name.to_vec(), record.to_vec());
        if wait_for_parts(s, parts_in(*record.first().unwrap_or(&0)), args)? {
            return Ok(None);
        }
        let open = Rc::new(RefCell::new(OpenIndex::new(s, name, record)?));
        let all = &mut *self.open.borrow_mut();
        all.push(open.clone());
        let backlogs = all.iter().map(|open| Rc::downgrade(&open.borrow().backlog)).collect();
        s.keys.add_observer(Listener { backlogs, progress: s.indexing.progress.clone() });
        s.indexing.progress.has_work.set(true);
        Ok(Some(open))
    }

    /// As [`Indexes::open`], for an index that shows every write so far. It stays so until the command changes a key.
    pub fn ready(&self, s: &mut Server, name: &[u8], args: Args) -> Outcome<Option<Shared>> {
        let Some(shared) = self.open(s, name, args)? else { return Ok(None) };
        let mut open = shared.borrow_mut();
        open.note_expired(s);
        let command = if s.may_block() { table::find(args[0]) } else { None };
        let allowed = SEARCH_WORK.saturating_sub(self.spent.get()).max(WORK_PER_READING);
        let mut slice = Slice::of(if command.is_some() { allowed } else { usize::MAX });
        let changes = open.index.documents.changes;
        let is_ready = catch_up(s, &mut open, &mut slice);
        self.spent.set(self.spent.get() + allowed.saturating_sub(slice.work));
        if open.index.documents.changes != changes || !is_ready {
            self.tracked.note_change(Some(&open.name));
            s.indexing.progress.has_work.set(true);
        }
        if open.lacks_memory {
            return Err(OUT_OF_MEMORY);
        } else if let Some(command) = command.filter(|_| !is_ready) {
            let added = open.backlog.borrow().added;
            open.awaited_at.get_or_insert(added);
            s.wait_for_index(command, args);
        }
        drop(open);
        Ok(is_ready.then_some(shared))
    }

    /// Whether a search of this index would have nothing to wait for. It opens the index if need be.
    pub fn is_ready(&self, s: &mut Server, name: &[u8], slice: &mut Slice) -> bool {
        match self.open(s, name, &[b""]) {
            Ok(Some(open)) => catch_up(s, &mut open.borrow_mut(), slice),
            _ => true,
        }
    }

    /// Returns whether any has more to link.
    fn link_vectors(s: &mut Server, all: &[Shared], slice: &mut Slice) -> bool {
        for open in all {
            let open = &mut *open.borrow_mut();
            while open.link_vectors() {
                slice.spend(s, WORK_PER_LINKING);
                if slice.is_over() {
                    return true;
                }
            }
            if open.unsaved_links >= MIN_UNSAVED_LINKS + open.index.documents.count() / 8 {
                open.unsaved_links = 0;
                s.saving.requested |= s.saving.enabled;
            }
        }
        false
    }
}

impl Indexer for Indexes {
    fn advance(&self, s: &mut Server, pace: Pace) {
        // A replay does not see what has expired.
        if s.keys.replaying {
            return;
        }
        s.indexing.progress.has_work.set(false);
        self.spent.set(0);
        self.drop_stale(s);
        if let Some(cursors) = self.cursors.get() {
            cursors.sweep(s);
        }
        let mut slice = Slice::of(if pace == Pace::AtOnce { usize::MAX } else { SLICE_WORK });
        let all = self.open.borrow().clone();
        let first = self.turn.replace(self.turn.get().wrapping_add(1));
        let mut is_behind = false;
        for place in 0..all.len() {
            let open = &mut *all[first.wrapping_add(place) % all.len()].borrow_mut();
            let changes = open.index.documents.changes;
            let is_ready = catch_up(s, open, &mut slice);
            s.indexing.may_resume |= is_ready && open.awaited_at.take().is_some();
            is_behind |= !is_ready;
            if open.index.documents.changes != changes {
                self.tracked.note_change(Some(&open.name));
            }
        }
        s.indexing
            .progress
            .reclaimable
            .set(all.iter().map(|it| it.borrow().backlog.borrow().reclaimable()).sum());
        s.report_notices();
        let is_done = pace == Pace::InSlices
            && self.tracked.check(s, self, &mut slice)
            && !is_behind
            && !s.indexing.may_resume
            && !Self::link_vectors(s, &all, &mut slice);
        if !is_done {
            s.indexing.progress.has_work.set(true);
        }
    }

    fn save_graphs(&self, place: &mut GraphPlace, out: &mut Vec<u8>) -> bool {
        let mut graph = 0;
        for open in self.open.borrow().iter() {
            let open = &mut *open.borrow_mut();
            if open.backlog.borrow().is_void {
                continue;
            }
            for (field, vectors) in open.index.vectors() {
                if graph == place.graph {
                    if place.cursor == 0 {
                        open.unsaved_links = 0;
                    }
                    let mut piece = Vec::new();
                    let next = vectors.save(place.cursor, &mut piece);
                    place.cursor = next.unwrap_or(0);
                    place.graph += usize::from(next.is_none());
                    if !piece.is_empty() {
                        write_graph_piece(out, &graph_name(&open.name, field), &piece);
                        return true;
                    }
                }
                graph += 1;
            }
        }
        false
    }

    fn fingerprint(&self, s: &mut Server, client: Handle, search: &StoredCommand) -> u64 {
        self.tracked.fingerprint(s, client, search)
    }
}
