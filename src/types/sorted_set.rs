//! Members ordered by score and then by name: a listpack while small, then a table and a tree.

use std::ops::Range;

use either::Either::{Left, Right};

use super::blob::Blob;
use super::limits::{Limits, exceeds};
use super::listpack::Listpack;
use super::rank_tree::RankTree;
use super::table::Table;
use super::value::Pieces;
use crate::memory;
use crate::text::element::Element;
use crate::text::float::{exact_integer, format_double, parse_double};

#[derive(Clone)]
pub enum SortedSet {
    /// Member, score, member, score…, in order.
    Packed(Listpack),
    Indexed(Box<Indexed>),
}

/// The table and the tree share each member's blob, whose tail is the score.
#[derive(Clone, Default)]
pub struct Indexed {
    table: Table<Blob>,
    tree: RankTree<Ranked>,
}

/// Repeats the score so that a search seldom follows the pointer. Bytes, to avoid padding.
#[derive(Clone)]
struct Ranked {
    score: [u8; 8],
    blob: Blob,
}

/// A member with its score, which is parsed only on request.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    pub member: Element<'a>,
    score: Score<'a>,
}

#[derive(Clone, Copy)]
enum Score<'a> {
    Packed(Element<'a>),
    Double(f64),
}

impl<'a> Scored<'a> {
    pub fn new(member: Element<'a>, score: f64) -> Self {
        Self { member, score: Score::Double(score) }
    }

    /// Reads an entry of [`Indexed::table`].
    pub fn of_blob(blob: &'a Blob) -> Self {
        let score = f64::from_le_bytes(*blob.tail().first_chunk().expect("a score"));
        Self::new(Element::Bytes(blob.key()), score)
    }

    fn of_pair((member, score): (Element<'a>, Element<'a>)) -> Self {
        Self { member, score: Score::Packed(score) }
    }

    #[inline]
    pub fn score(self) -> f64 {
        match self.score {
            Score::Double(score) => score,
            Score::Packed(score) => packed_score(score).expect("a score"),
        }
    }

    fn is_before(self, score: f64, member: &[u8]) -> bool {
        let own = self.score();
        own < score || (own == score && *self.member.text() < *member)
    }
}

/// Reads a score from a listpack.
pub fn packed_score(score: Element) -> Option<f64> {
    match score {
        Element::Integer(score) => Some(score as f64),
        Element::Bytes(text) => parse_double(text),
    }
}

impl Ranked {
    #[inline]
    fn scored(&self) -> Scored<'_> {
        Scored::new(Element::Bytes(self.blob.key()), f64::from_le_bytes(self.score))
    }

    #[inline]
    fn is_before(&self, score: f64, member: &[u8]) -> bool {
        let own = f64::from_le_bytes(self.score);
        own < score || (own == score && self.blob.key() < member)
    }
}

impl Indexed {
    pub fn table(&self) -> &Table<Blob> {
        &self.table
    }

    /// The present members from the highest down, whatever happens to the set later. See [`Scored::of_blob`].
    pub fn frozen(&self) -> impl Iterator<Item = Blob> + use<> {
        self.tree.clone().into_reversed().map(|ranked| ranked.blob)
    }

    fn add(&mut self, member: &[u8], score: f64) {
        let blob = Blob::new(member, &score.to_le_bytes());
        link(&mut self.tree, &blob, score);
        self.table.insert(blob);
    }
}

fn link(tree: &mut RankTree<Ranked>, blob: &Blob, score: f64) {
    let member = blob.key();
    tree.insert(Ranked { score: score.to_le_bytes(), blob: blob.clone() }, |other| {
        other.is_before(score, member)
    });
}

fn rank_in(tree: &RankTree<Ranked>, blob: &Blob) -> usize {
    let (member, score) = (blob.key(), Scored::of_blob(blob).score());
    tree.partition_point(|other| other.is_before(score, member))
}

