//! Commands on keys of any type.

mod expire;
mod listing;
mod manage;
mod object;
mod serialize;
mod sort;

pub use expire::*;
pub use listing::*;
pub use manage::*;
pub use object::*;
pub use serialize::*;
pub use sort::*;
