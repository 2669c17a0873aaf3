//! An array of bytes of a fixed length. A clone shares its pages, and a write then copies one page.

use std::rc::Rc;

use crate::memory;

/// Smaller pages would be quicker to copy, but their counts of owners would no longer stay in the processor's cache.
pub const PAGE: usize = 16 * 1024;

/// Each page but the last is full.
#[derive(Clone, Default)]
pub struct Pages(Vec<Rc<[u8]>>);

impl Pages {
    /// It takes all its memory now, so that no later write can pass the store's limit.
    pub fn zeroed(len: usize) -> Self {
        let zeros = vec![0; len.min(PAGE)];
        Self((0..len).step_by(PAGE).map(|start| zeros[..PAGE.min(len - start)].into()).collect())
    }

    /// Appends to an array whose last page is full.
    pub fn extend(&mut self, bytes: &[u8]) {
        debug_assert!(bytes.is_empty() || self.len().is_multiple_of(PAGE));
        self.0.extend(bytes.chunks(PAGE).map(Rc::from));
    }

    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * PAGE + last.len())
    }

    pub fn memory(&self) -> usize {
        let of_page = |len| memory::footprint(size_of::<[usize; 2]>() + len);
        let pages = self.0.last().map_or(0, |last| (self.0.len() - 1) * of_page(PAGE) + of_page(last.len()));
        pages + memory::of_buffer::<Rc<[u8]>>(self.0.capacity())
    }

    pub fn pages(&self) -> &[Rc<[u8]>] {
        &self.0
    }

    pub fn into_pages(self) -> std::vec::IntoIter<Rc<[u8]>> {
        self.0.into_iter()
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> u8 {
        self.0[at / PAGE][at % PAGE]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, at: usize) -> &mut u8 {
        &mut self.page_mut(at / PAGE)[at % PAGE]
    }

    /// For an array of 32-bit counters.
    #[inline]
    pub fn counter(&self, index: usize) -> u32 {
        u32::from_le_bytes(self.0[index / (PAGE / 4)].as_chunks().0[index % (PAGE / 4)])
    }

    #[inline]
    pub fn set_counter(&mut self, index: usize, value: u32) {
        self.page_mut(index / (PAGE / 4)).as_chunks_mut().0[index % (PAGE / 4)] = value.to_le_bytes();
    }

    #[inline(always)]
    fn page_mut(&mut self, number: usize) -> &mut [u8] {
        #[cold]
        #[inline(never)]
        fn unshare(page: &mut Rc<[u8]>) {
            *page = Rc::from(&**page);
        }
        let page = &mut self.0[number];
        if Rc::strong_count(page) > 1 {
            unshare(page);
        }
        Rc::get_mut(page).expect("the page has one owner")
    }

    /// Up to `most` bytes from `start` on.
    pub fn read(&self, start: usize, most: usize) -> Vec<u8> {
        let end = self.len().min(start + most);
        let mut bytes = Vec::with_capacity(end - start);
        while start + bytes.len() < end {
            let at = start + bytes.len();
            let rest = &self.0[at / PAGE][at % PAGE..];
            bytes.extend_from_slice(&rest[..rest.len().min(end - at)]);
        }
        bytes
    }

    /// Changes nothing if the bytes would pass the end.
    pub fn write(&mut self, mut at: usize, mut bytes: &[u8]) -> Option<()> {
        (at.checked_add(bytes.len())? <= self.len()).then_some(())?;
        while !bytes.is_empty() {
            let target = &mut self.page_mut(at / PAGE)[at % PAGE..];
            let len = target.len().min(bytes.len());
            target[..len].copy_from_slice(&bytes[..len]);
            (at, bytes) = (at + len, &bytes[len..]);
        }
        Some(())
    }
}
