//! Replacing whole values, and changing strings, whose encoding depends on their content.

use std::ops::Range;

use super::{Fate, Happening, Keyspace, Lookup, Payload, WrongType};
use crate::text::element::Element;
use crate::types::table::Position;
use crate::types::value::{Kind, Value, ValueRef};

/// What a write does to its key's deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expiry {
    Keep,
    Never,
    At(i64),
}

impl Expiry {
    #[inline]
    fn after(self, old: Option<i64>) -> Option<i64> {
        match self {
            Self::Keep => old,
            Self::Never => None,
            Self::At(deadline) => Some(deadline),
        }
    }
}

impl Keyspace {
    #[inline]
    fn assign(&mut self, lookup: Lookup, key: &[u8], payload: Payload, expiry: Expiry) {
        let Some(position) = lookup.position else {
            self.create(lookup.hash, key, payload, expiry.after(None));
            return;
        };
        let old = self.databases[self.selected].table.at_mut(position);
        if old.object().is_some() || matches!(payload, Payload::Object(_)) {
            return self.assign_object(lookup.hash, position, payload, expiry);
        }
        let entry = self.change_at(position, Fate::Loss);
        let old = entry.deadline();
        entry.assign(payload, expiry.after(old));
        self.index_deadline(lookup.hash, old, expiry.after(old));
    }

    /// Where the old value or the new one lies outside the entry.
    #[inline(never)]
    fn assign_object(&mut self, hash: u32, position: Position, payload: Payload, expiry: Expiry) {
        let old_field = self.databases[self.selected].table.at_mut(position).field_deadline();
        let entry = self.change_at(position, Fate::Loss);
        let (old, replaced) = (entry.deadline(), entry.take_object());
        entry.assign(payload, expiry.after(old));
        let new_field = entry.field_deadline();
        self.index_field_deadline(hash, old_field, new_field);
        self.index_deadline(hash, old, expiry.after(old));
        if let Some(value) = replaced {
            self.garbage.free_value(value, self.garbage.lazy.replaced);
        }
    }

    #[inline]
    fn notice_overwrite(&mut self, key: &[u8], new: ValueRef) {
        if self.notices_everything
            && let Some(old_type) = self.type_of(key)
        {
            self.notice(key, Happening::Overwritten);
            if old_type != new.type_name() {
                self.notice(key, Happening::TypeChanged);
            }
        }
    }

    /// Gives a key this value, as an update of the one that it had.
    pub fn set(&mut self, key: &[u8], payload: Payload, expiry: Expiry) {
        let lookup = self.look_up(key);
        self.assign(lookup, key, payload, expiry);
    }

    /// Gives a key this value and no deadline, whatever it held. A string gets its most compact encoding.
    pub fn set_value(&mut self, key: &[u8], value: Value) {
        self.notice_overwrite(key, ValueRef::Object(&value));
        Payload::compact(value, |payload| self.set(key, payload, Expiry::Never));
    }

    /// As [`Keyspace::set_value`] with a choice of deadline, reusing the old string's memory if it is about the right size.
    pub fn set_string(&mut self, key: &[u8], bytes: &[u8], expiry: Expiry) {
        self.notice_overwrite(key, ValueRef::Inline(Element::Bytes(bytes)));
        let lookup = self.look_up(key);
        if let Some(element) = Payload::inline(bytes) {
            return self.assign(lookup, key, Payload::Inline(element), expiry);
        }
        if let Some(position) = lookup.position.filter(|_| !self.observers.any())
            && let entry = self.change_at(position, Fate::Edit)
            && let Some(Value::String(old)) = entry.object_mut()
            && (bytes.len()..=bytes.len() + bytes.len() / 8).contains(&old.capacity())
        {
            old.clear();
            old.extend_from_slice(bytes);
            let old = entry.deadline();
            entry.set_deadline(expiry.after(old));
            return self.index_deadline(lookup.hash, old, expiry.after(old));
        }
        self.assign(lookup, key, Payload::Object(Value::String(bytes.to_vec())), expiry);
    }

    /// For reading; see [`Keyspace::read`].
    #[inline]
    pub fn string(&mut self, key: &[u8]) -> Result<Option<Element<'_>>, WrongType> {
        self.read(key).map(|entry| entry.value().string().ok_or(WrongType)).transpose()
    }

    /// For looking before a write; see [`Keyspace::find`].
    pub fn check_string(&mut self, key: &[u8]) -> Result<Option<Element<'_>>, WrongType> {
        self.find(key).map(|entry| entry.value().string().ok_or(WrongType)).transpose()
    }

    /// Replaces a string with the integer that `update` makes of it, in one lookup.
    #[inline]
    pub fn update_integer<E: From<WrongType>>(
        &mut self,
        key: &[u8],
        update: impl FnOnce(Option<Element>) -> Result<i64, E>,
    ) -> Result<i64, E> {
        let lookup = self.look_up(key);
        let old = lookup.position.map(|position| {
            self.databases[self.selected].table.at_mut(position).value().string().ok_or(WrongType)
        });
        let new = update(old.transpose()?)?;
        self.assign(lookup, key, Payload::Inline(Element::Integer(new)), Expiry::Keep);
        Ok(new)
    }

    /// A string to edit in place, which makes its encoding `raw`. An absent key is created empty.
    ///
    /// The caller may lengthen it, and change the bytes at `edited`.
    pub fn string_mut(
        &mut self,
        key: &[u8],
        edited: &mut dyn Iterator<Item = Range<usize>>,
    ) -> Result<&mut Vec<u8>, WrongType> {
        let lookup = self.look_up(key);
        let empty = || Payload::Object(Value::String(Vec::new()));
        let position = lookup.position.unwrap_or_else(|| self.create(lookup.hash, key, empty(), None));
        let entry = self.change_at(position, Fate::Edit);
        if entry.object_mut().is_none() {
            let bytes = entry.value().string().ok_or(WrongType)?.to_vec();
            entry.assign(Payload::Object(Value::String(bytes)), entry.deadline());
        }
        let entry = self.databases[self.selected].table.at_mut(position);
        let string = entry.object_mut().and_then(Vec::of_mut).ok_or(WrongType)?;
        if !self.observers.large.is_empty() {
            edited.for_each(|it| self.observers.large.before_editing(self.selected, key, string, it));
        }
        Ok(string)
    }
}
