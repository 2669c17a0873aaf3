//! The definitions of search indexes, with their aliases, synonyms and dictionaries. They are data, but not keys.
//!
//! Here they are only named records, so a store opens, saves, exports and replicates them without search's code.
//! `src/search/records.rs` says what they hold. Each change joins the effect stream as MINIUM CATALOG.

use std::collections::BTreeMap;

use super::Server;
use crate::data::Data;
use crate::parts::Parts;
use crate::rdb;
use crate::resp::{Error, Outcome};

/// In a snapshot, a record is an auxiliary field whose name starts with this. Redis ignores those.
const RECORD_PREFIX: &[u8] = b"minium-catalog:";
/// And these are the pieces of graphs, which only save building those again.
const GRAPH_PREFIX: &[u8] = b"minium-graph:";
/// The names of the records that define indexes start with this. Their first byte says what parts they need.
pub const INDEX_RECORD: u8 = b'i';
/// The part that each bit of that byte stands for.
pub const OPTIONAL_PARTS: [Parts; 5] =
    [Parts::VECTORS, Parts::STEMMERS, Parts::QUERY, Parts::JSON_EXTRAS, Parts::GEO];

/// A snapshot writes all records in one slice.
const MAX_BYTES: usize = 16 << 20;
const BYTES_PER_RECORD: usize = 64;
const FULL: Error = Error::new("ERR indexes, synonyms and dictionaries can take 16 MiB in all");

pub const COMMAND: [&[u8]; 2] = [b"MINIUM", b"CATALOG"];

pub type Field = (Vec<u8>, Vec<u8>);

#[derive(Clone, Default)]
pub struct Catalog {
    records: BTreeMap<Vec<u8>, Vec<u8>>,
    bytes: usize,
    /// Each piece with its graph's name, which is that of the index's record and two bytes for the field, until an index takes it.
    pub saved_graphs: Vec<Field>,
}

pub fn parts_in(bits: u8) -> Parts {
    let needed = OPTIONAL_PARTS.into_iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
    needed.fold(Parts::CORE, |parts, (_, part)| parts | part)
}

fn size_of(name: &[u8], value: &[u8]) -> usize {
    BYTES_PER_RECORD + name.len() + value.len()
}

pub fn write_graph_piece(out: &mut Vec<u8>, name: &[u8], piece: &[u8]) {
    rdb::write_auxiliary(out, &[GRAPH_PREFIX, name].concat(), piece);
}

impl Catalog {
    /// From the auxiliary fields of a snapshot.
    pub fn of_fields(fields: &mut [Field]) -> Self {
        let mut catalog = Self::default();
        for (field, value) in fields {
            if let Some(name) = field.strip_prefix(RECORD_PREFIX) {
                catalog.put(name, Some(value));
            } else if let Some(name) = field.strip_prefix(GRAPH_PREFIX) {
                catalog.saved_graphs.push((name.into(), std::mem::take(value)));
            }
        }
        catalog
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.records.get(name).map(Vec::as_slice)
    }

    /// Each record whose name starts with `prefix`, in order, by the rest of its name.
    pub fn under<'a>(&'a self, prefix: &'a [u8]) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let from = self.records.range(prefix.to_vec()..);
        from.map_while(move |(name, value)| Some((name.strip_prefix(prefix)?, &value[..])))
    }

    /// What its indexes need beyond the part `search`.
    pub(super) fn parts(&self) -> Parts {
        parts_in(self.under(&[INDEX_RECORD]).fold(0, |bits, (_, value)| bits | value.first().unwrap_or(&0)))
    }

    /// Refuses a command that would add so many records and bytes, before it changes any.
    pub fn ensure_room(&self, records: usize, bytes: usize) -> Outcome {
        let added = records.saturating_mul(BYTES_PER_RECORD).saturating_add(bytes);
        if added > MAX_BYTES.saturating_sub(self.bytes) { Err(FULL) } else { Ok(()) }
    }

    fn put(&mut self, name: &[u8], value: Option<&[u8]>) {
        let old = match value {
            Some(value) => self.records.insert(name.into(), value.into()),
            None => self.records.remove(name),
        };
        self.bytes += value.map_or(0, |value| size_of(name, value));
        self.bytes -= old.map_or(0, |old| size_of(name, &old));
        if name.first() == Some(&INDEX_RECORD) {
            self.saved_graphs
                .retain(|(graph, _)| graph.strip_prefix(name).is_none_or(|field| field.len() != 2));
        }
    }

    /// Redis would pass over the records, and so drop the indexes in silence.
    pub(super) fn write_requirement(&self, out: &mut Vec<u8>) {
        if self.under(&[INDEX_RECORD]).next().is_some() {
            rdb::module::write_requirement(out, rdb::module::ModuleName::new(b"MiniumIdx"));
        }
    }

    pub(super) fn write_fields(&self, out: &mut Vec<u8>) {
        for (name, value) in &self.records {
            rdb::write_auxiliary(out, &[RECORD_PREFIX, name].concat(), value);
        }
    }
}

impl Server {
    /// Sets or removes a record.
    pub fn write_catalog(&mut self, name: &[u8], value: Option<&[u8]>) {
        if self.catalog.get(name) != value {
            self.catalog.put(name, value);
            self.indexing.note_new_catalog();
            self.changes += 1;
            let words = [COMMAND[0], COMMAND[1], name, value.unwrap_or_default()];
            self.propagate(&words[..3 + usize::from(value.is_some())]);
        }
    }

    /// For when the data has been replaced as a whole, which the effect stream does not tell.
    pub fn replace_catalog(&mut self, catalog: Catalog) {
        self.catalog = catalog;
        self.indexing.note_new_catalog();
    }
}
