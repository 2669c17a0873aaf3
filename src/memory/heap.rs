//! The general allocator of a linear memory: dlmalloc, which can also be asked to clear the bottom of the heap.
//!
//! A few small blocks that stay, scattered among holes, leave no room for a large one. In an *evacuation*, new
//! small blocks come only from above a line, so whoever copies its blocks moves them there. dlmalloc has no such
//! option, so each hole that it offers below the line is taken and kept as a *plug*. When the plugs are freed,
//! that part of the heap is one hole. dlmalloc fills a hole from its start, so what is left of it joins the next one.
//!
//! Invariant: `plugs` is a list of live blocks that only this module knows, each starting with the next one's address.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::ptr::null_mut;

use dlmalloc::{Allocator, Dlmalloc};

/// The plugs that one slice may make or free.
const PLUGS_PER_SLICE: usize = 16 * 1024;
/// The holes that one search looks at.
const MAX_OFFERS: usize = 1024;

/// Adds so many bytes or more to the memory, zeroed, and gives their address and number. Null if it cannot.
pub type Grow = fn(usize) -> (*mut u8, usize);

struct Pages {
    grow: Grow,
    may_grow: bool,
}

// SAFETY: the caller of `Heap::new` vouches for `grow`, and nothing is ever given back.
unsafe impl Allocator for Pages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let (start, len) = if self.may_grow { (self.grow)(size) } else { (null_mut(), 0) };
        (start, len, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        64 * 1024
    }
}

pub struct Heap {
    blocks: Dlmalloc<Pages>,
    line: usize,
    /// The largest block that is kept above the line. 0 while there is no evacuation.
    max_moved: usize,
    /// The largest block for which plugs are freed rather than the memory grown. Likewise 0.
    max_watched: usize,
    plugs: *mut u8,
    /// In this slice.
    plugs_left: usize,
    /// In all. Past that there is no room above the line after all.
    plug_bytes_left: usize,
}

impl Heap {
    /// # Safety
    /// The memory that `grow` gives must be this heap's alone, for as long as it is used.
    pub const unsafe fn new(grow: Grow) -> Self {
        let blocks = Dlmalloc::new_with_allocator(Pages { grow, may_grow: true });
        Self {
            blocks,
            line: 0,
            max_moved: 0,
            max_watched: 0,
            plugs: null_mut(),
            plugs_left: 0,
            plug_bytes_left: 0,
        }
    }

    /// Null if there is no room. The size must not be zero.
    #[inline(always)]
    pub fn allocate(&mut self, layout: Layout) -> *mut u8 {
        if layout.size() <= self.max_watched {
            return self.allocate_above_line(layout);
        }
        // SAFETY: any layout will do.
        unsafe { self.blocks.malloc(layout.size(), layout.align()) }
    }

    /// # Safety
    /// The block must be live, and from this heap with this layout.
    #[inline(always)]
    pub unsafe fn reallocate(&mut self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's guarantee.
        unsafe { self.blocks.realloc(block, layout.size(), layout.align(), size) }
    }

    /// # Safety
    /// The block must be live, and from this heap.
    #[inline(always)]
    pub unsafe fn free(&mut self, block: *mut u8) {
        // SAFETY: the caller's guarantee.
        unsafe { self.blocks.c_free(block) }
    }

    fn allocate_in_hole(&mut self, size: usize, align: usize) -> *mut u8 {
        self.blocks.allocator_mut().may_grow = false;
        // SAFETY: any layout will do.
        let block = unsafe { self.blocks.malloc(size, align) };
        self.blocks.allocator_mut().may_grow = true;
        block
    }

    #[cold]
    #[inline(never)]
    fn allocate_above_line(&mut self, layout: Layout) -> *mut u8 {
        loop {
            let block = self.allocate_in_hole(layout.size().max(size_of::<*mut u8>()), layout.align());
            if block.is_null() {
                // Every hole of this size has been plugged, so there is none above the line.
                self.max_moved = self.max_moved.min(layout.size() - 1);
                self.free_plugs(PLUGS_PER_SLICE);
                // SAFETY: any layout will do.
                return unsafe { self.blocks.malloc(layout.size(), layout.align()) };
            } else if block.addr() >= self.line || !self.can_move(layout.size()) {
                return block;
            }
            // SAFETY: the block is new, and has room for an address.
            unsafe { block.cast::<*mut u8>().write_unaligned(self.plugs) };
            self.plugs = block;
            self.plugs_left -= 1;
            self.plug_bytes_left = self.plug_bytes_left.saturating_sub(super::footprint(layout.size()));
            if self.plug_bytes_left == 0 {
                self.max_moved = 0;
            }
        }
    }

    /// Takes as many blocks as can be had without growing the memory, up to `most`. The caller frees them.
    fn take_offers(&mut self, layout: Layout, most: usize) -> impl Iterator<Item = *mut u8> + Clone + use<> {
        let mut offers = [null_mut(); MAX_OFFERS];
        for offer in offers.iter_mut().take(most) {
            *offer = self.allocate_in_hole(layout.size(), layout.align());
            if offer.is_null() {
                break;
            }
        }
        offers.into_iter().take_while(|block| !block.is_null())
    }

    /// The lowest block that can be had below `line`, or null. It is slow, and meant for a few large blocks.
    pub fn allocate_lowest(&mut self, layout: Layout, line: usize) -> *mut u8 {
        let offers = self.take_offers(layout, MAX_OFFERS);
        let lowest = offers.clone().min().filter(|block| block.addr() < line).unwrap_or(null_mut());
        // SAFETY: each is new.
        offers.filter(|block| *block != lowest).for_each(|block| unsafe { self.free(block) });
        lowest
    }

