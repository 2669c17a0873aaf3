//! Filling a keyspace from an RDB file that arrives in pieces.

use super::{Entry, Keyspace, Payload};
use crate::parts::Parts;
use crate::rdb::{FOREIGN_INDEX, RdbError, Reader, Record};
use crate::resp::until_nul;
use crate::types::limits::Limits;
use crate::types::table::WARM_BATCH;
use crate::types::value::Value;

#[derive(Default)]
pub struct SnapshotLoader {
    reader: Reader,
    batch: Batch,
    /// The sources of its libraries of functions.
    pub libraries: Vec<Vec<u8>>,
    /// The auxiliary fields so far, by name.
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
    /// The part that reads the next value, while it is missing. The bytes are kept, and a later load goes on with them.
    pub awaited: Parts,
}

/// Entries of one database, which go in together.
#[derive(Default)]
struct Batch {
    database: usize,
    entries: Vec<Entry>,
    /// How many keys the file has announced, by database.
    sizes: Vec<usize>,
}

impl Batch {
    fn add(&mut self, database: usize, entry: Entry, keys: &mut Keyspace) -> Result<(), String> {
        if database >= keys.databases().len() {
            return Err(format!("it has keys in database {database}; raise the 'databases' parameter"));
        } else if database != self.database || self.entries.len() == WARM_BATCH {
            self.store(keys);
        }
        self.database = database;
        self.entries.push(entry);
        Ok(())
    }

    fn store(&mut self, keys: &mut Keyspace) {
        keys.within(self.database, |keys| keys.load(&mut self.entries, self.sizes[self.database]));
    }
}

impl SnapshotLoader {
    /// Stores the records that have arrived whole, and returns whether the snapshot has ended. If it stops for a part, it
    /// asks for that, and must be called again when the part has settled.
    pub fn load(&mut self, bytes: &[u8], keys: &mut Keyspace, limits: &Limits) -> Result<bool, String> {
        let has_ended = self.load_or_await(bytes, keys, limits)?;
        self.awaited.request();
        self.awaited.refusal().filter(|_| !self.awaited.exist()).map_or(Ok(has_ended), |it| Err(it.cause()))
    }

    /// As [`SnapshotLoader::load`], for a caller that asks for `awaited` itself.
    pub fn load_or_await(
        &mut self,
        bytes: &[u8],
        keys: &mut Keyspace,
        limits: &Limits,
    ) -> Result<bool, String> {
        self.reader.feed(bytes);
        self.batch.sizes.resize(keys.databases().len(), 0);
        let outcome = self.read_records(keys, limits);
        self.batch.store(keys);
        outcome
    }

    fn read_records(&mut self, keys: &mut Keyspace, limits: &Limits) -> Result<bool, String> {
        self.awaited = Parts::CORE;
        loop {
            let record = match self.reader.next(limits) {
                Ok(Some(record)) => record,
                Ok(None) => return Ok(false),
                Err(RdbError::NotRegistered(format)) => {
                    self.awaited = format.part();
                    return Ok(false);
                }
                Err(error) => return Err(error.to_string()),
            };
            match record {
                Record::Text { db, key, text, deadline } => {
                    let entry = match Payload::inline(&text) {
                        Some(element) => Entry::new(&key, Payload::Inline(element), deadline),
                        None => Entry::new(&key, Payload::Object(Value::String(text.into())), deadline),
                    };
                    self.batch.add(db, entry, keys)?;
                }
                Record::Entry { db, key, value, deadline } => {
                    self.batch.add(db, Entry::of_value(&key, value, deadline), keys)?;
                }
                Record::Size { db, keys } => {
                    self.batch.sizes.get_mut(db).into_iter().for_each(|it| *it = keys)
                }
                Record::Library(source) => self.libraries.push(source),
                Record::Auxiliary(name, value) => self.fields.push((name, value)),
                Record::End => return Ok(true),
            }
        }
    }

    /// The first index of each run that Redis's search module has written. Their definitions cannot be read.
    pub fn foreign_indexes(&self) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().filter(|(field, _)| field == FOREIGN_INDEX).map(|(_, name)| until_nul(name))
    }

    /// Has a longer string refused before its memory is taken.
    pub fn limit_strings(&mut self, bytes: i64) {
        self.reader.room = Some(bytes.max(0) as usize);
    }

    /// Has `keys` free, in slices, the value that it was reading.
    pub fn discard(self, keys: &mut Keyspace) {
        keys.garbage.add_value(self.reader.abandon());
    }

    /// What followed the end of the snapshot.
    pub fn rest(&self) -> &[u8] {
        self.reader.rest()
    }
}
