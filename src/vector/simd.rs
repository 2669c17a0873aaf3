//! Dot products of vectors of signed bytes.
//!
//! Wasm multiplies lanes of 16 bits, so each pair of bytes would need three shifts to be pulled apart. Instead a
//! stored lane is read whole, as `256 * high + low + 128`, and one shift gives `high`. The other vector is
//! prepared once as the terms `its_low` and `its_high - 256 * its_low`, whose products with those two add up to
//! `(low + 128) * its_low + high * its_high`. What the 128 adds is the same for every stored vector.

use wide::{i16x8, i32x4};

use super::rows::Rows;

/// How many elements it holds.
pub const BLOCK_LEN: usize = 16;
pub type Block = i16x8;
const BLOCKS_PER_LINE: usize = 64 / size_of::<Block>();

// Where the compiler optimizes for size, `splat` at run time is a loop.
const BIAS: Block = Block::splat(128);
const LOW_BYTE: Block = Block::splat(255);

/// The elements must be within ±127.
#[inline]
pub fn pack(elements: &[i16; BLOCK_LEN]) -> Block {
    let [lows, highs]: [Block; 2] = wide::bytemuck::cast(*elements);
    (highs << 8) + lows + BIAS
}

pub fn unpack(block: Block) -> [i16; BLOCK_LEN] {
    wide::bytemuck::cast([(block & LOW_BYTE) - BIAS, block >> 8i32])
}

/// Reads a little of each cache line of the nodes' rows.
#[inline]
pub fn warm(rows: &Rows<Block>, nodes: &[u32]) {
    let mut touched = Block::ZERO;
    for &node in nodes {
        let row = rows.row(node);
        let mut at = 0;
        while at < row.len() {
            touched |= row[at];
            at += BLOCKS_PER_LINE;
        }
        touched |= row[row.len() - 1];
    }
    std::hint::black_box(touched);
}

/// A vector that is ready to be multiplied with many.
#[derive(Default)]
pub struct Factor {
    terms: Vec<[Block; 2]>,
    excess: i32,
}

#[inline(always)]
fn product([low, high]: [Block; 2], block: Block) -> i32x4 {
    block.dot(low) + (block >> 8i32).dot(high)
}

/// The lanes may have wrapped, but their sum is right.
#[inline(always)]
fn total(sums: i32x4) -> i32 {
    let [a, b, c, d] = sums.to_array();
    a.wrapping_add(b).wrapping_add(c.wrapping_add(d))
}

impl Factor {
    pub fn set(&mut self, blocks: &[Block]) {
        self.terms.resize(blocks.len(), Default::default());
        let mut excess = i32x4::ZERO;
        for (term, block) in self.terms.iter_mut().zip(blocks) {
            let low = (*block & LOW_BYTE) - BIAS;
            *term = [low, (*block >> 8i32) - (low << 8i32)];
            excess += low.dot(BIAS);
        }
        self.excess = total(excess);
    }

    /// Four at a time share the loads of the terms, and wait for memory together.
    #[inline(always)]
    pub fn dots(&self, [a, b, c, d]: [&[Block]; 4]) -> [i32; 4] {
        let len = self.terms.len();
        let (a, b, c, d) = (&a[..len], &b[..len], &c[..len], &d[..len]);
        let mut sums = [i32x4::ZERO; 4];
        for at in 0..len {
            let term = self.terms[at];
            sums[0] += product(term, a[at]);
            sums[1] += product(term, b[at]);
            sums[2] += product(term, c[at]);
            sums[3] += product(term, d[at]);
        }
        let finish = |sums| total(sums).wrapping_sub(self.excess);
        [finish(sums[0]), finish(sums[1]), finish(sums[2]), finish(sums[3])]
    }

    #[inline(always)]
    pub fn dot(&self, blocks: &[Block]) -> i32 {
        let blocks = &blocks[..self.terms.len()];
        let mut sums = i32x4::ZERO;
        for (term, block) in self.terms.iter().zip(blocks) {
            sums += product(*term, *block);
        }
        total(sums).wrapping_sub(self.excess)
    }
}