    /// Whether `count` blocks of this size, or else very many, can be had without growing the memory.
    pub fn has_holes(&mut self, size: usize, count: usize) -> bool {
        let Ok(layout) = Layout::array::<u8>(size) else { return false };
        let offers = self.take_offers(layout, count);
        // SAFETY: each is new.
        offers.clone().for_each(|block| unsafe { self.free(block) });
        offers.count() == count.min(MAX_OFFERS)
    }

    pub fn start_evacuation(&mut self, line: usize, max_moved: usize, most_plugged: usize) {
        self.line = line;
        self.max_moved = max_moved;
        self.max_watched = max_moved;
        self.plug_bytes_left = most_plugged;
    }

    /// Allows another slice's worth of plugs.
    pub fn continue_evacuation(&mut self) {
        self.plugs_left = PLUGS_PER_SLICE;
    }

    /// Whether copying a block of this size now would move it above the line.
    pub fn can_move(&self, size: usize) -> bool {
        size <= self.max_moved && self.plugs_left > 0
    }

    /// Whether the present slice has made all the plugs that it may.
    pub fn is_slice_over(&self) -> bool {
        self.max_moved > 0 && self.plugs_left == 0
    }

    /// Does a slice of it, and returns whether it has ended.
    pub fn end_evacuation(&mut self) -> bool {
        self.max_moved = 0;
        self.max_watched = 0;
        self.free_plugs(PLUGS_PER_SLICE);
        self.plugs.is_null()
    }

    fn free_plugs(&mut self, most: usize) {
        for _ in 0..most {
            let plug = self.plugs;
            if plug.is_null() {
                return;
            }
            // SAFETY: the invariant.
            unsafe {
                self.plugs = plug.cast::<*mut u8>().read_unaligned();
                self.free(plug);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const ARENA: usize = 16 << 20;

    thread_local! {
        /// The arena's start, and how much of it the heap has.
        static MEMORY: Cell<(*mut u8, usize)> = Cell::new((vec![0u128; ARENA / 16].leak().as_mut_ptr().cast(), 0));
    }

    fn grow(size: usize) -> (*mut u8, usize) {
        let (start, len) = MEMORY.get();
        assert!(len + size <= ARENA);
        MEMORY.set((start, len + size));
        (start.wrapping_add(len), size)
    }

    fn block_of(heap: &mut Heap, bytes: &[u8]) -> *mut u8 {
        let block = heap.allocate(Layout::for_value(bytes));
        // SAFETY: the block has this length.
        unsafe { block.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        block
    }

    /// Evacuates the bottom `percent` of a heap that is half holes, and returns whether that made a large hole.
    fn evacuate(percent: usize) -> bool {
        // SAFETY: the arena is this test's.
        let (mut heap, mut random) = (unsafe { Heap::new(grow) }, fastrand::Rng::with_seed(8));
        let mut blocks = Vec::new();
        for _ in 0..20_000 {
            let bytes = vec![random.u8(..); random.choice([1, 40, 400, 400]).unwrap()];
            blocks.push((block_of(&mut heap, &bytes), bytes));
        }
        random.shuffle(&mut blocks);
        // SAFETY: each is freed once, and forgotten.
        blocks.drain(10_000..).for_each(|(block, _)| unsafe { heap.free(block) });
        let (start, len) = MEMORY.get();
        let line = start.addr() + len / 100 * percent;
        assert!(!heap.has_holes(len / 5, 1));
        heap.start_evacuation(line, 400, len);
        for (block, bytes) in blocks.iter_mut().filter(|(block, _)| block.addr() < line) {
            heap.continue_evacuation();
            let old = std::mem::replace(block, block_of(&mut heap, bytes));
            // SAFETY: it has been replaced.
            unsafe { heap.free(old) };
        }
        while !heap.end_evacuation() {}
        for (block, bytes) in &blocks {
            // SAFETY: each block is live, with its vector's length.
            assert_eq!(unsafe { std::slice::from_raw_parts(*block, bytes.len()) }, bytes);
        }
        assert_eq!(MEMORY.get().1, len, "the memory grew");
        heap.has_holes(len / 5, 1)
    }

    #[test]
    fn blocks_keep_their_bytes_and_an_evacuation_joins_the_holes() {
        assert!(evacuate(25));
    }

    #[test]
    fn the_lowest_hole_is_found_whatever_its_size() {
        // SAFETY: the arena is this test's.
        let mut heap = unsafe { Heap::new(grow) };
        let blocks = [900, 5000, 3000, 1000].map(|size| {
            let block = block_of(&mut heap, &vec![0; size]);
            block_of(&mut heap, &[0]);
            block
        });
        // SAFETY: each is freed once.
        blocks.into_iter().for_each(|block| unsafe { heap.free(block) });
        let layout = Layout::new::<[u8; 1000]>();
        assert!(heap.allocate_lowest(layout, blocks[1].addr()).is_null());
        assert_eq!(heap.allocate_lowest(layout, usize::MAX), blocks[1]);
        assert_eq!(heap.allocate(layout), blocks[3], "the other offers are free again");
    }

    #[test]
    fn an_evacuation_that_has_no_room_does_no_harm() {
        evacuate(95);
    }
}