fn insert_packed(pack: &mut Listpack, member: &[u8], score: f64) {
    let is_before = |pair| Scored::of_pair(pair).is_before(score, member);
    let mut position = pack.end();
    // Timestamps and counters arrive in order, and need no search.
    if !pack.iter().pairs().next_back().is_some_and(is_before) {
        let mut entries = pack.iter();
        position = entries.position();
        while entries.next().zip(entries.next()).is_some_and(is_before) {
            position = entries.position();
        }
    }
    let mut insert = |score: Element| pack.splice(position, 0, &[Element::Bytes(member), score]);
    match exact_integer(score) {
        Some(integer) => insert(Element::Integer(integer)),
        None => insert(Element::Bytes(&format_double(score))),
    }
}

impl Default for SortedSet {
    fn default() -> Self {
        Self::Packed(Listpack::default())
    }
}

impl SortedSet {
    pub fn len(&self) -> usize {
        match self {
            Self::Packed(pack) => pack.len() / 2,
            Self::Indexed(indexed) => indexed.tree.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The large form goes by Redis's name for it, which is what programs look for.
    pub fn encoding(&self) -> &'static str {
        match self {
            Self::Packed(_) => "listpack",
            Self::Indexed(_) => "skiplist",
        }
    }

    pub fn score(&self, member: &[u8]) -> Option<f64> {
        match self {
            Self::Packed(_) => self.rank(member).map(|(_, score)| score),
            Self::Indexed(indexed) => indexed.table.get(member).map(|blob| Scored::of_blob(blob).score()),
        }
    }

    /// The member's rank and score.
    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        match self {
            Self::Packed(pack) => {
                let found = pack.find(member, 2)?;
                Some((found.index, packed_score(pack.iter_from(found.next).next()?)?))
            }
            Self::Indexed(indexed) => {
                let blob = indexed.table.get(member)?;
                Some((rank_in(&indexed.tree, blob), Scored::of_blob(blob).score()))
            }
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Scored<'_>> {
        self.range(0..self.len())
    }

    /// `ranks` must lie within `0..len`.
    pub fn range(&self, ranks: Range<usize>) -> impl DoubleEndedIterator<Item = Scored<'_>> {
        match self {
            Self::Packed(pack) => {
                let entries =
                    pack.between(pack.position_of(2 * ranks.start), pack.position_of(2 * ranks.end));
                Left(entries.pairs().map(Scored::of_pair))
            }
            Self::Indexed(indexed) => Right(indexed.tree.range(ranks).map(Ranked::scored)),
        }
    }

    /// The ranks of the members that are neither `below` a range nor `above` it. A listpack is
    /// searched from the end at which the caller will start.
    pub fn ranks_between(
        &self,
        below: &dyn Fn(Scored) -> bool,
        above: &dyn Fn(Scored) -> bool,
        from_end: bool,
    ) -> Range<usize> {
        if let Self::Indexed(indexed) = self {
            let start = indexed.tree.partition_point(|ranked| below(ranked.scored()));
            return start..indexed.tree.partition_point(|ranked| !above(ranked.scored())).max(start);
        }
        if self.iter().next().is_none_or(above) || self.iter().next_back().is_none_or(below) {
            return 0..0;
        }
        let (mut members, mut skipped, mut taken) = (self.iter(), 0, 0);
        let (ahead, past) = if from_end { (above, below) } else { (below, above) };
        while let Some(member) = if from_end { members.next_back() } else { members.next() } {
            if taken == 0 && ahead(member) {
                skipped += 1;
            } else if past(member) {
                break;
            } else {
                taken += 1;
            }
        }
        let start = if from_end { self.len() - skipped - taken } else { skipped };
        start..start + taken
    }

    /// Converts ahead of a write of more members than a listpack may hold, even if some repeat.
    pub fn expect(&mut self, members: usize, limits: &Limits) {
        if exceeds(members, limits.zset_max_listpack_entries) {
            self.unpack();
        }
    }

