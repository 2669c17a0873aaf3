//! Reading a table as it was at one moment, while it goes on changing.
//!
//! Freezing marks every bucket as unread. An unread bucket that is about to change first has its entries
//! cloned aside, so a write costs one bucket however large the table is. One reader can be at work at a time.

use super::Table;

struct Reading<T> {
    /// A bit for each bucket that still holds what it did, and has yet to be read.
    unread: Vec<u64>,
    /// No earlier word of `unread` has a bit set.
    first_word: usize,
    saved: Vec<T>,
    clone: fn(&T) -> T,
}

pub(super) struct Frozen<T>(Option<Box<Reading<T>>>);

impl<T> Default for Frozen<T> {
    fn default() -> Self {
        Self(None)
    }
}

/// A clone of a table is not being read.
impl<T> Clone for Frozen<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<T> Table<T> {
    #[inline(always)]
    pub(super) fn before_changing(&mut self, bucket: usize) {
        if self.frozen.0.is_some() {
            self.save_if_unread(bucket);
        }
    }

    #[cold]
    #[inline(never)]
    fn save_if_unread(&mut self, index: usize) {
        let Some(mut reading) = self.frozen.0.take() else { return };
        let bit = 1 << (index % 64);
        if let Some(word) = reading.unread.get_mut(index / 64).filter(|word| **word & bit != 0) {
            *word ^= bit;
            reading.saved.extend(self.bucket(index).entries().map(reading.clone));
        }
        self.frozen.0 = Some(reading);
    }
}

impl<T: Clone> Table<T> {
    /// From now on [`Table::next_frozen`] gives the present entries.
    pub fn freeze(&mut self) {
        let mut unread = vec![u64::MAX; self.buckets / 64 + 1];
        unread[self.buckets / 64] = (1 << (self.buckets % 64)) - 1;
        self.frozen.0 = Some(Box::new(Reading { unread, first_word: 0, saved: Vec::new(), clone: T::clone }));
    }

    /// Ends the reading early.
    pub fn thaw(&mut self) {
        self.frozen.0 = None;
    }

    /// After the last entry the table is no longer frozen.
    pub fn next_frozen(&mut self) -> Option<T> {
        loop {
            let reading = self.frozen.0.as_mut().expect("a frozen table");
            if let Some(entry) = reading.saved.pop() {
                return Some(entry);
            }
            match reading.unread.get(reading.first_word) {
                Some(0) => reading.first_word += 1,
                Some(word) => {
                    let index = reading.first_word * 64 + word.trailing_zeros() as usize;
                    self.save_if_unread(index);
                }
                None => {
                    self.thaw();
                    return None;
                }
            }
        }
    }
}
