//! Filling a keyspace from an RDB file that arrives in pieces.

use crate::keyspace::{Expiry, Keyspace};
use crate::rdb::{Reader, Record};
use crate::types::limits::Limits;

#[derive(Default)]
pub struct SnapshotLoader {
    reader: Reader,
    /// The sources of its libraries of functions.
    pub libraries: Vec<Vec<u8>>,
    /// The auxiliary fields so far, by name.
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

impl SnapshotLoader {
    /// Stores the records that have arrived whole, and returns whether the snapshot has ended.
    pub fn load(&mut self, bytes: &[u8], keys: &mut Keyspace, limits: &Limits) -> Result<bool, String> {
        self.reader.feed(bytes);
        while let Some(record) = self.reader.next(limits).map_err(|error| error.to_string())? {
            match record {
                Record::Entry { db, .. } if db >= keys.databases().len() => {
                    return Err(format!("it has keys in database {db}; raise the 'databases' parameter"));
                }
                Record::Entry { db, key, value, deadline } => {
                    keys.within(db, |keys| {
                        keys.set_value(&key, value, deadline.map_or(Expiry::Never, Expiry::At))
                    });
                }
                Record::Library(source) => self.libraries.push(source),
                Record::Auxiliary(name, value) => self.fields.push((name, value)),
                Record::End => return Ok(true),
            }
        }
        Ok(false)
    }

    /// What followed the end of the snapshot.
    pub fn rest(&self) -> &[u8] {
        self.reader.rest()
    }
}
