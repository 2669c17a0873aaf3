//! POSIX's `lrand48`, from which Redis has `math.random`. Its state lasts from one script to the next.

use std::cell::Cell;

const LOW_BITS_OF_A_SEED: u64 = 0x330E;
const FIRST_STATE: u64 = 0x1234_ABCD << 16 | LOW_BITS_OF_A_SEED;

pub struct Random {
    state: Cell<u64>,
    /// The lasting state, while a script has one of its own.
    shared: Cell<Option<u64>>,
}

impl Default for Random {
    fn default() -> Self {
        Self { state: FIRST_STATE.into(), shared: None.into() }
    }
}

impl Random {
    pub fn seed(&self, seed: i32) {
        self.state.set(u64::from(seed as u32) << 16 | LOW_BITS_OF_A_SEED);
    }

    /// Starts a script, which has a state of its own if there is a seed.
    pub fn isolate(&self, seed: Option<i32>) {
        let shared = self.shared.take().unwrap_or(self.state.get());
        self.state.set(shared);
        if let Some(seed) = seed {
            self.shared.set(Some(shared));
            self.seed(seed);
        }
    }

    /// At least 0, and below 1.
    pub fn fraction(&self) -> f64 {
        self.state.update(|state| state.wrapping_mul(0x5_DEEC_E66D).wrapping_add(0xB) % (1 << 48));
        f64::from((self.state.get() >> 17) as i32 % i32::MAX) / f64::from(i32::MAX)
    }
}
