//! A table that grows by pages, so that no growth copies much or leaves a large hole in the heap.

use std::rc::Rc;

const PAGE_BYTES: usize = 128 * 1024;
/// Items may own memory, and a page is copied or freed in one step.
const PAGE_ROWS: usize = 1024;

/// Rows of equal width. A row that was never written reads as defaults, and takes no room. A clone shares each
/// page until either side writes to it.
#[derive(Clone)]
pub struct Rows<T> {
    pages: Vec<Rc<[T]>>,
    blank: Vec<T>,
    width: usize,
    /// A page has two to this power rows.
    shift: u32,
    allocated: usize,
}

impl<T: Clone + Default> Default for Rows<T> {
    fn default() -> Self {
        Self::new(1)
    }
}

impl<T: Clone + Default> Rows<T> {
    pub fn new(width: usize) -> Self {
        let shift = (PAGE_BYTES / (width * size_of::<T>())).clamp(1, PAGE_ROWS).ilog2();
        Self { pages: Vec::new(), blank: vec![T::default(); width], width, shift, allocated: 0 }
    }

    /// The page of a row, and where the row starts in it.
    #[inline(always)]
    fn place(&self, row: u32) -> (usize, usize) {
        ((row >> self.shift) as usize, (row & ((1 << self.shift) - 1)) as usize * self.width)
    }

    #[inline(always)]
    pub fn row(&self, row: u32) -> &[T] {
        let (page, start) = self.place(row);
        match self.pages.get(page) {
            Some(page) if start + self.width <= page.len() => &page[start..start + self.width],
            _ => &self.blank,
        }
    }

    #[inline]
    pub fn row_mut(&mut self, row: u32) -> &mut [T] {
        let (page, start) = self.place(row);
        if self.pages.get(page).is_none_or(|page| page.len() <= start) {
            self.grow(page, start);
        }
        &mut Rc::make_mut(&mut self.pages[page])[start..start + self.width]
    }

    /// The first page doubles, so that a small table stays small.
    #[cold]
    fn grow(&mut self, page: usize, start: usize) {
        if self.pages.len() <= page {
            self.pages.resize(page + 1, Rc::from([]));
        }
        let rows = if page == 0 { (start / self.width + 1).next_power_of_two() } else { 1 << self.shift };
        let page = &mut self.pages[page];
        let added = rows * self.width - page.len();
        *page = page.iter().cloned().chain(std::iter::repeat_n(T::default(), added)).collect();
        self.allocated += added;
    }

    /// Frees the pages beyond the rows below `end`, but for one that the next rows may want.
    pub fn shrink(&mut self, end: u32) {
        while self.pages.len() > self.place(end).0 + 2 {
            self.allocated -= self.pages.pop().map_or(0, |page| page.len());
        }
    }

    pub fn unshare(&mut self) {
        for page in &mut self.pages {
            *page = Rc::from(&**page);
        }
    }

    /// Adds the rows below `end` that differ from those of a clone.
    pub fn find_changes(
        &self,
        clone: &Self,
        end: u32,
        is_same: &dyn Fn(&[T], &[T]) -> bool,
        out: &mut Vec<u32>,
    ) {
        for first in (0..end).step_by(1 << self.shift) {
            let page = self.place(first).0;
            if !self.pages.get(page).zip(clone.pages.get(page)).is_some_and(|(a, b)| Rc::ptr_eq(a, b)) {
                let rows = first..end.min(first + (1 << self.shift));
                out.extend(rows.filter(|row| !is_same(self.row(*row), clone.row(*row))));
            }
        }
    }

    /// Frees a page at each step.
    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.pages.into_iter().map(drop)
    }

    pub fn memory(&self) -> usize {
        (self.allocated + self.width) * size_of::<T>() + self.pages.capacity() * size_of::<Rc<[T]>>()
    }
}

/// For rows of one item.
impl<T: Clone + Default> std::ops::Index<u32> for Rows<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, row: u32) -> &T {
        &self.row(row)[0]
    }
}

impl<T: Clone + Default> std::ops::IndexMut<u32> for Rows<T> {
    #[inline]
    fn index_mut(&mut self, row: u32) -> &mut T {
        &mut self.row_mut(row)[0]
    }
}
