//! A log of entries with growing IDs, and the groups that consume it.

mod entries;
mod group;
mod id;
mod idempotency;
mod named;
mod node;
mod pending;
#[cfg(test)]
mod tests;

pub use entries::{Entries, MAX_ENTRY_SIZE, Threshold, Trim};
pub use group::{Consumer, Group, History};
pub use id::{Id, IdText};
pub use idempotency::{Idempotency, Retention, content_id};
pub use named::{Name, Named};
pub use node::{Entry, Node};
pub use pending::{Pending, PendingList};

use crate::types::limits::Limits;

#[derive(Clone, Default)]
pub struct Stream {
    pub entries: Entries,
    /// At least the ID of any live entry.
    pub last_id: Id,
    /// Trimming does not count as deleting.
    pub max_deleted_id: Id,
    pub entries_added: i64,
    pub groups: Named<Group>,
    pub idempotency: Idempotency,
}

/// What the removal of an entry does about the groups that still need it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum References {
    /// It stays pending.
    #[default]
    Keep,
    /// It is no longer pending.
    Delete,
    /// It is not removed until every group has read and acknowledged it.
    Respect,
}

impl References {
    /// Returns whether the entry may go.
    pub fn release(self, groups: &mut Named<Group>, id: Id) -> bool {
        match self {
            Self::Keep => true,
            Self::Delete => {
                groups.values_mut().for_each(|group| drop(group.pending.remove(id)));
                true
            }
            Self::Respect => {
                groups.values().all(|it| it.last_delivered >= id && it.pending.get(id).is_none())
            }
        }
    }
}

pub struct Trimmed {
    pub count: usize,
    /// Removes the same entries, however they are divided into nodes.
    pub exactly: Threshold,
}

impl Stream {
    /// 0-0 without entries.
    pub fn first_id(&self) -> Id {
        self.entries.first().map_or(Id::MIN, |entry| entry.id)
    }

    /// `id` must be greater than `last_id`.
    pub fn add(&mut self, id: Id, pairs: &[&[u8]], limits: &Limits) {
        self.entries.push(id, pairs, limits);
        self.last_id = id;
        self.entries_added = self.entries_added.wrapping_add(1);
    }

    pub fn delete(&mut self, id: Id) -> bool {
        let existed = self.entries.remove(id);
        if existed {
            self.max_deleted_id = self.max_deleted_id.max(id);
        }
        existed
    }

    pub fn trim(&mut self, trim: Trim, references: References) -> Trimmed {
        let mut last_removed = Id::MIN;
        let mut may_remove = |id| {
            let released = references.release(&mut self.groups, id);
            if released {
                last_removed = id;
            }
            released
        };
        let count = self.entries.trim(trim, (references != References::Keep).then_some(&mut may_remove));
        let exactly = match references {
            References::Respect => last_removed.next().map_or(Threshold::MaxLen(0), Threshold::MinId),
            _ => Threshold::MaxLen(self.entries.len()),
        };
        Trimmed { count, exactly }
    }
}
