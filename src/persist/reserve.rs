//! A stream of no content, which holds room for when storage is full: for deletes to be logged, and for the
//! work of giving their room back.

use super::chunk::MAX_PAYLOAD;
use super::replay::take_command;
use super::storage::Step;
use crate::keyspace::Entry;
use crate::resp::RequestParser;
use crate::server::Server;
use crate::table;

pub const NAME: &str = "reserve";
/// Chromium gives a record's room back at once only if the record is a file of its own, which takes 64 KB.
const UNIT: u64 = 128 * 1024;
const MAX_WRITE: u64 = 4 * MAX_PAYLOAD as u64;
/// How many keys of a database are looked at for a large collection, and after how many bytes of log a written one is.
const SAMPLED_KEYS: usize = 256;
const SAMPLE_SPACING: usize = 32 * 1024;

pub struct Reserve {
    pub len: u64,
    /// The memory of the largest collection seen. Trimming one frees room only if the rest can be written anew.
    largest: u64,
    unsampled: usize,
}

impl Reserve {
    pub fn new(len: u64, server: &Server) -> Self {
        let mut reserve = Self { len, largest: 0, unsampled: 0 };
        reserve.sample_keys(server);
        reserve
    }

    /// How long it should be beside `stored` bytes of data.
    pub fn target(&self, server: &Server, stored: u64) -> u64 {
        // A Durable Object pays for what it stores, and its limit is far above what its memory holds.
        if server.host.hibernates || stored == 0 || server.keys.total_len() == 0 {
            return 0;
        }
        let share = (stored / 4).min(1 << 20).max(stored / 16);
        share.max(self.largest.min(stored)).next_multiple_of(UNIT).max(UNIT)
    }

    /// Steps that bring it nearer to `target`, and its length after them. The bytes are random, so that no
    /// storage can compress them.
    pub fn steps_towards(&self, target: u64, random: &mut fastrand::Rng) -> (Vec<Step>, u64) {
        let (mut steps, mut offset) = (Vec::new(), self.len);
        while offset < target.min(self.len + MAX_WRITE) {
            let mut bytes = vec![0; (target - offset).min(MAX_PAYLOAD as u64) as usize];
            random.fill(&mut bytes);
            let len = bytes.len() as u64;
            steps.push(Step::Append { name: NAME.into(), offset, bytes });
            offset += len;
        }
        (steps, offset)
    }

    pub fn sample_keys(&mut self, server: &Server) {
        let tables = server.keys.databases().iter().map(|database| database.table());
        self.largest = tables.flat_map(|table| table.iter().take(SAMPLED_KEYS)).map(size).max().unwrap_or(0);
    }

    /// A collection that makes up much of the log is soon among those that a commit begins with.
    pub fn sample_commit(&mut self, server: &Server, mut effects: &[u8]) {
        self.unsampled += effects.len();
        if self.unsampled < SAMPLE_SPACING {
            return;
        }
        self.unsampled = 0;
        let mut parser = RequestParser::default();
        for _ in 0..4 {
            let Ok(Some(words)) = take_command(&mut parser, &mut effects) else { return };
            let Some(key) = words.get(1).filter(|_| table::find(words[0]).is_some()) else { continue };
            for entry in server.keys.databases().iter().filter_map(|database| database.table().get(key)) {
                self.largest = self.largest.max(size(entry));
            }
        }
    }
}

fn size(entry: &Entry) -> u64 {
    if entry.value().string().is_some() { 0 } else { entry.memory(5) as u64 }
}
