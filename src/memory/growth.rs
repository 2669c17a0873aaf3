//! Growing a large linear memory in few steps.
//!
//! The allocator asks for 64 KB at a time. V8 takes each grown memory for a new buffer, and a new buffer of
//! 64 MB makes it collect the whole JavaScript heap. Pages that were never touched cost no real memory.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

const LARGE: i64 = 60 << 20;
/// A large memory grows by one part in this many.
const STEP_SHARE: i64 = 16;

thread_local! {
    /// The size that the last step reached.
    static REACHED: Cell<i64> = const { Cell::new(LARGE) };
}

/// Call after each allocation.
#[inline(always)]
pub(super) fn keep_ahead() {
    if cfg!(target_arch = "wasm32") && super::reserved() > REACHED.with(Cell::get) {
        step();
    }
}

#[cold]
#[inline(never)]
fn step() {
    let layout =
        Layout::array::<u8>((super::reserved() / STEP_SHARE) as usize).expect("a part of the memory");
    // SAFETY: the size is not zero, and a block is freed as it was allocated.
    unsafe {
        let block = System.alloc(layout);
        if !block.is_null() {
            System.dealloc(block, layout);
        }
    }
    REACHED.set(super::reserved());
}
