//! Commands on lists.

mod ends;
mod inner;

pub use ends::*;
pub use inner::*;