    /// Shows `decide` the member's score, if it has one, and gives it the score that `decide`
    /// returns, if any. That must not be NaN.
    pub fn update(
        &mut self,
        member: &[u8],
        limits: &Limits,
        decide: &mut dyn FnMut(Option<f64>) -> Option<f64>,
    ) {
        match self {
            Self::Packed(pack) => {
                let found = pack.find(member, 2);
                let old = found.as_ref().and_then(|found| packed_score(pack.iter_from(found.next).next()?));
                let Some(score) = decide(old).filter(|score| Some(*score) != old) else { return };
                if let Some(found) = found {
                    pack.splice(found.position, 2, &[]);
                } else if exceeds(pack.len() / 2 + 1, limits.zset_max_listpack_entries)
                    || exceeds(member.len(), limits.zset_max_listpack_value)
                    || !pack.has_room_for(member.len())
                {
                    return self.unpack().add(member, score);
                }
                insert_packed(pack, member, score);
            }
            Self::Indexed(indexed) => {
                let Indexed { table, tree } = &mut **indexed;
                let Some(blob) = table.get_mut(member) else {
                    return decide(None).map_or((), |score| indexed.add(member, score));
                };
                let old = Scored::of_blob(blob).score();
                let Some(score) = decide(Some(old)).filter(|score| *score != old) else { return };
                tree.remove_at(rank_in(tree, blob));
                blob.set_tail(&score.to_le_bytes());
                link(tree, blob, score);
            }
        }
    }

    /// Returns whether the member is new. The score must not be NaN.
    pub fn insert(&mut self, member: &[u8], score: f64, limits: &Limits) -> bool {
        let mut is_new = false;
        self.update(member, limits, &mut |old| {
            is_new = old.is_none();
            Some(score)
        });
        is_new
    }

    /// Returns whether the member was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        match self {
            Self::Packed(pack) => {
                pack.find(member, 2).map(|found| pack.splice(found.position, 2, &[])).is_some()
            }
            Self::Indexed(indexed) => {
                let Indexed { table, tree } = &mut **indexed;
                table.remove(member).map(|blob| tree.remove_at(rank_in(tree, &blob))).is_some()
            }
        }
    }

    /// `ranks` must lie within `0..len`.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        match self {
            Self::Packed(pack) => pack.splice(pack.position_of(2 * ranks.start), 2 * ranks.len(), &[]),
            Self::Indexed(indexed) => {
                for rank in ranks.rev() {
                    indexed.table.remove(indexed.tree.remove_at(rank).blob.key());
                }
            }
        }
    }

    pub fn unpack(&mut self) -> &mut Indexed {
        if let Self::Packed(_) = self {
            let mut indexed = Box::<Indexed>::default();
            self.iter().for_each(|scored| indexed.add(&scored.member.text(), scored.score()));
            *self = Self::Indexed(indexed);
        }
        let Self::Indexed(indexed) = self else { unreachable!() };
        indexed
    }

    pub(super) fn duplicate(&self) -> Self {
        if let Self::Packed(pack) = self {
            return Self::Packed(pack.clone());
        }
        let mut indexed = Box::<Indexed>::default();
        indexed.table.grow_ahead(self.len(), self.len());
        self.iter().for_each(|scored| indexed.add(&scored.member.text(), scored.score()));
        Self::Indexed(indexed)
    }

    pub(super) fn memory(&self, samples: usize) -> usize {
        match self {
            Self::Packed(pack) => pack.memory(),
            Self::Indexed(it) => {
                memory::of_buffer::<Indexed>(1)
                    + it.table.memory(samples, &Blob::memory)
                    + it.tree.memory(samples)
            }
        }
    }

    pub(super) fn into_pieces(self) -> Option<Pieces> {
        let Self::Indexed(indexed) = self else { return None };
        Some(Pieces::of(indexed.tree.into_pieces().chain(indexed.table.into_entries().map(drop))))
    }
}
