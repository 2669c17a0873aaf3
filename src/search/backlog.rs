//! The keys that have changed since an index last looked at them.
//!
//! A write only notes its key here. The index reads the key later, once however often it has changed, and in the order of
//! the last writes, since that order settles ties in a search.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use super::definition::Definition;
use crate::keyspace::{Change, Observer};
use crate::server::indexing::Progress;
use crate::types::blob::Blob;
use crate::types::table::Table;

const BYTES_PER_TASK: usize = 64;
/// Beyond so many RENAMEs that wait, a renamed document becomes the newest.
const MAX_RENAMES: usize = 64;

pub enum Task {
    Index(Blob),
    /// The document keeps its number.
    Rename {
        from: Blob,
        to: Blob,
    },
}

pub struct Backlog {
    definition: Rc<Definition>,
    /// A key's tail is its task's serial number.
    tasks: VecDeque<(u64, Task)>,
    /// Each key that waits, as in its last task. Its earlier ones are skipped.
    waiting: Table<Blob>,
    /// How many tasks there have ever been.
    pub added: u64,
    /// The notices of changed keys that are still to come for a RENAME which has its task.
    renamed: Vec<Blob>,
    /// Both names of each RENAME that waits.
    renaming: Vec<Blob>,
    /// All keys have been replaced, so the index must start again.
    pub is_void: bool,
    /// How many of the index's documents have gone or are about to, and roughly what each takes until it is renumbered.
    pub garbage: usize,
    pub bytes_per_document: usize,
}

impl Backlog {
    pub fn new(definition: Rc<Definition>) -> Self {
        Self {
            definition,
            tasks: VecDeque::new(),
            waiting: Table::default(),
            added: 0,
            renamed: Vec::new(),
            renaming: Vec::new(),
            is_void: false,
            garbage: 0,
            bytes_per_document: 0,
        }
    }

    pub fn has_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// The memory that will be free once the index has caught up and been renumbered.
    pub fn reclaimable(&self) -> usize {
        BYTES_PER_TASK * self.tasks.len() + self.bytes_per_document * self.garbage
    }

    #[inline]
    pub fn covers(&self, key: &[u8]) -> bool {
        self.definition.prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    fn note_waiting(&mut self, key: &[u8], serial: u64) -> Task {
        let blob = Blob::new(key, &serial.to_le_bytes());
        match self.waiting.get_mut(key) {
            Some(earlier) => *earlier = blob.clone(),
            None => _ = self.waiting.insert(blob.clone()),
        }
        Task::Index(blob)
    }

    fn add(&mut self, task: Task) {
        self.tasks.push_back((self.added, task));
        self.added += 1;
    }

    /// `has_document` is whether the index may have one for the key.
    pub fn push(&mut self, key: &[u8], has_document: bool) {
        if matches!(self.tasks.back(), Some((_, Task::Index(last))) if last.key() == key) {
            return;
        }
        let known = self.waiting.len();
        let task = self.note_waiting(key, self.added);
        self.add(task);
        self.garbage += usize::from(has_document && self.waiting.len() > known);
        // A caller that writes the same keys over and over, and never yields, must not fill the memory.
        if self.added.is_multiple_of(1 << 16) && self.tasks.len() > 4 * self.waiting.len() {
            for (serial, task) in std::mem::take(&mut self.tasks) {
                if !self.is_superseded(&task) {
                    self.tasks.push_back((serial, task));
                }
            }
        }
    }

    fn is_superseded(&self, task: &Task) -> bool {
        matches!(task, Task::Index(key) if self.waiting.get(key.key()).is_none_or(|last| last.tail() != key.tail()))
    }

    /// The inner `None` is a task that a later one has made needless.
    pub fn pop(&mut self) -> Option<Option<Task>> {
        let Some((_, task)) = self.tasks.pop_front() else {
            self.renaming.clear();
            if self.tasks.capacity() > 1024 {
                self.tasks = VecDeque::new();
            }
            return None;
        };
        if self.is_superseded(&task) {
            return Some(None);
        } else if let Task::Index(key) = &task {
            self.waiting.remove(key.key());
        }
        Some(Some(task))
    }

    fn rename(&mut self, from: &[u8], to: &[u8]) {
        // Tasks read the keys as they are in the end, so a chain of names would mix up their documents.
        if self.renaming.len() == 2 * MAX_RENAMES
            || self.renaming.iter().any(|it| [from, to].contains(&it.key()))
        {
            return;
        }
        self.garbage += 1;
        let serial = self.waiting.get(from).and_then(|key| key.tail().first_chunk().copied());
        let (from, to) = (Blob::new(from, b""), Blob::new(to, b""));
        match serial.map(u64::from_le_bytes) {
            // The new name takes the old one's turn.
            Some(serial) => {
                let place = self.tasks.partition_point(|(other, _)| *other < serial);
                self.tasks[place].1 = self.note_waiting(to.key(), serial);
                let task = self.note_waiting(from.key(), self.added);
                self.add(task);
            }
            None => {
                self.waiting.remove(to.key());
                self.renaming.extend([from.clone(), to.clone()]);
                self.add(Task::Rename { from: from.clone(), to: to.clone() });
            }
        }
        self.renamed = vec![to, from];
    }

    fn hear(&mut self, change: Change) -> bool {
        match change {
            Change::Key { database: 0, key, old } if self.covers(key) => {
                if self.renamed.pop_if(|next| next.key() == key).is_none() {
                    self.renamed.clear();
                    self.push(key, old.is_some());
                }
            }
            // A filter may depend on the name.
            Change::Rename { database: 0, from, to }
                if self.covers(from) && self.covers(to) && self.definition.filter.is_none() =>
            {
                self.rename(from, to)
            }
            Change::Flush { database: 0, .. } | Change::Fill { database: 0, .. } => self.is_void = true,
            Change::Swap(first, second) if first == 0 || second == 0 => self.is_void = true,
            _ => return false,
        }
        true
    }

    pub fn take_pieces(&mut self) -> impl Iterator<Item = ()> + use<> {
        let tasks = std::mem::take(&mut self.tasks).into_iter().map(drop);
        tasks.chain(std::mem::take(&mut self.waiting).into_entries().map(drop))
    }
}

/// The keyspace's observer, which tells each backlog.
pub struct Listener {
    pub backlogs: Vec<Weak<RefCell<Backlog>>>,
    pub progress: Rc<Progress>,
}

impl Observer for Listener {
    fn before(&mut self, change: Change) {
        let mut reclaimable = 0;
        for backlog in self.backlogs.iter().filter_map(Weak::upgrade) {
            let backlog = &mut *backlog.borrow_mut();
            if backlog.hear(change) {
                self.progress.has_work.set(true);
            }
            reclaimable += backlog.reclaimable();
        }
        self.progress.reclaimable.set(reclaimable);
    }
}
