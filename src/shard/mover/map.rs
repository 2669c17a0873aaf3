//! The map of `shard()`. It is stored as JSON, so its fields are part of the stored format.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::keyspace::SLOTS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    pub version: i64,
    /// In the order of their coming. The first is the home, whose copy of the map is the one that counts.
    pub names: Vec<String>,
    /// How many of them there were at the start.
    pub founders: usize,
    pub by: Layout,
    /// Where each part starts, in order, and its shard.
    pub parts: Vec<(Start, String)>,
    #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
    pub moving: Option<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    Slots,
    Ranges,
    Prefixes,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Slots => "slots",
            Self::Ranges => "ranges",
            Self::Prefixes => "prefixes",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Start {
    Slot(usize),
    /// The first key of a range, or a prefix.
    Key(String),
}

/// Slots on their way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub first: usize,
    pub last: usize,
    pub from: String,
    pub to: String,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Nobody serves the slots.
    Copy,
    /// `to` serves them, and what is left at `from` is dropped.
    Drop,
}

/// What a shard stores.
#[derive(Serialize, Deserialize)]
pub struct StoredMap {
    /// Its own name.
    pub name: String,
    pub map: Map,
}

impl StoredMap {
    /// `None` unless it is a map that the methods here can work on.
    pub fn parse(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok().filter(|stored: &Self| stored.map.is_sound())
    }
}

impl Move {
    pub fn new(slots: Range<usize>, from: &str, to: &str) -> Self {
        Self { first: slots.start, last: slots.end - 1, from: from.into(), to: to.into(), phase: Phase::Copy }
    }

    pub fn slots(&self) -> Range<usize> {
        self.first..self.last + 1
    }
}

impl Map {
    fn is_sound(&self) -> bool {
        let mut covered = 0;
        for (slots, owner) in self.ranges() {
            if slots.start != covered || slots.end < covered || !self.has(owner) {
                return false;
            }
            covered = slots.end;
        }
        !self.names.is_empty()
            && (self.by != Layout::Slots || covered == SLOTS)
            && self.moving.as_ref().is_none_or(|it| it.first <= it.last && it.last < SLOTS)
    }

