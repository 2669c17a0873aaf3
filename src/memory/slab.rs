//! Blocks with no header and no padding, for the entries of keys, which are most of a store's blocks.
//!
//! A page holds slots of one size. It comes from the general allocator and goes back there once it is empty.
//! New blocks fill the highest page first, so moving the blocks of the lowest pages frees those, which lie together.
//!
//! Invariants: a page owns `PAGE` bytes, so at most one starts in any aligned span of that length. Each slot
//! below `fresh` is either live or on the page's free list, whose links lie in the free slots. `open` lists
//! exactly the pages of its class that have room.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, handle_alloc_error};
use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

use foldhash::fast::FixedState;

use super::System;

const PAGE: usize = 16 * 1024;
const ALIGN: usize = 8;
const PAGE_LAYOUT: Layout = Layout::new::<[u64; PAGE / ALIGN]>();
/// Up to here each size is a class. Above it the classes are `ALIGN` apart.
const EXACT: usize = 64;
/// A longer block is the general allocator's.
const LONGEST: usize = 320;
const CLASSES: usize = EXACT + (LONGEST - EXACT) / ALIGN + 1;
const NO_SLOT: u16 = u16::MAX;

struct Page {
    start: NonNull<u8>,
    slot: u16,
    /// The bytes of its live slots.
    live: u16,
    /// The offset of the first free slot, and of the first that was never used.
    free: u16,
    fresh: u16,
}

impl Page {
    fn is_full(&self) -> bool {
        usize::from(self.live + self.slot) > PAGE
    }
}

struct Slabs {
    /// By the number of the span in which they start.
    pages: HashMap<usize, Page, FixedState>,
    /// Such numbers for each class, lowest first.
    open: [Vec<usize>; CLASSES],
    /// Those of the full pages too, in the same order.
    all: [Vec<usize>; CLASSES],
    /// The number of live slots in each class.
    taken: [usize; CLASSES],
    live: usize,
}

thread_local! {
    // Never dropped, so that it outlasts every block.
    static SLABS: ManuallyDrop<RefCell<Slabs>> = const {
        let pages = HashMap::with_hasher(FixedState::with_seed(0));
        let open = [const { Vec::new() }; CLASSES];
        let all = [const { Vec::new() }; CLASSES];
        ManuallyDrop::new(RefCell::new(Slabs { pages, open, all, taken: [0; CLASSES], live: 0 }))
    };
}

#[inline(always)]
fn with<R>(action: impl FnOnce(&mut Slabs) -> R) -> R {
    SLABS.with(|slabs| action(&mut slabs.borrow_mut()))
}

fn slot_for(size: usize) -> usize {
    if size <= EXACT { size.max(size_of::<u16>()) } else { size.next_multiple_of(ALIGN) }
}

fn class_of(slot: usize) -> usize {
    if slot <= EXACT { slot } else { EXACT + (slot - EXACT) / ALIGN }
}

/// What a block takes.
pub fn footprint(size: usize) -> usize {
    if size <= LONGEST { slot_for(size) } else { super::footprint(size) }
}

/// The size must not be zero, and must be a multiple of the alignment, which can be 8 at the most.
pub fn allocate(layout: Layout) -> NonNull<u8> {
    assert!(layout.size() > 0 && layout.size() & (layout.align() - 1) == 0 && layout.align() <= ALIGN);
    let block = match layout.size() {
        size @ ..=LONGEST => with(|slabs| slabs.take(slot_for(size))),
        // SAFETY: the size is not zero.
        _ => NonNull::new(unsafe { std::alloc::alloc(layout) }),
    };
    block.unwrap_or_else(|| handle_alloc_error(layout))
}

/// # Safety
/// The block must be live, from [`allocate`] with this layout on this thread.
pub unsafe fn free(block: NonNull<u8>, layout: Layout) {
    // SAFETY: the caller's guarantee, and the choice that `allocate` made.
    unsafe {
        match layout.size() {
            ..=LONGEST => with(|slabs| slabs.give_back(block)),
            _ => std::alloc::dealloc(block.as_ptr(), layout),
        }
    }
}

