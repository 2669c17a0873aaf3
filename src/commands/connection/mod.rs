//! Commands about connections.

mod caching;
mod control;
mod listing;
mod session;

pub use caching::*;
pub use control::*;
pub use listing::*;
pub use session::*;

pub use crate::table::write_help as client_help;
