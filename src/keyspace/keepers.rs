//! Who must see an entry before it changes: a running snapshot, or an undo log. Never both.

use super::large_values::LargeValues;
use super::snapshot::{Progress, Snapshot};
use super::{Entry, Undo};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    /// The value stays, and may change in place.
    Edit,
    /// The value goes. A keeper may take it, and leave an empty one of its type.
    Loss,
}

#[derive(Default)]
pub(super) struct Keepers {
    pub snapshot: Option<Box<Snapshot>>,
    pub undo: Option<Box<Undo>>,
    pub large: LargeValues,
}

impl Keepers {
    #[inline(always)]
    pub fn any(&self) -> bool {
        self.snapshot.is_some() | self.undo.is_some()
    }

    /// `epoch` and `progress` are those of the entry's database.
    #[inline(always)]
    pub fn before_change(
        &mut self,
        database: usize,
        epoch: bool,
        progress: &Option<Progress>,
        entry: &mut Entry,
        change: Change,
    ) {
        if self.any() {
            self.show(database, epoch, progress, entry, change);
        }
    }

    #[inline(never)]
    fn show(
        &mut self,
        database: usize,
        epoch: bool,
        progress: &Option<Progress>,
        entry: &mut Entry,
        change: Change,
    ) {
        if let Some((snapshot, progress)) = self.snapshot.as_mut().zip(*progress)
            && entry.epoch() != epoch
        {
            snapshot.write(&mut self.large, progress, Some(database), entry);
        } else if let Some(undo) = &mut self.undo {
            undo.before_change(&mut self.large, database, entry, change);
        }
        if change == Change::Loss {
            self.large.take_over(database, entry);
        }
    }
}
