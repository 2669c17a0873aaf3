//! An index that is in memory, and the steps that bring it up to date with the keys.
//!
//! Each step is short and returns its work, in units of about ten nanoseconds. Between steps the index may be
//! inconsistent, so nothing searches it until no step is left.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::backlog::{Backlog, Task};
use super::definition::Definition;
use super::index::Index;
use super::index::column::Contents;
use super::records::{self, Synonyms};
use super::source::Source;
use crate::parts::register_in;
use crate::resp::Outcome;
use crate::server::Server;
use crate::types::value::Pieces;

/// Whether a key passes an index's FILTER.
pub type Filter = Box<dyn Fn(&Definition, &[u8], Source) -> bool>;
type NewFilter = fn(&Definition, &[u8]) -> Outcome<Filter>;

thread_local! {
    static NEW_FILTER: Cell<Option<NewFilter>> = const { Cell::new(None) };
}

pub fn register_filters(new: NewFilter) {
    register_in(&NEW_FILTER, new);
}

/// The parts that the definition needs must be there.
pub fn filter_of(definition: &Definition) -> Outcome<Option<Filter>> {
    definition.filter.as_ref().zip(NEW_FILTER.get()).map(|(text, new)| new(definition, text)).transpose()
}

/// An index is renumbered once it has this many numbers of documents that have gone, and one for every three live ones.
const MIN_DEAD: usize = 256;
const WORK_PER_TASK: usize = 30;
const WORK_PER_DOCUMENT: usize = 100;
const WORK_PER_BYTE: usize = 3;

struct Renumbering {
    numbers: Vec<u32>,
    /// Past the last column come the terms.
    column: usize,
    step: usize,
}

pub struct OpenIndex {
    pub name: Vec<u8>,
    /// What the catalog said of it and of its synonyms when it was opened.
    record: Vec<u8>,
    revision: Option<Vec<u8>>,
    pub index: Index,
    filter: Option<Filter>,
    pub backlog: Rc<RefCell<Backlog>>,
    /// While it goes through the keys that were there before it: the cursor.
    pub scan: Option<u64>,
    /// The pieces of stored graphs that it has yet to load, each with its field, the next one last.
    stored_pieces: Vec<(usize, Vec<u8>)>,
    /// Its vectors may yet find their places in a stored graph.
    is_loading: bool,
    renumbering: Option<Renumbering>,
    /// It has stopped short, since the store could not safely take more.
    pub lacks_memory: bool,
    /// How many numbers its documents had when its memory was last measured.
    measured_at: usize,
    /// Up to when it knows what has expired.
    expired_until: i64,
    /// While a search waits for it: [`Backlog::added`] at the last slice.
    pub awaited_at: Option<u64>,
    /// The vectors that have been linked since its graphs were last stored.
    pub unsaved_links: usize,
    pub uses: Cell<usize>,
    /// By dialect.
    pub dialects: Cell<[bool; 4]>,
    pub microseconds: u64,
}

/// The name under which a field's graph is stored.
pub fn graph_name(index: &[u8], field: usize) -> Vec<u8> {
    [&[records::INDEX], index, &(field as u16).to_le_bytes()].concat()
}

impl OpenIndex {
    /// The parts that the record names must be there.
    pub fn new(s: &mut Server, name: Vec<u8>, record: Vec<u8>) -> Outcome<Self> {
        let definition = Rc::new(records::decode(&record)?);
        if let missing = definition.parts().missing()
            && !missing.is_empty()
        {
            return Err(super::indexes::needs_part(missing));
        }
        let mut index = Index::new(definition.clone());
        let mut stored_pieces = Vec::new();
        for (field, _) in index.vectors() {
            let graph = graph_name(&name, field);
            let own = s.catalog.saved_graphs.extract_if(.., |(owner, _)| *owner == graph);
            stored_pieces.extend(own.map(|(_, piece)| (field, piece)));
        }
        stored_pieces.reverse();
        Ok(Self {
            revision: s.catalog.get(&records::name_of(records::REVISION, &name)).map(Vec::from),
            name,
            record,
            index,
            filter: filter_of(&definition)?,
            backlog: Rc::new(RefCell::new(Backlog::new(definition))),
            scan: Some(0),
            stored_pieces,
            is_loading: true,
            renumbering: None,
            lacks_memory: false,
            measured_at: 0,
            expired_until: s.keys.now(),
            awaited_at: None,
            unsaved_links: 0,
            uses: Cell::new(0),
            dialects: Cell::default(),
            microseconds: 0,
        })
    }

    pub fn follows_catalog(&self, s: &Server) -> bool {
        let record = |kind| s.catalog.get(&records::name_of(kind, &self.name));
        record(records::INDEX) == Some(&self.record) && record(records::REVISION) == self.revision.as_deref()
    }

    /// A key may have expired and still be there: in a replica, during a pause, or until the next tick.
    pub fn note_expired(&mut self, s: &mut Server) {
        let database = &s.keys.databases()[0];
        if !database.deadlines().is_empty() || !database.field_deadlines().is_empty() {
            let (now, backlog) = (s.keys.now(), &mut *self.backlog.borrow_mut());
            s.keys.databases()[0].visit_expired(self.expired_until, now, &mut |key| {
                if backlog.covers(key) {
                    backlog.push(key, true);
                }
            });
            self.expired_until = now;
        }
    }

