//! A set of documents, with one bit for each number.

#[derive(Clone, Default)]
pub struct Bits(pub Vec<u64>);

impl Bits {
    #[inline(always)]
    pub fn has(&self, doc: u32) -> bool {
        self.0.get(doc as usize / 64).is_some_and(|word| word >> (doc % 64) & 1 == 1)
    }

    #[inline]
    pub fn insert(&mut self, doc: u32) {
        let place = doc as usize / 64;
        if place >= self.0.len() {
            self.0.resize(place + 1, 0);
        }
        self.0[place] |= 1 << (doc % 64);
    }

    #[inline]
    pub fn remove(&mut self, doc: u32) {
        if let Some(word) = self.0.get_mut(doc as usize / 64) {
            *word &= !(1 << (doc % 64));
        }
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn intersect(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    pub fn unite(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    /// In ascending order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(u32)) {
        for (place, word) in self.0.iter().enumerate() {
            for_each_in(place, *word, &mut visit);
        }
    }

    /// `numbers` has the new number of each old one, or [`GONE`].
    pub fn renumber(&mut self, numbers: &[u32]) {
        std::mem::take(self).for_each(|doc| {
            if numbers[doc as usize] != GONE {
                self.insert(numbers[doc as usize]);
            }
        });
    }
}

/// No document's number, and greater than any.
pub const GONE: u32 = u32::MAX;

/// Gives the documents of the word that lies at `place` in a set.
#[inline(always)]
pub fn for_each_in(place: usize, mut word: u64, mut visit: impl FnMut(u32)) {
    while word != 0 {
        visit(place as u32 * 64 + word.trailing_zeros());
        word &= word - 1;
    }
}

/// Drops the items of the documents that have gone, from a column with an item for each number.
pub fn renumber_column<T: Copy>(column: &mut Vec<T>, numbers: &[u32]) {
    let mut kept = column.len().min(1);
    for doc in 1..column.len() {
        column[kept] = column[doc];
        kept += usize::from(numbers[doc] != GONE);
    }
    column.truncate(kept);
    column.shrink_to(2 * kept);
}
