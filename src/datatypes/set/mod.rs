//! Commands on sets.

mod algebra;
mod membership;

pub use algebra::*;
pub use membership::*;
