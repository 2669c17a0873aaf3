//! Commands on sorted sets whose scores are places.

mod geohash;
mod places;
mod search;

pub use geohash::Point;
pub use places::*;
pub use search::*;
