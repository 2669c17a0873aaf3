//! Reading a string as it was at one moment, while it goes on changing in place.
//!
//! The reader uses the string itself, but for the pages that it was given a copy of before they changed.

use std::ops::Range;

use super::blob::Blob;
use super::table::Table;

/// Small, so that scattered SETBITs save little.
const PAGE: usize = 128;
/// What one step reads.
const STEP: usize = 64 * PAGE;

/// Bytes that the string loses meanwhile count as edited.
pub struct FrozenString {
    /// Starts at the start of a page.
    unread: Range<usize>,
    /// A blob's key is where its page starts.
    saved: Table<Blob>,
}

impl FrozenString {
    pub fn new(len: usize) -> Self {
        Self { unread: 0..len, saved: Table::default() }
    }

    /// Call before the bytes at `edited` change.
    pub fn save(&mut self, string: &[u8], edited: Range<usize>) {
        let first = (edited.start / PAGE * PAGE).max(self.unread.start);
        for start in (first..edited.end.min(self.unread.end)).step_by(PAGE) {
            let name = start.to_le_bytes();
            if self.saved.get(&name).is_none() {
                self.saved.insert(Blob::new(&name, &string[start..self.unread.end.min(start + PAGE)]));
            }
        }
    }

    /// Appends the next bytes, and returns whether there were any.
    pub fn read(&mut self, string: &[u8], out: &mut Vec<u8>) -> bool {
        let step = self.unread.start..self.unread.end.min(self.unread.start + STEP);
        let base = out.len();
        out.extend_from_slice(string.get(step.start..step.end.min(string.len())).unwrap_or_default());
        out.resize(base + step.len(), 0);
        for start in step.clone().step_by(PAGE) {
            if self.saved.is_empty() {
                break;
            } else if let Some(page) = self.saved.remove(&start.to_le_bytes()) {
                out[base + start - step.start..][..page.tail().len()].copy_from_slice(page.tail());
            }
        }
        self.unread.start = step.end;
        !step.is_empty()
    }
}
