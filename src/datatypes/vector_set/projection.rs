//! REDUCE: a matrix that turns long vectors into shorter ones.

use std::rc::Rc;

use wide::bytemuck::cast;
use wide::f32x4;

#[derive(Clone)]
pub struct Projection {
    /// The dimensions of what it is given.
    pub inputs: usize,
    /// A row for each output. It is kept whole, since a set that Redis has stored may have any matrix.
    pub matrix: Rc<[f32]>,
}

impl Projection {
    /// The top left corner of a Hadamard matrix, as in Redis, so that both reduce a vector alike.
    pub fn new(inputs: usize, outputs: usize) -> Self {
        let size = (inputs as f64).sqrt().recip() as f32;
        let element = |at: usize| {
            if ((at / inputs) & (at % inputs)).count_ones().is_multiple_of(2) { size } else { -size }
        };
        Self { inputs, matrix: (0..inputs * outputs).map(element).collect() }
    }

    pub fn apply(&self, vector: &[f32]) -> Vec<f32> {
        crate::work::count(self.matrix.len() / 4);
        self.matrix.chunks(self.inputs).map(|row| dot(row, vector)).collect()
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = f32x4::ZERO;
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        let (a, b): ([f32x4; 4], [f32x4; 4]) = (cast(*a), cast(*b));
        sums += (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3]);
    }
    let [w, x, y, z] = sums.to_array();
    a_rest.iter().zip(b_rest).fold((w + x) + (y + z), |sum, (a, b)| sum + a * b)
}