    pub fn home(&self) -> &str {
        &self.names[0]
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|it| it == name)
    }

    /// Each run of slots and its shard. There are none where keys go by range or prefix.
    pub fn ranges(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        let start = |index: usize| match self.parts.get(index) {
            Some((Start::Slot(slot), _)) => Some(*slot),
            Some((Start::Key(_), _)) => None,
            None => Some(SLOTS),
        };
        let parts = self.parts.iter().enumerate();
        parts.filter_map(move |(index, (_, owner))| Some((start(index)?..start(index + 1)?, &owner[..])))
    }

    pub fn ranges_of(&self, name: &str) -> impl Iterator<Item = Range<usize>> {
        self.ranges().filter(move |(_, owner)| *owner == name).map(|(slots, _)| slots)
    }

    pub fn slot_count(&self, name: &str) -> usize {
        self.ranges_of(name).map(|slots| slots.len()).sum()
    }

    /// The last arguments of MINIUM SHARD-SET: a bitmap of slots, or else each part and whether the shard serves it.
    pub fn refused_by(&self, name: &str) -> Vec<Vec<u8>> {
        if self.by != Layout::Slots {
            let mut words = vec![Vec::new(), self.by.name().into()];
            for (start, owner) in &self.parts {
                if let Start::Key(key) = start {
                    words.extend([key.as_bytes().into(), vec![if owner == name { b'1' } else { b'0' }]]);
                }
            }
            return words;
        }
        let of_others = self.ranges().filter(|(_, owner)| *owner != name).map(|(slots, _)| slots);
        let being_copied = self.moving.iter().filter(|it| it.phase == Phase::Copy).map(Move::slots);
        let mut bits = vec![0; SLOTS / 8];
        for slot in of_others.chain(being_copied).flatten() {
            bits[slot / 8] |= 1 << (slot % 8);
        }
        vec![bits]
    }

    /// The next version, with this move or none.
    pub fn with_move(&self, moving: Option<Move>) -> Self {
        Self { version: self.version + 1, moving, ..self.clone() }
    }

    /// The next version, with one more shard, which has no slots.
    pub fn with_shard(&self, name: &str) -> Self {
        let mut next = self.with_move(None);
        next.names.push(name.into());
        next
    }

    /// The next version, once a move's keys have been copied.
    pub fn after_copy(&self, moved: &Move) -> Self {
        let kept_before = self.ranges().filter(|(slots, _)| slots.start < moved.first);
        let kept_after = self.ranges().filter(|(slots, _)| slots.end > moved.last + 1);
        let mut starts: Vec<_> = kept_before.map(|(slots, owner)| (slots.start, owner)).collect();
        starts.push((moved.first, &moved.to));
        starts.extend(kept_after.map(|(slots, owner)| (slots.start.max(moved.last + 1), owner)));
        starts.dedup_by_key(|(_, owner)| *owner);
        let parts = starts.into_iter().map(|(slot, owner)| (Start::Slot(slot), owner.into())).collect();
        Self { parts, ..self.with_move(Some(Move { phase: Phase::Drop, ..moved.clone() })) }
    }

    /// The next version, once a move has been called off: it is the target that has keys to drop.
    pub fn after_failed_copy(&self, failed: &Move) -> Self {
        self.with_move(Some(Move {
            phase: Phase::Drop,
            ..Move::new(failed.slots(), &failed.to, &failed.from)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOVING: &str = r#"{"name":"b","map":{"version":7,"names":["a","b"],"founders":1,"by":"slots","parts":[[0,"a"],[100,"b"],[200,"a"]],"move":{"first":200,"last":209,"from":"a","to":"b","phase":"copy"}}}"#;
    const PREFIXED: &str = r#"{"name":"a","map":{"version":1,"names":["a","b"],"founders":2,"by":"prefixes","parts":[["","a"],["é\"","b"]]}}"#;

    fn map_in(json: &str) -> Map {
        StoredMap::parse(json.as_bytes()).unwrap().map
    }

    #[test]
    fn the_stored_form_is_kept() {
        for json in [MOVING, PREFIXED] {
            assert_eq!(serde_json::to_string(&StoredMap::parse(json.as_bytes()).unwrap()).unwrap(), json);
        }
        let words = ["", "prefixes", "", "0", "é\"", "1"];
        assert_eq!(map_in(PREFIXED).refused_by("b"), words.map(str::as_bytes));
    }

    #[test]
    fn a_map_that_makes_no_sense_is_refused() {
        for (right, wrong) in [
            (r#"["a","b"]"#, "[]"),
            ("[0,", "[1,"),
            ("[100,", "[300,"),
            ("[100,", r#"["k","#),
            ("[200,", "[20000,"),
            (r#"100,"b""#, r#"100,"c""#),
            ("209", "16384"),
            ("209", "199"),
        ] {
            assert!(StoredMap::parse(MOVING.replace(right, wrong).as_bytes()).is_none(), "{wrong}");
        }
    }

    #[test]
    fn moved_slots_split_and_join_ranges() {
        let after = |slots, from, to| {
            let map = map_in(MOVING).after_copy(&Move::new(slots, from, to));
            map.ranges().map(|(slots, owner)| format!("{}{owner}", slots.start)).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(after(200..210, "a", "b"), "0a 100b 210a");
        assert_eq!(after(100..200, "b", "a"), "0a");
        assert_eq!(after(0..1, "a", "b"), "0b 1a 100b 200a");
        assert_eq!(after(150..151, "b", "a"), "0a 100b 150a 151b 200a");
        assert_eq!(after(16_000..SLOTS, "a", "b"), "0a 100b 200a 16000b");
    }
}
