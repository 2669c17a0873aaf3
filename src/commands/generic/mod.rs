//! Commands on keys of any type.

mod expire;
mod listing;
mod manage;
mod object;

pub use expire::*;
pub use listing::*;
pub use manage::*;
pub use object::*;
