//! The limits on documents and paths, which docs/limits.md states.

use crate::resp::{Error, Outcome};
use crate::work;

/// Containers inside each other.
pub const MAX_DEPTH: usize = 127;
/// Of a document in the flat encoding, which does not depend on how it is held.
pub const MAX_SIZE: usize = 128 << 20;
pub const MAX_PATH_LEN: usize = 64 << 10;
/// Filters and parentheses inside each other.
pub const MAX_PATH_NESTING: usize = 32;

/// A path may have one more for each byte of the document, since a command takes memory for each match.
const FREE_MATCHES: usize = 1 << 16;
const MAX_MATCHES: usize = 1 << 22;
const FREE_STEPS: u64 = 1 << 22;
const STEPS_PER_BYTE: u64 = 8;
/// A write that has succeeded once must succeed again, perhaps in a build that weighs a pattern differently.
const REPLAY_FACTOR: u64 = 16;

pub const TOO_DEEP: Error = Error::new("ERR recursion limit exceeded");
pub const TOO_LARGE: Error = Error::new("ERR the document would be larger than 128 MiB");
pub const TOO_MUCH_WORK: Error = Error::new("ERR the path takes too much work");
pub const TOO_MANY_MATCHES: Error = Error::new("ERR the path has too many matches");

/// The steps that are left for the paths of one command. Any path may walk a whole document a few times.
pub struct Budget(u64);

impl Budget {
    /// For a document of this size.
    pub fn new(size: usize) -> Self {
        Self(FREE_STEPS + STEPS_PER_BYTE * size as u64)
    }

    pub fn for_replay(size: usize) -> Self {
        Self(Self::new(size).0 * REPLAY_FACTOR)
    }

    /// Allows for one more document.
    pub fn extend(&mut self, size: usize) {
        self.0 += STEPS_PER_BYTE * size as u64;
    }

    #[inline(never)]
    pub fn spend(&mut self, steps: usize) -> Outcome {
        work::count(steps);
        let Some(left) = self.0.checked_sub(steps as u64) else { return Err(TOO_MUCH_WORK) };
        self.0 = left;
        Ok(())
    }
}

/// For a document of this size.
pub fn max_matches(size: usize) -> usize {
    MAX_MATCHES.min(FREE_MATCHES + size)
}
