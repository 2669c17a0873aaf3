//! What a server remembers: how far each device's mutations have come, and which of its own states it has lost.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::message::{Hello, Refusal};

pub const UNKNOWN: &[u8] = b"UNKNOWN The server no longer knows whether it has applied this write";
/// How long a device's record outlasts its last visit.
pub const RECORD_LIFE_MS: i64 = 180 * 24 * 3600 * 1000;
const MAX_ERROR_LEN: usize = 512;

/// A state of a server's data.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Random, and new for a server that starts empty.
    pub server: u64,
    pub count: u64,
}

/// The counts between these two never were the server's, as it is now.
///
/// A server's count is its clock in microseconds, and each start leaves a gap. If it has started from a backup, what it
/// had counted since that backup lies in the gap.
pub type Gap = [u64; 2];

impl Position {
    /// Returns the gap that it leaves.
    pub fn jump(&mut self, now: i64) -> Gap {
        let start = self.count;
        self.count = (now.max(0) as u64).saturating_mul(1000).max(start + 1);
        [start, self.count]
    }

    fn has_passed(self, earlier: Self, gaps: &mut dyn Iterator<Item = Gap>) -> bool {
        let mut is_in_gap = gaps.map(|[start, end]| start < earlier.count && earlier.count < end);
        self.server == earlier.server && earlier.count <= self.count && !is_in_gap.any(|it| it)
    }
}

/// The mutations from `first` to `last` were not applied.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub first: u64,
    pub last: u64,
    pub error: ByteBuf,
}

/// One device's. It is stored in the same commit as the writes that it counts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seen_at: i64,
    pub decided: u64,
    /// When the last mutation was made, by the device's clock.
    pub made_at: i64,
    /// Until the device has stored them.
    pub rejections: Vec<Rejection>,
}

impl Record {
    /// Counts the next mutation.
    pub fn decide(&mut self, made_at: i64, error: Option<&[u8]>) {
        self.decided += 1;
        self.made_at = made_at;
        let Some(error) = error.map(|error| &error[..error.len().min(MAX_ERROR_LEN)]) else { return };
        match self.rejections.last_mut() {
            Some(run) if run.last + 1 == self.decided && run.error == error => run.last += 1,
            _ => self.rejections.push(Rejection {
                first: self.decided,
                last: self.decided,
                error: ByteBuf::from(error),
            }),
        }
    }

    pub fn settle(&mut self, settled: u64) {
        self.rejections.retain(|rejection| rejection.last > settled);
    }

    /// The record with which a device goes on, given the one that the server has.
    pub fn resume(
        stored: Option<Self>,
        hello: &Hello,
        position: Position,
        gaps: &mut dyn Iterator<Item = Gap>,
    ) -> Result<Self, Refusal> {
        if hello.position.is_some_and(|seen| !position.has_passed(seen, gaps)) {
            return Err(Refusal::Reset);
        }
        let mut record = stored.unwrap_or_else(|| {
            // What has left the device may have been applied under a record that has gone, so it is never sent again.
            let first = hello.settled.saturating_add(1);
            let unknown = Rejection { first, last: hello.sent, error: ByteBuf::from(UNKNOWN) };
            Self { decided: hello.sent, rejections: vec![unknown], ..Self::default() }
        });
        if record.decided > hello.sent {
            return Err(Refusal::Forked(record.made_at));
        } else if record.decided < hello.settled {
            return Err(Refusal::Reset);
        }
        record.settle(hello.settled);
        Ok(record)
    }
}
