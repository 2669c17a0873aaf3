//! Commands on the bits of strings.

mod bits;
mod fields;
mod operations;

pub use bits::*;
pub use fields::*;
