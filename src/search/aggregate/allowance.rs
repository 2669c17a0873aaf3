//! The work and the memory that one command may spend on its rows.

use crate::resp::{Error, Outcome};
use crate::server::Server;
use crate::{memory, work};

/// About a second for any pipeline, and ten microseconds more for each row.
const FREE_WORK: u64 = 1_000_000 * work::PER_MICROSECOND;
const WORK_PER_ROW: u64 = 10 * work::PER_MICROSECOND;

/// What even a full store allows.
const MIN_MEMORY: i64 = 1 << 20;

const TOO_MUCH_WORK: Error = Error::new("SEARCH_LIMIT_OVER The aggregation takes too much work");
const TOO_MUCH_MEMORY: Error = Error::new("OOM the aggregation takes too much memory");

pub struct Allowance {
    work_end: u64,
    memory_end: i64,
}

impl Allowance {
    pub fn new(s: &Server, rows: usize) -> Self {
        let bytes = s.room().clamp(MIN_MEMORY, s.command_allowance().max(MIN_MEMORY));
        Self {
            work_end: work::done() + FREE_WORK + WORK_PER_ROW * rows as u64,
            memory_end: memory::used() + bytes,
        }
    }

    #[inline]
    pub fn check(&self) -> Outcome {
        if work::done() > self.work_end {
            return Err(TOO_MUCH_WORK);
        }
        if memory::used() > self.memory_end { Err(TOO_MUCH_MEMORY) } else { Ok(()) }
    }
}
