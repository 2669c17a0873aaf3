//! A key and a tail of bytes in one shared allocation, behind one thin pointer.
//!
//! ```text
//! short:  owners:u8  key_len:u8  tail_len:u8                     key  tail
//! long:   owners:u8  LONG        0           key_len:u32  tail_len:u32  key  tail
//! ```
//!
//! Invariants: the pointer is to a live allocation of exactly the size that its header describes, all
//! of it initialised; `owners` counts the `Blob`s that point there; and the key and tail change only
//! while that count is one.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::ptr::NonNull;

use super::table::Keyed;
use crate::bytes::copy_to;
use crate::memory;

const LONG: u8 = u8::MAX;
const SHORT_HEADER: usize = 3;
const LONG_HEADER: usize = SHORT_HEADER + 8;

pub struct Blob(NonNull<u8>);

fn layout(size: usize) -> Layout {
    Layout::array::<u8>(size).expect("blob too large")
}

impl Blob {
    pub fn new(key: &[u8], tail: &[u8]) -> Self {
        let short = key.len().max(tail.len()) < usize::from(LONG);
        let header = if short { SHORT_HEADER } else { LONG_HEADER };
        let layout = layout(header + key.len() + tail.len());
        // SAFETY: the size is not zero, and the writes fill the new allocation exactly.
        unsafe {
            let start = NonNull::new(alloc(layout)).unwrap_or_else(|| handle_alloc_error(layout));
            if short {
                start.cast().write([1, key.len() as u8, tail.len() as u8]);
            } else {
                let lengths = [key.len(), tail.len()].map(|len| u32::try_from(len).expect("blob too large"));
                start.cast().write([1, LONG, 0]);
                start.add(SHORT_HEADER).cast().write_unaligned(lengths);
            }
            copy_to(key, start.add(header).as_ptr());
            copy_to(tail, start.add(header + key.len()).as_ptr());
            Self(start)
        }
    }

    /// The lengths of the header, the key and the tail.
    #[inline]
    fn lengths(&self) -> (usize, usize, usize) {
        // SAFETY: the short header is always there, and the long one where it says so.
        unsafe {
            let [_, key, tail] = self.0.cast::<[u8; SHORT_HEADER]>().read();
            if key != LONG {
                return (SHORT_HEADER, key.into(), tail.into());
            }
            let [key, tail] = self.0.add(SHORT_HEADER).cast::<[u32; 2]>().read_unaligned();
            (LONG_HEADER, key as usize, tail as usize)
        }
    }

    fn owners(&self) -> u8 {
        // SAFETY: the first byte is always there.
        unsafe { self.0.read() }
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        let (header, key, _) = self.lengths();
        // SAFETY: in bounds by the header, and unchanged while `self` is borrowed.
        unsafe { std::slice::from_raw_parts(self.0.add(header).as_ptr(), key) }
    }

    #[inline]
    pub fn tail(&self) -> &[u8] {
        let (header, key, tail) = self.lengths();
        // SAFETY: in bounds by the header, and unchanged while `self` is borrowed.
        unsafe { std::slice::from_raw_parts(self.0.add(header + key).as_ptr(), tail) }
    }

    /// Clones keep the old tail.
    pub fn set_tail(&mut self, tail: &[u8]) {
        let (header, key, old) = self.lengths();
        if old == tail.len() && self.owners() == 1 {
            // SAFETY: the lengths agree, and nothing else can see the allocation.
            unsafe { copy_to(tail, self.0.add(header + key).as_ptr()) }
        } else {
            *self = Self::new(self.key(), tail);
        }
    }

    /// Moves to an allocation of its own.
    pub fn unshare(&mut self) {
        *self = Self::new(self.key(), self.tail());
    }

    pub fn address(&self) -> usize {
        self.0.addr().get()
    }

    pub fn memory(&self) -> usize {
        let (header, key, tail) = self.lengths();
        memory::footprint(header + key + tail)
    }
}

impl Keyed for Blob {
    #[inline]
    fn key(&self) -> &[u8] {
        self.key()
    }

    #[inline(always)]
    fn first_byte(&self) -> u8 {
        self.owners()
    }
}

impl Clone for Blob {
    /// Shares the allocation, or copies it once the count is full.
    fn clone(&self) -> Self {
        let Some(owners) = self.owners().checked_add(1) else { return Self::new(self.key(), self.tail()) };
        // SAFETY: no reference covers the count, and a `Blob` never leaves its thread.
        unsafe { self.0.write(owners) };
        Self(self.0)
    }
}

impl Drop for Blob {
    fn drop(&mut self) {
        let (header, key, tail) = self.lengths();
        // SAFETY: as in `clone`; the last owner frees with the layout that `new` used.
        unsafe {
            match self.owners() {
                1 => dealloc(self.0.as_ptr(), layout(header + key + tail)),
                owners => self.0.write(owners - 1),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_pair_of_vectors() {
        let mut random = fastrand::Rng::with_seed(3);
        let bytes = |random: &mut fastrand::Rng| -> Vec<u8> {
            let len = random.choice([0, 1, 8, 8, 254, 255, 256, 1000]).unwrap();
            (0..len).map(|_| random.u8(..)).collect()
        };
        let mut pairs = Vec::new();
        for _ in 0..5000 {
            let (key, tail) = (bytes(&mut random), bytes(&mut random));
            pairs.push((Blob::new(&key, &tail), key, tail));
            pairs.push(pairs[random.usize(..pairs.len())].clone());
            let (index, tail) = (random.usize(..pairs.len()), bytes(&mut random));
            pairs[index].0.set_tail(&tail);
            pairs[index].2 = tail;
            while pairs.len() > 10 {
                pairs.swap_remove(random.usize(..pairs.len()));
            }
            assert!(pairs.iter().all(|(blob, key, tail)| blob.key() == key && blob.tail() == tail));
        }
    }

    #[test]
    fn outlives_more_clones_than_its_count_holds() {
        let blob = Blob::new(b"key", b"tail");
        let clones = vec![blob; 600];
        assert!(clones.into_iter().all(|clone| clone.key() == b"key" && clone.tail() == b"tail"));
    }
}
