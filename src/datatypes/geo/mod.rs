//! Commands on sorted sets whose scores are places.

mod geohash;
mod places;
mod search;

pub use places::*;
pub use search::*;
