//! Consumer groups, and how far they have read.

use super::{Id, Name, Named, PendingList, Stream};

#[derive(Clone, Default)]
pub struct Group {
    pub last_delivered: Id,
    /// How many of all the entries ever added lie at or before `last_delivered`, if that is known.
    pub entries_read: Option<i64>,
    pub consumers: Named<Consumer>,
    pub pending: PendingList,
}

/// Times are Unix milliseconds.
#[derive(Clone)]
pub struct Consumer {
    /// When it last tried to read or claim.
    pub seen: i64,
    /// When it last got a pending entry, or [`Consumer::NEVER`].
    pub active: i64,
}

impl Consumer {
    pub const NEVER: i64 = -1;

    pub fn new(now: i64) -> Self {
        Self { seen: now, active: Self::NEVER }
    }
}

impl Group {
    /// Notes that a consumer, which may be new, was seen. Returns its name to share with its entries.
    pub fn see(&mut self, consumer: &[u8], now: i64) -> Name {
        let (name, consumer) = self.consumers.get_or_insert(consumer, Consumer::new(now));
        consumer.seen = now;
        name.clone()
    }

    /// Returns how many pending entries went with it.
    pub fn remove_consumer(&mut self, name: &[u8]) -> Option<usize> {
        self.consumers.remove(name)?;
        let ids: Vec<Id> = self.pending.range_of(name, Id::MIN, Id::MAX).map(|it| it.id).collect();
        for id in &ids {
            self.pending.remove(*id);
        }
        Some(ids.len())
    }
}

/// What a stream knows of its past, from which it tells a group's place without counting entries.
#[derive(Clone, Copy)]
pub struct History {
    len: i64,
    added: i64,
    first: Id,
    last: Id,
    max_deleted: Id,
}

impl History {
    pub fn of(stream: &Stream) -> Self {
        Self {
            len: stream.entries.len() as i64,
            added: stream.entries_added,
            first: stream.first_id(),
            last: stream.last_id,
            max_deleted: stream.max_deleted_id,
        }
    }

    fn has_gaps_from(&self, id: Id) -> bool {
        self.len > 0 && self.max_deleted != Id::MIN && id <= self.max_deleted
    }

    /// How many of the entries ever added lie at or before `id`, where that follows from the stream's ends.
    pub fn entries_through(&self, id: Id) -> Option<i64> {
        if self.added == 0 || self.len == 0 && id <= self.last {
            return Some(self.added);
        }
        if id != Id::MIN && id < self.max_deleted || id > self.last {
            return None;
        }
        if id == self.last {
            return Some(self.added);
        }
        let has_no_gaps = self.max_deleted == Id::MIN || self.max_deleted < self.first;
        (has_no_gaps && id <= self.first)
            .then(|| self.added.wrapping_sub(self.len - i64::from(id == self.first)))
    }

    /// Moves a group on to the next entry.
    pub fn advance(&self, group: &mut Group, id: Id) {
        let from = std::mem::replace(&mut group.last_delivered, id);
        match group.entries_read {
            Some(read) if from >= self.first && !self.has_gaps_from(from) => {
                group.entries_read = Some(read.wrapping_add(1));
            }
            _ if self.added != 0 => group.entries_read = self.entries_through(id),
            _ => {}
        }
    }

    /// How many entries the group has yet to read, if that is known.
    pub fn lag(&self, group: &Group) -> Option<i64> {
        let at = group.last_delivered;
        if self.added == 0 || self.len == 0 {
            return Some(0);
        }
        if at < self.first && self.max_deleted < self.first {
            return Some(self.len);
        }
        let read =
            group.entries_read.filter(|_| !self.has_gaps_from(at)).or_else(|| self.entries_through(at))?;
        Some(self.added.wrapping_sub(read))
    }
}
