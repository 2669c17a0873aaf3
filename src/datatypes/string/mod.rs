//! Commands on strings.

mod bounded;
mod counter;
mod edit;
mod lcs;
mod whole;

pub use bounded::increx;
pub use counter::*;
pub use edit::*;
pub use lcs::lcs;
pub use whole::*;
