//! What nearly every handler that takes the server needs.

pub use super::Server;
pub use crate::data::{Data, existing_database, refuse_in_cluster};
pub use crate::resp::args::*;
pub use crate::resp::{Error, Outcome, Reply};
