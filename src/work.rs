//! Counts the work of commands, for where no clock can time them.
//!
//! An edge runtime's clock stands still while code runs, and a script must still pause and end in time. Its
//! commands count for their words, their replies and each allocation. So only a loop that looks at much, and
//! neither builds nor returns it, has to count here. A unit is about one instruction of Lua.

use std::cell::Cell;

pub const PER_MICROSECOND: u64 = 100;
/// A step of a walk over a table or a tree, or a lookup in one. Either mostly waits for memory.
pub const PER_ENTRY: usize = 8;
const BYTES_PER_UNIT: usize = 32;

thread_local! {
    static DONE: Cell<u64> = const { Cell::new(0) };
}

#[inline(always)]
pub fn count(units: usize) {
    // Not `LocalKey::set`, which stays a call where the compiler optimizes for size.
    DONE.with(|done| done.set(done.get() + units as u64));
}

/// For bytes that are read or copied in bulk.
#[inline(always)]
pub fn count_bytes(len: usize) {
    count(len / BYTES_PER_UNIT);
}

pub fn count_sorting(len: usize) {
    count(len.saturating_mul(4 * len.max(1).ilog2() as usize));
}

/// All that has been counted. Only a difference means anything.
#[inline]
pub fn done() -> u64 {
    DONE.get()
}
