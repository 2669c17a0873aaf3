//! The keyed hash behind every table.

use std::hash::Hasher;
use std::sync::OnceLock;

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;

/// A wasm instance holds one store, so one secret per instance is one per store.
static SECRET: OnceLock<SharedSeed> = OnceLock::new();

/// Makes collisions unpredictable. It has an effect only before the first hash; native tests leave it
/// out, and so repeat exactly.
pub fn seed(entropy: u64) {
    SECRET.get_or_init(|| SharedSeed::from_u64(entropy));
}

#[inline]
pub fn hash(key: &[u8]) -> u32 {
    let mut hasher = FoldHasher::with_seed(0, SECRET.get_or_init(|| SharedSeed::from_u64(1)));
    hasher.write(key);
    hasher.finish() as u32
}
