//! Expiry of the fields of hashes.
//!
//! Each database lists its hashes by their soonest field deadline. A lookup hides all of a hash's fields
//! that are due and removes a slice of them, so no command sees one and none pays for them all.

use super::deadlines::Deadline;
use super::{Entry, Fate, Happening, Keyspace, Notice, Payload, WrongType};
use crate::text::element::Element;
use crate::types::expiring_hash::ExpiringHash;
use crate::types::hash::Hash;
use crate::types::table::Position;
use crate::types::value::Kind;

/// Expired fields that one lookup removes.
const LOOKUP_SLICE: usize = 128;

/// Names of fields among a command's words.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    words: &'a [&'a [u8]],
    stride: usize,
}

impl<'a> Fields<'a> {
    pub fn listed(words: &'a [&'a [u8]]) -> Self {
        Self { words, stride: 1 }
    }

    /// Field, value, field, value…
    pub fn paired(words: &'a [&'a [u8]]) -> Self {
        Self { words, stride: 2 }
    }

    pub fn iter(self) -> impl Iterator<Item = &'a [u8]> {
        self.words.iter().step_by(self.stride).copied()
    }
}

impl Entry {
    #[inline]
    pub(super) fn expiring_hash(&self) -> Option<&ExpiringHash> {
        Hash::of(self.object()?)?.expiring()
    }

    #[inline]
    pub(super) fn field_deadline(&self) -> Option<i64> {
        self.expiring_hash()?.next_deadline()
    }

    /// Whether this is a hash whose every field has expired.
    pub fn has_lost_all_fields(&self, now: i64) -> bool {
        self.expiring_hash().is_some_and(|hash| hash.count_before(now) == hash.stored_len())
    }

    fn expiring_hash_mut(&mut self) -> &mut ExpiringHash {
        self.object_mut().and_then(Hash::of_mut).expect("a hash").make_expiring()
    }
}

impl Keyspace {
    #[inline]
    pub(super) fn index_field_deadline(&mut self, hash: u32, old: Option<i64>, new: Option<i64>) {
        if old != new {
            self.databases[self.selected].field_deadlines.replace(hash, old, new);
            self.earliest_deadline = self.earliest_deadline.min(new.unwrap_or(i64::MAX));
        }
    }

    /// The one place that decides which fields have expired.
    fn hide_due_fields(&mut self, position: Position) -> &ExpiringHash {
        let fields = self.databases[self.selected].table.at_mut(position).expiring_hash_mut();
        let is_due = !self.replaying && fields.next_deadline().is_some_and(|next| next < self.clock.now());
        fields.hide_before(is_due.then(|| self.clock.now()));
        fields
    }

    /// Readies a hash with field deadlines for a command. Returns whether any of it is left.
    #[cold]
    pub(super) fn expire_fields_on_lookup(&mut self, hash: u32, position: Position) -> bool {
        let only_hides = self.only_hides_expired();
        let fields = self.hide_due_fields(position);
        // A hash that a command has just emptied is still there, for that command to delete.
        let is_over = fields.hidden_len() == fields.stored_len().max(1);
        if only_hides {
            return !is_over;
        }
        let most = if is_over { usize::MAX } else { LOOKUP_SLICE };
        let due = fields.hidden().take(most).map(Element::to_vec).collect();
        self.remove_expired_fields(hash, position, due)
    }

    /// Removes up to `budget` expired fields of the hash that `first` stands for, and returns how many.
    pub(super) fn expire_fields_due(&mut self, first: Deadline, budget: usize) -> usize {
        let position = self.database().holder_of_field(first).0;
        let due: Vec<_> = self.hide_due_fields(position).hidden().take(budget).map(Element::to_vec).collect();
        let count = due.len();
        self.remove_expired_fields(first.hash, position, due);
        count
    }

    /// `names` are distinct and stored. Returns whether the key is still there.
    fn remove_expired_fields(&mut self, hash: u32, position: Position, names: Vec<Vec<u8>>) -> bool {
        if names.is_empty() {
            return true;
        }
        let database = &mut self.databases[self.selected];
        let entry = database.table.at_mut(position);
        self.observers.before_change(self.selected, database.epoch, &database.progress, entry, Fate::Edit);
        let (key, fields) = (entry.key().into(), entry.expiring_hash_mut());
        let emptied = names.len() == fields.stored_len();
        if emptied {
            let mut entry = self.remove_at(hash, position);
            self.garbage.take_from(&mut entry, self.garbage.lazy.expired);
        } else {
            let old = fields.next_deadline();
            names.iter().for_each(|name| _ = fields.remove(name));
            let new = fields.next_deadline();
            self.index_field_deadline(hash, old, new);
        }
        self.counters.expired_fields += names.len() as u64;
        let happening = Happening::FieldsExpired { names, emptied };
        self.notices.push(Notice { database: self.selected, key, happening });
        !emptied
    }

    /// A replay has no clock, so a hidden field must be gone from the log before a write that names it.
    #[cold]
    fn remove_hidden(&mut self, hash: u32, position: Position, named: Fields) {
        for name in named.iter() {
            if self.hide_due_fields(position).hides(name) {
                self.remove_expired_fields(hash, position, vec![name.to_vec()]);
            }
        }
    }

    #[inline(never)]
    fn open_hash(
        &mut self,
        key: &[u8],
        create: bool,
        named: Fields,
    ) -> Result<Option<(u32, &mut Hash)>, WrongType> {
        let lookup = self.look_up(key);
        let position = match lookup.position {
            Some(position) => position,
            None if create => self.create(lookup.hash, key, Payload::Object(Hash::default().into()), None),
            None => return Ok(None),
        };
        if self.databases[self.selected].table.at_mut(position).expiring_hash().is_some() {
            self.remove_hidden(lookup.hash, position, named);
        }
        let hash =
            self.change_at(position, Fate::Edit).object_mut().and_then(Hash::of_mut).ok_or(WrongType)?;
        Ok(Some((lookup.hash, hash)))
    }

    /// The only way to change a hash, since it keeps the list of field deadlines true. `edit` keeps to
    /// the `named` fields. A caller that leaves the hash empty must delete its key.
    #[inline]
    pub fn edit_hash<R>(
        &mut self,
        key: &[u8],
        create: bool,
        named: Fields,
        edit: impl FnOnce(&mut Hash) -> R,
    ) -> Result<Option<R>, WrongType> {
        let Some((key_hash, hash)) = self.open_hash(key, create, named)? else { return Ok(None) };
        let old = hash.next_deadline();
        let result = edit(hash);
        let new = hash.next_deadline();
        self.index_field_deadline(key_hash, old, new);
        Ok(Some(result))
    }
}
