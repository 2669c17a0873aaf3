//! The latest part of the stream of writes. All replicas read from this one copy.

use std::collections::VecDeque;

const BLOCK: usize = 16 * 1024;

/// An offset is a number of bytes since the stream began.
#[derive(Default)]
pub struct Backlog {
    /// All but the last are full.
    blocks: VecDeque<Vec<u8>>,
    pub start: u64,
    pub end: u64,
}

impl Backlog {
    pub fn empty_at(offset: u64) -> Self {
        Self { blocks: VecDeque::new(), start: offset, end: offset }
    }

    /// Returns whether it took more memory.
    pub fn append(&mut self, mut bytes: &[u8]) -> bool {
        let blocks = self.blocks.len();
        self.end += bytes.len() as u64;
        while !bytes.is_empty() {
            match self.blocks.back_mut().filter(|last| last.len() < BLOCK) {
                Some(last) => {
                    let part;
                    (part, bytes) = bytes.split_at(bytes.len().min(BLOCK - last.len()));
                    last.extend_from_slice(part);
                }
                None => self.blocks.push_back(Vec::with_capacity(BLOCK)),
            }
        }
        self.blocks.len() > blocks
    }

    /// Some of the bytes that follow `offset`, which must not be before the start. None only at the end.
    pub fn after(&self, offset: u64) -> &[u8] {
        let at = (offset - self.start) as usize;
        self.blocks.get(at / BLOCK).map_or(&[], |block| &block[at % BLOCK..])
    }

    pub fn drop_before(&mut self, offset: u64) {
        while self.start + BLOCK as u64 <= offset {
            self.blocks.pop_front();
            self.start += BLOCK as u64;
        }
    }

    pub fn memory(&self) -> usize {
        self.blocks.len() * BLOCK
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_back_what_it_was_given() {
        let (mut random, mut backlog, mut model) =
            (fastrand::Rng::with_seed(1), Backlog::default(), Vec::new());
        for _ in 0..200 {
            let len = [0, 1, 100, BLOCK, 3 * BLOCK][random.usize(..5)];
            let bytes: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
            backlog.append(&bytes);
            model.extend(bytes);
            let kept = random.u64(backlog.start..=backlog.end);
            backlog.drop_before(kept);
            let mut read = Vec::new();
            while let part @ [_, ..] = backlog.after(kept + read.len() as u64) {
                read.extend_from_slice(part);
            }
            assert_eq!(read, model[kept as usize..]);
            assert!(backlog.memory() < read.len() + 2 * BLOCK);
        }
    }
}
