//! Commands on sorted sets.

mod algebra;
mod interval;
mod pop;
mod range;
mod scores;

pub use algebra::*;
pub use interval::{By, Interval};
pub use pop::*;
pub use range::*;
pub use scores::*;
