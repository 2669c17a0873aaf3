//! A table that grows by pages, so that no growth copies much or leaves a large hole in the heap.

const PAGE_BYTES: usize = 128 * 1024;

/// Rows of equal width. A row that was never written reads as defaults, and takes no room.
pub struct Rows<T> {
    pages: Vec<Vec<T>>,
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
        let shift = (PAGE_BYTES / (width * size_of::<T>())).max(1).ilog2();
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
        &mut self.pages[page][start..start + self.width]
    }

    /// The first page doubles, so that a small table stays small.
    #[cold]
    fn grow(&mut self, page: usize, start: usize) {
        if self.pages.len() <= page {
            self.pages.resize(page + 1, Vec::new());
        }
        let rows = if page == 0 { (start / self.width + 1).next_power_of_two() } else { 1 << self.shift };
        let page = &mut self.pages[page];
        let added = rows * self.width - page.len();
        page.reserve_exact(added);
        page.resize(rows * self.width, T::default());
        self.allocated += added;
    }

    pub fn memory(&self) -> usize {
        (self.allocated + self.width) * size_of::<T>() + self.pages.capacity() * size_of::<Vec<T>>()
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
