//! Writing a log's tail, so that a small commit is one request to IndexedDB and is fenced all the same.
//!
//! The commit claims the next stream of its epoch's tail. A successor claims that stream first, as a seal. Any
//! other write is guarded, and folds the tail into the log. Only that starts the numbers again, so once the next
//! epoch is claimed a tail can only grow, and a seal at the end that was then seen either holds or fails.

use crate::persist::{Step, is_log, tail};

/// Every listing brings the whole tail with it.
const MAX_COMMITS: u64 = 128;
/// Chromium stores a record of 64 KB in a file of its own, which is slow.
const MAX_BYTES: usize = 60 * 1024;

#[derive(Default)]
pub struct Tail {
    commits: u64,
    /// Where in which log it starts.
    log: String,
    offset: u64,
    bytes: Vec<u8>,
    last_commit_len: usize,
}

impl Tail {
    /// If the steps are a commit that fits and no more, turns them into the next of the tail.
    pub fn take(&mut self, epoch: u64, steps: &mut [Step]) -> bool {
        let ([Step::Append { name, offset, bytes }]
        | [Step::Append { name, offset, bytes }, Step::Flush { .. }]) = steps
        else {
            return false;
        };
        let fits = self.commits < MAX_COMMITS && (1..=MAX_BYTES - self.bytes.len()).contains(&bytes.len());
        if !fits || !is_log(name) {
            return false;
        }
        if self.commits == 0 {
            (self.log, self.offset) = (std::mem::take(name), *offset);
        }
        self.bytes.extend_from_slice(bytes);
        self.last_commit_len = bytes.len();
        steps[0] = Step::Claim { name: tail::name(epoch, self.commits), bytes: std::mem::take(bytes) };
        self.commits += 1;
        true
    }

    /// The last commit that it took has not been stored.
    pub fn take_back(&mut self) {
        self.commits -= 1;
        self.bytes.truncate(self.bytes.len() - self.last_commit_len);
    }

    /// Puts the steps that move it into the log before `steps`. Once they are stored, it must be emptied.
    pub fn fold(&self, epoch: u64, steps: &mut Vec<Step>) {
        if self.commits == 0 {
            return;
        }
        let mut folded = self.bytes.clone();
        // Chromium frees a large record's room at once, and a small one's only some time later.
        if let Some(Step::Append { name, bytes, .. }) = steps.first()
            && *name == self.log
            && bytes.len() <= MAX_BYTES
        {
            folded.extend_from_slice(bytes);
            steps.remove(0);
        }
        steps.splice(
            ..0,
            [clear(epoch), Step::Append { name: self.log.clone(), offset: self.offset, bytes: folded }],
        );
    }
}

pub fn clear(epoch: u64) -> Step {
    Step::Clear { name: tail::prefix(epoch) }
}

/// Replaces an earlier leader's tail with a seal, on condition that it has not grown since the listing.
pub fn seal(epoch: u64, listing: &[(String, u64)], steps: &mut Vec<Step>) {
    let mut next = 0;
    for (name, len) in listing {
        match tail::place_of(name).filter(|place| place.0 == epoch) {
            Some(_) if *len == 0 => return,
            Some((_, index)) => next = next.max(index + 1),
            None => {}
        }
    }
    let name = tail::name(epoch, next);
    steps.extend([Step::Guard { name: name.clone() }, clear(epoch), Step::Claim { name, bytes: Vec::new() }]);
}
