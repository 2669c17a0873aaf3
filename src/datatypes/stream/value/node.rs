//! A run of entries in one listpack, laid out as in Redis.
//!
//! ```text
//! node   = live-count  deleted-count  n  field×n  0  record…
//! record = flags  ms-offset  seq-offset  (value×n | m (field value)×m)  elements-before-this-one
//! ```
//!
//! A record with the fields of the header has values only. Deleting an entry sets a flag. Clones of a node
//! share its listpack until one of them changes.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Id;
use crate::memory;
use crate::text::element::Element;
use crate::types::listpack::{Iter, Listpack, Needle};

const DELETED: i64 = 1;
const SHARES_FIELDS: i64 = 2;

#[derive(Clone)]
pub struct Node {
    /// The ID of the first record, from which the others are offsets.
    pub base: Id,
    pack: Rc<Listpack>,
}

pub struct Entry<'a> {
    pub id: Id,
    pub field_count: usize,
    flags: i64,
    position: usize,
    shared_fields: Option<Iter<'a>>,
    own: Iter<'a>,
}

/// Where to mark an entry as deleted.
pub struct Mark {
    position: usize,
    flags: i64,
}

impl<'a> Entry<'a> {
    pub fn is_live(&self) -> bool {
        self.flags & DELETED == 0
    }

    pub fn mark(&self) -> Mark {
        Mark { position: self.position, flags: self.flags }
    }

    pub fn pairs(mut self) -> impl Iterator<Item = (Element<'a>, Element<'a>)> {
        (0..self.field_count).map_while(move |_| {
            let field = self.shared_fields.as_mut().unwrap_or(&mut self.own).next()?;
            Some((field, self.own.next()?))
        })
    }
}

fn size(elements: &mut Iter) -> Option<usize> {
    elements.next_integer()?.try_into().ok()
}

/// The entries of a node, the deleted ones too. It ends early at a malformed record.
pub struct Records<'a> {
    node: &'a Node,
    fields: Iter<'a>,
    field_count: usize,
    rest: Iter<'a>,
}

impl<'a> Records<'a> {
    fn of(node: &'a Node) -> Option<Self> {
        let mut rest = node.pack.iter();
        rest.pass(2)?;
        let (field_count, fields) = (size(&mut rest)?, rest.clone());
        rest.pass(field_count)?;
        (rest.next_integer()? == 0).then_some(Self { node, fields, field_count, rest })
    }

    /// Passes over the records at the front that are deleted or come before `start`, without making entries
    /// of them. The node must be well formed.
    pub fn starting_at(mut self, start: Id) -> Self {
        while let Some(rest) = self.after_unwanted(start) {
            self.rest = rest;
        }
        self
    }

    #[inline(always)]
    fn after_unwanted(&self, start: Id) -> Option<Iter<'a>> {
        let mut rest = self.rest.clone();
        let flags = rest.next_integer()?;
        if flags & DELETED != 0 {
            rest.pass(2)?;
        } else if self.read_id(&mut rest)? >= start {
            return None;
        }
        let body = if flags & SHARES_FIELDS != 0 { self.field_count } else { 2 * size(&mut rest)? };
        rest.pass(body + 1).map(|()| rest)
    }

    #[inline(always)]
    fn read_id(&self, offsets: &mut Iter) -> Option<Id> {
        let ms = self.node.base.ms.wrapping_add_signed(offsets.next_integer()?);
        Some(Id { ms, seq: self.node.base.seq.wrapping_add_signed(offsets.next_integer()?) })
    }

    /// Reads a record as far as its fields.
    fn entry_at(&self, mut own: Iter<'a>) -> Option<Entry<'a>> {
        let (position, flags, id) = (own.position(), own.next_integer()?, self.read_id(&mut own)?);
        let shared_fields = (flags & SHARES_FIELDS != 0).then(|| self.fields.clone());
        let field_count = if shared_fields.is_some() { self.field_count } else { size(&mut own)? };
        Some(Entry { id, field_count, flags, position, shared_fields, own })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        let entry = self.entry_at(self.rest.clone())?;
        let (head, body) = match entry.shared_fields {
            Some(_) => (3, entry.field_count),
            None => (4, entry.field_count.checked_mul(2)?),
        };
        let mut rest = entry.own.clone();
        rest.pass(body)?;
        (size(&mut rest)? == head + body).then(|| {
            self.rest = rest;
            entry
        })
    }
}

