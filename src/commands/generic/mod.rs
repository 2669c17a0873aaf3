//! Commands on keys of any type.

mod expire;
mod listing;
mod manage;
mod object;
mod serialize;

pub use expire::*;
pub use listing::*;
pub use manage::*;
pub use object::*;
pub use serialize::*;