/// Whether the block lies below the pages that its class would fill if it had no gaps.
pub fn is_stranded(block: NonNull<u8>) -> bool {
    with(|slabs| {
        slabs.span_of(block).is_some_and(|span| {
            let slot = usize::from(slabs.pages[&span].slot);
            let needed = slabs.taken[class_of(slot)].div_ceil(PAGE / slot);
            let all = &slabs.all[class_of(slot)];
            span < all[all.len() - needed]
        })
    })
}

/// Whether pages lie on both sides of these addresses, so that freeing them would join no holes.
pub fn is_between_pages(range: Range<usize>) -> bool {
    let is_near = |address: usize| {
        let span = address / PAGE;
        with(|slabs| (span.saturating_sub(2)..=span + 1).any(|span| slabs.pages.contains_key(&span)))
    };
    is_near(range.start) && is_near(range.end)
}

/// Gives back the page and the lists of each class that has no block, as they would split the holes around them.
pub fn release_idle() {
    with(|slabs| {
        for class in (0..CLASSES).filter(|class| slabs.taken[*class] == 0) {
            slabs.open[class] = Vec::new();
            for span in std::mem::take(&mut slabs.all[class]) {
                let page = slabs.pages.remove(&span).expect("a listed page");
                // SAFETY: `add_page` allocated it so, and no slot is live.
                unsafe { System.dealloc(page.start.as_ptr(), PAGE_LAYOUT) };
            }
        }
    });
}

/// The bytes of the pages that are in use, and those that are not.
pub fn usage() -> (usize, usize) {
    with(|slabs| (slabs.live, slabs.pages.len() * PAGE - slabs.live))
}

impl Slabs {
    #[inline(always)]
    fn span_of(&self, block: NonNull<u8>) -> Option<usize> {
        let address = block.addr().get();
        let holds = |page: &Page| address.wrapping_sub(page.start.addr().get()) < PAGE;
        [address / PAGE, (address / PAGE).wrapping_sub(1)]
            .into_iter()
            .find(|span| self.pages.get(span).is_some_and(holds))
    }

    #[inline(always)]
    fn take(&mut self, slot: usize) -> Option<NonNull<u8>> {
        let span = self.open[class_of(slot)].last().copied().or_else(|| self.add_page(slot))?;
        let page = self.pages.get_mut(&span).expect("an open page");
        let offset = if page.free == NO_SLOT { page.fresh } else { page.free };
        // SAFETY: a page that has room has a free slot or a fresh one.
        let block = unsafe { page.start.add(offset.into()) };
        if page.free == NO_SLOT {
            page.fresh += page.slot;
        } else {
            // SAFETY: a free slot holds its link.
            page.free = unsafe { block.cast().read_unaligned() };
        }
        page.live += page.slot;
        if page.is_full() {
            self.open[class_of(slot)].pop();
        }
        self.taken[class_of(slot)] += 1;
        self.live += slot;
        super::count(slot as i64);
        Some(block)
    }

    #[cold]
    fn add_page(&mut self, slot: usize) -> Option<usize> {
        // SAFETY: the size is not zero. It goes past the count, which has the slots instead.
        let start = NonNull::new(unsafe { System.alloc(PAGE_LAYOUT) })?;
        let span = start.addr().get() / PAGE;
        self.pages.insert(span, Page { start, slot: slot as u16, live: 0, free: NO_SLOT, fresh: 0 });
        self.open[class_of(slot)].push(span);
        let all = &mut self.all[class_of(slot)];
        all.insert(all.partition_point(|other| *other < span), span);
        // So that deleting keys never needs memory.
        self.open[class_of(slot)].reserve(all.len());
        Some(span)
    }

