//! What the server knows of search indexes, which `src/search` keeps: when they need a slice, and who waits for them.

use std::cell::Cell;
use std::rc::Rc;

use super::catalog::write_graph_piece;
use super::missing_parts::without_handler;
use super::{Handle, Pace, Reason, Server, StoredCommand, handlers};
use crate::resp::{Args, Outcome, Reply};
use crate::table::Command;

pub trait Indexer: std::any::Any {
    /// Does one slice of the work that is left, or all that a search would wait for.
    fn advance(&self, s: &mut Server, pace: Pace);

    /// Appends the next piece of the graphs to a snapshot, and moves `place` on. Returns `false` after the last.
    fn save_graphs(&self, place: &mut GraphPlace, out: &mut Vec<u8>) -> bool;

    /// Runs a search for a connection, and gives a number that differs if the result does.
    fn fingerprint(&self, s: &mut Server, client: Handle, search: &StoredCommand) -> u64;
}

/// How far a snapshot has come with the graphs.
#[derive(Default)]
pub struct GraphPlace {
    /// Of those that no index has taken yet.
    kept_pieces: usize,
    pub graph: usize,
    pub cursor: usize,
}

/// Shared with the observer that hears of writes.
#[derive(Default)]
pub struct Progress {
    pub has_work: Cell<bool>,
    /// The memory that indexes hold only because they are behind the keys. Evicting more would not free it.
    pub reclaimable: Cell<usize>,
}

#[derive(Default)]
pub struct Indexing {
    pub indexer: Option<Rc<dyn Indexer>>,
    pub progress: Rc<Progress>,
    /// A live query's search may have a new result.
    pub owes_invalidation: bool,
    /// An index for which a search waits has caught up, or gone.
    pub may_resume: bool,
    /// When the first cursor of an aggregation will have been idle for too long.
    pub cursor_deadline: Option<i64>,
    /// Until the indexer has compared its indexes with the catalog.
    pub has_new_catalog: bool,
}

impl Indexing {
    pub(super) fn note_new_catalog(&mut self) {
        self.has_new_catalog = true;
        self.progress.has_work.set(self.indexer.is_some());
    }
}

impl Server {
    pub(super) fn advance_indexes(&mut self, pace: Pace) {
        if self.indexing.cursor_deadline.is_some_and(|deadline| deadline <= self.keys.now()) {
            self.indexing.progress.has_work.set(true);
        }
        if let Some(indexer) = self.indexing.indexer.clone().filter(|_| self.indexing.progress.has_work.get())
        {
            indexer.advance(self, pace);
        }
    }

    /// Puts the current command off until its index has caught up.
    pub fn wait_for_index(&mut self, command: &'static Command, args: Args) {
        self.postpone(Reason::Index, command, args);
    }

    /// If the connection's command waits for an index, runs it now.
    pub fn hurry_search(&mut self, handle: Handle) {
        if self.gate.is_waiting(handle, Reason::Index) && !self.gate.has_job() {
            self.advance_indexes(Pace::AtOnce);
            self.resume(Reason::Index);
        }
    }

    /// Whether each search that the current connection has watched still has the same result.
    pub fn watched_searches_hold(&mut self) -> bool {
        let (watched, indexer) =
            (std::mem::take(&mut self.client().watched_searches), self.indexing.indexer.clone());
        watched.iter().all(|(search, then)| {
            indexer.as_ref().is_some_and(|indexer| indexer.fingerprint(self, self.current, search) == *then)
        })
    }

    /// Runs a read for a connection without counting, showing or logging it. It cannot wait.
    pub fn run_unseen(&mut self, client: Handle, command: &Command, args: Args, out: &mut Reply) -> Outcome {
        let current = std::mem::replace(&mut self.current, client);
        self.nesting += 1;
        out.limit = self.reply_limit;
        let outcome = match handlers::of(command) {
            Some(run) => run(self, args, out),
            None => Err(without_handler(command, args)),
        };
        self.nesting -= 1;
        self.current = current;
        outcome
    }

    /// Returns `false` once the snapshot has all the graphs.
    pub(super) fn save_graphs(&self, place: &mut GraphPlace, out: &mut Vec<u8>) -> bool {
        if let Some((name, piece)) = self.catalog.saved_graphs.get(place.kept_pieces) {
            write_graph_piece(out, name, piece);
            place.kept_pieces += 1;
            return true;
        }
        self.indexing.indexer.as_ref().is_some_and(|indexer| indexer.save_graphs(place, out))
    }
}
