//! Commands on strings.

mod counter;
mod edit;
mod lcs;
mod whole;

pub use counter::*;
pub use edit::*;
pub use lcs::lcs;
pub use whole::*;