    /// # Safety
    /// The block must be a live slot.
    #[inline(always)]
    unsafe fn give_back(&mut self, block: NonNull<u8>) {
        let span = self.span_of(block).expect("a block has a page");
        let page = self.pages.get_mut(&span).expect("a block has a page");
        let (slot, open) = (usize::from(page.slot), &mut self.open[class_of(page.slot.into())]);
        let place = |open: &[usize]| open.partition_point(|other| *other < span);
        if page.is_full() {
            open.insert(place(open), span);
        }
        // SAFETY: the slot is ours again, and has room for a link.
        unsafe { block.cast().write_unaligned(page.free) };
        page.free = (block.addr().get() - page.start.addr().get()) as u16;
        page.live -= page.slot;
        // The last page stays, or a key that comes and goes would take a page each time.
        if page.live == 0 && open.len() > 1 {
            open.remove(place(open));
            // SAFETY: `add_page` allocated it so, and no slot is live.
            unsafe { System.dealloc(page.start.as_ptr(), PAGE_LAYOUT) };
            self.pages.remove(&span);
            let all = &mut self.all[class_of(slot)];
            all.remove(all.partition_point(|other| *other < span));
        }
        self.taken[class_of(slot)] -= 1;
        self.live -= slot;
        super::count(-(slot as i64));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Block(NonNull<u8>, Layout);

    impl Block {
        fn of(bytes: &[u8]) -> Self {
            let layout =
                Layout::from_size_align(bytes.len(), 1 << bytes.len().trailing_zeros().min(3)).unwrap();
            let block = allocate(layout);
            assert!(block.addr().get().is_multiple_of(layout.align()));
            // SAFETY: the block has this length.
            unsafe { block.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            Self(block, layout)
        }

        fn bytes(&self) -> &[u8] {
            // SAFETY: `of` filled it.
            unsafe { std::slice::from_raw_parts(self.0.as_ptr(), self.1.size()) }
        }
    }

    impl Drop for Block {
        fn drop(&mut self) {
            // SAFETY: `of` allocated it so.
            unsafe { free(self.0, self.1) }
        }
    }

    #[test]
    fn blocks_keep_their_bytes_as_plain_vectors_do() {
        let (mut random, mut pairs) = (fastrand::Rng::with_seed(5), Vec::<(Block, Vec<u8>)>::new());
        for share_added in [80, 20, 60, 0] {
            for _ in 0..30_000 {
                if random.u32(..100) < share_added {
                    let len = random.choice([1, 2, 37, 37, 64, 65, 72, LONGEST, LONGEST + 1]).unwrap();
                    let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(len).collect();
                    pairs.push((Block::of(&bytes), bytes));
                } else if !pairs.is_empty() {
                    let (block, bytes) = pairs.swap_remove(random.usize(..pairs.len()));
                    assert_eq!(block.bytes(), bytes);
                }
            }
            let sizes = pairs.iter().map(|(_, bytes)| bytes.len()).filter(|len| *len <= LONGEST);
            assert_eq!(usage().0, sizes.map(footprint).sum::<usize>());
        }
        assert_eq!(usage(), (0, 5 * PAGE), "one page stays for each class");
        let block = Block::of(&[1; 37]);
        release_idle();
        assert_eq!((usage(), block.bytes()), ((37, PAGE - 37), &[1; 37][..]));
    }

    #[test]
    fn copying_the_stranded_blocks_empties_their_pages() {
        let mut blocks: Vec<_> = (0..100_000).map(|_| Block::of(&[7; 37])).collect();
        fastrand::Rng::with_seed(6).shuffle(&mut blocks);
        blocks.truncate(20_000);
        assert!(usage().1 > 3 * usage().0);
        blocks.iter_mut().filter(|it| is_stranded(it.0)).for_each(|it| *it = Block::of(it.bytes()));
        assert!(usage().1 < usage().0 / 16);
    }
}
