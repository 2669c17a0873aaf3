//! Counts the bytes in use, as they are allocated and freed.
//!
//! Invariant: every request goes to the system allocator unchanged. A wasm instance has one thread and
//! one store, so the thread's count is the store's.
#![allow(unsafe_code)]

pub mod heap;
#[cfg(target_arch = "wasm32")]
mod linear;
pub mod slab;

#[cfg(not(target_arch = "wasm32"))]
use std::alloc::System;
use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use heap::Heap;
#[cfg(target_arch = "wasm32")]
use linear::System;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    /// Signed, because natively a thread may free what another allocated.
    static USED: Cell<i64> = const { Cell::new(0) };
    static PEAK: Cell<i64> = const { Cell::new(0) };
    static LIMIT: Cell<i64> = const { Cell::new(i64::MAX) };
}

/// What a block takes from the allocator: a word of header, rounded up to its granularity.
#[inline]
pub fn footprint(size: usize) -> usize {
    const WORD: usize = size_of::<usize>();
    (size + WORD).next_multiple_of(2 * WORD).max(4 * WORD)
}

#[inline(always)]
fn count(change: i64) {
    // Not `LocalKey::set`, which stays a call where the compiler optimizes for size.
    USED.with(|used| used.set(used.get() + change));
    if change > 0 {
        PEAK.with(|peak| peak.set(peak.get().max(used())));
        crate::work::count(crate::work::PER_ENTRY);
        crate::work::count_bytes(change as usize);
    }
}

#[inline(always)]
fn counted(block: *mut u8, change: i64) -> *mut u8 {
    if !block.is_null() {
        count(change);
    }
    block
}

// SAFETY: each method forwards its arguments, and so its caller's guarantees, to `System`.
unsafe impl GlobalAlloc for Counting {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        counted(unsafe { System.alloc(layout) }, footprint(layout.size()) as i64)
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let change = footprint(size) as i64 - footprint(layout.size()) as i64;
        // SAFETY: see above.
        counted(unsafe { System.realloc(block, layout, size) }, change)
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(counted(block, -(footprint(layout.size()) as i64)), layout) }
    }
}

#[inline]
pub fn used() -> i64 {
    USED.get()
}

pub fn peak() -> i64 {
    PEAK.get()
}

/// Tells how much the store means to use. It only sets the pace of growth.
pub fn expect_at_most(bytes: i64) {
    LIMIT.set(bytes);
}

pub fn reset_peak() {
    PEAK.set(used());
}

/// What a buffer with room for `capacity` items takes.
pub fn of_buffer<T>(capacity: usize) -> usize {
    if capacity == 0 { 0 } else { footprint(capacity * size_of::<T>()) }
}

/// What an `Rc<T>` takes, with its two counts.
pub fn of_shared<T>() -> usize {
    footprint(size_of::<[usize; 2]>() + size_of::<T>())
}

/// The sum of `count` sizes, going by the first `samples` of them.
pub fn estimate(count: usize, samples: usize, sizes: &mut dyn Iterator<Item = usize>) -> usize {
    crate::work::count(crate::work::PER_ENTRY * samples.min(count));
    let sampled = sizes.take(samples).sum::<usize>() as u64;
    usize::try_from(sampled * count as u64 / samples.min(count).max(1) as u64).unwrap_or(usize::MAX)
}

/// The size of the linear memory, which never shrinks. Natively, what is in use.
#[inline]
pub fn reserved() -> i64 {
    #[cfg(target_arch = "wasm32")]
    return core::arch::wasm32::memory_size::<0>() as i64 * 65536;
    #[cfg(not(target_arch = "wasm32"))]
    used()
}

/// Calls a method of the heap. `None` natively, where the system's allocator serves.
#[inline]
fn on_heap<R>(method: impl FnOnce(&mut Heap) -> R) -> Option<R> {
    #[cfg(target_arch = "wasm32")]
    return Some(linear::with_heap(method));
    #[cfg(not(target_arch = "wasm32"))]
    None.map(method)
}

/// Moves a buffer to the lowest hole below it that it fits, if there is one.
pub fn move_down<T>(items: &mut Vec<T>) {
    let Some(layout) = Layout::array::<T>(items.capacity()).ok().filter(|it| it.size() > 0) else { return };
    let block = on_heap(|heap| heap.allocate_lowest(layout, items.as_ptr().addr())).unwrap_or_default();
    if !counted(block, footprint(layout.size()) as i64).is_null() {
        // SAFETY: the block is from the global allocator's heap, with the layout of this capacity.
        let mut moved = unsafe { Vec::from_raw_parts(block.cast(), 0, items.capacity()) };
        moved.append(items);
        *items = moved;
    }
}

/// See [`Heap`] for this and the following.
pub fn has_holes(size: usize, count: usize) -> bool {
    on_heap(|heap| heap.has_holes(size, count)).unwrap_or(true)
}

pub fn start_evacuation(line: usize, max_moved: usize, most_plugged: usize) {
    on_heap(|heap| heap.start_evacuation(line, max_moved, most_plugged));
}

pub fn continue_evacuation() {
    on_heap(Heap::continue_evacuation);
}

pub fn can_move(size: usize) -> bool {
    on_heap(|heap| heap.can_move(size)).unwrap_or(false)
}

pub fn is_slice_over() -> bool {
    on_heap(|heap| heap.is_slice_over()).unwrap_or(false)
}

pub fn end_evacuation() -> bool {
    on_heap(Heap::end_evacuation).unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_follows_the_live_blocks() {
        let mut blocks: [Vec<u8>; 20] = Default::default();
        let (mut random, before) = (fastrand::Rng::with_seed(7), used());
        for _ in 0..2000 {
            let block = &mut blocks[random.usize(..20)];
            if random.bool() {
                block.reserve_exact(random.usize(..5000))
            } else {
                block.shrink_to(random.usize(..3))
            }
            let live = blocks.iter().map(Vec::capacity).filter(|size| *size > 0);
            assert_eq!(used() - before, live.map(footprint).sum::<usize>() as i64);
        }
    }
}
