//! A hash whose fields may have deadlines. Other hashes never take this form, and so pay nothing for it.

use either::Either::{Left, Right};

use super::blob::Blob;
use super::hash::store_in;
use super::limits::{Limits, exceeds};
use super::listpack::Listpack;
use super::sorted_set::SortedSet;
use super::table::Table;
use super::value::Pieces;
use crate::text::element::Element;

/// The latest that Redis accepts. A double holds it exactly.
pub const MAX_DEADLINE: i64 = (1 << 46) - 1;
/// A listpack's entry for a field that has no deadline.
const NEVER: i64 = 0;

#[derive(Clone)]
pub struct ExpiringHash {
    form: Form,
    /// Fields whose deadlines lie before this are hidden: still stored, but absent to readers.
    horizon: Option<i64>,
    former_deadlines: FormerDeadlines,
}

/// While the hash is frozen: the deadline that each field had then, if that has changed since.
#[derive(Default)]
struct FormerDeadlines(Option<Box<Table<Blob>>>);

/// A clone of a hash is not frozen.
impl Clone for FormerDeadlines {
    fn clone(&self) -> Self {
        Self(None)
    }
}

#[derive(Clone)]
enum Form {
    /// Field, value, deadline…, soonest first and those that have none last.
    Packed(Listpack),
    /// The score of a field in `deadlines` is its deadline.
    Table { fields: Table<Blob>, deadlines: SortedSet },
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: Element<'a>,
    pub value: Element<'a>,
    pub deadline: Option<i64>,
}

/// The fields of a listpack from `position` on, each with its position.
fn packed_fields(pack: &Listpack, position: usize) -> impl Iterator<Item = (usize, Field<'_>)> {
    let mut entries = pack.iter_from(position);
    std::iter::from_fn(move || {
        let (position, name, value) = (entries.position(), entries.next()?, entries.next()?);
        let deadline = entries.next()?.integer().filter(|deadline| *deadline != NEVER);
        Some((position, Field { name, value, deadline }))
    })
}

fn all_packed(pack: &Listpack) -> impl Iterator<Item = (usize, Field<'_>)> {
    packed_fields(pack, pack.position_of(0))
}

fn find_packed<'a>(pack: &'a Listpack, name: &[u8]) -> Option<(usize, Field<'a>)> {
    packed_fields(pack, pack.find(name, 3)?.position).next()
}

fn field_of<'a>(blob: &'a Blob, deadlines: &SortedSet) -> Field<'a> {
    let deadline = deadlines.score(blob.key()).map(|score| score as i64);
    Field { name: Element::Bytes(blob.key()), value: Element::Bytes(blob.tail()), deadline }
}

impl ExpiringHash {
    fn of(form: Form) -> Self {
        Self { form, horizon: None, former_deadlines: FormerDeadlines::default() }
    }

    pub fn of_pairs(pairs: &Listpack) -> Self {
        let triples = pairs.iter().pairs().flat_map(|(name, value)| [name, value, Element::Integer(NEVER)]);
        Self::of(Form::Packed(triples.collect()))
    }

    pub fn of_table(fields: Table<Blob>) -> Self {
        Self::of(Form::Table { fields, deadlines: SortedSet::default() })
    }

    /// Takes a listpack of distinct fields from outside. `None` unless its deadlines are sound and in order.
    pub fn of_triples(pack: Listpack) -> Option<Self> {
        let mut previous = 0;
        for deadline in pack.iter().skip(2).step_by(3) {
            let deadline = deadline.integer().filter(|it| (NEVER..=MAX_DEADLINE).contains(it))?;
            let rank = if deadline == NEVER { i64::MAX } else { deadline };
            previous = (rank >= previous).then_some(rank)?;
        }
        Some(Self::of(Form::Packed(pack)))
    }

    pub fn listpack(&self) -> Option<&Listpack> {
        if let Form::Packed(pack) = &self.form { Some(pack) } else { None }
    }