    /// `None` once it can be searched.
    pub fn step(&mut self, s: &mut Server) -> Option<usize> {
        if let Some((field, piece)) = self.stored_pieces.pop() {
            if let Contents::Vectors(vectors) = &mut self.index.columns[field].contents {
                vectors.load(&piece);
            }
            return Some(piece.len());
        }
        if self.renumbering.is_some() {
            return Some(self.renumber());
        }
        let documents = &mut self.index.documents;
        if documents.dead() >= MIN_DEAD + documents.count() / 3 {
            let numbers = documents.renumber();
            let work = numbers.len();
            self.renumbering = Some(Renumbering { numbers, column: 0, step: 0 });
            return Some(work);
        }
        self.lacks_memory = s.room() < 0 && (self.scan.is_some() || self.backlog.borrow().has_tasks());
        if self.lacks_memory {
            return None;
        }
        let task = self.backlog.borrow_mut().pop();
        match (task, self.scan) {
            (Some(task), _) => Some(WORK_PER_TASK + task.map_or(0, |task| self.perform(s, task))),
            (None, Some(cursor)) => Some(self.scan_bucket(s, cursor)),
            (None, None) => {
                if std::mem::take(&mut self.is_loading) {
                    self.index.vectors().for_each(|(_, vectors)| vectors.finish_loading());
                }
                self.index.columns.iter_mut().find_map(|column| match &mut column.contents {
                    Contents::Numbers(numbers) => numbers.recode(),
                    _ => None,
                })
            }
        }
    }

    fn scan_bucket(&mut self, s: &Server, cursor: u64) -> usize {
        let backlog = &mut *self.backlog.borrow_mut();
        let next = s.keys.databases()[0].table().scan(cursor, |entry| {
            if backlog.covers(entry.key()) && self.index.documents.find(entry.key()).is_none() {
                backlog.push(entry.key(), false);
            }
        });
        self.scan = (next != 0).then_some(next);
        WORK_PER_DOCUMENT
    }

    fn perform(&mut self, s: &mut Server, task: Task) -> usize {
        let (Task::Index(key) | Task::Rename { to: key, .. }) = &task;
        let key = key.key();
        self.index.remove(key);
        if let Task::Rename { from, .. } = &task
            && let Some(doc) = self.index.documents.find(from.key())
        {
            self.index.documents.name(doc, key);
            return 0;
        }
        // This also hides the fields that have expired.
        if !s.keys.within(0, |keys| keys.contains(key)) {
            return 0;
        }
        let definition = &*self.index.definition;
        let source = Source::of(&s.keys.databases()[0], key, definition.is_on_json);
        let Some(source) =
            source.filter(|it| self.filter.as_ref().is_none_or(|passes| passes(definition, key, *it)))
        else {
            return 0;
        };
        let synonyms = Synonyms::of(&s.catalog, &self.name);
        WORK_PER_DOCUMENT + WORK_PER_BYTE * self.index.add(key, source, synonyms.as_ref())
    }

    fn renumber(&mut self) -> usize {
        let Some(Renumbering { numbers, column, step }) = &mut self.renumbering else { return 0 };
        let work = match self.index.columns.get_mut(*column) {
            Some(column) => column.renumber(*step, numbers),
            None => self.index.terms.renumber(*step, numbers),
        };
        *step += 1;
        if work.is_none() {
            *column += 1;
            *step = 0;
            if *column > self.index.columns.len() {
                let backlog = &mut *self.backlog.borrow_mut();
                backlog.garbage = backlog.garbage.saturating_sub(numbers.len() - self.index.documents.end());
                self.renumbering = None;
            }
        }
        WORK_PER_TASK + work.unwrap_or(0)
    }

    /// Follows some steps. The backlog has had to guess which of its keys had documents.
    pub fn estimate_garbage(&mut self, is_ready: bool) {
        let (backlog, documents) = (&mut *self.backlog.borrow_mut(), &self.index.documents);
        if is_ready {
            backlog.garbage = documents.dead();
        }
        if self.renumbering.is_none()
            && documents.end().abs_diff(self.measured_at) > 16 + self.measured_at / 8
        {
            self.measured_at = documents.end();
            backlog.bytes_per_document = self.index.memory() / documents.end();
        }
    }

    /// A step on its graphs, which no search waits for. Returns whether more is left.
    pub fn link_vectors(&mut self) -> bool {
        let mut has_more = false;
        for (_, vectors) in self.index.vectors() {
            let unlinked = vectors.backlog();
            has_more |= vectors.work();
            self.unsaved_links += unlinked.saturating_sub(vectors.backlog());
        }
        has_more
    }

    pub fn discard(self, s: &mut Server) {
        s.keys.garbage.add(0, Pieces::of(self.backlog.borrow_mut().take_pieces()));
        self.index.discard(&mut s.keys);
    }
}
