//! An array that grows by pages, so that it never has much room to spare, and no growth copies much.

use std::ops::{Index, IndexMut};

const PAGE: usize = 1024;

pub struct Pages<T>(Vec<Vec<T>>);

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Pages<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * PAGE + last.len())
    }

    pub fn push(&mut self, item: T) {
        match self.0.last_mut() {
            Some(last) if last.len() < PAGE => last.push(item),
            last => {
                let mut page = Vec::with_capacity(if last.is_some() { PAGE } else { 4 });
                page.push(item);
                self.0.push(page);
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> Option<&T> {
        self.0.get(place / PAGE)?.get(place % PAGE)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, place: usize) -> Option<&mut T> {
        self.0.get_mut(place / PAGE)?.get_mut(place % PAGE)
    }

    /// For freeing it in slices.
    pub fn into_pieces(mut self) -> impl Iterator<Item = ()> {
        std::iter::from_fn(move || self.0.last_mut()?.pop().map(drop).or_else(|| self.0.pop().map(drop)))
    }
}

impl<T> Index<usize> for Pages<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: usize) -> &T {
        &self.0[place / PAGE][place % PAGE]
    }
}

impl<T> IndexMut<usize> for Pages<T> {
    #[inline(always)]
    fn index_mut(&mut self, place: usize) -> &mut T {
        &mut self.0[place / PAGE][place % PAGE]
    }
}