    /// Hidden fields are included.
    pub fn table(&self) -> Option<&Table<Blob>> {
        if let Form::Table { fields, .. } = &self.form { Some(fields) } else { None }
    }

    pub fn hide_before(&mut self, horizon: Option<i64>) {
        self.horizon = horizon;
    }

    pub fn hides(&self, name: &[u8]) -> bool {
        self.horizon.is_some() && self.stored_field(name).is_some_and(|field| self.is_hidden(field.deadline))
    }

    fn is_hidden(&self, deadline: Option<i64>) -> bool {
        deadline.zip(self.horizon).is_some_and(|(deadline, horizon)| deadline < horizon)
    }

    pub fn hidden_len(&self) -> usize {
        self.horizon.map_or(0, |horizon| self.count_before(horizon))
    }

    /// How many deadlines lie before `moment`.
    pub fn count_before(&self, moment: i64) -> usize {
        match &self.form {
            Form::Packed(_) => self.by_deadline().take_while(|(_, deadline)| *deadline < moment).count(),
            Form::Table { deadlines, .. } => {
                deadlines.ranks_between(&|_| false, &|field| field.score() >= moment as f64, false).len()
            }
        }
    }

    /// The names of the hidden fields, soonest first.
    pub fn hidden(&self) -> impl Iterator<Item = Element<'_>> {
        self.by_deadline().take_while(|(_, deadline)| self.is_hidden(Some(*deadline))).map(|(name, _)| name)
    }

    fn by_deadline(&self) -> impl Iterator<Item = (Element<'_>, i64)> {
        match &self.form {
            Form::Packed(pack) => Left(all_packed(pack).map_while(|(_, it)| Some((it.name, it.deadline?)))),
            Form::Table { deadlines, .. } => Right(deadlines.iter().map(|it| (it.member, it.score() as i64))),
        }
    }

    /// The soonest deadline, even that of a hidden field.
    pub fn next_deadline(&self) -> Option<i64> {
        self.by_deadline().next().map(|(_, deadline)| deadline)
    }

    pub fn stored_len(&self) -> usize {
        match &self.form {
            Form::Packed(pack) => pack.len() / 3,
            Form::Table { fields, .. } => fields.len(),
        }
    }

    pub fn stored(&self) -> impl Iterator<Item = Field<'_>> {
        match &self.form {
            Form::Packed(pack) => Left(all_packed(pack).map(|(_, field)| field)),
            Form::Table { fields, deadlines } => Right(fields.iter().map(|blob| field_of(blob, deadlines))),
        }
    }

    pub fn stored_field(&self, name: &[u8]) -> Option<Field<'_>> {
        match &self.form {
            Form::Packed(pack) => find_packed(pack, name).map(|(_, field)| field),
            Form::Table { fields, deadlines } => fields.get(name).map(|blob| field_of(blob, deadlines)),
        }
    }

    pub fn visible(&self) -> impl Iterator<Item = Field<'_>> {
        self.stored().filter(|field| !self.is_hidden(field.deadline))
    }

    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.stored_field(name).filter(|field| !self.is_hidden(field.deadline))
    }

    /// Keeps the field's deadline. Returns whether the field is new.
    pub fn update(&mut self, name: &[u8], value: &[u8], limits: &Limits) -> bool {
        if let Form::Packed(pack) = &mut self.form
            && limits.packs_field(pack, name, value)
        {
            let (found, value) = (pack.find(name, 3), Element::Bytes(value));
            match &found {
                Some(found) => pack.splice(found.next, 1, &[value]),
                None => pack.splice(pack.end(), 0, &[Element::Bytes(name), value, Element::Integer(NEVER)]),
            }
            if exceeds(self.stored_len(), limits.hash_max_listpack_entries) {
                self.unpack();
            }
            return found.is_none();
        }
        store_in(self.unpack(), name, value)
    }

    /// The field must be there, and the deadline from 1 to [`MAX_DEADLINE`].
    pub fn set_deadline(&mut self, name: &[u8], deadline: Option<i64>) {
        self.keep_former_deadline(name);
        match (&mut self.form, deadline) {
            (Form::Table { deadlines, .. }, None) => _ = deadlines.remove(name),
            (Form::Table { deadlines, .. }, Some(at)) => {
                _ = deadlines.insert(name, at as f64, &Limits::default())
            }
            (Form::Packed(pack), _) => {
                let Some((position, field)) = find_packed(pack, name) else { return };
                if field.deadline.or(deadline).is_none() {
                    return;
                }
                let value = field.value.to_vec();
                pack.splice(position, 3, &[]);
                let follows = |other: &Field| other.deadline.is_none_or(|it| Some(it) >= deadline);
                let next = deadline.and_then(|_| all_packed(pack).find(|(_, other)| follows(other)));
                let position = next.map_or(pack.end(), |(position, _)| position);
                let deadline = Element::Integer(deadline.unwrap_or(NEVER));
                pack.splice(position, 0, &[Element::Bytes(name), Element::Bytes(&value), deadline]);
            }
        }
    }

    /// Returns whether the field was stored.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        self.keep_former_deadline(name);
        match &mut self.form {
            Form::Packed(pack) => {
                pack.find(name, 3).map(|found| pack.splice(found.position, 3, &[])).is_some()
            }
            Form::Table { fields, deadlines } => {
                deadlines.remove(name);
                fields.remove(name).is_some()
            }
        }
    }

    pub fn unpack(&mut self) -> &mut Table<Blob> {
        if let Form::Packed(pack) = &self.form {
            let mut large = Self::of_table(Table::default());
            for (_, Field { name, value, deadline }) in all_packed(pack) {
                store_in(large.unpack(), &name.text(), &value.text());
                large.set_deadline(&name.text(), deadline);
            }
            self.form = large.form;
        }
        let Form::Table { fields, .. } = &mut self.form else { unreachable!() };
        fields
    }

    /// From now on [`ExpiringHash::next_frozen`] gives the present fields, the hidden ones too.
    pub fn freeze(&mut self) {
        self.unpack().freeze();
        self.former_deadlines.0 = Some(Box::default());
    }

    fn keep_former_deadline(&mut self, name: &[u8]) {
        if let (Some(former), Form::Table { deadlines, .. }) = (&mut self.former_deadlines.0, &self.form)
            && former.get(name).is_none()
        {
            let deadline = deadlines.score(name).map_or(NEVER, |score| score as i64);
            former.insert(Blob::new(name, &deadline.to_le_bytes()));
        }
    }

    /// A field with its value, and its deadline. Call [`ExpiringHash::thaw`] after the last.
    pub fn next_frozen(&mut self) -> Option<(Blob, Option<i64>)> {
        let Form::Table { fields, deadlines } = &mut self.form else { return None };
        let field = fields.next_frozen()?;
        let former = self.former_deadlines.0.as_ref().and_then(|former| former.get(field.key()));
        let deadline = match former.and_then(|blob| blob.tail().first_chunk()) {
            Some(bytes) => Some(i64::from_le_bytes(*bytes)).filter(|deadline| *deadline != NEVER),
            None => field_of(&field, deadlines).deadline,
        };
        Some((field, deadline))
    }

    pub fn thaw(&mut self) -> Pieces {
        Pieces::of(self.former_deadlines.0.take().unwrap_or_default().into_entries())
    }

    pub(super) fn unshare_deadlines(&mut self) {
        if let Form::Table { deadlines, .. } = &mut self.form {
            *deadlines = deadlines.duplicate();
        }
    }

    pub(super) fn memory(&self, samples: usize) -> usize {
        match &self.form {
            Form::Packed(pack) => pack.memory(),
            Form::Table { fields, deadlines } => {
                fields.memory(samples, &Blob::memory) + deadlines.memory(samples)
            }
        }
    }

    pub(super) fn into_pieces(self) -> Option<Pieces> {
        let Form::Table { fields, deadlines } = self.form else { return None };
        Some(Pieces::of(fields.into_entries().map(drop).chain(deadlines.into_pieces().into_iter().flatten())))
    }
}
