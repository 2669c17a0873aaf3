//! Hashes, sets and sorted sets seen alike, for the commands that scan, sample and remove members.

use super::collection::shrunk;
use super::prelude::*;
use super::scan::{self, Scan, Target};
use crate::text::element::Element;
use crate::text::float::{format_double, format_double_in_17_digits};
use crate::types::blob::Blob;
use crate::types::hash::Hash;
use crate::types::set::Set;
use crate::types::sorted_set::{Scored, SortedSet};
use crate::types::table::Table;
use crate::types::value::Kind;

#[derive(Clone, Copy)]
pub enum Member<'a> {
    Plain(Element<'a>),
    Field(Element<'a>, Element<'a>),
    Scored(Scored<'a>),
}

pub trait Members {
    fn count(&self) -> usize;
    fn all(&self) -> Box<dyn Iterator<Item = Member<'_>> + '_>;
    /// `None` for a compact encoding.
    fn table(&self) -> Option<&Table<Blob>>;
    fn member_of<'a>(&self, blob: &'a Blob) -> Member<'a>;
    /// Whether an entry of the table has expired, and does not count.
    fn hides(&self, _: &Blob) -> bool {
        false
    }
}

pub trait Discard {
    /// Returns whether the member was there.
    fn discard(&mut self, name: &[u8]) -> bool;
}

impl Members for Hash {
    fn count(&self) -> usize {
        self.len()
    }

    fn all(&self) -> Box<dyn Iterator<Item = Member<'_>> + '_> {
        Box::new(self.iter().map(|(field, value)| Member::Field(field, value)))
    }

    fn table(&self) -> Option<&Table<Blob>> {
        match self {
            Self::Packed(_) => None,
            Self::Table(table) => Some(table),
            Self::Expiring(hash) => hash.table(),
        }
    }

    fn member_of<'a>(&self, blob: &'a Blob) -> Member<'a> {
        Member::Field(Element::Bytes(blob.key()), Element::Bytes(blob.tail()))
    }

    fn hides(&self, blob: &Blob) -> bool {
        self.expiring().is_some_and(|hash| hash.hides(blob.key()))
    }
}

impl Members for Set {
    fn count(&self) -> usize {
        self.len()
    }

    fn all(&self) -> Box<dyn Iterator<Item = Member<'_>> + '_> {
        Box::new(self.iter().map(Member::Plain))
    }

    fn table(&self) -> Option<&Table<Blob>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    fn member_of<'a>(&self, blob: &'a Blob) -> Member<'a> {
        Member::Plain(Element::Bytes(blob.key()))
    }
}

impl Discard for Set {
    fn discard(&mut self, name: &[u8]) -> bool {
        self.remove(Element::Bytes(name))
    }
}

impl Members for SortedSet {
    fn count(&self) -> usize {
        self.len()
    }

    fn all(&self) -> Box<dyn Iterator<Item = Member<'_>> + '_> {
        Box::new(self.iter().map(Member::Scored))
    }

    fn table(&self) -> Option<&Table<Blob>> {
        if let Self::Indexed(indexed) = self { Some(indexed.table()) } else { None }
    }

    fn member_of<'a>(&self, blob: &'a Blob) -> Member<'a> {
        Member::Scored(Scored::of_blob(blob))
    }
}

impl Discard for SortedSet {
    fn discard(&mut self, name: &[u8]) -> bool {
        self.remove(name)
    }
}

/// How a reply lists members: alone, or each with its value or score.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Names,
    /// Name, detail, name, detail…
    Flat,
    /// An array of two for each member.
    Nested,
}

impl Layout {
    /// Details are nested in RESP3 only.
    pub fn new(with_details: bool, out: &Reply) -> Self {
        match (with_details, out.is_resp3()) {
            (false, _) => Self::Names,
            (true, false) => Self::Flat,
            (true, true) => Self::Nested,
        }
    }

    pub fn begin(self, members: usize, out: &mut Reply) {
        out.array(if self == Self::Flat { 2 * members } else { members });
    }

    pub fn write(self, member: Member, out: &mut Reply) {
        if self == Self::Nested {
            out.array(2);
        }
        out.element(member.name());
        match member {
            Member::Field(_, value) if self != Self::Names => out.element(value),
            Member::Scored(scored) if self != Self::Names => out.double(scored.score()),
            _ => {}
        }
    }
}

impl<'a> Member<'a> {
    pub fn name(self) -> Element<'a> {
        match self {
            Self::Plain(name) | Self::Field(name, _) => name,
            Self::Scored(scored) => scored.member,
        }
    }
}

/// SREM and ZREM.
pub fn remove<T: Kind + Members + Discard>(
    s: &mut impl Data,
    args: Args,
    event: Event,
    out: &mut Reply,
) -> Outcome {
    let mut removed = 0;
    if let Some(members) = s.keys().get_mut::<T>(args[1])? {
        removed = args[2..].iter().filter(|name| members.discard(name)).count();
        let emptied = members.count() == 0;
        if removed > 0 {
            shrunk(s, args[1], event, removed, emptied);
        }
    }
    out.count(removed);
    Ok(())
}

pub fn erase<T: Members>(members: Option<&T>) -> Option<&dyn Members> {
    members.map(|members| members as &dyn Members)
}

/// HSCAN, SSCAN and ZSCAN.
pub fn scan<T: Kind + Members>(s: &mut impl Data, args: Args, target: Target, out: &mut Reply) -> Outcome {
    let cursor = scan::parse_cursor(args[2])?;
    scan_members(erase(s.keys().get::<T>(args[1])?), target, cursor, &args[3..], out)
}

/// A compact encoding is returned whole, whatever the cursor.
fn scan_members(
    members: Option<&dyn Members>,
    target: Target,
    cursor: u64,
    options: Args,
    out: &mut Reply,
) -> Outcome {
    let (items, mut len, mut next) = (out.defer(), 0, 0);
    if let Some(members) = members {
        let scan = Scan::parse(target, cursor, options)?;
        let print_score = if members.table().is_some() { format_double_in_17_digits } else { format_double };
        let mut visit = |member: Member| {
            let name = member.name().text();
            if !scan.matches(&name) {
                return;
            }
            out.bulk(&name);
            len += 1;
            match member {
                Member::Field(_, value) if !scan.no_values => out.element(value),
                Member::Scored(scored) => out.bulk(&print_score(scored.score())),
                _ => return,
            }
            len += 1;
        };
        match members.table() {
            Some(table) => {
                next = scan.walk(table, |blob| {
                    if !members.hides(blob) {
                        visit(members.member_of(blob));
                    }
                });
            }
            None => members.all().for_each(visit),
        }
        scan.outcome()?;
    }
    scan::finish(out, items, next, len);
    Ok(())
}
