//! The keyspace's snapshot, as the pieces of an RDB file.

use super::rdb::{self, Checksum};
use crate::keyspace::{Entry, Keyspace};

fn encode(out: &mut Vec<u8>, switch_to: Option<usize>, entry: &Entry) {
    if let Some(database) = switch_to {
        rdb::write_select(out, database);
    }
    rdb::write_entry(out, entry.key(), entry.value(), entry.deadline());
}

pub struct SnapshotFile {
    header: Vec<u8>,
    checksum: Checksum,
}

impl SnapshotFile {
    /// The file will hold the data as it is now.
    pub fn start(keys: &mut Keyspace) -> Self {
        keys.start_snapshot(encode);
        let mut header = Vec::new();
        rdb::write_header(&mut header);
        Self { header, checksum: Checksum::default() }
    }

    /// Returns the next piece, of about `bytes` or more, and whether it is the last.
    pub fn next_piece(&mut self, keys: &mut Keyspace, bytes: usize) -> (Vec<u8>, bool) {
        let (mut piece, done) = keys.continue_snapshot(bytes);
        piece.splice(..0, self.header.drain(..));
        self.checksum.update(&piece);
        if done {
            rdb::write_footer(&mut piece, std::mem::take(&mut self.checksum));
        }
        (piece, done)
    }
}
