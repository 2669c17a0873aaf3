//! A gateway's history, which is kept in Redis itself so that every gateway has the same. It is read from the replica.

use serde::{Deserialize, Serialize};

use super::super::directory::entry_of;
use crate::resp::write_command;
use crate::server::Server;
use crate::sync::history::{Gap, Position, RECORD_LIFE_MS, Record};
use crate::sync::message::encode;
use crate::text::element::{Text, parse_integer};

/// A gateway writes a random value here, and knows its copy to be current once that comes back.
pub const BARRIER: &[u8] = b"minium:sync:barrier";
pub const COUNT: &[u8] = b"minium:sync:count";
pub const LINEAGE: &[u8] = b"minium:sync:lineage";
pub const RECORD_PREFIX: &[u8] = b"minium:sync:record:";

const MAX_GAPS: usize = 256;

/// It is stored, so its fields are part of the stored format.
#[derive(Default, Serialize, Deserialize)]
pub struct Lineage {
    server: u64,
    /// The id of Redis's stream when the count last jumped. Redis takes a new one when it restarts or fails over.
    stream: Vec<u8>,
    pub gaps: Vec<Gap>,
}

fn text_of(s: &Server, key: &[u8]) -> Option<Vec<u8>> {
    Some(entry_of(s, key)?.value().string()?.to_vec())
}

pub fn count(s: &Server) -> Option<u64> {
    parse_integer(&text_of(s, COUNT)?)?.try_into().ok()
}

pub fn record_key(name: &[u8]) -> Vec<u8> {
    [RECORD_PREFIX, name].concat()
}

pub fn record(s: &Server, name: &[u8]) -> Option<Record> {
    postcard::from_bytes(&text_of(s, &record_key(name))?).ok()
}

/// Redis removes it when its time is up.
pub fn write_record(out: &mut Vec<u8>, name: &[u8], record: &Record) {
    let value = encode(record, Vec::new());
    write_command(out, &[b"SET", &record_key(name), &value, b"PX", &Text::from(RECORD_LIFE_MS)]);
}

impl Lineage {
    pub fn read(s: &Server) -> Option<(Self, Position)> {
        let lineage: Self = postcard::from_bytes(&text_of(s, LINEAGE)?).ok()?;
        let position = Position { server: lineage.server, count: count(s)? };
        Some((lineage, position))
    }

    pub fn is_current(&self, s: &Server) -> bool {
        self.stream == s.replication.history.id.to_string().into_bytes()
    }

    /// The commands that start a lineage, or make its count jump.
    pub fn write_next(s: &mut Server, out: &mut Vec<u8>) {
        let (mut lineage, mut position) = Self::read(s).unwrap_or_else(|| {
            let server = s.random.u64(..);
            (Self { server, ..Self::default() }, Position { server, count: 0 })
        });
        lineage.stream = s.replication.history.id.to_string().into_bytes();
        lineage.gaps.push(position.jump(s.keys.clock.read()));
        lineage.gaps.drain(..lineage.gaps.len().saturating_sub(MAX_GAPS));
        write_command(out, &[b"SET", LINEAGE, &encode(&lineage, Vec::new())]);
        write_command(out, &[b"SET", COUNT, &Text::from(position.count as i64)]);
    }
}
