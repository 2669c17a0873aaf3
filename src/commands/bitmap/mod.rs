//! Commands on the bits of strings.

mod bits;
mod fields;

pub use bits::*;
pub use fields::*;
