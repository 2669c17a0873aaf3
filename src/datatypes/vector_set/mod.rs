//! Vector sets: named vectors with attributes, and the search for the nearest. See `docs/vector-sets.md`.

mod codes;
mod elements;
mod filter;
mod graph;
mod projection;
mod queries;
mod set;
mod stored;
#[cfg(test)]
mod tests;
mod undo;
mod writes;

pub use elements::*;
pub use queries::*;
pub use stored::{NAME, TYPE};
pub use writes::*;
