//! The heap of the wasm instance, and the growth of its linear memory.
//!
//! Invariant: an instance has one thread, and the heap calls nothing that allocates. So only one reference to it
//! is live at a time.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::arch::wasm32::memory_grow;

use super::heap::Heap;

const PAGE: usize = 64 * 1024;
/// V8 takes each grown memory for a new buffer, and a new buffer of 64 MB makes it collect the whole JavaScript
/// heap. So a larger memory than this grows by one part in `STEP_SHARE`. Untouched pages cost no real memory.
const LARGE: i64 = 60 << 20;
const STEP_SHARE: i64 = 16;
/// Smaller buffers add up to those 64 MB too, so that from this size on a few growths are enough.
const MEDIUM: i64 = 16 << 20;
const MEDIUM_STEP_SHARE: i64 = 32;
/// Past the store's limit, all that is added is waste.
const STEP_SHARE_PAST_LIMIT: i64 = 64;

// SAFETY: nothing else grows the memory.
static mut HEAP: Heap = unsafe { Heap::new(grow) };

fn grow(size: usize) -> (*mut u8, usize) {
    let reserved = super::reserved();
    let limit = super::LIMIT.get();
    let step = match reserved {
        LARGE.. if reserved > limit => reserved / STEP_SHARE_PAST_LIMIT,
        LARGE.. => reserved / STEP_SHARE,
        MEDIUM.. => (reserved / MEDIUM_STEP_SHARE).min(limit - reserved).max(0),
        _ => 0,
    } as usize;
    for pages in [size.max(step), size].map(|size| size.div_ceil(PAGE)) {
        // The last page is left out, as no address can be its end.
        if reserved as u64 / PAGE as u64 + (pages as u64) < 1 << 16 && memory_grow::<0>(pages) != usize::MAX {
            return (std::ptr::with_exposed_provenance_mut(reserved as usize), pages * PAGE);
        }
    }
    (std::ptr::null_mut(), 0)
}

/// `action` must not allocate but through the heap that it is given.
#[inline(always)]
pub(super) fn with_heap<R>(action: impl FnOnce(&mut Heap) -> R) -> R {
    let heap = &raw mut HEAP;
    // SAFETY: the invariant.
    action(unsafe { &mut *heap })
}

pub(super) struct System;

// SAFETY: each method forwards its arguments, and so its caller's guarantees, to the heap.
unsafe impl GlobalAlloc for System {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        with_heap(|heap| heap.allocate(layout))
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        with_heap(|heap| unsafe { heap.reallocate(block, layout, size) })
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: see above.
        with_heap(|heap| unsafe { heap.free(block) })
    }
}
