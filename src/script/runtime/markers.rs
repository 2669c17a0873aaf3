//! Counting the work of `next` in a table whose keys have mostly been removed.
//!
//! A hash part never shrinks, and piccolo passes its empty slots without telling how many. So a large one holds
//! some entries that scripts cannot see, which their hashes scatter evenly. Each that is passed stands for a
//! stretch of slots.

use piccolo::table::{NextValue, RawTable};
use piccolo::{Table, Value};

use crate::{memory, work};

/// The markers' keys are the odd numbers from here on, none of which a script's floats can equal.
const FIRST_KEY: i64 = (1 << 62) + 1;
/// A table that doubles gets a marker for every 512 slots or so.
const GROWTH_PER_MARKER: i64 = 256 * 2 * size_of::<Value>() as i64;
const WORK_PER_MARKER: usize = 64;

/// Makes room for more keys.
#[inline]
pub fn reserve(raw: &mut RawTable, more: usize) {
    let before = memory::used();
    raw.reserve_map(more);
    let growth = memory::used() - before;
    if growth >= GROWTH_PER_MARKER {
        add(raw, growth / GROWTH_PER_MARKER, more);
    }
}

/// Those that it has from before are among them.
#[cold]
fn add(raw: &mut RawTable, count: i64, more: usize) {
    raw.reserve_map(count as usize + more);
    for marker in 0..count {
        _ = raw.set(Value::Integer(FIRST_KEY + 2 * marker), Value::Boolean(true));
    }
}

/// The entry after a key, of those that a script can see.
#[inline]
pub fn next<'gc>(table: Table<'gc>, mut key: Value<'gc>) -> NextValue<'gc> {
    loop {
        match table.next(key) {
            NextValue::Found { key: marker @ Value::Integer(number), .. } if is_marker(number) => {
                key = marker
            }
            entry => return entry,
        }
        work::count(WORK_PER_MARKER);
    }
}

/// piccolo makes the largest integer, which is odd, of the float 2^63.
#[inline]
fn is_marker(key: i64) -> bool {
    (FIRST_KEY..i64::MAX).contains(&key) && key % 2 == 1
}