impl<'a> DoubleEndedIterator for Records<'a> {
    fn next_back(&mut self) -> Option<Entry<'a>> {
        for _ in 0..self.rest.next_back()?.integer()? {
            self.rest.next_back()?;
        }
        self.entry_at(self.node.pack.iter_from(self.rest.end()))
    }
}

impl Node {
    /// An empty node for entries that have the fields of these pairs.
    pub fn new(base: Id, pairs: &[&[u8]]) -> Self {
        let counts = [0, 0, pairs.len() as i64 / 2].map(Element::Integer);
        let fields = pairs.iter().step_by(2).map(|field| Element::Bytes(field));
        Self { base, pack: Rc::new(counts.into_iter().chain(fields).chain([Element::Integer(0)]).collect()) }
    }

    /// Checks a listpack from outside. `None` unless it is well formed, with live entries in order.
    pub fn from_listpack(base: Id, pack: Listpack) -> Option<Self> {
        let node = Self { base, pack: Rc::new(pack) };
        let (mut records, mut counts, mut least) = (Records::of(&node)?, [0, 0], Some(base));
        for entry in records.by_ref() {
            // Flags must take one byte, so that setting one moves nothing.
            if i64::from(node.pack.as_bytes()[entry.position]) > DELETED | SHARES_FIELDS {
                return None;
            }
            counts[usize::from(!entry.is_live())] += 1;
            if entry.is_live() {
                least.filter(|least| *least <= entry.id)?;
                least = entry.id.next();
            }
        }
        let sound = records.rest.next().is_none() && node.counts() == Some(counts) && counts != [0, 0];
        sound.then_some(node)
    }

    pub fn listpack(&self) -> &Listpack {
        &self.pack
    }

    pub(super) fn open(&mut self) -> &mut Listpack {
        Rc::make_mut(&mut self.pack)
    }

    fn counts(&self) -> Option<[usize; 2]> {
        let mut header = self.pack.iter();
        Some([size(&mut header)?, size(&mut header)?])
    }

    /// How many entries are live, and how many deleted.
    pub fn live_and_deleted(&self) -> [usize; 2] {
        self.counts().expect("a node has a header")
    }

    fn set_counts(&mut self, counts: [usize; 2]) {
        let pack = self.open();
        pack.splice(pack.iter().position(), 2, &counts.map(|count| Element::Integer(count as i64)));
    }

    pub fn records(&self) -> Records<'_> {
        Records::of(self).expect("a node has a header")
    }

    pub fn push(&mut self, id: Id, pairs: &[&[u8]]) {
        let (Records { fields, field_count, .. }, count) = (self.records(), pairs.len() / 2);
        let shares = field_count == count
            && pairs.iter().step_by(2).zip(fields).all(|(name, field)| Needle::new(name).matches(field));
        let head = [
            if shares { SHARES_FIELDS } else { 0 },
            id.ms.wrapping_sub(self.base.ms) as i64,
            id.seq.wrapping_sub(self.base.seq) as i64,
            count as i64,
        ];
        let mut record = SmallVec::<[Element; 16]>::new();
        head[..if shares { 3 } else { 4 }].iter().for_each(|number| record.push(Element::Integer(*number)));
        for word in pairs.iter().skip(shares.into()).step_by(1 + usize::from(shares)) {
            record.push(Element::Bytes(word));
        }
        record.push(Element::Integer(record.len() as i64));
        let pack = self.open();
        pack.splice(pack.end(), 0, &record);
        let [live, deleted] = self.live_and_deleted();
        self.set_counts([live + 1, deleted]);
    }

    /// The marks are of distinct live entries.
    pub fn delete(&mut self, marks: &[Mark]) {
        for mark in marks {
            self.open().splice(mark.position, 1, &[Element::Integer(mark.flags | DELETED)]);
        }
        let [live, deleted] = self.live_and_deleted();
        self.set_counts([live - marks.len(), deleted + marks.len()]);
    }

    pub fn memory(&self) -> usize {
        memory::of_shared::<Listpack>() + self.pack.memory()
    }
}
